"""HTTP as DynamoDB's clients speak it."""

import json
import re
import socket
import zlib

import pytest

from harness.endpoint import COMPRESSORS, HOST, Request, Response
from harness.values import S
from harness.wire import WireTable, begin, configured, finish, is_closed, succeed

ORIGIN = "https://app.example"


@pytest.fixture
def table(endpoint, table_name):
    return WireTable.create(endpoint, table_name)


def test_one_connection_serves_successes_and_errors(endpoint, table):
    with endpoint.connect() as connection:
        for pk in "abc":
            assert succeed(endpoint, table.put(pk), connection) == {}
            assert endpoint.send(table.get(""), connection).error == "ValidationException"
            assert endpoint.send(endpoint.unsigned("ListTables", {}), connection).status == 400
            assert succeed(endpoint, table.get(pk), connection) == {"Item": {"pk": S(pk)}}


def test_pipelined_requests_are_answered_in_order(endpoint, table):
    last = table.get("a")
    last.headers["Connection"] = "close"
    requests = [table.increment("a"), table.get("a"), table.increment("a"), last]
    with endpoint.connect() as connection, connection.makefile("rb") as replies:
        connection.sendall(b"".join(map(bytes, requests)))
        text = replies.read()
    assert text.count(b"HTTP/1.1 200") == 4
    assert re.findall(rb'"N":"(\d+)"', text) == [b"1", b"2"]


@pytest.mark.parametrize("size", [1, 7, 100_000])
def test_chunked_body(endpoint, table, size):
    value = S("é" * (size + 50))
    request = table.put("a", v=value)
    chunks = [request.body[at : at + size] for at in range(0, len(request.body), size)]
    request.headers["Transfer-Encoding"] = "chunked"
    request.body = b"".join(b"%x\r\n%s\r\n" % (len(chunk), chunk) for chunk in [*chunks, b""])
    with endpoint.connect() as connection:
        succeed(endpoint, request, connection)
        assert succeed(endpoint, table.get("a"), connection)["Item"]["v"] == value


def test_chunked_body_that_arrives_a_byte_at_a_time(endpoint):
    request = endpoint.signed("ListTables", {})
    request.headers["Transfer-Encoding"] = "chunked"
    request.body = b""
    with endpoint.connect() as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.sendall(bytes(request))
        for byte in b"1\r\n{\r\n1;name=value\r\n}\r\n0\r\nTrailer: x\r\n\r\n":
            connection.sendall(bytes([byte]))
            assert endpoint.is_healthy()  # which gives the worker time to read it
        assert "TableNames" in Response.read(connection).json


def test_expect_continue(endpoint, table):
    request = table.put("a")
    request.headers["Expect"] = "100-continue"
    with endpoint.connect() as connection:
        connection.sendall(bytes(request).removesuffix(request.body))
        assert connection.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
        assert endpoint.send(request.body, connection).status == 200
    assert "Item" in succeed(endpoint, table.get("a"))


def test_client_that_has_stopped_sending_gets_its_reply(endpoint, table):
    connection = begin(endpoint, table.put("a"))
    connection.shutdown(socket.SHUT_WR)
    assert finish(connection).status == 200


@pytest.mark.parametrize("members", [1, 2])
@pytest.mark.parametrize("encoding", COMPRESSORS)
def test_compressed_request(endpoint, table, encoding, members):
    item = {"pk": S("a"), "v": S("x" * 300_000)}
    text = json.dumps({"TableName": table.name, "Item": item}).encode()
    body = b"".join(map(COMPRESSORS[encoding], [text] if members == 1 else [text[:9], text[9:]]))
    succeed(endpoint, endpoint.signed("PutItem", body, {"Content-Encoding": encoding.title()}))
    assert succeed(endpoint, table.get("a")) == {"Item": item}


@pytest.mark.parametrize(
    ("accepted", "size", "encoding"),
    [
        ("gzip", 5000, "gzip"),
        ("br, GZIP;q=0.5", 5000, "gzip"),
        ("gzip", 10, None),
        ("gzip;q=0", 5000, None),
        ("identity", 5000, None),
        ("deflate", 5000, "deflate"),
        ("deflate", 10, None),
        ("deflate, gzip", 5000, "gzip"),
        ("gzip;q=0.5, Deflate", 5000, "deflate"),
        ("gzip;q=0, deflate;q=0.1", 5000, "deflate"),
        ("deflate;q=0", 5000, None),
        ("deflate;q=nan", 5000, None),
    ],
)
def test_compressed_reply(endpoint, table, accepted, size, encoding):
    succeed(endpoint, table.put("a", v=S("x" * size)))
    request = table.get("a")
    request.headers["Accept-Encoding"] = accepted
    response = endpoint.send(request)
    assert response.headers["Content-Encoding"] == encoding
    assert response.json["Item"]["v"] == S("x" * size)
    assert int(response.headers["x-amz-crc32"]) == zlib.crc32(response.body)


@pytest.mark.parametrize("encoding", COMPRESSORS)
def test_compressed_reply_from_an_executor(endpoint, table, encoding):
    """A Scan never runs in the worker that sends the reply."""
    succeed(endpoint, table.put("a", v=S("x" * 5000)))
    body = COMPRESSORS[encoding](json.dumps({"TableName": table.name}).encode())
    headers = {"Content-Encoding": encoding, "Accept-Encoding": encoding}
    response = endpoint.send(endpoint.signed("Scan", body, headers))
    assert (response.headers["Content-Encoding"], response.json["Count"]) == (encoding, 1)
    assert int(response.headers["x-amz-crc32"]) == zlib.crc32(response.body)


def test_every_reply_has_a_checksum_and_its_own_id(endpoint, table):
    calls = [table.put("a"), table.get("a"), table.get(""), endpoint.unsigned("Scan", {})]
    others = [Request({"Host": HOST}, method=method) for method in ("GET", "PUT", "OPTIONS")]
    responses = [endpoint.send(request) for request in calls + others]
    for response in responses:
        assert int(response.headers["x-amz-crc32"]) == zlib.crc32(response.body)
        assert re.fullmatch("[0-9A-Z]{52}", response.headers["x-amzn-RequestId"])
    assert len({response.headers["x-amzn-RequestId"] for response in responses}) == len(responses)
    for response in responses[: len(calls)]:
        assert response.headers["Content-Type"] == "application/x-amz-json-1.0"


def test_health_check(endpoint):
    response = endpoint.send(Request({"Host": HOST}, method="GET"))
    assert (response.status, response.body) == (200, b"healthy: dynamodb.us-east-1\n")
    assert endpoint.send(Request({"Host": HOST}, method="GET", path="/other")).status == 404


def test_http_1_0(endpoint):
    request = bytes(endpoint.signed("ListTables", {})).replace(b"HTTP/1.1", b"HTTP/1.0")
    with endpoint.connect() as connection:
        assert endpoint.send(request, connection).status == 200
        assert is_closed(connection, 10)


def test_describe_endpoints_and_limits(endpoint):
    client = endpoint.client()
    assert client.describe_endpoints()["Endpoints"] == [
        {"Address": f"{HOST}:{endpoint.port}", "CachePeriodInMinutes": 1440}
    ]
    limits = client.describe_limits()
    for kind in ("Read", "Write"):
        assert limits[f"AccountMax{kind}CapacityUnits"] == 80_000
        assert limits[f"TableMax{kind}CapacityUnits"] == 40_000


def preflight(endpoint, origin):
    headers = {
        "Host": HOST,
        "Origin": origin,
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization,x-amz-target",
    }
    return endpoint.send(Request(headers, method="OPTIONS"))


def assert_origin_is_refused(endpoint, origin):
    refused = preflight(endpoint, origin)
    called = endpoint.send(endpoint.signed("ListTables", {}, {"Origin": origin}))
    assert refused.status == 403
    assert not [name for name in [*refused.headers, *called.headers] if "Access-Control" in name]


def test_cors_is_only_for_listed_origins(endpoint):
    assert_origin_is_refused(endpoint, ORIGIN)
    with configured(endpoint, {"dynamo.http_cors_origins": f"http://localhost:3000, {ORIGIN}"}):
        allowed = preflight(endpoint, ORIGIN)
        assert allowed.status == 200
        assert allowed.headers["Access-Control-Allow-Origin"] == ORIGIN
        assert allowed.headers["Access-Control-Allow-Headers"] == "authorization,x-amz-target"

        failed = endpoint.send(endpoint.signed("GetItem", {}, {"Origin": ORIGIN}))
        assert failed.headers["Access-Control-Allow-Origin"] == ORIGIN
        assert "x-amz-crc32" in failed.headers["Access-Control-Expose-Headers"]

        for origin in (ORIGIN + ".example", ORIGIN[:-1], "http://localhost", "null", "*"):
            assert_origin_is_refused(endpoint, origin)
