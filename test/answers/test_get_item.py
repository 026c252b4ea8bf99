"""What GetItem finds, and what a projection leaves of an item in each operation that reads keys."""

import pytest

from harness.answers import ABSENT, Containing, Exactly, Refusal, expect, rows, served_table
from harness.values import L, M, N, S

KEY = {"line": S("coast"), "train": N(7)}
CREW = M(driver=S("Ines"), guard=S("Piet"), rota=M(early=N(1), late=N(2)))
CAR_0 = M(
    seats=N(40),
    bikes=N(4),
    doors=M(fore=S("wide"), aft=S("narrow")),
    racks=L(M(tall=N(1), deep=N(2)), M(tall=N(3), deep=N(4))),
)
CAR_1 = M(seats=N(52), bikes=N(0))
CAR_2 = M(seats=N(18), buffet={"BOOL": True})
TRAIN = {
    **KEY,
    "crew": CREW,
    "cars": L(CAR_0, CAR_1, CAR_2),
    "halts": L(S("Aber"), S("Borth"), S("Clun")),
    "zone": N(3),
    "a.b": S("dotted"),
}

PROJECTIONS = {
    "only what is named, without the key": ("crew", {"crew": CREW}),
    "a key attribute that is named": ("train, crew", {"train": N(7), "crew": CREW}),
    "a missing attribute is left out": ("crew, livery", {"crew": CREW}),
    "one member of a map": ("crew.guard", {"crew": M(guard=S("Piet"))}),
    "two members share their map": (
        "crew.guard, crew.driver",
        {"crew": M(driver=S("Ines"), guard=S("Piet"))},
    ),
    "members at two depths share their map": (
        "crew.rota.late, crew.guard",
        {"crew": M(guard=S("Piet"), rota=M(late=N(2)))},
    ),
    "an element moves to the front": ("halts[1]", {"halts": L(S("Borth"))}),
    "elements close up in the list's order": (
        "halts[2], halts[0]",
        {"halts": L(S("Aber"), S("Clun"))},
    ),
    "an index past the end is left out": ("halts[9], halts[0]", {"halts": L(S("Aber"))}),
    "paths into one element share it": (
        "cars[0].seats, cars[0].bikes",
        {"cars": L(M(seats=N(40), bikes=N(4)))},
    ),
    "paths into a map in one element share both": (
        "cars[0].doors.fore, cars[0].seats, cars[0].doors.aft",
        {"cars": L(M(seats=N(40), doors=M(fore=S("wide"), aft=S("narrow"))))},
    ),
    "paths into one inner element share it": (
        "cars[0].racks[1].tall, cars[0].racks[1].deep",
        {"cars": L(M(racks=L(M(tall=N(3), deep=N(4)))))},
    ),
    "inner elements stay apart": (
        "cars[0].racks[0].deep, cars[0].racks[1].tall",
        {"cars": L(M(racks=L(M(deep=N(2)), M(tall=N(3)))))},
    ),
    "a shared element closes up with another": (
        "cars[0].bikes, cars[2].seats, cars[0].seats",
        {"cars": L(M(seats=N(40), bikes=N(4)), M(seats=N(18)))},
    ),
    "a map that yields nothing is left out": ("crew.cook, train", {"train": N(7)}),
    "a path of the wrong kind yields nothing": ("crew[0], halts.x, train", {"train": N(7)}),
}


@pytest.fixture(scope="module")
def table(endpoint):
    with served_table(endpoint, {"line": "S", "train": "N"}, [TRAIN]) as table:
        yield table


def expect_in_batch(table, members, items):
    request = {"RequestItems": {table.name: {"Keys": [KEY], **members}}}
    expect(table.endpoint, "BatchGetItem", request, {"Responses": Exactly({table.name: items})})


def expect_in_transaction(table, members, response):
    request = {"TransactItems": [{"Get": {"TableName": table.name, "Key": KEY, **members}}]}
    expect(table.endpoint, "TransactGetItems", request, {"Responses": [Exactly(response)]})


@rows(
    "members, answer",
    {
        "the whole item": ({}, Exactly({"Item": TRAIN})),
        "a consistent read": ({"ConsistentRead": True}, Exactly({"Item": TRAIN})),
        "an eventually consistent read": ({"ConsistentRead": False}, Exactly({"Item": TRAIN})),
        "a number in the key matches by value": (
            {"Key": KEY | {"train": N("+0.70e1")}},
            {"Item": Exactly(TRAIN)},
        ),
        "another partition key finds nothing": ({"Key": KEY | {"line": S("moor")}}, Exactly({})),
        "another sort key finds nothing": ({"Key": KEY | {"train": N(8)}}, Exactly({})),
        "a missing item has no projection": (
            {"Key": KEY | {"train": N(8)}, "projection": "crew"},
            {"Item": ABSENT},
        ),
        "a reserved word by its placeholder": (
            {"projection": "#z", "names": {"#z": "zone"}},
            {"Item": Exactly({"zone": N(3)})},
        ),
        "a placeholder is one name, dots and all": (
            {"projection": "#d", "names": {"#d": "a.b"}},
            {"Item": Exactly({"a.b": S("dotted")})},
        ),
        "a bare reserved word": (
            {"projection": "crew, zone"},
            Refusal(Containing("reserved keyword: zone")),
        ),
        "a key without its sort key": (
            {"Key": {"line": S("coast")}},
            Refusal(Containing("The provided key element does not match the schema")),
        ),
        "the longest partition key": ({"Key": KEY | {"line": S("k" * 2048)}}, Exactly({})),
        "too long a partition key": ({"Key": KEY | {"line": S("k" * 2049)}}, Refusal()),
        "no such table": ({"TableName": "Nowhere"}, Refusal(error="ResourceNotFoundException")),
    },
)
def test_get_item(table, members, answer):
    table.expect("GetItem", {"Key": KEY, **members}, answer)


@rows("projection, item", PROJECTIONS)
def test_projection(table, projection, item):
    members = {"ProjectionExpression": projection}
    table.expect("GetItem", {"Key": KEY, **members}, {"Item": Exactly(item)})
    expect_in_batch(table, members, [item])
    expect_in_transaction(table, members, {"Item": item})


@rows(
    "members",
    {
        "an expression": {"ProjectionExpression": "livery"},
        "a nested path": {"ProjectionExpression": "crew.cook"},
        "AttributesToGet": {"AttributesToGet": ["livery"]},
    },
)
def test_an_empty_projection_is_an_empty_item(table, members):
    table.expect("GetItem", {"Key": KEY, **members}, Exactly({"Item": {}}))
    expect_in_batch(table, members, [{}])


@rows("projection", {"an attribute": "livery", "a nested path": "crew.cook"})
def test_an_empty_projection_is_no_item_in_a_transaction(table, projection):
    expect_in_transaction(table, {"ProjectionExpression": projection}, {})
