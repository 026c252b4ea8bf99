"""The status view, waiting, checking and repair, and how trouble in one index is contained."""

import contextlib
import datetime
import random
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from harness import wait_until
from harness.errors import refused
from harness.indexes import (
    BY_GROUP,
    BY_RANK,
    add_index,
    assert_converged,
    attach_trigger,
    create_indexed,
    failing,
    frozen,
    grouped,
    index_contents,
    index_creation,
    index_deletion,
    index_relation,
    index_status,
    indexed_table_request,
    insert_grouped,
    settle,
)
from harness.tables import Table
from harness.values import N, S


@pytest.fixture
def table(module_db, table_name):
    table = create_indexed(module_db, table_name, {"id": "N"}, BY_GROUP, BY_RANK)
    table.load(map(grouped, range(20)))
    settle(table)
    return table


@pytest.fixture
def rows(module_db, table):
    """The relation of BY_GROUP."""
    return index_relation(module_db, table, BY_GROUP)


def check(table, repair=False):
    query = "SELECT * FROM dynamo_check_index(%s, 'by_group', %s)"
    return table.connection.execute(query, [table.name, repair]).fetchone()


def where(number):
    return f"WHERE item #>> '{{id,N}}' = '{number}'"


@pytest.mark.parametrize(
    ("trouble", "error"), [(frozen, "lock timeout"), (failing, "out of order")]
)
def test_index_in_trouble_holds_up_nothing_else(module_db, table, trouble, error):
    writer = table.on(module_db.connect(options="-c lock_timeout=5s"))
    with trouble(module_db, table, BY_GROUP):
        writer.load(map(grouped, range(20, 620)))
        wait_until(lambda: len(index_contents(table, BY_RANK)) == 620)
        wait_until(lambda: error in (index_status(table, BY_GROUP, "error") or ""))
        assert index_status(table, BY_GROUP, "(queued, failing_since <= now())::text") == "(600,t)"
        assert index_status(table, BY_GROUP, "lag") > datetime.timedelta(0)
        assert module_db.value("SELECT dynamo_wait_for_indexes(%s, '20 ms')", table.name) is False

    assert_converged(table, BY_GROUP, BY_RANK)
    everything = "(status, queued, lag, backfill_items_done, error, failing_since)::text"
    wait_until(lambda: index_status(table, BY_GROUP, everything) == "(ACTIVE,0,00:00:00,,,)")


def test_slow_index_leaves_turns_for_the_others(module_db, table, rows):
    attach_trigger(module_db, rows, "PERFORM pg_sleep(0.05)")
    insert_grouped(table.connection, table, range(20, 520))
    wait_until(lambda: 0 < index_status(table, BY_GROUP, "queued") < 500, timeout=10)
    table.put(grouped(520))
    wait_until(lambda: len(index_contents(table, BY_RANK)) == 521, timeout=10)
    module_db.sql("DROP FUNCTION attached CASCADE")
    assert_converged(table, BY_GROUP)


def test_waiting_ignores_open_transactions_but_not_our_own(module_db, table):
    writer = table.on(module_db.connect(autocommit=False))
    writer.put(grouped(1, "open"))
    settle(table)
    with refused("in a transaction that has changed them", "25001"):
        settle(writer)
    writer.connection.close()


def test_waiting_does_not_block_dropping_the_index(module_db, table, rows):
    waiter = table.on(module_db.connect())
    attach_trigger(module_db, rows, "RAISE 'out of order'")
    table.put(grouped(1, "stuck"))
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(settle, waiter)
        activity = "SELECT wait_event = 'Extension' FROM pg_stat_activity WHERE pid = %s"
        wait_until(lambda: module_db.value(activity, waiter.connection.info.backend_pid))
        table.call("UpdateTable", **index_deletion(BY_GROUP))
        waiting.result()


def test_check_finds_and_repairs_each_fault(module_db, table, rows):
    assert check(table) == (20, 0, 0, 0)
    module_db.sql(f"""
        DELETE FROM {rows} {where(1)};
        UPDATE {rows} SET item = item || '{{"more": {{"N": "1"}}}}' {where(2)};
        INSERT INTO {rows} SELECT pk, sk || 'x', item FROM {rows} {where(3)};
        INSERT INTO {rows} SELECT 'x', sk, item || '{{"id": {{"N": "99"}}}}'
            FROM {rows} {where(4)}""")
    assert check(table) == check(table) == (21, 1, 1, 2)

    parallel = table.on(module_db.connect())
    parallel.connection.execute("""SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0;
                                   SET min_parallel_table_scan_size = 0""")
    assert check(parallel, repair=True) == (21, 1, 1, 2)
    assert_converged(table, BY_GROUP)
    assert check(table) == (20, 0, 0, 0)


def test_check_takes_queued_changes_for_no_fault(module_db, table):
    with frozen(module_db, table, BY_GROUP):
        table.load([grouped(1, "moved"), grouped(2) | {"more": N(1)}, grouped(20)])
        table.delete({"id": N(3)})
        assert check(table) == (20, 0, 0, 0)


def test_repair_spares_an_item_that_has_taken_a_strays_place(module_db, table, rows):
    module_db.sql(f"CREATE TEMP TABLE stray AS SELECT * FROM {rows} {where(1)}")
    table.put(grouped(1, "away"))
    settle(table)
    module_db.sql(f"INSERT INTO {rows} TABLE stray")

    repairer = table.on(module_db.connect(autocommit=False))
    assert check(repairer, repair=True) == (21, 0, 0, 1)
    table.put(grouped(1))
    settle(table)
    repairer.connection.commit()
    assert_converged(table, BY_GROUP)


def test_damaged_rows_crash_nothing_and_can_be_repaired(module_db, table, rows):
    rng = random.Random(1)
    contents = [
        None,
        True,
        5,
        "",
        "-",
        "=",
        "1e999",
        "é",
        [],
        [1],
        [[]],
        {},
        {"S": 1},
        {"a": {"a": 1}},
    ]
    values = [{kind: c} for kind in ["S", "N", "B", "NS", "BS", "M", "L", "?"] for c in contents]
    damage = [c for c in contents if c != {}] + [
        grouped(1) | {rng.choice(["id", "g", "r"]): value} for value in values + contents
    ]
    reads = [
        {"Limit": 1},
        {"projection": "id, g.a, r[0]"},
        {
            "filter": "id < :n OR contains(g, :n) OR size(r) > :n OR r < :b OR begins_with(g, :b)",
            "values": {":n": N(1), ":b": {"B": "AA=="}},
        },
    ]
    place = module_db.sql(f"SELECT pk, sk FROM {rows} ORDER BY pk, sk LIMIT 1")[0]
    for entry in map(psycopg.types.json.Jsonb, damage):
        module_db.sql(f"UPDATE {rows} SET item = %s WHERE (pk, sk) = (%s, %s)", entry, *place)
        for members in reads:
            with contextlib.suppress(psycopg.DatabaseError, UnicodeDecodeError):
                table.call("Scan", IndexName="by_group", **members)
        module_db.sql(f"INSERT INTO {rows} VALUES ('', %s, %s)", rng.randbytes(8), entry)
        assert not table.connection.closed

    assert check(table, repair=True)[3] >= len(damage)
    assert_converged(table, BY_GROUP)


@pytest.mark.parametrize(
    "change",
    [
        "ALTER TABLE {} ALTER item TYPE integer USING 1",
        "ALTER TABLE {} ALTER item TYPE text",
        "ALTER TABLE {} ALTER sk TYPE integer USING hashtext(sk::text)",
        "ALTER TABLE {0} ALTER item DROP NOT NULL; UPDATE {0} SET item = NULL",
        "ALTER TABLE {} DROP item",
        "ALTER TABLE {} DROP sk",
        "ALTER TABLE {} SET SCHEMA public",
        "DROP TABLE {}",
    ],
)
def test_altered_relation_crashes_nothing_and_can_be_dropped(module_db, table, rows, change):
    table.scan(IndexName="by_group")
    module_db.sql(change.format(rows))
    table.put(grouped(1, "moved"))
    for action in (
        lambda: table.query("g = :g", {":g": S("g")}, IndexName="by_group", Limit=3),
        lambda: table.call("DescribeTable"),
        lambda: check(table, repair=True),
    ):
        with contextlib.suppress(psycopg.DatabaseError):
            action()
    wait_until(lambda: index_status(table, BY_GROUP, "queued = 0 OR error IS NOT NULL"))

    table.call("UpdateTable", **index_deletion(BY_GROUP))
    add_index(table, BY_GROUP)
    assert_converged(table, BY_GROUP, BY_RANK)


def test_index_comes_and_goes_over_http(endpoint, table_name):
    client = endpoint.client()
    client.create_table(**indexed_table_request(table_name, {"id": "N"}))
    table = Table(endpoint.db.connection, table_name, ("id",))
    insert_grouped(table.connection, table, range(5000))

    def statuses():
        described = client.describe_table(TableName=table_name)["Table"]
        return [index["IndexStatus"] for index in described.get("GlobalSecondaryIndexes", [])]

    client.update_table(TableName=table_name, **index_creation(BY_RANK))
    client.update_table(TableName=table_name, **index_deletion(BY_RANK))
    client.update_table(TableName=table_name, **index_creation(BY_GROUP))
    wait_until(lambda: statuses() == ["ACTIVE"])
    assert client.scan(TableName=table_name, IndexName="by_group", Select="COUNT")["Count"] == 5000
    client.delete_table(TableName=table_name)
