"""A client that sends each request once, and tells what it knows of the outcome."""

import enum
import http.client
import itertools
import json
import socket
import time
from dataclasses import dataclass
from typing import Any

from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from faults.verdict import PATIENCE, Violation, require
from harness.endpoint import REGION, AccessKey, Request, Response
from harness.wire import TOO_LONG_FOR_FAST_PATH

Address = tuple[str, int]

TIMEOUT = 5.0
BACKOFF = 0.05

# These are padded, so that executors run their share of every kind of request.
HANDED_OVER_ONE_IN = 3

STREAM_OPERATIONS = {"DescribeStream", "GetShardIterator", "GetRecords"}

ANSWERS = {None, "ConditionalCheckFailedException", "TransactionCanceledException"}
REFUSALS = {"ThrottlingException", "ServiceUnavailable"}


class Fate(enum.Enum):
    ANSWERED = enum.auto()
    REFUSED = enum.auto()  # it has had no effect, and never will
    UNKNOWN = enum.auto()


@dataclass(frozen=True)
class Outcome:
    fate: Fate
    error: str | None = None
    body: Any = None

    @property
    def succeeded(self) -> bool:
        return self.fate is Fate.ANSWERED and self.error is None


def interpret(response: Response) -> Outcome:
    """No fault excuses any other error, such as a missing table or a broken stream."""
    try:
        error, body = response.error, response.json
    except ValueError:  # cut short, or a proxy's own page
        return Outcome(Fate.UNKNOWN)
    if error in REFUSALS:
        return Outcome(Fate.REFUSED, error, body)
    if response.status >= 500:
        return Outcome(Fate.UNKNOWN, error, body)
    require(error in ANSWERS, f"unexpected reply: {body}")
    return Outcome(Fate.ANSWERED, error, body)


class Client:
    """One connection, made again when it breaks."""

    def __init__(self, address: Address, key: AccessKey) -> None:
        self.address = address
        self._signer = SigV4Auth(Credentials(key.id, key.secret), "dynamodb", REGION)
        self._connection: socket.socket | None = None
        self._early: Outcome | None = None
        self._requests = itertools.count()

    def send(self, operation: str, body: Any) -> None:
        """Leaves the outcome for receive()."""
        request, fate = self._signed(operation, body), Fate.REFUSED
        try:
            self._connection = self._connection or socket.create_connection(self.address, TIMEOUT)
            fate = Fate.UNKNOWN
            self._connection.sendall(bytes(request))
            self._early = None
        except OSError:
            self.close()
            self._early = Outcome(fate)

    def receive(self) -> Outcome:
        if self._early:
            return self._early
        assert self._connection
        try:
            response = Response.read(self._connection)
        except (OSError, http.client.HTTPException):
            self.close()
            return Outcome(Fate.UNKNOWN)
        if response.status >= 500 or response.headers["Connection"] == "close":
            self.close()
        return interpret(response)

    def call(self, operation: str, body: Any) -> Outcome:
        self.send(operation, body)
        return self.receive()

    def insist(self, operation: str, body: Any) -> Any:
        """The reply to a request that is safe to repeat."""
        deadline = time.monotonic() + PATIENCE
        while not (outcome := self.call(operation, body)).succeeded:
            if outcome.fate is Fate.ANSWERED or time.monotonic() > deadline:
                raise Violation(f"{operation} keeps failing: {outcome}")
            time.sleep(BACKOFF)
        return outcome.body

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None

    def _signed(self, operation: str, body: Any) -> Request:
        host = "{}:{}".format(*self.address)
        service = "DynamoDBStreams" if operation in STREAM_OPERATIONS else "DynamoDB"
        headers = {
            "Host": host,
            "Content-Type": "application/x-amz-json-1.0",
            "X-Amz-Target": f"{service}_20120810.{operation}",
        }
        data = json.dumps(body).encode()
        if next(self._requests) % HANDED_OVER_ONE_IN == 0:
            data = data.ljust(TOO_LONG_FOR_FAST_PATH)
        request = AWSRequest("POST", f"http://{host}/", headers, data)
        self._signer.add_auth(request)
        return Request(dict(request.headers), data)
