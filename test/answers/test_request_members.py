"""How a request's members are read: unknown ones, and booleans that come as strings."""

import pytest

from harness.answers import Exactly, rows, served_table
from harness.values import S

KEY = {"pk": S("a")}


@pytest.fixture(scope="module")
def table(endpoint):
    with served_table(endpoint, {"pk": "S"}, [KEY]) as table:
        yield table


@rows(
    "operation, members, answer",
    {
        "a null member is absent": (
            "GetItem",
            {"Key": KEY, "AttributesToGet": None},
            {"Item": Exactly(KEY)},
        ),
    },
)
def test_members(table, operation, members, answer):
    table.expect(operation, members, answer)
