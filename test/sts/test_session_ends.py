"""Whatever ends a session ends it at the next request, along with those that followed from it."""

import contextlib
import string
from dataclasses import replace

import pytest

from harness import wait_until
from harness.database import rows
from harness.endpoint import free_port
from harness.errors import refused
from harness.policies import DENIED
from harness.standbys import replay
from harness.sts import assume, assume_with_token, call_sts, new_role, new_user, running_issuer
from harness.wire import WireTable, begin, configured, finish, succeed

INVALID = "UnrecognizedClientException"
EXPIRED = "ExpiredTokenException"


def outcome(endpoint, key):
    """GetCallerIdentity runs in an HTTP worker, and ListTables in an executor."""
    error = endpoint.post("ListTables", {}, key).error
    names = {None: None, INVALID: "InvalidClientTokenId", EXPIRED: "ExpiredToken"}
    assert call_sts(endpoint, "GetCallerIdentity", key).error == names[error]
    return error


class Chain:
    """A user whose key has assumed one role, and from there another."""

    def __init__(self, endpoint):
        self.user, self.key = new_user(endpoint)
        self.role = new_role(endpoint, self.user)
        self.next_role = new_role(endpoint, self.role)
        endpoint.db.sql(f"ALTER ROLE {self.role} LOGIN")
        self.first = assume(endpoint, self.role, self.key, RoleSessionName="first").key
        self.second = assume(endpoint, self.next_role, self.first, RoleSessionName="second").key
        assert [outcome(endpoint, key) for key in (self.first, self.second)] == [None, None]


@pytest.mark.parametrize(
    ("statement", "first"),
    [
        ("SELECT dynamo_revoke_sessions('{role}')", INVALID),
        ("SELECT dynamo_revoke_sessions('{role}', 'first')", INVALID),
        ("SELECT dynamo_revoke_sessions('{role}', access_key_id => '{first.id}')", INVALID),
        ("SELECT dynamo_revoke_sessions('{user}')", INVALID),
        ("SELECT dynamo_revoke_sessions('{user}', access_key_id => '{key.id}')", INVALID),
        ("SELECT dynamo_revoke_sessions('{user}', 'first')", INVALID),
        ("SELECT dynamo_revoke_sessions('{user}', access_key_id => '{second.id}')", None),
        ("SELECT dynamo_revoke_sessions('{role}', access_key_id => '{key.id}')", INVALID),
        ("SELECT dynamo_revoke_sessions('{next_role}')", None),
        ("SELECT dynamo_revoke_access_key('{key.id}')", INVALID),
        (
            "SELECT dynamo_revoke_access_key('{key.id}'), "
            "dynamo_create_access_key('{user}', '{key.id}', '{key.secret}')",
            INVALID,
        ),
        ("REVOKE {role} FROM {user}", INVALID),
        ("REVOKE {next_role} FROM {role}", None),
        ("ALTER ROLE {user} NOLOGIN", INVALID),
        ("ALTER ROLE {role} NOLOGIN", INVALID),
        ("ALTER ROLE {role} VALID UNTIL '2001-01-01'", INVALID),
        ("DROP ROLE {user}", INVALID),
        ("DROP ROLE {next_role}; CREATE ROLE {next_role} ROLE {role}", None),
    ],
)
def test_what_ends_a_chain(endpoint, statement, first):
    chain = Chain(endpoint)
    endpoint.db.sql(statement.format(**vars(chain)))
    assert outcome(endpoint, chain.first) == first
    assert outcome(endpoint, chain.second) == INVALID


def test_a_revocation_leaves_other_sessions_and_later_ones(endpoint):
    chain, other = Chain(endpoint), Chain(endpoint)
    sibling = assume(endpoint, chain.role, chain.key, RoleSessionName="sibling").key
    endpoint.db.sql("SELECT dynamo_revoke_sessions(%s, 'first')", chain.role)
    endpoint.db.sql("SELECT dynamo_revoke_sessions(%s, NULL, %s)", other.role, sibling.id)
    later = assume(endpoint, chain.role, chain.key, RoleSessionName="first").key
    for key in chain.key, sibling, later, other.second:
        assert outcome(endpoint, key) is None


def test_who_may_revoke(endpoint):
    chain = Chain(endpoint)
    with endpoint.db.connect(user=chain.user) as user:
        with refused("must be able to SET ROLE", DENIED):
            rows(user, "SELECT dynamo_revoke_sessions(%s)", endpoint.role)
        with refused("at most 64 bytes", "22023"):
            rows(user, "SELECT dynamo_revoke_sessions(%s, repeat('x', 65))", chain.role)
        with refused("neither an access key's nor a session's", "42704"):
            rows(user, "SELECT dynamo_revoke_sessions(%s, NULL, 'TYPO')", chain.role)
        with refused("only a superuser", DENIED):
            rows(user, "SELECT dynamo_revoke_all_sessions()")
        rows(user, "SELECT dynamo_revoke_sessions(%s)", chain.role)
    assert outcome(endpoint, chain.first) == INVALID


def test_altered_and_swapped_tokens(endpoint):
    chain = Chain(endpoint)
    good, other = chain.first, chain.second
    fresh = assume(endpoint, chain.role, chain.key).key  # no process has cached this one
    alphabet = string.ascii_letters + string.digits
    for key in good, fresh:
        for at, character in enumerate(key.token):
            changed = alphabet[(alphabet.find(character) + 1) % len(alphabet)]
            altered = replace(key, token=key.token[:at] + changed + key.token[at + 1 :])
            assert endpoint.post("DescribeLimits", {}, altered).error == INVALID, at
    payload, seal = good.token.split(".")
    for token in (
        None,
        other.token,
        payload,
        f"{payload}.",
        f".{seal}",
        good.token + "A",
        "x" * 9000,
    ):
        assert outcome(endpoint, replace(good, token=token)) == INVALID
    assert outcome(endpoint, replace(chain.key, token=good.token)) == INVALID
    for secret in other.secret, chain.key.secret:
        response = endpoint.post("ListTables", {}, replace(good, secret=secret))
        assert response.error == "InvalidSignatureException"
    assert outcome(endpoint, fresh) is None


def test_a_keys_expiry_bounds_its_sessions(endpoint):
    chain = Chain(endpoint)
    expire = "SELECT dynamo_expire_access_key(%s, %s::timestamptz)"
    soon = endpoint.db.value("SELECT date_trunc('second', now()) + interval '5 minutes'")
    endpoint.db.sql(expire, chain.key.id, soon)
    assert assume(endpoint, chain.role, chain.key)["Expiration"] == f"{soon:%Y-%m-%dT%H:%M:%SZ}"
    endpoint.db.sql(expire, chain.key.id, "2001-01-01")
    assert outcome(endpoint, chain.key) == INVALID
    assert outcome(endpoint, chain.second) == EXPIRED


def test_a_session_cannot_make_a_key_that_outlasts_it(endpoint, table_name):
    table = WireTable.create(endpoint, table_name)
    endpoint.db.sql(f"""
        CREATE FUNCTION "{table_name}"() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN PERFORM dynamo_create_access_key(current_user::text::regrole); RETURN NULL; END $$;
        CREATE TRIGGER t AFTER INSERT ON {table.relation}
            FOR EACH ROW EXECUTE FUNCTION "{table_name}"()""")
    session = call_sts(endpoint, "GetSessionToken").key
    assert "temporary credentials" in endpoint.send(table.signed_by(session).put("a")).message
    succeed(endpoint, table.put("a"))


def test_expiry_and_revocation_reach_standbys_and_outlast_a_crash(make_endpoint, make_cluster):
    primary = make_endpoint({"dynamo.http_executors": 1})
    standby = primary.on(
        make_cluster({"dynamo.http_port": free_port()}, standby_of=primary.cluster)
    )
    with contextlib.closing(standby.db), running_issuer() as issuer:
        chain = Chain(primary)
        issuer.trust(primary, chain.role)
        replay(primary.db, standby.db)
        standby.wait_until_healthy("/standby")
        from_standby = [
            assume(standby, chain.next_role, chain.key).key,
            assume_with_token(standby, chain.next_role, issuer.token()).error,
            assume_with_token(standby, chain.role, issuer.token()).key,
        ]
        assert from_standby.pop(1) == "AccessDenied"
        for key in chain.second, *from_standby:
            assert (outcome(primary, key), outcome(standby, key)) == (None, None)

        primary.db.sql("SELECT dynamo_revoke_sessions(%s, 'first')", chain.role)
        replay(primary.db, standby.db)
        assert outcome(standby, chain.second) == INVALID

    with configured(primary, {"dynamo.max_session_duration": "1s"}):
        brief = assume(primary, chain.role, chain.key, DurationSeconds=900).key
    wait_until(lambda: primary.post("ListTables", {}, brief).error == EXPIRED)
    assert outcome(primary, brief) == EXPIRED

    primary.cluster.kill()
    primary.cluster.start()
    primary.db.close()
    primary.wait_until_healthy()
    assert [outcome(primary, key) for key in (chain.second, *from_standby)] == [INVALID, None, None]

    # A request that is waiting for its lock is checked again before it runs.
    table = WireTable.create(primary, "Things")
    session = assume(primary, primary.role).key
    with primary.db.connect(autocommit=False) as holder:
        rows(holder, f"LOCK {table.relation}")
        first = begin(primary, table.request("Scan"))
        wait_until(lambda: primary.db.value("SELECT bool_or(NOT granted) FROM pg_locks"))
        queued = begin(primary, table.signed_by(session).request("Scan"))
        assert primary.is_healthy()
        primary.db.sql("SELECT dynamo_revoke_all_sessions()")
    assert (finish(first).error, finish(queued).error) == (None, INVALID)
    assert [outcome(primary, key) for key in from_standby] == [INVALID, INVALID]
    assert outcome(primary, assume(primary, primary.role).key) is None

    session = assume(primary, chain.role, chain.key).key
    assert outcome(primary, session) is None
    primary.db.sql(f"""REVOKE CONNECT ON DATABASE {primary.db.name} FROM PUBLIC;
                       GRANT CONNECT ON DATABASE {primary.db.name} TO {chain.role}, app""")
    assert outcome(primary, session) == INVALID

    with configured(primary, {"dynamo.http_trust_role": primary.role}):
        assert "http_trust_role" in assume(primary, primary.role)["Message"]
        assert call_sts(primary, "GetCallerIdentity", brief)["UserId"] == primary.role
