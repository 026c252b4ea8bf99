"""Each format, as people save it, and what is said of a bad file."""

import gzip
import json
import random

import psycopg
import pytest

from harness.errors import SERIALIZATION, VALIDATION, refused
from harness.imports import BAD_FILE, item_lines, json_lines, numbered, run_import, save
from harness.tables import create_table
from harness.values import B, L, M, N, S, escape

BAD_OPTION = "22023"

ITEMS = [
    {"id": S("a"), "text": S('é "quoted" \\ {[\n]}'), "list": L(N(1), M(x=S("")))},
    {"id": S("b"), "Item": M(), "Items": {"SS": ["x"]}, "bytes": B(b"\0\xff")},
    {"id": S("c")},
]
PUTS = [{"PutRequest": {"Item": item}} for item in ITEMS]
OTHER_PUTS = [{"PutRequest": {"Item": {"id": S("other")}}}]


def model(*tables):
    return {"ModelName": "m", "ModelMetadata": {"Version": "3.0"}, "DataModel": list(tables)}


FORMS = {
    "lines": [{"Item": item} for item in ITEMS],
    "bare lines": ITEMS,
    "array": [ITEMS],
    "array of requests": [PUTS],
    "scan": [{"Items": ITEMS, "Count": 3, "ScannedCount": 9, "ConsumedCapacity": None}],
    "pages": [
        {"Items": ITEMS[:2], "Count": 2, "LastEvaluatedKey": {"id": S("b")}},
        {"Items": ITEMS[2:], "Count": 1, "ConsumedCapacity": {"CapacityUnits": 1}},
    ],
    "batch": [{"Old": PUTS[:1]}, {"Old": PUTS[1:]}],
    "batch request": [{"RequestItems": {"Items": PUTS}}],
    "model": [
        model(
            {"TableName": "Old", "TableData": ITEMS[:1], "TableFacets": [{"TableData": ITEMS[1:]}]}
        )
    ],
}


def dumped(values, separator="\n", **options):
    return separator.join(json.dumps(value, ensure_ascii=False, **options) for value in values)


def windows(text):
    return "\ufeff" + text.replace("\n", "\r\n") + "\r\n\r\n"


SAVINGS = {
    "compact": lambda values: dumped(values).encode(),
    "sorted": lambda values: dumped(values, "\n\n", indent=2, sort_keys=True).encode(),
    "windows": lambda values: windows(dumped(values, indent="\t")).encode(),
    "gzip": lambda values: b"".join(gzip.compress(json_lines([value])) for value in values),
}


@pytest.fixture
def load(table, folder):
    def load(content, **options):
        return run_import(table.connection, table.name, save(folder / "file", content), **options)

    return load


def contents(table):
    return table.sorted(table.scan())


def skipped_items(db, result):
    query = "SELECT line, cause FROM dynamo_skipped_items WHERE job_id = %s ORDER BY line"
    return db.sql(query, result.job_id)


@pytest.mark.parametrize("form", FORMS)
def test_json_gives_the_same_items_however_it_is_saved(table, load, form):
    for name, saving in SAVINGS.items():
        table.connection.execute(f'DELETE FROM dynamo."{table.name}"')
        assert load(saving(FORMS[form])).items == 3, name
        assert contents(table) == ITEMS, name


@pytest.mark.parametrize("form", ["lines", "array", "scan", "model"])
def test_a_truncated_file_is_never_a_success(table, load, form):
    whole = dumped(FORMS[form]).encode()
    for length in range(0, len(whole), 3):
        if whole[:length].rstrip().endswith(b"}}}") and form == "lines":
            continue  # nothing shows that whole lines are missing
        with refused("line", BAD_FILE):
            load(whole[:length])
    packed = gzip.compress(whole)
    for length in range(2, len(packed), 7):
        with refused("the gzip data is truncated", BAD_FILE):
            load(packed[:length])
    assert contents(table) == []


def test_items_that_straddle_reads_come_through(table, load):
    rng = random.Random(1)
    items = [
        {"id": S(f"{n:03}"), "text": S("".join(rng.choices('"\\]}é', k=rng.randrange(9000))))}
        for n in range(150)
    ]
    items.append({"id": S("large"), "text": S('"' * 400_000)})
    assert load(dumped([{"Items": items}])).items == len(items)
    assert contents(table) == items


def test_a_later_record_of_a_key_wins(table, load):
    requests = [
        {"PutRequest": {"Item": {"id": S("a"), "n": N(1)}}},
        {"PutRequest": {"Item": {"id": S("b")}}},
        {"DeleteRequest": {"Key": {"id": S("b")}}},
        {"DeleteRequest": {"Key": {"id": S("a")}}},
        {"PutRequest": {"Item": {"id": S("a"), "n": N(2)}}},
        {"PutRequest": {"Item": {"id": S("a"), "n": N(3)}}},
    ]
    result = load(dumped([requests]))
    assert (result.items, result.details["deleted"]) == (4, 2)
    assert contents(table) == [{"id": S("a"), "n": N(3)}]


def test_equal_numbers_are_one_key(module_db, table_name, folder):
    table = create_table(module_db, table_name, {"id": "N", "sk": "B"})
    items = [{"id": N(text), "sk": B(b"x"), "as": S(text)} for text in ("1e3", "7", "1000.0")]
    run_import(table.connection, table.name, save(folder / "file", item_lines(items)))
    assert [item["as"] for item in contents(table)] == [S("7"), S("1000.0")]


def test_files_carry_nul_as_it_is(table, load):
    load(item_lines([{"id": S("a\0\1")}]))
    load("id\nb\1\n")
    assert contents(table) == [{"id": S(escape("a\0\1"))}, {"id": S(escape("b\1"))}]


@pytest.mark.parametrize("text", ["[%s]", "%s\n"])
def test_ordinary_json_needs_plain_and_keeps_its_digits(table, load, text):
    text %= '{"id": "a", "n": 0.12345678901234567890123456789, "tags": ["x", null, true]}'
    with pytest.raises(Exception, match="plain => true"):
        load(text)
    load(text, plain=True)
    tags = L(S("x"), {"NULL": True}, {"BOOL": True})
    assert contents(table) == [
        {"id": S("a"), "n": N("0.12345678901234567890123456789"), "tags": tags}
    ]


@pytest.mark.parametrize("kind", ["batch", "model"])
def test_one_of_several_tables_is_chosen_by_name(table, load, kind):
    def text(name):
        tables = [
            {"TableName": "Other", "TableData": [{"id": S("other")}]},
            {"TableData": ITEMS, "TableName": name},
        ]
        return dumped([model(*tables) if kind == "model" else {"Other": OTHER_PUTS, name: PUTS}])

    with refused("but has: Other, Mine", BAD_FILE):
        load(text("Mine"))
    assert load(text("Mine"), source_table="Mine").items == 3
    assert load(text(table.name)).items == 3
    assert contents(table) == ITEMS


def test_an_empty_table_does_not_get_anothers_items(table, load):
    assert load(dumped([{"Other": OTHER_PUTS, table.name: []}])).items == 0


def test_joined_files_may_each_have_a_byte_order_mark(table, load):
    load("".join(windows(dumped([item])) for item in ITEMS))
    assert contents(table) == ITEMS
    load(windows("d") + windows("e"), header=["id"])
    assert contents(table) == [*ITEMS, {"id": S("d")}, {"id": S("e")}]
    with refused("the row repeats the header", BAD_FILE):
        load(windows("id\nd") + windows("id\ne"))


def test_a_models_legal_attribute_called_m_is_not_unwrapped(table, load):
    item = {"id": S("a"), "legal": M(M=N(1)), "twice": {"M": {"M": {"N": N(1)}}}}
    load(dumped([model({"TableName": "T", "TableData": [item]})]))
    assert contents(table) == [item | {"twice": M(N=N(1))}]


def test_a_partial_scan_needs_consent(load):
    text = dumped([{"Items": ITEMS, "NextToken": "abc"}])
    with refused("the scan is partial", BAD_FILE):
        load(text)
    assert load(text, allow_partial=True).items == 3


GOOD = '{"Item": {"id": {"S": "a"}}}\n'


@pytest.mark.parametrize(
    ("content", "message", "sqlstate"),
    [
        (GOOD + '\n{"Item": {"n": {"N": "1"}}}', "line 3: ValidationException: One or", VALIDATION),
        (GOOD + '{"Item": {"id": {"S": "b"}\n' + GOOD, "line 2: Serializ", SERIALIZATION),
        (GOOD.encode() + b'{"id": {"S": "\xff"}}', "line 2: Serializ", SERIALIZATION),
        ('[{"id": {"S": "a"}}, {"id": {"N": "1"}}]', "line 1: item 2: ", VALIDATION),
        (
            '[{"id": {"S": "a"}}\n{"id": {"S": "b"}}]',
            'line 2: malformed JSON: expected ","',
            BAD_FILE,
        ),
        ('[{"id": {"S": "a"}},]', "expected a value", BAD_FILE),
        ('{"Items": [], "Count": 2}', "Count is 2, but Items has 0", BAD_FILE),
        ('{"Items": [], "Count": NaN}', "Malformed JSON at byte 0 of NaN", SERIALIZATION),
        ('{"Table": []}', "of no known format", BAD_FILE),
        ('{"DataModel": [{"TableData": []}]}', "has no TableName", BAD_FILE),
        ("[" * 100_000 + "]" * 100_000, "line 1", VALIDATION),
        ('{"id": {"S": "' + "x" * 17_000_000, "does not end within 16 MB", BAD_FILE),
        ('$ion_1_0 {Item:{id:"a"}}', "Amazon Ion is not supported", BAD_FILE),
        (gzip.compress(b'{Item:{id:"a"}}'), "Amazon Ion is not supported", BAD_FILE),
        (GOOD.encode("utf-16"), "the file is UTF-16 text", BAD_FILE),
        (gzip.compress(GOOD.encode())[:-8] + bytes(8), "the gzip data is corrupt", BAD_FILE),
        (b"", "the file is empty", BAD_FILE),
        ("id,a\n1,2\n\n3\n", "line 4: the row has 1 fields, but the header has 2", BAD_FILE),
        ('id,a\n1,"x\ny"\n2,5" pipe\n3,6" pipe\n', "line 4: a field has a stray quote", BAD_FILE),
        ('id,a\n1,"x\n', "line 2: the file is truncated", BAD_FILE),
        ("id,a\r1,2\rid,a\r", "line 3: the row repeats the header", BAD_FILE),
        ("id,\n1,2\n", "Column 2 has a value, but no name", VALIDATION),
        ("Report\nid,a\n1,2\n", 'has no column "id": it starts with "Report"', BAD_FILE),
        ("id,a,a\n", 'the header has "a" twice', BAD_FILE),
        ("id, a\n", 'the header has spaces around "a"', BAD_FILE),
        (b"id\nok\ncaf\xe9\n", "line 3: invalid byte sequence", "22021"),
        (b"i\xe9,id\n", "line 1: invalid byte sequence", "22021"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "bytes",
)
def test_bad_input_names_the_file_the_line_and_the_cause(
    table, load, folder, content, message, sqlstate
):
    for part in (message, f'file "{folder}/file"'):
        with refused(part, sqlstate):
            load(content)
    assert contents(table) == []


def test_skipping_lists_the_bad_items_and_keeps_the_rest(module_db, table, load):
    lines = item_lines(numbered(range(6))).decode().splitlines()
    lines[1] = lines[1][:20]
    lines[2] = "garbage"
    lines[4] = lines[4].replace('"4"', '"four"')
    result = load("\n".join(lines), skip_bad_items=True)

    assert (result.items, result.skipped) == (3, 3)
    assert contents(table) == numbered([0, 3, 5])
    listed = skipped_items(module_db, result)
    assert [line for line, _ in listed] == [2, 3, 5]
    assert "four" in listed[2][1]
    with refused("truncated", BAD_FILE):
        load(GOOD + GOOD[:-5], skip_bad_items=True)


ROWS = [["name", "id", "note"], ["é", "a", 'say "hi"'], ["", "b", "two\nlines,;|: \t"]]
ROW_ITEMS = [
    {"id": S("a"), "name": S("é"), "note": S('say "hi"')},
    {"id": S("b"), "note": S("two\nlines,;|: \t")},
]


def csv(delimiter=",", ending="\n", rows=ROWS):
    def field(text):
        return text if text.isalpha() else '"' + text.replace('"', '""') + '"'

    return "".join(delimiter.join(map(field, row)) + ending for row in rows)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        *((csv(delimiter), {}) for delimiter in ",;\t|: "),
        ("\ufeff" + csv(ending="\r\n"), {}),
        (csv(ending="\r"), {}),
        ("\n" + csv(ending="\r\n\n,,\n"), {}),
        (csv(ending=",\n").rstrip(), {}),
        (gzip.compress(csv().encode()), {}),
        (csv("^"), {"delimiter": "^"}),
        (csv().encode("cp1252"), {"encoding": "WIN1252"}),
        (csv(";", rows=ROWS[1:]), {"header": ROWS[0], "delimiter": ";"}),
    ],
    ids=lambda value: "",
)
def test_csv_gives_the_same_items_however_it_is_saved(table, load, content, options):
    assert load(content, **options).items == 2
    assert contents(table) == ROW_ITEMS


def test_a_nul_in_csv_is_not_blamed_on_its_encoding(load):
    with pytest.raises(psycopg.Error, match="CSV cannot hold a NUL"):
        load("id\na\0\n")


def test_copys_end_marker_is_data(table, load):
    assert load("id\n\\.\nz\n").items == 2
    assert contents(table) == [{"id": S("\\.")}, {"id": S("z")}]


def test_csv_has_types_for_keys_and_for_the_columns_given(module_db, table_name, folder):
    table = create_table(module_db, table_name, {"id": "N", "sk": "B"})
    path = save(folder / "file", "id,sk,zip,price,sold\n01,eA==,01234,1.50,TRUE\n")
    run_import(table.connection, table.name, path, column_types={"price": "N", "sold": "BOOL"})
    assert table.scan() == [
        {"id": N(1), "sk": B(b"x"), "zip": S("01234"), "price": N("1.5"), "sold": {"BOOL": True}}
    ]
    with refused("line 2: ValidationException: Column zip must be true or false"):
        run_import(table.connection, table.name, path, column_types={"zip": "BOOL"})


@pytest.mark.parametrize(
    ("kind", "field", "message", "sqlstate"),
    [
        ("N", "1.2.3", "Column v: The parameter cannot be converted to a numeric", "ZD001"),
        ("N", "1e126", "Column v: Number overflow", "ZD001"),
        ("B", "abc", "Column v: Base64 encoded length", "ZD005"),
    ],
)
def test_a_bad_field_of_csv_is_named_by_its_column(load, kind, field, message, sqlstate):
    content, types = f"id,v\na,1234\nb,{field}\n", {"v": kind}
    with refused(message, sqlstate):
        load(content, column_types=types)
    result = load(content, column_types=types, skip_bad_items=True)
    assert (result.items, result.skipped) == (1, 1)


@pytest.mark.parametrize(
    ("options", "message", "sqlstate"),
    [
        ({"format": "ion"}, "Amazon Ion is not supported", "0A000"),
        ({"format": "xml"}, "format must be", BAD_OPTION),
        ({"delimiter": ",,"}, "delimiter must be", BAD_OPTION),
        ({"encoding": "klingon"}, "encoding must be", BAD_OPTION),
        ({"column_types": {"a": "SS"}}, "column_types must be", BAD_OPTION),
        ({"plain": True, "delimiter": ";"}, "delimiter applies only", BAD_OPTION),
        ({"header": []}, "the header must have 1 to", BAD_FILE),
        ({"source_table": "T"}, "the file names no tables", BAD_FILE),
    ],
)
def test_options_that_cannot_apply_are_refused(load, options, message, sqlstate):
    with refused(message, sqlstate):
        load(GOOD, **options)


def test_damaged_files_are_imported_or_refused_by_name(table, load):
    rng = random.Random(2)
    originals = [dumped(values).encode() for values in FORMS.values()] + [csv().encode()]
    refusals = 0
    for _ in range(600):
        content = bytearray(rng.choice(originals))
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(content))
            content[at : at + rng.randrange(4)] = rng.choices(b'{}[]",:\\\n\r\0\xff n1', k=1)
        try:
            load(bytes(content), skip_bad_items=rng.random() < 0.5)
        except psycopg.DatabaseError as error:
            assert error.sqlstate in (BAD_FILE, VALIDATION, SERIALIZATION, "22021"), content
            assert error.diag.message_primary.startswith('file "'), content
            refusals += 1
    assert 200 < refusals < 600


def test_csv_that_declares_its_delimiter_for_excel(table, load):
    assert load("sep=;\r\nid;price\r\na;1,5\r\n").items == 1
    assert contents(table) == [{"id": S("a"), "price": S("1,5")}]
    with refused("line 4", BAD_FILE):
        load("sep=;\nid;price\na;1\nb;2;3\n")


def test_a_header_in_the_wrong_case_is_named(load):
    with refused('no column "id", but has "ID"', BAD_FILE):
        load("name;ID\nx;a\n")
