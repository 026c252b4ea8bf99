"""Whether a request that meets a lock gets its turn, and writes only once."""

from collections.abc import Callable, Iterator
from functools import partial

from bench import batches, calls
from bench.client import Client, Failed
from bench.locks import Relay, item_locked
from bench.measure import Options, Result, median_ratio, take_turns
from bench.report import ROUNDS
from bench.servers import Server, open_endpoint, our_server
from bench.tables import filled_table, global_index
from harness import Database
from harness.tables import table_request

KEY_SCHEMA = {"id": "S"}
KEY = 1
ATTEMPTS = 100
WAL_LIMIT = 2

# Each failure takes seconds, and the first has already missed the target.
MOST_FAILURES = 3


def count_successes(name: str, attempts: int, attempt: Callable[[int], None]) -> Result:
    successes = 0
    failures: list[str] = []
    while successes + len(failures) < attempts and len(failures) < MOST_FAILURES:
        try:
            attempt(successes + len(failures))
            successes += 1
        except Failed as failure:
            failures.append(str(failure))
    text = f"contended {name}: {successes} of {successes + len(failures)} succeeded"
    if failures:
        text += f", and the rest got {', '.join(sorted(set(failures)))}"
    return Result(f"{text}, target {attempts} of {attempts}", successes == attempts)


def updates(server: Server, client: Client, relay: Relay, attempts: int) -> Result:
    with filled_table([server], KEY_SCHEMA, [calls.key_of(KEY)]) as table:
        [update] = calls.update_counters(table, [KEY])
        request = client.prepare(update.operation, update.body)

        def attempt(_: int) -> None:
            with relay.passing(table, KEY):
                client.send(request)

        return count_successes("UpdateItem", attempts, attempt)


def delete_table(server: Server, client: Client, relay: Relay, number: int) -> None:
    table = f"Doomed{number}"
    server.call("CreateTable", table_request(table, KEY_SCHEMA))
    request = client.prepare("DeleteTable", {"TableName": table})
    with relay.passing(table, KEY):
        client.send(request)


def add_index(server: Server, client: Client, relay: Relay, _: int) -> None:
    with filled_table([server], KEY_SCHEMA, [calls.key_of(KEY)]) as table:
        body = {
            "TableName": table,
            "AttributeDefinitions": [{"AttributeName": "version", "AttributeType": "N"}],
            "GlobalSecondaryIndexUpdates": [{"Create": global_index("by_version", "version")}],
        }
        request = client.prepare("UpdateTable", body)
        with relay.passing(table, KEY):
            client.send(request, rb'"by_version"')


def blocked_batch(db: Database, server: Server, client: Client, rounds: int) -> Result:
    title = "WAL of a 10 MB batch, blocked / free"
    with (
        filled_table([server], KEY_SCHEMA, [calls.key_of(batches.LAST_KEY)]) as table,
        db.connect() as session,
    ):
        write = batches.batch_writer(client, table, batches.incompressible_text)

        def kilobytes_of_wal() -> float:
            start = db.value("SELECT pg_current_wal_insert_lsn()")
            write()
            return float(db.value("SELECT pg_current_wal_insert_lsn() - %s::pg_lsn", start)) / 1024

        def when_blocked() -> float:
            with item_locked(db, session, table, batches.LAST_KEY):
                return kilobytes_of_wal()

        try:
            write()  # so that every batch that counts replaces items of its own size
            blocked, free = take_turns([when_blocked, kilobytes_of_wal], rounds, warm_up=False)
        except Failed as failure:
            return Result(f"{title}: a batch failed: {failure}", False)
    ratio, figures = median_ratio(blocked, free, " KB")
    return Result(f"{title}: {figures}, limit {WAL_LIMIT}", ratio <= WAL_LIMIT)


def run(db: Database, options: Options) -> Iterator[Result]:
    server = our_server(open_endpoint(db))
    attempts = options.scaled(ATTEMPTS)
    relay = Relay(db)
    with Client(server) as client:
        yield blocked_batch(db, server, client, options.rounds or ROUNDS)
        yield updates(server, client, relay, attempts)
        for name, attempt in [("DeleteTable", delete_table), ("UpdateTable", add_index)]:
            yield count_successes(name, attempts, partial(attempt, server, client, relay))
