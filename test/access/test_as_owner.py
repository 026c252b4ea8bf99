"""A role that only a policy admits borrows the owner's rights for its request, and no more."""

import psycopg
import pytest

from harness.database import call
from harness.errors import refused
from harness.policies import DENIED, allow, attach
from harness.values import N, S

KEY = {"id": S("a")}
NOTES = 'dynamo."Notes"'


def add_trigger(user, table, body, kind="TRIGGER", options=""):
    user.sql(
        f"""CREATE FUNCTION {user.name}.run() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN {body}; RETURN NULL; END $$;
            CREATE {kind} run AFTER INSERT OR UPDATE ON dynamo."{table}" {options}
            FOR EACH ROW EXECUTE FUNCTION {user.name}.run()"""
    )


def add_logging_trigger(user, table, **options):
    user.sql(f"CREATE TABLE {user.name}.log (who name, path text)")
    body = f"INSERT INTO {user.name}.log VALUES (current_user, current_setting('search_path'))"
    add_trigger(user, table, body, **options)


def puts(*tables):
    return [{"Put": {"TableName": table, "Item": {"id": S("b")}}} for table in tables]


@pytest.fixture
def admitted(owner, guest):
    attach(owner.connection, guest.name, allow("*", "Notes"))
    return guest.table()


def test_each_table_of_a_request_has_its_own_role(owner, guest, admitted):
    guest.create_table("Mine")
    add_logging_trigger(owner, "Notes")
    add_logging_trigger(guest, "Mine")
    guest.sql(f"SET search_path = {guest.name}, public")

    call(guest.connection, "TransactWriteItems", {"TransactItems": puts("Notes", "Mine")})
    assert owner.sql("TABLE log") == [(owner.name, "pg_catalog, pg_temp")]
    assert guest.sql("TABLE log") == [(guest.name, f"{guest.name}, public")]


def test_callers_trigger_inherits_nothing(owner, guest):
    guest.create_table("Mine")
    attach(owner.connection, guest.name, allow("PutItem", "Notes"))
    add_trigger(guest, "Mine", "PERFORM public.dynamo_scan('Notes')")
    with refused("dynamodb:Scan", DENIED):
        call(guest.connection, "TransactWriteItems", {"TransactItems": puts("Notes", "Mine")})


def test_role_returns_after_an_error(guest, admitted, owner):
    add_trigger(owner, "Notes", "RAISE 'no'")
    statement = {"Statement": "INSERT INTO Notes VALUE {'id': 'b'}"}
    query = "SELECT dynamo_call('BatchExecuteStatement', %s), current_user::text"
    [(reply, user)] = guest.sql(query, {"Statements": [statement]})
    assert (reply["Responses"][0]["Error"]["Message"], user) == ("no", guest.name)


def test_trigger_cannot_change_role(owner, admitted):
    add_trigger(owner, "Notes", "RESET ROLE")
    with refused('cannot set parameter "role"', DENIED):
        admitted.put(KEY)


def test_deferred_trigger_runs_as_the_owner_or_not_at_all(owner, guest, admitted):
    options = "DEFERRABLE INITIALLY DEFERRED"
    add_logging_trigger(owner, "Notes", kind="CONSTRAINT TRIGGER", options=options)
    with refused("cannot fire deferred trigger", DENIED):
        admitted.put(KEY)

    guest.sql("BEGIN; SET CONSTRAINTS ALL IMMEDIATE")
    admitted.put(KEY)
    guest.sql("COMMIT")
    assert owner.sql("TABLE log") == [(owner.name, "pg_catalog, pg_temp")]


def test_callers_deferred_trigger_stays_the_callers(guest, admitted):
    guest.create_table("Mine")
    options = "DEFERRABLE INITIALLY DEFERRED"
    add_logging_trigger(guest, "Mine", kind="CONSTRAINT TRIGGER", options=options)
    call(guest.connection, "TransactWriteItems", {"TransactItems": puts("Mine", "Notes")})
    assert guest.sql("SELECT who::text FROM log") == [(guest.name,)]


def test_owners_trigger_never_finds_a_temporary_table(owner, guest, admitted):
    guest.sql("CREATE TEMPORARY TABLE audit (who name)")
    admitted.put(KEY)
    add_trigger(owner, "Notes", "INSERT INTO audit VALUES (current_user)")
    assert admitted.get(KEY)
    with refused("temporary objects", DENIED):
        admitted.put(KEY)
    guest.sql("DISCARD TEMP")
    with refused('relation "audit" does not exist', "42P01"):
        admitted.put(KEY)


def test_broken_constraint_does_not_show_the_row(owner, admitted):
    owner.sql(f"ALTER TABLE {NOTES} ADD CHECK (NOT item ? 'n')")
    details = []
    for table in (owner.table(), admitted):
        with pytest.raises(psycopg.errors.CheckViolation) as caught:
            table.update(KEY, "SET n = :n", values={":n": N(1)})
        details.append(str(caught.value))
    assert ["swordfish" in detail for detail in details] == [True, False]


def test_failed_cast_does_not_quote_the_value(owner, admitted):
    add_trigger(owner, "Notes", "PERFORM (NEW.item #>> '{secret,S}')::int")
    messages = []
    for table in (owner.table(), admitted):
        with pytest.raises(psycopg.errors.InvalidTextRepresentation) as caught:
            table.update(KEY, "SET n = :n", values={":n": N(1)})
        messages.append(str(caught.value))
    assert ["swordfish" in message for message in messages] == [True, False]


def test_a_triggers_failed_condition_does_not_show_its_item(owner, admitted):
    owner.create_table("Vault")
    body = """PERFORM dynamo_delete_item('Vault', '{"id": {"S": "a"}}',
        condition => 'attribute_not_exists(id)', return_values_on_failure => 'ALL_OLD')"""
    add_trigger(owner, "Notes", body.replace("dynamo_", "public.dynamo_"))
    with pytest.raises(psycopg.Error) as caught:
        admitted.put(KEY)
    assert caught.value.sqlstate == "ZD002"
    assert "swordfish" not in str(caught.value)


def test_a_select_that_can_match_nothing_needs_the_privilege_too(owner, guest):
    statement = {"Statement": "SELECT * FROM Notes WHERE id = 'a' AND id = 'b'"}
    assert call(owner.connection, "ExecuteStatement", statement) == {"Items": []}
    with refused("permission denied", DENIED):
        call(guest.connection, "ExecuteStatement", statement)


def test_one_admitted_key_does_not_admit_its_batch(owner, guest):
    """The column grant leaves the other key to PostgreSQL, which refuses it."""
    owner.sql(f"GRANT SELECT (pk) ON {NOTES} TO {guest.name}")
    attach(owner.connection, guest.name, allow("*", "Notes", {"StringEquals LeadingKeys": "b"}))
    for keys in ([{"id": S("b")}, KEY], [KEY, {"id": S("b")}]):
        with refused("permission denied for table", DENIED):
            call(guest.connection, "BatchGetItem", {"RequestItems": {"Notes": {"Keys": keys}}})


def test_tokens_belong_to_the_caller(owner, guest, admitted, make_user):
    other = make_user("other")
    attach(owner.connection, other.name, allow("*", "Notes"))
    update = {"UpdateExpression": "ADD n :n", "ExpressionAttributeValues": {":n": N(1)}}
    request = {
        "TransactItems": [{"Update": {"TableName": "Notes", "Key": KEY, **update}}],
        "ClientRequestToken": "same",
    }
    for user in (owner, guest, other, guest):
        call(user.connection, "TransactWriteItems", request)
    assert admitted.get(KEY)["n"] == N(3)


def test_plain_sql_and_views_stay_closed(owner, guest, admitted):
    owner.sql(f"SELECT dynamo_create_view('Notes', 'notes'); ANALYZE {NOTES}")
    owner.sql(f"GRANT USAGE ON SCHEMA {owner.name} TO PUBLIC; GRANT SELECT ON notes TO PUBLIC")
    assert admitted.get(KEY)
    [(partition,)] = owner.sql(f"SELECT tableoid::regclass::text FROM {NOTES}")
    for relation in (NOTES, partition, f"{owner.name}.notes"):
        with refused("permission denied", DENIED):
            guest.sql(f"TABLE {relation}")
    with refused("permission denied", DENIED):
        guest.sql("SELECT dynamo_create_view('Notes', 'mine')")
    statistics = "SELECT attname FROM pg_stats WHERE tablename LIKE 'Notes%'"
    assert owner.sql(statistics) and not guest.sql(statistics)
