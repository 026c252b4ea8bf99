"""What the update makes of an index queue that version 1.0 left unfinished."""

from harness import wait_until
from harness.indexes import (
    BY_GROUP,
    BY_RANK,
    add_index,
    assert_converged,
    attach_trigger,
    create_indexed,
    grouped,
    index_relation,
    index_status,
    insert_grouped,
)
from harness.values import N
from release.updating import install_todays_library, released_cluster, wait_for_update

REFUSE_LATE_ITEMS = "ASSERT (NEW.item #>> '{id,N}')::int < 700"


def test_queued_changes_and_half_a_backfill_are_finished():
    with released_cluster("1.0", {}) as db:
        db.sql("CREATE EXTENSION dynamo")
        table = create_indexed(db, "Queued", {"id": "N"}, BY_RANK)
        insert_grouped(db.connection, table, range(2000))
        with db.connection.transaction():
            add_index(table, BY_GROUP)
            attach_trigger(db, index_relation(db, table, BY_GROUP), REFUSE_LATE_ITEMS)
        wait_until(lambda: index_status(table, BY_GROUP, "error"))
        assert index_status(table, BY_GROUP, "backfill_items_done") == 500
        table.load(grouped(number, "moved") for number in range(0, 2000, 10))
        table.delete({"id": N(1)})
        db.sql("CREATE PUBLICATION everything FOR ALL TABLES")

        install_todays_library(db)
        wait_for_update(db)
        table = table.on(db.connection)
        assert index_status(table, BY_GROUP, "backfill_items_done") >= 500
        table.load(grouped(number, "again") for number in range(0, 2000, 20))
        db.sql("DROP FUNCTION attached CASCADE")
        assert_converged(table, BY_GROUP, BY_RANK)
        assert index_status(table, BY_GROUP, "status") == "ACTIVE"
