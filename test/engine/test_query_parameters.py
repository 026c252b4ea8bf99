"""Which parameters of a Query go together, and which filters an index can answer."""

import pytest

from harness.errors import refused
from harness.indexes import Index, create_indexed, settle
from harness.values import N, S

GLOBAL = Index("by_team", {"team": "S"}, {}, ["score"])
LOCAL = Index("by_score", {"club": "S"}, {"score": "N"}, [], local=True)

IN_CLUB = {"club": {"ComparisonOperator": "EQ", "AttributeValueList": [S("c")]}}
IN_TEAM = {"team": {"ComparisonOperator": "EQ", "AttributeValueList": [S("t")]}}
NOT_BANNED = {"banned": {"ComparisonOperator": "NULL"}}

UNPROJECTED = "Secondary index by_team does not project one or more filter attributes: [banned]"


@pytest.fixture(scope="module")
def table(module_db):
    table = create_indexed(module_db, "Players", {"club": "S", "id": "S"}, GLOBAL, LOCAL)
    shared = {"club": S("c"), "team": S("t")}
    table.put(shared | {"id": S("fair"), "score": N(1)})
    table.put(shared | {"id": S("foul"), "score": N(2), "banned": {"BOOL": True}})
    settle(table)
    return table


def ids(reply):
    return sorted(item["id"]["S"] for item in reply["Items"])


def select(table, where, index=GLOBAL):
    statement = f'SELECT id FROM "Players"."{index.name}" WHERE {where}'
    query = "SELECT item ->> 'id' FROM dynamo_execute_statement(%s, plain => true) item ORDER BY 1"
    return [found for (found,) in table.connection.execute(query, [statement])]


def test_key_conditions_go_with_a_filter_and_a_projection(table):
    above = {"filter": "#s > :n", "values": {":n": N(1)}, "names": {"#s": "score"}}
    assert ids(table.call("Query", KeyConditions=IN_CLUB, **above)) == ["foul"]

    scores = table.call("Query", KeyConditions=IN_CLUB, projection="score")["Items"]
    assert scores == [{"score": N(1)}, {"score": N(2)}]

    both = {"IndexName": GLOBAL.name, "KeyConditions": IN_TEAM, "projection": "id", **above}
    assert table.call("Query", **both)["Items"] == [{"id": S("foul")}]


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"key_condition": "club = :c"}, "{KeyConditions} Expression parameters: {KeyCondition"),
        ({"QueryFilter": NOT_BANNED, "projection": "id"}, "parameters: {QueryFilter} Expression"),
        ({"AttributesToGet": ["id"], "filter": "a = b"}, "parameters: {AttributesToGet} Expr"),
        ({"filter": "attribute_exists(id)"}, "Primary key attribute: id"),
        ({"filter": "a = b", "values": {":spare": N(1)}}, "unused in expressions"),
    ],
)
def test_key_conditions_excuse_nothing_else(table, members, message):
    with refused(message):
        table.call("Query", KeyConditions=IN_CLUB, **members)


@pytest.mark.parametrize(
    "members",
    [
        {"filter": "attribute_not_exists(banned)"},
        {"filter": "attribute_exists(score) AND NOT size(banned.why[0]) > score"},
        {"filter": "attribute_not_exists(banned)", "Select": "COUNT"},
        {"QueryFilter": NOT_BANNED},
    ],
)
def test_query_refuses_a_filter_that_its_global_index_cannot_answer(table, members):
    if "filter" in members:
        members = members | {"key_condition": "team = :t", "values": {":t": S("t")}}
    else:
        members = members | {"KeyConditions": IN_TEAM}
    with refused(UNPROJECTED):
        table.call("Query", IndexName=GLOBAL.name, **members)


@pytest.mark.parametrize(
    "where",
    [
        "team = 't' AND banned IS MISSING",
        "team IN ['t', 'u'] AND NOT banned = true",
        "team = 't' AND (score = 2 OR banned IS MISSING)",
    ],
)
def test_partiql_refuses_a_filter_that_its_global_index_cannot_answer(table, where):
    with refused(UNPROJECTED):
        select(table, where)


def test_filters_that_dynamodb_accepts_on_an_index(table):
    assert select(table, "team = 't' AND score = 2 AND id = 'foul'") == ["foul"]

    # A scan tests the index's own entries, which lack the attribute.
    assert select(table, "banned = true") == select(table, "banned = true", LOCAL) == []
    assert select(table, "(team = 't' AND banned = true) OR team = 'u'") == []
    assert table.scan(IndexName=GLOBAL.name, filter="attribute_exists(banned)") == []
