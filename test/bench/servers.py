"""The servers that HTTP benchmarks drive: our endpoint, Dynoxide, and any other by URL."""

import contextlib
import hashlib
import hmac
import http.client
import json
import os
import resource
import socket
import ssl
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from cluster import CHECKOUT, LOCAL
from harness import Database, wait_until
from harness.endpoint import HOST, REGION, TIMEOUT, AccessKey, Endpoint, Request, free_port

DYNOXIDE = CHECKOUT / "build/dynoxide/node_modules/@dynoxide/linux-x64/dynoxide"
DUMMY_KEY = AccessKey("bench", "bench")
COMPACT_JSON = json.JSONEncoder(separators=(",", ":"), check_circular=False)


@cache
def signing_key(secret: str, scope: str) -> bytes:
    key = f"AWS4{secret}".encode()
    for part in scope.split("/"):
        key = hmac.digest(key, part.encode(), "sha256")
    return key


def encoded(body: Any) -> bytes:
    """A body that is not bytes goes as JSON."""
    return body if isinstance(body, bytes) else COMPACT_JSON.encode(body).encode()


@dataclass(frozen=True)
class Server:
    """pid is its first process, if we started it. certificate is one to trust, if it speaks TLS."""

    name: str
    url: str
    key: AccessKey
    pid: int | None = None
    certificate: Path | None = None

    def signed(self, operation: str, body: Any, key: AccessKey | None = None) -> Request:
        """botocore would take minutes over a pool."""
        key = key or self.key
        data = encoded(body)
        now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        headers = {  # in the signature's order
            "content-type": "application/x-amz-json-1.0",
            "host": urlsplit(self.url).netloc,
            "x-amz-date": now,
            **({"x-amz-security-token": key.token} if key.token else {}),
            "x-amz-target": f"DynamoDB_20120810.{operation}",
        }
        names = ";".join(headers)
        lines = "".join(f"{name}:{value}\n" for name, value in headers.items())
        canonical = f"POST\n/\n\n{lines}\n{names}\n{hashlib.sha256(data).hexdigest()}"
        scope = f"{now[:8]}/{REGION}/dynamodb/aws4_request"
        text = f"AWS4-HMAC-SHA256\n{now}\n{scope}\n{hashlib.sha256(canonical.encode()).hexdigest()}"
        signature = hmac.digest(signing_key(key.secret, scope), text.encode(), "sha256")
        headers["authorization"] = (
            f"AWS4-HMAC-SHA256 Credential={key.id}/{scope}, "
            f"SignedHeaders={names}, Signature={signature.hex()}"
        )
        return Request(headers, data)

    def call(self, operation: str, body: Any) -> Any:
        """The reply to a request that must succeed."""
        request = self.signed(operation, body)
        with contextlib.closing(self._http_connection()) as connection:
            connection.request(request.method, request.path, request.body, request.headers)
            response = connection.getresponse()
            reply = response.read()
        if response.status != 200:
            raise RuntimeError(f"{self.name} answered {operation} with {response.status} {reply!r}")
        return json.loads(reply)

    def connect(self) -> socket.socket:
        """A connection without TLS."""
        url = urlsplit(self.url)
        connection = socket.create_connection((url.hostname, url.port or 80), TIMEOUT)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection

    def is_up(self) -> bool:
        with contextlib.suppress(ConnectionError):
            return "TableNames" in self.call("ListTables", {})
        return False

    def _http_connection(self) -> http.client.HTTPConnection:
        url = urlsplit(self.url)
        if url.scheme != "https":
            return http.client.HTTPConnection(url.netloc, timeout=TIMEOUT)
        context = ssl.create_default_context(cafile=self.certificate)
        return http.client.HTTPSConnection(url.netloc, timeout=TIMEOUT, context=context)


def allow_many_connections() -> None:
    """Raise the limit on open files, for this process and the servers that it goes on to start."""
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))


def open_endpoint(db: Database) -> Endpoint:
    """Restart an area's cluster with its endpoint on."""
    db.close()
    db.cluster.configure({"dynamo.http_port": free_port()})
    db.cluster.restart()
    endpoint = Endpoint(db.cluster)
    wait_for_workers(db)
    return endpoint


def wait_for_workers(db: Database) -> None:
    wait_until(lambda: len(worker_pids(db)) == int(db.value("SHOW dynamo.http_workers")))


def worker_pids(db: Database) -> set[int]:
    rows = db.sql("SELECT pid FROM pg_stat_activity WHERE backend_type = 'dynamo http'")
    return {pid for [pid] in rows}


def executor_pids(db: Database) -> set[int]:
    rows = db.sql("SELECT pid FROM pg_stat_activity WHERE backend_type = 'dynamo executor'")
    return {pid for [pid] in rows}


def requests_counted(db: Database, operation: str) -> int:
    query = "SELECT coalesce(sum(requests), 0) FROM dynamo_stat_requests WHERE operation = %s"
    return int(db.value(query, operation))


def our_server(endpoint: Endpoint) -> Server:
    postmaster = endpoint.cluster.postmaster()
    certificate = endpoint.cluster.data / endpoint.certificate if endpoint.certificate else None
    return Server("dynamo", endpoint.url, endpoint.key, postmaster, certificate)


@contextlib.contextmanager
def dynoxide() -> Iterator[Server]:
    """Dynoxide, with a database file on the same disk as our clusters."""
    if not DYNOXIDE.exists():
        raise RuntimeError("Dynoxide is missing: `tools/setup bench` installs it, on x86-64")
    port = free_port()
    with (
        tempfile.TemporaryDirectory(prefix="dynoxide-", dir=LOCAL) as folder,
        subprocess.Popen(
            [DYNOXIDE, "serve", f"--host={HOST}", f"--port={port}", f"--db-path={folder}/data"],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        ) as process,
    ):
        try:
            server = Server("Dynoxide", f"http://{HOST}:{port}", DUMMY_KEY, process.pid)
            wait_until(server.is_up)
            yield server
        finally:
            process.kill()


def peer(url: str) -> Server:
    """One that checks signatures gets its key from PEER_KEY."""
    key = os.environ.get("PEER_KEY")
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.netloc or parts.path not in ("", "/"):
        raise ValueError(f"PEER must be like http://127.0.0.1:8000, not {url}")
    if key and ":" not in key:
        raise ValueError("PEER_KEY must be ID:SECRET")
    return Server(parts.netloc, url, AccessKey(*key.split(":", 1)) if key else DUMMY_KEY)
