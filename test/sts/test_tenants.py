"""Two tenants share one role and one table, by tag, and neither reaches the other's items."""

import json
from dataclasses import dataclass

import pytest

from harness import wait_until
from harness.database import rows
from harness.endpoint import AccessKey, Endpoint
from harness.indexes import Index, indexed_table_request
from harness.policies import allow, attach, document
from harness.streams import specification
from harness.sts import allow_tagging, assume, assume_with_token, new_role, new_user, running_issuer
from harness.values import S

SECRET = "globex's own"
BY_KIND = Index("ByKind", {"kind": "S"}, {})
BY_NOTE = Index("ByNote", {"pk": "S"}, {"note": "S"}, local=True)
ITEM_ACTIONS = """GetItem BatchGetItem Query Scan PutItem UpdateItem DeleteItem BatchWriteItem
    ConditionCheckItem PartiQL* GetRecords GetShardIterator DescribeStream DescribeTable"""


def key_of(tenant):
    return {"pk": S(tenant), "sk": S("1")}


def item_of(tenant, note):
    return key_of(tenant) | {"kind": S("memo"), "note": S(note)}


@dataclass
class Shared:
    endpoint: Endpoint
    table: str
    role: str
    description: dict
    gateway: AccessKey
    has_row_security: bool

    def session(self, tenant):
        return assume(self.endpoint, self.role, self.gateway, Tags={"Tenant": tenant}).key

    def items(self):
        return self.endpoint.call("Scan", {"TableName": self.table})["Items"]


@pytest.fixture(params=["row-level security", "IAM policy"])
def shared(request, endpoint, table_name):
    """The tenants acme and globex have an item each."""
    definition = indexed_table_request(table_name, {"pk": "S", "sk": "S"}, BY_KIND, BY_NOTE)
    reply = endpoint.call("CreateTable", definition | {"StreamSpecification": specification()})
    gateway, key = new_user(endpoint)
    role = new_role(endpoint, gateway)
    allow_tagging(endpoint, gateway, role)
    has_row_security = request.param == "row-level security"
    if not has_row_security:
        own = {"ForAllValues:StringEquals LeadingKeys": "${aws:PrincipalTag/tenant}"}
        attach(endpoint.db.connection, role, allow(ITEM_ACTIONS, f"{table_name}*", own))
    else:
        endpoint.db.sql(f"""
            GRANT SELECT, INSERT, UPDATE, DELETE ON dynamo."{table_name}" TO {role};
            CREATE POLICY own ON dynamo."{table_name}" USING (pk = dynamo_session_tag('tenant'));
            ALTER TABLE dynamo."{table_name}" ENABLE ROW LEVEL SECURITY;
            SELECT dynamo_grant_stream('{table_name}', '{role}')""")
    result = Shared(endpoint, table_name, role, reply["TableDescription"], key, has_row_security)
    for tenant, note in ("globex", SECRET), ("acme", "acme's own"):
        put = {"TableName": table_name, "Item": item_of(tenant, note)}
        endpoint.call("PutItem", put, result.session(tenant))
    endpoint.db.sql("SELECT dynamo_wait_for_indexes(%s)", table_name)
    return result


def reads(name, tenant):
    """Each returns the tenant's item to a caller who may see it."""
    table, key = {"TableName": name}, {"Key": key_of(tenant)}
    values = {"ExpressionAttributeValues": {":t": S(tenant)}}
    query = table | values | {"KeyConditionExpression": "pk = :t"}
    select = {"Statement": f"SELECT * FROM \"{name}\" WHERE pk = '{tenant}' AND sk = '1'"}
    fails = {
        "ConditionExpression": "attribute_not_exists(pk) AND attribute_exists(pk)",
        "ReturnValuesOnConditionCheckFailure": "ALL_OLD",
    }
    return [
        ("GetItem", table | key),
        ("BatchGetItem", {"RequestItems": {name: {"Keys": [key_of(tenant)]}}}),
        ("TransactGetItems", {"TransactItems": [{"Get": table | key}]}),
        ("Query", query),
        ("Query", query | {"IndexName": BY_NOTE.name}),
        ("ExecuteStatement", select),
        ("BatchExecuteStatement", {"Statements": [select]}),
        ("ExecuteTransaction", {"TransactStatements": [select]}),
        ("DeleteItem", table | key | fails),
        ("TransactWriteItems", {"TransactItems": [{"ConditionCheck": table | key | fails}]}),
    ]


def wide_reads(name):
    table = {"TableName": name}
    by_kind = {"KeyConditionExpression": "kind = :k", "IndexName": BY_KIND.name}
    return [
        ("Scan", table),
        ("Scan", table | {"IndexName": BY_KIND.name}),
        ("Scan", table | {"IndexName": BY_NOTE.name}),
        *[("Scan", table | {"Segment": n, "TotalSegments": 5}) for n in range(5)],
        ("Query", table | by_kind | {"ExpressionAttributeValues": {":k": S("memo")}}),
        ("ExecuteStatement", {"Statement": f'SELECT * FROM "{name}"'}),
        ("ExecuteStatement", {"Statement": f'SELECT * FROM "{name}"."{BY_KIND.name}"'}),
    ]


def writes(name, tenant):
    table, key = {"TableName": name}, {"Key": key_of(tenant)}
    item, old = {"Item": item_of(tenant, "overwritten")}, {"ReturnValues": "ALL_OLD"}
    update = table | key | {"UpdateExpression": "REMOVE kind"}
    where = f"WHERE pk = '{tenant}' AND sk = '1' RETURNING ALL OLD *"
    return [
        ("PutItem", table | item | old),
        ("PutItem", table | {"Item": key_of(tenant) | {"sk": S("new")}}),
        ("UpdateItem", update | old),
        ("BatchWriteItem", {"RequestItems": {name: [{"PutRequest": item}]}}),
        ("TransactWriteItems", {"TransactItems": [{"Update": update}]}),
        ("ExecuteStatement", {"Statement": f'UPDATE "{name}" REMOVE note {where}'}),
        ("ExecuteStatement", {"Statement": f'DELETE FROM "{name}" {where}'}),
        ("DeleteItem", table | key | old),
        ("BatchWriteItem", {"RequestItems": {name: [{"DeleteRequest": key}]}}),
        ("TransactWriteItems", {"TransactItems": [{"Delete": table | key}]}),
    ]


def whole_table_operations(shared):
    table, arn = {"TableName": shared.table}, shared.description["TableArn"]
    return [
        ("CreateBackup", table | {"BackupName": "copy"}),
        ("ExportTableToPointInTime", {"TableArn": arn, "S3Bucket": "bucket"}),
        ("UpdateTable", table | {"StreamSpecification": specification(None)}),
        ("DeleteTable", table),
    ]


def stream_text(shared, key):
    """All that the key can read of the stream, once that has both items."""
    endpoint, stream = shared.endpoint, {"StreamArn": shared.description["LatestStreamArn"]}
    owner = endpoint.client(service="dynamodbstreams")
    [shard] = owner.describe_stream(**stream)["StreamDescription"]["Shards"]
    start = stream | {"ShardId": shard["ShardId"], "ShardIteratorType": "TRIM_HORIZON"}
    iterator = {"ShardIterator": owner.get_shard_iterator(**start)["ShardIterator"]}
    wait_until(lambda: len(owner.get_records(**iterator)["Records"]) >= 2)
    target = {"X-Amz-Target": "DynamoDBStreams_20120810.GetRecords"}
    return endpoint.send(endpoint.signed("GetRecords", iterator, target, key)).body.decode()


def assert_confined_to_acme(shared, key):
    endpoint, before = shared.endpoint, shared.items()
    for operation, request in reads(shared.table, "acme"):
        assert b"acme's own" in endpoint.post(operation, request, key).body, request
    for operation, request in [
        *reads(shared.table, "globex"),
        *wide_reads(shared.table),
        *writes(shared.table, "globex"),
    ]:
        response = endpoint.post(operation, request, key)
        assert response.status in (200, 400) and SECRET not in response.body.decode(), request
    for operation, request in whole_table_operations(shared):
        assert endpoint.post(operation, request, key).status == 400, request
    stream = stream_text(shared, key)
    assert "globex" not in stream
    assert ("acme's own" if shared.has_row_security else "AccessDenied") in stream
    assert shared.items() == before


def test_no_operation_reaches_the_other_tenant(shared):
    assert_confined_to_acme(shared, shared.session("acme"))

    # The same requests do their work for the tenant whose items they name.
    globex = shared.session("globex")
    for operation, request in reads(shared.table, "globex"):
        assert SECRET.encode() in shared.endpoint.post(operation, request, globex).body, request
    for operation, request in writes(shared.table, "globex"):
        shared.endpoint.call(operation, request, globex)


def test_nor_does_assuming_the_role_again(shared):
    endpoint, role, acme = shared.endpoint, shared.role, shared.session("acme")
    everything = document(allow("*", "*"))
    assert_confined_to_acme(shared, assume(endpoint, role, acme, Policy=everything).key)
    assert assume(endpoint, role, acme, Tags={"tenant": "globex"}).error == "AccessDenied"

    # Even a role that may set tags cannot change those of its own session.
    allow_tagging(endpoint, role, role)
    for name in "tenant", "Tenant", "TENANT":
        assert assume(endpoint, role, acme, Tags={name: "globex"}).error == "ValidationError"
    assert_confined_to_acme(shared, assume(endpoint, role, acme, Tags={"other": "globex"}).key)


def test_a_caller_without_the_tag_gets_nothing(shared):
    endpoint, role = shared.endpoint, shared.role
    member, member_key = new_user(endpoint)
    endpoint.db.sql(f"GRANT {role} TO {member}")
    assert assume(endpoint, role, member_key, Tags={"tenant": "acme"}).error == "AccessDenied"
    for key in assume(endpoint, role, member_key).key, endpoint.create_key(role):
        for operation, request in reads(shared.table, "acme") + wide_reads(shared.table):
            # A process that has just served the tenant must not remember its tag.
            endpoint.post(operation, request, shared.session("acme"))
            assert b"'s own" not in endpoint.post(operation, request, key).body, request
    with endpoint.db.connect(user=member) as connection:
        assert rows(connection, "SELECT dynamo_session_tag('tenant')") == [(None,)]


def test_tags_from_a_tokens_claims(shared):
    endpoint, role = shared.endpoint, shared.role
    aws = "https://aws.amazon.com/tags"
    with running_issuer() as issuer:
        issuer.trust(endpoint, role, "*")
        issuer.trust(endpoint, role, "pod:*", {"tenant": ["kubernetes.io", "namespace"]})

        def log_in(subject, claims):
            return assume_with_token(endpoint, role, issuer.token(sub=subject, **claims))

        others = {aws: {"principal_tags": {"TENANT": ["globex"]}}}
        assert_confined_to_acme(
            shared, log_in("pod:1", others | {"kubernetes.io": {"namespace": "acme"}}).key
        )
        for claims in others, {"kubernetes.io": {"namespace": ["acme", "globex"]}}:
            assert "no single value" in log_in("pod:1", claims)["Message"]
        assert "invalid tag" in log_in("pod:1", {"kubernetes.io": {"namespace": "*"}})["Message"]

        get = {"TableName": shared.table, "Key": key_of("globex")}
        for claims in others, {f"{aws}/principal_tags/tenant": "globex"}:
            assert SECRET in json.dumps(endpoint.call("GetItem", get, log_in("job", claims).key))


def test_tenants_do_not_share_request_tokens(shared):
    def write(tenant, note):
        put = {"TableName": shared.table, "Item": item_of(tenant, note)}
        request = {"ClientRequestToken": "1", "TransactItems": [{"Put": put}]}
        return shared.endpoint.post("TransactWriteItems", request, shared.session(tenant)).error

    assert (write("acme", "a"), write("globex", "a")) == (None, None)
    assert write("acme", "b") == "IdempotentParameterMismatchException"
