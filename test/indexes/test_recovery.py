"""Indexes equal a model of their table after crashes, restarts, restores and failover."""

import contextlib
import random
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from harness import Database, wait_until
from harness.errors import IN_USE, refused
from harness.indexes import (
    BY_GROUP,
    Index,
    add_index,
    assert_converged,
    attach_trigger,
    create_indexed,
    frozen,
    grouped,
    index_contents,
    index_relation,
    index_status,
    settle,
)
from harness.internals import index_queue_length
from harness.tables import Table
from harness.values import N, S, escape

KEYS = {"pk": "S", "sk": "N"}
ITEM_COUNT = 3000

FIRST = Index("first", {"g": "S"}, {"r": "N"})
NARROW = Index("narrow", {"r": "N"}, {}, [])
LOCAL = Index("local", {"pk": "S"}, {"r": "N"}, ["a"], local=True)
ADDED = Index("added", {"h": "S", "r": "N"}, {"g": "S"}, ["a"])
INDEXES = FIRST, NARROW, LOCAL, ADDED


def key(number):
    return {"pk": S(f"p{number % 40}"), "sk": N(number)}


def random_attributes(rng):
    attributes = {name: S(escape(rng.choice("\0abc"))) for name in "gha"}
    attributes["r"] = N(rng.randint(-3, 3))
    return {name: value for name, value in attributes.items() if rng.random() < 0.9}


def random_write(rng, table):
    """A third of them go to a few hot items, which are spread over the table."""
    chosen = key(rng.randrange(0, ITEM_COUNT, rng.choice([1, 1, 97])))
    attributes, dice = random_attributes(rng), rng.random()
    if dice < 0.3 or not attributes:
        table.put(chosen | attributes)
    elif dice < 0.45:
        table.delete(chosen)
    elif dice < 0.55:
        table.update(chosen, f"REMOVE {rng.choice('ghar')}")
    else:
        name = rng.choice(list(attributes))
        table.update(chosen, f"SET {name} = :v", values={":v": attributes[name]})


@contextlib.contextmanager
def writers(db, table, seed):
    """Write from three connections, until the block ends or the server does."""
    stop, counts = threading.Event(), [0, 0, 0]

    def write(number, table):
        rng = random.Random(f"{seed} {number}")
        try:
            while not stop.is_set():
                random_write(rng, table)
                counts[number] += 1
        except psycopg.OperationalError:
            if not table.connection.closed:
                raise

    with ThreadPoolExecutor() as pool:
        futures = [pool.submit(write, i, table.on(db.connect())) for i in range(len(counts))]
        try:
            yield lambda: min(counts)
        finally:
            stop.set()
        for future in futures:
            future.result()


def populate(db):
    rng = random.Random(0)
    table = create_indexed(db, "Busy", KEYS, FIRST, NARROW, LOCAL)
    table.load(key(number) | random_attributes(rng) for number in range(ITEM_COUNT))
    return table


def add_with_barrier(db, table):
    """The backfill sticks part-way until the table `barrier` is emptied. Returns its progress."""
    db.sql("CREATE TABLE public.barrier AS SELECT 1100 AS puts; CREATE SEQUENCE public.puts")
    with table.connection.transaction():
        add_index(table, ADDED)
        attach_trigger(
            db,
            index_relation(db, table, ADDED),
            "ASSERT nextval('public.puts') < ALL (TABLE public.barrier), 'barrier'",
        )
    wait_until(lambda: index_status(table, ADDED, "error") == "barrier")
    done = index_status(table, ADDED, "backfill_items_done")
    assert 0 < done <= index_status(table, ADDED, "backfill_items_estimate")
    return done


def assert_all_is_well(db):
    table = Table(db.connection, "Busy", tuple(KEYS))
    assert_converged(table, *INDEXES)
    assert len(index_contents(table, ADDED)) > ITEM_COUNT / 10

    # The sizes of item collections are sums, so a change applied twice would show there.
    db.sql('DELETE FROM dynamo."Busy"')
    settle(table)
    assert db.sql(f"TABLE {index_relation(db, table, None)}") == []
    assert index_contents(table, ADDED) == []


@pytest.fixture
def own_db(make_cluster):
    cluster = make_cluster({"max_prepared_transactions": 2, "wal_level": "logical"})
    with contextlib.closing(Database(cluster)) as db:
        db.sql("CREATE EXTENSION dynamo")
        yield db


def test_kill_during_writes_and_backfill(own_db):
    db = own_db
    table = populate(db)

    def recover():
        db.close()
        db.cluster.start()
        return table.on(db.connection)

    with writers(db, table, seed=1) as written:
        wait_until(lambda: written() > 50)
        done = add_with_barrier(db, table)
        db.cluster.kill()

    table = recover()
    assert index_status(table, ADDED, "backfill_items_done") == done
    with refused("backfilling"):
        table.scan(IndexName="added")
    with writers(db, table, seed=2) as written:
        db.sql("DELETE FROM barrier")
        wait_until(lambda: index_status(table, ADDED, "backfill_items_done") != done)
        db.cluster.kill()

    table = recover()
    with writers(db, table, seed=3) as written:
        wait_until(lambda: index_status(table, ADDED, "status") == "ACTIVE")
        wait_until(lambda: written() > 200)
        query = "SELECT missing, different, extra FROM dynamo_check_index('Busy', 'added')"
        assert db.sql(query) == [(0, 0, 0)]
    assert_all_is_well(db)


@pytest.fixture(scope="module")
def archive(module_db, tmp_path_factory):
    """Taken during writes, with a backfill part-way and changes queued for every index."""
    path, table = tmp_path_factory.mktemp("indexes") / "dump", populate(module_db)
    with writers(module_db, table, seed=4) as written:
        add_with_barrier(module_db, table)
        with frozen(module_db, table, FIRST, NARROW, None):
            start = written()
            wait_until(lambda: written() > start + 100)
            assert module_db.value("SELECT min(queued) FROM dynamo_index_status") > 0
            options = ["--format=directory", "--jobs=2", "--exclude-table-data=barrier"]
            module_db.run("pg_dump", f"--file={path}", *options)
    return path


def restore(db, archive, *options):
    db.run("pg_restore", "--exit-on-error", "--jobs=3", f"--dbname={db.name}", *options, archive)


def test_parallel_restore_into_another_cluster(make_cluster, archive):
    with contextlib.closing(Database(make_cluster())) as db:
        restore(db, archive)
        wait_until(lambda: index_queue_length(db) == 0)
        assert_all_is_well(db)


def test_parallel_restore_with_clean(module_db, archive):
    module_db.sql("""DELETE FROM barrier; DELETE FROM dynamo."Busy" WHERE pk < 'p2'""")
    restore(module_db, archive, "--clean")
    assert_all_is_well(module_db)


@pytest.mark.parametrize("options", [["--inserts"], ["--clean", "--if-exists"]], ids=str)
def test_plain_restore(db, empty_db, options):
    table = create_indexed(db, "Plain", KEYS, FIRST, LOCAL)
    table.put(key(1) | {"g": S("old"), "r": N(1)})
    settle(table)
    with frozen(db, table, FIRST):
        table.put(key(1) | {"g": S("new"), "r": N(1)})
        script = db.run("pg_dump", *options)
    target = db if "--clean" in options else empty_db
    target.run("psql", "--no-psqlrc", "--set=ON_ERROR_STOP=1", stdin=script)
    assert_converged(table.on(target.connection), FIRST, LOCAL)
    assert len(table.on(target.connection).scan()) == 1


def test_index_is_closed_until_its_restore_is_complete(empty_db, archive, tmp_path):
    """A parallel restore may finish the table first."""
    steps = empty_db.run("pg_restore", "--list", archive).splitlines(keepends=True)
    late = [step for step in steps if re.search("(DATA|CONSTRAINT|ATTACH) .*#gsi", step)]
    late = [step for step in late if "TABLE ATTACH" not in step]
    (tmp_path / "early").write_text("".join(step for step in steps if step not in late))
    (tmp_path / "late").write_text("".join(late))

    restore(empty_db, archive, f"--use-list={tmp_path / 'early'}")
    table = Table(empty_db.connection, "Busy", tuple(KEYS))
    table.put(key(0) | {"g": S("during the restore"), "r": N(1)})
    with refused("Index first is being restored", IN_USE):
        table.scan(IndexName="first")
    wait_until(lambda: "being restored" in (index_status(table, FIRST, "error") or ""))

    restore(empty_db, archive, f"--use-list={tmp_path / 'late'}")
    assert_all_is_well(empty_db)


def test_subscriber_keeps_indexes_of_its_own(own_db):
    own_db.sql("CREATE DATABASE subscriber")
    with contextlib.closing(Database(own_db.cluster, "subscriber")) as subscriber:
        subscriber.sql("CREATE EXTENSION dynamo")
        source = create_indexed(own_db, "Busy", KEYS)
        copy = create_indexed(subscriber, "Busy", KEYS, FIRST, LOCAL)
        own_db.sql("""CREATE PUBLICATION items FOR TABLE dynamo."Busy"
                      WITH (publish_via_partition_root)""")
        own_db.sql("SELECT pg_create_logical_replication_slot('items', 'pgoutput')")
        subscriber.sql(f"""CREATE SUBSCRIPTION items CONNECTION '{own_db.cluster.conninfo()}'
                           PUBLICATION items WITH (create_slot = false, copy_data = false)""")

        def replicate():
            wait_until(lambda: copy.scan() == source.scan())
            assert_converged(copy, FIRST, LOCAL)

        items = [key(number) | {"g": S("g"), "r": N(number)} for number in range(9)]
        source.load(items[:3])
        replicate()
        with source.connection.transaction():
            for some in items[3:6], items[6:]:
                own_db.sql('TRUNCATE dynamo."Busy"')
                source.load(some)
        replicate()
        sizes = f"SELECT count(*) FROM {index_relation(subscriber, copy, None)}"
        assert subscriber.value(sizes) == 3


def test_prepared_transactions_and_failover(own_db, make_cluster):
    db, table = own_db, create_indexed(own_db, "Prepared", {"id": "N"}, BY_GROUP)
    for number, name in enumerate(["first", "second"]):
        db.sql("BEGIN")
        table.put(grouped(number))
        db.sql(f"PREPARE TRANSACTION '{name}'")
    table.put(grouped(2))
    assert_converged(table, BY_GROUP)

    # No call here wakes the worker but the commit itself.
    db.connect().execute("COMMIT PREPARED 'first'")
    wait_until(lambda: index_contents(table, BY_GROUP) == [grouped(0), grouped(2)])

    with frozen(db, table, BY_GROUP):
        table.put(grouped(3))
        standby = Database(make_cluster({}, standby_of=db.cluster))
        db.cluster.stop()
    with contextlib.closing(standby):
        table = table.on(standby.connection)
        assert index_contents(table, BY_GROUP) == [grouped(0), grouped(2)]
        standby.cluster.promote()
        wait_until(lambda: len(index_contents(table, BY_GROUP)) == 3)
        standby.sql("COMMIT PREPARED 'second'")
        wait_until(lambda: index_contents(table, BY_GROUP) == list(map(grouped, range(4))))
