"""A request that is signed for another AWS service is told so, in a form that its SDK shows."""

import zlib

import pytest
from botocore.exceptions import ClientError

from harness.endpoint import HOST, AccessKey, Request
from harness.wire import configured

UNKNOWN = "UnknownOperationException"
S3_OPTIONS = {"s3": {"addressing_style": "path"}, "signature_version": "s3v4"}


def explanation(service):
    return (
        f"The request is signed for the AWS service '{service}', "
        "but this endpoint serves only DynamoDB, DynamoDB Streams and STS."
    )


@pytest.mark.parametrize(
    ("service", "operation", "arguments"),
    [
        ("sns", "list_topics", {}),
        ("kinesis", "list_streams", {}),
        ("lambda", "list_functions", {"MaxItems": 1}),
        ("route53", "list_hosted_zones", {}),
        ("cloudfront", "list_distributions", {}),
        ("s3", "list_buckets", {}),
        ("s3", "list_objects_v2", {"Bucket": "photos"}),
        ("s3", "put_object", {"Bucket": "photos", "Key": "cat", "Body": b"\xff" * 100_000}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_sdk_shows_the_reason(endpoint, service, operation, arguments):
    client = endpoint.client(service=service, **(S3_OPTIONS if service == "s3" else {}))
    with pytest.raises(ClientError) as raised:
        getattr(client, operation)(**arguments)
    assert raised.value.response["ResponseMetadata"]["HTTPStatusCode"] == 400
    assert raised.value.response["Error"]["Code"] == UNKNOWN
    assert explanation(service) in raised.value.response["Error"]["Message"]


@pytest.mark.parametrize("service", ["sqs", "s3", "execute-api", "s" * 64])
@pytest.mark.parametrize("key", [None, AccessKey("UNKNOWN", "secret")], ids=["ours", "unknown"])
def test_whatever_the_target_and_the_key(endpoint, service, key):
    response = endpoint.send(
        endpoint.sign(endpoint.unsigned("ListTables", {}), key, service=service)
    )
    assert (response.status, response.error) == (400, UNKNOWN)
    assert response.message.startswith(explanation(service))
    assert response.message.endswith("in place of AWS_ENDPOINT_URL")


def test_with_a_trusted_role(endpoint):
    request = endpoint.sign(endpoint.unsigned("ListTables", {}), service="kinesis")
    with configured(endpoint, {"dynamo.http_trust_role": endpoint.role}):
        assert explanation("kinesis") in endpoint.send(request).message


def test_presigned_url(endpoint):
    client = endpoint.client(service="s3", **S3_OPTIONS)
    url = client.generate_presigned_url("get_object", {"Bucket": "photos", "Key": "cat"})
    path = url.removeprefix(endpoint.url)
    response = endpoint.send(Request({"Host": HOST}, method="GET", path=path))
    assert (response.status, response.headers["Content-Type"]) == (400, "text/xml")
    assert explanation("s3").encode() in response.body
    assert int(response.headers["x-amz-crc32"]) == zlib.crc32(response.body)
