"""Whose settings and rights a request or a background task has."""

import contextlib
import time

import pytest

from cluster import stream_settings
from harness import Database, wait_until
from harness.endpoint import Endpoint, free_port
from harness.indexes import Index, create_indexed, settle
from harness.streams import streamed_table
from harness.tables import create_table
from harness.values import N, S
from harness.wire import WireTable, configured, succeed

DENIED = "AccessDeniedException"
PAST = int(time.time()) - 1000

# The workers connect as this role.
SUPERUSERS_SETTINGS = {
    "app.tenant": "root",
    "app.inherited": "root",
    "work_mem": "77MB",
    "maintenance_work_mem": "77MB",
    "row_security": "off",
    "session_replication_role": "replica",
}

PROBE = """
    CREATE FUNCTION probe() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        RAISE '%', coalesce(current_setting(NEW.pk, true), '');
    END $$;
    CREATE TRIGGER probe BEFORE INSERT ON dynamo."Probe" FOR EACH ROW EXECUTE FUNCTION probe();
    ALTER TABLE dynamo."Probe" ENABLE ALWAYS TRIGGER probe;
    GRANT ALL ON dynamo."Probe" TO PUBLIC"""


@pytest.fixture(scope="module")
def server(make_module_cluster):
    """An endpoint with one worker, which started when the superuser had settings of its own."""
    cluster = make_module_cluster(
        stream_settings()
        | {
            "dynamo.http_port": free_port(),
            "dynamo.http_workers": 1,
            "dynamo.ttl_interval": "20ms",
            "work_mem": "5MB",
        }
    )
    with contextlib.closing(Database(cluster)) as db:
        for name, value in SUPERUSERS_SETTINGS.items():
            db.sql(f"ALTER ROLE postgres SET {name} = '{value}'")
    cluster.restart()
    endpoint = Endpoint(cluster)
    endpoint.db.sql("SET session_replication_role = origin; SET row_security = on")
    WireTable.create(endpoint, "Probe")
    endpoint.db.sql(PROBE)
    yield endpoint
    endpoint.db.close()


@pytest.fixture
def role(server, table_name):
    name = f"user_of_{table_name.lower()}"
    server.db.sql(f"CREATE ROLE {name} LOGIN; GRANT CREATE ON SCHEMA dynamo TO {name}")
    yield name
    server.db.sql("ALTER DATABASE postgres RESET ALL; ALTER ROLE ALL RESET ALL")


def setting(endpoint, key, name):
    """As a trigger sees it during a request."""
    response = endpoint.send(WireTable(endpoint, "Probe", key).put(name))
    assert response.error == "ValidationException"
    return response.message


def show_only_own_tenant(db, name, role):
    db.sql(
        f"""ALTER TABLE dynamo."{name}" ENABLE ROW LEVEL SECURITY;
            CREATE POLICY own ON dynamo."{name}"
                USING (pk = current_setting('app.tenant', true));
            GRANT ALL ON dynamo."{name}" TO PUBLIC;
            ALTER ROLE {role} SET app.tenant = 'own'"""
    )


def expire(table):
    wanted = {"Enabled": True, "AttributeName": "ttl"}
    table.call("UpdateTimeToLive", TimeToLiveSpecification=wanted)


def test_a_row_policy_sees_the_tenant_of_the_keys_role(server, table_name, role):
    table = WireTable.create(server, table_name)
    for tenant in "own", "root", "other":
        succeed(server, table.put(tenant))
    show_only_own_tenant(server.db, table_name, role)
    own, none = server.create_key(role), server.create_role(f"{role}_with_no_tenant")

    for key, items in [(own, [{"pk": S("own")}]), (none, [])] * 2:
        assert succeed(server, table.signed_by(key).request("Scan"))["Items"] == items


def test_no_request_has_the_superusers_settings(server):
    assert {name: setting(server, server.key, name) for name in SUPERUSERS_SETTINGS} == {
        "app.tenant": "",
        "app.inherited": "",
        "work_mem": "5MB",
        "maintenance_work_mem": "64MB",
        "row_security": "on",
        "session_replication_role": "origin",
    }


def test_settings_take_postgresqls_precedence_and_follow_changes(server, role):
    key = server.create_key(role)
    scopes = ["ROLE ALL", "DATABASE postgres", f"ROLE {role}", f"ROLE {role} IN DATABASE postgres"]
    server.db.sql(f"ALTER ROLE {role} IN DATABASE template1 SET work_mem = '99MB'")

    # The catalogs are shared, so a change may come from any database.
    with contextlib.closing(Database(server.cluster, "template1")) as elsewhere:
        for size, scope in enumerate(scopes, 6):
            elsewhere.sql(f"ALTER {scope} SET work_mem = '{size}MB'")
            assert setting(server, key, "work_mem") == f"{size}MB"
            assert setting(server, server.key, "work_mem") == f"{min(size, 7)}MB"
        for size, scope in reversed(list(enumerate(scopes, 5))):
            elsewhere.sql(f"ALTER {scope} RESET work_mem")
            assert setting(server, key, "work_mem") == f"{size}MB"


def test_a_reloaded_setting_shows_once_the_databases_is_gone(server, role):
    server.db.sql("ALTER DATABASE postgres SET work_mem = '6MB'")
    assert setting(server, server.key, "work_mem") == "6MB"
    with configured(server, {"work_mem": "7MB"}):
        assert setting(server, server.key, "work_mem") == "6MB"
        server.db.sql("ALTER DATABASE postgres RESET work_mem")
        wait_until(lambda: setting(server, server.key, "work_mem") == "7MB")


def test_a_standby_follows_changes(server, make_cluster, table_name, role):
    table = WireTable.create(server, table_name)
    for tenant in "own", "next":
        succeed(server, table.put(tenant))
    show_only_own_tenant(server.db, table_name, role)
    key = server.create_key(role)
    standby = server.on(make_cluster({"dynamo.http_port": free_port()}, standby_of=server.cluster))
    standby.wait_until_healthy("/standby")

    def tenants():
        return [i["pk"] for i in standby.call("Scan", {"TableName": table_name}, key)["Items"]]

    with contextlib.closing(standby.db):
        assert tenants() == [S("own")]
        server.db.sql(f"ALTER ROLE {role} SET app.tenant = 'next'")
        wait_until(lambda: tenants() == [S("next")])


def test_a_role_set_read_only_cannot_write(server, table_name, role):
    table = WireTable.create(server, table_name)
    guest = table.signed_by(server.create_key(role))
    server.db.sql(f"GRANT ALL ON {table.relation} TO {role}")
    server.db.sql(f"ALTER ROLE {role} SET default_transaction_read_only = on")
    assert server.send(guest.put("a")).error == DENIED
    succeed(server, table.put("a"))
    assert "Item" in succeed(server, guest.get("a"))

    server.db.sql("ALTER DATABASE postgres SET default_transaction_read_only = on")
    server.db.sql(f"ALTER ROLE {role} SET default_transaction_read_only = off")
    assert server.send(table.put("b")).error == DENIED
    succeed(server, guest.put("b"))


@pytest.mark.parametrize("scope", ["ROLE {}", "DATABASE postgres"])
def test_isolation_role_and_durability_stay_ours(server, role, scope):
    key = server.create_key(role)
    server.db.sql(f"GRANT app TO {role}")
    theirs = {
        "default_transaction_isolation": "serializable",
        "role": "app",
        "synchronous_commit": "local",
        "lock_timeout": "1h",
        "exit_on_error": "on",
        "client_encoding": "LATIN1",
    }
    ours = {name: setting(server, key, name) for name in [*theirs, "transaction_isolation"]}
    for name, value in (theirs | {"app.tenant": "taken"}).items():
        server.db.sql(f"ALTER {scope.format(role)} SET {name} = '{value}'")
    assert setting(server, key, "app.tenant") == "taken"
    assert {name: setting(server, key, name) for name in ours} == ours


def test_a_roles_statement_timeout_ends_its_request(server, table_name, role):
    table = WireTable.create(server, table_name)
    server.db.sql(
        f"""ALTER TABLE {table.relation} ADD CHECK (pg_sleep(5) IS NOT NULL);
            GRANT ALL ON {table.relation} TO {role};
            ALTER ROLE {role} SET statement_timeout = '50ms'"""
    )
    response = server.send(table.signed_by(server.create_key(role)).put("a"))
    assert response.error == "InternalServerError"
    assert server.db.value(f"SELECT count(*) FROM {table.relation}") == 0


def test_a_subscription_reads_as_its_roles_tenant_and_nothing_stops_it(server, table_name, role):
    db = server.db
    table = streamed_table(db, table_name)[0]
    show_only_own_tenant(db, table_name, role)
    db.sql(
        f"""CREATE TABLE seen (id text, inherited text); GRANT ALL ON seen TO {role};
            CREATE FUNCTION keep(event jsonb) RETURNS void LANGUAGE sql AS $$
                INSERT INTO seen
                SELECT r #>> '{{dynamodb,Keys,id,S}}',
                       coalesce(current_setting('app.inherited', true), '')
                FROM jsonb_array_elements(event -> 'Records') r $$;
            SELECT dynamo_grant_stream('{table_name}', '{role}');
            SET ROLE {role};
            SELECT dynamo_subscribe('{table_name}', 'keep', 'keep');
            RESET ROLE;
            ALTER ROLE {role} SET default_transaction_read_only = on;
            ALTER ROLE {role} SET row_security = off"""
    )
    table.load({"id": S(tenant)} for tenant in ("root", "other", "own"))
    wait_until(lambda: db.sql("TABLE seen"), timeout=20)
    assert db.sql("TABLE seen") == [("own", "")]


def test_expiry_fires_triggers_whatever_the_superusers_settings(server, table_name, role):
    db = server.db
    table = create_table(db, table_name, {"id": "N"})
    db.sql(
        f"""CREATE TABLE expired (who name DEFAULT current_user); GRANT ALL ON expired TO {role};
            CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
                AS 'BEGIN INSERT INTO expired DEFAULT VALUES; RETURN NULL; END';
            CREATE TRIGGER note AFTER DELETE ON dynamo."{table_name}"
                FOR EACH ROW EXECUTE FUNCTION note();
            ALTER TABLE dynamo."{table_name}" OWNER TO {role};
            ALTER ROLE {role} SET default_transaction_read_only = on"""
    )
    table.put({"id": N(1), "ttl": N(PAST)})
    expire(table)
    wait_until(lambda: table.scan() == [])
    assert db.sql("TABLE expired") == [(role,)]


def test_an_owner_who_lost_the_schema_stops_no_other_tables_expiry(server, role):
    server.db.sql("CREATE DATABASE closed")
    with contextlib.closing(Database(server.cluster, "closed")) as db:
        db.sql("SET session_replication_role = origin; CREATE EXTENSION dynamo")
        lost = create_indexed(db, "Lost", {"id": "N"}, Index("by_ttl", {"ttl": "N"}, {}))
        expiring = create_table(db, "Expiring", {"id": "N"})
        expire(expiring)
        db.sql(f'ALTER TABLE dynamo."Lost" OWNER TO {role}')
        settle(lost)
        db.sql("REVOKE USAGE ON SCHEMA dynamo FROM PUBLIC")

        lost.put({"id": N(1), "ttl": N(1)})
        wait_until(lambda: db.value("SELECT queued = 0 OR error > '' FROM dynamo_index_status"))
        expiring.put({"id": N(1), "ttl": N(PAST)})
        wait_until(lambda: expiring.scan() == [], timeout=10)
