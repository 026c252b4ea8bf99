"""A cluster that serves HTTP on loopback, and clients for it."""

import contextlib
import copy
import gzip
import http.client
import json
import os
import secrets
import socket
import ssl
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import boto3
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.credentials import Credentials

from cluster import Cluster
from harness.database import Database
from waiting import wait_until

HOST = "127.0.0.1"
REGION = "us-east-1"
TIMEOUT = 60

COMPRESSORS: dict[str, Callable[..., bytes]] = {"gzip": gzip.compress, "deflate": zlib.compress}
DECOMPRESSORS: dict[str, Callable[..., bytes]] = {
    "gzip": gzip.decompress,
    "deflate": zlib.decompress,
}

# Keeps the SDKs from the developer's own AWS settings, and from asking EC2 for some.
SDK_ISOLATION = {
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    "AWS_EC2_METADATA_DISABLED": "true",
    "no_proxy": "*",
}


def isolate_sdks() -> None:
    """Do so for this process and its children."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        del os.environ[name]
    os.environ.update(SDK_ISOLATION)


def free_port() -> int:
    """One below Linux's ephemeral range, so that no client takes it before a server does."""
    while True:
        port = 10000 + secrets.randbelow(22000)
        with contextlib.suppress(OSError), socket.create_server((HOST, port)):
            return port


@dataclass(frozen=True)
class AccessKey:
    """Temporary credentials also have a token."""

    id: str
    secret: str
    token: str | None = None


@dataclass
class Request:
    """A request as it will be sent. A test may alter any part."""

    headers: dict[str, str]
    body: bytes = b""
    method: str = "POST"
    path: str = "/"

    def __bytes__(self) -> bytes:
        """For a raw socket. Content-Length is added unless the headers frame the body."""
        framed = {"content-length", "transfer-encoding"} & {name.lower() for name in self.headers}
        headers = self.headers if framed else self.headers | {"Content-Length": f"{len(self.body)}"}
        lines = [f"{self.method} {self.path} HTTP/1.1", *map(": ".join, headers.items()), "", ""]
        return "\r\n".join(lines).encode("latin-1") + self.body


@dataclass(frozen=True)
class Response:
    """body holds the bytes that were sent, compressed or not."""

    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @classmethod
    def read(cls, connection: socket.socket) -> "Response":
        with contextlib.closing(http.client.HTTPResponse(connection)) as response:
            response.begin()
            return cls(response.status, response.headers, response.read())

    @property
    def json(self) -> Any:
        encoding = self.headers["Content-Encoding"]
        return json.loads(DECOMPRESSORS[encoding](self.body) if encoding else self.body)

    @property
    def error(self) -> str | None:
        """The exception's name, without its namespace."""
        return None if self.status == 200 else str(self.json["__type"]).rpartition("#")[2]

    @property
    def message(self) -> str:
        return str(self.json.get("message", self.json.get("Message", "")))


class Endpoint:
    """The endpoint of a running cluster. `key` belongs to `role`, which may create tables."""

    role = "app"

    def __init__(self, cluster: Cluster) -> None:
        """Install the extension in the database served, and wait for the workers."""
        isolate_sdks()
        self.cluster = cluster
        with contextlib.closing(Database(cluster)) as admin:
            self.port = int(admin.value("SHOW dynamo.http_port"))
            self.certificate: str = admin.value("SHOW dynamo.http_tls_certificate")
            self.db = Database(cluster, admin.value("SHOW dynamo.http_database"))
        self.url = f"{'https' if self.certificate else 'http'}://{HOST}:{self.port}"
        self._session = boto3.Session(region_name=REGION)
        self.db.sql("CREATE EXTENSION IF NOT EXISTS dynamo")
        self.key = self.create_role(self.role)
        self.wait_until_healthy()

    def on(self, standby: Cluster) -> "Endpoint":
        """The endpoint of a standby of this one's cluster, with the same keys. Close its db."""
        other = copy.copy(self)
        other.cluster = standby
        other.db = Database(standby, self.db.name)
        other.port = int(other.db.value("SHOW dynamo.http_port"))
        other.url = f"{self.url.rpartition(':')[0]}:{other.port}"
        other.wait_until_healthy()
        return other

    def create_key(self, role: str) -> AccessKey:
        return AccessKey(*self.db.sql("SELECT * FROM dynamo_create_access_key(%s)", role)[0])

    def create_role(self, role: str) -> AccessKey:
        """Make a role that may create tables, and a key for it."""
        self.db.sql(f"CREATE ROLE {role} LOGIN; GRANT CREATE ON SCHEMA dynamo TO {role}")
        return self.create_key(role)

    def get(self, path: str) -> Response:
        return self.send(Request({"Host": HOST}, method="GET", path=path))

    def is_healthy(self, path: str = "/") -> bool:
        try:
            return self.get(path).status == 200
        except ConnectionError:
            return False

    def wait_until_healthy(self, path: str = "/") -> None:
        wait_until(lambda: self.is_healthy(path))

    def client(self, key: AccessKey | None = None, service: str = "dynamodb", **config: Any) -> Any:
        """A boto3 client that never retries. config holds options of botocore's Config."""
        return self._session.client(service, **self._sdk_arguments(key, config))

    def resource(self, key: AccessKey | None = None, **config: Any) -> Any:
        return self._session.resource("dynamodb", **self._sdk_arguments(key, config))

    def environment(self, key: AccessKey | None = None) -> dict[str, str]:
        """An environment in which the AWS CLI and SDKs call this endpoint, and never retry."""
        key = key or self.key
        return os.environ | {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": key.id,
            "AWS_SECRET_ACCESS_KEY": key.secret,
            **({"AWS_SESSION_TOKEN": key.token} if key.token else {}),
            "AWS_REGION": REGION,
            "AWS_DEFAULT_REGION": REGION,
            "AWS_MAX_ATTEMPTS": "1",
        }

    def unsigned(
        self, operation: str, body: Any, headers: Mapping[str, str] | None = None
    ) -> Request:
        """A body that is not bytes goes as JSON. headers add to the usual ones, or replace them."""
        usual = {
            "Host": f"{HOST}:{self.port}",
            "Content-Type": "application/x-amz-json-1.0",
            "X-Amz-Target": f"DynamoDB_20120810.{operation}",
        }
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        return Request({**usual, **(headers or {})}, data)

    def sign(
        self,
        request: Request,
        key: AccessKey | None = None,
        region: str = REGION,
        service: str = "dynamodb",
    ) -> Request:
        """A copy that botocore has signed, with all its headers."""
        key = key or self.key
        signed = AWSRequest(request.method, self.url + request.path, request.headers, request.body)
        SigV4Auth(Credentials(key.id, key.secret, key.token), service, region).add_auth(signed)
        return Request(dict(signed.headers), request.body, request.method, request.path)

    def signed(
        self,
        operation: str,
        body: Any,
        headers: Mapping[str, str] | None = None,
        key: AccessKey | None = None,
    ) -> Request:
        return self.sign(self.unsigned(operation, body, headers), key)

    def connect(self, timeout: float = TIMEOUT) -> socket.socket:
        connection = socket.create_connection((HOST, self.port), timeout)
        if not self.certificate:
            return connection
        context = ssl.create_default_context(cafile=self.cluster.data / self.certificate)
        return context.wrap_socket(connection, server_hostname=HOST)

    def send(self, request: Request | bytes, connection: socket.socket | None = None) -> Response:
        """On a connection of its own, unless one is given."""
        with contextlib.nullcontext(connection) if connection else self.connect() as channel:
            channel.sendall(bytes(request))
            return Response.read(channel)

    def post(self, operation: str, body: Any, key: AccessKey | None = None) -> Response:
        return self.send(self.signed(operation, body, key=key))

    def call(self, operation: str, body: Any, key: AccessKey | None = None) -> Any:
        """The reply to a request that must succeed."""
        response = self.post(operation, body, key)
        assert response.status == 200, f"{operation}: {response.body!r}"
        return response.json

    def _sdk_arguments(self, key: AccessKey | None, config: Mapping[str, Any]) -> dict[str, Any]:
        key = key or self.key
        return {
            "endpoint_url": self.url,
            "aws_access_key_id": key.id,
            "aws_secret_access_key": key.secret,
            "aws_session_token": key.token,
            "verify": str(self.cluster.data / self.certificate) if self.certificate else None,
            "config": Config(**{"retries": {"total_max_attempts": 1}, **config}),
        }
