"""Keeps background jobs waiting for their turn, and waits for them to clean up."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path

from harness.database import Database, rows
from harness.tables import create_table
from waiting import wait_until

WAITING = """SELECT FROM pg_locks l JOIN pg_database d ON d.oid = l.database
             WHERE datname = current_database() AND objid = 77 AND NOT granted"""


@contextlib.contextmanager
def busy_job_worker(db: Database) -> Iterator[None]:
    """The database's job worker is inside one step of an import until this ends."""
    name = f"Busy{uuid.uuid4().hex}"
    create_table(db, name, {"id": "S"})
    db.sql(f"""
        CREATE OR REPLACE FUNCTION public.stall() RETURNS trigger LANGUAGE plpgsql
            SET lock_timeout = 0 AS 'BEGIN PERFORM pg_advisory_xact_lock(77); RETURN NEW; END';
        CREATE TRIGGER stall BEFORE INSERT ON dynamo."{name}"
            FOR EACH ROW EXECUTE FUNCTION public.stall()""")
    holder = db.connect()
    rows(holder, "SELECT pg_advisory_lock(77)")
    try:
        db.sql(
            "SELECT dynamo_import(%s, 'lo:' || lo_from_bytea(0, %s), background => true)",
            *(name, b"id\na\n"),
        )
        wait_until(lambda: db.sql(WAITING))
        yield
    finally:
        rows(holder, "SELECT pg_advisory_unlock(77)")


def wait_until_no_files(folder: Path) -> None:
    """A failed export removes its files after it has reported the failure."""
    wait_until(lambda: not any(files for _, _, files in os.walk(folder)))
