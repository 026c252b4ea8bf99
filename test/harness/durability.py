"""What the tests of durability share."""

import socket

from cluster import Settings
from harness.endpoint import Endpoint, Request
from harness.wire import begin
from waiting import wait_until

# Nothing else writes the WAL out, so an asynchronous commit stays in the server's memory.
LAZY_WAL: Settings = {
    "synchronous_commit": "off",
    "wal_writer_delay": "10s",
    "bgwriter_lru_maxpages": 0,
    "autovacuum": "off",
}


def crash(endpoint: Endpoint) -> None:
    endpoint.cluster.kill()
    endpoint.db.close()


def recover(endpoint: Endpoint) -> None:
    endpoint.cluster.start()
    endpoint.wait_until_healthy()


def begin_write(endpoint: Endpoint, request: Request) -> socket.socket:
    """Send a write, and wait until it has committed. Reading its item would make it durable."""
    charged = "SELECT sum(write_units) FROM dynamo_stat_capacity"
    before = endpoint.db.value(charged)
    connection = begin(endpoint, request)
    wait_until(lambda: endpoint.db.value(charged) > before)
    return connection
