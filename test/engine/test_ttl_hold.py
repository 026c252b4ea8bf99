"""A server that is restored from a backup keeps the items that have expired since."""

import contextlib
import time

from harness import Database, wait_until
from harness.recovery import base_backup
from harness.tables import create_table
from harness.values import N

COUNT = 'SELECT count(*) FROM dynamo."Sessions"'
ERROR = "SELECT error FROM dynamo_ttl_status"


def test_nothing_expires_until_the_hold_is_released(make_cluster):
    live = make_cluster({"dynamo.ttl_sweep": "off"})
    with contextlib.closing(Database(live)) as db:
        db.sql("CREATE EXTENSION dynamo")
        table = create_table(db, "Sessions", {"id": "N"})
        table.put({"id": N(1), "ttl": N(int(time.time()) - 1000)})
        wanted = {"Enabled": True, "AttributeName": "ttl"}
        table.call("UpdateTimeToLive", TimeToLiveSpecification=wanted)

    with base_backup(live) as copy, contextlib.closing(Database(copy)) as db:
        copy.configure({"dynamo.ttl_sweep": "on", "dynamo.ttl_interval": "20ms"})
        copy.start()
        wait_until(lambda: db.value(ERROR) or db.value(COUNT) == 0)
        assert db.value(COUNT) == 1
        assert "on hold" in db.value(ERROR)

        db.sql("SELECT dynamo_release_hold()")
        wait_until(lambda: (db.value(COUNT), db.value(ERROR)) == (0, None))
