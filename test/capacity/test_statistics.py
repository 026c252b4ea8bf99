"""What the dynamo_stat_ views count, and who may see it."""

import contextlib

import pytest

from harness import Database, wait_until
from harness.capacity import sized, statistic, statistics
from harness.errors import CONDITION_FAILED, refused
from harness.indexes import Index, create_indexed, index_relation, settle
from harness.streams import latest_stream, specification
from harness.tables import create_table
from harness.values import B, N, S

A = {"pk": S("a")}


@pytest.fixture
def table(db):
    return create_table(db, "Items", {"pk": "S"})


def requests(db, operation, table_name="Items"):
    return statistic(db.connection, "requests", table_name=table_name, operation=operation)


def test_requests_errors_and_latency(db, table):
    for _ in range(3):
        db.sql("SELECT dynamo_put_item('Items', %s)", sized(2, **A))
    with refused(sqlstate=CONDITION_FAILED):
        table.put(A, condition="attribute_not_exists(pk)")
    with refused():
        table.put({"pk": N(1)})
    with refused(sqlstate="ZD003"):
        db.call("PutItem", {"TableName": "Absent", "Item": A})

    row = requests(db, "PutItem")
    assert (row["requests"], row["errors"], row["write_units"]) == (5, 2, 8)
    assert row["errors_by_name"] == {"ConditionalCheckFailedException": 1, "ValidationException": 1}
    assert 0 < row["p50_ms"] <= row["p99_ms"] == row["max_ms"] < row["total_ms"]
    assert requests(db, "PutItem", None)["errors_by_name"] == {"ResourceNotFoundException": 1}

    db.sql("""CREATE FUNCTION nap() RETURNS trigger LANGUAGE plpgsql
              AS 'BEGIN PERFORM pg_sleep(0.05); RETURN NULL; END';
              CREATE TRIGGER nap AFTER DELETE ON dynamo."Items" EXECUTE FUNCTION nap()""")
    table.delete(A)
    assert requests(db, "DeleteItem")["p50_ms"] >= 50


def workload(name):
    def key(n):
        return {"pk": S("a"), "sk": N(n)}

    def one(operation, **members):
        return operation, {"TableName": name, **members}

    def put(n, kilobytes, state="open"):
        return {"Item": sized(kilobytes, **key(n), state=S(state), rank=N(n))}

    query = {"KeyConditionExpression": "pk = :a", "ExpressionAttributeValues": {":a": S("a")}}
    transact = {"TransactItems": [{"Put": {"TableName": name, **put(5, 3)}}]}
    return [
        one("PutItem", **put(1, 300)),
        one("PutItem", **put(1, 5, "closed")),
        one("PutItem", **put(2, 9)),
        one("UpdateItem", Key=key(1), UpdateExpression="REMOVE filler"),
        one("GetItem", Key=key(2)),
        one("GetItem", Key=key(9), ConsistentRead=True),
        one("Query", **query),
        one("Query", **query, IndexName="ByRank", Select="ALL_ATTRIBUTES"),
        one("Scan", ConsistentRead=True),
        one("Scan", IndexName="ByState"),
        one("DeleteItem", Key=key(2)),
        ("BatchWriteItem", {"RequestItems": {name: [{"PutRequest": put(n, 7)} for n in (1, 3)]}}),
        ("BatchGetItem", {"RequestItems": {name: {"Keys": [key(1), key(9)]}}}),
        ("TransactWriteItems", transact | {"ClientRequestToken": name}),
        ("TransactWriteItems", transact | {"ClientRequestToken": name}),
        ("TransactGetItems", {"TransactItems": [{"Get": {"TableName": name, "Key": key(3)}}]}),
        ("ExecuteStatement", {"Statement": f"SELECT * FROM {name} WHERE pk IN ['a', 'b']"}),
        ("ExecuteStatement", {"Statement": f"DELETE FROM {name} WHERE pk = 'a' AND sk = 3"}),
        (
            "BatchExecuteStatement",
            {"Statements": [{"Statement": f"SELECT * FROM {name} WHERE pk = 'a' AND sk = 1"}]},
        ),
    ]


def test_a_request_is_charged_what_it_would_report_had_it_asked(db):
    indexes = [
        Index("ByState", {"state": "S"}, {}),
        Index("ByRank", {"pk": "S"}, {"rank": "N"}, include=[], local=True),
    ]
    for name, its_indexes in [("Both", indexes), ("Global", indexes[:1])]:
        tables = [
            create_indexed(db, name + side, {"pk": "S", "sk": "N"}, *its_indexes)
            for side in ("Asks", "Silent")
        ]
        total = 0
        for (operation, asks), (_, silent) in zip(*(workload(t.name) for t in tables), strict=True):
            if asks.get("IndexName") == "ByRank" and name == "Global":
                continue
            if asks.get("IndexName") == "ByState":
                for table in tables:
                    settle(table)
            used = db.call(operation, asks | {"ReturnConsumedCapacity": "TOTAL"})[
                "ConsumedCapacity"
            ]
            total += (used[0] if isinstance(used, list) else used)["CapacityUnits"]
            db.call(operation, silent)
            for table in tables:
                for view in ("requests", "capacity", "partitions"):
                    found = statistics(db.connection, view, table_name=table.name)
                    charged = sum(row["read_units"] + row["write_units"] for row in found)
                    assert charged == total, (operation, table.name, view)


def test_a_blind_put_finds_its_row_once_and_pays_for_its_own_old_item(db, table):
    table.load([sized(3, **A), sized(50, pk=S("other"))])
    db.sql("""
        CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            DELETE FROM dynamo."Items" WHERE pk = 'other'; RETURN NEW; END $$;
        CREATE TRIGGER meddle BEFORE INSERT ON dynamo."Items" FOR EACH ROW EXECUTE FUNCTION meddle()
    """)
    table.put(A)
    assert requests(db, "PutItem")["write_units"] == 3

    db.sql("DROP FUNCTION meddle CASCADE")
    fetched = """SELECT sum(pg_stat_get_xact_tuples_fetched(oid)) FROM pg_class
                 WHERE relname LIKE 'Items#%'"""
    used = []
    with db.connection.transaction():
        table.put(A)
        for tracking in ("off", "on"):
            db.sql(f"SET LOCAL dynamo.track_requests = {tracking}")
            before = db.value(fetched)
            table.put(A)
            used.append(db.value(fetched) - before)
    assert used[0] == used[1] > 0
    assert requests(db, "PutItem")["requests"] == 3


@pytest.mark.parametrize("kind", ["S", "N", "B"])
def test_load_goes_to_the_partition_that_holds_the_key(db, kind):
    value = {"S": lambda n: S("é" * n * 8), "N": N, "B": lambda n: B(bytes([n]) * n * 16)}[kind]
    index = Index("ByPair", {"first": kind, "second": "N"}, {})
    table = create_indexed(db, "Items", {"pk": kind}, index)
    table.load(
        {"pk": value(n), "first": value(n % 7 + 1), "second": N(n % 3)} for n in range(1, 41)
    )
    settle(table)

    for name, relation in [(None, 'dynamo."Items"'), ("ByPair", index_relation(db, table, index))]:
        held = db.sql(f"SELECT tableoid::regclass::text, count(*) FROM {relation} GROUP BY 1")
        found = statistics(db.connection, "partitions", index_name=name)
        assert {r["partition"]: r["write_units"] for r in found if r["write_units"]} == dict(held)
        assert all(row["bytes"] > 0 for row in found)


def test_the_sketch_keeps_a_heavy_key_among_many_light_ones(db, table):
    long_key = "é" * 200
    for n in range(300):
        table.get({"pk": S(f"light{n}")}, ConsistentRead=True)
        if n % 10 == 0 and n >= 100:
            table.get({"pk": S(long_key)}, ConsistentRead=True)
            table.get({"pk": S(long_key)}, ConsistentRead=True)
    keys = statistics(db.connection, "hot_keys", access="read")
    assert len(keys) == 32
    top = max(keys, key=lambda row: row["units"])
    assert top["partition_key"] == "é" * 48 + "..."
    assert top["units"] <= 40 <= top["max_units"]
    assert statistic(db.connection, "capacity")["read_rate"] > 0


def test_a_streams_requests_count_for_its_table(db, table):
    table.call("UpdateTable", StreamSpecification=specification())
    table.put(A)
    latest_stream(table).take(1)
    for operation in ("GetShardIterator", "GetRecords"):
        assert statistics(db.connection, "requests", table_name="Items", operation=operation)


def test_who_sees_counts_and_who_sees_keys(db, table):
    table.put({"pk": S("secret")})
    db.call("ListTables", {})
    db.sql("""
        CREATE ROLE stat_stranger; CREATE ROLE stat_reader; CREATE ROLE stat_writer;
        CREATE ROLE stat_column; CREATE ROLE stat_monitor IN ROLE pg_read_all_stats;
        GRANT SELECT ON dynamo."Items" TO stat_reader;
        GRANT INSERT ON dynamo."Items" TO stat_writer;
        GRANT SELECT (pk) ON dynamo."Items" TO stat_column
    """)

    def seen_by(role):
        db.sql(f"SET ROLE {role}")
        views = ["requests", "capacity", "partitions", "hot_keys"]
        counts = {bool(statistics(db.connection, view, table_name="Items")) for view in views}
        for function in ("request_slots", "load_slots", "hot_key_slots"):
            counts.add(db.value(f"SELECT count(*) > 0 FROM dynamo_internal.{function}()"))
        metrics = db.value("SELECT dynamo_metrics()")
        counts.add("Items" in metrics)
        assert "secret" not in metrics
        keys = db.value("SELECT max(partition_key) FROM dynamo_internal.hot_key_slots()")
        general = {
            bool(statistics(db.connection, "requests", table_name=None)),
            bool(statistics(db.connection, "memory")),
        }
        db.sql("RESET ROLE")
        return (*counts, keys, *general)

    assert seen_by("stat_stranger") == (False, None, False)
    assert seen_by("stat_writer") == (True, None, False)
    assert seen_by("stat_column") == (True, None, False)
    assert seen_by("stat_monitor") == (True, None, True)
    assert seen_by("stat_reader") == (True, "secret", False)
    db.sql('ALTER TABLE dynamo."Items" ENABLE ROW LEVEL SECURITY')
    assert seen_by("stat_reader") == (True, None, False)


def slots_of_tables(db):
    pools = ("request", "load", "hot_key")
    query = "SELECT count(*) FROM dynamo_internal.{}_slots() WHERE relid <> 0"
    return sum(db.value(query.format(pool)) for pool in pools)


def test_a_dropped_table_is_forgotten_once_that_commits(db):
    table = create_indexed(db, "Items", {"pk": "S"}, Index("ByState", {"state": "S"}, {}))
    table.put({**A, "state": S("open")})
    held = slots_of_tables(db)
    db.sql('BEGIN; SAVEPOINT s; DROP TABLE dynamo."Items"; ROLLBACK TO s; COMMIT')
    assert slots_of_tables(db) == held > 0
    table.call("DeleteTable")
    assert slots_of_tables(db) == 0


def test_full_memory_gives_way_to_the_latest(make_cluster):
    with contextlib.closing(Database(make_cluster({"dynamo.metered_tables": 1}))) as admin:
        admin.sql("CREATE DATABASE crowded")
        admin.sql("CREATE EXTENSION dynamo")
        with contextlib.closing(Database(admin.cluster, "crowded")) as db:
            db.sql("CREATE EXTENSION dynamo")
            for n in range(10):
                table = create_table(db, f"Table{n}", {"pk": "S"})
                table.put(A)
                table.get(A)
            assert requests(db, "GetItem", "Table9")["requests"] == 1
            assert statistics(db.connection, "requests", table_name="Table0") == []
        pool = statistic(admin.connection, "memory", pool="requests")
        assert pool["used"] == pool["slots"] == 16
        assert pool["replaced"] == 14

        assert statistics(admin.connection, "requests") == []
        admin.sql("DROP DATABASE crowded WITH (FORCE)")
        assert {row["used"] for row in statistics(admin.connection, "memory")} == {0}


def test_load_follows_partitions_of_mixed_moduli(db):
    index = Index("ByState", {"state": "S"}, {})
    table = create_indexed(db, "Items", {"pk": "S"}, index)
    table.query("#s = :s", {":s": S("open")}, IndexName="ByState", names={"#s": "state"})
    relation = index_relation(db, table, index)
    db.sql(f'DROP TABLE {relation[:-1]}p4_0"')
    for remainder in (0, 4):
        db.sql(f"""CREATE TABLE dynamo_internal.half{remainder} PARTITION OF {relation}
                   FOR VALUES WITH (MODULUS 8, REMAINDER {remainder})""")
    table.load({"pk": S(f"{n}"), "state": S(f"{n}")} for n in range(50))
    settle(table)

    def by_partition(column):
        found = statistics(db.connection, "partitions", index_name="ByState")
        return {row["partition"]: row[column] for row in found}

    held = dict(db.sql(f"SELECT tableoid::regclass::text, count(*) FROM {relation} GROUP BY 1"))
    assert by_partition("write_units") == held
    before = by_partition("read_units")
    table.scan(IndexName="ByState")
    shares = [units - before[name] for name, units in by_partition("read_units").items()]
    assert sorted(shares) == [0.5 / 8] * 2 + [0.5 / 4] * 3


def test_after_a_split_the_halves_start_afresh_and_the_table_goes_on(db, table):
    items = [{"pk": S(f"{n}")} for n in range(50)]
    table.load(items)
    db.sql("SELECT dynamo_split_table('Items', 8)")
    wait_until(lambda: len(statistics(db.connection, "partitions")) == 8)
    table.load(items)

    held = db.sql('SELECT tableoid::regclass::text, count(*) FROM dynamo."Items" GROUP BY 1')
    found = statistics(db.connection, "partitions")
    assert {row["partition"]: row["write_units"] for row in found} == dict(held)
    assert statistic(db.connection, "capacity")["write_units"] == 100
    assert db.value("SELECT count(*) FROM dynamo_internal.load_slots()") == 1 + 8
