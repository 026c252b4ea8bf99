"""Operations on registers, recorded for the linearizability checker.

A register is an item. Every write gives it a value that it never had, and 0 stands for absence.
"""

import itertools
import json
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cluster import CHECKOUT
from faults.client import BACKOFF, Client, Fate, Outcome
from faults.tables import REGISTERS, key_of, make_item, value_of
from faults.verdict import PATIENCE, require
from harness.values import Item, N, S

CHECKER = CHECKOUT / "build/linearizable"

# Each way to read or write a register, and its kind in the checker's model.
READS = dict.fromkeys(["get", "query", "batch get", "transact get"], "read")
WRITES = {"put": "put", "exchange": "put", "swap": "swap", "delete": "delete", "take": "delete"}


@dataclass
class Operation:
    """linearizable/main.go explains the fields."""

    client: int
    key: str
    way: str
    kind: str
    value: int
    expected: int
    called: int
    returned: int | None = None
    found: int | None = None
    failed: bool = False

    @property
    def left(self) -> int:
        """The value after it, if it was answered."""
        return (self.found or 0) if self.kind == "read" or self.failed else self.value


def request_for(operation: Operation) -> tuple[str, dict[str, Any]]:
    key = key_of(operation.key)
    table = {"TableName": REGISTERS}
    strong = {"ConsistentRead": True}
    old = {"ReturnValues": "ALL_OLD"} if operation.way in ("exchange", "swap", "take") else {}
    match operation.way:
        case "get":
            return "GetItem", {**table, **strong, "Key": key}
        case "query":
            return "Query", {
                **table,
                **strong,
                "KeyConditionExpression": "id = :id",
                "ExpressionAttributeValues": {":id": S(operation.key)},
            }
        case "batch get":
            return "BatchGetItem", {"RequestItems": {REGISTERS: {**strong, "Keys": [key]}}}
        case "transact get":
            return "TransactGetItems", {"TransactItems": [{"Get": {**table, "Key": key}}]}
        case "put" | "exchange":
            return "PutItem", {**table, **old, "Item": make_item(operation.key, operation.value)}
        case "delete" | "take":
            return "DeleteItem", {**table, **old, "Key": key}
    expected = {":old": N(operation.expected)} if operation.expected else {}
    return "UpdateItem", {
        **table,
        **old,
        "Key": key,
        "UpdateExpression": "SET v = :new",
        "ConditionExpression": "v = :old" if expected else "attribute_not_exists(v)",
        "ExpressionAttributeValues": {":new": N(operation.value), **expected},
        "ReturnValuesOnConditionCheckFailure": "ALL_OLD",
    }


def value_found(way: str, reply: Any) -> int | None:
    items: list[Item | None]
    match way:
        case "put" | "delete":
            return None
        case "query":
            items = reply["Items"]
        case "batch get":
            items = reply["Responses"].get(REGISTERS, [])
        case "transact get":
            items = [reply["Responses"][0].get("Item")]
        case _:
            items = [reply.get("Item") or reply.get("Attributes")]
    return value_of(items[0] if items else None)


class History:
    """Leaves out only what cannot matter: refused requests, and reads with no answer."""

    def __init__(self) -> None:
        self.operations: list[Operation] = []
        self._clients = itertools.count()
        self._values = itertools.count(1)

    def recorder(self, client: Client) -> "Recorder":
        return Recorder(self, client, next(self._clients))

    def new_value(self) -> int:
        return next(self._values)

    def acknowledged_values(self) -> set[tuple[str, int]]:
        return {
            (operation.key, operation.value)
            for operation in self.operations
            if operation.value and operation.returned and not operation.failed
        }

    def sent_values(self) -> set[tuple[str, int]]:
        """Those that were acknowledged, and those that may have been written."""
        return {
            (operation.key, operation.value)
            for operation in self.operations
            if operation.value and not operation.failed
        }

    def check(self, path: Path, timeout: float = PATIENCE) -> None:
        """Leaves the history at the path."""
        lines = [json.dumps(vars(operation)) for operation in self.operations]
        path.write_text("[\n" + ",\n".join(lines) + "\n]\n")
        command: list[str | Path] = [CHECKER, f"-timeout={timeout}s", path]
        checker = subprocess.run(command, capture_output=True, text=True, check=False)
        require(checker.returncode == 0, checker.stderr.strip())


class Recorder:
    """One client's part of a history."""

    def __init__(self, history: History, client: Client, number: int) -> None:
        self.history = history
        self.client = client
        self.number = number

    def begin(self, way: str, key: str, expected: int = 0) -> Operation:
        kind = (READS | WRITES)[way]
        value = self.history.new_value() if kind in ("put", "swap") else 0
        operation = Operation(self.number, key, way, kind, value, expected, time.monotonic_ns())
        self.client.send(*request_for(operation))
        return operation

    def finish(self, operation: Operation) -> Outcome:
        outcome = self.client.receive()
        if outcome.fate is Fate.ANSWERED:
            require(not outcome.body.get("UnprocessedKeys"), f"a batch of one gave {outcome.body}")
            operation.returned = time.monotonic_ns()
            operation.found = value_found(operation.way, outcome.body)
            operation.failed = outcome.error is not None
        if operation.returned or (outcome.fate is Fate.UNKNOWN and operation.kind != "read"):
            self.history.operations.append(operation)
        return outcome

    def insist(self, way: str, key: str) -> Operation:
        """Repeat until there is an answer. Each try is an operation of its own."""
        deadline = time.monotonic() + PATIENCE
        while not (outcome := self.finish(operation := self.begin(way, key))).succeeded:
            require(time.monotonic() < deadline, f"{way} {key} keeps failing: {outcome}")
            time.sleep(BACKOFF)
        return operation
