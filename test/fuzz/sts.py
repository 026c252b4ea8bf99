"""Generators for STS's forms, and for the tokens, keys and policies that those carry."""

import json
import random
from dataclasses import replace
from typing import Any

import psycopg

from fuzz.generators import JSON_PIECES, Case, damage_bytes, generator
from harness.damage import JUNK, KEY, damage_request, damage_text, slots
from harness.endpoint import Endpoint, Request
from harness.sts import (
    Issuer,
    StsReply,
    allow_tagging,
    assume,
    form,
    form_request,
    role_arn,
    signing_key,
)

# Its keys are given to the server, so nothing is fetched.
ISSUER = Issuer("fuzzed")
KEYS_ISSUER = Issuer("fuzzed keys")

TABLE_ARN = "arn:aws:dynamodb:us-east-1:000000000000:table/Fuzzed"

FORM_PIECES = [
    *b"& = . % %0 %00 %0A %2 %26 %3C %FF %C3 %EF%BF%BF + .member. .1 .0 .-1 .256 .257 .Key".split(),
    *[b"&Tags=", b"&Tags.member.2=", b"&Tags.member.1.Key.x=", b"&Policy=", b"\0", b"9" * 30],
]
TOKEN_PIECES = [*b". .. = - _ + / A AA AAAA".split(), b"A" * 700]
TEXT_WORDS = [
    *"$}*?:/,'TZ+-.=A \0\1é\U0001f600",
    *["${", "${*}", "${aws:PrincipalTag/", "${aws:username}", "aws:", "sts:", "arn:", "::", "/0"],
    *["/129", "IfExists", "ForAllValues:", "Not", "Null", "e999", "AQAB", "9" * 40],
]

CLAIMS = {
    "kubernetes.io": {"namespace": "shop"},
    "https://aws.amazon.com/tags": {"principal_tags": {"team": ["a"]}},
    "https://aws.amazon.com/tags/principal_tags/site": "b",
}

CONDITIONS = {
    "IpAddress": {"aws:SourceIp": ["127.0.0.0/8", "::1"]},
    "DateGreaterThan": {"aws:CurrentTime": "2020-01-01T00:00:00+01:00"},
    "NumericGreaterThan": {"aws:EpochTime": "1577836800"},
    "Bool": {"aws:SecureTransport": "false"},
    "ArnLike": {"aws:PrincipalArn": "arn:aws:iam::*:*"},
    "StringLikeIfExists": {"aws:ResourceTag/team": "${aws:PrincipalTag/team, 'a'}*"},
    "ForAllValues:StringEquals": {"dynamodb:LeadingKeys": ["${aws:PrincipalTag/team}", "p"]},
}


def prepare(endpoint: Endpoint) -> None:
    allow_tagging(endpoint, endpoint.role, endpoint.role)
    for issuer in ISSUER, KEYS_ISSUER:
        endpoint.db.sql("SELECT dynamo_add_issuer(%s, %s)", issuer.url, issuer.key_set)
        issuer.trust(endpoint, endpoint.role, tags={"tenant": ["kubernetes.io", "namespace"]})


def damage_json(rng: random.Random, document: Any) -> bytes:
    """Damage one string or name, or the structure, or the text."""
    document = json.loads(json.dumps(document))
    container, key = rng.choice(list(slots(document)))
    match rng.randrange(6):
        case 0:
            return damage_bytes(rng, json.dumps(document).encode(), JSON_PIECES)
        case 1:
            document = damage_request(rng, document)
        case 2 if isinstance(key, str):
            container[damage_text(rng, key, TEXT_WORDS)] = container.pop(key)
        case _ if isinstance(container[key], str):
            container[key] = damage_text(rng, container[key], TEXT_WORDS)
        case _:
            container[key] = rng.choice(JUNK)
    return json.dumps(document).encode()


def policy(rng: random.Random, **elements: Any) -> Any:
    statement = {
        "Effect": "Allow",
        "Action": ["dynamodb:Get*", "sts:AssumeRole", "s3:GetObject"],
        "Resource": ["arn:aws:dynamodb:*:*:table/Fuzz*", role_arn("a/${aws:username}")],
        "Condition": dict(rng.sample(list(CONDITIONS.items()), 2)),
    }
    return {"Version": "2012-10-17", "Statement": [statement | elements]}


def role_call(endpoint: Endpoint, action: str, **parameters: Any) -> bytes:
    return form(action, {"RoleArn": role_arn(endpoint.role), "RoleSessionName": "ab", **parameters})


def log_in(endpoint: Endpoint, token: str | bytes) -> Request:
    body = role_call(endpoint, "AssumeRoleWithWebIdentity", WebIdentityToken=token)
    return form_request(endpoint, body)


@generator
def sts_form(rng: random.Random, endpoint: Endpoint) -> Case:
    lists = {"Tags": {"a": "1", "é": ""}, "TransitiveTagKeys.member.1": "a"}
    body = rng.choice(
        [
            role_call(endpoint, "AssumeRole", DurationSeconds=900, ExternalId="ab", **lists),
            form("GetSessionToken", {"DurationSeconds": 900}),
        ]
    )
    request = form_request(endpoint, damage_bytes(rng, body, FORM_PIECES))
    return Case(endpoint.sign(request, service="sts"))


@generator
def session_token(rng: random.Random, endpoint: Endpoint) -> Case:
    key = assume(endpoint, endpoint.role, Tags={"a": "b"}).key
    token = damage_bytes(rng, f"{key.token}".encode(), TOKEN_PIECES).decode("latin-1")
    token = "".join(c for c in token if "!" <= c <= "~")
    request = endpoint.signed("DescribeLimits", {}, key=replace(key, token=token))
    return Case(request, may_succeed=token == key.token)


@generator
def session_policy(rng: random.Random, endpoint: Endpoint) -> Case:
    """A policy that is accepted is then evaluated."""
    body = role_call(endpoint, "AssumeRole", Policy=damage_json(rng, policy(rng)))
    request = endpoint.sign(form_request(endpoint, body), service="sts")
    reply = StsReply(endpoint.send(request))
    if reply.error:
        return Case(request)
    return Case(endpoint.signed("GetItem", {"TableName": "Fuzzed", "Key": KEY}, key=reply.key))


@generator
def web_token(rng: random.Random, endpoint: Endpoint) -> Case:
    """Its parts are damaged before they are signed, so that the claims are read."""
    key = rng.choice(ISSUER.keys)
    parts = [{"alg": key.algorithm, "kid": key.id, "typ": "JWT"}, ISSUER.claims(**CLAIMS)]
    texts = [json.dumps(part).encode() for part in parts]
    which = rng.choice([0, 1, 1, 1])
    texts[which] = damage_json(rng, parts[which])
    return Case(log_in(endpoint, key.sign(*texts)))


@generator
def forged_web_token(rng: random.Random, endpoint: Endpoint) -> Case:
    """No damage may make up for a wrong key."""
    key = rng.choice(ISSUER.keys)
    forger = replace(key, private=signing_key(f"{key.id} of a forger").private)
    signer = rng.choice([key, forger])
    token = ISSUER.token(signer, None, **CLAIMS).encode()
    return Case(log_in(endpoint, damage_bytes(rng, token, TOKEN_PIECES)), signer == key)


@generator
def key_set(rng: random.Random, endpoint: Endpoint) -> Case:
    """The server reads a set that it has fetched with the same code."""
    keys = damage_json(rng, KEYS_ISSUER.key_set).decode("latin-1").replace("\0", "")
    try:
        endpoint.db.sql("SELECT dynamo_add_issuer(%s, %s::jsonb)", KEYS_ISSUER.url, keys)
    except psycopg.DatabaseError as error:
        assert f"{error.sqlstate}".startswith(("22", "ZD001")), error
    return Case(log_in(endpoint, KEYS_ISSUER.token(rng.choice(KEYS_ISSUER.keys), None, **CLAIMS)))


@generator
def resource_policy(rng: random.Random, endpoint: Endpoint) -> Case:
    """A policy that is accepted is evaluated, and then removed by a superuser."""
    session = f"arn:aws:sts::000000000000:assumed-role/{endpoint.role}/ab"
    principals = {"AWS": [role_arn(endpoint.role), session, "123456789012"]}
    elements = {"Action": "dynamodb:GetItem", "Resource": TABLE_ARN, "Effect": "Deny"}
    document = policy(rng, **elements, **{rng.choice(["Principal", "NotPrincipal"]): principals})
    resource = {"ResourceArn": TABLE_ARN}
    members = resource | {"Policy": damage_json(rng, document).decode("latin-1")}
    request = endpoint.signed("PutResourcePolicy", members)
    if endpoint.send(request).error:
        return Case(request)
    read = endpoint.signed("GetItem", {"TableName": "Fuzzed", "Key": KEY})
    assert endpoint.send(read).error in (None, "AccessDeniedException")
    endpoint.db.call("DeleteResourcePolicy", resource)
    return Case(read)
