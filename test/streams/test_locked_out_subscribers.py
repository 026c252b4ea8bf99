"""A subscription pauses while its role, or the member who made it, is locked out."""

import pytest

from harness import wait_until
from harness.database import rows
from harness.errors import refused
from release import fixture
from streams.subscribers import define, new_reader, posted, put, seen, settle, shown, subscribe

SUBSCRIBE = "SELECT dynamo_subscribe('Orders', 'keep', 'keep')"
NAME_FUNCTION = "SELECT dynamo_resume_subscription('Orders', 'keep', function => 'keep')"
STATE = "ARRAY[status, paused_because]"

LOCKOUTS = {
    "has lost LOGIN": ("ALTER ROLE {role} NOLOGIN", "ALTER ROLE {role} LOGIN"),
    "is past its VALID UNTIL": (
        "ALTER ROLE {role} VALID UNTIL '2020-01-01'",
        "ALTER ROLE {role} VALID UNTIL 'infinity'",
    ),
}
MEMBERS_LOCKOUTS = LOCKOUTS | {
    "has left the role": ("REVOKE {role}_s FROM {role}", "GRANT {role}_s TO {role}")
}


def new_member(db):
    """Its session has become its group, which has no LOGIN."""
    role, session = new_reader(db)
    db.sql(f"CREATE ROLE {role}_s ROLE {role}; SELECT dynamo_grant_stream('Orders', '{role}_s')")
    rows(session, f"SET ROLE {role}_s")
    return role, session


def put_and_let_the_worker_pass(db, ids):
    """The worker serves every subscription in a round, so two rounds leave none out."""
    db.sql("CREATE FUNCTION witness(jsonb) RETURNS void LANGUAGE sql AS ''")
    subscribe(db, "witness")
    for key in ids:
        put(db, key)
        settle(db, "witness")


@pytest.mark.parametrize("reason", LOCKOUTS)
def test_delivery_pauses_while_the_role_is_locked_out(db, orders, hook, reason):
    role, session = new_reader(db)
    db.sql(f"GRANT USAGE ON FOREIGN DATA WRAPPER dynamo TO {role}")
    rows(session, SUBSCRIBE)
    rows(session, "SELECT dynamo_subscribe('Orders', 'hook', url => %s)", hook.url)
    lock, unlock = (statement.format(role=role) for statement in LOCKOUTS[reason])

    db.sql(lock)
    put_and_let_the_worker_pass(db, "ab")
    assert (seen(db), posted(hook)) == ("", [])
    assert shown(db, STATE) == shown(db, STATE, "hook") == ["PAUSED", f"its role {reason}"]
    assert "See paused_because" in str(db.sql("SELECT * FROM dynamo_check()"))
    with refused(f"is paused: its role {reason}", "55000"):
        settle(db)

    db.sql(unlock)
    wait_until(lambda: (seen(db), posted(hook)) == ("ab", ["ab"]))
    assert shown(db, STATE) == ["ACTIVE", None]


@pytest.mark.parametrize("reason", MEMBERS_LOCKOUTS)
def test_a_groups_subscription_pauses_with_the_member_who_made_it(db, orders, reason):
    role, session = new_member(db)
    rows(session, SUBSCRIBE)
    lock, unlock = (statement.format(role=role) for statement in MEMBERS_LOCKOUTS[reason])

    db.sql(lock)
    db.sql("SELECT dynamo_resume_subscription('Orders', 'keep')")
    put_and_let_the_worker_pass(db, "ab")
    assert seen(db) == ""
    assert shown(db, STATE) == ["PAUSED", f"its creator {reason}"]
    for attempt in "SELECT dynamo_subscribe('Orders', 'another', 'keep')", NAME_FUNCTION:
        with refused("this session is locked out", "42501"):
            rows(session, attempt)

    db.sql(unlock)
    settle(db)
    assert seen(db) == "ab"


def test_whoever_names_the_function_takes_the_subscription_over(db, orders):
    leaver, session = new_member(db)
    rows(session, SUBSCRIBE)
    heir, heirs_session = new_reader(db)
    db.sql(f"GRANT {leaver}_s TO {heir}; ALTER ROLE {leaver} NOLOGIN")
    put(db, "a")
    rows(heirs_session, NAME_FUNCTION)
    settle(db)
    assert (seen(db), shown(db, "creator::text")) == ("a", heir)


def test_a_superusers_subscription_for_a_role_without_login_runs(db, orders):
    role, _ = new_reader(db)
    db.sql(f"ALTER ROLE {role} NOLOGIN; SET SESSION AUTHORIZATION {role}")
    db.sql(f"{SUBSCRIBE}; RESET SESSION AUTHORIZATION")
    put(db, "a")
    settle(db)
    assert seen(db) == "a"


def test_a_dump_keeps_a_pause(db, empty_db, orders):
    role, session = new_member(db)
    rows(session, SUBSCRIBE)
    db.sql(f"ALTER ROLE {role} NOLOGIN")
    empty_db.run("psql", "--set=ON_ERROR_STOP=1", stdin=db.run("pg_dump", *fixture.DUMP_OPTIONS))
    assert shown(empty_db, "paused_because") == "its creator has lost LOGIN"


def test_what_a_members_function_makes_goes_with_the_member(db, orders):
    member, session = new_member(db)
    define(db, "mint", "PERFORM dynamo_create_access_key(current_user::text::regrole)")
    rows(session, "SELECT dynamo_subscribe('Orders', 'mint', 'mint')")
    put(db, "a")
    settle(db, "mint")
    assert db.sql("SELECT role, creator FROM dynamo_access_keys") == [(f"{member}_s", member)]


def test_a_jobs_trigger_makes_no_key(db, orders, server_folder):
    member, session = new_member(db)
    (server_folder / "items.json").write_text('{"id": {"S": "a"}}')
    db.sql(f"""
        GRANT ALL ON dynamo."Orders" TO {member}_s; GRANT pg_read_server_files TO {member}_s;
        CREATE FUNCTION mint() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            PERFORM dynamo_create_access_key(current_user::text::regrole); RETURN NULL;
        END $$;
        CREATE TRIGGER mint AFTER INSERT ON dynamo."Orders" FOR EACH ROW EXECUTE FUNCTION mint()""")
    start = "SELECT job_id FROM dynamo_import('Orders', %s, background => true)"
    [[job]] = rows(session, start, str(server_folder / "items.json"))
    with refused("in background work cannot make an access key", "42501"):
        db.sql("SELECT dynamo_wait_for_job(%s)", job)
