"""StreamSpecification and the Streams API."""

from dataclasses import dataclass

import pytest

from harness import wait_until
from harness.answers import ABSENT, Containing, Exactly, Refusal, expect, rows, served_table
from harness.definitions import key_schema, no_table
from harness.endpoint import Endpoint
from harness.tables import table_request
from harness.values import N, S

KEY = {"id": S("lamp")}
OLD = KEY | {"watts": N(40), "shade": S("green")}
NEW = OLD | {"watts": N(60)}
NOT_FOUND = "ResourceNotFoundException"
OTHER_SHARD = "shardId-00000000000000000001-0badf00d"


def enabling(view_type):
    return {"StreamSpecification": {"StreamEnabled": True, "StreamViewType": view_type}}


def disabling(**members):
    return {"StreamSpecification": {"StreamEnabled": False, **members}}


@dataclass(frozen=True)
class Stream:
    endpoint: Endpoint
    arn: str

    def expect(self, operation, members, answer):
        return expect(self.endpoint, operation, {"StreamArn": self.arn} | members, answer)

    @property
    def shard(self):
        [shard] = self.expect("DescribeStream", {}, {})["StreamDescription"]["Shards"]
        return {"ShardId": shard["ShardId"]}

    def iterator(self, kind, **members):
        return self.expect(
            "GetShardIterator", self.shard | {"ShardIteratorType": kind} | members, {}
        )

    def records(self, kind="TRIM_HORIZON", **members):
        return expect(self.endpoint, "GetRecords", self.iterator(kind, **members), {})["Records"]


def latest_stream(table):
    return Stream(table.endpoint, table.expect("DescribeTable", {}, {})["Table"]["LatestStreamArn"])


def insert_modify_remove(table):
    """Returns the three records."""
    table.put(OLD)
    change = {"Key": KEY, "update": "SET watts = :w", "values": {":w": NEW["watts"]}}
    table.expect("UpdateItem", change, {})
    table.expect("DeleteItem", {"Key": KEY}, {})
    stream = latest_stream(table)
    wait_until(lambda: len(stream.records()) == 3)
    return stream.records()


@pytest.fixture(scope="module")
def table(endpoint):
    with served_table(endpoint, {"id": "S"}, **enabling("NEW_AND_OLD_IMAGES")) as table:
        insert_modify_remove(table)
        yield table


@pytest.fixture(scope="module")
def stream(table):
    return latest_stream(table)


@pytest.fixture(scope="module")
def unstreamed(endpoint):
    with served_table(endpoint, {"id": "S"}) as table:
        yield table


def test_descriptions(table, stream):
    table.expect("DescribeTable", {}, {"Table": enabling("NEW_AND_OLD_IMAGES")})
    summary = {
        "TableName": table.name,
        "StreamArn": stream.arn,
        "StreamLabel": stream.arn.rpartition("/")[2],
    }
    table.expect("ListStreams", {}, Exactly({"Streams": [summary]}))
    shown = summary | {
        "StreamStatus": "ENABLED",
        "StreamViewType": "NEW_AND_OLD_IMAGES",
        "KeySchema": key_schema("id"),
        "Shards": [{"SequenceNumberRange": {"EndingSequenceNumber": ABSENT}}],
    }
    stream.expect("DescribeStream", {}, {"StreamDescription": shown})


def test_list_of_all_streams(endpoint, stream):
    page = expect(endpoint, "ListStreams", {}, {})
    while stream.arn not in [summary["StreamArn"] for summary in page["Streams"]]:
        request = {"ExclusiveStartStreamArn": page["LastEvaluatedStreamArn"]}
        page = expect(endpoint, "ListStreams", request, {})


def test_shard_id_fits_the_model_whatever_the_name(endpoint, table_name):
    name = table_name.ljust(255, "x")
    request = table_request(name, {"id": "S"}, **enabling("KEYS_ONLY"))
    arn = endpoint.call("CreateTable", request)["TableDescription"]["LatestStreamArn"]
    assert 28 <= len(Stream(endpoint, arn).shard["ShardId"]) <= 65
    endpoint.call("DeleteTable", {"TableName": name})


@rows(
    "view_type, old, new",
    {
        "both images": ("NEW_AND_OLD_IMAGES", True, True),
        "the new image": ("NEW_IMAGE", False, True),
        "the old image": ("OLD_IMAGE", True, False),
        "keys only": ("KEYS_ONLY", False, False),
    },
)
def test_records(unstreamed, view_type, old, new):
    unstreamed.expect("UpdateTable", enabling(view_type), {"TableDescription": enabling(view_type)})
    try:
        records = insert_modify_remove(unstreamed)
    finally:
        unstreamed.expect("UpdateTable", disabling(), {})
    assert [record["eventName"] for record in records] == ["INSERT", "MODIFY", "REMOVE"]
    images = [(None, OLD), (OLD, NEW), (NEW, None)]
    for record, (before, after) in zip(records, images, strict=True):
        assert record["dynamodb"]["Keys"] == KEY
        assert record["dynamodb"].get("OldImage") == (before if old else None)
        assert record["dynamodb"].get("NewImage") == (after if new else None)


@rows(
    "kind, events",
    {
        "the oldest record": ("TRIM_HORIZON", ["INSERT", "MODIFY", "REMOVE"]),
        "at the second record": ("AT_SEQUENCE_NUMBER", ["MODIFY", "REMOVE"]),
        "after the second record": ("AFTER_SEQUENCE_NUMBER", ["REMOVE"]),
        "after the latest record": ("LATEST", []),
    },
)
def test_starting_position(stream, kind, events):
    second = stream.records()[1]["dynamodb"]["SequenceNumber"]
    position = {"SequenceNumber": second} if "SEQUENCE" in kind else {}
    assert [record["eventName"] for record in stream.records(kind, **position)] == events


@rows(
    "members, answer",
    {
        "a shard that the stream lacks": (
            {"ShardId": OTHER_SHARD},
            Refusal("Requested resource not found: Shard does not exist", NOT_FOUND),
        ),
        "a sequence number is needed": (
            {"ShardIteratorType": "AT_SEQUENCE_NUMBER"},
            Refusal(Containing("SequenceNumber must be specified")),
        ),
        "a sequence number is out of place": (
            {"SequenceNumber": "1" * 21},
            Refusal(Containing("SequenceNumber must not be specified")),
        ),
    },
)
def test_refused_iterator(stream, members, answer):
    request = stream.shard | {"ShardIteratorType": "TRIM_HORIZON"} | members
    stream.expect("GetShardIterator", request, answer)


def test_refused_reads(endpoint, stream):
    expect(endpoint, "ListStreams", {"TableName": "Nowhere"}, no_table("Nowhere"))
    expect(endpoint, "GetRecords", {"ShardIterator": "made up"}, Refusal())
    too_many = stream.iterator("LATEST") | {"Limit": 1001}
    expect(endpoint, "GetRecords", too_many, Refusal(error="LimitExceededException"))
    elsewhere = {"StreamArn": stream.arn.rpartition("/")[0] + "/2001-01-01T00:00:00.000"}
    stream.expect("DescribeStream", elsewhere, Refusal(error=NOT_FOUND))


@rows("view_type", {"the same view": "NEW_AND_OLD_IMAGES", "another view": "OLD_IMAGE"})
def test_enabling_twice_keeps_the_stream(table, stream, view_type):
    answer = Refusal(f"Table already has an enabled stream: TableName: {table.name}")
    table.expect("UpdateTable", enabling(view_type), answer)
    assert latest_stream(table) == stream


def test_refused_disabling(table, unstreamed):
    with_view = disabling(StreamViewType="KEYS_ONLY")
    table.expect("UpdateTable", with_view, Refusal(Containing("no stream view type")))
    unstreamed.expect("UpdateTable", disabling(), Refusal(Containing("no stream to disable")))
