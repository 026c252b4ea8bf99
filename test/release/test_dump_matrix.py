"""A database with every feature, through each way of dumping and restoring.

Each ends whole, or fails with a message that says what to do and damages nothing else.
"""

import contextlib
import itertools
import re
import shlex
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from cluster import LOCAL, make_private_folder
from harness import Database
from harness.dumps import (
    dump,
    errors_of,
    only,
    restore,
    restore_errors,
    table_state,
    table_states,
)
from harness.indexes import (
    BY_GROUP,
    add_index,
    assert_converged,
    create_indexed,
    frozen,
    grouped,
    index_deletion,
)
from harness.internals import STREAM_READERS
from harness.streams import changes, latest_stream
from harness.values import N, S
from release import fixture
from release.features import table
from release.fixture import BY_NUMBER, BY_PAIR, BY_STATE, BY_TOTAL, order, orders

# What a database has besides its tables' own states.
QUERIES = {
    "keys": "SELECT role::text, access_key_id FROM dynamo_access_keys",
    "policies": "SELECT role::text, policy_name, document::text FROM dynamo_policies",
    "stream readers": f"SELECT role::text, table_id FROM {STREAM_READERS}",
    "subscriptions": """SELECT role::text, table_name, name, function, url, batch_size
                        FROM dynamo_subscriptions WHERE status <> 'ENDED'""",
    "backups": "SELECT backup_arn, owner::text, items, complete FROM dynamo_backups",
    "imports": "SELECT * FROM dynamo_internal.imported",
    "tags": """SELECT name, dynamo_call('ListTagsOfResource', jsonb_build_object(
                   'ResourceArn', dynamo_describe_table(name) -> 'TableArn'))::text
               FROM dynamo_list_tables() name""",
    "relations": """SELECT oid::regclass::text, relowner::regrole::text, relrowsecurity,
                           has_table_privilege('tenant', oid, 'SELECT')
                    FROM pg_class WHERE relname !~ '#ttl_' AND relnamespace
                         IN ('dynamo'::regnamespace, 'dynamo_internal'::regnamespace)""",
    "row policies": "SELECT tablename, policyname, qual FROM pg_policies",
}

numbers = itertools.count()


def state(db):
    return table_states(db) | {name: set(db.sql(query)) for name, query in QUERIES.items()}


@dataclass
class Source:
    db: Database
    archive: Path
    script: Path
    state: dict


@pytest.fixture(scope="module")
def source(make_module_cluster, tmp_path_factory):
    """It is dumped while changes are queued for its indexes."""
    folder = tmp_path_factory.mktemp("matrix")
    with (
        contextlib.closing(Database(make_module_cluster({}))) as db,
        tempfile.TemporaryDirectory(prefix="files-", dir=LOCAL) as holder,
    ):
        Path(holder).chmod(0o755)
        make_private_folder(exports := Path(holder, "files"))
        db.sql("CREATE EXTENSION dynamo")
        fixture.populate(db, exports)
        with frozen(db, orders(db), BY_STATE, None):
            orders(db).put(order(6))
            orders(db).put(order(1, "paid"))
            orders(db).delete(orders(db).key_of(order(0)))
            archive = dump(db, folder / "archive")
            script = dump(db, folder / "script", "--format=plain")
        yield Source(db, archive, script, state(db))


@pytest.fixture
def target(source):
    """An empty database, in the cluster that has the roles."""
    name = f"target_{next(numbers)}"
    source.db.sql(f"CREATE DATABASE {name} TEMPLATE template0")
    with contextlib.closing(Database(source.db.cluster, name)) as db:
        yield db
    source.db.sql(f"DROP DATABASE {name} WITH (FORCE)")


def protect(db, protected):
    table(db, "Sessions").call("UpdateTable", DeletionProtectionEnabled=protected)


def assert_orders_work(db):
    orders(db).put(order(2, "sent"))
    assert_converged(orders(db), BY_TOTAL, BY_STATE, BY_PAIR)


def assert_whole(db, expected):
    """The write comes first, so that the stream has had no time to start."""
    events, key = table(db, "Events"), {"id": S("at once")}
    events.put(key)
    events.delete(key)
    assert changes(latest_stream(events).take(2))[-2:] == [
        ("INSERT", None, key),
        ("REMOVE", key, None),
    ]
    assert state(db) == expected
    assert_orders_work(db)


def test_plain(source, target):
    target.run("psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", f"--file={source.script}")
    assert_whole(target, source.state)


@pytest.mark.parametrize(
    "options",
    [["--single-transaction"], ["--jobs=3"], ["--jobs=3", "--no-security-labels"]],
    ids=["custom", "parallel", "without labels"],
)
def test_archive(source, target, options):
    restore(target, source.archive, *options)
    assert_whole(target, source.state)


def test_clean_over_an_older_database(source, target):
    restore(target, source.archive)
    protect(target, False)
    table(target, "Values").call("DeleteTable")
    orders(target).call("UpdateTable", **index_deletion(BY_PAIR))
    orders(target).delete(orders(target).key_of(order(6)))
    target.sql("SELECT dynamo_unsubscribe('Quiet', 'hook')")

    restore(target, source.archive, "--clean", "--if-exists")
    assert_whole(target, source.state)


def test_clean_over_a_newer_database(source, target):
    restore(target, source.archive)
    protect(target, False)
    orders(target).put(order(8))
    add_index(orders(target), BY_NUMBER)
    before = state(target)
    newer = create_indexed(target, "Newer", {"id": "N"}, BY_GROUP)
    newer.put(grouped(1))
    newer.call("CreateBackup", BackupName="newer")
    after = state(target)

    restore(target, source.archive, "--clean", "--jobs=3")
    added = {name: source.state[name] | (after[name] - before[name]) for name in QUERIES}
    assert_whole(target, source.state | added | {"Newer": after["Newer"]})
    subscriptions = "SELECT name, status FROM dynamo_subscriptions WHERE status <> 'ENDED'"
    assert sorted(target.sql(subscriptions)) == [("hook", "BROKEN"), ("note", "BROKEN")]
    add_index(orders(target), BY_NUMBER)
    newer.put(grouped(2))
    assert_converged(orders(target), BY_NUMBER)
    assert_converged(newer, BY_GROUP)


def test_clean_over_a_protected_table(source, target):
    restore(target, source.archive)
    table(target, "Sessions").delete({"id": S("lasting")})
    kept = table_state(target, "Sessions")
    orders(target).put(order(8))

    errors = restore_errors(target, source.archive, "--clean")
    assert "turn off DeletionProtectionEnabled" in errors
    assert_whole(target, source.state | {"Sessions": kept})


def test_data_only(source, target):
    restore(target, source.archive, "--schema-only")
    assert orders(target).scan() == []
    restore(target, source.archive, "--data-only", "--disable-triggers")
    assert_whole(target, source.state)


def test_one_table(source, target, tmp_path):
    """The destination's own indexes have the ids that the table's have in the dump."""
    errors = errors_of(source.db, "pg_dump", '--table=dynamo."Orders"')
    [command] = re.findall(r"use (pg_dump .*?')\. ", errors)
    archive = dump(source.db, tmp_path / "dump", *shlex.split(command)[1:])

    target.sql("CREATE EXTENSION dynamo")
    others = [create_indexed(target, f"Other{n}", {"id": "N"}, BY_GROUP) for n in range(3)]
    restore(target, archive)
    assert table_state(target, "Orders") == source.state["Orders"]
    assert set(target.sql(QUERIES["row policies"])) == source.state["row policies"]
    assert_orders_work(target)
    for other in others:
        other.put(grouped(1))
        assert_converged(other, BY_GROUP)


def test_all_but_one_table(source, target, tmp_path):
    errors = errors_of(source.db, "pg_dump", '--exclude-table=dynamo."Split"')
    assert "give -T the same two patterns" in errors

    restore(target, dump(source.db, tmp_path / "dump", *only("Split", "--exclude-table")))
    names = set(table_states(source.db)) - {"Split"}
    assert table_states(target) == {name: source.state[name] for name in names}
    target.sql("SELECT dynamo_create_table('Split', 'id')")


def test_one_schema(source, target, tmp_path):
    options = "-e dynamo -n dynamo -n dynamo_internal"
    assert f"pg_dump {options}" in errors_of(source.db, "pg_dump", "--schema=dynamo")

    restore(target, dump(source.db, tmp_path / "dump", *options.split()))
    assert_whole(target, source.state)


def test_one_schema_of_a_whole_archive(source, target):
    """It has the tables' relations and no items, and so must replace nothing."""
    restore(target, source.archive)
    orders(target).put({**order(8), "total": N(1)})
    before = state(target)

    errors = restore_errors(target, source.archive, "--clean", "--schema=dynamo")
    assert "-n dynamo -n dynamo_internal" in errors
    assert_whole(target, before)


def test_a_missing_role(source, target):
    source.db.sql("ALTER ROLE guest RENAME TO absent")
    try:
        errors = restore_errors(target, source.archive)
        restored = state(target)
    finally:
        source.db.sql("ALTER ROLE absent RENAME TO guest")

    assert "roles that do not exist: guest" in errors
    assert "create the roles and restore again" in errors
    others = {
        name: {row for row in source.state[name] if row[0] != "guest"}
        for name in ("keys", "policies")
    }
    assert restored == source.state | others
    assert_whole(target, restored)
