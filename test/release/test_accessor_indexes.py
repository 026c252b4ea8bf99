"""Indexes that version 1.0 built on the accessors of strings, after the update."""

import re

import psycopg
import pytest

from harness.tables import create_table
from harness.values import L, S, escape
from release.updating import WORKERS, install_todays_library, released_cluster, wait_for_update

# The true form of some of these is the stored form of others.
STRINGS = ["", "a", "a\1", "a\1\2", "a\1\2\2", "a\1\1", "a\1b", "a\2", "A\1b", "ab", "b", "\1"]
TEXT = "dynamo_text(item, 's')"
ARRAY = "dynamo_text_array(item, 'l')"
JSONB = "dynamo_jsonb(item, 'm')"
KIND = "dynamo_text(item, 'kind')"
ID = "dynamo_text(item, 'id')"
INDEXES = {
    "text": f"({TEXT})",
    "bytes": f'({ID} COLLATE "C")',
    "lower": f"(lower({TEXT}))",
    "array": f"USING gin ({ARRAY})",
    "jsonb": f"USING gin ({JSONB})",
    "equal": f"(dynamo_bigint(item, 'n')) WHERE {KIND} = 'odd'",
    "unequal": f"(dynamo_numeric(item, 'n')) WHERE {KIND} <> 'odd'",
}
TABLES = {"items": 'dynamo."Items"', "copy": "copy"}


@pytest.fixture(scope="module")
def updated():
    with released_cluster("1.0", WORKERS) as db:
        db.sql("CREATE EXTENSION dynamo")
        table = create_table(db, "Items", {"id": "S"})
        for n, string in enumerate(STRINGS):
            value = S(escape(string))
            item = {"id": S(escape(f"k{string}")), "s": value, "l": L(value, S("x"))}
            item |= {"m": {"M": {"s": value, escape(f"k{string}"): {"N": "1"}}}}
            table.put(item | {"n": {"N": str(n)}, "kind": S("odd" if n % 2 else "even")})
        table.put({"id": S("bare")})
        create_table(db, "Users", {"id": "S"})
        db.sql(f"""
            SELECT dynamo_create_view('Items', 'items');
            CREATE TABLE copy AS SELECT item FROM dynamo."Items";
            CREATE TABLE unindexed AS TABLE copy;

            CREATE TABLE mirror (item jsonb, writes integer DEFAULT 1);
            CREATE UNIQUE INDEX mirror_id ON mirror ({ID});
            CREATE FUNCTION mirror() RETURNS trigger LANGUAGE plpgsql SET search_path = public AS $$
            BEGIN
                INSERT INTO mirror VALUES (NEW.item)
                    ON CONFLICT (({ID})) DO UPDATE SET writes = mirror.writes + 1;
                RETURN NEW;
            END $$;
            CREATE TRIGGER mirror AFTER INSERT OR UPDATE ON dynamo."Users"
                FOR EACH ROW EXECUTE FUNCTION mirror();

            CREATE TABLE tenants (tenant integer, item jsonb) PARTITION BY LIST (tenant);
            CREATE TABLE tenant PARTITION OF tenants DEFAULT;
            CREATE VIEW tenants_view AS TABLE tenants;
            CREATE UNIQUE INDEX tenants_id ON tenants (tenant, lower({ID})) WHERE {KIND} = 'odd';
            CREATE UNIQUE INDEX tenants_one ON tenants (tenant) WHERE {KIND} = 'even';

            CREATE FUNCTION by_text(item jsonb) RETURNS text LANGUAGE plpgsql IMMUTABLE
                AS $$ BEGIN RETURN public.DYNAMO_TEXT(item, 's'); END $$;
            CREATE FUNCTION nested(item jsonb) RETURNS text IMMUTABLE RETURN by_text(item);
            CREATE FUNCTION bound(item jsonb) RETURNS text IMMUTABLE RETURN {TEXT};
            CREATE TABLE wrapped AS TABLE copy;
            CREATE INDEX on_by_text ON wrapped (by_text(item));
            CREATE INDEX on_nested ON wrapped (nested(item));
            CREATE INDEX on_bound ON wrapped (bound(item))""")
        for prefix, relation in TABLES.items():
            for name, definition in INDEXES.items():
                db.sql(f"CREATE INDEX {prefix}_{name} ON {relation} {definition}")
        install_todays_library(db)
        wait_for_update(db)
        yield db


@pytest.fixture
def old(updated):
    with updated.connection.transaction(force_rollback=True):
        updated.sql("SET LOCAL enable_seqscan = off; SET LOCAL enable_sort = off")
        yield updated


def indexes_used(db, query):
    """The names of the indexes in a query's plan, with a partition's as its parent's."""
    plan = "\n".join(line for (line,) in db.sql(f"EXPLAIN {query}"))
    return {
        db.value(
            "SELECT p.relname FROM pg_class i, pg_class p"
            " WHERE i.relname = %s AND p.oid = coalesce(pg_partition_root(i.oid), i.oid)",
            name.strip('"'),
        )
        for name in re.findall(r"(?:Scan using|Backward using|Bitmap Index Scan on) (\S+)", plan)
    }


def test_a_trigger_finds_its_unique_index(updated):
    for key in ["a\1", "a\1\2", "a\1"]:
        updated.sql(
            "SELECT dynamo_put_item('Users', jsonb_build_object('id', dynamo_escape(%s)),"
            " plain => true)",
            key,
        )
    assert updated.sql(f"SELECT {ID}, writes FROM mirror ORDER BY 2") == [("a\1\2", 1), ("a\1", 2)]


@pytest.mark.parametrize(
    ("kind", "target"),
    [
        ("odd", f"(lower({ID}), tenant) WHERE {KIND} = 'odd' AND tenant > 0"),
        ("even", f"(tenant) WHERE {KIND} = 'even'"),
    ],
)
@pytest.mark.parametrize("relation", ["tenants", "tenants_view"])
def test_on_conflict_finds_a_partial_index(old, relation, kind, target):
    insert = f"""
        WITH added AS (
            INSERT INTO {relation} VALUES (1, '{{"id": {{"S": "a"}}, "kind": {{"S": "{kind}"}}}}')
            ON CONFLICT {target} DO NOTHING RETURNING 1)
        SELECT count(*) FROM added"""
    assert [old.value(insert), old.value(insert)] == [1, 0]


@pytest.mark.parametrize(
    "target",
    [
        f"(tenant, lower({ID}))",
        f"(tenant, lower({ID})) WHERE {KIND} = 'even'",
        f"(tenant, lower({TEXT})) WHERE {KIND} = 'odd'",
    ],
)
def test_on_conflict_finds_no_other_index(updated, target):
    with pytest.raises(psycopg.errors.InvalidColumnReference):
        updated.sql(f"INSERT INTO tenants VALUES (1, NULL) ON CONFLICT {target} DO NOTHING")


@pytest.mark.parametrize(
    ("index", "clause"),
    [
        ("text", f"WHERE {TEXT} = @"),
        ("text", f"WHERE {TEXT} > @"),
        ("text", f"WHERE {TEXT} BETWEEN 'a' AND (SELECT @)"),
        ("text", f"WHERE {TEXT} IS NULL"),
        ("text", f"ORDER BY {TEXT} DESC LIMIT 9"),
        ("bytes", f"WHERE {ID} COLLATE \"C\" <= 'k' || @"),
        ("bytes", f'ORDER BY {ID} COLLATE "C"'),
        ("bytes", f"WHERE {ID} COLLATE \"C\" LIKE 'ka%b'"),
        ("lower", f"WHERE lower({TEXT}) = @"),
        ("array", f"WHERE {ARRAY} @> ARRAY[@]"),
        ("array", f"WHERE (SELECT ARRAY[@, 'b']) && {ARRAY}"),
        ("array", f"WHERE {ARRAY} <@ ARRAY[@, 'x']"),
        ("jsonb", f"WHERE {JSONB} @> jsonb_build_object('s', @, 'k' || @, 1)"),
        ("jsonb", f"WHERE {JSONB} @> to_jsonb(@)"),
        ("jsonb", f"WHERE {JSONB} ? ('k' || @)"),
        ("jsonb", f"WHERE {JSONB} ?| ARRAY['k' || @]"),
        ("equal", f"WHERE {KIND} = 'odd' AND dynamo_bigint(item, 'n') > 3"),
        ("unequal", f"WHERE {KIND} <> 'odd' AND dynamo_numeric(item, 'n') > 3"),
    ],
)
@pytest.mark.parametrize("table", TABLES)
def test_an_index_serves_and_agrees_with_a_scan(old, table, index, clause):
    arrange = list if "ORDER BY" in clause else sorted
    for string in STRINGS if "@" in clause else [""]:
        query = f"SELECT {ID} FROM TABLE " + re.sub("(?<!<)@(?!>)", f"'{string}'::text", clause)
        indexed = query.replace("TABLE", TABLES[table])
        assert arrange(old.sql(indexed)) == arrange(old.sql(query.replace("TABLE", "unindexed")))
    assert f"{table}_{index}" in indexes_used(old, indexed)


@pytest.mark.parametrize("pattern", ["a_", "a%\2", "a\1%", "%b", "A%"])
@pytest.mark.parametrize("operator", ["LIKE", "ILIKE"])
def test_patterns_match_true_strings(old, operator, pattern):
    query = f"SELECT {ID} FROM {{}} WHERE {TEXT} {operator} '{pattern}'"
    assert sorted(old.sql(query.format("copy"))) == sorted(old.sql(query.format("unindexed")))


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT s FROM items WHERE s > 'a' ORDER BY s LIMIT 2", [("a\1",), ("a\1\1",)]),
        ("SELECT max(s) FROM items WHERE s < 'a\2'", [("a\1b",)]),
    ],
)
def test_an_index_orders_a_views_column(old, query, expected):
    assert old.sql(query) == expected
    assert indexes_used(old, query) == {"items_text"}


def test_a_languages_collation_uses_an_index_only_for_equality(old):
    column = f'{TEXT} COLLATE "en-x-icu"'
    old.sql(f"CREATE INDEX english ON unindexed ({column.replace('dynamo_', 'dynamo_stored_')})")
    assert indexes_used(old, f"SELECT FROM unindexed WHERE {column} = 'a'") == {"english"}
    query = f"SELECT item FROM unindexed WHERE {column} > 'a' ORDER BY {column}"
    assert indexes_used(old, query) == set()


@pytest.mark.parametrize("command", ["REINDEX TABLE copy", "CLUSTER copy USING copy_text"])
def test_an_index_can_be_rebuilt(old, command):
    old.sql(command)
    assert old.sql(f"SELECT {ID} FROM copy WHERE {TEXT} = 'a\1'") == [("ka\1",)]


def test_an_unfinished_replacement_does_not_displace_an_index(old):
    old.sql(f"CREATE INDEX ON ONLY tenants (lower({ID}))")
    query = f"SELECT FROM tenants WHERE tenant = 1 AND lower({ID}) = 'a' AND {KIND} = 'odd'"
    assert "lower(" in next(line for (line,) in old.sql(f"EXPLAIN {query}") if "Index Cond" in line)


def test_the_check_names_each_index_until_its_advice_is_followed(old):
    old.sql("CREATE INDEX ON wrapped (dynamo_stored_text(item, 's'))")
    old.sql("CREATE INDEX ON wrapped (item) WHERE dynamo_stored_text(item, 's') = 'a'")
    check = "SELECT finding, advice FROM dynamo_check() WHERE finding LIKE '%version 1.0%'"
    findings = old.sql(check)
    assert {finding.split()[1] for finding, _ in findings} == {
        *(f"{prefix}_{name}" for prefix in ("dynamo.items", "copy") for name in INDEXES),
        *("mirror_id", "tenants_id", "tenants_one"),
    }
    for _, advice in findings:
        old.sql(advice.partition(": ")[2])
    assert old.sql(check) == []
    (used,) = indexes_used(old, "SELECT s FROM items GROUP BY s ORDER BY s")
    assert used.startswith("Items_dynamo_text_idx")


def test_the_update_names_indexes_on_functions_that_find_an_accessor_by_name(updated):
    named = re.findall(r"WARNING: +index (\S+) calls an accessor", updated.cluster.log.read_text())
    assert sorted(named) == ["public.on_by_text", "public.on_nested"]
