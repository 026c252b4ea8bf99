"""What the tests of standbys and of the quorum share."""

import contextlib
import os
import signal
from collections.abc import Iterable, Iterator
from pathlib import Path

from cluster import Cluster
from harness.database import Database
from harness.endpoint import Request
from harness.transactions import Actions
from harness.values import S
from harness.wire import WireTable
from waiting import wait_until


def replay(primary: Database, standby: Database) -> None:
    """Wait until the standby has replayed all that the primary has flushed."""
    position = primary.value("SELECT pg_current_wal_flush_lsn()")
    wait_until(lambda: standby.value("SELECT pg_last_wal_replay_lsn() >= %s", position))


def pids(db: Database, name: str) -> set[int]:
    """The name is a backend_type, or for a worker of the pool its application_name."""
    query = "SELECT pid FROM pg_stat_activity WHERE %s IN (backend_type, application_name)"
    return {pid for (pid,) in db.sql(query, name)}


def all_pids(cluster: Cluster) -> list[int]:
    postmaster = cluster.postmaster()
    children = Path(f"/proc/{postmaster}/task/{postmaster}/children").read_text().split()
    return [postmaster, *map(int, children)]


@contextlib.contextmanager
def paused(processes: Iterable[int]) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        for pid in processes:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGSTOP)
                stack.callback(os.kill, pid, signal.SIGCONT)
        yield


def reads(table: WireTable, pk: str, *, consistent: bool) -> dict[str, Request]:
    """Each way to read an item that has ConsistentRead."""
    flag = {"ConsistentRead": consistent}
    key = {"pk": S(pk)}
    select = {"Statement": f"/* read */ select * FROM {table.name} WHERE pk = '{pk}'", **flag}
    by_key = {"KeyConditionExpression": "pk = :p", "ExpressionAttributeValues": {":p": S(pk)}}
    bodies = {
        "GetItem": {"TableName": table.name, "Key": key, **flag},
        "Query": {"TableName": table.name, **by_key, **flag},
        "Scan": {"TableName": table.name, **flag},
        "BatchGetItem": {"RequestItems": {table.name: {"Keys": [key], **flag}}},
        "ExecuteStatement": select,
        "BatchExecuteStatement": {"Statements": [select | {"ConsistentRead": False}, select]},
    }
    return {name: table.endpoint.signed(name, body) for name, body in bodies.items()}


def strong_reads(table: WireTable, pk: str) -> dict[str, Request]:
    select = {"Statement": f"SELECT * FROM {table.name} WHERE pk = '{pk}'"}
    bodies = {
        "TransactGetItems": {"TransactItems": [Actions(table.name).get(pk)]},
        "ExecuteTransaction": {"TransactStatements": [select]},
    }
    transactions = {name: table.endpoint.signed(name, body) for name, body in bodies.items()}
    return reads(table, pk, consistent=True) | transactions
