"""How a SELECT's ORs become reads: what is refused, where pages end, and what they cost."""

import json

import pytest

from harness.answers import ABSENT, Refusal, rows, served_table
from harness.statements import execute, given, request_of, walk
from harness.values import N, S

ITEMS = [{"p": S(p), "s": S(s), "x": N(x)} for p in "ab" for x, s in enumerate("dhmt")]
KEY_OR_FILTER = "s = 'k{n}' OR x = {n}"

OVERLAP = Refusal("Overlapping conditions with range keys are not supported in where clause")
KEY_IN_FILTER = Refusal(
    "Filter Expression can only contain non-primary key attributes: Primary key attribute: s"
)
WRONG_TYPE = Refusal(
    "Key attribute's data type should match its data type in table's schema: Key p"
)
NOT_SCALAR = Refusal("Key value must be of type S, N, or B. Key name: p, Key type: BOOL")


@pytest.fixture(scope="module")
def table(endpoint):
    with served_table(endpoint, {"p": "S", "s": "S"}, ITEMS) as table:
        yield table


def keys(page):
    return "".join(item["s"]["S"] for item in page["Items"])


def units(page):
    return page["ConsumedCapacity"]["CapacityUnits"]


def pairs(pattern, count):
    return " AND ".join(f"({pattern.format(n=n)})" for n in range(count))


@rows(
    "rest, limit, pages",
    {
        "two keys": ("(s = 'd' OR s = 'm')", 1, [("d", 0.5), ("m", 0.5)]),
        "two branches": ("s = 'm' OR p = 'a' AND s = 'd'", 1, [("d", 0.5), ("m", 0.5)]),
        "two keys that fill a page": ("(s = 'd' OR s = 'm')", 2, [("dm", 1)]),
        "two keys within a page": ("(s = 'd' OR s = 'm')", 3, [("dm", 1)]),
        "three keys": ("(s = 'd' OR s = 'h' OR s = 'm')", 2, [("dh", 1), ("m", 0.5)]),
        "two keys, backward": ("(s = 'd' OR s = 'm') ORDER BY s DESC", 1, [("m", 0.5), ("d", 0.5)]),
        "IN": ("s IN ['d', 'm']", 1, [("d", 0.5), ("m", 0.5)]),
        "IN, backward": ("s IN ['d', 'm'] ORDER BY s DESC", 1, [("m", 0.5), ("d", 0.5)]),
        "a missing last key": ("s IN ['d', 'z']", 1, [("d", 0.5), ("", 0.5)]),
        "a missing last key, backward": (
            "(s = 'a' OR s = 'h') ORDER BY s DESC",
            1,
            [("h", 0.5), ("", 0.5)],
        ),
        "a missing first key": ("(s = 'a' OR s = 'h')", 1, [("h", 1)]),
        "a missing first key, backward": ("(s = 'd' OR s = 'z') ORDER BY s DESC", 1, [("d", 1)]),
        "a missing middle key": ("s IN ['d', 'e', 'h']", 1, [("d", 0.5), ("h", 1)]),
        "a missing middle key, backward": (
            "s IN ['d', 'e', 'h'] ORDER BY s DESC",
            1,
            [("h", 0.5), ("d", 1)],
        ),
        "one key": ("s = 'h'", 1, [("h", 0.5)]),
        "one key and a filter": ("s = 'h' AND x = 1", 1, [("h", 0.5)]),
        "one key, backward": ("s = 'h' ORDER BY s DESC", 1, [("h", 0.5)]),
        "one missing key": ("s = 'z'", 1, [("", 0.5)]),
        "BETWEEN ends on its bound": ("s BETWEEN 'd' AND 'h'", 1, [("d", 0.5), ("h", 0.5)]),
        "<= ends on its bound": ("s <= 'h'", 2, [("dh", 0.5)]),
        ">= ends on its bound, backward": ("s >= 'm' ORDER BY s DESC", 1, [("t", 0.5), ("m", 0.5)]),
        ">= does not end on its bound, forward": (
            "s >= 'm'",
            1,
            [("m", 0.5), ("t", 0.5), ("", 0.5)],
        ),
        "two closed ranges": (
            "(s BETWEEN 'a' AND 'd' OR s BETWEEN 'm' AND 'm')",
            1,
            [("d", 0.5), ("m", 0.5)],
        ),
        "an empty range still to read": (
            "(s BETWEEN 'a' AND 'd' OR s BETWEEN 'w' AND 'z')",
            1,
            [("d", 0.5), ("", 0.5)],
        ),
    },
)
def test_pages(table, rest, limit, pages):
    walked = walk(table, f"SELECT * FROM $T WHERE p = 'a' AND {rest}", Limit=limit)
    assert [(keys(page), units(page)) for page in walked] == pages


def test_number_keys_from_parameters_come_in_order(endpoint):
    items = [{"p": S("a"), "s": N(n)} for n in ["-3", "2.5", "4", "12"]]
    with served_table(endpoint, {"p": "S", "s": "N"}, items) as table:
        select = given("SELECT * FROM $T WHERE p = 'a' AND s IN [?, ?, -3]", N(12), N("2.5"))
        walked = walk(table, select, Limit=1)
        assert [page["Items"] for page in walked] == [[items[n]] for n in (0, 1, 3)]


@rows(
    "rest, expected, cost",
    {
        "a partition": ("x >= 0", "dhmt", 1),
        "a partition, backward": ("x >= 0 ORDER BY s DESC", "tmhd", 1),
        "a prefix": ("begins_with(s, 'h') ORDER BY s ASC", "h", 1),
        "three keys": ("(s = 'd' OR s = 'h' OR s = 't')", "dht", 3),
        "three keys by IN": ("s IN ['d', 'h', 't']", "dht", 3),
        "missing keys": ("s IN ['a', 'b', 'c', 'h']", "h", 4),
        "a test repeated in a branch": ("(s = 'a' AND s = 'a' OR s = 'h')", "h", 2),
        "a key written twice": ("(s = 'h' OR s = 'h')", "h", 1),
        "two open ranges that touch": ("(s < 'h' OR s > 'h')", "dmt", 2),
        "an empty range": ("(s < 'a' OR s > 'm')", "t", 2),
        "an empty range, backward": ("(s < 'a' OR s > 'h') ORDER BY s DESC", "tm", 2),
        "a key and the range after it": ("(s > 'h' OR s = 'h')", "hmt", 2),
        "two prefixes": ("(begins_with(s, 'd') OR begins_with(s, 'zz'))", "d", 2),
        "two BETWEENs": ("(s BETWEEN 'a' AND 'd' OR s BETWEEN 'w' AND 'z')", "d", 2),
        "an OR that is a filter": ("(x = 0 OR x = 2)", "dm", 1),
        "many filters": (
            f"s IN ['d', 'h'] AND {pairs('f{n} IS MISSING OR f{n} = 1', 12)}",
            "dh",
            2,
        ),
    },
)
def test_each_branch_costs_a_read(table, rest, expected, cost):
    statement = f"SELECT * FROM $T WHERE p = 'a' AND {rest}"
    for consistent, price in [(True, cost), (False, cost / 2)]:
        [page] = walk(table, statement, ConsistentRead=consistent)
        assert (keys(page), units(page)) == (expected, price)
    assert "".join(map(keys, walk(table, statement, Limit=1))) == expected


@rows(
    "where, expected",
    {
        "NOT =": ("p = 'a' AND NOT s = 'd' OR p = 'a' AND s = 'h'", "hmt"),
        "<>": ("p = 'a' AND s <> 'd' OR p = 'a' AND s = 'h'", "hmt"),
        "NOT begins_with": ("p = 'a' AND NOT begins_with(s, 'z') OR p = 'a' AND s = 'h'", "dhmt"),
        "NOT IN": ("p = 'a' AND NOT s IN ['d', 'm'] OR p = 'a' AND s = 'h'", "ht"),
        "NOT >": ("p = 'a' AND NOT (s > 'm') OR p = 'a' AND s = 'h'", "dhm"),
        "NOT over a key and a filter": ("p = 'a' AND NOT (s = 'd' AND x <> 2)", "hmt"),
        "a test of the key's type": ("p = 'a' AND s IS STRING", "dhmt"),
        "NOT beside a whole partition": ("p = 'a' OR p = 'a' AND NOT s = 'd'", "dhmt"),
        "two ORs on the sort key": (f"p = 'a' AND {pairs(KEY_OR_FILTER, 2)}", ""),
        "forty ORs on the sort key": (f"p = 'a' AND {pairs(KEY_OR_FILTER, 40)}", ""),
        "a boolean key beside two bounds": ("p = true AND s >= 'a' AND s <= 'z'", ""),
        "a number key beside two ranges": (
            "p = 5 AND (s >= 'a' AND s <= 'e' OR s >= 'k' AND s <= 'z')",
            "",
        ),
    },
)
def test_clauses_that_do_not_split_are_accepted(table, where, expected):
    [page] = walk(table, f"SELECT * FROM $T WHERE {where}")
    assert keys(page) == expected


@rows(
    "where, answer",
    {
        "a filter beside a key": ("p = 'a' AND x = 1 OR p = 'a' AND s = 'h'", OVERLAP),
        "a negated filter beside a key": ("p = 'a' AND x <> 1 OR p = 'a' AND s = 'h'", OVERLAP),
        "a key or a filter": ("p = 'a' AND (s = 'h' OR x = 1)", OVERLAP),
        "ranges that share a bound": ("p = 'a' AND (s <= 'h' OR s >= 'h')", OVERLAP),
        "a key within a prefix": ("p = 'a' AND (s = 'hat' OR begins_with(s, 'h'))", OVERLAP),
        "one partition twice": ("p = 'a' AND x = 1 OR p = 'a' AND x = 2 ORDER BY s", OVERLAP),
        "two partitions ordered by the sort key": (
            "p = 'a' AND x = 1 OR p = 'b' AND x = 2 ORDER BY s",
            Refusal(
                "Must have hash key in ORDER BY clause when more than one hash key condition "
                "specified in WHERE clause."
            ),
        ),
        "a negated key in an OR": ("p = 'a' AND (NOT s = 'h' OR x = 1)", KEY_IN_FILTER),
        "in many ORs": (f"p = 'a' AND {pairs('NOT ' + KEY_OR_FILTER, 12)}", KEY_IN_FILTER),
        "a number for a string": ("p = 5", WRONG_TYPE),
        "the same number twice": ("p = 5 AND p = 5.0", WRONG_TYPE),
        "a boolean": ("p = false", NOT_SCALAR),
        "a boolean beside two keys": ("p = true AND (s = 'd' OR s = 'h')", NOT_SCALAR),
    },
)
def test_refused_clauses(table, where, answer):
    execute(table, f"SELECT * FROM $T WHERE {where}", answer)


def test_a_parameter_overlaps_a_literal(table):
    select = given("SELECT * FROM $T WHERE p = 'a' AND x = 1 OR p = ? AND x = 2", S("a"))
    execute(table, select, OVERLAP)


def test_a_last_page_has_no_cursor(table):
    answer = {"NextToken": ABSENT, "LastEvaluatedKey": ABSENT}
    execute(table, "SELECT * FROM $T WHERE p = 'a' AND s = 'd'", answer, Limit=1)


@rows(
    "limit, expected",
    {
        "past 31 bits": (2**31, "dhmt"),
        "past 63 bits": (2**63, "dhmt"),
        "past 64 bits": (2**64 + 1, "dhmt"),
        "with an exponent": ("3E+1", "dhmt"),
        "with a large exponent": ("1e+25", "dhmt"),
        "with a point": ("2.0", "dh"),
        "with a fraction": ("2.75", "dh"),
    },
)
def test_spellings_of_limit(table, limit, expected):
    request = request_of(table, "SELECT * FROM $T WHERE p = 'a'") | {"Limit": None}
    body = json.dumps(request).replace("null", str(limit)).encode()
    response = table.endpoint.post("ExecuteStatement", body)
    assert response.status == 200, response.body
    assert keys(response.json) == expected
