"""Large values take other paths through expressions and writes, and give the same answers."""

import random

import pytest

from harness.errors import refused
from harness.tables import create_table
from harness.values import B, L, M, N, S

KEY = {"id": N(1)}
WIDE = L(*[N(10**125)] * 4000)  # compressed while other writes run
LONG = S("x" * 200_000)  # only copied


@pytest.fixture
def table(db):
    return create_table(db, "Large", {"id": "N"})


def selected(db, terms):
    reply = db.call("ExecuteStatement", {"Statement": f"SELECT {', '.join(terms)} FROM Large"})
    return [reply["Items"][0].get(f"_{n + 1}") for n in range(len(terms))]


def all_hold(db, tests, outcomes, *parameters):
    """One evaluation of them all shares what it decodes of the item."""
    where = " AND ".join(
        f"{test} = {outcome}" for test, outcome in zip(tests, outcomes, strict=True)
    )
    request = {"Statement": f"SELECT id FROM Large WHERE {where}", "Parameters": parameters}
    return db.call("ExecuteStatement", request)["Items"] == [KEY]


def random_value(rng, depth=2):
    number = rng.randrange(4)
    choices = [S("s" * number), N(number), B(bytes(number)), {"BOOL": number > 1}, {"NULL": True}]
    choices += [{"SS": ["a", f"b{number}"]}, {"NS": [str(number)]}]
    if depth > 0:
        parts = [random_value(rng, depth - 1) for _ in range(number)]
        choices += [L(*parts), M(**dict(zip("abc", parts, strict=False)))] * 3
    return rng.choice(choices)


@pytest.mark.parametrize("seed", range(3))
def test_a_list_that_is_searched_many_times(db, table, seed):
    rng = random.Random(seed)
    lists = {name: [random_value(rng) for _ in range(40)] for name in "ab"}
    table.put(KEY | {name: L(*elements) for name, elements in lists.items()})
    wanted = [random_value(rng) for _ in range(60)] + lists["a"] + lists["b"] + [LONG]
    names = [rng.choice("ab") for _ in wanted]

    outcomes = [value in lists[name] for name, value in zip(names, wanted, strict=True)]
    assert all_hold(db, [f"contains({name}, ?)" for name in names], outcomes, *wanted)


def test_long_strings_are_not_mixed_up(db, table):
    item = {"s": S("é" * 300), "t": S("😀" * 300), "b": B(b"\1" * 900), "c": B(b"\2" * 900)}
    table.put(KEY | item)
    assert selected(db, ["size(s)", "size(t)"] * 2) == [N(300), N(600)] * 2
    tests = ["contains(b, ?)", "contains(c, ?)", "begins_with(c, ?)", "begins_with(b, ?)"]
    assert all_hold(db, tests, [False, True, True, False], *[B(b"\2" * 400)] * 4)


def test_nested_paths_in_any_order(db, table):
    table.put(KEY | {"a": M(b=L(L(N(1)), L(N(1), N(2), N(3))), c=S("four"), d=M(), e=N(0), f=N(0))})
    sizes = {"a": 5, "a.b": 2, "a.b[0]": 1, "a.b[1]": 3, "a.c": 4, "a.d": 0}
    sizes |= {"a.z": None, "a.b[2]": None, "a.b.c": None, "a[0]": None}
    rng = random.Random(0)
    for _ in range(30):
        paths = rng.sample(list(sizes), 8)
        expected = [None if sizes[path] is None else N(sizes[path]) for path in paths]
        assert selected(db, [f"size({path})" for path in paths]) == expected


def test_an_item_is_stored_as_postgresql_would(db, table):
    rng = random.Random(0)
    item = KEY | {"k" * (i + 1): random_value(rng) for i in range(70)}
    item["list"] = L(*[random_value(rng) for _ in range(70)])
    table.put(item)
    same = "SELECT item = given AND item @> given AND ROW(item)::record *= ROW(given)::record"
    assert db.value(f'{same} FROM dynamo."Large", CAST(%s AS jsonb) given', item)


@pytest.mark.parametrize("large", [WIDE, LONG], ids=["wide", "long"])
def test_a_batch_is_checked_before_any_large_write(db, table, large):
    db.sql("""CREATE SEQUENCE writes;
              ALTER TABLE dynamo."Large" ADD CHECK (nextval('writes') > 0)""")
    items = [{"id": N(i), "a": large} for i in range(3)]
    puts = [{"PutRequest": {"Item": item}} for item in items]
    with refused("duplicates"):
        db.call("BatchWriteItem", {"RequestItems": {"Large": [*puts, puts[0]]}})
    assert not db.value("SELECT is_called FROM writes")

    db.call("BatchWriteItem", {"RequestItems": {"Large": puts}})
    assert table.sorted(table.scan()) == items


@pytest.mark.parametrize("large", [WIDE, LONG], ids=["wide", "long"])
def test_a_large_update_sees_what_a_trigger_did(db, table, large):
    table.put(KEY | {"n": N(1)})
    db.sql("""CREATE FUNCTION bump() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
                  PERFORM dynamo_update_item('Large', '{"id": 1}', 'SET n = :n', '{":n": 5}',
                                             plain => true);
                  RETURN NULL;
              END $$;
              CREATE TRIGGER bump AFTER INSERT ON dynamo."Large"
                  FOR EACH ROW EXECUTE FUNCTION bump()""")
    update = {"UpdateExpression": "SET a = :v, m = n", "ExpressionAttributeValues": {":v": large}}
    actions = [
        {"Put": {"TableName": "Large", "Item": {"id": N(2), "a": large}}},
        {"Update": {"TableName": "Large", "Key": KEY, **update}},
    ]
    db.call("TransactWriteItems", {"TransactItems": actions})
    assert table.get(KEY) == KEY | {"a": large, "m": N(5), "n": N(5)}


@pytest.mark.parametrize("large", [WIDE, LONG], ids=["wide", "long"])
def test_large_statements_return_their_items(db, table, large):
    items = [{"id": N(i), "a": large} for i in range(2)]
    table.load(items)
    text = "UPDATE Large SET b = 1 WHERE id = ? AND a {} ? RETURNING ALL NEW *"
    statements = [
        {
            "Statement": text.format(comparison),
            "Parameters": [N(i), large],
            "ReturnValuesOnConditionCheckFailure": "ALL_OLD",
        }
        for i, comparison in enumerate(["=", "<>"])
    ]
    updated, failed = db.call("BatchExecuteStatement", {"Statements": statements})["Responses"]
    assert updated["Item"] == items[0] | {"b": N(1)}
    assert failed["Error"]["Item"] == items[1]


def test_a_result_cannot_repeat_an_item_many_times(db, table):
    table.put(KEY | {"a": M(b=M(c=M(d=S("x" * 300_000))))})
    assert len(db.call("ExecuteStatement", {"Statement": "SELECT a, a.b FROM Large"})["Items"]) == 1
    with refused("larger than 1 MB"):
        db.call("ExecuteStatement", {"Statement": "SELECT a, a.b, a.b.c, a.b.c.d FROM Large"})
