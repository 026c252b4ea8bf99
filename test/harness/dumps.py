"""Running pg_dump and pg_restore, and describing what they should keep."""

import subprocess
from pathlib import Path
from typing import Any

from harness.database import Database
from harness.indexes import settle
from harness.internals import index_relations
from harness.tables import Table


def dump(db: Database, path: Path, *options: str) -> Path:
    """Write an archive in the custom format, unless the options name another."""
    db.run("pg_dump", "--format=custom", f"--file={path}", *options)
    return path


def unchecked_dump(db: Database, path: Path, *options: str) -> Path:
    """Under another name, the server cannot tell that pg_dump selects only a part of a table."""
    return dump(db, path, f"--dbname=dbname={db.name} application_name=nightly", *options)


def errors_of(db: Database, *command: str | Path) -> str:
    """Run a program that must fail, and return what it reported."""
    environment = db.cluster.environment(db.name)
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert result.returncode != 0, f"{command} succeeded"
    return result.stderr


def restore(db: Database, archive: Path, *options: str) -> None:
    """Restore without any error."""
    db.run("pg_restore", f"--dbname={db.name}", *options, archive)


def restore_errors(db: Database, archive: Path, *options: str) -> str:
    return errors_of(db, "pg_restore", f"--dbname={db.name}", *options, archive)


def only(name: str, option: str = "--table") -> list[str]:
    """The options that select all of a table whose name is short."""
    return [f'{option}=dynamo."{name}"', f'{option}=dynamo_internal."{name}#"*']


def table_state(db: Database, name: str) -> dict[str, Any]:
    """A table's definition, its items, and what its indexes hold once they have caught up."""
    table = Table(db.connection, name, ())
    settle(table)
    description = table.call("DescribeTable")["Table"]
    indexes = [
        index["IndexName"]
        for kind in ("LocalSecondaryIndexes", "GlobalSecondaryIndexes")
        for index in description.get(kind, [])
    ]
    sizes = index_relations(db, name).get(None)
    return {
        "description": {k: v for k, v in description.items() if not k.startswith("LatestStream")},
        "items": table.scan(),
        "indexes": {index: table.scan(IndexName=index) for index in indexes},
        "sizes": [db.sql(f"SELECT * FROM {sizes} ORDER BY 1")] if sizes else [],
        "expiry": table.call("DescribeTimeToLive")["TimeToLiveDescription"].get("AttributeName"),
    }


def table_states(db: Database) -> dict[str, dict[str, Any]]:
    return {name: table_state(db, name) for name in db.call("ListTables", {})["TableNames"]}
