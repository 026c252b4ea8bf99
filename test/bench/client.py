"""One client that sends requests one after another, and never retries."""

import http.client
import re
from typing import Any, Self

from bench.servers import Server
from harness.endpoint import Response


class Failed(Exception):
    """A request did not do what was meant. An area reports that as a miss."""


class Client:
    """It has one connection. Requests are prepared beforehand, so sending takes little CPU."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._socket = server.connect()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._socket.close()

    def prepare(self, operation: str, body: Any) -> bytes:
        return bytes(self._server.signed(operation, body))

    def send(self, request: bytes, expected: bytes = b"") -> None:
        """The request must succeed, with a reply in which the pattern `expected` is found."""
        try:
            self._socket.sendall(request)
            response = Response.read(self._socket)
        except (OSError, http.client.HTTPException) as error:
            raise Failed(f"no reply: {error!r}") from error
        if response.error:
            raise Failed(response.error)
        if not re.search(expected, response.body):
            raise Failed(f"an unexpected reply: {response.body[:200]!r}")
