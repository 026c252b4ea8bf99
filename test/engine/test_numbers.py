"""Numbers, checked against Python's decimal."""

import random
from decimal import Decimal

import pytest

from harness.errors import SERIALIZATION, refused
from harness.tables import create_table
from harness.values import EXACT, N, is_legal_number, number_text

KEY = {"id": N(0)}
LARGEST = "9." + "9" * 37 + "e125"


@pytest.fixture(scope="module")
def table(module_db):
    return create_table(module_db, "Numbers", {"id": "N"})


def random_number(rng, power=None, lengths=(1, 2, 3, 10, 19, 20, 37, 38)):
    """A number whose first digit has this power of ten. Runs of 0 and 9 make carries."""
    if power is None:
        power = rng.choice([rng.randint(-130, 125), rng.randint(-5, 40), -130, 125])
    alphabet = rng.choice(["0123456789", "09", "9", "0001"])
    rest = "".join(rng.choices(alphabet, k=rng.choice(lengths) - 1))
    return Decimal(f"{rng.choice('+-')}{rng.choice('1599')}.{rest}e{power}")


def spelling(rng, number):
    """One of the many ways to write the number."""
    exponent = rng.choice([0, 0, number.adjusted(), rng.randint(-200, 200)])
    if not number:
        exponent //= 2  # the exponent of a zero must be in range
    whole, _, fraction = f"{number.copy_abs().scaleb(-exponent, EXACT):f}".partition(".")
    whole = "0" * rng.choice([0, 0, 1, 45]) + whole.lstrip("0")
    fraction += "0" * rng.choice([0, 0, 1, 45])
    text = f"{whole}.{fraction}" if fraction else (whole or "0") + rng.choice(["", "."])
    if exponent or rng.random() < 0.1:
        text += rng.choice("eE") + format(exponent, rng.choice(["d", "+d", "05d"]))
    text = ("-" if number.is_signed() else rng.choice(["", "+"])) + text
    assert Decimal(text) == number
    return text


def test_numbers_come_back_normalised(table):
    rng = random.Random(1)
    numbers = [random_number(rng) for _ in range(3000)] + [Decimal(0), Decimal("-0")] * 50
    table.put(KEY | {str(i): N(spelling(rng, number)) for i, number in enumerate(numbers)})
    assert table.get(KEY) == KEY | {str(i): N(number_text(n)) for i, n in enumerate(numbers)}


def test_every_spelling_is_the_same_key_and_set_member(table):
    rng = random.Random(2)
    for _ in range(100):
        number = random_number(rng)
        first, second = spelling(rng, number), spelling(rng, number)
        table.put({"id": N(first)})
        assert table.get({"id": N(second)}) == {"id": N(number_text(number))}
        with refused("duplicates"):
            table.put(KEY | {"members": {"NS": [first, second]}})
        with refused("duplicates"):
            table.load([{"id": N(first)}, {"id": N(second)}])


def test_sort_keys_sets_and_comparisons_order_by_value(module_db):
    rng = random.Random(3)
    numbers = {random_number(rng) for _ in range(400)} | {Decimal(0)}
    neighbours = {EXACT.add(n, Decimal(f"1e{n.adjusted() - 37}")) for n in numbers}
    ordered = sorted(numbers | set(filter(is_legal_number, neighbours)))
    texts = [spelling(rng, number) for number in rng.sample(ordered, len(ordered))]
    table = create_table(module_db, "Ordered", {"id": "N", "sk": "N"})
    table.load(KEY | {"sk": N(text), "twin": N(text)} for text in texts)

    def found(condition, values, **members):
        items = table.query(condition, {":id": N(0), **values}, **members)
        return [item["sk"]["N"] for item in items]

    expected = [number_text(number) for number in ordered]
    assert found("id = :id", {}) == expected
    assert found("id = :id", {}, ScanIndexForward=False) == expected[::-1]
    for position in rng.sample(range(len(ordered)), 15):
        bound = {":n": N(spelling(rng, ordered[position]))}
        assert found("id = :id AND sk < :n", bound) == expected[:position]
        assert found("id = :id", bound, filter="twin >= :n") == expected[position:]

    key = {"id": N(1), "sk": N(1)}
    table.put(key | {"members": {"NS": texts}})
    assert table.get(key)["members"] == {"NS": expected}


@pytest.mark.parametrize(
    ("update", "operation"),
    [("SET n = n + :n", EXACT.add), ("SET n = n - :n", EXACT.subtract), ("ADD n :n", EXACT.add)],
    ids=["plus", "minus", "add"],
)
def test_arithmetic_is_exact_or_refused(table, update, operation):
    rng = random.Random(update)
    legal = []
    for _ in range(400):
        left = random_number(rng)
        power = left.adjusted() + rng.choice([0, 0, 1, -1, rng.randint(-40, 40)])
        right = random_number(rng, max(-130, min(power, 125)))
        result = operation(left, right)
        values = {":n": N(spelling(rng, right))}

        table.put(KEY | {"n": N(left)})
        legal.append(is_legal_number(result))
        if legal[-1]:
            table.update(KEY, update, values=values)
        else:
            with refused():
                table.update(KEY, update, values=values)
        assert table.get(KEY)["n"] == N(number_text(result if legal[-1] else left)), (left, right)
    assert min(legal.count(True), legal.count(False)) > 50


def test_numbers_near_the_limits(table):
    rng = random.Random(4)
    legal = []
    for _ in range(500):
        power = rng.choice([-132, -131, -130, -129, 0, 124, 125, 126, 127])
        number = random_number(rng, power, lengths=(1, 37, 38, 39, 40))
        item = KEY | {"n": N(spelling(rng, number))}
        legal.append(is_legal_number(number))
        if legal[-1]:
            table.put(item)
            assert table.get(KEY)["n"] == N(number_text(number))
        else:
            with refused():
                table.put(item)
    assert min(legal.count(True), legal.count(False)) > 100


@pytest.mark.parametrize(
    ("left", "right", "message"),
    [
        ("1e50", "1", "more than 38 significant digits"),
        (LARGEST, "1e88", "Number overflow"),
        ("1.1e-130", "-1e-130", "Number underflow"),
    ],
)
def test_a_refused_sum_says_why(table, left, right, message):
    with refused(message):
        table.update(KEY, "SET n = :a + :b", values={":a": N(left), ":b": N(right)})


def test_exponents_of_any_length(table):
    table.put(KEY | {"zero": N("0e" + "0" * 30 + "9"), "one": N("1" + "0" * 5000 + "e-5000")})
    assert table.get(KEY) == KEY | {"zero": N(0), "one": N(1)}
    for exponent in (2**31, 2**32, 2**63, 2**64):
        with refused():
            table.put(KEY | {"n": N(f"1e{exponent}")})
        with refused():
            table.put(KEY | {"n": N(f"1e-{exponent}")})


def test_text_that_is_no_number(table):
    words = ["NaN", "Infinity", "-inf", "0x1F", "1_000", "1,5", "١", "e5", "1e", "1e1.5", "1.2.3"]
    for text in [*words, "", " 1", "1 ", "1\n", ".", "-", "--1", "+-1"]:
        with refused("cannot be converted to a numeric value"):
            table.put(KEY | {"n": N(text)})
    with refused(sqlstate=SERIALIZATION):
        table.put(KEY | {"n": {"N": 1}})


def test_plain_json_keeps_every_digit(module_db, table):
    rng = random.Random(5)
    for _ in range(100):
        number = random_number(rng)
        item = f'{{"id": 0, "n": {number}}}'
        module_db.sql("SELECT dynamo_put_item('Numbers', %s::jsonb, plain => true)", item)
        assert table.get(KEY)["n"] == N(number_text(number))
        read = "SELECT dynamo_get_item('Numbers', %s, plain => true) ->> 'n'"
        assert module_db.value(read, {"id": 0}) == number_text(number)
