"""A handler that fails in the way that an order's "fault" names. It prints what it accepts."""

import os
import time
from typing import Any


def handler(event: Any, context: Any) -> Any:
    accepted, failures = [], []
    for record in event["Records"]:
        order = record["dynamodb"]["NewImage"]
        match order["fault"]["S"]:
            case "throw":
                raise ValueError("out of stock")
            case "hang":
                time.sleep(30)
            case "exit":
                os._exit(3)
            case "report":
                failures.append({"itemIdentifier": record["dynamodb"]["SequenceNumber"]})
                break
            case "dawdle":
                time.sleep(0.05)
        accepted.append(order["id"]["S"])
    for key in accepted:
        print("accepted", key)
    return {"batchItemFailures": failures}
