"""PartiQL's syntax: literals, comments, names and aliases, and which fault is reported first."""

import pytest

from harness.answers import ONE_ERROR, Containing, Refusal, rows, served_table
from harness.statements import NO_TABLE, execute, found, given, malformed
from harness.values import M, N, S

CRATE = {"id": N(4250), "box": M(size=N(3)), "year": N(1999), "name": S("oak"), "user": S("ann")}
PARCEL = {"id": N("-0.25")}

LEFTOVER = malformed("Unexpected token after expression")
NO_TERM = malformed("Unexpected term")
NO_RIGHT_SIDE = malformed("Missing right-hand side expression of infix operator")
NO_IDENTIFIER = malformed("Expected identifier for simple path")
BAD_STEP = malformed("Invalid path dot component")
ALIASING = Refusal("Aliasing is not supported")
EMPTY_COMPONENT = Refusal("Path component cannot be an empty string")
OVERFLOW = (
    "Number overflow. Attempting to store a number with magnitude larger than supported range"
)
UNDERFLOW = (
    "Number underflow. Attempting to store a number with magnitude smaller than supported range"
)


@pytest.fixture(scope="module")
def table(endpoint):
    with served_table(endpoint, {"id": "N"}, [CRATE, PARCEL]) as table:
        yield table


@rows(
    "literal, item",
    {
        "an exponent": ("4.25e3", CRATE),
        "a capital E": ("4.25E3", CRATE),
        "a signed exponent": ("4.25e+3", CRATE),
        "a negative exponent": ("425000e-2", CRATE),
        "no digit before the point": (".425e4", CRATE),
        "negative, with no digit before the point": ("-.25", PARCEL),
    },
)
def test_number_literals(table, literal, item):
    execute(table, f"SELECT * FROM $T WHERE id = {literal}", found(item))


@rows(
    "statement, answer",
    {
        "a line comment first": ("-- why\nSELECT * FROM $T WHERE id = 4250", found(CRATE)),
        "a line comment ends with its line": (
            "SELECT * FROM $T -- why\nWHERE id = 4250",
            found(CRATE),
        ),
        "a line comment last": ("SELECT * FROM $T WHERE id = 4250 -- why", found(CRATE)),
        "block comments": ("SELECT * FROM $T /* a */ WHERE id = 4250 /* b */", found(CRATE)),
        "a semicolon": ("SELECT * FROM $T WHERE id = 4250;", found(CRATE)),
        "a hash starts no comment": ("SELECT * FROM $T WHERE id = 1 # why", malformed()),
        "an open comment": ("SELECT * FROM $T WHERE id = 1 /* why", malformed()),
        "an open quoted name": ('SELECT * FROM "Crates', malformed()),
        "an open string": ("SELECT * FROM $T WHERE a = 'x", malformed()),
        "an exponent past 32 bits": ("SELECT * FROM $T WHERE id = 3e2147483648", malformed()),
        "an exponent past 64 bits": (f"SELECT * FROM $T WHERE id = 3e{'8' * 30}", malformed()),
        "a scale past 32 bits": ("SELECT * FROM $T WHERE id = 2.25e-2147483646", malformed()),
        "a bad token beats earlier bad syntax": ("SELECT FROM WHERE #", malformed()),
    },
)
def test_tokens(table, statement, answer):
    execute(table, statement, answer)


@rows(
    "statement, answer",
    {
        "a word after SELECT": ("SELECT * FROM $T WHERE id = 4250 oops", LEFTOVER),
        "a word after INSERT": ("INSERT INTO $T VALUE {'id': 7} oops", LEFTOVER),
        "a word after UPDATE": ("UPDATE $T SET a = 1 WHERE id = 4250 oops", LEFTOVER),
        "a word after DELETE": ("DELETE FROM $T WHERE id = 4250 oops", LEFTOVER),
        "an exponent after a space": ("SELECT * FROM $T WHERE id = 425 e1", LEFTOVER),
        "a spare parenthesis": ("SELECT * FROM $T WHERE id = 4250)", LEFTOVER),
        "ORDER BY in DELETE": ("DELETE FROM $T WHERE id = 4250 ORDER BY id", LEFTOVER),
        "ORDER BY before WHERE": ("SELECT * FROM $T ORDER BY id WHERE id = 4250", LEFTOVER),
        "an alias in SELECT": ("SELECT * FROM $T c WHERE id = 4250", ALIASING),
        "an alias with AS": ("SELECT * FROM $T AS c WHERE id = 4250", ALIASING),
        "an alias in UPDATE": ("UPDATE $T c SET a = 1 WHERE id = 4250", ALIASING),
        "an alias in DELETE": ("DELETE FROM $T c WHERE id = 4250", ALIASING),
        "an alias in INSERT": ("INSERT INTO $T c VALUE {'id': 7}", LEFTOVER),
        "an alias of a column": ("SELECT id AS n FROM $T", ALIASING),
        "bad syntax beats an alias": ("SELECT * FROM $T WERE id = 4250", LEFTOVER),
        "nothing after SELECT's WHERE": ("SELECT id FROM $T WHERE  ", NO_TERM),
        "a semicolon after WHERE": ("SELECT * FROM $T WHERE;", NO_TERM),
        "nothing after UPDATE's WHERE": ("UPDATE $T SET a = 1 WHERE", NO_TERM),
        "nothing after DELETE's WHERE": ("DELETE FROM $T WHERE", NO_TERM),
        "nothing after NOT": ("SELECT * FROM $T WHERE NOT", NO_TERM),
        "nothing after a parenthesis": ("SELECT * FROM $T WHERE (", NO_TERM),
        "nothing after SELECT's FROM": ("SELECT * FROM", NO_TERM),
        "nothing after AND": ("SELECT * FROM $T WHERE id = 1 AND", NO_RIGHT_SIDE),
        "nothing after OR": ("SELECT * FROM $T WHERE id = 1 OR", NO_RIGHT_SIDE),
        "nothing after DELETE FROM": ("DELETE FROM ", NO_IDENTIFIER),
        "a semicolon after DELETE FROM": ("DELETE FROM;", NO_IDENTIFIER),
        "DELETE without a table": ("DELETE FROM WHERE id = 4250", NO_IDENTIFIER),
        "a keyword for a condition": (
            "SELECT * FROM $T WHERE ORDER BY id",
            malformed("Unexpected keyword"),
        ),
        "IS for a condition": ("SELECT * FROM $T WHERE IS NULL", malformed("Unexpected operator")),
        "LIKE for a value": ("SELECT * FROM $T WHERE id = LIKE", malformed("Unexpected operator")),
        "IS with no type": ("SELECT * FROM $T WHERE a IS OAK", malformed("Expected type name")),
        "no verb": ("SELCT * FROM $T WHERE id = 1", malformed("Expected data manipulation")),
        "three names after FROM": (
            "SELECT * FROM $T.by_name.more",
            Refusal("A path may contain at most 2 components in the FROM clause"),
        ),
    },
)
def test_malformed_statements_change_nothing(table, statement, answer):
    execute(table, statement, answer)
    assert [table.get({"id": N(n)}) for n in (4250, 7)] == [CRATE, None]


@pytest.mark.parametrize("name", ["INT4", "INT8", "DOUBLE PRECISION", "CHARACTER VARYING", "NULL"])
def test_a_type_test_is_no_statement(table, name):
    execute(table, f"weight IS {name}", Refusal("Unsupported operation: IsType"))


@rows(
    "statement, answer",
    {
        "size as a step": ("SELECT box.size FROM $T", BAD_STEP),
        "size in quotes": ('SELECT box."size" FROM $T WHERE id = 4250', found({"size": N(3)})),
        "inner as a step in a call": ("SELECT * FROM $T WHERE attribute_exists(a.Inner)", BAD_STEP),
        "inner as a step in SET": ("UPDATE $T SET box.inner = 1 WHERE id = 4250", BAD_STEP),
        "a reserved word first": ("SELECT user FROM $T", malformed("Unexpected keyword")),
        "a reserved word in quotes": (
            'SELECT "user" FROM $T WHERE id = 4250',
            found({"user": S("ann")}),
        ),
        "words that only expressions reserve": (
            "SELECT name, year, data FROM $T WHERE id = 4250",
            found({"name": S("oak"), "year": N(1999)}),
        ),
    },
)
def test_reserved_words(table, statement, answer):
    execute(table, statement, answer)


@rows(
    "statement, message",
    {
        "too large, in WHERE": ("SELECT * FROM $T WHERE id = 2e126", f"{OVERFLOW} under root"),
        "too small, in WHERE": ("SELECT * FROM $T WHERE id = 9e-131", f"{UNDERFLOW} under root"),
        "too precise": (
            f"SELECT * FROM $T WHERE id = {'7' * 39}",
            "Attempting to store more than 38 significant digits in a Number under root",
        ),
        "in SET": ("UPDATE $T SET a = 9e-131 WHERE id = 1", f"{UNDERFLOW} under root"),
        "an attribute to insert": ("INSERT INTO $T VALUE {'id': 2e126}", f"{OVERFLOW} under root"),
        "in a map": (
            "INSERT INTO $T VALUE {'id': 1, 'box': {'depth': 2e126}}",
            f"{OVERFLOW} under root.depth",
        ),
        "in a list": (
            "INSERT INTO $T VALUE {'id': 1, 'sides': [4, 5, 2e126]}",
            f"{OVERFLOW} under root[2]",
        ),
    },
)
def test_literals_out_of_range(table, statement, message):
    execute(table, statement, Refusal(message))


def bad_limit(limit):
    return Refusal(
        f"{ONE_ERROR}Value '{limit}' at 'limit' failed to satisfy constraint: "
        "Member must have value greater than or equal to 1"
    )


@rows(
    "statement, answer",
    {
        "a sound statement": ("SELECT * FROM Nowhere WHERE id = 1", NO_TABLE),
        "a FROM-first update": ("FROM Nowhere WHERE id = 1 SET a = 1", NO_TABLE),
        "a key's type": ("SELECT * FROM Nowhere WHERE id = TRUE", NO_TABLE),
        "overlap": ("SELECT * FROM Nowhere WHERE id = 1 AND (s <= 2 OR s >= 2)", NO_TABLE),
        "a key in a filter": ("SELECT * FROM Nowhere WHERE p = 1 AND (s <> 1 OR a = 1)", NO_TABLE),
        "ORDER BY": ("SELECT * FROM Nowhere WHERE id = 1 OR id = 2 ORDER BY s", NO_TABLE),
        "an index": ("SELECT * FROM Nowhere.by_name WHERE g = 1 AND (a = 1 OR a = 2)", NO_TABLE),
        "syntax": ("SELECT * FROM Nowhere WHERE", NO_TERM),
        "an operand's type": (
            given("SELECT * FROM Nowhere WHERE a < ?", {"BOOL": False}),
            Refusal(Containing("Incorrect operand type")),
        ),
        "an empty table name": ('SELECT * FROM ""', EMPTY_COMPONENT),
        "an empty index name": ('SELECT * FROM Nowhere.""', EMPTY_COMPONENT),
        "a Limit of 0": (given("SELECT * FROM Nowhere", Limit=0), bad_limit(0)),
        "a negative Limit": (given("SELECT * FROM Nowhere", Limit=-1), bad_limit(-1)),
        "a Limit in quotes": (
            given("SELECT * FROM Nowhere", Limit="3"),
            Refusal("STRING_VALUE cannot be converted to Integer", "SerializationException"),
        ),
    },
)
def test_what_comes_before_a_missing_table(table, statement, answer):
    execute(table, statement, answer)
