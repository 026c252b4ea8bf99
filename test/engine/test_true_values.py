"""Views and accessors show true keys and strings, and conditions on keys keep the primary key."""

import operator
import re

import pytest

from harness.errors import refused
from harness.tables import create_table
from harness.values import B, L, N, S, escape

UNTRANSLATABLE = "22P05"

LONG = "https://example.com/" + "é" * 300 + "a"  # 621 bytes
URLS = [LONG, LONG[:-1] + "b", "\1" * 300, "x" * 512, "x" * 513, "a", "a\1", "a\1\1", "a\1\2", "b"]
PARTS = ["\1", "\1\1", "\1\2", "\2", "a%", "a_\1", "ab", "z" * 1024]
PAGES = sorted((url, part) for url in URLS for part in PARTS)
FILLER = 3000


@pytest.fixture(scope="module")
def pages(module_db):
    """The view pages has an item for each of PAGES, and links a row. Each url is also a note."""
    table = create_table(module_db, "Pages", {"url": "S", "part": "S"})
    table.load(
        {"url": S(escape(url)), "part": S(escape(part)), "note": S(escape(url)), "n": N(1)}
        for url, part in PAGES
    )
    module_db.sql(f"""
        INSERT INTO dynamo."Pages" SELECT url, part, dynamo_marshal(to_jsonb(filler))
        FROM (SELECT 'filler' || n % 1000 AS url, n::text AS part
              FROM generate_series(1, {FILLER}) n) filler;
        SELECT dynamo_create_view('Pages', 'pages', filter => 'attribute_exists(n)');
        SELECT dynamo_create_view('Pages', 'everything');
        CREATE TABLE links (url varchar, part text)""")
    module_db.sql("INSERT INTO links VALUES (%s, %s), (%s, %s)", LONG, "\1", "a\1", "\1\2")
    module_db.sql("ANALYZE")
    return module_db


def plan_nodes(db, query, *parameters):
    """The tables are small, so the planner is told to avoid reading them whole."""

    def flatten(node):
        return [node] + [each for child in node.get("Plans", []) for each in flatten(child)]

    with db.connection.transaction(force_rollback=True):
        db.sql("SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off")
        return flatten(db.value(f"EXPLAIN (FORMAT JSON) {query}", *parameters)[0]["Plan"])


def scans(db, query, *parameters):
    nodes = plan_nodes(db, query, *parameters)
    return [node for node in nodes if "#" in node.get("Relation Name", "")]


def sorts(db, query, *parameters):
    return any("Sort" in node["Node Type"] for node in plan_nodes(db, query, *parameters))


def assert_indexed(found, *columns):
    assert found
    for scan in found:
        assert all(re.search(rf"\b{name}\b", scan.get("Index Cond", "")) for name in columns), scan


def test_a_view_shows_true_values(pages):
    assert sorted(pages.sql("SELECT url, part, note FROM pages")) == [
        (url, part, url) for url, part in PAGES
    ]


@pytest.mark.parametrize("url", URLS, ids=range(len(URLS)))
def test_equality_on_the_keys_reads_one_partition(pages, url):
    query = "SELECT note FROM pages WHERE url = %s AND part = %s"
    assert pages.sql(query, url, "\1\2") == [(url,)]
    [scan] = scans(pages, query, url, "\1\2")
    assert_indexed([scan], "pk", "sk")


@pytest.mark.parametrize(
    "query",
    [
        "SELECT p.url FROM links l JOIN everything p USING (url, part)",
        "SELECT p.url FROM links l LEFT JOIN everything p ON (p.url, p.part) = (l.url, l.part)",
        "SELECT url FROM everything WHERE (url, part) IN (TABLE links)",
        "SELECT (SELECT url FROM everything p WHERE (url, part) = (l.url, l.part)) FROM links l",
    ],
    ids=["join", "outer join", "IN", "subquery"],
)
def test_joins_on_the_keys_use_the_primary_key(pages, query):
    assert sorted(pages.sql(query)) == [("a\1",), (LONG,)]
    assert_indexed(scans(pages, query), "pk", "sk")


def test_a_join_of_two_views(pages):
    query = """SELECT q.url FROM pages p JOIN everything q USING (url, part)
               WHERE p.url = %s AND p.part = 'ab'"""
    assert pages.sql(query, LONG) == [(LONG,)]
    assert len(found := scans(pages, query, LONG)) == 2
    assert_indexed(found, "pk", "sk")


def test_a_key_looks_up_another_table_and_is_estimated_once(pages):
    join = "SELECT s.url FROM everything p JOIN sites s USING (url)"
    one = f"{join} WHERE p.url = %s AND p.part = 'ab'"
    with pages.connection.transaction(force_rollback=True):
        pages.sql("""
            CREATE TABLE sites (url text COLLATE "C" PRIMARY KEY);
            INSERT INTO sites SELECT DISTINCT url FROM everything;
            ANALYZE sites""")
        assert pages.sql(one, LONG) == [(LONG,)]
        nodes = plan_nodes(pages, one, LONG)
        assert_indexed([node for node in nodes if node.get("Relation Name") == "sites"], "url")
        assert FILLER / 2 < plan_nodes(pages, join)[0]["Plan Rows"] < FILLER * 2


def test_a_join_on_an_attribute(pages):
    query = "SELECT DISTINCT l.url FROM links l JOIN pages p ON p.note = l.url"
    assert sorted(pages.sql(query)) == [("a\1",), (LONG,)]


def test_lists_of_keys_and_generic_plans(pages):
    wanted = [LONG, "a\1\1", "absent"]
    query = "SELECT url FROM pages WHERE url = ANY(%s) AND part IN ('ab', 'absent')"
    assert sorted(pages.sql(query, wanted)) == [("a\1\1",), (LONG,)]
    assert_indexed(scans(pages, query, wanted), "pk")

    with pages.connection.transaction(force_rollback=True):
        pages.sql("""
            SET LOCAL plan_cache_mode = force_generic_plan;
            PREPARE among AS SELECT url FROM pages WHERE url = ANY($1) AND part = $2""")
        execute = f"EXECUTE among(ARRAY['{LONG}', NULL], E'\\1')"
        assert pages.sql(execute) == [(LONG,)]
        assert_indexed(scans(pages, execute), "pk")


ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@pytest.mark.parametrize(("symbol", "holds"), [*ORDERINGS.items(), ("^@", str.startswith)])
def test_ranges_of_keys(pages, symbol, holds):
    for url in [*URLS, "https", "\1" * 250, "\1" * 255]:
        found = pages.sql(f"SELECT url, part FROM pages WHERE url {symbol} %s", url)
        assert sorted(found) == [page for page in PAGES if holds(page[0], url)], ascii(url)
    assert_indexed(scans(pages, f"SELECT 1 FROM pages WHERE url {symbol} 'a'"), "pk")

    query = f"SELECT part FROM pages WHERE url = %s AND part {symbol} %s ORDER BY url, part"
    for bound in PARTS:
        assert pages.sql(query, LONG, bound) == [(p,) for p in PARTS if holds(p, bound)]
    assert_indexed(scans(pages, query, LONG, "\1"), "pk", "sk")
    assert not sorts(pages, query, LONG, "\1")


@pytest.mark.parametrize(
    ("pattern", "parts"),
    [("\1%", PARTS[:3]), ("\1_", PARTS[1:3]), ("a\\%", ["a%"]), ("a\\__", ["a_\1"])],
    ids=ascii,
)
def test_like_on_the_sort_key(pages, pattern, parts):
    query = "SELECT part FROM pages WHERE url = 'a' AND part LIKE %s ORDER BY part"
    assert pages.sql(query, pattern) == [(part,) for part in parts]
    assert_indexed(scans(pages, query, pattern), "pk", "sk")


def test_order_and_extremes_of_keys(pages):
    assert pages.sql("SELECT url, part FROM pages ORDER BY url, part") == PAGES
    after = "SELECT url, part FROM pages WHERE (url, part) > (%s, %s) ORDER BY url, part"
    for place in [("a\1", "\1\1"), (LONG, "\2")]:
        assert pages.sql(after, *place) == [page for page in PAGES if page > place]

    with pages.connection.transaction(force_rollback=True):
        pages.sql("SET LOCAL enable_seqscan = off; SET LOCAL cpu_operator_cost = 1")
        extremes = "SELECT min(part), max(part) FROM pages WHERE url = %s"
        assert pages.sql(extremes, LONG) == [(PARTS[0], PARTS[-1])]


def test_another_collation_is_left_alone(pages):
    query = """SELECT part FROM pages WHERE url = 'a' AND part > 'B' COLLATE "default" """
    assert pages.sql(query) == [(PARTS[-1],)]


def test_joins_keep_the_primary_key_under_row_level_security(pages):
    query = "SELECT p.url FROM links l JOIN everything p USING (url, part)"
    with pages.connection.transaction(force_rollback=True):
        pages.sql("""
            ALTER TABLE dynamo."Pages" ENABLE ROW LEVEL SECURITY;
            CREATE POLICY short ON dynamo."Pages" USING (length(pk) < 100);
            GRANT SELECT ON dynamo."Pages", everything, links TO PUBLIC;
            SET LOCAL ROLE pg_signal_backend""")
        assert pages.sql(query) == [("a\1",)]
        assert_indexed(scans(pages, query), "pk", "sk")
        assert_indexed(scans(pages, "SELECT 1 FROM everything WHERE url = current_user"), "pk")


def test_a_long_binary_key(db):
    keys = [bytes(600), bytes(599) + b"\1", b"\0\1"]
    create_table(db, "Blobs", {"id": "B"}).load(
        {"id": B(key), "twin": B(bytes(601))} for key in keys
    )
    db.sql("SELECT dynamo_create_view('Blobs', 'blobs')")
    assert db.sql("SELECT id FROM blobs ORDER BY id") == [(key,) for key in sorted(keys)]
    assert db.sql("SELECT id FROM blobs WHERE id = %s", keys[1]) == [(keys[1],)]
    assert_indexed(scans(db, "SELECT id FROM blobs WHERE id = %s", keys[1]), "pk")


def test_accessors_and_entities(db):
    one = escape("\1")
    item = {"id": S("a"), "s": S(one), "l": L(S(one), N(1)), "m": {"M": {one: {"SS": [one]}}}}
    create_table(db, "Strings", {"id": "S"}).put(item)
    accessors = """SELECT dynamo_{0}text(item, 's'), dynamo_{0}text_array(item, 'l'),
                          dynamo_{0}jsonb(item, 'm') FROM dynamo."Strings" """
    assert db.sql(accessors.format("")) == [("\1", ["\1", None], {"\1": ["\1"]})]
    assert db.sql(accessors.format("stored_")) == [(one, [one, None], {one: [one]})]
    assert db.sql("SELECT dynamo_escape(%s), dynamo_unescape(%s)", "\1", one) == [(one, "\1")]

    assert db.sql("SELECT DISTINCT entity FROM dynamo_attributes('Strings', 's')") == [("\1",)]
    db.sql("SELECT dynamo_create_view('Strings', 'ones', '[]', 's', %s)", "\1")
    assert db.sql("TABLE ones") == [("a",)]


def test_u0000_is_an_error_and_never_another_value(db):
    """Its stored form is the true value of the other item."""
    table = create_table(db, "Nuls", {"id": "S", "part": "S"})
    for text in ("\0", "\1\1"):
        value = S(escape(text))
        table.put({"id": value, "part": value, "s": value, "l": L(value), "n": N(len(text))})
    db.sql("SELECT dynamo_create_view('Nuls', 'nuls')")

    for column in ("id", "part", "s", "l"):
        with refused("U+0000", UNTRANSLATABLE):
            db.sql(f"SELECT {column} FROM nuls")
    assert db.sql("SELECT id, n FROM nuls WHERE id = %s", "\1\1") == [("\1\1", 2)]
    assert db.sql("SELECT part, n FROM nuls WHERE part = %s", "\1\1") == [("\1\1", 2)]
    assert db.value("SELECT sum(n) FROM nuls") == 3


def test_u0000_stops_no_analyze_and_a_view_can_show_it_escaped(db):
    table = create_table(db, "Nuls", {"id": "S"})
    nul = escape("x\0")
    table.load([{"id": S(nul), "s": S(nul), "l": L(S(nul))}, {"id": S("y"), "s": S("y")}])
    db.sql("""CREATE STATISTICS spread ON dynamo_text(item, 's') FROM dynamo."Nuls"; ANALYZE""")
    assert db.value("SELECT count(*) FROM pg_stats_ext_exprs WHERE n_distinct = -1") == 1
    with refused("U+0000", UNTRANSLATABLE):
        db.sql("""SELECT dynamo_text(item, 's') FROM dynamo."Nuls" """)

    db.sql("""SELECT dynamo_create_view('Nuls', 'nuls', '[
        {"path": "id", "type": "text", "escaped": true},
        {"path": "s", "type": "text", "escaped": true},
        {"path": "l", "type": "text[]", "escaped": true},
        {"path": "l", "type": "jsonb", "name": "j", "escaped": true}]')""")
    assert db.sql("TABLE nuls ORDER BY id") == [(nul, nul, [nul], [nul]), ("y", "y", None, None)]
    with refused("escaped is only for"):
        db.sql("""SELECT dynamo_create_view('Nuls', 'bad',
                  '[{"path": "n", "type": "numeric", "escaped": true}]')""")
