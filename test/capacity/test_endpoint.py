"""Metering, throttling and /metrics over HTTP."""

import re

import pytest
from botocore.exceptions import ClientError

from harness import wait_until
from harness.capacity import provisioned, sized, statistic, statistics
from harness.database import rows
from harness.endpoint import HOST, Request
from harness.executors import locked_out
from harness.indexes import Index, create_indexed, frozen
from harness.tables import table_request
from harness.values import S
from harness.wire import WireTable, begin, configured, finish, succeed

SAMPLE = re.compile(r'(dynamo_[a-z_]+(?:\{[a-z]+="[^"]*"(?:,[a-z]+="[^"]*")*\})?) (\S+)')


@pytest.fixture
def server(make_endpoint):
    return make_endpoint({"dynamo.enforce_capacity": "on"})


def test_capacity_can_be_enforced_for_one_role(endpoint, table_name):
    key = endpoint.create_role("rationed")
    endpoint.call("CreateTable", table_request(table_name, {"pk": "S"}, **provisioned(1, 1)), key)
    large = {"TableName": table_name, "Item": sized(390, pk=S("a"))}
    assert [endpoint.post("PutItem", large, key).error for _ in range(2)] == [None, None]

    endpoint.db.sql("ALTER ROLE rationed SET dynamo.enforce_capacity = on")
    errors = [endpoint.post("PutItem", large, key).error for _ in range(2)]
    assert errors[-1] == "ProvisionedThroughputExceededException"


def test_boto3_parses_throttles_and_its_retries_ride_one_out(server):
    client = server.client()
    for name, throughput, code, member in [
        ("Fixed", provisioned(1, 1), "ProvisionedThroughputExceededException", "ThrottlingReasons"),
        (
            "Capped",
            {"OnDemandThroughput": {"MaxWriteRequestUnits": 1}},
            "ThrottlingException",
            "throttlingReasons",
        ),
    ]:
        table = client.create_table(**table_request(name, {"pk": "S"}, **throughput))
        client.put_item(TableName=name, Item=sized(390, pk=S("a")))
        with pytest.raises(ClientError, match=code) as caught:
            client.put_item(TableName=name, Item={"pk": S("b")})
        [reason] = caught.value.response[member]
        assert reason["resource"] == table["TableDescription"]["TableArn"]

    # Once the burst is spent, each write makes the next wait a second.
    client.create_table(**table_request("Slow", {"pk": "S"}, **provisioned(1, 1)))
    patient = server.client(retries={"mode": "legacy"})
    patient.put_item(TableName="Slow", Item=sized(299, pk=S("large")))
    retries = []

    def one_was_retried():
        reply = patient.put_item(TableName="Slow", Item={"pk": S(f"{len(retries)}")})
        retries.append(reply["ResponseMetadata"]["RetryAttempts"])
        return retries[-1] > 0

    wait_until(one_was_retried)
    assert server.db.value('SELECT count(*) FROM dynamo."Slow"') == 1 + len(retries)
    row = statistic(server.db.connection, "requests", table_name="Slow", operation="PutItem")
    assert row["errors"] == row["throttled_writes"] == sum(retries)


def test_a_request_that_is_handed_over_counts_once(server):
    table = WireTable.create(server, "Parked")
    succeed(server, table.put("held"))
    puts = [{"PutRequest": {"Item": {"pk": S(pk)}}} for pk in ("free", "held")]
    batch = server.signed("BatchWriteItem", {"RequestItems": {"Parked": puts}})

    def counted():
        row = statistic(server.db.connection, "requests", operation="BatchWriteItem")
        return row["requests"], row["errors_by_name"], row["write_units"]

    with server.db.connect(autocommit=False) as holder:
        rows(holder, f"SELECT FROM {table.relation} FOR UPDATE")
        with configured(server, {"dynamo.http_lock_timeout": "200ms"}):
            error = server.send(batch).error
        assert counted() == (1, {error: 1}, 0)

        with configured(server, {"dynamo.http_lock_timeout": "100s"}):
            waiting = begin(server, batch)
            wait_until(lambda: locked_out(server))
            holder.commit()
            assert finish(waiting).status == 200
    assert counted() == (2, {error: 1}, 2)

    server.call("DeleteTable", {"TableName": "Parked"})
    assert server.db.value("SELECT max(relid) FROM dynamo_internal.request_slots()") == 0
    assert statistics(server.db.connection, "requests", operation="DeleteTable")


def test_metrics(server):
    def fetch(host=HOST):
        return server.send(Request({"Host": host}, method="GET", path="/metrics"))

    def samples():
        response = fetch()
        assert (response.status, response.headers["Content-Type"]) == (200, "text/plain")
        assert b"secret" not in response.body
        lines = [line for line in response.body.decode().splitlines() if line[0] != "#"]
        found = {match[1]: float(match[2]) for match in map(SAMPLE.fullmatch, lines)}
        assert len(found) == len(lines)
        return found

    index = Index("ByState", {"state": "S"}, {})
    table = create_indexed(server.db, "Items", {"pk": "S"}, index)
    stream = {"StreamEnabled": True, "StreamViewType": "KEYS_ONLY"}
    table.call("UpdateTable", StreamSpecification=stream)
    assert fetch().status == 404

    with (
        configured(server, {"dynamo.http_metrics_role": "pg_read_all_stats"}),
        frozen(server.db, table, index),
    ):
        table.put(sized(3, pk=S("secret"), state=S("secret")))
        found = samples()
        assert fetch("example.com").error == "AccessDeniedException"
    put = 'table="Items",operation="PutItem"'
    assert found[f"dynamo_requests_total{{{put}}}"] == 1
    assert found[f'dynamo_consumed_units_total{{{put},access="write"}}'] == 6
    buckets = [value for name, value in found.items() if f"_bucket{{{put}" in name]
    assert buckets == sorted(buckets)
    assert buckets[-1] == found[f"dynamo_request_seconds_count{{{put}}}"] == 1
    assert found['dynamo_index_queued{table="Items",index="ByState"}'] == 1
    assert found['dynamo_index_lag_seconds{table="Items",index="ByState"}'] > 0
    assert found["dynamo_stream_lag_bytes"] >= 0

    with configured(server, {"dynamo.http_metrics_role": server.role}):
        assert not any("Items" in name for name in samples())
