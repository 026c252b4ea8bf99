"""Sources to migrate from, and the calls that move a table."""

import contextlib
import json
import socket
import subprocess
import sys
from collections.abc import Iterator
from typing import Any

import boto3

from harness.database import Database
from harness.endpoint import HOST, REGION, AccessKey, Request, free_port
from harness.imports import JobResult, wait_for_job
from harness.remote import Reply
from harness.tables import Table
from harness.values import Item
from waiting import wait_until

MOTO_KEY = AccessKey("testing", "testing")


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


@contextlib.contextmanager
def running_moto() -> Iterator[str]:
    """Gives the URL of moto's server."""
    port = free_port()
    command = [sys.executable, "-m", "moto.server", "-H", HOST, "-p", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(lambda: is_listening(port))
            yield f"http://{HOST}:{port}"
        finally:
            server.kill()


def moto_client(url: str) -> Any:
    return boto3.client(
        "dynamodb",
        endpoint_url=url,
        region_name=REGION,
        aws_access_key_id=MOTO_KEY.id,
        aws_secret_access_key=MOTO_KEY.secret,
    )


def named(options: dict[str, Any]) -> str:
    return "".join(f", {name} => %s" for name in options)


def migrate(db: Database, table: str, **options: Any) -> int:
    """From the server called source. Returns the job's id."""
    query = f"SELECT job_id FROM dynamo_migrate(%s, 'source'{named(options)})"
    return int(db.value(query, table, *options.values()))


def compare(db: Database, table: str, **options: Any) -> list[Any]:
    query = f"SELECT * FROM dynamo_compare(%s, 'source'{named(options)}) ORDER BY difference, key"
    return db.sql(query, table, *options.values())


def cut_over(db: Database, job_id: int) -> JobResult:
    db.sql("SELECT dynamo_cut_over(%s, quiet_seconds => 0)", job_id)
    return ended(db, job_id)


def operation_of(request: Request) -> str:
    return request.headers["x-amz-target"].split(".")[1]


def refusal(exception: str) -> Reply:
    return Reply(400, json.dumps({"__type": f"package#{exception}", "message": "no"}).encode())


def shown(db: Database, job_id: int, column: str) -> Any:
    """An expression over the job's row of dynamo_jobs. The job must not have failed."""
    query = f"SELECT status, error, {column} FROM dynamo_jobs WHERE job_id = %s"
    [(status, error, value)] = db.sql(query, job_id)
    assert status != "FAILED", error
    return value


def detail(db: Database, job_id: int, name: str) -> Any:
    return shown(db, job_id, "details").get(name)


def wait_until_following(db: Database, job_id: int) -> None:
    wait_until(lambda: detail(db, job_id, "phase") == "following")


def ended(db: Database, job_id: int) -> JobResult:
    """Like wait_for_job(), with a limit on the wait."""
    query = "SELECT status <> 'RUNNING' FROM dynamo_jobs WHERE job_id = %s"
    wait_until(lambda: db.value(query, job_id), timeout=60, interval=0.02)
    return wait_for_job(db.connection, job_id)


def items_here(db: Database, table: str) -> dict[str, Item]:
    """By their key, a string called id."""
    return {item["id"]["S"]: item for item in Table(db.connection, table, ("id",)).scan()}
