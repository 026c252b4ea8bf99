"""Distributed tables that an ordinary role owns, and looks at their shards."""

import contextlib
import uuid
from collections.abc import Mapping
from typing import Any

from harness.citus import Citus
from harness.database import Connection, Database, call
from harness.indexes import Index, indexed_table_request
from harness.tables import Table


def new_creator(db: Database) -> Connection:
    """A connection of a new role that may create tables."""
    role = f"owner_{uuid.uuid4().hex}"
    db.sql(f"CREATE ROLE {role} LOGIN; GRANT CREATE ON SCHEMA dynamo TO {role}")
    return db.connect(user=role)


def owned_table(db: Database, name: str, keys: Mapping[str, str], *indexes: Index) -> Table:
    """On its owner's connection, and not yet distributed."""
    connection = new_creator(db)
    call(connection, "CreateTable", indexed_table_request(name, keys, *indexes))
    return Table(connection, name, tuple(keys))


def distribute(db: Database, table: Table, **options: Any) -> Table:
    named = "".join(f", {name} => %s" for name in options)
    db.sql(f"SELECT dynamo_distribute_table(%s{named})", table.name, *options.values())
    return table


def on_shards(db: Database, relation: str, command: str) -> list[str]:
    """Each shard's result. The command has %s for the shard's name."""
    results = db.sql("SELECT success, result FROM run_command_on_shards(%s, %s)", relation, command)
    assert all(success for success, _ in results), results
    return [result for _, result in results]


def on_workers(citus: Citus, db: Database, query: str) -> list[Any]:
    """All the workers' rows. Their catalogs show the shards."""
    found: list[Any] = []
    for worker in citus.workers:
        with contextlib.closing(Database(worker, db.name)) as node:
            node.sql("SET citus.show_shards_for_app_name_prefixes = '*'")
            node.sql("SET citus.override_table_visibility = off")
            found += node.sql(query)
    return found
