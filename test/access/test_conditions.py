"""Conditions on tags, transport, time and the principal."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from harness import wait_until
from harness.database import call
from harness.errors import refused
from harness.indexes import BY_GROUP, create_indexed
from harness.policies import DENIED, allow, arn, attach, deny, succeeds
from harness.streams import latest_stream, specification, streamed_table
from harness.sts import new_user
from harness.tables import create_table, table_request
from harness.values import S
from streams.subscribers import prepare


def tags(**pairs):
    return {"Tags": [{"Key": key, "Value": value} for key, value in pairs.items()]}


def tag(connection, name, **pairs):
    call(connection, "TagResource", {"ResourceArn": arn(name)} | tags(**pairs))


def untag(connection, name, *keys):
    call(connection, "UntagResource", {"ResourceArn": arn(name), "TagKeys": keys})


def verdicts(db, role, condition, request):
    """Whether the condition holds in an Allow, and whether it does in a Deny."""
    attach(db.connection, role, allow("*", "*", condition))
    allowed = request()
    attach(db.connection, role, allow("*", "*"), deny("*", "*", condition))
    return allowed, not request()


def test_time_and_principal(db, owner, guest):
    now = int(time.time())
    soon = (datetime.now(UTC) + timedelta(hours=1)).isoformat()
    role = f"arn:aws:iam::123456789012:role/{guest.name}"
    for test, value, holds in [
        ("DateLessThan aws:CurrentTime", soon, True),
        ("DateLessThan aws:CurrentTime", soon.replace("+00:00", "+02:00"), False),
        ("DateLessThanEquals aws:CurrentTime", "2020-01-01T00:00:00Z", False),
        ("DateGreaterThan aws:CurrentTime", "2020-01-01", True),
        ("DateGreaterThanEquals aws:CurrentTime", now + 3600, False),
        ("DateNotEquals aws:CurrentTime", "2020-01-01", True),
        ("DateLessThan aws:EpochTime", soon, True),
        ("NumericGreaterThanEquals aws:EpochTime", now, True),
        ("NumericLessThan aws:EpochTime", f"{now}", False),
        ("StringLike aws:CurrentTime", "2???-??-??T??:??:??Z", True),
        ("DateLessThan aws:TokenIssueTime", soon, False),
        ("DateLessThanIfExists aws:TokenIssueTime", soon, True),
        ("Null aws:TokenIssueTime", True, True),
        ("ArnEquals aws:PrincipalArn", role, True),
        ("ArnEquals aws:PrincipalArn", role.replace("role/", "user/a/b/"), True),
        ("StringEquals aws:PrincipalArn", role, True),
        ("ArnLike aws:PrincipalArn", "arn:aws:iam::*:role/guest_*", True),
        ("ArnLike aws:PrincipalArn", "arn:aws:iam::*:role/owner_*", False),
        ("ArnNotLike aws:PrincipalArn", role + "x", True),
        ("StringEquals aws:userid", guest.name, True),
        # A Unix socket is secure, and has no address.
        ("Bool aws:SecureTransport", True, True),
        ("IpAddress aws:SourceIp", "0.0.0.0/0", False),
        ("NotIpAddress aws:SourceIp", "0.0.0.0/0", True),
        ("Bool aws:ViaAWSService", False, True),
    ]:
        found = verdicts(db, guest.name, {test: value}, lambda: succeeds(guest.table().scan))
        assert found == (holds, holds), (test, value)


def test_an_open_transaction_does_not_stop_the_clock(db, owner, guest):
    with guest.connection.transaction(force_rollback=True):
        guest.sql("SELECT now()")
        began = int(time.time())
        wait_until(lambda: time.time() >= began + 1)
        attach(
            db.connection, guest.name, allow("*", "*", {"NumericGreaterThan aws:EpochTime": began})
        )
        assert guest.table().scan()


def test_transport_over_http(endpoint, table_name):
    create_table(endpoint.db, table_name, {"id": "S"})
    role, key = new_user(endpoint)

    def scans():
        error = endpoint.post("Scan", {"TableName": table_name}, key).error
        assert error in {None, "AccessDeniedException"}
        return error is None

    for test, value, holds in [
        ("Bool aws:SecureTransport", "false", True),
        ("Bool aws:SecureTransport", "true", False),
        ("IpAddress aws:SourceIp", "127.0.0.1", True),
        ("IpAddress aws:SourceIp", "127.0.0.2", False),
        ("IpAddress aws:SourceIp", ["10.0.0.0/8", "127.9.9.9/8"], True),
        ("IpAddress aws:SourceIp", "127.0.0.2/31", False),
        ("IpAddress aws:SourceIp", "::ffff:127.0.0.0/120", True),
        ("IpAddress aws:SourceIp", "::/0", False),
        ("NotIpAddress aws:SourceIp", ["2001:db8::/32", "10.0.0.0/8"], True),
        ("NotIpAddress aws:SourceIp", ["2001:db8::/32", "127.0.0.0/8"], False),
        ("StringEquals aws:SourceIp", "127.0.0.1", True),
    ]:
        assert verdicts(endpoint.db, role, {test: value}, scans) == (holds, holds), (test, value)


def test_a_tables_tags_cover_its_indexes_and_stream(db, guest):
    table = create_indexed(db, "Tagged", {"id": "N"}, BY_GROUP)
    table.call("UpdateTable", StreamSpecification=specification())
    theirs = table.on(guest.connection)
    requests = [
        theirs.scan,
        lambda: theirs.scan(IndexName=BY_GROUP.name),
        latest_stream(table).on(guest.connection).describe,
        lambda: theirs.call("DescribeTable"),
    ]
    attach(db.connection, guest.name, allow("*", "*", {"StringEquals aws:ResourceTag/Team": "red"}))
    assert not any(map(succeeds, requests))
    tag(db.connection, "Tagged", team="red")
    with guest.connection.transaction(force_rollback=True):
        guest.sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        assert all(map(succeeds, requests))
        tag(db.connection, "Tagged", team="blue")
        assert not succeeds(theirs.scan)
    assert not any(map(succeeds, requests))


def test_a_deleted_tables_stream_keeps_its_tags(db, guest):
    table, stream = streamed_table(db, "Tagged")
    tag(db.connection, "Tagged", team="red")
    table.call("DeleteTable")
    describe = stream.on(guest.connection).describe
    for team in ["red", "blue"]:
        condition = {"StringEquals aws:ResourceTag/team": team}
        assert (
            verdicts(db, guest.name, condition, lambda: succeeds(describe)) == (team == "red",) * 2
        )


@pytest.mark.parametrize(
    "condition",
    [
        {"StringEquals aws:ResourceTag/team": "red"},
        {"StringEquals LeadingKeys": "${aws:ResourceTag/team}"},
    ],
)
def test_tags_that_differ_only_in_case_refuse(db, owner, guest, condition):
    def reads():
        return succeeds(lambda: guest.table().get({"id": S("red")}))

    tag(owner.connection, "Notes", team="red")
    assert verdicts(db, guest.name, condition, reads) == (True, True)
    tag(owner.connection, "Notes", Team="blue")
    assert verdicts(db, guest.name, condition, reads) == (False, True)


def test_variables(db, owner, guest):
    tag(owner.connection, "Notes", prefix="A")
    for test, value, expected in [
        ("StringEqualsIgnoreCase", "${aws:ResourceTag/prefix}b", (True, True)),
        ("StringEquals", "${aws:ResourceTag/prefix, 'a'}b", (False, False)),
        ("StringEquals", "${aws:ResourceTag/absent, 'a'}b", (True, True)),
        ("StringLike", "${aws:PrincipalTag/absent, '*'}", (False, False)),
        ("StringLike", "${aws:PrincipalTag/absent}*", (False, False)),
        ("StringLike", ["${aws:PrincipalTag/absent}*", "a?"], (True, True)),
        ("StringNotEquals", "${aws:PrincipalTag/absent}", (False, True)),
        ("StringLike", "${example.com/tenant:sub}*", (False, False)),
    ]:
        found = verdicts(
            db,
            guest.name,
            {f"{test} LeadingKeys": value},
            lambda: succeeds(lambda: guest.table().get({"id": S("ab")})),
        )
        assert found == expected, (test, value)

    all_but = {"Action": "dynamodb:Scan", "NotResource": arn("${aws:PrincipalTag/absent}")}
    attach(db.connection, guest.name, all_but | {"Effect": "Allow"})
    assert not succeeds(guest.table().scan)
    attach(db.connection, guest.name, allow("*", "*"), all_but | {"Effect": "Deny"})
    assert not succeeds(guest.table().scan)


def test_a_subscription_is_judged_at_each_batch(db, guest):
    table = prepare(db)
    tag(db.connection, "Orders", state="open")
    when_open = {"StringEquals aws:ResourceTag/state": "open", "Bool aws:SecureTransport": True}
    attach(db.connection, guest.name, allow("*", "Orders/stream/*", when_open))
    guest.sql("SELECT dynamo_subscribe('Orders', 'keep', function => 'keep')")
    tag(db.connection, "Orders", state="closed")
    table.put({"id": S("a")})
    wait_until(lambda: db.value("SELECT status = 'RETRYING' FROM dynamo_subscriptions"))
    assert db.sql("SELECT id FROM seen") == []
    tag(db.connection, "Orders", state="open")
    wait_until(lambda: db.sql("SELECT id FROM seen") == [("a",)])


def test_tags_in_a_request(db, owner, guest):
    only_notes = {"ForAllValues:StringEquals aws:TagKeys": ["note"]}
    attach(
        db.connection,
        guest.name,
        allow("TagResource UntagResource", "Notes", only_notes),
        deny("CreateTable", "*", {"StringNotEquals aws:RequestTag/by": "${aws:username}"}),
    )
    tag(guest.connection, "Notes", note="x")
    untag(guest.connection, "Notes", "note")
    assert not succeeds(lambda: tag(guest.connection, "Notes", note="x", team="red"))
    assert not succeeds(lambda: untag(guest.connection, "Notes", "team"))

    request = table_request("Mine", {"id": "S"})
    for given in [{}, tags(by="another")]:
        with refused("explicit deny", DENIED):
            call(guest.connection, "CreateTable", request | given)
    call(guest.connection, "CreateTable", request | tags(by=guest.name))
