"""An import is a write like any other; and tables from their descriptions."""

import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import call, wait_until
from harness.errors import refused
from harness.imports import (
    item_lines,
    numbered,
    run_import,
    save,
    wait_for_job,
    write_export,
)
from harness.policies import DENIED, attach, deny, detach
from harness.streams import changes, latest_stream, specification
from harness.tables import Table, create_table, table_request
from harness.values import N, S

ATTRIBUTES = [
    {"AttributeName": "id", "AttributeType": "S"},
    {"AttributeName": "n", "AttributeType": "N"},
]
INDEX = {
    "IndexName": "ByN",
    "KeySchema": [{"AttributeName": "n", "KeyType": "HASH"}],
    "Projection": {"ProjectionType": "ALL"},
}


@pytest.fixture
def indexed(module_db, table_name):
    members = {"AttributeDefinitions": ATTRIBUTES, "GlobalSecondaryIndexes": [INDEX]}
    return create_table(module_db, table_name, {"id": "S"}, **members)


@pytest.fixture
def role(module_db, table):
    """A role that may write to the table, but not read the server's files."""
    name = f"importer_{table.name.lower()}"
    module_db.sql(f"CREATE ROLE {name} LOGIN")
    module_db.sql(f'GRANT SELECT, INSERT, UPDATE ON dynamo."{table.name}" TO {name}')
    return name


def index_items(table):
    table.connection.execute("SELECT dynamo_wait_for_indexes(%s)", [table.name])
    return table.sorted(table.scan(IndexName="ByN"))


def test_indexes_follow_new_and_replaced_items(indexed, folder):
    indexed.put({"id": S("000001"), "n": N(-1)})
    items = numbered(range(1200))
    run_import(indexed.connection, indexed.name, save(folder / "file", item_lines(items)))
    assert index_items(indexed) == items


def test_only_an_item_that_a_table_held_may_have_a_bad_index_key(indexed, folder):
    items = [*numbered([1]), {"id": S("old"), "n": S("from before the index")}]
    with refused("line 2: ValidationException: One or more parameter values were invalid: Type"):
        run_import(indexed.connection, indexed.name, save(folder / "file", item_lines(items)))

    export = write_export(folder, "full", [[{"Item": item} for item in items]])
    assert run_import(indexed.connection, indexed.name, export).details["unindexed"] == 1
    assert indexed.sorted(indexed.scan()) == items
    assert index_items(indexed) == items[:1]
    with refused("Type mismatch for Index Key"):
        indexed.put(items[1] | {"id": S("new")})


def test_the_stream_has_each_change(db, folder):
    table = create_table(db, "Streamed", {"id": "S"}, StreamSpecification=specification())
    items = numbered(range(3))
    changed = items[0] | {"n": N(9)}
    path = save(folder / "file", item_lines([*items, changed]))
    run_import(db.connection, table.name, path, background=True)
    assert changes(latest_stream(table).take(4)) == [
        *(("INSERT", None, item) for item in items),
        ("MODIFY", items[0], changed),
    ]


@pytest.mark.parametrize("background", [False, True])
def test_server_files_and_the_table_need_privileges(module_db, table, role, folder, background):
    path = save(folder / "file", item_lines(numbered([1])))
    connection = module_db.connect(user=role)
    with refused("permission denied to read files on the server", DENIED):
        run_import(connection, table.name, path, background=background)

    module_db.sql(f"GRANT pg_read_server_files TO {role}")
    job = run_import(connection, table.name, path, background=background)
    assert wait_for_job(connection, job.job_id).items == 1

    module_db.sql(f'REVOKE UPDATE ON dynamo."{table.name}" FROM {role}')
    with refused("permission denied for table", DENIED):
        run_import(connection, table.name, path, background=background, skip_bad_items=True)


@pytest.mark.parametrize("background", [False, True])
@pytest.mark.parametrize(
    ("rule", "message", "sqlstate"),
    [
        (
            "ALTER TABLE {t} ENABLE ROW LEVEL SECURITY; "
            "CREATE POLICY p ON {t} USING (pk <> '000002')",
            "new row violates row-level security",
            DENIED,
        ),
        ("ALTER TABLE {t} ADD CHECK (pk <> '000002')", "new row for relation", "23514"),
        (
            "CREATE OR REPLACE FUNCTION pass_over() RETURNS trigger LANGUAGE plpgsql "
            "AS 'BEGIN RETURN NULL; END'; CREATE TRIGGER t BEFORE INSERT ON {t} "
            "FOR EACH ROW WHEN (NEW.pk = '000002') EXECUTE FUNCTION pass_over()",
            "permission denied to write this item",
            DENIED,
        ),
    ],
    ids=["policy", "check", "trigger"],
)
def test_the_tables_own_rules_apply(
    module_db, table, role, folder, rule, message, sqlstate, background
):
    module_db.sql(f"GRANT pg_read_server_files TO {role}")
    module_db.sql(rule.format(t=f'dynamo."{table.name}"'))
    connection = module_db.connect(user=role)
    path = save(folder / "file", item_lines(numbered(range(5))))

    def load(**options):
        job = run_import(connection, table.name, path, background=background, **options)
        return wait_for_job(connection, job.job_id)

    with refused(f"line 3: {message}", sqlstate):
        load()
    result = load(skip_bad_items=True)
    assert (result.items, result.skipped) == (4, 1)
    assert table.sorted(table.scan()) == numbered([0, 1, 3, 4])
    assert connection.execute("SELECT line FROM dynamo_skipped_items").fetchall() == [(3,)]


def test_a_partitions_trigger_cannot_drop_items_unnoticed(module_db, table, folder):
    module_db.sql(
        "CREATE FUNCTION drop_one() RETURNS trigger LANGUAGE plpgsql "
        "AS $$BEGIN RETURN CASE WHEN NEW.pk <> '000002' THEN NEW END; END$$"
    )
    leaves = "SELECT relid::text FROM pg_partition_tree(%s) WHERE isleaf"
    for (leaf,) in module_db.sql(leaves, f'dynamo."{table.name}"'):
        module_db.sql(
            f"CREATE TRIGGER t BEFORE INSERT ON {leaf} FOR EACH ROW EXECUTE FUNCTION drop_one()"
        )
    path = save(folder / "file", item_lines(numbered(range(5))))
    with refused("permission denied to write this item", DENIED):
        run_import(table.connection, table.name, path)
    assert run_import(table.connection, table.name, path, skip_bad_items=True)[2:4] == (4, 1)


@pytest.mark.parametrize("action", ["ImportTable", "PutItem", "BatchWriteItem", "DeleteItem"])
def test_a_policys_deny_stops_an_import(module_db, table, role, folder, action):
    module_db.sql(f"GRANT pg_read_server_files TO {role}")
    module_db.sql(f'GRANT DELETE ON dynamo."{table.name}" TO {role}')
    table.load(numbered([1]))
    path = save(folder / "file", json.dumps([{"DeleteRequest": {"Key": {"id": S("000001")}}}]))
    connection = module_db.connect(user=role)

    attach(module_db.connection, role, deny(action, table.name))
    with refused(f"dynamodb:{action}", DENIED):
        run_import(connection, table.name, path, skip_bad_items=True)
    detach(module_db.connection, role)
    assert run_import(connection, table.name, path).details["deleted"] == 1
    assert table.scan() == []


def test_psql_alone_brings_a_definition_and_a_local_file(module_db, indexed, tmp_path):
    module_db.sql("CREATE ROLE psql_user; GRANT CREATE ON SCHEMA dynamo TO psql_user")
    items = numbered(range(30_000))
    save(tmp_path / "table.json", json.dumps(indexed.call("DescribeTable")))
    save(tmp_path / "items.gz", gzip.compress(item_lines(items), 1))
    script = f"""
        SET ROLE psql_user;
        \\set description `cat {tmp_path}/table.json`
        SELECT dynamo_create_table_from(:'description', 'Copy') IS NOT NULL;
        \\lo_import {tmp_path}/items.gz
        SELECT items FROM dynamo_import('Copy', 'lo:' || :LASTOID);
        \\lo_unlink :LASTOID
    """
    assert module_db.run("psql", "-XAtq", "-vON_ERROR_STOP=1", stdin=script) == "t\n30000\n"
    assert Table(module_db.connection, "Copy", ("id",)).get({"id": S("029999")}) == items[-1]


def test_another_roles_large_object_is_refused(module_db, table, role):
    oid = module_db.value("SELECT lo_from_bytea(0, %s)", item_lines(numbered([1])))
    with refused("permission denied for large object", DENIED):
        run_import(module_db.connect(user=role), table.name, f"lo:{oid}")


def described_by_aws(rate, **members):
    throughput = {
        "NumberOfDecreasesToday": 0,
        "ReadCapacityUnits": rate,
        "WriteCapacityUnits": rate,
    }
    state = {
        "ItemCount": 5,
        "ProvisionedThroughput": throughput,
        "WarmThroughput": {"ReadUnitsPerSecond": 12000, "Status": "ACTIVE"},
    }
    table = table_request("FromAws", {"id": "S"}, AttributeDefinitions=ATTRIBUTES, **state)
    index = INDEX | state | {"IndexStatus": "ACTIVE", "IndexArn": "arn", "Backfilling": False}
    dates = {"CreationDateTime": "2024-05-14T11:14:20.608000+02:00", "TableId": "theirs"}
    return {"Table": table | dates | {"GlobalSecondaryIndexes": [index]} | members}


@pytest.mark.parametrize(
    ("rate", "members"),
    [
        (0, {"BillingModeSummary": {"BillingMode": "PAY_PER_REQUEST"}}),
        (0, {"OnDemandThroughput": {"MaxReadRequestUnits": -1}, "LocalSecondaryIndexes": []}),
        (7, {"DeletionProtectionEnabled": True}),
    ],
)
def test_a_description_from_aws_makes_the_same_table(module_db, table_name, rate, members):
    saved = described_by_aws(rate, **members)
    made = module_db.value("SELECT dynamo_create_table_from(%s, %s)", saved, table_name)
    [index] = made["GlobalSecondaryIndexes"]
    assert (made["TableName"], made["AttributeDefinitions"]) == (table_name, ATTRIBUTES)
    assert made["TableId"] != "theirs"
    assert made["DeletionProtectionEnabled"] == ("DeletionProtectionEnabled" in members)
    assert INDEX.items() <= index.items()
    assert [part["ProvisionedThroughput"]["ReadCapacityUnits"] for part in (made, index)] == [
        rate
    ] * 2


def test_what_is_not_carried_over_is_named(module_db):
    notices = []
    connection = module_db.connect()
    connection.add_notice_handler(lambda notice: notices.append(notice.message_primary))
    saved = described_by_aws(0, Replicas=[{"RegionName": "eu-west-1"}])
    connection.execute("SELECT dynamo_create_table_from(%s)", [json.dumps(saved)])
    assert notices == ["Replicas is not carried over to the new table"]
    assert "FromAws" in module_db.call("ListTables", {})["TableNames"]


@pytest.mark.parametrize(
    "saved", ["null", "[]", '{"Table": 1}', '{"DataModel": [1]}', '{"DataModel": [{}]}']
)
def test_other_json_is_no_description(module_db, saved):
    with refused():
        module_db.sql("SELECT dynamo_create_table_from(%s)", saved)


def test_it_waits_for_a_transaction_that_found_an_item_absent(module_db, table, folder):
    items = numbered(range(3))
    source = save(folder / "items.json", item_lines(items))
    check = {
        "TableName": table.name,
        "Key": {"id": items[1]["id"]},
        "ConditionExpression": "attribute_not_exists(id)",
    }
    keeper, importer = module_db.connect(), module_db.connect()
    blocked = "SELECT pg_blocking_pids(%s) <> '{}'"
    with ThreadPoolExecutor(1) as pool, keeper.transaction():
        call(keeper, "TransactWriteItems", {"TransactItems": [{"ConditionCheck": check}]})
        running = pool.submit(run_import, importer, table.name, source)
        wait_until(lambda: running.done() or module_db.value(blocked, importer.info.backend_pid))
        assert not running.done()
    assert running.result().items == 3
