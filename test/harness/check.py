"""Reading dynamo_check()."""

from harness.database import Database
from waiting import wait_until


def problems(db: Database) -> list[str]:
    """Its warnings and errors, each as "subject status: finding"."""
    query = """SELECT format('%s %s: %s', subject, status, finding) FROM dynamo_check()
               WHERE status IN ('warning', 'error')"""
    return [line for (line,) in db.sql(query)]


def wait_for_problem(db: Database, start: str) -> None:
    wait_until(lambda: any(line.startswith(start) for line in problems(db)))


def wait_for_health(db: Database, subject: str) -> None:
    query = "SELECT status FROM dynamo_check() WHERE subject = %s"
    wait_until(lambda: db.sql(query, subject) == [("ok",)])
