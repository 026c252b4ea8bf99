"""doc/compatibility.md lists every operation, and each does through both front ends as it says."""

import re

import psycopg
import pytest

from cluster import CHECKOUT
from harness.compatibility import OPERATIONS, operations_under
from harness.errors import refused

SUPPORTED = operations_under("Supported operations")
REFUSED = operations_under("Refused operations")


def post(endpoint, operation, body):
    prefix = OPERATIONS[operation].metadata["targetPrefix"]
    target = {"X-Amz-Target": f"{prefix}.{operation}"}
    return endpoint.send(endpoint.signed(operation, body, target))


def test_each_operation_is_listed_once():
    assert sorted(SUPPORTED + REFUSED) == sorted(OPERATIONS)
    counts = f"{len(OPERATIONS)} operations, {len(SUPPORTED)} are supported"
    assert counts in re.sub(r"\s+", " ", (CHECKOUT / "README.md").read_text())


@pytest.mark.parametrize("operation", SUPPORTED)
def test_supported_operation_reads_its_request(endpoint, operation):
    """test_members.py sends each one requests that succeed."""
    response = post(endpoint, operation, {"Invented": 1})
    assert response.error == "ValidationException"
    assert re.search("parameter: Invented|'tableName'", response.message)
    with pytest.raises(psycopg.Error) as caught:
        endpoint.db.call(operation, {"Invented": 1})
    assert caught.value.diag.message_primary == f"ValidationException: {response.message}"


@pytest.mark.parametrize("operation", REFUSED)
def test_refused_operation_is_named(endpoint, operation):
    response = post(endpoint, operation, {})
    assert (response.status, response.error) == (400, "UnknownOperationException")
    assert response.message.startswith(f"{operation} is not supported. ")
    with refused(response.message, "ZD006"):
        endpoint.db.call(operation, {})
