"""Each node has a stored format of its own, and refuses a newer one."""

import contextlib

from harness import Database
from harness.errors import refused
from harness.internals import set_stored_format
from harness.tables import create_table
from harness.values import S


def test_a_worker_refuses_writes_to_its_shards(citus, db):
    table = create_table(db, "Items", {"id": "S"})
    db.sql("SELECT dynamo_distribute_table('Items')")
    table.put({"id": S("a")})
    for node in citus.workers:
        with contextlib.closing(Database(node, db.name)) as worker:
            set_stored_format(worker, 1000)

    with refused("has stored format 1000", "ZD906"):
        table.put({"id": S("b")})
    with refused("has stored format 1000", "ZD906"):
        table.delete({"id": S("a")})
