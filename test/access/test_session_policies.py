"""What policies make of temporary credentials, and of calls to AssumeRole."""

from dataclasses import dataclass

import pytest

from harness.endpoint import AccessKey, Endpoint
from harness.errors import refused
from harness.policies import DENIED, allow, arn, attach, deny, document, put_policy, to
from harness.streams import streamed_table
from harness.sts import (
    SUBJECT,
    allow_tagging,
    assume,
    assume_with_token,
    new_role,
    new_user,
    role_arn,
    running_issuer,
)
from harness.tables import table_request
from harness.values import S


@dataclass
class Scene:
    """A user who may assume a role, and a table on which neither has a privilege."""

    endpoint: Endpoint
    user: str
    key: AccessKey
    role: str
    table: str

    def attach(self, role, *statements, name="p"):
        attach(self.endpoint.db.connection, role, *statements, name=name)

    def assume(self, **parameters):
        return assume(self.endpoint, self.role, self.key, **parameters)

    def session(self, *statements, **parameters):
        return self.assume(Policy=document(*statements) if statements else None, **parameters).key

    def post(self, key, operation, request):
        service = "DynamoDBStreams" if operation == "DescribeStream" else "DynamoDB"
        target = {"X-Amz-Target": f"{service}_20120810.{operation}"}
        unsigned = self.endpoint.unsigned(operation, request, target)
        return self.endpoint.send(self.endpoint.sign(unsigned, key))

    def may(self, key, operation, request):
        error = self.post(key, operation, request).error
        assert error in {None, "AccessDeniedException"}
        return error is None

    def reads(self, key, item):
        return self.may(key, "GetItem", {"TableName": self.table, "Key": {"id": S(item)}})


@pytest.fixture
def scene(endpoint, table_name):
    user, key = new_user(endpoint)
    endpoint.call("CreateTable", table_request(table_name, {"id": "S"}))
    return Scene(endpoint, user, key, new_role(endpoint, user), table_name)


def sts(effect, actions, resource, condition=None):
    return allow("", "", condition) | {"Effect": effect, "Action": actions, "Resource": resource}


@pytest.mark.parametrize("power", ["superuser", "owner"])
def test_a_session_policy_narrows_every_class_of_action(scene, power):
    db = scene.endpoint.db
    name = f"{scene.table}_s"
    _, stream = streamed_table(db, name)
    db.sql(f'ALTER TABLE dynamo."{name}" OWNER TO {scene.role}')
    db.sql(f"GRANT CREATE ON SCHEMA dynamo TO {scene.role}")
    if power == "superuser":
        db.sql(f"ALTER ROLE {scene.role} SUPERUSER")
    requests = {
        "ListTables": {},
        "DescribeTable": {"TableName": name},
        "Scan": {"TableName": name},
        "DescribeStream": {"StreamArn": stream.arn},
        "CreateTable": table_request(f"{name}_new", {"id": "S"}),
        "DeleteResourcePolicy": {"ResourceArn": arn(name)},
        "DeleteTable": {"TableName": name},
    }
    caller = f"User: arn:aws:sts::000000000000:assumed-role/{scene.role}/test is not authorized"
    silent = scene.session(sts("Allow", "s3:*", "*"))
    denying = scene.session(allow("*", "*"), deny(" ".join(requests), "*"))
    for action, request in requests.items():
        message = scene.post(silent, action, request).message
        assert message.startswith(caller)
        assert message.endswith(f"because no session policy allows the dynamodb:{action} action")
        message = scene.post(denying, action, request).message
        assert message.endswith("with an explicit deny in a session policy")
        assert scene.may(scene.session(allow(action, "*")), action, request), action


def test_a_session_policy_admits_nothing(scene):
    key = scene.session(allow("*", "*"))
    assert not scene.reads(key, "a")
    scene.attach(scene.role, allow("GetItem", scene.table))
    assert scene.reads(key, "a")


def test_a_session_policy_covers_what_an_operation_does_on_the_way(scene):
    scene.endpoint.db.sql(f"GRANT CREATE ON SCHEMA dynamo TO {scene.role}")
    policy = '{"Statement": {"Effect": "Allow", "Principal": "*", "Action": "*", "Resource": "*"}}'
    request = table_request(f"{scene.table}_new", {"id": "S"}, ResourcePolicy=policy)
    assert not scene.may(scene.session(allow("CreateTable", "*")), "CreateTable", request)
    both = scene.session(allow("CreateTable PutResourcePolicy", "*"))
    assert scene.may(both, "CreateTable", request)


def test_malformed_session_policies(scene):
    twice = '{"Statement": {"Effect": "Deny", "Effect": "Allow", "Action": "*", "Resource": "*"}}'
    unknown = document(allow("*", "*", {"StringEquals aws:SourceVpc": "x"}))
    for policy in ["{", "[]", twice, unknown]:
        assert scene.assume(Policy=policy).error == "MalformedPolicyDocument"


def test_tenants_share_a_role_by_tag(scene):
    allow_tagging(scene.endpoint, scene.user, scene.role)
    own = {"ForAllValues:StringLike LeadingKeys": "${aws:PrincipalTag/Tenant}#*"}
    scene.attach(scene.role, allow("*", scene.table, own))
    red, blue = (scene.session(Tags={"tenant": name}) for name in ["red", "blue"])
    for key, expected in [(red, ["red#1"]), (blue, ["blue#1"]), (scene.session(), [])]:
        assert [item for item in ["red#1", "blue#1", "#1"] if scene.reads(key, item)] == expected
        assert not scene.may(key, "Scan", {"TableName": scene.table})


def test_keys_of_a_session(scene):
    allow_tagging(scene.endpoint, scene.user, scene.role)
    key = scene.session(Tags={"team": "red"}, RoleSessionName="job")
    for test, value, holds in [
        ("StringEquals aws:PrincipalTag/team", "red", True),
        ("StringEquals aws:PrincipalTag/team", "blue", False),
        ("StringEquals aws:userid", f"{scene.role}:job", True),
        ("StringEquals accounts.google.com:sub", scene.role, True),
        ("ArnEquals aws:PrincipalArn", role_arn(scene.role), True),
        ("DateGreaterThan aws:TokenIssueTime", "2020-01-01T00:00:00Z", True),
        ("DateGreaterThan aws:TokenIssueTime", "2999-01-01T00:00:00Z", False),
    ]:
        scene.attach(scene.role, allow("*", "*", {test: value}))
        assert scene.reads(key, "a") == holds, (test, value)


def test_a_web_identitys_subject_is_never_its_role(scene):
    with running_issuer() as issuer:
        issuer.trust(scene.endpoint, scene.role, "*")
        keys = {
            subject: assume_with_token(scene.endpoint, scene.role, issuer.token(sub=subject)).key
            for subject in [SUBJECT, "*"]
        }
    host = issuer.url.removeprefix("http://")
    for variable, matches in [(host, True), (f"{host}x", False), ("accounts.google.com", False)]:
        scene.attach(
            scene.role, allow("*", "*", {"StringLike LeadingKeys": f"${{{variable}:sub}}"})
        )
        for subject, key in keys.items():
            found = [item for item in [SUBJECT, "*", scene.role] if scene.reads(key, item)]
            assert found == [subject] * matches


def test_a_resource_policy_names_one_session(scene):
    session = f"arn:aws:sts::123456789012:assumed-role/{scene.role}/job"
    put_policy(scene.endpoint.db.connection, arn(scene.table), to(session, allow("*", "*")))
    assert scene.reads(scene.session(RoleSessionName="job"), "a")
    assert not scene.reads(scene.session(RoleSessionName="other"), "a")
    assert not scene.reads(scene.session(allow("Scan", "*"), RoleSessionName="job"), "a")


def test_denies_of_assume_role(scene):
    role = role_arn(scene.role)
    with_path = role.replace("role/", "role/a/b/")
    for statement, stops in [
        (sts("Deny", "sts:AssumeRole", role), True),
        (sts("Deny", "sts:*", with_path), True),
        (sts("Deny", "*", "arn:aws:iam::123456789012:role/a/*"), True),
        (sts("Deny", "sts:AssumeRole", role + "x"), False),
        (sts("Deny", "sts:TagSession", "*"), False),
        (deny("*", "*"), False),
        ({"Effect": "Deny", "NotAction": "dynamodb:*", "Resource": "*"}, True),
        ({"Effect": "Deny", "Action": "sts:*", "NotResource": with_path}, False),
        ({"Effect": "Deny", "Action": "sts:*", "NotResource": role_arn("a/*")}, True),
        (sts("Deny", "sts:*", "*", {"StringNotEquals sts:RoleSessionName": "test"}), False),
        (sts("Deny", "sts:*", "*", {"StringEquals sts:ExternalId": "shop"}), True),
    ]:
        scene.attach(scene.user, statement)
        for asked in [role, with_path]:
            error = scene.assume(RoleArn=asked, ExternalId="shop").error
            assert error == ("AccessDenied" if stops else None), statement


def test_a_session_policy_and_the_next_assumption(scene):
    second = new_role(scene.endpoint, scene.role)
    allow_tagging(scene.endpoint, scene.role, second)
    for statements, tags, error in [
        ([allow("*", "*")], None, None),
        ([sts("Deny", "sts:AssumeRole", "*")], None, "AccessDenied"),
        ([allow("*", "*")], {"a": "b"}, "AccessDenied"),
        ([sts("Allow", "*", "*")], {"a": "b"}, None),
    ]:
        assert assume(scene.endpoint, second, scene.session(*statements), Tags=tags).error == error


def test_who_may_set_tags(scene):
    red = {"StringEquals aws:RequestTag/team": "red"}
    for statements, allowed in [
        ([sts("Allow", "sts:TagSession", role_arn(scene.role))], True),
        ([sts("Allow", "sts:*", "*")], True),
        ([sts("Allow", "*", "*")], False),
        ([sts("Allow", ["*", "sts:AssumeRole"], "*")], False),
        ([{"Effect": "Allow", "NotAction": "sts:AssumeRole", "Resource": "*"}], False),
        ([sts("Allow", "sts:*", role_arn("another"))], False),
        ([sts("Allow", "sts:*", role_arn("a/*"))], False),
        ([sts("Allow", "sts:*", "*", red)], True),
        ([sts("Allow", "sts:*", "*", {"ForAllValues:StringEquals aws:TagKeys": "other"})], False),
        ([sts("Allow", "sts:*", "*"), sts("Deny", "sts:TagSession", "*", red)], False),
    ]:
        scene.attach(scene.user, *statements)
        assert (scene.assume(Tags={"team": "red"}).error is None) == allowed, statements


def test_a_tables_owner_has_no_say_in_sts(scene):
    own_table = allow("Scan", scene.table)
    with scene.endpoint.db.connect(scene.endpoint.role) as owner:
        with refused("only a superuser", DENIED):
            attach(owner, scene.user, own_table, sts("Deny", "sts:AssumeRole", "*"))
        everything = sts("Deny", "*", role_arn(scene.role))
        attach(owner, scene.user, own_table, everything, name="deny")
        assert scene.assume().error is None
        attach(owner, scene.user, own_table, sts("Allow", "sts:*", "*"), name="deny")
    assert scene.assume(Tags={"team": "red"}).error == "AccessDenied"
