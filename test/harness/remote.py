"""Foreign servers, and a proxy on loopback that makes one misbehave."""

import contextlib
import http.client
import ssl
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness.database import Database
from harness.endpoint import HOST, REGION, AccessKey, Request


def create_server(
    db: Database, name: str, url: str, key: AccessKey, role: str = "postgres", **options: str
) -> None:
    """A server that the role may use, with the key in its mapping."""
    more = "".join(f", {option} '{value}'" for option, value in options.items())
    db.sql(f"""
        CREATE SERVER {name} FOREIGN DATA WRAPPER dynamo
            OPTIONS (region '{REGION}', endpoint '{url}'{more});
        GRANT USAGE ON FOREIGN SERVER {name} TO {role};
        CREATE USER MAPPING FOR {role} SERVER {name}
            OPTIONS (access_key_id '{key.id}', secret_access_key '{key.secret}')
    """)


@dataclass
class Reply:
    """A Content-Length larger than the body makes the connection break."""

    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class Proxy:
    """Passes requests on unchanged, unless `intercept` gives a reply. `seen` lists them."""

    target: str
    url: str = ""
    intercept: Callable[[Request], Reply | None] = lambda _: None
    seen: list[Request] = field(default_factory=list)

    def forward(self, request: Request) -> Reply:
        address = self.target.removeprefix("http://")
        with contextlib.closing(http.client.HTTPConnection(address)) as connection:
            connection.request(request.method, request.path, request.body, request.headers)
            response = connection.getresponse()
            headers = {k: v for k, v in response.getheaders() if k != "Transfer-Encoding"}
            return Reply(response.status, response.read(), headers)


class ProxyServer(ThreadingHTTPServer):
    request_queue_size = 128  # a connection that does not fit in the queue waits a second


@contextlib.contextmanager
def running_proxy(target: str, tls: ssl.SSLContext | None = None) -> Iterator[Proxy]:
    proxy = Proxy(target)

    class Handler(BaseHTTPRequestHandler):
        def relay(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"] or 0))
            request = Request(dict(self.headers), body, self.command, self.path)
            proxy.seen.append(request)
            reply = proxy.intercept(request) or proxy.forward(request)
            with contextlib.suppress(ConnectionError):
                self.send_response_only(reply.status)
                for header in ({"Content-Length": f"{len(reply.body)}"} | reply.headers).items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(reply.body)

        do_DELETE = do_GET = do_HEAD = do_POST = do_PUT = relay

    with ProxyServer((HOST, 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        proxy.url = f"{'https' if tls else 'http'}://{HOST}:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield proxy
        finally:
            server.shutdown()
