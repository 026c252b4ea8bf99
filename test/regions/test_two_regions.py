"""Global tables between two clusters."""

import contextlib
import itertools
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from cluster import temporary_cluster
from harness import Database, call, wait_until
from harness.endpoint import Endpoint, free_port
from harness.errors import refused
from harness.indexes import (
    BY_GROUP,
    Index,
    add_index,
    assert_converged,
    create_indexed,
    grouped,
    index_deletion,
    insert_grouped,
)
from harness.partitions import partitions, wait_for_splits
from harness.policies import DENIED, allow, attach, deny
from harness.regions import NOT_FOUND, QUICK, drain, replicate, running_world, wait_until_active
from harness.streams import changes, latest_stream, specification
from harness.tables import Table, create_table, table_request
from harness.values import B, N, S

IN_USE = "ZD004"
KEYS = {"id": "N"}

numbers = itertools.count(1)


@pytest.fixture(scope="module")
def world():
    settings = {**QUICK, "dynamo.ttl_interval": "50ms"}
    with running_world(
        {"east": {**settings, "dynamo.http_port": free_port()}, "west": settings}
    ) as world:
        yield world


@pytest.fixture
def east(world):
    return world.regions[0]


@pytest.fixture
def west(world):
    return world.regions[1]


@pytest.fixture
def name(world):
    """Of a table that is dropped from both regions afterwards."""
    yield (name := f"Global{next(numbers)}")
    for region in reversed(world.regions):
        region.sql(f'DROP TABLE IF EXISTS dynamo."{name}" CASCADE')


@pytest.fixture
def table(east, west, name):
    table = create_indexed(east, name, KEYS, BY_GROUP)
    replicate(table, east, west)
    return table


def key(number):
    return {"id": N(number)}


def item(number, value):
    return {"id": N(number), "v": S(value)}


def same_items(table, east, west):
    drain(table, east, west)
    items = east.items(table)
    assert west.items(table) == items
    return items


def failure(region, table):
    wait_until(lambda: list(region.replicas(table).values()) == ["CREATION_FAILED"])
    return region.describe(table)["Replicas"][0]["ReplicaStatusDescription"]


def owned_table(region, name, role):
    region.sql(f"CREATE ROLE {role} LOGIN; GRANT CREATE ON SCHEMA dynamo TO {role}")
    connection = region.connect(user=role)
    call(connection, "CreateTable", table_request(name, KEYS))
    return Table(connection, name, ("id",))


def create_in(region):
    return [{"Create": {"RegionName": region.region}}]


def test_replica_is_created_and_filled(east, west, name):
    local = Index("by_local", {"id": "N"}, {"r": "N"}, local=True)
    table = create_indexed(east, name, {"id": "N", "at": "B"}, BY_GROUP, local)
    table.load({**grouped(number), "at": B(b"\0"), "s": S("é" * 50)} for number in range(2500))
    table.put({**grouped(-1), "at": B(b"\1"), "large": S("x" * 190_000)})

    reply = east.update_replicas(table, "Create", west)["TableDescription"]
    assert reply["GlobalTableVersion"] == "2019.11.21"
    assert reply["Replicas"] == [
        {
            "RegionName": "west",
            "ReplicaStatus": "CREATING",
            "ReplicaArn": f"arn:aws:dynamodb:west:000000000000:table/{name}",
        }
    ]
    wait_until_active(table, east, west)
    assert west.describe(table)["TableStatus"] == "ACTIVE"
    assert len(west.items(table)) == 2501
    assert west.items(table) == east.items(table)
    assert_converged(west.table(table), BY_GROUP, local)


def test_replica_takes_no_requests_until_it_is_full(world, east, west, name):
    table = create_table(east, name, KEYS)
    table.put(item(1, "old"))
    with world.cut((west, east)):
        east.update_replicas(table, "Create", west)
        assert wait_until(lambda: west.describe(table))["TableStatus"] == "CREATING"
        with refused("not found", NOT_FOUND):
            west.table(table).get(key(1))
        with refused("still being filled", IN_USE):
            insert_grouped(west.connection, table, range(1))
        with refused("only source", IN_USE):
            table.call("DeleteTable")
        table.put(item(2, "meanwhile"))
    wait_until_active(table, east, west)
    assert west.items(table) == [item(1, "old"), item(2, "meanwhile")]


def test_every_route_is_replicated(east, west, table):
    relation = f'dynamo."{table.name}"'
    insert_grouped(west.connection, table, range(10))
    with west.connection.cursor().copy(f"COPY {relation} FROM STDIN") as copy:
        copy.write_row([20, '{"id": {"N": "20"}}'])
    west.sql(f"DELETE FROM {relation} WHERE pk < 5")

    # Key 8 is written twice by one command, as 7's new place and as its own old one.
    west.sql(f"""WITH gone AS (DELETE FROM {relation} WHERE pk = 8 RETURNING pk)
                 UPDATE {relation} SET pk = 8, item = item || '{{"id": {{"N": "8"}}}}'
                 WHERE pk = (SELECT pk - 1 FROM gone)""")
    with west.connection.transaction(force_rollback=True):
        west.table(table).put(item(30, "never"))
    table.put(item(40, "from the east"))

    items = same_items(table, east, west)
    assert [each["id"] for each in items] == [N(number) for number in (5, 6, 8, 9, 20, 40)]
    assert table.get(key(8))["r"] == N(0)
    assert_converged(table, BY_GROUP)


def test_last_writer_wins(world, east, west, table):
    there = west.table(table)
    table.load(item(number, "first") for number in range(1, 5))
    drain(table, east, west)
    with world.isolate(west):
        table.put(item(1, "east"))
        there.put(item(1, "west"))
        there.update(key(2), "SET w = :w", values={":w": N(1)})
        table.put(item(2, "east"))
        table.put(item(3, "late put"))
        there.delete(key(3))
        there.delete(key(4))
        table.put(item(4, "put again"))
        wait_until(lambda: east.status(table, west, "lag > '300 ms'"))
    assert same_items(table, east, west) == [item(1, "west"), item(2, "east"), item(4, "put again")]
    assert east.status(table, west, "conflicts") == west.status(table, east, "conflicts") == 2


def test_racing_writers_converge(east, west, table):
    def write(region, worker):
        mine = table.on(region.connect())
        for turn in range(300):
            if (turn + worker) % 3:
                mine.put(grouped(turn % 4, f"{region.region} {worker} {turn}"))
            else:
                mine.delete(key(turn % 4))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, [east, west] * 2, range(4)))
    wait_until(lambda: east.count("replica_rejects") + west.count("replica_rejects") == 0)
    drain(table, east, west)
    wait_until(lambda: east.items(table) == west.items(table))
    assert_converged(table, BY_GROUP)
    assert_converged(west.table(table), BY_GROUP)


def test_open_transaction_holds_up_only_its_items(east, west, table):
    table.put(item(1, "first"))
    drain(table, east, west)
    with contextlib.closing(west.connect(autocommit=False)) as holder:
        table.on(holder).put(item(1, "held"))
        table.on(holder).put(item(2, "held"))
        table.load(item(number, "later") for number in (1, 2, 3))
        wait_until(lambda: west.table(table).get(key(3)))
        table.on(holder).put(item(2, "last"))
        holder.commit()
    wait_until(lambda: west.status(table, east, "rejected") == 0)
    assert same_items(table, east, west) == [item(1, "later"), item(2, "last"), item(3, "later")]


def test_streams_follow_and_nothing_loops(east, west, table):
    table.call("UpdateTable", StreamSpecification=specification())
    wait_until(lambda: "LatestStreamArn" in west.describe(table))
    table.put(item(1, "a"))
    drain(table, east, west)
    west.table(table).delete(key(1))
    drain(table, east, west)
    table.put(item(2, "end"))
    for region in (east, west):
        assert changes(latest_stream(region.table(table)).take(3)) == [
            ("INSERT", None, item(1, "a")),
            ("REMOVE", item(1, "a"), None),
            ("INSERT", None, item(2, "end")),
        ]
    west.table(table).call("UpdateTable", StreamSpecification=specification(None))
    wait_until(lambda: "StreamSpecification" not in east.describe(table))


def test_settings_are_shared(world, east, west, table):
    there = west.table(table)
    by_size = Index("by_size", {"size": "N"}, {})
    table.load({**grouped(number), "size": N(number)} for number in range(20))
    expiry = {"Enabled": True, "AttributeName": "until"}
    with world.isolate(west):
        add_index(there, by_size)
        table.put({"id": N(99), "size": S("no number")})
        table.call("UpdateTimeToLive", TimeToLiveSpecification=expiry)
    wait_until(lambda: len(east.describe(table)["GlobalSecondaryIndexes"]) == 2)
    wait_until(lambda: "AttributeName" in there.call("DescribeTimeToLive")["TimeToLiveDescription"])
    assert len(same_items(table, east, west)) == 21
    for each in (table, there):
        assert_converged(each, BY_GROUP, by_size)

    table.call("UpdateTable", **index_deletion(BY_GROUP), TableClass="STANDARD_INFREQUENT_ACCESS")
    wait_until(lambda: "TableClassSummary" in west.describe(table))
    assert [i["IndexName"] for i in west.describe(table)["GlobalSecondaryIndexes"]] == ["by_size"]

    west.reconfigure({"dynamo.ttl_sweep": "off"})
    now = int(west.value("SELECT extract(epoch FROM now())"))
    there.put({"id": N(100), "until": N(now - 10)})
    wait_until(lambda: there.get(key(100)) is None)


def test_setting_that_cannot_be_shared_shows(east, west, table):
    east.reconfigure({"dynamo.volume_encrypted": "on"})
    wait_until(lambda: east.value("SHOW dynamo.volume_encrypted") == "on")
    table.call("UpdateTable", SSESpecification={"Enabled": True})
    assert "volume_encrypted" in wait_until(lambda: west.status(table, east, "error"))
    table.call("UpdateTable", SSESpecification={"Enabled": False})
    wait_until(lambda: west.status(table, east, "error") is None)


@pytest.mark.parametrize("deferred", [False, True])
def test_bad_item_waits_alone(east, west, table, deferred):
    relation = f'dynamo."{table.name}"'
    west.sql(f"""
        CREATE TABLE allowed_{deferred} AS SELECT n::numeric FROM generate_series(0, 49) n;
        DELETE FROM allowed_{deferred} WHERE n IN (7, 30);
        ALTER TABLE allowed_{deferred} ADD PRIMARY KEY (n);
        ALTER TABLE {relation} ADD FOREIGN KEY (pk) REFERENCES allowed_{deferred}
            {"INITIALLY DEFERRED" if deferred else ""}""")
    insert_grouped(east.connection, table, range(50))
    table.put(item(7, "newer"))
    drain(table, east, west)
    assert len(west.items(table)) == 48
    assert west.status(table, east, "rejected") == 2
    assert "foreign key" in west.status(table, east, "error")

    west.sql(f"INSERT INTO allowed_{deferred} VALUES (7), (30)")
    wait_until(lambda: west.status(table, east, "rejected = 0 AND error IS NULL"))
    assert item(7, "newer") in same_items(table, east, west)


def test_triggers_run_as_the_owner_and_cannot_change_the_table(east, west, name):
    table = owned_table(east, name, "tom")
    west.sql("CREATE ROLE tom; GRANT CREATE ON SCHEMA dynamo TO tom")
    replicate(table, east, west)
    trigger = f'CREATE OR REPLACE TRIGGER mark BEFORE INSERT ON dynamo."{name}" FOR EACH ROW'
    west.sql(f"""
        CREATE TABLE seen (who text); GRANT INSERT ON seen TO tom;
        CREATE FUNCTION mark() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            INSERT INTO public.seen VALUES (current_user || ' ' || session_user);
            IF NEW.pk = 2 THEN NEW.item := NEW.item || '{{"v": {{"S": "marked"}}}}'; END IF;
            RETURN NEW;
        END $$;
        {trigger} EXECUTE FUNCTION mark()""")
    table.load([item(1, "a"), item(2, "b")])
    assert "trigger cannot change" in wait_until(lambda: west.status(table, east, "error"))
    assert west.sql("TABLE seen") == [("tom tom",)]

    west.sql(f"{trigger} WHEN (NOT dynamo_is_replicating()) EXECUTE FUNCTION mark()")
    wait_until(lambda: west.items(table) == [item(1, "a"), item(2, "b")])


def test_locked_or_slow_table_holds_up_no_other(east, west, table):
    other = create_table(east, f"{table.name}.other", KEYS)
    replicate(other, east, west)
    relation = f'dynamo."{table.name}"'
    with contextlib.closing(west.connect(autocommit=False)) as holder:
        holder.execute(f"LOCK {relation} IN SHARE MODE")
        table.put(item(1, "a"))
        other.put(item(1, "a"))
        wait_until(lambda: west.items(other))
        assert west.status(table, east, "waiting") == 1
    wait_until(lambda: west.items(table))

    west.sql(f"ALTER TABLE {relation} ADD CONSTRAINT slow CHECK (pk < 2 OR pg_sleep(600) IS NULL)")
    table.put(item(2, "b"))
    other.put(item(2, "b"))
    assert "timeout" in wait_until(lambda: west.status(table, east, "error"))
    wait_until(lambda: len(west.items(other)) == 2)
    for region in (west, east):
        region.table(other).call("DeleteTable")


def test_row_security_hides_nothing_from_a_fill(east, west, name):
    table = owned_table(east, name, "rose")
    west.sql("CREATE ROLE rose; GRANT CREATE ON SCHEMA dynamo TO rose")
    table.put(item(1, "a"))
    east.sql(f'ALTER TABLE dynamo."{name}" ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY')
    replicate(table, east, west)
    assert west.items(table) == [item(1, "a")]


def test_split_does_not_disturb_a_replica(east, west, table):
    insert_grouped(east.connection, table, range(200))
    relation = f'dynamo."{table.name}"'
    before = partitions(west, relation)
    west.sql("SELECT dynamo_split_table(%s)", table.name)
    insert_grouped(east.connection, table, range(200, 400))
    wait_for_splits(west)
    assert len(partitions(west, relation)) > len(before)
    west.table(table).delete(key(1))
    assert len(same_items(table, east, west)) == 399
    assert east.status(table, west, "conflicts") == 0


def test_bookkeeping_goes_only_when_both_are_past_it(world, east, west, table):
    tombstones = f"""replica_versions v, dynamo_internal.tables t WHERE t.name = '{table.name}'
                     AND v.replica = (t.definition #> '{{GlobalTable,LocalId}}')::bigint"""
    for region in (east, west):
        region.reconfigure({"dynamo.replica_history": 0})
    table.load(item(number, "a") for number in range(3))
    wait_until(lambda: east.count(tombstones) + west.count(tombstones) == 0)

    # An older put is still uncommitted, however often the two report.
    with contextlib.closing(west.connect(autocommit=False)) as slow:
        table.on(slow).put(item(1, "older"))
        table.delete(key(1))
        for _ in range(3):
            drain(table, east, west)
        assert east.count(tombstones) == 1
        slow.commit()
    wait_until(lambda: east.count(tombstones) + west.count(tombstones) == 0)
    assert same_items(table, east, west) == [item(0, "a"), item(2, "a")]
    for region in (east, west):
        assert region.count("region_inbox WHERE kind <> 'r'") == 0
        assert region.count("region_outbox WHERE kind <> 'r'") == 0
        region.reconfigure({"dynamo.replica_history": "1h"})


def test_lost_slot_loses_no_write(world, east, west, table):
    table.load(item(number, "a") for number in range(3))
    drain(table, east, west)
    slot = east.value("SELECT slot FROM dynamo_regions")
    with world.isolate(west):
        table.put(item(0, "b"))
        table.delete(key(1))
        wait_until(lambda: not east.value("SELECT sending FROM dynamo_regions"))
        east.sql("SELECT pg_drop_replication_slot(%s)", slot)
    wait_until(lambda: west.items(table) == [item(0, "b"), item(2, "a")])


def test_slot_of_a_user_is_left_alone(east, west, table):
    slot = "dynamo_orders_to_lake"
    east.sql("SELECT pg_create_logical_replication_slot(%s, 'pgoutput')", slot)
    drain(table, east, west)
    assert east.sql("SELECT FROM pg_replication_slots WHERE slot_name = %s", slot)
    east.sql("SELECT pg_drop_replication_slot(%s)", slot)


def test_autovacuum_makes_way_for_a_shared_setting(east, west, table):
    partition = 'dynamo_internal."{}"'.format(partitions(west, f'dynamo."{table.name}"')[0])
    west.sql(f"""ALTER TABLE {partition} SET (
        autovacuum_vacuum_cost_delay = 100, autovacuum_vacuum_cost_limit = 1,
        autovacuum_vacuum_insert_threshold = 100)""")
    west.table(table).load(item(number, "x" * 1800) for number in range(2000))
    west.reconfigure({"autovacuum_naptime": 1})
    vacuums = "SELECT FROM pg_stat_progress_vacuum WHERE relid = %s::regclass"
    wait_until(lambda: west.sql(vacuums, partition))
    west.reconfigure({"autovacuum_naptime": 60})
    add_index(table, Index("by_size", {"size": "N"}, {}))
    wait_until(lambda: len(west.describe(table)["GlobalSecondaryIndexes"]) == 2, timeout=10)


def test_messages_that_were_passed_over_are_sent_again(world, east, west, table):
    table.put(item(1, "a"))
    drain(table, east, west)
    with world.cut((east, west)):
        wait_until(lambda: not east.value("SELECT sending FROM dynamo_regions"))
        table.put(item(2, "b"))
        table.delete(key(1))
        reports = "SELECT max(xmin::text::bigint) FROM dynamo_internal.region_outbox"
        now = east.value("SELECT txid_current()")
        wait_until(lambda: (east.value(f"{reports} WHERE kind = 'r'") or 0) > now)
        east.sql(
            "SELECT pg_replication_slot_advance(slot, pg_current_wal_lsn()) FROM dynamo_regions"
        )
    wait_until(lambda: west.items(table) == [item(2, "b")])
    assert [region.cluster.log.read_text().count("were lost") for region in (east, west)] == [0, 1]


def test_another_region_is_no_synchronous_standby(east, west, table):
    query = "SELECT sync_priority FROM pg_stat_replication"
    east.reconfigure({"synchronous_standby_names": "*", "synchronous_commit": "local"})
    try:
        wait_until(lambda: east.value("SHOW synchronous_standby_names") == "*")
        table.put(item(1, "a"))
        wait_until(lambda: west.items(table))
        assert east.sql(query) == [(0,)]
    finally:
        east.reconfigure({"synchronous_standby_names": "", "synchronous_commit": "on"})


def test_replica_is_deleted_from_afar(east, west, table):
    there = west.table(table)
    there.call("UpdateTable", DeletionProtectionEnabled=True)
    reply = east.update_replicas(table, "Delete", west)
    assert reply["TableDescription"]["Replicas"][0]["ReplicaStatus"] == "DELETING"
    wait_until_active(table, east, west)
    assert "protected" in east.describe(table)["Replicas"][0]["ReplicaStatusDescription"]
    with refused("has replicas", "0A000"):
        east.sql(f'TRUNCATE dynamo."{table.name}"')

    there.call("UpdateTable", DeletionProtectionEnabled=False)
    there.put(item(1, "last words"))
    east.update_replicas(table, "Delete", west)
    wait_until(lambda: not {"Replicas", "GlobalTableVersion"} & east.describe(table).keys())
    assert west.describe(table) is None
    assert table.scan() == [item(1, "last words")]
    wait_until(lambda: east.count("replica_versions") + east.count("replicas") == 0)

    replicate(table, east, west)
    assert west.items(table) == [item(1, "last words")]


def test_dropping_a_replica_leaves_the_other(east, west, table):
    table.put(item(1, "a"))
    table.call("DeleteTable")
    wait_until(lambda: west.replicas(table) == {})
    assert west.items(table) == [item(1, "a")]
    west.sql(f'TRUNCATE dynamo."{table.name}"')
    assert east.describe(table) is None


def test_regions_cannot_delete_each_other(world, east, west, table):
    with world.isolate(west):
        east.update_replicas(table, "Delete", west)
        west.update_replicas(table, "Delete", east)

    def states():
        return [*east.replicas(table).values(), *west.replicas(table).values()]

    wait_until(lambda: "DELETING" not in states())
    assert east.describe(table) or west.describe(table)


def test_name_that_is_taken_is_left_alone(east, west, name):
    table = create_table(east, name, KEYS)
    create_table(west, name, KEYS).put(item(1, "theirs"))
    table.put(item(2, "ours"))
    east.update_replicas(table, "Create", west)
    assert "already exists" in failure(east, table)
    assert west.items(table) == [item(1, "theirs")]
    assert west.replicas(table) == {}
    east.update_replicas(table, "Delete", west)
    assert "Replicas" not in east.describe(table)
    assert west.describe(table)


def test_owner_needs_its_rights_in_the_other_region(east, west, name):
    table = owned_table(east, name, "ann")
    for reason, remedy in [
        ("does not exist", "CREATE ROLE ann SUPERUSER"),
        ("is a superuser", "ALTER ROLE ann NOSUPERUSER"),
        ("permission denied for schema", "GRANT CREATE ON SCHEMA dynamo TO ann"),
    ]:
        table.call("UpdateTable", ReplicaUpdates=create_in(west))
        assert reason in failure(east, table)
        assert west.describe(table) is None
        west.sql(remedy)
    table.call("UpdateTable", ReplicaUpdates=create_in(west))
    wait_until_active(table, east, west)
    assert west.value("SELECT tableowner FROM pg_tables WHERE tablename = %s", name) == "ann"


def test_policies_cannot_admit_replica_updates(east, west, name):
    table = owned_table(east, name, "olga")
    east.sql("CREATE ROLE guest LOGIN")
    attach(east.connection, "guest", allow("*", "*"))
    guest = table.on(east.connect(user="guest"))
    guest.call("UpdateTable", TableClass="STANDARD")
    with refused("must be owner", DENIED):
        guest.call("UpdateTable", ReplicaUpdates=create_in(west))
    attach(east.connection, "olga", deny("CreateTableReplica", "*"))
    with refused("CreateTableReplica", DENIED):
        table.call("UpdateTable", ReplicaUpdates=create_in(west))

    for statement in ["SELECT dynamo_remove_region('west')", "SELECT dynamo_add_region('a', '')"]:
        with refused("permission denied", DENIED):
            guest.connection.execute(statement)
    assert guest.connection.execute("TABLE dynamo_replica_status").fetchall() == []


def test_over_http(east, west, name):
    endpoint = Endpoint(east.cluster)
    with contextlib.closing(endpoint.db):
        west.sql("CREATE ROLE app; GRANT CREATE ON SCHEMA dynamo TO app")
        client = endpoint.client()
        client.create_table(**table_request(name, KEYS))
        client.update_table(
            TableName=name, ReplicaUpdates=create_in(west), MultiRegionConsistency="EVENTUAL"
        )
        client.put_item(TableName=name, Item=item(1, "a"))

        def status():
            return client.describe_table(TableName=name)["Table"]["Replicas"][0]["ReplicaStatus"]

        wait_until(lambda: status() == "ACTIVE")
        assert west.items(Table(west.connection, name, ("id",))) == [item(1, "a")]
        for legacy in ["CreateGlobalTable", "UpdateGlobalTable", "ListGlobalTables"]:
            assert endpoint.post(legacy, {}).error == "UnknownOperationException"


def test_refusals(east, west, table):
    here, there, nowhere = ({"RegionName": region} for region in ("east", "west", "mars"))
    for text, updates, more in [
        ("STRONG is not supported", [{"Create": there}], {"MultiRegionConsistency": "STRONG"}),
        ("only with a Create", [{"Delete": there}], {"MultiRegionConsistency": "EVENTUAL"}),
        ("GlobalTableWitnessUpdates", None, {"GlobalTableWitnessUpdates": [{"Create": there}]}),
        ("KMSMasterKeyId", [{"Create": {**there, "KMSMasterKeyId": "k"}}], {}),
        ("Disassociate", [{"Disassociate": there}], {}),
        ("not supported", [{"Update": there}], {}),
        ("exactly one", [{}], {}),
        ("length greater than", [], {}),
        ("more than once", [{"Delete": there}, {"Create": there}], {}),
        ("already exists", [{"Create": there}], {}),
        ("dynamo_add_region", [{"Create": nowhere}], {}),
        ("dynamo_add_region", [{"Create": here}], {}),
        ("no replica in mars", [{"Delete": nowhere}], {}),
        ("use DeleteTable", [{"Delete": here}], {}),
    ]:
        with refused(text):
            table.call("UpdateTable", ReplicaUpdates=updates, **more)
    assert east.replicas(table) == {"west": "ACTIVE"}


def test_copies_are_not_replicas(east, west, table):
    table.put(item(1, "a"))
    backup = table.call("CreateBackup", BackupName="copy")["BackupDetails"]["BackupArn"]
    wait_until(
        lambda: "AVAILABLE" in str(east.call("DescribeBackup", {"BackupArn": backup})),
    )
    request = {"BackupArn": backup, "TargetTableName": "FromBackup"}
    assert "Replicas" not in east.call("RestoreTableFromBackup", request)["TableDescription"]

    east.sql("CREATE DATABASE restored")
    with contextlib.closing(Database(east.cluster, "restored")) as copy:
        copy.run("psql", "-v", "ON_ERROR_STOP=1", stdin=east.run("pg_dump"))
        restored = table.on(copy.connection)
        assert "Replicas" not in restored.call("DescribeTable")["Table"]
        assert restored.scan() == [item(1, "a")]
        restored.put(item(2, "only in the copy"))
        assert copy.sql("TABLE dynamo_regions") == []
        with refused("already has that region", "55006"):
            copy.sql("SELECT dynamo_add_region('west', '')")
    assert same_items(table, east, west) == [item(1, "a")]


def test_region_that_is_gone_can_be_removed_and_added_again(world, east, west, table):
    with world.isolate(west):
        east.sql("SELECT dynamo_remove_region('west')")
        assert "Replicas" not in east.describe(table)
        slots = "SELECT FROM pg_replication_slots WHERE plugin = 'pgoutput'"
        wait_until(lambda: not east.sql(slots))
        west.table(table).put(item(1, "too late"))
        world.link(west, east)
    wait_until(lambda: west.replicas(table) == {})
    assert (east.items(table), west.items(table)) == ([], [item(1, "too late")])

    table.call("DeleteTable")
    replicate(table, west, east)
    assert east.items(table) == [item(1, "too late")]


def test_adding_a_region_checks_its_arguments(east):
    for region, connection, text, sqlstate in [
        ("west", "", "already been added", "42710"),
        ("east", "", "is this region", "22023"),
        ("x'; --", "", "invalid region name", "22023"),
        ("n" * 23, "", "invalid region name", "22023"),
        ("north", None, "must not be null", "22004"),
        ("north", "password=secret nonsense", "invalid connection string", "42601"),
    ]:
        with refused(text, sqlstate):
            east.sql("SELECT dynamo_add_region(%s, %s)", region, connection)
    with refused("has not been added", "42704"):
        east.sql("SELECT dynamo_remove_region('north')")
    with refused("while it has other regions", "2BP01"):
        east.sql("DROP EXTENSION dynamo CASCADE")
    assert east.sql("SELECT region FROM dynamo_regions") == [("west",)]


def test_adding_a_region_checks_the_server():
    short = {
        "wal_level": ("replica", "logical"),
        "max_replication_slots": (0, 1),
        "max_wal_senders": (0, 1),
        "max_logical_replication_workers": (0, 1),
        "max_worker_processes": (4, 5),
    }
    with temporary_cluster() as cluster, contextlib.closing(Database(cluster)) as db:
        cluster.create("--no-sync")
        cluster.configure({"fsync": "off", **{name: low for name, (low, _) in short.items()}})
        for setting, (_, enough) in short.items():
            db.close()
            cluster.restart()
            db.sql("CREATE EXTENSION IF NOT EXISTS dynamo")
            with pytest.raises(psycopg.Error, match=setting):
                db.sql("SELECT dynamo_add_region('west', %s)", f"host={cluster.data}")
            cluster.configure({setting: enough})
