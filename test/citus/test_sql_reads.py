"""SQL on a distributed table: a scan of one moment, and views whose keys find one shard."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from harness.database import rows
from harness.distributed import distribute, owned_table
from harness.values import N, S

COUNT = 300
TOTAL = "SELECT sum(dynamo_numeric(item, 'balance')) FROM {} item"
SCANS = ["dynamo_scan('Accounts')", "dynamo_execute_statement('SELECT * FROM Accounts')"]


@pytest.fixture
def accounts(db):
    table = distribute(db, owned_table(db, "Accounts", {"id": "N"}), shard_count=4)
    table.load({"id": N(n), "balance": N(100), "padding": S("x" * 4000)} for n in range(COUNT))
    return table


def add(table, number, amount):
    table.update({"id": N(number)}, "ADD balance :n", values={":n": N(amount)})


def test_a_scan_sees_whole_transfers(db, accounts):
    done, began = Event(), Event()

    def transfer():
        writer = accounts.on(db.connect())
        while not done.is_set():
            with writer.connection.transaction():
                add(writer, 0, -1)
                add(writer, COUNT - 1, 1)
            began.set()

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(transfer)
        try:
            assert began.wait(30)
            totals = [rows(accounts.connection, TOTAL.format(scan)) for scan in SCANS * 3]
        finally:
            done.set()
        writing.result()
    assert totals == [[(COUNT * 100,)]] * len(totals)


def test_a_scan_sees_its_own_transaction_and_leaves_no_snapshot_behind(accounts):
    with accounts.connection.transaction():
        for added in (1, 2):
            add(accounts, 7, 1)
            assert rows(accounts.connection, TOTAL.format(SCANS[0])) == [(COUNT * 100 + added,)]
        assert accounts.get({"id": N(7)})["balance"] == N(102)


def test_a_views_key_finds_one_shard(db):
    long = "u" * 621
    table = distribute(db, owned_table(db, "Pages", {"url": "S", "part": "S"}), shard_count=4)
    table.load({"url": S(url), "part": S(part)} for url in (long, "b") for part in "xy")
    db.sql("SELECT dynamo_create_view('Pages', 'pages')")

    query = f"SELECT url, part FROM pages WHERE url = '{long}' ORDER BY part DESC"
    assert db.sql(query) == [(long, "y"), (long, "x")]
    assert "Task Count: 1" in str(db.sql(f"EXPLAIN {query}"))
    assert db.sql("SELECT part FROM pages ORDER BY part LIMIT 3") == [("x",), ("x",), ("y",)]
    assert db.value("SELECT count(*) FROM pages a JOIN pages b USING (url)") == 8

    db.sql(f"""
        CREATE TABLE copied (url text PRIMARY KEY);
        CREATE TABLE spread (url text COLLATE "C" PRIMARY KEY);
        SELECT create_reference_table('copied');
        SELECT create_distributed_table('spread', 'url', colocate_with => 'none');
        INSERT INTO copied VALUES ('{long}');
        INSERT INTO spread VALUES ('{long}')""")
    for other in ("copied", "spread"):
        assert db.value(f"SELECT count(*) FROM pages JOIN {other} USING (url)") == 2
