"""A table that a restore replaces keeps the subscriptions and tags that the dump does not bring."""

import pytest

from harness import wait_until
from harness.dumps import dump, only, restore
from harness.errors import refused
from harness.streams import TRIMMED, streamed_table
from harness.tables import create_table
from harness.values import S

SINK = """
    CREATE TABLE got (id text);
    CREATE FUNCTION sink(event jsonb) RETURNS void LANGUAGE sql AS $$
        INSERT INTO public.got
        SELECT r #>> '{dynamodb,Keys,id,S}' FROM jsonb_array_elements(event -> 'Records') r $$"""
LIVE = """SELECT name, status, batch_size FROM dynamo_subscriptions
    WHERE table_deleted_at IS NULL ORDER BY name"""


@pytest.fixture
def orders(db):
    db.sql(SINK)
    table = streamed_table(db, "Orders")[0]
    db.sql("SELECT dynamo_subscribe('Orders', 'feed', 'sink')")
    tag(db, "old")
    return table


def arn(db):
    return db.call("DescribeTable", {"TableName": "Orders"})["Table"]["TableArn"]


def tag(db, value):
    db.call("TagResource", {"ResourceArn": arn(db), "Tags": [{"Key": "k", "Value": value}]})


def tags(db):
    return [t["Value"] for t in db.call("ListTagsOfResource", {"ResourceArn": arn(db)})["Tags"]]


def drop_as_a_restore_does(db, archive):
    script = db.run("pg_restore", "--clean", "--file=-", archive)
    db.run("psql", "--no-psqlrc", stdin=script[: script.index("CREATE TABLE")])
    assert db.call("ListTables", {})["TableNames"] == []


@pytest.mark.parametrize("way", ["--jobs=3", "--single-transaction", "twice", "interrupted"])
def test_a_dump_of_one_table(db, orders, tmp_path, way):
    archive = dump(db, tmp_path / "dump", *only("Orders"))
    if way == "twice":
        restore(db, archive, "--clean")
    elif way == "interrupted":
        drop_as_a_restore_does(db, archive)
    restore(db, archive, "--clean", "--if-exists", *([way] if way.startswith("-") else []))

    orders.put({"id": S("after")})
    assert (db.sql(LIVE), tags(db)) == ([("feed", "BROKEN", 100)], ["old"])
    with refused("is broken", TRIMMED):
        db.sql("SELECT dynamo_wait_for_subscription('Orders', 'feed')")
    db.sql("SELECT dynamo_resume_subscription('Orders', 'feed')")
    wait_until(lambda: db.sql("TABLE got") == [("after",)])


def test_a_subscription_keeps_its_url(db, orders, tmp_path):
    url = "http://127.0.0.1:1/secret"
    db.sql("SELECT dynamo_subscribe('Orders', 'hook', url => %s)", url)
    restore(db, dump(db, tmp_path / "dump", *only("Orders")), "--clean")
    urls = "SELECT url FROM dynamo_subscriptions WHERE name = 'hook' AND status = 'BROKEN'"
    assert db.sql(urls) == [(url,)]


@pytest.mark.parametrize("option", ["--jobs=3", "--no-security-labels"])
def test_what_the_dump_brings_wins(db, orders, tmp_path, option):
    archive = dump(db, tmp_path / "dump")
    create_table(db, "Newer", {"id": "S"})
    tag(db, "new")
    db.sql("SELECT dynamo_unsubscribe('Orders', 'feed')")
    for name in "feed", "newer":
        db.sql("SELECT dynamo_subscribe('Orders', %s, 'sink', batch_size => 7)", name)

    restore(db, archive, "--clean", option)
    assert db.sql(LIVE) == [("feed", "BROKEN", 100), ("newer", "BROKEN", 7)]
    assert tags(db) == ["old"]


def test_a_new_table_of_that_name_inherits_nothing(db, orders, tmp_path):
    drop_as_a_restore_does(db, dump(db, tmp_path / "dump", *only("Orders")))
    streamed_table(db, "Orders")
    assert (db.sql(LIVE), tags(db)) == ([], [])


def test_a_table_that_was_deleted_comes_back_with_nothing(db, orders, tmp_path):
    archive = dump(db, tmp_path / "dump", *only("Orders"))
    restore(db, archive, "--clean")
    orders.call("DeleteTable")
    restore(db, archive)
    assert (db.sql(LIVE), tags(db)) == ([], [])


def test_the_old_tables_changes_never_follow_the_new_ones(db, orders, tmp_path):
    archive = dump(db, tmp_path / "dump", *only("Orders"))
    db.sql("SELECT dynamo_alter_subscription('Orders', 'feed', paused => true)")
    orders.put({"id": S("undone")})
    restore(db, archive, "--clean")
    resume = "SELECT dynamo_resume_subscription('Orders', 'feed')"
    with refused("the table that was replaced", "ZD004"):
        db.sql(resume)

    db.sql("""SELECT dynamo_unsubscribe(stream_arn, name) FROM dynamo_subscriptions
              WHERE table_deleted_at IS NOT NULL""")
    db.sql(resume)
    assert db.sql(LIVE) == [("feed", "PAUSED", 100)]
