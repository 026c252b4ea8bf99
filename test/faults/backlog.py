"""A table whose indexes are far enough behind, at each crash, to have several workers."""

import contextlib

from faults import tables
from faults.client import Client
from faults.run import Service
from faults.verdict import PATIENCE, eventually
from harness import Database
from harness.indexes import indexed_table_request
from waiting import wait_until

TABLE = "Backlog"
ITEMS = 3000
HELPER = "dynamo indexes helper"

# As with tables.make_item(), one item in four has no group.
MOVE_ALL = f"""
    INSERT INTO dynamo."{TABLE}"
    SELECT n, dynamo_marshal(jsonb_strip_nulls(jsonb_build_object(
        'id', n::text, 'v', v, 'g', 'group ' || nullif(v % 4, 0))))
    FROM (SELECT n, (random() * 1e6)::int AS v FROM generate_series(1, {ITEMS}) n) moves
    ON CONFLICT (pk) DO UPDATE SET item = excluded.item"""

HELPER_IS_WRITING = f"""SELECT FROM pg_stat_activity
                        WHERE application_name = '{HELPER}' AND backend_xid IS NOT NULL"""


def create(db: Database) -> None:
    db.call("CreateTable", indexed_table_request(TABLE, {"id": "S"}, *tables.INDEXES))
    db.sql(f'GRANT SELECT ON dynamo."{TABLE}" TO PUBLIC')


def build_up(db: Database) -> None:
    """Every item moves at least twice, and a helper is in the middle of a batch."""

    def move_all() -> bool:
        db.sql(MOVE_ALL)
        return bool(db.sql(HELPER_IS_WRITING))

    db.sql(MOVE_ALL)
    wait_until(move_all, PATIENCE)


def check(service: Service) -> None:
    with contextlib.closing(Client(service.front, service.key)) as client:
        eventually(lambda: tables.check_indexes(client, TABLE))
