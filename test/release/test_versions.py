"""Every released version's data opens, and its update leads to today's schema."""

import contextlib
import json
from pathlib import Path

import psycopg
import pytest

from cluster import CHECKOUT, LOCAL
from harness import Database
from harness.endpoint import Endpoint
from harness.indexes import settle
from harness.internals import set_stored_format, stored_format
from release import features, fixture
from release.released import (
    COMMITS,
    CURRENT,
    CURRENT_SCRIPT,
    DUMPED,
    FROZEN,
    dump_of,
    load,
    script_of,
)
from release.schema import differences
from release.updating import (
    NO_WORKERS,
    WORKERS,
    install_todays_library,
    released_cluster,
    wait_for_update,
)

QUICK_EXPIRY = {"dynamo.ttl_interval": "100ms"}


@pytest.fixture
def offer(cluster):
    """Puts a script among the private server's extensions, for one test."""
    with contextlib.closing(Database(cluster)) as db:
        share = Path(db.value("SELECT setting FROM pg_config WHERE name = 'SHAREDIR'"))
    assert share.is_relative_to(LOCAL)
    with contextlib.ExitStack() as offered:

        def offer(versions, script):
            path = share / "extension" / f"dynamo--{versions}.sql"
            path.write_text(script)
            path.chmod(0o644)
            offered.callback(path.unlink)

        yield offer


def test_the_version_is_the_same_everywhere():
    meta = json.loads((CHECKOUT / "META.json").read_text())
    assert meta["version"] == meta["provides"]["dynamo"]["version"] == f"{CURRENT}.0"
    assert (CHECKOUT / "debian/changelog").read_text().startswith(f"dynamo ({CURRENT}.0-")
    assert f"\n## {CURRENT}\n" in (CHECKOUT / "CHANGELOG.md").read_text()


def test_the_library_has_that_version_too(db):
    """It names its version when it meets an older format."""
    with db.connection.transaction(force_rollback=True):
        set_stored_format(db, stored_format(db) - 1)
        with pytest.raises(psycopg.Error) as caught:
            db.sql("SELECT dynamo_list_tables()")
    assert caught.value.diag.message_primary.endswith(f"is being updated to dynamo {CURRENT}")


def test_todays_fixture_survives_a_dump(make_endpoint, server_folder, tmp_path):
    source = make_endpoint().db
    fixture.populate(source, server_folder)
    fixture.add_replica(source)
    fixture.leave_tasks(source)
    source.run("pg_dump", "--format=custom", f"--file={tmp_path / 'dump'}", *fixture.DUMP_OPTIONS)

    target = make_endpoint(QUICK_EXPIRY)
    target.db.sql(f"DROP EXTENSION dynamo; {fixture.ROLES}")
    target.db.run(
        "pg_restore", "--exit-on-error", "--jobs=2", "--dbname=postgres", tmp_path / "dump"
    )
    features.check_all(target)


@pytest.mark.parametrize("version", DUMPED)
def test_a_released_dump_opens(make_endpoint, version):
    endpoint = make_endpoint(QUICK_EXPIRY)
    endpoint.db.sql("DROP EXTENSION dynamo")
    load(endpoint.db, dump_of(version).read_text())
    features.check_all(endpoint)


@pytest.mark.parametrize("version", FROZEN)
def test_a_released_script_is_unchanged_or_has_an_update(db, version):
    if version == CURRENT:
        unchanged = CURRENT_SCRIPT.read_text() == script_of(version).read_text()
        assert unchanged, f"{version} is released: see 'Releasing' in doc/upgrading.md"
    else:
        paths = "SELECT source, target FROM pg_extension_update_paths('dynamo') WHERE path <> ''"
        assert (version, CURRENT) in db.sql(paths), "sql/updates/ lacks a script"


@pytest.mark.parametrize("version", COMMITS)
def test_an_update_equals_a_fresh_install(version, make_cluster):
    dump = dump_of(version).read_text()
    with released_cluster(version, NO_WORKERS) as db:
        load(db, dump)
        install_todays_library(db, WORKERS | QUICK_EXPIRY)
        wait_for_update(db)
        settle(fixture.orders(db))  # a table's label shows a backfill that is under way

        with contextlib.closing(Database(make_cluster())) as fresh:
            load(fresh, dump)
            if difference := differences(db, fresh):
                pytest.fail(difference, pytrace=False)
        endpoint = Endpoint(db.cluster)
        with contextlib.closing(endpoint.db):
            features.check_all(endpoint)


@pytest.mark.parametrize(
    "change",
    [
        "ALTER TABLE dynamo_internal.jobs ADD priority integer",
        "REVOKE ALL ON FUNCTION dynamo_call FROM PUBLIC",
        "SELECT pg_extension_config_dump('dynamo_internal.jobs', '')",
        "UPDATE dynamo_internal.format SET version = version + 1",
    ],
)
def test_the_comparison_sees_what_an_update_forgot(db, empty_db, offer, change):
    offer("trial", f"{CURRENT_SCRIPT.read_text()}\n{change};")
    offer(f"{CURRENT}--forgetful", "")
    offer("forgetful--trial", f"{change};")
    empty_db.sql("CREATE EXTENSION dynamo VERSION 'trial'")

    db.sql("ALTER EXTENSION dynamo UPDATE TO 'forgetful'")
    assert differences(db, empty_db) != ""
    db.sql("ALTER EXTENSION dynamo UPDATE TO 'trial'")
    assert differences(db, empty_db) == ""
