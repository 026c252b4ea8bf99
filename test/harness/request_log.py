"""Reading the request log."""

import json
import re
from typing import Any

from cluster import Cluster
from harness.endpoint import Response

LABEL = "dynamo request: "

Line = dict[str, Any]


class LogTail:
    """What a cluster has logged since this was made."""

    def __init__(self, cluster: Cluster) -> None:
        self._path = cluster.log
        self._start = self._path.stat().st_size

    @property
    def text(self) -> str:
        with self._path.open("rb") as log:
            log.seek(self._start)
            return log.read().decode(errors="replace")

    def lines(self, **fields: Any) -> list[Line]:
        """The lines of the request log that have these fields."""
        found = re.findall(rf"^(?!\t)(?:(?!:  ).)*LOG:  {LABEL}(.*)$", self.text, re.MULTILINE)
        return [line for line in map(json.loads, found) if fields.items() <= line.items()]

    def of(self, response: Response) -> Line | None:
        """The one line of an HTTP request, if it has any."""
        lines = self.lines(via="http", request_id=response.headers["x-amzn-RequestId"])
        assert len(lines) <= 1, lines
        return lines[0] if lines else None
