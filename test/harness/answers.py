"""Tables of requests with DynamoDB's answers, for test/answers."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import pytest

from harness.endpoint import Endpoint, Response
from harness.tables import SHORT_NAMES, table_request
from harness.values import Item, M, S, Value

STREAM_OPERATIONS = {"DescribeStream", "GetRecords", "GetShardIterator", "ListStreams"}

ONE_ERROR = "1 validation error detected: "
BAD_PARAMETER = "One or more parameter values were invalid: "

table_numbers = itertools.count(1)


class Absent:
    """Stands for a member that a reply must not have."""


ABSENT = Absent()


@dataclass(frozen=True)
class Exactly:
    """Stands for a part of a reply that must have nothing more."""

    value: Any


@dataclass(frozen=True)
class Containing:
    """Stands for a text of which only a part is known."""

    part: str


@dataclass(frozen=True)
class Refusal:
    """An error. Its message is None if DynamoDB's was not recorded."""

    message: str | Containing | None = None
    error: str = "ValidationException"
    body: Mapping[str, Any] = field(default_factory=dict)


def canceled(*reasons: str | Mapping[str, Any]) -> Refusal:
    """A cancelled transaction. Each reason is its Code, or its members."""
    members = [{"Code": reason} if isinstance(reason, str) else reason for reason in reasons]
    codes = ", ".join(reason["Code"] for reason in members)
    return Refusal(
        f"Transaction cancelled, please refer cancellation reasons for specific reasons [{codes}]",
        "TransactionCanceledException",
        {"CancellationReasons": members},
    )


def rows(names: str, table: Mapping[str, Any]) -> pytest.MarkDecorator:
    """Runs a test for each row of a table, whose keys name the behaviours."""
    return pytest.mark.parametrize(names, table.values(), ids=table.keys())


def assert_matches(expected: Any, actual: Any, path: str = "reply") -> None:
    """An object may have more members than expected, but a list must have no more elements."""
    if isinstance(expected, Exactly):
        assert actual == expected.value, f"{path}: {actual!r:.2000}"
    elif isinstance(expected, Containing):
        assert expected.part in actual, f"{path}: {actual!r:.2000}"
    elif isinstance(expected, Mapping):
        assert isinstance(actual, dict), f"{path}: {actual!r:.2000}"
        for name, member in expected.items():
            assert (name in actual) == (member is not ABSENT), f"{path}.{name}: {actual!r:.2000}"
            if name in actual:
                assert_matches(member, actual[name], f"{path}.{name}")
    elif isinstance(expected, list):
        assert isinstance(actual, list), f"{path}: {actual!r:.2000}"
        assert len(actual) == len(expected), f"{path}: {actual!r:.2000}"
        for index, element in enumerate(expected):
            assert_matches(element, actual[index], f"{path}.{index}")
    else:
        assert actual == expected, f"{path}: {actual!r:.2000}, not {expected!r:.2000}"


def nested(levels: int) -> Value:
    """A string inside so many maps."""
    return M(a=nested(levels - 1)) if levels else S("core")


def spelled_out(members: Mapping[str, Any]) -> dict[str, Any]:
    """A request whose members may have SHORT_NAMES. None leaves one out."""
    return {SHORT_NAMES.get(k, k): v for k, v in members.items() if v is not None}


def send(endpoint: Endpoint, operation: str, request: Any) -> Response:
    service = "DynamoDBStreams" if operation in STREAM_OPERATIONS else "DynamoDB"
    target = {"X-Amz-Target": f"{service}_20120810.{operation}"}
    return endpoint.send(endpoint.signed(operation, request, target))


def expect(endpoint: Endpoint, operation: str, request: Any, answer: Any) -> Any:
    """The answer is a Refusal, or what the reply must match. Returns the reply's body."""
    response = send(endpoint, operation, request)
    if isinstance(answer, Refusal):
        assert (response.status, response.error) == (400, answer.error), response.body[:2000]
        if answer.message is not None:
            assert_matches(answer.message, response.message, "message")
        assert_matches(answer.body, response.json)
    else:
        assert response.status == 200, response.body[:2000]
        assert_matches(answer, response.json)
    return response.json


@dataclass(frozen=True)
class ServedTable:
    endpoint: Endpoint
    name: str

    def expect(self, operation: str, members: Mapping[str, Any], answer: Any) -> Any:
        """Like expect(), for a request on this table, which spelled_out() completes."""
        request = spelled_out({"TableName": self.name, **members})
        return expect(self.endpoint, operation, request, answer)

    def put(self, *items: Item) -> None:
        for item in items:
            self.expect("PutItem", {"Item": item}, {})

    def get(self, key: Item) -> Any:
        """The item, or None."""
        return self.expect("GetItem", {"Key": key, "ConsistentRead": True}, {}).get("Item")

    def wait_for_indexes(self) -> None:
        self.endpoint.db.sql("SELECT dynamo_wait_for_indexes(%s)", self.name)


@contextlib.contextmanager
def served_table(
    endpoint: Endpoint, keys: Mapping[str, str], items: Iterable[Item] = (), **members: Any
) -> Iterator[ServedTable]:
    """A table with a name of its own. The arguments are table_request()'s."""
    table = ServedTable(endpoint, f"Answers{next(table_numbers)}")
    endpoint.call("CreateTable", table_request(table.name, keys, **members))
    table.put(*items)
    table.wait_for_indexes()
    yield table
    endpoint.call("DeleteTable", {"TableName": table.name})
