"""With synchronous standbys, only a server that still leads acknowledges or reads strongly."""

import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Database, wait_until
from harness.durability import begin_write
from harness.standbys import all_pids, paused, pids, reads, strong_reads
from harness.transactions import Actions
from harness.values import N, S
from harness.wire import WireTable, begin, configured, finish, has_input, reload_settings, succeed

HASTY = {"dynamo.http_request_timeout": "300ms"}
NO_HEARTBEAT = {"dynamo.http_max_standby_lag": 0}


def name_standbys(endpoint, names):
    endpoint.db.sql(f"ALTER SYSTEM SET synchronous_standby_names = '{names}'")
    reload_settings(endpoint)


@pytest.fixture
def make_leader(make_endpoint, make_cluster):
    """A table that holds the item "old", and its server's only synchronous standby."""

    def make(settings=None):
        endpoint = make_endpoint({"synchronous_commit": "local", **(settings or {})})
        standby = make_cluster(standby_of=endpoint.cluster)
        name_standbys(endpoint, "*")
        table = WireTable.create(endpoint, "Things")
        succeed(endpoint, table.put("old"))
        return table, standby

    return make


def wait_for_parked_reply(endpoint):
    query = """SELECT 1 FROM pg_stat_activity
               WHERE backend_type = 'dynamo flusher' AND wait_event = 'SyncRep'"""
    wait_until(lambda: endpoint.db.sql(query))


def writes_of_nothing(table):
    """Requests that commit nothing, once the token has been used, each with its usual error."""
    act = Actions(table.name)

    def transaction(action, **members):
        return table.endpoint.signed("TransactWriteItems", {"TransactItems": [action], **members})

    unless_present = table.request(
        "PutItem", Item={"pk": S("old")}, ConditionExpression="attribute_not_exists(pk)"
    )
    insert = {"Statement": f"INSERT INTO {table.name} VALUE {{'pk': 'old'}}"}
    return [
        (table.delete("absent"), None),
        (unless_present, "ConditionalCheckFailedException"),
        (table.endpoint.signed("ExecuteStatement", insert), "DuplicateItemException"),
        (transaction(act.absent("absent")), None),
        (transaction(act.absent("old")), "TransactionCanceledException"),
        (transaction(act.add("counter", 1), ClientRequestToken="once"), None),
        (WireTable(table.endpoint, "Missing").put("a"), "ResourceNotFoundException"),
    ]


def assert_unanswered(connections):
    responses = [finish(connection) for connection in connections]
    assert [response.error for response in responses] == ["InternalServerError"] * len(responses)
    assert all(response.headers["Connection"] == "close" for response in responses)


@pytest.mark.parametrize("shared_flush", ["on", "off"])
@pytest.mark.parametrize("asleep", [False, True], ids=["awake", "paused"])
def test_deposed_leader(make_leader, shared_flush, asleep):
    table, standby = make_leader({"dynamo.http_shared_flush": shared_flush})
    leader = table.endpoint
    cases = writes_of_nothing(table) + [
        (request, None) for pk in ("old", "absent") for request in strong_reads(table, pk).values()
    ]
    assert [leader.send(request).error for request, _ in cases] == [error for _, error in cases]
    assert leader.is_healthy("/primary")

    with configured(leader, HASTY):
        with paused(all_pids(leader.cluster) if asleep else []):
            standby.promote()
            with contextlib.closing(Database(standby)) as successor:
                successor.sql("SELECT dynamo_put_item('Things', %s)", {"pk": S("old"), "n": N(2)})
            connections = [begin(leader, request) for request, _ in cases]
        assert_unanswered(connections)
        assert leader.get("/primary").status == 503

    # Eventually consistent reads need no quorum.
    for name, request in reads(table, "old", consistent=False).items():
        assert leader.send(request).status == 200, name

    with configured(leader, HASTY):
        assert_unanswered([begin(leader, table.put("new")), begin(leader, table.delete("old"))])


@pytest.mark.parametrize("shared_flush", ["on", "off"])
def test_fast_shutdown_releases_no_reply(make_leader, shared_flush):
    table, standby = make_leader({"dynamo.http_shared_flush": shared_flush})
    leader = table.endpoint
    standby.promote()
    connections = [begin(leader, request) for request in strong_reads(table, "old").values()]
    wait_for_parked_reply(leader)
    waiting = """SELECT 1 FROM pg_stat_activity
                 WHERE backend_type = 'dynamo executor' AND wait_event = 'SyncRep'"""
    if shared_flush == "on":
        connections.append(begin_write(leader, table.put("new")))
    else:
        connections.append(begin(leader, table.put("new")))
        wait_until(lambda: leader.db.sql(waiting))

    leader.cluster.stop("fast")
    for connection in connections:
        with pytest.raises(ConnectionError):
            finish(connection)


def test_executor_that_is_ended_while_it_commits_acknowledges_nothing(make_endpoint):
    """PostgreSQL's wait for standbys resets the latch that the signal has set."""
    endpoint = make_endpoint({"dynamo.http_shared_flush": "off"})
    table = WireTable.create(endpoint, "Things")
    name_standbys(endpoint, "absent")
    endpoint.db.sql("CHECKPOINT")  # commits wait only once the checkpointer has seen the setting
    committing = """SELECT pid FROM pg_stat_activity
                    WHERE backend_type = 'dynamo executor' AND wait_event = 'SyncRep'"""

    # Unlike an item, which may be on a shard, a definition always commits on this server.
    change = {"TableName": table.name, "DeletionProtectionEnabled": True}
    with begin(endpoint, endpoint.signed("UpdateTable", change)) as connection:
        [(executor,)] = wait_until(lambda: endpoint.db.sql(committing))
        assert endpoint.db.value("SELECT pg_terminate_backend(%s::integer, 5000)", executor)
        assert not has_input(connection, 0.3) or finish(connection).status == 500


def test_standbys_count_as_soon_as_they_are_named(make_endpoint):
    """PostgreSQL itself waits for them only once the checkpointer has seen the setting."""
    endpoint = make_endpoint()
    table = WireTable.create(endpoint, "Things")
    requests = [strong_reads(table, "a")["GetItem"], table.put("b")]
    with paused(pids(endpoint.db, "checkpointer")), configured(endpoint, HASTY):
        name_standbys(endpoint, "absent")
        assert_unanswered([begin(endpoint, request) for request in requests])

    connections = [begin(endpoint, request) for request in requests]
    wait_for_parked_reply(endpoint)
    name_standbys(endpoint, "")
    assert [finish(connection).status for connection in connections] == [200, 200]


def test_the_flusher_waits_beside_the_commit_that_it_is_waiting_for(make_endpoint):
    """A server built with assertions aborts if two processes queue for one position."""
    endpoint = make_endpoint({**NO_HEARTBEAT, "dynamo.http_shared_flush": "on"})
    table = WireTable.create(endpoint, "Things")
    name_standbys(endpoint, "absent")
    endpoint.db.sql("CHECKPOINT")  # commits wait only once the checkpointer has seen the setting
    put = """SELECT dynamo_put_item('Things', '{"pk": "a"}', plain => true)"""
    writer = endpoint.db.connect()
    waiting = "SELECT FROM pg_stat_activity WHERE pid = %s AND wait_event = 'SyncRep'"
    pid = writer.info.backend_pid

    with ThreadPoolExecutor(1) as pool:
        committing = pool.submit(writer.execute, put)
        try:
            wait_until(lambda: endpoint.db.sql(waiting, pid))
            reading = begin(endpoint, reads(table, "a", consistent=False)["GetItem"])
            wait_for_parked_reply(endpoint)
        finally:
            name_standbys(endpoint, "")
        committing.result()
    assert finish(reading).status == 200


def test_commits_from_sql_that_did_not_wait(make_leader):
    table, standby = make_leader({"max_prepared_transactions": 1})
    leader = table.endpoint
    put = """SELECT dynamo_put_item('Things', '{"pk": "%s"}', plain => true)"""
    leader.db.sql(f"BEGIN; {put % 'prepared'}; PREPARE TRANSACTION 'p'")
    succeed(leader, table.put("after"))
    standby.stop()

    writer = leader.db.connect()
    writer.execute("SET synchronous_commit = on")
    waiting = "SELECT 1 FROM pg_stat_activity WHERE pid = %s AND wait_event = 'SyncRep'"
    pid = writer.info.backend_pid
    for pk, commit in [("plain", put % "plain"), ("prepared", "COMMIT PREPARED 'p'")]:
        assert succeed(leader, table.get(pk)) == {}
        with ThreadPoolExecutor(1) as pool:
            committing = pool.submit(writer.execute, commit)
            wait_until(lambda: leader.db.sql(waiting, pid))
            leader.db.sql("SELECT pg_cancel_backend(%s)", pid)
            committing.result()
        with configured(leader, HASTY):
            assert_unanswered([begin(leader, table.get(pk))])

    standby.start()
    for pk in ("plain", "prepared"):
        assert "Item" in succeed(leader, table.get(pk))


def no_op_counter(db):
    """A function: how many records that do nothing have been flushed since."""
    db.sql("CREATE EXTENSION IF NOT EXISTS pg_walinspect")
    start = db.value("SELECT pg_current_wal_flush_lsn()")

    def count():
        db.sql("CREATE TABLE flushed (); DROP TABLE flushed")
        query = """SELECT count(*) FROM pg_get_wal_records_info(%s, pg_current_wal_flush_lsn())
                   WHERE record_type = 'NOOP'"""
        return db.value(query, start)

    return count


def test_reads_share_round_trips(make_leader):
    table, standby = make_leader(NO_HEARTBEAT | {"dynamo.http_workers": 1})
    leader = table.endpoint
    strong = strong_reads(table, "old")["GetItem"]
    count = no_op_counter(leader.db)
    for request in [table.get("old"), table.put("new")]:
        succeed(leader, request)
    assert count() == 0

    standby.stop()
    count = no_op_counter(leader.db)
    connections = [begin(leader, strong) for _ in range(32)]
    wait_for_parked_reply(leader)
    standby.start()
    assert all("Item" in finish(connection).json for connection in connections)
    assert 1 <= count() <= 8


def test_a_lone_server_writes_nothing_extra(make_endpoint):
    endpoint = make_endpoint({"dynamo.http_max_standby_lag": "1ms"})
    table = WireTable.create(endpoint, "Things")
    count = no_op_counter(endpoint.db)
    for request in [*strong_reads(table, "a").values()] * 50:
        succeed(endpoint, request)
    assert endpoint.is_healthy("/primary")
    assert count() == 0
