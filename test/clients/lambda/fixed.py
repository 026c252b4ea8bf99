"""A handler that accepts every order."""

from typing import Any


def handler(event: Any, context: Any) -> None:
    for record in event["Records"]:
        print("accepted", record["dynamodb"]["Keys"]["id"]["S"])
