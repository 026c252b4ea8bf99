"""The legacy parameters and PartiQL's parameters have the limits of expressions."""

import pytest

from harness.errors import refused
from harness.tables import create_table
from harness.values import N, S

KEY = {"id": N(1)}
ABSENT = {"ComparisonOperator": "NULL"}
BY_KEY = {"id": {"ComparisonOperator": "EQ", "AttributeValueList": [N(1)]}}

CONDITIONS = {
    "Expected": ("DeleteItem", {"Key": KEY}),
    "ScanFilter": ("Scan", {}),
    "QueryFilter": ("Query", {"KeyConditions": BY_KEY}),
}


@pytest.fixture
def table(db):
    return create_table(db, "Legacy", {"id": "N"})


def each_name(count, entry):
    return {f"a{i}": entry for i in range(count)}


def comparison(operator, *values):
    return {"ComparisonOperator": operator, "AttributeValueList": values}


@pytest.mark.parametrize("parameter", CONDITIONS)
def test_conditions(table, parameter):
    operation, members = CONDITIONS[parameter]

    def run(entries):
        table.call(operation, **members, **{parameter: entries}, ConditionalOperator="OR")

    run(each_name(300, ABSENT))
    with refused(f"Invalid {parameter}: The parameter names more than 300 attributes"):
        run(each_name(301, ABSENT))

    run({"a": comparison("IN", *map(N, range(100))), "b": ABSENT})
    with refused("too many operands; number of operands: 101"):
        run({"a": comparison("IN", *map(N, range(101))), "b": ABSENT})

    run(each_name(5, comparison("NE", S("x" * 400_000))))
    with refused("exceeds 2 MB"):
        run(each_name(6, comparison("NE", S("x" * 400_000))))


def test_key_conditions(table):
    with refused("Invalid KeyConditions: The parameter names more than 300"):
        table.call("Query", KeyConditions=each_name(301, comparison("EQ", N(1))))


def test_updates_and_projections(table):
    updates = each_name(2048, {"Value": N(1)})
    table.call("UpdateItem", Key=KEY, AttributeUpdates=updates)
    assert len(table.get(KEY, AttributesToGet=list(updates))) == 2048

    with refused("Invalid AttributeUpdates: The parameter names more than 2048"):
        table.call("UpdateItem", Key=KEY, AttributeUpdates=updates | {"b": {"Value": N(1)}})
    with refused("Invalid AttributesToGet: The parameter names more than 2048"):
        table.get(KEY, AttributesToGet=[*updates, "b"])
    with refused("exceeds 2 MB"):
        table.get(KEY, AttributesToGet=[f"{i:060000}" for i in range(40)])


def test_the_parameters_of_a_statement(db, table):
    def select(count):
        statement = f"SELECT * FROM Legacy WHERE a IN [{', '.join('?' * count)}]"
        parameters = [S("x" * 400_000)] * count
        return db.call("ExecuteStatement", {"Statement": statement, "Parameters": parameters})

    assert select(5)["Items"] == []
    with refused("cannot be larger than 2 MB"):
        select(6)
