"""Transactions on a table whose key is the string pk, through either front end."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import psycopg

from harness.database import Connection, call
from harness.endpoint import Endpoint
from harness.values import N, S, Value

Action = dict[str, Any]


@dataclass(frozen=True)
class Outcome:
    """body is the reply, or the members of the error."""

    error: str | None
    body: Any

    @property
    def codes(self) -> list[str]:
        assert self.error == "TransactionCanceledException", self
        return [reason["Code"] for reason in self.body["CancellationReasons"]]


@dataclass(frozen=True)
class Client:
    send: Callable[[str, dict[str, Any]], Outcome]

    @classmethod
    def over_sql(cls, connection: Connection) -> "Client":
        def send(operation: str, request: dict[str, Any]) -> Outcome:
            try:
                return Outcome(None, call(connection, operation, request))
            except psycopg.Error as error:
                if not (error.sqlstate or "").startswith("ZD"):
                    raise
                name = (error.diag.message_primary or "").partition(":")[0]
                return Outcome(name, json.loads(error.diag.message_detail or "{}"))

        return cls(send)

    @classmethod
    def over_http(cls, endpoint: Endpoint) -> "Client":
        def send(operation: str, request: dict[str, Any]) -> Outcome:
            response = endpoint.post(operation, request)
            return Outcome(response.error, response.json)

        return cls(send)

    def write(self, *actions: Action, token: str | None = None) -> Outcome:
        return self.send(
            "TransactWriteItems", {"TransactItems": actions, "ClientRequestToken": token}
        )

    def read(self, *actions: Action) -> list[Any]:
        """The items, with None for an absent one."""
        outcome = self.send("TransactGetItems", {"TransactItems": actions})
        assert outcome.error is None, outcome
        return [response.get("Item") for response in outcome.body["Responses"]]


@dataclass(frozen=True)
class Actions:
    table: str

    def keyed(self, kind: str, pk: str, **members: Any) -> Action:
        return {kind: {"TableName": self.table, "Key": {"pk": S(pk)}, **members}}

    def put(self, pk: str, **attributes: Value) -> Action:
        return {"Put": {"TableName": self.table, "Item": {"pk": S(pk), **attributes}}}

    def get(self, pk: str) -> Action:
        return self.keyed("Get", pk)

    def delete(self, pk: str) -> Action:
        return self.keyed("Delete", pk)

    def absent(self, pk: str, **members: Any) -> Action:
        condition = "attribute_not_exists(pk)"
        return self.keyed("ConditionCheck", pk, ConditionExpression=condition, **members)

    def add(self, pk: str, amount: int) -> Action:
        """To the attribute n, which must not fall below zero."""
        return self.keyed(
            "Update",
            pk,
            UpdateExpression="ADD n :amount",
            ConditionExpression="attribute_not_exists(n) OR n >= :least",
            ExpressionAttributeValues={":amount": N(amount), ":least": N(-amount)},
        )
