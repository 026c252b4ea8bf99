"""dynamo_stat_roles, and the metrics that have a role label."""

import uuid

import pytest

from harness.capacity import provisioned, sized, statistic, statistics
from harness.database import call, rows
from harness.errors import CONDITION_FAILED, refused
from harness.policies import attach, deny
from harness.sts import assume, new_role, new_user
from harness.tables import create_table, table_request
from harness.values import S

A = {"pk": S("a")}
DENIED = "AccessDeniedException"


@pytest.fixture
def make_role(db):
    def make(options=""):
        name = f"role_{uuid.uuid4().hex}"
        db.sql(f"CREATE ROLE {name} LOGIN {options}")
        call(db.connect(user=name), "ListTables", {})
        return name

    return make


def roles_seen_by(connection):
    """The view and the metrics must agree."""
    names = {row["role_name"] for row in statistics(connection, "roles")}
    [(text,)] = rows(connection, "SELECT dynamo_metrics()")
    assert names == {line.split('"')[1] for line in text.splitlines() if "{role=" in line}
    return names


def test_sql_counts_under_the_current_user(db, make_role):
    role = make_role()
    table = create_table(db, "Items", {"pk": "S"}, **provisioned(1, 1))
    create_table(db, "Others", {"pk": "S"})
    db.sql(f'GRANT SELECT, INSERT, UPDATE ON dynamo."Items", dynamo."Others" TO {role}')
    db.sql(f"SET dynamo.enforce_capacity = on; SET ROLE {role}")

    with refused(sqlstate=CONDITION_FAILED):
        table.put(A, condition="attribute_exists(pk)")
    with refused(sqlstate="42501"):
        table.delete(A)
    table.put(sized(390, **A))
    with refused(sqlstate="ZD030"):
        table.put(A)
    read = {"Keys": [{"pk": S("absent")}], "ConsistentRead": True}
    db.call("BatchGetItem", {"RequestItems": {"Items": read, "Others": read}})
    db.sql("RESET ROLE")

    columns = ["requests", "errors", "refusals", "read_units", "write_units", "throttled_writes"]
    found = statistics(db.connection, "roles", role_name=role)
    assert {row["operation"]: [row[name] for name in columns] for row in found} == {
        "ListTables": [1, 0, 0, 0, 0, 0],
        "PutItem": [3, 2, 0, 0, 391, 1],
        "DeleteItem": [1, 1, 1, 0, 0, 0],
        "BatchGetItem": [1, 0, 0, 2, 0, 0],
    }
    assert all(0 < row["max_ms"] <= row["total_ms"] for row in found)
    own = statistics(db.connection, "roles", role_name="postgres")
    assert [row["operation"] for row in own] == ["CreateTable"]

    lines = db.value("SELECT dynamo_metrics()").splitlines()
    put, delete = (f'role="{role}",operation="{name}"' for name in ["PutItem", "DeleteItem"])
    assert {
        f"dynamo_role_requests_total{{{put}}} 3",
        f'dynamo_role_consumed_units_total{{{put},access="write"}} 391',
        f'dynamo_role_throttled_total{{{put},access="write"}} 1',
        f'dynamo_role_errors_total{{{delete},exception="{DENIED}"}} 1',
    } < set(lines)
    [seconds] = [line for line in lines if f"dynamo_role_request_seconds_total{{{put}}}" in line]
    row = statistic(db.connection, "roles", role_name=role, operation="PutItem")
    assert float(seconds.split()[1]) == pytest.approx(row["total_ms"] / 1000)


def test_http_counts_under_the_keys_role_wherever_it_runs(endpoint, table_name):
    role = f"role_{uuid.uuid4().hex}"
    key = endpoint.create_role(role)
    connection = endpoint.db.connection
    named = {"TableName": table_name}
    before = statistics(connection, "roles", role_name="postgres")

    endpoint.call("CreateTable", table_request(table_name, {"pk": "S"}), key)
    for kilobytes in [1, 100]:  # the second is too large for an HTTP worker
        endpoint.call("PutItem", named | {"Item": sized(kilobytes, **A)}, key)
    attach(connection, role, deny("GetItem Scan", table_name))
    assert endpoint.post("GetItem", named | {"Key": A}, key).error == DENIED
    assert endpoint.post("Scan", named, key).error == DENIED

    assert {
        row["operation"]: (row["requests"], row["refusals"], row["write_units"])
        for row in statistics(connection, "roles", role_name=role)
    } == {"CreateTable": (1, 0, 0), "PutItem": (2, 0, 101), "GetItem": (1, 1, 0), "Scan": (1, 1, 0)}

    # This fails before it has taken its role, and must not count as the worker's own.
    assert endpoint.post("DeleteItem", b"{", key).error == "SerializationException"
    assert statistics(connection, "roles", role_name="postgres") == before


def test_a_request_that_fails_before_it_runs_counts_under_its_role(endpoint):
    user, key = new_user(endpoint)
    assert endpoint.post("GetItem", b"{", key).error == "SerializationException"
    assert statistic(endpoint.db.connection, "roles", role_name=user)["errors"] == 1


def test_a_session_counts_under_the_role_that_it_assumed(endpoint):
    user, key = new_user(endpoint)
    role = new_role(endpoint, user)
    endpoint.call("ListTables", {}, assume(endpoint, role, key).key)
    assert statistic(endpoint.db.connection, "roles", role_name=role)["operation"] == "ListTables"
    assert statistics(endpoint.db.connection, "roles", role_name=user) == []


def test_who_sees_a_role(db, make_role):
    team = make_role()
    member = make_role(f"IN ROLE {team}")
    monitor = make_role("IN ROLE pg_read_all_stats")
    assert roles_seen_by(db.connect(user=team)) == {team}
    assert roles_seen_by(db.connect(user=member)) == {team, member}
    assert roles_seen_by(db.connect(user=monitor)) == {team, member, monitor}


def test_a_dropped_role_frees_its_slots(db, empty_db, make_role):
    role = make_role()
    with db.connection.transaction(force_rollback=True):
        db.sql(f"DROP ROLE {role}")
    assert roles_seen_by(db.connection) == {role}

    used = statistic(db.connection, "memory", pool="roles")["used"]
    empty_db.sql(f"DROP ROLE {role}")
    assert roles_seen_by(db.connection) == set()
    assert statistic(db.connection, "memory", pool="roles")["used"] == used - 1


def test_a_roles_name_cannot_forge_a_metric(db):
    db.sql('CREATE ROLE "é\\""} 1\nforged"; SET ROLE "é\\""} 1\nforged"')
    db.call("ListTables", {})
    line = r'dynamo_role_requests_total{role="é\\\"} 1\nforged",operation="ListTables"} 1'
    assert line in db.value("SELECT dynamo_metrics()").splitlines()
