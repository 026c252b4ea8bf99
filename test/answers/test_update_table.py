"""What UpdateTable accepts, and what becomes of a table's attribute definitions."""

import pytest

from harness.answers import ABSENT, Containing, Exactly, Refusal, expect, rows, served_table
from harness.definitions import defined, index, invalid, no_table, units
from harness.tables import create_table
from harness.values import N, S

ITEM = {"shelf": S("s"), "slot": S("1"), "a": S("x"), "b": N(2), "c": S("y")}
STORED = "shelf slot rank:N owner"
OWNED = index("owned", "shelf | owner")
ON_DEMAND = {"BillingMode": "PAY_PER_REQUEST"}


def creating(definition, attributes):
    types = None if attributes is None else defined(attributes)
    return {"AttributeDefinitions": types, "GlobalSecondaryIndexUpdates": [{"Create": definition}]}


def deleting(name):
    return {"GlobalSecondaryIndexUpdates": [{"Delete": {"IndexName": name}}]}


def undefined(keys, definitions):
    return invalid(
        "Some index key attributes are not defined in AttributeDefinitions. "
        f"Keys: [{keys}], AttributeDefinitions: [{definitions}]"
    )


def no_index(name):
    message = f"Requested resource not found: Index: {name} not found"
    return Refusal(message, "ResourceNotFoundException")


def update(table, members, description):
    """The reply and a later DescribeTable must both match."""
    table.expect("UpdateTable", members, {"TableDescription": description})
    table.expect("DescribeTable", {}, {"Table": description})


def definitions(text):
    return {"AttributeDefinitions": Exactly(defined(text))}


@pytest.fixture(scope="module")
def indexed(endpoint):
    """Each test leaves it as it was."""
    with served_table(
        endpoint,
        {"shelf": "S", "slot": "S"},
        [ITEM],
        AttributeDefinitions=defined(STORED),
        LocalSecondaryIndexes=[index("ranked", "shelf | rank")],
        GlobalSecondaryIndexes=[OWNED],
    ) as table:
        yield table


@rows(
    "members, answer",
    {
        "nothing to change": ({}, Refusal(Containing("At least one of"))),
        "no definitions at all": (creating(index("late", "a"), None), undefined("a", "")),
        "the table's key must be defined again": (
            creating(index("late", "a | shelf"), "a"),
            undefined("a, shelf", "a"),
        ),
        "another index's key must be defined again": (
            creating(index("late", "owner"), None),
            undefined("owner", ""),
        ),
        "all of a wide key must be defined": (
            creating(index("late", "a b | c slot"), "a b c"),
            undefined("a, b, c, slot", "a, b, c"),
        ),
        "a new index's key cannot have another type than is stored": (
            creating(index("late", "rank"), "rank:S"),
            Refusal(Containing("Cannot change the type of the key attribute rank")),
        ),
        "five sort attributes": (
            creating(index("late", "a | b c d e f"), "a b c d e f"),
            Refusal(Containing("Invalid KeySchema")),
        ),
        "a projection that includes nothing": (
            creating(index("late", "a", "INCLUDE"), "a"),
            invalid("ProjectionType is INCLUDE, but NonKeyAttributes is not specified"),
        ),
        "a global index's name": (
            creating(index("owned", "a"), "a"),
            Refusal("Attempting to create an index which already exists"),
        ),
        "a local index's name": (creating(index("ranked", "a"), "a"), Refusal()),
        "two new indexes at once": (
            {
                "AttributeDefinitions": defined("a"),
                "GlobalSecondaryIndexUpdates": [{"Create": index(n, "a")} for n in ("one", "two")],
            },
            Refusal(
                "Subscriber limit exceeded: Only 1 online index can be created or deleted "
                "simultaneously per table",
                "LimitExceededException",
            ),
        ),
        "deleting a missing index": (deleting("never"), no_index("never")),
        "deleting a local index": (deleting("ranked"), no_index("ranked")),
        "a vector index is refused, not ignored": (
            {"VectorIndexUpdates": [{"Delete": {"IndexName": "nearest"}}]},
            Refusal(Containing("VectorIndexUpdates")),
        ),
    },
)
def test_refused_change_of_indexes(indexed, members, answer):
    indexed.expect("UpdateTable", members, answer)
    unchanged = definitions(STORED) | {"GlobalSecondaryIndexes": [OWNED]}
    indexed.expect("DescribeTable", {}, {"Table": unchanged})


@rows(
    "definition, given, added",
    {
        "only the new attribute is given": (index("late", "a"), "a", "a"),
        "a sort key": (index("late", "a | b", "KEYS_ONLY"), "a b:N", "a b:N"),
        "a stored attribute is defined again": (
            index("late", "slot | a", "INCLUDE", ["title", "year"]),
            "slot a",
            "a",
        ),
        "a wide key": (index("late", "c a | slot b"), "a b:N c slot", "a b:N c"),
        "the stored type wins outside the new key": (index("late", "a"), "shelf:N a", "a"),
        "an unused definition is dropped": (index("late", "a"), "spare a", "a"),
    },
)
def test_added_index(indexed, definition, given, added):
    shown = {name: Exactly(value) for name, value in definition.items()}
    backfilling = [OWNED, shown | {"IndexStatus": "CREATING", "Backfilling": True}]
    merged = definitions(f"{STORED} {added}")
    reply = merged | {"GlobalSecondaryIndexes": backfilling}
    indexed.expect("UpdateTable", creating(definition, given), {"TableDescription": reply})
    try:
        indexed.wait_for_indexes()
        active = [OWNED, shown | {"IndexStatus": "ACTIVE", "Backfilling": ABSENT}]
        indexed.expect("DescribeTable", {}, {"Table": merged | {"GlobalSecondaryIndexes": active}})
        indexed.expect("Scan", {"IndexName": "late"}, {"Items": [{"shelf": S("s"), "a": S("x")}]})
        indexed.put(ITEM)
    finally:
        update(indexed, deleting("late"), definitions(STORED))


def test_definitions_go_with_the_last_key_that_uses_them(indexed):
    update(indexed, creating(index("late", "a"), "a"), definitions(f"{STORED} a"))
    update(indexed, deleting("owned"), definitions("shelf slot rank:N a"))
    last = definitions("shelf slot rank:N") | {"GlobalSecondaryIndexes": ABSENT}
    update(indexed, deleting("late"), last)
    assert indexed.get({"shelf": S("s"), "slot": S("1")}) == ITEM
    update(indexed, creating(OWNED, "shelf owner"), definitions(STORED))
    indexed.wait_for_indexes()


@pytest.fixture(scope="module")
def plain(endpoint):
    with served_table(endpoint, {"id": "S"}) as table:
        yield table


def provisioned(reads, writes):
    return {"BillingMode": "PROVISIONED", "ProvisionedThroughput": units(reads, writes)}


def start_from(table, billing):
    """Going on demand first makes any units a change."""
    table.expect("UpdateTable", ON_DEMAND, {})
    table.expect("UpdateTable", billing, {})


def maxima(reads, writes):
    return {"OnDemandThroughput": {"MaxReadRequestUnits": reads, "MaxWriteRequestUnits": writes}}


@rows(
    "before, members, description",
    {
        "other units": (
            provisioned(2, 3),
            {"ProvisionedThroughput": units(9, 7)},
            {"ProvisionedThroughput": units(9, 7)},
        ),
        "to on demand": (
            provisioned(2, 3),
            ON_DEMAND,
            {"BillingModeSummary": ON_DEMAND, "ProvisionedThroughput": units(0, 0)},
        ),
        "to provisioned": (
            ON_DEMAND,
            provisioned(4, 6),
            {
                "BillingModeSummary": {"BillingMode": "PROVISIONED"},
                "ProvisionedThroughput": units(4, 6),
            },
        ),
        "on demand again": (ON_DEMAND, ON_DEMAND, {"BillingModeSummary": ON_DEMAND}),
        "other maxima": (maxima(8, 4), maxima(50, 25), maxima(50, 25)),
        "a table class": (
            ON_DEMAND,
            {"TableClass": "STANDARD_INFREQUENT_ACCESS"},
            {"TableClassSummary": {"TableClass": "STANDARD_INFREQUENT_ACCESS"}},
        ),
    },
)
def test_changed_option(plain, before, members, description):
    start_from(plain, before)
    update(plain, members, description | {"TableStatus": "ACTIVE"})


def test_deletion_protection(plain):
    for protected in (True, False):
        setting = {"DeletionProtectionEnabled": protected}
        update(plain, setting, setting)


@rows(
    "members, answer",
    {
        "the same units": (provisioned(2, 3), Refusal(Containing("will not change"))),
        "no reads": (provisioned(0, 3), Refusal(Containing("greater than or equal to 1"))),
        "negative writes": (provisioned(2, -1), Refusal(Containing("greater than or equal to 1"))),
        "units on demand": (
            provisioned(5, 5) | ON_DEMAND,
            Refusal(Containing("Neither ReadCapacityUnits nor WriteCapacityUnits")),
        ),
    },
)
def test_refused_billing(plain, members, answer):
    start_from(plain, provisioned(2, 3))
    plain.expect("UpdateTable", members, answer)


def test_missing_table(endpoint):
    expect(endpoint, "UpdateTable", {"TableName": "Nowhere"} | ON_DEMAND, no_table("Nowhere"))


def test_backfill_holds_up_no_other_change(db):
    """DynamoDB refuses both. A backfill cannot start before this transaction commits."""
    table = create_table(db, "Shelves", {"id": "S"})
    with db.connection.transaction():
        table.call("UpdateTable", **creating(index("one", "a"), "a"))
        reply = table.call("UpdateTable", **creating(index("two", "b"), "b"))
        statuses = [i["IndexStatus"] for i in reply["TableDescription"]["GlobalSecondaryIndexes"]]
        assert statuses == ["CREATING", "CREATING"]
        table.call("DeleteTable")
