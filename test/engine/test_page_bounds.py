"""A page ends early rather than take too long or too much memory, and then loses nothing."""

import itertools

import pytest

from harness.database import call, rows
from harness.memory import peak_megabytes
from harness.tables import create_table, items_of
from harness.values import N, S

# Each row takes that many seconds to read, and those with an odd sort key are hidden.
SLOW_POLICY = """GRANT SELECT ON dynamo."{0}" TO slow_reader;
                 ALTER TABLE dynamo."{0}" ENABLE ROW LEVEL SECURITY;
                 CREATE POLICY slow ON dynamo."{0}"
                 USING (CASE WHEN pg_sleep({1}) IS NOT NULL THEN mod(sk, 2) = 0 END)"""

FILL = """SELECT dynamo_put_item('Wide', jsonb_build_object('id', id, 'a', list), plain => true)
          FROM generate_series(1, %s) id,
               (SELECT jsonb_agg(1e125) AS list FROM generate_series(1, 1000)) l"""


@pytest.fixture(scope="module", autouse=True)
def reader_role(module_db):
    module_db.sql("CREATE ROLE slow_reader LOGIN")


def slow_table(db, name, count, seconds):
    """The table as its reader has it, and the items that it may see."""
    table = create_table(db, name, {"pk": "S", "sk": "N"})
    items = [{"pk": S(pk), "sk": N(n)} for pk in "ab" for n in range(count)]
    table.load(items)
    db.sql(SLOW_POLICY.format(name, seconds))
    return table.on(db.connect("slow_reader")), items[::2]


def statement_pages(table, statement):
    request = {"Statement": statement}
    while True:
        page = call(table.connection, "ExecuteStatement", request)
        yield page
        if "NextToken" not in page:
            return
        request["NextToken"] = page["NextToken"]


READS = {
    "scan": lambda table: table.pages("Scan"),
    "segments": lambda table: itertools.chain(
        *(table.pages("Scan", Segment=n, TotalSegments=16) for n in range(16))
    ),
    "query": lambda table: itertools.chain(
        *(table.pages("Query", key_condition="pk = :k", values={":k": S(pk)}) for pk in "ab")
    ),
    "partiql": lambda table: statement_pages(
        table, f"""SELECT * FROM "{table.name}" WHERE pk IN ['a', 'b']"""
    ),
}


@pytest.mark.parametrize("read", READS)
def test_a_page_ends_before_the_statement_timeout(module_db, table_name, read):
    """Each partition key alone takes longer than the timeout."""
    table, visible = slow_table(module_db, table_name, 102, 0.01)
    rows(table.connection, "SELECT set_config('statement_timeout', '1s', false)")
    pages = list(READS[read](table))
    assert table.sorted(items_of(pages)) == visible
    cursors = [page["LastEvaluatedKey"] for page in pages if "LastEvaluatedKey" in page]
    assert cursors and all(cursor in visible for cursor in cursors)


def test_a_page_ends_without_a_timeout_even_if_nothing_matches(module_db, table_name):
    table, visible = slow_table(module_db, table_name, 14, 0.05)
    pages = list(table.pages("Scan", filter="attribute_exists(absent)"))
    assert len(pages) > 1
    assert items_of(pages) == []
    assert sum(page["ScannedCount"] for page in pages) == len(visible)


@pytest.fixture(scope="module")
def wide(module_db):
    """Its items are 0.9 MB by DynamoDB's rule, and 44 MB as they are stored."""
    table = create_table(module_db, "Wide", {"id": "N"})
    module_db.sql(FILL, 300)
    return table


def test_long_numbers_end_a_page_early(wide):
    query = """SELECT length(reply::text), reply -> 'LastEvaluatedKey',
                      jsonb_path_query_array(reply, '$.Items[*].id')
               FROM dynamo_call('Scan', %s) reply"""
    request, found = {"TableName": "Wide"}, []
    while True:
        [[size, cursor, ids]] = rows(wide.connection, query, request)
        assert size < 9 * 1024 * 1024
        found += ids
        if cursor is None:
            break
        request["ExclusiveStartKey"] = cursor
    assert found == [N(n + 1) for n in range(300)]


@pytest.mark.parametrize(
    "members",
    [{"filter": "attribute_exists(absent)"}, {"projection": "id"}, {"Select": "COUNT"}],
    ids=["filter", "projection", "count"],
)
def test_a_page_keeps_only_what_it_returns(module_db, wide, members):
    reader = wide.on(module_db.connect())
    reader.call("Scan", Limit=1, **members)
    before = peak_megabytes(reader.connection.info.backend_pid)
    assert sum(page["ScannedCount"] for page in reader.pages("Scan", **members)) == 300
    assert peak_megabytes(reader.connection.info.backend_pid) - before < 15
