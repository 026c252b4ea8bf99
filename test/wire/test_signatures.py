"""Signature Version 4, against botocore's signer."""

import datetime
import email.utils
from unittest import mock

import pytest

from harness.endpoint import AccessKey

INCOMPLETE = "IncompleteSignatureException"
INVALID = "InvalidSignatureException"
UNRECOGNIZED = "UnrecognizedClientException"


def assert_refused(endpoint, request, exception, text=""):
    response = endpoint.send(request)
    assert (response.status, response.error) == (400, exception)
    assert text in response.message


def test_missing(endpoint):
    request = endpoint.unsigned("ListTables", {})
    assert_refused(endpoint, request, "MissingAuthenticationTokenException")


def test_nothing_is_revealed_before_the_signature_is_checked(endpoint):
    wrong = AccessKey(endpoint.key.id, "wrong")
    for operation, body in [("Nothing", {}), ("GetItem", b"{"), ("Scan", {"TableName": "None"})]:
        assert_refused(endpoint, endpoint.signed(operation, body, key=wrong), INVALID)


@pytest.mark.parametrize("key_id", ["UNKNOWN", "a", "x" * 500, "a'--"], ids=lambda text: text[:9])
def test_unknown_key(endpoint, key_id):
    request = endpoint.signed("ListTables", {}, key=AccessKey(key_id, endpoint.key.secret))
    assert_refused(endpoint, request, UNRECOGNIZED, "security token included in the request")


def test_session_token(endpoint):
    request = endpoint.signed("ListTables", {}, {"X-Amz-Security-Token": "token"})
    assert_refused(endpoint, request, UNRECOGNIZED)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b'"Limit": 1', b'"Limit": 2'),
        (b"POST / ", b"POST /a "),
        (b".ListTables", b".DescribeLimits"),
        (b"Host: 127.0.0.1", b"Host: 127.0.0.2"),
        (b"X-Extra: a", b"X-Extra: b"),
        (b"X-Extra: a", b"X-Extra: a\r\nX-Extra: a"),
        (b"X-Extra: a", b"X-Other: a"),
        (b"X-Amz-Target:", b"X-Amz-Target: DynamoDB_20120810.DescribeLimits\r\nX-Amz-Target:"),
        (b"/us-east-1/", b"/us-east-2/"),
        (b"Signature=", b"Signature=0"),
    ],
)
def test_altered_after_signing(endpoint, old, new):
    request = bytes(endpoint.signed("ListTables", {"Limit": 1}, {"X-Extra": "a"}))
    assert endpoint.send(request).status == 200
    assert_refused(endpoint, request.replace(old, new), INVALID, "does not match")


def test_claimed_digest_does_not_stand_for_the_body(endpoint):
    request = endpoint.signed("ListTables", {}, {"X-Amz-Content-SHA256": "UNSIGNED-PAYLOAD"})
    assert_refused(endpoint, request, INVALID)


@pytest.mark.parametrize(
    ("old", "new", "exception", "text"),
    [
        (b"AWS4-HMAC-SHA256", b"Basic", INCOMPLETE, "algorithm"),
        (b"Credential=", b"Other=", INCOMPLETE, "'Credential'"),
        (b"SignedHeaders=", b"Other=", INCOMPLETE, "'SignedHeaders'"),
        (b"Signature=", b"Other=", INCOMPLETE, "'Signature'"),
        (b"/aws4_request", b"", INCOMPLETE, "5 slash-delimited"),
        (b"X-Amz-Date:", b"X-Other:", INCOMPLETE, "'X-Amz-Date' or a 'Date'"),
        (b"X-Amz-Date: 2", b"X-Amz-Date: x", INCOMPLETE, "ISO-8601"),
        (b";host", b"", INCOMPLETE, "'Host' must be"),
        (b";x-amz-target", b"", INCOMPLETE, "'X-Amz-Target' must be"),
        (b"/aws4_request", b"/aws5_request", INVALID, "terminator"),
        (b"/dynamodb/", b"/DynamoDB/", INVALID, "correct service"),
        (b"/dynamodb/", b"/<s3>/", INVALID, "correct service"),
        (b"/dynamodb/", b"/%s/" % (b"s" * 65), INVALID, "correct service"),
        (b"/dynamodb/", b"//", INVALID, "correct service"),
        (b"/us-east-1/", b"//", INVALID, "valid region"),
        (b"/us-east-1/", b"/%s/" % (b"r" * 200), INVALID, "valid region"),
        (b"/us-east-1/", b"0/us-east-1/", INVALID, "Date in Credential scope"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_malformed(endpoint, old, new, exception, text):
    request = bytes(endpoint.signed("ListTables", {})).replace(old, new)
    assert_refused(endpoint, request, exception, text)


def signed_in(endpoint, minutes):
    then = datetime.datetime.now(datetime.UTC) + datetime.timedelta(minutes=minutes)
    with mock.patch("botocore.auth.get_current_datetime", return_value=then):
        return endpoint.signed("ListTables", {})


def test_clock_skew(endpoint):
    assert endpoint.send(signed_in(endpoint, -14)).status == 200
    assert endpoint.send(signed_in(endpoint, 14)).status == 200
    assert_refused(endpoint, signed_in(endpoint, -16), INVALID, "Signature expired")
    assert_refused(endpoint, signed_in(endpoint, 16), INVALID, "Signature not yet current")


def test_refusal_tells_the_time(endpoint):
    """SDKs correct their clocks by it."""
    told = email.utils.parsedate_to_datetime(endpoint.send(signed_in(endpoint, 60)).headers["Date"])
    assert abs(told - datetime.datetime.now(datetime.UTC)) < datetime.timedelta(minutes=1)


def test_date_header(endpoint):
    request = endpoint.signed("ListTables", {}, {"Date": email.utils.formatdate()})
    assert "X-Amz-Date" not in request.headers
    assert endpoint.send(request).status == 200


def test_any_region_path_and_spacing(endpoint):
    request = endpoint.unsigned("ListTables", {}, {"X-Spaced": "a   b ,c\t \td\te ", "X-Empty": ""})
    with endpoint.connect() as connection:
        for region, request.path in [("local", "/"), ("eu-west-1", "/a%20b/c:d"), ("local", "/")]:
            assert endpoint.send(endpoint.sign(request, region=region), connection).status == 200


@pytest.mark.parametrize("path", ["//", "/a//b/", "/a/./b/../c", "/a/..", "/../a/../", "/a.b/..c"])
def test_path_is_signed_in_its_normal_form(endpoint, path):
    request = endpoint.unsigned("ListTables", {})
    request.path = path
    assert endpoint.send(endpoint.sign(request)).status == 200


def test_space_after_a_header_is_no_part_of_it(endpoint):
    request = endpoint.signed("ListTables", {})
    request.headers = {name: f"{value} \t" for name, value in request.headers.items()}
    assert endpoint.send(request).status == 200


def test_repeated_header_is_signed_as_one_list(endpoint):
    request = bytes(endpoint.signed("ListTables", {}, {"X-Extra": "b,a"}))
    assert endpoint.send(request.replace(b"b,a", b"b \r\nx-extra:  a")).status == 200
