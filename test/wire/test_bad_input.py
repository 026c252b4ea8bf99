"""A caller's mistake gets a 4xx in DynamoDB's form."""

import contextlib
import json
import zlib

import pytest

from harness.endpoint import COMPRESSORS, HOST, Request
from harness.values import N, S
from harness.wire import WireTable, begin, finish, succeed

BODY_MAX = 16 * 1024 * 1024
TOO_LARGE = (413, "RequestEntityTooLarge")


def outcome(response):
    return response.status, response.error


@pytest.mark.parametrize(
    "body",
    [
        *[b"", b" ", b"{", b"{}}", b"{} {}", b'{"a"}', b'{"a":}', b'{"a":1,}', b"{a:1}", b"nul"],
        *[b'{"a":01}', b'{"a":NaN}', b'{"a":"\n"}', b'{"a":"\0"}', b"{}\0", b"\xef\xbb\xbf{}"],
        *[b'{"a":"\\', b'{"a":"\\x"}', b'{"a":"\\u12"}', b'{"a":"\\ud800"}', b'{"a":"\\udc00a"}'],
        *[b'{"a":"\xff"}', b'{"a":"\xc0\x80"}', b'{"a":"\xed\xa0\x80"}', b'{"a":"\xe2\x82'],
        *[b"[]", b'"text"', b"1"],
    ],
)
def test_malformed_body(endpoint, body):
    assert outcome(endpoint.post("ListTables", body)) == (400, "SerializationException")


@pytest.mark.parametrize(
    "members",
    [
        {"TableName": {}},
        {"TableName": ["Books"]},
        {"Item": []},
        {"Item": {"pk": "a"}},
        {"Item": {"pk": {"S": {}}}},
        {"Item": {"pk": {"L": {}}}},
        {"Item": {"pk": {"B": "!"}}},
        {"ExpressionAttributeNames": "#a"},
    ],
    ids=json.dumps,
)
def test_wrong_type(endpoint, members):
    response = endpoint.post("PutItem", {"TableName": "Books", "Item": {"pk": S("a")}} | members)
    assert outcome(response) == (400, "SerializationException")


@pytest.mark.parametrize(
    "target",
    [
        *["DynamoDB_20120810.Nothing", "DynamoDB_20120810.listtables", "DynamoDB_20120810."],
        *["DynamoDB_20111205.ListTables", "ListTables", "", "%s%n", "DynamoDB_20120810." * 200],
    ],
    ids=lambda target: target[:30],
)
def test_unknown_operation(endpoint, target):
    response = endpoint.send(endpoint.signed("", {}, {"X-Amz-Target": target}))
    assert outcome(response) == (400, "UnknownOperationException")


def test_other_methods_and_query_strings(endpoint):
    for method in ("PUT", "DELETE", "post"):
        response = endpoint.send(Request({"Host": HOST}, b"{}", method))
        assert outcome(response) == (404, "UnknownOperationException")
    request = endpoint.signed("ListTables", {})
    request.path = "/?Limit=1"
    assert outcome(endpoint.send(request)) == (400, "ValidationException")


DAMAGE = {
    "plain": lambda _: b"{}",
    "empty": lambda _: b"",
    "cut short": lambda packed: packed[:-1],
    "wrong checksum": lambda packed: packed[:-4] + bytes(4),
    "trailing junk": lambda packed: packed + b"junk",
    "no header or checksum": lambda _: zlib.compress(b"{}", wbits=-zlib.MAX_WBITS),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("encoding", COMPRESSORS)
def test_bad_compression(endpoint, encoding, damage):
    body = DAMAGE[damage](COMPRESSORS[encoding](b"{}"))
    response = endpoint.send(endpoint.signed("ListTables", body, {"Content-Encoding": encoding}))
    assert outcome(response) == (400, "SerializationException")
    assert response.message == f"The body is not valid {encoding}"


@pytest.mark.parametrize(
    ("claimed", "used"),
    [("gzip", "deflate"), ("deflate", "gzip"), ("br", "gzip"), ("gzip, deflate", "gzip")],
)
def test_wrong_encoding(endpoint, claimed, used):
    request = endpoint.signed("ListTables", COMPRESSORS[used](b"{}"), {"Content-Encoding": claimed})
    assert outcome(endpoint.send(request)) == (400, "SerializationException")


@pytest.mark.parametrize(("excess", "expected"), [(0, (200, None)), (1, TOO_LARGE)])
def test_body_limit(endpoint, excess, expected):
    body = b"{}".ljust(BODY_MAX + excess)
    request = endpoint.signed("ListTables", body)
    assert outcome(endpoint.send(request)) == expected

    request.headers["Transfer-Encoding"] = "chunked"
    request.body = b"%x\r\n%s\r\n0\r\n\r\n" % (len(body), body)
    assert outcome(endpoint.send(request)) == expected

    for encoding, compress in COMPRESSORS.items():
        request = endpoint.signed("ListTables", compress(body, 1), {"Content-Encoding": encoding})
        assert outcome(endpoint.send(request)) == expected


@pytest.mark.parametrize("expect", [{}, {"Expect": "100-continue"}])
def test_large_body_is_refused_before_it_is_sent(endpoint, expect):
    head = endpoint.unsigned("ListTables", b"", {"Content-Length": f"{2**40}"} | expect)
    assert outcome(finish(begin(endpoint, head))) == TOO_LARGE


@pytest.mark.parametrize("encoding", COMPRESSORS)
def test_body_that_would_inflate_to_gigabytes(endpoint, encoding):
    body = COMPRESSORS[encoding](b" " * 2**20) * 8000
    request = endpoint.signed("ListTables", body, {"Content-Encoding": encoding})
    assert outcome(endpoint.send(request)) == TOO_LARGE


@pytest.mark.parametrize("opening", [b"[", b'{"a":', b'{"L":['])
def test_deep_json(endpoint, opening):
    response = endpoint.post("PutItem", b'{"Item":{"a":' + opening * 1_000_000)
    assert outcome(response) == (400, "ValidationException")


def test_too_many_values(endpoint):
    response = endpoint.post("ListTables", b'{"a":[' + b"0," * 4_000_000 + b"0]}")
    assert "more than 4000000 values" in response.message


def test_deep_expression(endpoint, table_name):
    table = WireTable.create(endpoint, table_name)
    for text in ("(" * 4000, "NOT " * 1000 + "a", "size(" * 800, "a" + ".a" * 2000 + " = b"):
        response = endpoint.send(table.request("Scan", FilterExpression=text))
        assert outcome(response) == (400, "ValidationException")


@pytest.mark.parametrize(
    ("head", "status"),
    [
        (b"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: -1\r\n\r\n", 400),
        (b"POST / HTTP/1.1\r\nHost: a\r\nTransfer-Encoding: chunked\r\n\r\nxyz\r\n", 400),
        (b"POST / HTTP/1.1\r\nHost: a\r\nno colon\r\n\r\n", 400),
    ],
)
def test_broken_http(endpoint, head, status):
    assert endpoint.send(head).status == status


def test_unknown_transfer_encoding(endpoint):
    """Versions of libmicrohttpd differ in the status."""
    request = Request({"Host": HOST, "Transfer-Encoding": "gzip, chunked"})
    assert endpoint.send(request).status in (400, 501)


def test_space_after_the_transfer_encoding_gets_an_answer(endpoint):
    """Versions of libmicrohttpd differ in whether they take it for chunked."""
    head = f"GET / HTTP/1.1\r\nHost: {HOST}\r\nTransfer-Encoding: chunked \r\n\r\n"
    with endpoint.connect() as connection:
        connection.settimeout(10)
        assert endpoint.send(f"{head}0\r\n\r\n".encode(), connection).status in (200, 400)


def long_field(count):
    return {"X-Padding": "x" * count}


def many_fields(count):
    return {f"X{number}": "x" for number in range(count)}


def as_headers(request, fields):
    request.headers |= fields


def as_trailers(request, fields):
    trailers = "".join(f"{name}: {value}\r\n" for name, value in fields.items()).encode()
    request.headers["Transfer-Encoding"] = "chunked"
    request.body = b"%x\r\n%s\r\n0\r\n%s\r\n" % (len(request.body), request.body, trailers)


@pytest.mark.parametrize(
    ("add", "padding", "counts"),
    [
        (as_headers, long_field, range(13_000, 17_000, 40)),
        (as_headers, lambda count: {"Cookie": "a=" + "x" * count}, range(6000, 9000, 20)),
        (as_headers, many_fields, range(150, 250)),
        (as_trailers, long_field, range(13_000, 17_000, 40)),
        (as_trailers, many_fields, range(50, 250)),
    ],
    ids=["long header", "long cookie", "many headers", "long trailer", "many trailers"],
)
def test_head_too_large_to_answer_has_no_effect(endpoint, table_name, add, padding, counts):
    table = WireTable.create(endpoint, table_name)
    statuses = []
    for count in counts:
        request = table.increment("a")
        add(request, padding(count))
        with contextlib.suppress(ConnectionError):
            statuses.append(endpoint.send(request).status)
    assert set(statuses) == {200, 431}
    assert succeed(endpoint, table.get("a"))["Item"]["n"] == N(statuses.count(200))


def test_request_cut_short_has_no_effect(endpoint, table_name):
    table = WireTable.create(endpoint, table_name)
    request = table.put("a")
    request.headers["Content-Length"] = str(len(request.body) + 1)
    begin(endpoint, request).close()
    assert succeed(endpoint, table.get("a")) == {}
