"""What botocore's models define, and what doc/compatibility.md says of it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import botocore.session

from cluster import CHECKOUT

MemberPath = tuple[str, ...]

OPERATIONS: dict[str, Any] = {
    name: model.operation_model(name)
    for model in map(botocore.session.Session().get_service_model, ["dynamodb", "dynamodbstreams"])
    for name in model.operation_names
}


def rows_under(heading: str) -> list[list[list[str]]]:
    """For each row of a section's table, the words in backquotes of each cell."""
    page = (CHECKOUT / "doc/compatibility.md").read_text()
    section = page.split(f"\n## {heading}\n")[1].split("\n#")[0]
    rows = [line for line in section.splitlines() if line.startswith("|")][2:]
    return [[re.findall("`(.+?)`", cell) for cell in row.split("|")[1:]] for row in rows]


def operations_under(heading: str) -> list[str]:
    return [name for row in rows_under(heading) for name in row[1]]


@dataclass(frozen=True)
class Mention:
    """The end of a member's path, and perhaps one of its values."""

    ending: MemberPath
    value: str | None

    def names(self, path: MemberPath, value: str | None = None) -> bool:
        return path[-len(self.ending) :] == self.ending and value == self.value


def mentions_under(heading: str, operation: str) -> list[Mention]:
    return [
        Mention(tuple(member.split(".")), value or None)
        for operations, members, *_ in rows_under(heading)
        if operation in operations
        for member, _, values in (text.partition("=") for text in members)
        for value in values.split("/")
    ]


def element_of(shape: Any) -> Any:
    """What a list or a map holds, at any depth."""
    while shape.type_name in {"list", "map"}:
        shape = shape.member if shape.type_name == "list" else shape.value
    return shape


def parts_of(shape: Any) -> dict[str, Any]:
    """The members of a structure, or of those in a list or a map. An AttributeValue has none."""
    element = element_of(shape)
    has_parts = element.type_name == "structure" and element.name != "AttributeValue"
    return dict(element.members) if has_parts else {}


def members_of(shape: Any, path: MemberPath = ()) -> Iterator[tuple[MemberPath, Any]]:
    """Every member at every depth, with its shape."""
    for name, member in parts_of(shape).items():
        yield (*path, name), member
        yield from members_of(member, (*path, name))


def holders(value: Any, shape: Any, path: MemberPath) -> Iterator[dict[str, Any]]:
    """The structures in a request that are at a path."""
    if shape.type_name == "list":
        for element in value:
            yield from holders(element, shape.member, path)
    elif shape.type_name == "map":
        for element in value.values():
            yield from holders(element, shape.value, path)
    elif not path:
        yield value
    elif path[0] in value:
        yield from holders(value[path[0]], shape.members[path[0]], path[1:])


def sample_of(shape: Any) -> Any:
    """A value of the shape's type, with only the members that it requires."""
    if shape.type_name == "structure":
        return {name: sample_of(shape.members[name]) for name in shape.required_members}
    if shape.type_name == "list":
        return [sample_of(shape.member)]
    if shape.type_name == "string":
        return shape.enum[0] if shape.enum else "sample"
    return True if shape.type_name == "boolean" else 1
