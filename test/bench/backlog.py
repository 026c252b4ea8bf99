"""Waiting for the work that a write leaves to the background."""

import time

from bench.calls import key_of
from harness import Database, indexes, wait_until
from harness.tables import Table
from harness.values import N

PATIENCE = 600
POLL_PAUSE = 0.005


def wait_for_stream(db: Database, table: str) -> None:
    """Wait until the stream's log holds every write so far. This writes the item with key 0.

    The slot is confirmed after each batch of records, so one further write takes it past the
    earlier ones. Reading the records instead would cost the server CPU.
    """
    position = db.value("SELECT pg_current_wal_insert_lsn()::text")
    db.call("PutItem", {"TableName": table, "Item": key_of(0) | {"time": N(time.monotonic_ns())}})
    query = """SELECT confirmed_flush_lsn > %s::pg_lsn
               FROM pg_replication_slots JOIN dynamo_stream_slot USING (slot_name)"""
    wait_until(lambda: db.value(query, position), PATIENCE, POLL_PAUSE)


def wait_for_indexes_and_stream(db: Database, table: str) -> None:
    indexes.settle(Table(db.connection, table, ("id",)), f"{PATIENCE} s")
    wait_for_stream(db, table)
