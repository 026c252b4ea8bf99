"""Issuers and trusts travel in a dump as keys do. Sessions, and the key that signs them, do not."""

import contextlib

import pytest

from harness import Database
from harness.dumps import dump, restore, restore_errors
from harness.sts import assume, assume_with_token, new_role, running_issuer, signing_key
from harness.tables import create_table

STATE = "SELECT *, role::text FROM dynamo_issuers FULL JOIN dynamo_web_identities USING (issuer)"
KEYS = {"keys": [signing_key("ec").jwk]}


@pytest.fixture
def role(db):
    name = f"pod_{db.name}"
    db.sql(f"CREATE ROLE {name}")
    db.sql("SELECT dynamo_add_issuer('cluster', %s)", KEYS)
    db.sql("""SELECT dynamo_trust_web_identity(%s, 'cluster', 'a', 's', '{"t": "sub"}')""", name)
    return name


def test_a_restored_server_takes_the_old_tokens_and_none_of_the_old_sessions(
    make_endpoint, tmp_path
):
    endpoint = make_endpoint()
    with running_issuer() as issuer:
        role = new_role(endpoint)
        issuer.trust(endpoint, role)
        sessions = [
            assume(endpoint, endpoint.role).key,
            assume_with_token(endpoint, role, issuer.token()).key,
        ]
        archive = dump(endpoint.db, tmp_path / "dump")
        endpoint.db.sql("DROP EXTENSION dynamo CASCADE")
        with contextlib.closing(Database(endpoint.cluster, endpoint.db.name)) as db:
            restore(db, archive, "--clean", "--if-exists")
        for key in sessions:
            assert endpoint.post("ListTables", {}, key).error == "UnrecognizedClientException"
        for reply in (
            assume(endpoint, endpoint.role),
            assume_with_token(endpoint, role, issuer.token()),
        ):
            endpoint.call("ListTables", {}, reply.key)


def test_a_dump_has_no_signing_key(db, role, empty_db, tmp_path):
    query = "SELECT (dynamo_internal.disclose(k)).secret::text FROM dynamo_internal.session_key k"
    assert len(db.value(query)) > 64 and db.value(query) not in db.run("pg_dump")
    assert db.value("SELECT secret::text FROM dynamo_internal.session_key") == ""
    restore(empty_db, dump(db, tmp_path / "dump"))
    assert empty_db.sql(STATE) == db.sql(STATE)
    assert empty_db.value(query) != db.value(query)


def test_a_database_in_use_keeps_its_own(db, role, tmp_path):
    archive, dumped = dump(db, tmp_path / "dump"), db.sql(STATE)
    create_table(db, "Newer", {"id": "S"})
    db.sql("SELECT dynamo_remove_issuer('cluster')")
    errors = restore_errors(db, archive, "--data-only")
    assert 'left out issuer "cluster"' in errors
    assert f'left out web identity "s" of role "{role}"' in errors
    assert db.sql(STATE) == []

    db.sql(f"ALTER DATABASE {db.name} SET dynamo.restore_access = on")
    for _ in range(2):
        restore(db, archive, "--data-only", "--table=issuers", "--table=web_identity_trusts")
        assert db.sql(STATE) == dumped


def test_a_missing_role_is_named(db, role, empty_db, tmp_path):
    archive = dump(db, tmp_path / "dump")
    db.sql(f"DROP ROLE {role}")
    assert f"roles that do not exist: {role}" in restore_errors(empty_db, archive)
    assert empty_db.sql("TABLE dynamo_internal.web_identity_trusts") == []
