"""Transactions through both front ends: races, failures part-way, tokens and privileges."""

import contextlib
import itertools
import random
import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from harness import call, wait_until
from harness.database import rows
from harness.errors import refused
from harness.tables import table_request
from harness.transactions import Actions, Client
from harness.values import N, S
from harness.wire import WireTable, begin, configured, finish, has_input, succeed

CLIENTS = 16
PATIENT = {"dynamo.http_lock_timeout": "100s"}
IMPATIENT = {"dynamo.http_lock_timeout": "100ms"}
DENIED = "42501"

front_ends = pytest.mark.parametrize("front_end", ["sql", "http"])


@pytest.fixture
def table(endpoint, table_name):
    return WireTable.create(endpoint, table_name)


@pytest.fixture
def act(table):
    return Actions(table.name)


@pytest.fixture
def connect(endpoint):
    """Connects as the endpoint's role, unless told otherwise."""
    with contextlib.ExitStack() as connections:

        def connect(user=endpoint.role, **options):
            connection = endpoint.db.connect(user=user, **options)
            connections.callback(connection.close)
            return connection

        yield connect


@pytest.fixture
def client_of(endpoint, connect):
    return lambda name: Client.over_sql(connect()) if name == "sql" else Client.over_http(endpoint)


@pytest.fixture
def race(endpoint):
    """race(work, clients) starts work(client, number) on all together, and gives the results."""

    def run(work, clients):
        start = threading.Barrier(len(clients))

        def one(number):
            start.wait()
            return work(clients[number], number)

        with ThreadPoolExecutor(len(clients)) as pool:
            return list(pool.map(one, range(len(clients))))

    with configured(endpoint, PATIENT):
        yield run


def contents(endpoint, table):
    return dict(endpoint.db.sql(f"SELECT pk, dynamo_unmarshal(item) -> 'n' FROM {table.relation}"))


def wait_until_blocked(endpoint, connection):
    query = "SELECT pg_blocking_pids(%s) <> '{}'"
    wait_until(lambda: endpoint.db.value(query, connection.info.backend_pid))


@pytest.mark.parametrize("mix", ["sql", "http", "sql http"])
def test_money_is_conserved(endpoint, table, act, client_of, race, mix):
    accounts = [f"account{number}" for number in range(10)]
    clients = [client_of(name) for name in mix.split() * CLIENTS][:CLIENTS]
    assert not clients[0].write(*(act.put(account, n=N(100)) for account in accounts)).error

    def move_money(client, seed):
        choose = random.Random(seed)
        moves = []
        for _ in range(40):
            source, target = choose.sample(accounts, 2)
            amount = choose.randint(1, 60)
            outcome = client.write(act.add(source, -amount), act.add(target, amount))
            if outcome.error:
                assert outcome.codes == ["ConditionalCheckFailed", "None"]
            else:
                moves += [(source, -amount), (target, amount)]
            balances = [int(item["n"]["N"]) for item in client.read(*map(act.get, accounts))]
            assert sum(balances) == 1000 and min(balances) >= 0
        return moves

    moves = list(itertools.chain(*race(move_money, clients)))
    assert len(moves) > 400
    assert contents(endpoint, table) == {
        account: 100 + sum(amount for name, amount in moves if name == account)
        for account in accounts
    }


@pytest.mark.parametrize("mix", ["sql sql", "http http", "sql http"])
def test_one_of_two_that_need_each_others_absence_succeeds(act, client_of, race, mix):
    turn = threading.Barrier(2, timeout=60)

    def contend(client, side):
        outcomes = []
        for number in range(150):
            turn.wait()
            mine, theirs = f"{number}/{side}", f"{number}/{1 - side}"
            outcomes.append(client.write(act.put(mine), act.absent(theirs)))
        return outcomes

    for pair in zip(*race(contend, [client_of(name) for name in mix.split()]), strict=True):
        failures = [outcome.codes for outcome in pair if outcome.error]
        assert failures == [["None", "ConditionalCheckFailed"]]


def test_transactions_batches_and_single_writes_do_not_deadlock(table, act, client_of, race):
    def churn(client, seed):
        choose = random.Random(seed)
        for _ in range(60):
            keys = choose.sample("abcdef", 4)
            items = [{"pk": S(pk)} for pk in keys]
            batch = [{"PutRequest": {"Item": item}} for item in items[:2]]
            batch += [{"DeleteRequest": {"Key": item}} for item in items[2:]]
            outcomes = [
                client.write(*(choose.choice([act.put, act.delete])(pk) for pk in keys)),
                client.send("BatchWriteItem", {"RequestItems": {table.name: batch}}),
                client.send("UpdateItem", {"TableName": table.name, "Key": items[3]}),
            ]
            assert [outcome.error for outcome in outcomes] == [None] * 3

    race(churn, [client_of("sql") for _ in range(8)])


@pytest.mark.parametrize(
    "key",
    [
        {"p": N("1e3"), "s": N("-0.50")},
        {"p": {"B": "AP8="}, "s": S("é")},
        {"p": S("x" * 2000), "s": {"B": "AA=="}},
    ],
    ids=["numbers", "binary", "long"],
)
def test_check_waits_for_an_uncommitted_insert(endpoint, table_name, connect, key):
    throughput = {"ReadCapacityUnits": 1, "WriteCapacityUnits": 8000}
    types = {name: next(iter(value)) for name, value in key.items()}
    endpoint.call("CreateTable", table_request(table_name, types, ProvisionedThroughput=throughput))
    client = Client.over_sql(impatient := connect())
    impatient.execute("SET lock_timeout = '20ms'")

    def check(key):
        action = {"Key": key, "ConditionExpression": "attribute_not_exists(p)"}
        return client.write({"ConditionCheck": {"TableName": table_name, **action}})

    inserter = connect(autocommit=False)
    call(inserter, "PutItem", {"TableName": table_name, "Item": key})
    assert check(key).codes == ["TransactionConflict"]
    assert check(key | {"s": {types["s"]: "1234"}}).error is None
    inserter.rollback()
    assert check(key).error is None


def test_plain_insert_of_an_item_being_put(endpoint, table, act, connect):
    """The insert waits, except on a shard, which knows nothing of the coordinator's locks."""
    distributed = endpoint.db.value(
        "SELECT count(*) > 0 FROM dynamo_distributed_tables WHERE table_name = %s", table.name
    )
    holder, writer, inserter = connect(autocommit=False), connect(), endpoint.db.connect()
    insert = f"INSERT INTO {table.relation} VALUES ('a', %s)"
    Client.over_sql(holder).write(act.put("z"))
    with ThreadPoolExecutor() as pool, contextlib.closing(inserter):
        outcome = pool.submit(Client.over_sql(writer).write, act.put("z"), act.add("a", 1))
        try:
            wait_until_blocked(endpoint, writer)
            inserted = pool.submit(rows, inserter, insert, {"pk": S("a"), "n": N(7)})
            if distributed:
                inserted.result()
            else:
                wait_until_blocked(endpoint, inserter)
        finally:
            holder.rollback()

        if distributed:
            assert outcome.result().codes == ["None", "TransactionConflict"]
            assert contents(endpoint, table) == {"a": 7}
        else:
            assert isinstance(inserted.exception(), psycopg.errors.UniqueViolation)
            assert outcome.result().error is None
            assert contents(endpoint, table)["a"] == 1


@front_ends
def test_failing_each_step_in_turn_leaves_nothing(endpoint, table, act, client_of, front_end):
    client = client_of(front_end)
    client.write(*(act.put(pk, n=N(1)) for pk in ["replaced", "updated", "deleted"]))
    before = contents(endpoint, table)
    fuse = f"fuse_{table.name}"
    endpoint.db.sql(f"""
        CREATE SEQUENCE {fuse} INCREMENT -1 MINVALUE -1000 MAXVALUE 1000;
        GRANT USAGE ON {fuse} TO PUBLIC;
        CREATE FUNCTION {fuse}() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            IF nextval('{fuse}') = 0 THEN RAISE SQLSTATE 'ZD007' USING MESSAGE =
                'LimitExceededException: blown';
            END IF;
            RETURN coalesce(NEW, OLD);
        END $$;
        CREATE TRIGGER early BEFORE INSERT OR UPDATE OR DELETE ON {table.relation}
            FOR EACH ROW EXECUTE FUNCTION {fuse}();
        CREATE TRIGGER late AFTER INSERT OR UPDATE OR DELETE ON {table.relation}
            FOR EACH ROW EXECUTE FUNCTION {fuse}();
        CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT OR UPDATE OR DELETE ON {table.relation}
            INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION {fuse}()""")
    actions = [
        act.put("new", n=N(2)),
        act.put("replaced", n=N(3)),
        act.absent("none"),
        act.add("updated", 3),
        act.add("created", 5),
        act.delete("deleted"),
    ]

    for step in itertools.count():
        endpoint.db.sql(f"SELECT setval('{fuse}', {step}, false)")
        error = client.write(*actions, token=table.name).error
        if error is None:
            break
        assert error == "LimitExceededException"
        assert contents(endpoint, table) == before
    assert step == 5 * 3
    assert contents(endpoint, table) == {"new": 2, "replaced": 3, "updated": 4, "created": 5}


def test_writes_happen_in_the_order_given(endpoint, table, act, client_of):
    children = WireTable.create(endpoint, f"{table.name}_children")
    endpoint.db.sql(
        f"ALTER TABLE {children.relation} ADD FOREIGN KEY (pk) REFERENCES {table.relation}"
    )
    child = Actions(children.name)
    client = client_of("sql")
    assert client.write(act.put("a"), child.put("a")).error is None
    with pytest.raises(psycopg.errors.ForeignKeyViolation):
        client.write(act.delete("a"), child.delete("a"))
    assert client.write(child.delete("a"), act.delete("a")).error is None


def test_cancellation_over_http(endpoint, table, act):
    item = {"pk": S("a"), "text": S("nul \0 and \1")}
    succeed(endpoint, table.request("PutItem", Item=item))
    actions = [act.put("b"), act.absent("a", ReturnValuesOnConditionCheckFailure="ALL_OLD")]
    assert Client.over_http(endpoint).write(*actions).body == {
        "__type": "com.amazonaws.dynamodb.v20120810#TransactionCanceledException",
        "Message": "Transaction cancelled, please refer cancellation reasons for specific reasons "
        "[None, ConditionalCheckFailed]",
        "CancellationReasons": [
            {"Code": "None"},
            {
                "Code": "ConditionalCheckFailed",
                "Message": "The conditional request failed",
                "Item": item,
            },
        ],
    }

    sdk = endpoint.client()
    with pytest.raises(sdk.exceptions.TransactionCanceledException) as caught:
        sdk.transact_write_items(TransactItems=actions)
    assert caught.value.response["CancellationReasons"][1]["Item"] == item


def test_http_waits_for_a_lock_and_then_reports_the_conflict(endpoint, table, act, connect):
    holder = connect(autocommit=False)
    held = [act.add("a", 1), act.absent("b")]
    Client.over_sql(holder).write(*held, token=table.name)
    client = Client.over_http(endpoint)

    with configured(endpoint, IMPATIENT):
        assert client.write(act.put("c"), act.add("a", 1)).codes == ["None", "TransactionConflict"]
        assert client.write(act.put("b"), act.put("c")).codes == ["TransactionConflict", "None"]
        assert client.write(*held, token=table.name).error == "TransactionInProgressException"

    with configured(endpoint, PATIENT):
        request = endpoint.signed("TransactWriteItems", {"TransactItems": [act.add("a", 10)]})
        waiting = begin(endpoint, request)
        assert not has_input(waiting, 0.1)
        holder.commit()
        assert finish(waiting).status == 200
    assert contents(endpoint, table) == {"a": 11}


def test_reads_wait_for_no_writer(endpoint, table, act, connect):
    Client.over_sql(connect(autocommit=False)).write(act.add("a", 1), act.absent("b"))
    with configured(endpoint, IMPATIENT):
        assert Client.over_http(endpoint).read(act.get("a")) == [None]


def test_concurrent_duplicates_write_once(endpoint, table, act, client_of, race):
    def repeat(client, _):
        for number in range(20):
            assert client.write(act.add("a", 1), token=f"{table.name}/{number}").error is None

    race(repeat, [client_of(name) for name in ["sql", "http"] * 4])
    assert contents(endpoint, table) == {"a": 20}


def test_tokens_of_two_roles_never_meet(endpoint, table, act, connect):
    other = f"other_{table.name.lower()}"
    endpoint.create_role(other)
    endpoint.db.sql(f"GRANT ALL ON {table.relation} TO {other}; GRANT pg_read_all_data TO {other}")
    mine, theirs = connect(autocommit=False), connect(other)
    theirs.execute("SET lock_timeout = '10s'")
    tokens = [f"{table.name}/{number}" for number in range(300)]

    # The first role's open transaction has used these tokens, and swept expired ones.
    for token in tokens:
        Client.over_sql(theirs).write(act.add("theirs", 1), token=token)
    endpoint.db.sql("UPDATE dynamo_internal.request_tokens SET expires_at = now()")
    for token in tokens:
        Client.over_sql(mine).write(act.add("mine", 1), token=token)
    for token in tokens:
        assert Client.over_sql(theirs).write(act.add("theirs", 2), token=token).error is None
    mine.commit()

    assert contents(endpoint, table) == {"mine": 300, "theirs": 900}
    assert rows(theirs, "SELECT * FROM dynamo_internal.request_tokens") == []


def test_privileges_and_policies_apply(endpoint, table, act, connect):
    reader = f"reader_{table.name.lower()}"
    endpoint.create_role(reader)
    for pk in ("shown", "hidden"):
        succeed(endpoint, table.put(pk))
    client = Client.over_sql(connect(reader))
    with refused(sqlstate=DENIED):
        client.read(act.get("shown"))

    endpoint.db.sql(f"GRANT SELECT ON {table.relation} TO {reader}")
    endpoint.db.sql(f"ALTER TABLE {table.relation} ENABLE ROW LEVEL SECURITY")
    endpoint.db.sql(f"CREATE POLICY visible ON {table.relation} USING (pk <> 'hidden')")
    assert client.read(act.get("shown"), act.get("hidden")) == [{"pk": S("shown")}, None]
    with refused(sqlstate=DENIED):
        client.write(act.absent("none"))

    endpoint.db.sql(f"GRANT ALL ON {table.relation} TO {reader}")
    assert client.write(act.absent("hidden"), act.add("shown", 1)).error is None
    with refused(sqlstate=DENIED):
        client.write(act.add("shown", 1), act.add("hidden", 1))
    assert contents(endpoint, table) == {"shown": 1, "hidden": None}
