"""PartiQL's INSERT, UPDATE and DELETE: what they change, and what they return."""

import pytest

from harness.answers import BAD_PARAMETER, Refusal, rows, served_table
from harness.statements import CONDITION_FAILED, execute, found, given, malformed
from harness.values import L, M, N, S

KEY = {"id": N(1)}
ITEM = KEY | {
    "dish": S("soup"),
    "herbs": {"SS": ["dill", "mint"]},
    "sizes": {"NS": ["2", "6"]},
    "codes": {"BS": ["BQ=="]},
    "steps": L(S("chop"), S("boil"), S("stir")),
    "pot": M(lid=S("on"), heat=N(3)),
}
NEEDS_KEY = Refusal("Where clause does not contain a mandatory equality on all key attributes")
LEFTOVER = malformed("Unexpected token after expression")
WRONG_TYPE = "An operand in the update expression has an incorrect data type"


@pytest.fixture(scope="module")
def served(endpoint):
    with served_table(endpoint, {"id": "N"}) as table:
        yield table


@pytest.fixture
def table(served):
    served.put(ITEM)
    return served


def changed(**attributes):
    """The item with these attributes, of which None removes one."""
    return {name: value for name, value in (ITEM | attributes).items() if value is not None}


def steps(*names):
    return {"steps": L(*map(S, names))}


@rows(
    "statement, item",
    {
        "SET": ("UPDATE $T SET dish = 'stew' WHERE id = 1", changed(dish=S("stew"))),
        "REMOVE": ("UPDATE $T REMOVE dish WHERE id = 1", changed(dish=None)),
        "an UPDATE whose condition holds": (
            "UPDATE $T SET a = 1 WHERE id = 1 AND attribute_not_exists(a) AND dish = 'soup'",
            changed(a=N(1)),
        ),
        "a condition on a set": (
            given("UPDATE $T SET a = 1 WHERE id = 1 AND herbs = ?", {"SS": ["mint", "dill"]}),
            changed(a=N(1)),
        ),
        "DELETE": ("DELETE FROM $T WHERE id = 1", None),
        "a DELETE whose condition holds": (
            "DELETE FROM $T WHERE id = 1 AND NOT begins_with(dish, 'x')",
            None,
        ),
        "a DELETE of nothing": ("DELETE FROM $T WHERE id = 2", ITEM),
        "a DELETE of nothing tests nothing": ("DELETE FROM $T WHERE id = 2 AND dish = 'x'", ITEM),
        "FROM first, with SET": ("FROM $T WHERE id = 1 SET a = 1", changed(a=N(1))),
        "FROM first, with REMOVE": ("from $T where id = 1 remove pot", changed(pot=None)),
        "FROM first, with both and a condition": (
            "FROM $T WHERE id = 1 AND dish = 'soup' SET a = 1 REMOVE pot",
            changed(a=N(1), pot=None),
        ),
        "FROM first takes parameters as written": (
            given("FROM $T WHERE id = ? SET a = ?", N(1), N(8)),
            changed(a=N(8)),
        ),
    },
)
def test_writes(table, statement, item):
    execute(table, statement, found())
    assert table.get(KEY) == item


@rows(
    "statement, answer",
    {
        "INSERT over an item": (
            "INSERT INTO $T VALUE {'id': 1}",
            Refusal(error="DuplicateItemException"),
        ),
        "UPDATE of nothing": ("UPDATE $T SET a = 1 WHERE id = 2", CONDITION_FAILED),
        "UPDATE that expects nothing": (
            "UPDATE $T SET a = 1 WHERE id = 2 AND attribute_not_exists(id)",
            CONDITION_FAILED,
        ),
        "set_add on nothing": (
            "UPDATE $T SET a = set_add(a, <<1>>) WHERE id = 2",
            CONDITION_FAILED,
        ),
        "UPDATE's condition": ("UPDATE $T SET a = 1 WHERE id = 1 AND dish = 'x'", CONDITION_FAILED),
        "DELETE's condition": (
            "DELETE FROM $T WHERE id = 1 AND attribute_exists(gone)",
            CONDITION_FAILED,
        ),
        "DELETE without the key": ("DELETE FROM $T WHERE dish = 'soup'", NEEDS_KEY),
        "an element of a missing list": (
            "UPDATE $T SET gone[0] = 1 WHERE id = 1",
            Refusal("The document path provided in the update expression is invalid for update"),
        ),
        "FROM first, on nothing": ("FROM $T WHERE id = 2 SET a = 1", CONDITION_FAILED),
        "FROM first's condition": ("FROM $T WHERE id = 1 AND a = 0 SET a = 1", CONDITION_FAILED),
        "FROM first, SET without WHERE": ("FROM $T SET a = 1", NEEDS_KEY),
        "FROM first, REMOVE without WHERE": ("FROM $T REMOVE dish", NEEDS_KEY),
        "FROM first, without the key": ("FROM $T WHERE dish = 'soup' SET a = 1", NEEDS_KEY),
        "FROM first, with WHERE last": ("FROM $T SET a = 1 WHERE id = 1", LEFTOVER),
        "FROM first, with WHERE between": ("FROM $T SET a = 1 WHERE id = 1 SET b = 1", LEFTOVER),
        "a call in an item": (
            "INSERT INTO $T VALUE\n{'id': 2, 'a': set_add(<<1>>, <<2>>)}",
            Refusal("Unsupported data type: set_add under key root at 2:16:7"),
        ),
    },
)
def test_refused_writes(table, statement, answer):
    execute(table, statement, answer)
    assert [table.get(KEY), table.get({"id": N(2)})] == [ITEM, None]


def test_insert(table):
    execute(table, "DELETE FROM $T WHERE id = 1", found())
    insert = given("INSERT INTO $T VALUE {'id': .1e1, 'dish': ?, 'n': 2.5e2}", S("pie"))
    execute(table, insert, found())
    assert table.get(KEY) == KEY | {"dish": S("pie"), "n": N(250)}


@rows(
    "assignment, changes",
    {
        "strings": (
            "herbs = set_add(herbs, <<'bay'>>)",
            {"herbs": {"SS": ["bay", "dill", "mint"]}},
        ),
        "numbers": ("sizes = set_add(sizes, <<6, 4>>)", {"sizes": {"NS": ["2", "4", "6"]}}),
        "a member that is there": ("herbs = SET_ADD(herbs, <<'dill'>>)", {}),
        "a new set": ("a = set_add(a, <<1>>)", {"a": {"NS": ["1"]}}),
        "two clauses": (
            "a = set_add(a, <<1>>) SET b = set_add(b, <<'x'>>)",
            {"a": {"NS": ["1"]}, "b": {"SS": ["x"]}},
        ),
        "delete a string": ("herbs = set_delete(herbs, <<'dill'>>)", {"herbs": {"SS": ["mint"]}}),
        "delete a number": ("sizes = set_delete(sizes, <<2>>)", {"sizes": {"NS": ["6"]}}),
        "delete every member": ("sizes = set_delete(sizes, <<2, 6>>)", {"sizes": None}),
        "delete what is not there": ("sizes = set_delete(sizes, <<9>>)", {}),
        "delete from no set": ("a = set_delete(a, <<9>>)", {}),
    },
)
def test_set_functions(table, assignment, changes):
    statement = f"UPDATE $T SET {assignment} WHERE id = 1 RETURNING ALL NEW *"
    execute(table, statement, found(changed(**changes)))


def test_a_set_as_a_parameter(table):
    add = given("UPDATE $T SET codes = set_add(codes, ?) WHERE id = 1", {"BS": ["Bg==", "BQ=="]})
    execute(table, add, found())
    assert table.get(KEY)["codes"] == {"BS": ["BQ==", "Bg=="]}


FIRST = "The first argument to {} must equal the assignment value at {}"
SECOND = "The second argument to {} must be a value with type SET at {}"
TWO = "SET_ADD must have exactly two arguments at 2:5:7"


@rows(
    "assignment, message",
    {
        "add to another": ("a = set_add(herbs, <<'x'>>)", FIRST.format("SET_ADD", "2:5:7")),
        "add to a literal": ("a = set_add(<<1>>, <<2>>)", FIRST.format("SET_ADD", "2:5:7")),
        "add a string": ("herbs = set_add(herbs, 'x')", SECOND.format("SET_ADD", "2:17:5")),
        "add a list": ("a = set_add( a, [1])", SECOND.format("SET_ADD", "2:14:1")),
        "one argument": ("a = set_add(a)", TWO),
        "three arguments": ("a = set_add(a, <<1>>, <<2>>)", TWO),
        "add another type": ("herbs = set_add(herbs, <<1>>)", WRONG_TYPE),
        "add to a string": ("dish = set_add(dish, <<'x'>>)", WRONG_TYPE),
        "a repeated member": (
            "a = set_add(a, <<'rue', 'rue'>>)",
            BAD_PARAMETER + "Input collection [rue, rue] contains duplicates.",
        ),
        "no members": ("a = set_add(a, <<>>)", "Empty bags are not supported"),
        "delete from another": ("a = set_delete(b, <<1>>)", FIRST.format("SET_DELETE", "2:5:10")),
        "delete a string": ("a = set_delete(a, 'x')", SECOND.format("SET_DELETE", "2:16:1")),
        "delete another type": ("herbs = set_delete(herbs, <<1>>)", WRONG_TYPE),
    },
)
def test_refused_set_functions(table, assignment, message):
    execute(table, f"UPDATE $T SET\n{assignment} WHERE id = 1", Refusal(message))


@rows(
    "actions, old, new",
    {
        "an attribute": ("SET dish = 'pie'", {"dish": S("soup")}, {"dish": S("pie")}),
        "a new attribute": ("SET a = 1", None, {"a": N(1)}),
        "a removed attribute": ("REMOVE dish", {"dish": S("soup")}, None),
        "a map's member": ("SET pot.heat = 5", {"pot": M(heat=N(3))}, {"pot": M(heat=N(5))}),
        "a first element": ("SET steps[0] = 'x'", steps("chop"), steps("x")),
        "a later element": ("SET steps[2] = 'x'", steps("stir"), steps("x")),
        "elements, packed by index": (
            "SET steps[2] = 'z', steps[0] = 'x'",
            steps("chop", "stir"),
            steps("x", "z"),
        ),
        "just past the end": ("SET steps[3] = 'x'", None, steps("x")),
        "far past the end": ("SET steps[7] = 'x'", None, None),
        "a removal moves the next element up": ("REMOVE steps[1]", steps("boil"), steps("stir")),
        "removing the last element": ("REMOVE steps[2]", steps("stir"), None),
    },
)
def test_returning_modified(table, actions, old, new):
    for which, item in [("OLD", old), ("NEW", new)]:
        table.put(ITEM)
        statement = f"UPDATE $T {actions} WHERE id = 1 RETURNING MODIFIED {which} *"
        execute(table, statement, found(item) if item else found())


@rows(
    "statement, answer",
    {
        "UPDATE, old": ("UPDATE $T SET a = 1 WHERE id = 1 RETURNING ALL OLD *", found(ITEM)),
        "FROM first": (
            "FROM $T WHERE id = 1 SET a = 1 RETURNING ALL NEW *",
            found(changed(a=N(1))),
        ),
        "DELETE": ("DELETE FROM $T WHERE id = 1 RETURNING ALL OLD *", found(ITEM)),
        "DELETE of nothing": ("DELETE FROM $T WHERE id = 2 RETURNING ALL OLD *", found()),
    },
)
def test_returning_all(table, statement, answer):
    execute(table, statement, answer)


@pytest.mark.parametrize("which", ["ALL NEW", "MODIFIED OLD", "MODIFIED NEW"])
def test_delete_returns_only_the_old_item(table, which):
    message = (
        f"Invalid returning clause: RETURNING {which} *. "
        "Only RETURNING ALL OLD * is allowed in DELETE statements."
    )
    execute(table, f"DELETE FROM $T WHERE id = 1 RETURNING {which} *", Refusal(message))
    assert table.get(KEY) == ITEM
