"""Seeded migrations from a source that misbehaves. `make test-migration` runs 200 of them."""

import os
import random
import time
from collections import Counter
from datetime import datetime

import pytest

from harness import wait_until
from harness.migration import MOTO_KEY, items_here, migrate
from harness.migration_source import TTL_ATTRIBUTE, TTL_IDENTITY, Outage, Refusal, running_source
from harness.remote import create_server
from harness.values import N

FIRST_SEED = int(os.environ.get("MIGRATION_SEED", "0"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("MIGRATION_SEEDS", "6")))
AT_ONCE = 25
KEYS = 40
READS = {"Scan", "GetRecords", "GetShardIterator", "ListTagsOfResource"} | {
    f"Describe{what}" for what in ("Table", "TimeToLive", "Stream")
}


class Trial:
    """One migration. The source's events follow its requests, so they keep up with any machine."""

    def __init__(self, db, source, seed):
        self.db, self.source, self.seed = db, source, seed
        rng = self.rng = random.Random(seed)
        table = self.table = source.create(f"seed{seed}", partitions=rng.randint(1, 4))
        table.ttl_attribute = TTL_ATTRIBUTE
        table.shards_per_page = rng.choice([4, 100, 100])
        self.trims = rng.random() < 0.4
        self.vanishes = rng.random() < 0.03
        self.disables = rng.choice([None, None, "in time", "in time", "early"])
        self.follows = rng.random() < 0.9
        self.requests_to_cut_over = rng.randint(10, 60)
        self.max_late_writes = rng.choice([0, 0, 8, 16])
        self.is_scanned = False
        self.asked_at = None
        self.outage = self.writes = self.late_writes = 0
        self.unlisted = {}

        for _ in range(KEYS):
            self.write(age=rng.choice([0, 3600]))
            self.rearrange(0.03)
        options = {"segments": rng.randint(1, 4), "max_read_units": rng.choice([20, 1000])}
        self.job = migrate(db, table.name, follow=self.follows, **options)
        table.before = self.disturb

    def write(self, age=0, key=None):
        rng, key = self.rng, key or str(self.rng.randrange(KEYS))
        empty_pages = rng.choices([0, 2, 60], [90, 8, 2])[0]
        self.writes += 1
        if rng.random() < 0.25:
            self.table.delete(key, empty_pages)
        else:
            ttl = {TTL_ATTRIBUTE: N(int(time.time()) - 60)} if rng.random() < 0.15 else {}
            self.table.put(key, empty_pages, age, n=N(self.writes), **ttl)

    def write_late(self, scan):
        """No reader can know of a write behind its scan, so this writer keeps ahead of that."""
        self.is_scanned |= scan is not None
        ahead = self.table.page_of(scan) if scan else []
        if ahead or not self.is_scanned:
            self.late_writes += 1
            self.write(key=self.rng.choice(ahead)["id"]["S"] if ahead else None)

    def rearrange(self, chance):
        rng, table = self.rng, self.table
        if rng.random() < chance and table.open_shards() and len(table.shards) < 16:
            for child in table.split(rng.choice(table.open_shards()), rng.randint(1, 2)):
                self.unlisted[child.number] = rng.choice([0, 0, 3])
                child.listed = False
        if rng.random() < chance and self.trims:
            rng.choice(table.shards).trim()

    def disturb(self, operation, request):
        rng, table = self.rng, self.table
        if self.asked_at is None:
            self.write()
            self.rearrange(0.08)
        elif self.late_writes < self.max_late_writes:
            self.write_late(request if operation == "Scan" else None)
        if expired := [key for key, item in table.items.items() if TTL_ATTRIBUTE in item]:
            identity = rng.choice([TTL_IDENTITY, {}])
            if rng.random() < 0.1:
                table.delete(rng.choice(expired), **identity)

        if operation == "DescribeStream":
            for number in self.unlisted:
                table.shards[number].listed = self.unlisted[number] <= 0
                self.unlisted[number] -= 1
        if rng.random() < (0.02 if self.asked_at is None else 0.002):
            table.expire_iterators()
        self.outage = max(self.outage - 1, rng.randint(2, 12) if rng.random() < 0.004 else 0)
        if self.outage:
            raise Outage
        if rng.random() < 0.05:
            raise Refusal("ThrottlingException")

    def act(self, details):
        """Plays the user."""
        table = self.table
        if self.asked_at is None:
            is_idle = not self.follows or "disabled" in details.get("waiting_for", "")
            if table.calls.total() >= self.requests_to_cut_over or (is_idle and details):
                self.cut_over()
            elif self.disables == "early" and table.calls.total() > self.requests_to_cut_over / 2:
                table.disable_stream()
        elif self.disables and details.get("can_disable_stream"):
            with table.lock:
                self.max_late_writes = 0
                table.disable_stream()

    def cut_over(self):
        if self.vanishes:
            del self.source.tables[self.table.name]
        with self.table.lock:
            self.asked_at = time.time()
        running = "FROM dynamo_jobs WHERE job_id = %s AND status = 'RUNNING'"
        quiet = 3 if self.disables == "in time" else self.rng.choice([0, 1])
        self.db.sql(f"SELECT dynamo_cut_over(job_id, %s) {running}", quiet, self.job)

    def check_completed(self, details):
        as_of = datetime.fromisoformat(details["complete_as_of"]).timestamp()
        assert as_of >= self.asked_at - 0.001, f"seed {self.seed}"
        here = items_here(self.db, self.table.name)
        with self.table.lock:
            assert live(here) == live(self.table.items), f"seed {self.seed}"
        outcome = f"completed, by {details['proof']}"
        return f"{outcome}, after repairs" if details.get("repaired") else outcome

    def check_failed(self, error):
        if self.vanishes and self.asked_at:
            return "failed, since the source table was deleted"
        if "still differs" in error:
            assert self.late_writes > 0, f"seed {self.seed}: {error}"
            return "failed, since the source kept changing"
        assert self.trims and "was trimmed" in error, f"seed {self.seed}: {error}"
        return "failed, since a shard was trimmed before it was read"

    def outcome(self):
        query = "SELECT status, details, error FROM dynamo_jobs WHERE job_id = %s"
        [(status, details, error)] = self.db.sql(query, self.job)
        if status == "RUNNING":
            return self.act(details)
        assert set(self.table.calls) <= READS
        return self.check_completed(details) if status == "COMPLETED" else self.check_failed(error)


def live(items):
    """Each side deletes an expired item in its own time."""
    return {key: item for key, item in items.items() if TTL_ATTRIBUTE not in item}


@pytest.mark.timeout(180 + 3 * len(SEEDS))
def test_no_job_completes_with_a_difference_and_every_job_ends(db):
    outcomes = Counter()
    waiting, running = list(SEEDS), {}

    def advance():
        while waiting and len(running) < AT_ONCE:
            running[Trial(db, source, waiting.pop(0))] = time.monotonic() + 150
        for trial, deadline in list(running.items()):
            if outcome := trial.outcome():
                outcomes[outcome] += 1
                del running[trial]
            row = "SELECT details, error FROM dynamo_jobs WHERE job_id = %s"
            assert time.monotonic() < deadline, f"seed {trial.seed}: {db.sql(row, trial.job)}"
        return not waiting and not running

    with running_source() as source:
        create_server(db, "source", source.url, MOTO_KEY, max_attempts="3")
        wait_until(advance, timeout=float("inf"), interval=0.1)
    print("".join(f"\n{count:4} {outcome}" for outcome, count in sorted(outcomes.items())))
    assert any(outcome.startswith("completed") for outcome in outcomes) or len(SEEDS) < 5
