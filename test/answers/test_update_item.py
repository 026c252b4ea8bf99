"""What UpdateItem makes of an item."""

import re

import pytest

from harness.answers import Containing, Exactly, Refusal, rows, served_table
from harness.values import L, M, N, S

KEY = {"id": S("hive")}
ABC = L(S("a"), S("b"), S("c"))

# A request gets those of these that its expression uses.
VALUES = {
    ":0": N(0),
    ":2": N(2),
    ":huge": N("6e125"),
    ":x": S("x"),
    ":y": S("y"),
    ":no_elements": L(),
    ":list_x": L(S("x")),
    ":set_a": {"SS": ["a"]},
    ":set_ab": {"SS": ["a", "b"]},
    ":set_blank": {"SS": [""]},
    ":set_no_bytes": {"BS": [""]},
}

BAD_PATH = Refusal(Containing("The document path provided in the update expression is invalid"))


@pytest.fixture(scope="module")
def table(endpoint):
    with served_table(endpoint, {"id": "S"}) as table:
        yield table


def start_with(table, attributes):
    """None stands for no item. Returns the item."""
    if attributes is None:
        table.expect("DeleteItem", {"Key": KEY}, {})
        return None
    table.put(KEY | attributes)
    return KEY | attributes


def request(update):
    values = {name: VALUES[name] for name in re.findall(r":\w+", update or "")}
    return {"Key": KEY, "update": update, "values": values or None}


@rows(
    "before, update, after",
    {
        "SET creates the item": (None, "SET v = :x", {"v": S("x")}),
        "a key alone creates the item": (None, None, {}),
        "a key alone keeps the item": ({"v": N(1)}, None, {"v": N(1)}),
        "SET replaces a value of any type": ({"v": N(1)}, "SET v = :x", {"v": S("x")}),
        "SET keeps the rest": ({"w": N(1)}, "SET v = :x", {"v": S("x"), "w": N(1)}),
        "a sum": ({"v": N(40)}, "SET v = v + :2", {"v": N(42)}),
        "a difference in parentheses": ({"v": N(40)}, "SET v = (v - :2)", {"v": N(38)}),
        "operands are read before any change": (
            {"v": N(1)},
            "SET v = :x, w = v",
            {"v": S("x"), "w": N(1)},
        ),
        "if_not_exists fills only a gap": (
            {"v": N(1)},
            "SET v = if_not_exists(v, :x), w = if_not_exists(w, :y)",
            {"v": N(1), "w": S("y")},
        ),
        "if_not_exists falls back on an attribute": (
            {"v": N(1)},
            "SET w = if_not_exists(w, v)",
            {"v": N(1), "w": N(1)},
        ),
        "if_not_exists in a difference": (
            {"v": N(9)},
            "SET v = if_not_exists(v, :0) - :2, w = if_not_exists(w, :0) - :2",
            {"v": N(7), "w": N(-2)},
        ),
        "list_append at the end": (
            {"v": L(N(1))},
            "SET v = list_append(v, :list_x)",
            {"v": L(N(1), S("x"))},
        ),
        "list_append at the front": (
            {"v": L(N(1))},
            "SET v = list_append(:list_x, v)",
            {"v": L(S("x"), N(1))},
        ),
        "list_append of if_not_exists": (
            {},
            "SET v = list_append(if_not_exists(v, :no_elements), :list_x)",
            {"v": L(S("x"))},
        ),
        "SET of a set of the empty string": ({}, "SET v = :set_blank", {"v": {"SS": [""]}}),
        "SET of that set in a map": ({"v": M()}, "SET v.s = :set_blank", {"v": M(s={"SS": [""]})}),
        "SET adds a member beside the others": (
            {"v": M(a=N(1))},
            "SET v.b = :x",
            {"v": M(a=N(1), b=S("x"))},
        ),
        "SET deep in maps": ({"v": M(a=M(b=N(1)))}, "SET v.a.b = :x", {"v": M(a=M(b=S("x")))}),
        "a sum in a map": ({"v": M(a=N(1))}, "SET v.a = v.a + :2", {"v": M(a=N(3))}),
        "SET of an element": ({"v": ABC}, "SET v[1] = :x", {"v": L(S("a"), S("x"), S("c"))}),
        "SET past the end appends": ({"v": L(N(1))}, "SET v[6] = :x", {"v": L(N(1), S("x"))}),
        "SET in an empty list": ({"v": L()}, "SET v[0] = :x", {"v": L(S("x"))}),
        "REMOVE keeps the rest": ({"v": N(1), "w": N(2)}, "REMOVE v", {"w": N(2)}),
        "REMOVE of a missing attribute": ({"w": N(2)}, "REMOVE v", {"w": N(2)}),
        "REMOVE of a member": ({"v": M(a=N(1), b=N(2))}, "REMOVE v.a", {"v": M(b=N(2))}),
        "REMOVE of a missing member": ({"v": M(b=N(2))}, "REMOVE v.a", {"v": M(b=N(2))}),
        "REMOVE closes up a list": ({"v": ABC}, "REMOVE v[1]", {"v": L(S("a"), S("c"))}),
        "REMOVE of the last element": ({"v": ABC}, "REMOVE v[2]", {"v": L(S("a"), S("b"))}),
        "ADD to a number": ({"v": N(5)}, "ADD v :2", {"v": N(7)}),
        "ADD to a missing number": ({}, "ADD v :2", {"v": N(2)}),
        "ADD unites sets in order": (
            {"v": {"SS": ["b", "c"]}},
            "ADD v :set_ab",
            {"v": {"SS": ["a", "b", "c"]}},
        ),
        "ADD puts the empty string first": (
            {"v": {"SS": ["q"]}},
            "ADD v :set_blank",
            {"v": {"SS": ["", "q"]}},
        ),
        "ADD to a missing set": ({}, "ADD v :set_blank", {"v": {"SS": [""]}}),
        "ADD of a member that is there": (
            {"v": {"SS": [""]}},
            "ADD v :set_blank",
            {"v": {"SS": [""]}},
        ),
        "ADD of no bytes": (
            {"v": {"BS": ["Bw=="]}},
            "ADD v :set_no_bytes",
            {"v": {"BS": ["", "Bw=="]}},
        ),
        "DELETE of some members": (
            {"v": {"SS": ["b", "c"]}},
            "DELETE v :set_ab",
            {"v": {"SS": ["c"]}},
        ),
        "DELETE of all members drops the set": ({"v": {"SS": ["a", "b"]}}, "DELETE v :set_ab", {}),
        "DELETE of the empty string": (
            {"v": {"SS": ["", "q"]}},
            "DELETE v :set_blank",
            {"v": {"SS": ["q"]}},
        ),
        "DELETE of the empty string drops its set": (
            {"v": {"SS": [""]}},
            "DELETE v :set_blank",
            {},
        ),
        "DELETE leaves the empty string": (
            {"v": {"SS": ["", "a"]}},
            "DELETE v :set_a",
            {"v": {"SS": [""]}},
        ),
    },
)
def test_update(table, before, update, after):
    start_with(table, before)
    table.expect("UpdateItem", request(update), Exactly({}))
    assert table.get(KEY) == KEY | after


def test_reserved_words_by_their_placeholders(table):
    start_with(table, {"size": N(1)})
    names = {"#s": "size", "#y": "year"}
    table.expect("UpdateItem", request("SET #y = :x ADD #s :2") | {"names": names}, {})
    assert table.get(KEY) == KEY | {"size": N(3), "year": S("x")}


@rows(
    "before, members, answer",
    {
        "SET makes no parent": ({"w": N(1)}, request("SET v.a.b = :x"), BAD_PATH),
        "SET makes no list": ({"w": N(1)}, request("SET v[0] = :x"), BAD_PATH),
        "one path twice": (
            {"v": N(1)},
            request("SET v = :x, v = :y"),
            Refusal(Containing("Two document paths overlap")),
        ),
        "a sum that overflows": (
            None,
            request("SET v = :huge + :huge"),
            Refusal(Containing("Number overflow")),
        ),
        "a change to the key": (
            {},
            request("SET id = :x"),
            Refusal(Containing("Cannot update attribute id. This attribute is part of the key")),
        ),
        "a bare reserved word": (
            {},
            request("SET v = :x, year = :y"),
            Refusal(Containing("reserved keyword: year")),
        ),
        "a name's placeholder without its #": (
            None,
            request("SET #v = :x") | {"names": {"v": "v"}},
            Refusal(),
        ),
        "a value's placeholder without its colon": (
            None,
            request("SET v = :x") | {"values": {"x": S("x")}},
            Refusal(),
        ),
        "names without an expression": (None, request(None) | {"names": {"#v": "v"}}, Refusal()),
        "an unused name": (None, request("SET v = :x") | {"names": {"#w": "w"}}, Refusal()),
        "no such table": (
            None,
            request("SET v = :x") | {"TableName": "Nowhere"},
            Refusal(error="ResourceNotFoundException"),
        ),
    },
)
def test_a_refused_update_changes_nothing(table, before, members, answer):
    item = start_with(table, before)
    table.expect("UpdateItem", members, answer)
    assert table.get(KEY) == item
