"""dynamo_get_item and dynamo_put_item against hand-written SQL on a heap table."""

import random
from collections.abc import Iterator
from functools import partial

from bench.data import item_sql, item_tail
from bench.measure import Options, Result, compare, pgbench
from harness import Database

ITEMS = 100_000
CLIENTS = 32
ROUNDS = 5

# Only the baseline is tuned: the functions run with default settings.
BASELINE_OPTIONS = "-c plan_cache_mode=force_generic_plan -c enable_bitmapscan=off"

PICK_KEY = "\\set key random(1, :items)\n"
GET_ITEM = (
    PICK_KEY + """SELECT dynamo_get_item('Items', ('{"id":{"S":"' || :key || '"}}')::jsonb)"""
)
SELECT = PICK_KEY + "SELECT item FROM baseline WHERE pk = :key"

# A random version makes every write a real change.
PICK_ITEM = PICK_KEY + "\\set version random(1, 1000000000)\n"
ITEM = item_sql(":key", ":version", ":tail")
PUT_ITEM = PICK_ITEM + f"SELECT dynamo_put_item('Items', {ITEM})"
UPSERT = PICK_ITEM + (
    f"INSERT INTO baseline VALUES (:key, {ITEM})"
    " ON CONFLICT (pk) DO UPDATE SET item = excluded.item"
)


def create_tables(db: Database) -> None:
    db.sql("SELECT dynamo_create_table('Items', 'id')")
    partitions = db.value(
        """SELECT count(*) FROM pg_partition_tree('dynamo."Items"') WHERE isleaf"""
    )
    db.sql(
        'CREATE TABLE baseline (pk text COLLATE "C" PRIMARY KEY, item jsonb NOT NULL)'
        " PARTITION BY HASH (pk)"
    )
    for i in range(partitions):
        db.sql(
            f"CREATE TABLE baseline_{i} PARTITION OF baseline"
            f" FOR VALUES WITH (MODULUS {partitions}, REMAINDER {i})"
        )


def load(db: Database, items: int, rng: random.Random) -> None:
    """Give both tables the same items, in the same order."""
    db.sql("CREATE TEMPORARY TABLE source (key text, tail text)")
    with db.connection.cursor().copy("COPY source FROM STDIN") as copy:
        for key in range(1, items + 1):
            copy.write_row((key, item_tail(rng)))
    item = item_sql("key", "1", "tail")
    db.sql(f"INSERT INTO baseline SELECT key, {item} FROM source")
    db.sql(f"SELECT count(dynamo_put_item('Items', {item})) FROM source")
    db.sql("DROP TABLE source")
    db.sql("VACUUM ANALYZE")
    db.sql("CHECKPOINT")

    key_of_item = "jsonb_build_object('id', item -> 'id')"
    same = db.value(
        f"SELECT count(*) FROM baseline WHERE item = dynamo_get_item('Items', {key_of_item})"
    )
    if same != items:
        raise RuntimeError(f"only {same} of {items} items are the same in both tables")


def run(db: Database, options: Options) -> Iterator[Result]:
    items = options.scaled(ITEMS)
    rng = random.Random(0)
    create_tables(db)
    load(db, items, rng)

    variables: dict[str, str | int] = {"items": items, "tail": item_tail(rng)}
    rate = partial(pgbench, db, clients=CLIENTS, seconds=options.duration, variables=variables)
    for name, ours, baseline, target in [
        ("dynamo_get_item / SELECT", GET_ITEM, SELECT, 1.0),
        ("dynamo_put_item / upsert", PUT_ITEM, UPSERT, 1.0),
    ]:
        yield compare(
            name,
            partial(rate, ours),
            partial(rate, baseline, server_options=BASELINE_OPTIONS),
            options.rounds or ROUNDS,
            target,
        )
