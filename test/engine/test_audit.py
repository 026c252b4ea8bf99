"""pgaudit sees the reads and writes of items, under their table's name."""

import re
from pathlib import Path

import pytest

from cluster import pg_config
from harness.tables import create_table
from harness.values import S

KEY = {"id": S("a")}


def test_requests_by_key_are_audited(make_db):
    if not Path(pg_config("--pkglibdir"), "pgaudit.so").exists():
        pytest.skip("this server has no pgaudit")
    db = make_db(
        {
            "shared_preload_libraries": "dynamo, pgaudit",
            "pgaudit.log": "read, write",
            "pgaudit.log_relation": "on",
        }
    )
    table = create_table(db, "Items", {"id": "S"})
    for request, commands in [
        (lambda: table.put(KEY), {"INSERT"}),
        (lambda: table.get(KEY), {"SELECT"}),
        (lambda: table.update(KEY, "REMOVE n"), {"SELECT", "UPDATE"}),
        (lambda: table.query("id = :a", {":a": S("a")}), {"SELECT"}),
        (lambda: table.scan(Segment=0, TotalSegments=1), {"SELECT"}),
        (lambda: table.delete(KEY), {"DELETE"}),
    ]:
        seen = db.cluster.log.stat().st_size
        request()
        log = db.cluster.log.read_bytes()[seen:].decode()
        assert set(re.findall(r'AUDIT: .*?,(\w+),TABLE,"dynamo.""Items"""', log)) == commands
