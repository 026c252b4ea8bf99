"""What CreateTable accepts, and how DescribeTable, ListTables and DeleteTable show the result."""

import pytest

from harness.answers import (
    ABSENT,
    ONE_ERROR,
    Containing,
    Exactly,
    Refusal,
    expect,
    rows,
    served_table,
    spelled_out,
)
from harness.definitions import ARN_PREFIX, defined, index, invalid, key_schema, no_table, units
from harness.wire import configured

SOUND = {
    "TableName": "NeverCreated",
    "BillingMode": "PAY_PER_REQUEST",
    "KeySchema": key_schema("shelf | slot"),
    "AttributeDefinitions": defined("shelf slot"),
}
REPEATED_KEY = Refusal(
    "Both the Hash Key and the Range Key element in the KeySchema have the same name"
)
FIRST_NOT_HASH = Refusal("Invalid KeySchema: The first KeySchemaElement is not a HASH key type")
WRONG_ROLES = Refusal(Containing("Invalid KeySchema"))
NOTHING_INCLUDED = invalid("ProjectionType is INCLUDE, but NonKeyAttributes is not specified")


def violation(value, path, rule):
    return f"Value '{value}' at '{path}' failed to satisfy constraint: Member must {rule}"


def keyed(key, attributes):
    return {"KeySchema": key_schema(key), "AttributeDefinitions": defined(attributes)}


def with_indexes(attributes, global_=None, local=None):
    return {
        "AttributeDefinitions": defined(f"shelf slot {attributes}"),
        "LocalSecondaryIndexes": local,
        "GlobalSecondaryIndexes": global_,
    }


@rows(
    "members, answer",
    {
        "no name": (
            {"TableName": None},
            Refusal("The parameter 'TableName' is required but was not present in the request"),
        ),
        "a name with a space": ({"TableName": "two words"}, Refusal(Containing("'tableName'"))),
        "a bad name is reported despite an empty key": (
            {"TableName": "?", "KeySchema": []},
            Refusal(Containing("'tableName'")),
        ),
        "an empty key": ({"KeySchema": []}, Refusal(Containing("'keySchema'"))),
        "three key attributes": (
            keyed("a | b c", "a b c"),
            Refusal(
                ONE_ERROR
                + violation(
                    "[KeySchemaElement(attributeName=a, keyType=HASH), "
                    "KeySchemaElement(attributeName=b, keyType=RANGE), "
                    "KeySchemaElement(attributeName=c, keyType=RANGE)]",
                    "keySchema",
                    "have length less than or equal to 2",
                )
            ),
        ),
        "an unknown key type": (
            {"KeySchema": [{"AttributeName": "shelf", "KeyType": "SORT"}]},
            Refusal(
                ONE_ERROR
                + violation(
                    "SORT", "keySchema.1.member.keyType", "satisfy enum value set: [HASH, RANGE]"
                )
            ),
        ),
        "an unknown attribute type": (
            {"AttributeDefinitions": defined("shelf slot:BOOL")},
            Refusal(
                ONE_ERROR
                + violation(
                    "BOOL",
                    "attributeDefinitions.2.member.attributeType",
                    "satisfy enum value set: [B, N, S]",
                )
            ),
        ),
        "a repeated key attribute counts as undefined": (
            keyed("a | a", "a"),
            Refusal("Invalid KeySchema: Some index key attribute have no definition"),
        ),
        "a repeated key attribute with enough definitions": (keyed("a | a", "a b"), REPEATED_KEY),
        "a sort key alone": (keyed("| a", "a"), FIRST_NOT_HASH),
        "a table's partition key has one attribute": (
            keyed("a b", "a b"),
            Refusal("Invalid KeySchema: The second KeySchemaElement is not a RANGE key type"),
        ),
        "an undefined key attribute": (
            keyed("a | b", "a c"),
            invalid(
                "Some index key attributes are not defined in AttributeDefinitions. "
                "Keys: [a, b], AttributeDefinitions: [a, c]"
            ),
        ),
        "a spare definition": (keyed("a", "a b:N"), Refusal(Containing("does not exactly match"))),
        "an unknown billing mode": (
            {"BillingMode": "FREE"},
            Refusal(
                ONE_ERROR
                + violation(
                    "FREE", "billingMode", "satisfy enum value set: [PROVISIONED, PAY_PER_REQUEST]"
                )
            ),
        ),
        "units on demand": (
            {"ProvisionedThroughput": units(2, 3)},
            invalid(
                "Neither ReadCapacityUnits nor WriteCapacityUnits can be specified when "
                "BillingMode is PAY_PER_REQUEST"
            ),
        ),
        "the default billing mode needs units": (
            {"BillingMode": None},
            Refusal(Containing("must both be specified when BillingMode is PROVISIONED")),
        ),
        "a view type without a stream": (
            {"StreamSpecification": {"StreamEnabled": False, "StreamViewType": "KEYS_ONLY"}},
            invalid(
                "Table is being created with a stream disabled, UpdateViewType should not be "
                "specified"
            ),
        ),
        "a stream without a view type": (
            {"StreamSpecification": {"StreamEnabled": True}},
            Refusal(),
        ),
        "a vector index is refused, not ignored": (
            {"VectorIndexes": [{"IndexName": "nearest"}]},
            Refusal(Containing("VectorIndexes")),
        ),
    },
)
def test_refused_table(endpoint, members, answer):
    expect(endpoint, "CreateTable", spelled_out(SOUND | members), answer)


@rows(
    "members, answer",
    {
        "a local index on a table with no sort key": (
            keyed("a", "a b") | {"LocalSecondaryIndexes": [index("near", "a | b")]},
            invalid(
                "Table KeySchema does not have a range key, which is required when specifying a "
                "LocalSecondaryIndex"
            ),
        ),
        "a local index with another partition key": (
            with_indexes("a b", local=[index("near", "a | b")]),
            Refusal(Containing("does not have the same leading hash key")),
        ),
        "a local index with no sort key": (
            with_indexes("", local=[index("near", "shelf")]),
            invalid("Index KeySchema does not have a range key for index: near"),
        ),
        "a local index has one sort attribute": (
            with_indexes("a b", local=[index("near", "shelf | a b")]),
            Refusal(),
        ),
        "a local index that includes nothing": (
            with_indexes("a", local=[index("near", "shelf | a", "INCLUDE")]),
            NOTHING_INCLUDED,
        ),
        "a global index that includes nothing": (
            with_indexes("a", [index("far", "a", "INCLUDE")]),
            NOTHING_INCLUDED,
        ),
        "keys only, with more attributes": (
            with_indexes("a", [index("far", "a", "KEYS_ONLY", ["title"])]),
            invalid("ProjectionType is KEYS_ONLY, but NonKeyAttributes is specified"),
        ),
        "two global indexes of one name": (
            with_indexes("a b", [index("twin", "a"), index("twin", "b")]),
            invalid("Duplicate index name: twin"),
        ),
        "a local and a global index of one name": (
            with_indexes("a", [index("twin", "a")], [index("twin", "shelf | a")]),
            invalid("Duplicate index name: twin"),
        ),
        "a global index's fault is listed before a local one's": (
            with_indexes("a", [index("y", "a")], [index("x", "shelf | a")]),
            Refusal(
                "2 validation errors detected: "
                + "; ".join(
                    violation(
                        name,
                        f"{kind}SecondaryIndexes.1.member.indexName",
                        "have length greater than or equal to 3",
                    )
                    for name, kind in [("y", "global"), ("x", "local")]
                )
            ),
        ),
        "six local indexes": (
            with_indexes("a", local=[index(f"near{i}", "shelf | a") for i in range(6)]),
            invalid("Number of LocalSecondaryIndexes exceeds per-table limit of 5"),
        ),
        "twenty-one global indexes": (
            with_indexes("a", [index(f"far{i}", "a") for i in range(21)]),
            invalid("GlobalSecondaryIndex count exceeds the per-table limit of 20"),
        ),
        "a definition that no index uses": (
            with_indexes("a b", [index("far", "a")]),
            Refusal(Containing("Some AttributeDefinitions are not used")),
        ),
        "five partition attributes": (
            with_indexes("a b c d e", [index("wide", "a b c d e")]),
            WRONG_ROLES,
        ),
        "five sort attributes": (
            with_indexes("a b c d e", [index("wide", "shelf | a b c d e")]),
            WRONG_ROLES,
        ),
        "a partition attribute after a sort attribute": (
            with_indexes("a b c", [index("wide", "a | b | c")]),
            WRONG_ROLES,
        ),
        "only sort attributes": (with_indexes("a b", [index("wide", "| a b")]), FIRST_NOT_HASH),
        "an attribute twice in a wide key": (
            with_indexes("a b", [index("wide", "a | b a")]),
            REPEATED_KEY,
        ),
        "an undefined attribute at the end of a wide key": (
            with_indexes("a b", [index("wide", "a | b c")]),
            Refusal(Containing("not defined in AttributeDefinitions. Keys: [a, b, c]")),
        ),
    },
)
def test_refused_index(endpoint, members, answer):
    expect(endpoint, "CreateTable", spelled_out(SOUND | members), answer)


GLOBAL = [
    index("by_a", "a"),
    index("by_a_and_b", "a | b", "KEYS_ONLY"),
    index("four_sorts", "shelf | d c b a", "INCLUDE", ["title", "year"]),
    index("widest", "h g f e | d c b a"),
]
LOCAL = [index("by_b", "shelf | b"), index("by_c", "shelf | c", "INCLUDE", ["title"])]
INDEXED = with_indexes("a b:N c:B d e f:N g:B h", GLOBAL, LOCAL)


@pytest.fixture(scope="module")
def tables(endpoint):
    options = {
        "TableClass": "STANDARD_INFREQUENT_ACCESS",
        "OnDemandThroughput": {"MaxReadRequestUnits": 40, "MaxWriteRequestUnits": 30},
    }
    with (
        served_table(endpoint, {"id": "N"}, ProvisionedThroughput=units(2, 3)) as plain,
        served_table(endpoint, {"shelf": "S", "slot": "S"}, **INDEXED, **options) as indexed,
    ):
        yield {"plain": plain, "indexed": indexed}


def described(definition, **members):
    exact = {name: Exactly(value) for name, value in definition.items()}
    return exact | {"ItemCount": 0, "IndexSizeBytes": 0, "Backfilling": ABSENT, **members}


@rows(
    "table, description",
    {
        "a new table is active and empty": (
            "plain",
            {"TableStatus": "ACTIVE", "ItemCount": 0, "TableSizeBytes": 0},
        ),
        "a partition key": (
            "plain",
            {"KeySchema": Exactly(key_schema("id")), "AttributeDefinitions": defined("id:N")},
        ),
        "units alone mean provisioned": (
            "plain",
            {"ProvisionedThroughput": units(2, 3), "BillingModeSummary": ABSENT},
        ),
        "options that were left out": (
            "plain",
            {
                "DeletionProtectionEnabled": False,
                "TableClassSummary": ABSENT,
                "SSEDescription": ABSENT,
                "StreamSpecification": ABSENT,
                "GlobalSecondaryIndexes": ABSENT,
                "LocalSecondaryIndexes": ABSENT,
            },
        ),
        "a sort key": ("indexed", {"KeySchema": Exactly(key_schema("shelf | slot"))}),
        "on demand": (
            "indexed",
            {
                "BillingModeSummary": {"BillingMode": "PAY_PER_REQUEST"},
                "ProvisionedThroughput": units(0, 0),
                "OnDemandThroughput": {"MaxReadRequestUnits": 40, "MaxWriteRequestUnits": 30},
            },
        ),
        "a table class": (
            "indexed",
            {"TableClassSummary": {"TableClass": "STANDARD_INFREQUENT_ACCESS"}},
        ),
        "every index attribute's definition": (
            "indexed",
            {"AttributeDefinitions": Exactly(INDEXED["AttributeDefinitions"])},
        ),
        "global indexes, with wide keys in the order given": (
            "indexed",
            {"GlobalSecondaryIndexes": [described(i, IndexStatus="ACTIVE") for i in GLOBAL]},
        ),
        "local indexes have no status": (
            "indexed",
            {"LocalSecondaryIndexes": [described(i, IndexStatus=ABSENT) for i in LOCAL]},
        ),
    },
)
def test_description(tables, table, description):
    tables[table].expect("DescribeTable", {}, {"Table": description})


def test_name_in_use(tables):
    table = tables["plain"]
    answer = Refusal(f"Table already exists: {table.name}", "ResourceInUseException")
    table.expect("CreateTable", SOUND | {"TableName": table.name}, answer)


@pytest.mark.parametrize("operation", ["DescribeTable", "DeleteTable"])
def test_missing_table(endpoint, operation):
    expect(endpoint, operation, {"TableName": "NeverCreated"}, no_table("NeverCreated"))


def test_list_is_in_byte_order_and_pages(endpoint, tables):
    names = expect(endpoint, "ListTables", {}, {})["TableNames"]
    assert names == sorted(names)
    first = {"TableNames": names[:1], "LastEvaluatedTableName": names[0]}
    expect(endpoint, "ListTables", {"Limit": 1}, first)
    request = {"Limit": 1, "ExclusiveStartTableName": names[0]}
    expect(endpoint, "ListTables", request, {"TableNames": names[1:2]})
    last = Exactly({"TableNames": []})
    expect(endpoint, "ListTables", {"ExclusiveStartTableName": "z" * 255}, last)


def test_life_of_a_protected_table(endpoint, table_name):
    name = {"TableName": table_name}
    request = SOUND | name | {"DeletionProtectionEnabled": True}
    created = expect(endpoint, "CreateTable", request, {})["TableDescription"]
    identity = name | {
        "TableArn": ARN_PREFIX + table_name,
        "TableId": created["TableId"],
        "CreationDateTime": created["CreationDateTime"],
    }
    shown = identity | {"DeletionProtectionEnabled": True}
    expect(endpoint, "DescribeTable", name, {"Table": shown})
    before = {"ExclusiveStartTableName": table_name[:-1]}
    assert table_name in endpoint.call("ListTables", before)["TableNames"]

    expect(endpoint, "DeleteTable", name, Refusal(Containing("protected against deletion")))
    expect(endpoint, "UpdateTable", name | {"DeletionProtectionEnabled": False}, {})
    deleting = identity | {"TableStatus": "DELETING"}
    expect(endpoint, "DeleteTable", name, {"TableDescription": deleting})
    expect(endpoint, "DescribeTable", name, no_table(table_name))
    assert table_name not in endpoint.call("ListTables", before)["TableNames"]


def test_encryption_with_the_default_key(endpoint):
    shown = {"Status": "ENABLED", "SSEType": "KMS", "KMSMasterKeyArn": Containing("arn:aws:kms:")}
    with (
        configured(endpoint, {"dynamo.volume_encrypted": "on"}),
        served_table(endpoint, {"id": "S"}, SSESpecification={"Enabled": True}) as table,
    ):
        table.expect("DescribeTable", {}, {"Table": {"SSEDescription": shown}})
