"""Run each pg_regress, isolation and pgTAP file as a test, in a database of its own."""

import re
from pathlib import Path

import pytest

from cluster import BINDIR, CHECKOUT, pg_config

OUTPUT = CHECKOUT / "build"


def each_file(pattern):
    files = sorted(CHECKOUT.glob(pattern))
    return pytest.mark.parametrize("file", files, ids=[file.stem for file in files])


def compare_with_expected(db, driver, file):
    """Run one of PostgreSQL's drivers, which leaves its output in build/results."""
    diffs = OUTPUT / "regression.diffs"
    diffs.unlink(missing_ok=True)
    try:
        db.run(
            Path(pg_config("--pgxs")).parent.parent / "test" / driver,
            "--use-existing",
            f"--bindir={BINDIR}",
            f"--dbname={db.name}",
            f"--inputdir={file.parent.parent}",
            f"--outputdir={OUTPUT}",
            file.stem,
        )
    except RuntimeError as error:
        report = diffs.read_text(errors="replace") if diffs.exists() else ""
        raise pytest.fail.Exception(report or str(error), pytrace=False) from None


@each_file("test/regress/sql/*.sql")
def test_regress(db, file):
    compare_with_expected(db, "regress/pg_regress", file)


@each_file("test/isolation/specs/*.spec")
def test_isolation(db, file):
    compare_with_expected(db, "isolation/pg_isolation_regress", file)


@each_file("test/pgtap/*.sql")
def test_pgtap(db, file):
    db.sql("CREATE EXTENSION pgtap")
    tap = db.run("psql", "-XqAt", "--set=ON_ERROR_STOP=1", f"--file={file}")
    if problems := re.findall(r"^(?:not ok|Bail out!).*(?:\n#.*)*", tap, re.M):
        pytest.fail("\n".join(problems), pytrace=False)
    passed = len(re.findall(r"^ok \d+", tap, re.M))
    assert passed > 0
    assert re.findall(r"^1\.\.(\d+)$", tap, re.M) == [str(passed)], "the plan was not kept"
