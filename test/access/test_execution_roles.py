"""Policies that also speak of other services, in the shapes that AWS's tools give them."""

import pytest

from harness.database import call
from harness.errors import refused
from harness.indexes import BY_GROUP, indexed_table_request
from harness.policies import DENIED, allow, arn, attach, deny, succeeds
from harness.streams import latest_stream, specification
from harness.values import S

ITEMS = "GetItem DeleteItem PutItem Scan Query UpdateItem BatchWriteItem BatchGetItem"
READ_WRITE = f"{ITEMS} DescribeTable ConditionCheckItem"
TABLE_AND_INDEXES = "Shop Shop/index/*"
KMS_KEY = "arn:aws:kms:us-west-2:123456789012:key/1234abcd-12ab-34cd-56ef-1234567890ab"


def foreign(actions, resource="*", **more):
    return {"Effect": "Allow", "Action": actions.split(), "Resource": resource} | more


def sam_crud_policy(_):
    """DynamoDBCrudPolicy, from aws-sam-translator 1.115. It has no Version."""
    return {"Statement": [allow(READ_WRITE, TABLE_AND_INDEXES)]}


def cdk_read_write(_):
    """grantReadWriteData, from aws-cdk-lib 2.278, for a traced function and an encrypted table."""
    statements = [
        foreign("xray:PutTraceSegments xray:PutTelemetryRecords"),
        allow(READ_WRITE, TABLE_AND_INDEXES),
        foreign(
            "kms:Decrypt kms:DescribeKey kms:Encrypt kms:ReEncrypt* kms:GenerateDataKey*", KMS_KEY
        ),
        allow("GetRecords GetShardIterator", TABLE_AND_INDEXES),
    ]
    return {"Statement": statements, "Version": "2012-10-17"}


def cdk_with_stream(stream):
    """The same, with grantStreamRead."""
    policy = cdk_read_write(stream)
    policy["Statement"] += [
        {"Action": "dynamodb:ListStreams", "Effect": "Allow", "Resource": "*"},
        foreign("kms:Decrypt kms:DescribeKey", KMS_KEY),
        allow("DescribeStream GetRecords GetShardIterator", "") | {"Resource": stream.arn},
    ]
    return policy


def admitted(user, stream):
    """The names of the requests that the user may make."""
    shop = {"TableName": "Shop"}
    key = {"Key": {"id": S("a")}}
    item = {"Item": key["Key"]}
    by_id = {"KeyConditionExpression": "id = :a", "ExpressionAttributeValues": {":a": S("a")}}
    check = {"ConditionCheck": shop | key | {"ConditionExpression": "attribute_not_exists(x)"}}
    requests = {
        "GetItem": shop | key,
        "PutItem": shop | item,
        "UpdateItem": shop | key,
        "DeleteItem": shop | key,
        "Query": shop | by_id,
        "Scan": shop,
        "Scan index": shop | {"IndexName": BY_GROUP.name},
        "BatchGetItem": {"RequestItems": {"Shop": {"Keys": [key["Key"]]}}},
        "BatchWriteItem": {"RequestItems": {"Shop": [{"PutRequest": item}]}},
        "TransactWriteItems": {"TransactItems": [check]},
        "DescribeTable": shop,
        "GetRecords": {"ShardIterator": stream.iterator()},
        "DescribeStream": {"StreamArn": stream.arn},
        "Scan other": {"TableName": "Notes"},
        "ExecuteStatement": {"Statement": "SELECT * FROM Shop"},
        "ListTagsOfResource": {"ResourceArn": arn("Shop")},
        "UpdateTable": shop | {"DeletionProtectionEnabled": False},
        "DeleteResourcePolicy": {"ResourceArn": arn("Shop")},
        "DeleteTable": shop,
    }
    return {
        name
        for name, request in requests.items()
        if succeeds(lambda n=name, r=request: call(user.connection, n.split()[0], r))
    }


@pytest.mark.parametrize("by_owner", [True, False])
def test_generated_policies_attach_unchanged(db, owner, guest, by_owner):
    request = indexed_table_request("Shop", {"id": "S"}, BY_GROUP)
    call(owner.connection, "CreateTable", request | {"StreamSpecification": specification()})
    stream = latest_stream(owner.table("Shop"))
    items = {*ITEMS.split(), "Scan index", "TransactWriteItems", "DescribeTable"}
    for policy, expected in [
        (sam_crud_policy, items),
        (cdk_read_write, items),
        (cdk_with_stream, items | {"GetRecords", "DescribeStream"}),
    ]:
        author = owner if by_owner else db
        author.sql("SELECT dynamo_attach_policy(%s, 'p', %s)", guest.name, policy(stream))
        assert admitted(guest, stream) == expected, policy.__name__


def test_other_services_are_passed_over(owner, guest):
    via_service = {"Condition": {"StringEquals": {"kms:ViaService": "dynamodb.amazonaws.com"}}}
    mixed = foreign("dynamodb:Scan s3:GetObject", [arn("Notes"), "arn:aws:s3:::${aws:SourceVpc}/*"])
    attach(
        owner.connection,
        guest.name,
        mixed,
        foreign("kms:Decrypt", **via_service),
        foreign("logs:*", "arn:aws:logs:*"),
        foreign("sts:AssumeRole", "arn:aws:iam::*:role/*", **via_service),
        foreign("*", "arn:aws:s3:::*", Effect="Deny"),
        foreign("s3:*", Effect="Deny"),
        allow("TransactWriteItems DescribeTableReplicaAutoScaling DescribeLimits", "*"),
    )
    assert guest.table().scan()
    assert not succeeds(lambda: guest.table().get({"id": S("a")}))
    with refused("unsupported condition key", "22023"):
        attach(owner.connection, guest.name, mixed | via_service)


def test_negations_of_other_services_cover_dynamodb(db, owner, guest):
    all_but_iam = {"Effect": "Allow", "NotAction": "iam:*", "Resource": "*"}
    all_but_s3 = {"Effect": "Deny", "Action": "*", "NotResource": "arn:aws:s3:::*"}
    attach(db.connection, guest.name, all_but_iam)
    assert guest.table().scan()
    attach(db.connection, guest.name, all_but_iam, all_but_s3)
    assert not succeeds(guest.table().scan)
    for statement in [all_but_iam, all_but_s3]:
        with refused("only a superuser", DENIED):
            attach(owner.connection, guest.name, deny("Scan", "Notes"), statement, name="mine")
