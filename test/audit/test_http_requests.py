"""The request log's lines for HTTP requests."""

import csv
import gzip
import json
import re
import socket
import struct
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from harness.database import call
from harness.endpoint import AccessKey, Endpoint, free_port
from harness.executors import executors, locked_out, padded
from harness.request_log import LABEL, LogTail
from harness.sts import (
    SUBJECT,
    assume,
    assume_with_token,
    call_sts,
    new_role,
    new_user,
    running_issuer,
)
from harness.tables import table_request
from harness.values import S
from harness.wire import begin
from waiting import wait_until

KEY = {"id": S("hidden")}
GET = {"TableName": "One", "Key": KEY}
PUT = {"TableName": "One", "Item": KEY}
SELECT = {"Statement": "SELECT * FROM One WHERE id = 'hidden'"}
DELETE = {"Statement": 'DELETE FROM "Two" WHERE id = ?', "Parameters": [S("hidden")]}
STREAM = {"StreamEnabled": True, "StreamViewType": "KEYS_ONLY"}
TOO_LONG_TO_REREAD = 70_000


@pytest.fixture(scope="module")
def served(make_module_cluster):
    settings = {
        "dynamo.http_port": free_port(),
        "dynamo.track_requests": "off",
        "dynamo.http_workers": 2,
    }
    endpoint = Endpoint(make_module_cluster(settings))
    endpoint.call("CreateTable", table_request("One", {"id": "S"}, StreamSpecification=STREAM))
    endpoint.call("CreateTable", table_request("Two", {"id": "S"}))
    with closing(endpoint.db):
        yield endpoint


@pytest.fixture
def log(served):
    """No test may leave an item's value or a secret in the log."""
    tail = LogTail(served.cluster)
    yield tail
    served.db.sql("ALTER ROLE app RESET ALL")
    assert "hidden" not in tail.text
    assert served.key.secret not in tail.text


def log_for_app(served, level):
    served.db.sql(f"ALTER ROLE app SET dynamo.log_requests = '{level}'")


def summary(line):
    return line and (line["operation"], line.get("tables"), line["outcome"])


def test_a_request_id_shows_who_deleted_a_table(served, log, table_name):
    client = served.client(user_agent="shop/1.0")
    client.create_table(**table_request(table_name, {"id": "S"}))
    request_id = client.delete_table(TableName=table_name)["ResponseMetadata"]["RequestId"]

    [line] = log.lines(request_id=request_id)
    assert datetime.now(UTC) - datetime.fromisoformat(line.pop("time")) < timedelta(seconds=60)
    assert line.pop("duration_ms") > 0
    assert line.pop("user_agent").startswith("shop/1.0")
    assert line == {
        "via": "http",
        "request_id": request_id,
        "role": "app",
        "key_id": served.key.id,
        "address": "127.0.0.1",
        "operation": "DeleteTable",
        "tables": [table_name],
        "outcome": "OK",
    }


@pytest.mark.parametrize("level", range(4))
def test_each_level_adds_to_the_one_before(served, log, level):
    log_for_app(served, ["none", "ddl", "write", "all"][level])
    arn = "arn:aws:dynamodb:us-east-1:000000000000:table/One"
    for lowest, operation, body in [
        (1, "TagResource", {"ResourceArn": arn, "Tags": [{"Key": "a", "Value": "b"}]}),
        (1, "DeleteTable", {"TableName": "Missing"}),
        (2, "PutItem", PUT),
        (2, "PutItem", PUT | {"ConditionExpression": "attribute_not_exists(id)"}),
        (2, "ExecuteStatement", DELETE),
        (3, "ExecuteStatement", SELECT),
        (3, "GetItem", GET),
        (3, "GetItem", b"{"),
        (3, "DescribeTable", {"TableName": "One"}),
    ]:
        assert bool(log.of(served.post(operation, body))) == (level >= lowest), (operation, body)
    long_select = served.send(padded(served, "ExecuteStatement", SELECT, TOO_LONG_TO_REREAD))
    assert bool(log.of(long_select)) == (level == 3)
    assert not log.of(served.get("/primary"))


def test_tables_are_named_wherever_the_request_runs(served, log):
    log_for_app(served, "all")
    stream = served.call("DescribeTable", {"TableName": "One"})["Table"]["LatestStreamArn"]
    two = {"TableName": "arn:aws:dynamodb:us-east-1:000000000000:table/Two", "Key": KEY}
    decoy = {"TableName": "Decoy"}
    for operation, body, tables in [
        ("PutItem", {"TableName": "One", "Item": KEY | {"TableName": S("x")}}, ["One"]),
        ("BatchGetItem", {"RequestItems": {"One": {"Keys": [KEY]}}} | decoy, ["One"]),
        ("TransactGetItems", {"TransactItems": [{"Get": GET}, {"Get": two}]}, ["One", "Two"]),
        ("TransactWriteItems", {"TransactItems": [{"Delete": two}, {"Put": PUT}]}, ["Two", "One"]),
        ("BatchExecuteStatement", {"Statements": [SELECT, {"Statement": "?"}, SELECT]}, ["One"]),
        ("ExecuteTransaction", {"TransactStatements": [DELETE]}, ["Two"]),
        ("ListTables", {"ExclusiveStartTableName": "One"}, None),
    ]:
        zipped = gzip.compress(json.dumps(body).encode())
        for request in [
            served.signed(operation, body),
            served.signed(operation, zipped, {"Content-Encoding": "gzip"}),
            padded(served, operation, body),
            padded(served, operation, body, TOO_LONG_TO_REREAD),
        ]:
            assert summary(log.of(served.send(request))) == (operation, tables, "OK")

    streams = served.client(service="dynamodbstreams")
    [shard, *_] = wait_until(
        lambda: streams.describe_stream(StreamArn=stream)["StreamDescription"]["Shards"]
    )
    place = {"StreamArn": stream, "ShardId": shard["ShardId"], "ShardIteratorType": "LATEST"}
    streams.get_records(ShardIterator=streams.get_shard_iterator(**place)["ShardIterator"])
    for operation in ("DescribeStream", "GetShardIterator", "GetRecords"):
        assert log.lines(operation=operation, tables=["One"], outcome="OK")


def test_a_refusal_names_a_role_only_if_the_signature_was_right(served, log):
    role, stranger = new_user(served)
    for key, expected_role, outcome in [
        (AccessKey("UNKNOWN", "secret"), None, "UnrecognizedClientException"),
        (AccessKey(served.key.id, "wrong"), None, "InvalidSignatureException"),
        (stranger, role, "AccessDeniedException"),
    ]:
        request = served.signed("GetItem", GET, key=key)
        line = log.of(served.send(request))
        assert summary(line) == ("GetItem", ["One"], outcome)
        assert (line.get("role"), line["key_id"]) == (expected_role, key.id)
        assert request.headers["Authorization"][-64:] not in log.text

    line = log.of(served.send(padded(served, "PutItem", PUT, TOO_LONG_TO_REREAD, stranger)))
    assert summary(line) == ("PutItem", ["One"], "AccessDeniedException")
    line = log.of(served.send(served.unsigned("DeleteTable", {"TableName": "One"})))
    assert summary(line) == ("DeleteTable", ["One"], "MissingAuthenticationTokenException")

    swapped = AccessKey(served.key.secret, served.key.id)
    assert log.of(served.post("GetItem", GET, swapped))["key_id"] == "(withheld)"


def test_a_session_is_traced_to_its_origin(served, log):
    role = new_role(served, "app")
    with running_issuer() as issuer:
        issuer.trust(served, role)
        token = issuer.token()
        by_token = assume_with_token(served, role, token, RoleSessionName="pod")
        forged = assume_with_token(served, role, issuer.token(aud="another"))
    for reply, session, origin in [
        (assume(served, role), "test", {"role": "app", "key_id": served.key.id}),
        (by_token, "pod", {"issuer": issuer.url, "subject": SUBJECT}),
    ]:
        later = log.of(served.post("GetItem", GET, reply.key))
        assert (later["role"], later["session"]) == (role, session)
        [issued] = log.lines(issued_key_id=later["key_id"], request_id=reply["RequestId"], **origin)
        assert (issued["for_role"], issued["issued_session"]) == (role, session)
        assert reply["SecretAccessKey"] not in log.text
        assert reply["SessionToken"][-20:] not in log.text

    assert token[-20:] not in log.text
    assert log.of(forged.response)["outcome"] == "InvalidIdentityToken"
    assert not log.of(call_sts(served, "GetCallerIdentity").response)


def test_a_client_cannot_forge_a_line_or_a_field(served, log):
    text = 'a","role":"postgres\\ \x1b\x7f\u0085\u2028\U0001f600'
    raw = text.encode().decode("latin-1")
    table = f"x\r\nLOG:  {LABEL}{text}"
    request = served.signed("DeleteTable", {"TableName": table})
    request.headers["User-Agent"] = raw + "\xff\xe2\x80"
    request.headers["X-Amz-Target"] += "\xc0"
    request.headers["Authorization"] = request.headers["Authorization"].replace("DYNA", '"\xff')
    line = log.of(served.send(request))
    assert "role" not in line
    assert line["user_agent"] == text + "\ufffd" * 3
    assert line["operation"] == "DeleteTable\ufffd"
    assert line["key_id"].startswith('"\ufffd')

    role = f"a\n{text}"
    served.db.sql('CREATE ROLE "{}"'.format(role.replace('"', '""')))
    key = served.create_key('"{}"'.format(role.replace('"', '""')))
    request = served.signed("DeleteTable", {"TableName": table}, key=key)
    request.headers["User-Agent"] = "\xff" * 8000
    line = log.of(served.send(request))
    assert (line["role"], line["tables"]) == (role, [table])
    assert line["user_agent"].endswith("\ufffd...")

    for each in log.text.splitlines():
        assert re.fullmatch(r"[ -~]{1,1500}", each)
        assert '"via":"sql"' in each or '"role":"postgres' not in each


def test_a_slow_request_is_logged_once_though_its_client_has_left(served, log):
    served.call("PutItem", PUT)
    served.db.sql("ALTER ROLE app SET log_min_duration_statement = '1h'")
    assert not log.of(served.send(padded(served, "DeleteItem", GET | {"Key": {"id": S("x")}})))

    served.db.sql("ALTER ROLE app SET log_min_duration_statement = '100ms'")
    with served.db.connect(autocommit=False) as holder:
        holder.execute('SELECT FROM dynamo."One" FOR UPDATE')
        connection = begin(served, served.signed("DeleteItem", GET))
        wait_until(lambda: locked_out(served) & executors(served, "now() - xact_start > '100ms'"))
        connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        connection.close()
    wait_until(lambda: log.lines(operation="DeleteItem"))

    [line] = log.lines(operation="DeleteItem")
    assert summary(line) == ("DeleteItem", ["One"], "OK")
    assert line["duration_ms"] >= 100


def test_other_messages_name_the_request(served, log, table_name):
    served.call("CreateTable", table_request(table_name, {"id": "S"}))
    served.db.sql(f"""
        CREATE FUNCTION break() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            PERFORM public.dynamo_create_table('Inner', 'id');
            RAISE 'broken' USING ERRCODE = 'XX000';
        END $$;
        CREATE TRIGGER break BEFORE INSERT ON dynamo."{table_name}" EXECUTE FUNCTION break()""")
    request_id = served.post("PutItem", PUT | {"TableName": table_name}).headers["x-amzn-RequestId"]

    assert re.search(rf"LOG:  broken\n.*CONTEXT: (.*\n\t)+HTTP request {request_id}\n", log.text)
    [line] = log.lines(request_id=request_id, via="sql")
    assert summary(line) == ("CreateTable", ["Inner"], "RolledBack")


def test_a_request_outlives_its_executor_or_its_worker(served, log):
    for process, outcome in [("executor", "InternalServerError"), ("http", "Unknown")]:
        with served.db.connect(autocommit=False) as holder:
            holder.execute('LOCK dynamo."Two"')
            request = served.signed("UpdateTable", {"TableName": "Two", "TableClass": "STANDARD"})
            with begin(served, request):
                wait_until(lambda: locked_out(served) & executors(served, "state = 'active'"))
                served.db.sql(
                    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
                    "WHERE backend_type = %s",
                    f"dynamo {process}",
                )
                wait_until(lambda o=outcome: log.lines(tables=["Two"], outcome=o))
    served.wait_until_healthy()
    assert len(log.lines(operation="UpdateTable")) == 2


def test_a_stopping_worker_logs_no_value_from_a_bad_statement(served, log):
    log_for_app(served, "write")
    texts = ["INSERT INTO Two VALUE {'id': 'a'}", "DELETE FROM Two WHERE 'hidden' 'hidden"]
    batch = {"Statements": [{"Statement": text} for text in texts]}
    with served.db.connect(autocommit=False) as holder:
        holder.execute('LOCK dynamo."Two"')
        with begin(served, served.signed("BatchExecuteStatement", batch)):
            wait_until(lambda: locked_out(served) & executors(served, "state = 'active'"))
            served.db.sql(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
                "WHERE backend_type = 'dynamo http'"
            )
            wait_until(lambda: log.lines(tables=["Two"], outcome="Unknown"))
    served.wait_until_healthy()


def test_a_statements_parameters_cannot_hide_its_table(served, log):
    log_for_app(served, "write")
    request = {"Statement": "DELETE FROM Two WHERE id = ?", "Parameters": [{"S": "b", "junk": 1}]}
    line = log.of(served.post("ExecuteStatement", request))
    assert summary(line) == ("ExecuteStatement", ["Two"], "OK")


def test_a_denied_statement_of_a_batch_is_logged(served, log):
    user, key = new_user(served)
    batch = {"Statements": [{"Statement": f"SELECT * FROM Two WHERE id = '{n}'"} for n in "ab"]}
    assert log.of(served.post("BatchExecuteStatement", batch)) is None
    for body in batch, json.dumps(batch).encode().ljust(100_000):
        line = log.of(served.post("BatchExecuteStatement", body, key))
        assert (line["tables"], line["denied_statements"], line["outcome"]) == (["Two"], 2, "OK")
    with served.db.connect(user=user) as connection:
        call(connection, "BatchExecuteStatement", batch)
    assert len(log.lines(via="sql", role=user, denied_statements=2)) == 1


def test_floods_are_counted_and_crowd_out_nothing_else(make_endpoint):
    endpoint = make_endpoint({"dynamo.log_requests_limit": 1, "dynamo.http_workers": 2})
    endpoint.call("CreateTable", table_request("One", {"id": "S"}))
    role, stranger = new_role(endpoint, "app"), new_user(endpoint)[1]
    floods = {
        "unauthenticated requests": lambda: endpoint.send(endpoint.unsigned("GetItem", GET)),
        "denied requests": lambda: endpoint.post("GetItem", GET, stranger),
        "failed changes": lambda: endpoint.post("DeleteTable", {"TableName": "Missing"}),
        "temporary credentials": lambda: assume(endpoint, role).response,
    }
    log = LogTail(endpoint.cluster)
    sent = {kind: [send() for _ in range(60)] for kind, send in floods.items()}
    assert log.of(endpoint.post("DeleteTable", {"TableName": "One"}))
    assert len(log.text) < 4 * 12_000

    def dropped(kind):
        return sum(map(int, re.findall(rf"dropped (\d+) lines about {kind}", log.text)))

    logged = {line["request_id"] for line in log.lines(via="http")}
    for kind, responses in sent.items():
        missing = sum(each.headers["x-amzn-RequestId"] not in logged for each in responses)
        assert 0 < missing < 50
        wait_until(lambda kind=kind, missing=missing: dropped(kind) == missing)


def test_csvlog_and_jsonlog(make_endpoint):
    settings = {"logging_collector": "on", "log_destination": "csvlog,jsonlog"}
    endpoint = make_endpoint(settings | {"log_filename": "all.log"})
    agent = 'a, "b" \\'
    endpoint.send(endpoint.unsigned("GetItem", GET, {"User-Agent": agent}))

    def text_of(name):
        path = endpoint.cluster.data / "log" / name
        wait_until(lambda: "MissingAuth" in path.read_text() and path.read_text().endswith("\n"))
        return path.read_text().splitlines(keepends=True)

    from_csv = [(row[23], row[13]) for row in csv.reader(text_of("all.csv"))]
    from_json = [(r["backend_type"], r["message"]) for r in map(json.loads, text_of("all.json"))]
    for messages in (from_csv, from_json):
        [message] = [text for who, text in messages if who == "dynamo http" and LABEL in text]
        assert json.loads(message.removeprefix(LABEL))["user_agent"] == agent
