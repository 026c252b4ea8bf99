"""Migrations that version 1.0 left unfinished."""

from harness import wait_until
from harness.errors import IN_USE, refused
from harness.migration import MOTO_KEY, cut_over, detail, items_here, migrate, wait_until_following
from harness.migration_source import Outage, running_source
from harness.remote import create_server
from harness.tables import Table
from harness.values import S
from release.updating import WORKERS, install_todays_library, released_cluster, wait_for_update

STRAY = {"id": S("stray")}


def stall_after_the_first_page(operation, request):
    request["Limit"] = 5
    if "ExclusiveStartKey" in request:
        raise Outage


def test_a_running_job_goes_on_from_its_checkpoint_and_refuses_other_writers():
    with running_source() as source, released_cluster("1.0", WORKERS) as db:
        db.sql("CREATE EXTENSION dynamo")
        create_server(db, "source", source.url, MOTO_KEY, max_attempts="1")
        source.create("Cancelled")
        cancelled = migrate(db, "Cancelled")
        db.sql("SELECT dynamo_cancel_job(%s)", cancelled)

        table = source.create("Running")
        for number in range(20):
            table.put(str(number))
        table.before = stall_after_the_first_page
        job = migrate(db, table.name, segments=1)
        wait_until(lambda: detail(db, job, "phase") == "copying")
        Table(db.connection, table.name, ("id",)).put(STRAY)
        table.put("only in the stream")

        install_todays_library(db)
        wait_for_update(db)
        with refused("is being migrated", IN_USE):
            Table(db.connection, table.name, ("id",)).put(STRAY)
        Table(db.connection, "Cancelled", ("id",)).put(STRAY)

        scans = []
        table.before = lambda operation, request: operation == "Scan" and scans.append(request)
        wait_until_following(db, job)
        assert all("ExclusiveStartKey" in request for request in scans)
        details = cut_over(db, job).details
        assert (details["changes"], details["repaired"]) == (1, 1)
        assert "took other writes" in details["needs_comparison"]
        assert items_here(db, table.name) == table.items

        db.sql("SELECT dynamo_resume_job(%s)", cancelled)
        wait_until_following(db, cancelled)
        with refused("is being migrated", IN_USE):
            Table(db.connection, "Cancelled", ("id",)).put(STRAY)
