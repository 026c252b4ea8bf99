"""Secret keys, URLs and sessions' settings leave the server only in a superuser's dump."""

import contextlib
import subprocess

import psycopg
import pytest

from cluster import pg_config, stream_settings
from harness import Database
from harness.database import rows
from harness.endpoint import AccessKey, Endpoint, free_port
from harness.errors import refused
from harness.internals import JOBS
from harness.streams import streamed_table
from release import fixture

KEY = AccessKey("DUMMY_hidden", "dummy-hidden-secret")
URL = "http://127.0.0.1:1/dummy-hidden-token"
PUBLICATIONS = {"everything": "ALL TABLES", "ours": "TABLES IN SCHEMA dynamo_internal"}

FEED = """
    SELECT string_agg(data, '') FROM pg_logical_slot_peek_binary_changes(
        'feed', NULL, NULL, 'proto_version', '1', 'publication_names', %s, 'binary', %s)"""

reads_a_publication = pytest.mark.skipif(
    "--enable-cassert" in pg_config("--configure"),
    reason="pgoutput fails an assertion on the stream worker's origin, DoNotReplicateId",
)

RELATIONS = """
    SELECT c.oid::regclass::text FROM pg_class c
    WHERE relkind IN ('r', 'm', 'v', 't')
      AND (relnamespace::regnamespace::text ~ '^(dynamo|public|pg_toast)'
           OR relname = 'pg_statistic')"""


@pytest.fixture(scope="module")
def server(make_module_cluster):
    """Its key and its subscription were made while the publications were being read."""
    endpoint = Endpoint(make_module_cluster(stream_settings() | {"dynamo.http_port": free_port()}))
    db = endpoint.db
    streamed_table(db, "Quiet")
    for name, tables in PUBLICATIONS.items():
        db.sql(f"CREATE PUBLICATION {name} FOR {tables}")
    db.sql("SELECT pg_create_logical_replication_slot('feed', 'pgoutput')")
    db.sql("SELECT pg_create_logical_replication_slot('plain', 'test_decoding')")
    db.sql("SELECT dynamo_create_access_key('app', %s, %s)", KEY.id, KEY.secret)
    db.sql("SET app.token = 'dummy-hidden-token'")
    db.sql("SELECT dynamo_subscribe('Quiet', 'the_hook', url => %s)", URL)
    db.sql("SELECT dynamo_resume_subscription('Quiet', 'the_hook', 'LATEST')")
    db.sql("CREATE ROLE reads_all LOGIN BYPASSRLS IN ROLE pg_read_all_data; ANALYZE")
    yield endpoint
    db.close()


def assert_no_secret(data):
    """The rows must be there, or their secrets' absence would prove nothing."""
    assert KEY.id.encode() in data and b"the_hook" in data
    assert KEY.secret.encode() not in data and b"hidden-token" not in data


def copy_of(connection, query, form="text"):
    with connection.cursor().copy(f"COPY ({query}) TO STDOUT (FORMAT {form})") as copy:
        return b"".join(map(bytes, copy))


@reads_a_publication
@pytest.mark.parametrize("publication", PUBLICATIONS)
@pytest.mark.parametrize("binary", ["false", "true"])
def test_a_publications_feed_has_no_secret(server, publication, binary):
    assert_no_secret(server.db.value(FEED, publication, binary))


def test_another_plugins_feed_has_no_secret(server):
    query = "SELECT string_agg(data, '') FROM pg_logical_slot_peek_changes('plain', NULL, NULL)"
    assert_no_secret(server.db.value(query).encode())


@pytest.mark.parametrize("form", ["text", "binary"])
def test_a_publications_first_copy_has_no_secret(server, form):
    published = server.db.sql(
        "SELECT DISTINCT format('TABLE %I.%I', schemaname, tablename) FROM pg_publication_tables"
    )
    assert_no_secret(b"".join(copy_of(server.db.connection, query, form) for [query] in published))


def test_a_role_that_reads_all_data_finds_no_secret(server):
    with server.db.connect(user="reads_all") as reader:
        seen = b""
        for [relation] in server.db.sql(RELATIONS):
            with contextlib.suppress(psycopg.errors.InsufficientPrivilege):
                seen += copy_of(reader, f"TABLE {relation}")
        assert_no_secret(seen)

        asked = """SELECT dynamo_internal.disclose(k)::text FROM dynamo_internal.access_keys k
                   UNION ALL SELECT name || concat(dynamo_internal.subscription_url(id))
                   FROM dynamo_internal.subscriptions"""
        assert_no_secret(str(rows(reader, asked)).encode())


def test_a_role_that_reads_all_data_finds_no_credentials_of_other_servers(server):
    db = server.db
    db.sql("CREATE SERVER aws FOREIGN DATA WRAPPER dynamo OPTIONS (region 'eu-west-1')")
    for role in "postgres", "app":
        options = f"access_key_id 'DUMMY', secret_access_key 'dummy-remote-{role}'"
        db.sql(f"CREATE USER MAPPING FOR {role} SERVER aws OPTIONS ({options})")
    link = "dynamo_region_a_to_b"
    db.sql(f"""CREATE SUBSCRIPTION {link} CONNECTION 'host=/nowhere password=dummy-remote'
               PUBLICATION p WITH (connect = false, slot_name = NONE)""")
    db.sql("ANALYZE pg_user_mapping")
    samples = "SELECT s::text FROM pg_stats s WHERE tablename = 'pg_user_mapping'"
    assert "dummy-remote" in str(db.sql(samples))

    with server.db.connect(user="reads_all") as reader:
        for query in (
            "SELECT umoptions FROM pg_user_mapping",
            "SELECT m FROM pg_user_mapping m",
            "COPY pg_user_mapping TO STDOUT",
            "SELECT subname FROM pg_subscription WHERE subconninfo ~ 'password'",
            "COPY pg_statistic TO STDOUT",
        ):
            with refused("permission denied for table pg_", "42501"):
                rows(reader, query)
        assert rows(reader, samples) == []
        assert rows(reader, "SELECT umoptions FROM pg_user_mappings") == [(None,), (None,)]
        assert rows(reader, "SELECT subname FROM pg_subscription") == [(link,)]
    db.sql(f"DROP SUBSCRIPTION {link}")
    db.sql("DROP SERVER aws CASCADE")


def test_the_subscriber_still_sees_its_url(server):
    assert server.db.value("SELECT url FROM dynamo_subscriptions") == URL


@pytest.mark.parametrize("options", [[], ["--rows-per-insert=10"]], ids=["copy", "inserts"])
def test_only_a_superusers_dump_keeps_secrets(server, options):
    def restored(user):
        dump = subprocess.run(
            ["pg_dump", f"--username={user}", "--no-publications", "--verbose", *options],
            env=server.cluster.environment("postgres"),
            capture_output=True,
            text=True,
            check=True,
        )
        server.db.sql("DROP DATABASE IF EXISTS restored (FORCE)")
        server.db.sql("CREATE DATABASE restored")
        with contextlib.closing(Database(server.cluster, "restored")) as db:
            db.run("psql", "--set=ON_ERROR_STOP=1", stdin=dump.stdout)
            keys = [key for [key] in db.sql("SELECT access_key_id FROM dynamo_access_keys")]
            return dump, keys, db.value("SELECT url FROM dynamo_subscriptions")

    dump, keys, url = restored("postgres")
    assert KEY.secret in dump.stdout and KEY.id in keys and url == URL

    dump, keys, url = restored("reads_all")
    assert_no_secret(dump.stdout.encode())
    assert "the secrets in dynamo_internal.access_keys are left out" in dump.stderr
    assert (keys, url) == ([], "")


@reads_a_publication
def test_every_feature_works_under_a_publication_of_all_tables(make_endpoint, server_folder):
    endpoint = make_endpoint({"dynamo.ttl_interval": "100ms"})
    db = endpoint.db
    db.sql("CREATE PUBLICATION everything FOR ALL TABLES WITH (publish_via_partition_root)")
    db.sql("SELECT pg_create_logical_replication_slot('feed', 'pgoutput')")
    fixture.populate(db, server_folder)

    (server_folder / "bad.json").write_text('{"id": {"S": "text"}}\n{"id": {"N": "1"}}\n')
    imported = "SELECT skipped FROM dynamo_import('Imported', %s, skip_bad_items => true)"
    assert db.value(imported, str(server_folder / "bad.json")) == 1
    db.sql(f"DELETE FROM {JOBS}")  # as happens to old jobs

    db.sql(
        """SELECT dynamo_revoke_access_key('DUMMY_guest'), dynamo_detach_policy('guest', 'p'),
                  dynamo_revoke_stream('Events', 'tenant'), dynamo_unsubscribe('Events', 'note')"""
    )
    db.sql("DROP VIEW totals")
    for name in "Orders", "Events", "Quiet", "Split", "Imported":
        db.call("DeleteTable", {"TableName": name})
    assert b"every type" in db.value(FEED, "everything", "false")
