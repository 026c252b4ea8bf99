"""A read of a global index sees the writes before it, and waits for nothing else."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import wait_until
from harness.database import call, rows
from harness.executors import executors
from harness.indexes import (
    BY_GROUP,
    attach_trigger,
    create_indexed,
    failing,
    grouped,
    index_relation,
    index_status,
    insert_grouped,
    settle,
    stuck,
)
from harness.values import N, S

# However busy the machine, this is long enough. A read that should not wait runs into the timeout.
PATIENT = "-c dynamo.index_read_wait=10s -c statement_timeout=8s"


@pytest.fixture
def table(db):
    table = create_indexed(db, "Read", {"id": "N"}, BY_GROUP)
    table.put(grouped(0, "other"))
    settle(table)
    return table.on(db.connect(options=PATIENT))


def group(table, name):
    return table.query("g = :g", {":g": S(name)}, IndexName="by_group")


def test_it_is_on_by_default(db):
    assert db.value("SHOW dynamo.index_read_wait") == "100ms"


def test_every_kind_of_read_sees_every_kind_of_write(table):
    select = {"Statement": """SELECT * FROM "Read"."by_group" WHERE g IN ('x', 'a')"""}
    function = "SELECT dynamo_query('Read', 'g = :g', %s, index_name => 'by_group')"
    reads = [
        lambda: group(table, "a"),
        lambda: [item for item in table.scan(IndexName="by_group") if item["g"] == S("a")],
        lambda: call(table.connection, "ExecuteStatement", select)["Items"],
        lambda: [item for [item] in rows(table.connection, function, {":g": S("a")})],
    ]
    for read in reads:
        table.put(grouped(1, "a"))
        assert read() == [grouped(1, "a")]
        table.update({"id": N(1)}, "SET more = :one", values={":one": N(1)})
        assert read() == [grouped(1, "a") | {"more": N(1)}]
        table.update({"id": N(1)}, "SET g = :b", values={":b": S("b")})
        assert read() == []
        table.put(grouped(1, "a"))
        assert read() == [grouped(1, "a")]
        table.delete({"id": N(1)})
        assert read() == []


def test_plain_sql_of_more_keys_than_a_commit_marks(table):
    table.connection.execute("""
        INSERT INTO dynamo."Read"
        SELECT i, dynamo_marshal(jsonb_build_object('id', i, 'g', 'g' || i, 'r', 0))
        FROM generate_series(1, 5000) i""")
    assert len(group(table, "g5000")) == 1


def test_prepared_transaction(make_db):
    db = make_db({"max_prepared_transactions": 1})
    table = create_indexed(db, "Read", {"id": "N"}, BY_GROUP).on(db.connect(options=PATIENT))
    attach_trigger(db, index_relation(db, table, BY_GROUP), "PERFORM pg_sleep(0.1)")
    db.sql("BEGIN")
    insert_grouped(db.connection, table, range(1))
    db.sql("PREPARE TRANSACTION 'later'")
    assert group(table, "g") == []
    db.sql("COMMIT PREPARED 'later'")
    assert group(table, "g") == [grouped(0)]


def test_reads_that_do_not_wait_or_give_up(db, table):
    with stuck(db, table, BY_GROUP):
        table.put(grouped(1, "a"))
        assert group(table, "other") == [grouped(0, "other")]
        with table.connection.transaction():
            table.connection.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            assert group(table, "a") == []
        for wait in "0", "200ms":
            with table.connection.transaction():
                table.connection.execute(f"SET LOCAL dynamo.index_read_wait = '{wait}'")
                assert group(table, "a") == []
    assert group(table, "a") == [grouped(1, "a")]


def test_index_that_is_further_behind_is_not_waited_for(db, table):
    with stuck(db, table, BY_GROUP):
        table.put(grouped(1, "b"))
        wait_until(lambda: index_status(table, BY_GROUP, "lag > '1.1 s'"))
        table.put(grouped(2, "a"))
        table.connection.execute("SET dynamo.index_read_wait = '1s'; SET statement_timeout = 900")
        assert group(table, "a") == []


def test_failing_index_is_not_waited_for(db, table):
    with failing(db, table, BY_GROUP):
        table.put(grouped(1, "a"))
        assert group(table, "a") == []


def test_http_read_waits_in_no_process(make_endpoint):
    endpoint = make_endpoint({"dynamo.index_read_wait": "10s", "dynamo.http_workers": 1})
    table = create_indexed(endpoint.db, "Read", {"id": "N"}, BY_GROUP)
    endpoint.db.sql('GRANT ALL ON dynamo."Read" TO app')

    def count(name):
        request = {"TableName": "Read", "IndexName": "by_group", "KeyConditionExpression": "g = :g"}
        values = {"ExpressionAttributeValues": {":g": S(name)}}
        return endpoint.call("Query", request | values)["Count"]

    for number in range(50):
        endpoint.call("PutItem", {"TableName": "Read", "Item": grouped(number, "a")})
        assert count("a") == number + 1

    with ThreadPoolExecutor(2) as pool:
        with stuck(endpoint.db, table, BY_GROUP):
            table.put(grouped(50, "b"))
            scan = {"TableName": "Read", "IndexName": "by_group"}
            waiting = [pool.submit(count, "b"), pool.submit(endpoint.call, "Scan", scan)]
            assert [count("a") for _ in range(20)] == [50] * 20
            wait_until(lambda: not executors(endpoint, "state = 'active'"))
            assert not any(read.done() for read in waiting)
        assert (waiting[0].result(), waiting[1].result()["Count"]) == (1, 51)
