"""IAM policy documents."""

import json
from collections.abc import Callable, Mapping
from typing import Any

import psycopg

from harness.database import Connection, call, rows

DENIED = "42501"
INVALID_POLICY = "22023"

Statement = dict[str, Any]


def arn(path: str) -> str:
    """path is a table's name, perhaps followed by "/index/..." or the like."""
    return path if path == "*" else f"arn:aws:dynamodb:us-west-2:123456789012:table/{path}"


def allow(actions: str, paths: str, condition: Mapping[str, Any] | None = None) -> Statement:
    """actions and paths are lists of words. condition maps "Operator Key" to its values."""
    statement: Statement = {
        "Effect": "Allow",
        "Action": [f"dynamodb:{action}" for action in actions.split()],
        "Resource": [arn(path) for path in paths.split()],
    }
    for test, values in (condition or {}).items():
        operator, key = test.split()
        key = key if ":" in key else f"dynamodb:{key}"
        statement.setdefault("Condition", {}).setdefault(operator, {})[key] = values
    return statement


def deny(actions: str, paths: str, condition: Mapping[str, Any] | None = None) -> Statement:
    return allow(actions, paths, condition) | {"Effect": "Deny"}


def document(*statements: Statement) -> dict[str, Any]:
    return {"Version": "2012-10-17", "Statement": list(statements)}


def attach(connection: Connection, role: str, *statements: Statement, name: str = "p") -> None:
    rows(connection, "SELECT dynamo_attach_policy(%s, %s, %s)", role, name, document(*statements))


def detach(connection: Connection, role: str, name: str = "p") -> None:
    rows(connection, "SELECT dynamo_detach_policy(%s, %s)", role, name)


def to(principals: str, statement: Statement, element: str = "Principal") -> Statement:
    """For a resource policy. principals are words: roles' names, ARNs or "*"."""
    arns = [
        word if word == "*" or ":" in word else f"arn:aws:iam::123456789012:role/{word}"
        for word in principals.split()
    ]
    return statement | {element: {"AWS": arns}}


def put_policy(
    connection: Connection, resource: str, *statements: Statement, **members: Any
) -> str:
    """Put a resource policy on an ARN, and return its revision."""
    request = {"ResourceArn": resource, "Policy": json.dumps(document(*statements)), **members}
    return str(call(connection, "PutResourcePolicy", request)["RevisionId"])


def succeeds(request: Callable[[], object]) -> bool:
    """False if access is denied. Any other error is raised."""
    try:
        request()
    except psycopg.errors.InsufficientPrivilege:
        return False
    return True
