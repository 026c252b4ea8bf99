"""A distributed table's journal feeds both its stream and its Kinesis destination."""

import contextlib

from cluster import stream_settings
from harness import Database
from harness.distributed import distribute
from harness.internals import RELAYED_CHANGES
from harness.kinesis import await_status, disable, enable, running_kinesis
from harness.streams import changes, latest_stream, specification
from harness.tables import create_table
from harness.values import N, S


def item(version):
    return {"id": S("a"), "v": N(version)}


def versions(*numbers):
    return [("MODIFY", item(n - 1), item(n)) for n in numbers]


def test_each_change_reaches_the_streams_that_were_open(db):
    table = create_table(db, "Orders", {"id": "S"})

    def write(version):
        """Plain SQL wakes nobody, so the change can wait in the journal past the next call."""
        db.sql('UPDATE dynamo."Orders" SET item = %s', item(version))

    with running_kinesis() as kinesis:
        kinesis.serve(db)
        table.put(item(0))
        enable(table)
        write(1)
        db.sql("SELECT dynamo_distribute_table('Orders', shard_count => 2)")
        write(2)
        table.call("UpdateTable", StreamSpecification=specification())
        first = latest_stream(table)
        write(3)
        table.call("UpdateTable", StreamSpecification=specification(None))
        write(4)
        table.call("UpdateTable", StreamSpecification=specification())
        second = latest_stream(table)
        write(5)
        disable(table)
        write(6)
        await_status(db, "DISABLED")
        enable(table, "second")
        write(7)
        table.call("DeleteTable")
        await_status(db, "DISABLED")

        assert changes(kinesis.events()) == versions(1, 2, 3, 4, 5)
        assert changes(kinesis.events("second")) == versions(7)
    assert changes(first.take(1)) == versions(3)
    assert changes(second.take(3)) == versions(5, 6, 7)


def test_a_restored_copy_sends_nothing_until_it_is_enabled_again(db, make_cluster):
    table = distribute(db, create_table(db, "Orders", {"id": "S"}))
    plain = make_cluster({**stream_settings(), "shared_preload_libraries": "dynamo"})
    with running_kinesis() as kinesis, contextlib.closing(Database(plain)) as copy:
        kinesis.serve(db)
        table.put(item(0))
        enable(table)

        # The lock keeps the change in the journal, and so puts it in the dump.
        with db.connect(autocommit=False) as holder:
            holder.execute(f"LOCK {RELAYED_CHANGES} IN SHARE MODE")
            table.put(item(1))
            script = db.run("pg_dump", "--extension=dynamo", "--no-owner", "--no-privileges")
        copy.run("psql", "--set=ON_ERROR_STOP=1", stdin=script)
        restored = table.on(copy.connection)
        restored.put(item(2))
        await_status(copy, "BROKEN")
        kinesis.serve(copy)
        enable(restored, "copy")
        restored.put(item(3))

        assert changes(kinesis.take(1, "copy")) == versions(3)
        assert changes(kinesis.take(1)) == versions(1)
