"""The ConsumedCapacity and ItemCollectionMetrics of Scan, and of operations that name items."""

import uuid

import pytest

from harness.answers import ABSENT, Exactly, Refusal, expect, rows, served_table, spelled_out
from harness.capacity import sized
from harness.indexes import Index, index_members
from harness.values import S

KEYS = {"farm": "S", "ewe": "S"}
KEY = {"farm": S("fell"), "ewe": S("a")}
OTHER_KEY = KEY | {"ewe": S("b")}
INDEXED = KEY | {"pen": S("east"), "tag": S("red"), "fleece": S("fine"), "note": S("shy")}
READ, WRITE = "ReadCapacityUnits", "WriteCapacityUnits"
COLLECTION = {"ItemCollectionKey": {"farm": S("fell")}, "SizeEstimateRangeGB": [0, 1]}


def indexed_table(endpoint, in_local_index):
    by_pen = Index("by_pen", {"pen": "S"}, {}, include=["fleece"])
    by_tag = Index("by_tag", {"farm": "S"}, {"tag": "S"}, include=in_local_index, local=True)
    return served_table(endpoint, KEYS, **index_members(KEYS, by_pen, by_tag))


@pytest.fixture(scope="module")
def table(endpoint):
    with indexed_table(endpoint, ["fleece"]) as table:
        yield table


@pytest.fixture(scope="module")
def all_by_tag(endpoint):
    with indexed_table(endpoint, None) as table:
        yield table


@pytest.fixture(scope="module")
def plain(endpoint):
    with served_table(endpoint, KEYS) as table:
        yield table


def start_with(table, item):
    table.expect(*(("PutItem", {"Item": item}) if item else ("DeleteItem", {"Key": KEY})), {})


def consumed(table, units, by_pen=0, by_tag=0, also=None):
    """A reply to INDEXES. Only a transaction gives each figure a second name."""

    def figure(units):
        return {"CapacityUnits": units} | ({also: units} if also else {})

    return {
        "TableName": table.name,
        **figure(units + by_pen + by_tag),
        "Table": figure(units),
        **({"GlobalSecondaryIndexes": {"by_pen": figure(by_pen)}} if by_pen else {}),
        **({"LocalSecondaryIndexes": {"by_tag": figure(by_tag)}} if by_tag else {}),
    }


def assign(attribute, text):
    return {"Key": KEY, "update": f"SET {attribute} = :v", "values": {":v": S(text)}}


def transaction(table, *actions):
    """Each action is its name and its members."""
    elements = [{name: spelled_out({"TableName": table.name, **a})} for name, a in actions]
    return {"TransactItems": elements, "ReturnConsumedCapacity": "INDEXES"}


def expect_costs(table, operation, request, *costs):
    """The tables may come in any order."""
    reply = expect(table.endpoint, operation, request, {})
    assert len(reply["ConsumedCapacity"]) == len(costs)
    assert all(cost in reply["ConsumedCapacity"] for cost in costs), reply


@rows(
    "operation, members, units",
    {
        "a consistent read": ("GetItem", {"Key": KEY, "ConsistentRead": True}, 1),
        "an eventually consistent read": ("GetItem", {"Key": KEY}, 0.5),
        "a put": ("PutItem", {"Item": KEY}, 1),
        "an update": ("UpdateItem", assign("note", "bold"), 1),
        "a delete": ("DeleteItem", {"Key": KEY}, 1),
    },
)
def test_the_levels_of_detail(plain, operation, members, units):
    for level, cost in {
        None: ABSENT,
        "NONE": ABSENT,
        "TOTAL": Exactly({"TableName": plain.name, "CapacityUnits": units}),
        "INDEXES": Exactly(consumed(plain, units)),
    }.items():
        request = members | {"ReturnConsumedCapacity": level}
        plain.expect(operation, request, {"ConsumedCapacity": cost})


@rows(
    "item, members, units",
    {
        "a miss costs the minimum": (None, {}, 1),
        "4 KB": (sized(4, **KEY), {}, 1),
        "over 4 KB": (sized(5, **KEY), {}, 2),
        "a projection saves nothing": (sized(9, **KEY), {"ProjectionExpression": "ewe"}, 3),
    },
)
def test_reads(table, item, members, units):
    start_with(table, item)
    wanted = {"ReturnConsumedCapacity": "INDEXES"}
    for consistent, cost in {True: units, False: units / 2}.items():
        read = {"ConsistentRead": consistent, **members}
        answer = {"ConsumedCapacity": Exactly(consumed(table, cost))}
        table.expect("GetItem", {"Key": KEY, **read, **wanted}, answer)
    request = transaction(table, ("Get", {"Key": KEY, **members}))
    expect_costs(table, "TransactGetItems", request, consumed(table, 2 * units, also=READ))


@rows(
    "item, action, members, units, by_pen, by_tag",
    {
        "an item in no index": (None, "Put", {"Item": KEY}, 1, 0, 0),
        "an item in the global index": (None, "Put", {"Item": KEY | {"pen": S("east")}}, 1, 1, 0),
        "an item in the local index": (None, "Put", {"Item": KEY | {"tag": S("red")}}, 1, 0, 1),
        "an item in both": (None, "Put", {"Item": INDEXED}, 1, 1, 1),
        "the same item again": (INDEXED, "Put", {"Item": INDEXED}, 1, 0, 0),
        "a new key in the global index": (INDEXED, "Update", assign("pen", "west"), 1, 2, 0),
        "a new key in the local index": (INDEXED, "Update", assign("tag", "blue"), 1, 0, 2),
        "a projected attribute": (INDEXED, "Update", assign("fleece", "coarse"), 1, 1, 1),
        "an unprojected attribute": (INDEXED, "Update", assign("note", "bold"), 1, 0, 0),
        "leaving an index": (INDEXED, "Update", {"Key": KEY, "update": "REMOVE pen"}, 1, 1, 0),
        "a delete from both": (INDEXED, "Delete", {"Key": KEY}, 1, 1, 1),
        "a delete of no item": (None, "Delete", {"Key": KEY}, 1, 0, 0),
        "a delete by the item's size": (sized(3, **KEY), "Delete", {"Key": KEY}, 3, 0, 0),
        "the old item if it is larger": (sized(3, **KEY), "Put", {"Item": KEY}, 3, 0, 0),
        "the new item if it is larger": (KEY, "Put", {"Item": sized(2, **KEY)}, 2, 0, 0),
        "an index by its entry's size": (None, "Put", {"Item": sized(3, **INDEXED)}, 3, 1, 1),
        "a condition is free": (
            None,
            "Put",
            {"Item": KEY, "condition": "attribute_not_exists(ewe)"},
            1,
            0,
            0,
        ),
    },
)
def test_writes(table, item, action, members, units, by_pen, by_tag):
    start_with(table, item)
    answer = {"ConsumedCapacity": Exactly(consumed(table, units, by_pen, by_tag))}
    table.expect(f"{action}Item", members | {"ReturnConsumedCapacity": "INDEXES"}, answer)

    start_with(table, item)
    cost = consumed(table, 2 * units, by_pen, by_tag, also=WRITE)
    expect_costs(table, "TransactWriteItems", transaction(table, (action, members)), cost)


@rows(
    "members, by_pen, by_tag",
    {
        "an attribute that only it projects": (assign("note", "bold"), 0, 1),
        "an attribute that both indexes project": (assign("fleece", "coarse"), 1, 1),
        "a new key in the global index": (assign("pen", "west"), 2, 1),
        "leaving the global index": ({"Key": KEY, "update": "REMOVE pen"}, 1, 1),
        "a new key of its own": (assign("tag", "blue"), 0, 2),
    },
)
def test_an_index_that_projects_all_pays_for_any_change(all_by_tag, members, by_pen, by_tag):
    start_with(all_by_tag, INDEXED)
    answer = {"ConsumedCapacity": Exactly(consumed(all_by_tag, 1, by_pen, by_tag))}
    all_by_tag.expect("UpdateItem", members | {"ReturnConsumedCapacity": "INDEXES"}, answer)


@pytest.fixture(scope="module")
def flock(endpoint):
    """The items fill several units, so that charging for the results alone would show."""
    ewes = [sized(5, farm=S("fell"), ewe=S(name)) for name in "abcd"]
    with served_table(endpoint, KEYS, ewes) as table:
        yield table


@rows(
    "members, count",
    {
        "a filter that keeps one item": ({"filter": "ewe = :e", "values": {":e": S("c")}}, 1),
        "a filter that keeps none": ({"filter": "attribute_exists(horns)"}, 0),
        "a projection": ({"projection": "ewe"}, 4),
        "both": ({"projection": "farm", "filter": "ewe > :e", "values": {":e": S("b")}}, 2),
    },
)
def test_a_scan_pays_for_all_that_it_reads(flock, members, count):
    wanted = {"ReturnConsumedCapacity": "TOTAL"}
    cost = flock.expect("Scan", wanted, {"Count": 4})["ConsumedCapacity"]
    flock.expect("Scan", members | wanted, {"Count": count, "ConsumedCapacity": Exactly(cost)})


def test_a_total_includes_the_indexes(table):
    start_with(table, None)
    answer = {"ConsumedCapacity": Exactly({"TableName": table.name, "CapacityUnits": 3})}
    table.expect("PutItem", {"Item": INDEXED, "ReturnConsumedCapacity": "TOTAL"}, answer)


def test_a_batch_rounds_each_item_and_reports_each_table(table, plain):
    start_with(table, None)
    start_with(plain, None)
    wanted = {"ReturnConsumedCapacity": "INDEXES"}

    puts = [{"PutRequest": {"Item": item}} for item in (INDEXED, OTHER_KEY)]
    request = {"RequestItems": {table.name: puts, plain.name: puts[:1]}, **wanted}
    expect_costs(table, "BatchWriteItem", request, consumed(table, 2, 1, 1), consumed(plain, 1))

    reads = {
        table.name: {"Keys": [KEY, OTHER_KEY], "ConsistentRead": True},
        plain.name: {"Keys": [KEY]},
    }
    request = {"RequestItems": reads, **wanted}
    expect_costs(table, "BatchGetItem", request, consumed(table, 2), consumed(plain, 0.5))


def test_a_batch_reports_only_the_indexes_that_it_changes(table):
    start_with(table, None)
    puts = [{"PutRequest": {"Item": item}} for item in (KEY | {"pen": S("east")}, OTHER_KEY)]
    request = {"RequestItems": {table.name: puts}, "ReturnConsumedCapacity": "INDEXES"}
    expect_costs(table, "BatchWriteItem", request, consumed(table, 2, by_pen=1))


def test_a_transaction_rounds_each_item(plain):
    start_with(plain, None)
    request = transaction(plain, ("Put", {"Item": OTHER_KEY}), ("Delete", {"Key": KEY}))
    expect_costs(plain, "TransactWriteItems", request, consumed(plain, 4, also=WRITE))
    request = transaction(plain, ("Get", {"Key": OTHER_KEY}), ("Get", {"Key": KEY}))
    expect_costs(plain, "TransactGetItems", request, consumed(plain, 4, also=READ))


def test_a_check_costs_a_write_of_its_item_and_nothing_in_indexes(table, plain):
    start_with(table, sized(2, **INDEXED))
    start_with(plain, None)
    request = transaction(
        table,
        ("ConditionCheck", {"Key": KEY, "condition": "attribute_exists(pen)"}),
        ("Put", {"TableName": plain.name, "Item": KEY}),
    )
    costs = consumed(table, 4, also=WRITE), consumed(plain, 2, also=WRITE)
    expect_costs(table, "TransactWriteItems", request, *costs)


@rows("kilobytes, written, read", {"within one read unit": (2, 4, 2), "over it": (5, 10, 4)})
def test_a_repeated_transaction_costs_a_read(table, kilobytes, written, read):
    start_with(table, None)
    request = transaction(table, ("Put", {"Item": sized(kilobytes, **INDEXED)}))
    request["ClientRequestToken"] = str(uuid.uuid4())
    expect_costs(table, "TransactWriteItems", request, consumed(table, written, 1, 1, also=WRITE))
    expect_costs(table, "TransactWriteItems", request, consumed(table, read, also=READ))


def test_a_cancelled_transaction_reports_no_cost(plain):
    request = transaction(plain, ("Delete", {"Key": KEY, "condition": "attribute_exists(horns)"}))
    answer = Refusal(error="TransactionCanceledException", body={"ConsumedCapacity": ABSENT})
    expect(plain.endpoint, "TransactWriteItems", request, answer)


@rows(
    "operation, members",
    {
        "a put": ("PutItem", {"Item": INDEXED}),
        "an update": ("UpdateItem", assign("note", "bold")),
        "a delete": ("DeleteItem", {"Key": KEY}),
    },
)
def test_only_a_table_with_a_local_index_has_metrics(table, plain, operation, members):
    for target, level, metrics in [
        (table, "SIZE", Exactly(COLLECTION)),
        (table, "NONE", ABSENT),
        (table, None, ABSENT),
        (plain, "SIZE", ABSENT),
    ]:
        request = members | {"ReturnItemCollectionMetrics": level}
        target.expect(operation, request, {"ItemCollectionMetrics": metrics})


def test_metrics_of_several_writes_are_by_table(endpoint, table, plain):
    wanted = {"ReturnItemCollectionMetrics": "SIZE"}
    answer = {"ItemCollectionMetrics": Exactly({table.name: [COLLECTION]})}
    puts = [{"PutRequest": {"Item": INDEXED}}]
    request = {"RequestItems": {table.name: puts, plain.name: puts}}
    expect(endpoint, "BatchWriteItem", request | wanted, answer)
    actions = [("Put", {"Item": INDEXED, "TableName": name}) for name in (table.name, plain.name)]
    expect(endpoint, "TransactWriteItems", transaction(table, *actions) | wanted, answer)
