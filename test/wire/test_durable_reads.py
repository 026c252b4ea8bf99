"""SQL shows an HTTP write only once neither a crash nor a failover can undo it."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from harness import Database, wait_until
from harness.durability import LAZY_WAL, begin_write, crash, recover
from harness.errors import refused
from harness.indexes import Index, indexed_table_request
from harness.internals import index_relations
from harness.standbys import paused, pids
from harness.values import N, S
from harness.wire import WireTable, configured, finish, reload_settings, succeed

UNAVAILABLE = "ZD906"
UNCONFIRMED = "synchronous standbys have not confirmed"
HASTY = {"dynamo.http_request_timeout": "50ms"}

THINGS = 'dynamo."Things"'
KEY = """'{"pk": {"S": "new"}}'"""


def create_things(endpoint):
    by_colour = Index("by_colour", {"colour": "S"}, {})
    endpoint.call("CreateTable", indexed_table_request("Things", {"pk": "S"}, by_colour))
    endpoint.db.sql("""
        SELECT dynamo_create_view('Things', 'things', '[{"path": "n", "type": "bigint"}]');
        CREATE TABLE unrelated AS SELECT 1 AS n""")
    table = WireTable(endpoint, "Things")
    succeed(endpoint, table.put("old", n=N(0)))
    return table


@pytest.mark.parametrize(
    "query",
    [
        "SELECT n FROM things WHERE pk = 'new'",
        f"SELECT dynamo_bigint(dynamo_get_item('Things', {KEY}, consistent_read => true), 'n')",
    ],
    ids=["view", "function"],
)
def test_what_sql_has_shown_survives_a_crash(make_endpoint, query):
    endpoint = make_endpoint(LAZY_WAL)
    table = WireTable.create(endpoint, "Things")
    endpoint.db.sql(
        """SELECT dynamo_create_view('Things', 'things', '[{"path": "n", "type": "bigint"}]')"""
    )
    endpoint.db.sql("CHECKPOINT")
    flushers = pids(endpoint.db, "dynamo flusher") | pids(endpoint.db, "walwriter")
    with (
        contextlib.suppress(ProcessLookupError),  # the crash leaves nothing to resume
        paused(flushers),
        begin_write(endpoint, table.put("new", n=N(7))),
    ):
        shown = endpoint.db.sql(query)
        crash(endpoint)
    recover(endpoint)
    assert endpoint.db.sql(query) == shown == [(7,)]


def name_standbys(endpoint, names):
    endpoint.db.sql(f"ALTER SYSTEM SET synchronous_standby_names = '{names}'")
    reload_settings(endpoint)


@pytest.fixture
def table(make_endpoint):
    """Its server's SQL commits wait for no standby, so that a test can go on without one."""
    return create_things(make_endpoint({"synchronous_commit": "local"}))


def outcome(db, statement):
    try:
        with db.connection.transaction(force_rollback=True):
            if statement.startswith("COPY"):
                with db.connection.cursor().copy(statement) as copy:
                    list(copy)
            else:
                db.sql(statement)
    except psycopg.Error as error:
        return error.sqlstate
    return "ran"


def test_every_way_to_an_item_waits_for_the_standbys(table):
    endpoint, db = table.endpoint, table.endpoint.db
    partitions = "SELECT inhrelid::regclass::text FROM pg_inherits WHERE inhparent = %s::regclass"
    partition = db.sql(partitions, THINGS)[0][0]
    index = index_relations(db, "Things")["by_colour"]
    db.sql(f"""
        CREATE FUNCTION count_things() RETURNS bigint LANGUAGE plpgsql STABLE PARALLEL SAFE
        AS $$ BEGIN RETURN (SELECT count(*) FROM {THINGS}); END $$;
        CREATE TABLE notes (thing text REFERENCES {THINGS} (pk))""")
    plain = WireTable.create(endpoint, "Plain")  # with no foreign key's triggers
    by_key = """'pk = :p', '{":p": {"S": "new"}}'"""
    get = """'[{"Get": {"TableName": "Plain", "Key": {"pk": {"S": "new"}}}}]'"""
    in_parallel = """SELECT set_config(name, 'on', true) FROM pg_settings
                     WHERE name IN ('force_parallel_mode', 'debug_parallel_query')"""
    waiting = [
        f"SELECT * FROM {THINGS}",
        "SELECT count(*) FROM things",
        f"SELECT * FROM {partition}",
        f"SELECT * FROM {index}",
        f"COPY {partition} TO STDOUT",
        "COPY (TABLE things) TO STDOUT",
        "DECLARE things CURSOR FOR TABLE things",
        "CREATE TABLE copied AS TABLE things",
        "SELECT count_things()",
        f"{in_parallel}; SELECT count_things()",
        f"DELETE FROM {THINGS} WHERE pk = 'new' RETURNING item",
        "INSERT INTO notes VALUES ('new')",
        "SELECT dynamo_scan('Things')",
        "SELECT dynamo_scan('Things', segment => 0, total_segments => 2)",
        "SELECT dynamo_scan('Things', index_name => 'by_colour')",
        "SELECT dynamo_attributes('Things')",
        f"SELECT dynamo_get_item('Plain', {KEY})",
        f"SELECT dynamo_query('Plain', {by_key})",
        f"SELECT dynamo_transact_get_items({get})",
        f"SELECT dynamo_put_item('Plain', {KEY}, condition => 'attribute_not_exists(pk)')",
        f"SELECT dynamo_delete_item('Plain', {KEY}, return_values => 'ALL_OLD')",
    ]
    free = [
        "TABLE unrelated",
        "COPY unrelated TO STDOUT",
        "EXPLAIN TABLE things",
        "TABLE dynamo_index_status",
        """SELECT dynamo_get_item('Plain', '{"pk": {"S": "other"}}')""",
        """SELECT dynamo_put_item('Plain', '{"pk": {"S": "other"}}')""",
    ]

    earlier = db.connect(autocommit=False)
    earlier.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; TABLE unrelated")
    cursor = db.connect(autocommit=False)
    cursor.execute("DECLARE earlier CURSOR FOR SELECT pk FROM things")

    name_standbys(endpoint, "absent")
    writes = [begin_write(endpoint, each.put("new", n=N(1))) for each in (table, plain)]
    with configured(endpoint, HASTY):
        outcomes = {statement: outcome(db, statement) for statement in waiting + free}

        # These snapshots do not see the write.
        assert earlier.execute("SELECT pk FROM things").fetchall() == [("old",)]
        assert cursor.execute("FETCH ALL earlier").fetchall() == [("old",)]
    assert outcomes == dict.fromkeys(waiting, UNAVAILABLE) | dict.fromkeys(free, "ran")
    for connection in writes:
        connection.close()


def wait_until_waiting(db, connection, event):
    query = "SELECT wait_event = %s FROM pg_stat_activity WHERE pid = %s"
    wait_until(lambda: db.value(query, event, connection.info.backend_pid))


def test_the_wait_ends_on_a_cancel_or_when_the_standby_answers(table, make_cluster):
    endpoint, db = table.endpoint, table.endpoint.db
    standby = make_cluster(standby_of=endpoint.cluster)
    standby.stop()
    name_standbys(endpoint, "*")
    write = begin_write(endpoint, table.put("new"))
    reader = db.connect()

    with ThreadPoolExecutor(1) as pool:
        cancelled = pool.submit(reader.execute, "SELECT pk FROM things")
        wait_until_waiting(db, reader, "SyncRep")
        reader.cancel()
        with refused("canceling statement", "57014"):
            cancelled.result()

        with paused(pids(db, "dynamo flusher")):
            answered = pool.submit(reader.execute, "SELECT pk FROM things WHERE pk = 'new'")
            wait_until_waiting(db, reader, "SyncRep")
            standby.start()
            assert answered.result().fetchall() == [("new",)]
    assert finish(write).status == 200

    # What was durable only here before a restart is no safer after it.
    standby.stop()
    with begin_write(endpoint, table.put("last")), configured(endpoint, HASTY):
        with refused(UNCONFIRMED, UNAVAILABLE):
            db.sql("TABLE things")
        crash(endpoint)
        recover(endpoint)
        with refused(UNCONFIRMED, UNAVAILABLE):
            db.sql("TABLE things")
    name_standbys(endpoint, "")
    assert db.value("SELECT count(*) FROM things") == 3


def test_a_write_that_overtakes_a_statement_or_comes_from_a_trigger(table):
    """Each statement has its snapshot, and is held up, before the request commits."""
    endpoint, db = table.endpoint, table.endpoint.db
    db.sql(f"""
        CREATE TABLE audit (pk text);
        GRANT INSERT ON audit TO PUBLIC;
        CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN INSERT INTO public.audit VALUES (NEW.pk); RETURN NULL; END $$;
        CREATE TRIGGER audit AFTER UPDATE ON {THINGS} FOR EACH ROW EXECUTE FUNCTION audit()""")
    held_up = "(SELECT true FROM pg_advisory_xact_lock_shared(1))"
    old = f"{held_up} AND pk = 'old'"
    statements = [
        f"SELECT item FROM {THINGS} WHERE {old} FOR SHARE",
        f"DELETE FROM {THINGS} WHERE {old} AND dynamo_bigint(item, 'n') = 0",
        f"INSERT INTO {THINGS} SELECT 'new', {KEY} WHERE {held_up} ON CONFLICT DO NOTHING",
    ]
    sessions = [db.connect() for _ in statements]
    name_standbys(endpoint, "absent")

    with ThreadPoolExecutor(len(statements)) as pool:
        with db.connection.transaction():
            db.sql("SELECT pg_advisory_xact_lock(1)")
            running = list(map(pool.submit, [each.execute for each in sessions], statements))
            with contextlib.closing(Database(endpoint.cluster)) as observer:
                for session in sessions:
                    wait_until_waiting(observer, session, "advisory")
            writes = [begin_write(endpoint, r) for r in (table.increment("old"), table.put("new"))]

        # One waits for another's row, so each is ended in turn.
        waiting = "SELECT pid FROM pg_stat_activity WHERE wait_event = 'SyncRep' AND pid = ANY(%s)"
        left = {session.info.backend_pid for session in sessions}
        while left:
            pid = wait_until(lambda: db.sql(waiting, list(left)))[0][0]
            db.sql("SELECT pg_cancel_backend(%s)", pid)
            left.remove(pid)
        assert [each.exception().sqlstate for each in running] == ["57014"] * len(statements)

    with configured(endpoint, HASTY), refused(UNCONFIRMED, UNAVAILABLE):
        db.sql("TABLE audit")
    name_standbys(endpoint, "")
    assert db.sql("TABLE audit") == [("old",)]
    for connection in writes:
        connection.close()


def test_a_deposed_leader_gives_sql_no_consistent_read(table, make_cluster):
    endpoint, db = table.endpoint, table.endpoint.db
    standby = make_cluster(standby_of=endpoint.cluster)
    name_standbys(endpoint, "*")
    key = {"pk": S("old")}
    get = "SELECT dynamo_get_item('Things', %s, consistent_read => %s)"
    transact = {"TransactItems": [{"Get": {"TableName": "Things", "Key": key}}]}
    assert db.value(get, key, True) == key | {"n": N(0)}

    standby.promote()
    with configured(endpoint, HASTY):
        with refused("still their primary", UNAVAILABLE):
            db.sql(get, key, True)
        with refused("still their primary", UNAVAILABLE):
            db.call("TransactGetItems", transact)
        assert db.value(get, key, False) == key | {"n": N(0)}
