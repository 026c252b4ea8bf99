"""Foreign servers, and the S3 client against a server that misbehaves."""

import json
import random
import ssl
import threading
import time

import psycopg
import pytest
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from harness import wait_until
from harness.certificates import write_certificate
from harness.database import rows
from harness.endpoint import REGION, AccessKey, Request
from harness.errors import refused
from harness.imports import md5
from harness.remote import Reply, create_server, running_proxy
from harness.remote_sts import MockSts, xml_error
from harness.tables import create_table
from harness.values import B, N

REFUSED = "HV000"
UNREACHABLE = "08006"
LOOPBACK = "endpoint 'http://127.0.0.1:1'"


@pytest.fixture
def table(db):
    return create_table(db, "Items", {"id": "N"})


@pytest.fixture
def proxy(db, s3, table):
    with running_proxy(s3.url) as proxy:
        create_server(db, "s3", proxy.url, s3.key, max_attempts="3")
        yield proxy


@pytest.fixture
def place(s3):
    return f"s3://{s3.bucket}/{s3.new_prefix()}"


def export(db, place):
    return db.value("SELECT details ->> 'folder' FROM dynamo_export('Items', %s)", place)


def load(db, place):
    return db.value("SELECT items FROM dynamo_import('Items', %s)", place)


def key_of(place):
    return place.split("/", 3)[3]


def objects_under(s3, place):
    listing = s3.client.list_objects_v2(Bucket=s3.bucket, Prefix=f"{key_of(place)}/")
    return [each["Key"] for each in listing.get("Contents", [])]


def uploads_under(s3, place):
    listing = s3.client.list_multipart_uploads(Bucket=s3.bucket)
    return [each for each in listing.get("Uploads", []) if key_of(place) + "/" in each["Key"]]


@pytest.mark.parametrize(
    "options",
    [
        LOOPBACK,
        f"{LOOPBACK}, region 'a.b/'",
        f"{LOOPBACK}, region 'r', timeout '0'",
        f"{LOOPBACK}, region 'r', ca_file 'relative.pem'",
        f"{LOOPBACK}, region 'r', max_attempts 'many'",
        f"{LOOPBACK}, region 'r', secret_access_key 'misplaced'",
        f"{LOOPBACK}, region 'r', sts_endpoint 'http://127.0.0.1:1/path'",
        "region 'r', endpoint 'ftp://127.0.0.1:1'",
        "region 'r', endpoint '127.0.0.1:1'",
        "region 'r', endpoint 'http://me:password@127.0.0.1:1'",
        "region 'r', endpoint 'http://127.0.0.1:1/path'",
    ],
)
def test_bad_server_options(module_db, options):
    with pytest.raises(psycopg.Error, match="option") as caught:
        module_db.sql(f"CREATE SERVER bad FOREIGN DATA WRAPPER dynamo OPTIONS ({options})")
    assert caught.value.sqlstate.startswith("HV")


def test_bad_mapping_keeps_its_secret_out_of_the_log(db):
    db.sql(f"CREATE SERVER s FOREIGN DATA WRAPPER dynamo OPTIONS (region 'r', {LOOPBACK})")
    for options in [
        "secret_access_key 'hush1'",
        "access_key_id 'a', secret 'hush2'",
        "access_key_id 'a', secret_access_key 'b', session_token 'hush3\r\nHeader: x'",
    ]:
        with pytest.raises(psycopg.Error, match="option"):
            db.sql(f"CREATE USER MAPPING FOR PUBLIC SERVER s OPTIONS ({options})")
    assert "hush" not in db.cluster.log.read_text(errors="replace")


def test_privileges(db, s3, proxy, place):
    db.sql('CREATE ROLE remote_user LOGIN; GRANT SELECT ON dynamo."Items" TO remote_user')
    user = db.connect(user="remote_user")
    statement = "SELECT items FROM dynamo_export('Items', %s)"
    with refused("foreign-data wrapper dynamo", "42501"):
        rows(user, f"CREATE SERVER mine FOREIGN DATA WRAPPER dynamo OPTIONS ({LOOPBACK})")
    with refused("foreign server s3", "42501"):
        rows(user, statement, place)
    db.sql("GRANT USAGE ON FOREIGN SERVER s3 TO remote_user")
    with refused("user mapping not found", "42704"):
        rows(user, statement, place)
    db.sql("CREATE FOREIGN DATA WRAPPER other; CREATE SERVER other FOREIGN DATA WRAPPER other")
    with refused("does not use", "42809"):
        db.sql("SELECT dynamo_export('Items', %s, server => 'other')", place)
    assert proxy.seen == []


def test_wrong_secret_is_not_tried_again(db, s3, proxy, place):
    create_server(db, "wrong", proxy.url, AccessKey(s3.key.id, "wrong"))
    with refused("SignatureDoesNotMatch", REFUSED):
        db.sql("SELECT dynamo_export('Items', %s, server => 'wrong')", place)
    assert len(proxy.seen) == 1


def test_session_token_is_signed_and_never_shown(db, proxy, place):
    db.sql("ALTER USER MAPPING FOR postgres SERVER s3 OPTIONS (ADD session_token 'TOKEN')")
    error = b"<Error><Code>ExpiredToken</Code><Message>&quot;Old&#34; TOKEN</Message></Error>"
    proxy.intercept = lambda _: Reply(400, error)
    with pytest.raises(psycopg.Error, match='ExpiredToken: "Old" ?$'):
        export(db, place)
    [request] = proxy.seen
    assert request.headers["x-amz-security-token"] == "TOKEN"
    assert ";x-amz-security-token" in request.headers["authorization"]


def test_failures(db, proxy, place):
    for reply, text, sqlstate, attempts in [
        (Reply(503, b"\xff busy"), "HTTP status 503", UNREACHABLE, 3),
        (Reply(200, b"cut", {"Content-Length": "9"}), "remaining", UNREACHABLE, 3),
        (Reply(307, b"", {"Location": f"{proxy.url}/moved"}), "HTTP status 307", REFUSED, 1),
        (Reply(200, bytes(9 << 20)), "too large", REFUSED, 1),
        (Reply(200), "no ETag", REFUSED, 1),
    ]:
        proxy.seen.clear()
        proxy.intercept = lambda _, reply=reply: reply
        with refused(text, sqlstate):
            export(db, place)
        assert len(proxy.seen) == attempts


def test_https_needs_a_trusted_certificate(db, s3, table, place, folder):
    write_certificate(folder)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "tls.crt", folder / "tls.key")
    with running_proxy(s3.url, tls) as proxy:
        create_server(db, "s3", proxy.url, s3.key)
        with refused("certificate", REFUSED):
            export(db, place)
        db.sql(f"ALTER SERVER s3 OPTIONS (ADD ca_file '{folder}/absent')")
        with refused("absent", REFUSED):
            export(db, place)
        assert proxy.seen == []

        # A session sees that the file has been mended.
        write_certificate(folder, "trusted")
        db.sql(f"ALTER SERVER s3 OPTIONS (SET ca_file '{folder}/trusted.crt')")
        with refused("certificate", REFUSED):
            export(db, place)
        (folder / "tls.crt").replace(folder / "trusted.crt")
        table.put({"id": N(1)})
        assert load(db, export(db, place)) == 1

        other_name = proxy.url.replace("127.0.0.1", "localhost")
        db.sql(f"ALTER SERVER s3 OPTIONS (SET endpoint '{other_name}')")
        with refused("localhost", REFUSED):
            export(db, place)


def test_a_refused_head_is_explained(db, s3, proxy, place):
    create_server(db, "wrong", proxy.url, AccessKey(s3.key.id, "wrong"))
    with refused("SignatureDoesNotMatch", REFUSED):
        db.sql("SELECT dynamo_import('Items', %s, server => 'wrong')", place)


def test_the_buckets_own_region_is_named(db, proxy, place):
    proxy.intercept = lambda _: Reply(301, b"", {"x-amz-bucket-region": "eu-north-1"})
    with pytest.raises(psycopg.Error, match="The bucket is in the region eu-north-1"):
        load(db, place)


def test_silent_server(db, proxy, place):
    released = threading.Event()
    proxy.intercept = lambda _: released.wait() and Reply(500)
    try:
        db.sql("SET statement_timeout = '200ms'")
        with refused("statement timeout", "57014"):
            export(db, place)
        db.sql("RESET statement_timeout; ALTER SERVER s3 OPTIONS (ADD timeout '50ms')")
        with refused("timed out", UNREACHABLE):
            export(db, place)
    finally:
        released.set()


def fill_two_parts(table):
    rng = random.Random(8)
    items = [{"id": N(i), "v": B(rng.randbytes(300_000))} for i in range(32)]
    table.load(items)
    return items


@pytest.mark.parametrize(
    ("function", "text"),
    [
        (None, "HTTP status 403"),
        ("pg_cancel_backend", "canceling statement"),
        ("pg_terminate_backend", "terminating connection"),
    ],
)
def test_an_interrupted_upload_is_aborted(db, s3, table, proxy, place, function, text):
    fill_two_parts(table)
    exporter = db.connect()
    pid = exporter.info.backend_pid

    def interrupt_second_part(request):
        if "partNumber=2" not in request.path:
            return None
        opened.extend(uploads_under(s3, place))
        if function is None:
            return Reply(403)
        db.sql(f"SELECT {function}(%s)", pid)
        return Reply(503)

    opened = []
    proxy.intercept = interrupt_second_part
    with pytest.raises(psycopg.Error, match=text):
        rows(exporter, "SELECT dynamo_export('Items', %s)", place)
    assert opened
    wait_until(lambda: not uploads_under(s3, place) and not objects_under(s3, place))


def test_a_failed_export_removes_its_objects(db, s3, proxy, place):
    export(db, place)
    earlier = objects_under(s3, place)

    def refuse(*methods):
        proxy.seen.clear()
        proxy.intercept = lambda request: (
            Reply(403) if request.method in methods and "summary.md5" in request.path else None
        )
        with refused("could not write", REFUSED):
            export(db, place)
        return [each.path.rsplit("/", 1)[1] for each in proxy.seen if each.method == "DELETE"]

    assert refuse("PUT")[:2] == ["manifest-summary.md5", "manifest-summary.json"]
    assert objects_under(s3, place) == earlier

    # A summary that stays must keep its files.
    assert refuse("PUT", "DELETE") == ["manifest-summary.md5"]


def test_parts_are_sent_and_fetched_again(db, s3, table, proxy, place):
    items = fill_two_parts(table)
    failed = set()

    def fail_once(request):
        identity = (request.method, request.path, request.headers.get("range"))
        if "/data/" not in request.path or identity in failed:
            return None
        failed.add(identity)
        if request.method == "GET":
            whole = proxy.forward(request)
            return Reply(whole.status, whole.body[:1000], whole.headers)
        return Reply(200 if request.method == "POST" else 500, b"<Error><Code>Oops</Code></Error>")

    proxy.intercept = fail_once
    folder = export(db, place)
    entry = json.loads(s3.get(f"{key_of(folder)}/manifest-files.json"))
    assert entry["etag"].endswith("-2")
    assert max(len(request.body) for request in proxy.seen) == 8 << 20
    puts = [request for request in proxy.seen if request.method == "PUT"]
    assert [put.headers["content-md5"] for put in puts] == [md5(put.body) for put in puts]
    assert all(request.method != "DELETE" for request in proxy.seen)

    db.sql('TRUNCATE dynamo."Items"')
    assert load(db, folder) == len(items)
    assert table.sorted(table.scan()) == items
    assert len({ranged for _, _, ranged in failed if ranged}) == 2


@pytest.fixture
def sts(db, s3, proxy):
    """The mapping assumes a role. SeaweedFS knows no sessions, so the proxy signs afresh."""

    def forward(request):
        unsigned = {"authorization", "x-amz-date", "x-amz-security-token"}
        headers = {k: v for k, v in request.headers.items() if k not in unsigned}
        signed = AWSRequest(request.method, proxy.url + request.path, headers, request.body)
        S3SigV4Auth(Credentials(s3.key.id, s3.key.secret), "s3", REGION).add_auth(signed)
        return plain(Request(dict(signed.headers), request.body, request.method, request.path))

    plain, proxy.forward = proxy.forward, forward
    db.sql("ALTER USER MAPPING FOR postgres SERVER s3 OPTIONS (ADD role_arn 'arn:mover')")
    return MockSts()


def test_every_request_renews_rejected_credentials(db, table, proxy, sts, place):
    def allow_once(request):
        reply = sts(request)
        if reply is None:
            sts.revoke()
        return reply

    items = fill_two_parts(table)
    proxy.intercept = allow_once
    assert load(db, export(db, place)) == len(items)
    assert {request.method for request in sts.rejected} == {"GET", "HEAD", "POST", "PUT"}
    assert any("partNumber=2" in request.path for request in sts.rejected)


def test_a_failed_export_tidies_up_after_its_credentials_expired(db, s3, table, proxy, sts, place):
    def fail_late(request):
        if "partNumber=2" not in request.path:
            return sts(request)
        wait_until(lambda: time.time() > max(sts.expiries.values()))
        sts.lifetime = 60
        return xml_error(403, "AccessDenied")

    fill_two_parts(table)
    sts.lifetime = 1
    proxy.intercept = fail_late
    with refused("AccessDenied", REFUSED):
        export(db, place)
    assert not uploads_under(s3, place)
    assert not objects_under(s3, place)


def test_object_replaced_while_it_is_read(db, s3, proxy, place):
    key = f"{key_of(place)}/items.json"
    s3.put(key, b'{"id": {"N": "1"}}')

    def replace(request):
        if request.method == "GET" and "range" in request.headers:
            s3.put(key, json.dumps({"id": N(len(proxy.seen) % 7 + 2)}).encode())

    proxy.intercept = replace
    with refused("PreconditionFailed", REFUSED):
        load(db, f"{place}/items.json")


def test_listing_follows_pages(db, s3, proxy, place):
    names = ["a&b.json", "c d+e.json", "é.json"]
    for number, name in enumerate(names):
        s3.put(f"{key_of(place)}/{name}", json.dumps({"id": N(number)}).encode())

    def one_key_a_page(request):
        if "list-type=2" not in request.path:
            return None
        index = request.path.count("%2B")  # in the token
        key = f"{key_of(place)}/{names[index]}".replace("&", "&amp;")
        more = index + 1 < len(names)
        return Reply(
            200,
            f"<ListBucketResult><Contents><Key>{key}</Key></Contents>"
            f"<IsTruncated>{json.dumps(more)}</IsTruncated>"
            f"<NextContinuationToken>{'+' * (index + 1)}</NextContinuationToken>"
            "</ListBucketResult>".encode(),
        )

    assert load(db, place) == 3
    proxy.intercept = one_key_a_page
    assert load(db, place) == 3
    assert any("continuation-token=%2B%2B&" in request.path for request in proxy.seen)
