"""A function that acts refuses a NULL that it needs, and never passes over it in silence."""

import psycopg

from harness.errors import VALIDATION
from harness.tables import create_table

FUNCTIONS = """
    SELECT proname, proargnames[:pronargs - pronargdefaults], proargtypes::regtype[]::text[]
    FROM pg_proc WHERE pronamespace = 'public'::regnamespace AND provolatile = 'v'
"""
BY_TYPE = {
    "text": "Things",
    "jsonb": "{}",
    "regrole": "postgres",
    "bigint": "1",
    "timestamp with time zone": "now",
}
BY_NAME = {"operation": "Scan"}


def test_each_required_argument(db):
    create_table(db, "Things", {"id": "S"})
    outcomes = {}
    for function, names, types in db.sql(FUNCTIONS):
        given = {n: BY_NAME.get(n, BY_TYPE[t]) for n, t in zip(names or [], types, strict=False)}
        for omitted in given:
            values = (given | {omitted: None}).values()
            try:
                db.sql(f"SELECT {function}({', '.join(['%s'] * len(given))})", *values)
                outcomes[function, omitted] = "accepted"
            except psycopg.Error as error:
                outcomes[function, omitted] = error.sqlstate
    assert outcomes.pop(("dynamo_create_access_key", "role")) == "42704"
    assert {call: outcome for call, outcome in outcomes.items() if outcome != VALIDATION} == {}
