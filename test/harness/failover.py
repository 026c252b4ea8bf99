"""Unfinished work for every background worker, which a new primary must take up."""

from pathlib import Path

from harness.database import Database
from harness.imports import item_lines, numbered, run_import, save, wait_for_job
from harness.indexes import (
    BY_GROUP,
    assert_converged,
    create_indexed,
    index_relation,
    insert_grouped,
)
from harness.partitions import partitions, wait_for_reason, wait_for_splits
from harness.streams import streamed_table
from harness.tables import Table, create_table
from harness.values import N, S
from waiting import wait_until

COUNT = 1000

# Only the old primary has the advisory lock.
GATED = """
    CREATE TABLE delivered (id int);
    CREATE FUNCTION deliver(event jsonb) RETURNS void LANGUAGE sql AS $$
        SELECT pg_advisory_xact_lock_shared(1);
        INSERT INTO public.delivered
        SELECT (r #>> '{dynamodb,Keys,id,N}')::int FROM jsonb_array_elements(event -> 'Records') r
    $$;
    CREATE FUNCTION pass_gate() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN NEW; END $$;
    CREATE TRIGGER gate BEFORE INSERT ON dynamo."Imported"
        FOR EACH ROW EXECUTE FUNCTION pass_gate()"""

PROGRESS = """SELECT
    (SELECT count(*) FROM delivered),
    (SELECT count(*) FROM dynamo."Imported"),
    (SELECT count(*) FROM dynamo."Expiring"),
    (SELECT count(*) FROM {index})"""


def pile_up_work(db: Database, folder: Path) -> int:
    """It stays undone for as long as db's connections last. Returns a job's id."""
    subscribed, _ = streamed_table(db, "Subscribed", {"id": "N"})
    indexed = create_indexed(db, "Indexed", {"id": "N"}, BY_GROUP)
    expiring = create_table(db, "Expiring", {"id": "N"})
    create_table(db, "Imported", {"id": "S"})

    # Each split waits for the standbys' next feedback, so the table starts half-way.
    db.sql("SET dynamo.small_table_size = 0")
    splitting = create_table(db, "Splitting", {"id": "N"})
    db.sql(GATED)
    db.sql("SELECT dynamo_subscribe('Subscribed', 'deliver', 'deliver')")
    index = index_relation(db, indexed, BY_GROUP)
    expired = N(db.value("SELECT extract(epoch FROM now())::bigint - 60"))
    padding = S("x" * 1500)  # a small table would get its index within the call
    expiring.load({"id": N(n), "ttl": expired, "padding": padding} for n in range(COUNT))

    # The snapshot holds up the split, and the index that time to live needs.
    holder = db.connect()
    holder.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
    holder.execute(f"LOCK {index} IN SHARE MODE; SELECT pg_advisory_lock(1)")

    for table in (subscribed, indexed, splitting):
        insert_grouped(db.connection, table, range(COUNT))
    ttl = {"Enabled": True, "AttributeName": "ttl"}
    expiring.call("UpdateTimeToLive", TimeToLiveSpecification=ttl)
    wait_until(lambda: db.sql("SELECT pid FROM pg_stat_progress_create_index"))
    db.sql("SELECT dynamo_split_table('Splitting', 8)")
    wait_for_reason(db, "transaction")
    source = save(folder / "items.json", item_lines(numbered(range(COUNT))))
    job = run_import(db.connection, "Imported", source, background=True).job_id
    progress = db.sql(PROGRESS.format(index=index))
    assert progress == [(0, 0, COUNT, 0)], progress
    return job


def assert_work_gets_done(db: Database, job: int) -> None:
    """This waits with plain reads, which wake no worker."""
    indexed = Table(db.connection, "Indexed", ("id",))
    progress = PROGRESS.format(index=index_relation(db, indexed, BY_GROUP))
    wait_until(lambda: db.sql(progress) == [(COUNT, COUNT, 0, COUNT)], 60, 0.1)
    wait_for_splits(db)

    assert len(partitions(db, 'dynamo."Splitting"')) == 8
    assert db.value('SELECT count(*) FROM dynamo."Splitting"') == COUNT
    assert db.value("SELECT array_agg(id ORDER BY id) FROM delivered") == list(range(COUNT))
    assert wait_for_job(db.connection, job).items == COUNT
    assert_converged(indexed, BY_GROUP)
