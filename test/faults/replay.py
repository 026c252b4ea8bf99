"""A stream's reader, which keeps one iterator through every fault and copies the table."""

import time
from collections import Counter
from typing import Any

from faults.client import BACKOFF, Client, Outcome
from faults.tables import name_of, scan, value_of
from faults.verdict import PATIENCE, require, require_same
from harness.values import Item


class Replay:
    def __init__(self, client: Client, table: str, arn: str) -> None:
        self.table = table
        self.arn = arn
        self.iterator = self.first_iterator(client)
        self.records: list[Any] = []
        self.copy: dict[str, Item] = {}
        self.values: Counter[tuple[str, int]] = Counter()

    def first_iterator(self, client: Client) -> str:
        stream = {"StreamArn": self.arn}
        [shard] = client.insist("DescribeStream", stream)["StreamDescription"]["Shards"]
        start = {"ShardId": shard["ShardId"], "ShardIteratorType": "TRIM_HORIZON"}
        return str(client.insist("GetShardIterator", stream | start)["ShardIterator"])

    def poll(self, client: Client) -> Outcome:
        outcome = client.call("GetRecords", {"ShardIterator": self.iterator})
        if outcome.succeeded:
            for record in outcome.body["Records"]:
                self._apply(record)
            require("NextShardIterator" in outcome.body, f"{self.table}'s stream has ended")
            self.iterator = outcome.body["NextShardIterator"]
        return outcome

    def _apply(self, record: Any) -> None:
        change = record["dynamodb"]
        where = f"{self.table}'s stream, at {change['SequenceNumber']},"
        if self.records:
            # DynamoDB promises only that the numbers rise. Ours rise by one.
            previous = self.records[-1]["dynamodb"]["SequenceNumber"]
            step = int(change["SequenceNumber"]) - int(previous)
            require(step == 1, f"{where} has a {'gap' if step > 1 else 'repeat'} after {previous}")

        name, old, new = name_of(change["Keys"]), change.get("OldImage"), change.get("NewImage")
        last = self.copy.pop(name, None)
        require(old == last, f"{where} has the old image {old} after the new image {last}")
        event = "INSERT" if old is None else "REMOVE" if new is None else "MODIFY"
        require(record["eventName"] == event and old != new, f"{where} has the record {record}")
        if new is not None:
            self.copy[name] = new
            self.values[name, value_of(new)] += 1
        self.records.append(record)

    def check_copy(self, client: Client, patience: float = PATIENCE) -> None:
        """The stream may lag, but a wrong record is final."""
        deadline = time.monotonic() + patience
        while True:
            while (outcome := self.poll(client)).succeeded and outcome.body["Records"]:
                pass
            items = scan(client, self.table)
            if self.copy == items or time.monotonic() > deadline:
                return require_same(f"the replay of {self.table}", self.copy, items)
            time.sleep(BACKOFF)

    def check_values(
        self, client: Client, acknowledged: set[tuple[str, int]], patience: float = PATIENCE
    ) -> None:
        """Images alone would not miss an item that came and went."""
        deadline = time.monotonic() + patience
        while missing := acknowledged - self.values.keys():
            complaint = f"{self.table}'s stream lacks the writes {sorted(missing)[:3]}"
            require(time.monotonic() < deadline, complaint)
            time.sleep(BACKOFF)
            self.poll(client)

    def check_only(self, sent: set[tuple[str, int]]) -> None:
        """Each was sent once. Images alone would accept an item that left and came back."""
        false = sorted(self.values - Counter(sent))
        require(not false, f"{self.table}'s stream has the false writes {false[:3]}")

    def check_length(self, changes: int) -> None:
        count = len(self.records)
        require(count == changes, f"{self.table}'s stream has {count} records of {changes} changes")

    def check_second_reading(self, client: Client) -> None:
        """No fault may have changed a record that was read before it."""
        iterator, done = self.first_iterator(client), 0
        while done < len(self.records):
            page = client.insist("GetRecords", {"ShardIterator": iterator})
            require(page["Records"], f"{self.table}'s stream now ends after {done} records")
            for now, then in zip(page["Records"], self.records[done:], strict=False):
                require(now == then, f"{self.table}'s stream now has {now} in place of {then}")
            iterator, done = page["NextShardIterator"], done + len(page["Records"])
