"""A destination sends only what its role may read, for as long as it may."""

import uuid

import pytest

from harness import wait_until
from harness.errors import refused
from harness.kinesis import KINESIS_KEY, await_status, described, disable, enable, ids, shown
from harness.policies import DENIED, allow, attach, deny, detach
from harness.remote import Reply, create_server, running_proxy
from harness.remote_sts import MockSts
from harness.tables import create_table
from harness.values import S

ORDERS = 'dynamo."Orders"'


@pytest.fixture
def owner(db, kinesis):
    """The role, and the table on its connection."""
    role = f"sender_{uuid.uuid4().hex[:8]}"
    db.sql(f"CREATE ROLE {role} LOGIN")
    kinesis.serve(db, role)
    table = create_table(db, "Orders", {"id": "S"})
    db.sql(f"ALTER TABLE {ORDERS} OWNER TO {role}")
    return role, table.on(db.connect(user=role))


def test_each_privilege_is_checked_at_enabling_and_at_each_batch(db, owner, kinesis):
    role, table = owner
    security = f"ALTER TABLE {ORDERS} {{}} ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY"
    one_tenant = {"ForAnyValue:StringEquals dynamodb:LeadingKeys": "secret"}

    def statements(take, give):
        return lambda: db.sql(take), lambda: db.sql(give)

    def grant(what):
        return statements(f"REVOKE {what} FROM {role}", f"GRANT {what} TO {role}")

    def denial(statement):
        return lambda: attach(db.connection, role, statement), lambda: detach(db.connection, role)

    obstacles = {
        "for foreign server": grant("USAGE ON FOREIGN SERVER kinesis"),
        "for table Orders": grant(f"SELECT ON {ORDERS}"),
        "row-level security": statements(security.format("ENABLE"), security.format("DISABLE")),
        "dynamodb:Scan": denial(deny("Scan", "Orders", one_tenant)),
        "dynamodb:GetRecords": denial(deny("GetRecords", "Orders/stream/*")),
    }
    for text, (place, remove) in obstacles.items():
        place()
        with pytest.raises(Exception, match=text):
            enable(table)
        remove()

    enable(table)
    for sent, (text, (place, remove)) in enumerate(obstacles.items()):
        place()
        table.on(db.connection).put({"id": S(text)})
        wait_until(lambda text=text: text in (shown(db, "last_error") or ""))
        assert len(kinesis.events()) == sent
        remove()
        kinesis.take(sent + 1)

    db.sql(f"ALTER ROLE {role} NOLOGIN")
    table.put({"id": S("locked out")})
    wait_until(lambda: shown(db, "status || lag_records") == "PAUSED1")
    assert described(table)["DestinationStatusDescription"].startswith("Paused")
    assert len(kinesis.events()) == len(obstacles)
    db.sql(f"ALTER ROLE {role} LOGIN")
    assert ids(kinesis.take(len(obstacles) + 1)) == [*obstacles, "locked out"]


def test_a_policy_lets_others_disable_but_neither_enable_nor_see(db, owner):
    role, table = owner
    db.sql(f"""CREATE ROLE {role}_guest LOGIN;
               GRANT USAGE ON FOREIGN SERVER kinesis TO {role}_guest""")
    guest = table.on(db.connect(user=f"{role}_guest"))
    with refused("permission denied", DENIED):
        described(guest)
    attach(db.connection, f"{role}_guest", allow("*", "Orders"))
    with refused("must be owner", DENIED):
        enable(guest)

    enable(table)
    assert described(guest)["DestinationStatus"] == "ACTIVE"
    assert guest.connection.execute("TABLE dynamo_kinesis_destinations").fetchall() == []
    attach(db.connection, f"{role}_guest", allow("Describe*", "Orders"))
    with refused("must be owner", DENIED):
        disable(guest)
    attach(db.connection, f"{role}_guest", allow("DisableKinesisStreamingDestination", "Orders"))
    assert disable(guest)["DestinationStatus"] == "DISABLING"
    table.call("DeleteTable")
    with refused("no Kinesis destination", "ZD003"):
        guest.connection.execute("SELECT dynamo_discard_kinesis_backlog('Orders')")


def test_a_mapping_can_assume_a_role(db):
    with running_proxy("") as proxy:
        sts = MockSts()
        accepted = b'{"Records": [{"SequenceNumber": "1"}]}'
        proxy.intercept = lambda request: sts(request) or Reply(200, accepted)
        create_server(db, "kinesis", proxy.url, KINESIS_KEY)
        db.sql("""ALTER USER MAPPING FOR postgres SERVER kinesis
                  OPTIONS (ADD role_arn 'arn:aws:iam::123456789012:role/sender')""")
        table = create_table(db, "Orders", {"id": "S"})
        enable(table)
        table.put({"id": S("a")})
        wait_until(lambda: shown(db, "delivered_at"))
        sts.expiries.clear()
        table.put({"id": S("b")})
        table.call("DeleteTable")
        await_status(db, "DISABLED")
        assert (len(sts.calls), len(sts.rejected)) == (2, 1)
