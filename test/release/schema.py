"""Compares the schemas of two databases, with the extension's own objects."""

import difflib
import re

from harness import Database
from harness.internals import stored_format

# What differs between any two databases.
INCIDENTAL = re.compile(
    r"binary_upgrade_(set_next|create_empty)|relfrozenxid|^WHERE oid = '\d+';|^\\(un)?restrict "
)

# An update may drop a table's last column, which leaves the others their numbers.
DROPPED_LAST_COLUMN = re.compile(
    r',\n +"\.+pg\.dropped\.\d+\.+" INTEGER /\* dummy \*/(\n\);\n)'
    r'\s*-- For binary upgrade, recreate dropped column.*?DROP COLUMN "[^"]+";',
    re.DOTALL,
)

DUMPED_TABLES = """
    SELECT format('-- dumps %s %s', relid::regclass, condition)
    FROM pg_extension, unnest(extconfig, extcondition) AS dumped (relid, condition)
    WHERE extname = 'dynamo' ORDER BY 1
"""


def schema(db: Database) -> list[str]:
    """Only for a binary upgrade does pg_dump show an extension's own objects."""
    text = db.run("pg_dump", "--schema-only", "--binary-upgrade")
    dump = DROPPED_LAST_COLUMN.sub(r"\1", text).splitlines()
    return [
        *(line for line in dump if line and not INCIDENTAL.search(line)),
        *(line for [line] in db.sql(DUMPED_TABLES)),
        f"-- format {stored_format(db)}",
    ]


def differences(db: Database, other: Database) -> str:
    return "\n".join(difflib.unified_diff(schema(db), schema(other), lineterm=""))
