"""What subscriptions guarantee under parallel calls, failures, crashes and concurrent writers."""

import contextlib
import itertools
import json
import os
import random
import signal
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor

import psycopg

from harness import wait_until
from harness.remote import Reply, running_proxy
from harness.values import N, S
from streams.subscribers import define, settle, shown, subscribe

SEED = int(os.environ.get("SEED") or 0)

ITEMS = 48
WRITES = 200  # before each crash
POISONED = 0.01  # the share of records that a subscriber with a limit always refuses
FAILING = 0.08  # the share of calls that fail at random

# Each subscription's max_attempts.
LIMITS = {"url": None, "func": None, "limited_url": 2, "limited_func": 2}

# The function fails after it has written, so that a missing rollback shows.
APPLY = f"""
    CREATE TABLE applied (n serial, name text, id text, version int, during tstzrange);
    CREATE SEQUENCE calls;
    CREATE FUNCTION apply(name text, event jsonb) RETURNS void LANGUAGE plpgsql AS $$
    DECLARE
        began timestamptz = clock_timestamp();
        luck float = (hashint8extended(nextval('calls'), {SEED}) & 1023) / 1024.0;
    BEGIN
        PERFORM pg_sleep(luck / 50);
        INSERT INTO applied (name, id, version, during)
        SELECT name, item #>> '{{id,S}}', (item #>> '{{version,N}}')::int,
               tstzrange(began, clock_timestamp())
        FROM jsonb_path_query(event, '$.Records[*].dynamodb.NewImage') item;
        IF luck < {FAILING} OR name ~ 'limited' AND event @? '$.Records[*].dynamodb.NewImage.poison'
        THEN
            RAISE 'refused';
        END IF;
    END $$"""


def change_of(record):
    item = record["dynamodb"]["NewImage"]
    return item["id"]["S"], int(item["version"]["N"])


class Receiver:
    """Applies batches after a random delay, so that calls overtake each other, and fails some."""

    def __init__(self, refuses_poison):
        self.refuses_poison = refuses_poison
        self.rng = random.Random(SEED)
        self.applied = []
        self.lock = threading.Lock()
        self.calls = {}  # the items of each call under way
        self.most_calls = 0
        self.shared_items = set()  # those that were in two calls at once

    def __call__(self, request):
        if len(request.body) < int(request.headers["Content-Length"]):
            return Reply(400)  # the sender was killed
        records = json.loads(request.body)["Records"]
        items = {key for key, _ in map(change_of, records)}
        with self.lock:
            self.shared_items |= items & set().union(*self.calls.values())
            self.calls[id(request)] = items
            self.most_calls = max(self.most_calls, len(self.calls))
            delay = self.rng.uniform(0, 0.02)
        time.sleep(delay)
        with self.lock:
            self.calls.pop(id(request), None)
            return self.answer(records)

    @contextlib.contextmanager
    def losing_sender(self):
        """A sender that has crashed cannot know which of its calls are still under way."""
        assert not self.shared_items
        yield
        with self.lock:
            self.calls.clear()
            self.shared_items.clear()

    def answer(self, records):
        if self.refuses_poison and any("poison" in r["dynamodb"]["NewImage"] for r in records):
            return Reply(500)
        fault = self.rng.random() < FAILING and self.rng.choice(["500", "429", "part", "cut"])
        if fault in ("500", "429"):
            return Reply(int(fault))
        if fault == "part":
            first = self.rng.randrange(len(records))
            self.applied += map(change_of, records[:first])
            failure = {"itemIdentifier": records[first]["dynamodb"]["SequenceNumber"]}
            return Reply(200, json.dumps({"batchItemFailures": [failure]}).encode())
        self.applied += map(change_of, records)
        return Reply(200, headers={"Content-Length": "9"} if fault == "cut" else {})


def is_up(db):
    with contextlib.suppress(psycopg.OperationalError):
        return db.value("SELECT true")


def crash(db, rng, whole_server):
    if whole_server:
        db.cluster.kill()
        db.cluster.start()
    else:
        workers = "SELECT pid FROM pg_stat_activity WHERE application_name ~ '^dynamo.*subscri'"

        def kill_one():
            with contextlib.suppress(IndexError, ProcessLookupError):
                os.kill(rng.choice(db.sql(workers))[0], signal.SIGKILL)
                return True

        wait_until(kill_one)
        wait_until(lambda: any("reinitializing" in line for line in db.cluster.new_crashes()))
    db.close()
    wait_until(lambda: is_up(db))


def assert_in_order(name, applied, versions, dead):
    """An item's changes may start again from an earlier one, but pass over only dead letters."""
    histories = defaultdict(list)
    for key, version in applied:
        histories[key].append(version)
    for key, last in versions.items():
        for before, after in itertools.pairwise([0, *histories[key], last + 1]):
            skipped = {(key, version) for version in range(before + 1, after)}
            assert skipped <= dead, f"{name} got {histories[key]} of {last} for {key}"


def test_order_and_no_loss_through_failures_and_kills(make_orders_db):
    db = make_orders_db({})
    db.sql(APPLY)
    rng, victims = random.Random(SEED), random.Random(SEED)
    receivers = {"url": Receiver(False), "limited_url": Receiver(True)}
    versions, poisoned = Counter(), set()

    def write():
        for _ in range(WRITES):
            key = f"item{rng.randrange(ITEMS)}"
            versions[key] += 1
            item = {"id": S(key), "version": N(versions[key])}
            if rng.random() < POISONED:
                item["poison"] = S("yes")
                poisoned.add((key, versions[key]))
            db.call("PutItem", {"TableName": "Orders", "Item": item})

    def applied(name):
        if name in receivers:
            return list(receivers[name].applied)
        return db.sql("SELECT id, version FROM applied WHERE name = %s ORDER BY n", name)

    def alter(arguments):
        for name in LIMITS:
            db.sql(f"SELECT dynamo_alter_subscription('Orders', %s, {arguments})", name)

    def wait_for_progress():
        """Until each subscriber has had a few more records, or has none left."""
        for name, goal in [(name, len(applied(name)) + rng.randrange(5, 30)) for name in LIMITS]:
            wait_until(lambda n=name, g=goal: len(applied(n)) >= g or caught_up(n))

    def caught_up(name):
        recorded = db.value("SELECT count(*) FROM dynamo_stream_records('Orders')")
        return recorded == versions.total() and shown(db, "lag_records", name) == 0

    with running_proxy("") as hook:
        hook.intercept = lambda request: receivers[request.path[1:]](request)
        for name, limit in LIMITS.items():
            target = {"url": f"{hook.url}/{name}"} if name in receivers else {"function": name}
            if name not in receivers:
                db.sql(f"""CREATE FUNCTION {name}(event jsonb) RETURNS void
                           LANGUAGE sql AS $$ SELECT apply('{name}', event) $$""")
            options = {"batch_size": 4, "parallelism": 8, "timeout": "1 min"}
            subscribe(db, name, **target, **options, max_attempts=limit)

        # The pause leaves a backlog, so that calls are under way at each change and each crash.
        for whole_server, parallelism in (False, 3), (True, 8), (False, 10), (True, 8):
            alter("paused => true")
            write()
            alter("paused => false")
            wait_for_progress()
            alter(f"parallelism => {parallelism}")
            wait_for_progress()
            with receivers["url"].losing_sender(), receivers["limited_url"].losing_sender():
                crash(db, victims, whole_server)
        for name in LIMITS:
            wait_until(lambda name=name: caught_up(name), 60)

    everything = {(key, n) for key, last in versions.items() for n in range(1, last + 1)}
    for name, limit in LIMITS.items():
        query = "SELECT record FROM dynamo_dead_letters WHERE name = %s"
        dead = [change_of(record) for [record] in db.sql(query, name)]
        assert len(dead) == len(set(dead)), name
        if limit:
            assert poisoned <= set(dead) and len(dead) < len(everything) / 10, name
        else:
            assert dead == [], name
        assert {*applied(name), *dead} == everything, name
        assert_in_order(name, applied(name), versions, set(dead))
        if name in receivers:
            assert receivers[name].most_calls > 1 and not receivers[name].shared_items, name
        else:
            assert len(applied(name)) + len(dead) == len(everything), f"{name} had repeats"
            overlap = """SELECT EXISTS (SELECT FROM applied a JOIN applied b USING (name)
                         WHERE name = %s AND a.during && b.during
                           AND lower(a.during) <> lower(b.during))"""
            assert db.value(overlap, name), name


SNAPSHOT_ITEMS = 1500
WRITERS = 3

BUILD = """
    CREATE TABLE history (n serial, name text, record jsonb);
    CREATE TABLE derived (name text, id text, item jsonb, PRIMARY KEY (name, id));
    CREATE FUNCTION build(copy text, event jsonb) RETURNS void LANGUAGE plpgsql AS $$
    DECLARE
        change jsonb;
    BEGIN
        FOR change IN SELECT jsonb_array_elements(event -> 'Records') LOOP
            INSERT INTO history (name, record) VALUES (copy, change);
            DELETE FROM derived WHERE name = copy AND id = change #>> '{dynamodb,Keys,id,S}';
            INSERT INTO derived
            SELECT copy, change #>> '{dynamodb,Keys,id,S}', change #> '{dynamodb,NewImage}'
            WHERE change ->> 'eventName' <> 'REMOVE';
        END LOOP;
        PERFORM pg_sleep(0.005);
    END $$"""


def write_until(stop, table, writer, commits):
    """Each writer has keys of its own, half of them new, so no other writer can make it wait."""
    rng = random.Random(SEED + writer)
    table.connection.execute("SET lock_timeout = '1 s'")
    while not stop.wait(0.002):
        with table.connection.transaction(force_rollback=rng.random() < 0.1):
            for _ in range(rng.randint(1, 3)):
                numbers = range(writer, rng.choice([60, 2 * SNAPSHOT_ITEMS]), WRITERS)
                key = {"id": S(str(rng.choice(numbers)))}
                if rng.random() < 0.3:
                    table.delete(key)
                else:
                    table.put(key | {"value": N(rng.getrandbits(40))})
        commits[writer] += 1


def assert_unbroken(records):
    """Each item begins with an INSERT, and each record starts from where the last one ended."""
    items = {}
    for record in records:
        change = record["dynamodb"]
        key, new = change["Keys"]["id"]["S"], change.get("NewImage")
        old = items.get(key)
        assert change.get("OldImage") == old, record
        assert record["eventName"] == ("INSERT" if not old else "MODIFY" if new else "REMOVE")
        items[key] = new
    assert len({record["eventID"] for record in records}) == len(records)


def test_snapshot_under_load_builds_an_equal_table(db, orders):
    copies = {"serial": 1, "parallel": 4}
    orders.load({"id": S(str(n)), "value": N(0)} for n in range(SNAPSHOT_ITEMS))
    orders.put({"id": S("straddler"), "value": N(0)})
    db.sql(BUILD)
    for name in copies:
        define(db, f"build_{name}", f"PERFORM build('{name}', event)")
    stop, commits = threading.Event(), [0] * WRITERS

    def wait_for_writers():
        goals = [count + 20 for count in commits]
        for number, writer in enumerate(writers):
            wait_until(lambda n=number, w=writer: commits[n] >= goals[n] or w.done())
            assert not writer.done(), writer.exception()

    with ThreadPoolExecutor(WRITERS) as pool:
        writers = [
            pool.submit(write_until, stop, orders.on(db.connect()), writer, commits)
            for writer in range(WRITERS)
        ]
        try:
            wait_for_writers()
            # This transaction writes before the subscriptions begin, and commits afterwards.
            straddler = db.connect(autocommit=False)
            orders.on(straddler).put({"id": S("straddler"), "value": N(1)})
            with db.connection.transaction():
                for name, parallelism in copies.items():
                    options = {"parallelism": parallelism, "batch_size": 25}
                    subscribe(
                        db, name, function=f"build_{name}", starting_position="SNAPSHOT", **options
                    )
                wait_for_writers()
            wait_for_writers()
            straddler.commit()

            # Writers also go on while a snapshot is partly delivered.
            wait_until(lambda: db.sql("SELECT FROM history WHERE name = 'serial' LIMIT 1"))
            db.sql("SELECT dynamo_alter_subscription('Orders', 'serial', paused => true)")
            wait_for_writers()
            db.sql("SELECT dynamo_alter_subscription('Orders', 'serial', paused => false)")
            for name in copies:
                settle(db, name)
            wait_for_writers()
        finally:
            stop.set()
    for writer in writers:
        writer.result()

    source = orders.sorted(orders.scan())
    for name in copies:
        settle(db, name)
        derived = db.sql("SELECT item FROM derived WHERE name = %s", name)
        assert orders.sorted(item for [item] in derived) == source, name
        history = db.sql("SELECT record FROM history WHERE name = %s ORDER BY n", name)
        assert_unbroken([record for [record] in history])
