"""What several tests must know of the catalog's layout.

Use a documented view, function or operation where one gives the same fact. These are for damaging
or stalling something, and for seeing the rows that a view would hide.
"""

from typing import Any

from harness.database import Database

FORMAT = "dynamo_internal.format"
INDEX_QUEUE = "dynamo_internal.index_queue"
JOBS = "dynamo_internal.jobs"
STREAMS = "dynamo_internal.streams"
STREAM_LOGS = [f"dynamo_internal.stream_log_{segment}" for segment in range(8)]
STREAM_READERS = "dynamo_internal.stream_readers"
TASK_ERRORS = "dynamo_internal.task_errors"

# The stream's worker writes this in each batch, so a lock on it stalls the worker.
STREAM_POSITION = "dynamo_internal.stream_position"

# The same for the collector of distributed tables' changes.
RELAYED_CHANGES = "dynamo_internal.relayed_changes"

# A query for the OIDs of all tables and global indexes.
TABLES_AND_GLOBAL_INDEXES = """
    SELECT c.oid
    FROM (SELECT 'dynamo'::regnamespace, relation FROM dynamo_internal.tables
          UNION ALL
          SELECT 'dynamo_internal'::regnamespace, relation FROM dynamo_internal.queued_indexes
          WHERE index_name IS NOT NULL) AS ours (schema, relation)
    JOIN pg_class c ON c.relnamespace = schema AND c.relname = relation"""


def stored_format(db: Database) -> int:
    """Fails unless the catalog has exactly one row for it."""
    return int(db.value(f"SELECT version FROM {FORMAT}"))


def set_stored_format(db: Database, version: int) -> None:
    db.sql(f"UPDATE {FORMAT} SET version = %s", version)


def stored_definition(db: Database, table: str) -> Any:
    return db.value("SELECT definition FROM dynamo_internal.tables WHERE name = %s", table)


def index_relations(db: Database, table: str) -> dict[str | None, str]:
    """Each global index's relation, as SQL. None stands for the sizes of item collections."""
    query = """SELECT index_name, format('dynamo_internal.%%I', relation)
               FROM dynamo_internal.queued_indexes WHERE table_name = %s"""
    return dict(db.sql(query, table))


def partition_relation(table: str, modulus: int, remainder: int) -> str:
    """As SQL, for a table whose name is short."""
    return f'dynamo_internal."{table}#p{modulus}_{remainder}"'


def journal_relation(table: str) -> str:
    """As SQL, for a distributed table whose name is short."""
    return f'dynamo_internal."{table}#journal"'


def index_queue_length(db: Database) -> int:
    """Counts every row, even one whose index is gone."""
    return int(db.value(f"SELECT count(*) FROM {INDEX_QUEUE}"))
