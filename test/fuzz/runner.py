"""Sends generators' requests to an endpoint of their own, and judges the replies."""

import contextlib
import random
import socket
import zlib
from collections import Counter, defaultdict

from cluster import Settings, stream_settings
from fuzz import filters, sts
from fuzz.generators import GENERATORS, Case
from harness.damage import BODY, KEY
from harness.endpoint import Endpoint, Request
from harness.sts import StsReply
from harness.tables import table_request

SETTINGS: Settings = {
    **stream_settings(),
    "dynamo.http_workers": 1,
    "dynamo.http_client_timeout": "5s",
    "dynamo.http_cors_origins": "http://localhost",
}

CHANGES_OF_TABLES = ("CreateTable", "DeleteTable", "UpdateTable")
READS = ("Get", "BatchGet", "Query", "Scan", "Describe", "List")


class Fuzzer:
    """For an endpoint with SETTINGS. A case depends only on its generator and number."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.outcomes: dict[str, Counter[str]] = defaultdict(Counter)
        self._first_worker = self._worker()
        self._reset_tables()
        sts.prepare(endpoint)
        filters.prepare(endpoint)

    def run(self, name: str, number: int) -> None:
        case = GENERATORS[name](random.Random(f"{name} {number}"), self.endpoint)
        if isinstance(case, str):
            self.outcomes[name][case] += 1
            return
        try:
            self.outcomes[name][self._send(case)] += 1
            assert self._worker() == self._first_worker, "the worker has ended"
        except Exception as error:
            error.add_note(f"case {number} of {name}: {bytes(case.request)[:3000]!r}")
            raise

    def _worker(self) -> int:
        query = "SELECT pid FROM pg_stat_activity WHERE backend_type = 'dynamo http'"
        return int(self.endpoint.db.value(query))

    def _send(self, case: Case) -> str:
        if isinstance(case.request, bytes):
            return self._send_bytes(case.request)
        response = self.endpoint.send(case.request)
        assert int(response.headers["x-amz-crc32"]) == zlib.crc32(response.body)
        assert case.may_succeed or response.status != 200, "the request was served"
        if "X-Amz-Target" not in case.request.headers:
            return self._judge_sts(StsReply(response))
        assert response.status in (200, 400), response.body
        assert isinstance(response.json, dict)
        if response.error:
            assert response.message, response.body
            return response.error
        self._undo(case.request)
        return "ok"

    def _judge_sts(self, reply: StsReply) -> str:
        """Reading an element fails unless the reply is well-formed XML."""
        assert reply.response.status in (200, 400, 403), reply.response.body
        assert reply["Message" if reply.error else "SessionToken"]
        return reply.error or "ok"

    def _send_bytes(self, data: bytes) -> str:
        """The server must close the connection once we have, whatever it answers."""
        reply = b""
        with self.endpoint.connect() as connection:
            with contextlib.suppress(OSError):
                connection.sendall(data)
                # libmicrohttpd can miss an end that comes with the data, until the timeout.
                self.endpoint.is_healthy()
                connection.shutdown(socket.SHUT_WR)
            with contextlib.suppress(ConnectionError):
                while received := connection.recv(65536):
                    reply += received
        return reply[9:12].decode() or "closed"

    def _undo(self, request: Request) -> None:
        operation = request.headers["X-Amz-Target"].partition(".")[2]
        if operation in CHANGES_OF_TABLES:
            self._reset_tables()
        elif not operation.startswith(READS):
            self._reset_items()

    def _reset_tables(self) -> None:
        for name in self.endpoint.call("ListTables", {})["TableNames"]:
            if name == filters.TABLE:
                continue
            table = self.endpoint.call("DescribeTable", {"TableName": name})["Table"]
            if table.get("DeletionProtectionEnabled"):
                change = {"TableName": name, "DeletionProtectionEnabled": False}
                self.endpoint.call("UpdateTable", change)
        query = (
            "SELECT oid::regclass::text FROM pg_class WHERE relnamespace = 'dynamo'::regnamespace"
        )
        query += " AND relkind = 'p' AND relname <> %s"
        for (relation,) in self.endpoint.db.sql(query, filters.TABLE):
            self.endpoint.db.sql(f"DROP TABLE {relation}")
        self.endpoint.call("CreateTable", table_request("Fuzzed", {"pk": "S", "sk": "N"}))
        self._reset_items()

    def _reset_items(self) -> None:
        self.endpoint.db.sql('DELETE FROM dynamo."Fuzzed"')
        self.endpoint.call("PutItem", {"TableName": "Fuzzed", "Item": KEY | BODY})
