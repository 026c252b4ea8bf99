"""Which records a subscription's filter lets through, and which filters are refused."""

import json
import random

import pytest
from psycopg.types.json import Jsonb

from harness.errors import refused
from harness.model import filters as model
from harness.streams import streamed_table
from harness.values import B, L, M, N, S, escape

ITEMS = {
    "a": {"name": S("Alice"), "age": N(30), "tags": {"SS": ["red", "blue"]}, "ok": {"BOOL": True}},
    "b": {"name": S("bob"), "age": N("30.50"), "tags": {"SS": ["red"]}, "ok": {"BOOL": False}},
    "c": {"name": S(""), "age": {"NULL": True}, "sizes": {"NS": ["1", "2"]}, "raw": B(b"hi")},
    "d": {"lines": L(M(sku=S("x"), qty=N(1)), M(sku=S("y"), qty=N(2)), S("note"))},
    "e": {"lines": L(M(sku=S("x"), qty=N(2)), M(sku=S("z")), L(S("deep")))},
    "f": {"lines": L(), "a.b": S("dotted"), "$or": S("dollar"), "name": S("ÉCOLE")},
    "g": {"name": S(escape("\0\2")), "text": S("É" * 100_000 + "End")},
    "h": {"name": S(escape("x\1"))},
}

EXISTS, ABSENT = [{"exists": True}], [{"exists": False}]
FOLDED = "equals-ignore-case"


def new(**attributes):
    return {"dynamodb": {"NewImage": attributes}}


def name(*rules):
    return new(name={"S": list(rules)})


def line(**members):
    return new(lines={"L": {"M": members}})


def but(excluded):
    return {"anything-but": excluded}


def size(*comparison):
    return {"dynamodb": {"SizeBytes": [{"numeric": list(comparison)}]}}


# Each item is inserted. Then the name of "a" changes, which is "M", and "b" is removed: "R".
MATCHES = [
    ([], "abcdefghMR"),
    ({}, "abcdefghMR"),
    ([{"eventName": ["MODIFY", "REMOVE"]}], "MR"),
    ([{"eventSourceARN": [{"prefix": "arn:aws:dynamodb:"}], "eventName": ["REMOVE"]}], "R"),
    ([{"userIdentity": {"type": ABSENT}, "dynamodb": {"Keys": {"id": {"S": ["b"]}}}}], "bR"),
    ([name("Alice"), name("bob"), name("alice")], "ab"),
    ([name("")], "c"),
    ([name(None)], ""),
    ([name({"prefix": "Al"})], "aM"),
    ([name({"suffix": "ce"}, {"suffix": "a long one"})], "a"),
    ([name({FOLDED: "BOB"}, {FOLDED: "école"}, {FOLDED: "ali"})], "bf"),
    ([name({"prefix": {FOLDED: "aL"}})], "aM"),
    ([new(text={"S": [{"suffix": {FOLDED: "éEND"}}]})], "g"),
    ([new(text={"S": [{"prefix": {FOLDED: "éé"}}]})], "g"),
    ([new(text={"S": [{FOLDED: "éé"}]})], ""),
    ([name(but("Alice"))], "bcfghM"),
    ([name(but(["Alice", "bob", ""]))], "fghM"),
    ([name(but({"prefix": ["A", "b"]}))], "cfgh"),
    ([name(but({FOLDED: "ALICE"}))], "bcfghM"),
    ([name(*EXISTS)], "abcfghM"),
    ([name(*ABSENT)], "deR"),
    ([name("bob", *ABSENT)], "bdeR"),
    # Only leaves exist.
    ([new(name=EXISTS)], ""),
    ([new(name=ABSENT)], "abcdefghMR"),
    ([new(lines={"L": EXISTS})], ""),
    # An attribute's number is a string.
    ([new(age={"N": ["30.5"]})], "b"),
    ([new(age={"N": [30, {"numeric": [">", 0]}]})], ""),
    ([size(">", 200_000)], "g"),
    ([size(">=", 12, "<", 13)], "h"),
    ([size(">", 12, "<=", 13), size("=", 11.5)], ""),
    ([{"dynamodb": {"SizeBytes": [12]}}], "h"),
    ([new(ok={"BOOL": [False]})], "b"),
    ([new(ok={"BOOL": ["true"]})], ""),
    ([new(age={"NULL": [True]})], "c"),
    ([new(raw={"B": ["aGk="]})], "c"),
    # Sets and lists.
    ([new(tags={"SS": ["blue", "green"]})], "aM"),
    ([new(tags={"SS": [but("red")]})], "aM"),
    ([new(sizes={"NS": ["2"]})], "c"),
    ([new(lines={"L": {"S": EXISTS}})], "d"),
    ([new(lines={"L": {"S": ABSENT}})], "abcefghMR"),
    ([new(lines={"L": {"L": {"S": ["deep"]}}})], "e"),
    ([line(sku={"S": ["x"]})], "de"),
    ([line(sku={"S": ["x"]}, qty={"N": ["2"]})], "e"),
    ([line(sku={"S": EXISTS}, qty={"N": ABSENT})], "e"),
    # $or, and odd names.
    ([{"$or": [name("bob"), {"eventName": ["REMOVE"]}]}], "bR"),
    ([new(age={"$or": [{"N": ["30"]}, {"NULL": [True]}]}) | {"eventName": ["INSERT"]}], "ac"),
    ([new(**{"$or": {"S": ["dollar"]}, "a.b": {"S": ["dotted"]}})], "f"),
    ([{"dynamodb.NewImage.a.b.S": ["dotted"]}, {"dynamodb.OldImage": {"name.S": ["bob"]}}], "fR"),
    ([new(**{"lines.L.M.sku.S": ["x"]}) | {"dynamodb.NewImage.lines.L.M.qty": {"N": ["2"]}}], "e"),
    # U+0000 and U+0001, as text has them and as jsonb does.
    ([json.dumps(name({"prefix": "\0"}))], "g"),
    ([json.dumps(name({"suffix": "\1"}))], "h"),
    ([name({"suffix": "\2"})], "g"),
    ([name(escape("x\1"))], "h"),
    # The forms that AWS's tools print.
    (name("bob"), "b"),
    ([{"Pattern": json.dumps(name("bob"))}], "b"),
    ({"Filters": [{"Pattern": json.dumps(name(each))} for each in ["bob", ""]]}, "bc"),
    (['{"dynamodb": {"NewImage.age.N": ["30"]}, "dynamodb": {"OldImage.age.N": ["30"]}}'], "M"),
    ([name("bob", "é" * 4040)], "b"),
]

REFUSALS = [
    ([name("a")] * 6, "filter: it has more than 5 patterns"),
    ([name("a"), name("a" * 4096)], "pattern 2: it is longer than 4096 characters"),
    ([json.dumps(name("a")).ljust(4097)], "it is longer than 4096 characters"),
    (["{"], "pattern 1: the string is not JSON"),
    (['{"a":' * 300 + "[1]" + "}" * 300], "nested too deeply"),
    ([{}], "pattern 1: it must be an object with at least one field"),
    ([5], "it must be an object"),
    (None, "it must be an object"),
    ([new()], "pattern 1 at dynamodb.NewImage: it must be an object"),
    ([{"eventName": "INSERT"}], "at eventName: a value must be in an array"),
    ([name()], "at dynamodb.NewImage.name.S: the array of values is empty"),
    ([name(["a"])], "cannot hold another array"),
    ([name({"wildcard": "a*"})], 'the operator "wildcard" is not one of'),
    ([name({"prefix": "a", "suffix": "b"})], "exactly one operator"),
    ([name({"prefix": 1})], "prefix takes a string"),
    ([name({FOLDED: {FOLDED: "a"}})], f"{FOLDED} takes a string"),
    ([name({"exists": "true"})], "exists takes true or false"),
    ([name(but([]))], "the array of anything-but is empty"),
    ([name(but({"exists": True}))], "anything-but takes"),
    ([name(but([None]))], "anything-but takes"),
    ([size(">", "1")], "numeric takes"),
    ([size("!=", 1)], "numeric takes"),
    ([size("<", 5, ">", 1)], "numeric takes"),
    ([size(">", 1, "<")], "numeric takes"),
    (['{"a": [{"numeric": [">", 1e999]}]}'], "numeric takes"),
    ([size(">", 5, "<=", 5)], "the range of numeric is empty"),
    ([{"$or": [name("a")]}], "$or takes an array of two or more objects"),
    ([{"$or": [name("a"), {"x": []}]}], "at $or[1].x: the array of values is empty"),
]

WARNINGS = [
    (new(age={"N": [{"numeric": [">", 1]}]}), "age.N has a rule that never matches", "a string"),
    (new(age={"N": [but(1)]}), "excludes a value that never occurs", "is a string"),
    (new(age={"N": ["1.0"]}), "never matches", "spare zeros"),
    (new(age=EXISTS), "NewImage.age has a rule that never matches", "type must follow"),
    (new(age=ABSENT), "always matches", "type must follow"),
    (new(age={"n": ["1"]}), "never matches", "type must follow"),
    (new(ok={"BOOL": ["true"]}), "never matches", "without quotes"),
    (new(**{"size.L": {"S": ["a"]}}), '"size.L" for the name of one attribute', "a path"),
    (name(None), "never matches", '{"NULL": [true]}'),
    ({"$or": [name("a"), {"eventName": ["DELETE"]}]}, "at $or[1].eventName", "and REMOVE"),
    ({"NewImage": {"a": {"S": ["a"]}}}, "never matches", "No record has this field"),
    ({"dynamodb": {"OldImage": EXISTS}}, "never matches", "only a leaf"),
]

SOUND = [
    new(age={"N": ["0", "-0.5", "100", {"prefix": "1."}]}, ok={"BOOL": [True]}),
    line(sku={"SS": [but("a")]}, qty={"NULL": ABSENT}),
    {"userIdentity": {"type": ["Service"], "principalId": ["dynamodb.amazonaws.com"]}},
    size(">", 1) | {"eventName": ["INSERT", {FOLDED: "remove"}]},
]


@pytest.fixture(scope="module")
def db(module_db):
    module_db.sql("CREATE TABLE got (subscription text, record jsonb)")
    module_db.sql("CREATE FUNCTION ignore(event jsonb) RETURNS void LANGUAGE sql AS ''")
    streamed_table(module_db, "Quiet")
    return module_db


def delivered(db, table, filters):
    """For each filter, the records of the whole stream that a subscriber gets."""
    names = [f"{table.name.lower()}_{number}" for number in range(len(filters))]
    with db.connection.transaction():
        for each, patterns in zip(names, filters, strict=True):
            db.sql(f"""CREATE FUNCTION {each}(event jsonb) RETURNS void LANGUAGE sql AS $$
                INSERT INTO got SELECT '{each}',
                    jsonb_array_elements(event -> 'Records') #- '{{dynamodb,NewImage,text}}' $$""")
            subscribe = "SELECT dynamo_subscribe(%s, %s, %s, NULL, 'TRIM_HORIZON', filter => %s)"
            db.sql(subscribe, table.name, each, each, Jsonb(patterns))
    for each in names:
        db.sql("SELECT dynamo_wait_for_subscription(%s, %s)", table.name, each)
    query = """SELECT record FROM got WHERE subscription = %s
               ORDER BY record #>> '{dynamodb,SequenceNumber}'"""
    return [[record for [record] in db.sql(query, each)] for each in names]


def key_of(record):
    return record["dynamodb"]["Keys"]["id"]["S"]


def warnings_for(db, patterns):
    notices = []
    with db.connect() as connection, connection.transaction(force_rollback=True):
        connection.add_notice_handler(
            lambda n: notices.append((n.severity, n.message_primary, n.message_detail))
        )
        subscribe = "SELECT dynamo_subscribe('Quiet', 'ignore', 'ignore', filter => %s)"
        connection.execute(subscribe, [Jsonb(patterns)])
    return notices


def test_what_each_pattern_matches(db):
    table, _ = streamed_table(db, "Cases")
    for key, attributes in ITEMS.items():
        table.put({"id": S(key), **attributes})
    table.put({"id": S("a"), **ITEMS["a"], "name": S("Alicia")})
    table.delete({"id": S("b")})

    filters = [patterns for patterns, _ in MATCHES]
    letters = [
        "".join(key_of(r) if r["eventName"] == "INSERT" else r["eventName"][0] for r in records)
        for records in delivered(db, table, filters)
    ]
    assert [
        (*case, got) for case, got in zip(MATCHES, letters, strict=True) if got != case[1]
    ] == []


def test_random_patterns_agree_with_the_model(db):
    rng = random.Random(0)
    table, stream = streamed_table(db, "Random")
    items = [model.random_item(rng) for _ in range(150)]
    table.load({"id": S(f"{number}"), **item} for number, item in enumerate(items))
    records = stream.take(len(items))
    samples = rng.sample([item for item in items if item], 60)
    patterns = [new(**model.random_pattern(rng, sample)) for sample in samples]

    results = delivered(db, table, [[pattern] for pattern in patterns])
    for pattern, got in zip(patterns, results, strict=True):
        expected = [key_of(record) for record in records if model.matches(pattern, record)]
        assert list(map(key_of, got)) == expected, pattern
    assert sum(0 < len(got) < len(items) for got in results) > len(patterns) / 2


@pytest.mark.parametrize(("patterns", "text"), REFUSALS)
def test_refusal(db, patterns, text):
    with refused(text):
        warnings_for(db, patterns)


@pytest.mark.parametrize(("pattern", "message", "detail"), WARNINGS)
def test_warning(db, pattern, message, detail):
    [warning] = warnings_for(db, [pattern])
    assert warning[0] == "WARNING" and message in warning[1] and detail in warning[2]


def test_sound_patterns_get_no_warning(db):
    assert warnings_for(db, SOUND) == []
