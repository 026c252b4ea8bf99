"""The filters of Query and Scan, as expressions and in their legacy form."""

import pytest

from harness.answers import Refusal, rows, served_table
from harness.values import B, L, M, N, S

PLANTS = {
    "fern": {
        "latin": S("dryopteris"),
        "height": N(40),
        "seed": B(b"\x10\x20"),
        "likes": {"SS": ["shade", "damp"]},
        "care": M(water=S("often")),
        "months": L(S("may"), S("june")),
        "hardy": {"BOOL": True},
    },
    "iris": {
        "latin": S("iris"),
        "height": N(75),
        "seed": B(b"\x30\x40\x50"),
        "likes": {"SS": ["sun", "damp", ""]},
        "care": M(water=S("weekly"), feed=S("spring")),
        "months": L(S("june")),
        "hardy": {"BOOL": False},
    },
    "sage": {"latin": S("ñ🌿"), "height": N(9), "seed": B(b"\x90"), "likes": {"SS": ["sun"]}},
}

both_operations = pytest.mark.parametrize("operation", ["Query", "Scan"])


@pytest.fixture(scope="module")
def table(endpoint):
    items = [{"bed": S("east"), "plant": S(name)} | rest for name, rest in PLANTS.items()]
    with served_table(endpoint, {"bed": "S", "plant": "S"}, items) as table:
        yield table


def filtered(operation, expression, *values):
    """The values are :a and :b."""
    members = {"filter": expression, "values": dict(zip([":a", ":b"], values, strict=False))}
    if operation == "Query":
        members["key_condition"] = "bed = :bed"
        members["values"][":bed"] = S("east")
    return members | {"values": members["values"] or None}


def plants(names):
    return {"Items": [{"plant": S(name)} for name in names.split()], "ScannedCount": 3}


@both_operations
@rows(
    "expression, values, found",
    {
        "equal strings": ("latin = :a", [S("iris")], "iris"),
        "unequal numbers": ("height <> :a", [N(75)], "fern sage"),
        "numbers order by value": ("height > :a", [N(10)], "fern iris"),
        "strings order by bytes": ("latin <= :a", [S("iris")], "fern iris"),
        "binary values order by unsigned bytes": ("seed > :a", [B(b"\x30\x40\x50")], "sage"),
        "between numbers": ("height BETWEEN :a AND :b", [N(9), N(40)], "fern sage"),
        "between binary values": ("seed BETWEEN :a AND :b", [B(b"\x10"), B(b"\x31")], "fern iris"),
        "IN": ("height IN (:a, :b)", [N(9), N(75)], "iris sage"),
        "equal sets in any order": ("likes = :a", [{"SS": ["damp", "shade"]}], "fern"),
        "unequal sets": ("likes <> :a", [{"SS": ["damp", "shade"]}], "iris sage"),
        "a string's prefix": ("begins_with(latin, :a)", [S("dry")], "fern"),
        "a binary prefix": ("begins_with(seed, :a)", [B(b"\x30")], "iris"),
        "a substring": ("contains(latin, :a)", [S("ris")], "fern iris"),
        "a set's member": ("contains(likes, :a)", [S("sun")], "iris sage"),
        "an empty string is a member like any other": ("contains(likes, :a)", [S("")], "iris"),
        "NOT contains": ("NOT contains(likes, :a)", [S("damp")], "sage"),
        "attribute_exists": ("attribute_exists(care)", [], "fern iris"),
        "attribute_type": ("attribute_type(months, :a)", [S("L")], "fern iris"),
        "a map's member": ("care.water = :a", [S("often")], "fern"),
        "a list's element": ("months[0] = :a", [S("june")], "iris"),
        "a string's size is in UTF-16 units": ("size(latin) = :a", [N(3)], "sage"),
        "a string's size is not in bytes": ("size(latin) = :a", [N(6)], ""),
        "a binary value's size": ("size(seed) > :a", [N(2)], "iris"),
        "a set's size": ("size(likes) = :a", [N(1)], "sage"),
        "a list's size": ("size(months) = :a", [N(2)], "fern"),
        "a map's size": ("size(care) = :a", [N(2)], "iris"),
        "a missing attribute has no size": ("size(care) = :a", [N(0)], ""),
        "AND": ("height > :a AND contains(likes, :b)", [N(10), S("sun")], "iris"),
        "OR": ("height = :a OR height = :b", [N(9), N(40)], "fern sage"),
        "parentheses on each test": ("(height = :a) OR (height = :b)", [N(9), N(40)], "fern sage"),
        "parentheses on the whole": ("(height = :a OR (height = :b))", [N(9), N(40)], "fern sage"),
        "parentheses on a function": ("(begins_with(latin, :a))", [S("i")], "iris"),
        "parentheses on and under NOT": ("(NOT (height = :a))", [N(9)], "fern iris"),
        "a group of groups": (
            "(attribute_exists(care)) AND ((height = :a) OR (height = :b))",
            [N(9), N(40)],
            "fern",
        ),
    },
)
def test_expressions(table, operation, expression, values, found):
    table.expect(operation, filtered(operation, expression, *values), plants(found))


@both_operations
@rows(
    "expression, fault",
    {
        "a number as a prefix, even of an attribute that no item has": (
            "begins_with(thorns, :a)",
            "Incorrect operand type for operator or function; "
            "operator or function: begins_with, operand type: N",
        ),
        "doubled parentheses": ("((height = :a))", "The expression has redundant parentheses;"),
        "an undefined name": (
            "#unset = :a",
            "An expression attribute name used in the document path is not defined; "
            "attribute name: #unset",
        ),
    },
)
def test_bad_expressions(table, operation, expression, fault):
    members = filtered(operation, expression, N(1))
    table.expect(operation, members, Refusal(f"Invalid FilterExpression: {fault}"))


def compare(operator, *values):
    return {"ComparisonOperator": operator, "AttributeValueList": list(values)}


TALL_AND_SUNNY = {"height": compare("GT", N(10)), "likes": compare("CONTAINS", S("sun"))}


@both_operations
@rows(
    "tests, members, answer",
    {
        "EQ": ({"height": compare("EQ", N(75))}, {}, plants("iris")),
        "EQ on a boolean": ({"hardy": compare("EQ", {"BOOL": True})}, {}, plants("fern")),
        "GT": ({"height": compare("GT", N(9))}, {}, plants("fern iris")),
        "BEGINS_WITH": ({"latin": compare("BEGINS_WITH", S("ir"))}, {}, plants("iris")),
        "CONTAINS": ({"latin": compare("CONTAINS", S("opt"))}, {}, plants("fern")),
        "tests are joined by AND": (TALL_AND_SUNNY, {}, plants("iris")),
        "AND may be spelled out": (TALL_AND_SUNNY, {"ConditionalOperator": "AND"}, plants("iris")),
        "OR": (TALL_AND_SUNNY, {"ConditionalOperator": "OR"}, plants("fern iris sage")),
        "beside an expression": (TALL_AND_SUNNY, {"filter": "attribute_exists(care)"}, Refusal()),
    },
)
def test_legacy_filters(table, operation, tests, members, answer):
    keys = {"bed": compare("EQ", S("east"))} if operation == "Query" else None
    table.expect(operation, {f"{operation}Filter": tests, "KeyConditions": keys} | members, answer)
