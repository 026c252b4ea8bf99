"""How soon expired items go, and what looking for them costs an idle server."""

import random
import time
from collections.abc import Iterator

from bench.data import item_sql, item_tail
from bench.measure import Options, Result, idle_cost
from harness import Database, wait_until

ITEMS = 1_000_000
EXPIRED_ONE_IN = 10
LIMIT_SECONDS = 60
GIVE_UP_SECONDS = 600
IDLE_SECONDS = 30
IDLE_LIMIT = 0.01
DAY = 86400


def fill(db: Database, items: int) -> None:
    """An item's version serves as its time. The expired ones are spread over every page."""
    now = int(time.time())
    when = f"{now} + CASE mod(key, {EXPIRED_ONE_IN}) WHEN 0 THEN -1 ELSE 1 END * ({DAY} + key)"
    db.sql("SELECT dynamo_create_table('Items', 'id')")
    db.sql(
        f"""INSERT INTO dynamo."Items" (pk, item)
            SELECT key, {item_sql("key", f"({when})", "%s")} FROM generate_series(1, %s) AS key""",
        item_tail(random.Random(0)),
        items,
    )
    settle(db)


def settle(db: Database) -> None:
    db.sql("VACUUM ANALYZE")
    db.sql("CHECKPOINT")


def is_enabled(db: Database) -> bool:
    reply = db.call("DescribeTimeToLive", {"TableName": "Items"})
    return bool(reply["TimeToLiveDescription"]["TimeToLiveStatus"] == "ENABLED")


def none_expired(db: Database) -> bool:
    earliest = db.value(
        """SELECT min(dynamo_internal.expiry(item, 'version')) FROM dynamo."Items" """
    )
    return bool(earliest > time.time())


def expiry(db: Database, items: int) -> Result:
    expired = items // EXPIRED_ONE_IN
    wanted = {"Enabled": True, "AttributeName": "version"}
    start = time.monotonic()
    db.call("UpdateTimeToLive", {"TableName": "Items", "TimeToLiveSpecification": wanted})
    wait_until(lambda: is_enabled(db), GIVE_UP_SECONDS)
    enabling = time.monotonic() - start
    wait_until(lambda: none_expired(db), GIVE_UP_SECONDS)
    seconds = time.monotonic() - start

    left = db.value('SELECT count(*) FROM dynamo."Items"')
    if left != items - expired:
        raise RuntimeError(f"{left} items are left, not {items - expired}")
    return Result(
        f"{expired:,} expired items among {items:,} gone {seconds:.1f} s after UpdateTimeToLive "
        f"({enabling:.1f} s ENABLING), limit {LIMIT_SECONDS} s",
        seconds <= LIMIT_SECONDS,
    )


def run(db: Database, options: Options) -> Iterator[Result]:
    items = options.scaled(ITEMS)
    fill(db, items)
    yield expiry(db, items)
    settle(db)
    yield idle_cost(db, IDLE_SECONDS, IDLE_LIMIT)
