"""Reads a slot's changes in version 1 of the logical replication protocol."""

import io
from dataclasses import dataclass

from harness.database import Database

UNCHANGED = "(unchanged)"
CHANGES = "SELECT data FROM pg_logical_slot_get_binary_changes(%s, NULL, NULL, VARIADIC %s::text[])"

Row = dict[str, str | None]


@dataclass(frozen=True)
class Change:
    """kind is I, U or D. An old row is marked either as the key (K), or as whole (O)."""

    kind: str
    relation: str
    key: Row | None
    old: Row | None
    new: Row | None


class Message(io.BytesIO):
    def letter(self) -> str:
        return self.read(1).decode()

    def number(self, size: int) -> int:
        return int.from_bytes(self.read(size))

    def string(self) -> str:
        return b"".join(iter(lambda: self.read(1), b"\0")).decode()

    def column(self) -> str:
        self.read(1)
        name = self.string()
        self.read(8)
        return name

    def value(self) -> str | None:
        kind = self.letter()
        if kind == "t":
            return self.read(self.number(4)).decode()
        return UNCHANGED if kind == "u" else None

    def row(self, columns: list[str]) -> Row:
        assert self.number(2) == len(columns)
        return {column: self.value() for column in columns}


def take_changes(db: Database, slot: str, publication: str, *options: str) -> list[Change]:
    """Consume what has been committed so far. options are pgoutput's names and values."""
    relations: dict[int, tuple[str, list[str]]] = {}
    changes = []
    arguments = ["proto_version", "1", "publication_names", publication, *options]
    for [data] in db.sql(CHANGES, slot, arguments):
        message = Message(data)
        kind, oid = message.letter(), message.number(4)
        if kind == "R":
            name = f"{message.string()}.{message.string()}"
            message.read(1)
            relations[oid] = name, [message.column() for _ in range(message.number(2))]
        elif kind in "IUD":
            name, columns = relations[oid]
            rows = {mark: message.row(columns) for mark in iter(message.letter, "")}
            changes.append(Change(kind, name, rows.get("K"), rows.get("O"), rows.get("N")))
    return changes
