"""AssumeRoleWithWebIdentity, with tokens from an issuer on loopback."""

import hashlib
import hmac
import json
import time
from base64 import b64decode, b64encode

import pytest

from harness import wait_until
from harness.database import rows
from harness.endpoint import AccessKey
from harness.errors import refused
from harness.policies import DENIED
from harness.sts import (
    AUDIENCE,
    SUBJECT,
    SigningKey,
    StsReply,
    assume,
    assume_with_token,
    base64url,
    form,
    form_request,
    new_role,
    new_user,
    role_arn,
    running_issuer,
    signing_key,
)
from harness.wire import WireTable, begin, finish, succeed

INVALID = "InvalidIdentityToken"
UNREACHABLE = "IDPCommunicationError"
BAD_ARGUMENT = "22023"


@pytest.fixture
def issuer():
    with running_issuer() as running:
        yield running


@pytest.fixture
def role(endpoint, issuer):
    name = new_role(endpoint)
    issuer.trust(endpoint, name)
    return name


@pytest.mark.parametrize("key", ["rsa", "ec"])
def test_boto3_logs_in(endpoint, issuer, role, key):
    reply = endpoint.client(service="sts").assume_role_with_web_identity(
        RoleArn=role_arn(role),
        RoleSessionName="pod",
        WebIdentityToken=issuer.token(signing_key(key), aud=["other", AUDIENCE]) + "\r\n",
    )
    assert reply["AssumedRoleUser"]["AssumedRoleId"] == f"{role}:pod"
    shown = reply["Provider"], reply["Audience"], reply["SubjectFromWebIdentityToken"]
    assert shown == (issuer.url, AUDIENCE, SUBJECT)


def test_tokens_that_are_refused(endpoint, issuer, role):
    now = int(time.time())
    rsa, ec = issuer.keys
    claims = base64url(json.dumps(issuer.claims()).encode())
    head, _, signature = issuer.token(sub="someone else").split(".")
    stranger = SigningKey(rsa.id, signing_key("rsa of a stranger").private)
    by_hmac = f"{base64url(json.dumps({'alg': 'HS256', 'kid': rsa.id}).encode())}.{claims}"
    mac = hmac.digest(json.dumps(rsa.jwk).encode(), by_hmac.encode(), hashlib.sha256)
    none = base64url(b'{"alg":"none"}')

    for token, error, message in [
        (issuer.token(exp=now - 1), "ExpiredTokenException", "expired"),
        (issuer.token(exp=None), INVALID, "required claim: exp"),
        (issuer.token(exp=f"{now + 60}"), INVALID, "required claim: exp"),
        (issuer.token(nbf=now + 600), INVALID, "not valid yet"),
        (issuer.token(aud="other"), INVALID, "Incorrect token audience"),
        (issuer.token(aud=[]), INVALID, "required claim: aud"),
        (issuer.token(iss=issuer.url + "/"), INVALID, "No OpenIDConnect provider"),
        (issuer.token(iss=issuer.url + "\0"), INVALID, "control character"),
        (issuer.token(sub=SUBJECT + "2"), "AccessDenied", "Not authorized"),
        (issuer.token(sub=None), INVALID, "required claim: sub"),
        (issuer.token(sub="x" * 256), INVALID, "longer than 255"),
        (f"{head}.{claims}.{signature}", INVALID, "signature invalid"),
        (issuer.token(stranger, {"jwk": stranger.jwk}), INVALID, "signature invalid"),
        (issuer.token(ec, {"alg": "RS256", "kid": None}), INVALID, "signature invalid"),
        (issuer.token(ec).rpartition(".")[0] + "." + "A" * 86, INVALID, "signature invalid"),
        (f"{none}.{claims}.", INVALID, "RS256 or ES256"),
        (f"{none}.{claims}", INVALID, "RS256 or ES256"),
        (issuer.token(header={"alg": "none"}), INVALID, "RS256 or ES256"),
        (issuer.token(header={"alg": "PS256"}), INVALID, "RS256 or ES256"),
        (f"{by_hmac}.{base64url(mac)}", INVALID, "RS256 or ES256"),
        (issuer.token(header={"crit": ["b64"]}), INVALID, "critical"),
        (issuer.token(header={"kid": 1}), INVALID, "not a valid JWT"),
        (issuer.token() + ".x", INVALID, "not a valid JWT"),
        (rsa.sign(b"[]", b"{}"), INVALID, "not a valid JWT"),
        (rsa.sign(b"[" * 1000, b"{}"), INVALID, "not a valid JWT"),
        ("", INVALID, "not a valid JWT"),
        (issuer.token(padding="x" * 20_000), INVALID, "longer than 20000"),
    ]:
        reply = assume_with_token(endpoint, role, token)
        assert (reply.error, message in reply["Message"]) == (error, True), reply["Message"]
    for other in new_role(endpoint), "postgres", "no_such_role":
        assert assume_with_token(endpoint, other, issuer.token()).error == "AccessDenied"
    for token in issuer.token(header={"kid": None}), issuer.token(nbf=now + 30, aud=AUDIENCE):
        assert assume_with_token(endpoint, role, token, RoleSessionName=None).error is None


def test_one_issuers_key_does_not_serve_another(endpoint, issuer, role):
    with running_issuer() as other:
        other.keys = [SigningKey("rsa", signing_key("rsa of a stranger").private)]
        other.trust(endpoint, new_role(endpoint))
        assert assume_with_token(endpoint, role, other.token()).error == "AccessDenied"
        assert assume_with_token(endpoint, role, other.token(iss=issuer.url)).error == INVALID


def test_only_a_star_is_special_in_a_subject(endpoint, issuer):
    role = new_role(endpoint)
    issuer.trust(endpoint, role, "a_%!\\?:*:z")
    for subject, error in [
        ("a_%!\\?:one:two:z", None),
        ("a_%!\\?::z", None),
        ("ax%!\\?:one:z", "AccessDenied"),
        ("a_x!\\?:one:z", "AccessDenied"),
        ("a_%!\\x:one:z", "AccessDenied"),
        ("a_%!\\?:one:Z", "AccessDenied"),
    ]:
        assert assume_with_token(endpoint, role, issuer.token(sub=subject)).error == error, subject


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT dynamo_distrust_web_identity({trust})",
        "SELECT dynamo_distrust_web_identity({trust}), dynamo_trust_web_identity({trust})",
        """SELECT dynamo_trust_web_identity({trust}, '{{"tenant": "sub"}}')""",
        "SELECT dynamo_remove_issuer('{url}')",
        "SELECT dynamo_revoke_sessions('{role}')",
        "ALTER ROLE {role} VALID UNTIL '2001-01-01'",
    ],
)
def test_what_ends_its_sessions(endpoint, issuer, role, statement):
    trust = f"'{role}', '{issuer.url}', '{AUDIENCE}', '{SUBJECT}'"
    first = assume_with_token(endpoint, role, issuer.token()).key
    keys = first, assume(endpoint, new_role(endpoint, role), first).key
    endpoint.db.sql(f"SELECT dynamo_add_issuer('{issuer.url}'), dynamo_trust_web_identity({trust})")
    assert [endpoint.post("DescribeLimits", {}, key).error for key in keys] == [None, None]
    endpoint.db.sql(statement.format(trust=trust, url=issuer.url, role=role))
    for key in keys:
        assert endpoint.post("DescribeLimits", {}, key).error == "UnrecognizedClientException"


def test_the_signing_key_reaches_no_role_beyond_the_trusts(endpoint, issuer, role):
    """Whoever has a physical copy of the server has that key."""
    query = "SELECT (dynamo_internal.disclose(k)).secret::text FROM dynamo_internal.session_key k"
    secret = endpoint.db.value(query).encode()

    def derive(purpose, text):
        return hmac.digest(hmac.digest(secret, purpose, "sha256"), text, "sha256")

    def oid(name):
        return endpoint.db.value("SELECT %s::regrole::oid", name).to_bytes(4, "big")

    for claimed, error in (role, None), ("postgres", "UnrecognizedClientException"):
        key = assume_with_token(endpoint, role, issuer.token()).key
        claims = b64decode(key.token.partition(".")[0])
        link = b"\0" + key.id.encode()
        payload = b64encode(claims.replace(oid(role) + link, oid(claimed) + link))
        token = payload + b"." + b64encode(derive(b"session token 1", payload))
        made = b64encode(derive(b"secret access key", token)[:30])
        sealed = AccessKey(key.id, made.decode(), token.decode())
        assert endpoint.post("DescribeLimits", {}, sealed).error == error


def test_keys_are_fetched_once_and_again_for_a_new_one(endpoint, issuer, role):
    old = issuer.token()
    for _ in range(5):
        assert assume_with_token(endpoint, role, old).error is None
    assert issuer.requests == ["openid-configuration", "keys"]

    began = time.monotonic()
    issuer.keys = [signing_key("ec, the next")]
    wait_until(lambda: assume_with_token(endpoint, role, issuer.token()).error is None)
    for _ in range(30):
        assert assume_with_token(endpoint, role, old).error == INVALID
    assert issuer.requests.count("keys") <= 3 + time.monotonic() - began


def test_an_issuer_can_withdraw_all_its_keys(endpoint, issuer, role):
    token, unknown = issuer.token(), issuer.token(signing_key("ec, the next"))
    assert assume_with_token(endpoint, role, token).error is None
    issuer.replies["keys"] = 200, b'{"keys": [{"kty": "oct", "k": "AA"}, 1]}'
    wait_until(
        lambda: (
            assume_with_token(endpoint, role, unknown).error == INVALID
            and issuer.requests.count("keys") > 1
        )
    )
    assert assume_with_token(endpoint, role, token).error == INVALID


def test_a_slow_issuer_is_asked_once_and_holds_up_nothing_else(endpoint, issuer, role, table_name):
    table = WireTable.create(endpoint, table_name)
    issuer.may_reply.clear()
    parameters = {"RoleArn": role_arn(role), "WebIdentityToken": issuer.token()}
    request = form_request(endpoint, form("AssumeRoleWithWebIdentity", parameters))
    waiting = [begin(endpoint, request) for _ in range(2)]
    wait_until(lambda: issuer.requests)
    for _ in range(10):
        succeed(endpoint, table.get("a"))
    issuer.may_reply.set()
    assert [StsReply(finish(connection)).error for connection in waiting] == [None, None]
    assert issuer.requests == ["openid-configuration", "keys"]


@pytest.mark.parametrize(
    ("path", "status", "body", "cause"),
    [
        ("openid-configuration", 503, "", "HTTP status 503"),
        ("openid-configuration", 302, "", "HTTP status 302"),
        ("openid-configuration", 200, "<html>", "configuration is not JSON"),
        ("openid-configuration", 200, '{"issuer": "other"}', "names another issuer"),
        ("openid-configuration", 200, '{"issuer": "URL", "jwks_uri": "file:///"}', "not an https"),
        ("keys", 200, '{"message": "try later"}', "key set is malformed"),
    ],
)
def test_a_faulty_issuer_is_explained_in_the_log(endpoint, issuer, role, path, status, body, cause):
    issuer.replies[path] = status, body.replace("URL", issuer.url).encode()
    assert assume_with_token(endpoint, role, issuer.token()).error == UNREACHABLE
    lines = endpoint.cluster.log.read_text(errors="replace").splitlines()
    assert any(issuer.url in line and cause in line for line in lines)

    issuer.replies.clear()
    endpoint.db.sql("SELECT dynamo_add_issuer(%s)", issuer.url)
    assert assume_with_token(endpoint, role, issuer.token()).error is None


def test_keys_that_a_superuser_gives_are_never_fetched(endpoint, issuer, role):
    given = {"keys": [issuer.keys[1].jwk | {"d": "private"}, signing_key("rsa1024").jwk]}
    endpoint.db.sql("SELECT dynamo_add_issuer(%s, %s)", issuer.url, given)
    assert assume_with_token(endpoint, role, issuer.token(issuer.keys[1])).error is None
    for key in issuer.keys[0], signing_key("rsa1024"):
        assert assume_with_token(endpoint, role, issuer.token(key)).error == INVALID
    assert issuer.requests == []
    stored = endpoint.db.value("SELECT keys FROM dynamo_issuers WHERE issuer = %s", issuer.url)
    assert [sorted(key) for key in stored["keys"]] == [["crv", "kid", "kty", "x", "y"]]


def test_bad_registrations(endpoint, issuer, role):
    ec, rsa = signing_key("ec").jwk, signing_key("rsa").jwk
    unusable = [ec | {"y": ec["x"]}, ec | {"use": "enc"}, rsa | {"alg": "RS512"}, rsa | {"e": "AQ"}]
    trust = f"dynamo_trust_web_identity('{role}', '{issuer.url}', 'a', "
    for call, arguments, message in [
        ("dynamo_add_issuer('http://issuer.example')", [], "cannot fetch keys"),
        ("dynamo_add_issuer('http://127.0.0.1.example')", [], "cannot fetch keys"),
        ("dynamo_add_issuer('kubernetes/serviceaccount')", [], "cannot fetch keys"),
        ("dynamo_add_issuer('https://issuer.example', NULL, 'ca.pem')", [], "absolute path"),
        ("dynamo_add_issuer('a', %s)", [{"keys": unusable}], "no usable key"),
        ("dynamo_add_issuer('a', %s)", [{"keys": [rsa] * 100}], "too many"),
        ("dynamo_add_issuer('a', %s)", [rsa], "no usable key"),
        (trust + "'')", [], "a subject has 1 to 255"),
        (trust + "'s', %s)", [{"a": 1}], "invalid tag"),
        (trust + "'s', %s)", [{"a": "x", "A": "y"}], "invalid tag"),
        (trust + "'s', '[]')", [], "JSON object"),
    ]:
        with refused(message, BAD_ARGUMENT):
            endpoint.db.sql(f"SELECT {call}", *arguments)
    with refused("could not read file", "58P01"):
        endpoint.db.sql("SELECT dynamo_add_issuer('https://issuer.example', NULL, '/no/ca.pem')")
    with refused("is not registered", "42704"):
        endpoint.db.sql(f"SELECT dynamo_trust_web_identity('{role}', 'unknown', 'a', 's')")


def test_only_a_superuser_registers(endpoint, issuer, role):
    name, _ = new_user(endpoint)
    issuer.trust(endpoint, name)
    with endpoint.db.connect(user=name) as user:
        for call in [
            f"dynamo_add_issuer('{issuer.url}')",
            f"dynamo_remove_issuer('{issuer.url}')",
            f"dynamo_trust_web_identity('{name}', '{issuer.url}', 'a', 's')",
            f"dynamo_distrust_web_identity('{name}', '{issuer.url}', '{AUDIENCE}', '{SUBJECT}')",
        ]:
            with refused("only a superuser", DENIED):
                rows(user, f"SELECT {call}")
        assert rows(user, "TABLE dynamo_issuers") == []
        assert rows(user, "SELECT role, subject FROM dynamo_web_identities") == [(name, SUBJECT)]
