"""Dumps of a part of a database, and restores into one that already has tables."""

import json

import pytest

from harness.dumps import (
    dump,
    errors_of,
    only,
    restore,
    restore_errors,
    table_state,
    table_states,
    unchecked_dump,
)
from harness.errors import refused
from harness.indexes import Index, assert_converged, create_indexed, frozen, settle
from harness.partitions import wait_for_splits
from harness.tables import Table, create_table
from harness.values import N, S

KEYS = {"pk": "S", "sk": "N"}
GLOBAL = Index("by_group", {"g": "S"}, {})
LOCAL = Index("by_rank", {"pk": "S"}, {"r": "N"}, local=True)
HINT = """pg_dump -t 'dynamo."Orders"' -t 'dynamo_internal."Orders#"*'"""
LABEL = "SELECT label FROM pg_seclabel WHERE objoid = %s::regclass"


def item(number, group="g"):
    return {"pk": S(f"p{number % 9}"), "sk": N(number), "g": S(group), "r": N(number)}


def filled(db, name="Orders"):
    table = create_indexed(db, name, KEYS, GLOBAL, LOCAL)
    table.load(map(item, range(20)))
    settle(table)
    return table


def assert_usable(table):
    table.put(item(100, "later"))
    assert_converged(table, GLOBAL, LOCAL)


@pytest.fixture(scope="module")
def source(module_db):
    filled(module_db)
    filled(module_db, "Other")
    return module_db


@pytest.mark.parametrize(
    "option",
    [
        '--table=dynamo."Orders"',
        '--table=dynamo_internal."Orders#p"*',
        '--exclude-table=dynamo."Orders"',
        '--exclude-table=dynamo_internal."Orders#p4_1"',
        "--schema=dynamo",
        "--exclude-schema=dynamo_internal",
    ],
)
def test_pg_dump_refuses_a_part_of_a_table(source, option):
    assert HINT in errors_of(source, "pg_dump", option)


@pytest.mark.parametrize(
    "options",
    ["-n dynamo -n dynamo_internal", "-n *", "-n dynamo* -e plpgsql", "-n dynamo* -T nothing"],
)
def test_pg_dump_refuses_the_schemas_without_the_extension(source, options):
    errors = errors_of(source, "pg_dump", *options.split())
    assert "Use pg_dump -e dynamo -n dynamo -n dynamo_internal." in errors
    assert "COPY dynamo_internal.policies" in source.run("pg_dump", *options.split(), "-edynamo")


def test_pg_dump_allows_other_selections_of_schemas(source):
    assert "COPY dynamo_internal.policies" in source.run("pg_dump", "-N", "public")
    assert "Orders" not in source.run("pg_dump", "-n", "public")
    assert "Orders#p" in source.run("pg_dump", "-n", "dynamo*", *only("Orders"))


def test_pg_dump_refuses_a_role_that_would_find_the_catalog_empty(source):
    source.sql("CREATE ROLE nightly_reader LOGIN IN ROLE pg_read_all_data")
    command = "pg_dump", "--username=nightly_reader"
    for options in [], ["--enable-row-security"], ["--enable-row-security", "--inserts"]:
        assert "Dump as a superuser" in errors_of(source, *command, *options)
    assert "Orders" not in source.run(*command, "-N", "dynamo", "-N", "dynamo_internal")


@pytest.mark.parametrize(
    "options",
    [
        ['--table=dynamo."Orders"'],
        ['--table=dynamo."Orders"', "--no-security-labels"],
        [*only("Orders"), "--no-security-labels"],
        ['--table=dynamo_internal."Orders#"*'],
    ],
    ids=["no partitions", "nor a label", "only no label", "no parent"],
)
def test_a_restore_refuses_a_part_of_a_table(source, db, tmp_path, options):
    archive = unchecked_dump(source, tmp_path / "dump", *options)
    assert HINT in restore_errors(db, archive)


def test_items_can_be_left_out(source, empty_db, tmp_path):
    option = """--exclude-table-data='dynamo_internal."Orders#"*'"""
    assert option in errors_of(source, "pg_dump", '--exclude-table-data=dynamo."Orders"')

    restore(empty_db, dump(source, tmp_path / "dump", option.replace("'", "")))
    emptied = table_state(empty_db, "Orders")
    assert (emptied["items"], emptied["indexes"]["by_group"], emptied["sizes"]) == ([], [], [[]])
    assert table_state(empty_db, "Other") == table_state(source, "Other")


def test_indexes_that_a_dump_lacks_are_built(source, db, tmp_path):
    """--table-and-children is from PostgreSQL 16. The patterns select the same relations."""
    options = ['--table=dynamo."Orders"', '--table=dynamo_internal."Orders#p"*']
    if source.connection.info.server_version >= 160000:
        options = ['--table-and-children=dynamo."Orders"']
    restore(db, dump(source, tmp_path / "dump", *options))
    assert table_states(db) == {"Orders": table_state(source, "Orders")}


def test_an_owner_dumps_a_table_with_a_long_name(db, tmp_path):
    name, role = "Long." + "n" * 250, f"owner_{db.name}"
    table = filled(db, name)
    relation = db.value("SELECT tablename FROM pg_tables WHERE schemaname = 'dynamo'")
    db.sql(f'CREATE ROLE {role}; ALTER TABLE dynamo."{relation}" OWNER TO {role}')
    with frozen(db, table, GLOBAL, None):
        table.put(item(1, "queued"))
        archive = dump(db, tmp_path / "dump", f"--role={role}", '--table=dynamo*."Long."*')
    expected = table_states(db)

    table.put(item(30))
    restore(db, archive, "--clean", "--no-owner")
    assert table_states(db) == expected
    assert_usable(table)


def test_one_table_is_taken_from_a_whole_archive(source, db, empty_db, tmp_path):
    restore(empty_db, dump(source, tmp_path / "all"))
    archive = dump(empty_db, tmp_path / "one", *only("Orders"))
    restore(db, archive)
    db.sql('DELETE FROM dynamo."Orders"')
    restore(db, archive, "--data-only")
    assert table_states(db) == {"Orders": table_state(source, "Orders")}


def test_a_renumbered_index_survives_further_dumps_and_splits(source, db, empty_db, tmp_path):
    filled(db, "Taken")
    restore(db, dump(source, tmp_path / "one", *only("Orders")))
    db.sql("SELECT dynamo_split_table('Orders', index_name => 'by_group')")
    wait_for_splits(db)

    restore(empty_db, dump(db, tmp_path / "all"))
    assert table_states(empty_db) == table_states(db)
    assert_usable(Table(empty_db.connection, "Orders", tuple(KEYS)))


@pytest.mark.parametrize(
    ("dump_options", "options"),
    [([], []), ([], ["--jobs=3"]), (["--inserts"], []), (["--load-via-partition-root"], [])],
    ids=["serial", "parallel", "inserts", "root"],
)
def test_clean_leaves_a_protected_table_as_it_is(db, tmp_path, dump_options, options):
    protected, other = filled(db, "Guarded"), filled(db)
    protected.call("UpdateTable", DeletionProtectionEnabled=True)
    archive, dumped = dump(db, tmp_path / "dump", *dump_options), table_states(db)
    db.sql('DELETE FROM dynamo."Guarded" WHERE sk > 0; DELETE FROM dynamo."Orders"')
    kept = table_state(db, "Guarded")

    errors = restore_errors(db, archive, "--clean", *options)
    assert "turn off DeletionProtectionEnabled" in errors
    assert table_states(db) == dumped | {"Guarded": kept}
    assert db.value("SELECT count(*) FROM pg_seclabel WHERE provider = 'dynamo'") == 2
    assert db.value("SELECT count(*) FROM pg_indexes WHERE indexname ~ '#lsi'") == 2
    assert_usable(protected)
    assert_usable(other)


def test_clean_that_stops_at_a_protected_table_has_dropped_no_other(db, tmp_path):
    tables = [filled(db, name) for name in ("Before", "Guarded", "Later")]
    tables[1].call("UpdateTable", DeletionProtectionEnabled=True)
    expected = table_states(db)

    errors = restore_errors(db, dump(db, tmp_path / "dump"), "--clean", "--exit-on-error")
    assert "protected against deletion" in errors
    assert table_states(db) == expected
    for table in tables:
        assert_usable(table)


def test_clean_leaves_a_table_that_a_newer_view_needs(db, tmp_path):
    table, archive = filled(db), dump(db, tmp_path / "dump")
    db.sql('DELETE FROM dynamo."Orders" WHERE sk > 0; CREATE VIEW v AS TABLE dynamo."Orders"')
    expected = table_states(db)

    assert "view public.v depends on" in restore_errors(db, archive, "--clean")
    assert table_states(db) == expected
    assert_usable(table)


def test_clean_replaces_a_table_that_has_split(db, tmp_path):
    table, archive, expected = filled(db), dump(db, tmp_path / "dump"), table_states(db)
    create_table(db, "Newer", {"id": "S"})
    db.sql("SELECT dynamo_split_table('Orders')")
    wait_for_splits(db)

    restore(db, archive, "--clean", "--if-exists")
    assert table_state(db, "Orders") == expected["Orders"]
    assert_usable(table)


def test_a_restore_does_not_mix_items_into_a_namesake(source, db, tmp_path):
    create_table(db, "Orders", KEYS).put(item(50))
    script = dump(source, tmp_path / "dump", "--format=plain")
    expected = table_states(source) | table_states(db)

    db.run("psql", "--no-psqlrc", f"--file={script}")
    assert table_states(db) == expected


def test_data_only_keeps_an_item_that_predates_an_index(db, empty_db, tmp_path):
    table = create_table(db, "Orders", KEYS)
    table.load([item(1), item(2) | {"g": N(2)}])
    table.call(
        "UpdateTable",
        AttributeDefinitions=[{"AttributeName": "g", "AttributeType": "S"}],
        GlobalSecondaryIndexUpdates=[{"Create": GLOBAL.definition()}],
    )
    expected, archive = table_states(db), dump(db, tmp_path / "dump")
    restore(empty_db, archive, "--schema-only")
    restore(empty_db, archive, "--data-only")
    assert table_states(empty_db) == expected


def test_passing_for_a_restore_lifts_no_check(db):
    filled(db)
    db.sql("""
        ALTER TABLE dynamo."Orders" OWNER TO pg_monitor;
        SET ROLE pg_monitor; SET check_function_bodies = off; SET search_path = ''""")
    with refused("Type mismatch for Index Key"):
        db.sql("""INSERT INTO dynamo."Orders" VALUES ('p0', 90, %s)""", item(90) | {"g": N(1)})


def test_a_parallel_restore_builds_large_indexes_beside_foreign_keys(db, empty_db, tmp_path):
    """The entries are more than the build keeps in memory."""
    for name in ("Orders", "Lines"):
        filled(db, name).load(item(n) | {"text": S("x" * 190_000)} for n in range(20, 70))
    db.sql("""
        ALTER TABLE dynamo."Lines" ADD FOREIGN KEY (pk, sk) REFERENCES dynamo."Orders";
        CREATE INDEX ON dynamo."Orders" (sk)""")
    restore(empty_db, dump(db, tmp_path / "dump", "--compress=0"), "--jobs=4")
    for name in ("Orders", "Lines"):
        checked = empty_db.sql("SELECT * FROM dynamo_check_index(%s, 'by_group')", name)
        assert checked == [(70, 0, 0, 0)]


def test_a_bad_definition_costs_only_its_table(source, empty_db):
    script = source.run("pg_dump", "--no-security-labels").splitlines()
    damaged = [
        line.replace('"KeySchema"', '"KeyScheme"') if line.startswith("Orders\t") else line
        for line in script
    ]
    empty_db.run("psql", "--no-psqlrc", stdin="\n".join(damaged))
    assert table_states(empty_db) == {"Other": table_state(source, "Other")}


def test_a_label_has_no_tags_and_follows_changes(db):
    table = create_table(db, "Orders", KEYS, Tags=[{"Key": "customer", "Value": "hidden"}])
    table.call("UpdateTable", DeletionProtectionEnabled=True)
    label = db.value(LABEL, 'dynamo."Orders"')
    assert json.loads(label)["DeletionProtectionEnabled"] is True
    assert "hidden" not in label


def test_tags_come_with_the_catalog(db, tmp_path):
    tags = [{"Key": "team", "Value": "shop"}]
    arn = create_table(db, "Orders", KEYS, Tags=tags).call("DescribeTable")["Table"]["TableArn"]
    archive = dump(db, tmp_path / "dump", *only("Orders"), "--table=dynamo_internal.tables")
    db.call("DeleteTable", {"TableName": "Orders"})
    restore(db, archive)
    assert db.call("ListTagsOfResource", {"ResourceArn": arn})["Tags"] == tags


def test_a_definition_cannot_be_forged(db):
    create_table(db, "Orders", KEYS, DeletionProtectionEnabled=True)
    label = json.loads(db.value(LABEL, 'dynamo."Orders"'))
    db.sql("""
        CREATE TABLE dynamo.plain (pk text, sk numeric, item jsonb) PARTITION BY HASH (pk);
        ALTER TABLE dynamo.plain OWNER TO pg_monitor""")

    def relabel(relation, **members):
        text = json.dumps(label | members)
        db.sql(f"SECURITY LABEL FOR dynamo ON TABLE dynamo.{relation} IS '{text}'")

    with refused("must be superuser", "42501"), db.connection.transaction():
        db.sql("SET LOCAL ROLE pg_monitor")
        relabel("plain", TableName="plain")
    with refused("already exists", "42P07"):
        relabel('"Orders"', DeletionProtectionEnabled=False)
    with refused("can only be restored", "0A000"):
        db.sql('SECURITY LABEL FOR dynamo ON TABLE dynamo."Orders" IS NULL')
    with refused("does not fit", "42P16"):
        relabel("plain")
    with refused("malformed", "42P16"):
        relabel("plain", TableName="plain", GlobalSecondaryIndexes=[{"IndexName": 1}])
    with refused("stored format 99", "0A000"):
        relabel("plain", TableName="plain", Format=99)


def test_other_tables_are_dumped_and_restored_as_ever(db, tmp_path):
    db.sql("""
        CREATE TABLE dynamo.plain (n integer PRIMARY KEY) PARTITION BY HASH (n);
        CREATE TABLE share PARTITION OF dynamo.plain FOR VALUES WITH (MODULUS 1, REMAINDER 0)""")
    archive = dump(db, tmp_path / "dump", "--table=dynamo.plain")
    restore(db, archive, "--clean")
    assert db.value("SELECT to_regclass('share') IS NULL")
