"""Runs the SQL examples of a page of the manual.

A page's `sql` blocks run in order, in one psql session. If the next block is `text`, it is what
psql must print, errors included. Otherwise the example may print anything but an error. A block
whose first line starts with "-- Needs" says why no test can run it, and is left out.
"""

import re
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from harness.database import Database

EXAMPLE = re.compile(r"^```sql\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.M | re.S)
SEPARATOR = "-- end of example --"
PSQL = ["psql", "-Xq", "--pset=footer=off", "--set=VERBOSITY=terse"]


@dataclass(frozen=True)
class Example:
    line: int
    sql: str
    shown: str | None

    def accepts(self, printed: str) -> bool:
        if self.shown is None:
            return not re.search(r"^(ERROR:|FATAL:|could not|invalid command)", printed, re.M)
        return tidy(printed) == tidy(self.shown)


def tidy(output: str) -> str:
    return "\n".join(line.rstrip() for line in output.splitlines()).strip("\n")


def examples_of(page: Path, stand_ins: Mapping[str, Path | str] | None = None) -> list[Example]:
    """stand_ins has a real file, folder or address for each one that the page makes up."""
    text = page.read_text()
    for made_up, real in (stand_ins or {}).items():
        text = text.replace(made_up, str(real))
    return [
        Example(text.count("\n", 0, match.start()) + 1, match[1], match[2])
        for match in EXAMPLE.finditer(text)
        if not match[1].startswith("-- Needs ")
    ]


def outputs_of(db: Database, examples: list[Example]) -> list[str]:
    output = subprocess.run(
        PSQL,
        env=db.cluster.environment(db.name) | {"PGTZ": "UTC", "PGDATESTYLE": "ISO"},
        input="".join(f"{example.sql}\\echo '{SEPARATOR}'\n" for example in examples),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    ).stdout
    *outputs, rest = output.split(f"{SEPARATOR}\n")
    if rest or len(outputs) != len(examples):
        raise RuntimeError(f"psql did not finish as the page does:\n{output}")
    return outputs


def wrong_examples(
    db: Database, page: Path, stand_ins: Mapping[str, Path] | None = None
) -> list[str]:
    """A report for each example that does not do what the page says."""
    examples = examples_of(page, stand_ins)
    if not examples:
        raise ValueError(f"{page} has no SQL examples")
    return [
        f"{page.name}:{example.line} printed:\n{tidy(printed)}"
        for example, printed in zip(examples, outputs_of(db, examples), strict=True)
        if not example.accepts(printed)
    ]
