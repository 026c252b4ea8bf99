"""A call that reads more than once sees one moment, whatever commits in the middle of it."""

import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from psycopg.types.json import Jsonb

from harness import wait_until
from harness.indexes import Index, create_indexed, settle
from harness.values import N, S

ACCOUNTS = 8  # of 300 KB each, so that they take two pages
BALANCE = 100
GLOBAL = Index("by_bank", {"bank": "S"}, {"id": "N"})
LOCAL = Index("by_rank", {"branch": "S"}, {"place": "N"}, ["balance"], local=True)

KEYS = [{"branch": S("b"), "id": N(i)} for i in range(ACCOUNTS)]
BATCH_GET = {"RequestItems": {"Accounts": {"Keys": KEYS}}}
ONE = "SELECT * FROM Accounts WHERE branch = 'b' AND id = {}"
BATCH_EXECUTE = {"Statements": [{"Statement": ONE.format(i)} for i in range(ACCOUNTS)]}
RANGES = {"Statement": "SELECT * FROM Accounts WHERE branch = 'b' AND id IN [0, 7]"}

IN_BRANCH = """'branch = :b', '{":b": {"S": "b"}}'"""
IN_BANK = """'bank = :b', '{":b": {"S": "b"}}'"""
FETCHING = "projection => 'balance, padding'"

READS = {
    "scan": ("dynamo_scan('Accounts')",),
    "query": (f"dynamo_query('Accounts', {IN_BRANCH})",),
    "local index": (f"dynamo_query('Accounts', {IN_BRANCH}, index_name => 'by_rank', {FETCHING})",),
    "global index": (f"dynamo_query('Accounts', {IN_BANK}, index_name => 'by_bank')",),
    "scan of an index": ("dynamo_scan('Accounts', index_name => 'by_bank')",),
    "PartiQL": ("dynamo_execute_statement('SELECT * FROM Accounts')",),
    "ranges of one page": (
        "jsonb_path_query(dynamo_call('ExecuteStatement', %s), '$.Items[*]')",
        Jsonb(RANGES),
    ),
    "BatchGetItem": (
        "jsonb_path_query(dynamo_call('BatchGetItem', %s), '$.Responses.Accounts[*]')",
        Jsonb(BATCH_GET),
    ),
    "BatchExecuteStatement": (
        "jsonb_path_query(dynamo_call('BatchExecuteStatement', %s), '$.Responses[*].Item')",
        Jsonb(BATCH_EXECUTE),
    ),
}

IS_HELD_UP = "SELECT EXISTS (SELECT FROM pg_locks WHERE pid = %s AND NOT granted)"


@pytest.fixture(scope="module")
def table(module_db):
    """Under its policy, a reader stops at the first item for as long as advisory lock 1 is held."""
    table = create_indexed(module_db, "Accounts", {"branch": "S", "id": "N"}, GLOBAL, LOCAL)
    rest = {"bank": S("b"), "balance": N(BALANCE), "padding": S("x" * 300_000)}
    table.load(key | rest | {"place": key["id"]} for key in KEYS)
    module_db.sql("""
        CREATE FUNCTION after_lock() RETURNS boolean LANGUAGE plpgsql
        AS $$ BEGIN PERFORM pg_advisory_xact_lock_shared(1); RETURN true; END $$;
        ALTER TABLE dynamo."Accounts" ENABLE ROW LEVEL SECURITY;
        CREATE POLICY held_up ON dynamo."Accounts" USING (after_lock());
        GRANT SELECT ON dynamo."Accounts" TO PUBLIC""")
    return table


def add_to_all(table, amount):
    with table.connection.transaction():
        for key in KEYS:
            table.update(key, "ADD balance :n", values={":n": N(amount)})
    settle(table)


@pytest.mark.parametrize("way", READS)
def test_a_call_sees_none_of_a_transaction_that_commits_during_it(module_db, table, way):
    role = f"reader_{uuid.uuid4().hex}"
    module_db.sql(f"CREATE ROLE {role} LOGIN")
    reader = module_db.connect(user=role)
    source, *parameters = READS[way]
    query = f"SELECT dynamo_bigint(item, 'balance') FROM {source} item"
    settle(table)
    before = reader.execute(query, parameters or None).fetchall()

    with ThreadPoolExecutor(1) as pool:
        module_db.sql("SELECT pg_advisory_lock(1)")
        try:
            during = pool.submit(lambda: reader.execute(query, parameters or None).fetchall())
            wait_until(lambda: module_db.value(IS_HELD_UP, reader.info.backend_pid))
            add_to_all(table, 1)
        finally:
            module_db.sql("SELECT pg_advisory_unlock(1)")
        assert during.result() == before
    after = reader.execute(query, parameters or None).fetchall()
    assert after == [(balance + 1,) for (balance,) in before] != []
    reader.close()


def test_a_call_sees_the_earlier_writes_of_its_own_statement(db):
    db.sql("SELECT dynamo_create_table('Notes', 'id', partition_key_type => 'N')")
    counts = db.sql("""
        SELECT (SELECT count(*) FROM dynamo_scan(name))
        FROM (SELECT 'Notes' || left(n::text, 0) AS name,
                     dynamo_put_item('Notes', jsonb_build_object('id', n), plain => true)
              FROM generate_series(1, 3) n) puts""")
    assert counts == [(1,), (2,), (3,)]


def test_a_call_that_waited_for_a_reload_sees_the_new_items(db):
    """TRUNCATE hides the old items even from a snapshot that was taken before it."""
    db.sql("SELECT dynamo_create_table('Notes', 'id')")
    reader, loader = db.connect(), db.connect(autocommit=False)
    loader.execute('TRUNCATE dynamo."Notes"')
    loader.execute("""SELECT dynamo_put_item('Notes', '{"id": "new"}', plain => true)""")
    with ThreadPoolExecutor(1) as pool:
        scan = pool.submit(reader.execute, "SELECT dynamo_scan('Notes', plain => true)")
        try:
            wait_until(lambda: db.value(IS_HELD_UP, reader.info.backend_pid))
        finally:
            loader.commit()
        assert scan.result().fetchall() == [({"id": "new"},)]
