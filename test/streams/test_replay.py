"""A stream replays into an exact copy of its table, whatever happens to the server."""

import base64
import contextlib
import os
import random
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg

from harness import Database, wait_until
from harness.database import rows
from harness.internals import STREAM_LOGS, STREAMS
from harness.streams import stream_worker, streamed_table
from harness.tables import Table
from harness.values import N, S

TRANSACTION_CONFLICT = "ZD041"

SEED = 6
WRITERS = 4
KEYS = 30
CRASHES = 6
BURST = 80
LOG_TABLES = ", ".join(STREAM_LOGS)


def write(table, rng):
    key = {"id": S(f"k{rng.randrange(KEYS)}")}
    choice = rng.random()
    if choice < 0.02:
        noise = base64.b64encode(rng.randbytes(307_000)).decode()
        table.put(key | {"v": S(noise)})
    elif choice < 0.4:
        table.put(key | {"v": S("x" * rng.choice([1, 2, 3000]))})
    elif choice < 0.8:
        table.update(key, "ADD n :n", values={":n": N(rng.randrange(3))})
    else:
        table.delete(key)


def transact(table, rng):
    connection = table.connection
    with connection.transaction(force_rollback=rng.random() < 0.15):
        for _ in range(rng.choice([1, 1, 2, 5])):
            with connection.transaction(force_rollback=rng.random() < 0.1):
                write(table, rng)
        if rng.random() < 0.05:
            rows(connection, "SELECT pg_sleep(0.05)")


def transact_unless_deadlocked(table, rng):
    try:
        transact(table, rng)
    except psycopg.Error as error:
        if error.sqlstate != TRANSACTION_CONFLICT:
            raise


class Load:
    """Writers that carry on through deadlocks and crashes, for a bounded number of transactions."""

    def __init__(self, cluster):
        self.cluster = cluster
        self.done = threading.Event()
        self.allowance = threading.Semaphore(0)
        self.attempts = [0] * WRITERS

    def run(self, number):
        rng = random.Random(SEED * WRITERS + number)
        while not self.done.wait(0.02):
            with (
                contextlib.suppress(psycopg.OperationalError),
                contextlib.closing(Database(self.cluster)) as db,
            ):
                db.sql(f"SET synchronous_commit = {'on' if number % 2 else 'off'}")
                while not self.done.is_set():
                    if self.allowance.acquire(timeout=0.05):
                        self.attempts[number] += 1
                        transact_unless_deadlocked(Table(db.connection, "Orders", ("id",)), rng)

    def advance(self):
        """Return in the midst of a burst."""
        goal = sum(self.attempts) + BURST // 2
        self.allowance.release(BURST)
        wait_until(lambda: sum(self.attempts) >= goal)


def is_up(db):
    with contextlib.suppress(psycopg.OperationalError):
        return db.value("SELECT true")


def crash(db, whole_server):
    if whole_server:
        db.cluster.kill()
        db.cluster.start()
    else:
        os.kill(stream_worker(db), signal.SIGKILL)
        crashes = []
        wait_until(lambda: crashes.extend(db.cluster.new_crashes()) or len(crashes) >= 2)
        assert "signal 9" in crashes[0] and "reinitializing" in crashes[1]
    db.close()
    wait_until(lambda: is_up(db))


def read_new(db, after):
    query = """SELECT sequence_number, event_name, keys #>> '{id,S}', old_image, new_image
               FROM dynamo_stream_records('Orders', %s::numeric)"""
    return db.sql(query, after[-1][0] if after else None)


def test_replay(make_cluster):
    cluster = make_cluster({"deadlock_timeout": "20ms", "logical_decoding_work_mem": "256kB"})
    load = Load(cluster)
    records = []
    with contextlib.closing(Database(cluster)) as db, ThreadPoolExecutor(WRITERS) as pool:
        db.sql("CREATE EXTENSION dynamo")
        streamed_table(db, "Orders")
        writers = [pool.submit(load.run, number) for number in range(WRITERS)]
        try:
            for round_ in range(CRASHES):
                load.advance()
                with contextlib.suppress(psycopg.errors.DeadlockDetected):
                    db.sql(f'VACUUM FULL dynamo."Orders", pg_class, {STREAMS}')
                    db.sql(f"VACUUM FULL {LOG_TABLES}")
                records += read_new(db, records)
                load.advance()
                crash(db, whole_server=round_ % 2)
        finally:
            load.done.set()
        for writer in writers:
            writer.result()

        table = Table(db.connection, "Orders", ("id",))
        table.put({"id": S("last")})
        wait_until(lambda: records.extend(read_new(db, records)) or records[-1][2] == "last")
        assert read_new(db, []) == records, "what was read before a crash must stand"
        stored = {item["id"]["S"]: item for item in table.scan()}

    copy = {}
    for _, event, key, old, new in records:
        assert old == copy.pop(key, None) and old != new
        assert event == ("INSERT" if old is None else "REMOVE" if new is None else "MODIFY")
        if new is not None:
            copy[key] = new
    assert copy == stored
    assert any(len(str(new)) > 400_000 for *_, new in records)
