"""YCSB's mixes A, B and E with zipfian keys, beside Dynoxide."""

import contextlib
import itertools
import random
from collections.abc import Callable, Iterator, Sequence

from bench import calls
from bench.data import TEXTS, random_text
from bench.measure import Options, Result
from bench.report import CONNECTIONS, ROUNDS, alternate, show
from bench.servers import Server, dynoxide, open_endpoint, our_server
from bench.tables import COLLECTION_KEYS, filled_table, settle
from bench.wrk import Call, Load
from harness import Database
from harness.values import Item, N

ITEMS = 100_000
COLLECTION = 1000
ZIPFIAN_CONSTANT = 0.99
LONGEST_RANGE = 100
POOL = 100_000

# E's pool must not come round, or its inserts would be overwrites. It lasts at up to this rate.
MOST_RANGES_A_SECOND = 50_000


class Workload:
    """YCSB's operations. Records are numbered, and lie in order in collections."""

    def __init__(self, table: str, collections: int, rng: random.Random) -> None:
        self._table = table
        self._rng = rng
        self._records = list(range(collections * COLLECTION))
        rng.shuffle(self._records)  # so that the popular ones lie scattered
        ranks = range(1, len(self._records) + 1)
        self._weights = list(itertools.accumulate(rank**-ZIPFIAN_CONSTANT for rank in ranks))
        self._new_records = itertools.count(len(self._records))

    def _popular_key(self) -> Item:
        [record] = self._rng.choices(self._records, cum_weights=self._weights)
        collection, place = divmod(record, COLLECTION)
        return calls.key_of(collection + 1) | {"place": N(place)}

    def _call(self, operation: str, **members: object) -> Call:
        return Call(operation, {"TableName": self._table, **members})

    def read(self) -> Call:
        return self._call("GetItem", Key=self._popular_key(), ConsistentRead=True)

    def update(self) -> Call:
        """The counter makes it a change even when the pool comes round."""
        return self._call(
            "UpdateItem",
            Key=self._popular_key(),
            UpdateExpression=f"SET {self._rng.choice(TEXTS)} = :text ADD version :one",
            ExpressionAttributeValues={":text": random_text(self._rng), ":one": N(1)},
        )

    def read_range(self) -> Call:
        key = self._popular_key()
        return self._call(
            "Query",
            KeyConditionExpression="id = :id AND place >= :place",
            ExpressionAttributeValues={":id": key["id"], ":place": key["place"]},
            Limit=self._rng.randint(1, LONGEST_RANGE),
            ConsistentRead=True,
        )

    def insert(self) -> Call:
        collection, place = divmod(next(self._new_records), COLLECTION)
        item = calls.new_item(collection + 1, self._rng) | {"place": N(place)}
        return self._call("PutItem", Item=item)

    def mix(
        self, read: Callable[[], Call], share: float, write: Callable[[], Call], count: int
    ) -> list[Call]:
        """share is the reads'."""
        return [read() if self._rng.random() < share else write() for _ in range(count)]


def check_reads(server: Server, pool: Sequence[Call]) -> None:
    """In a mix, a load cannot tell a read that found nothing from a write's short reply."""
    for call in pool[:100]:
        if call.operation in ("GetItem", "Query"):
            reply = server.call(call.operation, call.body)
            if not reply.get("Item") and not reply.get("Items"):
                raise RuntimeError(f"{server.name} found nothing for {call}")


def race(
    name: str, servers: Sequence[Server], pool: Sequence[Call], options: Options, *, once: bool
) -> Result:
    for server in servers:
        check_reads(server, pool)
    with contextlib.ExitStack() as stack:
        loads = [stack.enter_context(Load(server, pool)) for server in servers]
        runs = alternate(loads, CONNECTIONS, options.duration, options.rounds)
    if once and any(load.sent > len(pool) for load in loads):
        raise RuntimeError(f"{name} ran out of requests: raise MOST_RANGES_A_SECOND")
    sides = {server.name: each for server, each in zip(servers, runs, strict=True)}
    show(f"{name}, {CONNECTIONS} connections", sides, with_ratio=True)
    # A load raises at any error.
    return Result(f"{name}: no errors in {loads[0].answered:,} requests", met=True)


def run(db: Database, options: Options) -> Iterator[Result]:
    rng = random.Random(0)
    collections = options.scaled(ITEMS // COLLECTION)
    items = calls.collection_items(collections, COLLECTION, rng)
    seconds = options.duration * (options.rounds or ROUNDS) + 1
    with dynoxide() as rival:
        servers = [our_server(open_endpoint(db)), rival]
        with filled_table(servers, COLLECTION_KEYS, items) as table:
            work = Workload(table, collections, rng)
            for name, share in [("A, 50% updates", 0.5), ("B, 5% updates", 0.95)]:
                settle(db)
                pool = work.mix(work.read, share, work.update, options.scaled(POOL))
                yield race(name, servers, pool, options, once=False)
            settle(db)
            pool = work.mix(work.read_range, 0.95, work.insert, seconds * MOST_RANGES_A_SECOND)
            yield race("E, short ranges", servers, pool, options, once=True)
