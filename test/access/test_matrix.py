"""Roles by paths, through both front ends, with the kinds of policy in AWS's guide.

Each role has a partition of its own in one table. A path's words say what it does, and a role
lists the paths that it may take. Every other path must be refused.
"""

import json
from dataclasses import dataclass, field

import psycopg
import pytest

from harness.capacity import statistics
from harness.database import call, rows
from harness.endpoint import HOST, Request
from harness.policies import DENIED, allow, attach, deny
from harness.streams import latest_stream, specification
from harness.tables import Table, table_request
from harness.values import N, S
from harness.wire import configured

T = "GameScores"
INDEXES = f"{T}/index/*"
ALL = f"{T} {T}/*"
PIN = "pin-of-mine"  # in the attribute Pin of each role's own item
OTHERS = "note-of-another"  # in the attribute Note of the other user's item
PUBLIC = ["UserId", "Game", "Score", "Note"]


def item(user):
    mine = user != "other"
    return key(user) | {
        "Score": N(5),
        "Note": S("hello" if mine else OTHERS),
        "Pin": S(PIN if mine else "0"),
    }


def key(user, game="chess"):
    return {"UserId": S(user), "Game": S(game)}


def item_paths(whose, user):
    """The requests that name one partition key."""
    target = {"TableName": T, "Key": key(user)}
    spare = key(user, "spare")
    some = {"ProjectionExpression": "Score, Note"}
    score = {"UpdateExpression": "SET Score = :n", "ExpressionAttributeValues": {":n": N(5)}}
    false = {"ConditionExpression": "attribute_not_exists(Score)"}
    false_old = false | {"ReturnValuesOnConditionCheckFailure": "ALL_OLD"}
    query = {
        "TableName": T,
        "KeyConditionExpression": "UserId = :u",
        "ExpressionAttributeValues": {":u": S(user)},
    }
    where = f"WHERE UserId = '{user}' AND Game = 'chess'"
    no_pin = {"FilterExpression": "attribute_not_exists(Pin)"}

    def batch_get(**members):
        return "BatchGetItem", {"RequestItems": {T: {"Keys": [key(user)], **members}}}

    def transact(kind, action):
        name = "TransactGetItems" if kind == "Get" else "TransactWriteItems"
        return name, {"TransactItems": [{kind: action}]}

    def partiql(text, **members):
        return "ExecuteStatement", {"Statement": text, **members}

    def partiql_list(name, member, text):
        return name, {member: [{"Statement": text}]}

    in_batch = ("BatchExecuteStatement", "Statements")
    in_transaction = ("ExecuteTransaction", "TransactStatements")
    paths = {
        "read get whole": ("GetItem", target),
        "read get": ("GetItem", target | some),
        "read get pin": ("GetItem", target | {"ProjectionExpression": "Pin.part"}),
        "read get legacy pin": ("GetItem", target | {"AttributesToGet": ["Pin"]}),
        "read batch whole": batch_get(),
        "read batch": batch_get(**some),
        "read query whole": ("Query", query),
        "read query": ("Query", query | some),
        "read query count": ("Query", query | {"Select": "COUNT"}),
        "read query filter pin": ("Query", query | some | no_pin),
        "read index projected": ("Query", query | {"IndexName": "ByScore"}),
        "read index whole": ("Query", query | {"IndexName": "ByScore", "Select": "ALL_ATTRIBUTES"}),
        "read index filter pin": ("Query", query | {"IndexName": "ByScore"} | no_pin),
        "read transact whole": transact("Get", target),
        "read transact": transact("Get", target | some),
        "read partiql whole": partiql(f"SELECT * FROM {T} {where}"),
        "read partiql": partiql(f"SELECT Score, Note FROM {T} {where}"),
        "read partiql filter pin": partiql(f"SELECT Score FROM {T} {where} AND Pin > 'p'"),
        "read partiql test pin": partiql(
            f"SELECT Score FROM {T} {where} AND attribute_exists(Pin) = TRUE"
        ),
        "read partiql batch whole": partiql_list(*in_batch, f"SELECT * FROM {T} {where}"),
        "read partiql batch": partiql_list(*in_batch, f"SELECT Note FROM {T} {where}"),
        "read partiql transact whole": partiql_list(*in_transaction, f"SELECT * FROM {T} {where}"),
        "read partiql transact": partiql_list(*in_transaction, f"SELECT Note FROM {T} {where}"),
        "write put": ("PutItem", {"TableName": T, "Item": spare}),
        "write put pin": ("PutItem", {"TableName": T, "Item": spare | {"Pin": S("0")}}),
        "write put failure whole": ("PutItem", {"TableName": T, "Item": key(user)} | false_old),
        "write update": ("UpdateItem", target | score),
        "write update changed": ("UpdateItem", target | score | {"ReturnValues": "UPDATED_NEW"}),
        "write update whole": ("UpdateItem", target | score | {"ReturnValues": "ALL_NEW"}),
        "write update failure whole": ("UpdateItem", target | score | false_old),
        "write update copy pin": (
            "UpdateItem",
            target
            | {"UpdateExpression": "SET Note = if_not_exists(Note, if_not_exists(Pin, Game))"},
        ),
        "write update condition pin": (
            "UpdateItem",
            target | score | {"ConditionExpression": "attribute_exists(Pin)"},
        ),
        "write delete": ("DeleteItem", {"TableName": T, "Key": spare}),
        "write delete whole": ("DeleteItem", target | {"Key": spare, "ReturnValues": "ALL_OLD"}),
        "write batch": ("BatchWriteItem", {"RequestItems": {T: [{"PutRequest": {"Item": spare}}]}}),
        "write transact update": transact("Update", target | score),
        "write transact delete": transact("Delete", {"TableName": T, "Key": spare}),
        "write transact check": transact("ConditionCheck", target | false),
        "write transact check failure whole": transact("ConditionCheck", target | false_old),
        "write partiql": partiql(f"UPDATE {T} SET Score = 5 {where}"),
        "write partiql from first": partiql(f"FROM {T} {where} SET Score = 5"),
        "write partiql from first pin": partiql(
            f"FROM {T} {where} SET Note = if_not_exists(Note, if_not_exists(Pin, Game))"
        ),
        "write partiql whole": partiql(f"UPDATE {T} SET Score = 5 {where} RETURNING ALL OLD *"),
        "write partiql failure whole": partiql(
            f"INSERT INTO {T} VALUE {{'UserId': '{user}', 'Game': 'chess'}}",
            ReturnValuesOnConditionCheckFailure="ALL_OLD",
        ),
        "write partiql batch": partiql_list(*in_batch, f"UPDATE {T} SET Score = 5 {where}"),
        "write partiql transact": partiql_list(
            *in_transaction, f"DELETE FROM {T} WHERE UserId = '{user}' AND Game = 'spare'"
        ),
    }
    return {f"{whose} {name}": request for name, request in paths.items()}


def all_paths(user, stream):
    some = {"ProjectionExpression": "Score, Note"}
    by_game = {
        "TableName": T,
        "IndexName": "ByGame",
        "KeyConditionExpression": "Game = :g",
        "ExpressionAttributeValues": {":g": S("chess")},
    }
    both = f"SELECT Note FROM {T} WHERE UserId IN ['{user}', 'other']"
    table_arn = stream.arn.split("/stream/")[0]
    return {
        **item_paths("own", user),
        **item_paths("other", "other"),
        "mixed read batch": (
            "BatchGetItem",
            {"RequestItems": {T: {"Keys": [key(user), key("other")], **some}}},
        ),
        "mixed read partiql": ("ExecuteStatement", {"Statement": both}),
        "every read scan whole": ("Scan", {"TableName": T}),
        "every read scan": ("Scan", {"TableName": T, **some}),
        "every read scan partiql": ("ExecuteStatement", {"Statement": f"SELECT Note FROM {T}"}),
        "every read global index whole": ("Query", by_game),
        "every read global index": ("Query", by_game | some),
        "every stream whole": ("GetRecords", {"ShardIterator": stream.iterator()}),
        "stream describe": ("DescribeStream", {"StreamArn": stream.arn}),
        "table describe": ("DescribeTable", {"TableName": T}),
        "table change": ("UntagResource", {"ResourceArn": table_arn, "TagKeys": ["none"]}),
    }


@dataclass
class Role:
    """may has alternatives, each of words that a path must have, or with "-" must lack."""

    may: str
    statements: list = field(default_factory=list)
    granted: bool = False
    hidden: tuple = ()

    def permits(self, path):
        words = path.split()
        return any(
            all((w.lstrip("-") in words) != w.startswith("-") for w in alternative.split())
            for alternative in self.may.split(",")
        )


CALLER = "${www.amazon.com:user_id}"
ROLES = {
    "stranger": Role("nothing", hidden=(PIN, OTHERS)),
    "elsewhere": Role("nothing", [allow("*", f"{T}Too {T}Too/*")], hidden=(PIN, OTHERS)),
    "granted": Role("-change", granted=True),
    "admin": Role("", [allow("*", "*")]),
    "table_only": Role("-index -stream", [allow("*", T)]),
    "reader": Role(
        "read -partiql, describe table",
        [allow("*Get* Query Scan DescribeTable", f"{T} {INDEXES}")],
    ),
    "own_items": Role(
        "own, describe",
        [allow("*", ALL, {"ForAllValues:StringEquals LeadingKeys": [CALLER]})],
        hidden=(OTHERS,),
    ),
    "some_attributes": Role(
        "-whole -pin -change",
        [allow("*", ALL, {"ForAllValues:StringEquals Attributes": PUBLIC})],
        hidden=(PIN,),
    ),
    "guide_attributes": Role(
        "-whole -pin -change -count -projected",
        [
            allow(
                "*",
                ALL,
                {
                    "ForAllValues:StringEquals Attributes": PUBLIC,
                    "StringEqualsIfExists Select": "SPECIFIC_ATTRIBUTES",
                    "StringEqualsIfExists ReturnValues": ["NONE", "UPDATED_OLD", "UPDATED_NEW"],
                },
            )
        ],
        hidden=(PIN,),
    ),
    "some_updates": Role(
        "update -whole -pin",
        [
            allow(
                "UpdateItem",
                T,
                {
                    "ForAllValues:StringNotLike Attributes": ["P?n"],
                    "StringEquals ReturnValues": ["NONE", "UPDATED_OLD", "UPDATED_NEW"],
                },
            )
        ],
        hidden=(PIN, OTHERS),
    ),
    "no_returns": Role(
        "update -whole -changed",
        [allow("UpdateItem", T, {"StringEquals ReturnValues": "NONE"})],
    ),
    "projected_only": Role(
        "index projected",
        [allow("Query", f"{T}/index/ByScore", {"StringEquals Select": "ALL_PROJECTED_ATTRIBUTES"})],
        hidden=(PIN, OTHERS),
    ),
    "transactions_only": Role(
        "transact -partiql",
        [
            allow(
                "*",
                ALL,
                {
                    "ForAnyValue:StringEquals EnclosingOperation": [
                        "TransactWriteItems",
                        "TransactGetItems",
                    ]
                },
            )
        ],
    ),
    "no_transactions": Role(
        "-transact",
        [allow("*", ALL), deny("*", ALL, {"StringLike EnclosingOperation": "*Transact*"})],
    ),
    "no_full_scans": Role(
        "read partiql -scan",
        [allow("PartiQLSelect", T), deny("PartiQLSelect", T, {"Bool FullTableScan": ["true"]})],
    ),
    "consumer": Role("stream", [allow("GetRecords DescribeStream", f"{T}/stream/*")]),
    "granted_but_denied": Role("nothing", [deny("*", T)], granted=True, hidden=(PIN, OTHERS)),
    "granted_but_not_pins": Role(
        "-whole -pin -change",
        [deny("*", T, {"ForAnyValue:StringEquals Attributes": "Pin"})],
        granted=True,
        hidden=(PIN,),
    ),
    "granted_but_not_others": Role(
        "own, describe",
        [deny("*", T, {"ForAnyValue:StringEquals LeadingKeys": "other"})],
        granted=True,
        hidden=(OTHERS,),
    ),
}


def index(name, partition_key, sort_key, projection):
    return {
        "IndexName": name,
        "KeySchema": [
            {"AttributeName": partition_key, "KeyType": "HASH"},
            {"AttributeName": sort_key, "KeyType": "RANGE"},
        ],
        "Projection": {"ProjectionType": projection},
    }


@pytest.fixture(scope="module")
def stream(endpoint):
    """That of the table, which an ordinary role owns."""
    request = table_request(
        T,
        {"UserId": "S", "Game": "S", "Score": "N"},
        LocalSecondaryIndexes=[index("ByScore", "UserId", "Score", "KEYS_ONLY")],
        GlobalSecondaryIndexes=[index("ByGame", "Game", "Score", "ALL")],
        StreamSpecification=specification(),
    )
    endpoint.call("CreateTable", request)
    table = Table(endpoint.db.connection, T, ("UserId", "Game"))
    table.load(item(user) for user in ["other", "secured", *ROLES])
    endpoint.db.sql("SELECT dynamo_wait_for_indexes(%s)", T)
    stream = latest_stream(table)
    stream.take(len(ROLES) + 2)
    yield stream
    table.call("DeleteTable")


def over_sql(connection, operation, request):
    """Whether it was refused, and all that the caller was told."""
    try:
        told = json.dumps(call(connection, operation, request))
    except psycopg.Error as error:
        assert error.sqlstate == DENIED or "ValidationException" not in str(error), error
        return error.sqlstate == DENIED, str(error)
    return '"AccessDenied"' in told, told


def over_http(endpoint, access_key, operation, request):
    service = "DynamoDBStreams" if operation in ("GetRecords", "DescribeStream") else "DynamoDB"
    target = {"X-Amz-Target": f"{service}_20120810.{operation}"}
    response = endpoint.send(endpoint.signed(operation, request, target, access_key))
    told = response.body.decode()
    assert response.status < 500 and "ValidationException" not in told, told
    return "AccessDenied" in told, told


def take_every_path(endpoint, stream, name):
    """Each path's outcome, which must be the same through both front ends."""
    connection = endpoint.db.connect(user=name)
    access_key = endpoint.create_key(name)
    outcomes = {}
    for path, request in all_paths(name, stream).items():
        sql, http = over_sql(connection, *request), over_http(endpoint, access_key, *request)
        assert sql[0] == http[0], (path, sql, http)
        outcomes[path] = (sql[0], sql[1], http[1])
    connection.close()
    return outcomes


def statistics_seen_by(endpoint, name):
    """Whether the role sees the table's counts, on which all paths must agree, and its hot keys."""
    with endpoint.db.connect(user=name) as connection:
        views = {
            view: statistics(connection, view, table_name=T)
            for view in ("requests", "capacity", "partitions", "hot_keys")
        }
        [(in_sql,)] = rows(connection, "SELECT dynamo_metrics()")
    with configured(endpoint, {"dynamo.http_metrics_role": name}):
        response = endpoint.send(Request({"Host": HOST}, method="GET", path="/metrics"))
    assert response.status == 200

    # The role's name is a label, and may contain one of these words.
    texts = [text.replace(f'role="{name}"', "") for text in (in_sql, response.body.decode())]
    assert not any(word in text for text in texts for word in ("other", "chess", PIN))
    [counts] = {bool(found) for found in views.values()} | {f'"{T}"' in text for text in texts}
    return counts, {row["partition_key"] for row in views["hot_keys"]} - {None}


def grant(db, name):
    db.sql(f'GRANT SELECT, INSERT, UPDATE, DELETE ON dynamo."{T}" TO {name}')
    db.sql("SELECT dynamo_grant_stream(%s, %s)", T, name)


def shown_by(path):
    """What a permitted path is sure to show."""
    words = set(path.split())
    if "whole" in words and "delete" not in words:
        return OTHERS if "other" in words else PIN
    if "read" in words and not words & {"own", "pin", "count", "projected"}:
        return OTHERS
    return ""


@pytest.mark.parametrize("name", ROLES)
def test_role_by_paths(endpoint, stream, name):
    role = ROLES[name]
    endpoint.db.sql(f"CREATE ROLE {name} LOGIN")
    if role.granted:
        grant(endpoint.db, name)
    if role.statements:
        attach(endpoint.db.connection, name, *role.statements)

    outcomes = take_every_path(endpoint, stream, name)
    permitted = {path for path, (refused, *_) in outcomes.items() if not refused}
    assert permitted == set(filter(role.permits, outcomes))
    for path, (refused, *replies) in outcomes.items():
        for told in replies:
            assert refused or shown_by(path) in told, (path, told)
            assert not any(secret in told for secret in role.hidden), (path, told)

    counts, keys = statistics_seen_by(endpoint, name)
    assert (counts, bool(keys)) == (role.granted, role.granted)

    if not role.granted:
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            endpoint.db.connect(user=name).execute(f'SELECT FROM dynamo."{T}"')


def test_grant_under_row_security_by_paths(endpoint, stream):
    """Row policies bind a role that has both the grants and an Allow."""
    db = endpoint.db
    db.sql("CREATE ROLE secured LOGIN")
    grant(db, "secured")
    attach(db.connection, "secured", allow("*", ALL))
    db.sql(f'CREATE POLICY mine ON dynamo."{T}" USING (pk = current_user)')
    db.sql(f'ALTER TABLE dynamo."{T}" ENABLE ROW LEVEL SECURITY')
    try:
        outcomes = take_every_path(endpoint, stream, "secured")
        assert statistics_seen_by(endpoint, "secured") == (True, set())
    finally:
        db.sql(f'ALTER TABLE dynamo."{T}" DISABLE ROW LEVEL SECURITY')

    for path, (refused, *replies) in outcomes.items():
        assert not refused or path.startswith("other write"), path
        for told in replies:
            assert OTHERS not in told, path
            assert shown_by(path) != PIN or PIN in told, path
    assert outcomes["other write put"][0]
