"""A role's own row policies apply to it, even where only an IAM policy admits it."""

import pytest

from harness import wait_until
from harness.database import call
from harness.errors import refused
from harness.indexes import Index, add_index, settle
from harness.policies import DENIED, allow, attach
from harness.streams import changes, latest_stream, specification
from harness.values import S, escape

NOTES = 'dynamo."Notes"'
HIDDEN = {"id": S("a")}
BY_SECRET = Index("by_secret", {"secret": "S"}, {})
UNNAMED = "no row policy lets role"


def note(user):
    return {"id": S(user.name), "secret": S("mine")}


@pytest.fixture
def notes(owner, guest):
    """As the guest has it, with an item of its own, but with no row policy yet."""
    owner.table().put(note(guest))
    attach(owner.connection, guest.name, allow("*", "Notes Notes/*"))
    owner.sql(f"ALTER TABLE {NOTES} ENABLE ROW LEVEL SECURITY")
    return guest.table()


def show_own(owner, clauses=""):
    owner.sql(f"CREATE POLICY own ON {NOTES} {clauses} USING (pk = current_user)")


def test_an_allow_does_not_reach_another_tenants_item(owner, guest, notes):
    show_own(owner)
    owner.sql(f"GRANT SELECT ON {NOTES} TO {guest.name}")
    change = {"values": {":v": S("changed")}, "ReturnValues": "ALL_OLD"}
    with refused("row-level security", DENIED):
        notes.update(HIDDEN, "SET secret = :v", **change)
    assert owner.table().get(HIDDEN)["secret"] == S("swordfish")
    old = notes.update({"id": S(guest.name)}, "SET secret = :v", **change)["Attributes"]
    assert old == note(guest)


def test_a_revoke_widens_nothing(owner, guest, notes):
    show_own(owner)
    owner.sql(f"GRANT SELECT ON {NOTES} TO {guest.name}")
    assert notes.scan() == [note(guest)]
    owner.sql(f"REVOKE SELECT ON {NOTES} FROM {guest.name}")
    assert notes.scan() == [note(guest)]
    with refused("permission denied for table", DENIED):
        guest.sql(f"TABLE {NOTES}")


def test_a_role_that_no_row_policy_names_is_refused(db, owner, guest, notes):
    add_index(owner.table(), BY_SECRET)
    settle(owner.table())
    owner.table().call("UpdateTable", StreamSpecification=specification())
    stream = latest_stream(owner.table()).on(guest.connection)
    owner.table().delete(HIDDEN)
    owner.table().put(note(guest) | {"v": S("1")})
    owner.sql(f"""CREATE POLICY others ON {NOTES} TO {owner.name} USING (true);
                  CREATE POLICY narrows ON {NOTES} AS RESTRICTIVE USING (true);
                  CREATE POLICY deletes ON {NOTES} FOR DELETE USING (true)""")
    for attempt in (
        notes.scan,
        lambda: notes.scan(IndexName=BY_SECRET.name),
        lambda: notes.get(HIDDEN),
        lambda: notes.delete(HIDDEN),
        lambda: guest.sql("SELECT dynamo_stream_records('Notes')"),
    ):
        with refused(UNNAMED, DENIED):
            attempt()

    db.sql(f"CREATE ROLE {guest.name}_group ROLE {guest.name}")
    show_own(owner, f"TO {guest.name}_group")
    assert notes.scan() == [note(guest) | {"v": S("1")}]
    assert [event for event, *_ in changes(stream.take(1))] == ["MODIFY"]


def test_saved_plans_follow_the_role_and_the_table(db, owner, guest, notes, make_user):
    other = make_user("other")
    attach(owner.connection, other.name, allow("Scan", "Notes"))
    owner.table().put(note(other))
    show_own(owner)
    table = notes.on(db.connection)

    def scan_as(user):
        with db.connection.transaction():
            db.sql(f"SET LOCAL ROLE {user.name}")
            return table.scan()

    for user in (guest, other, guest):
        assert scan_as(user) == [note(user)]
    owner.sql(f"ALTER TABLE {NOTES} DISABLE ROW LEVEL SECURITY")
    assert len(scan_as(guest)) == 3
    owner.sql(f"ALTER TABLE {NOTES} ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
    assert scan_as(guest) == [note(guest)]
    db.sql(f"ALTER ROLE {guest.name} BYPASSRLS")
    assert len(scan_as(guest)) == 3
    db.sql(f"ALTER ROLE {guest.name} NOBYPASSRLS; CREATE ROLE {guest.name}_all ROLE {guest.name}")
    owner.sql(f"CREATE POLICY everything ON {NOTES} TO {guest.name}_all USING (true)")
    assert len(scan_as(guest)) == 3
    db.sql(f"REVOKE {guest.name}_all FROM {guest.name}")
    assert scan_as(guest) == [note(guest)]
    db.sql(f"ALTER DATABASE {db.name} OWNER TO {guest.name}")
    owner.sql(f"ALTER POLICY everything ON {NOTES} TO pg_database_owner")
    assert len(scan_as(guest)) == 3
    db.sql(f"ALTER DATABASE {db.name} OWNER TO CURRENT_USER")
    assert scan_as(guest) == [note(guest)]


def test_only_the_tables_privileges_are_borrowed(owner, guest, notes):
    owner.sql(f"""CREATE TABLE shared AS SELECT 'a' AS id;
                  CREATE POLICY shared ON {NOTES} USING (pk IN (TABLE shared))""")
    with refused("permission denied for table shared", DENIED):
        notes.get(HIDDEN)
    owner.sql(f"GRANT SELECT ON shared TO {guest.name}")
    assert notes.get(HIDDEN)

    owner.sql(f"REVOKE DELETE ON {NOTES} FROM {owner.name}")
    with refused("permission denied for table Notes", DENIED):
        notes.delete(HIDDEN)


def test_a_trigger_is_the_callers_and_inherits_nothing(owner, guest, notes):
    show_own(owner)
    function = f"""CREATE OR REPLACE FUNCTION {owner.name}.stamp() RETURNS trigger
                   LANGUAGE plpgsql AS $$ BEGIN {{}}; RETURN NEW; END $$"""
    stamp = "NEW.item := NEW.item || public.dynamo_marshal(jsonb_build_object('by', current_user))"
    owner.sql(function.format(stamp))
    owner.sql(f"CREATE TRIGGER t BEFORE UPDATE ON {NOTES} FOR EACH ROW EXECUTE FUNCTION stamp()")
    notes.put(note(guest))
    assert notes.scan() == [note(guest) | {"by": S(guest.name)}]

    owner.sql(function.format(f"PERFORM FROM {NOTES}"))
    with refused("permission denied for table Notes", DENIED):
        notes.put(note(guest))


def test_a_policys_function_never_finds_a_temporary_table(owner, guest, notes):
    show_own(owner)
    guest.sql("CREATE TEMPORARY TABLE members (who name)")
    with refused("temporary objects", DENIED):
        notes.scan()


def test_a_refusal_fails_one_statement_of_a_batch(guest, notes):
    guest.create_table("Mine")
    statements = [{"Statement": f"SELECT * FROM {t} WHERE id = 'a'"} for t in ("Notes", "Mine")]
    reply = call(guest.connection, "BatchExecuteStatement", {"Statements": statements})
    refusal, success = reply["Responses"]
    assert (refusal["Error"]["Code"], success["Item"]["id"]) == ("AccessDenied", S("a"))


@pytest.mark.parametrize(
    "condition",
    [
        "dynamo_text(item, 'reader') = current_user",
        "dynamo_jsonb(item, 'reader') = to_jsonb(current_user)",
        "current_user = ANY (dynamo_text_array(item, 'readers'))",
        "EXISTS (SELECT WHERE dynamo_text(item, 'reader') = current_user)",
    ],
)
def test_a_hidden_item_with_u0000_stops_no_read(owner, guest, notes, condition):
    owner.table().call("UpdateTable", StreamSpecification=specification("NEW_AND_OLD_IMAGES"))
    owner.sql(f"""CREATE POLICY shared ON {NOTES} USING ({condition});
                  GRANT SELECT ON {NOTES} TO {guest.name}""")
    for key, reader in ("near", escape(f"{guest.name}\0")), ("shared", guest.name):
        owner.table().put({"id": S(key), "reader": S(reader), "readers": {"SS": [reader]}})

    assert [item["id"] for item in notes.scan()] == [S("shared")]
    assert notes.get({"id": S("near")}) is None
    guest.sql("SET parallel_setup_cost = 0; SET min_parallel_table_scan_size = 0")
    assert guest.sql(f"SELECT pk FROM {NOTES}") == [("shared",)]
    records = "SELECT keys FROM dynamo_stream_records('Notes')"
    assert wait_until(lambda: guest.sql(records)) == [({"id": S("shared")},)]
