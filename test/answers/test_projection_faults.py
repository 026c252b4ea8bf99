"""The projections that GetItem and BatchGetItem refuse."""

import pytest

from harness.answers import Refusal, expect, rows, served_table, spelled_out
from harness.values import L, M, N, S

HIVE = {"hive": S("h1"), "queen": M(age=N(2)), "combs": L(N(7))}


@pytest.fixture(scope="module")
def table(endpoint):
    with served_table(endpoint, {"hive": "S"}, [HIVE]) as table:
        yield table


def overlap(first, second):
    return (
        "Two document paths overlap with each other; must remove or rewrite one of these paths; "
        f"path one: [{first}], path two: [{second}]"
    )


@rows(
    "projection, names, fault",
    {
        "a path twice": ("#q, #q", {"#q": "queen"}, overlap("queen", "queen")),
        "a path and its placeholder": ("queen, #q", {"#q": "queen"}, overlap("queen", "queen")),
        "a map and then its member": ("queen, queen.age", None, overlap("queen", "queen, age")),
        "a member and then its map": ("queen.age, queen", None, overlap("queen, age", "queen")),
        "a list and its element": ("combs, combs[0]", None, overlap("combs", "combs, [0]")),
        "an undefined name": (
            "#drone",
            None,
            "An expression attribute name used in the document path is not defined; "
            "attribute name: #drone",
        ),
    },
)
def test_faults_do_not_depend_on_the_item(table, projection, names, fault):
    members = spelled_out({"projection": projection, "names": names})
    refusal = Refusal(f"Invalid ProjectionExpression: {fault}")
    for key in ({"hive": S("h1")}, {"hive": S("none")}):
        table.expect("GetItem", {"Key": key, **members}, refusal)
        batch = {"RequestItems": {table.name: {"Keys": [key], **members}}}
        expect(table.endpoint, "BatchGetItem", batch, refusal)
