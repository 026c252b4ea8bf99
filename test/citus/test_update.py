"""Each node of a cluster that a released version made updates itself."""

import contextlib

import pytest

from harness import Database
from harness.citus import running_citus
from harness.indexes import BY_GROUP, assert_converged, create_indexed, frozen, grouped
from harness.streams import latest_stream, specification
from release.released import COMMITS, has_source, stage
from release.updating import install_todays_library, wait_for_update


@pytest.mark.parametrize("version", COMMITS)
def test_workers_first_and_then_the_coordinator(version):
    if not has_source(version):
        pytest.skip(f"this checkout lacks the commit of version {version}")
    with running_citus({"fsync": "off"}, bindir=stage(version)) as citus:
        db = citus.db
        table = create_indexed(db, "Things", {"id": "N"}, BY_GROUP)
        table.call("UpdateTable", StreamSpecification=specification())
        db.sql("SELECT dynamo_distribute_table('Things', shard_count => 4)")
        stream = latest_stream(table)
        with frozen(db, table, BY_GROUP):
            for number in range(10):
                table.put(grouped(number))

        for node in citus.workers:
            with contextlib.closing(Database(node)) as worker:
                install_todays_library(worker, {})
                wait_for_update(worker)

        # The old coordinator goes on meanwhile.
        db.close()
        for number in range(10, 20):
            table.on(db.connection).put(grouped(number))

        install_todays_library(db, {})
        wait_for_update(db)
        table = table.on(db.connection)
        for number in range(20, 30):
            table.put(grouped(number))
        assert table.sorted(table.scan()) == [grouped(number) for number in range(30)]
        assert_converged(table, BY_GROUP)
        assert len(stream.on(db.connection).take(30)) == 30
        db.call("CreateBackup", {"TableName": "Things", "BackupName": "updated"})
        assert db.value("SELECT items FROM dynamo_backups") == 30
        assert citus.new_crashes() == []
