"""Comparisons and functions in PartiQL's WHERE and SELECT list."""

import pytest

from harness.answers import Containing, Refusal, rows, served_table
from harness.statements import execute, found, given
from harness.values import B, L, M, N, S

KEY = {"id": S("kite")}
ITEM = KEY | {
    "word": S("wind"),
    "bytes": B(b"\5\6"),
    "none": {"NULL": True},
    "flies": {"BOOL": True},
    "colours": {"SS": ["blue", "red"]},
    "lengths": {"NS": ["4", "8"]},
    "marks": {"BS": ["BQ==", "Bg=="]},
    "tail": L(S("bow"), S("knot")),
    "frame": M(wide=N(2), high=N(3)),
}
START = "SELECT id FROM $T WHERE id = 'kite' AND "


@pytest.fixture(scope="module")
def table(endpoint):
    with served_table(endpoint, {"id": "S"}, [ITEM]) as table:
        yield table


def check(table, condition, holds, *parameters):
    execute(table, given(START + condition, *parameters), found(KEY) if holds else found())


@rows(
    "name, value, equal",
    {
        "a string set in another order": ("colours", {"SS": ["red", "blue"]}, True),
        "another string set": ("colours", {"SS": ["red", "pink"]}, False),
        "a number set in another order": ("lengths", {"NS": ["8", "4"]}, True),
        "another number set": ("lengths", {"NS": ["8", "5"]}, False),
        "a binary set in another order": ("marks", {"BS": ["Bg==", "BQ=="]}, True),
        "another binary set": ("marks", {"BS": ["Bg=="]}, False),
        "the same list": ("tail", ITEM["tail"], True),
        "a list in another order": ("tail", L(S("knot"), S("bow")), False),
        "a map in another order": ("frame", M(high=N(3), wide=N(2)), True),
        "another map": ("frame", M(high=N(3), wide=N(1)), False),
        "the same bytes": ("bytes", B(b"\5\6"), True),
        "other bytes": ("bytes", B(b"\5\7"), False),
        "null": ("none", {"NULL": True}, True),
        "another type": ("bytes", {"BOOL": True}, False),
    },
)
def test_equality(table, name, value, equal):
    check(table, f"{name} = ?", equal, value)
    check(table, f"{name} <> ?", not equal, value)


def test_ordering(table):
    check(table, "bytes < ?", True, B(b"\5\7"))
    check(table, "bytes > ?", False, B(b"\5\7"))
    check(table, "word < ?", False, N(1))


def wrong_operand(operator, kind):
    return Refusal(
        "Incorrect operand type for operator or function; "
        f"operator or function: {operator}, operand type: {kind}"
    )


@pytest.mark.parametrize("name", ["none", "flies", "colours", "lengths", "marks", "tail", "frame"])
def test_types_without_an_order(table, name):
    [kind] = ITEM[name]
    for operator in ["<", "<=", ">", ">="]:
        execute(table, given(f"{START}a {operator} ?", ITEM[name]), wrong_operand(operator, kind))
    between = given(START + "a BETWEEN ? AND ?", ITEM[name], ITEM[name])
    execute(table, between, wrong_operand("BETWEEN", kind))


@rows(
    "condition, holds",
    {
        "attribute_exists": ("attribute_exists(word)", True),
        "attribute_exists, of what is missing": ("attribute_exists(gone)", False),
        "attribute_not_exists": ("attribute_not_exists(word)", False),
        "attribute_not_exists, of what is missing": ("attribute_not_exists(gone)", True),
        "a function in capitals": ("Attribute_EXISTS(word)", True),
        "a quoted argument": ('attribute_exists("word")', True),
        "a nested path": ("attribute_exists(frame.wide)", True),
        "a missing nested path": ("attribute_exists(frame.deep)", False),
        "a function under NOT": ("NOT begins_with(word, 'x')", True),
        "functions under OR": ("(attribute_exists(gone) OR attribute_exists(word))", True),
        "a function equal to TRUE": ("attribute_exists(word) = true", True),
        "a function equal to FALSE": ("attribute_exists(word) = false", False),
        "FALSE equal to a function": ("false = attribute_exists(gone)", True),
        "a function unequal to TRUE": ("attribute_exists(gone) <> true", True),
        "size": ("size(word) = 4", True),
        "another size": ("size(word) = 5", False),
        "attribute_type": ("attribute_type(lengths, 'NS')", True),
        "another attribute_type": ("attribute_type(lengths, 'N')", False),
        "IS NULL": ("none IS NULL", True),
        "IS NULL, of a string": ("word IS NULL", False),
        "IS NOT NULL": ("word IS NOT NULL", True),
        "IS NOT NULL, of null": ("none IS NOT NULL", False),
        "IS NOT MISSING": ("word IS NOT MISSING", True),
        "IS BOOL": ("flies IS BOOL", True),
        "IS BOOL, of a string": ("word IS BOOL", False),
        "IS STRING": ("word IS STRING", True),
    },
)
def test_functions(table, condition, holds):
    check(table, condition, holds)


def test_a_function_filters_a_scan(table):
    execute(table, "SELECT id FROM $T WHERE attribute_exists(tail)", found(KEY))


NEEDS_PATH = "Operator or function requires a document path; operator or function: attribute_exists"
ARITY = (
    "Incorrect number of operands for operator or function; "
    "operator or function: attribute_exists, number of operands: "
)


# The second line starts in a known column, whatever the table's name.
@rows(
    "condition, message",
    {
        "a string for a path": ("attribute_exists('word')", NEEDS_PATH),
        "no argument": ("attribute_exists()", ARITY + "0"),
        "two arguments": ("attribute_exists(word, tail)", ARITY + "2"),
        "EXISTS as a function": ("NOT EXISTS(word)", "Unrecognized function: exists at 2:5:6"),
        "set_add": ("tail = set_add(tail, <<1>>)", "Unrecognized function: set_add at 2:8:7"),
        "a column counts characters": ("'éé' = nope(a)", "Unrecognized function: nope at 2:8:4"),
        "a type that no attribute has": ("word IS INT4", Containing("no type of DynamoDB's")),
    },
)
def test_refused_functions(table, condition, message):
    execute(table, f"{START}\n{condition}", Refusal(message))


def test_a_parameter_is_no_path(table):
    execute(table, given(START + "attribute_exists(?)", S("word")), Refusal(NEEDS_PATH))


@rows(
    "columns, answer",
    {
        "attributes": ("id, word, gone", found(KEY | {"word": S("wind")})),
        "a nested path is flattened": ("frame.high", found({"high": N(3)})),
        "a condition": ("id, contains(word, 'w')", Refusal("Unexpected path component at 1:12:8")),
        "COUNT": ("COUNT(*)", Refusal("Unexpected path component at 1:8:5")),
    },
)
def test_select_lists(table, columns, answer):
    execute(table, f"SELECT {columns} FROM $T WHERE id = 'kite'", answer)
