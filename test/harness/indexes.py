"""Secondary indexes: their definitions, and a model of what each must hold."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from harness.database import Connection, Database, rows
from harness.internals import index_relations
from harness.tables import Table, table_request
from harness.values import Item, N, S, ordinal, type_of

KEY_MAX_BYTES = {"HASH": 2048, "RANGE": 1024}


@dataclass(frozen=True)
class Index:
    """partition and sort map attributes to types. include is None for ALL, empty for KEYS_ONLY."""

    name: str
    partition: Mapping[str, str]
    sort: Mapping[str, str]
    include: Sequence[str] | None = None
    local: bool = False

    @property
    def keys(self) -> dict[str, str]:
        return {**self.partition, **self.sort}

    def definition(self) -> dict[str, Any]:
        projection: dict[str, Any] = {"ProjectionType": "ALL"}
        if self.include:
            projection = {"ProjectionType": "INCLUDE", "NonKeyAttributes": list(self.include)}
        elif self.include is not None:
            projection = {"ProjectionType": "KEYS_ONLY"}
        schema = [
            {"AttributeName": name, "KeyType": "HASH" if name in self.partition else "RANGE"}
            for name in self.keys
        ]
        return {"IndexName": self.name, "KeySchema": schema, "Projection": projection}

    def holds(self, item: Item) -> bool:
        if any(name not in item or type_of(item[name]) != kind for name, kind in self.keys.items()):
            return False
        for role, names in (("HASH", self.partition), ("RANGE", self.sort)):
            sizes = [len(ordinal(item[name])) for name in names if names[name] != "N"]
            if 0 in sizes or sum(sizes) > KEY_MAX_BYTES[role]:
                return False
        return True

    def entries(self, table: Table, items: Iterable[Item]) -> list[Item]:
        """What the index holds for these items, in the table's key order."""
        held = table.sorted(filter(self.holds, items))
        if self.include is None:
            return held
        kept = {*table.key_names, *self.keys, *self.include}
        return [{name: item[name] for name in kept & item.keys()} for item in held]

    def sort_key(self, item: Item) -> list[Any]:
        return [ordinal(item[name]) for name in self.sort]


def attribute_definitions(keys: Mapping[str, str]) -> list[dict[str, str]]:
    return [{"AttributeName": name, "AttributeType": kind} for name, kind in keys.items()]


def index_members(keys: Mapping[str, str], *indexes: Index) -> dict[str, Any]:
    """Members for CreateTable. keys are the table's own."""
    members: dict[str, Any] = {}
    types = dict(keys)
    for index in indexes:
        member = "LocalSecondaryIndexes" if index.local else "GlobalSecondaryIndexes"
        members.setdefault(member, []).append(index.definition())
        types |= index.keys
    return members | {"AttributeDefinitions": attribute_definitions(types)}


def indexed_table_request(name: str, keys: Mapping[str, str], *indexes: Index) -> dict[str, Any]:
    return table_request(name, keys, **index_members(keys, *indexes))


def create_indexed(db: Database, name: str, keys: Mapping[str, str], *indexes: Index) -> Table:
    db.call("CreateTable", indexed_table_request(name, keys, *indexes))
    return Table(db.connection, name, tuple(keys))


def index_creation(index: Index) -> dict[str, Any]:
    """Members for UpdateTable."""
    return {
        "AttributeDefinitions": attribute_definitions(index.keys),
        "GlobalSecondaryIndexUpdates": [{"Create": index.definition()}],
    }


def index_deletion(index: Index) -> dict[str, Any]:
    return {"GlobalSecondaryIndexUpdates": [{"Delete": {"IndexName": index.name}}]}


def add_index(table: Table, index: Index) -> Any:
    return table.call("UpdateTable", **index_creation(index))


def settle(table: Table, timeout: str = "60 s") -> None:
    """Wait until the global indexes have caught up."""
    [[done]] = rows(table.connection, "SELECT dynamo_wait_for_indexes(%s, %s)", table.name, timeout)
    assert done, rows(table.connection, "SELECT * FROM dynamo_index_status")


def index_contents(table: Table, index: Index) -> list[Item]:
    return table.sorted(table.scan(IndexName=index.name))


def assert_converged(table: Table, *indexes: Index) -> None:
    """After a wait, each index equals what the model computes from the table."""
    settle(table)
    items = table.scan()
    for index in indexes:
        assert index_contents(table, index) == index.entries(table, items), index.name


def index_status(table: Table, index: Index, column: str) -> Any:
    query = f"SELECT {column} FROM dynamo_index_status WHERE table_name = %s AND index_name = %s"
    [[value]] = rows(table.connection, query, table.name, index.name)
    return value


def index_relation(db: Database, table: Table, index: Index | None) -> str:
    """As SQL. None stands for the sizes of item collections."""
    return index_relations(db, table.name)[index.name if index else None]


@contextlib.contextmanager
def frozen(db: Database, table: Table, *indexes: Index | None) -> Iterator[Connection]:
    """Keep the worker from writing these indexes. They can still be read and dumped."""
    relations = ", ".join(index_relation(db, table, index) for index in indexes)
    with contextlib.closing(db.connect(autocommit=False)) as holder:
        holder.execute(f"LOCK {relations} IN SHARE MODE")
        yield holder


def attach_trigger(db: Database, relation: str, body: str) -> None:
    """Run PL/pgSQL before each insert. DROP FUNCTION attached CASCADE ends that."""
    db.sql(f"""
        CREATE OR REPLACE FUNCTION public.attached() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN {body}; RETURN NEW; END $$;
        CREATE TRIGGER attached BEFORE INSERT ON {relation}
        FOR EACH ROW EXECUTE FUNCTION public.attached()""")


@contextlib.contextmanager
def failing(db: Database, table: Table, index: Index) -> Iterator[None]:
    attach_trigger(db, index_relation(db, table, index), "RAISE 'out of order'")
    yield
    db.sql("DROP FUNCTION attached CASCADE")


@contextlib.contextmanager
def stuck(db: Database, table: Table, index: Index) -> Iterator[None]:
    """Have a worker that writes this index wait, without an error."""
    wait = "WHILE NOT pg_try_advisory_xact_lock_shared(21) LOOP PERFORM pg_sleep(0.005); END LOOP"
    attach_trigger(db, index_relation(db, table, index), wait)
    with contextlib.closing(db.connect()) as holder:
        holder.execute("SELECT pg_advisory_lock(21)")
        yield


# For tests of upkeep, where any index will do.
BY_GROUP = Index("by_group", {"g": "S"}, {"r": "N"})
BY_RANK = Index("by_rank", {"r": "N"}, {}, ["a"])


def grouped(number: int, group: str = "g") -> Item:
    """An item for a table with the number key "id", which both those indexes hold."""
    return {"id": N(number), "g": S(group), "r": N(number % 7)}


def insert_grouped(connection: Connection, table: Table, numbers: range) -> None:
    """grouped() items, in one plain INSERT."""
    query = f"""INSERT INTO dynamo."{table.name}"
                SELECT i, dynamo_marshal(jsonb_build_object('id', i, 'g', 'g', 'r', mod(i, 7)))
                FROM generate_series(%s::int, %s::int) i"""
    rows(connection, query, numbers.start, numbers.stop - 1)
