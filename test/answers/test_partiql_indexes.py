"""PartiQL on secondary indexes: what they hold, what they refuse, and what they cost."""

import pytest

from harness.answers import BAD_PARAMETER, Containing, Refusal, rows, served_table
from harness.indexes import Index
from harness.statements import batch, execute, found, given, malformed, transact, walk
from harness.values import N, S

KEYS = {"shelf": "S", "id": "N"}
INDEXES = [
    Index("genre_all", {"genre": "S"}, {}),
    Index("genre_keys", {"genre": "S"}, {}, []),
    Index("genre_some", {"genre": "S"}, {}, ["title"]),
    Index("two_hashes", {"genre": "S", "rank": "N"}, {"id": "N"}),
    Index("two_ranges", {"genre": "S"}, {"rank": "N", "id": "N"}),
    Index("rank_keys", {"shelf": "S"}, {"rank": "N"}, [], local=True),
    Index("rank_some", {"shelf": "S"}, {"rank": "N"}, ["title"], local=True),
]


def book(number, genre, rank):
    keys = {"shelf": S("top"), "id": N(number), "genre": S(genre), "rank": N(rank)}
    return keys | {"title": S(f"t{number}"), "price": N(number)}


BOOKS = [book(1, "epic", 10), book(2, "epic", 20), book(3, "noir", 20)]
UNINDEXED = {"shelf": S("top"), "id": N(4), "price": N(4)}

NO_INDEX = Refusal("The table does not have the specified index")
TOO_WIDE = Refusal(
    "PartiQL statements cannot be executed on tables with multi-attribute HASH keys or "
    "multi-attribute RANGE keys."
)
NEEDS_KEY = (
    "Select statements within BatchExecuteStatement must specify the primary key in the where "
    "clause."
)


@pytest.fixture(scope="module")
def table(endpoint):
    types = KEYS | {"genre": "S", "rank": "N"}
    with served_table(
        endpoint,
        KEYS,
        [*BOOKS, UNINDEXED],
        AttributeDefinitions=[{"AttributeName": k, "AttributeType": t} for k, t in types.items()],
        GlobalSecondaryIndexes=[index.definition() for index in INDEXES if not index.local],
        LocalSecondaryIndexes=[index.definition() for index in INDEXES if index.local],
    ) as table:
        yield table


def ids(*pages):
    return sorted(int(item["id"]["N"]) for page in pages for item in page["Items"])


@rows(
    "source, expected",
    {
        "the table": ("$T WHERE shelf = 'top'", [1, 2, 3, 4]),
        "a global index": ("$T.genre_all WHERE genre = 'epic'", [1, 2]),
        "a local index": ("$T.rank_keys WHERE shelf = 'top'", [1, 2, 3]),
        "a scan of an index": ("$T.genre_all WHERE shelf = 'top' AND id > 1", [2, 3]),
        "a projected filter": ("$T.genre_some WHERE genre = 'epic' AND title = 't2'", [2]),
        "a global scan lacks the attribute": ("$T.genre_some WHERE price = 1", []),
        "a local scan lacks the attribute": ("$T.rank_keys WHERE price = 1", []),
        "two tests of what is lacking": ("$T.genre_some WHERE price > 0 AND price < 9", []),
        "a global scan, negated": ("$T.genre_keys WHERE NOT price = 1", [1, 2, 3]),
        "a local scan, negated": ("$T.rank_keys WHERE NOT price = 1", [1, 2, 3]),
        "a branch lacks the attribute": (
            "$T.genre_some WHERE genre = 'epic' AND price = 1 OR genre = 'noir'",
            [3],
        ),
        "keys that tie": ("$T.rank_keys WHERE shelf = 'top' AND rank IN [10, 20]", [1, 2, 3]),
        "a bound that ties": ("$T.rank_keys WHERE shelf = 'top' AND rank <= 20", [1, 2, 3]),
    },
)
def test_items_found(table, source, expected):
    for limit in (1, 10):
        assert ids(*walk(table, f"SELECT id FROM {source}", Limit=limit)) == expected


def test_descending_reverses_ties(table):
    select = "SELECT id FROM $T.rank_keys WHERE shelf = 'top' AND rank = 20"
    forward = execute(table, select, {})["Items"]
    execute(table, select + " ORDER BY rank DESC", found(*reversed(forward)))


@rows(
    "select, names",
    {
        "global keys": ("* FROM $T.genre_keys WHERE genre = 'epic'", "genre id shelf"),
        "global, with more": ("* FROM $T.genre_some WHERE genre = 'epic'", "genre id shelf title"),
        "local keys": ("* FROM $T.rank_keys WHERE shelf = 'top'", "id rank shelf"),
        "a local index fetches a column": ("price FROM $T.rank_keys WHERE shelf = 'top'", "price"),
    },
)
def test_attributes_returned(table, select, names):
    items = execute(table, f"SELECT {select}", {})["Items"]
    assert {" ".join(sorted(item)) for item in items} == {names}


def lacks_filter(index):
    return Refusal(
        f"{BAD_PARAMETER}Secondary index {index} does not project one or more filter attributes: "
        "[price]"
    )


@rows(
    "index, where",
    {
        "a comparison": ("genre_some", "genre = 'epic' AND price = 1"),
        "IS MISSING": ("genre_some", "genre = 'epic' AND price IS MISSING"),
        "IS NOT MISSING": ("genre_some", "genre = 'epic' AND price IS NOT MISSING"),
        "a function": ("genre_some", "genre = 'epic' AND begins_with(price, 'x')"),
        "NOT": ("genre_some", "genre = 'epic' AND NOT price = 1"),
        "beside IN": ("genre_some", "genre IN ['epic', 'noir'] AND price = 1"),
        "in an OR": ("genre_keys", "genre = 'epic' AND (price = 1 OR price = 2)"),
        "in an OR beside IN": ("genre_keys", "genre IN ['a', 'b'] AND (price = 1 OR price = 2)"),
        "a local index": ("rank_keys", "shelf = 'top' AND price = 1"),
        "a local range": ("rank_keys", "shelf = 'top' AND rank BETWEEN 1 AND 30 AND price = 1"),
    },
)
def test_a_keyed_read_cannot_filter_on_what_the_index_lacks(table, index, where):
    execute(table, f"SELECT id FROM $T.{index} WHERE {where}", lacks_filter(index))


def lacks_columns(names):
    return Refusal(f"{BAD_PARAMETER}Global secondary index genre_keys does not project [{names}]")


@rows(
    "statement, answer",
    {
        "a column": ("SELECT price FROM $T.genre_keys WHERE genre = 'a'", lacks_columns("price")),
        "a column in a scan": ("SELECT id, price FROM $T.genre_keys", lacks_columns("price")),
        "two columns": ("SELECT price, title FROM $T.genre_keys", lacks_columns("price, title")),
        "two, swapped": ("SELECT title, price FROM $T.genre_keys", lacks_columns("price, title")),
        "no such index": ("SELECT * FROM $T.other", NO_INDEX),
        "the table as an index": ("SELECT * FROM $T.$T", NO_INDEX),
        "no such index, read strongly": (
            given("SELECT * FROM $T.other", ConsistentRead=True),
            NO_INDEX,
        ),
        "a global index, read strongly": (
            given("SELECT * FROM $T.genre_all", ConsistentRead=True),
            Refusal("Strongly consistent read is not supported on Global Secondary Indexes"),
        ),
        "INSERT": (
            "INSERT INTO $T.genre_all VALUE {'shelf': 'low', 'id': 1}",
            Refusal(Containing("FROM clause may only contain a single table name")),
        ),
        "INSERT into no such index": (
            "INSERT INTO $T.other VALUE {'shelf': 'low', 'id': 1}",
            Refusal(Containing("FROM clause may only contain a single table name")),
        ),
        "UPDATE": (
            "UPDATE $T.genre_all SET a = 1 WHERE shelf = 'top' AND id = 1",
            Refusal("This operation is not supported on an index"),
        ),
        "DELETE": (
            "DELETE FROM $T.genre_all WHERE shelf = 'top' AND id = 1",
            Refusal("This operation is not supported on an index"),
        ),
    },
)
def test_refusals(table, statement, answer):
    execute(table, statement, answer)


@rows(
    "statement, answer",
    {
        "two partition attributes": ("SELECT * FROM $T.two_hashes WHERE genre = 'a'", TOO_WIDE),
        "two sort attributes": ("SELECT * FROM $T.two_ranges WHERE genre = 'a'", TOO_WIDE),
        "ORDER BY": ("SELECT * FROM $T.two_ranges WHERE genre = 'a' ORDER BY rank", TOO_WIDE),
        "a scan": ("SELECT * FROM $T.two_hashes", TOO_WIDE),
        "before a key's type": ("SELECT * FROM $T.two_ranges WHERE genre = 1", TOO_WIDE),
        "before COUNT": ("SELECT COUNT(*) FROM $T.two_hashes", TOO_WIDE),
        "after syntax": ("SELECT * FROM $T.two_hashes WHERE", malformed("Unexpected term")),
        "after a literal": ("SELECT * FROM $T.two_hashes WHERE a = 1e88888888888", malformed()),
        "after a parameter": (
            given("SELECT * FROM $T.two_hashes WHERE a = ?", {"N": "ten"}),
            Refusal("The parameter cannot be converted to a numeric value: ten"),
        ),
    },
)
def test_multi_attribute_keys_are_refused(table, statement, answer):
    execute(table, statement, answer)


def test_a_table_with_such_an_index_is_written(table):
    where = "WHERE shelf = 'low' AND id = 9"
    execute(table, "INSERT INTO $T VALUE {'shelf': 'low', 'id': 9}", found())
    execute(table, f"UPDATE $T SET a = 1 {where}", found())
    execute(table, f"DELETE FROM $T {where} RETURNING ALL OLD *", {"Items": [{"a": N(1)}]})


def test_a_batch_reads_no_index(table):
    sources = {
        "$T.genre_all WHERE genre = 'epic'": NEEDS_KEY,
        "$T.genre_all WHERE genre = 'epic' AND shelf = 'top' AND id = 1": NEEDS_KEY,
        "$T.two_hashes WHERE genre = 'epic'": TOO_WIDE.message,
    }
    selects = [f"SELECT * FROM {each}" for each in [*sources, "$T WHERE shelf = 'top' AND id = 1"]]
    errors = [{"Error": {"Code": "ValidationError", "Message": m}} for m in sources.values()]
    batch(table, selects, {"Responses": [*errors, {"Item": BOOKS[0]}]})


def test_a_transaction_reads_no_index(table):
    message = (
        "Validation failed in TransactStatements[0]: "
        "Reads on indices are not supported within transactions."
    )
    transact(table, ["SELECT * FROM $T.genre_all WHERE genre = 'epic'"], Refusal(message))


def test_a_token_fits_one_index(table):
    select = "SELECT id FROM $T.{} WHERE genre = 'epic'"
    token = execute(table, select.format("genre_some"), {}, Limit=1)["NextToken"]
    execute(table, select.format("genre_keys"), Refusal(), NextToken=token)


def costs(page):
    """The units of the table, and of the index."""
    consumed = page["ConsumedCapacity"]
    [index] = (consumed.get("GlobalSecondaryIndexes") or consumed["LocalSecondaryIndexes"]).values()
    parts = consumed["Table"]["CapacityUnits"], index["CapacityUnits"]
    assert consumed["CapacityUnits"] == sum(parts)
    return parts


def test_a_global_index_bears_the_cost(table):
    [page] = walk(table, "SELECT * FROM $T.genre_keys WHERE genre = 'epic'")
    assert costs(page) == (0, 0.5)


@rows(
    "select, fetches, reads",
    {
        "every projected attribute": ("* FROM $T.rank_keys WHERE shelf = 'top'", 0, 1),
        "a projected column": ("rank FROM $T.rank_keys WHERE shelf = 'top'", 0, 1),
        "a column to fetch": ("price FROM $T.rank_keys WHERE shelf = 'top'", 3, 1),
        "fetches come before the filter": (
            "price FROM $T.rank_some WHERE shelf = 'top' AND title = 'none'",
            3,
            1,
        ),
        "each key": ("* FROM $T.rank_keys WHERE shelf = 'top' AND rank IN [10, 20]", 0, 2),
        "a missing key": ("* FROM $T.rank_keys WHERE shelf = 'top' AND rank IN [10, 99]", 0, 2),
    },
)
def test_costs_of_a_local_index(table, select, fetches, reads):
    for consistent, rate in [(True, 1), (False, 0.5)]:
        [page] = walk(table, f"SELECT {select}", ConsistentRead=consistent)
        assert costs(page) == (fetches * rate, reads * rate)


def test_a_limit_bounds_the_fetches(table):
    first, *_ = walk(table, "SELECT price FROM $T.rank_keys WHERE shelf = 'top'", Limit=1)
    assert costs(first) == (0.5, 0.5)


@pytest.mark.parametrize("ranks", ["rank = 10 OR rank = 99", "rank = 99 OR rank = 10"])
def test_a_missing_last_key_takes_a_page(table, ranks):
    pages = walk(table, f"SELECT id FROM $T.rank_keys WHERE shelf = 'top' AND ({ranks})", Limit=1)
    assert [(ids(page), costs(page)) for page in pages] == [([1], (0, 0.5)), ([], (0, 0.5))]
