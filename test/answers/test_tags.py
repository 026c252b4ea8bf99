"""TagResource, UntagResource and ListTagsOfResource."""

import pytest

from harness.answers import Containing, Exactly, Refusal, expect, rows, served_table
from harness.definitions import ARN_PREFIX, no_table

FIRST = {"stage": "draft", "owner": "ada"}


def tags(pairs):
    return {"Tags": [{"Key": key, "Value": value} for key, value in pairs.items()]}


def listed(endpoint, resource):
    reply = expect(endpoint, "ListTagsOfResource", resource, {})
    return {tag["Key"]: tag["Value"] for tag in reply["Tags"]}


@pytest.fixture(scope="module")
def table(endpoint):
    with served_table(endpoint, {"id": "S"}, **tags(FIRST)) as table:
        yield table


@pytest.fixture
def resource(endpoint, table):
    """The table's ARN, as a request. Its tags are put back afterwards."""
    resource = {"ResourceArn": ARN_PREFIX + table.name}
    yield resource
    endpoint.call("UntagResource", resource | {"TagKeys": [*FIRST, *listed(endpoint, resource)]})
    endpoint.call("TagResource", resource | tags(FIRST))


@rows(
    "operation, members, after",
    {
        "new tags join the old": (
            "TagResource",
            tags({"cost": "7", "note": ""}),
            FIRST | {"cost": "7", "note": ""},
        ),
        "a key's value is replaced": (
            "TagResource",
            tags({"stage": "live"}),
            FIRST | {"stage": "live"},
        ),
        "only the named key goes": ("UntagResource", {"TagKeys": ["stage"]}, {"owner": "ada"}),
        "every key goes": ("UntagResource", {"TagKeys": list(FIRST)}, {}),
        "an unknown key is passed over": ("UntagResource", {"TagKeys": ["other"]}, FIRST),
    },
)
def test_change(endpoint, resource, operation, members, after):
    expect(endpoint, operation, resource | members, Exactly({}))
    assert listed(endpoint, resource) == after


@rows(
    "operation, members, answer",
    {
        "something that is no ARN": (
            "TagResource",
            {"ResourceArn": "shelves"} | tags(FIRST),
            Refusal("Invalid TableArn: Invalid ResourceArn provided as input shelves"),
        ),
        "listing a missing table": (
            "ListTagsOfResource",
            {"ResourceArn": ARN_PREFIX + "Nowhere"},
            Refusal(error="AccessDeniedException"),
        ),
        "tagging a missing table": (
            "TagResource",
            {"ResourceArn": ARN_PREFIX + "Nowhere"} | tags(FIRST),
            no_table("Nowhere"),
        ),
        "no tags": ("TagResource", tags({}), Refusal()),
        "no keys": ("UntagResource", {"TagKeys": []}, Refusal()),
        "a reserved key": ("TagResource", tags({"aws:owner": "me"}), Refusal(Containing("aws:"))),
        "a fifty-first tag": ("TagResource", tags({f"k{i}": "v" for i in range(49)}), Refusal()),
    },
)
def test_refused(endpoint, resource, operation, members, answer):
    expect(endpoint, operation, resource | members, answer)
    assert listed(endpoint, resource) == FIRST
