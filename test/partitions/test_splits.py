"""What starts a split, what it keeps, and what may happen in the middle of one."""

import contextlib
import time

import pytest

from harness import Database, wait_until
from harness.errors import refused
from harness.internals import partition_relation
from harness.partitions import partitions, wait_for_reason, wait_for_splits
from harness.policies import allow, attach
from harness.tables import create_table
from harness.values import N, S

BOOKS = 'dynamo."Books"'
FIRST = partition_relation("Books", 1, 0)
ONE_PARTITION = {"ReadCapacityUnits": 1, "WriteCapacityUnits": 1}
ALL_ROWS = f"SELECT * FROM {BOOKS} ORDER BY pk, sk"
HALVES = "SELECT relname FROM pg_class WHERE relnamespace::regnamespace::text = 'pg_dynamo_split'"


def book(n, **attributes):
    return {"id": N(n), "part": S("a"), "title": S(f"title {n}"), **attributes}


def create_books(db, count=200):
    by_title = [
        {"AttributeName": "id", "KeyType": "HASH"},
        {"AttributeName": "title", "KeyType": "RANGE"},
    ]
    index = {"KeySchema": by_title, "Projection": {"ProjectionType": "ALL"}}
    types = {"id": "N", "part": "S", "title": "S"}
    table = create_table(
        db,
        "Books",
        {"id": "N", "part": "S"},
        ProvisionedThroughput=ONE_PARTITION,
        AttributeDefinitions=[{"AttributeName": a, "AttributeType": t} for a, t in types.items()],
        LocalSecondaryIndexes=[{"IndexName": "local", **index}],
        GlobalSecondaryIndexes=[
            {"IndexName": "global", "ProvisionedThroughput": ONE_PARTITION, **index}
        ],
    )
    table.load(book(n) for n in range(count))
    return table


def split(db):
    db.sql("SELECT dynamo_split_table('Books')")
    wait_for_splits(db)


@contextlib.contextmanager
def split_held_before_swap(db):
    with db.connect() as holder:
        holder.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        db.sql("SELECT dynamo_split_table('Books')")
        wait_for_reason(db, "older transactions")
        yield holder


def test_raising_throughput(db):
    table = create_books(db)
    more = {"ReadCapacityUnits": 1, "WriteCapacityUnits": 1001}
    table.call(
        "UpdateTable",
        ProvisionedThroughput={"ReadCapacityUnits": 9000, "WriteCapacityUnits": 1},
        GlobalSecondaryIndexUpdates=[
            {"Update": {"IndexName": "global", "ProvisionedThroughput": more}}
        ],
    )
    wait_for_splits(db)
    table.call("UpdateTable", ProvisionedThroughput=ONE_PARTITION)
    assert db.value("SELECT dynamo_split_table('Books', 2)") == 2
    wait_for_splits(db)

    assert partitions(db, BOOKS) == [f"Books#p4_{n}" for n in range(4)]
    assert db.value("SELECT count(*) FROM dynamo_stat_partitions WHERE index_name > ''") == 2
    assert len(table.scan()) == 200


def test_passing_the_size(make_cluster):
    db = Database(make_cluster({"dynamo.partition_size": "128kB", "dynamo.max_partitions": 5}))
    db.sql("CREATE EXTENSION dynamo")
    table = create_books(db, 8000)
    wait_until(lambda: db.value("SELECT count(*) = 8 FROM pg_class WHERE relname ~ 'p4_.$'"), 60)
    wait_for_splits(db)
    assert len(partitions(db, BOOKS)) == 4
    assert len(table.scan()) == 8000
    db.close()


def test_refusals(db):
    create_books(db, 0)
    for arguments, text, sqlstate in [
        ("'Books', 3", "power of two", "ZD001"),
        ("'Books', -2147483648", "power of two", "ZD001"),
        ("NULL", "must not be null", "ZD001"),
        ("'Books', 2, 'local'", "local index", "42809"),
    ]:
        with refused(text, sqlstate):
            db.sql(f"SELECT dynamo_split_table({arguments})")
    with pytest.raises(Exception, match="max_partitions"):
        db.sql("SELECT dynamo_split_table('Books', 128)")
    db.sql("CREATE ROLE split_stranger; SET ROLE split_stranger")
    with refused("must be owner", "42501"):
        db.sql("SELECT dynamo_split_table('Books')")


def test_users_objects_survive(db):
    table = create_books(db)
    ttl = {"Enabled": True, "AttributeName": "expires"}
    table.call("UpdateTimeToLive", TimeToLiveSpecification=ttl)
    db.sql(f"""
        CREATE EXTENSION amcheck;
        CREATE TABLE shelves (id int PRIMARY KEY); INSERT INTO shelves VALUES (1);
        CREATE TABLE audit (pk numeric);
        CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql
            AS 'BEGIN INSERT INTO public.audit VALUES (NEW.pk); RETURN NEW; END';
        ALTER TABLE {BOOKS} ADD gone int, ADD shelf int DEFAULT 1 REFERENCES shelves,
            ADD kind varchar DEFAULT 'a' CHECK (kind IN ('a', 'b')),
            ADD title text GENERATED ALWAYS AS (item #>> '{{title,S}}') STORED;
        ALTER TABLE {BOOKS} DROP gone, ADD UNIQUE (pk, title);
        CREATE INDEX ON {BOOKS} (lower(title)) WHERE shelf > 0;
        CREATE INDEX ON {FIRST} (kind);
        CREATE TRIGGER note AFTER INSERT ON {BOOKS} FOR EACH ROW EXECUTE FUNCTION note();
        CREATE TRIGGER off AFTER INSERT ON {BOOKS} FOR EACH ROW EXECUTE FUNCTION note();
        ALTER TABLE {FIRST} DISABLE TRIGGER off,
            SET (autovacuum_enabled = off, toast.vacuum_truncate = off);
        GRANT SELECT (pk) ON {FIRST} TO PUBLIC""")
    indexes = db.value("SELECT count(*) FROM pg_index WHERE indrelid = %s::regclass", FIRST)

    with split_held_before_swap(db):
        db.sql(f"""UPDATE {BOOKS} SET pk = 500, item = jsonb_set(item, '{{id,N}}', '"500"')
                   WHERE pk = 0""")
        db.sql(f"UPDATE {BOOKS} SET kind = 'b' WHERE pk < 50")
        before = db.sql(ALL_ROWS)
        assert "pg_dynamo_split" not in db.run("pg_dump")
    wait_for_splits(db)

    assert db.sql(ALL_ROWS) == before
    for name in ["Books#p2_0", "Books#p2_1"]:
        half = f'dynamo_internal."{name}"'
        check = (
            "SELECT bt_index_check(indexrelid, true) FROM pg_index WHERE indrelid = %s::regclass"
        )
        assert len(db.sql(check, half)) == indexes
        assert db.value("SELECT has_column_privilege('public', %s, 'pk', 'SELECT')", half)
        options = """SELECT c.reloptions, t.reloptions FROM pg_class c, pg_class t
                     WHERE c.oid = %s::regclass AND t.oid = c.reltoastrelid"""
        [(own, toast)] = db.sql(options, half)
        assert "autovacuum_enabled=off" in own and toast == ["vacuum_truncate=off"]
    assert (
        table.call("DescribeTimeToLive")["TimeToLiveDescription"]["TimeToLiveStatus"] == "ENABLED"
    )
    assert table.query("id = :n", {":n": N(7)}, IndexName="local") == [book(7)]

    table.put(book(1000, expires=N(int(time.time()) + 1000)))
    assert db.sql("SELECT pk FROM audit") == [(1000,)]
    for change, sqlstate in [("shelf = 2", "23503"), ("kind = 'c'", "23514")]:
        with refused("violates", sqlstate):
            db.sql(f"UPDATE {BOOKS} SET {change}")
    with refused("violates", "23503"):
        db.sql("DELETE FROM shelves")
    with refused("duplicate", "23505"):
        table.put(book(7, part=S("b")))
    with refused("disagrees"):
        db.sql(f"UPDATE {BOOKS} SET sk = 'z'")


def test_swap_reads_no_rows(db):
    create_table(db, "Books", {"id": "S"}, ProvisionedThroughput=ONE_PARTITION).load(
        {"id": S(str(n))} for n in range(100)
    )
    db.sql(f"""CREATE TABLE shelves (id int PRIMARY KEY); INSERT INTO shelves VALUES (1);
               ALTER TABLE {BOOKS} ADD shelf int DEFAULT 1 REFERENCES shelves CHECK (shelf > 0)""")
    split(db)
    halves = "FROM pg_stat_all_tables WHERE relname ~ '^Books#p2_.$'"
    workers = "FROM pg_stat_activity WHERE application_name = 'dynamo split'"
    db.sql(f"SELECT pg_terminate_backend(pid, 10000) {workers} AND datname = current_database()")
    assert db.sql(f"SELECT sum(n_tup_ins), sum(seq_tup_read) {halves}") == [(100, 0)]


def test_code_runs_as_the_owner(db):
    create_books(db)
    db.sql(f"""
        CREATE ROLE split_owner; ALTER TABLE {BOOKS} OWNER TO split_owner;
        CREATE FUNCTION as_owner(n numeric) RETURNS numeric LANGUAGE plpgsql IMMUTABLE AS $$
        BEGIN
            IF current_user <> 'split_owner' THEN RAISE 'run as %', current_user; END IF;
            RETURN n;
        END $$;
        GRANT CREATE ON SCHEMA dynamo TO split_owner; SET ROLE split_owner;
        CREATE INDEX ON {BOOKS} ((as_owner(pk) + as_owner(1)));
        ALTER TABLE {BOOKS} ADD CHECK (as_owner(1) + pk > 0),
            ADD n numeric GENERATED ALWAYS AS (as_owner(2) + pk) STORED""")
    split(db)
    owners = "SELECT DISTINCT relowner::regrole::text FROM pg_class WHERE relname ~ '^Books#p2'"
    assert db.sql(owners) == [("split_owner",)]


@pytest.mark.parametrize(
    "statement",
    [
        f"TRUNCATE {BOOKS}",
        f"VACUUM FULL {BOOKS}",
        f"ALTER TABLE {BOOKS} ADD price int DEFAULT 5",
        f"CREATE INDEX ON {BOOKS} (sk)",
        f"ALTER TABLE {FIRST} DISABLE TRIGGER ALL",
    ],
)
def test_ddl_in_the_middle(db, statement):
    table = create_books(db)
    with split_held_before_swap(db):
        db.sql(statement)
        table.load(book(n, edition=N(2)) for n in range(190, 210))
        before = db.sql(ALL_ROWS)
    wait_for_splits(db)
    assert len(partitions(db, BOOKS)) == 2
    assert db.sql(ALL_ROWS) == before
    assert db.sql(HALVES) == []


def test_the_mirror_is_not_taken_for_a_users_trigger(db):
    """With one of those, a policy admits no write from a session that has temporary tables."""
    table = create_books(db)
    db.sql("CREATE ROLE split_guest LOGIN")
    attach(db.connection, "split_guest", allow("PutItem", "Books"))
    with split_held_before_swap(db):
        guest = db.connect("split_guest")
        guest.execute("CREATE TEMPORARY TABLE scratch ()")
        table.on(guest).put(book(200))
    wait_for_splits(db)
    assert len(table.scan()) == 201


def test_drop_in_the_middle(db):
    table = create_books(db)
    with split_held_before_swap(db):
        assert db.sql(HALVES)
        table.call("DeleteTable")
    assert db.sql(HALVES) == []
    wait_until(lambda: not db.sql("SELECT 1 FROM dynamo_internal.splits"))
    db.sql("DROP EXTENSION dynamo")
    assert db.value("SELECT to_regnamespace('pg_dynamo_split')") is None


def test_writer_whose_snapshot_is_older_than_the_copy(db):
    table = create_books(db)
    with split_held_before_swap(db) as holder:
        table.on(holder).put(book(1, edition=N(2)))
        table.on(holder).delete(table.key_of(book(2)))
    wait_for_splits(db)
    expected = [book(0), book(1, edition=N(2)), *map(book, range(3, 200))]
    assert table.sorted(table.scan()) == expected


def test_snapshot_between_the_copy_and_the_swap(db):
    table = create_books(db)
    reader = db.connect()
    with split_held_before_swap(db):
        before = db.sql(ALL_ROWS)
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        table.load(book(n, edition=N(2)) for n in range(190, 210))
        table.delete(table.key_of(book(2)))
    wait_for_splits(db)
    assert reader.execute(ALL_ROWS).fetchall() == before
    with refused("concurrent update", "40001"):
        reader.execute(f"DELETE FROM {BOOKS} WHERE pk = 190")


def test_copy_waits_for_a_writer_that_rolls_back(db):
    table = create_books(db)
    with db.connect() as writer:
        # A row lock does not hold up the start, as a write would.
        writer.execute(f"BEGIN; SELECT FROM {BOOKS} WHERE pk = 100 FOR UPDATE")
        db.sql("SELECT dynamo_split_table('Books')")
        wait_for_reason(db, "a locked item")
        table.on(writer).load(book(n, edition=N(2)) for n in [0, 100, 199])
        table.put(book(198, edition=N(3)))
        writer.execute("ROLLBACK")
    wait_for_splits(db)
    expected = [*map(book, range(198)), book(198, edition=N(3)), book(199)]
    assert table.sorted(table.scan()) == expected


def test_swap_waits_for_pg_dump(db):
    create_books(db)
    with db.connect(application_name="pg_dump"):
        db.sql("SELECT dynamo_split_table('Books')")
        wait_for_reason(db, "pg_dump")
    wait_for_splits(db)


def test_dump_after_a_split(db, empty_db):
    create_books(db)
    split(db)
    empty_db.run("psql", "--set=ON_ERROR_STOP=1", stdin=db.run("pg_dump"))
    split(empty_db)
    assert len(partitions(empty_db, BOOKS)) == 4
    assert empty_db.sql(ALL_ROWS) == db.sql(ALL_ROWS)


@pytest.mark.parametrize(
    ("create", "reason", "drop"),
    [
        (
            f"CREATE TABLE loans (id numeric, n text, FOREIGN KEY (id, n) REFERENCES {BOOKS})",
            "foreign key loans_id_n_fkey of public.loans",
            "DROP TABLE loans",
        ),
        (f"CREATE VIEW v AS TABLE {FIRST}", "view public.v depends", "DROP VIEW v"),
        (f"CREATE PUBLICATION p FOR TABLE {BOOKS}", "publication p", "DROP PUBLICATION p"),
    ],
)
def test_obstacles(db, create, reason, drop):
    create_books(db)
    with split_held_before_swap(db):
        db.sql(create)
    wait_for_reason(db, reason)
    wait_until(lambda: not db.sql(HALVES))
    assert db.value("SELECT state FROM dynamo_splits") == "blocked"
    db.sql(drop)
    split(db)
    assert len(partitions(db, BOOKS)) == 2
