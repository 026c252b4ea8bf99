"""Successes, refusals and memory at twice the load that the server can take."""

import math
import random
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from statistics import median
from typing import NamedTuple

from bench import calls
from bench.generator import Generator, Recording
from bench.measure import (
    Options,
    Result,
    children,
    compare_rates,
    memory_of_living,
    percentile_99,
    with_samples,
)
from bench.report import ROUNDS
from bench.servers import allow_many_connections, executor_pids, open_endpoint, our_server
from bench.tables import generated_table, settle
from bench.wrk import Call
from cluster import Settings
from harness import Database
from harness.values import S

ITEMS = 20_000
PAGE = 1000
PEAK_CONNECTIONS = [8, 32, 128, 512]
OVERLOAD = 2

# The overload lasts for so many times the duration. Its first quarter fills the queue.
LENGTH = 4

# A connection's requests are this many seconds apart, which is more than one may be queued.
TURN_SECONDS = 2.5
MOST_CONNECTIONS = 4000

# No connection of the load may replace another.
SETTINGS: Settings = {"dynamo.http_max_connections": MOST_CONNECTIONS}

TARGET = 0.8
GROWTH_LIMIT = 1.05
LEAST_SHARE_SENT = 0.95
LEAST_SHARE_WAITING = 0.9

# SDKs also retry InternalServerError, but its write may have happened.
RETRYABLE = {"ThrottlingException", "ServiceUnavailable"}


def scan_pages(table: str, keys: Sequence[int]) -> list[Call]:
    """No item passes the filter, so the replies are small."""
    members = {
        "TableName": table,
        "Limit": PAGE,
        "FilterExpression": " OR ".join(f"contains(text{i}, :absent)" for i in range(6)),
        "ExpressionAttributeValues": {":absent": S("not base64")},
    }
    return [Call("Scan", members | {"ExclusiveStartKey": calls.key_of(key)}) for key in keys]


def judge_load(name: str, run: Recording, rate: float, connections: int, queued: bool) -> Result:
    """A connection carries one request at a time, so only refusals let the whole load out.

    A request that is not queued is not refused either. The most that can be
    offered then is a request waiting on every connection.
    """
    seconds = run.ended - run.started
    sent = [each for each in run.exchanges if each.sent < run.ended]
    since = run.started + seconds / 4
    waits = (min(each.done, run.ended) - max(each.sent, since) for each in sent)
    waiting = sum(wait for wait in waits if wait > 0) / (run.ended - since)
    text = (
        f"{name}: sent {len(sent) / seconds:,.0f}/s of {rate:,.0f}/s due, with {waiting:,.0f} of "
        f"{connections:,} connections waiting; target {LEAST_SHARE_SENT} sent"
    )
    met = len(sent) / seconds >= LEAST_SHARE_SENT * rate
    if queued:
        return Result(text, met)
    saturated = waiting >= LEAST_SHARE_WAITING * connections
    return Result(f"{text}, or {LEAST_SHARE_WAITING} waiting", met or saturated)


def latencies(seconds: Sequence[float]) -> str:
    if len(seconds) < 2:
        return ""
    return f" (p50 {median(seconds) * 1e3:,.1f} ms, p99 {percentile_99(seconds) * 1e3:,.1f} ms)"


def judge_replies(name: str, run: Recording) -> Result:
    sent = [each for each in run.exchanges if each.sent < run.ended]
    successes = [each.latency for each in sent if each.outcome == "OK"]
    refusals = [each.latency for each in sent if each.outcome in RETRYABLE]
    others = Counter(each.outcome for each in sent if each.outcome not in {"OK", *RETRYABLE})
    return Result(
        f"{name}: {len(successes):,} successes{latencies(successes)}, "
        f"{len(refusals):,} retryable refusals{latencies(refusals)}, "
        f"other outcomes: {dict(others) or 'none'}",
        not others,
    )


class Memory(NamedTuple):
    """Private bytes. The pool grows and shrinks within its limit, so `steady` has one executor."""

    steady: float
    total: float

    @classmethod
    def of(cls, db: Database) -> "Memory":
        family = set(children(db.cluster.postmaster()))
        pool = executor_pids(db)
        others, executors = sum(memory_of_living(family - pool)), memory_of_living(pool)
        return cls(others + max(executors, default=0), others + sum(executors))


def judge_memory(name: str, rounds: Sequence[Sequence[Memory]]) -> Result:
    quarter = len(rounds[0]) // 4
    early = median(each.steady for each in rounds[0][quarter : 2 * quarter]) / 1024**2
    late = median(each.steady for each in rounds[-1][-quarter:]) / 1024**2
    most = max(each.total for samples in rounds for each in samples) / 1024**2
    return Result(
        f"{name}: private memory {late:,.1f} MB at the end against {early:,.1f} MB at first, ratio "
        f"{late / early:.3f}, limit {GROWTH_LIMIT}; at most {most:,.0f} MB with every executor",
        late / early <= GROWTH_LIMIT,
    )


def overload(
    name: str, generator: Generator, db: Database, options: Options, *, queued: bool
) -> Iterator[Result]:
    """The peak and the overload take turns, since the machine's speed and the table both change."""

    def closed_loop(connections: int, seconds: float = options.duration / 2) -> float:
        return generator.run(connections=connections, seconds=seconds).success_rate()

    closed_loop(max(PEAK_CONNECTIONS))  # to warm up
    best_connections = max(PEAK_CONNECTIONS, key=closed_loop)
    seconds = LENGTH * options.duration
    peaks, successes, memory = [], [], []
    for _ in range(options.rounds or ROUNDS):
        peaks.append(closed_loop(best_connections, options.duration))
        if not peaks[-1]:
            yield Result(f"{name}: no request succeeded in a closed loop", False)
            return
        rate = OVERLOAD * peaks[-1]
        connections = min(MOST_CONNECTIONS, math.ceil(rate * TURN_SECONDS))
        with generator.running(connections=connections, rate=rate) as run:
            _, samples = with_samples(
                partial(Memory.of, db), partial(time.sleep, seconds), interval=0.25
            )
        successes.append(run.success_rate(skip=seconds / 4))
        memory.append(samples)
        yield judge_load(name, run, rate, connections, queued)
        yield judge_replies(name, run)

    title = f"{name}: successes in overload / the peak, on {best_connections} connections"
    yield compare_rates(title, successes, peaks, TARGET)
    yield judge_memory(name, memory)


def run(db: Database, options: Options) -> Iterator[Result]:
    allow_many_connections()
    server = our_server(open_endpoint(db))
    count = options.scaled(ITEMS)
    keys = calls.uniform_keys(count, random.Random(0))
    with generated_table(db, server, count) as table:
        for name, pool, queued in [
            ("UpdateItem", calls.update_counters(table, keys), False),
            ("Scan", scan_pages(table, keys), True),
        ]:
            settle(db)
            with Generator(server, pool) as generator:
                yield from overload(name, generator, db, options, queued=queued)
