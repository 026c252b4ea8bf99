"""Damaged requests and expressions succeed or get one of DynamoDB's exceptions.

The fixtures fail a test if a backend crashes.
"""

import random
from collections import Counter

import psycopg
import pytest

from harness.damage import (
    BODY,
    JUNK,
    KEY,
    REQUESTS,
    damage_request,
    damaged_expression,
    damaged_statement,
)
from harness.tables import create_table


@pytest.fixture
def attempt(db):
    """attempt(operation, request) gives "ok" or a SQLSTATE, and rolls back."""
    create_table(db, "Fuzzed", {"pk": "S", "sk": "N"}).put(KEY | BODY)

    def run(operation, request):
        try:
            with db.connection.transaction(force_rollback=True):
                db.call(operation, request)
        except psycopg.Error as error:
            assert (error.sqlstate or "").startswith("ZD"), (error, operation, request)
            return error.sqlstate
        return "ok"

    return run


def test_damaged_requests(attempt):
    assert [attempt(*request) for request in REQUESTS] == ["ok"] * len(REQUESTS)
    rng = random.Random(1)
    seen = Counter(
        attempt(operation, damage_request(rng, request))
        for operation, request in rng.choices(REQUESTS, k=2000)
    )
    assert min(seen["ok"], seen["ZD001"], seen["ZD005"]) > 50, seen


def test_requests_that_are_junk_altogether(attempt):
    for operation in sorted({operation for operation, _ in REQUESTS} - {"ListTables"}):
        assert {attempt(operation, junk) for junk in JUNK} == {"ZD001", "ZD005"}
    assert {attempt(junk, {}) for junk in JUNK if isinstance(junk, str)} <= {"ZD001", "ZD006"}


def test_damaged_expressions(attempt):
    rng = random.Random(2)
    seen = Counter(attempt(*damaged_expression(rng)) for _ in range(2000))
    assert set(seen) == {"ok", "ZD001"} and seen["ok"] > 80, seen


def test_damaged_statements(attempt):
    rng = random.Random(3)
    seen = Counter()
    for _ in range(6000):
        operation, request = damaged_statement(rng)
        seen[operation, attempt(operation, request)] += 1
    assert min(seen["ExecuteStatement", "ok"], seen["ExecuteTransaction", "ok"]) > 10, seen
    assert seen["ExecuteStatement", "ZD001"] > 500, seen
