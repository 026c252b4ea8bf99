"""A write that skips the executor does what its SQL statement would."""

import itertools
import random
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from harness import wait_until
from harness.database import call
from harness.errors import CONDITION_FAILED, refused
from harness.indexes import Index, assert_converged, indexed_table_request
from harness.policies import DENIED
from harness.streams import changes, latest_stream, specification
from harness.tables import Table, create_table
from harness.values import B, N, S

STEPS = 250
GLOBAL = Index("global", {"g": "S"}, {})
SCALARS = {"S": lambda number: S(f"k{number}"), "N": N, "B": lambda number: B(bytes([number]))}

KEY = {"id": S("a")}
ONE = {":one": N(1)}


@pytest.fixture(scope="module", autouse=True)
def role(module_db):
    module_db.sql("CREATE ROLE direct_writer LOGIN")


@pytest.fixture
def table(db):
    return create_table(db, "Items", {"id": "S"})


def has_used_sql(db, name):
    """Has this session saved a statement that writes the table?"""
    return db.value(
        """SELECT count(*) > 0 FROM pg_backend_memory_contexts WHERE name = 'CachedPlanSource'
           AND ident ~ ('^(INSERT INTO|UPDATE|DELETE FROM) dynamo[a-z_]*."' || %s)""",
        name,
    )


class Requests:
    """Writes to a few keys, so that each kind meets both present and absent items."""

    def __init__(self, seed, keys):
        self.rng = random.Random(seed)
        self.keys = keys

    def key(self):
        return {name: SCALARS[kind](self.rng.randrange(4)) for name, kind in self.keys.items()}

    def item(self):
        body = self.rng.randbytes(self.rng.choice([1, 10, 300, 6000])).hex()
        optional = {"g": S(self.rng.choice("xy")), "l": N(self.rng.randrange(3)), "body": S(body)}
        return self.key() | {k: v for k, v in optional.items() if self.rng.random() < 0.7}

    def action(self):
        kind, members = self.rng.choice(
            [
                ("Put", {"Item": self.item()}),
                ("Delete", {"Key": self.key()}),
                ("Update", {"Key": self.key(), "UpdateExpression": "REMOVE g"}),
                *(
                    ("Update", {"Key": self.key(), "UpdateExpression": text} | values)
                    for text, values in [
                        ("ADD n :one", {"ExpressionAttributeValues": ONE}),
                        ("ADD l :one", {"ExpressionAttributeValues": ONE}),
                        ("SET u = :one", {"ExpressionAttributeValues": ONE}),
                    ]
                ),
            ]
        )
        condition = self.rng.choice([None, None, "attribute_exists(g)", "attribute_not_exists(pk)"])
        if members.get("UpdateExpression") == "SET u = :one":
            condition = "attribute_exists(pk)"  # an insert that meets a duplicate goes on in SQL
        return kind, members | ({"ConditionExpression": condition} if condition else {})

    def next(self, name):
        choice = self.rng.random()
        if choice < 0.1:
            puts = [{"PutRequest": {"Item": self.item()}} for _ in range(2)]
            batch = [*puts, {"DeleteRequest": {"Key": self.key()}}]
            return "BatchWriteItem", {"RequestItems": {name: batch}}
        if choice < 0.25:
            actions = [self.action() for _ in range(2)]
            items = [{kind: members | {"TableName": name}} for kind, members in actions]
            return "TransactWriteItems", {"TransactItems": items}
        kind, members = self.action()
        returned = {"ReturnValues": self.rng.choice(["NONE", "ALL_OLD"])}
        return f"{kind}Item", members | returned | {"TableName": name}


def play(db, name, keys, seed):
    """Each reply or error, and what the table, its indexes and its stream then hold."""
    indexes = [GLOBAL]
    if "sk" in keys:
        indexes.append(Index("local", {"pk": keys["pk"]}, {"l": "N"}, local=True))
    definition = indexed_table_request(name, keys, *indexes)
    db.call("CreateTable", definition | {"StreamSpecification": specification()})
    table = Table(db.connection, name, tuple(keys))
    relation = f'dynamo."{name}"'
    db.sql(f"CREATE UNIQUE INDEX ON {relation} (pk, (item -> 'u'))")
    if name == "BySql":
        db.sql(f"ALTER TABLE {relation} ADD CHECK (true)")

    requests, outcomes = Requests(seed, keys), []
    for _ in range(STEPS):
        try:
            with db.connection.transaction(force_rollback=requests.rng.random() < 0.1):
                outcomes.append(call(db.connection, *requests.next(name)))
        except psycopg.Error as error:
            outcomes.append(error.sqlstate)

    assert_converged(table, *indexes)
    db.sql(
        f"SELECT bt_index_check(indexrelid, true) FROM pg_index, pg_partition_tree('{relation}')"
        " WHERE indrelid = relid AND isleaf"
    )
    last = requests.key() | {"last": N(1)}
    table.put(last)
    stream = latest_stream(table)
    records = wait_until(
        lambda: (found := changes(stream.take(1)))[-1][2] == last and found,
    )
    return outcomes, table.sorted(table.scan()), records


@pytest.mark.parametrize(
    ("seed", "keys"),
    [(1, {"pk": "S"}), (2, {"pk": "N", "sk": "B"}), (3, {"pk": "B", "sk": "S"})],
)
def test_both_ways_give_the_same_results_indexes_and_records(db, seed, keys):
    db.sql("CREATE EXTENSION amcheck")
    direct = play(db, "Direct", keys, seed)
    assert direct == play(db, "BySql", keys, seed)

    assert has_used_sql(db, "BySql")
    assert not has_used_sql(db, "Direct")
    outcomes, _, records = direct
    assert CONDITION_FAILED in outcomes
    assert {event for event, _, _ in records} == {"INSERT", "MODIFY", "REMOVE"}


def test_what_is_added_to_a_table_applies_at_once(db, table):
    table.put(KEY)
    db.sql("""ALTER TABLE dynamo."Items" ADD note text DEFAULT 'new'""")
    table.put({"id": S("b")})
    table.update(KEY, "ADD n :one", values=ONE)
    assert db.sql('SELECT note FROM dynamo."Items"') == [("new",), ("new",)]

    db.sql('ALTER TABLE dynamo."Items" DROP note')
    table.put({"id": S("c")})
    table.update(KEY, "ADD n :one", values=ONE)
    assert table.get(KEY) == KEY | {"n": N(2)}

    db.sql("""ALTER TABLE dynamo."Items" ADD CHECK (NOT item ? 'bad')""")
    with refused("check constraint", "23514"):
        table.put(KEY | {"bad": N(1)})


@pytest.mark.parametrize("missing", ["SELECT", "INSERT", "UPDATE"])
def test_a_put_needs_the_privileges_of_its_statement(db, table, missing):
    db.sql('GRANT ALL ON dynamo."Items" TO direct_writer')
    theirs = table.on(db.connect("direct_writer"))
    theirs.put(KEY)
    db.sql(f'REVOKE {missing} ON dynamo."Items" FROM direct_writer')
    with refused("permission denied", DENIED):
        theirs.put(KEY)


def test_a_read_only_transaction_writes_nothing(db, table):
    db.sql("SET default_transaction_read_only = on")
    with refused("read-only", "25006"):
        table.put(KEY)


OTHERS = {
    "inserts": (None, lambda table: table.put(KEY | {"n": N(10)}), N(11)),
    "updates": (KEY, lambda table: table.put(KEY | {"n": N(10)}), N(11)),
    "deletes": (KEY | {"n": N(10)}, lambda table: table.delete(KEY), N(1)),
}


@pytest.mark.parametrize(
    ("other", "write"),
    [*itertools.product(OTHERS, ["put", "update"]), ("updates", "delete"), ("deletes", "delete")],
)
def test_a_write_follows_the_one_that_it_waited_for(db, table, other, write):
    before, first_write, count = OTHERS[other]
    second_write, expected = {
        "put": (lambda table: table.put(KEY | {"mine": N(1)}), KEY | {"mine": N(1)}),
        "update": (lambda table: table.update(KEY, "ADD n :one", values=ONE), KEY | {"n": count}),
        "delete": (lambda table: table.delete(KEY), None),
    }[write]
    if before:
        table.put(before)

    first = db.connect(autocommit=False)
    first_write(table.on(first))
    with ThreadPoolExecutor(1) as pool:
        second = pool.submit(second_write, table.on(db.connect()))
        wait_until(lambda: db.value("SELECT count(*) FROM pg_locks WHERE NOT granted"))
        first.commit()
        second.result()
    assert table.get(KEY) == expected


@pytest.mark.parametrize("change", [None, "ADD CHECK (true)", "ENABLE ROW LEVEL SECURITY"])
def test_locking_a_row_takes_the_lock_that_its_write_will_need(db, table, change):
    """Or a REINDEX that began between the two would deadlock with the write."""
    if change:
        db.sql(f'ALTER TABLE dynamo."Items" {change}')
    table.put(KEY)
    partition = db.value('SELECT tableoid FROM dynamo."Items"')
    check = {"TableName": "Items", "Key": KEY, "ConditionExpression": "attribute_exists(id)"}
    with db.connection.transaction():
        db.call("TransactWriteItems", {"TransactItems": [{"ConditionCheck": check}]})
        held = "SELECT mode FROM pg_locks WHERE relation = %s AND pid = pg_backend_pid()"
        assert ("RowExclusiveLock",) in db.sql(held, partition)


def test_a_unique_index_refuses_another_item_but_not_a_racing_put_of_the_same(db):
    table = create_table(db, "Items", {"pk": "S", "sk": "N"})
    db.sql("""CREATE UNIQUE INDEX ON dynamo."Items" (pk, (item -> 'email'))""")
    item = {"pk": S("a"), "sk": N(1), "email": S("x")}

    first = db.connect(autocommit=False)
    table.on(first).put(item)
    with ThreadPoolExecutor(1) as pool:
        second = pool.submit(table.on(db.connect()).put, item | {"mine": N(1)})
        wait_until(lambda: db.value("SELECT count(*) FROM pg_locks WHERE NOT granted"))
        first.commit()
        second.result()

    with refused("unique constraint", "23505"):
        table.put(item | {"sk": N(2)})
    assert table.scan() == [item | {"mine": N(1)}]
