"""A request's memory stays a small multiple of its size, however its values expand."""

import json

import pytest

from harness.memory import skip_if_sanitized, with_server_peaks
from harness.tables import table_request
from harness.values import L, M, N, S

LIMIT_MB = 150
ITEMS = 25

HUGE = N("1e125")
WIDE = L(*[HUGE] * 40_000)  # 120 KB by DynamoDB's rule, and 6 MB when stored
OVERSIZED = L(*[HUGE] * 1_000_000)
KEY = {"id": N(0)}
KEYS = [{"id": N(i)} for i in range(ITEMS)]


@pytest.fixture
def send(make_endpoint):
    """Returns a request's response, after checking the memory that it took."""
    endpoint = make_endpoint({"dynamo.http_request_timeout": "120s"})
    endpoint.call("CreateTable", table_request("Wide", {"id": "N"}))

    def send(operation, body, limit=LIMIT_MB):
        text = body if isinstance(body, bytes) else json.dumps(body, separators=(",", ":")).encode()
        request = endpoint.signed(operation, text)
        response, peaks = with_server_peaks(endpoint.cluster, lambda: endpoint.send(request))
        skip_if_sanitized()
        assert peaks.process < limit, operation
        return response

    return send


def on_wide(**members):
    return {"TableName": "Wide", **members}


def statements(text, *parameters):
    return [{"Statement": text, "Parameters": [key["id"], *parameters]} for key in KEYS]


def sizes_match(send, size):
    values = {":n": N(size)}
    check = {"ConditionExpression": "size(a) = :n", "ExpressionAttributeValues": values}
    actions = [{"ConditionCheck": on_wide(Key=key, **check)} for key in KEYS]
    return send("TransactWriteItems", {"TransactItems": actions}).status == 200


def test_batches(send):
    puts = [{"PutRequest": {"Item": key | {"a": WIDE}}} for key in KEYS]
    request = {"RequestItems": {"Wide": puts}, "ReturnConsumedCapacity": "TOTAL"}
    for _ in ("insert", "replace"):
        [consumed] = send("BatchWriteItem", request).json["ConsumedCapacity"]
        assert consumed["CapacityUnits"] == ITEMS * 118
    assert sizes_match(send, 40_000)

    reply = send("BatchGetItem", {"RequestItems": {"Wide": {"Keys": KEYS}}}).json
    assert reply["Responses"]["Wide"][0]["a"] == L(*[N(10**125)] * 40_000)

    gets = [{"Get": on_wide(Key=key, ProjectionExpression="a[7]")} for key in KEYS]
    reply = send("TransactGetItems", {"TransactItems": gets}).json
    assert reply["Responses"] == [{"Item": {"a": L(N(10**125))}}] * ITEMS


def test_transactions(send):
    puts = [{"Put": on_wide(Item=key | {"a": WIDE})} for key in KEYS]
    assert send("TransactWriteItems", {"TransactItems": puts}).status == 200

    update = {
        "UpdateExpression": "SET a = list_append(a, :v)",
        "ExpressionAttributeValues": {":v": WIDE},
    }
    updates = [{"Update": on_wide(Key=key, **update)} for key in KEYS]
    assert send("TransactWriteItems", {"TransactItems": updates}, limit=180).status == 200
    assert sizes_match(send, 80_000)


def test_partiql(send):
    inserts = statements("INSERT INTO Wide VALUE {'id': ?, 'a': ?}", WIDE)
    assert send("ExecuteTransaction", {"TransactStatements": inserts}).status == 200

    selects = [
        each | {"Parameters": each["Parameters"][::-1]}
        for each in statements("SELECT size(a), size(?) FROM Wide WHERE id = ?", WIDE)
    ]
    for operation, member in [
        ("BatchExecuteStatement", "Statements"),
        ("ExecuteTransaction", "TransactStatements"),
    ]:
        responses = send(operation, {member: selects}).json["Responses"]
        assert [each["Item"] for each in responses] == [{"_1": N(40_000), "_2": N(40_000)}] * ITEMS

    deletes = statements("DELETE FROM Wide WHERE id = ? AND a = ?", WIDE)
    responses = send("BatchExecuteStatement", {"Statements": deletes}).json["Responses"]
    assert responses == [{"TableName": "Wide"}] * ITEMS
    assert send("Scan", on_wide()).json["Count"] == 0


def test_oversized_values_are_not_expanded(send):
    update = on_wide(Key=KEY, UpdateExpression="SET a = :v")
    numbers = {"NS": [f"{i}e119" for i in range(1, 1_000_000)]}
    for operation, request, message in [
        ("PutItem", on_wide(Item=KEY | {"a": OVERSIZED}), "Item size has exceeded"),
        ("PutItem", on_wide(Item=KEY | {"a": numbers}), "Item size has exceeded"),
        ("PutItem", on_wide(Item=KEY | {"a": OVERSIZED, "b": N("x")}), "cannot be converted"),
        ("GetItem", on_wide(Key={"id": OVERSIZED}), "does not match the schema"),
        ("UpdateItem", update | {"ExpressionAttributeValues": {":v": OVERSIZED}}, "Combined size"),
        ("UpdateItem", on_wide(Key=KEY, AttributeUpdates={"a": {"Value": OVERSIZED}}), "to update"),
        ("DeleteItem", on_wide(Key=KEY, Expected={"a": {"Value": OVERSIZED}}), "exceeds 2 MB"),
        (
            "ExecuteStatement",
            {"Statement": "SELECT ? FROM Wide", "Parameters": [OVERSIZED]},
            "2 MB",
        ),
    ]:
        assert message in send(operation, request).message


def test_arrays_of_tiny_values(send):
    for element in (b"0,", b"[],"):
        body = b'{"TableName":"Wide","Item":{"a":{"L":[' + element * 3_900_000 + b"0]}}}"
        assert send("PutItem", body, limit=80).error == "SerializationException"


def test_expressions_that_repeat_an_attribute(send):
    nested = L(*[{"NULL": True}] * 190_000)
    for _ in range(28):
        nested = M(a=nested)
    assert send("PutItem", on_wide(Item=KEY | {"a": nested})).status == 200
    paths = [".".join("a" * depth) for depth in range(29, 0, -1)]

    never = " OR ".join(f"{path} = :v" for path in paths)
    scan = on_wide(FilterExpression=never, ExpressionAttributeValues={":v": S("x")})
    assert send("Scan", scan, limit=80).json["Count"] == 0

    assert (
        send("UpdateItem", on_wide(Key=KEY, UpdateExpression=f"SET a = {paths[0]}")).status == 200
    )
    appends = "list_append(list_append(a,a)," * 130 + "a" + ")" * 130
    update = on_wide(Key=KEY, UpdateExpression=f"SET b = {appends}")
    assert "Item size to update" in send("UpdateItem", update, limit=80).message
