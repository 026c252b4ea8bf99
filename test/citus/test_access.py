"""Who may do what to a distributed table, whose statements run on other nodes."""

import contextlib
import uuid

import pytest

from harness.database import Database, call, rows
from harness.errors import refused
from harness.indexes import BY_GROUP, create_indexed, grouped, settle
from harness.policies import DENIED, allow, arn, attach, deny, put_policy, to
from harness.streams import changes, latest_stream, specification
from harness.sts import allow_tagging, assume
from harness.values import N
from harness.wire import WireTable, succeed

THINGS = 'dynamo."Things"'
PASS_ON = "SET citus.propagate_set_commands = 'local'"
NOT_PASSED_ON = "cannot pass this setting on"


def new_role(db):
    role = f"role_{uuid.uuid4().hex}"
    db.sql(f"CREATE ROLE {role} LOGIN")
    return role


@pytest.fixture
def table(db):
    """As its owner, an ordinary role, has it."""
    owner = new_role(db)
    table = create_indexed(db, "Things", {"id": "N"}, BY_GROUP)
    table.call("UpdateTable", StreamSpecification=specification())
    table.load(grouped(n) for n in range(4))
    db.sql(f"ALTER TABLE {THINGS} OWNER TO {owner}")
    db.sql("SELECT dynamo_distribute_table('Things', shard_count => 2)")
    settle(table)
    return table.on(db.connect(user=owner))


@pytest.fixture
def guest(db, table):
    return table.on(db.connect(user=new_role(db)))


def name_of(table):
    return table.connection.info.user


def test_grants(db, guest):
    with refused("permission denied", DENIED):
        guest.get({"id": N(1)})
    db.sql(f"GRANT SELECT (pk, item) ON {THINGS} TO {name_of(guest)}")
    assert guest.get({"id": N(1)}) == grouped(1)
    assert len(guest.scan()) == len(guest.scan(IndexName=BY_GROUP.name)) == 4
    with refused("permission denied", DENIED):
        guest.put(grouped(5))


def test_row_security_reads_a_setting_that_is_passed_on(db, table, guest):
    db.sql(f"GRANT ALL ON {THINGS} TO {name_of(guest)}")
    rows(table.connection, f"ALTER TABLE {THINGS} ENABLE ROW LEVEL SECURITY")
    policy = f"CREATE POLICY few ON {THINGS} USING (pk < current_setting('app.below')::numeric)"
    rows(table.connection, policy)
    rows(guest.connection, PASS_ON)
    with guest.connection.transaction():
        rows(guest.connection, "SET LOCAL app.below = 2")
        assert guest.scan() == guest.scan(IndexName=BY_GROUP.name) == [grouped(0), grouped(1)]
        assert guest.get({"id": N(3)}) is None
        with refused("row-level security", DENIED), guest.connection.transaction():
            guest.put(grouped(3))


def test_row_security_filters_the_stream(db, table, guest):
    stream = latest_stream(table).on(guest.connection)
    with refused("permission denied for the stream", DENIED):
        stream.iterator()
    rows(table.connection, "SELECT dynamo_grant_stream('Things', %s)", name_of(guest))
    db.sql(f"ALTER TABLE {THINGS} ENABLE ROW LEVEL SECURITY")
    db.sql(f"CREATE POLICY late ON {THINGS} USING (pk > 4)")
    table.load([grouped(4), grouped(5)])
    assert changes(stream.take(1)) == [("INSERT", None, grouped(5))]


def test_a_policy_admits_a_role_as_the_owner(table, guest):
    attach(table.connection, name_of(guest), allow("GetItem PutItem", "Things"))
    put = {"Put": {"TableName": table.name, "Item": grouped(5)}}
    call(
        guest.connection, "TransactWriteItems", {"TransactItems": [put], "ClientRequestToken": "t"}
    )
    assert guest.get({"id": N(5)}) == grouped(5)
    with refused("permission denied", DENIED):
        rows(guest.connection, f"TABLE {THINGS}")


@pytest.mark.parametrize(
    "statement", ["SET LOCAL search_path = public, pg_catalog", "SET LOCAL app.below = 2; SELECT 1"]
)
def test_what_is_passed_on_does_not_reach_another_role(db, table, statement):
    """Citus sends the whole text down every connection, a superuser's too."""
    stream = latest_stream(table)
    rows(table.connection, PASS_ON)
    for request in (stream.iterator, lambda: table.get({"id": N(1)})):
        with refused(NOT_PASSED_ON, DENIED), table.connection.transaction():
            rows(table.connection, statement)
            request()
        with refused(NOT_PASSED_ON, DENIED), table.connection.transaction():
            request()
            rows(table.connection, statement)

    with table.connection.transaction():
        rows(table.connection, statement)
        assert rows(table.connection, f"SELECT count(*) FROM {THINGS}") == [(4,)]


def test_row_security_needs_grants_and_closes_the_parts(citus, db, table, guest):
    attach(table.connection, name_of(guest), allow("Scan", "Things"))
    db.sql(f"ALTER TABLE {THINGS} ENABLE ROW LEVEL SECURITY")
    db.sql(f"CREATE POLICY few ON {THINGS} USING (pk < 1)")
    with refused("cannot take the place of grants", DENIED):
        guest.scan()

    db.sql(f"GRANT pg_read_all_data TO {name_of(guest)}")
    assert guest.scan() == guest.scan(IndexName=BY_GROUP.name) == [grouped(0)]
    parts = """SELECT oid::regclass::text FROM pg_class
               WHERE relkind IN ('r', 'p') AND relname ~ '^Things#(p|gsi)'"""
    for node in (citus.coordinator, *citus.workers):
        with contextlib.closing(Database(node, db.name)) as there:
            there.sql("SET citus.show_shards_for_app_name_prefixes = '*'")
            reader = there.connect(user=name_of(guest))
            relations = there.sql(parts)
            assert len(relations) >= (3 if node is citus.coordinator else 6)
            for (relation,) in relations:
                with refused("permission denied for table", DENIED):
                    rows(reader, f"TABLE {relation}")


def test_session_tags_serve_an_iam_policy_and_fail_a_row_policy(endpoint, table_name):
    table = WireTable.create(endpoint, table_name)
    endpoint.db.sql("SELECT dynamo_distribute_table(%s)", table_name)
    role = new_role(endpoint.db)
    endpoint.db.sql(f"GRANT {role} TO {endpoint.role}")
    allow_tagging(endpoint, endpoint.role, role)
    own = {"ForAllValues:StringEquals LeadingKeys": "${aws:PrincipalTag/tenant}"}
    attach(endpoint.db.connection, role, allow("PutItem GetItem", table_name, own))
    session = table.signed_by(assume(endpoint, role, Tags={"tenant": "acme"}).key)
    succeed(endpoint, session.put("acme"))
    assert endpoint.send(session.get("globex")).error == "AccessDeniedException"

    endpoint.db.sql(f"GRANT SELECT ON {table.relation} TO {role}")
    endpoint.db.sql(
        f"CREATE POLICY own ON {table.relation} USING (pk = dynamo_session_tag('tenant'))"
    )
    endpoint.db.sql(f"ALTER TABLE {table.relation} ENABLE ROW LEVEL SECURITY")
    for request in session.get("acme"), session.request("Scan"):
        assert "session tags do not reach the shards" in endpoint.send(request).message


def test_resource_policy(db, table):
    guest = new_role(db)
    statements = to(guest, allow("GetItem PutItem", "Things")), to("*", deny("Scan", "*"))
    put_policy(table.connection, arn("Things"), *statements)
    theirs = table.on(db.connect(user=guest))
    theirs.put(grouped(9))
    with refused("explicit deny in a resource-based policy", DENIED):
        table.scan()
    db.sql(f"ALTER ROLE {guest} RENAME TO {guest}_renamed")
    assert theirs.get({"id": N(9)}) == grouped(9)
