"""Destinations on a server that goes back in time, or is short of processes."""

import subprocess
import threading

from harness import wait_until
from harness.indexes import BY_GROUP, create_indexed, grouped
from harness.kinesis import await_status, enable, ids, shown
from harness.tables import create_table
from harness.values import S

# PostgreSQL's launcher and ours take the other two.
ONE_WORKER = {"max_worker_processes": 3}


def test_a_server_that_lost_commits_reuses_no_event_id(make_db, kinesis, tmp_path):
    """Going back to a copy of the files is like failing over to a standby that was behind."""
    db = make_db({})
    kinesis.serve(db)
    orders = create_table(db, "Orders", {"id": "S"})
    enable(orders)
    data = db.cluster.data
    for name, folders in [("lost", (data, tmp_path / "copy")), ("kept", (tmp_path / "copy", data))]:
        db.close()
        db.cluster.stop()
        subprocess.run(["cp", "-aT", *folders], check=True)
        db.cluster.start()
        orders.on(db.connection).put({"id": S(name)})
        wait_until(lambda name=name: name in ids(kinesis.events()))
    assert len({event["eventID"] for event in kinesis.events()}) == 2


def test_a_request_that_must_give_up_the_only_worker_is_a_failure(make_db, kinesis):
    db = make_db(ONE_WORKER)
    kinesis.serve(db)
    orders = create_indexed(db, "Orders", {"id": "N"}, BY_GROUP)
    asked, released = threading.Event(), threading.Event()

    def hang(_):
        asked.set()
        released.wait(60)

    kinesis.fault = hang
    enable(orders)
    orders.put(grouped(1))
    try:
        assert asked.wait(60)
        orders.put(grouped(2))
        await_status(db, "RETRYING")
    finally:
        released.set()
    assert "max_worker_processes" in shown(db, "last_error")
