"""Each generator makes one damaged request. To add one, write a function and mark it."""

import gzip
import json
import random
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace

from harness.damage import (
    REQUESTS,
    damage_request,
    damage_text,
    damaged_expression,
    damaged_statement,
)
from harness.endpoint import AccessKey, Endpoint, Request
from harness.wire import PIECE_BYTES, TOO_LONG_FOR_FAST_PATH


@dataclass(frozen=True)
class Case:
    """Bytes in place of a Request need not be HTTP, and so need get no reply."""

    request: Request | bytes
    may_succeed: bool = True


# One that has run its own case through SQL returns a word for the outcome.
Generator = Callable[[random.Random, Endpoint], Case | str]
GENERATORS: dict[str, Generator] = {}

JSON_PIECES = [
    *rb'{ } [ ] , : " \ \" \\ \u \u0000 \u0001 \u00e9 \ud83d \ude00 \ud83d\ude00 \u000'.split(),
    *b"- 0 1e400 1E-400 . e null true fals 99999999999999999999999999999999999999999".split(),
    *[b"\0", b"\1", b"\n", b"\xff", b"\xc3", b"\xf0\x9f\x98\x80", b"\xed\xa0\x80", b'{"L":[' * 40],
]
HTTP_PIECES = [
    *[b"\r\n", b"\n", b"\r", b"\r\n ", b"\0", b" ", b"\t", b":", b"?", b"%", b"%00", b"\xff"],
    *[b"-1", b"ffffffffffffffff", b"18446744073709551616", b"x" * 8000, b"\r\na:b" * 100],
    *[b"\r\nTransfer-Encoding: chunked", b"\r\nContent-Length: 1", b"\r\nExpect: 100-continue"],
    *[b"\r\nConnection: close", b'\r\nCookie: a="; b', b"\r\nContent-Encoding: gzip", b"HEAD"],
]
HEADER_WORDS = [
    *"/,;=[]:0\x01\xff\xc3",
    *["Credential=", "Signature=", "SignedHeaders=", "host", "x-amz-target", "aws4_request"],
    *["dynamodb", "gzip", ";q=", "99999999", "00000000T000000Z", "GMT", "-0000", "%s%n"],
    *[" ", "\t", "x" * 129, ";host" * 101, "Thu, 01 Jan 1970 00:00:00 "],
]

# An executor is given these headers.
PASSED_ON = {"Accept-Encoding": "gzip;q=1", "Content-Encoding": "identity"}


def generator(function: Generator) -> Generator:
    GENERATORS[function.__name__] = function
    return function


def damage_bytes(rng: random.Random, data: bytes, pieces: list[bytes]) -> bytes:
    for _ in range(rng.choice([1, 1, 2, 4])):
        at, source = rng.randint(0, len(data)), rng.randint(0, len(data))
        removed = rng.choice([0, 0, 0, 1, 1, 8, len(data)])
        added = rng.choice([rng.choice(pieces), rng.randbytes(1), data[source : source + 20], b""])
        data = data[:at] + added + data[at + removed :]
    return data


def sound_call(rng: random.Random) -> tuple[str, bytes]:
    operation, members = rng.choice(REQUESTS)
    return operation, json.dumps(members).encode()


@generator
def json_text(rng: random.Random, endpoint: Endpoint) -> Case:
    operation, body = sound_call(rng)
    return Case(endpoint.signed(operation, damage_bytes(rng, body, JSON_PIECES)))


@generator
def members(rng: random.Random, endpoint: Endpoint) -> Case:
    operation, request = rng.choice(REQUESTS)
    return Case(endpoint.signed(operation, damage_request(rng, request)))


@generator
def expression(rng: random.Random, endpoint: Endpoint) -> Case:
    return Case(endpoint.signed(*damaged_expression(rng)))


@generator
def statement(rng: random.Random, endpoint: Endpoint) -> Case:
    return Case(endpoint.signed(*damaged_statement(rng)))


@generator
def compression(rng: random.Random, endpoint: Endpoint) -> Case:
    operation, body = sound_call(rng)
    body = body.ljust(rng.choice([0, 1023, 1024, 70_000]))
    encoding = rng.choice(["gzip", "deflate"])
    packed = gzip.compress(body, mtime=0) if encoding == "gzip" else zlib.compress(body)
    headers = {"Content-Encoding": encoding, "Accept-Encoding": encoding}
    return Case(endpoint.signed(operation, damage_bytes(rng, packed, [packed]), headers))


@generator
def handover(rng: random.Random, endpoint: Endpoint) -> Case:
    """Too long for the fast path, and ending near the end of a piece on its way to an executor."""
    operation, request = rng.choice(REQUESTS)
    body = json.dumps(rng.choice([request, damage_request(rng, request)])).encode()
    if rng.random() < 0.2:
        body = damage_bytes(rng, body, JSON_PIECES)
    length = rng.choice([TOO_LONG_FOR_FAST_PATH, PIECE_BYTES, 2 * PIECE_BYTES]) - rng.randrange(200)
    body = rng.choice([body.ljust, body.rjust])(length)
    fields = {name: damage_text(rng, text, HEADER_WORDS) for name, text in PASSED_ON.items()}
    fields = {name: text for name, text in fields.items() if text.isascii() and rng.random() < 0.3}
    return Case(endpoint.signed(operation, body, fields))


@generator
def headers(rng: random.Random, endpoint: Endpoint) -> Case:
    """Mostly the Authorization header. No damage may make up for a wrong secret."""
    key = rng.choice([endpoint.key, AccessKey(endpoint.key.id, "wrong")])
    request = endpoint.signed("DescribeEndpoints", {}, key=key)
    fields = request.headers | {"Accept-Encoding": "gzip;q=1", "Origin": "http://localhost"}
    name = rng.choice(["Authorization", "Authorization", "X-Amz-Date", *fields])
    fields[name] = damage_text(rng, fields[name], HEADER_WORDS)[:4000]
    return Case(replace(request, headers=fields), may_succeed=key == endpoint.key)


@generator
def framing(rng: random.Random, endpoint: Endpoint) -> Case:
    request = endpoint.signed("ListTables", {})
    if rng.random() < 0.5:
        request.headers["Transfer-Encoding"] = "chunked"
        request.body = b"1\r\n{\r\n1\r\n}\r\n0\r\n\r\n"
    return Case(damage_bytes(rng, bytes(request) * rng.randint(1, 2), HTTP_PIECES))
