"""Policies on tables and streams."""

import json

import pytest

from harness import Database, wait_until
from harness.database import call
from harness.dumps import dump, only, restore
from harness.errors import NOT_FOUND, refused
from harness.indexes import BY_GROUP, create_indexed
from harness.policies import DENIED, allow, arn, attach, deny, document, put_policy, succeeds, to
from harness.streams import latest_stream, specification, streamed_table
from harness.tables import Table, create_table, table_request
from harness.values import S

NOTES = arn("Notes")
NO_POLICY = "ZD090"
ACCOUNT = "arn:aws:iam::123456789012:root"
EXPLICIT = "with an explicit deny in a resource-based policy"


def get_policy(connection, resource=NOTES):
    return call(connection, "GetResourcePolicy", {"ResourceArn": resource})


def delete_policy(connection, resource=NOTES, **members):
    return call(connection, "DeleteResourcePolicy", {"ResourceArn": resource, **members})


def scans(user):
    return succeeds(user.table().scan)


def test_revisions_through_boto3(endpoint, table_name):
    client = endpoint.client()
    first, second = (
        json.dumps(document(to("*", deny(action, table_name))), indent=2)
        for action in ["Scan", "Query"]
    )
    created = client.create_table(**table_request(table_name, {"id": "S"}), ResourcePolicy=first)
    resource = {"ResourceArn": created["TableDescription"]["TableArn"]}
    with pytest.raises(client.exceptions.ClientError, match=EXPLICIT):
        client.scan(TableName=table_name)

    def missing():
        return pytest.raises(client.exceptions.PolicyNotFoundException)

    stored = client.get_resource_policy(**resource)
    assert stored["Policy"] == first
    old = stored["RevisionId"]
    assert client.put_resource_policy(**resource, Policy=first)["RevisionId"] == old
    new = client.put_resource_policy(**resource, Policy=second, ExpectedRevisionId=old)[
        "RevisionId"
    ]
    assert new != old
    client.scan(TableName=table_name)
    for expected in [old, "NO_POLICY"]:
        with missing():
            client.put_resource_policy(**resource, Policy=first, ExpectedRevisionId=expected)
        with missing():
            client.delete_resource_policy(**resource, ExpectedRevisionId=expected)

    assert client.delete_resource_policy(**resource, ExpectedRevisionId=new)["RevisionId"] == new
    assert "RevisionId" not in client.delete_resource_policy(**resource)
    with missing():
        client.get_resource_policy(**resource)
    with missing():
        client.delete_resource_policy(**resource, ExpectedRevisionId=new)
    client.put_resource_policy(**resource, Policy=first, ExpectedRevisionId="NO_POLICY")


def test_what_is_refused(owner):
    scan = allow("Scan", "Notes")
    for statement, message in [
        (scan, "either Principal or NotPrincipal"),
        (to("nobody_at_all", scan), "does not exist"),
        (to("owner_*", scan), "the ARN of one role"),
        (to("arn:aws:iam::123456789012:group/a", scan), "the ARN of one role"),
        (scan | {"Principal": {"Service": "lambda.amazonaws.com"}}, "only member is AWS"),
        (to(owner.name, scan, "NotPrincipal"), "only a Deny"),
        (to("*", deny("Scan", "Other")), "another table"),
        (to("*", allow("*", "Notes/stream/*")), "a stream's own policy"),
        (to("*", scan | {"Action": "s3:GetObject"}), "not one of DynamoDB's"),
        (to("*", allow("PutResourcePolicy", "Notes")), "needs a grant"),
        (to("*", allow("Scan", "Notes", {"StringEquals aws:SourceVpc": "x"})), "condition key"),
        (to("*", scan | {"Sid": "x" * 20480}), "longer than 20480 bytes"),
    ]:
        with refused(message):
            put_policy(owner.connection, NOTES, statement)
    with refused("not JSON"):
        call(owner.connection, "PutResourcePolicy", {"ResourceArn": NOTES, "Policy": "{"})
    for resource in ["Notes", arn("Notes/index/a"), arn("Notes/"), arn("Notes/stream")]:
        with refused("Invalid ResourceArn"):
            get_policy(owner.connection, resource)
    for resource in [arn("Absent"), arn("Notes/stream/2020")]:
        with refused("not found", NOT_FOUND):
            get_policy(owner.connection, resource)
    with refused("not found", NO_POLICY):
        get_policy(owner.connection)


def test_principals(db, owner, guest, make_user):
    member, other = make_user("member"), make_user("other")
    db.sql(f"GRANT {guest.name} TO {member.name}")
    users = [guest, member, other]
    everyone = to("*", allow("Scan", "Notes"))
    for statements, expected in [
        ([to(guest.name, allow("Scan", "Notes"))], [guest, member]),
        ([to(f"arn:aws:iam::1:user/a/{other.name}", allow("Scan", "*"))], [other]),
        ([everyone | {"Principal": "*"}], users),
        ([to(ACCOUNT, allow("* PutResourcePolicy", "Notes"))], []),
        ([everyone, to(guest.name, deny("Scan", "Notes"))], [other]),
        ([everyone, deny("Scan", "Notes") | {"Principal": {"AWS": "123456789012"}}], []),
        ([everyone, to(f"{ACCOUNT} {other.name}", deny("Scan", "*"), "NotPrincipal")], [other]),
    ]:
        put_policy(owner.connection, NOTES, *statements)
        assert list(filter(scans, users)) == expected, statements


def test_a_deny_stops_all_but_a_superuser(db, owner, guest):
    attach(db.connection, guest.name, allow("*", "*"))
    lockout = to("*", deny("*", "Notes"))
    with refused("will not allow you to update", DENIED):
        put_policy(owner.connection, NOTES, lockout)
    put_policy(owner.connection, NOTES, lockout, ConfirmRemoveSelfResourceAccess=True)

    key = {"id": S("a")}
    for user in [owner, guest]:
        table = user.table()
        for request in [
            table.scan,
            lambda table=table: table.get(key),
            lambda table=table: table.put(key),
            lambda table=table: table.call("DescribeTable"),
            lambda table=table: table.call("CreateBackup", BackupName="copy"),
            lambda table=table: delete_policy(table.connection),
        ]:
            with refused(EXPLICIT, DENIED):
                request()
    assert owner.table().on(db.connection).scan()
    delete_policy(db.connection)
    assert scans(owner)


def test_an_allow_of_everything_cannot_change_the_policy(db, owner, guest):
    attach(db.connection, guest.name, allow("*", "*"))
    put_policy(owner.connection, NOTES, to(guest.name, allow("*", "Notes")))
    assert get_policy(guest.connection)
    assert not succeeds(lambda: put_policy(guest.connection, NOTES, to("*", allow("*", "*"))))
    assert not succeeds(lambda: delete_policy(guest.connection))


def test_an_allow_covers_only_what_it_names(db, guest):
    table = create_indexed(db, "Indexed", {"id": "N"}, BY_GROUP).on(guest.connection)
    other = create_table(db, "Other", {"id": "S"}).on(guest.connection)
    requests = [table.scan, lambda: table.scan(IndexName=BY_GROUP.name), other.scan]
    for resource, expected in [("Indexed", "+--"), ("Indexed/index/*", "-+-"), ("*", "++-")]:
        put_policy(db.connection, arn("Indexed"), to(guest.name, allow("Scan", resource)))
        assert "".join("+" if succeeds(request) else "-" for request in requests) == expected


def test_renamed_and_dropped_roles(db, owner, guest, make_user):
    barred = make_user("barred")
    owner.sql(f'GRANT SELECT ON dynamo."Notes" TO {barred.name}')
    statements = to(guest.name, allow("Scan", "*")), to(barred.name, deny("Scan", "*"))
    put_policy(owner.connection, NOTES, *statements)
    for user in [owner, guest, barred]:
        db.sql(f"ALTER ROLE {user.name} RENAME TO {user.name}_renamed")
    assert scans(guest)
    assert not scans(barred)

    db.sql(f"CREATE ROLE {guest.name} LOGIN; CREATE ROLE {barred.name} LOGIN")
    owner.sql(f'GRANT SELECT ON dynamo."Notes" TO {barred.name}')
    for namesake in [guest.name, barred.name]:
        assert not succeeds(Table(db.connect(namesake), "Notes", ("id",)).scan)


def test_allows_lapse_under_a_new_owner(db, owner, guest, make_user):
    heir = make_user("heir")
    statements = to(guest.name, allow("Scan", "*")), to("*", deny("PutItem", "*"))
    put_policy(owner.connection, NOTES, *statements)
    db.sql(f'ALTER TABLE dynamo."Notes" OWNER TO {heir.name}')
    assert not scans(guest)
    assert not succeeds(lambda: heir.table().put({"id": S("b")}))
    put_policy(heir.connection, NOTES, *statements)
    assert scans(guest)


def test_no_other_table_inherits_a_policy(db, owner, guest):
    put_policy(owner.connection, NOTES, to(guest.name, allow("Scan", "*")))
    backup = owner.table().call("CreateBackup", BackupName="copy")["BackupDetails"]["BackupArn"]
    call(
        owner.connection, "RestoreTableFromBackup", {"BackupArn": backup, "TargetTableName": "Copy"}
    )
    owner.table().call("DeleteTable")
    owner.create_table()
    for name in ["Notes", "Copy"]:
        with refused("not found", NO_POLICY):
            get_policy(owner.connection, arn(name))
    assert not scans(guest)


def test_streams(db, guest, make_user):
    barred = make_user("barred")
    attach(db.connection, barred.name, allow("*", "*"))
    table, first = streamed_table(db, "Events")

    def readers(stream):
        return [user for user in [guest, barred] if succeeds(stream.on(user.connection).describe)]

    put_policy(db.connection, arn("Events"), to(guest.name, allow("*", "*")))
    assert readers(first) == [barred]
    put_policy(db.connection, arn("Events"), to(barred.name, deny("*", "Events")))
    assert readers(first) == []
    delete_policy(db.connection, arn("Events"))

    with refused("must cover the stream"):
        put_policy(db.connection, first.arn, to("*", deny("*", "Events")))
    statements = to(guest.name, allow("*", "Events/stream/*")), to(barred.name, deny("*", "*"))
    put_policy(db.connection, first.arn, *statements)
    assert readers(first) == [guest]
    assert not succeeds(table.on(guest.connection).scan)
    assert table.on(barred.connection).scan() == []

    for view in [None, "KEYS_ONLY"]:
        table.call("UpdateTable", StreamSpecification=specification(view))
    second = latest_stream(table)
    assert (readers(first), readers(second)) == ([guest], [barred])
    table.call("DeleteTable")
    assert (readers(first), readers(second)) == ([guest], [barred])


@pytest.mark.parametrize("options", [[], ["--no-security-labels"], only("Events")])
def test_dumps(db, empty_db, guest, make_user, tmp_path, options):
    """Since the policy was put, a denied role has been renamed, and an allowed one replaced."""
    barred, reader, gone = (make_user(name) for name in ["barred", "reader", "gone"])
    _, stream = streamed_table(db, "Events")
    db.sql(f'GRANT SELECT ON dynamo."Events" TO {barred.name}')
    db.call("TagResource", {"ResourceArn": arn("Events"), "Tags": [{"Key": "a", "Value": "b"}]})
    put_policy(
        db.connection,
        arn("Events"),
        to(f"{guest.name} {gone.name}", allow("Scan DescribeTable", "*")),
        to(barred.name, deny("Scan", "*")),
        to("*", deny("DescribeTable", "*", {"StringEquals aws:ResourceTag/a": "b"})),
    )
    put_policy(db.connection, stream.arn, to(reader.name, deny("*", "") | {"Resource": stream.arn}))
    db.sql(f"ALTER ROLE {barred.name} RENAME TO {barred.name}_renamed")
    db.sql(f"DROP OWNED BY {gone.name}; DROP ROLE {gone.name}; CREATE ROLE {gone.name} LOGIN")

    if options == only("Events"):
        empty_db.sql("CREATE EXTENSION dynamo")
    restore(empty_db, dump(db, tmp_path / "dump", *options))

    def table(role):
        return Table(empty_db.connect(role), "Events", ("id",))

    assert table(guest.name).scan() == []
    assert not succeeds(table(gone.name).scan)
    with refused(EXPLICIT, DENIED):
        table(f"{barred.name}_renamed").scan()
    with refused(EXPLICIT, DENIED):
        table(guest.name).call("DescribeTable")

    restored = Table(empty_db.connection, "Events", ("id",))
    wait_until(lambda: "LatestStreamArn" in restored.call("DescribeTable")["Table"])
    new_stream = latest_stream(restored).on(empty_db.connect(reader.name))
    empty_db.sql("SELECT dynamo_grant_stream('Events', %s)", reader.name)
    with refused(EXPLICIT, DENIED):
        new_stream.describe()
    delete_policy(empty_db.connection, new_stream.arn)
    assert new_stream.describe()


def test_a_dump_follows_a_role_that_another_database_renames(db, owner, guest, empty_db, tmp_path):
    owner.sql(f'GRANT SELECT ON dynamo."Notes" TO {guest.name}')
    put_policy(owner.connection, NOTES, to(guest.name, deny("Scan", "*")))
    renamed = f"{guest.name}_renamed"
    empty_db.sql(f"ALTER ROLE {guest.name} RENAME TO {renamed}")
    wait_until(lambda: db.sql("SELECT FROM pg_seclabel WHERE label ~ %s", renamed))
    restore(empty_db, dump(db, tmp_path / "dump"))
    with refused(EXPLICIT, DENIED):
        Table(empty_db.connect(renamed), "Notes", ("id",)).scan()


def test_a_role_is_renamed_without_waiting_for_a_table(db, owner, guest):
    put_policy(owner.connection, NOTES, to(guest.name, deny("Scan", "*")))
    renamed = f"{guest.name}_renamed"
    with db.connect(autocommit=False) as holder:
        holder.execute('LOCK dynamo."Notes"')
        db.sql(f"ALTER ROLE {guest.name} RENAME TO {renamed}")
    wait_until(lambda: db.sql("SELECT FROM pg_seclabel WHERE label ~ %s", renamed))


def test_a_replaced_table_keeps_a_newer_deny(db, owner, guest, tmp_path):
    put_policy(owner.connection, NOTES, to("*", allow("Scan", "*")))
    archive = dump(db, tmp_path / "dump", *only("Notes"))
    revision = put_policy(owner.connection, NOTES, to(guest.name, deny("Scan", "*")))
    restore(db, archive, "--clean")
    assert get_policy(owner.connection)["RevisionId"] == revision
    with refused(EXPLICIT, DENIED):
        guest.table().scan()


def test_a_standby_follows(make_cluster):
    primary = Database(make_cluster({}))
    primary.sql("CREATE EXTENSION dynamo; CREATE ROLE reader LOGIN")
    create_table(primary, "Notes", {"id": "S"})
    standby = Database(make_cluster({}, standby_of=primary.cluster))
    table = Table(standby.connect("reader"), "Notes", ("id",))
    assert not succeeds(table.scan)
    put_policy(primary.connection, NOTES, to("reader", allow("Scan", "*")))
    wait_until(lambda: succeeds(table.scan))
    delete_policy(primary.connection)
    wait_until(lambda: not succeeds(table.scan))
    standby.close()
    primary.close()
