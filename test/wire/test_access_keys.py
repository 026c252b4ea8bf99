"""A request runs as its key's role."""

import contextlib

import psycopg
import pytest

from harness import wait_until
from harness.database import rows
from harness.endpoint import AccessKey
from harness.errors import refused
from harness.tables import table_request
from harness.values import S
from harness.wire import WireTable, configured, succeed

DENIED = "AccessDeniedException"
UNRECOGNIZED = "UnrecognizedClientException"


@pytest.fixture
def role(endpoint, table_name):
    name = f"user_of_{table_name.lower()}"
    endpoint.db.sql(f"CREATE ROLE {name} LOGIN")
    return name


@pytest.fixture
def table(endpoint, table_name):
    return WireTable.create(endpoint, table_name)


@pytest.fixture
def errors_everywhere(endpoint):
    """The outcomes of a key's requests, on enough open connections to reach every worker."""
    with contextlib.ExitStack() as stack:
        connections = [stack.enter_context(endpoint.connect()) for _ in range(20)]

        def errors(key):
            request = endpoint.signed("DescribeLimits", {}, key=key)
            return {endpoint.send(request, connection).error for connection in connections}

        yield errors


def test_grants(endpoint, table, role):
    guest = table.signed_by(endpoint.create_key(role))
    with endpoint.connect() as connection:

        def errors():
            succeed(endpoint, table.put("a"), connection)
            requests = [guest.get("a"), guest.request("Scan"), guest.put("b"), guest.delete("a")]
            return [endpoint.send(request, connection).error for request in requests]

        assert errors() == [DENIED] * 4
        endpoint.db.sql(f"GRANT SELECT ON {table.relation} TO {role}")
        assert errors() == [None, None, DENIED, DENIED]
        endpoint.db.sql(f"GRANT ALL ON {table.relation} TO {role}")
        assert errors() == [None] * 4
        assert endpoint.send(guest.request("DeleteTable")).error == DENIED
        endpoint.db.sql(f"REVOKE ALL ON {table.relation} FROM {role}")
        assert errors() == [DENIED] * 4


def test_creator_needs_create_and_owns_the_table(endpoint, table_name, role):
    key, request = endpoint.create_key(role), table_request(table_name, {"pk": "S"})
    assert endpoint.post("CreateTable", request, key).error == DENIED
    endpoint.db.sql(f"GRANT CREATE ON SCHEMA dynamo TO {role}")
    endpoint.call("CreateTable", request, key)
    owner = endpoint.db.value("SELECT tableowner FROM pg_tables WHERE tablename = %s", table_name)
    assert owner == role


def test_connect_is_needed_and_login_is_not(endpoint, role):
    endpoint.db.sql(f"ALTER ROLE {role} NOLOGIN")
    key = endpoint.create_key(role)
    endpoint.call("ListTables", {}, key)
    endpoint.db.sql("REVOKE CONNECT ON DATABASE postgres FROM PUBLIC")
    try:
        assert endpoint.post("ListTables", {}, key).error == DENIED
    finally:
        endpoint.db.sql("GRANT CONNECT ON DATABASE postgres TO PUBLIC")


def test_row_level_security(endpoint, table, role):
    guest = table.signed_by(endpoint.create_key(role))
    endpoint.db.sql(f"GRANT ALL ON {table.relation} TO {role}")
    endpoint.db.sql(f"ALTER TABLE {table.relation} ENABLE ROW LEVEL SECURITY")
    endpoint.db.sql(f"CREATE POLICY own ON {table.relation} USING (pk = current_user)")
    with endpoint.connect() as connection:  # one worker, whose saved plans serve both roles
        for _ in range(2):
            succeed(endpoint, table.put("other"), connection)
            succeed(endpoint, guest.put(role), connection)
            assert endpoint.send(guest.put("other"), connection).error == DENIED
            assert "Item" in succeed(endpoint, table.get("other"), connection)
            assert succeed(endpoint, guest.get("other"), connection) == {}
            assert succeed(endpoint, table.request("Scan"), connection)["Count"] == 2
            assert succeed(endpoint, guest.request("Scan"), connection)["Items"] == [
                {"pk": S(role)}
            ]


def test_losing_superuser_takes_effect_at_once(endpoint, table, role):
    guest = table.signed_by(endpoint.create_key(role))
    with endpoint.connect() as connection:
        endpoint.db.sql(f"ALTER ROLE {role} SUPERUSER")
        succeed(endpoint, guest.get("a"), connection)
        endpoint.db.sql(f"ALTER ROLE {role} NOSUPERUSER")
        assert endpoint.send(guest.get("a"), connection).error == DENIED


def test_revoking_takes_effect_at_once(endpoint, role, errors_everywhere):
    key, other = endpoint.create_key(role), endpoint.create_key(role)
    assert errors_everywhere(key) == {None}
    endpoint.db.sql("SELECT dynamo_revoke_access_key(%s)", key.id)
    assert errors_everywhere(key) == {UNRECOGNIZED}
    assert errors_everywhere(other) == {None}

    endpoint.db.sql("SELECT dynamo_create_access_key(%s, %s, 'new')", role, key.id)
    assert errors_everywhere(key) == {"InvalidSignatureException"}
    assert errors_everywhere(AccessKey(key.id, "new")) == {None}


def test_dropping_the_role_takes_effect_at_once(endpoint, role, errors_everywhere):
    key = endpoint.create_key(role)
    assert errors_everywhere(key) == {None}
    endpoint.db.sql(f"DROP ROLE {role}; CREATE ROLE {role}")
    assert errors_everywhere(key) == {UNRECOGNIZED}
    assert errors_everywhere(endpoint.key) == {None}


def stopped_because(endpoint, key):
    query = "SELECT stopped_because FROM dynamo_access_keys WHERE access_key_id = %s"
    return endpoint.db.value(query, key.id)


def key_made_by_member(endpoint, member, group):
    endpoint.db.sql(f"CREATE ROLE {group} ROLE {member}")
    with endpoint.db.connect(user=member) as user:
        rows(user, f"SET ROLE {group}")
        return AccessKey(*rows(user, "SELECT * FROM dynamo_create_access_key(%s)", group)[0])


LOCKOUTS = {
    "has lost LOGIN": ("NOLOGIN", "LOGIN"),
    "is past its VALID UNTIL": ("VALID UNTIL '2020-01-01'", "VALID UNTIL 'infinity'"),
}


@pytest.mark.parametrize("reason", LOCKOUTS)
def test_locking_a_role_out_stops_its_keys(endpoint, role, errors_everywhere, reason):
    own, groups = endpoint.create_key(role), key_made_by_member(endpoint, role, f"{role}_s")
    lock, unlock = LOCKOUTS[reason]
    assert errors_everywhere(own) == errors_everywhere(groups) == {None}

    endpoint.db.sql(f"ALTER ROLE {role} {lock}")
    assert errors_everywhere(own) == errors_everywhere(groups) == {UNRECOGNIZED}
    assert stopped_because(endpoint, own) == f"its role {reason}"
    assert stopped_because(endpoint, groups) == f"its creator {reason}"

    endpoint.db.sql(f"ALTER ROLE {role} {unlock}")
    assert errors_everywhere(own) == errors_everywhere(groups) == {None}
    assert stopped_because(endpoint, own) is None


@pytest.mark.parametrize("reason", LOCKOUTS)
def test_a_locked_out_session_makes_no_key(endpoint, role, reason):
    endpoint.db.sql(f"CREATE ROLE {role}_s ROLE {role}")
    with endpoint.db.connect(user=role) as session:
        endpoint.db.sql(f"ALTER ROLE {role} {LOCKOUTS[reason][0]}")
        for holder in role, f"{role}_s":
            rows(session, f"SET ROLE {holder}")
            with refused(f"the role that logged in {reason}", "42501"):
                rows(session, "SELECT dynamo_create_access_key(%s)", holder)


def test_a_session_that_has_left_its_group_makes_no_key(endpoint, role):
    endpoint.db.sql(f"CREATE ROLE {role}_s ROLE {role}")
    with endpoint.db.connect(user=role) as session:
        rows(session, f"SET ROLE {role}_s")
        endpoint.db.sql(f"REVOKE {role}_s FROM {role}")
        with refused("has left the role", "42501"):
            rows(session, "SELECT dynamo_create_access_key(%s)", f"{role}_s")


def test_a_key_stops_when_valid_until_passes(endpoint, role):
    key = endpoint.create_key(role)
    soon = endpoint.db.value("SELECT (now() + '0.3 s')::text")
    endpoint.db.sql(f"ALTER ROLE {role} VALID UNTIL '{soon}'")
    wait_until(lambda: endpoint.post("ListTables", {}, key).error == UNRECOGNIZED, timeout=10)
    assert endpoint.db.value("SELECT now() >= %s::timestamptz", soon)


@pytest.mark.parametrize("parting", ["REVOKE {group} FROM {member}", "DROP ROLE {member}"])
def test_a_groups_key_goes_with_the_member_who_made_it(endpoint, role, errors_everywhere, parting):
    group = f"{role}_s"
    members, administrators = key_made_by_member(endpoint, role, group), endpoint.create_key(group)
    assert errors_everywhere(members) == {None}
    endpoint.db.sql(parting.format(group=group, member=role))
    assert errors_everywhere(members) == {UNRECOGNIZED}
    assert errors_everywhere(administrators) == {None}


def test_a_key_that_a_request_makes_has_the_same_creator(endpoint, table, table_name, role):
    group = f"{role}_s"
    key = key_made_by_member(endpoint, role, group)
    endpoint.db.sql(f"""
        GRANT ALL ON dynamo."{table_name}" TO {group};
        CREATE FUNCTION {role}_mint() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            PERFORM dynamo_create_access_key('{group}'); RETURN NULL;
        END $$;
        CREATE TRIGGER mint AFTER INSERT ON dynamo."{table_name}"
            FOR EACH ROW EXECUTE FUNCTION {role}_mint()""")
    creators = "SELECT creator FROM dynamo_access_keys WHERE role = %s ORDER BY created_at"
    for pk, signer in ("x", key), ("y", endpoint.create_key(group)):
        endpoint.call("PutItem", {"TableName": table_name, "Item": {"pk": {"S": pk}}}, signer)
    assert endpoint.db.sql(creators, group) == [(role,), (None,), (role,), (None,)]


def test_a_key_outlasts_the_superuser_who_made_it(endpoint, role):
    endpoint.db.sql(f"ALTER ROLE {role} SUPERUSER")
    key = key_made_by_member(endpoint, role, f"{role}_s")
    endpoint.db.sql(f"DROP ROLE {role}")
    endpoint.call("ListTables", {}, key)


def test_a_role_manages_only_its_own_keys(endpoint, role):
    with endpoint.db.connect(user=role) as user:
        key = AccessKey(*rows(user, "SELECT * FROM dynamo_create_access_key(%s)", role)[0])
        endpoint.call("ListTables", {}, key)
        assert rows(user, "SELECT access_key_id, role FROM dynamo_access_keys") == [(key.id, role)]

        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            rows(user, "SELECT dynamo_create_access_key(%s)", endpoint.role)
        with pytest.raises(psycopg.errors.DuplicateObject):
            rows(user, "SELECT dynamo_create_access_key(%s, %s, 'x')", role, endpoint.key.id)
        with pytest.raises(psycopg.errors.UndefinedObject):
            rows(user, "SELECT dynamo_revoke_access_key(%s)", endpoint.key.id)
        endpoint.call("ListTables", {})

        rows(user, "SELECT dynamo_revoke_access_key(%s)", key.id)
        assert endpoint.post("ListTables", {}, key).error == UNRECOGNIZED


def test_secrets_are_unreadable(endpoint, role):
    key = endpoint.create_key(role)
    endpoint.db.sql("ANALYZE dynamo_internal.access_keys")
    with endpoint.db.connect(user=role) as user:
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            rows(user, "TABLE dynamo_internal.access_keys")

        endpoint.db.sql(f"GRANT pg_read_all_data TO {role}")
        assert rows(user, "TABLE dynamo_internal.access_keys") == []
        seen = str(rows(user, "TABLE dynamo_access_keys") + rows(user, "TABLE pg_stats"))
    assert key.id in seen
    assert key.secret not in seen and endpoint.key.secret not in seen


def test_secrets_stay_out_of_the_log(endpoint, role):
    with configured(endpoint, {"log_statement": "all", "log_min_messages": "debug1"}):
        key = endpoint.create_key(role)
        endpoint.call("ListTables", {}, key)
        assert endpoint.post("GetItem", {}, key).status == 400
        assert endpoint.post("ListTables", {}, AccessKey(key.id, "wrong")).status == 400
    with pytest.raises(psycopg.errors.DuplicateObject):
        endpoint.db.sql(f"SELECT dynamo_create_access_key('{role}', '{key.id}', 'chosen-secret')")

    log = endpoint.cluster.log.read_text()
    assert "dynamo_create_access_key" in log and f'"{key.id}" already exists' in log
    assert key.secret not in log and "chosen-secret" not in log
