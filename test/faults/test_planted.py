"""Each check of `make test-faults` fails when there is something to find."""

import contextlib
import os
import shutil
import signal
from functools import partial

import pytest

from faults import bank, tables
from faults.client import Client
from faults.history import READS, History, Operation
from faults.run import Run, Service
from faults.single_node import single_node
from faults.tables import ACCOUNTS, LEDGER, REGISTERS, key_of, make_item
from faults.verdict import Violation, eventually
from harness import wait_until
from harness.endpoint import HOST, free_port
from harness.internals import STREAM_LOGS, STREAMS, index_relations

ACCOUNT, OTHER_ACCOUNT = bank.NAMES[:2]


def caught(complaint):
    return pytest.raises(Violation, match=complaint)


@pytest.fixture
def endpoint(make_endpoint):
    return make_endpoint()


@pytest.fixture
def run(endpoint, tmp_path):
    run = Run(Service(endpoint.key, (HOST, endpoint.port)), 1, tmp_path)
    with contextlib.closing(run.client):
        yield run


@pytest.fixture
def fork(endpoint, make_cluster):
    """Makes a second leader from a copy of the first, and gives its address."""

    def make():
        port = free_port()
        copy = make_cluster({"dynamo.http_port": port}, standby_of=endpoint.cluster)
        copy.promote()
        return HOST, port

    return make


def put(endpoint, table, name, value):
    endpoint.db.call("PutItem", {"TableName": table, "Item": make_item(name, value)})


def set_balance(endpoint, name, change):
    put(endpoint, ACCOUNTS, name, bank.OPENING_BALANCE + change)


# Linearizability


def test_stale_values_from_a_second_leader(run, fork):
    path = run.folder / "history.json"
    histories = {way: History() for way in [*READS, "exchange", "take", "swap"]}
    for way, history in histories.items():
        history.recorder(run.client).insist("put", way)

    with contextlib.closing(Client(fork(), run.service.key)) as client:
        for way, history in histories.items():
            leader, usurper = history.recorder(run.client), history.recorder(client)
            usurper.insist("get", way)
            leader.insist("put", way)
            history.check(path)

            assert usurper.finish(usurper.begin(way, way, expected=1)).succeeded
            with caught("not linearizable"):
                history.check(path)
    assert "from 1 to 3, found 1" in path.with_suffix(".json.html").read_text()


def test_round_with_a_write_behind_the_clients_backs(endpoint, run):
    with caught("not linearizable"), run.round() as now:
        now.recorder(run.service.front).insist("put", "a")
        endpoint.db.call("DeleteItem", {"TableName": REGISTERS, "Key": key_of("a")})


def history_of(*steps):
    """Each step is a kind and further fields. They follow one another, unless left open."""
    history = History()
    for time, (kind, fields) in enumerate(steps):
        fields = {"value": 0, "expected": 0, "called": 2 * time, "returned": 2 * time + 1} | fields
        history.operations.append(Operation(0, "a", kind, kind, **fields))
    return history


PUT_1 = ("put", {"value": 1})
OPEN_PUT_2 = ("put", {"value": 2, "returned": None})
OPEN_SWAP_2 = ("swap", {"expected": 1, "value": 2, "returned": None})
READ_0, READ_1, READ_2 = (("read", {"found": value}) for value in range(3))


@pytest.mark.parametrize(
    ("legal", "steps"),
    [
        (True, [PUT_1, OPEN_PUT_2, READ_1]),
        (True, [PUT_1, OPEN_PUT_2, READ_1, READ_2]),
        (False, [PUT_1, OPEN_PUT_2, READ_2, READ_1]),
        (False, [PUT_1, READ_2, OPEN_PUT_2]),
        (True, [PUT_1, OPEN_SWAP_2, READ_2]),
        (True, [OPEN_SWAP_2, READ_0]),
        (False, [OPEN_SWAP_2, READ_2]),
        (False, [PUT_1, ("swap", {"expected": 1, "value": 2, "found": 1, "failed": True})]),
        (False, [PUT_1, ("swap", {"expected": 3, "value": 2, "found": 1})]),
        (False, [PUT_1, ("delete", {}), READ_1]),
    ],
)
def test_model(tmp_path, legal, steps):
    with contextlib.nullcontext() if legal else caught("not linearizable"):
        history_of(*steps).check(tmp_path / "history.json")


def test_no_verdict_is_a_failure(tmp_path):
    puts = [("put", {"value": value, "returned": None}) for value in range(2, 60)]
    with caught("no verdict"):
        history_of(*puts, READ_1).check(tmp_path / "history.json", timeout=0.1)
    with caught("empty"):
        history_of().check(tmp_path / "history.json")


def test_no_progress_is_a_failure(endpoint, run):
    with caught("no progress"), run.round() as now:
        endpoint.cluster.stop()
        now.load.await_progress(patience=0.5)


# Lost writes


def test_failover_to_a_copy_that_lacks_writes(run, fork):
    assert run.ledger.append(run.client).succeeded
    with contextlib.closing(Client(fork(), run.service.key)) as promoted:
        run.ledger.check(promoted)
        for _ in range(2):
            assert run.ledger.append(run.client).succeeded
        with caught("2 acknowledged writes are lost"):
            run.ledger.check(promoted)


def test_round_with_an_item_that_nobody_wrote(endpoint, run):
    with caught("the ledger is wrong in 1 items: stray"), run.round():
        put(endpoint, LEDGER, "stray", 1)


# Transactions


def test_round_with_half_a_transfer(endpoint, run):
    with caught("do not total"), run.round() as now:
        endpoint.db.call("TransactWriteItems", {"TransactItems": [bank.credit(ACCOUNT, 1)]})
        now.load.await_progress()
        pytest.fail("the readers of the total saw nothing")


def test_balances_at_the_end(endpoint, run):
    bank.check_balances(run.client)
    set_balance(endpoint, ACCOUNT, -1)
    with caught("do not total"):
        bank.check_balances(run.client)
    set_balance(endpoint, OTHER_ACCOUNT, +1)
    with caught("the receipts give"):
        bank.check_balances(run.client)


# Indexes


@pytest.mark.parametrize("index", ["by_group", "by_value"])
def test_damaged_index(endpoint, run, index):
    check = partial(tables.check_indexes, run.client, ACCOUNTS)
    eventually(check)
    entries = index_relations(endpoint.db, ACCOUNTS)[index]
    one = f"WHERE item #>> '{{id,S}}' = '{ACCOUNT}'"
    endpoint.db.sql(f"CREATE TEMP TABLE sound AS TABLE {entries}")

    wrong, twice = f"index {index} is wrong in 1 items", f"{index} has {ACCOUNT} twice"
    for damage, complaint in [
        (f"DELETE FROM {entries} {one}", wrong),
        (f"""UPDATE {entries} SET item = item || '{{"v": {{"N": "5"}}}}' {one}""", wrong),
        (f"INSERT INTO {entries} SELECT pk, sk || 'x', item FROM sound {one}", twice),
    ]:
        endpoint.db.sql(damage)
        with caught(complaint):
            check()
        endpoint.db.sql(f"DELETE FROM {entries}; INSERT INTO {entries} TABLE sound")
        check()


# Streams


@contextlib.contextmanager
def behind_the_streams_back(endpoint):
    """The plugin finds no open stream for the changes in this transaction."""
    flush_caches = "CREATE TABLE scratch (); DROP TABLE scratch"
    with endpoint.db.connection.transaction():
        endpoint.db.sql(f"UPDATE {STREAMS} SET state = 'e'; {flush_caches}")
        yield
        endpoint.db.sql(f"UPDATE {STREAMS} SET state = 'o'; {flush_caches}")


@pytest.fixture
def replay(endpoint, run):
    """That of a table with the item "a", which it has read."""
    put(endpoint, REGISTERS, "a", 1)
    run.replays[REGISTERS].check_copy(run.client)
    return run.replays[REGISTERS]


def test_delete_that_the_stream_missed(endpoint, run, replay):
    with behind_the_streams_back(endpoint):
        endpoint.db.sql(f'DELETE FROM dynamo."{REGISTERS}"')
    put(endpoint, REGISTERS, "later", 1)
    replay.check_values(run.client, {("later", 1)})
    with caught("the replay of Registers is wrong in 1 items: a is"):
        replay.check_copy(run.client, patience=0)

    put(endpoint, REGISTERS, "a", 2)
    with caught("has the old image None after"):
        replay.check_copy(run.client)


def test_item_that_came_and_went_unseen(endpoint, run, replay):
    with behind_the_streams_back(endpoint):
        put(endpoint, REGISTERS, "brief", 1)
        endpoint.db.sql(f"""DELETE FROM dynamo."{REGISTERS}" WHERE pk = 'brief'""")
    put(endpoint, REGISTERS, "later", 1)
    replay.check_copy(run.client)
    with caught(r"lacks the writes \[\('brief', 1\)\]"):
        replay.check_values(run.client, {("brief", 1), ("later", 1)}, patience=0)


def leave_and_return(endpoint, table):
    """As a stream might show the move of a shard."""
    endpoint.db.sql(f"""
        CREATE TEMP TABLE moved AS TABLE dynamo."{table}";
        DELETE FROM dynamo."{table}";
        INSERT INTO dynamo."{table}" TABLE moved""")


def test_register_that_left_and_came_back(endpoint, run, replay):
    replay.check_only({("a", 1)})
    with caught(r"false writes \[\('a', 1\)\]"):
        replay.check_only(set())
    leave_and_return(endpoint, REGISTERS)
    put(endpoint, REGISTERS, "later", 1)
    replay.check_copy(run.client)
    with caught(r"false writes \[\('a', 1\)\]"):
        replay.check_only({("a", 1), ("later", 1)})


@pytest.mark.parametrize("table", [ACCOUNTS, LEDGER])
def test_items_that_left_and_came_back(endpoint, run, table):
    assert run.ledger.append(run.client).succeeded
    run.check_stream_lengths()
    leave_and_return(endpoint, table)
    with caught(f"{table}'s stream has .* records of"):
        wait_until(run.check_stream_lengths)


def test_iterator_that_skips(endpoint, run, replay):
    put(endpoint, REGISTERS, "b", 1)
    request = {"ShardIterator": replay.iterator}
    wait_until(lambda: run.client.insist("GetRecords", request)["Records"])
    replay.iterator = run.client.insist("GetRecords", request)["NextShardIterator"]
    put(endpoint, REGISTERS, "c", 1)
    with caught("has a gap"):
        replay.check_copy(run.client)


def test_iterator_that_goes_back(run, replay):
    replay.iterator = replay.first_iterator(run.client)
    with caught("has a repeat"):
        replay.poll(run.client)


def test_record_that_changed_after_it_was_read(endpoint, run, replay):
    replay.check_second_reading(run.client)
    for log in STREAM_LOGS:
        endpoint.db.sql(f"UPDATE {log} SET new_image = %s", make_item("a", 2))
    with caught("in place of"):
        replay.check_second_reading(run.client)


def test_lost_slot(endpoint, run, replay):
    endpoint.cluster.stop()
    for slot in (endpoint.cluster.data / "pg_replslot").iterdir():
        shutil.rmtree(slot)
    endpoint.cluster.start()
    endpoint.db.close()
    put(endpoint, REGISTERS, "b", 1)
    with caught("The stream is broken"):
        replay.check_copy(run.client)


# Logs


def test_crash_that_was_not_injected(tmp_path):
    with single_node(tmp_path) as node:
        node.check_log()
        os.kill(node.db.connection.info.backend_pid, signal.SIGABRT)
        wait_until(node.cluster.new_crashes)
        with caught("terminated by signal 6"):
            node.check_log()
