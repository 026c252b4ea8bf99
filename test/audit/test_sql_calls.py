"""The request log's lines for operations and functions that are called through SQL."""

from collections import Counter

import psycopg
import pytest

from harness.errors import refused
from harness.request_log import LogTail
from harness.tables import create_table
from harness.values import S

CREATE = "SELECT dynamo_create_table(%s, 'id')"


@pytest.fixture
def log(db):
    return LogTail(db.cluster)


def outcomes(log, **fields):
    return [(line["operation"], *line["tables"], line["outcome"]) for line in log.lines(**fields)]


def test_the_default_has_changes_to_tables_and_refused_access(db, log):
    table = create_table(db, "Books", {"id": "S"})
    table.put({"id": S("hidden")})
    table.get({"id": S("hidden")})
    db.sql("CREATE ROLE logged_stranger; SET application_name = 'shop'; SET ROLE logged_stranger")
    with refused("permission denied", "42501"):
        table.get({"id": S("hidden")})
    db.sql("RESET ROLE; SELECT dynamo_delete_table('Books')")

    assert outcomes(log) == [
        ("CreateTable", "Books", "OK"),
        ("GetItem", "Books", "AccessDeniedException"),
        ("DeleteTable", "Books", "OK"),
    ]
    [denied] = log.lines(operation="GetItem", via="sql", user_agent="shop", address="[local]")
    assert (denied["role"], denied["session_user"]) == ("logged_stranger", "postgres")


def test_a_change_is_ok_only_once_it_has_committed(db, log):
    db.sql("BEGIN")
    db.sql(CREATE, "Kept")
    db.sql("SAVEPOINT outer_one; SAVEPOINT inner_one")
    db.sql(CREATE, "Undone")
    db.sql("RELEASE inner_one")
    assert not log.lines()
    db.sql("ROLLBACK TO outer_one; COMMIT; BEGIN")
    db.sql("SELECT dynamo_delete_table('Kept')")
    db.sql("ROLLBACK")

    assert outcomes(log) == [
        ("CreateTable", "Undone", "RolledBack"),
        ("CreateTable", "Kept", "OK"),
        ("DeleteTable", "Kept", "RolledBack"),
    ]


def test_lines_that_cannot_wait_name_their_transaction(db, log):
    db.sql(CREATE, "Many")
    db.sql("SET dynamo.log_requests = write")
    db.sql("BEGIN")
    db.sql("""SELECT dynamo_put_item('Many', jsonb_build_object('id', jsonb_build_object('S', n)))
              FROM (SELECT generate_series(1, 1005)::text) numbers (n)""")
    db.sql("ROLLBACK")

    lines = log.lines(operation="PutItem")
    assert Counter(line["outcome"] for line in lines) == {"RolledBack": 1000, "Uncommitted": 5}
    assert db.value("SELECT pg_xact_status(%s::xid8)", lines[0]["xid"]) == "aborted"


def test_levels(db, log):
    table = create_table(db, "Books", {"id": "S"})
    for level, expected in [
        ("none", []),
        ("write", ["PutItem", "ExecuteStatement"]),
        ("all", ["PutItem", "GetItem", "ExecuteStatement", "ExecuteStatement"]),
    ]:
        db.sql(f"SET dynamo.log_requests = '{level}'")
        log = LogTail(db.cluster)
        table.put({"id": S("hidden")})
        table.get({"id": S("hidden")})
        db.call("ExecuteStatement", {"Statement": "SELECT * FROM Books WHERE id = 'hidden'"})
        db.call("ExecuteStatement", {"Statement": "DELETE FROM Books WHERE id = 'hidden'"})
        assert outcomes(log) == [(operation, "Books", "OK") for operation in expected]
        assert "hidden" not in log.text


def test_only_a_superuser_chooses_the_level(db):
    db.sql("CREATE ROLE logged_shy; SET ROLE logged_shy")
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        db.sql("SET dynamo.log_requests = none")


def test_grants_on_streams_and_subscriptions(db, log):
    stream = {"StreamEnabled": True, "StreamViewType": "KEYS_ONLY"}
    create_table(db, "Books", {"id": "S"}, StreamSpecification=stream)
    db.sql("""CREATE ROLE logged_reader;
              SET log_min_error_statement = log;
              SELECT dynamo_grant_stream('Books', 'logged_reader');
              SELECT dynamo_revoke_stream('Books', 'logged_reader')""")
    db.sql("SELECT dynamo_subscribe('Books', 'hook', url => 'http://127.0.0.1:1/hidden')")
    db.sql("SELECT dynamo_unsubscribe('Books', 'hook')")

    assert outcomes(log, for_role="logged_reader") == [
        ("dynamo_grant_stream", "Books", "OK"),
        ("dynamo_revoke_stream", "Books", "OK"),
    ]
    assert outcomes(log, subscription="hook") == [
        ("dynamo_subscribe", "Books", "OK"),
        ("dynamo_unsubscribe", "Books", "OK"),
    ]
    assert "hidden" not in log.text


def test_exports_and_imports(db, log, server_folder):
    create_table(db, "Things", {"id": "S"}).put({"id": S("a")})
    export = "SELECT details ->> 'folder' FROM dynamo_export('Things', %s)"
    db.sql("SELECT dynamo_import('Things', %s)", db.value(export, str(server_folder)))
    for function in "dynamo_export", "dynamo_import":
        assert len(log.lines(operation=function, tables=["Things"], outcome="OK")) == 1
