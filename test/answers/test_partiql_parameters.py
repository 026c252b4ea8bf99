"""Numbers and nesting in PartiQL's parameters."""

import pytest

from harness.answers import Refusal, rows, served_table
from harness.statements import batch, execute, given, transact
from harness.values import L, M, N

NO_NUMBER = "The parameter cannot be converted to a numeric value"
TOO_DEEP = (
    "Nesting Levels have exceeded supported limits: "
    "Attributes in the item have nested levels beyond supported limit"
)
WORD = {"N": "ten"}
HUGE = {"N": "7e88888888888"}


@pytest.fixture(scope="module")
def table(endpoint):
    with served_table(endpoint, {"id": "N"}) as table:
        yield table


@rows(
    "number, message",
    {
        "a huge exponent": ("7e88888888888", f"{NO_NUMBER}: 7e88888888888"),
        "negative, with a huge exponent": ("-7e88888888888", f"{NO_NUMBER}: -7e88888888888"),
        "a huge negative exponent": ("7e-88888888888", f"{NO_NUMBER}: 7e-88888888888"),
        "an exponent just past 32 bits": ("7e2147483648", f"{NO_NUMBER}: 7e2147483648"),
        "a scale just past 32 bits": ("7e-2147483648", f"{NO_NUMBER}: 7e-2147483648"),
        "a magnitude that wraps around": (
            "7e2147483647",
            "Number underflow. Attempting to store a number with magnitude smaller than "
            "supported range",
        ),
        "no text": ("", NO_NUMBER),
    },
)
def test_bad_numbers(table, number, message):
    for statement in [
        "SELECT * FROM $T WHERE id = ?",
        "SELECT * FROM $T WHERE id = 1 AND a = ?",
        "INSERT INTO $T VALUE {'id': 1, 'a': ?}",
        "UPDATE $T SET a = ? WHERE id = 1",
    ]:
        execute(table, given(statement, {"N": number}), Refusal(message))


def nested(levels, value=None):
    return M(a=nested(levels - 1, value)) if levels else value or N(1)


def faults(levels):
    deep = nested(levels)
    return {
        f"{levels} levels, then a word": ([deep, WORD], TOO_DEEP),
        f"a word, then {levels} levels": ([WORD, deep], f"{NO_NUMBER}: ten"),
        f"{levels} levels, then an overflow": ([deep, {"N": "2e126"}], TOO_DEEP),
        f"a map of {levels} levels, then a word": ([M(z=deep, b=WORD), N(1)], TOO_DEEP),
        f"a map of a word, then {levels} levels": ([M(z=WORD, b=deep), N(1)], f"{NO_NUMBER}: ten"),
        f"a word below {levels} levels": ([nested(levels, WORD), N(1)], TOO_DEEP),
    }


@rows(
    "parameters, message",
    {
        "alone": ([N(1), HUGE], f"{NO_NUMBER}: 7e88888888888"),
        "in a list": ([N(1), L(N(1), HUGE)], f"{NO_NUMBER}: 7e88888888888"),
        "in a map": ([N(1), M(a=HUGE)], f"{NO_NUMBER}: 7e88888888888"),
        "in a set": ([N(1), {"NS": ["1", HUGE["N"]]}], f"{NO_NUMBER}: 7e88888888888"),
        **faults(40),
        **faults(100),
    },
)
def test_every_operation_reports_the_first_fault(table, parameters, message):
    update = given("UPDATE $T SET a = ?, b = ? WHERE id = 1", *parameters)
    execute(table, update, Refusal(message))
    transact(table, [update], Refusal(message))
    error = {"Code": "ValidationError", "Message": message}
    batch(table, [update], {"Responses": [{"Error": error}]})
