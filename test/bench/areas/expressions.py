"""What a filter costs when it tests one large attribute many times."""

import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from bench.measure import Options, Result, compare_costs, take_turns
from harness import Database
from harness.tables import create_table
from harness.values import B, L, M, N, S, Value

TESTS = 150
SCANS = 20
ROUNDS = 5
LIMIT = 10


def word(number: int, length: int) -> Value:
    """Words of one length differ only at their ends, which is the worst for comparing."""
    return S(f"{number:0{length}}")


def cases() -> Iterator[tuple[str, Value, str, list[Value]]]:
    """A name, an attribute of about 390 KB, a test of it, and operands that all fail the test."""
    absent = range(90_000, 90_000 + TESTS)
    contains = "contains(a, {})"
    for count, length in [(65_000, 5), (390, 1000)]:
        yield (
            f"contains over {count:,} strings",
            L(*(word(i, length) for i in range(count))),
            contains,
            [word(i, length) for i in absent],
        )
    yield (
        "contains over 130,000 numbers",
        L(*(N(i % 99 + 1) for i in range(130_000))),
        contains,
        [N(i) for i in absent],
    )
    yield (
        "contains over 35,000 maps",
        L(*(M(k=word(i, 5)) for i in range(35_000))),
        contains,
        [M(k=word(i, 5)) for i in absent],
    )
    # Each of these takes three of an expression's 300 operators, so fewer fit.
    yield "size of a string", S("é" * 195_000), "size(a) = {}", [N(i) for i in absent[:100]]
    yield (
        "begins_with on a binary value",
        B(random.Random(0).randbytes(390_000)),
        "begins_with(a, {})",
        [B(str(i).encode()) for i in absent],
    )


def scan(test: str, operands: list[Value]) -> dict[str, Any]:
    values = {f":v{i}": operand for i, operand in enumerate(operands)}
    return {
        "TableName": "Large",
        "FilterExpression": " OR ".join(test.format(name) for name in values),
        "ExpressionAttributeValues": values,
    }


def cpu_microseconds(db: Database, request: dict[str, Any]) -> float:
    """The backend's CPU for one Scan. Clock ticks are too coarse, so this asks the scheduler."""
    statistics = Path(f"/proc/{db.connection.info.backend_pid}/schedstat")
    repeat = "SELECT sum((dynamo_call('Scan', %s)->'Count')::int) FROM generate_series(1, %s)"
    before = int(statistics.read_text().split()[0])
    if db.value(repeat, request, SCANS) != 0:
        raise RuntimeError("the filter matched")
    return (int(statistics.read_text().split()[0]) - before) / 1000 / SCANS


def run(db: Database, options: Options) -> Iterator[Result]:
    table = create_table(db, "Large", {"id": "N"})
    for name, attribute, test, operands in cases():
        table.put({"id": N(1), "a": attribute})
        sides = [
            partial(cpu_microseconds, db, scan(test, each)) for each in (operands, operands[:1])
        ]
        many, one = take_turns(sides, options.rounds or ROUNDS)
        yield compare_costs(f"{name}, CPU of {len(operands)} tests against one", many, one, LIMIT)
