"""AssumeRole, GetSessionToken and GetCallerIdentity, and what their credentials can do."""

import time
from datetime import datetime

import pytest
from botocore.exceptions import ClientError

from harness import wait_until
from harness.endpoint import AccessKey
from harness.errors import refused
from harness.policies import INVALID_POLICY, allow, attach, deny, document
from harness.sts import (
    StsReply,
    allow_tagging,
    assume,
    call_sts,
    form,
    form_request,
    new_role,
    new_user,
    role_arn,
)
from harness.tables import table_request
from harness.wire import WireTable, succeed

ACCOUNT = "000000000000"
DENIED = "AccessDeniedException"


@pytest.fixture
def user(endpoint):
    """A user's name and key, and a role that it may assume."""
    name, key = new_user(endpoint)
    return name, key, new_role(endpoint, name)


def lifetime(reply):
    return datetime.fromisoformat(reply["Expiration"]).timestamp() - time.time()


def test_boto3_reads_every_reply(endpoint, user):
    name, key, role = user
    sts = endpoint.client(key, "sts")
    identity = sts.get_caller_identity()
    metadata = identity.pop("ResponseMetadata")
    assert metadata["RequestId"] == metadata["HTTPHeaders"]["x-amzn-requestid"]
    assert identity == {
        "Account": ACCOUNT,
        "UserId": name,
        "Arn": f"arn:aws:iam::{ACCOUNT}:user/{name}",
    }

    reply = sts.assume_role(RoleArn=role_arn(role), RoleSessionName="a@b", Tags=[], PolicyArns=[])
    arn = f"arn:aws:sts::{ACCOUNT}:assumed-role/{role}/a@b"
    assert reply["AssumedRoleUser"] == {"AssumedRoleId": f"{role}:a@b", "Arn": arn}
    for credentials, expected in [
        (reply["Credentials"], arn),
        (sts.get_session_token()["Credentials"], identity["Arn"]),
    ]:
        assert credentials.pop("Expiration").timestamp() > time.time()
        session = AccessKey(*credentials.values())
        assert endpoint.client(session, "sts").get_caller_identity()["Arn"] == expected

    with pytest.raises(ClientError, match=r"\(AccessDenied\).*sts:AssumeRole on resource"):
        sts.assume_role(RoleArn=role_arn("postgres"), RoleSessionName="ab")


def test_a_session_has_its_roles_privileges_in_workers_and_executors(endpoint, table_name, user):
    _, key, role = user
    table = WireTable.create(endpoint, table_name)
    endpoint.db.sql(f"GRANT SELECT ON {table.relation} TO {role}")
    session = table.signed_by(assume(endpoint, role, key).key)
    assert endpoint.send(table.signed_by(key).get("a")).error == DENIED
    assert succeed(endpoint, session.get("a")) == {}
    assert succeed(endpoint, session.request("Scan"))["Count"] == 0
    assert endpoint.send(session.put("a")).error == DENIED


def test_a_long_call_runs_in_an_executor(endpoint, user):
    _, key, role = user
    body = form("AssumeRole", {"RoleArn": role_arn(role), "RoleSessionName": "long"})
    request = form_request(endpoint, body + b"&=" + b"x" * 20_000)
    reply = StsReply(endpoint.send(endpoint.sign(request, key, service="sts")))
    assert reply["RequestId"] == reply.response.headers["x-amzn-RequestId"]
    assert call_sts(endpoint, "GetCallerIdentity", reply.key)["UserId"] == f"{role}:long"


def test_only_a_member_may_assume_a_role(endpoint, user):
    name, key, role = user
    expired = new_role(endpoint, name)
    endpoint.db.sql(f"ALTER ROLE {expired} VALID UNTIL '2001-01-01'")
    for other in [new_role(endpoint), "postgres", "no_such_role", "x" * 200, expired, role.upper()]:
        reply = assume(endpoint, other, key)
        assert (reply.response.status, reply.error) == (403, "AccessDenied")
        assert reply["Message"] == (
            f"User: arn:aws:iam::{ACCOUNT}:user/{name} is not authorized to perform: "
            f"sts:AssumeRole on resource: {role_arn(other)}"
        )
    for allowed in [role, name, new_role(endpoint, role)]:
        assert assume(endpoint, allowed, key).error is None


def test_membership_without_the_set_option_is_not_enough(endpoint, user):
    name, key, role = user
    if int(endpoint.db.value("SHOW server_version_num")) < 160000:
        pytest.skip("the SET option came with PostgreSQL 16")
    session = assume(endpoint, role, key).key
    endpoint.db.sql(f"GRANT {role} TO {name} WITH SET FALSE")
    assert assume(endpoint, role, key).error == "AccessDenied"
    assert endpoint.post("ListTables", {}, session).error == "UnrecognizedClientException"


def test_an_arn_from_aws_names_the_same_role(endpoint, user):
    _, key, role = user
    arn = f"arn:aws-cn:iam::123456789012:role/service-role/{role}"
    assert assume(endpoint, role, key, RoleArn=arn)["AssumedRoleId"] == f"{role}:test"


def test_a_roles_name_stays_text_in_xml(endpoint, user):
    name, key, role = user
    odd = f"<{role}&é]]>"
    endpoint.db.sql(f'CREATE ROLE "{odd}" ROLE {name}')
    assert assume(endpoint, odd, key)["AssumedRoleId"] == f"{odd}:test"


@pytest.mark.parametrize(
    ("action", "asked", "expected"),
    [
        ("AssumeRole", None, 3600),
        ("AssumeRole", 900, 900),
        ("AssumeRole", 43200, 43200),
        ("GetSessionToken", None, 43200),
        ("GetSessionToken", 129600, 129600),
    ],
)
def test_durations(endpoint, action, asked, expected):
    role = {"RoleArn": role_arn(endpoint.role), "RoleSessionName": "ab"}
    reply = call_sts(endpoint, action, DurationSeconds=asked, **role if "Role" in action else {})
    assert expected - 60 < lifetime(reply) <= expected


def test_assuming_again_keeps_the_expiry(endpoint, user):
    _, key, role = user
    first = assume(endpoint, role, key, DurationSeconds=7200)
    assert assume(endpoint, role, first.key)["Expiration"] == first["Expiration"]
    longer = assume(endpoint, role, first.key, DurationSeconds=43200)
    assert longer["Expiration"] == first["Expiration"]
    assert lifetime(assume(endpoint, role, first.key, DurationSeconds=900)) <= 900
    assert call_sts(endpoint, "GetSessionToken", first.key).error == "AccessDenied"


def test_a_session_cannot_return_to_the_role_that_began_it(endpoint, user):
    name, key, role = user
    assert assume(endpoint, name, assume(endpoint, role, key).key).error == "AccessDenied"


def test_a_chain_has_an_end(endpoint, user):
    _, key, role = user
    for _ in range(8):
        key = assume(endpoint, role, key).key
    assert "at most 8 sessions" in assume(endpoint, role, key)["Message"]
    assert endpoint.post("ListTables", {}, key).error is None


def test_policies_along_a_chain_only_narrow(endpoint, table_name):
    table = WireTable.create(endpoint, table_name)
    role = endpoint.role
    first = assume(endpoint, role, Policy=document(allow("GetItem PutItem", table_name))).key
    kept = assume(endpoint, role, first).key
    narrower = assume(endpoint, role, first, Policy=document(allow("GetItem DeleteItem", "*"))).key
    for key, expected in [
        (first, [None, None, DENIED]),
        (kept, [None, None, DENIED]),
        (narrower, [None, DENIED, DENIED]),
    ]:
        signed = table.signed_by(key)
        requests = [signed.get("a"), signed.put("a"), signed.delete("a")]
        assert [endpoint.send(request).error for request in requests] == expected
        assert endpoint.send(signed.request("Scan")).error == DENIED


@pytest.mark.parametrize(
    ("parameters", "error", "message"),
    [
        ({"RoleArn": None}, "ValidationError", "'roleArn' failed"),
        ({"RoleArn": "arn:aws:iam::000000000000:user/app"}, "ValidationError", "is invalid"),
        ({"RoleArn": "arn:aws:iam::000000000000:role/app/"}, "ValidationError", "is invalid"),
        ({"RoleSessionName": None}, "ValidationError", "must not be null"),
        ({"RoleSessionName": "a"}, "ValidationError", "greater than or equal to 2"),
        ({"RoleSessionName": "a b"}, "ValidationError", "regular expression"),
        ({"RoleSessionName": "a\nb"}, "ValidationError", "regular expression"),
        ({"RoleSessionName": "a\0b"}, "ValidationError", "control character"),
        ({"RoleSessionName": b"a\xff"}, "ValidationError", "not UTF-8"),
        ({"DurationSeconds": 899}, "ValidationError", "greater than or equal to 900"),
        ({"DurationSeconds": 43201}, "ValidationError", "less than or equal to 43200"),
        ({"DurationSeconds": "soon"}, "MalformedInput", ""),
        ({"Policy": "{"}, "MalformedPolicyDocument", ""),
        ({"Policy": '{"Statement": {"Effect": "Maybe"}}'}, "MalformedPolicyDocument", "Effect"),
        ({"Policy": " " * 2049}, "ValidationError", "less than or equal to 2048"),
        ({"PolicyArns.member.1.arn": role_arn("x")}, "ValidationError", "PolicyArns"),
        ({"SerialNumber": "123456789"}, "ValidationError", "SerialNumber"),
        ({"SourceIdentity": "ann"}, "ValidationError", "SourceIdentity"),
        ({"Tags": {"a": "1", "A": "2"}}, "ValidationError", "already has the tag"),
        ({"Tags": {"a": "*"}}, "ValidationError", "letters, digits"),
        ({"Tags": {"AWS:x": "1"}}, "ValidationError", "cannot start with aws:"),
        ({"Tags.member.2.Key": "a"}, "ValidationError", ""),
        ({"Tags.member.0.Key": "a"}, "ValidationError", "malformed"),
        ({"Tags.member.99999999999.Key": "a"}, "ValidationError", "malformed"),
        ({"RoleArn.member.1": "a"}, "ValidationError", "malformed"),
        ({"Action": "GetFederationToken"}, "InvalidAction", "serves AssumeRole"),
        ({"Version": "2010-01-01"}, "InvalidAction", "2011-06-15"),
    ],
    ids=lambda value: f"{value}"[:40],
)
def test_bad_parameters(endpoint, parameters, error, message):
    reply = assume(endpoint, endpoint.role, **parameters)
    assert (reply.response.status, reply.error) == (400, error)
    assert message in reply["Message"]


def test_the_largest_token_works_and_a_larger_one_is_refused(endpoint, user):
    name, key, role = user
    allow_tagging(endpoint, name, role)
    tags = {f"k{number}": "v" * 256 for number in range(50)}
    assert assume(endpoint, role, key, Tags=tags).error == "PackedPolicyTooLarge"
    session = assume(endpoint, role, key, Tags=dict(list(tags.items())[:22])).key
    assert len(session.token) > 7700
    assert endpoint.client(session).list_tables(Limit=1)


def test_a_signature_serves_one_service(endpoint):
    call = form_request(endpoint, form("GetCallerIdentity", {}))
    assert StsReply(endpoint.send(call)).error == "MissingAuthenticationToken"
    assert endpoint.send(endpoint.sign(call)).error == "UnknownOperationException"
    listing = endpoint.sign(endpoint.unsigned("ListTables", {}), service="sts")
    assert endpoint.send(listing).error == "InvalidSignatureException"

    # A call of STS does not sign X-Amz-Target, so it must not become DynamoDB's by gaining one.
    signed = endpoint.sign(call, service="sts")
    signed.headers["X-Amz-Target"] = "DynamoDB_20120810.ListTables"
    assert endpoint.send(signed).error == "InvalidSignatureException"

    wrong = AccessKey(endpoint.key.id, "wrong")
    assert call_sts(endpoint, "GetCallerIdentity", wrong).error == "SignatureDoesNotMatch"
    unknown = AccessKey("UNKNOWN", "secret")
    assert call_sts(endpoint, "GetCallerIdentity", unknown).error == "InvalidClientTokenId"


def test_a_presigned_url_is_refused(endpoint):
    sts = endpoint.client(service="sts")
    url = sts.generate_presigned_url("get_caller_identity", HttpMethod="GET")
    assert StsReply(endpoint.get(url.removeprefix(endpoint.url))).error == "InvalidAction"


def test_a_repeated_member_does_not_get_past_a_session_policy(endpoint, table_name):
    WireTable.create(endpoint, table_name)
    key = assume(endpoint, endpoint.role, Policy=document(allow("*", table_name))).key
    for operation in "ListBackups", "ListContributorInsights":
        named = f'"TableName": "{table_name}"'
        for members, error in [
            (f'{named}, "TableName": null', DENIED),
            (f'{named}, "TableName": "Other"', DENIED),
            (f'"TableName": "Other", {named}', None),
        ]:
            assert endpoint.post(operation, f"{{{members}}}".encode(), key).error == error, members


def test_assuming_again_keeps_the_time_of_issue(endpoint, user):
    _, key, role = user
    old = assume(endpoint, role, key).key
    border = int(time.time()) + 1
    before = {"DateLessThan aws:TokenIssueTime": f"{border}"}
    attach(endpoint.db.connection, role, deny("*", "*", before))
    wait_until(lambda: time.time() > border)
    for source, error in (old, DENIED), (key, None):
        assert endpoint.post("ListTables", {}, assume(endpoint, role, source).key).error == error


def test_a_deny_holds_through_a_role_in_between(endpoint, user):
    name, key, between = user
    barred, allowed = new_role(endpoint, between), new_role(endpoint, between)
    statement = {"Effect": "Deny", "Action": "sts:AssumeRole", "Resource": role_arn(barred)}
    attach(endpoint.db.connection, name, statement)
    session = assume(endpoint, between, key).key
    assert assume(endpoint, barred, session).error == "AccessDenied"
    assert assume(endpoint, allowed, session).error is None

    for action in "sts:GetSessionToken", "sts:assumerolewithwebidentity":
        with refused("no Deny can stop", INVALID_POLICY):
            attach(endpoint.db.connection, name, statement | {"Action": action})


def test_tagging_a_new_table_is_an_action(endpoint, table_name):
    request = table_request(table_name, {"pk": "S"}, Tags=[{"Key": "team", "Value": "a"}])
    for actions, error in ("CreateTable", DENIED), ("CreateTable TagResource", None):
        key = assume(endpoint, endpoint.role, Policy=document(allow(actions, table_name))).key
        assert endpoint.post("CreateTable", request, key).error == error
