"""The rerun of other tests on distributed tables is what it claims to be."""

import pytest

from cluster import CHECKOUT
from harness.citus import check_distributed
from harness.indexes import BY_GROUP, indexed_table_request
from harness.rerun import EXCLUDED

REQUEST = indexed_table_request("Things", {"id": "N"}, BY_GROUP)
SHARDS = """SELECT count(*) FROM pg_dist_shard WHERE logicalrelid = 'dynamo."Things"'::regclass"""


def test_its_endpoints_distribute(make_endpoint):
    endpoint = make_endpoint()
    endpoint.call("CreateTable", REQUEST)
    assert endpoint.db.value(SHARDS) == 4


def test_its_databases_distribute(module_db):
    module_db.call("CreateTable", REQUEST)
    assert module_db.value(SHARDS) == 4


def test_a_local_table_is_noticed(db):
    db.call("CreateTable", REQUEST)
    with pytest.raises(AssertionError, match="Things.*Things#gsi"):
        check_distributed(db)
    db.sql("SELECT dynamo_distribute_table('Things')")
    check_distributed(db)


def test_each_exclusion_names_a_test():
    for name in EXCLUDED:
        file, _, case = name.partition("::")
        assert f"def {case.partition('[')[0]}" in (CHECKOUT / "test" / file).read_text(), name
