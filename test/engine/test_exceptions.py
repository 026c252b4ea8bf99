"""The table of exceptions, against itself and the manual."""

import re

from cluster import CHECKOUT

FIRST_HTTP_ONLY = 900
ALSO_IN_SQL = "ServiceUnavailable"


def test_each_exception_has_its_own_documented_sqlstate():
    source = (CHECKOUT / "src/core/util/exception.c").read_text()
    codes = [(int(n), name) for name, n in re.findall(r'\{\s*"(\w+)",\s*ZD\((\d+)\)', source)]
    assert len(codes) == len(dict(codes)) > 10

    documented = re.findall(r"^\| ZD(\d+) \| (\w+)", (CHECKOUT / "doc/sql.md").read_text(), re.M)
    in_sql = sorted(code for code in codes if code[0] < FIRST_HTTP_ONLY or code[1] == ALSO_IN_SQL)
    assert [(int(n), name) for n, name in documented] == in_sql
