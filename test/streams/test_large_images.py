"""How the log stores large images."""

import base64
import itertools
import random

import pytest

from harness.internals import STREAM_LOGS
from harness.streams import changes, streamed_table
from harness.values import L, M, N, S

KEY = {"id": S("a")}
LOG = " UNION ALL ".join(f"TABLE {segment}" for segment in STREAM_LOGS)
PARTITIONS = """SELECT relid::text FROM pg_partition_tree('dynamo."Orders"') WHERE isleaf"""


def noise(seed):
    return S(base64.b64encode(random.Random(seed).randbytes(30_000)).decode())


def stored(db, expressions):
    return db.sql(f"SELECT {expressions} FROM ({LOG}) log ORDER BY ordinal")


@pytest.mark.parametrize("method", ["the best", "pglz"])
def test_images_are_stored_as_their_table_compressed_them(db, method):
    """A server that is built without LZ4 has only pglz."""
    table, stream = streamed_table(db, "Orders")
    if method == "pglz":
        for (partition,) in db.sql(PARTITIONS):
            db.sql(f"ALTER TABLE {partition} ALTER item SET COMPRESSION pglz")
    else:
        method = db.compression()
    items = [KEY | {"body": S(letter * 100_000)} for letter in "ab"]
    for item in items:
        table.put(item)
    assert changes(stream.take(2)) == [("INSERT", None, items[0]), ("MODIFY", *items)]

    methods = stored(db, "pg_column_compression(old_image), pg_column_compression(new_image)")
    assert methods == [(None, method), (method, method)]


def test_an_old_image_takes_room_only_for_what_has_changed(db):
    table, stream = streamed_table(db, "Orders")
    kept = KEY | {"body": noise(1), "map": M(a=L(N(1), S("x"))), "nothing": {"NULL": True}}
    items = [
        kept | {"n": N(9), "removed": S("x")},
        kept | {"n": N(10), "added": S("y")},
        kept | {"n": S("10"), "map": M(a=L(N(2), S("x")))},
        kept | {"body": noise(2)},
    ]
    for item in items:
        table.put(item)
    table.delete(KEY)

    images = [change[1:] for change in changes(stream.take(5))]
    assert images == list(zip([None, *items], [*items, None], strict=True))
    is_small = stored(db, "pg_column_size(old_image) < 1000")
    assert is_small == [(None,), (True,), (True,), (False,), (False,)]


def test_small_changes_to_small_items_come_back_whole(db):
    """Attributes come, go and change, with lengths that shift the others' alignment."""
    rng = random.Random(0)
    table, stream = streamed_table(db, "Orders")
    items = [KEY | {"body": S("x" * 2000)}]
    for version in range(60):
        name = rng.choice("abc") * rng.randrange(1, 15)
        value = rng.choice([S("y" * rng.randrange(5)), L(N(version)), {"NULL": True}, None])
        changed = items[-1] | {name: value, "version": N(version)}
        items.append({name: value for name, value in changed.items() if value})
    for item in items:
        table.put(item)

    records = changes(stream.take(len(items)))
    assert records[1:] == [("MODIFY", *pair) for pair in itertools.pairwise(items)]
    assert max(size for [size] in stored(db, "pg_column_size(old_image)")[1:]) < 1500
