"""A restore loses only what belongs to a missing role, and revives no key that had stopped."""

import subprocess

import pytest

from harness.database import rows
from harness.errors import refused
from harness.internals import STREAM_READERS
from harness.policies import allow, attach, deny
from harness.streams import streamed_table
from harness.values import S
from release import fixture
from release.released import dump_of

ROLES_OF = {
    "policies": "SELECT role::text FROM dynamo_policies",
    "keys": "SELECT role::text FROM dynamo_access_keys",
    "streams": f"SELECT role::regrole::text FROM {STREAM_READERS}",
    "subscriptions": "SELECT role::text FROM dynamo_subscriptions",
}
KEYS = "SELECT access_key_id, stopped_because FROM dynamo_access_keys ORDER BY 1"


@pytest.fixture
def make_role(db, table_name):
    def make(name, options=""):
        role = f"{name}_{table_name.lower()}"
        db.sql(f"CREATE ROLE {role} LOGIN {options}")
        return role

    return make


def lose(db, *roles):
    """Make their names unknown to a later restore in this cluster."""
    for role in roles:
        db.sql(f"ALTER ROLE {role} RENAME TO {role}_gone")


def restore(db, dump):
    """Returns the messages. Statements that name a missing role fail, as they would anywhere."""
    environment = db.cluster.environment(db.name)
    return subprocess.run(
        ["psql", "--no-psqlrc"],
        env=environment,
        input=dump,
        capture_output=True,
        text=True,
        check=True,
    ).stderr


def give_everything(db, *roles):
    table = streamed_table(db, "Events")[0]
    db.sql("CREATE FUNCTION ignore(jsonb) RETURNS void LANGUAGE sql AS ''")
    for role in roles:
        attach(db.connection, role, deny("Scan", "Events"))
        db.sql("SELECT dynamo_create_access_key(%s), dynamo_grant_stream('Events', %s)", role, role)
        db.sql(f'GRANT SELECT ON dynamo."Events" TO {role}')
        rows(db.connect(role), "SELECT dynamo_subscribe('Events', current_user, 'ignore')")
    return table


def holders(db):
    return {kind: sorted(role for [role] in db.sql(query)) for kind, query in ROLES_OF.items()}


@pytest.mark.parametrize("form", ["copy", "inserts", "data only"])
def test_only_a_missing_roles_rows_are_lost(db, empty_db, make_role, form):
    first, kept, second = map(make_role, ["first", "kept", "second"])
    table = give_everything(db, first, kept, second)
    if form == "data only":
        dump = db.run("pg_dump", "--section=pre-data")
        dump += db.run("pg_dump", "--data-only", "--disable-triggers")
        dump += db.run("pg_dump", "--section=post-data")
    else:
        dump = db.run("pg_dump", *(["--rows-per-insert=10"] if form == "inserts" else []))
    lose(db, first, second)

    messages = restore(empty_db, dump)
    assert holders(empty_db) == {kind: [kept] for kind in ROLES_OF}
    for role in first, second:
        assert f'WARNING:  role "{role}" does not exist' in messages
    with refused("with an explicit deny", "42501"):
        table.on(empty_db.connect(kept)).scan()


def test_pg_restore_fails_for_a_missing_role_and_restores_the_rest(
    db, empty_db, make_role, tmp_path
):
    kept, lost = make_role("kept"), make_role("lost")
    for role in kept, lost:
        attach(db.connection, role, deny("Scan", "*"))
    db.run("pg_dump", "--format=custom", f"--file={tmp_path / 'dump'}")
    lose(db, lost)
    with pytest.raises(RuntimeError, match=f"(?s)do not exist: {lost}.*create the roles"):
        empty_db.run("pg_restore", "--jobs=2", f"--dbname={empty_db.name}", tmp_path / "dump")
    assert holders(empty_db)["policies"] == [kept]


def test_a_row_that_the_database_already_has_loses_no_other(db, make_role):
    both, dumped = make_role("both"), make_role("dumped")
    give_everything(db, both, dumped)
    dump = db.run("pg_dump", "--data-only")
    for catalog in "policies", "access_keys", "stream_readers", "subscriptions":
        db.sql(f"DELETE FROM dynamo_internal.{catalog} WHERE role = %s::regrole", dumped)
    restore(db, f"SET dynamo.restore_access = on;\n{dump}")
    assert holders(db) == {kind: [both, dumped] for kind in ROLES_OF}


def test_a_subscription_outlasts_its_functions_missing_owner(db, empty_db, make_role):
    author, subscriber = make_role("author"), make_role("subscriber")
    give_everything(db, subscriber)
    db.sql(f"ALTER FUNCTION ignore OWNER TO {author}")
    db.sql("SELECT dynamo_subscribe('Events', 'other', 'ignore')")
    dump = db.run("pg_dump")
    lose(db, author)
    restore(empty_db, dump)
    assert holders(empty_db)["subscriptions"] == ["postgres", subscriber]


def test_a_missing_grantors_deny_is_neither_lost_nor_widened(db, empty_db, make_role):
    grantor, other, guest = map(make_role, ["grantor", "other", "guest"])
    db.sql(f"GRANT CREATE ON SCHEMA dynamo TO {grantor}, {other}")
    names = "Kept", "Remade", "Taken"
    owner, stranger = db.connect(grantor), db.connect(other)

    def create(connection, name):
        rows(connection, "SELECT dynamo_create_table(%s, 'id')", name)
        rows(connection, f'GRANT SELECT ON dynamo."{name}" TO {guest}')

    for name in names:
        create(owner, name)
    attach(owner, guest, deny("Scan", " ".join(names)), allow("PutItem", "Kept"))
    create(stranger, "Others")
    attach(stranger, guest, deny("Scan", "Others"), name="q")
    for name, connection in ("Remade", owner), ("Taken", stranger):
        db.call("DeleteTable", {"TableName": name})
        create(connection, name)
    dump = db.run("pg_dump")
    lose(db, grantor)
    restore(empty_db, dump)

    reader = empty_db.connect(guest)
    for name in "Kept", "Remade", "Others":
        with refused("with an explicit deny", "42501"):
            rows(reader, "SELECT dynamo_scan(%s)", name)
    assert rows(reader, "SELECT dynamo_scan('Taken')") == []
    with refused("permission denied", "42501"):
        rows(reader, "SELECT dynamo_put_item('Kept', %s)", {"id": S("a")})


def test_a_dump_revives_no_key_that_had_stopped(db, empty_db, make_role):
    group = make_role("group")
    db.sql(f"ALTER ROLE {group} NOLOGIN")
    members = {name: make_role(name, f"IN ROLE {group}") for name in ("dropped", "left", "lost")}
    for name, member in members.items():
        with db.connect(member) as connection:
            rows(connection, f"SET ROLE {group}")
            rows(connection, "SELECT dynamo_create_access_key(%s, %s)", group, name)
    locked = make_role("locked")
    db.sql("SELECT dynamo_create_access_key(%s, 'locked')", locked)
    db.sql("SELECT dynamo_create_access_key(%s, 'works')", group)
    db.sql(f"ALTER ROLE {locked} NOLOGIN; DROP ROLE {members['dropped']}")
    db.sql(f"REVOKE {group} FROM {members['left']}")
    dump = db.run("pg_dump")
    lose(db, members["lost"])

    restore(empty_db, dump)
    assert empty_db.sql(KEYS) == [
        ("left", "its creator has left the role"),
        ("locked", "its role has lost LOGIN"),
        ("works", None),
    ]


def test_a_dump_of_the_first_version_loses_only_a_missing_roles_keys(make_endpoint):
    endpoint = make_endpoint()
    endpoint.db.sql("DROP EXTENSION dynamo")
    roles = "CREATE ROLE keeper LOGIN; CREATE ROLE tenant;\n"
    messages = restore(endpoint.db, dump_of("1.0").read_text().replace(fixture.ROLES, roles))

    def errors():
        return {r: endpoint.post("ListTables", {}, key).error for r, key in fixture.KEYS.items()}

    unknown = "UnrecognizedClientException"
    assert errors() == {"keeper": None, "tenant": None, "guest": unknown}
    assert 'WARNING:  role "guest" does not exist' in messages and "dummy-secret" not in messages
    endpoint.db.sql("ALTER ROLE keeper NOLOGIN")
    assert errors() == {"keeper": unknown, "tenant": None, "guest": unknown}

    paused = "SELECT paused_because FROM dynamo_subscriptions WHERE name = 'hook'"
    assert endpoint.db.value(paused) is None
    endpoint.db.sql("ALTER ROLE postgres NOLOGIN")
    assert endpoint.db.value(paused) == "its role has lost LOGIN"
    endpoint.db.sql("ALTER ROLE postgres LOGIN")
