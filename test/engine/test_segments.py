"""The segments of a parallel Scan share out the items, and each reads little but its own."""

import itertools
import random

import pytest

from harness.database import rows
from harness.errors import refused
from harness.indexes import Index, create_indexed, index_relation, settle
from harness.partitions import partitions, wait_for_splits
from harness.tables import create_table, items_of
from harness.values import B, N, S

DENIED = "42501"
SEGMENTS_WITH_KEYS = 128
TOTALS = [2, 3, 4, 7, 17, 100, 130]

GLOBAL = Index("global", {"g": "S"}, {}, [])
LOCAL = Index("local", {"pk": "S"}, {"r": "N"}, local=True)

# How a role may read a table decides how its segments are read.
ACCESS = {
    "table": "GRANT SELECT ON {0} TO segment_reader",
    "columns": "GRANT SELECT (pk, sk, item) ON {0} TO segment_reader",
    "policy": """GRANT SELECT ON {0} TO segment_reader;
                 ALTER TABLE {0} ENABLE ROW LEVEL SECURITY;
                 CREATE POLICY shown ON {0} USING (NOT item ? 'hidden')""",
}

FILL = """INSERT INTO dynamo."{}" (pk, sk, item)
          SELECT pk, sk, dynamo_marshal(jsonb_build_object('pk', pk, 'sk', sk))
          FROM (SELECT 'key ' || n FROM generate_series(1, %s) n) keys (pk),
               generate_series(1, %s) sk"""


@pytest.fixture(scope="module", autouse=True)
def reader_role(module_db):
    module_db.sql("CREATE ROLE segment_reader LOGIN")


def random_key(rng, kind):
    """Some are long enough to be compressed in a btree, or stored as digests."""
    if kind == "N":
        return N(rng.randrange(-(10**30), 10**30) // 10 ** rng.randrange(28))
    text = "k" * rng.choice([0] * 10 + [130, 500, 600]) + str(rng.random())
    return S(text) if kind == "S" else B(text.encode())


def random_items(rng, kind):
    """Enough for several leaf pages in each partition, with collections that span pages."""
    sizes = {repr(key): (key, 1) for key in (random_key(rng, kind) for _ in range(1500))}
    for text in rng.sample(sorted(sizes), 40):
        sizes[text] = (sizes[text][0], rng.choice([2, 5, 20]))
    for text in rng.sample([text for text in sorted(sizes) if len(text) < 60], 2):
        sizes[text] = (sizes[text][0], 700)
    items = [{"pk": key, "sk": N(n)} for key, size in sizes.values() for n in range(size)]
    for item in items:
        if rng.random() < 0.7:
            item |= {"g": S(str(rng.randrange(50))), "r": N(rng.randrange(9))}
        if rng.random() < 0.2:
            item["hidden"] = S("yes")
    return rng.sample(items, len(items))


def indexed_table(db, name, kind):
    local = Index(LOCAL.name, {"pk": kind}, LOCAL.sort, local=True)
    table = create_indexed(db, name, {"pk": kind, "sk": "N"}, GLOBAL, local)
    table.load(random_items(random.Random(kind), kind))
    settle(table)
    return table


def filled_table(db, name, keys, collection=1):
    table = create_table(db, name, {"pk": "S", "sk": "N"})
    db.sql(FILL.format(name), keys, collection)
    return table


def as_reader(db, table, access):
    db.sql(ACCESS[access].format(f'dynamo."{table.name}"'))
    return table.on(db.connect("segment_reader"))


def read_segments(table, total, **members):
    return [table.scan(Segment=n, TotalSegments=total, **members) for n in range(total)]


def assert_shared_out(whole, segments):
    """Each segment has its items in the order of one pass, and together they have all."""
    place = {repr(item): n for n, item in enumerate(whole)}
    places = [[place[repr(item)] for item in segment] for segment in segments]
    assert all(each == sorted(each) for each in places)
    assert sorted(itertools.chain(*places)) == list(range(len(whole)))


def work_of(table, counter, **members):
    """What one page adds to a counter of the table's partitions and their btrees."""
    query = f"""SELECT sum(pg_stat_get_xact_{counter}(oid)) FROM pg_class
                WHERE starts_with(relname, %s)"""
    with table.connection.transaction():
        [[before]] = rows(table.connection, query, table.name)
        table.call("Scan", **members)
        [[after]] = rows(table.connection, query, table.name)
    return int(after - before)


@pytest.mark.parametrize("kind", "SNB")
def test_segments_are_the_same_for_every_reader(module_db, table_name, kind):
    table = indexed_table(module_db, table_name, kind)
    rng = random.Random(1)
    sources = list(itertools.product([None, GLOBAL.name, LOCAL.name], TOTALS))
    owners = {}
    for index, total in sources:
        owners[index, total] = read_segments(table, total, IndexName=index)
        assert_shared_out(table.scan(IndexName=index), owners[index, total])
    assert all(owners[None, 100])
    assert not any(owners[None, 130][SEGMENTS_WITH_KEYS:])

    hidden = {repr(table.key_of(item)) for item in table.scan() if "hidden" in item}
    for access in "columns", "table", "policy":
        reader = as_reader(module_db, table, access)
        for index, total in sources:
            for segment in {0, rng.randrange(total), total - 1}:
                expected = owners[index, total][segment]
                if access == "policy":
                    expected = [i for i in expected if repr(table.key_of(i)) not in hidden]
                members = {"IndexName": index, "Segment": segment, "TotalSegments": total}
                limit = rng.randint(1, 2 + len(expected) // 2)
                assert reader.scan(Limit=limit, **members) == expected, (access, members, limit)


@pytest.mark.parametrize("access", ACCESS)
def test_pages_that_end_inside_collections(module_db, table_name, access):
    table = as_reader(module_db, filled_table(module_db, table_name, 12, 500), access)
    assert_shared_out(table.scan(), read_segments(table, 16, Limit=333))


def test_a_split_in_mid_scan(db):
    table = indexed_table(db, "Splitting", "S")
    scans = {
        (index, total, segment): table.pages(
            "Scan", IndexName=index, Segment=segment, TotalSegments=total, Limit=20
        )
        for index, total in itertools.product([None, GLOBAL.name, LOCAL.name], [3, 12])
        for segment in range(total)
    }
    expected = {
        (index, total, segment): table.scan(IndexName=index, Segment=segment, TotalSegments=total)
        for index, total, segment in scans
    }
    first_pages = {which: [next(pages)] for which, pages in scans.items()}

    db.sql("SELECT dynamo_split_table('Splitting', 8)")
    db.sql("SELECT dynamo_split_table('Splitting', 8, 'global')")
    wait_for_splits(db)
    assert len(partitions(db, 'dynamo."Splitting"')) == 8
    assert {w: items_of([*first_pages[w], *pages]) for w, pages in scans.items()} == expected


def test_segments_read_their_snapshot_while_the_btrees_change(db):
    table = filled_table(db, "Changing", 6000)
    db.sql("""DELETE FROM dynamo."Changing" WHERE pk BETWEEN 'key 2' AND 'key 5'""")
    db.sql('VACUUM dynamo."Changing"')
    before = table.scan()
    earlier = table.on(db.connect())
    earlier.connection.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    db.sql("""UPDATE dynamo."Changing" SET item = item || '{"new": {"BOOL": true}}'""")
    db.sql("""DELETE FROM dynamo."Changing" WHERE pk LIKE '%%7'""")

    assert_shared_out(before, read_segments(earlier, 10))
    assert_shared_out(table.scan(), read_segments(table, 10))


def test_a_global_index_applies_policies_with_the_pages_snapshot(module_db, table_name):
    """The statement's own snapshot is older, and does not see that the items are now hidden."""
    table = create_indexed(module_db, table_name, {"pk": "S", "sk": "N"}, GLOBAL)
    table.load({"pk": S("a"), "sk": N(n), "g": S(str(n))} for n in range(20))
    settle(table)
    reader = as_reader(module_db, table, "policy")
    module_db.sql(f"""CREATE FUNCTION hide_all() RETURNS void LANGUAGE sql SECURITY DEFINER AS $$
        UPDATE dynamo."{table_name}" SET item = item || '{{"hidden": {{"S": "yes"}}}}' $$""")
    request = {"TableName": table_name, "IndexName": GLOBAL.name, "Segment": 0, "TotalSegments": 2}
    count = "dynamo_call('Scan', %s) -> 'Count'"
    query = f"SELECT {count}, hide_all(), {count}"
    [[before, _, after]] = rows(reader.connection, query, request, request)
    assert before > 0 and after == 0


def test_a_serializable_segment_conflicts_with_inserts(db):
    """Each transaction adds an item that the other's segment missed, on its last leaf page."""
    table = filled_table(db, "Serial", 6000)
    request = {"Segment": 0, "TotalSegments": 2}
    last = table.scan(**request)[-1]
    db.sql("""DELETE FROM dynamo."Serial" WHERE pk = %s""", last["pk"]["S"])
    sides = [table.on(db.connect()) for _ in range(2)]
    for side in sides:
        side.connection.execute("BEGIN ISOLATION LEVEL SERIALIZABLE")
        side.scan(**request)
    with refused("could not serialize access", "40001"):
        for number, side in enumerate(sides):
            side.put(last | {"sk": N(number + 2)})
        for side in sides:
            side.connection.execute("COMMIT")


@pytest.mark.parametrize("segment", [0, 999_999])
def test_a_segment_needs_the_privilege_even_if_it_is_empty(module_db, table_name, segment):
    table = create_table(module_db, table_name, {"pk": "S"}).on(module_db.connect("segment_reader"))
    with refused("permission denied", DENIED):
        table.call("Scan", Segment=segment, TotalSegments=1_000_000)


def test_a_global_index_that_its_owner_has_altered(db):
    table = indexed_table(db, "Altered", "S")
    expected = read_segments(table, 8, IndexName=GLOBAL.name)
    db.sql(f"ALTER TABLE {index_relation(db, table, GLOBAL)} ALTER item TYPE text")
    assert read_segments(table, 8, IndexName=GLOBAL.name) == expected


@pytest.mark.parametrize("access", ACCESS)
def test_a_segment_fetches_only_its_own_rows(module_db, table_name, access):
    table = as_reader(module_db, filled_table(module_db, table_name, 5000), access)
    fetched = [work_of(table, "tuples_fetched", Segment=n, TotalSegments=20) for n in range(20)]
    assert sum(fetched) == 5000


def test_a_segment_reads_only_its_own_partition(module_db, table_name):
    table = filled_table(module_db, table_name, 100)
    assert work_of(table, "numscans") == 4
    assert {work_of(table, "numscans", Segment=n, TotalSegments=100) for n in range(100)} == {1}


@pytest.mark.parametrize("access", ["table", "policy"])
@pytest.mark.parametrize("more", [(20_000, 1), (8, 10_000)], ids=["keys", "collections"])
def test_a_sparse_page_costs_no_more_on_more_items(module_db, table_name, access, more):
    def blocks_for(name, keys, collection):
        table = as_reader(module_db, filled_table(module_db, name, keys, collection), access)
        request = {"TotalSegments": 1_000_000, "Limit": 1}
        segments = [*range(0, SEGMENTS_WITH_KEYS, 4), 500_000]
        return sum(work_of(table, "blocks_fetched", Segment=n, **request) for n in segments)

    fewer = (more[0] // 10, 1) if more[1] == 1 else (more[0], more[1] // 10)
    assert blocks_for(f"{table_name}.more", *more) < 1.5 * blocks_for(f"{table_name}.less", *fewer)
