"""The launcher makes WAL segments ahead of time, so that commits do not wait for them."""

import contextlib
from concurrent.futures import ThreadPoolExecutor, wait

from daemon import state_of
from harness import wait_until
from harness.standbys import paused, pids
from harness.tables import create_table
from harness.values import N

SEGMENT_BYTES = 16 << 20


def launcher_of(db):
    [pid] = wait_until(lambda: pids(db, "dynamo launcher"))
    return pid


def unfinished_segment(db):
    return db.cluster.data / "pg_wal" / f"xlogtemp.{launcher_of(db)}"


def segments(db):
    return {name for [name] in db.sql("SELECT name FROM pg_ls_waldir() WHERE name ~ '^\\w{24}$'")}


def segment_after(db, count):
    position = f"pg_current_wal_insert_lsn() + {count * SEGMENT_BYTES}"
    return db.value(f"SELECT pg_walfile_name({position})")


def has_spares(db):
    return {segment_after(db, 1), segment_after(db, 2)} <= segments(db)


def commit_in_next_segment(db):
    db.sql("SELECT pg_switch_wal()")
    db.sql("SELECT pg_current_xact_id()")


def test_two_segments_are_kept_ahead_of_the_commits(make_db):
    db = make_db()
    used = []

    # The launcher's own poll, every ten seconds, would not get through these in time.
    def used_ten():
        if has_spares(db):
            used.append(segment_after(db, 1))
            commit_in_next_segment(db)
        return len(used) == 10

    wait_until(used_ten)
    wait_until(lambda: has_spares(db))
    assert max(segments(db)) == segment_after(db, 2)


def test_a_promoted_standby_makes_them_on_its_new_timeline(make_db):
    standby = make_db(standby_of=make_db().cluster)
    standby.cluster.promote()
    wait_until(lambda: has_spares(standby))
    assert segment_after(standby, 1).startswith("00000002")


def test_a_failure_is_logged_and_tried_again(make_db):
    db = make_db()
    table = create_table(db, "Things", {"id": "N"})
    launcher, obstacle = launcher_of(db), unfinished_segment(db)
    wait_until(lambda: has_spares(db))
    obstacle.mkdir()
    for number in range(3):
        commit_in_next_segment(db)
        table.put({"id": N(number)})
    logged = f'could not make a spare WAL segment: could not create file "pg_wal/{obstacle.name}"'
    wait_until(lambda: logged in db.cluster.log.read_text())
    assert len(table.scan()) == 3
    obstacle.rmdir()
    wait_until(lambda: has_spares(db))
    assert launcher_of(db) == launcher


def is_being_filled(path):
    with contextlib.suppress(FileNotFoundError):
        return path.stat().st_size < SEGMENT_BYTES
    return False


@contextlib.contextmanager
def stalled_in_a_segment(db):
    """Stops the launcher as it writes a segment's zeros, when it holds no lock."""
    launcher, unfinished = launcher_of(db), unfinished_segment(db)

    def stall():
        commit_in_next_segment(db)
        with contextlib.suppress(TimeoutError):
            wait_until(unfinished.exists, timeout=0.2, interval=0)
        stack.enter_context(paused([launcher]))
        wait_until(lambda: state_of(launcher) == "T")
        if not (is_stalled := is_being_filled(unfinished)):
            stack.close()
        return is_stalled

    with contextlib.ExitStack() as stack:
        wait_until(stall)
        yield


def test_a_segment_that_is_finished_late_does_not_bring_back_a_removed_one(make_db):
    """It would be all zeros, and would be archived."""
    db = make_db()
    unfinished = unfinished_segment(db)
    with ThreadPoolExecutor(1) as pool, stalled_in_a_segment(db):
        for _ in range(4):
            commit_in_next_segment(db)
        oldest_needed = segment_after(db, 0)
        checkpoint = pool.submit(db.connect().execute, "CHECKPOINT")
        wait([checkpoint], timeout=1)  # which is its chance to remove segments too soon
    checkpoint.result()
    wait_until(lambda: not unfinished.exists() and has_spares(db))
    assert min(segments(db)) == oldest_needed
