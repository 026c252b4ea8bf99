"""BatchWriteItem requests near the limits of size."""

import base64
import itertools
import random
from collections.abc import Callable

from bench.calls import key_of
from bench.client import Client
from harness.tables import BATCH_WRITE_MAX
from harness.values import L, N, S, Value

# A batch locks its items in key order. These have as many digits each, so they sort as numbers.
KEYS = range(100, 100 + BATCH_WRITE_MAX)
LAST_KEY = KEYS[-1]

ALL_WRITTEN = rb'"UnprocessedItems":\s*\{\}'


def incompressible_text(rng: random.Random) -> Value:
    """400,000 bytes, so that a batch has 10 MB."""
    return S(base64.b64encode(rng.randbytes(300_000)).decode())


def huge_numbers(_: random.Random) -> Value:
    """120 KB as DynamoDB counts, although each number has 126 digits when written out."""
    return L(*[N("1e125")] * 40_000)


def batch_writer(
    client: Client, table: str, bulk: Callable[[random.Random], Value]
) -> Callable[[], None]:
    """A function that writes all of KEYS. Two batches take turns, so every write is a change."""
    rng = random.Random(0)

    def batch(version: int) -> bytes:
        items = [key_of(key) | {"version": N(version), "bulk": bulk(rng)} for key in KEYS]
        puts = [{"PutRequest": {"Item": item}} for item in items]
        return client.prepare("BatchWriteItem", {"RequestItems": {table: puts}})

    batches = itertools.cycle([batch(1), batch(2)])
    return lambda: client.send(next(batches), ALL_WRITTEN)
