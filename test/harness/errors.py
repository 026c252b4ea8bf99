"""Expecting DynamoDB's exceptions from the SQL functions."""

import contextlib
from collections.abc import Iterator

import psycopg
import pytest

VALIDATION = "ZD001"
CONDITION_FAILED = "ZD002"
NOT_FOUND = "ZD003"
IN_USE = "ZD004"
SERIALIZATION = "ZD005"
LIMIT_EXCEEDED = "ZD007"


@contextlib.contextmanager
def refused(text: str = "", sqlstate: str = VALIDATION) -> Iterator[None]:
    """The block must fail with this SQLSTATE, and with a message that contains text."""
    with pytest.raises(psycopg.Error) as caught:
        yield
    message = caught.value.diag.message_primary or str(caught.value)
    assert caught.value.sqlstate == sqlstate, f"{caught.value.sqlstate}: {message}"
    assert text in message, message
