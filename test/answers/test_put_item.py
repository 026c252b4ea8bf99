"""What PutItem stores and what it refuses to, and what DeleteItem removes."""

import pytest

from harness.answers import Containing, Exactly, Refusal, rows, served_table
from harness.indexes import Index, index_members
from harness.values import B, L, M, N, S

KEY = {"shelf": S("top"), "jar": S("plums")}
EMPTY_BYTES = ""
NINES = "9" * 38
LARGEST = NINES + "0" * 88
SMALLEST = "0." + "0" * 129 + "1"

NOT_A_NUMBER = Refusal(Containing("numeric value"))
DUPLICATES = Refusal(Containing("contains duplicates"))
EMPTY_KEY = Refusal(Containing("cannot contain an empty string value"))


@pytest.fixture(scope="module")
def table(endpoint):
    keys = {"shelf": "S", "jar": "S"}
    by_cook = Index("by_cook", {"cook": "S"}, {})
    by_lid = Index("by_lid", {"shelf": "S"}, {"lid": "S"}, local=True)
    members = index_members(keys, by_cook, by_lid)
    with served_table(endpoint, keys, **members) as table:
        yield table


def assert_stored_as(table, given, stored):
    table.expect("PutItem", {"Item": {**KEY, "v": given}}, Exactly({}))
    assert table.get(KEY) == {**KEY, "v": stored}


@rows(
    "value",
    {
        "a string": S("damson ☂"),
        "an empty string": S(""),
        "a string of 100 KB": S("j" * 102_400),
        "bytes with NUL and the high bit": B(b"\0\x80\xff\x7f"),
        "no bytes": B(b""),
        "true": {"BOOL": True},
        "false": {"BOOL": False},
        "null": {"NULL": True},
        "38 digits": N("31415926535897932384626433832795028841"),
        "a list of mixed types": L(N(2), S(""), {"NULL": True}, {"BOOL": False}, M(a=B(b"z"))),
        "maps and lists within each other": M(a=L(M(b=M(c=N(1))), M(b=L()))),
        "an empty map": M(),
        "a set of the empty string": {"SS": [""]},
        "a set of no bytes": {"BS": [EMPTY_BYTES]},
        "a set of the empty string in a map": M(a={"SS": [""]}),
        "a set of the empty string in a list": L({"SS": [""]}),
    },
)
def test_a_value_comes_back_as_it_was(table, value):
    assert_stored_as(table, value, value)


@rows(
    "kind, given, stored",
    {
        "strings by their bytes": ("SS", ["b", "é", "", "Z", "ab"], ["", "Z", "ab", "b", "é"]),
        "numbers by value": ("NS", ["10", "-3", "9.50", "1e0"], ["-3", "1", "9.5", "10"]),
        "the extreme numbers": (
            "NS",
            ["1e-130", f"{NINES}e88", "0", f"-{NINES}e88"],
            [f"-{LARGEST}", "0", SMALLEST, LARGEST],
        ),
        "binaries by their bytes, not their base64": (
            "BS",
            ["/w==", "AA==", EMPTY_BYTES, "gA=="],
            [EMPTY_BYTES, "AA==", "gA==", "/w=="],
        ),
    },
)
def test_a_set_comes_back_sorted(table, kind, given, stored):
    assert_stored_as(table, {kind: given}, {kind: stored})


@rows(
    "given, stored",
    {
        "a plus sign": ("+8.25", "8.25"),
        "a signed zero": ("+0.00", "0"),
        "a negative zero": ("-0", "0"),
        "leading zeros": ("00070", "70"),
        "trailing zeros": ("6.2500", "6.25"),
        "a fraction of zeros": ("4.0", "4"),
        "no digit before the point": (".75", "0.75"),
        "a sign and no digit before the point": ("+.75", "0.75"),
        "no digit after the point": ("12.", "12"),
        "an exponent straight after the point": ("3.e3", "3000"),
        "an exponent": ("4.56E8", "456000000"),
        "an exponent with a plus sign": ("+2e+3", "2000"),
        "a negative exponent": ("7e-3", "0.007"),
        "leading zeros are not precision": ("0." + "0" * 40 + NINES, "0." + "0" * 40 + NINES),
        "the largest": (f"9.{NINES[1:]}E+125", LARGEST),
        "the most negative": (f"-9.{NINES[1:]}E+125", f"-{LARGEST}"),
        "the smallest": ("1E-130", SMALLEST),
    },
)
def test_a_number_is_normalised(table, given, stored):
    assert_stored_as(table, N(given), N(stored))


@rows(
    "texts",
    {
        "no digits": ["", ".", "+", "-", "e7", "+e7"],
        "two signs": ["++3", "+-3", "-+3"],
        "a sign inside": ["3+4", "+3+4"],
        "two points": ["3.4.5", "+3.4.5"],
        "a bad exponent": ["3e", "3e+", "3.4e5.6"],
        "another language's syntax": ["0x1F", "2_500", "NaN", "Infinity"],
        "white space": [" 3", "3 ", "3 4"],
    },
)
def test_what_is_not_a_number(table, texts):
    for text in texts:
        table.expect("PutItem", {"Item": {**KEY, "v": N(text)}}, NOT_A_NUMBER)


@rows(
    "attributes, answer",
    {
        "39 digits": ({"v": N(NINES + "9")}, Refusal(Containing("38 significant digits"))),
        "too large a number": ({"v": N("1e126")}, Refusal(Containing("Number overflow"))),
        "too negative a number": ({"v": N("-1e126")}, Refusal(Containing("Number overflow"))),
        "too small a number": ({"v": N("1e-131")}, Refusal(Containing("Number underflow"))),
        "an empty string set": (
            {"v": {"SS": []}},
            Refusal(Containing("An string set  may not be empty")),
        ),
        "an empty number set": (
            {"v": {"NS": []}},
            Refusal(Containing("An number set  may not be empty")),
        ),
        "an empty binary set": (
            {"v": {"BS": []}},
            Refusal(Containing("Binary sets should not be empty")),
        ),
        "an empty set in a map": ({"v": M(a={"SS": []})}, Refusal()),
        "an empty set in a list": ({"v": L({"NS": []})}, Refusal()),
        "an empty string in a number set": ({"v": {"NS": [""]}}, NOT_A_NUMBER),
        "a string twice": ({"v": {"SS": ["fig", "fig"]}}, DUPLICATES),
        "the empty string twice": ({"v": {"SS": ["", ""]}}, DUPLICATES),
        "a number twice": ({"v": {"NS": ["4", "5", "4"]}}, DUPLICATES),
        "a binary twice": ({"v": {"BS": ["Bw==", "Bw=="]}}, DUPLICATES),
        "no bytes twice": ({"v": {"BS": [EMPTY_BYTES, EMPTY_BYTES]}}, DUPLICATES),
        "an empty partition key": ({"shelf": S("")}, EMPTY_KEY),
        "an empty sort key": ({"jar": S("")}, EMPTY_KEY),
        "too long a partition key": ({"shelf": S("k" * 2049)}, Refusal()),
        "a global index's key of another type": (
            {"cook": N(1)},
            Refusal(Containing("Type mismatch for Index Key cook")),
        ),
        "a local index's key of another type": (
            {"lid": N(1)},
            Refusal(Containing("Type mismatch for Index Key lid")),
        ),
        "a list as an index's key": (
            {"lid": L(S("tin"))},
            Refusal(Containing("Type mismatch for Index Key lid")),
        ),
        "an empty key of a global index": ({"cook": S("")}, EMPTY_KEY),
        "an empty key of a local index": ({"lid": S("")}, EMPTY_KEY),
    },
)
def test_a_refused_item_replaces_nothing(table, attributes, answer):
    table.put(KEY)
    table.expect("PutItem", {"Item": KEY | attributes}, answer)
    assert table.get(KEY) == KEY


@rows(
    "keys, given, stored",
    {
        "numbers by value": (
            {"p": "N", "s": "N"},
            {"p": N("-2.50"), "s": N("+6")},
            {"p": N("-2.5"), "s": N(6)},
        ),
        "binaries byte for byte": (
            {"p": "B", "s": "B"},
            {"p": B(b"\xfe\0"), "s": B(b"\0\x80")},
            {"p": B(b"\xfe\0"), "s": B(b"\0\x80")},
        ),
        "the longest string": ({"p": "S"}, {"p": S("k" * 2048)}, {"p": S("k" * 2048)}),
    },
)
def test_a_key_finds_its_item(endpoint, keys, given, stored):
    with served_table(endpoint, keys, [given]) as table:
        assert table.get(stored) == stored
        table.expect("DeleteItem", {"Key": given}, Exactly({}))
        assert table.get(stored) is None


def test_the_extreme_numbers_keep_their_order_as_sort_keys(endpoint):
    numbers = [f"-{LARGEST}", "0", SMALLEST, NINES, LARGEST]
    items = [{"p": N(1), "s": N(number)} for number in numbers]
    with served_table(endpoint, {"p": "N", "s": "N"}, reversed(items)) as table:
        table.expect("Query", {"key_condition": "p = :p", "values": {":p": N(1)}}, {"Items": items})


def test_a_bad_key_of_two_indexes_is_reported_for_the_global_one(endpoint):
    keys = {"shelf": "S", "jar": "S"}
    local = Index("near", {"shelf": "S"}, {"lid": "S"}, local=True)
    members = index_members(keys, local, Index("far", {"lid": "S"}, {}))
    answer = Refusal(Containing("Index Key lid Expected: S Actual: N IndexName: far"))
    with served_table(endpoint, keys, **members) as table:
        table.expect("PutItem", {"Item": KEY | {"lid": N(1)}}, answer)


def test_a_put_replaces_the_whole_item(table):
    table.put({**KEY, "sugar": N(2), "year_made": N(2020)}, {**KEY, "sugar": N(3)})
    assert table.get(KEY) == {**KEY, "sugar": N(3)}


def test_a_delete_removes_only_its_item_and_may_be_repeated(table):
    neighbour = KEY | {"jar": S("quince")}
    table.put(KEY, neighbour)
    for _ in range(2):
        table.expect("DeleteItem", {"Key": KEY}, Exactly({}))
        assert (table.get(KEY), table.get(neighbour)) == (None, neighbour)


@rows(
    "operation, members, answer",
    {
        "an item without its key": ("PutItem", {"Item": {"jar": S("plums")}}, Refusal()),
        "a put into no table": (
            "PutItem",
            {"TableName": "Nowhere", "Item": KEY},
            Refusal(error="ResourceNotFoundException"),
        ),
        "a delete from no table": (
            "DeleteItem",
            {"TableName": "Nowhere", "Key": KEY},
            Refusal(error="ResourceNotFoundException"),
        ),
    },
)
def test_a_write_needs_a_table_and_a_key(table, operation, members, answer):
    table.expect(operation, members, answer)
