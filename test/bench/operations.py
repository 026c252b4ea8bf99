"""The operations that several areas time, each with its table's shape and its requests."""

import contextlib
import os
import random
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

from bench import calls
from bench.measure import Options
from bench.report import CONNECTIONS, alternate, show
from bench.servers import Server
from bench.tables import generated_table
from bench.wrk import Call, Load, Run
from harness import Database

ITEMS = 100_000
COLLECTION = 100


@dataclass(frozen=True)
class Operation:
    """requests takes a table's name and keys. group is how many keys go in one request.

    collection is how many items each key has, or 0 if the table has no sort key.
    """

    name: str
    requests: Callable[[str, list[int], random.Random], list[Call]]
    writes: bool = False
    least_bytes: int = 0
    group: int = 1
    collection: int = 0

    def key_count(self, options: Options) -> int:
        return options.scaled(ITEMS // (self.collection or 1))

    def pool(self, table: str, options: Options) -> list[Call]:
        """The same requests every time, but for the table's name."""
        rng = random.Random(self.name)
        count = self.key_count(options)
        if self.group == 1:
            return self.requests(table, calls.uniform_keys(count, rng), rng)
        return self.requests(table, calls.distant_keys(count, self.group, rng), rng)


GET_ITEM = Operation(
    "GetItem", lambda table, keys, _: calls.get_items(table, keys), least_bytes=calls.ITEM_BYTES
)
PUT_ITEM = Operation("PutItem", calls.put_items, writes=True)
UPDATE_ITEM = Operation(
    "UpdateItem", lambda table, keys, _: calls.update_counters(table, keys), writes=True
)
QUERY = Operation(
    "Query",
    lambda table, keys, _: calls.query_collections(table, keys),
    least_bytes=COLLECTION * calls.ITEM_BYTES,
    collection=COLLECTION,
)
BATCH_GET = Operation(
    "BatchGetItem",
    lambda table, keys, _: calls.batch_gets(table, keys),
    least_bytes=calls.BATCH_ITEMS * calls.ITEM_BYTES,
    group=calls.BATCH_ITEMS,
)
BATCH_WRITE = Operation("BatchWriteItem", calls.batch_writes, writes=True, group=calls.BATCH_ITEMS)
TRANSACTION = Operation(
    "TransactWriteItems", calls.transactions, writes=True, group=calls.TRANSACTION_ITEMS
)

# Only the area `http` makes the table that this one needs.
INDEXED_PUT = Operation("PutItem+GSI+stream", calls.put_items, writes=True)

BASIC = [GET_ITEM, PUT_ITEM, UPDATE_ITEM, QUERY]
MULTI_ITEM = [BATCH_GET, BATCH_WRITE, TRANSACTION]


def chosen(usual: Collection[Operation], further: Collection[Operation] = ()) -> list[Operation]:
    """An area's usual operations, or those of all its operations that OPERATIONS names."""
    names = os.environ.get("OPERATIONS", "").split()
    if not names:
        return list(usual)
    known = [each.name for each in [*BASIC, *MULTI_ITEM, INDEXED_PUT]]
    if unknown := set(names) - set(known):
        raise ValueError(f"OPERATIONS may name {', '.join(known)}, not {unknown}")
    operations = [each for each in [*usual, *further] if each.name in names]
    if not operations:
        raise ValueError(f"this area times none of OPERATIONS: {', '.join(names)}")
    return operations


@contextlib.contextmanager
def generated_pool(
    db: Database, server: Server, operation: Operation, options: Options
) -> Iterator[list[Call]]:
    """The operation's requests for a new table of ours, which lasts until the block ends."""
    with generated_table(db, server, operation.key_count(options), operation.collection) as table:
        yield operation.pool(table, options)


def on_each(
    sites: Sequence[tuple[Database, Server]], operation: Operation, options: Options
) -> list[list[Run]]:
    """The runs of an operation on each of several clusters of ours, which take turns."""
    with contextlib.ExitStack() as stack:
        loads = []
        for db, server in sites:
            pool = stack.enter_context(generated_pool(db, server, operation, options))
            loads.append(stack.enter_context(Load(server, pool, operation.least_bytes)))
        # A page's first change since the checkpoint costs more, so the warm-up is a whole run.
        seconds = options.duration
        runs = alternate(loads, CONNECTIONS, seconds, options.rounds, warm_up=seconds)
    sides = {load.server.name: each for load, each in zip(loads, runs, strict=True)}
    show(f"{operation.name}, {CONNECTIONS} connections", sides, with_ratio=True)
    return runs
