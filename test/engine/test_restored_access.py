"""A restore widens nobody's access to a table that it does not replace, and loses no Deny."""

import pytest

from harness.dumps import dump, only, restore, restore_errors
from harness.errors import refused
from harness.internals import STREAM_READERS
from harness.policies import allow, attach, deny, detach
from harness.streams import streamed_table
from harness.tables import create_table
from harness.values import S

KEYS = "SELECT access_key_id FROM dynamo_access_keys ORDER BY 1"
POLICIES = "SELECT * FROM dynamo_policies ORDER BY policy_name"
CLEAN = "--clean", "--if-exists"
A = {"id": S("a")}


@pytest.fixture
def role(db):
    name = f"tenant_{db.name}"
    db.sql(f"CREATE ROLE {name} LOGIN")
    for key in "kept", "revoked":
        db.sql("SELECT dynamo_create_access_key(%s, %s)", name, key)
    return name


def readable(db, name, role):
    table = create_table(db, name, {"id": "S"})
    db.sql(f'GRANT SELECT ON dynamo."{name}" TO {role}')
    return table


def assert_denied(db, role, table):
    with db.connect(role) as connection, refused("with an explicit deny", "42501"):
        table.on(connection).scan()


@pytest.mark.parametrize(
    "options",
    [
        "--clean --if-exists",
        "--clean --if-exists --jobs=3",
        "--clean --if-exists --single-transaction",
        "--clean --if-exists --schema=dynamo --schema=dynamo_internal",
        "--jobs=3",
        "--data-only",
    ],
)
def test_a_newer_table_keeps_its_deny_and_gets_no_revoked_key(db, role, tmp_path, options):
    old = readable(db, "Old", role)
    attach(db.connection, role, deny("Scan", "Old"), name="no-scan")
    archive = dump(db, tmp_path / "dump")
    new = readable(db, "New", role)
    attach(db.connection, role, deny("Scan", "Old New"), name="no-scan")
    db.sql("SELECT dynamo_revoke_access_key('revoked')")
    policies = db.sql(POLICIES)

    errors = restore_errors(db, archive, *options.split())
    assert (db.sql(KEYS), db.sql(POLICIES)) == ([("kept",)], policies)
    assert 'access key "revoked"' in errors and '"kept"' not in errors
    assert 'policy "no-scan"' in errors or "--single-transaction" in options
    assert "dynamo.restore_access" in errors
    for table in old, new:
        assert_denied(db, role, table)


def test_a_protected_table_gets_back_no_allow_and_no_deny(db, role, tmp_path):
    table = create_table(db, "Guarded", {"id": "S"}, DeletionProtectionEnabled=True)
    attach(db.connection, role, allow("PutItem", "Guarded"), deny("Scan", "Guarded"))
    archive = dump(db, tmp_path / "dump")
    detach(db.connection, role)

    assert 'policy "p"' in restore_errors(db, archive, *CLEAN)
    assert db.sql(POLICIES) == []
    with refused("permission denied", "42501"):
        table.on(db.connect(role)).put(A)


@pytest.mark.parametrize("by_owner", [False, True])
@pytest.mark.parametrize("change", ["detached", "narrowed"])
def test_a_table_that_comes_back_has_the_dumps_denies(db, role, tmp_path, by_owner, change):
    owner = f"owner_{db.name}"
    db.sql(f"CREATE ROLE {owner} LOGIN")
    old, other = readable(db, "Old", role), readable(db, "Other", role)
    other.call("UpdateTable", DeletionProtectionEnabled=True)
    for name in "Old", "Other":
        db.sql(f'ALTER TABLE dynamo."{name}" OWNER TO {owner}')
    grantor = db.connect(owner) if by_owner else db.connection
    attach(grantor, role, deny("Scan", "Old"), allow("PutItem", "Old Other"))
    archive = dump(db, tmp_path / "dump")
    old.call("DeleteTable")
    if change == "detached":
        detach(grantor, role)
    else:
        attach(grantor, role, deny("Query", "Other"))

    for again in False, True:
        assert "p-restored-" in restore_errors(db, archive, *CLEAN, "--jobs=3") or again
        assert_denied(db, role, old)
        with refused("permission denied", "42501"):
            other.on(db.connect(role)).put(A)
        assert len(db.sql(POLICIES)) == (1 if change == "detached" else 2)


def test_a_table_that_the_dump_left_out_gets_back_no_reader(db, role, tmp_path):
    streamed_table(db, "Events")
    db.sql("SELECT dynamo_grant_stream('Events', %s)", role)
    archive = dump(db, tmp_path / "dump", *only("Events", "--exclude-table"))
    db.sql("SELECT dynamo_revoke_stream('Events', %s)", role)

    assert 'stream of table "Events"' in restore_errors(db, archive, *CLEAN)
    assert db.sql(f"TABLE {STREAM_READERS}") == []


def test_a_key_that_was_revoked_after_a_restore_stays_revoked(db, empty_db, role, tmp_path):
    readable(db, "Old", role)
    archive = dump(db, tmp_path / "dump")
    restore(empty_db, archive)
    empty_db.sql("SELECT dynamo_revoke_access_key('revoked')")
    restore_errors(empty_db, archive, "--data-only")
    assert empty_db.sql(KEYS) == [("kept",)]


def test_what_was_left_out_can_be_restored_alone(db, role, tmp_path):
    readable(db, "Old", role)
    attach(db.connection, role, allow("PutItem", "Old"))
    archive, expected = dump(db, tmp_path / "dump"), (db.sql(KEYS), db.sql(POLICIES))
    detach(db.connection, role)
    db.sql("SELECT dynamo_revoke_access_key('revoked')")

    db.sql(f"ALTER DATABASE {db.name} SET dynamo.restore_access = on")
    catalogs = [f"--table={name}" for name in ("access_keys", "policies", "policy_grantors")]
    restore(db, archive, "--data-only", "--schema=dynamo_internal", *catalogs)
    assert (db.sql(KEYS), db.sql(POLICIES)) == expected


def test_inserts_give_warnings(db, role):
    readable(db, "Old", role)
    script = db.run("pg_dump", "--inserts", *CLEAN)
    readable(db, "New", role)
    db.sql("SELECT dynamo_revoke_access_key('revoked')")
    db.run("psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", stdin=script)
    assert db.sql(KEYS) == [("kept",)]
    assert 'WARNING:  the restore left out access key "revoked"' in db.cluster.log.read_text()


@pytest.mark.parametrize("way", ["extension dropped", "setting", "only the extension"])
def test_all_of_the_dumps_come_back(db, role, tmp_path, way):
    old = readable(db, "Old", role)
    attach(db.connection, role, deny("Scan", "Old"), allow("PutItem", "Old"))
    archive, expected = dump(db, tmp_path / "dump"), (db.sql(KEYS), db.sql(POLICIES))
    attach(db.connection, role, deny("Query", "Old"))
    db.sql("SELECT dynamo_revoke_access_key('revoked')")

    if way == "setting":
        readable(db, "New", role)
        db.sql(f"ALTER DATABASE {db.name} SET dynamo.restore_access = on")
    if way == "only the extension":
        old.call("DeleteTable")
    restore(db, archive, "--jobs=3", *([] if way == "only the extension" else CLEAN))
    assert (db.sql(KEYS), db.sql(POLICIES)) == expected
