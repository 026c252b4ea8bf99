"""HTTPS, and replacing its certificate without a restart."""

import contextlib
import shutil
import socket
import ssl

import pytest

from harness import Database, wait_until
from harness.certificates import write_certificate
from harness.check import problems, wait_for_problem
from harness.endpoint import HOST, Endpoint, free_port
from harness.policies import attach, deny
from harness.values import S
from harness.wire import WireTable, configured, reload_settings, succeed

WORKERS = "SELECT pid FROM pg_stat_activity WHERE backend_type = 'dynamo http'"
NOT_RELOADED = "endpoint error: the TLS certificate could not be reloaded"
CERTIFICATE, KEY = "dynamo.http_tls_certificate", "dynamo.http_tls_key"


@pytest.fixture(scope="module")
def running(make_module_cluster):
    """glibc overwrites what this server frees, so that a stale session or pair crashes it."""
    cluster = make_module_cluster({"dynamo.http_port": free_port(), "dynamo.http_workers": 2})
    cluster.configure(write_certificate(cluster.data))
    cluster.server_environment = {**cluster.server_environment, "MALLOC_PERTURB_": "165"}
    cluster.restart()
    endpoint = Endpoint(cluster)
    with contextlib.closing(endpoint.db):
        yield endpoint


@pytest.fixture
def secure(running):
    """The endpoint, serving a sound pair of its own."""
    renew(running)
    return running


def served(endpoint):
    """The certificates of so many connections that each worker all but surely gets one."""
    context = ssl.create_default_context()
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    found = set()
    for _ in range(16):
        try:
            with context.wrap_socket(socket.create_connection((HOST, endpoint.port))) as connection:
                found.add(connection.getpeercert(binary_form=True))
        except OSError:
            found.add(None)
    return found


def in_file(endpoint, name="tls"):
    return {ssl.PEM_cert_to_DER_cert((endpoint.cluster.data / f"{name}.crt").read_text())}


def renew(endpoint, **life):
    write_certificate(endpoint.cluster.data, **life)
    reload_settings(endpoint)
    wait_until(lambda: served(endpoint) == in_file(endpoint))


def tls_problems(db):
    return [line for line in problems(db) if "TLS" in line]


@pytest.mark.filterwarnings("ignore:ssl.TLSVersion.TLSv1:DeprecationWarning")
def test_the_port_speaks_only_recent_tls(secure):
    table = WireTable.create(secure, "Secure")
    succeed(secure, table.put("a", v=S("x" * 300_000)))
    reply = secure.client().get_item(TableName="Secure", Key={"pk": S("a")})
    assert reply["Item"]["v"] == S("x" * 300_000)

    with socket.create_connection((HOST, secure.port)) as plain, pytest.raises(ConnectionError):
        secure.send(table.get("a"), plain)

    old = ssl.create_default_context(cafile=secure.cluster.data / "tls.crt")
    old.set_ciphers("DEFAULT:@SECLEVEL=0")
    old.minimum_version, old.maximum_version = ssl.TLSVersion.TLSv1, ssl.TLSVersion.TLSv1_1
    with socket.create_connection((HOST, secure.port)) as plain, pytest.raises(OSError):
        old.wrap_socket(plain, server_hostname=HOST)


def test_a_reload_replaces_the_certificate_and_keeps_connections(secure):
    request = secure.signed("ListTables", {})
    workers = set(secure.db.sql(WORKERS))
    trusting = ssl.create_default_context(cafile=secure.cluster.data / "tls.crt")
    with contextlib.ExitStack() as stack:
        # This one shakes hands only when its certificate has been replaced.
        late = stack.enter_context(socket.create_connection((HOST, secure.port)))
        served(secure)  # its worker accepts it before any of these
        connections = []
        for _ in range(3):
            connections.append(stack.enter_context(secure.connect()))
            renew(secure)
        connections.append(stack.enter_context(trusting.wrap_socket(late, server_hostname=HOST)))

        with configured(secure, write_certificate(secure.cluster.data, "other")):
            wait_until(lambda: served(secure) == in_file(secure, "other"))
            for connection in connections:
                succeed(secure, request, connection)
    assert set(secure.db.sql(WORKERS)) == workers
    assert tls_problems(secure.db) == []


def mismatch(folder):
    write_certificate(folder, "other")
    shutil.copyfile(folder / "other.key", folder / "tls.key")


@pytest.mark.parametrize(
    ("damage", "logged"),
    [
        (lambda folder: (folder / "tls.crt").unlink(), '"tls.crt": No such file'),
        (lambda folder: (folder / "tls.crt").write_text("junk"), "could not load TLS certificate"),
        (lambda folder: (folder / "tls.key").write_text("x" * 300_000), "larger than 256 kB"),
        (lambda folder: (folder / "tls.key").chmod(0o640), '"tls.key" has group or world access'),
        (mismatch, "do not match"),
    ],
    ids=["missing", "junk", "huge", "open", "mismatched"],
)
def test_a_bad_pair_is_logged_and_the_old_one_stays(secure, damage, logged):
    old = in_file(secure)
    start = len(secure.cluster.log.read_text())
    write_certificate(secure.cluster.data)
    damage(secure.cluster.data)
    reload_settings(secure)
    wait_until(lambda: secure.cluster.log.read_text()[start:].count("was not reloaded") == 2)
    assert logged in secure.cluster.log.read_text()[start:]
    assert served(secure) == old
    wait_for_problem(secure.db, NOT_RELOADED)


def test_workers_that_restart_keep_the_old_pair(secure):
    old = in_file(secure)
    mismatch(secure.cluster.data)
    reload_settings(secure)
    wait_for_problem(secure.db, NOT_RELOADED)

    workers = set(secure.db.sql(WORKERS))
    secure.db.sql(f"SELECT pg_terminate_backend(pid) FROM ({WORKERS}) w")
    wait_until(lambda: len(set(secure.db.sql(WORKERS)) - workers) == 2)
    wait_until(lambda: served(secure) == old)

    # No worker is there to get this signal.
    secure.db.sql(f"SELECT pg_terminate_backend(pid, 5000) FROM ({WORKERS}) w")
    renew(secure)
    assert tls_problems(secure.db) == []


def test_a_reload_does_not_turn_tls_off(secure):
    with configured(secure, {CERTIFICATE: "", KEY: ""}):
        wait_for_problem(secure.db, "endpoint warning: the TLS settings were emptied")
        assert served(secure) == in_file(secure)
        with contextlib.closing(Database(secure.cluster)) as fresh:
            fresh.sql("""SELECT set_config(name, 'on', false) FROM pg_settings
                         WHERE name IN ('force_parallel_mode', 'debug_parallel_query')""")
            assert fresh.value("SELECT current_setting(%s)", CERTIFICATE) == "tls.crt"
    assert f'"{CERTIFICATE}" cannot be emptied without restarting' in secure.cluster.log.read_text()
    wait_until(lambda: tls_problems(secure.db) == [])


def test_expiry_is_reported(secure):
    for days_old, days_left, expected in [
        (1, 5, []),
        (300, 20, []),
        (80, 10, ["endpoint warning: the TLS certificate expires"]),
        (91, -1, ["endpoint error: the TLS certificate expired"]),
    ]:
        renew(secure, days_old=days_old, days_left=days_left)
        assert [line.partition(" at ")[0] for line in tls_problems(secure.db)] == expected


def test_turning_tls_on_and_off_takes_a_restart(make_endpoint):
    endpoint = make_endpoint()
    cluster, db = endpoint.cluster, endpoint.db

    def restart():
        db.close()
        cluster.restart()

    for name, value in write_certificate(cluster.data).items():
        db.sql(f"ALTER SYSTEM SET {name} = '{value}'")
    reload_settings(endpoint)
    wait_for_problem(db, f"settings warning: a change of {CERTIFICATE} has not taken effect")
    assert db.value(f"SHOW {CERTIFICATE}") == "" and endpoint.is_healthy()

    (cluster.data / "tls.key").chmod(0o640)
    restart()
    wait_until(lambda: '"tls.key" has group or world access' in cluster.log.read_text())
    assert served(endpoint) == {None}
    (cluster.data / "tls.key").chmod(0o600)
    wait_until(lambda: served(endpoint) == in_file(endpoint))

    db.sql("ALTER SYSTEM RESET ALL")
    reload_settings(endpoint)
    wait_for_problem(db, "endpoint warning: the TLS settings were emptied")
    assert db.value(f"SHOW {CERTIFICATE}") == "tls.crt" and served(endpoint) == in_file(endpoint)
    restart()
    endpoint.wait_until_healthy()


def test_plain_http_beyond_loopback_is_reported(endpoint, make_cluster):
    """No machine has this address, which is kept for documentation, so nothing listens."""
    assert tls_problems(endpoint.db) == []
    cluster = make_cluster({"dynamo.http_port": free_port(), "dynamo.http_listen": "192.0.2.1"})
    with contextlib.closing(Database(cluster)) as db:
        db.sql("CREATE EXTENSION dynamo")
        [finding] = tls_problems(db)
        assert finding.startswith("endpoint warning: the endpoint serves 192.0.2.1 without TLS")

        db.close()
        cluster.configure(write_certificate(cluster.data))
        cluster.restart()
        assert tls_problems(db) == []


def test_a_policy_sees_that_the_transport_is_secure(secure, table_name):
    table = WireTable.create(secure, table_name)
    for value, error in ("true", "AccessDeniedException"), ("false", None):
        statement = deny("GetItem Scan", table_name, {"Bool aws:SecureTransport": value})
        attach(secure.db.connection, secure.role, statement)
        for request in table.get("a"), table.request("Scan"):
            assert secure.send(request).error == error
