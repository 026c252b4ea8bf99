"""The SQLSTATEs that the server knows as exceptions, against the manual."""

import re

from cluster import CHECKOUT
from harness.wire import WireTable

FIRST_HTTP_ONLY = "ZD900"
ALSO_IN_SQL = "ServiceUnavailable"
HAS_POSTGRESQLS_SQLSTATE = "AccessDeniedException"
STS_PAGES = ["credentials.md", "web-identity.md"]

# An unknown SQLSTATE gives a ValidationException too, but its message keeps the prefix.
RAISE_THE_KEY = """
    CREATE FUNCTION {relation}() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN RAISE 'ValidationException: known' USING ERRCODE = NEW.pk; END $$;
    CREATE TRIGGER raise BEFORE INSERT ON {relation} FOR EACH ROW EXECUTE FUNCTION {relation}()"""
UNKNOWN = ("ValidationException", "ValidationException: known")


def known_exceptions(table):
    """Has a trigger raise each SQLSTATE of our class, and sees what the endpoint calls it."""
    table.endpoint.db.sql(RAISE_THE_KEY.format(relation=table.relation))
    for number in range(1, 1000):
        sqlstate = f"ZD{number:03}"
        response = table.endpoint.send(table.put(sqlstate))
        if (response.error, response.message) != UNKNOWN:
            yield sqlstate, response.error


def documented(page, row):
    return re.findall(row, (CHECKOUT / "doc" / page).read_text(), re.M)


def test_each_exception_has_its_own_documented_sqlstate(endpoint, table_name):
    known = list(known_exceptions(WireTable.create(endpoint, table_name)))
    names = {name for _, name in known}
    assert len(known) == len(names) > 10

    in_sql = [(code, name) for code, name in known if code < FIRST_HTTP_ONLY or name == ALSO_IN_SQL]
    assert documented("sql.md", r"^\| (ZD\d+) \| (\w+)") == in_sql

    over_http = documented("http.md", r"\| [45]\d\d \| ([A-Z]\w+)")
    of_sts = {name for page in STS_PAGES for name in documented(page, r"^\|.* (\w+) \|$")} & names
    assert names == {*over_http, *dict(in_sql).values(), *of_sts} - {HAS_POSTGRESQLS_SQLSTATE}
