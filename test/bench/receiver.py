"""A subscriber on loopback for URLs and Lambdas alike, which takes many calls at once."""

import contextlib
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

from harness.endpoint import HOST


class Batch(NamedTuple):
    arrived: float
    records: int


class Receiver(ThreadingHTTPServer):
    """Accepts each batch after the delay, in seconds. It counts records without parsing them."""

    request_queue_size = 128

    def __init__(self, delay: float) -> None:
        super().__init__((HOST, 0), Handler)
        self.url = f"http://{HOST}:{self.server_port}"
        self.delay = delay
        self.batches: list[Batch] = []
        self.closing = threading.Event()


class Handler(BaseHTTPRequestHandler):
    server: Receiver
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.batches.append(Batch(time.time(), body.count(b'"eventID"')))
        self.server.closing.wait(self.server.delay)
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nnull")

    def log_message(self, *_: Any) -> None:
        pass


@contextlib.contextmanager
def running_receiver(delay: float) -> Iterator[Receiver]:
    with Receiver(delay) as receiver:
        threading.Thread(target=receiver.serve_forever, args=[0.01]).start()
        try:
            yield receiver
        finally:
            receiver.closing.set()
            receiver.shutdown()
