"""dynamo_check() on a coordinator. test/engine/test_check.py has the rest."""

from harness.check import wait_for_health, wait_for_problem
from harness.internals import RELAYED_CHANGES
from harness.streams import streamed_table
from harness.values import S


def test_findings(make_citus):
    db = make_citus(workers=1).db
    table, _ = streamed_table(db, "Things")
    db.sql("SELECT dynamo_distribute_table('Things')")
    wait_for_health(db, "citus")
    wait_for_health(db, "workers")

    with db.connect(autocommit=False) as holder:
        holder.execute(f"LOCK {RELAYED_CHANGES}")
        table.put({"id": S("a")})
        wait_for_problem(db, "citus error: changes of table Things are not being collected")
    wait_for_health(db, "citus")

    db.sql("ALTER SYSTEM SET citus.recover_2pc_interval = '1min'")
    db.sql("SELECT pg_reload_conf()")
    wait_for_problem(db, "citus warning: citus.recover_2pc_interval is 1min")
    db.sql("ALTER SYSTEM SET shared_preload_libraries = dynamo, citus")
    wait_for_problem(db, "citus error: citus is not first")
