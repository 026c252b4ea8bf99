"""A Query's key condition: what it selects, and which of its faults is reported."""

import re

import pytest

from harness.answers import BAD_PARAMETER, Containing, Refusal, rows, served_table
from harness.indexes import Index, index_members
from harness.values import B, N, S

KEYS = {"shelf": "S", "slot": "S"}
NO_TABLE = {"TableName": "NeverCreated"}

WORDS = ["Zinc", "ash", "birch", "birchwood", "cedar", "élan"]
NUMBERS = ["-250", "-3", "-0.5", "0", "2", "11", "100"]
BYTES = [b"\x00", b"\x07", b"\x07\x00", b"\x08", b"\x80", b"\xff"]

VALUES = {
    ":top": S("top"),
    ":bare": S("bare"),
    ":birch": S("birch"),
    ":cedar": S("cedar"),
    ":empty": S(""),
    ":minus3": N(-3),
    ":two": N("2.0"),
    ":eleven": N(11),
    ":x07": B(b"\x07"),
    ":x0700": B(b"\x07\x00"),
    ":yes": {"BOOL": True},
    ":no": {"BOOL": False},
    ":acme": S("acme"),
    ":north": S("north"),
    ":y1": N(2001),
    ":y2": N(2002),
    ":may": S("may"),
    ":a": S("a"),
    ":b": S("b"),
}

INVALID = "Invalid KeyConditionExpression: "
WRONG_TYPE = Refusal(BAD_PARAMETER + "Condition parameter type does not match schema type")
REPEATED = Refusal(INVALID + "KeyConditionExpressions must only contain one condition per key")
UNDEFINED = Refusal(
    INVALID + "An expression attribute value used in expression is not defined; "
    "attribute value: :unset"
)


def request(condition, **members):
    """Has those of VALUES that the condition uses."""
    used = {name: VALUES[name] for name in re.findall(r":\w+", condition) if name in VALUES}
    return {"key_condition": condition, "values": used or None, **members}


def slots(*values):
    return {"Items": [{"slot": value} for value in values], "Count": len(values)}


def misses(attribute):
    return Refusal(f"Query condition missed key schema element: {attribute}")


def too_many(conditions, attributes):
    return Refusal(
        f"The number of query conditions ({conditions}) exceeds the number of key attributes "
        f"defined in the schema ({attributes})"
    )


def bad_operand(operator, kind):
    return Refusal(
        f"{INVALID}Incorrect operand type for operator or function; "
        f"operator or function: {operator}, operand type: {kind}"
    )


def shelves(endpoint, kind, values):
    items = [{"shelf": S("top"), "slot": value} for value in reversed(values)]
    items.append({"shelf": S("under"), "slot": values[2]})
    return served_table(endpoint, KEYS | {"slot": kind}, items)


@pytest.fixture(scope="module")
def words(endpoint):
    with shelves(endpoint, "S", [*map(S, WORDS)]) as table:
        yield table


@pytest.fixture(scope="module")
def numbers(endpoint):
    with shelves(endpoint, "N", [*map(N, NUMBERS)]) as table:
        yield table


@pytest.fixture(scope="module")
def binaries(endpoint):
    with shelves(endpoint, "B", [*map(B, BYTES)]) as table:
        yield table


def expect_both_ways(table, condition, values):
    table.expect("Query", request(condition), slots(*values))
    table.expect("Query", request(condition, ScanIndexForward=False), slots(*values[::-1]))


@rows(
    "condition, found",
    {
        "a partition comes in the order of its bytes": ("shelf = :top", WORDS),
        "an unknown partition is empty": ("shelf = :bare", []),
        "equal": ("shelf = :top AND slot = :birch", ["birch"]),
        "below": ("shelf = :top AND slot < :birch", WORDS[:2]),
        "at most": ("shelf = :top AND slot <= :birch", WORDS[:3]),
        "above": ("shelf = :top AND slot > :birch", WORDS[3:]),
        "at least": ("shelf = :top AND slot >= :birch", WORDS[2:]),
        "between has both ends": ("shelf = :top AND slot BETWEEN :birch AND :cedar", WORDS[2:5]),
        "a prefix": ("shelf = :top AND begins_with(slot, :birch)", WORDS[2:4]),
        "the value may come first": (":top = shelf AND :birch <= slot", WORDS[2:]),
        "the sort key may come first": ("slot < :birch AND shelf = :top", WORDS[:2]),
        "parentheses on each test": ("(shelf = :top) AND (slot = :cedar)", ["cedar"]),
        "parentheses on the whole": ("(shelf = :top AND slot = :cedar)", ["cedar"]),
        "parentheses within parentheses": ("(shelf = :top AND (slot = :cedar))", ["cedar"]),
    },
)
def test_string_sort_keys(words, condition, found):
    expect_both_ways(words, condition, [*map(S, found)])


@rows(
    "condition, found",
    {
        "numbers come in the order of their values": ("shelf = :top", NUMBERS),
        "above": ("shelf = :top AND slot > :two", NUMBERS[5:]),
        "at least a negative number": ("shelf = :top AND slot >= :minus3", NUMBERS[1:]),
        "between": ("shelf = :top AND slot BETWEEN :two AND :eleven", ["2", "11"]),
    },
)
def test_number_sort_keys(numbers, condition, found):
    expect_both_ways(numbers, condition, [*map(N, found)])


@rows(
    "condition, found",
    {
        "bytes are unsigned, and a prefix comes first": ("shelf = :top", BYTES),
        "above": ("shelf = :top AND slot > :x0700", BYTES[3:]),
        "a prefix": ("shelf = :top AND begins_with(slot, :x07)", BYTES[1:3]),
    },
)
def test_binary_sort_keys(binaries, condition, found):
    expect_both_ways(binaries, condition, [*map(B, found)])


@rows(
    "condition, answer",
    {
        "an empty expression": ("", Refusal(INVALID + "The expression can not be empty;")),
        "doubled parentheses": (
            "((shelf = :top)) AND slot = :two",
            Refusal(INVALID + "The expression has redundant parentheses;"),
        ),
        "a number as a prefix": (
            "shelf = :top AND begins_with(slot, :two)",
            bad_operand("begins_with", "N"),
        ),
        "a boolean as a prefix": (
            "shelf = :top AND begins_with(slot, :yes)",
            bad_operand("begins_with", "BOOL"),
        ),
        "a boolean in an ordering": ("shelf = :top AND slot < :yes", bad_operand("<", "BOOL")),
        "the operator is named as written": (
            "shelf = :top AND :yes >= slot",
            bad_operand(">=", "BOOL"),
        ),
        "booleans as bounds": (
            "shelf = :top AND slot BETWEEN :no AND :yes",
            bad_operand("BETWEEN", "BOOL"),
        ),
        "bounds in the wrong order": ("shelf = :top AND slot BETWEEN :eleven AND :two", Refusal()),
        "two tests of one attribute": ("shelf = :top AND slot > :two AND slot < :eleven", REPEATED),
        "a path into a key": (
            "shelf = :top AND slot.part = :two",
            Refusal(
                Containing("KeyConditionExpressions cannot have conditions on nested attributes")
            ),
        ),
        "a function of a key": ("shelf = :top AND size(slot) = :two", Refusal()),
        "OR": ("shelf = :top OR slot = :two", Refusal()),
        "an inequality": ("shelf = :top AND slot <> :two", Refusal()),
        "two attributes in one test": ("shelf = slot", Refusal()),
        "no attribute in a test": (":top = :bare", Refusal()),
        "a key as a bound": ("shelf = :top AND :two BETWEEN slot AND :eleven", Refusal()),
        "an undefined value before a bad operand": (
            "shelf = :unset AND begins_with(slot, :two)",
            UNDEFINED,
        ),
        "a bad operand before an undefined value": (
            "begins_with(slot, :two) AND shelf = :unset",
            bad_operand("begins_with", "N"),
        ),
        "a bad operand between a good test and an undefined value": (
            "shelf = :top AND begins_with(slot, :two) AND slot = :unset",
            bad_operand("begins_with", "N"),
        ),
        "a bad operand outranks a repeated attribute": (
            "shelf = :top AND begins_with(slot, :two) AND slot > :eleven",
            bad_operand("begins_with", "N"),
        ),
    },
)
def test_faults_that_need_no_table(numbers, condition, answer):
    numbers.expect("Query", request(condition), answer)
    numbers.expect("Query", request(condition, **NO_TABLE), answer)


@rows(
    "condition, answer",
    {
        "only the sort key": ("slot = :two", misses("shelf")),
        "only another attribute": ("colour = :top", misses("shelf")),
        "another attribute in the sort key's place": (
            "shelf = :top AND colour = :a",
            misses("slot"),
        ),
        "a range of partitions": ("shelf > :top", Refusal()),
        "a partition key of another type": ("shelf = :two", WRONG_TYPE),
        "a string as the prefix of a number": (
            "shelf = :top AND begins_with(slot, :a)",
            WRONG_TYPE,
        ),
        "equality with a boolean": ("shelf = :top AND slot = :yes", WRONG_TYPE),
        "an empty partition key": ("shelf = :empty", Refusal(Containing("empty string value"))),
        "more tests than key attributes": (
            "shelf = :top AND slot > :two AND colour = :a",
            too_many(3, 2),
        ),
        "more tests than any key has attributes": (
            " AND ".join(f"part{n} = :a" for n in range(40)),
            too_many(40, 2),
        ),
    },
)
def test_faults_against_the_key(numbers, condition, answer):
    numbers.expect("Query", request(condition), answer)
    missing = Refusal("Requested resource not found", "ResourceNotFoundException")
    numbers.expect("Query", request(condition, **NO_TABLE), missing)


def compare(operator, *values):
    return {"ComparisonOperator": operator, "AttributeValueList": list(values)}


ON_TOP = {"shelf": compare("EQ", S("top"))}


@rows(
    "members, answer",
    {
        "a partition": ({"KeyConditions": ON_TOP}, slots(*map(S, WORDS))),
        "backwards": (
            {"KeyConditions": ON_TOP, "ScanIndexForward": False},
            slots(*map(S, WORDS[::-1])),
        ),
        "GT": ({"KeyConditions": ON_TOP | {"slot": compare("GT", S("cedar"))}}, slots(S("élan"))),
        "BEGINS_WITH": (
            {"KeyConditions": ON_TOP | {"slot": compare("BEGINS_WITH", S("as"))}},
            slots(S("ash")),
        ),
        "BETWEEN": (
            {"KeyConditions": ON_TOP | {"slot": compare("BETWEEN", S("ash"), S("birch"))}},
            slots(S("ash"), S("birch")),
        ),
        "an operator that no index can answer": (
            {"KeyConditions": ON_TOP | {"slot": compare("NE", S("ash"))}},
            Refusal(),
        ),
        "more tests than key attributes": (
            {"KeyConditions": ON_TOP | dict.fromkeys(["slot", "colour"], compare("EQ", S("a")))},
            too_many(3, 2),
        ),
        "beside an expression": (request("shelf = :top", KeyConditions=ON_TOP), Refusal()),
        "neither form": ({}, Refusal()),
    },
)
def test_legacy_key_conditions(words, members, answer):
    words.expect("Query", members, answer)


WIDE = Index(
    "wide", {"firm": "S", "coast": "S"}, {"yr": "N", "mon": "S", "desk": "S", "ticket": "S"}
)
IN_WIDE = "firm = :acme AND coast = :north"

# In the index's order.
SALES = {
    "s5": (1999, "may", "b", "b1"),
    "s2": (2001, "june", "c", "a1"),
    "s6": (2001, "may", "a", "a"),
    "s1": (2001, "may", "a", "a9"),
    "s4": (2001, "may", "a", "b1"),
    "s3": (2001, "may", "b", "a1"),
}


def sale(name, year, month, desk, ticket):
    partition = {"id": S(name), "firm": S("acme"), "coast": S("north")}
    return partition | {"yr": N(year), "mon": S(month), "desk": S(desk), "ticket": S(ticket)}


def ids(names):
    return {"Items": [{"id": S(name)} for name in names.split()]}


def gap(unequal, tested):
    return Refusal(
        Containing(
            f"RANGE key attributes {unequal} must have equality conditions specified in the query "
            f"because a condition is present on key attribute {tested}"
        )
    )


@pytest.fixture(scope="module")
def sales(endpoint):
    items = [sale(name, *rest) for name, rest in sorted(SALES.items())]
    items.append(sale("elsewhere", *SALES["s1"]) | {"coast": S("south")})
    items.append({k: v for k, v in sale("deskless", *SALES["s1"]).items() if k != "desk"})
    with served_table(endpoint, {"id": "S"}, items, **index_members({"id": "S"}, WIDE)) as table:
        yield table


@rows(
    "rest, answer",
    {
        "sort attributes order one after another": ("", ids("s5 s2 s6 s1 s4 s3")),
        "the first is equal": (" AND yr = :y1", ids("s2 s6 s1 s4 s3")),
        "two are equal": (" AND yr = :y1 AND mon = :may", ids("s6 s1 s4 s3")),
        "three are equal": (" AND yr = :y1 AND mon = :may AND desk = :a", ids("s6 s1 s4")),
        "all are equal": (" AND yr = :y1 AND mon = :may AND desk = :a AND ticket = :a", ids("s6")),
        "tests come in any order": (" AND desk = :b AND yr = :y1 AND mon = :may", ids("s3")),
        "a range on the first": (" AND yr < :y1", ids("s5")),
        "a range on the second": (" AND yr = :y1 AND mon < :may", ids("s2")),
        "a range on the third": (" AND yr = :y1 AND mon = :may AND desk > :a", ids("s3")),
        "a prefix of the fourth": (
            " AND yr = :y1 AND mon = :may AND desk = :a AND begins_with(ticket, :a)",
            ids("s6 s1"),
        ),
        "bounds on the fourth": (
            " AND yr = :y1 AND mon = :may AND desk = :a AND ticket BETWEEN :a AND :b",
            ids("s6 s1"),
        ),
        "the first is skipped": (" AND mon = :may", gap("yr", "mon")),
        "a middle one is skipped": (" AND yr = :y1 AND desk = :a", gap("mon", "desk")),
        "a range is not last": (" AND yr = :y1 AND mon > :may AND desk = :a", gap("mon", "desk")),
        "several have no equality": (
            " AND yr < :y2 AND mon = :may AND ticket = :a",
            gap("yr, desk", "ticket"),
        ),
        "another attribute follows a range": (" AND yr < :y2 AND colour = :a", misses("mon")),
        "a later one has another type": (" AND yr = :y1 AND mon = :y2", WRONG_TYPE),
    },
)
def test_several_sort_attributes(sales, rest, answer):
    sales.expect("Query", request(IN_WIDE + rest, IndexName="wide"), answer)


@rows(
    "members, answer",
    {
        "backwards": (request(IN_WIDE, ScanIndexForward=False), ids("s3 s4 s1 s6 s2 s5")),
        "a cursor has every key attribute": (
            request(IN_WIDE, Limit=2),
            ids("s5 s2") | {"LastEvaluatedKey": sale("s2", *SALES["s2"])},
        ),
        "a page resumes after its cursor": (
            request(IN_WIDE, ExclusiveStartKey=sale("s1", *SALES["s1"])),
            ids("s4 s3"),
        ),
        "every partition attribute needs a test": (request("firm = :acme"), misses("coast")),
        "every partition attribute must be equal": (
            request("firm = :acme AND coast > :north"),
            Refusal(),
        ),
        "a key of one attribute takes one test": (
            request("id = :a AND firm = :acme", IndexName=None),
            too_many(2, 1),
        ),
    },
)
def test_queries_of_a_wide_key(sales, members, answer):
    sales.expect("Query", {"IndexName": "wide"} | members, answer)
