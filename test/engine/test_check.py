"""dynamo_check() finds each fault that it knows, and none in a healthy server."""

import contextlib
import shutil
import socket

from cluster import stream_settings
from harness import wait_until
from harness.check import problems, wait_for_health, wait_for_problem
from harness.database import rows
from harness.endpoint import HOST, free_port
from harness.errors import refused
from harness.indexes import (
    BY_GROUP,
    attach_trigger,
    create_indexed,
    frozen,
    grouped,
    index_relation,
)
from harness.internals import INDEX_QUEUE, set_stored_format, stored_format
from harness.regions import replicate, running_world
from harness.standbys import paused, pids, replay
from harness.streams import specification, streamed_table
from harness.tables import create_table
from harness.values import N, S

SECRET = "hunter2"


def reload(db, settings):
    db.cluster.configure(settings)
    db.sql("SELECT pg_reload_conf()")


def restart(db, settings):
    db.close()
    db.cluster.configure(settings)
    db.cluster.restart()


def statuses(db):
    return dict(db.sql("SELECT subject, status FROM dynamo_check()"))


def expire_by(table, attribute):
    wanted = {"Enabled": True, "AttributeName": attribute}
    table.call("UpdateTimeToLive", TimeToLiveSpecification=wanted)


def assert_no_secret(db):
    assert SECRET not in str(db.sql("SELECT * FROM dynamo_check()"))


def test_stock_server(make_db):
    db = make_db({"fsync": "on", "wal_level": "replica"})
    wait_until(lambda: not problems(db))
    basics = dict.fromkeys(["version", "settings", "durability", "autovacuum", "workers"], "ok")
    assert statuses(db) == basics | {"endpoint": "note", "streams": "note"}
    assert "wal_level" in db.value("SELECT finding FROM dynamo_check() WHERE subject = 'streams'")

    harms = {"fsync": "durability", "full_page_writes": "durability", "autovacuum": "autovacuum"}
    harms |= {"synchronous_commit": "durability", "track_counts": "autovacuum"}
    for name, subject in harms.items():
        reload(db, {name: "off"})
        wait_for_problem(db, f"{subject} warning: {name} is off")
        assert len(problems(db)) == 1
        reload(db, {name: "on"})

    reload(db, {"dynamo.http_port": free_port()})
    wait_for_problem(db, "settings warning: a change of dynamo.http_port")
    db.sql("ALTER SYSTEM SET shared_preload_libraries = '$libdir/dynamo', citus")
    assert "citus error" in problems(db)[0] and "not load dynamo" not in str(problems(db))
    db.sql("ALTER SYSTEM SET shared_preload_libraries = dynamo_other")
    assert problems(db)[0] == "settings error: the next start will not load dynamo"


def test_every_feature_in_good_health_and_on_a_standby(make_db):
    db = make_db({"dynamo.http_port": free_port()})
    table = create_indexed(db, "Things", {"id": "N"}, BY_GROUP)
    table.call("UpdateTable", StreamSpecification=specification())
    expire_by(table, "expires")
    db.sql("CREATE FUNCTION consume(jsonb) RETURNS int RETURN 1")
    db.sql("SELECT dynamo_subscribe('Things', 'all', 'consume')")
    table.put(grouped(1))
    reload(db, {"fsync": "on"})
    wait_until(lambda: set(statuses(db).values()) == {"ok"})
    assert {"endpoint", "indexes", "streams", "subscriptions", "time to live"} < set(statuses(db))

    db.sql("CREATE ROLE watcher LOGIN IN ROLE pg_monitor; CREATE ROLE nobody LOGIN")
    db.sql("GRANT pg_read_all_data TO nobody")
    query = "SELECT * FROM dynamo_check()"
    assert rows(db.connect("watcher"), query) == db.sql(query)
    for forbidden in [query, "TABLE dynamo_internal.findings"]:
        with refused("permission denied", "42501"):
            rows(db.connect("nobody"), forbidden)

    standby = make_db({"fsync": "on", "dynamo.http_port": free_port()}, db.cluster)
    replay(db, standby)
    expected = ["streams warning: streams would break if this standby were promoted"]
    wait_until(lambda: problems(standby) == expected)


def test_version(db):
    def findings_at(version):
        db.sql("UPDATE pg_extension SET extversion = %s WHERE extname = 'dynamo'", version)
        return db.sql("SELECT status, advice FROM dynamo_check() WHERE subject = 'version'")

    [(status, advice)] = findings_at("0.10")
    assert status == "note" and "Restart the server" in advice
    assert findings_at("100.0") == [("error", "Install version 100.0 or later, and restart.")]

    set_stored_format(db, stored_format(db) + 1)
    with refused("stored format", "ZD906"):
        statuses(db)


def test_endpoint(make_db):
    with socket.create_server((HOST, port := free_port())):
        db = make_db({"dynamo.http_port": port})
        wait_until(lambda: "could not listen" in db.cluster.log.read_text())
        assert f"endpoint error: 0 of 2 HTTP workers are serving port {port}" in problems(db)
    wait_for_health(db, "endpoint")

    reload(db, {"dynamo.http_trust_role": "postgres"})
    wait_for_problem(db, "endpoint warning: every request runs as postgres")

    restart(db, {"dynamo.http_trust_role": "", "dynamo.http_database": "other"})
    wait_for_problem(db, "endpoint error: database other is missing")
    db.sql("CREATE DATABASE other")
    query = "SELECT status, finding FROM dynamo_check() WHERE subject = 'endpoint'"
    wait_until(lambda: db.sql(query) == [("note", "the endpoint serves database other")])


@contextlib.contextmanager
def stopped(db, worker):
    """Ends a worker, and keeps the launcher from starting another."""
    [launcher] = pids(db, "dynamo launcher")
    at_rest = """SELECT 1 FROM pg_stat_activity launcher, pg_stat_activity worker
                 WHERE launcher.pid = %s AND launcher.wait_event_type = 'Extension'
                   AND worker.application_name = %s AND worker.wait_event_type = 'Extension'"""

    # A busy launcher may hold a lock that the worker needs to leave, or be replacing it.
    def pause_at_rest(stack):
        stack.close()
        wait_until(lambda: db.sql(at_rest, launcher, worker))
        stack.enter_context(paused([launcher]))
        return db.sql(at_rest, launcher, worker)

    with contextlib.ExitStack() as stack:
        wait_until(lambda: pause_at_rest(stack))
        for pid in pids(db, worker):
            db.sql("SELECT pg_terminate_backend(%s)", pid)
        yield


def test_shortage_of_workers(make_db):
    db = make_db({"dynamo.http_port": free_port(), "max_worker_processes": 1})
    assert {
        "workers error: max_worker_processes is 1, but 7 are needed",
        "workers error: dynamo launcher is not running",
        "endpoint error: the flusher is not running, so no write is acknowledged",
    } < set(problems(db))

    restart(db, {"max_worker_processes": 5})
    wait_for_problem(db, "workers warning: dynamo upkeep has waited")
    restart(db, {"max_worker_processes": 7})
    wait_for_health(db, "workers")
    wait_for_problem(db, "endpoint warning: dynamo.http_executors is only 2")


def test_streams(make_db):
    db = make_db({"max_replication_slots": 1, "max_wal_size": "32MB", "min_wal_size": "32MB"})
    query = "SELECT finding FROM dynamo_check() WHERE subject = 'streams'"
    db.sql("SELECT pg_create_physical_replication_slot('other')")
    assert "max_replication_slots" in db.value(query)
    db.sql("SELECT pg_drop_replication_slot('other')")
    streamed_table(db, "Things")
    wait_for_health(db, "streams")

    if allowed := stream_settings().get("output_plugin_libraries"):
        reload(db, {"output_plugin_libraries": "pgoutput"})
        wait_for_problem(db, "streams error: Streams need dynamo in")
        reload(db, {"output_plugin_libraries": allowed})

    with stopped(db, "dynamo stream"):
        wait_for_problem(db, "workers error: dynamo stream is not running")
        for _ in range(4):
            db.sql("SELECT pg_logical_emit_message(false, 'filler', ''), pg_switch_wal()")
        wait_for_problem(db, "streams warning: slot dynamo_")
        db.sql("SELECT pg_drop_replication_slot(slot_name) FROM dynamo_stream_slot")
    wait_for_problem(db, "streams warning: a stream of table Things broke")


def test_indexes(db):
    table = create_indexed(db, "Things", {"id": "N"}, BY_GROUP)
    with frozen(db, table, BY_GROUP):
        table.put(grouped(1))
        db.sql(f"UPDATE {INDEX_QUEUE} SET queued_at = now() - interval '2 min'")
        assert "indexes warning: index by_group of table Things is over" in str(problems(db))
    wait_for_health(db, "indexes")

    attach_trigger(db, index_relation(db, table, BY_GROUP), f"RAISE '{SECRET}'")
    table.put(grouped(2))
    wait_for_problem(db, "indexes error: index by_group of table Things is failing")
    assert_no_secret(db)


def test_time_to_live_and_splits(make_db):
    db = make_db({"dynamo.ttl_interval": "100ms"})
    table = create_table(db, "Things", {"id": "S"})
    table.put({"id": S("a"), "at": N(db.value("SELECT extract(epoch FROM now())::int - 9"))})
    db.sql("""CREATE TABLE uses (id text REFERENCES dynamo."Things");
              INSERT INTO uses VALUES ('a')""")
    expire_by(table, "at")
    wait_for_problem(db, "time to live error: items of table Things are failing")
    reload(db, {"dynamo.ttl_sweep": "off"})
    wait_for_problem(db, "time to live warning: dynamo.ttl_sweep is off")

    db.sql("SELECT dynamo_split_table('Things')")
    wait_for_problem(db, "splits warning: a split of table Things is blocked")


def test_subscriptions(db):
    table, _ = streamed_table(db, "Things")
    url = f"http://{HOST}:{free_port()}/{SECRET}"
    db.sql("SELECT dynamo_subscribe('Things', 'hook', url => %s)", url)
    table.put({"id": S("a")})
    wait_for_problem(db, "subscriptions warning: subscription hook of table Things is RETRYING")
    assert_no_secret(db)

    db.sql("CREATE ROLE check_reader LOGIN; CREATE FUNCTION consume(jsonb) RETURNS int RETURN 1")
    db.sql("SELECT dynamo_grant_stream('Things', 'check_reader')")
    with db.connect("check_reader") as reader:
        reader.execute("SELECT dynamo_subscribe('Things', 'orphan', 'consume')")
    db.sql("DROP ROLE check_reader")
    wait_for_problem(db, "subscriptions error: subscription orphan of table Things is BROKEN")

    db.sql("SELECT dynamo_subscribe('Things', 'late', 'consume')")
    table.call("UpdateTable", StreamSpecification={"StreamEnabled": False})
    wait_for_problem(db, "subscriptions warning: subscription late of table Things is ENDED")


def test_regions():
    with running_world({name: {"fsync": "off"} for name in ["east", "west"]}) as world:
        east, west = world.regions
        table = create_table(east, "Things", {"id": "S"})
        replicate(table, east, west)
        wait_for_health(east, "regions")
        wait_for_health(east, "workers")

        east.sql("""ALTER TABLE dynamo."Things" ADD CHECK (pk <> 'bad')""")
        west.table(table).put({"id": S("bad")})
        wait_for_problem(east, "regions error: replication of table Things with region west")

        east.reconfigure({"max_wal_size": "32MB"})
        with world.isolate(east):
            wait_for_problem(east, "regions warning: region west is not fetching")
            wait_for_problem(east, "regions warning: changes are not arriving from region west")
            for _ in range(4):
                east.sql("SELECT pg_logical_emit_message(false, 'filler', ''), pg_switch_wal()")
            wait_for_problem(east, "regions warning: slot dynamo_region_east_to_west keeps")

            with stopped(east, "dynamo regions"):
                wait_for_problem(east, "workers error: dynamo regions is not running")


def test_region_without_a_slot(make_db):
    db = make_db()
    db.sql("SELECT dynamo_add_region('west', %s)", f"host=/nonexistent password={SECRET}")
    wait_until(lambda: db.sql("SELECT FROM dynamo_regions WHERE retained_bytes IS NOT NULL"))
    db.close()
    db.cluster.stop()
    for slot in (db.cluster.data / "pg_replslot").iterdir():
        shutil.rmtree(slot)
    db.cluster.configure({"wal_level": "replica"})
    db.cluster.start()
    wait_for_problem(db, "regions error: wal_level is not logical")
    wait_for_problem(db, "regions error: there is no slot for region west")
    assert_no_secret(db)
