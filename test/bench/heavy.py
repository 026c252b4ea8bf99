"""Legal requests that take long, or wait long, for `neighbours` to read beside."""

import contextlib
import itertools
import random
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from psycopg.types.json import Jsonb

from bench import batches, calls, disk
from bench.client import Client, Failed
from bench.locks import Relay, item_locked
from bench.measure import Options
from bench.servers import Server
from bench.tables import filled_table, generated_table, global_index
from harness import Database
from harness.tables import table_request
from harness.values import Item, L, N, S, Value

KEY_SCHEMA = {"id": "S"}
LARGE_TABLE_ITEMS = 400_000
COLD_POOL = 50_000
SEGMENTS = 100

# An element of three characters counts as four bytes.
LIST_ELEMENTS = 390_000 // 4
LISTS = 6

# So many fill the 4 KB that an expression may have.
MOST_CONTAINS = 150


@dataclass
class Site:
    """Where the heavy requests run. What they share lasts as long as `cleanup`."""

    db: Database
    server: Server
    options: Options
    cleanup: ExitStack

    @property
    def large_count(self) -> int:
        return self.options.scaled(LARGE_TABLE_ITEMS)

    @cached_property
    def large_table(self) -> str:
        return self.cleanup.enter_context(generated_table(self.db, self.server, self.large_count))

    def table(self, *items: Item) -> AbstractContextManager[str]:
        return filled_table([self.server], KEY_SCHEMA, items)


@dataclass(frozen=True)
class Heavy:
    """send() makes the request once. Each run of many takes place inside setting()."""

    send: Callable[[], None]
    setting: Callable[[], AbstractContextManager[Any]] = contextlib.nullcontext


@contextlib.contextmanager
def filtered_scan(terms: int, site: Site, client: Client) -> Iterator[Heavy]:
    """No value is in a list, so every term is evaluated to the end."""
    entries = L(*(S(f"{i % 1000:03}") for i in range(LIST_ELEMENTS)))
    values = {f":v{i}": S(f"x{i:02x}") for i in range(terms)}
    with site.table(*(calls.key_of(key) | {"entries": entries} for key in range(LISTS))) as table:
        body = {
            "TableName": table,
            "FilterExpression": " OR ".join(f"contains(entries, {name})" for name in values),
            "ExpressionAttributeValues": values,
        }
        yield Heavy(partial(client.send, client.prepare("Scan", body), rb'"ScannedCount":\s*[1-9]'))


def wide_table() -> dict[str, Any]:
    throughput = {"ProvisionedThroughput": {"ReadCapacityUnits": 1, "WriteCapacityUnits": 40_000}}
    indexes = [global_index(f"index{i}", "id") | throughput for i in range(5)]
    return table_request("Wide", KEY_SCHEMA, GlobalSecondaryIndexes=indexes, **throughput)


@contextlib.contextmanager
def create_table(_: Site, client: Client) -> Iterator[Heavy]:
    create = client.prepare("CreateTable", wide_table())
    delete = client.prepare("DeleteTable", {"TableName": "Wide"})

    def send() -> None:
        client.send(create)
        client.send(delete)

    yield Heavy(send)


@contextlib.contextmanager
def batch(bulk: Callable[[random.Random], Value], site: Site, client: Client) -> Iterator[Heavy]:
    with site.table() as table:
        yield Heavy(batches.batch_writer(client, table, bulk))


@contextlib.contextmanager
def locked_batch(site: Site, client: Client) -> Iterator[Heavy]:
    with site.table(calls.key_of(batches.LAST_KEY)) as table, site.db.connect() as session:
        write = batches.batch_writer(client, table, batches.incompressible_text)

        def send() -> None:
            with item_locked(site.db, session, table, batches.LAST_KEY):
                write()

        yield Heavy(send)


def counter_update(client: Client, table: str) -> Callable[[], None]:
    [update] = calls.update_counters(table, [1])
    return partial(client.send, client.prepare(update.operation, update.body))


@contextlib.contextmanager
def slow_trigger(site: Site, client: Client) -> Iterator[Heavy]:
    with site.table(calls.key_of(1) | {"version": N(1)}) as table:
        site.db.sql(f"""
            CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN PERFORM pg_sleep(0.2); RETURN NULL; END $$;
            CREATE TRIGGER dawdle AFTER UPDATE ON dynamo."{table}"
                FOR EACH ROW EXECUTE FUNCTION dawdle()""")
        yield Heavy(counter_update(client, table))


@contextlib.contextmanager
def contended_update(site: Site, client: Client) -> Iterator[Heavy]:
    with site.table(calls.key_of(1)) as table:
        yield Heavy(counter_update(client, table), partial(Relay(site.db).passing, table, 1))


@contextlib.contextmanager
def segmented_scan(site: Site, client: Client) -> Iterator[Heavy]:
    """The first page of each segment in turn. A later page could not be signed beforehand."""
    body = {"TableName": site.large_table, "TotalSegments": SEGMENTS}
    scans = itertools.cycle(
        [client.prepare("Scan", body | {"Segment": segment}) for segment in range(SEGMENTS)]
    )
    yield Heavy(lambda: client.send(next(scans), rb'"text0"'))


@contextlib.contextmanager
def cold_reads(site: Site, client: Client) -> Iterator[Heavy]:
    keys = random.Random(0).sample(range(1, site.large_count + 1), min(site.large_count, COLD_POOL))
    gets = calls.get_items(site.large_table, keys)
    requests = itertools.cycle([client.prepare(get.operation, get.body) for get in gets])
    postmaster = site.db.cluster.postmaster()
    reads = 0

    def send() -> None:
        nonlocal reads
        client.send(next(requests), rb'"Item"')
        reads += 1

    @contextlib.contextmanager
    def cold() -> Iterator[None]:
        reads_before, pages_before = reads, disk.pages_read(postmaster)
        with disk.kept_cold(site.db, site.large_table):
            yield
        pages = (disk.pages_read(postmaster) - pages_before) / (reads - reads_before)
        if pages < disk.LEAST_PAGES_A_READ:
            raise Failed(f"the cache was warm, with {pages:.2f} pages from disk for each read")

    yield Heavy(send, cold)


@contextlib.contextmanager
def create_table_in_sql(site: Site, _: Client) -> Iterator[Heavy]:
    def send() -> None:
        site.db.sql("SELECT dynamo_call('CreateTable', %s)", Jsonb(wide_table()))
        site.db.sql("SELECT dynamo_call('DeleteTable', %s)", Jsonb({"TableName": "Wide"}))

    yield Heavy(send)


@contextlib.contextmanager
def plain_upsert(site: Site, _: Client) -> Iterator[Heavy]:
    """It writes as much as `batch`, and uses nothing of the extension."""
    rng = random.Random(0)
    texts = [batches.incompressible_text(rng)["S"] for _ in batches.KEYS]
    upsert = """INSERT INTO plain SELECT n, bulk FROM unnest(%b::text[]) WITH ORDINALITY t(bulk, n)
                ON CONFLICT (id) DO UPDATE SET bulk = excluded.bulk"""

    def send() -> None:
        site.db.sql(upsert, texts)

    site.db.sql("CREATE TABLE plain (id int PRIMARY KEY, bulk text)")
    yield Heavy(send)
    site.db.sql("DROP TABLE plain")


Preparation = Callable[[Site, Client], AbstractContextManager[Heavy]]

HEAVY_REQUESTS: dict[str, Preparation] = {
    "long_filter": partial(filtered_scan, MOST_CONTAINS),
    "short_filter": partial(filtered_scan, 20),
    "create_table": create_table,
    "batch": partial(batch, batches.incompressible_text),
    "trigger": slow_trigger,
    "contended_update": contended_update,
    "locked_batch": locked_batch,
    "huge_numbers": partial(batch, batches.huge_numbers),
    "segments": segmented_scan,
    "cold_reads": cold_reads,
}

# These do like work in a SQL session, to show what the kernel and the disk alone cost the reads.
CONTROLS: dict[str, Preparation] = {"sql_create": create_table_in_sql, "sql_upsert": plain_upsert}
