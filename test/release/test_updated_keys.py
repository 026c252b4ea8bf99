"""What the update makes of the keys, URLs and policies of version 1.0."""

import contextlib

from cluster import pg_config
from harness.database import rows
from harness.endpoint import AccessKey, Endpoint
from harness.errors import refused
from harness.policies import attach, deny
from harness.streams import streamed_table
from harness.tables import create_table
from release.updating import install_todays_library, released_cluster, wait_for_update

KEYS = {role: AccessKey(f"DUMMY_{role}", f"dummy-hidden-{role}") for role in ("person", "service")}
URL = "http://127.0.0.1:1/dummy-hidden-token"
LOST_LOGIN = "its role has lost LOGIN"
FEED = """SELECT string_agg(data, '') FROM pg_logical_slot_peek_binary_changes(
              'feed', NULL, NULL, 'proto_version', '1', 'publication_names', 'everything')"""


def test_the_update_labels_tables_as_the_library_would():
    """A label says whether its table has tags, which a Deny may depend on."""
    with released_cluster("1.0", {}) as db:
        db.sql("CREATE EXTENSION dynamo")
        create_table(db, "Plain", {"id": "S"})
        create_table(db, "Tagged", {"id": "S"}, Tags=[{"Key": "class", "Value": "secret"}])
        install_todays_library(db)
        wait_for_update(db)
        create_table(db, "New", {"id": "S"}, Tags=[{"Key": "class", "Value": "secret"}])
        query = """SELECT label::jsonb ->> 'TableName', label::jsonb -> 'TagsLeftOut'
                   FROM pg_seclabel WHERE provider = 'dynamo'"""
        assert dict(db.sql(query)) == {"Plain": None, "Tagged": True, "New": True}


def test_keys_urls_and_policies_come_through_the_update():
    with released_cluster("1.0", {}) as db:
        db.sql(
            """CREATE EXTENSION dynamo; CREATE ROLE person LOGIN; CREATE ROLE service;
               GRANT CREATE ON SCHEMA dynamo TO person;
               CREATE VIEW mine AS SELECT k.role, url, policy_name, readers
               FROM dynamo_access_keys k, dynamo_subscriptions, dynamo_policies, dynamo_streams"""
        )
        for role, key in KEYS.items():
            db.sql("SELECT dynamo_create_access_key(%s, %s, %s)", role, key.id, key.secret)
        streamed_table(db, "Quiet")
        db.sql("SELECT dynamo_subscribe('Quiet', 'hook', url => %s)", URL)
        db.sql("SELECT dynamo_grant_stream('Quiet', 'person')")
        owner = db.connect("person")
        rows(owner, "SELECT dynamo_create_table('Remade', 'id')")
        attach(owner, "service", deny("Scan", "Remade"))
        rows(owner, "SELECT dynamo_delete_table('Remade'), dynamo_create_table('Remade', 'id')")
        before = db.sql("TABLE mine ORDER BY 1")
        assert len(before) == len(KEYS)
        db.sql("CREATE PUBLICATION everything FOR ALL TABLES")
        db.sql("SELECT pg_create_logical_replication_slot('feed', 'pgoutput')")

        install_todays_library(db)
        wait_for_update(db)
        assert db.sql("TABLE mine ORDER BY 1") == before
        # pgoutput fails an assertion on the stream worker's origin, DoNotReplicateId.
        if "--enable-cassert" not in pg_config("--configure"):
            assert b"DUMMY_person" in db.value(FEED) and b"dummy-hidden" not in db.value(FEED)

        endpoint = Endpoint(db.cluster)
        with contextlib.closing(endpoint.db):

            def errors():
                return [endpoint.post("ListTables", {}, key).error for key in KEYS.values()]

            assert errors() == [None, None]
            db.sql("ALTER ROLE person NOLOGIN")
            assert errors() == ["UnrecognizedClientException", None]

        db.sql("ALTER ROLE postgres NOLOGIN")
        assert db.value("SELECT paused_because FROM dynamo_subscriptions") == LOST_LOGIN
        db.sql("ALTER ROLE postgres LOGIN")

        db.sql('ALTER TABLE dynamo."Remade" OWNER TO app; GRANT ALL ON dynamo."Remade" TO service')
        db.sql("SET ROLE service")
        with refused("with an explicit deny", "42501"):
            db.sql("SELECT dynamo_scan('Remade')")
