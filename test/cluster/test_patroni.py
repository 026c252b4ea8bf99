"""Failovers under Patroni, as a client of HAProxy sees them. The tests share one cluster."""

import base64
import contextlib
import http.client
import itertools
import json
import signal
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import boto3
import psycopg
import pytest
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from daemon import freeze, send
from harness import Database, wait_until
from harness.endpoint import REGION, isolate_sdks
from harness.errors import refused
from harness.failover import assert_work_gets_done, pile_up_work
from harness.streams import specification
from harness.tables import Table, table_request
from harness.values import N
from trio import ETCD_PORT, temporary_trio

pytestmark = pytest.mark.timeout(400)

WRITERS = 3
FAILURES = (BotoCoreError, ClientError)
STANDBY_NAMES = "current_setting('synchronous_standby_names')"


@pytest.fixture(scope="module")
def running_trio():
    isolate_sdks()
    with temporary_trio() as trio:
        yield trio


@pytest.fixture
def trio(running_trio):
    running_trio.wait_until_healthy()
    yield running_trio
    for node in running_trio.nodes:
        node.resume()
        node.start()
        assert node.server.new_crashes() == []


def connect(trio, url=None, service="dynamodb", **config):
    """A client that does not retry."""
    key, secret = trio.access_key()
    session = boto3.Session(key, secret, region_name=REGION)
    config = Config(retries={"total_max_attempts": 1}, **config)
    return session.client(service, endpoint_url=url or trio.primary_url, config=config)


def database(node):
    return contextlib.closing(Database(node.server))


def standbys(trio):
    leader = trio.leader()
    return [node for node in trio.nodes if node is not leader]


def create_streamed(client, name):
    request = table_request(name, {"id": "N"}, StreamSpecification=specification())
    return client.create_table(**request)["TableDescription"]["LatestStreamArn"]


def persist(call, **request):
    """Repeat a request until it succeeds, and return its reply."""

    def attempt():
        with contextlib.suppress(*FAILURES):
            return call(**request)

    return wait_until(attempt, 90, 0.1)


class Consumer:
    """Holds one chain of iterators, whichever node serves it."""

    def __init__(self, trio, arn):
        self.client = connect(trio, service="dynamodbstreams")
        [shard] = self.client.describe_stream(StreamArn=arn)["StreamDescription"]["Shards"]
        self.iterator = self.client.get_shard_iterator(
            StreamArn=arn, ShardId=shard["ShardId"], ShardIteratorType="TRIM_HORIZON"
        )["ShardIterator"]
        self.records = []

    def read(self):
        """The ids so far."""
        page = self.client.get_records(ShardIterator=self.iterator)
        self.iterator = page["NextShardIterator"]
        self.records += [record["dynamodb"] for record in page["Records"]]
        return [int(record["Keys"]["id"]["N"]) for record in self.records]

    def assert_has_once(self, ids):
        wait_until(lambda: set(self.read()) >= set(ids))
        assert sorted(self.read()) == sorted(ids)
        numbers = [int(record["SequenceNumber"]) for record in self.records]
        assert numbers == list(range(numbers[0], numbers[0] + len(ids)))


@contextlib.contextmanager
def writing(client, table):
    """Put new items, each until it is acknowledged. Gives their ids, with the times of that."""
    numbers, written, done = itertools.count(), {}, threading.Event()

    def write():
        while not done.wait(0.005):
            number = next(numbers)
            persist(client.put_item, TableName=table, Item={"id": N(number)})
            written[number] = time.monotonic()

    with ThreadPoolExecutor(WRITERS) as pool:
        writers = [pool.submit(write) for _ in range(WRITERS)]
        try:
            yield written
        finally:
            done.set()
        for writer in writers:
            writer.result()


def wait_for_more(written):
    goal = len(written) + 100
    wait_until(lambda: len(written) > goal, 90)


def etcd_call(trio, method, key):
    """Call a method of etcd's on one of Patroni's keys."""
    context = ssl.create_default_context(cafile=trio.certificate)
    context.load_cert_chain(trio.certificate, trio.key)
    etcd = http.client.HTTPSConnection(trio.nodes[0].place.address, ETCD_PORT, context=context)
    with contextlib.closing(etcd):
        encoded = base64.b64encode(f"/service/dynamo/{key}".encode()).decode()
        etcd.request("POST", f"/v3/kv/{method}", json.dumps({"key": encoded}))
        return json.load(etcd.getresponse())


def lease_holder(trio):
    found = etcd_call(trio, "range", "leader").get("kvs")
    return found and base64.b64decode(found[0]["value"]).decode()


def test_the_slot_moves_on_every_node_without_a_stream(trio):
    with database(trio.leader()) as db:
        start = db.value("SELECT pg_current_wal_lsn()")
        passed = f"restart_lsn > '{start}' FROM pg_replication_slots WHERE slot_name = 'dynamo_5'"

        def moved():
            db.sql("SELECT pg_logical_emit_message(true, 'filler', repeat('x', 1100000))")
            return all(node.holds(passed) for node in trio.nodes)

        wait_until(moved, 60, 1)


def test_routes(trio):
    client = connect(trio)
    client.create_table(**table_request("Routed", {"id": "N"}))
    client.put_item(TableName="Routed", Item={"id": N(1)})
    reader = connect(trio, trio.standby_url)
    wait_until(lambda: "Item" in persist(reader.get_item, TableName="Routed", Key={"id": N(1)}))
    with pytest.raises(ClientError, match="ServiceUnavailable"):
        reader.put_item(TableName="Routed", Item={"id": N(2)})
    with psycopg.connect(trio.conninfo()) as connection:
        assert connection.execute("SELECT pg_is_in_recovery()").fetchall() == [(False,)]


def test_strangers_are_kept_out(trio):
    with pytest.raises(psycopg.OperationalError, match="password"):
        psycopg.connect(trio.conninfo(), password="wrong")
    no_certificate = ssl.create_default_context(cafile=trio.certificate)
    address = trio.nodes[0].place.address
    etcd = http.client.HTTPSConnection(address, ETCD_PORT, context=no_certificate)
    with contextlib.closing(etcd), pytest.raises((ssl.SSLError, ConnectionError)):
        etcd.request("GET", "/version")
        etcd.getresponse()


def test_a_stream_enabled_just_before_a_failover(trio):
    client = connect(trio)
    leader = trio.leader()
    consumer = Consumer(trio, create_streamed(client, "Fresh"))
    client.put_item(TableName="Fresh", Item={"id": N(1)})
    leader.kill()
    persist(client.put_item, TableName="Fresh", Item={"id": N(2)})
    consumer.assert_has_once([1, 2])


def test_every_worker_carries_on(trio, server_folder):
    leader = trio.leader()
    with database(leader) as db:
        job = pile_up_work(db, server_folder)
        leader.kill()
    with database(trio.leader()) as db:
        assert_work_gets_done(db, job)


def test_a_stream_through_failovers_under_load(trio):
    """The second leader is paused, and wakes to find itself deposed."""
    client = connect(trio)
    consumer = Consumer(trio, create_streamed(client, "Busy"))
    with writing(client, "Busy") as written:
        for fault, repair in [("kill", "start"), ("pause", "resume"), ("kill", "start")]:
            wait_for_more(written)
            consumer.read()
            leader = trio.leader()
            lost_at = time.monotonic()
            getattr(leader, fault)()
            late_replies = time.monotonic() + 1
            wait_for_more(written)
            resumed_at = min(at for at in list(written.values()) if at > late_replies)
            print(f"\n{fault}: writing again after {resumed_at - lost_at:.1f} s")
            getattr(leader, repair)()
            trio.wait_until_healthy()
            assert trio.leader() is not leader

    consumer.assert_has_once(list(written))
    for node in trio.nodes:
        complete = f'count(*) = {len(written)} FROM dynamo."Busy"'
        wait_until(lambda node=node, complete=complete: node.holds(complete))


def test_a_leader_alone_acknowledges_nothing(trio):
    client = connect(trio)
    consumer = Consumer(trio, create_streamed(client, "Alone"))
    client.put_item(TableName="Alone", Item={"id": N(1)})
    leader, others = trio.leader(), standbys(trio)
    direct = connect(trio, leader.url, read_timeout=3)
    for node in others:
        node.kill()

    # Patroni has seen them go, and could have fallen back to asynchronous commits.
    wait_until(lambda: leader.holds(f"{STANDBY_NAMES} = 'ANY 1 (*)'"), 60, 0.2)
    with pytest.raises(FAILURES):
        direct.put_item(TableName="Alone", Item={"id": N(2)})
    with database(leader) as db, refused("standbys have not confirmed", "ZD906"):
        db.sql('SELECT count(*) FROM dynamo."Alone"')
    assert leader.holds("count(*) < 2 FROM dynamo_stream_records('Alone')")

    leader.kill()
    leader.start()
    wait_until(lambda: leader.holds("NOT pg_is_in_recovery()"), 60, 0.2)
    assert leader.holds(f"{STANDBY_NAMES} <> ''")

    for node in others:
        node.start()
    persist(client.put_item, TableName="Alone", Item={"id": N(3)})
    consumer.assert_has_once([1, 2, 3])


def test_what_only_the_old_leader_had_is_rewound(trio):
    client = connect(trio)
    consumer = Consumer(trio, create_streamed(client, "Forked"))
    client.put_item(TableName="Forked", Item={"id": N(1)})
    leader = trio.leader()
    with database(leader) as db:
        senders = [pid for [pid] in db.sql("SELECT pid FROM pg_stat_replication")]
        freeze(senders)
        db.sql("SET synchronous_commit = local")
        Table(db.connection, "Forked", ("id",)).put({"id": N(2)})
        leader.kill()
    persist(client.put_item, TableName="Forked", Item={"id": N(3)})

    patroni_log = leader.folder / "patroni.log"
    seen = len(patroni_log.read_text())
    leader.start()
    trio.wait_until_healthy()
    assert "pg_rewind exit code=0" in patroni_log.read_text()[seen:]
    assert leader.holds("""array_agg(pk ORDER BY pk) = '{1,3}' FROM dynamo."Forked" """)
    consumer.assert_has_once([1, 3])


@pytest.mark.parametrize("patroni", ["blocked", "restarted"])
def test_a_replaced_leader_does_not_take_a_vanished_key(trio, patroni):
    """A blocked Patroni wakes with what it last read. The other reads etcd afresh."""
    client, name = connect(trio), f"Vanished-{patroni}"
    client.create_table(**table_request(name, {"id": "N"}))
    old = trio.leader()
    with contextlib.ExitStack() as frozen_successor:
        with contextlib.ExitStack() as frozen_server:
            frozen_server.callback(send, old.freeze_server(), signal.SIGCONT)
            if patroni == "restarted":
                old.patroni.end(signal.SIGKILL)
            wait_until(lambda: lease_holder(trio) not in (None, old.name), 60, 0.2)
            [new] = [node for node in trio.nodes if node.name == lease_holder(trio)]
            persist(client.put_item, TableName=name, Item={"id": N(1)})
            wait_until(lambda: etcd_call(trio, "range", "history").get("kvs"))

            frozen_successor.callback(send, freeze(new.patroni.pids()), signal.SIGCONT)
            etcd_call(trio, "deleterange", "history")
            assert etcd_call(trio, "deleterange", "leader")["deleted"]
        old.start()
        wait_until(lambda: lease_holder(trio) or old.holds("pg_is_in_recovery()"), 60, 0.2)
        assert lease_holder(trio) != old.name

    trio.wait_until_healthy()
    assert "Item" in persist(client.get_item, TableName=name, Key={"id": N(1)}, ConsistentRead=True)
