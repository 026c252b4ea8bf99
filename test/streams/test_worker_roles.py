"""What one role's code keeps in a background worker reaches no other role."""

import time

import pytest

from cluster import stream_settings
from harness import wait_until
from harness.tables import create_table
from harness.values import N
from streams.subscribers import define, new_reader, posted, put, settle, subscribe

# Each call leaves a connection open under its role's name, and records which ones it finds.
LINKING = """
    CREATE EXTENSION dblink;
    CREATE TABLE calls (pid integer, role name, found text[]);
    CREATE FUNCTION link() RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS $$
    DECLARE
        open text[] := coalesce(public.dblink_get_connections(), '{}');
    BEGIN
        INSERT INTO public.calls VALUES (pg_backend_pid(), session_user, open);
        IF session_user <> ALL (open) THEN
            PERFORM public.dblink_connect(session_user, format('host=%s port=%s user=%s dbname=%s',
                current_setting('unix_socket_directories'), current_setting('port'),
                current_user, current_database()));
        END IF;
    END $$"""

TRAPPING = "BEGIN PERFORM public.link(); EXCEPTION WHEN query_canceled THEN END"


@pytest.fixture
def db(make_orders_db):
    db = make_orders_db(stream_settings() | {"dynamo.ttl_interval": "20ms"})
    if not db.sql("SELECT 1 FROM pg_available_extensions WHERE name = 'dblink'"):
        pytest.skip("the server has no dblink")
    db.sql(LINKING)
    return db


def subscribe_as_new_roles(db, count):
    readers = [new_reader(db) for _ in range(count)]
    for role, session in readers:
        session.execute("SELECT dynamo_subscribe('Orders', %s, 'handle')", [role])
    return [role for role, _ in readers]


def assert_nothing_crossed(db, roles):
    assert db.sql("SELECT * FROM calls WHERE NOT found <@ ARRAY[role::text]") == []
    assert {role for [role] in db.sql("SELECT role FROM calls")} == set(roles)
    assert db.sql("SELECT * FROM dynamo_task_errors") == []


@pytest.mark.parametrize("body", ["PERFORM public.link()", TRAPPING], ids=["plain", "trapping"])
def test_subscribers_do_not_share_a_connection(db, hook, body):
    define(db, "handle", body)
    roles = subscribe_as_new_roles(db, 3)
    subscribe(db, "hook", url=hook.url)
    for key in "abc":
        put(db, key)
        for name in [*roles, "hook"]:
            settle(db, name)

    assert_nothing_crossed(db, roles)
    assert db.value("SELECT count(*) FROM calls") == 9
    assert posted(hook) == ["a", "b", "c"]
    assert db.sql("SELECT name FROM dynamo_subscriptions WHERE last_error IS NOT NULL") == []


def test_a_role_with_a_backlog_does_not_keep_the_others_waiting(db):
    define(db, "handle", "PERFORM public.link()")
    readers = [new_reader(db) for _ in range(3)]
    for role, session in readers:
        session.execute("SELECT dynamo_subscribe('Orders', %s, 'handle', batch_size => 1)", [role])
    put(db, map(str, range(10_000)))

    wait_until(lambda: db.value("SELECT count(DISTINCT role) FROM calls") == 3)
    assert db.value("SELECT count(*) FROM calls") < 10_000


def test_subscribers_in_plpgsql_share_a_worker(db):
    db.sql("GRANT INSERT ON calls TO PUBLIC")
    define(db, "handle", "INSERT INTO public.calls VALUES (pg_backend_pid(), session_user, '{}')")
    roles = subscribe_as_new_roles(db, 2)
    shared = "SELECT pid FROM calls GROUP BY pid HAVING count(DISTINCT role) = 2"

    def write_and_look():
        put(db, [str(time.monotonic_ns())])
        for role in roles:
            settle(db, role)
        return db.sql(shared)

    wait_until(write_and_look)


def test_triggers_on_expiry_do_not_share_a_connection(db):
    db.sql("""CREATE FUNCTION on_delete() RETURNS trigger LANGUAGE plpgsql
              AS $$ BEGIN PERFORM public.link(); RETURN OLD; END $$""")
    roles = [new_reader(db)[0] for _ in range(2)]
    tables = [create_table(db, f"Things{number}", {"id": "N"}) for number in range(2)]
    for table, role in zip(tables, roles, strict=True):
        table.put({"id": N(1), "ttl": N(int(time.time()) - 1000)})
        relation = f'dynamo."{table.name}"'
        db.sql(f"""ALTER TABLE {relation} OWNER TO {role};
                   CREATE TRIGGER t BEFORE DELETE ON {relation}
                   FOR EACH ROW EXECUTE FUNCTION on_delete()""")
    for table in tables:
        wanted = {"Enabled": True, "AttributeName": "ttl"}
        table.call("UpdateTimeToLive", TimeToLiveSpecification=wanted)

    wait_until(lambda: not any(table.scan() for table in tables))
    assert_nothing_crossed(db, roles)
