"""Tables with global indexes, and writes that move their entries."""

from harness import Database
from harness.tables import table_request


def create_empty(db: Database, table: str, indexes: list[str]) -> None:
    """Each index is named after its key."""
    request = table_request(table, {"id": "S"})
    request["AttributeDefinitions"] += [{"AttributeName": g, "AttributeType": "N"} for g in indexes]
    request["GlobalSecondaryIndexes"] = [
        {
            "IndexName": f"by_{g}",
            "KeySchema": [{"AttributeName": g, "KeyType": "HASH"}],
            "Projection": {"ProjectionType": "ALL"},
        }
        for g in indexes
    ]
    db.call("CreateTable", request)
    db.sql(f'GRANT ALL ON dynamo."{table}" TO PUBLIC')


def create(db: Database, table: str, indexes: list[str], items: int, tail: str) -> None:
    """tail is as from item_tail()."""
    create_empty(db, table, indexes)
    keys = "".join(f'"{g}":{{"N":"%2$s"}},' for g in indexes)
    db.sql(
        f'INSERT INTO dynamo."{table}" SELECT n,'
        " (format(%s::text, n, (random() * 1e9)::int) || %s::text)::jsonb"
        " FROM generate_series(1, %s::int) n",
        f'{{{keys}"id":{{"S":"%1$s',
        tail,
        items,
    )
    db.sql("SELECT dynamo_wait_for_indexes(%s)", table)
    db.sql("VACUUM ANALYZE")
    db.sql("CHECKPOINT")


def move_sql(table: str, indexes: list[str], key: str, place: str) -> str:
    """pgbench would take an expression's placeholders for its own, hence the legacy form."""
    value = "jsonb_build_object('Value', jsonb_build_object('N', place))"
    updates = ", ".join(f"'{g}', {value}" for g in indexes)
    return (
        f"SELECT dynamo_call('UpdateItem', jsonb_build_object('TableName', '{table}',"
        f" 'Key', jsonb_build_object('id', jsonb_build_object('S', {key}::text)),"
        f" 'AttributeUpdates', jsonb_build_object({updates}))) FROM CAST({place} AS text) place"
    )


def move_script(table: str, indexes: list[str], items: int) -> str:
    variables = f"\\set key random(1, {items})\n\\set place random(1, 1000000000)\n"
    return variables + move_sql(table, indexes, ":key", ":place")
