"""What the tests of subscriptions share. Their table is Orders."""

import contextlib
import json
import threading
import uuid
from collections.abc import Iterable, Iterator
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from harness import wait_until
from harness.database import Connection, Database
from harness.endpoint import Request
from harness.streams import streamed_table
from harness.tables import Table

KEEP = """
    CREATE TABLE seen (n serial, id text, who name DEFAULT current_user);
    GRANT ALL ON seen, seen_n_seq TO PUBLIC;
    CREATE FUNCTION keep(event jsonb) RETURNS void LANGUAGE sql AS $$
        INSERT INTO seen (id)
        SELECT r #>> '{dynamodb,Keys,id,S}' FROM jsonb_array_elements(event -> 'Records') r $$"""


def prepare(db: Database) -> Table:
    db.sql(KEEP)
    return streamed_table(db, "Orders")[0]


class Webhook(ThreadingHTTPServer):
    """Answers with its next status, headers and body. At /slow, it first waits for the gate."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.posts: list[tuple[str, str, list[Any]]] = []
        self.statuses: list[int] = []
        self.headers: list[dict[str, str]] = []
        self.bodies: list[bytes] = []
        self.gate = threading.Event()


class Handler(BaseHTTPRequestHandler):
    server: Webhook

    def do_POST(self) -> None:
        hook = self.server
        event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        hook.posts.append((self.path, self.headers["Content-Type"], event["Records"]))
        if self.path == "/slow":
            hook.gate.wait(60)
        with contextlib.suppress(ConnectionError):
            self.send_response(hook.statuses.pop(0) if hook.statuses else 200)
            for name, value in (hook.headers.pop(0) if hook.headers else {}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(hook.bodies.pop(0) if hook.bodies else b"")

    def log_message(self, *_: Any) -> None:
        pass


@contextlib.contextmanager
def running_webhook() -> Iterator[Webhook]:
    with Webhook() as hook:
        threading.Thread(target=hook.serve_forever, args=[0.01]).start()
        try:
            yield hook
        finally:
            hook.gate.set()
            hook.shutdown()


def posted(hook: Webhook, path: str = "/") -> list[str]:
    batches = [records for at, _, records in hook.posts if at == path]
    return ["".join(r["dynamodb"]["Keys"]["id"]["S"] for r in records) for records in batches]


def put(db: Database, ids: Iterable[str]) -> None:
    db.sql(
        "SELECT dynamo_put_item('Orders', jsonb_build_object('id', id), plain => true)"
        " FROM unnest(%s::text[]) id",
        list(ids),
    )


def put_in_stream(db: Database, ids: str) -> None:
    """One by one, since a distributed table's records can arrive apart, and in any order."""
    recorded = "SELECT FROM dynamo_stream_records('Orders') WHERE keys #>> '{id,S}' = %s"
    for key in ids:
        put(db, key)
        wait_until(partial(db.sql, recorded, key))


def subscribe(db: Database, name: str = "keep", **arguments: Any) -> None:
    arguments = arguments if {"url", "lambda"} & set(arguments) else {"function": name} | arguments
    named = "".join(f", {argument} => %s" for argument in arguments)
    db.sql(f"SELECT dynamo_subscribe('Orders', %s{named})", name, *arguments.values())


def alter(db: Database, name: str = "keep", **arguments: Any) -> None:
    named = "".join(f", {argument} => %s" for argument in arguments)
    db.sql(f"SELECT dynamo_alter_subscription('Orders', %s{named})", name, *arguments.values())


def dead_letters(db: Database) -> list[tuple[str, int]]:
    """Each one's key and attempts."""
    return db.sql("""SELECT record #>> '{dynamodb,Keys,id,S}', attempts
                     FROM dynamo_dead_letters ORDER BY 1, sequence_number""")


def keys_in(request: Request) -> list[str]:
    return [record["dynamodb"]["Keys"]["id"]["S"] for record in json.loads(request.body)["Records"]]


def settle(db: Database, name: str = "keep") -> None:
    db.sql("SELECT dynamo_wait_for_subscription('Orders', %s)", name)


def seen(db: Database) -> str:
    return "".join(key for [key] in db.sql("SELECT id FROM seen ORDER BY n"))


def shown(db: Database, column: str, name: str = "keep") -> Any:
    return db.value(f"SELECT {column} FROM dynamo_subscriptions WHERE name = %s", name)


def define(db: Database, name: str, body: str) -> None:
    db.sql(
        f"CREATE OR REPLACE FUNCTION {name}(event jsonb) RETURNS void LANGUAGE plpgsql"
        f" AS $$ BEGIN {body}; END $$"
    )


def new_reader(db: Database) -> tuple[str, Connection]:
    role = f"reader_{uuid.uuid4().hex}"
    db.sql(f"CREATE ROLE {role} LOGIN")
    db.sql("SELECT dynamo_grant_stream('Orders', %s)", role)
    return role, db.connect(user=role)
