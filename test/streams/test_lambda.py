"""Subscriptions that call Lambda's Invoke API through a foreign server."""

import json
import threading

import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from harness import wait_until
from harness.database import rows
from harness.endpoint import REGION, AccessKey
from harness.errors import refused
from harness.remote import Reply, create_server
from harness.remote_sts import MockSts, is_for_sts
from streams.subscribers import (
    alter,
    dead_letters,
    keys_in,
    new_reader,
    put,
    settle,
    shown,
    subscribe,
)

KEY = AccessKey("AKIDLAMBDA", "lambda-secret")
ARN = f"arn:aws:lambda:{REGION}:123456789012:function:ship:$LATEST"
FROM_LAMBDA = {"X-Amz-Executed-Version": "$LATEST"}
THROWN = b'{"errorType": "Error", "errorMessage": "no stock"}'


@pytest.fixture
def service(db, orders, receiver):
    create_server(db, "aws", receiver.url, KEY)
    return receiver


def invoke(db, name="ship", **arguments):
    subscribe(db, server="aws", **{"lambda": name}, **arguments)


def botocore_signature(request, url):
    names = request.headers["authorization"].split("SignedHeaders=")[1].split(",")[0].split(";")
    headers = {name.lower(): value for name, value in request.headers.items()}
    same = AWSRequest("POST", url + request.path, {n: headers[n] for n in names}, request.body)
    same.context["timestamp"] = headers["x-amz-date"]
    signer = SigV4Auth(Credentials(KEY.id, KEY.secret), "lambda", REGION)
    return signer.signature(signer.string_to_sign(same, signer.canonical_request(same)), same)


def test_the_call_is_signed(db, service):
    invoke(db, ARN)
    put(db, "a")
    settle(db)
    [request] = service.seen
    encoded = ARN.replace(":", "%3A").replace("$", "%24")
    assert (request.path, keys_in(request)) == (
        f"/2015-03-31/functions/{encoded}/invocations",
        ["a"],
    )
    assert request.headers["authorization"].endswith(botocore_signature(request, service.url))
    with refused("in the region mars-1"):
        alter(db, **{"lambda": ARN.replace(REGION, "mars-1")})


def test_replies(db, service):
    """Each record is named for the reply that it gets."""
    replies = {
        "result": Reply(200, b"null"),
        "result like an error": Reply(200, THROWN, FROM_LAMBDA),
        "no result": Reply(200, b"", FROM_LAMBDA),
        "failed: on Lambda": Reply(
            200, THROWN, FROM_LAMBDA | {"X-Amz-Function-Error": "Unhandled"}
        ),
        "failed: thrown in the emulator": Reply(200, THROWN),
        "failed: timeout in the emulator": Reply(200, b"Task timed out after 3.00 seconds"),
        "failed: exit in the emulator": Reply(502, b'{"errorType": "Runtime.ExitError"}'),
        "failed: timeout in SAM": Reply(200),
        "failed: too large": Reply(413),
    }
    service.intercept = lambda request: replies[keys_in(request)[0]]
    invoke(db, batch_size=1, max_attempts=1)
    put(db, replies)
    settle(db)
    assert dead_letters(db) == sorted((key, 1) for key in replies if key.startswith("failed"))


def test_refusals_use_up_no_attempts(db, service):
    throttled = {"x-amzn-ErrorType": "TooManyRequestsException:http://internal/"}
    replies = [
        Reply(400),
        Reply(502, b'{"Type": "User", "Message": "no key"}'),
        Reply(429, json.dumps({"message": "Rate Exceeded."}).encode(), throttled),
        Reply(200, b"null"),
    ]
    service.intercept = lambda _: replies.pop(0)
    invoke(db, max_attempts=1)
    put(db, "a")
    wait_until(lambda: shown(db, "delivered_at"))
    assert (replies, dead_letters(db)) == ([], [])
    assert shown(db, "last_error").endswith('"aws": TooManyRequestsException: Rate Exceeded.')


def test_the_role_needs_the_server_at_each_batch(db, orders, receiver):
    role, reader = new_reader(db)
    create_server(db, "aws", receiver.url, KEY, role)
    request = "SELECT dynamo_subscribe('Orders', 'keep', lambda => 'ship', server => 'aws')"
    with refused("permission denied", "42501"):
        rows(new_reader(db)[1], request)
    rows(reader, request)
    put(db, "a")
    settle(db)
    db.sql(f"REVOKE USAGE ON FOREIGN SERVER aws FROM {role}")
    put(db, "b")
    with refused("permission denied", "38000"):
        settle(db)
    assert len(receiver.seen) == 1


def test_a_slow_sts_delays_no_other_subscriber(db, service):
    gate, sts = threading.Event(), MockSts()

    def answer(request):
        if is_for_sts(request):
            gate.wait(60)
            return sts(request)
        return Reply(200, b"null")

    service.intercept = answer
    role = "arn:aws:iam::123456789012:role/invoker"
    db.sql(f"ALTER USER MAPPING FOR postgres SERVER aws OPTIONS (ADD role_arn '{role}')")
    invoke(db)
    subscribe(db, "other", url=service.url)
    put(db, "a")
    wait_until(lambda: any(map(is_for_sts, service.seen)))
    put(db, "b")
    settle(db, "other")
    gate.set()
    settle(db)
    assert service.seen[-1].headers["x-amz-security-token"] in sts.expiries
