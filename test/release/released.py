"""The extension's versions, and what is kept of each released one."""

import re
from pathlib import Path

from cluster import CHECKOUT

KEPT = CHECKOUT / "test/release/versions"
CONTROL = (CHECKOUT / "dynamo.control").read_text()
CURRENT: str = re.findall(r"^default_version = '(.*)'$", CONTROL, re.M)[0]
CURRENT_SCRIPT = CHECKOUT / f"dynamo--{CURRENT}.sql"


def script_of(version: str) -> Path:
    return KEPT / version / "install.sql"


def dump_of(version: str) -> Path:
    return KEPT / version / "dump.sql"


DUMPED = sorted(path.parent.name for path in KEPT.glob("*/dump.sql"))
FROZEN = sorted(path.parent.name for path in KEPT.glob("*/install.sql"))
