"""The library exports all that PostgreSQL looks up, and nothing else."""

import re
import subprocess
from pathlib import Path

import pytest

from cluster import CHECKOUT
from release.released import CURRENT_SCRIPT, FROZEN, script_of

ENTRY_POINTS = {"Pg_magic_func", "_PG_init", "_PG_output_plugin_init"}
WORKER_ENTRY_POINT = re.compile(r"dynamo_\w+_main")
C_FUNCTION = re.compile(
    r"CREATE (?:OR REPLACE )?FUNCTION (?:[\w@]+\.)?(\w+)[^;]*?'MODULE_PATHNAME'(?:,\s*'(\w+)')?"
)

UPDATES = sorted(CHECKOUT.glob("sql/updates/*--*"))
SCRIPTS = {
    "current": CURRENT_SCRIPT,
    **{update.name: CHECKOUT / f"dynamo--{update.name}.sql" for update in UPDATES},
    **{f"released {version}": script_of(version) for version in FROZEN},
}


@pytest.fixture(scope="module")
def exported(module_db):
    folder = module_db.value("SELECT setting FROM pg_config WHERE name = 'PKGLIBDIR'")
    library = Path(folder) / "dynamo.so"
    listing = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    return {line.split()[-1] for line in listing.splitlines()}


def symbols_named_by(script):
    """Each C function that the script declares, and the record of its calling convention."""
    text = re.sub(r"--.*", "", script.read_text())
    declared = C_FUNCTION.findall(text)
    assert len(declared) == text.count("MODULE_PATHNAME"), "a declaration was not understood"
    functions = {symbol or name for name, symbol in declared}
    return functions | {f"pg_finfo_{function}" for function in functions}


def test_the_entry_points_are_exported(exported):
    assert ENTRY_POINTS - exported == set()
    assert any(map(WORKER_ENTRY_POINT.fullmatch, exported))


@pytest.mark.parametrize("script", SCRIPTS)
def test_every_function_of_a_script_is_exported(exported, script):
    assert symbols_named_by(SCRIPTS[script]) - exported == set()


def test_nothing_else_is_exported(exported):
    others = exported - ENTRY_POINTS.union(*map(symbols_named_by, SCRIPTS.values()))
    assert {symbol for symbol in others if not WORKER_ENTRY_POINT.fullmatch(symbol)} == set()
