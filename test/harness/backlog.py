"""Finding out whether a backlog slows a table's writers."""

from collections.abc import Iterable

import psycopg

from harness.database import Database
from harness.tables import Table
from harness.values import Item

LOCK_NOT_AVAILABLE = "55P03"


def impatient(db: Database, table: Table, timeout: str = "200ms") -> Table:
    """The table on a new connection, where a write fails if it has to wait."""
    connection = db.connect()
    connection.execute(f"SET lock_timeout = '{timeout}'")
    return table.on(connection)


def puts_until_slowed(db: Database, table: Table, items: Iterable[Item], message: str) -> int:
    """How many of the items go in before one has to wait. That one's error has the message."""
    table = impatient(db, table)
    for count, item in enumerate(items):
        try:
            table.put(item)
        except psycopg.errors.LockNotAvailable as error:
            if message not in str(error):
                raise
            return count
    raise AssertionError(f"no write to {table.name} was slowed")
