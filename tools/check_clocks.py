"""Check that no clock is read inside Min() or Max().

Those macros evaluate an argument twice. So Max(0, deadline - monotonic_now()) can be -1, which a
wait takes to mean for ever.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

MACRO = re.compile(r"\b(?:Min|Max)\(")
CLOCK = re.compile(r"\b(monotonic_(?:now|until)|wall_clock|GetCurrentTimestamp|time)\(")


def arguments(text: str, start: int) -> str:
    """The text from start up to the parenthesis that closes the one before it."""
    depth, end = 1, start
    while depth:
        depth += {"(": 1, ")": -1}.get(text[end], 0)
        end += 1
    return text[start:end]


def faults(src: Path) -> Iterator[str]:
    for file in sorted(src.rglob("*.[ch]")):
        text = file.read_text()
        for macro in MACRO.finditer(text):
            if clock := CLOCK.search(arguments(text, macro.end())):
                line = text.count("\n", 0, macro.start()) + 1
                yield f"{file}:{line}: put {clock[1]}() in a variable before Min() or Max()"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path("src"))) or None)
