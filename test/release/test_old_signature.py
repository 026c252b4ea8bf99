"""Privileges on dynamo_subscribe, which had fewer arguments in version 1.0."""

import uuid

from harness.errors import refused
from release.released import load
from release.updating import (
    NO_WORKERS,
    WORKERS,
    install_todays_library,
    released_cluster,
    wait_for_update,
)
from streams.subscribers import prepare, shown

OLD = "dynamo_subscribe(text, text, regproc, text, text, integer)"
PRIVILEGES = """SELECT proacl::text[] FROM pg_proc
                WHERE proname = 'dynamo_subscribe' AND probin IS NOT NULL"""


def test_a_dump_of_1_0_restores_its_privileges(empty_db):
    lead, member = (f"{name}_{uuid.uuid4().hex}" for name in ["lead", "member"])
    roles = f"CREATE ROLE {lead}; CREATE ROLE {member}"
    with released_cluster("1.0", NO_WORKERS) as old:
        old.sql(f"""{roles}; CREATE EXTENSION dynamo;
            REVOKE ALL ON FUNCTION dynamo_subscribe FROM PUBLIC;
            GRANT EXECUTE ON FUNCTION dynamo_subscribe TO {lead} WITH GRANT OPTION;
            SET ROLE {lead}; GRANT EXECUTE ON FUNCTION dynamo_subscribe TO {member}; RESET ROLE""")
        privileges, dump = old.value(PRIVILEGES), old.run("pg_dump")
    assert "starting_position text, batch_size integer) FROM PUBLIC" in dump

    empty_db.sql(roles)
    load(empty_db, dump)
    assert empty_db.value("SELECT to_regprocedure(%s)", OLD) is None
    assert sorted(empty_db.value(PRIVILEGES)) == sorted(privileges)


def test_the_update_keeps_its_privileges_and_its_callers():
    with released_cluster("1.0", WORKERS) as db:
        db.sql("CREATE EXTENSION dynamo")
        prepare(db)
        db.sql("""REVOKE ALL ON FUNCTION dynamo_subscribe FROM PUBLIC;
            CREATE FUNCTION follow() RETURNS void
            BEGIN ATOMIC SELECT dynamo_subscribe('Orders', 'keep', 'keep', batch_size => 7); END""")
        install_todays_library(db)
        wait_for_update(db)
        assert db.value(PRIVILEGES) == ["postgres=X/postgres"]
        db.sql("SELECT follow()")
        assert shown(db, "(batch_size, parallelism)::text") == "(7,1)"


def test_no_other_function_is_taken_for_it(db):
    db.sql("CREATE SCHEMA mine")
    db.sql("CREATE FUNCTION mine.dynamo_subscribe() RETURNS int RETURN 1")
    for function in [f"mine.{OLD}", OLD.replace("integer", "bigint"), "dynamo_subscribe(text)"]:
        with refused("does not exist", "42883"):
            db.sql(f"REVOKE ALL ON FUNCTION {function} FROM PUBLIC")

    db.sql(f"CREATE FUNCTION {OLD} RETURNS int RETURN 1")
    db.sql(f"REVOKE ALL ON FUNCTION {OLD} FROM PUBLIC")
    assert db.value(PRIVILEGES) is None


def test_a_cached_statement_can_run_again(db):
    db.sql(f"""CREATE PROCEDURE lock_down() LANGUAGE plpgsql
               AS $$ BEGIN REVOKE ALL ON ROUTINE {OLD}, dynamo_unsubscribe FROM PUBLIC; END $$""")
    for _ in range(2):
        db.sql("GRANT ALL ON FUNCTION dynamo_subscribe TO PUBLIC")
        db.sql("CALL lock_down()")
        assert db.value(PRIVILEGES) == ["postgres=X/postgres"]
