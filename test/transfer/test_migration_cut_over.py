"""A cut-over proves that nothing is missing, whatever the source does that DynamoDB may."""

import itertools
import time
from datetime import datetime, timedelta

import pytest

from harness import wait_until
from harness.errors import refused
from harness.migration import (
    MOTO_KEY,
    cut_over,
    detail,
    ended,
    items_here,
    migrate,
    shown,
    wait_until_following,
)
from harness.migration_source import TTL_ATTRIBUTE, Outage, Refusal, running_source
from harness.remote import create_server
from harness.values import N, S

NOT_READY = "55000"
TRIMMED = "ZD060"
THROTTLED = "ProvisionedThroughputExceededException"


@pytest.fixture(scope="module")
def source(module_db):
    with running_source() as source:
        create_server(module_db, "source", source.url, MOTO_KEY, max_attempts="2")
        yield source


@pytest.fixture
def db(module_db, source):
    yield module_db
    module_db.sql("SELECT dynamo_cancel_job(job_id) FROM dynamo_jobs WHERE status = 'RUNNING'")


@pytest.fixture
def table(source, table_name):
    table = source.create(table_name)
    table.put("a", n=N(0))
    table.put("b", n=N(0))
    return table


def following(db, table, **options):
    job = migrate(db, table.name, **options)
    wait_until_following(db, job)
    return job


def completes_equal(db, job, table):
    """Gives the job's details."""
    details = cut_over(db, job).details
    assert items_here(db, table.name) == table.items
    return details


def wait_for_calls(table, operation, count):
    wanted = table.calls[operation] + count
    wait_until(lambda: table.calls[operation] >= wanted)


def ready_to_disable(db, job):
    db.sql("SELECT dynamo_cut_over(%s, quiet_seconds => 600)", job)
    wait_until(lambda: detail(db, job, "can_disable_stream"))


def test_writes_behind_empty_pages_are_not_left_behind(db, table):
    job = following(db, table)
    table.put("a", empty_pages=60, n=N(1))
    table.put("c")
    table.delete("b")
    asked_at = db.value("SELECT date_trunc('milliseconds', now())")

    details = completes_equal(db, job, table)
    assert (details["proof"], details["comparisons"]) == ("comparison", 2)
    assert (details["compared"], details["repaired"]) == (2, 3)
    assert datetime.fromisoformat(details["complete_as_of"]) >= asked_at
    assert db.value("SELECT count(*) FROM dynamo_internal.compared_keys") == 0


def test_a_few_empty_pages_among_400_partitions_hide_nothing(db, source, table_name):
    table = source.create(table_name, partitions=400)
    job = following(db, table)
    table.put("a", empty_pages=12)
    completes_equal(db, job, table)


def test_an_outage_does_not_count_as_quiet(db, table):
    def go_away(operation, request):
        raise Outage

    job = following(db, table)
    db.sql("SELECT dynamo_cut_over(%s, quiet_seconds => 2)", job)
    wait_for_calls(table, "GetRecords", 2)
    with table.lock:
        table.before = go_away
        table.put("c", empty_pages=20)
    back_at = time.monotonic() + 2
    wait_until(lambda: shown(db, job, "error") and time.monotonic() > back_at)
    table.before = lambda *_: None
    ended(db, job)
    assert items_here(db, table.name) == table.items


def test_a_write_behind_the_comparison_starts_it_again(db, table):
    def write_once_it_has_passed(operation, request):
        if operation == "Scan" and "ExclusiveStartKey" in request and "c" not in table.items:
            table.put(request["ExclusiveStartKey"]["id"]["S"], n=N(1))
            table.put("c")

    job = following(db, table, segments=1, max_read_units=2)
    table.before = write_once_it_has_passed
    assert completes_equal(db, job, table)["comparisons"] == 2


def test_a_busy_writer_is_named_as_what_the_job_waits_for(db, table):
    job = following(db, table)
    versions = itertools.count()
    table.before = lambda *_: table.put("a", n=N(next(versions)))
    db.sql("SELECT dynamo_cut_over(%s, 0)", job)
    wait_until(lambda: detail(db, job, "waiting_for") == "the source's writers to be quiet")
    table.before = lambda *_: None
    completes_equal(db, job, table)


def test_a_copy_without_a_stream_is_compared_too(db, table):
    job = following(db, table, follow=False)
    table.delete("a")
    table.put("b", n=N(1))
    assert completes_equal(db, job, table)["proof"] == "comparison"


def test_a_source_that_keeps_differing_fails_the_job_until_it_is_resumed(db, table):
    job = following(db, table, follow=False)
    versions = itertools.count()
    table.before = lambda *_: table.put("a", n=N(next(versions)))
    with refused("still differs from its source after 5 comparisons", NOT_READY):
        cut_over(db, job)
    table.before = lambda *_: None
    db.sql("SELECT dynamo_resume_job(%s)", job)
    completes_equal(db, job, table)


def test_a_comparison_goes_on_from_its_checkpoint(db, table):
    for number in range(4):
        table.put(str(number))
    job = following(db, table, follow=False, segments=1, max_read_units=100)
    table.delete("a")
    starts = []

    def stop_at_the_second_page(operation, request):
        request["Limit"] = 2
        if operation == "Scan":
            starts.append("ExclusiveStartKey" not in request)
            if len(starts) == 2:
                raise Refusal("AccessDeniedException")

    table.before = stop_at_the_second_page
    with refused("AccessDeniedException", "HV000"):
        cut_over(db, job)
    db.sql("SELECT dynamo_resume_job(%s)", job)
    details = ended(db, job).details
    assert items_here(db, table.name) == table.items
    assert (details["repaired"], sum(starts)) == (1, 2)


def test_a_closed_stream_proves_the_cut_over_without_a_scan(db, table):
    job = following(db, table)
    table.put("c", empty_pages=60)
    scans = table.calls["Scan"]
    ready_to_disable(db, job)
    table.disable_stream()

    assert ended(db, job).details["proof"] == "stream"
    assert items_here(db, table.name) == table.items
    assert table.calls["Scan"] == scans


def test_a_closed_stream_waits_for_a_sibling_that_is_listed_late(db, table):
    job = following(db, table)
    with table.lock:
        sibling = table.split(table.shards[0])[0]
        sibling.listed = False
        for number in range(10):
            table.put(str(number))
    ready_to_disable(db, job)
    table.disable_stream()
    wait_for_calls(table, "DescribeStream", 4)
    sibling.listed = True
    wait_until(lambda: items_here(db, table.name) == table.items)
    assert detail(db, job, "waiting_for") == "the stream's end"


def test_a_stream_disabled_before_the_cut_over_proves_nothing(db, table):
    job = following(db, table)
    table.disable_stream()
    table.put("c")
    wait_until(lambda: "stream is disabled" in (detail(db, job, "waiting_for") or ""))
    details = completes_equal(db, job, table)
    assert details["needs_comparison"] == "the stream was disabled too early"


def test_a_stream_that_shows_a_late_writer_proves_nothing(db, table):
    job = following(db, table)
    ready_to_disable(db, job)
    with table.lock:
        table.put("c", empty_pages=3)
        table.disable_stream()
        table.put("d")
    assert "written after" in ended(db, job).details["needs_comparison"]
    assert items_here(db, table.name) == table.items


def test_a_stream_with_a_silently_trimmed_shard_proves_nothing(db, table):
    job = following(db, table)
    with table.lock:
        [child] = table.split(table.shards[0], ways=1)
        table.put("c")
        child.trim()
    wait_until(lambda: detail(db, job, "needs_comparison"))
    db.sql("SELECT dynamo_cut_over(%s, quiet_seconds => 600)", job)
    wait_until(lambda: detail(db, job, "phase") == "cutting over")
    table.disable_stream()

    assert "trimmed" in ended(db, job).details["needs_comparison"]
    assert items_here(db, table.name) == table.items


def test_a_stream_that_lacks_a_last_shard_proves_nothing(db, table):
    job = following(db, table)
    with table.lock:
        table.split(table.shards[0], ways=1)[0].listed = False
        table.put("c")
    ready_to_disable(db, job)
    table.disable_stream()
    assert "never listed" in ended(db, job).details["needs_comparison"]
    assert items_here(db, table.name) == table.items


def test_an_expired_iterator_brings_back_no_old_version(db, source, table_name):
    table = source.create(table_name)
    table.put("a", age=7200, n=N(1))
    table.put("a", age=3600, empty_pages=300, n=N(2))
    job = following(db, table)
    table.expire_iterators()
    wait_for_calls(table, "GetRecords", 5)
    assert items_here(db, table.name) == table.items
    assert "needs_comparison" not in completes_equal(db, job, table)


def test_the_lag_shows_an_old_version_that_came_back(db, source, table_name):
    table = source.create(table_name)
    table.put("a", age=-1, n=N(1))  # The source's clock is ahead, so this is not known to be old.
    table.put("a", empty_pages=1000, n=N(2))
    job = following(db, table)
    record = table.shards[0].pages[0]["dynamodb"]
    begun_at = "SELECT checkpoint #> '{stream,begun_at}' FROM dynamo_internal.jobs WHERE id = %s"
    record["ApproximateCreationDateTime"] = (db.value(begun_at, job) or 0) // 1000
    pages_before = table.calls["GetRecords"]
    table.expire_iterators()

    wait_until(lambda: items_here(db, table.name)["a"]["n"] == N(1))
    wait_until(lambda: table.calls["GetRecords"] > pages_before + 105)
    wait_until(lambda: shown(db, job, "lag") > timedelta(seconds=1.5), timeout=5)
    completes_equal(db, job, table)


def test_an_old_shard_whose_child_is_gone_holds_up_nothing(db, table):
    [child] = table.split(table.shards[0], ways=1)
    table.split(child, ways=1)
    child.trim()
    job = following(db, table)
    wait_for_calls(table, "GetRecords", 6)
    wait_until(lambda: shown(db, job, "lag") < timedelta(seconds=1))
    completes_equal(db, job, table)


def test_a_source_with_25_read_units_is_copied_and_followed(db, table):
    for number in range(50):
        table.put(str(number), text=S("x" * 4000))
    bucket = {"units": 25.0, "at": time.monotonic()}

    def charge(operation, request):
        if operation != "Scan":
            return
        now = time.monotonic()
        bucket.update(units=min(bucket["units"] + 25 * (now - bucket["at"]), 25), at=now)
        units = len(table.page_of(request))
        if units > bucket["units"]:
            raise Refusal(THROTTLED)
        bucket["units"] -= units

    table.before = charge
    job = migrate(db, table.name)
    wait_until_following(db, job)
    assert detail(db, job, "throttled") > 0
    assert items_here(db, table.name) == table.items


def test_the_stream_is_followed_while_the_scan_gets_no_capacity(db, table):
    def throttle_scans(operation, request):
        if operation == "Scan":
            raise Refusal(THROTTLED)

    table.before = throttle_scans
    job = migrate(db, table.name, max_read_units=8)
    wait_until(lambda: detail(db, job, "waiting_for") == "read capacity at the source")
    item = table.put("c")
    wait_until(lambda: items_here(db, table.name) == {"c": item})
    with refused("even the smallest pages are throttled", "ZD008"):
        db.sql("SELECT dynamo_compare(%s, 'source', max_read_units => 1)", table.name)


def test_another_regions_expiries_are_no_writes(db, table):
    table.ttl_attribute = TTL_ATTRIBUTE
    kept = dict(table.items)
    expired = [str(number) for number in range(600)]
    for key in expired:
        table.put(key, **{TTL_ATTRIBUTE: N(int(time.time()) - 60)})
    job = following(db, table)

    table.before = lambda *_: table.delete(expired.pop()) if expired else None
    assert cut_over(db, job).status == "COMPLETED"
    assert len(expired) > 500
    assert kept.items() <= items_here(db, table.name).items()


def test_parents_are_read_before_their_children(db, table):
    job = following(db, table)
    with table.lock:
        for version in range(1, 4):
            table.put("a", empty_pages=3, n=N(version))
            table.put("b", n=N(version))
            for shard in table.open_shards():
                table.split(shard)
        table.put("a", n=N(4))
    wait_until(lambda: detail(db, job, "changes") == 7)
    assert items_here(db, table.name) == table.items


def test_a_shard_may_be_listed_before_its_parent(db, table):
    job = following(db, table)
    with table.lock:
        [parent] = table.split(table.shards[0], ways=1)
        parent.listed = False
        table.put("a", n=N(1))
        table.split(parent, ways=1)
        table.put("a", n=N(2))
    wait_for_calls(table, "DescribeStream", 2)
    parent.listed = True
    wait_until(lambda: detail(db, job, "changes") == 2)
    assert items_here(db, table.name) == table.items


def test_ancestors_that_are_listed_after_the_start_are_not_read(db, table):
    for _ in range(2):
        table.split(table.shards[-1], ways=1)
    table.put("a", n=N(1))
    table.shards[0].listed = table.shards[1].listed = False
    job = following(db, table)
    table.shards[0].listed = table.shards[1].listed = True
    assert completes_equal(db, job, table)["changes"] == 0


def test_an_ancestor_that_was_read_by_mistake_calls_for_a_comparison(db, table):
    for version in range(1, 4):
        table.split(table.shards[-1], ways=1)
        table.put("a", n=N(version))
    table.shards[1].listed = table.shards[2].listed = False
    job = following(db, table)
    db.sql("SELECT dynamo_cut_over(%s, quiet_seconds => 600)", job)
    table.shards[1].listed = True
    wait_until(lambda: items_here(db, table.name)["a"]["n"] == N(1))
    table.shards[2].listed = True
    wait_until(lambda: "out of order" in (detail(db, job, "needs_comparison") or ""), timeout=10)
    completes_equal(db, job, table)


def test_a_parent_that_is_never_listed_fails_the_job(db, table):
    job = following(db, table)
    with table.lock:
        [parent] = table.split(table.shards[0], ways=1)
        table.split(parent)
        parent.trim()
    with refused(f"trimmed before shard {parent.id}", TRIMMED):
        cut_over(db, job)


def test_shards_are_listed_ten_times_a_second_at_most(db, source, table_name):
    table = source.create(table_name, partitions=3)
    table.shards_per_page = 1
    listings = []
    table.before = lambda name, _: name == "DescribeStream" and listings.append(time.monotonic())
    assert cut_over(db, migrate(db, table.name)).details["shards"] == 3
    assert min(later - earlier for earlier, later in itertools.pairwise(listings)) > 0.09


def test_a_vector_index_is_left_out_and_reported(db, table):
    schema = [
        {"AttributeName": "tenant", "SearchSchemaElementType": "HASH"},
        {"AttributeName": "id", "SearchSchemaElementType": "INLINE_FILTER"},
    ]
    table.description["VectorIndexes"] = [{"IndexName": "near", "SearchSchema": schema}]
    table.description["AttributeDefinitions"] += [{"AttributeName": "tenant", "AttributeType": "S"}]
    notices = []
    db.connection.add_notice_handler(lambda notice: notices.append(notice.message_primary))

    details = completes_equal(db, migrate(db, table.name), table)
    assert "VectorIndexes is not carried over to the new table" in notices
    assert details["left_out"] == ["StreamSpecification", "VectorIndexes"]


def test_a_time_to_live_that_the_source_gave_up_is_not_turned_on(db, table):
    table.ttl_attribute = TTL_ATTRIBUTE
    job = following(db, table)
    table.ttl_attribute = None
    cut_over(db, job)
    described = db.call("DescribeTimeToLive", {"TableName": table.name})
    assert described == {"TimeToLiveDescription": {"TimeToLiveStatus": "DISABLED"}}


def test_a_source_that_was_replaced_fails_the_job(db, source, table):
    job = following(db, table, follow=False)
    source.create(table.name)
    with refused("is not the one that the migration copied", NOT_READY):
        cut_over(db, job)
    assert items_here(db, table.name) == table.items
