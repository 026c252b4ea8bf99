"""BatchExecuteStatement and ExecuteTransaction."""

import pytest

from harness.answers import ABSENT, Exactly, Refusal, canceled, rows, served_table
from harness.statements import MALFORMED, batch, given, transact
from harness.values import N, S

KEY = {"lake": S("ore"), "id": N(1)}
ITEM = KEY | {"fish": S("pike"), "n": N(0)}
OTHER_KEY = KEY | {"id": N(2)}
ONE = "lake = 'ore' AND id = 1"
OTHER = "lake = 'ore' AND id = 2"
INSERT_ONE = "INSERT INTO $T VALUE {'lake': 'ore', 'id': 1}"
INSERT_OTHER = "INSERT INTO $T VALUE {'lake': 'ore', 'id': 2}"
NEEDS_KEY = "Select statements within {} must specify the primary key in the where clause."
NEEDS_CONDITION = "EXISTS() must contain a single item read with additional condition"


@pytest.fixture(scope="module")
def served(endpoint):
    with served_table(endpoint, {"lake": "S", "id": "N"}) as table:
        yield table


@pytest.fixture
def table(served):
    served.put(ITEM)
    served.expect("DeleteItem", {"Key": OTHER_KEY}, {})
    return served


def error(code, message=None, **members):
    return {"Error": {"Code": code, **({"Message": message} if message else {}), **members}}


@rows(
    "statement, response",
    {
        "a read": (f"SELECT * FROM $T WHERE {ONE}", {"Item": Exactly(ITEM)}),
        "a read of nothing": (f"SELECT * FROM $T WHERE {OTHER}", {"Item": ABSENT}),
        "an INSERT": (INSERT_OTHER, {"Item": ABSENT}),
        "a DELETE's old item": (
            f"DELETE FROM $T WHERE {ONE} RETURNING ALL OLD *",
            {"Item": Exactly(ITEM)},
        ),
        "an UPDATE's new item": (
            f"FROM $T WHERE {ONE} SET n = 5 RETURNING ALL NEW *",
            {"Item": Exactly(ITEM | {"n": N(5)})},
        ),
        "what was modified": (
            f"UPDATE $T SET a = set_add(a, <<1>>) WHERE {ONE} RETURNING MODIFIED NEW *",
            {"Item": Exactly({"a": {"NS": ["1"]}})},
        ),
        "nothing modified is left": (
            f"UPDATE $T REMOVE fish WHERE {ONE} RETURNING MODIFIED NEW *",
            {"Item": ABSENT},
        ),
        "a duplicate": (INSERT_ONE, error("DuplicateItem")),
    },
)
def test_a_statement_that_ran_names_its_table(table, statement, response):
    batch(
        table, [statement], {"Responses": [{"Error": ABSENT, "TableName": table.name} | response]}
    )


@rows(
    "setting, item", {"ALL_OLD": ("ALL_OLD", ITEM), "NONE": ("NONE", ABSENT), "-": (None, ABSENT)}
)
def test_a_failed_condition_has_the_item_in_its_error(table, setting, item):
    update = given(f"UPDATE $T SET n = 1 WHERE {ONE} AND fish = 'eel'")
    response = error("ConditionalCheckFailed", Item=item) | {
        "TableName": table.name,
        "Item": ABSENT,
    }
    members = {"ReturnValuesOnConditionCheckFailure": setting} if setting else {}
    batch(table, [update | members], {"Responses": [response]})


NO_KEY_IN_BATCH = error("ValidationError", NEEDS_KEY.format("BatchExecuteStatement"))


@rows(
    "statement, response",
    {
        "no verb": (
            f"SELCT * FROM $T WHERE {ONE}",
            error("ValidationError", MALFORMED + "Expected data manipulation"),
        ),
        "no condition": (
            "SELECT * FROM $T WHERE",
            error("ValidationError", MALFORMED + "Unexpected term"),
        ),
        "no key": ("SELECT * FROM $T WHERE fish = 'pike'", NO_KEY_IN_BATCH),
        "half of the key": ("SELECT * FROM $T WHERE lake = 'ore'", NO_KEY_IN_BATCH),
        "more than the key": (
            f"SELECT * FROM $T WHERE {ONE} AND attribute_exists(n)",
            NO_KEY_IN_BATCH,
        ),
        "no table": ("SELECT * FROM Nowhere WHERE id = 1", error("ResourceNotFound")),
    },
)
def test_a_statement_that_is_refused_fails_alone(table, statement, response):
    responses = [response | {"TableName": ABSENT}, {"Item": ITEM, "Error": ABSENT}]
    batch(table, [statement, f"SELECT * FROM $T WHERE {ONE}"], {"Responses": responses})


def test_a_bad_returning_clause_fails_alone(table):
    message = (
        "Invalid returning clause: RETURNING ALL NEW *. "
        "Only RETURNING ALL OLD * is allowed in DELETE statements."
    )
    statements = [f"DELETE FROM $T WHERE {ONE} RETURNING ALL NEW *", INSERT_OTHER]
    batch(table, statements, {"Responses": [error("ValidationError", message), {"Error": ABSENT}]})
    assert [table.get(KEY), table.get(OTHER_KEY)] == [ITEM, OTHER_KEY]


@rows(
    "settings, units",
    {
        "the default": ([{}], 0.5),
        "eventual": ([{"ConsistentRead": False}], 0.5),
        "strong": ([{"ConsistentRead": True}], 1),
        "one of each": ([{"ConsistentRead": True}, {}], 1.5),
    },
)
def test_each_read_has_its_own_consistency(table, settings, units):
    wheres = zip([ONE, OTHER], settings, strict=False)
    selects = [given(f"SELECT * FROM $T WHERE {where}", **members) for where, members in wheres]
    answer = {"ConsumedCapacity": [{"CapacityUnits": units}]}
    batch(table, selects, answer, ReturnConsumedCapacity="TOTAL")


def test_no_statements(table):
    batch(table, [], Refusal())
    transact(table, [], Refusal())


@rows(
    "statement, item",
    {
        "UPDATE": (f"UPDATE $T SET n = 5 WHERE {ONE} AND attribute_exists(n)", ITEM | {"n": N(5)}),
        "FROM first": (f"FROM $T WHERE {ONE} SET n = 5", ITEM | {"n": N(5)}),
        "set_add": (
            f"UPDATE $T SET a = set_add(a, <<1>>) WHERE {ONE}",
            ITEM | {"a": {"NS": ["1"]}},
        ),
        "DELETE": (f"DELETE FROM $T WHERE {ONE}", None),
        "EXISTS": (f"EXISTS(SELECT * FROM $T WHERE {ONE} AND n = 0)", ITEM),
    },
)
def test_a_transaction_of_writes_has_no_responses(table, statement, item):
    transact(table, [statement, INSERT_OTHER], {"Responses": []})
    assert [table.get(KEY), table.get(OTHER_KEY)] == [item, OTHER_KEY]


def test_a_transaction_of_reads(table):
    selects = [f"SELECT * FROM $T WHERE {where}" for where in (ONE, OTHER)]
    transact(table, selects, {"Responses": Exactly([{"Item": ITEM}, {}])})


def test_a_duplicate_cancels_the_transaction(table):
    transact(table, [INSERT_ONE, INSERT_OTHER], canceled("DuplicateItem", "None"))
    assert [table.get(KEY), table.get(OTHER_KEY)] == [ITEM, None]


def test_a_replay_costs_a_read(table):
    members = {"ClientRequestToken": f"{table.name}-once", "ReturnConsumedCapacity": "INDEXES"}
    for read, write in [(ABSENT, 2), (2, ABSENT)]:
        units = {"TableName": table.name, "ReadCapacityUnits": read, "WriteCapacityUnits": write}
        answer = {"Responses": [], "ConsumedCapacity": [units]}
        transact(table, [f"UPDATE $T SET n = n + 1 WHERE {ONE}"], answer, **members)
    assert table.get(KEY)["n"] == N(1)


@rows(
    "first, second, message",
    {
        "syntax": (INSERT_OTHER, "DELETE FROM $T WHERE", MALFORMED + "Unexpected term"),
        "RETURNING": (
            INSERT_OTHER,
            f"UPDATE $T SET n = 1 WHERE {ONE} RETURNING ALL NEW *",
            "RETURNING clause is not supported in ExecuteTransaction.",
        ),
        "EXISTS with only a key": (
            INSERT_OTHER,
            f"EXISTS(SELECT * FROM $T WHERE {ONE})",
            NEEDS_CONDITION,
        ),
        "a read with more than a key": (
            f"SELECT * FROM $T WHERE {OTHER}",
            f"SELECT * FROM $T WHERE {ONE} AND attribute_exists(n)",
            NEEDS_KEY.format("ExecuteTransaction"),
        ),
    },
)
def test_a_refusal_names_its_statement(table, first, second, message):
    answer = Refusal(f"Validation failed in TransactStatements[1]: {message}")
    transact(table, [first, second], answer)
    assert [table.get(KEY), table.get(OTHER_KEY)] == [ITEM, None]
