"""Which files an import reads."""

from urllib.parse import parse_qs, unquote, urlsplit

import pytest

from harness.errors import refused
from harness.imports import item_lines, numbered, run_import, save, wait_for_job, write_export
from harness.jobs import busy_job_worker
from harness.remote import Reply, create_server, running_proxy
from harness.tables import Table, create_table, table_request

DENIED = Reply(403, b"<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>")
MARKERS = [
    *["_SUCCESS", "._SUCCESS.crc", ".a.json.crc", "_started_71", "_committed_71", "more_$folder$"],
    *[".DS_Store", "._a.json", "__MACOSX/a.json", "Thumbs.db", ".git/HEAD", "_temporary/0/a.json"],
]


def contents(table):
    return table.sorted(table.scan())


def test_only_known_markers_are_passed_over(table, folder):
    with refused("there is no file", "58P01"):
        run_import(table.connection, table.name, folder)
    names = ["a.json", "_eu.json", ".us.json", "more/b", "_old/.c", "_started_2024.json"]
    for number, name in enumerate(names):
        save(folder / name, item_lines(numbered([number])))
    for name in MARKERS:
        save(folder / name, b"\0no items")
    assert run_import(table.connection, table.name, folder).details["files"] == len(names)
    assert contents(table) == numbered(range(len(names)))


def test_output_that_is_still_being_written_is_refused(table, folder):
    for name in ["part-0", "_temporary/0/part-1"]:
        save(folder / name, item_lines(numbered([1])))
    with refused("are incomplete", "58P01"):
        run_import(table.connection, table.name, folder)


@pytest.mark.parametrize("name", ["eu.json", "eu/a.json", "AWSDynamoDB/eu.json", "data/eu.json"])
def test_files_beside_an_export_are_not_passed_over(table, folder, name):
    export = write_export(folder, "full", [[{"Item": item} for item in numbered([1])]])
    save(folder / name, item_lines(numbered([2])))
    with refused("as well as an export", "42P08"):
        run_import(table.connection, table.name, folder)
    assert run_import(table.connection, table.name, export).items == 1


def import_table(db, s3, prefix):
    source = {"S3Bucket": s3.bucket, "S3KeyPrefix": prefix}
    table = table_request("New", {"id": "S"})
    request = {"S3BucketSource": source, "TableCreationParameters": table}
    db.call("ImportTable", request | {"InputFormat": "DYNAMODB_JSON"})
    return db.value("SELECT max(job_id) FROM dynamo_jobs")


def test_a_slash_at_the_end_means_the_folder(db, s3):
    """The mock gives the key of the folder an object too, which the test's S3 cannot."""
    prefix, stray = f"{s3.new_prefix()}/in", item_lines(numbered([9]))
    s3.put(f"{prefix}/a.json", item_lines(numbered([1])))
    table = create_table(db, "Items", {"id": "S"})
    with running_proxy(s3.url) as proxy:
        proxy.intercept = lambda request: (
            Reply(200, stray, {"ETag": '"1"'}) if request.path.endswith("/in") else None
        )
        create_server(db, "s3", proxy.url, s3.key)
        run_import(db.connection, "Items", f"s3://{s3.bucket}/{prefix}/")
        assert contents(table) == numbered([1])
        wait_for_job(db.connection, import_table(db, s3, f"{prefix}/"))
        assert contents(Table(db.connection, "New", ("id",))) == numbered([1])
        run_import(db.connection, "Items", f"s3://{s3.bucket}/{prefix}")
        assert contents(table) == numbered([1, 9])


def test_under_a_policy_that_is_scoped_to_the_folder(db, s3):
    prefix = f"{s3.new_prefix()}/in"
    s3.put(f"{prefix}/part1.json", item_lines(numbered([1])))
    create_table(db, "Items", {"id": "S"})

    def enforce(request):
        url = urlsplit(request.path)
        [listed] = parse_qs(url.query).get("prefix", [None])
        if not (listed or unquote(url.path).split("/", 2)[-1]).startswith(f"{prefix}/"):
            return DENIED
        reply = proxy.forward(request)
        return DENIED if reply.status == 404 else reply

    with running_proxy(s3.url) as proxy:
        proxy.intercept = enforce
        create_server(db, "s3", proxy.url, s3.key)
        for ending in ["/", ""]:
            assert run_import(db.connection, "Items", f"s3://{s3.bucket}/{prefix}{ending}").items
        assert wait_for_job(db.connection, import_table(db, s3, f"{prefix}/part")).items == 1
        with refused("AccessDenied", "HV000"):
            run_import(db.connection, "Items", f"s3://{s3.bucket}/{prefix}side/")

        export = db.value(
            "SELECT details FROM dynamo_export('Items', %s)", f"s3://{s3.bucket}/{prefix}/out"
        )
        assert run_import(db.connection, "Items", export["folder"]).items == 1


def test_a_table_that_import_table_has_not_filled_does_not_look_whole(db, empty_db, s3):
    prefix = s3.new_prefix()
    s3.put(f"{prefix}/a.json", item_lines(numbered([1])))
    create_server(db, "s3", s3.url, s3.key)

    def status(database):
        return database.call("DescribeTable", {"TableName": "New"})["Table"]["TableStatus"]

    with busy_job_worker(db):
        job = import_table(db, s3, f"{prefix}/")
        empty_db.run("psql", "-Xq", "--set=ON_ERROR_STOP=1", stdin=db.run("pg_dump"))
        for database in [db, empty_db]:
            assert status(database) == "CREATING"
            with refused("not found", "ZD003"):
                database.call("Scan", {"TableName": "New"})
    wait_for_job(db.connection, job)
    assert status(db) == "ACTIVE"
    assert db.call("Scan", {"TableName": "New"})["Items"] == numbered([1])
    empty_db.call("DeleteTable", {"TableName": "New"})
