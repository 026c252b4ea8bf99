"""Subscriptions and background jobs keep the custom settings that their session had set."""

import json

import pytest

from cluster import stream_settings
from harness import wait_until
from harness.database import rows
from harness.errors import refused
from harness.internals import JOBS
from release import fixture
from streams.subscribers import define, new_reader, put, seen, settle, shown

SUBSCRIBE = "SELECT dynamo_subscribe('Orders', 'keep', 'keep')"
AWKWARD = "a=\"b\", {c}\\ 'é'"

# Only a superuser may set this, unless the privilege is granted.
PRIVILEGED = "auto_explain.log_min_duration"


@pytest.fixture
def role(db, orders):
    db.sql(
        """CREATE POLICY tenant ON dynamo."Orders" USING (pk = current_setting('app.tenant', true));
           ALTER TABLE dynamo."Orders" ENABLE ROW LEVEL SECURITY"""
    )
    return new_reader(db)[0]


def delivered(db, ids):
    put(db, ids)
    settle(db)
    return seen(db)


@pytest.mark.parametrize(
    ("options", "statement"),
    [("", "SET app.tenant = a;"), ("", "SET LOCAL app.tenant = a;"), ("-c app.tenant=a", "")],
    ids=["set", "set local", "connection"],
)
def test_a_subscription_reads_as_its_sessions_tenant(db, role, options, statement):
    db.sql(f"ALTER ROLE {role} SET app.tenant = b")
    rows(db.connect(role, options=options), f"BEGIN; {statement} {SUBSCRIBE}; COMMIT")
    assert delivered(db, "ab") == "a"


def test_each_subscription_has_its_own_and_follows_its_roles(db, role):
    db.sql(f"ALTER ROLE {role} SET app.tenant = a")
    session = db.connect(role)
    rows(session, SUBSCRIBE)
    rows(session, "SELECT set_config('app.tenant', %s, false)", AWKWARD)
    rows(session, "SELECT dynamo_subscribe('Orders', 'other', 'keep')")
    db.sql(f"ALTER ROLE {role} SET app.tenant = b")
    put(db, ["a", AWKWARD])
    settle(db, "other")
    assert delivered(db, "b") == f"{AWKWARD}b"


def test_a_member_passes_on_its_login_roles_settings(db, role):
    member = f"{role}_member"
    db.sql(f"CREATE ROLE {member} LOGIN IN ROLE {role}; ALTER ROLE {member} SET app.tenant = a")
    rows(db.connect(member), f"SET ROLE {role}; {SUBSCRIBE}")
    assert delivered(db, "ab") == "a"


def test_resuming_keeps_the_settings(db, role):
    session = db.connect(role)
    rows(session, f"SET app.tenant = a; {SUBSCRIBE}; SET app.tenant = b")
    rows(session, "SELECT dynamo_resume_subscription('Orders', 'keep', 'LATEST', 'keep')")
    assert delivered(db, "ab") == "a"


@pytest.mark.parametrize("by_superuser", [True, False])
def test_only_a_superusers_dump_has_the_settings(db, empty_db, role, by_superuser):
    rows(db.connect(role), f"SET app.tenant = a; SET app.token = 'dummy-hidden'; {SUBSCRIBE}")
    db.sql(f"CREATE ROLE {role}_all LOGIN BYPASSRLS IN ROLE pg_read_all_data")
    options = [] if by_superuser else [f"--username={role}_all"]
    dump = db.run("pg_dump", *fixture.DUMP_OPTIONS, *options)
    assert ("dummy-hidden" in dump) == by_superuser

    empty_db.run("psql", "--set=ON_ERROR_STOP=1", stdin=dump)
    wait_until(lambda: empty_db.sql("SELECT FROM dynamo_streams WHERE status = 'ENABLED'"))
    empty_db.sql("SELECT dynamo_resume_subscription('Orders', 'keep')")
    if by_superuser:
        assert delivered(empty_db, "ab") == "a"
    else:
        put(empty_db, "a")
        wait_until(lambda: "settings were lost" in (shown(empty_db, "last_error") or ""))
        assert shown(empty_db, "lag_records") == 1


def test_a_setting_that_the_role_may_not_set_is_refused(db, role):
    db.sql(f"LOAD 'auto_explain'; SET {PRIVILEGED} = '1h'; SET ROLE {role}")
    with refused(f'cannot keep parameter "{PRIVILEGED}"', "42501"):
        db.sql(SUBSCRIBE)


def test_a_setting_is_applied_with_the_roles_present_rights(make_orders_db):
    db = make_orders_db(stream_settings() | {"shared_preload_libraries": "dynamo,auto_explain"})
    role, session = new_reader(db)
    define(db, "keep", f"INSERT INTO seen (id) VALUES (current_setting('{PRIVILEGED}'))")
    db.sql(f"GRANT SET ON PARAMETER {PRIVILEGED} TO {role}")
    rows(session, f"SET {PRIVILEGED} = '1h'; {SUBSCRIBE}")
    db.sql(f"REVOKE SET ON PARAMETER {PRIVILEGED} FROM {role}")
    put(db, "a")
    wait_until(lambda: "permission denied to set" in (shown(db, "last_error") or ""))
    assert seen(db) == ""

    db.sql(f"GRANT SET ON PARAMETER {PRIVILEGED} TO {role}")
    db.sql("SELECT dynamo_resume_subscription('Orders', 'keep')")
    wait_until(lambda: seen(db) == "1h")


def test_too_many_settings_are_refused(db, orders):
    db.sql("SELECT set_config('app.large', repeat('x', 6000), false)")
    with refused("at most 6000 bytes", "54000"):
        db.sql(SUBSCRIBE)


def test_a_background_import_has_its_sessions_settings(db, orders, server_folder):
    (server_folder / "items.json").write_text(json.dumps({"id": {"S": "a"}}))
    db.sql(
        """CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
               INSERT INTO seen (id) VALUES (concat(current_setting('app.tenant', true)));
               RETURN NULL;
           END $$;
           CREATE TRIGGER audit AFTER INSERT ON dynamo."Orders"
               FOR EACH ROW EXECUTE FUNCTION audit();
           SET app.tenant = 'dummy-hidden'"""
    )
    with db.connection.transaction():
        start = "SELECT job_id FROM dynamo_import('Orders', %s, background => true)"
        job = db.value(start, str(server_folder / "items.json"))
        assert "dummy-hidden" not in db.value(f"SELECT j::text FROM {JOBS} j")
    db.sql("SELECT dynamo_wait_for_job(%s)", job)
    assert seen(db) == "dummy-hidden"


@pytest.mark.parametrize("by_session", [False, True])
def test_a_policy_finds_the_tenants_own_schema(db, role, by_session):
    db.sql(f"""
        CREATE SCHEMA acme; GRANT USAGE ON SCHEMA acme TO {role};
        CREATE TABLE acme.me AS SELECT 'a' AS id;
        CREATE TABLE public.me AS SELECT 'b' AS id;
        GRANT SELECT ON acme.me, public.me TO {role};
        CREATE FUNCTION tenant() RETURNS text LANGUAGE sql STABLE AS 'SELECT id FROM me';
        ALTER POLICY tenant ON dynamo."Orders" USING (pk = tenant())""")
    setting = "SET search_path = acme, public"
    db.sql(f"ALTER ROLE {role} {'SET search_path = public' if by_session else setting}")
    rows(db.connect(role), f"{setting}; {SUBSCRIBE}" if by_session else SUBSCRIBE)
    assert delivered(db, "ab") == "a"


def test_a_policy_computes_in_the_roles_time_zone(db, role):
    db.sql(f"""
        ALTER ROLE {role} SET TimeZone = 'Etc/GMT-5';
        ALTER POLICY tenant ON dynamo."Orders" USING (pk = to_char(to_timestamp(0), 'FMHH24'))""")
    rows(db.connect(role), SUBSCRIBE)
    assert delivered(db, "05") == "5"
