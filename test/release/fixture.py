"""Makes a database that holds every feature. features.py checks it.

Released dumps hold what this made at the time, so add to it, and change nothing.
"""

import hashlib
from pathlib import Path

from harness import Database
from harness.endpoint import AccessKey
from harness.indexes import Index, add_index, indexed_table_request, settle
from harness.partitions import partitions, wait_for_splits
from harness.policies import allow, attach
from harness.regions import QUICK, drain, replicate, running_world
from harness.streams import specification
from harness.tables import Table, create_table
from harness.values import B, Item, L, M, N, S, escape

ROLES = "CREATE ROLE keeper;\nCREATE ROLE tenant;\nCREATE ROLE guest;\n"
KEYS = {
    role: AccessKey(f"DUMMY_{role}", f"dummy-secret-of-{role}")
    for role in ("keeper", "tenant", "guest")
}

DUMP_OPTIONS = "--no-subscriptions", "--no-publications"

EVERY_TYPE: Item = {
    "id": S("every type"),
    "string": S("é\t\\N\n'\"😀"),
    "empty": S(""),
    "number": N("-1234567890123456789.0123456789012345678"),
    "binary": B(bytes(range(8))),
    "boolean": {"BOOL": True},
    "null": {"NULL": True},
    "strings": {"SS": ["B", "a", "é"]},
    "numbers": {"NS": ["-1", "2", "10"]},
    "binaries": {"BS": ["AA==", "/w=="]},
    "list": L(N(1), L(), M()),
    "map": M(inner=M(text=S("deep"))),
}
CONTROL = "a\0b\1c"
LONG_NAME = "Long." + "n" * 250
LONG_KEYS: dict[str, Item] = {
    LONG_NAME: {"pk": S("é" * 1024), "sk": S("s" * 1024)},
    "LongBinary": {
        "pk": B(hashlib.shake_128(b"pk").digest(2048)),
        "sk": B(hashlib.shake_128(b"sk").digest(1024)),
    },
}
SORTED = {
    "S": [S("B"), S("a"), S("é")],
    "N": [N("-2.5"), N(9), N(10)],
    "B": [B(b"\0"), B(b"a"), B(b"\xff")],
}

BY_TOTAL = Index("by_total", {"customer": "S"}, {"total": "N"}, local=True)
BY_STATE = Index("by_state", {"state": "S"}, {"total": "N"})
BY_PAIR = Index("by_pair", {"state": "S", "customer": "S"}, {"total": "N", "number": "N"}, [])
BY_NUMBER = Index("by_number", {"number": "N"}, {}, ["total"])
ORDER_KEY = {"customer": "S", "number": "N"}
TAGS = [{"Key": "team", "Value": "shop"}]
YEAR_2100 = 4102444800
SPLIT_ITEMS = [{"id": N(number)} for number in range(20)]


def order(number: int, state: str = "open") -> Item:
    customer = "tenant" if number % 2 else "other"
    return {
        "customer": S(customer),
        "number": N(number),
        "total": N(100 - number),
        "state": S(state),
    }


def orders(db: Database) -> Table:
    return Table(db.connection, "Orders", tuple(ORDER_KEY))


def add_items(db: Database) -> None:
    values = create_table(db, "Values", {"id": "S"})
    values.load([EVERY_TYPE, {"id": S(escape(CONTROL)), escape(CONTROL): S(escape(CONTROL))}])
    for kind, keys in SORTED.items():
        table = create_table(db, f"Keys{kind}", {"pk": kind, "sk": kind})
        table.load({"pk": keys[0], "sk": key} for key in keys)
    for name, key in LONG_KEYS.items():
        [kind] = key["pk"]
        create_table(db, name, {"pk": kind, "sk": kind}).put(key)


def add_orders(db: Database) -> None:
    request = indexed_table_request("Orders", ORDER_KEY, BY_TOTAL, BY_STATE, BY_PAIR)
    db.call("CreateTable", request | {"Tags": TAGS})
    orders(db).load(map(order, range(6)))
    settle(orders(db))
    db.sql("""
        ALTER TABLE dynamo."Orders" OWNER TO keeper;
        GRANT SELECT ON dynamo."Orders" TO tenant;
        CREATE POLICY mine ON dynamo."Orders" USING (pk = current_user);
        ALTER TABLE dynamo."Orders" ENABLE ROW LEVEL SECURITY;
        SELECT dynamo_create_view('Orders', 'totals', '[{"path": "total", "type": "numeric"}]')""")
    db.call("CreateBackup", {"TableName": "Orders", "BackupName": "six-orders"})


def add_options(db: Database) -> None:
    sessions = create_table(
        db,
        "Sessions",
        {"id": "S"},
        ProvisionedThroughput={"ReadCapacityUnits": 7, "WriteCapacityUnits": 5},
        TableClass="STANDARD_INFREQUENT_ACCESS",
        DeletionProtectionEnabled=True,
    )
    sessions.put({"id": S("lasting"), "expires": N(YEAR_2100)})
    sessions.call(
        "UpdateTimeToLive", TimeToLiveSpecification={"Enabled": True, "AttributeName": "expires"}
    )


def add_stream(db: Database) -> None:
    events = create_table(db, "Events", {"id": "S"}, StreamSpecification=specification())
    db.sql("""
        CREATE TABLE seen (id text);
        CREATE FUNCTION note(event jsonb) RETURNS void LANGUAGE sql AS $$
            INSERT INTO public.seen
            SELECT r #>> '{dynamodb,Keys,id,S}' FROM jsonb_array_elements(event -> 'Records') r
        $$;
        SELECT dynamo_grant_stream('Events', 'tenant');
        SELECT dynamo_subscribe('Events', 'note', 'note', batch_size => 7)""")
    events.put({"id": S("before")})
    db.sql("SELECT dynamo_wait_for_subscription('Events', 'note')")

    # Nothing writes to this table, so nothing is sent.
    create_table(db, "Quiet", {"id": "S"}, StreamSpecification=specification("KEYS_ONLY"))
    db.sql("SELECT dynamo_subscribe('Quiet', 'hook', url => 'http://127.0.0.1:1/hook')")


def add_access(db: Database) -> None:
    for role, key in KEYS.items():
        db.sql("SELECT dynamo_create_access_key(%s, %s, %s)", role, key.id, key.secret)
    mine = {"ForAllValues:StringEquals LeadingKeys": "every type"}
    attach(db.connection, "guest", allow("GetItem", "Values", mine))
    db.sql("""
        CREATE SERVER s3 FOREIGN DATA WRAPPER dynamo
            OPTIONS (region 'eu-west-1', endpoint 'http://127.0.0.1:1');
        CREATE USER MAPPING FOR keeper SERVER s3
            OPTIONS (access_key_id 'DUMMY', secret_access_key 'dummy')""")


def add_split_table_and_jobs(db: Database, folder: Path) -> None:
    create_table(db, "Split", {"id": "N"}).load(SPLIT_ITEMS)
    assert len(partitions(db, 'dynamo."Split"')) < 8
    db.sql("SELECT dynamo_split_table('Split', 8)")
    wait_for_splits(db)

    export = db.value("SELECT details ->> 'folder' FROM dynamo_export('Split', %s)", str(folder))
    create_table(db, "Imported", {"id": "N"})
    db.sql("SELECT dynamo_import('Imported', %s)", export)


def add_replica(db: Database) -> None:
    """Make Global a global table. Its other region is gone on return."""
    db.cluster.configure(QUICK)
    db.cluster.restart()
    db.close()
    with running_world({"eu-west-1": QUICK}) as world:
        [west] = world.regions
        east = world.join(db.cluster, "us-east-1")
        table = Table(east.connection, "Global", ("id",))
        replicate(table, east, west)
        west.table(table).delete({"id": N(0)})
        west.table(table).put({"id": N(0)})
        drain(table, east, west)


def populate(db: Database, folder: Path) -> None:
    """The server must be able to write in the folder."""
    db.sql(ROLES)
    add_items(db)
    add_orders(db)
    add_options(db)
    add_stream(db)
    create_table(db, "Global", {"id": "N"}, StreamSpecification=specification()).load(SPLIT_ITEMS)
    add_access(db)
    add_split_table_and_jobs(db, folder)


def leave_tasks(db: Database) -> None:
    """Restart without workers, and give the indexes some work."""
    db.cluster.configure({"max_worker_processes": 0})
    db.cluster.restart()
    db.close()
    orders(db).put(order(6))
    orders(db).put(order(1, "paid"))
    orders(db).delete(orders(db).key_of(order(0)))
    orders(db).put(order(7))
    add_index(orders(db), BY_NUMBER)
    assert db.value("SELECT sum(queued) FROM dynamo_index_status") >= 8


FINAL_ORDERS = [order(1, "paid"), *map(order, range(2, 8))]
