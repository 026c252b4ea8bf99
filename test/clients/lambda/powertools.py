"""The same faults under Powertools' batch processor, which turns an exception into a report."""

import os
import time
from typing import Any

from aws_lambda_powertools.utilities.batch import (
    BatchProcessor,
    EventType,
    process_partial_response,
)
from aws_lambda_powertools.utilities.data_classes.dynamo_db_stream_event import DynamoDBRecord

processor = BatchProcessor(event_type=EventType.DynamoDBStreams)


def handle_record(record: DynamoDBRecord) -> None:
    order = record.dynamodb.new_image
    match order["fault"]:
        case "throw" | "report":
            raise ValueError("out of stock")
        case "hang":
            time.sleep(30)
        case "exit":
            os._exit(3)
    print("accepted", order["id"])


def handler(event: Any, context: Any) -> Any:
    return process_partial_response(event, handle_record, processor, context)
