"""Migrations that version 1.0 left unfinished."""

import time

from harness import wait_until
from harness.errors import IN_USE, refused
from harness.migration import (
    MOTO_KEY,
    cut_over,
    detail,
    ended,
    items_here,
    migrate,
    wait_until_following,
)
from harness.migration_source import Outage, running_source
from harness.remote import create_server
from harness.tables import Table, create_table
from harness.values import N, S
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


def test_a_time_to_live_from_before_the_update_neither_expires_items_nor_wins():
    own = {"Enabled": True, "AttributeName": "own"}
    settings = {**WORKERS, "dynamo.ttl_interval": "100ms"}
    with running_source() as source, released_cluster("1.0", settings) as db:
        db.sql("CREATE EXTENSION dynamo")
        create_server(db, "source", source.url, MOTO_KEY)
        there = source.create("Running")
        there.ttl_attribute = "theirs"
        job = migrate(db, there.name)
        wait_until(lambda: detail(db, job, "phase") == "following")
        create_table(db, "Other", {"id": "S"})
        for name in (there.name, "Other"):
            db.call("UpdateTimeToLive", {"TableName": name, "TimeToLiveSpecification": own})

        install_todays_library(db)
        wait_for_update(db)
        here, other = (Table(db.connection, name, ("id",)) for name in (there.name, "Other"))
        expired = there.put("a", own=N(int(time.time()) - 60))
        wait_until(lambda: here.scan() == [expired])
        for _ in range(3):
            other.put(expired)
            wait_until(lambda: other.scan() == [])
        assert here.scan() == [expired]
        assert "being migrated" not in db.cluster.log.read_text()

        with refused("a time to live that its source does not", "55000"):
            cut_over(db, job)
        here.call("UpdateTimeToLive", TimeToLiveSpecification={**own, "Enabled": False})
        db.sql("SELECT dynamo_resume_job(%s)", job)
        assert ended(db, job).status == "COMPLETED"
        assert here.call("DescribeTimeToLive")["TimeToLiveDescription"]["AttributeName"] == "theirs"
        assert here.scan() == [expired]
