"""SQL sessions that hold the locks which a request needs."""

import contextlib
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import psycopg

from bench import calls
from bench.client import Failed
from harness import Database, call, wait_until
from harness.database import Connection

SESSIONS = 3
TRANSACTION_SECONDS = 0.02
HOLD_SECONDS = 1

RESOURCE_NOT_FOUND = "ZD003"


class Relay:
    """Three sessions that pass an item around: one holds it for 20 ms while the others queue."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._sessions = [db.connect() for _ in range(SESSIONS)]

    @contextlib.contextmanager
    def passing(self, table: str, key: int) -> Iterator[None]:
        """They are under way when the block begins, and stop when it ends or the table is gone."""
        stop = threading.Event()
        [update] = calls.update_counters(table, [key])

        def take_part(session: Connection) -> None:
            try:
                while not stop.is_set():
                    with session.transaction():
                        call(session, update.operation, update.body)
                        session.execute("SELECT pg_sleep(%s)", [TRANSACTION_SECONDS])
            except psycopg.Error as error:
                if error.sqlstate != RESOURCE_NOT_FOUND:
                    raise Failed(f"a SQL session failed: {error}") from error

        with ThreadPoolExecutor(SESSIONS) as pool:
            jobs = [pool.submit(take_part, session) for session in self._sessions]
            try:
                self._wait_until_under_way()
                yield
            finally:
                stop.set()
                for job in jobs:
                    job.result()

    def _wait_until_under_way(self) -> None:
        """One session must be asleep in its transaction, and the others waiting for a lock."""
        query = """SELECT count(*) FILTER (WHERE wait_event = 'PgSleep'),
                          count(*) FILTER (WHERE wait_event_type = 'Lock')
                   FROM pg_stat_activity WHERE pid = ANY (%s)"""
        pids = [session.info.backend_pid for session in self._sessions]
        try:
            wait_until(lambda: self._db.sql(query, pids) == [(1, SESSIONS - 1)], 5, interval=0.003)
        except TimeoutError:
            raise Failed("the SQL sessions are not passing the item around") from None


@contextlib.contextmanager
def item_locked(db: Database, session: Connection, table: str, key: int) -> Iterator[None]:
    """Lock an item until a request has waited for it for a second, or until the block ends.

    A timer alone could run out before a large request had reached the item.
    """
    over = threading.Event()
    blocked = """SELECT count(*) FROM pg_stat_activity
                 WHERE wait_event_type = 'Lock' AND %s = ANY (pg_blocking_pids(pid))"""
    pid = session.info.backend_pid

    def release() -> None:
        while not over.is_set() and not db.value(blocked, pid):
            over.wait(0.02)
        over.wait(HOLD_SECONDS)
        session.execute("ROLLBACK")

    session.execute("BEGIN")
    locking = f'SELECT FROM dynamo."{table}" WHERE pk = %s FOR UPDATE'
    if session.execute(locking, [str(key)]).rowcount != 1:
        raise RuntimeError(f"{table} has no item {key} to lock")
    with ThreadPoolExecutor(1) as pool:
        job = pool.submit(release)
        try:
            yield
        finally:
            over.set()
            job.result()
