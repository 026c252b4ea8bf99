"""Watching the endpoint's executors, and keeping them busy."""

import json
from typing import Any

from harness.endpoint import AccessKey, Endpoint, Request
from harness.wire import TOO_LONG_FOR_FAST_PATH


def executors(endpoint: Endpoint, condition: str = "true") -> set[int]:
    """The pids of those whose row in pg_stat_activity meets the condition."""
    query = "SELECT pid FROM pg_stat_activity WHERE backend_type = 'dynamo executor'"
    return {pid for [pid] in endpoint.db.sql(f"{query} AND {condition}")}


def sleeping(endpoint: Endpoint) -> set[int]:
    return executors(endpoint, "wait_event = 'PgSleep'")


def locked_out(endpoint: Endpoint) -> set[int]:
    return executors(endpoint, "wait_event_type = 'Lock'")


def padded(
    endpoint: Endpoint,
    operation: str,
    body: Any,
    length: int = TOO_LONG_FOR_FAST_PATH,
    key: AccessKey | None = None,
) -> Request:
    """A request that an executor will run, because it ends in spaces."""
    return endpoint.signed(operation, json.dumps(body).encode().ljust(length), key=key)
