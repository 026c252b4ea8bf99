"""Checks that each feature of fixture.py's database still works. This changes the database."""

import time

from harness import Database, wait_until
from harness.endpoint import Endpoint
from harness.errors import refused
from harness.indexes import assert_converged
from harness.partitions import partitions, wait_for_splits
from harness.streams import changes, latest_stream
from harness.sts import assume
from harness.tables import Table
from harness.values import N, S
from release import fixture
from release.fixture import KEYS, order, orders


def table(db: Database, name: str) -> Table:
    return Table(db.connection, name, ("id",))


def check_items(endpoint: Endpoint) -> None:
    db, control = endpoint.db, S(fixture.CONTROL)
    assert table(db, "Values").get({"id": S("every type")}) == fixture.EVERY_TYPE
    request = {"TableName": "Values", "Key": {"id": control}}
    item = endpoint.call("GetItem", request, endpoint.create_key("postgres"))["Item"]
    assert item == {"id": control, fixture.CONTROL: control}

    for kind, keys in fixture.SORTED.items():
        found = table(db, f"Keys{kind}").query("pk = :k", {":k": keys[0]})
        assert [item["sk"] for item in found] == keys
    for name, key in fixture.LONG_KEYS.items():
        table(db, name).update(key, "ADD n :n", values={":n": N(1)})
        assert table(db, name).scan() == [key | {"n": N(1)}]
    with refused("disagrees"):
        db.sql("""INSERT INTO dynamo."Values" VALUES ('a', %s)""", {"id": S("b")})


def check_indexes(db: Database) -> None:
    indexes = fixture.BY_TOTAL, fixture.BY_STATE, fixture.BY_PAIR, fixture.BY_NUMBER
    assert orders(db).sorted(orders(db).scan()) == orders(db).sorted(fixture.FINAL_ORDERS)
    assert_converged(orders(db), *indexes)

    # A new write must find the entries that an earlier version made.
    orders(db).put(order(2, "paid"))
    assert_converged(orders(db), *indexes)
    paid = orders(db).query(
        "#s = :s", {":s": S("paid")}, names={"#s": "state"}, IndexName="by_state"
    )
    assert paid == [order(2, "paid"), order(1, "paid")]
    local = orders(db).query("customer = :c", {":c": S("other")}, IndexName="by_total")
    assert [item["number"] for item in local] == [N(6), N(4), N(2)]


def check_options(db: Database) -> None:
    sessions = table(db, "Sessions")
    described = sessions.call("DescribeTable")["Table"]
    assert described["ProvisionedThroughput"]["ReadCapacityUnits"] == 7
    assert described["TableClassSummary"]["TableClass"] == "STANDARD_INFREQUENT_ACCESS"
    with refused("protected against deletion"):
        sessions.call("DeleteTable")
    arn = orders(db).call("DescribeTable")["Table"]["TableArn"]
    assert db.call("ListTagsOfResource", {"ResourceArn": arn})["Tags"] == fixture.TAGS


def check_time_to_live(db: Database) -> None:
    sessions = table(db, "Sessions")
    sessions.put({"id": S("over"), "expires": N(int(time.time()) - 60)})
    wait_until(lambda: sessions.get({"id": S("over")}) is None)
    assert [item["id"] for item in sessions.scan()] == [S("lasting")]


def check_access(endpoint: Endpoint) -> None:
    scan = {"TableName": "Orders"}
    assert endpoint.call("Scan", scan, KEYS["keeper"])["Count"] == 7
    mine = endpoint.call("Scan", scan, KEYS["tenant"])["Items"]
    assert [item["customer"] for item in mine] == [S("tenant")] * 4
    session = assume(endpoint, "tenant", KEYS["tenant"]).key
    assert endpoint.call("Scan", scan, session)["Items"] == mine
    assert endpoint.post("Scan", scan, KEYS["guest"]).error == "AccessDeniedException"

    get = {"TableName": "Values", "Key": {"id": S("every type")}}
    assert endpoint.call("GetItem", get, KEYS["guest"])["Item"] == fixture.EVERY_TYPE
    other = endpoint.post("GetItem", get | {"Key": {"id": S("other")}}, KEYS["guest"])
    assert other.error == "AccessDeniedException"


def check_streams(endpoint: Endpoint) -> None:
    """Neither a dump nor pg_upgrade carries a stream on, so subscribers are told of a gap."""
    db, events = endpoint.db, table(endpoint.db, "Events")
    enabled = "SELECT table_name FROM dynamo_streams WHERE status = 'ENABLED' ORDER BY 1"
    subscriptions = "SELECT name, function, url, batch_size, status FROM dynamo_subscriptions"
    expected = [
        ("hook", None, "http://127.0.0.1:1/hook", 100, "BROKEN"),
        ("note", "public.note", None, 7, "BROKEN"),
    ]
    wait_until(lambda: sorted(db.sql(subscriptions)) == expected)
    wait_until(lambda: db.sql(enabled) == [("Events",), ("Global",), ("Quiet",)])

    events.put({"id": S("before"), "n": N(1)})
    events.put({"id": S("after")})
    stream = latest_stream(events)
    assert changes(stream.take(2)) == [
        ("MODIFY", {"id": S("before")}, {"id": S("before"), "n": N(1)}),
        ("INSERT", None, {"id": S("after")}),
    ]
    db.sql("SET ROLE tenant")
    assert len(stream.take(2)) == 2
    db.sql("RESET ROLE")

    db.sql("""SELECT dynamo_resume_subscription(table_name, name)
              FROM dynamo_subscriptions WHERE status = 'BROKEN'""")
    db.sql("SELECT dynamo_wait_for_subscription('Events', 'note')")
    assert db.sql("SELECT id FROM seen ORDER BY 1") == [("after",), ("before",), ("before",)]


def check_view_and_backup(db: Database) -> None:
    assert db.value("SELECT sum(total) FROM totals") == sum(range(93, 100))
    backup = db.value("SELECT backup_arn FROM dynamo_backups WHERE backup_name = 'six-orders'")
    db.call("RestoreTableFromBackup", {"BackupArn": backup, "TargetTableName": "Earlier"})
    earlier = Table(db.connection, "Earlier", tuple(fixture.ORDER_KEY))
    assert earlier.sorted(earlier.scan()) == earlier.sorted(map(order, range(6)))
    assert_converged(earlier, fixture.BY_STATE)


def check_transfer(db: Database) -> None:
    assert table(db, "Imported").sorted(table(db, "Imported").scan()) == fixture.SPLIT_ITEMS
    source = "SELECT source_id FROM dynamo_internal.imported"
    assert db.value(source) == table(db, "Split").call("DescribeTable")["Table"]["TableId"]
    assert db.sql("SELECT * FROM dynamo_jobs WHERE status <> 'COMPLETED'") == []
    mapping = "SELECT srvname, usename, umoptions FROM pg_user_mappings"
    assert db.sql(mapping) == [("s3", "keeper", ["access_key_id=DUMMY", "secret_access_key=dummy"])]
    with refused("colour", "HV00D"):
        db.sql("ALTER SERVER s3 OPTIONS (colour 'red')")


def check_split_table(db: Database) -> None:
    assert len(partitions(db, 'dynamo."Split"')) == 8
    db.sql("SELECT dynamo_split_table('Split', 16)")
    wait_for_splits(db)
    assert len(partitions(db, 'dynamo."Split"')) == 16
    assert [table(db, "Split").get(key) for key in fixture.SPLIT_ITEMS] == fixture.SPLIT_ITEMS


def check_global_table_is_ordinary(db: Database) -> None:
    restored = table(db, "Global")
    wait_until(lambda: "Replicas" not in restored.call("DescribeTable")["Table"])
    restored.put({"id": N(20)})
    assert restored.sorted(restored.scan()) == [*fixture.SPLIT_ITEMS, {"id": N(20)}]
    assert db.sql("SELECT * FROM dynamo_regions") == []
    restored.call("DeleteTable")


def check_all(endpoint: Endpoint) -> None:
    check_items(endpoint)
    check_indexes(endpoint.db)
    check_options(endpoint.db)
    check_access(endpoint)
    check_streams(endpoint)
    check_time_to_live(endpoint.db)
    check_view_and_backup(endpoint.db)
    check_transfer(endpoint.db)
    check_split_table(endpoint.db)
    check_global_table_is_ordinary(endpoint.db)
