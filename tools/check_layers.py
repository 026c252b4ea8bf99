"""Check that each folder of src/ includes only from itself and from lower layers."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Lowest first. Folders on one line may not include each other.
LAYERS = [
    ["base"],
    ["item"],
    ["expr"],
    ["catalog"],
    ["storage"],
    ["auth"],
    ["index", "stream", "ttl", "partition", "capacity"],
    ["citus", "dump"],
    ["ops"],
    ["job", "remote"],
    ["files"],
    ["transfer", "region"],
    ["sql", "http", "worker"],
]
LEVEL = {folder: level for level, folders in enumerate(LAYERS) for folder in folders}
INCLUDE = re.compile(r'\s*#\s*include\s*["<](.+?)[">]')


def faults(src: Path) -> Iterator[str]:
    for file in sorted(src.glob("*/*.[ch]")):
        folder = file.parent.name
        if folder not in LEVEL:
            yield f"{file}: {folder}/ has no layer in {__file__}"
            continue
        for number, line in enumerate(file.read_text().splitlines(), 1):
            if not (match := INCLUDE.match(line)):
                continue
            # PostgreSQL has a catalog/ and a storage/ too, so go by the files that exist.
            for header in (file.parent / match[1], src / match[1]):
                other = header.resolve().parent.name
                below = LEVEL.get(other, len(LAYERS)) < LEVEL[folder]
                if header.exists() and other != folder and not below:
                    yield f"{file}:{number}: {folder}/ may not include {match[1]}"


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path("src"))) or None)
