"""Who may attach a policy, and how long it has force."""

import psycopg
import pytest

from harness.database import call
from harness.errors import refused
from harness.policies import DENIED, allow, arn, attach, deny, detach, document
from harness.streams import specification, streamed_table
from harness.tables import Table
from harness.values import S

KEY = {"id": S("a")}
READ = allow("GetItem", "Notes")
LISTED = "SELECT role::text, policy_name, grantor::text FROM dynamo_policies ORDER BY 1, 2"


def cannot_read(table, why=""):
    with refused(why, DENIED):
        table.get(KEY)


def test_owner_may_name_only_its_own_tables(db, owner, guest, make_user):
    make_user("neighbour").create_table("Theirs")
    db.sql(f'GRANT ALL ON dynamo."Theirs" TO {owner.name} WITH GRANT OPTION')
    for statement in (allow, deny):
        for path in ("Theirs", "Theirs/index/*", "Later"):
            with refused("must be owner of table", DENIED):
                attach(owner.connection, guest.name, READ, statement("GetItem", path))
        for path in ("*", "Notes*", "Note?", "${aws:username}"):
            with refused("only a superuser", DENIED):
                attach(owner.connection, guest.name, READ, statement("GetItem", path))
        with refused("only a superuser", DENIED):
            attach(owner.connection, guest.name, statement("ListTables", "*"))
    all_but = {"Effect": "Allow", "Action": "*", "NotResource": arn("Notes")}
    with refused("only a superuser", DENIED):
        attach(owner.connection, guest.name, all_but)
    cannot_read(guest.table())

    attach(owner.connection, guest.name, allow("*", "Notes Notes/*"), allow("ListTables", "*"))
    assert guest.table().get(KEY)
    with refused("must be owner of table", DENIED):
        attach(guest.connection, guest.name, READ, name="passed_on")


def test_listing_and_detaching(db, owner, guest, make_user):
    neighbour = make_user("neighbour")
    neighbour.create_table("Theirs")
    attach(owner.connection, guest.name, deny("Scan", "Notes"), name="owners")
    attach(db.connection, guest.name, deny("Query", "Notes"), name="admins")

    both = [(guest.name, "admins", None), (guest.name, "owners", owner.name)]
    assert db.sql(LISTED) == guest.sql(LISTED) == both
    assert owner.sql(LISTED) == both[1:]
    assert owner.sql("SELECT document FROM dynamo_policies") == [(document(deny("Scan", "Notes")),)]
    assert neighbour.sql(LISTED) == []

    for user, name in [(guest, "owners"), (neighbour, "owners"), (owner, "admins")]:
        with refused("permission denied for policy", DENIED):
            detach(user.connection, guest.name, name)
    with refused("permission denied for policy", DENIED):
        attach(neighbour.connection, guest.name, allow("Scan", "Theirs"), name="owners")

    db.sql(f"GRANT pg_read_all_data, pg_write_all_data TO {neighbour.name}")
    neighbour.sql("DELETE FROM dynamo_internal.policies")
    assert db.sql(LISTED) == both

    detach(owner.connection, guest.name, "owners")
    with refused("has no policy", "42704"):
        detach(owner.connection, guest.name, "owners")
    assert db.sql(LISTED) == both[:1]


def test_changes_apply_inside_an_open_transaction(db, owner, guest):
    attach(owner.connection, guest.name, READ)
    guest.sql("BEGIN ISOLATION LEVEL REPEATABLE READ")
    assert guest.table().get(KEY)
    guest.sql("SAVEPOINT s")
    assert guest.table().get(KEY)

    attach(owner.connection, guest.name, deny("GetItem", "Notes"), name="stop")
    cannot_read(guest.table(), "with an explicit deny")
    guest.sql("ROLLBACK TO s")
    detach(owner.connection, guest.name, "stop")
    assert guest.table().get(KEY)
    detach(owner.connection, guest.name)
    cannot_read(guest.table())


def test_changes_apply_to_the_next_http_request(endpoint, table_name):
    endpoint.db.sql("SELECT dynamo_create_table(%s, 'id')", table_name)
    role = f"reader_of_{table_name.lower()}"
    key = endpoint.create_role(role)
    request = {"TableName": table_name, "Key": KEY}
    for _ in range(5):
        attach(endpoint.db.connection, role, allow("GetItem", table_name))
        assert endpoint.post("GetItem", request, key).status == 200
        detach(endpoint.db.connection, role)
        assert endpoint.post("GetItem", request, key).error == "AccessDeniedException"


def test_attaching_rolls_back(db, owner, guest):
    table = Table(db.connection, "Notes", ("id",))
    db.sql("BEGIN")
    attach(db.connection, guest.name, READ)
    db.sql(f"SET LOCAL ROLE {guest.name}")
    assert table.get(KEY)
    db.sql(f"ROLLBACK; SET ROLE {guest.name}")
    cannot_read(table)


def test_members_inherit_but_superusers_do_not(db, owner, guest, make_user):
    group = make_user("team")
    attach(owner.connection, group.name, READ, deny("Scan", "Notes"))
    cannot_read(guest.table())
    db.sql(f"GRANT {group.name} TO {guest.name}")
    assert guest.table().get(KEY)
    assert guest.table().on(db.connection).scan()
    db.sql(f"REVOKE {group.name} FROM {guest.name}")
    cannot_read(guest.table())


@pytest.mark.parametrize(
    "transfer", ['ALTER TABLE dynamo."Notes" OWNER TO {new}', "REASSIGN OWNED BY {old} TO {new}"]
)
def test_after_losing_the_table_allow_lapses_and_deny_stays(db, owner, guest, make_user, transfer):
    heir = make_user("heir")
    attach(owner.connection, guest.name, READ, deny("Scan", "Notes"))
    assert guest.table().get(KEY)
    db.sql(transfer.format(old=owner.name, new=heir.name))
    cannot_read(guest.table())

    heir.sql(f'GRANT SELECT ON dynamo."Notes" TO {guest.name}')
    with refused("with an explicit deny", DENIED):
        guest.table().scan()
    with refused("permission denied for policy", DENIED):
        detach(owner.connection, guest.name)
    detach(heir.connection, guest.name)
    assert guest.table().scan()


def test_another_roles_table_of_the_same_name_is_not_bound(owner, guest, make_user):
    attach(owner.connection, guest.name, READ, deny("Scan", "Notes"))
    owner.table().call("DeleteTable")
    owner.create_table()
    assert guest.table().get(KEY)

    owner.table().call("DeleteTable")
    newcomer = make_user("newcomer")
    newcomer.create_table()
    cannot_read(guest.table())
    newcomer.sql(f'GRANT SELECT ON dynamo."Notes" TO {guest.name}')
    assert guest.table().scan()


def test_superusers_wildcard_covers_later_tables(db, guest, make_user):
    attach(db.connection, guest.name, allow("GetItem", "Not*"))
    make_user("owner").create_table()
    assert guest.table().get(KEY)


def test_policy_goes_with_its_role(db, owner, guest):
    attach(owner.connection, guest.name, READ)
    db.sql(f"DROP OWNED BY {guest.name}; DROP ROLE {guest.name}; CREATE ROLE {guest.name} LOGIN")
    assert db.sql(LISTED) == []
    cannot_read(guest.table().on(db.connect(user=guest.name)))

    attach(owner.connection, guest.name, READ, name="again")
    assert db.sql("SELECT name FROM dynamo_internal.policies") == [("again",)]
    assert db.sql("SELECT name FROM dynamo_internal.policy_grantors") == [("again",)]


def test_dump_and_restore(db, empty_db, owner, guest, make_user):
    leaver, dropped = make_user("leaver"), make_user("dropped")
    leaver.create_table("Left")
    attach(owner.connection, guest.name, READ, name="owners")
    attach(owner.connection, dropped.name, READ)
    attach(db.connection, guest.name, allow("Scan", "*"), name="admins")
    attach(leaver.connection, guest.name, allow("*", "Left"), deny("Scan", "Left"), name="left")
    db.sql(f"REASSIGN OWNED BY {leaver.name} TO {owner.name}")
    db.sql(f"DROP OWNED BY {leaver.name}, {dropped.name}; DROP ROLE {leaver.name}, {dropped.name}")

    empty_db.run("psql", "-v", "ON_ERROR_STOP=1", stdin=db.run("pg_dump"))
    assert empty_db.sql(LISTED) == db.sql(LISTED)
    assert empty_db.sql("SELECT name FROM dynamo_internal.policy_grantors") == [("owners",)]
    connection = empty_db.connect(user=guest.name)
    notes, left = guest.table().on(connection), guest.table("Left").on(connection)
    assert notes.get(KEY) == notes.scan()[0]
    cannot_read(left)
    with refused("with an explicit deny", DENIED):
        left.scan()


def test_operations_on_tables(db, owner, guest):
    ttl = {"Enabled": True, "AttributeName": "expires"}
    attach(owner.connection, guest.name, allow("Describe* UpdateTimeToLive", "Notes"))
    guest.table().call("UpdateTimeToLive", TimeToLiveSpecification=ttl)
    assert guest.table().call("DescribeTimeToLive") == owner.table().call("DescribeTimeToLive")
    with refused("must be owner", DENIED):
        guest.table().call("DeleteTable")

    attach(owner.connection, guest.name, allow("*", "Notes"))
    recovery = {"PointInTimeRecoverySpecification": {"PointInTimeRecoveryEnabled": False}}
    with refused("must be owner", DENIED):  # not among those that an Allow admits
        guest.table().call("UpdateContinuousBackups", **recovery)
    guest.table().call("UpdateTable", DeletionProtectionEnabled=False)
    guest.table().call("UpdateTable", StreamSpecification=specification())
    guest.table().call("DeleteTable")
    assert db.sql("SELECT dynamo_list_tables()") == []


def test_deny_stops_operations_that_no_allow_admits(db, guest):
    attach(db.connection, guest.name, deny("Create*", "prod_*"), deny("ListTables", "*"))
    guest.create_table("test_one")
    with refused("dynamodb:CreateTable on resource: arn:aws:dynamodb:", DENIED):
        guest.create_table("prod_one")
    with refused("with an explicit deny", DENIED):
        guest.create_table(arn("prod_one"))
    with refused("with an explicit deny", DENIED):
        call(guest.connection, "ListTables", {})


def test_stream_records_in_sql(db, guest):
    table, stream = streamed_table(db, "Notes")
    table.put(KEY)
    stream.take(1)
    query = "SELECT keys FROM dynamo_stream_records('Notes')"

    attach(db.connection, guest.name, allow("*", "Notes"))
    with refused("permission denied for the stream", DENIED):
        guest.sql(query)
    attach(db.connection, guest.name, allow("GetShardIterator GetRecords", "Notes/stream/*"))
    assert guest.sql(query) == [(KEY,)]
    attach(db.connection, guest.name, deny("GetRecords", "Notes"), name="stop")
    with refused("with an explicit deny", DENIED):
        guest.sql(query)


def test_exports_and_backups(db, owner, guest):
    """No Allow admits them, and a Deny that hides an attribute stops even the owner."""
    db.sql(f"GRANT pg_write_server_files TO {owner.name}, {guest.name}")
    folder = db.cluster.data / f"export_of_{owner.name}"
    backup = owner.table().call("CreateBackup", BackupName="first")["BackupDetails"]["BackupArn"]
    requests = {
        "ExportTableToPointInTime": {"TableArn": arn("Notes"), "S3Bucket": "bucket"},
        "CreateBackup": {"TableName": "Notes", "BackupName": "second"},
        "RestoreTableFromBackup": {"BackupArn": backup, "TargetTableName": "Copy"},
        "DeleteBackup": {"BackupArn": backup},
    }
    hide = deny("*", "Notes", {"ForAnyValue:StringEquals Attributes": "secret"})
    attach(db.connection, owner.name, hide)
    attach(db.connection, guest.name, allow("*", "*"))

    for operation, request in requests.items():
        with refused(f"dynamodb:{operation}", DENIED):
            call(owner.connection, operation, request)
        with pytest.raises(psycopg.Error, match=r"permission denied|must be owner|BackupNotFound"):
            call(guest.connection, operation, request)
    for user, why in [(owner, "with an explicit deny"), (guest, "permission denied for table")]:
        with refused(why, DENIED):
            user.sql("SELECT dynamo_export('Notes', %s)", str(folder))
    assert not folder.exists()

    detach(db.connection, owner.name)
    owner.sql("SELECT dynamo_export('Notes', %s)", str(folder))
    assert folder.exists()
