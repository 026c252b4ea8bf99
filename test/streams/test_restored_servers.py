"""A server that is restored from a backup contacts nobody until it is released."""

import contextlib

import pytest

from cluster import temporary_cluster
from harness import Database, wait_until
from harness.check import problems
from harness.database import rows
from harness.endpoint import AccessKey
from harness.errors import refused
from harness.policies import DENIED
from harness.recovery import base_backup, recover
from harness.regions import QUICK, replicate, running_world
from harness.remote import Reply, create_server, running_proxy
from harness.tables import create_table
from regions.items import KEYS, item
from streams.subscribers import new_reader, posted, prepare, put, settle, shown, subscribe

KEEP_WAL = {"wal_keep_size": "256MB", "wal_retrieve_retry_interval": "100ms"}
HOLD = "on hold"
LOGGED = 'on hold in database "postgres"'
HELD_JOBS = f"SELECT count(*) FROM dynamo_jobs WHERE status = 'RUNNING' AND error ~ '{HOLD}'"


def is_held(db):
    return any(problem.startswith("hold warning") for problem in problems(db))


@pytest.fixture(scope="module")
def live(make_module_cluster):
    with contextlib.closing(Database(make_module_cluster(KEEP_WAL))) as db:
        db.sql("CREATE EXTENSION dynamo")
        prepare(db)
        yield db


def test_copy_recovered_to_a_target_calls_nobody_until_released(live, hook, server_folder):
    hook.statuses += [503] * 1000
    with running_proxy("") as s3, base_backup(live.cluster) as copy:
        s3.intercept = lambda _: Reply(503)
        create_server(live, "s3", s3.url, AccessKey("id", "secret"), max_attempts="1")
        subscribe(live, url=hook.url)
        put(live, "a")
        wait_until(lambda: hook.posts)
        with live.connection.transaction():
            live.sql("SELECT dynamo_import('Orders', 's3://bucket/in/', background => true)")
            live.sql("SELECT dynamo_export('Orders', %s, background => true)", str(server_folder))
            xid = live.value("SELECT pg_current_xact_id()::text")
        live.sql("SELECT dynamo_unsubscribe('Orders', 'keep')")
        wait_until(lambda: live.sql("SELECT FROM dynamo_jobs WHERE status = 'COMPLETED'"))
        live.sql("SELECT dynamo_cancel_job(job_id) FROM dynamo_jobs WHERE kind = 'import'")
        live.sql("""SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity
                    WHERE application_name IN ('dynamo jobs', 'dynamo subscriptions')""")
        hook.statuses.clear()
        hook.posts.clear()
        s3.seen.clear()

        recover(copy, live, {"recovery_target_xid": xid})
        with contextlib.closing(Database(copy)) as db:
            for start in (1, 2):
                wait_until(lambda: hook.posts or s3.seen or db.value(HELD_JOBS) == 2)
                assert (hook.posts, s3.seen) == ([], [])
                assert shown(db, "status") == "HELD"
                assert is_held(db)
                with refused(HOLD, "08001"):
                    settle(db)
                wait_until(lambda start=start: copy.log.read_text().count(LOGGED) == start)
                db.close()
                copy.restart()

            _, reader = new_reader(db)
            with refused("permission denied", DENIED):
                rows(reader, "SELECT dynamo_release_hold()")
            with temporary_cluster() as standby, contextlib.closing(Database(standby)) as heir:
                standby.create_standby(copy)
                standby.configure({"recovery_target_xid": ""})
                standby.start()
                assert is_held(heir)
                assert (hook.posts, s3.seen) == ([], [])

                db.sql("SELECT dynamo_release_hold()")
                wait_until(lambda: posted(hook) == ["a"] and s3.seen)
                wait_until(lambda: not is_held(heir))
                standby.promote()
                assert not is_held(db)
                assert not is_held(heir)


@pytest.mark.parametrize("way", ["whole archive", "no signal file", "standby with a target"])
def test_other_restores_are_held(live, way):
    with base_backup(live.cluster) as copy, contextlib.closing(Database(copy)) as db:
        live.sql("SELECT pg_create_restore_point('here')")
        if way == "whole archive":
            recover(copy, live, {})
        elif way == "no signal file":
            copy.start()
        else:
            recover(copy, live, {"recovery_target_name": "here"}, signal="standby")
        assert is_held(db)

        db.sql("CREATE DATABASE fresh")
        with contextlib.closing(Database(copy, "fresh")) as fresh:
            fresh.sql("CREATE EXTENSION dynamo")
            assert not is_held(fresh)


def test_failover_goes_on_by_itself(live, hook):
    hook.statuses += [503] * 1000
    subscribe(live, "failover", url=hook.url)
    put(live, "z")
    wait_until(lambda: hook.posts)
    with base_backup(live.cluster) as standby, contextlib.closing(Database(standby)) as db:
        live.sql("SELECT dynamo_unsubscribe('Orders', 'failover')")
        hook.statuses.clear()
        (standby.data / "standby.signal").touch()
        standby.start()
        standby.promote()
        wait_until(lambda: shown(db, "delivered_at", "failover"))
        assert not is_held(db)


def test_copy_leaves_a_regions_feed_to_the_live_server():
    with running_world(dict.fromkeys(["east", "west"], {**QUICK, **KEEP_WAL})) as world:
        east, west = world.regions
        table = create_table(east, "Global", KEYS)
        replicate(table, east, west)
        with base_backup(east.cluster) as copy, contextlib.closing(Database(copy)) as db:
            east.sql("SELECT pg_create_restore_point('here')")
            [(subscription,)] = east.sql("SELECT subscription FROM dynamo_regions")
            east.sql(f"ALTER SUBSCRIPTION {subscription} DISABLE")
            wait_until(lambda: not west.value("SELECT sending FROM dynamo_regions"))
            west.table(table).put(item(1, "for the live server"))

            recover(copy, east, {"recovery_target_name": "here"})
            copied = table.on(db.connection)
            wait_until(lambda: copied.scan() or copy.log.read_text().count(f"is {HOLD},") > 1)
            assert copied.scan() == []
            assert HOLD in db.value("SELECT error FROM dynamo_regions")
            assert HOLD in db.value("SELECT error FROM dynamo_replica_status")
            assert db.sql("SELECT FROM pg_replication_slots") == []

            east.close()
            east.cluster.stop()
            world.relays[east, west].target = copy
            db.sql("SELECT dynamo_release_hold()")
            wait_until(lambda: copied.scan() == [item(1, "for the live server")])
