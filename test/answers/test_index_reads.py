"""Query and Scan on secondary indexes."""

import pytest

from harness.answers import BAD_PARAMETER, Exactly, Refusal, rows, served_table
from harness.indexes import Index, index_members
from harness.values import N, S

KEYS = {"port": "S", "ship": "S"}
INDEXES = [
    Index("by_flag", {"flag": "S"}, {}),
    Index("by_flag_tons", {"flag": "S"}, {"tons": "N"}, ["cargo"]),
    Index("flag_keys", {"flag": "S"}, {}, []),
    Index("by_tons_port", {"tons": "N"}, {"port": "S"}),
    Index("local_all", {"port": "S"}, {"tons": "N"}, local=True),
    Index("local_cargo", {"port": "S"}, {"tons": "N"}, ["cargo"], local=True),
    Index("local_flag", {"port": "S"}, {"flag": "S"}, [], local=True),
]


def ship(name, port, flag=None, tons=None):
    keys = {"port": S(port), "ship": S(name), "flag": flag and S(flag), "tons": tons and N(tons)}
    item = {name: value for name, value in keys.items() if value}
    return item | {"cargo": S(f"{name}'s cargo"), "crew": N(len(name))}


SHIPS = {
    "Ada": ship("Ada", "Hull", "no", 900),
    "Bea": ship("Bea", "Hull", "nl", 80),
    "Cleo": ship("Cleo", "Hull", "no", 5),
    "Dot": ship("Dot", "Hull", "no"),
    "Eve": ship("Eve", "Hull"),
    **{name: ship(name, "Cork", "ie", 70) for name in ["Fay", "Gia", "Hope", "Ida"]},
}


@pytest.fixture(scope="module")
def table(endpoint):
    with served_table(endpoint, KEYS, SHIPS.values(), **index_members(KEYS, *INDEXES)) as table:
        yield table


def query(index, condition, *values, **members):
    """The values are :a, :b and :c."""
    named = dict(zip([":a", ":b", ":c"], values, strict=False))
    return "Query", {"IndexName": index, "key_condition": condition, "values": named, **members}


def flagged(index, **members):
    """Reads Bea alone."""
    return query(index, "flag = :a", S("nl"), **members)


def light(index, **members):
    """Reads Cleo alone."""
    return query(index, "port = :a AND tons = :b", S("Hull"), N(5), **members)


def scan(index, **members):
    return "Scan", {"IndexName": index, **members}


def ships(names):
    return {"Items": [{"ship": S(name)} for name in names.split()]}


def part(name, attributes):
    return {attribute: SHIPS[name][attribute] for attribute in attributes.split()}


def only(item):
    return {"Items": Exactly([item])}


def just(name):
    return {"filter": "ship = :ship", "values": {":ship": S(name)}}


@rows(
    "read, answer",
    {
        "a global index without a sort key": (query("by_flag", "flag = :a", S("no")), {"Count": 3}),
        "an item without the sort key is not in a global index": (
            query("by_flag_tons", "flag = :a", S("no")),
            ships("Cleo Ada"),
        ),
        "both keys of a global index": (
            query("by_flag_tons", "flag = :a AND tons = :b", S("no"), N(900)),
            ships("Ada"),
        ),
        "an unknown key in a global index": (query("by_flag", "flag = :a", S("se")), ships("")),
        "a local index has one partition's items that have its key": (
            query("local_all", "port = :a", S("Hull"), ConsistentRead=True),
            ships("Cleo Bea Ada"),
        ),
        "bounds in a local index": (
            query("local_all", "port = :a AND tons BETWEEN :b AND :c", S("Hull"), N(5), N(80)),
            ships("Cleo Bea"),
        ),
        "a prefix in a local index": (
            query("local_flag", "port = :a AND begins_with(flag, :b)", S("Hull"), S("n")),
            {"Count": 4},
        ),
        "an unknown key in a local index": (query("local_all", "port = :a", S("Rye")), ships("")),
        "a scan of a global index skips items without its keys": (
            scan("by_flag_tons"),
            {"ScannedCount": 7},
        ),
        "a scan of a local index skips items without its key": (
            scan("local_flag", ConsistentRead=True),
            {"ScannedCount": 8},
        ),
        "a scan's filter may name the index's key": (
            scan(
                "by_flag", filter="(flag = :a) AND (crew > :b)", values={":a": S("no"), ":b": N(3)}
            ),
            ships("Cleo") | {"ScannedCount": 8},
        ),
        "a scan's filter finds an unprojected attribute missing": (
            scan("flag_keys", filter="attribute_not_exists(crew)"),
            {"Count": 8},
        ),
    },
)
def test_which_items(table, read, answer):
    table.expect(*read, answer)


@rows(
    "read, item",
    {
        "global, ALL": (flagged("by_flag"), SHIPS["Bea"]),
        "global, INCLUDE": (flagged("by_flag_tons"), part("Bea", "port ship flag tons cargo")),
        "global, KEYS_ONLY": (flagged("flag_keys"), part("Bea", "port ship flag")),
        "local, ALL": (light("local_all"), SHIPS["Cleo"]),
        "local, INCLUDE": (light("local_cargo"), part("Cleo", "port ship tons cargo")),
        "a scan of global, ALL": (scan("by_flag", **just("Bea")), SHIPS["Bea"]),
        "a scan of global, INCLUDE": (
            scan("by_flag_tons", **just("Bea")),
            part("Bea", "port ship flag tons cargo"),
        ),
        "a scan of local, ALL": (scan("local_all", **just("Bea")), SHIPS["Bea"]),
        "a scan of local, INCLUDE": (
            scan("local_cargo", **just("Bea")),
            part("Bea", "port ship tons cargo"),
        ),
        "ALL_PROJECTED_ATTRIBUTES": (
            flagged("by_flag_tons", Select="ALL_PROJECTED_ATTRIBUTES"),
            part("Bea", "port ship flag tons cargo"),
        ),
        "ALL_ATTRIBUTES of a global index that has all": (
            flagged("by_flag", Select="ALL_ATTRIBUTES"),
            SHIPS["Bea"],
        ),
        "a local index fetches for ALL_ATTRIBUTES": (
            light("local_cargo", Select="ALL_ATTRIBUTES"),
            SHIPS["Cleo"],
        ),
        "a local index fetches for a projection": (
            light("local_cargo", projection="crew"),
            part("Cleo", "crew"),
        ),
    },
)
def test_which_attributes(table, read, item):
    table.expect(*read, only(item))


NOT_CONSISTENT = "Consistent reads are not supported on global secondary indexes"
UNFILTERABLE = (
    BAD_PARAMETER + "Secondary index flag_keys does not project one or more filter attributes: "
)
UNPROJECTED = BAD_PARAMETER + "Global secondary index flag_keys does not project "


@rows(
    "read, message",
    {
        "a consistent query of a global index": (
            flagged("by_flag", ConsistentRead=True),
            NOT_CONSISTENT,
        ),
        "a consistent scan of a global index": (
            scan("by_flag", ConsistentRead=True),
            NOT_CONSISTENT,
        ),
        "an unknown index outranks a consistent read": (
            flagged("by_mast", ConsistentRead=True),
            "The table does not have the specified index: by_mast",
        ),
        "ALL_ATTRIBUTES of a global index that lacks some": (
            flagged("flag_keys", Select="ALL_ATTRIBUTES"),
            BAD_PARAMETER + "Select type ALL_ATTRIBUTES is not supported for global secondary "
            "index flag_keys because its projection type is not ALL",
        ),
        "a query projects what a global index lacks": (
            flagged("flag_keys", projection="ship, crew"),
            UNPROJECTED + "[crew]",
        ),
        "a scan projects what a global index lacks": (
            scan("flag_keys", projection="crew"),
            UNPROJECTED + "[crew]",
        ),
        "each attribute that a projection lacks is listed once": (
            flagged("flag_keys", projection="crew[0], cargo, crew[1]"),
            UNPROJECTED + "[cargo, crew]",
        ),
        "a query filters on what a global index lacks": (
            flagged("flag_keys", filter="crew = :a"),
            UNFILTERABLE + "[crew]",
        ),
        "each attribute that a filter lacks is listed once": (
            flagged("flag_keys", filter="crew = :a OR cargo = :a OR crew > :a"),
            UNFILTERABLE + "[cargo, crew]",
        ),
        "an empty value for the index's key": (
            query("by_flag", "flag = :a", S("")),
            "One or more parameter values are not valid. A value specified for a secondary index "
            "key is not supported. The AttributeValue for a key attribute cannot contain an empty "
            "string value. IndexName: by_flag, IndexKey: flag",
        ),
        "a starting key without the index's key": (
            flagged("by_flag", ExclusiveStartKey=part("Bea", "port ship")),
            "The provided starting key is invalid",
        ),
        "a starting key without the table's key": (
            flagged("by_flag", ExclusiveStartKey=part("Bea", "flag")),
            "The provided starting key is invalid",
        ),
    },
)
def test_refusals(table, read, message):
    table.expect(*read, Refusal(message))


@rows(
    "read, cursor",
    {
        "global": (query("by_flag_tons", "flag = :a", S("ie")), "port ship flag tons"),
        "global without a sort key": (query("by_flag", "flag = :a", S("ie")), "port ship flag"),
        "local": (query("local_all", "port = :a", S("Cork")), "port ship tons"),
    },
)
def test_ties_keep_one_order_in_pages_and_backwards(table, read, cursor):
    operation, members = read
    names = [item["ship"]["S"] for item in table.expect(operation, members, {})["Items"]]
    assert sorted(names) == ["Fay", "Gia", "Hope", "Ida"]
    table.expect(operation, members | {"ScanIndexForward": False}, ships(" ".join(names[::-1])))

    start = None
    for name in names:
        page = members | {"Limit": 1, "ExclusiveStartKey": start}
        start = part(name, cursor)
        table.expect(operation, page, ships(name) | {"LastEvaluatedKey": Exactly(start)})
    table.expect(operation, members | {"ExclusiveStartKey": start}, ships(""))


@rows(
    "members, names",
    {
        "unfiltered": ({}, "Ada Bea Cleo Fay Gia Hope Ida"),
        "past pages that a filter empties": (
            {"filter": "ship IN (:a, :b)", "values": {":a": S("Cleo"), ":b": S("Gia")}},
            "Cleo Gia",
        ),
    },
)
@rows(
    "index, cursor",
    {
        "global": ("by_flag_tons", "port ship flag tons"),
        "global, sorted by the table's partition key": ("by_tons_port", "port ship tons"),
        "local": ("local_all", "port ship tons"),
    },
)
def test_a_paged_scan_finds_each_tied_item_once(table, index, cursor, members, names):
    operation, request = scan(index, Limit=2, **members)
    pages = [table.expect(operation, request, {})]
    while start := pages[-1].get("LastEvaluatedKey"):
        assert start == part(start["ship"]["S"], cursor)
        assert len(pages) < len(SHIPS)
        pages.append(table.expect(operation, request | {"ExclusiveStartKey": start}, {}))

    found = [item["ship"]["S"] for page in pages for item in page["Items"]]
    assert sorted(found) == names.split()


@rows(
    "read, of_table, of_index",
    {
        "a global index pays alone": (flagged("by_flag"), 0, 0.5),
        "a local index pays alone": (light("local_cargo"), 0, 0.5),
        "a consistent read costs twice as much": (light("local_all", ConsistentRead=True), 0, 1),
        "projected attributes need no fetch": (light("local_cargo", projection="cargo"), 0, 0.5),
        "the table pays for a fetch": (light("local_cargo", projection="crew"), 0.5, 0.5),
        "a consistent fetch costs twice as much": (
            light("local_cargo", projection="crew", ConsistentRead=True),
            1,
            1,
        ),
        "each item read is fetched, whatever the filter keeps": (
            query("local_cargo", "port = :a", S("Hull"), projection="crew", filter="cargo = :a"),
            1.5,
            0.5,
        ),
    },
)
def test_consumed_capacity(table, read, of_table, of_index):
    operation, members = read
    index = members["IndexName"]
    kind = "LocalSecondaryIndexes" if index.startswith("local") else "GlobalSecondaryIndexes"
    consumed = {
        "TableName": table.name,
        "CapacityUnits": of_table + of_index,
        "Table": {"CapacityUnits": of_table},
        kind: {index: {"CapacityUnits": of_index}},
    }
    request = members | {"ReturnConsumedCapacity": "INDEXES"}
    table.expect(operation, request, {"ConsumedCapacity": Exactly(consumed)})
