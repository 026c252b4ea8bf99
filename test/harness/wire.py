"""What the tests of the endpoint's protocol share."""

import contextlib
import select
import socket
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from cluster import Settings
from harness.database import Database
from harness.endpoint import AccessKey, Endpoint, Request, Response
from harness.tables import table_request
from harness.values import S, Value
from waiting import wait_until

# A body of so many bytes goes to an executor.
TOO_LONG_FOR_FAST_PATH = 20_000

# Requests and replies pass to and from an executor in pieces of this size.
PIECE_BYTES = 128 * 1024


@dataclass(frozen=True)
class WireTable:
    """A table whose key is the string pk. Its methods make signed requests, and send none."""

    endpoint: Endpoint
    name: str
    key: AccessKey | None = None

    @classmethod
    def create(cls, endpoint: Endpoint, name: str) -> "WireTable":
        endpoint.call("CreateTable", table_request(name, {"pk": "S"}))
        return cls(endpoint, name)

    @property
    def relation(self) -> str:
        return f'dynamo."{self.name}"'

    def signed_by(self, key: AccessKey) -> "WireTable":
        return replace(self, key=key)

    def request(self, operation: str, **members: Any) -> Request:
        return self.endpoint.signed(operation, {"TableName": self.name, **members}, key=self.key)

    def put(self, pk: str, **attributes: Value) -> Request:
        return self.request("PutItem", Item={"pk": S(pk), **attributes})

    def get(self, pk: str) -> Request:
        return self.request("GetItem", Key={"pk": S(pk)})

    def delete(self, pk: str) -> Request:
        return self.request("DeleteItem", Key={"pk": S(pk)})

    def increment(self, pk: str) -> Request:
        return self.request(
            "UpdateItem",
            Key={"pk": S(pk)},
            UpdateExpression="ADD n :one",
            ExpressionAttributeValues={":one": {"N": "1"}},
        )


def succeed(endpoint: Endpoint, request: Request, connection: socket.socket | None = None) -> Any:
    """The reply to a request that must succeed."""
    response = endpoint.send(request, connection)
    assert response.status == 200, response.body
    return response.json


def begin(endpoint: Endpoint, request: Request | bytes) -> socket.socket:
    """Send a request on a new connection, and leave the reply for finish()."""
    connection = endpoint.connect()
    connection.sendall(bytes(request))
    return connection


def finish(connection: socket.socket) -> Response:
    with connection:
        return Response.read(connection)


def has_input(connection: socket.socket, seconds: float = 0) -> bool:
    """Is there a reply to read, or the end of the stream?"""
    poll = select.poll()
    poll.register(connection, select.POLLIN)
    return bool(poll.poll(seconds * 1000))


def is_closed(connection: socket.socket, seconds: float = 0) -> bool:
    try:
        return has_input(connection, seconds) and connection.recv(1, socket.MSG_PEEK) == b""
    except ConnectionError:
        return True


def reload_settings(endpoint: Endpoint) -> None:
    """A backend inherits the new time only once the postmaster has signalled every worker."""

    def loaded_at() -> Any:
        with contextlib.closing(Database(endpoint.cluster)) as fresh:
            return fresh.value("SELECT pg_conf_load_time()")

    before = loaded_at()
    endpoint.db.sql("SELECT pg_reload_conf()")
    wait_until(lambda: loaded_at() > before)


@contextlib.contextmanager
def configured(endpoint: Endpoint, settings: Settings) -> Iterator[None]:
    """Change settings that need no restart, for the length of the block."""
    try:
        for name, value in settings.items():
            endpoint.db.sql(f"ALTER SYSTEM SET {name} = '{value}'")
        reload_settings(endpoint)
        yield
    finally:
        for name in settings:
            endpoint.db.sql(f"ALTER SYSTEM RESET {name}")
        reload_settings(endpoint)
