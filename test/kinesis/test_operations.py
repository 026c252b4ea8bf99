"""The four operations, and the private stream behind a destination."""

import pytest
from botocore.exceptions import ClientError

from harness import wait_until
from harness.endpoint import REGION
from harness.errors import NOT_FOUND, refused
from harness.kinesis import (
    await_status,
    described,
    disable,
    enable,
    ids,
    shown,
    stream_arn,
)
from harness.partitions import wait_for_splits
from harness.remote import Reply
from harness.streams import changes
from harness.sts import assume, new_role, new_user
from harness.tables import table_request
from harness.values import N, S

PRECISION = "ApproximateCreationDateTimePrecision"
FINE = {PRECISION: "MICROSECOND"}


def test_over_http(endpoint, table_name, kinesis):
    client = endpoint.client()
    client.create_table(**table_request(table_name, {"id": "S"}))
    names = {"TableName": table_name, "StreamArn": stream_arn("changes")}

    def listed():
        reply = client.describe_kinesis_streaming_destination(TableName=table_name)
        return reply["KinesisDataStreamDestinations"]

    assert listed() == []
    with pytest.raises(ClientError, match=r'ValidationException.*foreign server "kinesis"'):
        client.enable_kinesis_streaming_destination(**names)
    kinesis.serve(endpoint.db, "app")
    try:
        reply = client.enable_kinesis_streaming_destination(
            **names, EnableKinesisStreamingConfiguration=FINE
        )
        assert reply["EnableKinesisStreamingConfiguration"] == FINE
        assert listed() == [{"StreamArn": names["StreamArn"], "DestinationStatus": "ACTIVE"} | FINE]
        client.put_item(TableName=table_name, Item={"id": S("a")})
        reply = client.disable_kinesis_streaming_destination(**names)
        assert reply["DestinationStatus"] == "DISABLING"
        wait_until(lambda: listed()[0]["DestinationStatus"] == "DISABLED")
        assert ids(kinesis.events()) == ["a"]

        user, key = new_user(endpoint)
        role = new_role(endpoint, user)
        endpoint.db.sql(f"GRANT app TO {role}")
        kinesis_user = f"CREATE USER MAPPING FOR {role} SERVER kinesis"
        endpoint.db.sql(f"{kinesis_user} OPTIONS (access_key_id 'a', secret_access_key 'b')")
        session = endpoint.client(key=assume(endpoint, role, key).key)
        with pytest.raises(ClientError, match="AccessDenied"):
            session.enable_kinesis_streaming_destination(**names)
    finally:
        endpoint.db.sql("DROP SERVER kinesis CASCADE")
        client.delete_table(TableName=table_name)


def test_refusals(db, orders, kinesis):
    def update(name, **members):
        orders.call("UpdateKinesisStreamingDestination", StreamArn=stream_arn(name), **members)

    good = stream_arn("changes")
    for bad in [good + "/x", good.replace("kinesis", "firehose"), good.replace("12:", ":")]:
        with refused("is not the ARN of a Kinesis data stream"):
            orders.call("EnableKinesisStreamingDestination", StreamArn=bad)
    with refused(f'region eu-west-1, but the foreign server "kinesis" is in {REGION}'):
        orders.call("EnableKinesisStreamingDestination", StreamArn=stream_arn("a", "eu-west-1"))
    with refused("Missing", NOT_FOUND):
        db.call("EnableKinesisStreamingDestination", {"TableName": "Missing", "StreamArn": good})
    with refused("must be ACTIVE to perform DISABLE"):
        disable(orders)

    enable(orders)
    with refused("is not DISABLED yet"):
        enable(orders, "other")
    with refused("must be ACTIVE to perform DISABLE"):
        disable(orders, "other")
    with refused("must be ACTIVE to perform UPDATE"):
        update("other", UpdateKinesisStreamingConfiguration=FINE)
    with refused(f"must have an {PRECISION}"):
        update("changes")
    with refused("no Kinesis destination", NOT_FOUND):
        db.sql("SELECT dynamo_discard_kinesis_backlog('Orders')")

    # A destination that cannot finish stays in the way until its changes are given up.
    kinesis.fault = lambda _: Reply(500)
    orders.put({"id": S("a")})
    disable(orders)
    await_status(db, "RETRYING")
    assert described(orders)["DestinationStatus"] == "DISABLING"
    with refused("is not DISABLED yet"):
        enable(orders, "other")
    assert db.value("SELECT dynamo_discard_kinesis_backlog('Orders')") == 1
    assert described(orders) is None
    enable(orders, "other")
    assert shown(db, "status") == "ACTIVE"


def test_the_private_stream_is_hidden_and_guarded(db, orders, kinesis):
    enable(orders)
    db.sql("SELECT pg_create_logical_replication_slot('beside_kinesis', 'dynamo')")
    try:
        orders.put({"id": S("a")})
        kinesis.take(1)
        assert not db.sql("SELECT FROM pg_logical_slot_peek_changes('beside_kinesis', NULL, NULL)")
    finally:
        db.sql("SELECT pg_drop_replication_slot('beside_kinesis')")
    assert not [name for name in orders.call("DescribeTable")["Table"] if "Stream" in name]
    assert orders.call("ListStreams") == db.call("ListStreams", {}) == {"Streams": []}
    assert db.sql("TABLE dynamo_streams") == []
    with refused("has no stream", NOT_FOUND):
        db.sql("SELECT dynamo_stream_records('Orders')")
    with refused("has no stream"):
        db.sql("SELECT dynamo_subscribe('Orders', 'hook', url => %s)", kinesis.url)

    partition = db.value("""SELECT tableoid::regclass::text FROM dynamo."Orders" """)
    for statement in [
        'TRUNCATE dynamo."Orders"',
        f"ALTER TABLE {partition} REPLICA IDENTITY DEFAULT",
    ]:
        with refused("while its Kinesis destination is enabled", "0A000"):
            db.sql(statement)

    db.sql("SELECT dynamo_split_table('Orders', 8)")
    wait_for_splits(db)
    orders.put(changed := {"id": S("a"), "v": N(1)})
    assert changes(kinesis.take(2))[1:] == [("MODIFY", {"id": S("a")}, changed)]

    disable(orders)
    db.sql('TRUNCATE dynamo."Orders"')
    wait_until(lambda: not db.sql("TABLE dynamo_stream_slot"))
