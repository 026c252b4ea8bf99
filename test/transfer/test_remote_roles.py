"""User mappings that assume a role, from a mock STS or our own. test_remote.py has the S3 cases."""

import itertools
import os
import time

import psycopg
import pytest

from harness import wait_until
from harness.database import rows
from harness.dumps import dump, restore
from harness.endpoint import REGION, AccessKey
from harness.errors import refused
from harness.migration import compare, cut_over, items_here, migrate, refusal, shown
from harness.migration_source import running_source
from harness.remote import Reply, create_server, running_proxy
from harness.remote_sts import MockSts, is_for_sts, xml_error
from harness.renewal import key_id_of
from harness.sts import new_role, new_user, role_arn, running_issuer
from harness.tables import Table, create_table, table_request
from harness.values import S

REFUSED = "HV000"
UNREACHABLE = "08006"
DENIED = "42501"
ARN = "arn:aws:iam::123456789012:role/path/mover"
KEY = AccessKey("AKIAOWN", "own-secret")
TOKEN = "eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiJwb2QifQ.c2lnbmF0dXJlLW9mLXRoZS1pc3N1ZXI"
MAPPING = "USER MAPPING FOR postgres SERVER source"


@pytest.fixture
def db(module_db):
    yield module_db
    module_db.sql("SELECT dynamo_cancel_job(job_id) FROM dynamo_jobs WHERE status = 'RUNNING'")
    module_db.sql("DROP SERVER IF EXISTS source, s3 CASCADE")


@pytest.fixture(scope="module")
def source(module_db):
    """Its table Empty is equal to the one here."""
    create_table(module_db, "Empty", {"id": "S"})
    with running_source() as source:
        source.create("Empty")
        yield source


@pytest.fixture
def sts():
    return MockSts()


@pytest.fixture
def proxy(db, source, sts):
    with running_proxy(source.url) as proxy:
        proxy.intercept = sts
        create_server(db, "source", proxy.url, KEY, max_attempts="3")
        db.sql(f"ALTER {MAPPING} OPTIONS (ADD role_arn '{ARN}')")
        yield proxy


@pytest.fixture
def token_file(db, proxy, folder):
    """The mapping is for PUBLIC."""
    path = folder / "token"
    path.write_text(TOKEN)
    db.sql(f"""
        DROP {MAPPING};
        CREATE USER MAPPING FOR PUBLIC SERVER source
            OPTIONS (role_arn '{ARN}', web_identity_token_file '{path}')
    """)
    return path


@pytest.fixture
def user(db, proxy, table_name):
    """The connection of an ordinary role that may use the server, and create others."""
    role = f"mover_{table_name.lower()}"
    db.sql(f"""
        CREATE ROLE {role} LOGIN;
        GRANT SELECT ON dynamo."Empty" TO {role};
        GRANT USAGE ON FOREIGN DATA WRAPPER dynamo TO {role};
        GRANT USAGE ON FOREIGN SERVER source TO {role}
    """)
    return db.connect(user=role)


def use(db):
    assert compare(db, "Empty") == []


def use_until(db, condition):
    wait_until(lambda: use(db) or condition(), interval=0.02)


def log_of(db):
    return db.cluster.log.read_text(errors="replace")


OWN = "access_key_id 'a', secret_access_key 'b'"
ROLE = f"role_arn '{ARN}'"
FILE = "web_identity_token_file '/token'"


@pytest.mark.parametrize(
    ("options", "text"),
    [
        (ROLE, '"access_key_id" is required'),
        (FILE, 'requires option "role_arn"'),
        (f"{OWN}, external_id 'abc'", 'requires option "role_arn"'),
        (f"{OWN}, {ROLE}, {FILE}", "cannot be used with"),
        (f"{ROLE}, {FILE}, external_id 'abc'", "cannot be used with"),
        (f"{OWN}, role_arn 'mover'", 'value for option "role_arn"'),
        (f"{OWN}, {ROLE}, role_session_name 'a&b'", 'value for option "role_session_name"'),
        (f"{OWN}, {ROLE}, duration_seconds '899'", 'value for option "duration_seconds"'),
        (f"{ROLE}, web_identity_token_file 'token'", "absolute path"),
    ],
)
def test_bad_options(db, options, text):
    place = "region 'r', endpoint 'http://127.0.0.1:1'"
    db.sql(f"CREATE SERVER source FOREIGN DATA WRAPPER dynamo OPTIONS ({place})")
    with pytest.raises(psycopg.Error, match=text):
        db.sql(f"CREATE {MAPPING} OPTIONS ({options})")


def test_a_role_is_assumed_once_until_the_options_change(db, sts, proxy):
    use(db)
    use(db)
    usual = {"Action": "AssumeRole", "Version": "2011-06-15", "RoleArn": ARN}
    assert sts.calls == [usual | {"RoleSessionName": "dynamo"}]
    first, *others = [request.headers["authorization"] for request in proxy.seen]
    assert f"={KEY.id}/" in first
    assert f"/{REGION}/sts/" in first
    assert all("=ASIA1/" in each for each in others)

    db.sql(f"""
        ALTER {MAPPING} OPTIONS
            (ADD role_session_name 'a+b', ADD external_id 'x:y=z', ADD duration_seconds '900')
    """)
    use(db)
    more = {"RoleSessionName": "a+b", "ExternalId": "x:y=z", "DurationSeconds": "900"}
    assert sts.calls[1:] == [usual | more]

    with running_proxy("") as apart:
        apart.intercept = sts
        db.sql(f"ALTER SERVER source OPTIONS (ADD sts_endpoint '{apart.url}/')")
        use(db)
        assert [is_for_sts(request) for request in apart.seen] == [True]


@pytest.mark.parametrize("skew", [-600, 600])
def test_credentials_are_renewed_in_time_whatever_the_clocks(db, sts, proxy, skew):
    sts.lifetime, sts.skew = 2.5, skew
    start = time.monotonic()
    use_until(db, lambda: len(sts.calls) == 2)
    assert time.monotonic() - start > 0.7
    assert sts.rejected == []


def test_credentials_that_seem_stale_at_once_are_used(db, sts, proxy):
    sts.lifetime, sts.skew, sts.sends_date = 60, -600, False
    use(db)
    use(db)
    assert len(sts.calls) == 1


def test_rejected_credentials_are_renewed_once(db, sts, proxy):
    use(db)
    sts.revoke()
    use(db)
    assert len(sts.rejected) > 1  # each segment's Scan
    assert len(sts.calls) == 2

    invalid = refusal("UnrecognizedClientException")
    proxy.intercept = lambda request: sts(request) or invalid
    with refused("UnrecognizedClientException", REFUSED):
        use(db)
    assert len(sts.calls) == 3


def test_good_credentials_outlast_a_failing_sts(db, sts, proxy):
    sts.lifetime, sts.sends_date = 3, False
    use(db)
    sts.fault = lambda _: Reply(503)
    use_until(db, lambda: len(sts.calls) > 1)
    assert f'could not assume role "{ARN}" again on server "source": HTTP status 503' in log_of(db)
    sts.revoke()
    with refused("could not assume role", UNREACHABLE):
        use(db)
    sts.fault = lambda _: None
    use(db)


def test_failures_of_sts(db, sts, proxy):
    unfit = sts.issue().body.replace(b"session/", b"session&#13;&#10;")
    for reply, text, sqlstate, attempts in [
        (xml_error(403, "AccessDenied", "not trusted"), "AccessDenied: not trusted", REFUSED, 1),
        (xml_error(400, "Throttling"), "Throttling", UNREACHABLE, 3),
        (xml_error(400, "IDPCommunicationError"), "IDPCommunicationError", UNREACHABLE, 3),
        (xml_error(400, "ExpiredTokenException"), "ExpiredTokenException", UNREACHABLE, 3),
        (Reply(200, b"cut", {"Content-Length": "9"}), "remaining", UNREACHABLE, 3),
        (Reply(200, b"<html>"), "no credentials", REFUSED, 1),
        (Reply(200, unfit), "no credentials", REFUSED, 1),
        (Reply(307, b"", {"Location": f"{proxy.url}/moved"}), "HTTP status 307", REFUSED, 1),
    ]:
        sts.calls.clear()
        sts.fault = lambda _, reply=reply: reply
        with refused(text, sqlstate):
            use(db)
        assert len(sts.calls) == attempts
    assert all(map(is_for_sts, proxy.seen))


def test_a_job_waits_for_sts_and_shows_no_secret(db, sts, source, token_file, table_name):
    table = source.create(table_name)
    job = migrate(db, table_name)
    sts.fault = lambda form: xml_error(500, "Oops", f"signed {form['WebIdentityToken'][-30:]}")
    sts.revoke()
    error = wait_until(lambda: shown(db, job, "error"))
    assert error.rstrip().endswith(f'assume role "{ARN}" on server "source": Oops: signed')
    table.put("late")
    sts.fault = lambda _: None
    assert cut_over(db, job).status == "COMPLETED"
    assert items_here(db, table_name) == table.items
    assert TOKEN[-20:] not in log_of(db)


def test_a_session_token_is_never_shown(db, sts, proxy):
    def echo(request):
        message = f"bad {request.headers['x-amz-security-token']}"
        return Reply(400, f'{{"__type": "Oops", "message": "{message}"}}'.encode())

    proxy.intercept = lambda request: sts(request) or echo(request)
    with pytest.raises(psycopg.Error, match="Oops: bad ?$"):
        use(db)


def test_the_token_file_is_read_at_each_renewal(db, sts, proxy, token_file):
    for text in [TOKEN, f"\ufeff{TOKEN}2\r\n", f"{TOKEN}+3=\n"]:
        token_file.write_text(text, encoding="utf-8")
        sts.revoke()
        use(db)
    assert [call["WebIdentityToken"] for call in sts.calls] == [TOKEN, f"{TOKEN}2", f"{TOKEN}+3="]
    assert {call["Action"] for call in sts.calls} == {"AssumeRoleWithWebIdentity"}
    assert all(is_for_sts(each) != ("authorization" in each.headers) for each in proxy.seen)


def test_unusable_token_files(db, proxy, token_file):
    for make, text, sqlstate in [
        (lambda: token_file.write_text("\n"), "it is empty", UNREACHABLE),
        (lambda: token_file.write_text("hush\nhush"), "must hold one token", REFUSED),
        (lambda: token_file.write_text("hush" * 6000), "too large", REFUSED),
        (token_file.unlink, "No such file", REFUSED),
        (lambda: os.mkfifo(token_file), "not a regular file", REFUSED),
    ]:
        make()
        with refused(text, sqlstate):
            use(db)
    assert proxy.seen == []
    assert "hushhush" not in log_of(db)


def test_only_a_superuser_names_a_token_file_or_its_role(db, sts, token_file, user):
    own = "USER MAPPING FOR CURRENT_USER SERVER source"
    options = f"OPTIONS ({ROLE}, web_identity_token_file '{token_file}')"
    assert rows(user, "SELECT * FROM dynamo_compare('Empty', 'source')") == []  # as PUBLIC
    with refused("only a superuser", DENIED):
        rows(user, f"CREATE {own} {options}")

    db.sql(f"CREATE USER MAPPING FOR {user.info.user} SERVER source {options}")
    for change in ["SET role_arn 'arn:other'", "SET web_identity_token_file '/other'"]:
        with refused("only a superuser", DENIED):
            rows(user, f"ALTER {own} OPTIONS ({change})")
    assert rows(user, "SELECT * FROM dynamo_compare('Empty', 'source')") == []
    assert len(sts.calls) == 2  # one for each mapping


def test_only_a_superuser_chooses_where_a_token_file_goes(db, proxy, token_file, user):
    role = user.info.user
    create_server(db, "s3", proxy.url, KEY)
    db.sql(f"ALTER SERVER s3 OWNER TO {role}")
    for statement in [
        f"ALTER SERVER source OWNER TO {role}",
        f"CREATE USER MAPPING FOR PUBLIC SERVER s3 OPTIONS ({ROLE}, {FILE})",
        f"""ALTER USER MAPPING FOR postgres SERVER s3
            OPTIONS (DROP access_key_id, DROP secret_access_key, ADD {ROLE}, ADD {FILE})""",
    ]:
        with refused("must be owned by a superuser", DENIED):
            db.sql(statement)

    db.sql(f"ALTER ROLE {role} SUPERUSER; ALTER SERVER source OWNER TO {role}")
    with refused("must be owned by a superuser", DENIED):
        db.sql(f"CREATE ROLE {role}_heir; REASSIGN OWNED BY {role} TO {role}_heir")
    db.sql(f"ALTER ROLE {role} NOSUPERUSER")
    with refused("must be owned by a superuser", DENIED):
        rows(user, f"ALTER SERVER source OPTIONS (ADD sts_endpoint '{proxy.url}')")
    with refused("must be owned by a superuser", DENIED):
        use(db)
    assert proxy.seen == []
    db.sql("ALTER SERVER source OWNER TO postgres")
    use(db)


def test_a_token_file_survives_a_dump(db, empty_db, sts, token_file, tmp_path):
    restore(empty_db, dump(db, tmp_path / "dump"))
    use(empty_db)
    assert [call["WebIdentityToken"] for call in sts.calls] == [TOKEN]


@pytest.mark.parametrize("way", ["key", "token file"])
def test_a_migration_outlasts_its_credentials(db, make_endpoint, folder, table_name, way):
    endpoint = make_endpoint({"dynamo.max_session_duration": "2s"})
    stream = {"StreamEnabled": True, "StreamViewType": "NEW_IMAGE"}
    endpoint.call("CreateTable", table_request(table_name, {"id": "S"}, StreamSpecification=stream))
    table = Table(endpoint.db.connection, table_name, ("id",))
    table.put({"id": S("before")})
    member, key = new_user(endpoint)
    role = new_role(endpoint, member)
    endpoint.db.sql(f'GRANT SELECT ON dynamo."{table_name}" TO {role}')
    endpoint.db.sql("SELECT dynamo_grant_stream(%s, %s)", table_name, role)
    numbers = itertools.count()

    def write_and_rotate():
        number = f"{next(numbers)}"
        table.put({"id": S(number)})
        (folder / "rotated").write_text(issuer.token(jti=number))
        (folder / "rotated").replace(folder / "token")

    def expired_keys():
        """Asks the endpoint, by sending a request with each key again."""
        reads = {key_id_of(each): each for each in list(proxy.seen) if not is_for_sts(each)}
        return [endpoint.send(each).error for each in reads.values()].count("ExpiredTokenException")

    with running_proxy(endpoint.url) as proxy, running_issuer() as issuer:
        create_server(db, "source", proxy.url, key)
        db.sql(f"ALTER {MAPPING} OPTIONS (ADD role_arn '{role_arn(role)}')")
        if way == "token file":
            issuer.trust(endpoint, role)
            db.sql(f"""
                ALTER {MAPPING} OPTIONS (DROP access_key_id, DROP secret_access_key,
                                         ADD web_identity_token_file '{folder}/token')
            """)
        write_and_rotate()
        job = migrate(db, table_name)
        wait_until(lambda: write_and_rotate() or expired_keys() >= 3, interval=0.1)
        assert shown(db, job, "error") is None
        assert cut_over(db, job).status == "COMPLETED"
        assert compare(db, table_name) == []
    assert len(items_here(db, table_name)) == 1 + next(numbers)
