"""Short ways to write the parts of CreateTable and UpdateTable requests, sound or not."""

from typing import Any

from harness.answers import BAD_PARAMETER, Refusal
from harness.indexes import attribute_definitions

ARN_PREFIX = "arn:aws:dynamodb:us-east-1:000000000000:table/"


def invalid(text: str) -> Refusal:
    return Refusal(BAD_PARAMETER + text)


def no_table(name: str) -> Refusal:
    message = f"Requested resource not found: Table: {name} not found"
    return Refusal(message, "ResourceNotFoundException")


def key_schema(text: str) -> list[dict[str, str]]:
    """In "a b | c", a and b are HASH and c is RANGE. A second bar goes back to HASH."""
    return [
        {"AttributeName": name, "KeyType": role}
        for names, role in zip(text.split("|"), ["HASH", "RANGE", "HASH"], strict=False)
        for name in names.split()
    ]


def defined(text: str) -> list[dict[str, str]]:
    """In "a b:N", a is a string and b is a number."""
    parts = (word.partition(":") for word in text.split())
    return attribute_definitions({name: kind or "S" for name, _, kind in parts})


def index(
    name: str, key: str, projects: str = "ALL", including: list[str] | None = None, **members: Any
) -> dict[str, Any]:
    included = {} if including is None else {"NonKeyAttributes": including}
    projection = {"ProjectionType": projects, **included}
    return {"IndexName": name, "KeySchema": key_schema(key), "Projection": projection, **members}


def units(reads: int, writes: int) -> dict[str, int]:
    return {"ReadCapacityUnits": reads, "WriteCapacityUnits": writes}
