"""Select and the projections of Query and Scan."""

import pytest

from harness.answers import ABSENT, ONE_ERROR, Exactly, Refusal, rows, served_table
from harness.values import L, M, N, S

STOPS = [M(town=S("Ayr"), mins=N(5)), M(town=S("Oban"), mins=N(9)), M(town=S("Wick"), mins=N(2))]
TRIP = {"trip": S("t1"), "bus": M(make=S("Ace"), seats=N(40), fuel=S("gas")), "stops": L(*STOPS)}

IN_TRIP = {"key_condition": "trip = :trip", "values": {":trip": S("t1")}}
FINDS_TRIP = {"Query": IN_TRIP, "Scan": {}}
FINDS_NOTHING = {
    "Query": IN_TRIP | {"values": {":trip": S("none")}},
    "Scan": {"filter": "attribute_not_exists(trip)"},
}

pytestmark = pytest.mark.parametrize("operation", ["Query", "Scan"])


@pytest.fixture(scope="module")
def table(endpoint):
    with served_table(endpoint, {"trip": "S"}, [TRIP]) as table:
        yield table


def only(item):
    return {"Items": Exactly([item])}


@rows(
    "members, answer",
    {
        "ALL_ATTRIBUTES": ({"Select": "ALL_ATTRIBUTES"}, only(TRIP)),
        "COUNT has no Items": ({"Select": "COUNT"}, {"Items": ABSENT, "Count": 1}),
        "COUNT obeys the filter": (
            {"Select": "COUNT", "filter": "attribute_exists(ferry)"},
            {"Items": ABSENT, "Count": 0, "ScannedCount": 1},
        ),
        "SPECIFIC_ATTRIBUTES": (
            {"Select": "SPECIFIC_ATTRIBUTES", "projection": "trip"},
            only({"trip": S("t1")}),
        ),
        "a projection leaves out the key": ({"projection": "bus"}, only({"bus": TRIP["bus"]})),
        "a filter sees what the projection leaves out": (
            {"projection": "trip", "filter": "attribute_exists(bus)"},
            only({"trip": S("t1")}),
        ),
        "a projection that finds nothing gives an empty item": ({"projection": "ferry"}, only({})),
        "members of one map are merged": (
            {"projection": "bus.make, bus.seats"},
            only({"bus": M(make=S("Ace"), seats=N(40))}),
        ),
        "members of one element are merged": (
            {"projection": "stops[1].town, stops[1].mins"},
            only({"stops": L(STOPS[1])}),
        ),
        "elements keep their order and close up": (
            {"projection": "stops[2], stops[0]"},
            only({"stops": L(STOPS[0], STOPS[2])}),
        ),
    },
)
def test_results(table, operation, members, answer):
    table.expect(operation, FINDS_TRIP[operation] | members, answer)


def cannot_project(member, choice):
    return f"{ONE_ERROR}Cannot specify the {member} when choosing to get {choice}"


def overlap(first, second):
    return (
        "Invalid ProjectionExpression: Two document paths overlap with each other; must remove or "
        f"rewrite one of these paths; path one: [{first}], path two: [{second}]"
    )


@rows(
    "members, message",
    {
        "SPECIFIC_ATTRIBUTES without a projection": (
            {"Select": "SPECIFIC_ATTRIBUTES"},
            ONE_ERROR + "Must specify the AttributesToGet or ProjectionExpression when choosing "
            "to get SPECIFIC_ATTRIBUTES",
        ),
        "ALL_ATTRIBUTES with a projection": (
            {"Select": "ALL_ATTRIBUTES", "projection": "bus"},
            cannot_project("ProjectionExpression", "ALL_ATTRIBUTES"),
        ),
        "COUNT with a projection": (
            {"Select": "COUNT", "projection": "bus"},
            cannot_project("ProjectionExpression", "only the Count"),
        ),
        "ALL_PROJECTED_ATTRIBUTES without an index": (
            {"Select": "ALL_PROJECTED_ATTRIBUTES"},
            ONE_ERROR
            + "ALL_PROJECTED_ATTRIBUTES can be used only when Querying using an IndexName",
        ),
        "a projection outranks the missing index": (
            {"Select": "ALL_PROJECTED_ATTRIBUTES", "projection": "bus"},
            cannot_project("ProjectionExpression", "ALL_PROJECTED_ATTRIBUTES"),
        ),
        "a path twice": ({"projection": "bus, bus"}, overlap("bus", "bus")),
        "two names for one path": (
            {"projection": "#one, #two", "names": {"#one": "bus", "#two": "bus"}},
            overlap("bus", "bus"),
        ),
        "a map and then its member": ({"projection": "bus, bus.make"}, overlap("bus", "bus, make")),
        "a member and then its map": ({"projection": "bus.make, bus"}, overlap("bus, make", "bus")),
        "a list and its element": (
            {"projection": "stops, stops[0]"},
            overlap("stops", "stops, [0]"),
        ),
        "an undefined name": (
            {"projection": "#unset"},
            "Invalid ProjectionExpression: An expression attribute name used in the document path "
            "is not defined; attribute name: #unset",
        ),
    },
)
def test_faults_do_not_depend_on_items(table, operation, members, message):
    for selection in (FINDS_TRIP, FINDS_NOTHING):
        table.expect(operation, selection[operation] | members, Refusal(message))
