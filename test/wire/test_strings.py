"""Strings are scanned 16 bytes at a time, which must miss no byte that needs an escape."""

import pytest

from harness.tables import table_request
from harness.values import L, S

KEY = {"id": S("a")}


@pytest.mark.parametrize("special", ['"', "\\", "\n", "\0", "\x01", "\x1f", "\x7f", "é"])
def test_a_character_comes_back_from_any_place_in_a_string(endpoint, table_name, special):
    texts = ["x" * before + special + "y" * after for before in range(36) for after in range(36)]
    item = KEY | {"texts": L(*map(S, texts)), texts[-1]: S("")}
    client = endpoint.client()
    client.create_table(**table_request(table_name, {"id": "S"}))
    client.put_item(TableName=table_name, Item=item)
    assert client.get_item(TableName=table_name, Key=KEY)["Item"] == item
