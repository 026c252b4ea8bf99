"""An access key's expiry, maker and last use."""

from harness import wait_until
from harness.database import rows
from harness.endpoint import AccessKey
from harness.errors import refused
from harness.policies import DENIED
from harness.sts import new_role, new_user

EXPIRE = "SELECT dynamo_expire_access_key(%s, now() + %s::interval)"
LIFT = "SELECT dynamo_expire_access_key(%s, 'infinity')"


def shown(endpoint, key, columns):
    query = f"SELECT {columns} FROM dynamo_access_keys WHERE access_key_id = %s"
    return endpoint.db.sql(query, key.id)[0]


def test_a_key_stops_when_its_time_comes(endpoint):
    name, key = new_user(endpoint)
    with endpoint.db.connect(user=name) as user:
        rows(user, EXPIRE, key.id, "1 hour")
        endpoint.call("DescribeLimits", {}, key)
        for later in (EXPIRE, key.id, "2 hours"), (LIFT, key.id):
            with refused("only a superuser may postpone", DENIED):
                rows(user, *later)
        with refused("is another role's", "42704"):
            rows(user, EXPIRE, endpoint.key.id, "0")
        rows(user, EXPIRE, key.id, "200 ms")
    wait_until(lambda: endpoint.post("ListTables", {}, key).error == "UnrecognizedClientException")
    assert shown(endpoint, key, "stopped_because, expires_at < now()") == ("it has expired", True)

    endpoint.db.sql(LIFT, key.id)
    endpoint.call("DescribeLimits", {}, key)
    assert shown(endpoint, key, "stopped_because, expires_at") == (None, None)


def test_a_key_shows_who_made_it(endpoint):
    name, key = new_user(endpoint)
    role = new_role(endpoint, name)
    assert shown(endpoint, key, "created_by = session_user, creator") == (True, None)
    with endpoint.db.connect(user=name) as user:
        rows(user, f"SET ROLE {role}")
        made = AccessKey(*rows(user, "SELECT * FROM dynamo_create_access_key(%s)", role)[0])
    assert shown(endpoint, made, "created_by, creator") == (name, name)


def test_last_use_needs_a_right_signature_and_outlasts_a_restart(make_endpoint):
    endpoint = make_endpoint()
    key, unused = endpoint.key, endpoint.create_key(endpoint.role)
    endpoint.post("DescribeLimits", {}, AccessKey(unused.id, "wrong"))
    before = endpoint.db.value("SELECT now()")
    endpoint.call("DescribeLimits", {})
    [first] = shown(endpoint, key, "last_used_at")
    assert before <= first <= endpoint.db.value("SELECT now()")

    stored = "SELECT last_used_at FROM dynamo_internal.access_keys WHERE id = %s"
    wait_until(lambda: endpoint.db.value(stored, key.id) == first)
    wait_until(
        lambda: (
            endpoint.call("DescribeLimits", {}) and shown(endpoint, key, "last_used_at")[0] > first
        )
    )
    endpoint.cluster.restart()
    endpoint.db.close()
    assert shown(endpoint, key, "last_used_at")[0] >= first
    assert shown(endpoint, unused, "last_used_at") == (None,)


def test_a_replicated_change_leaves_the_subscribers_own_secret(endpoint):
    _, key = new_user(endpoint)
    with endpoint.db.connect() as subscriber:
        rows(subscriber, "SET session_replication_role = replica")
        rows(subscriber, "UPDATE dynamo_internal.access_keys SET secret = '' WHERE id = %s", key.id)
    endpoint.call("DescribeLimits", {}, key)
