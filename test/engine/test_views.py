"""Views and accessors: answers on real data, on toasted items, and the plans that they get."""

import random
from decimal import Decimal

import pytest

from harness.model import evaluate
from harness.model.generate import Generator, random_item
from harness.model.text import Speller
from harness.samples import workbench_table
from harness.tables import create_table
from harness.values import B, L, M, N, S

REVENUE = """
    SELECT c."Name", coalesce(sum(i."Price"::numeric * i."Quantity"::numeric), 0)
    FROM customer c
    LEFT JOIN "order" o ON o."SK" = c."PK"
    LEFT JOIN "orderItem" i ON i."PK" = o."PK"
    GROUP BY 1"""

PAYMENTS = """
    SELECT "Type", p."Amount"
    FROM invoice, jsonb_to_recordset("Detail" -> 'Payments') p ("Type" text, "Amount" numeric)"""


def test_online_shop(db, shared):
    shop = workbench_table(shared, "AnOnlineShop_14")
    table = create_table(db, shop.name, shop.keys)
    table.load(shop.items)
    views = db.sql(
        """SELECT entity, dynamo_create_view(%s, entity, NULL, 'EntityType', entity)::text
           FROM (SELECT DISTINCT entity FROM dynamo_attributes(%s, 'EntityType')) entities""",
        shop.name,
        shop.name,
    )
    entities = [item["EntityType"]["S"] for item in shop.items]
    assert {entity: db.value(f"SELECT count(*) FROM {view}") for entity, view in views} == {
        entity: entities.count(entity) for entity in entities
    }
    assert dict(db.sql(REVENUE)) == {"Samaneh": 2 * 100 + 5 * 40, "Kathleen": 0, "Henrik": 0}
    assert dict(db.sql(PAYMENTS)) == {"GiftCard": 100, "MasterCard": 300}

    table.put({"PK": S("o#2"), "SK": S("c#54321"), "EntityType": S("order")})
    line = {"EntityType": S("orderItem"), "Price": S("19.99"), "Quantity": S("3")}
    table.put({"PK": S("o#2"), "SK": S("p#12345"), **line})
    assert dict(db.sql(REVENUE)) == {"Samaneh": 400, "Kathleen": 0, "Henrik": Decimal("59.97")}


@pytest.mark.parametrize("attributes", [3, 90, 700])
@pytest.mark.parametrize("compressible", [True, False])
@pytest.mark.parametrize("size", [10, 5_000, 200_000])
def test_items_of_every_storage_form(db, size, compressible, attributes):
    """Inline, compressed, external and sliced, with names inside and beyond the first slice."""
    rng = random.Random(size)
    table = create_table(db, "Sized", {"id": "N"})
    if not compressible:  # LZ4 would find a little to save in the names
        db.sql('ALTER TABLE dynamo."Sized" ALTER item SET STORAGE EXTERNAL')
    blobs = [bytes([n]) * size if compressible else rng.randbytes(size) for n in range(4)]
    table.load(
        {"id": N(n), "blob": B(blob), "nested": M(list=L(N(n), S("x" * n)))}
        | {f"{'a' * (i % 7)}{i}": N(n * 1000 + i) for i in range(attributes)}
        for n, blob in enumerate(blobs)
    )
    assert db.sql(
        """SELECT dynamo_bytea(item, 'blob'), dynamo_text(item, 'nested.list[1]'),
                  dynamo_type(item, 'absent'), dynamo_matches(item, 'id = nested.#l[0]', NULL, %s),
                  ARRAY(SELECT dynamo_bigint(item, repeat('a', i %% 7) || i)
                        FROM generate_series(0, %s) i)
           FROM dynamo."Sized" ORDER BY pk""",
        {"#l": "list"},
        attributes,
    ) == [
        (blob, "x" * n, None, True, [*range(n * 1000, n * 1000 + attributes), None])
        for n, blob in enumerate(blobs)
    ]


def test_conditions_agree_with_the_model(db):
    rng = random.Random(7)
    items = [random_item(rng) | {"id": N(i)} for i in range(20)]
    create_table(db, "Modelled", {"id": "N"}).load(items)
    selective = 0
    for _ in range(300):
        condition, speller = Generator(rng, rng.choice(items)).condition(), Speller(rng)
        try:
            evaluate.check_term(condition)
        except evaluate.Invalid:
            continue
        text, placeholders = speller.condition(condition), speller.placeholders()
        found = db.sql(
            'SELECT pk FROM dynamo."Modelled" WHERE dynamo_matches(item, %s, %s, %s) ORDER BY 1',
            text,
            placeholders.get("ExpressionAttributeValues"),
            placeholders.get("ExpressionAttributeNames"),
        )
        assert found == [(i,) for i, item in enumerate(items) if evaluate.holds(condition, item)]
        selective += 0 < len(found) < len(items)
    assert selective > 100


def test_views_and_indexes_survive_a_dump(db, empty_db):
    create_table(db, "Dumped", {"id": "S"}).put({"id": S("a"), "it's": N(1)})
    db.sql("""CREATE INDEX ON dynamo."Dumped" (dynamo_numeric(item, 'it''s'))""")
    db.sql("SELECT dynamo_create_view('Dumped', 'dumped', filter => 'attribute_exists(id)')")
    empty_db.run("psql", "-X", "--set=ON_ERROR_STOP=1", stdin=db.run("pg_dump"))
    assert empty_db.sql("TABLE dumped") == [("a", 1)]


@pytest.fixture(scope="module")
def sales(module_db):
    module_db.sql(
        """SELECT dynamo_create_table('Sales', 'shop', 'number', 'S', 'N');
           INSERT INTO dynamo."Sales"
               SELECT shop, number, dynamo_marshal(to_jsonb(sale))
               FROM (SELECT 's' || n / 10 AS shop, n AS number, n AS amount, 'sale' AS kind
                     FROM generate_series(0, 29999) n) sale;
           SELECT dynamo_create_view('Sales', 'sales', NULL, 'kind', 'sale');
           CREATE TABLE audits AS SELECT 's' || n AS shop FROM generate_series(1, 3) n;
           CREATE INDEX ON dynamo."Sales" (dynamo_numeric(item, 'amount'));
           ANALYZE"""
    )
    return module_db


def nodes_of(db, query):
    def flatten(node):
        return [node] + [each for child in node.get("Plans", []) for each in flatten(child)]

    return flatten(db.value(f"EXPLAIN (ANALYZE, FORMAT JSON) {query}")[0]["Plan"])


def index_conditions(nodes):
    """The condition of each scan of a partition, or None for one that uses no index."""
    scans = [node for node in nodes if node.get("Relation Name", "").startswith("Sales#")]
    return [scan.get("Index Cond") or scan.get("Recheck Cond") for scan in scans]


def test_key_prunes_partitions(sales):
    nodes = nodes_of(sales, "SELECT * FROM sales WHERE shop = 's7'")
    assert index_conditions(nodes) == ["(pk = 's7'::text)"]
    assert nodes[0]["Actual Rows"] == 10


def test_key_join_is_an_index_lookup(sales):
    nodes = nodes_of(sales, "SELECT amount FROM audits JOIN sales USING (shop)")
    assert (nodes[0]["Node Type"], nodes[0]["Actual Rows"]) == ("Nested Loop", 30)
    stored = "dynamo_internal.shorten(dynamo_internal.escape(audits.shop))"
    assert index_conditions(nodes) == [f"(pk = ({stored})::text)"] * 4


def test_column_uses_an_index_on_its_accessor(sales):
    nodes = nodes_of(sales, "SELECT * FROM sales WHERE amount = 5")
    assert index_conditions(nodes) == ["(dynamo_numeric(item, 'amount'::text) = '5'::numeric)"] * 4


def test_grouping_by_an_attribute_sorts_no_items(sales):
    sales.sql("SELECT dynamo_create_view('Sales', 'everything')")
    nodes = nodes_of(sales, "SELECT kind, sum(amount) FROM everything GROUP BY kind")
    assert "Hashed" in [node.get("Strategy") for node in nodes]
    assert nodes[0]["Plan Rows"] == 200


def test_aggregate_runs_in_parallel(sales):
    query = "SELECT kind, sum(amount) FROM sales GROUP BY kind"
    with sales.connection.transaction():
        # The table is small, to keep the test quick.
        sales.sql("SET LOCAL min_parallel_table_scan_size = 0; SET LOCAL parallel_setup_cost = 0")
        nodes = nodes_of(sales, query)
        assert sales.sql(query) == [("sale", sum(range(30000)))]
    assert [node["Parallel Aware"] for node in nodes if "Relation Name" in node] == [True] * 4
    assert "Partial" in [node.get("Partial Mode") for node in nodes]
