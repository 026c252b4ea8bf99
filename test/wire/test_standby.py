"""A standby serves eventually consistent reads within a lag, and refuses the rest."""

import contextlib
import re
import select
import socket
import threading
import time

import pytest

from cluster import PORT
from harness import wait_until
from harness.compatibility import operations_under
from harness.endpoint import HOST, AccessKey, Request, free_port
from harness.errors import refused
from harness.indexes import Index, indexed_table_request
from harness.policies import attach, deny
from harness.standbys import paused, pids, reads, replay, strong_reads
from harness.values import S
from harness.wire import WireTable, begin, configured, finish, is_closed, succeed

LIMIT = 0.5
TIGHT = {"dynamo.http_max_standby_lag": f"{LIMIT}s"}
ONE_WORKER = {"dynamo.http_workers": 1}
READ_ONLY = "25006"
ITEM = {"pk": S("a"), "g": S("x")}


@pytest.fixture
def make_standby(make_cluster):
    with contextlib.ExitStack() as stack:

        def make(primary, settings=None):
            settings = {"dynamo.http_port": free_port(), **(settings or {})}
            standby = primary.on(make_cluster(settings, standby_of=primary.cluster))
            stack.callback(standby.db.close)
            standby.wait_until_healthy("/standby")
            return standby

        yield make


@pytest.fixture
def make_pair(make_endpoint, make_standby):
    """The same table, holding ITEM, on a primary and on its standby."""

    def make(settings=None, standby_settings=None):
        primary = make_endpoint(settings)
        table = WireTable.create(primary, "Things")
        succeed(primary, table.request("PutItem", Item=ITEM))
        return table, WireTable(make_standby(primary, standby_settings), table.name)

    return make


def assert_turned_away(endpoint, request, reason):
    with endpoint.connect() as connection:
        response = endpoint.send(request, connection)
        assert (response.status, response.error) == (503, "ServiceUnavailable"), request
        assert reason in response.message
        assert is_closed(connection, 30)


def test_health_routes(make_pair):
    primary, standby = (table.endpoint for table in make_pair())
    for endpoint, path, status, text in [
        (primary, "/primary", 200, "healthy: primary"),
        (primary, "/standby", 503, "This server is a primary"),
        (standby, "/primary", 503, "This server is a standby"),
        (standby, "/standby", 200, "healthy: standby"),
        (standby, "/", 200, "healthy: dynamodb.us-east-1"),
    ]:
        response = endpoint.get(path)
        assert (response.status, response.body.decode()) == (status, f"{text}\n")
        assert response.headers["Content-Type"] == "text/plain"
        head = Request({"Host": HOST, "Connection": "close"}, method="HEAD", path=path)
        with begin(endpoint, head) as connection, connection.makefile("rb") as stream:
            assert re.fullmatch(rb"HTTP/1.1 %d .*\r\n\r\n" % status, stream.read(), re.S)

    primary.db.sql("DROP EXTENSION dynamo CASCADE")
    replay(primary.db, standby.db)
    for response in (primary.get("/primary"), standby.get("/standby")):
        assert response.status == 503
        assert b"not installed" in response.body


def test_read_only_primary_is_not_taken_for_a_standby(endpoint, table_name):
    table = WireTable.create(endpoint, table_name)
    with configured(endpoint, {"default_transaction_read_only": "on"}):
        for request in [table.put("a"), table.delete("a"), table.request("DeleteTable")]:
            response = endpoint.send(request)
            assert (response.status, response.error) == (400, "AccessDeniedException")
            assert "read-only transaction" in response.message
            assert response.headers["Connection"] != "close"
        assert succeed(endpoint, strong_reads(table, "a")["GetItem"]) == {}
    succeed(endpoint, table.put("a"))


def test_what_a_standby_serves(make_endpoint, make_standby):
    primary = make_endpoint({"dynamo.http_metrics_role": "postgres"})
    creation = indexed_table_request("Things", {"pk": "S"}, Index("by_g", {"g": "S"}, {}))
    creation["StreamSpecification"] = {"StreamEnabled": True, "StreamViewType": "KEYS_ONLY"}
    arn = primary.call("CreateTable", creation)["TableDescription"]["TableArn"]
    named = {"TableName": "Things"}
    primary.call("PutItem", named | {"Item": ITEM})
    assert primary.db.value("SELECT dynamo_wait_for_indexes('Things')")
    backup = primary.call("CreateBackup", named | {"BackupName": "kept"})["BackupDetails"]
    kept = {"BackupArn": backup["BackupArn"]}
    wait_until(lambda: "AVAILABLE" in str(primary.call("DescribeBackup", kept)))
    standby = make_standby(primary)
    table = WireTable(standby, "Things")

    by_index = table.request("Scan", IndexName="by_g")
    for request in [*reads(table, "a", consistent=False).values(), by_index]:
        assert str(S("x")) in str(succeed(standby, request))
    descriptions = {
        **dict.fromkeys(["DescribeTable", "DescribeTimeToLive"], named),
        "DescribeKinesisStreamingDestination": named,
        **{f"List{kind}": {} for kind in ["Tables", "Streams", "Backups", "Exports", "Imports"]},
        "DescribeContinuousBackups": named,
        "DescribeLimits": {},
        "DescribeBackup": kept,
        "DescribeExport": {"ExportArn": f"{arn}/export/01234567890123-abcdef01"},
        "DescribeImport": {"ImportArn": f"{arn}/import/01234567890123-abcdef01"},
        "ListTagsOfResource": {"ResourceArn": arn},
        "GetResourcePolicy": {"ResourceArn": arn},
        "DescribeContributorInsights": named,
        "ListContributorInsights": {},
    }

    def signed(endpoint, name, body, key=None):
        service = "DynamoDBStreams" if re.search("Streams?$|Shard|Records", name) else "DynamoDB"
        return endpoint.signed(name, body, {"X-Amz-Target": f"{service}_20120810.{name}"}, key)

    for name, body in descriptions.items():
        ours, theirs = (each.send(signed(each, name, body)) for each in (standby, primary))
        assert ours.json == theirs.json
        assert ours.status == 200 or name in (
            "DescribeExport",
            "DescribeImport",
            "GetResourcePolicy",
        )
    assert str(standby.port) in str(standby.call("DescribeEndpoints", {}))
    assert b'table="Things"' in standby.get("/metrics").body

    # Even with a key that is too new for the standby to know.
    supported = set(operations_under("Supported operations"))
    others = supported - {*descriptions, *reads(table, "a", consistent=False)}
    assert {"PutItem", "TransactGetItems", "GetRecords", "ImportTable"} < others
    for name in others - {"DescribeEndpoints"}:
        request = signed(standby, name, {}, AccessKey("unknown", "secret"))
        assert_turned_away(standby, request, f"a standby cannot serve {name}")

    delete = {"Statement": "DELETE FROM Things WHERE pk = 'a'"}
    for request in [
        *strong_reads(table, "a").values(),
        *strong_reads(WireTable(standby, "NotYetReplayed"), "a").values(),
        standby.signed("ExecuteStatement", delete),
        standby.signed("BatchExecuteStatement", {"Statements": [delete]}),
    ]:
        assert_turned_away(standby, request, "a standby cannot serve")

    get = "SELECT dynamo_get_item('Things', %s, consistent_read => %s)"
    assert standby.db.value(get, {"pk": S("a")}, False) == ITEM
    with refused("a standby cannot serve a strongly consistent read", READ_ONLY):
        standby.db.sql(get, {"pk": S("a")}, True)
    with refused("a standby cannot serve PutItem", READ_ONLY):
        standby.db.sql("SELECT dynamo_put_item('Things', %s)", ITEM)


def test_caches_follow_replay(make_pair):
    original, table = make_pair(ONE_WORKER)
    primary, standby = original.endpoint, table.endpoint

    def outcome(request):
        replay(primary.db, standby.db)
        return standby.send(request).error

    spare = primary.create_key(primary.role)
    assert outcome(table.signed_by(spare).get("a")) is None
    primary.db.sql("SELECT dynamo_revoke_access_key(%s)", spare.id)
    assert outcome(table.signed_by(spare).get("a")) == "UnrecognizedClientException"

    assert outcome(table.get("a")) is None
    attach(primary.db.connection, primary.role, deny("GetItem", "Things"))
    assert outcome(table.get("a")) == "AccessDeniedException"

    assert outcome(table.request("Scan")) is None
    succeed(primary, original.request("DeleteTable"))
    assert outcome(table.request("Scan")) == "ResourceNotFoundException"
    WireTable.create(primary, table.name)
    assert outcome(table.request("Scan")) is None
    assert succeed(standby, table.request("Scan"))["Count"] == 0


def test_promotion(make_pair):
    original, table = make_pair(ONE_WORKER, {"synchronous_standby_names": "absent"})
    standby = table.endpoint
    workers = pids(standby.db, "dynamo http")
    with standby.connect() as connection:
        assert "Item" in succeed(standby, table.get("a"), connection)
        original.endpoint.cluster.stop("immediate")
        standby.cluster.promote()
        assert standby.get("/standby").status == 503

        # What it replayed may now be on no other server.
        with configured(standby, {"dynamo.http_request_timeout": "200ms"}):
            assert standby.send(table.get("a")).error == "InternalServerError"
            assert standby.get("/primary").status == 503

        with configured(standby, {"synchronous_standby_names": ""}):
            standby.wait_until_healthy("/primary")
            succeed(standby, table.put("b"), connection)
            for request in strong_reads(table, "b").values():
                assert str(S("b")) in str(succeed(standby, request, connection))
    assert pids(standby.db, "dynamo http") == workers


def outlast_limit():
    """Lag is a matter of time alone."""
    time.sleep(LIMIT)


def assert_too_far_behind(table, reason="behind its primary"):
    health = table.endpoint.get("/standby")
    assert health.status == 503
    assert reason in health.body.decode()
    assert_turned_away(table.endpoint, table.get("a"), reason)


def test_lag(make_pair):
    original, table = make_pair(TIGHT, {"wal_retrieve_retry_interval": "50ms"})
    primary, standby = original.endpoint, table.endpoint
    for _ in range(3):  # with an idle primary
        outlast_limit()
        wait_until(lambda: standby.is_healthy("/standby"), 10)

    standby.db.sql("SELECT pg_wal_replay_pause()")
    wait_until(lambda: standby.db.value("SELECT pg_get_wal_replay_pause_state()") == "paused")
    outlast_limit()
    assert_too_far_behind(table)
    standby.db.sql("SELECT pg_wal_replay_resume()")
    standby.wait_until_healthy("/standby")

    # Its receiver now starts again and again, and it has replayed all that it has.
    primary.cluster.stop()
    outlast_limit()
    assert_too_far_behind(table)
    standby.cluster.restart()
    standby.db.close()
    standby.wait_until_healthy()
    assert_too_far_behind(table, "yet to catch up")
    with configured(standby, {"dynamo.http_max_standby_lag": 0}):
        assert standby.is_healthy("/standby")
        assert "Item" in succeed(standby, table.get("a"))

    primary.cluster.start()
    standby.wait_until_healthy("/standby")


class SlowLink:
    """Another socket for a cluster, whose messages take `delay` seconds to come through."""

    port = PORT + 1

    def __init__(self, cluster):
        self.delay = 0
        self._target = str(cluster.host / f".s.PGSQL.{PORT}")
        path = cluster.host / f".s.PGSQL.{self.port}"
        self._listener = socket.create_server(str(path), family=socket.AF_UNIX)
        path.chmod(0o777)  # in a private folder
        threading.Thread(target=self._relay, daemon=True).start()

    def _relay(self):
        with self._listener:
            client, _ = self._listener.accept()
        held = []
        with contextlib.suppress(OSError), client, socket.socket(socket.AF_UNIX) as server:
            server.connect(self._target)
            while True:
                for source in select.select([client, server], [], [], 0.01)[0]:
                    if not (data := source.recv(1 << 20)):
                        return
                    if source is client:
                        server.sendall(data)
                    else:
                        held.append((time.monotonic(), data))
                while held and held[0][0] + self.delay <= time.monotonic():
                    client.sendall(held.pop(0)[1])


def test_lag_counts_time_on_the_way(make_pair):
    original, table = make_pair(TIGHT)
    primary, standby = original.endpoint, table.endpoint
    link = SlowLink(primary.cluster)
    receiver = pids(standby.db, "walreceiver")
    conninfo = f"{primary.cluster.conninfo()} port={link.port}"
    with configured(standby, {"primary_conninfo": conninfo}):
        wait_until(lambda: pids(standby.db, "walreceiver") - receiver)
        outlast_limit()
        standby.wait_until_healthy("/standby")

        # Messages keep coming, and each is replayed at once.
        link.delay = 3 * LIMIT
        for pk in ("b", "c"):
            succeed(primary, original.put(pk))
            replay(primary.db, standby.db)
            assert_too_far_behind(table)
        link.delay = 0
        standby.wait_until_healthy("/standby")


def test_a_stalled_flusher_does_not_leave_lag_behind(make_pair):
    _, table = make_pair(TIGHT)
    with paused(pids(table.endpoint.db, "dynamo flusher")):
        outlast_limit()
        assert_too_far_behind(table)
        outlast_limit()
    wait_until(lambda: table.endpoint.is_healthy("/standby"), 10)


def test_recovery_conflicts(make_pair):
    settings = ONE_WORKER | {"dynamo.http_lock_timeout": "30s"}
    original, table = make_pair(settings, {"max_standby_streaming_delay": 0})
    primary, standby = original.endpoint, table.endpoint
    primary.db.sql(f"""
        CREATE TABLE pace AS SELECT 0 AS seconds;
        GRANT SELECT ON pace TO PUBLIC;
        ALTER TABLE {table.relation} ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
        CREATE POLICY slowly ON {table.relation}
            USING (pg_sleep((SELECT seconds FROM public.pace))::text = '')""")
    requests = reads(table, "a", consistent=False)
    asleep = """SELECT 1 FROM pg_stat_activity
                WHERE backend_type = 'dynamo executor' AND wait_event = 'PgSleep'"""

    def interrupted(request, conflict):
        primary.db.sql("UPDATE pace SET seconds = 600")
        replay(primary.db, standby.db)
        connection = begin(standby, request)
        wait_until(lambda: standby.db.sql(asleep))
        primary.db.sql("UPDATE pace SET seconds = 0")
        primary.db.sql(conflict)
        primary.db.sql("SELECT pg_switch_wal()")  # to flush it
        return connection

    worker = pids(standby.db, "dynamo http")
    for conflict in ("BEGIN; LOCK pace; COMMIT", "VACUUM pace"):
        assert finish(interrupted(requests["GetItem"], conflict)).json == {"Item": ITEM}

    # In a subtransaction, PostgreSQL ends the process.
    ended = finish(interrupted(requests["BatchExecuteStatement"], "BEGIN; LOCK pace; COMMIT"))
    assert ended.error == "InternalServerError"
    replay(primary.db, standby.db)
    assert succeed(standby, requests["GetItem"]) == {"Item": ITEM}
    assert pids(standby.db, "dynamo http") == worker
