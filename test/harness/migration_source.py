"""A source for migrations that does whatever AWS's documentation lets DynamoDB do."""

import contextlib
import json
import threading
import time
import uuid
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from harness.endpoint import HOST
from harness.tables import table_request
from harness.values import Item, S

HASHES = 2**32
TTL_ATTRIBUTE = "until"
TTL_IDENTITY = {"userIdentity": {"Type": "Service", "PrincipalId": "dynamodb.amazonaws.com"}}


class Refusal(Exception):
    """Its argument names one of DynamoDB's exceptions."""


class Outage(Exception):
    """The connection closes without a reply."""


def hash_of(key: str) -> int:
    return zlib.crc32(key.encode())


@dataclass
class Shard:
    """A position is an index in `pages`, each of which is a record or, if empty, None."""

    number: int
    hashes: range
    parent: "Shard | None" = None
    pages: list[Any] = field(default_factory=list)
    closed: bool = False
    trimmed: int = 0
    listed: bool = True
    gone: bool = False

    @property
    def id(self) -> str:
        return f"shardId-{self.number:020}-00000000"

    def sequence_number(self, position: int) -> str:
        return f"1{self.number:010}{position:010}"

    def describe(self) -> Any:
        numbers = {"StartingSequenceNumber": self.sequence_number(0)}
        if self.closed:
            numbers["EndingSequenceNumber"] = self.sequence_number(len(self.pages))
        parent = {"ParentShardId": self.parent.id} if self.parent else {}
        return {"ShardId": self.id, "SequenceNumberRange": numbers, **parent}

    def trim(self) -> None:
        self.trimmed = len(self.pages)
        self.gone = self.closed


class SourceTable:
    """A table with the key id. `before` sees each request first, and may raise or write."""

    def __init__(self, name: str, partitions: int = 1) -> None:
        self.name = name
        self.lock = threading.RLock()
        self.items: dict[str, Item] = {}
        self.shards = [
            Shard(n, range(n * HASHES // partitions, (n + 1) * HASHES // partitions))
            for n in range(partitions)
        ]
        self.stream_status = "ENABLED"
        self.ttl_attribute: str | None = None
        self.description = table_request(name, {"id": "S"}, TableId=str(uuid.uuid4()))
        self.shards_per_page = 100
        self.before: Callable[[str, Any], None] = lambda operation, request: None
        self.calls: Counter[str] = Counter()
        self.iterator_epoch = 0

    def open_shards(self) -> list[Shard]:
        return [shard for shard in self.shards if not shard.closed]

    def put(self, key: str, empty_pages: int = 0, age: float = 0, **attributes: Any) -> Item:
        """The record comes after so many empty pages, and is dated so many seconds back."""
        with self.lock:
            item = self.items[key] = {"id": S(key), **attributes}
            self._record(key, item, empty_pages, age, {})
            return item

    def delete(self, key: str, empty_pages: int = 0, **members: Any) -> None:
        with self.lock:
            if self.items.pop(key, None):
                self._record(key, None, empty_pages, 0, members)

    def _record(
        self, key: str, item: Item | None, empty_pages: int, age: float, members: Any
    ) -> None:
        for shard in self.open_shards():
            if hash_of(key) in shard.hashes:
                shard.pages += [None] * empty_pages
                body = {
                    "Keys": {"id": S(key)},
                    "SequenceNumber": shard.sequence_number(len(shard.pages)),
                    "ApproximateCreationDateTime": int(time.time() - age),
                } | ({"NewImage": item} if item else {})
                event = "MODIFY" if item else "REMOVE"
                shard.pages.append({"eventName": event, "dynamodb": body, **members})

    def split(self, shard: Shard, ways: int = 2) -> list[Shard]:
        with self.lock:
            shard.closed = True
            size = len(shard.hashes)
            parts = [shard.hashes[n * size // ways : (n + 1) * size // ways] for n in range(ways)]
            self.shards += [Shard(len(self.shards) + n, parts[n], shard) for n in range(ways)]
            return self.shards[-ways:]

    def expire_iterators(self) -> None:
        self.iterator_epoch += 1

    def disable_stream(self) -> None:
        with self.lock:
            self.stream_status = "DISABLED"
            for shard in self.shards:
                shard.closed = True

    def answer(self, operation: str, request: Any) -> Any:
        answers = {
            "DescribeTable": self._describe,
            "DescribeTimeToLive": self._describe_time_to_live,
            "ListTagsOfResource": lambda _: {"Tags": []},
            "Scan": self._scan,
            "DescribeStream": self._describe_stream,
            "GetShardIterator": self._iterator,
            "GetRecords": self._records,
        }
        with self.lock:
            self.calls[operation] += 1
            if operation not in answers:
                raise Refusal("AccessDeniedException")
            self.before(operation, request)
            return answers[operation](request)

    def _describe(self, _: Any) -> Any:
        stream = {"StreamEnabled": self.stream_status == "ENABLED", "StreamViewType": "NEW_IMAGE"}
        names = {"TableArn": self.name, "LatestStreamArn": self.name}
        return {"Table": {**self.description, **names, "StreamSpecification": stream}}

    def _describe_time_to_live(self, _: Any) -> Any:
        status = "ENABLED" if self.ttl_attribute else "DISABLED"
        description = {"TimeToLiveStatus": status, "AttributeName": self.ttl_attribute}
        return {"TimeToLiveDescription": description}

    def page_of(self, request: Any) -> list[Item]:
        """What a Scan would read, in an order that is not the keys'."""
        start = request.get("ExclusiveStartKey", {}).get("id", {}).get("S")
        places = sorted(
            (hash_of(key), key)
            for key in self.items
            if hash_of(key) % request["TotalSegments"] == request["Segment"]
            and (start is None or (hash_of(key), key) > (hash_of(start), start))
        )
        return [self.items[key] for _, key in places[: request["Limit"]]]

    def _scan(self, request: Any) -> Any:
        if not request["ConsistentRead"]:
            raise Refusal("ValidationException")
        page = self.page_of(request)
        is_full = len(page) == request["Limit"]
        return {"Items": page} | ({"LastEvaluatedKey": {"id": page[-1]["id"]}} if is_full else {})

    def _describe_stream(self, request: Any) -> Any:
        start = request.get("ExclusiveStartShardId", "")
        later = [s for s in self.shards if s.id > start and s.listed and not s.gone]
        page = later[: self.shards_per_page]
        more = {"LastEvaluatedShardId": page[-1].id} if len(later) > len(page) else {}
        shards = [shard.describe() for shard in page]
        return {"StreamDescription": {"StreamStatus": self.stream_status, "Shards": shards, **more}}

    def _open(self, number: int, position: int) -> Shard:
        shard = self.shards[number]
        if shard.gone:
            raise Refusal("ResourceNotFoundException")
        if position < shard.trimmed:
            raise Refusal("TrimmedDataAccessException")
        return shard

    def _iterator_at(self, shard: Shard, position: int) -> str:
        return f"{self.name} {shard.number} {position} {self.iterator_epoch}"

    def _iterator(self, request: Any) -> Any:
        shard = self.shards[int(request["ShardId"].split("-")[1])]
        given = int(request.get("SequenceNumber", "0")[-10:])
        position = {
            "TRIM_HORIZON": shard.trimmed,
            "LATEST": len(shard.pages),
            "AT_SEQUENCE_NUMBER": given,
            "AFTER_SEQUENCE_NUMBER": given + 1,
        }[request["ShardIteratorType"]]
        return {"ShardIterator": self._iterator_at(self._open(shard.number, position), position)}

    def _records(self, request: Any) -> Any:
        number, position, epoch = map(int, request["ShardIterator"].split()[1:])
        if epoch != self.iterator_epoch:
            raise Refusal("ExpiredIteratorException")
        shard = self._open(number, position)
        rest = [*shard.pages[position:], None]
        records = rest[: rest.index(None)]
        position = min(position + max(len(records), 1), len(shard.pages))
        if shard.closed and position == len(shard.pages):
            return {"Records": records}
        return {"Records": records, "NextShardIterator": self._iterator_at(shard, position)}


@dataclass
class Source:
    url: str = ""
    tables: dict[str, SourceTable] = field(default_factory=dict)

    def create(self, name: str, partitions: int = 1) -> SourceTable:
        self.tables[name] = SourceTable(name, partitions)
        return self.tables[name]

    def answer(self, operation: str, request: Any) -> tuple[int, Any]:
        """An ARN, and the first word of an iterator, is just the table's name."""
        members = ("TableName", "ResourceArn", "StreamArn", "ShardIterator")
        name = next(request[member] for member in members if member in request).split()[0]
        try:
            if name not in self.tables:
                raise Refusal("ResourceNotFoundException")
            return 200, self.tables[name].answer(operation, request)
        except Refusal as refusal:
            return 400, {"__type": f"com.amazonaws.dynamodb.v20120810#{refusal}", "message": "no"}


class Server(ThreadingHTTPServer):
    request_queue_size = 128


@contextlib.contextmanager
def running_source() -> Iterator[Source]:
    source = Source()

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def handle(self) -> None:
            with contextlib.suppress(ConnectionError, Outage):
                super().handle()

        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status, reply = source.answer(self.headers["x-amz-target"].split(".")[1], request)
            body = json.dumps(reply).encode()
            self.send_response_only(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with Server((HOST, 0), Handler) as server:
        source.url = f"http://{HOST}:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield source
        finally:
            server.shutdown()
