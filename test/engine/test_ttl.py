"""Time to live: which items go, and what must not stop them."""

import time

import pytest

from cluster import stream_settings
from harness import Database, wait_until
from harness.errors import refused
from harness.streams import streamed_table
from harness.tables import create_table, table_request
from harness.values import B, N, S

YEAR = 365 * 86400
PAST = int(time.time()) - 1000
FUTURE = PAST + 100_000
FAST = {"dynamo.ttl_interval": "20ms"}


def set_setting(db, name, value):
    db.sql(f"ALTER SYSTEM SET {name} = {value}")
    db.sql("SELECT pg_reload_conf()")


@pytest.fixture(scope="module", autouse=True)
def sweep_often(module_db):
    set_setting(module_db, "dynamo.ttl_interval", 20)
    yield
    set_setting(module_db, "dynamo.ttl_interval", "DEFAULT")


def set_ttl(table, enabled=True, attribute="ttl"):
    wanted = {"Enabled": enabled, "AttributeName": attribute}
    reply = table.call("UpdateTimeToLive", TimeToLiveSpecification=wanted)
    assert reply == {"TimeToLiveSpecification": wanted}


def status(table):
    return table.call("DescribeTimeToLive")["TimeToLiveDescription"]["TimeToLiveStatus"]


def ids(table):
    return {int(item["id"]["N"]) for item in table.scan(projection="id")}


def make(db, times, name="Things", **members):
    table = create_table(db, name, {"id": "N"}, **members)
    table.load({"id": N(i), "ttl": N(at)} for i, at in enumerate(times))
    return table


def make_large(db, expired):
    """Too large to be indexed within the request. The first items have expired."""
    table = create_table(db, "Things", {"id": "N"})
    table.load(
        {"id": N(i), "ttl": N(PAST if i < expired else FUTURE), "text": S("x" * 1000)}
        for i in range(1500)
    )
    return table


def error_of(db, name="Things"):
    return db.value("SELECT error FROM dynamo_ttl_status WHERE table_name = %s", name) or ""


def indexes(db):
    return db.sql(
        """SELECT indexrelid::regclass::text FROM pg_index
           WHERE indexrelid::regclass::text LIKE '%#ttl%' ORDER BY 1"""
    )


def add_trigger(db, body, when="BEFORE"):
    db.sql(f"CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body}; END $$")
    db.sql(f'CREATE TRIGGER t {when} DELETE ON dynamo."Things" FOR EACH ROW EXECUTE FUNCTION f()')


def await_rounds(db, name="Marker"):
    """Returns once a whole round has started and ended."""
    marker = make(db, [], name)
    set_ttl(marker)
    for _ in range(2):
        marker.put({"id": N(0), "ttl": N(PAST)})
        wait_until(lambda: not ids(marker))


def test_only_numbers_of_the_last_five_years_expire(db):
    staying = [N(FUTURE), N(PAST * 1000), N(PAST - 5.1 * YEAR), N(0), N(-1), N("9e125")]
    staying += [S(str(PAST)), {"NS": [str(PAST)]}, {"NULL": True}, {"M": {"N": N(PAST)}}]
    going = [N(PAST), N(f"{PAST}.5"), N(PAST - 4.9 * YEAR), N(time.time() + 0.5)]
    name = 'it\'s \\ "é" %s' + "x" * 240
    table = create_table(db, "Things", {"id": "N"})
    table.load({"id": N(i), name: value} for i, value in enumerate(staying + going))
    table.put({"id": N(-1), "ttl": N(PAST)})

    set_ttl(table, attribute=name)
    assert table.call("DescribeTimeToLive") == {
        "TimeToLiveDescription": {"TimeToLiveStatus": "ENABLED", "AttributeName": name}
    }
    wait_until(lambda: ids(table) == set(range(-1, len(staying))))


def test_changes(db):
    table = make(db, [])
    with refused("already disabled"):
        set_ttl(table, False)
    set_ttl(table)
    with refused("already enabled"):
        set_ttl(table)
    with refused("current AttributeName is ttl"):
        set_ttl(table, False, "other")

    set_ttl(table, False)
    assert (status(table), indexes(db)) == ("DISABLED", [])
    table.load([{"id": N(0), "ttl": N(PAST)}, {"id": N(1), "other": N(PAST)}])
    set_ttl(table, attribute="other")
    wait_until(lambda: ids(table) == {0})


def test_longest_keys_and_indexes(db):
    index = {
        "IndexName": "by_ttl",
        "KeySchema": [{"AttributeName": "ttl", "KeyType": "HASH"}],
        "Projection": {"ProjectionType": "KEYS_ONLY"},
    }
    keys = {"pk": "S", "sk": "B"}
    types = table_request("", keys | {"ttl": "N"})["AttributeDefinitions"]
    table = create_table(
        db, "L" * 255, keys, AttributeDefinitions=types, GlobalSecondaryIndexes=[index]
    )
    table.load(
        {"pk": S("aB"[i % 2] * 2048), "sk": B(i.to_bytes(2, "big") * 512), "ttl": N(PAST)}
        for i in range(450)
    )
    set_ttl(table)
    wait_until(lambda: table.scan() == [] and table.scan(IndexName="by_ttl") == [])


def test_the_table_is_not_scanned(db):
    table = make_large(db, 10)
    set_ttl(table)
    totals = """SELECT sum(n_tup_del), sum(idx_scan), sum(seq_tup_read + idx_tup_fetch)
                FROM pg_stat_user_tables WHERE relname LIKE 'Things#%'"""
    wait_until(lambda: db.sql(totals)[0][0] == 10)
    [(_, scans, rows)] = db.sql(totals)
    wait_until(lambda: db.sql(totals)[0][1] > scans + 40)

    # The builder's two reads of the table may be reported late.
    assert db.sql(totals)[0][2] - rows < 3 * 1500


def test_item_extended_during_the_sweep_survives(db):
    """The sweep is held inside its first batch, before the item's batch is read."""
    table = make(db, [PAST + i for i in range(500)])
    db.sql("CREATE SEQUENCE reached")
    db.sql("CREATE TABLE go ()")
    add_trigger(
        db,
        """PERFORM nextval('reached');
           WHILE NOT EXISTS (SELECT FROM go) LOOP PERFORM pg_sleep(0.005); END LOOP;
           RETURN OLD""",
    )
    set_ttl(table)
    wait_until(lambda: db.value("SELECT is_called FROM reached"))

    extend = {"update": "SET #t = :t", "names": {"#t": "ttl"}, "values": {":t": N(FUTURE)}}
    table.update({"id": N(300)}, **extend)
    slow = db.connect(autocommit=False)
    table.on(slow).update({"id": N(301)}, **extend)
    undone = db.connect(autocommit=False)
    table.on(undone).update({"id": N(302)}, **extend)
    db.sql("INSERT INTO go DEFAULT VALUES")

    wait_until(lambda: ids(table) == {300, 301, 302})
    slow.commit()
    undone.rollback()
    wait_until(lambda: ids(table) == {300, 301})
    await_rounds(db)
    assert (ids(table), error_of(db)) == ({300, 301}, "")


def test_item_extended_within_its_own_batch_survives(db):
    table = make(db, [PAST, PAST + 1, PAST + 2])
    add_trigger(
        db,
        f"""UPDATE dynamo."Things" SET item = jsonb_set(item, '{{ttl,N}}', '"{FUTURE}"')
            WHERE pk = 1 AND OLD.pk = 0; RETURN OLD""",
    )
    set_ttl(table)
    wait_until(lambda: ids(table) == {1})


def test_no_acknowledged_extension_is_lost(db):
    table = make(db, [PAST] * 3000)
    set_ttl(table)
    extended = set()

    def extend_some():
        rows = db.sql(
            f"""UPDATE dynamo."Things" SET item = jsonb_set(item, '{{ttl,N}}', '"{FUTURE}"')
                WHERE pk = (SELECT pk FROM dynamo."Things" WHERE item #>> '{{ttl,N}}' = '{PAST}'
                            ORDER BY pk OFFSET 150 LIMIT 1) RETURNING pk"""
        )
        extended.update(int(pk) for [pk] in rows)
        return ids(table) <= extended if not rows else False

    wait_until(extend_some)
    assert ids(table) == extended


@pytest.mark.parametrize("timing", ["", "DEFERRABLE INITIALLY DEFERRED"], ids=["now", "deferred"])
def test_referenced_items_hold_up_nothing(db, timing):
    table = make(db, [PAST] * 400)
    db.sql(f'CREATE TABLE child (id numeric REFERENCES dynamo."Things" {timing})')
    db.sql("INSERT INTO child VALUES (0), (1), (399)")
    set_ttl(table)
    wait_until(lambda: ids(table) == {0, 1, 399})
    wait_until(lambda: db.value("SELECT retry_at FROM dynamo_ttl_status"))
    assert "foreign key" in error_of(db)

    db.sql("DELETE FROM child")
    hurry = "UPDATE dynamo_internal.ttl_retries SET retry_at = 0"
    wait_until(lambda: db.sql(hurry) or not ids(table))
    wait_until(lambda: error_of(db) == "")


def test_kept_items_wait_for_their_retry(db):
    table = make(db, [PAST] * 3)
    db.sql("CREATE SEQUENCE tries")
    add_trigger(
        db,
        """IF OLD.pk <> 0 THEN RETURN OLD; END IF;
           PERFORM nextval('tries'), pg_sleep(0.1); RETURN NULL""",
    )
    set_ttl(table)
    wait_until(lambda: db.value("SELECT retry_at FROM dynamo_ttl_status"))
    assert (ids(table), error_of(db)) == ({0}, "a trigger or a rule kept an expired item")

    tries = db.value("SELECT last_value FROM tries")
    table.put({"id": N(9), "ttl": N(time.time() + 0.2)})
    wait_until(lambda: ids(table) == {0})
    assert db.value("SELECT last_value FROM tries") == tries


def test_locked_table_holds_up_no_other(db):
    table = make(db, [time.time() + 0.5])
    set_ttl(table)
    holder = db.connect(autocommit=False)
    holder.execute('LOCK dynamo."Things"')
    await_rounds(db)
    wait_until(lambda: "lock timeout" in error_of(db))
    holder.rollback()
    wait_until(lambda: not ids(table) and not error_of(db))


def test_runs_as_the_owner_past_forced_policies(db):
    table = make(db, [PAST])
    db.sql("CREATE TABLE seen (who name, session name)")
    db.sql("GRANT INSERT ON seen TO pg_monitor")
    add_trigger(db, "INSERT INTO seen VALUES (current_user, session_user); RETURN NULL", "AFTER")
    db.sql('ALTER TABLE dynamo."Things" OWNER TO pg_monitor')
    db.sql('ALTER TABLE dynamo."Things" ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY')

    other = db.connect()
    other.execute("SET ROLE pg_read_all_data")
    with refused("must be owner", "42501"):
        set_ttl(table.on(other))
    other.execute("SET ROLE pg_monitor")
    set_ttl(table.on(other))
    assert wait_until(lambda: db.sql("SELECT * FROM seen")) == [("pg_monitor", "pg_monitor")]


def test_stream_tells_expiry_from_deletion(make_cluster):
    db = Database(make_cluster(FAST | stream_settings()))
    db.sql("CREATE EXTENSION dynamo")
    table, stream = streamed_table(db, "Things", {"id": "N"})
    table.put({"id": N(0)})
    table.delete({"id": N(0)})
    table.put({"id": N(1), "ttl": N(PAST)})
    set_ttl(table)
    service = {"Type": "Service", "PrincipalId": "dynamodb.amazonaws.com"}
    assert [record.get("userIdentity") for record in stream.take(4)] == [None] * 3 + [service]
    db.close()


def test_a_trigger_cannot_borrow_the_service_identity(make_cluster):
    db = Database(make_cluster(FAST | stream_settings()))
    db.sql("CREATE EXTENSION dynamo")
    table, stream = streamed_table(db, "Things", {"id": "N"})
    table.put({"id": N(0)})
    table.put({"id": N(1), "ttl": N(PAST)})
    add_trigger(db, 'DELETE FROM dynamo."Things" WHERE pk = OLD.pk - 1; RETURN OLD')
    set_ttl(table)
    removals = stream.take(4)[2:]
    by_service = {r["dynamodb"]["Keys"]["id"]["N"]: "userIdentity" in r for r in removals}
    assert by_service == {"0": False, "1": True}
    db.close()


def test_table_replaced_in_mid_pass(db):
    table = create_table(db, "Things", {"id": "S"})
    table.load({"id": S(f"text {i}"), "ttl": N(PAST)} for i in range(500))
    add_trigger(db, "PERFORM pg_sleep(0.01); RETURN OLD")
    set_ttl(table)
    wait_until(lambda: len(table.scan()) < 500)
    with db.connection.transaction():
        table.call("DeleteTable")
        set_ttl(make(db, [PAST, FUTURE]))
    wait_until(lambda: ids(table) == {1})


def test_the_sweep_can_be_paused(db):
    set_setting(db, "dynamo.ttl_sweep", "off")
    try:
        wait_until(lambda: db.value("SHOW dynamo.ttl_sweep") == "off")
        table = make_large(db, 1500)
        set_ttl(table)
        wait_until(lambda: status(table) == "ENABLED")
        db.sql(f"DROP INDEX {indexes(db)[0][0]}")
        wait_until(lambda: status(table) == "ENABLED")  # so a round has run
        assert len(ids(table)) == 1500
    finally:
        set_setting(db, "dynamo.ttl_sweep", "DEFAULT")
    wait_until(lambda: not ids(table))


def builder_pid(db):
    """Once it is waiting for an older transaction."""
    query = """SELECT pid FROM pg_stat_activity WHERE datname = current_database()
               AND application_name = 'dynamo ttl indexes' AND wait_event = 'virtualxid'"""
    return wait_until(lambda: db.sql(query))[0][0]


@pytest.mark.parametrize("interruption", ["pg_cancel_backend", "pg_terminate_backend"])
def test_interrupted_build_starts_again(db, interruption):
    table = make_large(db, 1000)
    writer = db.connect(autocommit=False)
    table.on(writer).load({"id": N(-i), "ttl": N(PAST)} for i in range(1, 20))
    set_ttl(table)
    db.sql(f"SELECT {interruption}(%s)", builder_pid(db))
    assert status(table) == "ENABLING"
    writer.commit()
    wait_until(lambda: ids(table) == set(range(1000, 1500)))
    assert (status(table), len(indexes(db))) == ("ENABLED", 4)
    wait_until(lambda: error_of(db) == "")


def test_build_makes_way_for_deleting_its_own_table(db):
    table = make_large(db, 0)
    old_snapshot = db.connect(autocommit=False)
    old_snapshot.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
    old_snapshot.execute("SELECT 1")
    set_ttl(table)
    pid = builder_pid(db)

    db.sql("SET lock_timeout = '5s'")
    make(db, [], "Other").call("DeleteTable")
    assert builder_pid(db) == pid
    table.call("DeleteTable")
    assert indexes(db) == []


def test_build_makes_way_for_drop_database(db):
    db.sql("CREATE DATABASE ttl_doomed")
    doomed = Database(db.cluster, "ttl_doomed")
    doomed.sql("CREATE EXTENSION dynamo")
    table = make_large(doomed, 0)

    # The build stops at its start, so no session need stay in the database to hold it up.
    doomed.sql(
        """CREATE FUNCTION stall() RETURNS event_trigger LANGUAGE plpgsql
               AS 'BEGIN PERFORM pg_sleep(60); END';
           CREATE EVENT TRIGGER stall ON ddl_command_start WHEN TAG IN ('CREATE INDEX')
               EXECUTE FUNCTION stall()"""
    )
    set_ttl(table)
    doomed.close()
    stalled = "SELECT FROM pg_stat_activity WHERE datname = 'ttl_doomed' AND wait_event = 'PgSleep'"
    wait_until(lambda: db.value(f"SELECT EXISTS ({stalled})"))
    db.sql("DROP DATABASE ttl_doomed")


def test_large_table_over_http_under_writes(make_endpoint):
    endpoint = make_endpoint(FAST)
    db, client = endpoint.db, endpoint.client()
    table = make_large(db, 100)
    db.sql('ALTER TABLE dynamo."Things" OWNER TO app')

    def change(enabled):
        wanted = {"Enabled": enabled, "AttributeName": "ttl"}
        client.update_time_to_live(TableName="Things", TimeToLiveSpecification=wanted)

    writer = db.connect(autocommit=False)
    table.on(writer).load({"id": N(-i)} for i in range(1, 20))
    change(True)
    builder_pid(db)
    for i in range(2000, 2020):
        client.put_item(TableName="Things", Item={"id": N(i), "ttl": N(PAST)})
    change(False)
    with pytest.raises(client.exceptions.ClientError, match="multiple times"):
        change(True)
    assert status(table) == "DISABLING"

    writer.rollback()
    wait_until(lambda: status(table) == "DISABLED")
    assert (indexes(db), len(ids(table))) == ([], 1520)
    change(True)
    wait_until(lambda: ids(table) == set(range(100, 1500)))


def test_sweeps_resume_after_a_crash(make_cluster):
    db = Database(make_cluster(FAST))
    db.sql("CREATE EXTENSION dynamo")
    set_ttl(make(db, [time.time() + 1, FUTURE]))
    db.close()
    db.cluster.stop("immediate")
    db.cluster.start()
    wait_until(lambda: db.sql('SELECT pk FROM dynamo."Things"') == [(1,)])
    db.close()


@pytest.fixture
def dump(db, tmp_path):
    """Of a table whose expired item is still there, and has a row that depends on it."""
    table = make(db, [PAST, FUTURE])
    db.sql('CREATE TABLE child (id numeric REFERENCES dynamo."Things" ON DELETE CASCADE)')
    db.sql("INSERT INTO child VALUES (0), (1)")
    holder = db.connect(autocommit=False)
    holder.execute('SELECT FROM dynamo."Things" FOR KEY SHARE')
    set_ttl(table)
    db.run("pg_dump", "--format=custom", f"--file={tmp_path / 'dump'}")
    holder.rollback()
    return tmp_path / "dump"


def check_restored(db, source):
    wait_until(lambda: db.sql("SELECT id FROM child") == [(1,)])
    assert db.sql('SELECT pk FROM dynamo."Things"') == [(1,)]
    assert indexes(db) == indexes(source)
    wait_until(lambda: error_of(db) == "")


def test_parallel_restore(db, dump, empty_db):
    empty_db.run("pg_restore", "--exit-on-error", "--jobs=3", f"--dbname={empty_db.name}", dump)
    check_restored(empty_db, db)


def test_nothing_expires_before_foreign_keys_are_restored(db, dump, empty_db):
    options = ["--section=pre-data", "--section=data", f"--dbname={empty_db.name}"]
    empty_db.run("pg_restore", "--exit-on-error", *options, dump)
    wait_until(lambda: "being restored" in error_of(empty_db))

    script = db.run("pg_restore", "--section=post-data", "--file=-", dump)
    script = "\n".join(line for line in script.splitlines() if not line.startswith("\\"))
    before, marker, after = script.partition("ALTER TABLE ONLY public.child")
    assert "FOREIGN KEY" in after
    session = empty_db.connect()
    session.execute(before)
    await_rounds(empty_db)
    assert "still connected" in error_of(empty_db)
    session.execute(marker + after)
    session.close()

    empty_db.call("DeleteTable", {"TableName": "Marker"})
    check_restored(empty_db, db)
