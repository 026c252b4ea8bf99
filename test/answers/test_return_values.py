"""The Attributes that a write returns."""

import pytest

from harness.answers import Exactly, Refusal, rows, served_table
from harness.values import L, M, N, S

KEY = {"id": S("kiln")}
X = S("x")
DIALS = M(heat=N(900), draught=M(flue=N(1), door=N(2)))
ITEM = {
    **KEY,
    "firings": N(12),
    "dials": DIALS,
    "pots": L(S("jug"), S("urn"), S("cup")),
    "trays": L(M(a=N(1), b=N(2)), M(a=N(3), b=N(4))),
    "glazes": {"SS": ["ash", "tin"]},
}
SET_FIRINGS = {"Key": KEY, "update": "SET firings = :v", "values": {":v": X}}


@pytest.fixture(scope="module")
def table(endpoint):
    with served_table(endpoint, {"id": "S"}) as table:
        yield table


def returning(attributes):
    return Exactly({} if attributes is None else {"Attributes": attributes})


@rows(
    "operation, members, which, of_an_item, of_no_item",
    {
        "a put by default": ("PutItem", {"Item": KEY}, None, None, None),
        "a put's ALL_OLD": ("PutItem", {"Item": KEY}, "ALL_OLD", ITEM, None),
        "a delete's NONE": ("DeleteItem", {"Key": KEY}, "NONE", None, None),
        "a delete's ALL_OLD": ("DeleteItem", {"Key": KEY}, "ALL_OLD", ITEM, None),
        "an update by default": ("UpdateItem", SET_FIRINGS, None, None, None),
        "an update's ALL_OLD": ("UpdateItem", SET_FIRINGS, "ALL_OLD", ITEM, None),
        "an update's ALL_NEW": (
            "UpdateItem",
            SET_FIRINGS,
            "ALL_NEW",
            ITEM | {"firings": X},
            KEY | {"firings": X},
        ),
        "an update's UPDATED_OLD": (
            "UpdateItem",
            SET_FIRINGS,
            "UPDATED_OLD",
            {"firings": N(12)},
            None,
        ),
        "an update's UPDATED_NEW": (
            "UpdateItem",
            SET_FIRINGS,
            "UPDATED_NEW",
            {"firings": X},
            {"firings": X},
        ),
        "ALL_NEW without actions": ("UpdateItem", {"Key": KEY}, "ALL_NEW", ITEM, KEY),
        "UPDATED_NEW without actions": ("UpdateItem", {"Key": KEY}, "UPDATED_NEW", None, None),
    },
)
def test_with_and_without_an_item(table, operation, members, which, of_an_item, of_no_item):
    table.put(ITEM)
    table.expect(operation, members | {"ReturnValues": which}, returning(of_an_item))
    table.expect("DeleteItem", {"Key": KEY}, {})
    table.expect(operation, members | {"ReturnValues": which}, returning(of_no_item))


@rows(
    "update, value, old, new",
    {
        "a new attribute": ("SET fuel = :v", X, None, {"fuel": X}),
        "a removed attribute": ("REMOVE firings", None, {"firings": N(12)}, None),
        "the same value again": ("SET firings = :v", N(12), {"firings": N(12)}, {"firings": N(12)}),
        "an operand is not returned": ("SET fuel = firings", None, None, {"fuel": N(12)}),
        "a whole map": ("SET dials = :v", M(a=X), {"dials": DIALS}, {"dials": M(a=X)}),
        "a member without its siblings": (
            "SET dials.draught.flue = :v",
            X,
            {"dials": M(draught=M(flue=N(1)))},
            {"dials": M(draught=M(flue=X))},
        ),
        "every member that was set": (
            "SET dials.heat = :v, dials.smoke = :v",
            X,
            {"dials": M(heat=N(900))},
            {"dials": M(heat=X, smoke=X)},
        ),
        "a removed member": ("REMOVE dials.heat", None, {"dials": M(heat=N(900))}, None),
        "an element": ("SET pots[1] = :v", X, {"pots": L(S("urn"))}, {"pots": L(X)}),
        "elements close up in the list's order": (
            "SET pots[2] = :v, pots[0] = firings",
            X,
            {"pots": L(S("jug"), S("cup"))},
            {"pots": L(N(12), X)},
        ),
        "a member of an element": (
            "SET trays[1].b = :v",
            X,
            {"trays": L(M(b=N(4)))},
            {"trays": L(M(b=X))},
        ),
        "an element appended at its index": ("SET pots[3] = :v", X, None, {"pots": L(X)}),
        "an element appended short of its index": ("SET pots[8] = :v", X, None, None),
        "a removed element, and the one in its place": (
            "REMOVE pots[1]",
            None,
            {"pots": L(S("urn"))},
            {"pots": L(S("cup"))},
        ),
        "a removed last element": ("REMOVE pots[2]", None, {"pots": L(S("cup"))}, None),
        "a whole list after list_append": (
            "SET pots = list_append(pots, :v)",
            L(X),
            {"pots": ITEM["pots"]},
            {"pots": L(*ITEM["pots"]["L"], X)},
        ),
        "a whole set after ADD": (
            "ADD glazes :v",
            {"SS": ["salt"]},
            {"glazes": ITEM["glazes"]},
            {"glazes": {"SS": ["ash", "salt", "tin"]}},
        ),
        "a set that DELETE empties": (
            "DELETE glazes :v",
            ITEM["glazes"],
            {"glazes": ITEM["glazes"]},
            None,
        ),
    },
)
def test_updated_paths(table, update, value, old, new):
    members = {"Key": KEY, "update": update, "values": value and {":v": value}}
    for which, attributes in {"UPDATED_OLD": old, "UPDATED_NEW": new}.items():
        table.put(ITEM)
        table.expect("UpdateItem", members | {"ReturnValues": which}, returning(attributes))


def test_an_unknown_choice(table):
    table.expect("PutItem", {"Item": KEY, "ReturnValues": "EVERYTHING"}, Refusal())
