"""A keyed request touches one shard: it is served while every other shard is locked."""

import contextlib

import pytest

from harness import Database
from harness.indexes import Index, index_relation, indexed_table_request, settle
from harness.tables import Table
from harness.values import B, N, S

BY_GROUP = Index("by_group", {"g": "S"}, {})
PARTITION_KEYS = {
    "string": S("a"),
    "long string": S("a" * 2000),
    "number": N("1.50"),
    "binary": B(b"\0\1"),
}

# PostgreSQL plans a prepared statement differently from its sixth run on.
REPEATS = 8

SHARDS = """
    SELECT nodename, shard_name(logicalrelid, shardid), result = '0'
    FROM run_command_on_shards(%s::regclass, 'SELECT count(*) FROM %%s')
    JOIN pg_dist_shard USING (shardid) JOIN pg_dist_shard_placement USING (shardid)"""


@contextlib.contextmanager
def empty_shards_locked(citus, relation):
    shards = citus.db.sql(SHARDS, relation)
    assert sorted(empty for _, _, empty in shards) == [False, True, True, True]
    with contextlib.ExitStack() as cleanup:
        for worker in citus.workers:
            db = cleanup.enter_context(contextlib.closing(Database(worker)))
            db.sql("SET citus.enable_manual_changes_to_shards = on; BEGIN")
            for node, shard, empty in shards:
                if empty and node == str(worker.host):
                    db.sql(f"LOCK {shard}")
        yield


def keyed_requests(name, key):
    table, item = {"TableName": name}, key | {"g": S("g")}
    keyed = table | {"Key": key}
    present = {"ConditionExpression": "attribute_exists(pk)"}
    add = {"UpdateExpression": "ADD n :one", "ExpressionAttributeValues": {":one": N(1)}}
    query = table | {
        "KeyConditionExpression": "pk = :p AND sk >= :s",
        "ExpressionAttributeValues": {":p": key["pk"], ":s": N(0)},
    }
    absent = table | {"Key": key | {"sk": N(9)}}
    check = absent | {"ConditionExpression": "attribute_not_exists(pk)"}

    def statement(text):
        return {"Statement": f"{text} WHERE pk = ? AND sk = 1", "Parameters": [key["pk"]]}

    return [
        ("GetItem", keyed),
        ("GetItem", keyed | {"ConsistentRead": True}),
        ("Query", query),
        ("Query", query | {"ScanIndexForward": False, "Limit": 1}),
        ("Query", query | {"ExclusiveStartKey": key}),
        ("PutItem", table | {"Item": item}),
        ("PutItem", table | {"Item": item} | present),
        ("UpdateItem", keyed | add),
        ("DeleteItem", keyed | present),
        ("UpdateItem", keyed | add),
        ("BatchGetItem", {"RequestItems": {name: {"Keys": [key]}}}),
        ("BatchWriteItem", {"RequestItems": {name: [{"PutRequest": {"Item": item}}]}}),
        ("TransactGetItems", {"TransactItems": [{"Get": keyed}, {"Get": absent}]}),
        (
            "TransactWriteItems",
            {"TransactItems": [{"Update": keyed | add}, {"ConditionCheck": check}]},
        ),
        ("ExecuteStatement", statement(f"SELECT * FROM {name}")),
        ("ExecuteStatement", statement(f"UPDATE {name} SET n = 0")),
    ]


@pytest.fixture
def make_table(endpoint, table_name):
    """It has one item, with that key."""

    def make(key):
        [kind] = key["pk"]
        request = indexed_table_request(table_name, {"pk": kind, "sk": "N"}, BY_GROUP)
        endpoint.call("CreateTable", request)
        endpoint.db.sql("SELECT dynamo_distribute_table(%s)", table_name)
        endpoint.call("PutItem", {"TableName": table_name, "Item": key | {"g": S("g")}})
        table = Table(endpoint.db.connection, table_name, ("pk", "sk"))
        settle(table)
        return table

    return make


def assert_held_up(endpoint, operation, request):
    """Shows that the locks do stop a request which needs those shards."""
    with contextlib.closing(endpoint.connect(timeout=1)) as connection, pytest.raises(TimeoutError):
        endpoint.send(endpoint.signed(operation, request), connection)


@pytest.mark.parametrize("kind", PARTITION_KEYS)
def test_requests_for_one_partition_key(citus, endpoint, make_table, kind):
    key = {"pk": PARTITION_KEYS[kind], "sk": N(1)}
    table = make_table(key)
    with empty_shards_locked(citus, f'dynamo."{table.name}"'):
        for operation, request in keyed_requests(table.name, key) * REPEATS:
            endpoint.call(operation, request)
        assert_held_up(endpoint, "Scan", {"TableName": table.name})


def test_query_of_a_global_index(citus, endpoint, make_table):
    table = make_table({"pk": S("a"), "sk": N(1)})
    index = {"TableName": table.name, "IndexName": BY_GROUP.name}
    query = {"KeyConditionExpression": "g = :g", "ExpressionAttributeValues": {":g": S("g")}}
    with empty_shards_locked(citus, index_relation(endpoint.db, table, BY_GROUP)):
        for _ in range(REPEATS):
            assert endpoint.call("Query", index | query)["Count"] == 1
        assert_held_up(endpoint, "Scan", index)
