"""What reaches Kinesis, also when it fails."""

import base64
import json
import random
import threading
import time

import boto3

from harness import wait_until
from harness.check import problems
from harness.endpoint import REGION, Request
from harness.kinesis import (
    THROTTLED,
    await_status,
    described,
    disable,
    enable,
    ids,
    kinesis_refusal,
    shown,
    stream_arn,
)
from harness.migration import MOTO_KEY, running_moto
from harness.remote import Reply, create_server, running_proxy
from harness.streams import changes, latest_stream, specification
from harness.tables import create_table
from harness.values import N, S

PRECISION = "ApproximateCreationDateTimePrecision"


def item(name, version=0):
    return {"id": S(name), "v": N(version)}


def failing_some(proxy, chance):
    """Passes on only some of each request's entries, and reports the others as throttled."""

    def intercept(request):
        body = json.loads(request.body)
        fails = [chance.random() < 0.3 for _ in body["Records"]]
        body["Records"] = [r for r, f in zip(body["Records"], fails, strict=True) if not f]
        results = iter([])
        if body["Records"]:
            headers = {k: v for k, v in request.headers.items() if k.lower() != "content-length"}
            reply = proxy.forward(Request(headers, json.dumps(body).encode()))
            results = iter(json.loads(reply.body)["Records"])
        records = [THROTTLED if fail else next(results) for fail in fails]
        return Reply(
            200, json.dumps({"FailedRecordCount": sum(fails), "Records": records}).encode()
        )

    return intercept


def read_shards(client):
    events = []
    for shard in client.list_shards(StreamName="changes")["Shards"]:
        iterator = client.get_shard_iterator(
            StreamName="changes", ShardId=shard["ShardId"], ShardIteratorType="TRIM_HORIZON"
        )["ShardIterator"]
        records = client.get_records(ShardIterator=iterator, Limit=10000)["Records"]
        assert records, "every shard gets a share"
        events += [json.loads(record["Data"]) for record in records]
    return events


def test_a_real_server_gets_every_change_when_requests_fail_in_part(db):
    with running_moto() as url, running_proxy(url) as proxy:
        client = boto3.client(
            "kinesis",
            endpoint_url=url,
            region_name=REGION,
            aws_access_key_id=MOTO_KEY.id,
            aws_secret_access_key=MOTO_KEY.secret,
        )
        client.create_stream(StreamName="changes", ShardCount=2)
        proxy.intercept = failing_some(proxy, random.Random(1))
        create_server(db, "kinesis", proxy.url, MOTO_KEY)
        table = create_table(db, "Orders", {"id": "S"})
        enable(table)
        written = [item(str(n), version) for version in range(6) for n in range(100)]
        with db.connection.transaction():
            table.load(written)
        disable(table)
        await_status(db, "DISABLED")
        events = read_shards(client)

    images = [event["dynamodb"]["NewImage"] for event in events]
    assert all(image in images for image in written)
    assert len({event["eventID"] for event in events}) == len(written)
    assert {image["id"]["S"]: image["v"] for image in images} == {str(n): N(5) for n in range(100)}
    assert "records failed: ProvisionedThroughputExceeded" in shown(db, "last_error")


def test_records_have_dynamodbs_format(db, orders, kinesis):
    orders.put(item("before"))
    began = time.time()
    enable(orders)
    orders.put(first := {"id": S("a"), "text": S('é"\n')})
    orders.put(second := item("a", 2))
    orders.delete({"id": S("a")})
    events = kinesis.take(3)
    assert changes(events) == [
        ("INSERT", None, first),
        ("MODIFY", first, second),
        ("REMOVE", second, None),
    ]
    assert (
        began * 1e3 <= events[2]["dynamodb"].pop("ApproximateCreationDateTime") <= time.time() * 1e3
    )
    assert len(events[2].pop("eventID")) == 36
    assert events[2] == {
        "awsRegion": REGION,
        "eventName": "REMOVE",
        "userIdentity": None,
        "recordFormat": "application/json",
        "tableName": "Orders",
        "dynamodb": {"Keys": {"id": S("a")}, "OldImage": second, "SizeBytes": 9},
        "eventSource": "aws:dynamodb",
    }

    orders.call(
        "UpdateKinesisStreamingDestination",
        StreamArn=stream_arn("changes"),
        UpdateKinesisStreamingConfiguration={PRECISION: "MICROSECOND"},
    )
    orders.put(item("b", int(began) - 10))
    orders.call("UpdateTimeToLive", TimeToLiveSpecification={"Enabled": True, "AttributeName": "v"})
    expiry = kinesis.take(5)[4]
    assert expiry["userIdentity"] == {"type": "Service", "principalId": "dynamodb.amazonaws.com"}
    assert expiry["dynamodb"][PRECISION] == "MICROSECOND"
    assert began * 1e6 <= expiry["dynamodb"]["ApproximateCreationDateTime"] <= time.time() * 1e6


def test_only_failed_records_are_sent_again_with_their_items_newest(db, orders, kinesis):
    throttled = [item("a", 1)]

    def throttles(event):
        return event["dynamodb"]["NewImage"] in throttled and bool(throttled.pop())

    kinesis.throttles = throttles
    enable(orders)
    with db.connection.transaction():
        for each in [item("a", 1), item("b"), item("a", 2), item("a", 3)]:
            orders.put(each)
    disable(orders)
    await_status(db, "DISABLED")
    sent = [new for _, _, new in changes(kinesis.events())]
    assert sent == [item("b"), item("a", 2), item("a", 3), item("a", 1), item("a", 3)]


def test_either_stream_goes_on_while_the_other_is_turned_on_and_off(db, orders, kinesis):
    enable(orders)
    orders.put(item("a"))
    orders.call("UpdateTable", StreamSpecification=specification("KEYS_ONLY"))
    orders.put(item("a", 1))
    first = latest_stream(orders)
    orders.call("UpdateTable", StreamSpecification=specification(None))
    orders.put(item("a", 2))
    orders.call("UpdateTable", StreamSpecification=specification())
    orders.put(item("a", 3))
    disable(orders)
    orders.put(item("a", 4))
    await_status(db, "DISABLED")
    enable(orders, "second")
    orders.put(item("a", 5))

    def versions(*numbers):
        return [("MODIFY", item("a", n - 1), item("a", n)) for n in numbers]

    assert changes(kinesis.take(1, "second")) == versions(5)
    assert changes(kinesis.events()) == [("INSERT", None, item("a")), *versions(1, 2, 3)]
    assert changes(first.take(1)) == [("MODIFY", None, None)]
    assert changes(latest_stream(orders).take(3)) == versions(3, 4, 5)


def test_a_dead_stream_delays_no_other_and_a_deleted_table_finishes(db, orders, kinesis):
    asked, released = threading.Event(), threading.Event()
    replies = [Reply(200, b"{}"), Reply(503), kinesis_refusal("ResourceNotFoundException")]

    def fault(name):
        if name == "other":
            return None
        asked.set()
        released.wait(60)
        return replies[0] if replies else None

    kinesis.fault = fault
    other = create_table(db, "Other", {"id": "S"})
    enable(orders)
    enable(other, "other")
    orders.put(item("a"))
    assert asked.wait(60)
    other.put(item("b"))
    kinesis.take(1, "other")
    orders.put(item("c"))
    released.set()

    def await_error(text):
        wait_until(lambda: text in (shown(db, "last_error") or ""))

    await_error("does not have a result for each record")
    assert described(orders)["DestinationStatusDescription"].startswith("Retrying")
    assert any("table Orders is RETRYING" in problem for problem in problems(db))
    wait_until(
        lambda: 'kinesis_lag_records{table="Orders"} 2' in db.value("SELECT dynamo_metrics()")
    )
    orders.call("DeleteTable")
    for text in ["HTTP status 503", "ResourceNotFoundException"]:
        replies.pop(0)
        await_error(text)
    replies.clear()
    await_status(db, "DISABLED")
    assert ids(kinesis.events()) == ["a", "c"]


def test_a_record_that_is_too_large_goes_without_images_and_says_so(db, orders, kinesis):
    def sized(kilobytes, byte):
        return {"id": S("a"), "b": {"B": base64.b64encode(byte * kilobytes * 1024).decode()}}

    escaped = {"id": S("a"), "s": S("\x02" * 200_000)}
    enable(orders)
    for each in [sized(390, b"1"), sized(390, b"2"), escaped, item("b")]:
        orders.put(each)
    events = [event["dynamodb"] for event in kinesis.take(4)]
    omitted = [None, ["OldImage"], ["OldImage", "NewImage"], None]
    assert [event.get("OmittedImages") for event in events] == omitted
    assert events[1]["NewImage"] == sized(390, b"2")
    assert shown(db, "oversized_records") == 2

    kinesis.max_record_bytes = 10 * 2**20
    orders.delete({"id": S("a")})
    assert kinesis.take(5)[4]["dynamodb"]["OldImage"] == escaped
