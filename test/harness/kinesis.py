"""A Kinesis that a test controls, and the operations on a table's destination."""

import base64
import contextlib
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from harness.database import Database
from harness.endpoint import REGION, AccessKey, Request
from harness.remote import Reply, create_server, running_proxy
from harness.tables import Table
from waiting import wait_until

KINESIS_KEY = AccessKey("kinesis-key", "kinesis-secret")
THROTTLED = {"ErrorCode": "ProvisionedThroughputExceededException", "ErrorMessage": "Slow down"}


def stream_arn(name: str, region: str = REGION) -> str:
    return f"arn:aws:kinesis:{region}:123456789012:stream/{name}"


def kinesis_refusal(code: str, status: int = 400) -> Reply:
    return Reply(status, json.dumps({"__type": code, "message": "refused"}).encode())


def is_signed(request: Request) -> bool:
    """By botocore's computation, with KINESIS_KEY."""
    headers = {name.lower(): value for name, value in request.headers.items()}
    given = re.search(r"SignedHeaders=(.*), ?Signature=(\w+)", headers["authorization"])
    assert given
    signed = {name: headers[name] for name in given[1].split(";")}
    copy = AWSRequest("POST", f"http://{headers['host']}{request.path}", signed, request.body)
    copy.context["timestamp"] = headers["x-amz-date"]
    signer = SigV4Auth(Credentials(KINESIS_KEY.id, KINESIS_KEY.secret), "kinesis", REGION)
    text = signer.string_to_sign(copy, signer.canonical_request(copy))
    return bool(signer.signature(text, copy) == given[2])


@dataclass
class MockKinesis:
    """Serves PutRecords within Kinesis's limits, and keeps each stream's events in order.

    `fault` may answer in its place, given the stream's name. `throttles` fails single events.
    """

    url: str = ""
    max_record_bytes: int = 2**20
    fault: Callable[[str], Reply | None] = lambda _: None
    throttles: Callable[[Any], bool] = lambda _: False
    streams: dict[str, list[Any]] = field(default_factory=dict)

    def __call__(self, request: Request) -> Reply:
        if not is_signed(request):
            return kinesis_refusal("InvalidSignatureException")
        body = json.loads(request.body)
        name, entries = body["StreamName"], body["Records"]
        if (reply := self.fault(name)) is not None:
            return reply
        data = [base64.b64decode(entry["Data"]) for entry in entries]
        sizes = [len(d) + len(e["PartitionKey"]) for d, e in zip(data, entries, strict=True)]
        if len(sizes) > 500 or sum(sizes) > 10 * 2**20 or max(sizes) > self.max_record_bytes:
            return kinesis_refusal("ValidationException")
        results = [self.put(name, json.loads(text)) for text in data]
        return Reply(200, json.dumps({"Records": results}).encode())

    def put(self, name: str, event: Any) -> dict[str, str]:
        if self.throttles(event):
            return THROTTLED
        self.events(name).append(event)
        return {"SequenceNumber": str(len(self.events(name))), "ShardId": "shardId-000000000000"}

    def events(self, name: str = "changes") -> list[Any]:
        return self.streams.setdefault(name, [])

    def take(self, count: int, name: str = "changes") -> list[Any]:
        """Wait for so many events, and return them with any others."""
        wait_until(lambda: len(self.events(name)) >= count)
        return self.events(name)

    def serve(self, db: Database, role: str = "postgres", **options: str) -> None:
        create_server(db, "kinesis", self.url, KINESIS_KEY, role, **options)


@contextlib.contextmanager
def running_kinesis() -> Iterator[MockKinesis]:
    with running_proxy("") as proxy:
        proxy.intercept = kinesis = MockKinesis(proxy.url)
        yield kinesis


def enable(table: Table, name: str = "changes", **members: Any) -> Any:
    return table.call("EnableKinesisStreamingDestination", StreamArn=stream_arn(name), **members)


def disable(table: Table, name: str = "changes") -> Any:
    return table.call("DisableKinesisStreamingDestination", StreamArn=stream_arn(name))


def described(table: Table) -> Any:
    """Its destination, or None."""
    listed = table.call("DescribeKinesisStreamingDestination")["KinesisDataStreamDestinations"]
    assert len(listed) <= 1
    return listed[0] if listed else None


def shown(db: Database, column: str, table: str = "Orders") -> Any:
    query = f"SELECT {column} FROM dynamo_kinesis_destinations WHERE table_name = %s"
    return db.value(query, table)


def await_status(db: Database, status: str, table: str = "Orders") -> None:
    wait_until(lambda: shown(db, "status", table) == status)


def ids(events: list[Any]) -> list[str]:
    return [event["dynamodb"]["Keys"]["id"]["S"] for event in events]
