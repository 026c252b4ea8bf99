"""Sound requests for the table Fuzzed, and ways to damage them."""

import copy
import random
import re
from collections.abc import Iterator, Sequence
from typing import Any

from harness.model.generate import Generator, random_item
from harness.model.partiql import PartiqlSpeller
from harness.model.text import Speller
from harness.tables import table_request
from harness.values import Item, L, M, N, S

Members = dict[str, Any]

KEY = {"pk": S("p"), "sk": N(1)}
BODY: Item = {"a": N(1), "b": L(S("x"), M(c={"SS": ["x", "y"]})), "c": {"B": "AAE="}}
TABLE: Members = {"TableName": "Fuzzed", "ReturnConsumedCapacity": "INDEXES"}
EQUALS_ONE = {"ComparisonOperator": "EQ", "AttributeValueList": [N(1)]}
BETWEEN = {"ComparisonOperator": "BETWEEN", "AttributeValueList": [N(0), N(9)]}
PLACEHOLDERS = {"ExpressionAttributeNames": {"#a": "a"}, "ExpressionAttributeValues": {":v": N(1)}}
CONDITIONAL = {
    "ConditionExpression": "#a = :v OR attribute_not_exists(z)",
    "ReturnValues": "ALL_OLD",
    "ReturnValuesOnConditionCheckFailure": "ALL_OLD",
    "ReturnItemCollectionMetrics": "SIZE",
    **PLACEHOLDERS,
}
EXPECTED = {
    "Expected": {"a": {"Value": N(1)}, "b": BETWEEN, "z": {"Exists": False}},
    "ConditionalOperator": "OR",
}
PAGE = {"Limit": 5, "ExclusiveStartKey": KEY | {"sk": N(0)}, "ConsistentRead": True}
STATEMENT: Members = {
    "Statement": "UPDATE Fuzzed SET a = a + ? WHERE pk = 'p' AND sk = ?",
    "Parameters": [N(2), N(1)],
    "ReturnValuesOnConditionCheckFailure": "ALL_OLD",
}
LOOKUP: Members = {
    "Statement": "SELECT b[1].c FROM Fuzzed WHERE pk = ? AND sk = 1",
    "Parameters": [S("p")],
}

REQUESTS: list[tuple[str, Members]] = [
    ("CreateTable", table_request("Made", {"pk": "S", "sk": "B"}, DeletionProtectionEnabled=False)),
    (
        "CreateTable",
        table_request(
            "Made",
            {"pk": "N"},
            ProvisionedThroughput={"ReadCapacityUnits": 1, "WriteCapacityUnits": 1},
        ),
    ),
    ("DescribeTable", {"TableName": "arn:aws:dynamodb:us-east-1:000000000000:table/Fuzzed"}),
    ("DeleteTable", {"TableName": "Fuzzed"}),
    ("ListTables", {"Limit": 1, "ExclusiveStartTableName": "Aaa"}),
    ("GetItem", TABLE | {"Key": KEY, "ProjectionExpression": "a, b[1].c", "ConsistentRead": True}),
    ("GetItem", TABLE | {"Key": KEY, "AttributesToGet": ["a", "b"]}),
    ("PutItem", TABLE | {"Item": KEY | BODY} | CONDITIONAL),
    ("PutItem", TABLE | {"Item": KEY | {"n": {"NS": ["1"]}, "z": {"NULL": True}}} | EXPECTED),
    ("DeleteItem", TABLE | {"Key": KEY} | CONDITIONAL),
    ("UpdateItem", TABLE | {"Key": KEY, "UpdateExpression": "SET a = a + :v"} | CONDITIONAL),
    (
        "UpdateItem",
        TABLE
        | EXPECTED
        | {
            "Key": KEY,
            "ReturnValues": "UPDATED_NEW",
            "AttributeUpdates": {
                "a": {"Value": S("x")},
                "b": {"Action": "ADD", "Value": L(N(1))},
                "c": {"Action": "DELETE"},
            },
        },
    ),
    (
        "Query",
        TABLE
        | PAGE
        | {
            "KeyConditionExpression": "pk = :p AND sk < :v",
            "FilterExpression": "a IN (:v, :p)",
            "ExpressionAttributeValues": {":p": KEY["pk"], ":v": N(5)},
            "ScanIndexForward": False,
        },
    ),
    (
        "Query",
        TABLE
        | {
            "KeyConditions": {"pk": EQUALS_ONE | {"AttributeValueList": [S("p")]}, "sk": BETWEEN},
            "QueryFilter": {"a": EQUALS_ONE},
            "Select": "COUNT",
        },
    ),
    ("Scan", TABLE | PAGE | PLACEHOLDERS | {"FilterExpression": "size(b) > :v AND #a <> c"}),
    ("Scan", TABLE | {"Segment": 1, "TotalSegments": 2, "ScanFilter": {"a": BETWEEN}}),
    ("ExecuteStatement", STATEMENT | {"ReturnConsumedCapacity": "TOTAL"}),
    ("ExecuteStatement", LOOKUP | {"Limit": 1, "ConsistentRead": True}),
    ("BatchExecuteStatement", {"Statements": [LOOKUP | {"ConsistentRead": True}, LOOKUP]}),
    ("BatchExecuteStatement", {"Statements": [STATEMENT], "ReturnConsumedCapacity": "TOTAL"}),
    ("ExecuteTransaction", {"TransactStatements": [STATEMENT], "ClientRequestToken": "t"}),
    ("ExecuteTransaction", {"TransactStatements": [LOOKUP], "ReturnConsumedCapacity": "TOTAL"}),
    ("BatchGetItem", {"RequestItems": {"Fuzzed": {"Keys": [KEY], "ProjectionExpression": "a"}}}),
    (
        "BatchWriteItem",
        {
            "RequestItems": {
                "Fuzzed": [
                    {"PutRequest": {"Item": KEY | BODY | {"sk": N(2)}}},
                    {"DeleteRequest": {"Key": KEY}},
                ]
            }
        },
    ),
]

JUNK: list[Any] = [
    *[None, True, False, 0, -1, 1.5, 2**31, 2**63, -(2**63), 1e300, [], {}, [None], [[]], {"": {}}],
    *["", " ", "\1", "\1\1", "%s%n", "'\"\\", "é" * 700, "x" * 70_000, "arn:aws:dynamodb:", "===="],
    *["NULL", "NOT_NULL", "IN", "NE", "BEGINS_WITH", "NOT_CONTAINS", "ADD", "DELETE", "B", "RANGE"],
    *[S(""), {"N": "1e999"}, {"B": "A"}, {"SS": []}, {"BOOL": True}, {"S": "a", "N": "1"}, L()],
]
WORDS = """
    ( ) (( )) [ ] . , = <> < >= + - # : #z :z :v0 #n0 [0] [-1] [4294967296] 1 _ é \1\1 %s ' " \\
    AND OR NOT IN BETWEEN SET REMOVE ADD DELETE pk sk
    size size( contains( list_append( if_not_exists( attribute_type( begins_with(
"""
TOKENS = [*WORDS.split(), " ", "\n"]
PARTIQL_WORDS = """
    ? * ; { } << >> != '' "" -- /* */ . 1e 1e999 .5 ` NULL MISSING IS TRUE SELECT FROM WHERE VALUE
    ORDER BY DESC RETURNING EXISTS( set_add( set_delete(
"""


def slots(document: Any) -> Iterator[tuple[Any, Any]]:
    """Each (container, key) in a JSON document."""
    if isinstance(document, dict | list):
        for key in document if isinstance(document, dict) else range(len(document)):
            yield document, key
            yield from slots(document[key])


def damage_request(rng: random.Random, request: Members) -> Members:
    request = copy.deepcopy(request)
    for _ in range(rng.choice([1, 1, 2, 3])):
        container, key = rng.choice(list(slots(request)) or [(request, "TableName")])
        donor, donor_key = rng.choice(list(slots(rng.choice(REQUESTS)[1])))
        other = copy.deepcopy(rng.choice([donor[donor_key], rng.choice(JUNK)]))
        harm = rng.choice(["replace", "replace", "remove", "add"])
        if harm == "remove" and container:
            del container[key]
        elif harm == "add" and isinstance(container, list):
            container.append(rng.choice([other, copy.deepcopy(container[key])]))
        elif harm == "add":
            container[str(donor_key)] = rng.choice([other, copy.deepcopy(donor[donor_key])])
        else:
            container[key] = other
    return request


def damage_text(rng: random.Random, text: str, words: Sequence[str] = TOKENS) -> str:
    tokens = re.findall(r"[#:]?\w+|\s+|.", text)
    for _ in range(rng.choice([1, 1, 2, 4])):
        at = rng.randrange(len(tokens) + 1)
        replaced = rng.choice([0, 1, 1, 2, len(tokens)])
        tokens[at : at + replaced] = rng.choices([*words, *tokens], k=rng.randint(0, 2))
    return "".join(tokens)


def random_expression(rng: random.Random, speller: Speller) -> tuple[str, Members, str, str]:
    """An operation, the rest of its request, and an expression's member and text."""
    generator = Generator(rng, rng.choice([BODY, random_item(rng)]))
    match rng.randrange(7):
        case 0:
            return "GetItem", {"Key": KEY}, "ProjectionExpression", speller.terms(generator.paths())
        case 1:
            partition, bound = speller.term(KEY["pk"]), speller.term(N(1))
            sort = rng.choice([f"sk >= {bound}", f"(sk BETWEEN {bound} AND {bound})"])
            return "Query", {}, "KeyConditionExpression", f"pk = {partition} AND {sort}"
        case 2 | 3:
            return "Scan", {}, "FilterExpression", speller.condition(generator.condition(2))
    members = {"Key": KEY, "ReturnValues": rng.choice(["UPDATED_OLD", "UPDATED_NEW"])}
    return "UpdateItem", members, "UpdateExpression", speller.update(generator.update())


def damaged_expression(rng: random.Random) -> tuple[str, Members]:
    """An operation, and a request for it."""
    speller = Speller(rng)
    operation, members, member, text = random_expression(rng, speller)
    text = damage_text(rng, text)

    # An unused placeholder would be refused before anything is evaluated.
    used = set(re.findall(r"[#:]\w+", text))
    speller.names = {k: v for k, v in speller.names.items() if k in used}
    speller.values = {k: v for k, v in speller.values.items() if k in used}
    return operation, TABLE | members | speller.placeholders() | {member: text}


def random_statement(rng: random.Random, speller: PartiqlSpeller) -> str:
    generator = Generator(rng, rng.choice([BODY, random_item(rng)]))

    def where() -> str:
        key = rng.choice(["pk = 'p' AND sk = 1"] * 3 + ["pk IN ['p', 'q'] AND (sk > 0 OR sk = 0)"])
        if rng.random() < 0.3:
            return f"WHERE {key}"
        return f"WHERE {key} AND ({speller.condition(generator.condition(1))})"

    match rng.randrange(6):
        case 0:
            item = {"M": generator.item | KEY | {"sk": N(rng.randrange(3))}}
            return f"INSERT INTO Fuzzed VALUE {speller.value(item)}"
        case 1:
            actions = speller.update(generator.update())
            return f"UPDATE Fuzzed {actions} {where()} RETURNING MODIFIED NEW *"
        case 2:
            return f"DELETE FROM Fuzzed {where()} RETURNING ALL OLD *"
        case 3:
            return f"EXISTS(SELECT * FROM Fuzzed {where()})"
        case 4:
            return f"FROM Fuzzed {where()} {speller.update(generator.update())}"
    return f"SELECT {speller.terms(generator.paths())} FROM Fuzzed {where()} ORDER BY pk, sk DESC"


def damaged_statement(rng: random.Random) -> tuple[str, Members]:
    words = TOKENS + [f" {word} " for word in PARTIQL_WORDS.split()] + PARTIQL_WORDS.split()
    lists = {"BatchExecuteStatement": "Statements", "ExecuteTransaction": "TransactStatements"}
    speller = PartiqlSpeller(rng)
    request = speller.request(damage_text(rng, random_statement(rng, speller), words))
    operation = rng.choice(["ExecuteStatement", "ExecuteStatement", *lists])
    if operation in lists:
        request = {lists[operation]: [request]}
    return operation, request
