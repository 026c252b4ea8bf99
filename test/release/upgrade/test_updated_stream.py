"""What the update makes of changes that version 1.0 left in the slot."""

from harness.kinesis import enable, ids, running_kinesis
from harness.streams import changes, latest_stream, specification
from harness.tables import create_table
from harness.values import S
from release.updating import (
    NO_WORKERS,
    install_todays_library,
    released_cluster,
    restart,
    wait_for_update,
)


def test_they_reach_the_stream_and_not_a_later_destination():
    with released_cluster("1.0", {}) as db, running_kinesis() as kinesis:
        db.sql("CREATE EXTENSION dynamo")
        table = create_table(db, "Orders", {"id": "S"}, StreamSpecification=specification())
        restart(db, NO_WORKERS)
        table.on(db.connection).put(waiting := {"id": S("waiting")})

        install_todays_library(db)
        wait_for_update(db)
        table = table.on(db.connection)
        kinesis.serve(db)
        enable(table)
        table.put(later := {"id": S("later")})
        assert changes(latest_stream(table).take(2)) == [
            ("INSERT", None, waiting),
            ("INSERT", None, later),
        ]
        assert ids(kinesis.take(1)) == ["later"]
