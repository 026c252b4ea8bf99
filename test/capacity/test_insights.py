"""Contributor Insights: its three operations, and what dynamo_stat_contributors then shows."""

import re
import time
import uuid

import pytest

from harness import wait_until
from harness.capacity import provisioned, sized, statistics
from harness.errors import VALIDATION, refused
from harness.indexes import Index, add_index, create_indexed, index_deletion, settle
from harness.policies import allow, attach, deny
from harness.tables import create_table, table_request
from harness.values import N, S

ALL_KEYS, THROTTLED_KEYS = "ACCESSED_AND_THROTTLED_KEYS", "THROTTLED_KEYS"
STATUS, MODE = "ContributorInsightsStatus", "ContributorInsightsMode"
RULES = "ContributorInsightsRuleList"
NOT_FOUND, EXCEEDED, DENIED = "ZD003", "ZD030", "42501"

KEYS = {"pk": "S", "sk": "N"}
BY_STATE = Index("ByState", {"state": "S"}, {"day": "S", "hour": "N"})
BY_RANK = Index("ByRank", {"pk": "S"}, {"rank": "N"}, local=True)


@pytest.fixture
def table(db):
    return create_indexed(db, "Items", KEYS, BY_STATE, BY_RANK)


def key(pk, sk):
    return {"pk": S(pk), "sk": N(sk)}


def enable(table, **members):
    return table.call("UpdateContributorInsights", ContributorInsightsAction="ENABLE", **members)


def disable(table, **members):
    return table.call("UpdateContributorInsights", ContributorInsightsAction="DISABLE", **members)


def describe(table, **members):
    return table.call("DescribeContributorInsights", **members)


def ranked(connection, index_name=None):
    return {
        (row["rule"], row["partition_key"], row["sort_key"]): row["value"]
        for row in statistics(connection, "contributors", index_name=index_name)
    }


def test_statuses_and_rules_through_an_sdk(endpoint, table_name):
    client = endpoint.client()
    client.create_table(**table_request(table_name, KEYS))
    named = {"TableName": table_name}

    def update(action, **members):
        members["ContributorInsightsAction"] = action
        reply = client.update_contributor_insights(**named, **members)
        return reply[STATUS], reply.get(MODE)

    def described():
        reply = client.describe_contributor_insights(**named)
        del reply["ResponseMetadata"]
        return reply

    assert update("DISABLE") == ("DISABLED", None)
    assert described() == named | {STATUS: "DISABLED"}

    assert update("ENABLE") == ("ENABLING", ALL_KEYS)
    first = described()
    updated = first["LastUpdateDateTime"].timestamp()
    assert first[STATUS] == "ENABLED" and abs(updated - time.time()) < 60
    assert first[RULES] == [
        f"DynamoDBContributorInsights-{rule}-{table_name}-{round(updated * 1000)}"
        for rule in ["PKC", "SKC", "PKT", "SKT"]
    ]
    assert update("ENABLE") == ("ENABLED", ALL_KEYS) and described() == first

    assert update("ENABLE", **{MODE: THROTTLED_KEYS}) == ("ENABLING", THROTTLED_KEYS)
    assert described()[RULES] == first[RULES][2:]

    assert update("DISABLE") == ("DISABLING", THROTTLED_KEYS)
    last = described()
    assert last.pop("LastUpdateDateTime") > first["LastUpdateDateTime"]
    assert last == named | {STATUS: "DISABLED", MODE: THROTTLED_KEYS}


def test_rule_names_fit_the_model(db):
    table = create_table(db, "x" * 255, {"pk": "S"})
    enable(table)
    names = describe(table)[RULES]
    assert [name.split("-")[1] for name in names] == ["PKC", "PKT"]
    assert all(re.fullmatch(r"[\w.-]{115}\d{13}", name) for name in names)


def test_most_accessed_keys(db, table):
    table.put(key("early", 1))
    assert ranked(db.connection) == {}
    enable(table)
    enable(table, IndexName="ByState")

    table.put(sized(2, **key("a", 1), state=S("open"), day=S("mon"), hour=N(9)))
    table.put(key("a", 2))
    table.get(key("a", "2.0"), ConsistentRead=True)
    table.query("pk = :p", {":p": S("b")}, ConsistentRead=True)
    table.scan()
    settle(table)
    state = {"ExpressionAttributeNames": {"#s": "state"}, "IndexName": "ByState"}
    table.query("#s = :s", {":s": S("open")}, **state)

    assert ranked(db.connection) == {
        ("PKC", "a", None): 3 * 2 + 3 + 1,
        ("PKC", "b", None): 1,
        ("SKC", "a", "1"): 3 * 2,
        ("SKC", "a", "2"): 3 + 1,
    }
    assert ranked(db.connection, "ByState") == {
        ("PKC", "open", None): 3 * 2 + 0.5,
        ("SKC", "open", "mon, 9"): 3 * 2,
    }
    shown = {row["rule_name"] for row in statistics(db.connection, "contributors", rule="PKC")}
    of_index = describe(table, IndexName="ByState")[RULES][0]
    assert shown == {describe(table)[RULES][0], of_index} and "-Items-ByState-" in of_index

    disable(table)
    table.put(key("late", 1))
    assert ranked(db.connection) == {} and ranked(db.connection, "ByState")
    enable(table)
    assert ranked(db.connection) == {}
    table.put(key("a", 1))
    assert ranked(db.connection) == {("PKC", "a", None): 6, ("SKC", "a", "1"): 6}

    hot = statistics(db.connection, "hot_keys", index_name=None, access="write")
    assert {row["partition_key"]: row["units"] for row in hot} == {"early": 1, "a": 5, "late": 1}


def test_a_hot_item_stands_out_from_many(db, table):
    enable(table)
    db.sql("""SELECT dynamo_get_item('Items', jsonb_build_object('pk', repeat('p', 200),
                  'sk', CASE WHEN n % 5 = 0 THEN 0 ELSE n END), plain => true)
              FROM generate_series(1, 500) n""")
    items = statistics(db.connection, "contributors", rule="SKC")
    top = max(items, key=lambda row: row["value"])
    assert len(items) == 32 and (top["partition_key"], top["sort_key"]) == ("p" * 96 + "...", "0")
    assert top["value"] <= 50 <= top["max_value"]


def test_throttled_keys_in_each_mode(db):
    db.sql("SET dynamo.enforce_capacity = on")
    table = create_table(db, "Items", KEYS, BillingMode="PROVISIONED", **provisioned(100, 1))
    enable(table)
    table.put(sized(390, **key("a", 1)))

    def throttle(*keys):
        for each in keys:
            with refused(sqlstate=EXCEEDED):
                table.put(each)

    throttle(key("b", 1), key("b", 1), key("b", 2))
    throttled = {("PKT", "b", None): 3, ("SKT", "b", "1"): 2, ("SKT", "b", "2"): 1}
    accessed = {("PKC", "a", None): 3 * 390, ("SKC", "a", "1"): 3 * 390}
    assert ranked(db.connection) == throttled | accessed

    enable(table, **{MODE: THROTTLED_KEYS})
    table.get(key("a", 1))
    throttle(key("c", 1))
    throttled |= {("PKT", "c", None): 1, ("SKT", "c", "1"): 1}
    assert ranked(db.connection) == throttled

    enable(table, **{MODE: ALL_KEYS})
    assert ranked(db.connection) == throttled


def test_listing(db, table):
    others = [create_table(db, name, KEYS) for name in ["Items-2", "Idle", "apples"]]
    for each in [table, *others]:
        enable(each)
    enable(table, IndexName="ByState", **{MODE: THROTTLED_KEYS})
    disable(others[1])

    def pages(**request):
        while True:
            reply = db.call("ListContributorInsights", request)
            yield reply["ContributorInsightsSummaries"]
            if "NextToken" not in reply:
                return
            request["NextToken"] = reply["NextToken"]

    on = {STATUS: "ENABLED", MODE: ALL_KEYS}
    expected = [
        on | {"TableName": "Items"},
        on | {"TableName": "Items", "IndexName": "ByState", MODE: THROTTLED_KEYS},
        on | {"TableName": "Items-2"},
        on | {"TableName": "apples"},
    ]
    assert list(pages()) == list(pages(MaxResults=0)) == [expected]
    assert list(pages(MaxResults=1)) == [[summary] for summary in expected]
    assert list(pages(MaxResults=2)) == [expected[:2], expected[2:]]
    arn = table.call("DescribeTable")["Table"]["TableArn"]
    assert list(pages(TableName=arn)) == [expected[:2]]
    assert list(pages(TableName="Idle")) == [[]]

    for request in [{"NextToken": "Items"}, {"NextToken": "/"}, {"MaxResults": 101}]:
        with refused(sqlstate=VALIDATION):
            db.call("ListContributorInsights", request)
    with refused("Table: Absent not found", NOT_FOUND):
        db.call("ListContributorInsights", {"TableName": "Absent"})


def test_insights_go_with_their_index(db, table):
    enable(table, IndexName="ByState")
    table.put({**key("a", 1), "state": S("open"), "day": S("mon"), "hour": N(9)})
    table.call("UpdateTable", TableClass="STANDARD_INFREQUENT_ACCESS")
    assert ranked(db.connection, "ByState")

    table.call("UpdateTable", **index_deletion(BY_STATE))
    assert table.call("ListContributorInsights")["ContributorInsightsSummaries"] == []
    for name in ["ByState", "ByRank"]:
        for operation in [describe, enable]:
            with refused(f"Index: {name} not found for table: Items", NOT_FOUND):
                operation(table, IndexName=name)

    add_index(table, BY_STATE)
    assert describe(table, IndexName="ByState")[STATUS] == "DISABLED"
    assert ranked(db.connection, "ByState") == {}


def test_a_dump_keeps_insights_and_a_backup_does_not(db, empty_db, table):
    enable(table)
    enable(table, IndexName="ByState", **{MODE: THROTTLED_KEYS})
    empty_db.run("psql", "-v", "ON_ERROR_STOP=1", stdin=db.run("pg_dump"))
    restored = table.on(empty_db.connection)
    for members in [{}, {"IndexName": "ByState"}]:
        assert describe(restored, **members) == describe(table, **members)
    restored.put(key("a", 1))
    assert ranked(empty_db.connection) and not ranked(db.connection)

    backup = table.call("CreateBackup", BackupName="nightly")["BackupDetails"]["BackupArn"]
    wait_until(lambda: db.value("SELECT bool_and(status = 'COMPLETED') FROM dynamo_jobs"))
    db.call("RestoreTableFromBackup", {"BackupArn": backup, "TargetTableName": "Copy"})
    assert db.call("DescribeContributorInsights", {"TableName": "Copy"})[STATUS] == "DISABLED"


def test_who_sees_keys(db, table):
    role = f"watcher_{uuid.uuid4().hex}"
    db.sql(f"CREATE ROLE {role} LOGIN")
    watcher = db.connect(user=role)
    enable(table)
    table.put(key("secret", 7))
    hidden = {("PKC", None, None): 3, ("SKC", None, None): 3}

    assert ranked(watcher) == {}
    with refused(sqlstate=DENIED):
        describe(table.on(watcher))
    db.sql(f"GRANT pg_read_all_stats TO {role}")
    assert ranked(watcher) == hidden

    db.sql(f'GRANT SELECT ON dynamo."Items" TO {role}')
    assert ranked(watcher) == {("PKC", "secret", None): 3, ("SKC", "secret", "7"): 3}
    assert describe(table.on(watcher))[STATUS] == "ENABLED"
    with refused(sqlstate=DENIED):
        disable(table.on(watcher))

    db.sql('ALTER TABLE dynamo."Items" ENABLE ROW LEVEL SECURITY')
    assert ranked(watcher) == hidden


def test_a_policy_tells_an_index_from_its_table(db, table):
    role = f"role_{uuid.uuid4().hex}"
    db.sql(f"CREATE ROLE {role} LOGIN")
    named = {"IndexName": BY_STATE.name}
    theirs = table.on(db.connect(user=role))
    attach(db.connection, role, allow("*Insights", f"{table.name}/index/*"))
    enable(theirs, **named)
    with refused(sqlstate=DENIED):
        enable(theirs)
    attach(db.connection, role, allow("*", "*"), deny("*", f"{table.name}/index/*"))
    enable(theirs)
    with refused("explicit deny", DENIED):
        disable(theirs, **named)
