"""PartiQL agrees with the Python model, looks keys up, and keeps to its limits."""

import random
import re
import time
from collections import Counter

import psycopg
import pytest

from harness import call
from harness.errors import CONDITION_FAILED, VALIDATION, refused
from harness.indexes import Index, create_indexed, settle
from harness.memory import peak_megabytes
from harness.model import evaluate
from harness.model.compare import answer, model_filter
from harness.model.generate import Generator, random_item
from harness.model.partiql import PartiqlSpeller
from harness.model.tree import Node
from harness.tables import create_table, items_of
from harness.values import B, L, N, S, ordinal


def execute(db, statement, *parameters, **members):
    given = {"Parameters": list(parameters)} if parameters else {}
    return db.call("ExecuteStatement", {"Statement": statement, **given, **members})


def pages(db, request):
    while True:
        page = db.call("ExecuteStatement", request)
        yield page
        if "NextToken" not in page:
            return
        assert page["NextToken"] != request.get("NextToken"), "no progress"
        request = request | {"NextToken": page["NextToken"]}


def select(db, statement, **members):
    return items_of(pages(db, {"Statement": statement, **members}))


def test_conditions(db):
    rng = random.Random(1)
    bodies = [random_item(rng) for _ in range(20)]
    items = [body | {"id": N(i)} for i, body in enumerate(bodies)]
    table = create_table(db, "Modelled", {"id": "N"})
    for item in items:
        speller = PartiqlSpeller(rng)
        statement = f"INSERT INTO Modelled VALUE {speller.value({'M': item})}"
        db.call("ExecuteStatement", speller.request(statement))

    def matching(request):
        return table.sorted(items_of(pages(db, request)))

    some = 0
    for _ in range(600):
        condition, speller = Generator(rng, rng.choice(bodies)).condition(), PartiqlSpeller(rng)
        request = speller.request(f"SELECT * FROM Modelled WHERE {speller.condition(condition)}")
        expected = answer(model_filter, condition, items)
        assert answer(matching, request) == expected, request
        some += expected != VALIDATION and 0 < len(expected) < len(items)
    assert some > 200


def model_update(old, actions, condition):
    if any(action.clause == "ADD" and "N" in action.operand for action in actions):
        return VALIDATION
    evaluate.check_update(actions)
    evaluate.check_term(condition)
    if not evaluate.holds(condition, old):
        return CONDITION_FAILED
    return [evaluate.updated(old, {"id": old["id"]}, actions)]


def test_updates(db):
    rng = random.Random(2)
    table = create_table(db, "Modelled", {"id": "N"})
    seen = Counter()
    for _ in range(600):
        body = random_item(rng)
        old = body | {"id": N(0)}
        table.put(old)
        generator, speller = Generator(rng, body), PartiqlSpeller(rng)
        actions, where = generator.update(), Node("=", [("id",), N(0)])
        if rng.random() < 0.2:
            where = Node("AND", [generator.condition(1), where])
        request = speller.request(
            f"UPDATE Modelled {speller.update(actions)} WHERE {speller.condition(where)} "
            "RETURNING ALL NEW *"
        )
        expected = answer(model_update, old, actions, where)
        assert answer(lambda r: items_of(pages(db, r)), request) == expected, (request, old)
        seen[expected if isinstance(expected, str) else "updated"] += 1
    assert len(seen) == 3 and min(seen.values()) > 20, seen


KEY_VALUES = {
    "S": [S(text) for text in ["a", "aa", "ab", "b", "é"]],
    "N": [N(text) for text in ["-1", "0.5", "2", "10", "11"]],
    "B": [B(data) for data in [b"\0", b"a", b"a\xff", b"b", b"\xff"]],
}


def key_condition(rng, kinds, depth=3):
    """Any mixture of tests on attributes of these types."""
    if depth and rng.random() < 0.7:
        name = rng.choice(["AND", "AND", "AND", "OR", "OR", "NOT"])
        count = 1 if name == "NOT" else 2
        return Node(name, [key_condition(rng, kinds, depth - 1) for _ in range(count)])
    attribute, kind = rng.choice(list(kinds.items()))
    path, values = (attribute,), rng.choices(KEY_VALUES[kind], k=3)
    name = rng.choice(["=", "=", "IN", "IN", "<", "<=", ">", ">=", "<>", "BETWEEN", "begins_with"])
    if name == "BETWEEN":
        return Node(name, [path, *sorted(values[:2], key=ordinal)])
    if name == "begins_with" and kind != "N":
        return Node(name, [path, values[0]])
    if name in ("IN", "begins_with"):
        return Node("IN", [path, *values])
    return Node(name, rng.sample([path, values[0]], 2))


REFUSED_BRANCHES = re.compile("Overlapping conditions|can only contain non-primary key")


def check_keyed_selects(db, rng, source, items, partition, sort):
    """Lookups give what a filter would, once each and in order, at any page size."""
    some = 0
    for _ in range(150):
        pins = [Node("IN", [(k,), *rng.choices(KEY_VALUES[t], k=3)]) for k, t in partition.items()]
        where = Node("AND", [*pins, key_condition(rng, partition | sort)])
        directions = [rng.choice(["ASC", "DESC"]) for _ in partition]
        directions += [rng.choice(["ASC", "DESC"])] * len(sort)
        order = list(zip(partition | sort, directions, strict=True))

        expected = model_filter(where, items)
        for name, direction in reversed(order):
            expected.sort(key=lambda item, n=name: ordinal(item[n]), reverse=direction == "DESC")
        speller = PartiqlSpeller(rng)
        request = speller.request(
            f"SELECT * FROM {source} WHERE {speller.condition(where)} "
            f"ORDER BY {', '.join(map(' '.join, order))}"
        )
        try:
            found = items_of(pages(db, request | {"Limit": rng.choice([1, 2, 5, 99])}))
        except psycopg.DatabaseError as error:
            assert REFUSED_BRANCHES.search(str(error)), request
            continue
        assert found == expected, request
        some += bool(expected)
    assert some > 60


def grid(kinds):
    items = [{}]
    for name, kind in kinds.items():
        items = [item | {name: value} for item in items for value in KEY_VALUES[kind]]
    return items


@pytest.mark.parametrize("types", ["SN", "NB", "BS"])
def test_key_ranges(db, types):
    kinds = dict(zip("ps", types, strict=True))
    create_table(db, "Grid", kinds).load(grid(kinds))
    rng = random.Random(types)
    check_keyed_selects(db, rng, "Grid", grid(kinds), {"p": types[0]}, {"s": types[1]})


def test_key_ranges_of_an_index(db):
    partition, sort = {"p": "S"}, {"s": "B"}
    items = [item | {"id": N(i)} for i, item in enumerate(grid(partition | sort))]
    table = create_indexed(db, "Grid", {"id": "N"}, Index("Other", partition, sort))
    table.load(items)
    settle(table)
    check_keyed_selects(db, random.Random(3), '"Grid"."Other"', items, partition, sort)


def test_branches_are_refused_only_if_they_overlap(db):
    """The items have each value that a test names, and one in every gap between those."""
    named = [S(text) for text in ["b", "bb", "bd", "d", "f"]]
    texts = [
        "a",
        "b",
        "ba",
        "bb",
        "bba",
        "bc",
        "bd",
        "bda",
        "bz",
        "c",
        "d",
        "da",
        "e",
        "f",
        "fa",
        "g",
    ]
    items = [{"p": N(1), "s": S(text)} for text in texts]
    create_table(db, "Line", {"p": "N", "s": "S"}).load(items)
    rng, overlaps = random.Random(4), Counter()

    def sort_test():
        name = rng.choice(["=", "=", "<", "<=", ">", ">=", "BETWEEN", "begins_with"])
        values = sorted(rng.sample(named, 2 if name == "BETWEEN" else 1), key=ordinal)
        return Node(name, [("s",), *values])

    for _ in range(300):
        tests = [sort_test() for _ in range(rng.choice([2, 2, 3]))]
        if any(tests.count(test) > 1 for test in tests):
            continue
        speller, descending = PartiqlSpeller(rng), rng.random() < 0.5
        where = " OR ".join(map(speller.condition, tests))
        order = "ORDER BY s DESC" if descending else ""
        request = speller.request(f"SELECT * FROM Line WHERE p = 1 AND ({where}) {order}")
        matches = [item["s"]["S"] for test in tests for item in model_filter(test, items)]
        overlap = len(set(matches)) < len(matches)
        overlaps[overlap] += 1
        if overlap:
            with refused("Overlapping conditions"):
                db.call("ExecuteStatement", request)
        else:
            found = items_of(pages(db, request | {"Limit": rng.choice([1, 3])}))
            assert [item["s"]["S"] for item in found] == sorted(matches, reverse=descending), (
                request
            )
    assert min(overlaps.values()) > 50, overlaps


def test_attributes_that_an_index_lacks(db):
    table = create_indexed(
        db,
        "Songs",
        {"p": "S", "s": "N"},
        Index("Global", {"g": "N"}, {}, include=[]),
        Index("Local", {"p": "S"}, {"g": "N"}, include=[], local=True),
    )
    table.load({"p": S("a"), "s": N(i), "g": N(i % 2), "x": N(-i)} for i in range(1, 5))
    settle(table)
    local, remote = 'FROM "Songs"."Local"', 'FROM "Songs"."Global"'

    for source in (local, remote):
        found = select(db, f"SELECT * {source} WHERE p = 'a' AND g = 1", Limit=1)
        found.sort(key=lambda item: ordinal(item["s"]))
        assert found == [{"p": S("a"), "s": N(i), "g": N(1)} for i in (1, 3)]
    assert select(db, f"SELECT x {local} WHERE p = 'a' AND s = 2") == [{"x": N(-2)}]
    with refused("does not project"):
        select(db, f"SELECT x {remote}")
    with refused("onsistent read"):
        select(db, f"SELECT * {remote}", ConsistentRead=True)
    with refused("does not have the specified index"):
        select(db, 'SELECT * FROM "Songs"."Other"')


# A row that is found without an index counts as fetched by its partition.
ROWS_READ = """SELECT sum(pg_stat_get_xact_tuples_returned(oid)
                          + (relkind = 'r')::int * pg_stat_get_xact_tuples_fetched(oid))::int
               FROM pg_class WHERE relname LIKE 'Big%'"""


@pytest.mark.parametrize(
    ("statement", "least", "most"),
    [
        ("SELECT * FROM Big WHERE p = 7 AND s = 7", 1, 1),
        ("SELECT * FROM Big WHERE x = 1 AND p = 7", 40, 40),
        ("SELECT * FROM Big WHERE p IN [3, 40] AND s BETWEEN 5 AND 9", 10, 10),
        ("SELECT * FROM Big WHERE p = 1 AND s = 2 OR s IN (3, 4) AND 45 = p", 3, 3),
        ("UPDATE Big SET x = 1 WHERE p = 7 AND s = 7", 1, 3),
        ("DELETE FROM Big WHERE p = 7 AND s = 7 AND x IS MISSING", 1, 3),
        ("SELECT * FROM Big WHERE p = 7 OR x = 1", 2000, 2000),
    ],
)
def test_a_keyed_statement_reads_only_its_rows(module_db, statement, least, most):
    if not module_db.call("ListTables", {})["TableNames"]:
        items = ({"p": N(p), "s": N(s)} for p in range(50) for s in range(40))
        create_table(module_db, "Big", {"p": "N", "s": "N"}).load(items)
    with module_db.connection.transaction(force_rollback=True):
        before = module_db.value(ROWS_READ)
        execute(module_db, statement)
        assert least <= module_db.value(ROWS_READ) - before <= most


def test_a_page_ends_at_one_megabyte_across_partitions(db):
    items = [{"id": N(i), "filler": S("x" * 300_000)} for i in range(9)]
    create_table(db, "Fat", {"id": "N"}).load(items)
    statement = f"SELECT id FROM Fat WHERE id IN {list(range(9))}"
    assert [len(page["Items"]) for page in pages(db, {"Statement": statement})] == [4, 4, 1]
    assert db.value("SELECT count(*) FROM dynamo_execute_statement(%s)", statement) == 9


def test_a_page_of_computed_columns_stays_small(db):
    create_table(db, "Thin", {"id": "N"}).load({"id": N(i)} for i in range(100))
    request = {"Statement": "SELECT ? FROM Thin", "Parameters": [S("x" * 300_000)]}
    sizes = [len(page["Items"]) for page in pages(db, request)]
    assert sum(sizes) == 100 and max(sizes) < 20


def test_adding_up_sizes_keeps_no_copies(db):
    create_table(db, "Wide", {"id": "N"}).put({"id": N(1), "a": L(*[{"NULL": True}] * 100_000)})
    connection = db.connect()
    statement = f"SELECT {'+'.join(['size(a)'] * 100)} FROM Wide"
    reply = call(connection, "ExecuteStatement", {"Statement": statement})
    assert reply["Items"] == [{"_1": N(10_000_000)}]
    assert peak_megabytes(connection.info.backend_pid) < 100


def test_planning_many_keys_keeps_no_copies(db):
    create_table(db, "Keyed", {"p": "N", "t": "N"})
    connection, hundred = db.connect(), L(*map(N, range(100)))
    where = f"p IN {list(range(50))} AND ({' OR '.join(['t IN ?'] * 400)} OR t > 0)"
    request = {
        "Statement": f"SELECT * FROM Keyed WHERE {where}",
        "Parameters": [hundred] * 400,
    }
    assert call(connection, "ExecuteStatement", request)["Items"] == []
    assert peak_megabytes(connection.info.backend_pid) < 100


def test_long_lists_of_keys_are_intersected_quickly(db):
    create_table(db, "Listed", {"id": "N"}).put({"id": N(0)})
    anyone = " OR ".join(["id IN ?"] * 360)
    lists = [
        L(*(N(sign * (100 * i + j)) for j in range(100))) for sign in (1, -1) for i in range(360)
    ]
    db.sql("SET statement_timeout = '3s'")
    reply = execute(db, f"SELECT * FROM Listed WHERE ({anyone}) AND ({anyone})", *lists)
    assert reply["Items"] == [{"id": N(0)}]


def hundreds(count):
    """Lists of 100 strings, all different and in no order."""
    texts = random.Random(count).sample(range(10**6), 100 * count)
    return [L(*(S(str(text)) for text in texts[i::count])) for i in range(count)]


def plan_most_steps(db, rest, *parameters):
    """Names the most partitions, each of which goes through the whole clause."""
    create_table(db, "Keyed", {"p": "N", "t": "S"})
    statement = f"SELECT * FROM Keyed WHERE p IN {list(range(50))} AND {rest}"
    db.sql("SET statement_timeout = '10s'")
    return execute(db, statement, *parameters)["Items"]


@pytest.mark.parametrize(
    "shape",
    ["({}) AND t = 'a'", "(t > '0' OR " + "t='' OR(" * 290 + "{}" + ")" * 291],
    ids=["flat", "nested"],
)
def test_many_values_are_planned_quickly(db, shape):
    assert plan_most_steps(db, shape.format(" OR ".join(["t IN?"] * 500)), *hundreds(500)) == []


def test_huge_bounds_are_planned_quickly(db):
    bounds = [S("x" * 1_000_000 + last) for last in "ab"]
    with refused("size of all range keys"):
        plan_most_steps(db, "t > ? AND t < ?" + " AND a=1" * 900, *bounds)


def test_a_long_order_by_is_checked_quickly(db):
    create_table(db, "Keyed", {"p": "S", "s": "N"})
    where = f"p = ? AND ({' OR '.join(['s IN ?'] * 10)})"
    statement = f"SELECT * FROM Keyed WHERE {where} ORDER BY {','.join('p' * 3000)}"
    lists = [L(*(N(100 * i + j) for j in range(100))) for i in range(10)]
    start = time.monotonic()
    with refused("Size of hashkey"):
        execute(db, statement, S("x" * 1_000_000), *lists)
    assert time.monotonic() - start < 10


def test_in_decodes_its_subject_once(db):
    create_table(db, "Wide", {"id": "N"}).put({"id": N(1), "a": L(*[{"NULL": True}] * 100_000)})
    db.sql("SET statement_timeout = '10s'")
    statement = f"SELECT id FROM Wide WHERE NOT ({' OR '.join(['a IN ?'] * 100)})"
    assert execute(db, statement, *hundreds(100))["Items"] == [{"id": N(1)}]


def test_a_bad_key_fails_the_first_page(db):
    create_table(db, "Named", {"id": "S"}).put({"id": S("a")})
    with refused("Size of hashkey"):
        execute(db, "SELECT * FROM Named WHERE id IN ['a', ?]", S("z" * 2049), Limit=1)


def test_limits(db):
    create_table(db, "Small", {"id": "N"})
    start = "SELECT * FROM Small WHERE "

    def nested(levels):
        return f"INSERT INTO Small VALUE {{'id': 1, 'a': {'[' * levels}{']' * levels}}}"

    for statement, limit, message in [
        (lambda n: f"{start}a = '{'é' * (n - len(start) - 6)}'", 8192, "less than or equal to"),
        (lambda n: f"{start}id IN {list(range(n))}", 50, "Too many decomposed"),
        (lambda n: f"{start}a IN {list(range(n))}", 100, "too many operands"),
        (lambda n: f"{start}a{'.a' * (n - 1)} = 1", 32, "too many nesting levels"),
        (lambda n: f"{start}{'(' * n}a = 1{')' * n}", 299, "levels of nesting"),
        (nested, 32, "Nesting Levels"),
    ]:
        execute(db, statement(limit))
        with refused(message):
            execute(db, statement(limit + 1))
    for opener in ["(", "[", "<<", "{", "NOT ", "size(", "[f("]:
        with refused("levels of nesting"):
            execute(db, start + opener * 1500)
    assert execute(db, f"SELECT id{'+1' * 4000} FROM Small")["Items"] == [{"_1": N(4001)}]


def test_privileges_are_checked_for_each_statement_of_a_batch(db):
    for name in ("Open", "Closed"):
        create_table(db, name, {"id": "N"})
    db.sql('CREATE ROLE batcher LOGIN; GRANT ALL ON dynamo."Open" TO batcher')
    texts = [f"INSERT INTO \"{name}\" VALUE {{'id': 1}}" for name in ("Closed", "Open")]
    request = {"Statements": [{"Statement": text} for text in texts]}
    responses = call(db.connect("batcher"), "BatchExecuteStatement", request)["Responses"]
    assert [r.get("Error", {}).get("Code") for r in responses] == ["AccessDenied", None]
    assert [len(select(db, f'SELECT * FROM "{name}"')) for name in ("Closed", "Open")] == [0, 1]
