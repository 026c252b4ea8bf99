"""doc/compatibility.md lists every operation, and each does through both front ends as it says."""

import re

import psycopg
import pytest

from cluster import CHECKOUT
from harness.answers import send
from harness.compatibility import (
    OPERATIONS,
    holders,
    members_of,
    mentions_under,
    operations_under,
    sample_of,
)
from harness.errors import VALIDATION, refused

SUPPORTED = operations_under("Supported operations")
REFUSED = operations_under("Refused operations")


def test_each_operation_is_listed_once():
    assert sorted(SUPPORTED + REFUSED) == sorted(OPERATIONS)
    counts = f"{len(OPERATIONS)} operations, {len(SUPPORTED)} are supported"
    assert counts in re.sub(r"\s+", " ", (CHECKOUT / "README.md").read_text())


@pytest.mark.parametrize("operation", SUPPORTED)
def test_supported_operation_reads_its_request(endpoint, operation):
    """test_members.py sends each one requests that succeed."""
    with refused("Unknown or unsupported parameter: Invented", VALIDATION):
        endpoint.db.call(operation, {"Invented": 1})
    plain, invented = (send(endpoint, operation, body) for body in [{}, {"Invented": 1}])
    assert (invented.error, invented.message) == (plain.error, plain.message)
    assert plain.error in {None, "ValidationException"}


def request_with(shape, path):
    """A request that has the member at this path, and otherwise only what is required."""
    request = sample_of(shape)
    shapes = dict(members_of(shape))
    for depth, name in enumerate(path):
        for holder in holders(request, shape, path[:depth]):
            holder.setdefault(name, sample_of(shapes[path[: depth + 1]]))
    return request


def refused_members():
    for operation in SUPPORTED:
        mentions = mentions_under("Refused members", operation)
        for path, _ in members_of(OPERATIONS[operation].input_shape):
            if any(mention.names(path, None) for mention in mentions):
                yield pytest.param(operation, path, id=".".join([operation, *path]))


@pytest.mark.parametrize(("operation", "path"), list(refused_members()))
def test_refused_member_is_not_ignored_over_http(endpoint, operation, path):
    """test_members.py shows that SQL refuses it."""
    request = request_with(OPERATIONS[operation].input_shape, path)
    response = send(endpoint, operation, request)
    assert response.status == 400
    with pytest.raises(psycopg.Error) as caught:
        endpoint.db.call(operation, request)
    assert caught.value.diag.message_primary == f"{response.error}: {response.message}"


@pytest.mark.parametrize("operation", REFUSED)
def test_refused_operation_is_named(endpoint, operation):
    response = send(endpoint, operation, {})
    assert (response.status, response.error) == (400, "UnknownOperationException")
    assert response.message.startswith(f"{operation} is not supported. ")
    with refused(response.message, "ZD006"):
        endpoint.db.call(operation, {})
