"""What a policy document may say, and what its conditions mean."""

import fnmatch
import random

import pytest
from psycopg.types.json import Jsonb

from harness.database import call
from harness.errors import refused
from harness.policies import DENIED, INVALID_POLICY, allow, arn, attach, deny, document, succeeds
from harness.tables import Table, create_table
from harness.values import B, N, S, escape

GET = allow("GetItem", "Notes")


def with_condition(condition):
    return document(GET | {"Condition": condition})


UNENFORCEABLE = [
    ([], "must be an object"),
    ("text", "must be an object"),
    ({}, "no Statement"),
    (document(), "no Statement"),
    (document(GET) | {"Version": "2030-01-01"}, "Version must be"),
    (document(GET) | {"Extra": 1}, 'unsupported element "Extra"'),
    (document(7), "a statement must be an object"),
    (document(GET | {"Principal": "*"}), 'unsupported element "Principal"'),
    (document(GET | {"Effect": "allow"}), "Effect must be"),
    (document(GET | {"Condition": None}), "must not be null"),
    (document(GET | {"NotAction": "dynamodb:Scan"}), "either Action or NotAction"),
    (document({"Effect": "Deny", "Action": "*"}), "either Resource or NotResource"),
    (document(GET | {"Action": []}), "a list of one or more"),
    (document(GET | {"Action": [1]}), "a list of one or more"),
    (document(GET | {"Action": "GetItem"}), "SERVICE:ACTION"),
    (document(GET | {"Action": "dynamo*:GetItem"}), "SERVICE:ACTION"),
    (document(GET | {"Effect": "Deny", "Action": "dynamdb:Scan"}), "none of DynamoDB's actions"),
    (document({"Effect": "Deny", "Action": "sts:Asume", "Resource": "*"}), "unsupported action"),
    (document(deny("GetItems", "Notes")), "unsupported action"),
    (document(deny("TransactWriteItems", "Notes")), "is not an action"),
    (document(allow("CreateTable", "Notes")), "needs a grant"),
    (document(allow("Export*", "Notes")), "needs a grant"),
    (document(GET | {"Resource": "Notes"}), "neither"),
    (document(GET | {"Resource": "arn:aws:s3:::table/Notes"}), "neither"),
    (document(GET | {"Resource": "arn:aws:*:*:*:table/Notes"}), "neither"),
    (document(allow("GetItem", "${aws:SourceVpc}")), "unsupported variable"),
    (document(allow("GetItem", "${aws:TagKeys}")), "unsupported variable"),
    (document(allow("GetItem", "${aws:PrincipalTag/}")), "unsupported variable"),
    (document(allow("GetItem", "${https://example.com:sub}")), "unsupported variable"),
    (document(allow("GetItem", "${aws:PrincipalTag/team,none}")), "single quotes"),
    (document(allow("GetItem", "${aws:username")), "unclosed variable"),
    ({"Statement": allow("GetItem", "${aws:username}")}, "with Version 2012-10-17"),
    (with_condition([]), "must be an object"),
    (with_condition({"StringEquals": {}}), "one or more keys"),
    (with_condition({"BinaryEquals": {"dynamodb:Select": "AA=="}}), "unsupported condition op"),
    (with_condition({"IpAddress": {"aws:SourceIp": "10.0.0.0/33"}}), "not an IP address or"),
    (with_condition({"IpAddress": {"aws:SourceIp": "example.com"}}), "not an IP address or"),
    (with_condition({"IpAddress": {"aws:username": "10.0.0.0/8"}}), "is not an IP address"),
    (with_condition({"DateLessThan": {"aws:CurrentTime": "tomorrow"}}), "cannot take"),
    (with_condition({"DateLessThan": {"aws:SourceIp": "2030-01-01"}}), "is not a date"),
    (with_condition({"NumericEquals": {"aws:EpochTime": "NaN"}}), "cannot take"),
    (with_condition({"NumericEquals": {"dynamodb:LeadingKeys": 1}}), "is not a number"),
    (with_condition({"ArnLike": {"aws:username": "*"}}), "is not an ARN"),
    (with_condition({"ArnLike": {"aws:PrincipalArn": "arn:aws:iam::*:role/a/*"}}), "their path"),
    (with_condition({"NullIfExists": {"dynamodb:Select": True}}), "unsupported condition op"),
    (with_condition({"StringEquals": {"aws:SourceVpc": "x"}}), "unsupported condition key"),
    (with_condition({"Null": {"dynamodb:Select": "maybe"}}), "true or false"),
    (with_condition({"Bool": {"dynamodb:Select": "true"}}), "not a Boolean"),
    (document(GET | {"Sid": "x" * 10240}), "longer than 10240 bytes"),
]


def test_what_cannot_be_enforced_is_refused(db, guest):
    for policy, message in UNENFORCEABLE:
        with refused(message, INVALID_POLICY):
            db.sql("SELECT dynamo_attach_policy(%s, 'p', %s)", guest.name, Jsonb(policy))
    with refused("1 to 128 bytes", INVALID_POLICY):
        attach(db.connection, guest.name, GET, name="")
    with refused("is a superuser", INVALID_POLICY):
        attach(db.connection, db.value("SELECT current_user::text"), GET)
    with refused("must not be null"):
        db.sql("SELECT dynamo_attach_policy(%s, 'p', NULL)", guest.name)
    with refused("invalid role OID", "42704"):
        attach(db.connection, "4000000000", GET)
    assert db.sql("SELECT role FROM dynamo_policies") == []


# An operator and its values; whether it holds for the keys {a}, {a, b}, {b} and none; and
# whether it holds for a Scan, first in an Allow and then in a Deny.
OPERATORS = [
    ("ForAllValues:StringEquals", ["a"], "+--+", "-+"),
    ("ForAllValues:StringEquals", ["a", "b"], "++++", "-+"),
    ("ForAllValues:StringNotEquals", ["a", "c"], "--++", "-+"),
    ("ForAllValues:StringEqualsIgnoreCase", "A", "+--+", "-+"),
    ("ForAllValues:StringLike", "*", "++++", "++"),
    ("ForAllValues:StringNotLike", "a*", "--++", "-+"),
    ("ForAnyValue:StringEquals", "a", "++--", "-+"),
    ("ForAnyValue:StringEquals", "A", "----", "-+"),
    ("ForAnyValue:StringEquals", "*", "----", "-+"),
    ("ForAnyValue:StringNotEquals", "a", "-++-", "-+"),
    ("ForAnyValue:StringNotEqualsIgnoreCase", "A", "-++-", "-+"),
    ("ForAnyValue:StringLike", "?", "+++-", "-+"),
    ("ForAnyValue:StringNotLike", "*", "----", "--"),
    ("Null", "false", "+++-", "--"),
    ("Null", True, "---+", "++"),
    # With no set operator, "?" is one that refuses: false in an Allow and true in a Deny.
    ("StringEquals", "a", "+?--", "-+"),
    ("StringEqualsIfExists", "a", "+?-+", "-+"),
    ("StringNotEquals", "a", "-?++", "-+"),
]


def test_operators(db, owner, guest):
    def select(keys):
        statement = f"SELECT id FROM Notes WHERE id IN {keys}"
        return lambda: call(guest.connection, "ExecuteStatement", {"Statement": statement})

    table = guest.table()
    requests = [select(["a"]), select(["a", "b"]), select(["b"])]
    requests += [lambda: table.call("DescribeTable"), table.scan]
    for operator, values, named, scan in OPERATORS:
        condition = {f"{operator} LeadingKeys": values}
        attach(db.connection, guest.name, allow("*", "Notes", condition))
        allowed = "".join("+" if succeeds(request) else "-" for request in requests)
        attach(db.connection, guest.name, allow("*", "Notes"), deny("*", "Notes", condition))
        denied = "".join("-" if succeeds(request) else "+" for request in requests)

        assert allowed == named.replace("?", "-") + scan[0], condition
        assert denied == named.replace("?", "+") + scan[1], condition


def test_wildcards_agree_with_fnmatch(db, owner, guest):
    rng = random.Random(1)
    for _ in range(40):
        pattern = "".join(rng.choices("aé**?", k=rng.randint(1, 5)))
        attach(db.connection, guest.name, allow("*", "Notes", {"StringLike LeadingKeys": pattern}))
        for _ in range(10):
            key = "".join(rng.choices("aé\0", k=rng.randint(1, 4)))
            allowed = succeeds(lambda key=key: guest.table().get({"id": S(escape(key))}))
            assert allowed == fnmatch.fnmatchcase(key, pattern), (pattern, key)


def test_variable_is_the_caller_and_never_a_wildcard(db, owner, guest):
    member = f"{guest.name}*"
    db.sql(f'CREATE ROLE "{member}" LOGIN IN ROLE {guest.name}')
    condition = {"ForAllValues:StringLike LeadingKeys": "user#${aws:username}#${?}*"}
    attach(owner.connection, guest.name, allow("GetItem", "Notes", condition))

    table = Table(db.connect(user=member), "Notes", ("id",))
    assert table.get({"id": S(f"user#{member}#?x")}) is None
    for key in (f"user#{guest.name}#?x", f"user#{guest.name}2#?x", f"user#{member}#xx"):
        with refused("no identity-based policy allows the dynamodb:GetItem", DENIED):
            table.get({"id": S(key)})

    db.sql(f'ALTER ROLE "{member}" RENAME TO {guest.name}_renamed')
    assert table.get({"id": S(f"user#{guest.name}_renamed#?")}) is None


def test_variable_in_a_resource(db, owner, guest):
    owner.create_table(f"of_{guest.name}")
    attach(db.connection, guest.name, allow("Scan", "of_${aws:username}"))
    assert len(guest.table(f"of_{guest.name}").scan()) == 1
    assert not succeeds(guest.table().scan)


@pytest.mark.parametrize(
    ("kind", "text", "same", "other"),
    [("N", "15", N("1.50e1"), N(16)), ("B", "AQI=", B(b"\1\2"), B(b"\1"))],
)
def test_keys_that_are_not_strings(db, guest, kind, text, same, other):
    table = create_table(db, "Typed", {"id": kind}).on(guest.connection)
    attach(db.connection, guest.name, allow("*", "Typed", {"StringEquals LeadingKeys": text}))
    assert table.get({"id": same}) is None
    assert not succeeds(lambda: table.get({"id": other}))


def test_negated_elements(db, owner, guest):
    owner.create_table("Others")
    statement = {"Effect": "Allow", "NotAction": "DynamoDB:scan", "NotResource": arn("Oth*")}
    db.sql("SELECT dynamo_attach_policy(%s, 'p', %s)", guest.name, {"Statement": statement})
    assert guest.table().get({"id": S("a")})
    assert not succeeds(guest.table().scan)
    assert not succeeds(lambda: guest.table("Others").get({"id": S("a")}))
