"""Under Patroni's settings, only a server that can be promoted confirms a write."""

import contextlib
import subprocess

from harness import wait_until
from harness.wire import WireTable, configured, succeed

PATRONI = {"dynamo.permanent_slot": "on", "synchronous_commit": "local"}
LEADER_ALONE = {"synchronous_standby_names": "*", "dynamo.http_request_timeout": "500ms"}
COUNTED = """SELECT sync_priority > 0 FROM pg_stat_replication
             WHERE state = 'streaming' AND application_name = %s"""


@contextlib.contextmanager
def running(endpoint, *command):
    environment = endpoint.cluster.environment(endpoint.db.name)
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as client:
        try:
            yield
        finally:
            client.terminate()


def test_a_client_that_is_no_standby_confirms_nothing(make_endpoint, make_cluster, tmp_path):
    endpoint = make_endpoint(PATRONI)
    table = WireTable.create(endpoint, "Things")
    endpoint.db.sql("SELECT pg_create_logical_replication_slot('feed', 'test_decoding')")
    subscriber = "pg_recvlogical", "--dbname=postgres", "--slot=feed", "--start", "--file=-"
    archiver = "pg_receivewal", f"--directory={tmp_path}", "--synchronous"

    def is_counted(name):
        [[counted]] = wait_until(lambda: endpoint.db.sql(COUNTED, name))
        return counted

    with configured(endpoint, LEADER_ALONE):
        with running(endpoint, *archiver):
            counted = is_counted("pg_receivewal")
            assert (endpoint.send(table.put("alone")).status, counted) == (500, False)
        with running(endpoint, *subscriber):
            assert not is_counted("pg_recvlogical")

        make_cluster(standby_of=endpoint.cluster)
        wait_until(lambda: endpoint.send(table.put("with a standby")).error is None)

    with (
        configured(endpoint, {"synchronous_standby_names": "pg_receivewal"}),
        running(endpoint, *archiver),
    ):
        succeed(endpoint, table.put("with a client that is listed by name"))
