"""PartiQL statements with DynamoDB's answers, for test/answers. In them, $T names the table."""

from collections.abc import Mapping
from typing import Any

from harness.answers import Exactly, Refusal, ServedTable, expect
from harness.values import Item, Value

MALFORMED = "Statement wasn't well formed, can't be processed: "
CONDITION_FAILED = Refusal("The conditional request failed", "ConditionalCheckFailedException")
NO_TABLE = Refusal("Requested resource not found", "ResourceNotFoundException")

# A statement is its text, or a request with further members.
Statement = str | Mapping[str, Any]


def malformed(detail: str = "") -> Refusal:
    return Refusal(MALFORMED + detail)


def found(*items: Item) -> dict[str, Any]:
    return {"Items": Exactly(list(items))}


def given(text: str, *parameters: Value, **members: Any) -> dict[str, Any]:
    return {"Statement": text, **({"Parameters": parameters} if parameters else {}), **members}


def request_of(table: ServedTable, statement: Statement) -> dict[str, Any]:
    request = given(statement) if isinstance(statement, str) else dict(statement)
    return request | {"Statement": request["Statement"].replace("$T", f'"{table.name}"')}


def execute(table: ServedTable, statement: Statement, answer: Any, **members: Any) -> Any:
    request = request_of(table, statement) | members
    return expect(table.endpoint, "ExecuteStatement", request, answer)


def batch(table: ServedTable, statements: list[Statement], answer: Any, **members: Any) -> Any:
    request = {"Statements": [request_of(table, each) for each in statements], **members}
    return expect(table.endpoint, "BatchExecuteStatement", request, answer)


def transact(table: ServedTable, statements: list[Statement], answer: Any, **members: Any) -> Any:
    request = {"TransactStatements": [request_of(table, each) for each in statements], **members}
    return expect(table.endpoint, "ExecuteTransaction", request, answer)


def walk(table: ServedTable, statement: Statement, **members: Any) -> list[Any]:
    """Every page of a SELECT, each with its capacity."""
    pages: list[Any] = []
    members["ReturnConsumedCapacity"] = "INDEXES"
    while not pages or "NextToken" in pages[-1]:
        assert len(pages) < 20, "the pages do not end"
        token = {"NextToken": pages[-1]["NextToken"]} if pages else {}
        pages.append(execute(table, statement, {}, **members, **token))
    return pages
