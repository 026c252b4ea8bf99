"""Which broken constraints of a request's members are reported, in what words and order."""

from harness.answers import Containing, Refusal, expect, nested, rows
from harness.tables import table_request
from harness.values import S

KEY = {"pk": S("a")}
NOWHERE = "Nowhere"
KEYED = {"TableName": NOWHERE, "Key": KEY}
PUT = {"TableName": NOWHERE, "Item": KEY}

PATTERN = "Member must satisfy regular expression pattern: [a-zA-Z0-9_.-]+"
SHORT = "Member must have length greater than or equal to 3"
LONG = "Member must have length less than or equal to 255"
EMPTY = "Member must have length greater than or equal to 1"
BAD_KEYS = f"Map keys must satisfy constraint: [{LONG}, {SHORT}, {PATTERN}]"

# Each of these takes two units of UTF-16.
TWO_WIDE = "🐘" * 2
MANY_WIDE = "🐘" * 128


def at(place, value, constraint):
    return f"Value '{value}' at '{place}' failed to satisfy constraint: {constraint}"


def unquoted(place, constraint):
    return f"Value at '{place}' failed to satisfy constraint: {constraint}"


def missing(place):
    return f"Value null at '{place}' failed to satisfy constraint: Member must not be null"


def enum(place, choices):
    return at(place, "?", f"Member must satisfy enum value set: [{choices}]")


def listing(*violations):
    count = f"{len(violations)} validation error{'s' * (len(violations) > 1)}"
    return Refusal(f"{count} detected: {'; '.join(violations)}")


CAPACITY = enum("returnConsumedCapacity", "INDEXES, TOTAL, NONE")
METRICS = enum("returnItemCollectionMetrics", "SIZE, NONE")
ON_FAILURE = enum("returnValuesOnConditionCheckFailure", "ALL_OLD, NONE")
OLDER_OPERATOR = enum("conditionalOperator", "OR, AND")
OLDER_RETURN = enum("returnValues", "ALL_NEW, UPDATED_OLD, ALL_OLD, NONE, UPDATED_NEW")
RETURN = (
    "Failed to satisfy constraint: Member must satisfy enum value set: "
    "[ALL_OLD, UPDATED_OLD, ALL_NEW, UPDATED_NEW, NONE]"
)

BAD_CAPACITY = {"ReturnConsumedCapacity": "?"}
BAD_METRICS = {"ReturnItemCollectionMetrics": "?"}
BAD_RETURN = {"ReturnValues": "?"}
ALL_BAD = {
    **BAD_CAPACITY,
    **BAD_METRICS,
    **BAD_RETURN,
    "ConditionalOperator": "?",
    "ReturnValuesOnConditionCheckFailure": "?",
}

ITEM_OPERATIONS = {
    "PutItem": ("PutItem", {"Item": KEY}),
    "GetItem": ("GetItem", {"Key": KEY}),
    "DeleteItem": ("DeleteItem", {"Key": KEY}),
    "Query": ("Query", {"KeyConditionExpression": "pk = :a"}),
    "Scan": ("Scan", {}),
}


@rows("operation, members", ITEM_OPERATIONS)
@rows(
    "name, violation",
    {
        "missing": (None, missing("tableName")),
        "empty": ("", unquoted("TableName", EMPTY)),
        "too long": ("t" * 256, at("tableName", "t" * 256, LONG)),
        "with a space": ("my table", at("tableName", "my table", PATTERN)),
        "length comes before pattern": ("ñ!", at("tableName", "ñ!", SHORT)),
        "not measured in bytes": ("ñ" * 200, at("tableName", "ñ" * 200, PATTERN)),
        "short in characters": (TWO_WIDE, at("tableName", TWO_WIDE, SHORT)),
        "not long in characters": (MANY_WIDE, at("tableName", MANY_WIDE, PATTERN)),
    },
)
def test_table_name_of_an_item_operation(endpoint, operation, members, name, violation):
    expect(endpoint, operation, {"TableName": name, **members}, listing(violation))


@rows("operation", {name: name for name in ["DescribeTable", "DeleteTable", "UpdateTable"]})
@rows(
    "name, constraints",
    {"not short in UTF-16": (TWO_WIDE, [PATTERN]), "long in UTF-16": (MANY_WIDE, [LONG, PATTERN])},
)
def test_table_name_of_a_table_operation(endpoint, operation, name, constraints):
    answer = listing(*(at("tableName", name, constraint) for constraint in constraints))
    expect(endpoint, operation, {"TableName": name}, answer)


def with_index(kind, name):
    key = [{"AttributeName": "pk", "KeyType": "HASH"}]
    index = {"IndexName": name, "KeySchema": key, "Projection": {"ProjectionType": "ALL"}}
    return table_request(NOWHERE, {"pk": "S"}, **{f"{kind}SecondaryIndexes": [index]})


GLOBAL_NAME = "globalSecondaryIndexes.1.member.indexName"
LOCAL_NAME = "localSecondaryIndexes.1.member.indexName"
START_NAME = "exclusiveStartTableName"


@rows(
    "operation, body, answer",
    {
        "a new table's name is in UTF-16": (
            "CreateTable",
            table_request(MANY_WIDE, {"pk": "S"}),
            listing(at("tableName", MANY_WIDE, LONG), at("tableName", MANY_WIDE, PATTERN)),
        ),
        "a global index's is in characters": (
            "CreateTable",
            with_index("Global", TWO_WIDE),
            listing(at(GLOBAL_NAME, TWO_WIDE, SHORT), at(GLOBAL_NAME, TWO_WIDE, PATTERN)),
        ),
        "a local index's too": (
            "CreateTable",
            with_index("Local", MANY_WIDE),
            listing(at(LOCAL_NAME, MANY_WIDE, PATTERN)),
        ),
        "and the start of a listing": (
            "ListTables",
            {"ExclusiveStartTableName": TWO_WIDE},
            listing(at(START_NAME, TWO_WIDE, SHORT), at(START_NAME, TWO_WIDE, PATTERN)),
        ),
        "UpdateItem lists the pattern and then the length": (
            "UpdateItem",
            KEYED | {"TableName": TWO_WIDE},
            listing(at("tableName", TWO_WIDE, PATTERN), at("tableName", TWO_WIDE, SHORT)),
        ),
        "a bad name hides a bad enum": (
            "PutItem",
            PUT | BAD_RETURN | {"TableName": ""},
            listing(unquoted("TableName", EMPTY)),
        ),
        "PutItem lists its enums": (
            "PutItem",
            PUT | BAD_RETURN | BAD_CAPACITY | BAD_METRICS,
            listing(CAPACITY, RETURN, METRICS),
        ),
        "so does DeleteItem": (
            "DeleteItem",
            KEYED | BAD_RETURN | BAD_CAPACITY,
            listing(CAPACITY, RETURN),
        ),
        "UpdateItem stops at the first": (
            "UpdateItem",
            KEYED | BAD_RETURN | BAD_CAPACITY,
            listing(RETURN),
        ),
        "so does Query": (
            "Query",
            {"TableName": NOWHERE, "ConditionalOperator": "?", "Select": "?"},
            listing(enum("conditionalOperator", "AND, OR")),
        ),
        "a missing key brings the older words and order": (
            "UpdateItem",
            {"TableName": ""} | BAD_RETURN | BAD_CAPACITY,
            listing(CAPACITY, at("tableName", "", EMPTY), OLDER_RETURN, missing("key")),
        ),
        "in which a name's pattern comes last": (
            "UpdateItem",
            {"TableName": "my table", "ConditionalOperator": "?"},
            listing(OLDER_OPERATOR, missing("key")),
        ),
    },
)
def test_single_operations(endpoint, operation, body, answer):
    expect(endpoint, operation, body, answer)


@rows(
    "operation, members, violations",
    {
        "PutItem": (
            "PutItem",
            ALL_BAD,
            [OLDER_RETURN, OLDER_OPERATOR, missing("item"), ON_FAILURE, CAPACITY, METRICS],
        ),
        "UpdateItem": (
            "UpdateItem",
            ALL_BAD,
            [CAPACITY, OLDER_RETURN, OLDER_OPERATOR, ON_FAILURE, METRICS, missing("key")],
        ),
        "DeleteItem": (
            "DeleteItem",
            ALL_BAD | {"Key": None},
            [OLDER_RETURN, OLDER_OPERATOR, ON_FAILURE, CAPACITY, METRICS, missing("key")],
        ),
        "with nothing missing": (
            "UpdateItem",
            KEYED | BAD_RETURN | BAD_CAPACITY,
            [CAPACITY, OLDER_RETURN],
        ),
        "an enum hides a choice that the operation lacks": (
            "DeleteItem",
            KEYED | BAD_CAPACITY | {"ReturnValues": "ALL_NEW"},
            [CAPACITY],
        ),
        "the name is in UTF-16": (
            "PutItem",
            PUT | {"TableName": TWO_WIDE},
            [at("tableName", TWO_WIDE, PATTERN)],
        ),
    },
)
def test_a_very_deep_write_gets_the_older_listing(endpoint, operation, members, violations):
    request = {"TableName": NOWHERE, "Expected": {"a": {"Value": nested(100)}}, **members}
    expect(endpoint, operation, request, listing(*violations))


PUTS = {"TransactItems": [{"Put": PUT}]}
GETS = {"TransactItems": [{"Get": KEYED}]}
ONE_WRITE = [{"PutRequest": {"Item": KEY}}]
AT_MOST = "Member must have length less than or equal to"
BAD_READS = at("requestItems", '{"a b":{"Keys":[{"pk":{"S":"a"}}]}}', BAD_KEYS)


@rows(
    "operation, body, answer",
    {
        "no tables to read": (
            "BatchGetItem",
            {"RequestItems": {}},
            listing(unquoted("RequestItems", EMPTY)),
        ),
        "no keys": (
            "BatchGetItem",
            {"RequestItems": {NOWHERE: {"Keys": []}}},
            listing(unquoted("RequestItems.Nowhere.member.Keys", EMPTY)),
        ),
        "too many keys": (
            "BatchGetItem",
            {"RequestItems": {NOWHERE: {"Keys": [KEY] * 101}}},
            listing(unquoted("RequestItems.Nowhere.member.Keys", f"{AT_MOST} 100")),
        ),
        "a bad name to read is listed with the enum": (
            "BatchGetItem",
            {"RequestItems": {"a b": {"Keys": [KEY]}}} | BAD_CAPACITY,
            listing(BAD_READS, CAPACITY),
        ),
        "no tables to write": (
            "BatchWriteItem",
            {"RequestItems": {}},
            Refusal("The requestItems parameter is required for BatchWriteItem"),
        ),
        "no writes": (
            "BatchWriteItem",
            {"RequestItems": {NOWHERE: []}},
            listing(
                at(
                    "requestItems",
                    "{Nowhere=[]}",
                    f"Map value must satisfy constraint: [{AT_MOST} 25, {EMPTY}]",
                )
            ),
        ),
        "a bad name to write": (
            "BatchWriteItem",
            {"RequestItems": {"a b": ONE_WRITE}},
            listing(
                at(
                    "requestItems",
                    "{a b=[WriteRequest(putRequest=PutRequest(item={pk=...}), "
                    "deleteRequest=null)]}",
                    BAD_KEYS,
                )
            ),
        ),
        "enums hide it": (
            "BatchWriteItem",
            {"RequestItems": {"a b": ONE_WRITE}} | BAD_METRICS | BAD_CAPACITY,
            listing(CAPACITY, METRICS),
        ),
        "no actions": (
            "TransactWriteItems",
            {"TransactItems": []},
            listing(unquoted("TransactItems", EMPTY)),
        ),
        "too many reads": (
            "TransactGetItems",
            {"TransactItems": [{"Get": KEYED}] * 101},
            listing(unquoted("TransactItems", f"{AT_MOST} 100")),
        ),
        "an element without an action": (
            "TransactWriteItems",
            {"TransactItems": [{}]},
            Refusal(Containing("should contain Delete or Put or Update or ConditionCheck")),
        ),
        "an action's table is named by its place": (
            "TransactWriteItems",
            {"TransactItems": [{"Put": PUT}, {"Delete": KEYED | {"TableName": "a b"}}]},
            listing(at("transactItems.2.member.delete.tableName", "a b", PATTERN)),
        ),
        "so is a read's": (
            "TransactGetItems",
            {"TransactItems": [{"Get": KEYED | {"TableName": "a b"}}]},
            listing(at("transactItems.1.member.get.tableName", "a b", PATTERN)),
        ),
        "a transaction's enums come before its missing table": (
            "TransactWriteItems",
            PUTS | BAD_METRICS | BAD_CAPACITY,
            listing(CAPACITY, METRICS),
        ),
        "a reading one's too": ("TransactGetItems", GETS | BAD_CAPACITY, listing(CAPACITY)),
        "a long token hides them": (
            "TransactWriteItems",
            PUTS | BAD_CAPACITY | {"ClientRequestToken": "t" * 37},
            listing(unquoted("ClientRequestToken", f"{AT_MOST} 36")),
        ),
    },
)
def test_batches_and_transactions(endpoint, operation, body, answer):
    expect(endpoint, operation, body, answer)
