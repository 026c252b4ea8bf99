"""What a stream holds, and the ways to read it."""

import json
import re
import time

import pytest

from harness import wait_until
from harness.errors import LIMIT_EXCEEDED, NOT_FOUND, refused
from harness.internals import STREAMS, partition_relation
from harness.streams import (
    EXPIRED_ITERATOR,
    TRIMMED,
    changes,
    latest_stream,
    specification,
    streamed_table,
)
from harness.tables import create_table, table_request
from harness.values import N, S

UNSUPPORTED = "0A000"


@pytest.fixture
def db(module_db):
    return module_db


def item(key, **numbers):
    return {"id": S(key), **{name: N(value) for name, value in numbers.items()}}


def keys(records):
    return [record["dynamodb"]["Keys"]["id"]["S"] for record in records]


def number(record):
    return record["dynamodb"]["SequenceNumber"]


@pytest.mark.parametrize("view", ["KEYS_ONLY", "NEW_IMAGE", "OLD_IMAGE", "NEW_AND_OLD_IMAGES"])
def test_view_types(db, table_name, view):
    table, stream = streamed_table(db, table_name, {"id": "S", "n": "N"}, view)
    key, first, second = item("a", n=1), item("a", n=1, v=1), item("a", n=1, v=2)
    table.put(first)
    table.put(second)
    table.delete(key)

    records = stream.take(3)
    assert changes(records) == [
        (event, old if "OLD" in view else None, new if "NEW" in view else None)
        for event, old, new in [
            ("INSERT", None, first),
            ("MODIFY", first, second),
            ("REMOVE", second, None),
        ]
    ]
    assert len({record["eventID"] for record in records}) == 3
    for record in records:
        change = record["dynamodb"]
        assert (change["Keys"], change["StreamViewType"]) == (key, view)
        assert change["SizeBytes"] == 6 + 9 * len(change.keys() & {"OldImage", "NewImage"})
        assert re.fullmatch(r"[1-9]\d{20,39}", change["SequenceNumber"])
        assert abs(change["ApproximateCreationDateTime"] - time.time()) < 60
        assert (record["eventSource"], record["awsRegion"]) == ("aws:dynamodb", "us-east-1")
        assert "userIdentity" not in record


def test_writes_that_change_nothing(db, table_name):
    table, stream = streamed_table(db, table_name)
    toasted = {
        "id": S("big"),
        "v": S(db.value("SELECT string_agg(md5(g::text), '') FROM generate_series(1, 999) g")),
    }
    for stored in (item("a", v=1), toasted):
        table.put(stored)
        table.put(stored)
    table.update(item("a"), "SET v = :v", values={":v": {"N": "1.0"}})
    table.delete(item("absent"))
    db.sql(f'UPDATE dynamo."{table_name}" SET item = item')
    db.sql(f'BEGIN; DELETE FROM dynamo."{table_name}"; ROLLBACK')
    db.sql(f'VACUUM FULL dynamo."{table_name}"')
    db.sql(f'ALTER TABLE dynamo."{table_name}" ADD extra float DEFAULT random()')
    table.delete(item("big"))
    assert changes(stream.take(3)) == [
        ("INSERT", None, item("a", v=1)),
        ("INSERT", None, toasted),
        ("REMOVE", toasted, None),
    ]


def test_plain_sql(db, table_name):
    _, stream = streamed_table(db, table_name, {"id": "S", "n": "N"})
    relation = f'dynamo."{table_name}"'
    with db.connection.cursor().copy(f"COPY {relation} FROM STDIN") as copy:
        copy.write_row(("a", 1, json.dumps(item("a", n=1))))
    db.sql(f"UPDATE {relation} SET sk = 2, item = %s", item("a", n=2))
    db.sql(f"BEGIN; SAVEPOINT s; DELETE FROM {relation}; ROLLBACK TO s; COMMIT")
    db.sql(f"DELETE FROM {relation}")
    assert changes(stream.take(4)) == [
        ("INSERT", None, item("a", n=1)),
        ("REMOVE", item("a", n=1), None),
        ("INSERT", None, item("a", n=2)),
        ("REMOVE", item("a", n=2), None),
    ]


def test_order_is_that_of_commits(db, table_name):
    table, stream = streamed_table(db, table_name)
    slow = db.connect(autocommit=False)
    table.on(slow).put(item("slow"))
    table.put(item("quick"))
    [quick] = stream.take(1)
    latest = stream.iterator("LATEST")
    slow.commit()
    after = stream.iterator("AFTER_SEQUENCE_NUMBER", SequenceNumber=number(quick))
    assert keys(stream.take(1, after)) == keys(stream.take(1, latest)) == ["slow"]


def test_a_new_reader_sees_earlier_writes(db, table_name):
    table, stream = streamed_table(db, table_name)
    count = "SELECT count(*) FROM dynamo_stream_records(%s)"
    for turn in range(1, 6):
        table.put(item("a", v=turn))
        assert len(stream.page(stream.iterator())["Records"]) == 2 * turn - 1
        table.put(item("b", v=turn))
        assert db.value(count, table_name) == 2 * turn


def test_iterators(db, table_name):
    table, stream = streamed_table(db, table_name)
    for key in "abc":
        table.put(item(key))
    latest = stream.iterator("LATEST")  # before the worker has caught up
    table.put(item("d"))
    records = stream.take(4)

    def from_(kind, **members):
        return "".join(keys(stream.page(stream.iterator(kind, **members))["Records"]))

    assert keys(stream.take(1, latest)) == ["d"]
    assert from_("AT_SEQUENCE_NUMBER", SequenceNumber=number(records[1])) == "bcd"
    assert from_("AFTER_SEQUENCE_NUMBER", SequenceNumber=number(records[1])) == "cd"
    start = stream.describe()["Shards"][0]["SequenceNumberRange"]["StartingSequenceNumber"]
    assert start == number(records[0])

    first = stream.page(stream.iterator(), Limit=3)
    assert keys(first["Records"]) == list("abc")
    assert keys(stream.page(first["NextShardIterator"])["Records"]) == ["d"]

    next_second = records[-1]["dynamodb"]["ApproximateCreationDateTime"] + 1
    wait_until(lambda: time.time() > next_second)
    table.put(item("e"))
    stream.take(5)
    assert from_("AT_TIMESTAMP", Timestamp=next_second) == "e"
    assert from_("AT_TIMESTAMP", Timestamp=0) == "abcde"


def test_bad_positions(db, table_name):
    table, stream = streamed_table(db, table_name)
    table.put(item("a"))
    [record] = stream.take(1)
    for members in ({}, {"SequenceNumber": "x" * 30}, {"SequenceNumber": "9" * 40}):
        with refused("SequenceNumber"):
            stream.iterator("AT_SEQUENCE_NUMBER", **members)
    with refused("past the last record"):
        stream.iterator("AFTER_SEQUENCE_NUMBER", SequenceNumber=str(int(number(record)) + 1))
    with refused("must not be specified"):
        stream.iterator("LATEST", SequenceNumber=number(record))
    with refused("future"):
        stream.iterator("AT_TIMESTAMP", Timestamp=1e100)
    with refused("Shard does not exist", NOT_FOUND):
        stream.iterator(ShardId="shardId-" + "0" * 30)
    with refused("not found", NOT_FOUND):
        stream.describe(StreamArn=stream.arn + "0")
    with refused("Invalid StreamArn"):
        stream.describe(StreamArn="x" * 40)
    for iterator in ("x", stream.arn, stream.iterator() + "|-1"):
        with refused("Invalid ShardIterator"):
            stream.page(iterator)

    arn, issued, rest = stream.iterator().split("|", 2)
    assert stream.page(f"{arn}|{int(issued) - 14 * 60}|{rest}")["Records"] == [record]
    with refused("expired", EXPIRED_ITERATOR):
        stream.page(f"{arn}|{int(issued) - 16 * 60}|{rest}")


def test_a_page_ends_at_one_megabyte(db, table_name):
    table, stream = streamed_table(db, table_name)
    for key in "abc":
        table.put({"id": S(key), "v": S("x" * 409_000)})
    stream.take(3)
    assert keys(stream.page(stream.iterator())["Records"]) == ["a", "b"]


def test_a_page_ends_at_a_thousand_records(db, table_name):
    table, stream = streamed_table(db, table_name)
    table.load(item(f"k{i}") for i in range(1001))
    stream.take(1001)
    for limit in ({}, {"Limit": 1000}):
        assert len(stream.page(stream.iterator(), **limit)["Records"]) == 1000
    with refused("more than 1000", LIMIT_EXCEEDED):
        stream.page(stream.iterator(), Limit=1001)
    with refused("greater than or equal to 1"):
        stream.page(stream.iterator(), Limit=0)


def test_off_and_on(db, table_name):
    table = create_table(db, table_name, {"id": "S"}, StreamSpecification=specification(None))
    assert "LatestStreamArn" not in table.call("DescribeTable")["Table"]
    with refused("no stream to disable"):
        table.call("UpdateTable", StreamSpecification=specification(None))
    with refused("view type is required"):
        table.call("UpdateTable", StreamSpecification={"StreamEnabled": True})

    streamed_table(db, table_name + "x")  # so that there is a slot
    streams = []
    with db.connection.transaction():
        for view in ("NEW_IMAGE", "KEYS_ONLY"):
            table.put(item(f"before {view}"))
            table.call("UpdateTable", StreamSpecification=specification(view))
            streams.append(latest_stream(table))
            table.put(item(view))
            reply = table.call("UpdateTable", StreamSpecification=specification(None))
    assert "StreamSpecification" not in reply["TableDescription"]
    assert reply["TableDescription"]["LatestStreamArn"] == streams[1].arn

    wait_until(lambda: all(s.describe()["StreamStatus"] == "DISABLED" for s in streams))
    for stream in streams:
        description = stream.describe()
        page = stream.page(stream.iterator())
        assert keys(page["Records"]) == [description["StreamViewType"]]
        assert "NextShardIterator" not in page
        [shard] = description["Shards"]
        assert shard["SequenceNumberRange"]["EndingSequenceNumber"] == number(page["Records"][0])
        assert stream.describe(ExclusiveStartShardId=shard["ShardId"])["Shards"] == []
        children = {"Type": "CHILD_SHARDS", "ShardId": shard["ShardId"]}
        assert stream.describe(ShardFilter=children)["Shards"] == []

    earlier = number(streams[0].take(1)[0])
    with refused("earlier stream", TRIMMED):
        db.sql("SELECT dynamo_stream_records(%s, %s)", table_name, earlier)

    first = table.call("ListStreams", Limit=1)
    rest = table.call("ListStreams", ExclusiveStartStreamArn=first["LastEvaluatedStreamArn"])
    assert [s["StreamArn"] for s in first["Streams"] + rest["Streams"]] == [s.arn for s in streams]
    assert "LastEvaluatedStreamArn" not in rest
    view = "SELECT stream_arn FROM dynamo_streams WHERE table_name = %s ORDER BY created_at"
    assert db.sql(view, table_name) == [(s.arn,) for s in streams]

    db.sql(f'TRUNCATE dynamo."{table_name}"')
    table.call("UpdateTable", StreamSpecification=specification())
    with refused("already has an enabled stream"):
        table.call("UpdateTable", StreamSpecification=specification())


def test_a_stream_outlives_its_table(db, table_name):
    table, old = streamed_table(db, table_name)
    with db.connection.transaction():
        table.put(item("old"))
        table.call("DeleteTable")
        table, new = streamed_table(db, table_name)
        table.put(item("new"))
    assert keys(new.take(1)) == ["new"]
    wait_until(lambda: old.describe()["StreamStatus"] == "DISABLED")
    assert keys(old.take(1)) == ["old"]


def test_ddl_that_would_lose_changes(db, table_name):
    table, stream = streamed_table(db, table_name)
    relation, partition = f'dynamo."{table_name}"', partition_relation(table_name, 4, 0)
    for ddl in (f"TRUNCATE {relation}", f"TRUNCATE {partition}"):
        with refused("while its stream is enabled", UNSUPPORTED):
            db.sql(ddl)
    with refused("replica identity", UNSUPPORTED):
        db.sql(f"ALTER TABLE {partition} REPLICA IDENTITY DEFAULT")

    table.put(item("a"))
    key = f'CONSTRAINT "{table_name}#pkey"'
    db.sql(f"ALTER TABLE {relation} DROP {key}; TRUNCATE {relation}")
    db.sql(f"ALTER TABLE {relation} ADD {key} PRIMARY KEY (pk)")
    wait_until(lambda: latest_stream(table) != stream)
    page = stream.page(stream.iterator())
    assert keys(page["Records"]) == ["a"]
    with refused("broken", TRIMMED):
        stream.page(page["NextShardIterator"])


def test_records_as_rows(db, table_name):
    table, stream = streamed_table(db, table_name)
    table.put(item("a", v=1))
    table.put(item("a", v=2))
    table.load(item(f"k{i}") for i in range(1500))
    records = stream.take(1502)

    everything = db.sql("SELECT sequence_number FROM dynamo_stream_records(%s)", stream.arn)
    assert everything == [(int(number(record)),) for record in records]
    assert db.sql(
        """SELECT event_name, keys, old_image, new_image, committed_at <= now(), expired
           FROM dynamo_stream_records(%s, after => %s, max_records => 1, plain => true)""",
        table_name,
        number(records[0]),
    ) == [("MODIFY", {"id": "a"}, {"id": "a", "v": 1}, {"id": "a", "v": 2}, True, False)]
    with refused("has no stream", NOT_FOUND):
        db.sql("SELECT dynamo_stream_records('Absent')")


def test_the_plugin_on_its_own(db, table_name):
    table, stream = streamed_table(db, table_name)
    unstreamed = create_table(db, table_name + "x", {"id": "S"})
    db.sql("SELECT pg_create_logical_replication_slot('own', 'dynamo')")
    table.put(item("a", v=1))
    unstreamed.put(item("b"))
    db.sql("CREATE TABLE ordinary AS SELECT 1")
    table.put({"id": S("a"), "v": S("\x01\x01")})
    db.sql(f"VACUUM FULL {STREAMS}")

    peeked = db.sql("SELECT data FROM pg_logical_slot_peek_changes('own', NULL, NULL)")
    end = db.value("SELECT pg_current_wal_lsn()")
    received = db.run("pg_recvlogical", "-d", db.name, "-S", "own", "--start", "-E", end, "-f", "-")
    wait_until(
        lambda: db.value("SELECT NOT active FROM pg_replication_slots WHERE slot_name = 'own'")
    )
    db.sql("SELECT pg_drop_replication_slot('own')")

    assert received.splitlines() == [line for (line,) in peeked]
    records = [json.loads(line) for line in received.splitlines()]
    assert changes(records) == [
        ("INSERT", None, item("a", v=1)),
        ("MODIFY", item("a", v=1), {"id": S("a"), "v": S("\x00")}),
    ]
    assert {record["eventSourceARN"] for record in records} == {stream.arn}
    assert int(number(records[0])) < int(number(records[1]))


def test_boto3(endpoint, table_name):
    tables, streams = endpoint.client(), endpoint.client(service="dynamodbstreams")
    request = table_request(table_name, {"id": "B"}, StreamSpecification=specification())
    arn = tables.create_table(**request)["TableDescription"]["LatestStreamArn"]
    stored = {"id": {"B": b"\x00\xff"}, "\x00": S("\x00\x01")}
    tables.put_item(TableName=table_name, Item=stored)

    [shard] = streams.describe_stream(StreamArn=arn)["StreamDescription"]["Shards"]
    iterator = streams.get_shard_iterator(
        StreamArn=arn, ShardId=shard["ShardId"], ShardIteratorType="TRIM_HORIZON"
    )["ShardIterator"]
    records = streams.get_records(ShardIterator=iterator)["Records"]
    assert changes(records) == [("INSERT", None, stored)]
    assert endpoint.post("ListStreams", {}).error == "UnknownOperationException"
    tables.delete_table(TableName=table_name)
