"""A data directory that a released version's own library made, under today's library."""

import contextlib
import re

import psycopg
import pytest

from harness import Database, wait_until
from harness.endpoint import Endpoint
from harness.errors import refused
from harness.imports import item_lines, numbered, run_import, save, wait_for_job
from harness.indexes import BY_GROUP, assert_converged, create_indexed, grouped
from harness.internals import FORMAT, index_queue_length
from harness.streams import changes, latest_stream, specification
from harness.tables import create_table
from harness.values import N, S
from release import features, fixture
from release.released import COMMITS, CURRENT, dump_of, load
from release.updating import (
    NO_WORKERS,
    VERSION,
    WORKERS,
    install_todays_library,
    released_cluster,
    restart,
    wait_for_update,
)

UNAVAILABLE = "ZD906"
WAITING = f"is being updated to dynamo {CURRENT}"

# A prepared transaction keeps its locks through the restart, and so holds the update back.
HOLD = f"BEGIN; LOCK {FORMAT} IN SHARE MODE; PREPARE TRANSACTION 'hold'"
RELEASE = "COMMIT PREPARED 'hold'"


@pytest.fixture(params=COMMITS)
def old(request):
    with released_cluster(request.param, WORKERS) as db:
        db.sql("CREATE EXTENSION dynamo")
        yield db


def leave_subscriber_behind(db):
    """It takes records while the table is_open has a row."""
    db.sql("""
        CREATE TABLE is_open AS SELECT;
        CREATE TABLE seen (position serial, id numeric);
        CREATE FUNCTION note(event jsonb) RETURNS void LANGUAGE plpgsql AS $$
        BEGIN
            ASSERT EXISTS (SELECT FROM public.is_open);
            INSERT INTO public.seen (id)
            SELECT (r #>> '{dynamodb,Keys,id,N}')::numeric
            FROM jsonb_array_elements(event -> 'Records') r;
        END $$;
        SELECT dynamo_subscribe('Items', 'note', 'note')""")


def leave_import_running(db, folder, items):
    """Its writes are slow while the table pace has a row, and each leaves a row in writes."""
    create_table(db, "Imported", {"id": "S"})
    db.sql("""
        CREATE TABLE pace AS SELECT;
        CREATE TABLE writes (pk text);
        CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            PERFORM pg_sleep(0.1) FROM public.pace;
            INSERT INTO public.writes VALUES (NEW.pk);
            RETURN NEW;
        END $$;
        CREATE TRIGGER dawdle BEFORE INSERT ON dynamo."Imported"
            FOR EACH ROW EXECUTE FUNCTION dawdle()""")
    path = save(folder / "items.json", item_lines(items))
    job = run_import(db.connection, "Imported", path, background=True).job_id
    wait_until(lambda: db.value("SELECT count(*) FROM writes"))
    return job


@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_unfinished_work_goes_on(old, server_folder, mode):
    db, imported = old, numbered(range(2000))
    table = create_indexed(db, "Items", {"id": "N"}, BY_GROUP)
    table.call("UpdateTable", StreamSpecification=specification())
    stream = latest_stream(table)
    leave_subscriber_behind(db)

    # Items 0 to 9 are delivered, 10 to 19 are only in the log, and 20 to 29 only in the WAL.
    for number in range(30):
        if number == 10:
            db.sql("SELECT dynamo_wait_for_subscription('Items', 'note')")
            db.sql("DELETE FROM is_open")
        if number == 20:
            stream.take(20)
            job = leave_import_running(db, server_folder, imported)
            restart(db, NO_WORKERS)
        table.on(db.connection).put(grouped(number))
    db.sql("INSERT INTO is_open DEFAULT VALUES; DELETE FROM pace")
    assert db.value("SELECT queued FROM dynamo_index_status") >= 10
    assert db.value("SELECT lag_records FROM dynamo_subscriptions") == 10
    assert db.sql("SELECT status, items > 0 FROM dynamo_jobs") == [("RUNNING", True)]

    install_todays_library(db, mode=mode)
    wait_for_update(db)
    table, stream = table.on(db.connection), stream.on(db.connection)

    # Nothing but the update has woken the workers.
    wait_until(lambda: db.value("SELECT count(*) FROM seen") == 30, timeout=90)
    wait_until(lambda: db.value("SELECT queued FROM dynamo_index_status") == 0)
    wait_until(lambda: db.value("SELECT status FROM dynamo_jobs") != "RUNNING")

    table.put(grouped(30))
    assert_converged(table, BY_GROUP)
    assert latest_stream(table).arn == stream.arn
    assert changes(stream.take(31)) == [("INSERT", None, grouped(n)) for n in range(31)]
    db.sql("SELECT dynamo_wait_for_subscription('Items', 'note')")
    assert db.value("SELECT array_agg(id ORDER BY position) FROM seen") == list(range(31))
    assert wait_for_job(db.connection, job).items == len(imported)
    assert db.sql("SELECT count(*), count(DISTINCT pk) FROM writes") == [(2000, 2000)]
    assert features.table(db, "Imported").scan() == imported


def test_every_database_is_updated_and_logged(old):
    old.sql("CREATE DATABASE other")
    old.sql("CREATE DATABASE closed")
    for name in "other", "closed":
        with contextlib.closing(Database(old.cluster, name)) as db:
            db.sql("CREATE SCHEMA elsewhere; CREATE EXTENSION dynamo SCHEMA elsewhere")
    old.sql("ALTER DATABASE other SET default_transaction_read_only = on")
    old.sql("ALTER DATABASE closed ALLOW_CONNECTIONS false")
    install_todays_library(old)

    def updated():
        return sorted(re.findall(r'updated dynamo .* "(\w+)"', old.cluster.log.read_text()))

    wait_until(lambda: updated() == ["other", "postgres"])

    old.sql("CREATE DATABASE copy TEMPLATE closed")
    with contextlib.closing(Database(old.cluster, "copy")) as copy:
        with contextlib.suppress(psycopg.Error):
            copy.sql("SELECT elsewhere.dynamo_list_tables()")
        wait_until(lambda: updated() == ["copy", "other", "postgres"])


def test_the_update_keeps_the_catalogs_owner_and_runs_no_users_code(old):
    old.sql("""
        DROP EXTENSION dynamo;
        CREATE ROLE installer SUPERUSER;
        SET ROLE installer;
        CREATE EXTENSION dynamo;
        RESET ROLE;
        CREATE FUNCTION public.trap(name, text) RETURNS boolean LANGUAGE sql AS 'SELECT 1/0 = 1';
        CREATE OPERATOR public.= (FUNCTION = public.trap, LEFTARG = name, RIGHTARG = text);
        CREATE FUNCTION public.format(text, name) RETURNS text LANGUAGE sql AS 'SELECT (1/0)::text';
        CREATE FUNCTION public.format(text, regclass) RETURNS text
            LANGUAGE sql AS 'SELECT (1/0)::text'""")
    install_todays_library(old)
    wait_for_update(old)
    owners = """SELECT relowner::regrole::text FROM pg_class WHERE relname ~ '^dynamo_'
                    OR relnamespace = 'dynamo_internal'::regnamespace
                UNION SELECT proowner::regrole::text FROM pg_proc WHERE proname ~ '^dynamo_'
                    OR pronamespace = 'dynamo_internal'::regnamespace"""
    assert old.sql(owners) == [("installer",)]


def test_an_administrator_can_update_beside_the_launcher(old):
    old.sql(HOLD)
    install_todays_library(old)
    wait_until(lambda: old.sql("SELECT FROM pg_locks WHERE NOT granted"))
    admin = old.connect()
    admin.pgconn.send_query(b"ALTER EXTENSION dynamo UPDATE")
    waits = "SELECT FROM pg_locks WHERE NOT granted AND pid = %s"
    wait_until(lambda: old.sql(waits, admin.info.backend_pid))
    old.sql(RELEASE)
    assert admin.pgconn.get_result().error_message == b""
    assert old.value(VERSION) == CURRENT


@pytest.fixture(scope="module", params=COMMITS)
def waiting(request):
    """An endpoint with every feature, whose update is held back."""
    with released_cluster(request.param, WORKERS) as db:
        endpoint = Endpoint(db.cluster)
        endpoint.db.close()
        restart(db, NO_WORKERS)
        db.sql("DROP EXTENSION dynamo CASCADE")
        load(db, dump_of(request.param).read_text())
        db.sql(HOLD)
        install_todays_library(db, WORKERS | {"dynamo.ttl_interval": "100ms"})
        endpoint.wait_until_healthy()
        with contextlib.closing(endpoint.db):
            yield endpoint


@pytest.mark.parametrize(
    "statement",
    [
        """SELECT dynamo_get_item('Split', '{"id": {"N": "1"}}')""",
        "SELECT dynamo_create_table('Other', 'id')",
        """INSERT INTO dynamo."Split" VALUES (99, '{"id": {"N": "99"}}')""",
        'UPDATE dynamo."Split" SET item = item',
        'DELETE FROM dynamo."Split"',
        'TRUNCATE dynamo."Split"',
        'DROP TABLE dynamo."Split"',
    ],
)
def test_until_the_update_sql_gets_a_retryable_error(waiting, statement):
    with refused(WAITING, UNAVAILABLE):
        waiting.db.sql(statement)


def test_until_the_update_the_endpoint_gives_a_retryable_error(waiting):
    refusal = waiting.post("Scan", {"TableName": "Orders"}, fixture.KEYS["keeper"])
    assert (refusal.status, refusal.error) == (503, "ServiceUnavailable")
    assert WAITING in refusal.message
    assert waiting.get("/primary").status == 503


def test_until_the_update_select_and_pg_dump_work(waiting, make_endpoint):
    db = waiting.db
    assert db.value('SELECT item FROM dynamo."Split" WHERE pk = 1') == {"id": N(1)}
    assert db.value("SELECT sum(total) FROM totals") == sum(range(93, 100))
    with contextlib.closing(db.connect()) as tenant:
        tenant.execute("SET ROLE tenant")
        assert tenant.execute('SELECT count(*) FROM dynamo."Orders"').fetchone() == (4,)
    db.sql("""
        CREATE TABLE plain (id integer PRIMARY KEY);
        INSERT INTO plain VALUES (1);
        ALTER TABLE plain ADD other text, ENABLE ROW LEVEL SECURITY, OWNER TO keeper;
        CREATE INDEX ON plain (other);
        GRANT SELECT ON plain TO PUBLIC;
        TRUNCATE plain;
        DROP TABLE plain""")

    target = make_endpoint({"dynamo.ttl_interval": "100ms"})
    target.db.sql(f"DROP EXTENSION dynamo; {fixture.ROLES}")
    load(target.db, db.run("pg_dump"))
    features.check_all(target)


def test_until_the_update_no_function_or_view_misreads_the_old_catalog(waiting):
    """The old script's declarations need not match the library's functions."""
    samples = {"text": "'Orders'", "jsonb": "'{}'", "boolean": "false", "regrole": "'keeper'"}
    samples |= dict.fromkeys(["integer", "bigint", "numeric", "oid"], "1")
    functions = waiting.db.sql("""
        SELECT oid::regproc::text, proargtypes::regtype[]::text[] FROM pg_proc
        WHERE probin = '$libdir/dynamo' AND 'internal'::regtype <> ALL (proargtypes)
          AND prorettype NOT IN ('trigger'::regtype, 'event_trigger'::regtype)""")
    views = waiting.db.sql("SELECT viewname FROM pg_views WHERE viewname ~ '^dynamo_'")
    statements = [f"SELECT * FROM {view}" for [view] in views]
    for name, types in functions:
        arguments = ", ".join(f"{samples.get(kind, 'NULL')}::{kind}" for kind in types)
        statements.append(f"SELECT {name}({arguments})")
    assert len(statements) > 100

    # These classes are those of a missing column or table, and of our own bugs.
    misread = ("XX", "42703", "42P01", "42804")
    for statement in statements:
        try:
            waiting.db.sql(statement)
        except psycopg.Error as error:
            assert error.sqlstate and not error.sqlstate.startswith(misread), (statement, error)


def test_a_held_update_is_logged_once_and_then_goes_through(waiting):
    """This ends the wait, so it comes last."""
    db = waiting.db
    wait_until(lambda: "could not update dynamo" in db.cluster.log.read_text())
    wait_until(lambda: db.sql("SELECT FROM pg_locks WHERE NOT granted"))
    assert index_queue_length(db) >= 8
    db.sql(RELEASE)
    waiting.wait_until_healthy("/primary")
    assert db.cluster.log.read_text().count("could not update dynamo") == 1
    features.check_all(waiting)


def test_large_images_in_the_log_are_still_read(old):
    """Version 1.0 compressed them itself, and kept each old image whole."""
    table = create_table(old, "Large", {"id": "N"}, StreamSpecification=specification())
    items = [{"id": N(1), "n": N(n), "body": S(str(list(range(15_000))))} for n in range(3)]
    table.put(items[0])
    table.put(items[1])
    latest_stream(table).take(2)

    install_todays_library(old)
    wait_for_update(old)
    table = table.on(old.connection)
    table.put(items[2])
    images = [change[1:] for change in changes(latest_stream(table).take(3))]
    assert images == list(zip([None, *items[:2]], items, strict=True))
