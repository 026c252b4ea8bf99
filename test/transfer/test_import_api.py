"""ImportTable, DescribeImport and ListImports."""

import gzip

import pytest

from harness import wait_until
from harness.errors import IN_USE, refused
from harness.imports import change, item_lines, numbered, run_import, save, write_export
from harness.remote import create_server
from harness.tables import table_request
from harness.values import N, S


def import_request(name, **members):
    return {
        "S3BucketSource": {"S3Bucket": "bucket", "S3KeyPrefix": "items/"},
        "InputFormat": "DYNAMODB_JSON",
        "TableCreationParameters": table_request(name, {"id": "S"}),
        **members,
    }


@pytest.fixture
def client(endpoint, s3):
    create_server(endpoint.db, "s3", s3.url, s3.key, role=endpoint.role)
    yield endpoint.client()
    endpoint.db.sql("DROP SERVER s3 CASCADE")


def request_for(s3, name, prefix, **members):
    source = {"S3Bucket": s3.bucket, "S3KeyPrefix": prefix}
    return import_request(name, S3BucketSource=source, **members)


def finish(client, request):
    arn = client.import_table(**request)["ImportTableDescription"]["ImportArn"]

    def ended():
        description = client.describe_import(ImportArn=arn)["ImportTableDescription"]
        return description if description["ImportStatus"] != "IN_PROGRESS" else None

    return wait_until(ended)


def scanned(client, name):
    return sorted(client.scan(TableName=name)["Items"], key=str)


@pytest.mark.parametrize("stem", ["part", "_part"])
def test_import_table_takes_every_key_with_the_prefix(client, s3, table_name, stem):
    prefix = s3.new_prefix()
    for number, key in enumerate([f"{stem}1.gz", f"{stem}s/2.gz", "other.gz"]):
        s3.put(f"{prefix}/{key}", gzip.compress(item_lines(numbered([number]))))
    done = finish(
        client, request_for(s3, table_name, f"{prefix}/{stem}", InputCompressionType="GZIP")
    )

    assert (done["ImportStatus"], done["ImportedItemCount"]) == ("COMPLETED", 2)
    assert done["TableId"] == client.describe_table(TableName=table_name)["Table"]["TableId"]
    assert done["StartTime"] <= done["EndTime"]
    assert scanned(client, table_name) == numbered([0, 1])


def test_new_import_is_in_progress_and_listed(client, s3, table_name):
    key = f"{s3.new_prefix()}/items.json"
    s3.put(key, item_lines(numbered([0])))
    request = request_for(s3, table_name, key, ClientToken=table_name[-36:])
    started = client.import_table(**request)["ImportTableDescription"]
    assert started["ImportStatus"] == "IN_PROGRESS"
    listed = client.list_imports(TableArn=started["TableArn"])["ImportSummaryList"]
    assert [summary["ImportArn"] for summary in listed] == [started["ImportArn"]]
    assert finish(client, request)["ImportStatus"] == "COMPLETED"


def test_bad_items_fail_an_import_but_the_rest_arrive(client, s3, table_name):
    key = f"{s3.new_prefix()}/rows.csv"
    s3.put(key, b"a|1\n|2\n")
    options = {"Csv": {"Delimiter": "|", "HeaderList": ["id", "n"]}}
    request = request_for(s3, table_name, key, InputFormat="CSV", InputFormatOptions=options)
    done = finish(client, request)

    assert (done["ImportStatus"], done["FailureCode"]) == ("FAILED", "ItemValidationError")
    assert (done["ProcessedItemCount"], done["ImportedItemCount"], done["ErrorCount"]) == (2, 1, 1)
    assert scanned(client, table_name) == [{"id": S("a"), "n": S("1")}]


@pytest.mark.usefixtures("client")
def test_http_ignores_unknown_members_of_the_new_table(endpoint, s3, table_name):
    request = request_for(s3, table_name, f"{s3.new_prefix()}/")
    parameters = request["TableCreationParameters"]
    reply = endpoint.call(
        "ImportTable", request | {"TableCreationParameters": parameters | {"x": 1}}
    )
    assert reply["ImportTableDescription"]["TableCreationParameters"] == parameters
    running = "SELECT count(*) FROM dynamo_jobs WHERE table_name = %s AND finished_at IS NULL"
    wait_until(lambda: not endpoint.db.value(running, table_name))


def test_tokens_and_pages(client, s3, table_name):
    prefix = f"{s3.new_prefix()}/"
    requests = [request_for(s3, table_name + end, prefix, ClientToken=prefix + end) for end in "ab"]
    first, second = (finish(client, request) for request in requests)
    assert "there is no file" in first["FailureMessage"]
    assert finish(client, requests[0]) == first
    with pytest.raises(client.exceptions.ImportConflictException):
        client.import_table(**requests[0] | {"InputFormat": "CSV"})

    def arns(page):
        return [summary["ImportArn"] for summary in page["ImportSummaryList"]]

    page = client.list_imports(PageSize=1)
    assert arns(page) == [second["ImportArn"]]
    assert arns(client.list_imports(NextToken=page["NextToken"]))[0] == first["ImportArn"]
    assert arns(client.list_imports(TableArn=first["TableArn"])) == [first["ImportArn"]]


def test_sql_follows_exports_in_s3(module_db, table, s3, folder):
    create_server(module_db, "store", s3.url, s3.key)
    one, two = ({"id": item["id"]} for item in numbered([1, 2]))
    write_export(folder, "full", [[{"Item": one}, {"Item": two}], []])
    changes = [change(one), change(two, two | {"n": N(9)})]
    write_export(folder, "next", [changes], start="10:00", end="10:15")
    prefix = s3.new_prefix()
    for path in folder.rglob("*.*"):
        s3.put(f"{prefix}/{path.relative_to(folder)}", path.read_bytes())

    run_import(table.connection, table.name, f"s3://{s3.bucket}/{prefix}", server="store")
    assert table.scan() == [two | {"n": N(9)}]


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"InputFormat": "ION"}, "Export the table as DynamoDB JSON"),
        ({"InputCompressionType": "ZSTD"}, "ZSTD is not supported"),
        ({"InputFormatOptions": {"Csv": {"Delimiter": ";"}}}, "apply only to the format CSV"),
        ({"S3BucketSource": {"S3Bucket": "a/b"}}, "not the name of an S3 bucket"),
        ({"TableCreationParameters": {"TableName": "NoKeys"}}, "keySchema"),
    ],
)
def test_a_refused_request_makes_no_table(module_db, table_name, members, message):
    with refused(message):
        module_db.call("ImportTable", import_request(table_name, **members))
    assert table_name not in module_db.call("ListTables", {})["TableNames"]


def test_the_table_must_be_new(module_db, table):
    with refused("Table already exists", IN_USE):
        module_db.call("ImportTable", import_request(table.name))


def test_imports_from_sql_are_not_the_apis(module_db, table, folder):
    run_import(table.connection, table.name, save(folder / "file", item_lines(numbered([1]))))
    arn = table.call("DescribeTable")["Table"]["TableArn"]
    assert module_db.call("ListImports", {"TableArn": arn}) == {"ImportSummaryList": []}
    with refused("was not found", "ZD080"):
        module_db.call("DescribeImport", {"ImportArn": f"{arn}/import/01715685260608-00000001"})
