"""The packages depend on one another in one direction only."""

import ast

import pytest

from tests.processes import ROOT

PACKAGE = ROOT / "src/rowcast"

# What each folder may import, besides itself. A file counts as a folder where it has a line of its own.
ALLOWED = {"models": [], "training": ["models"]}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("folder", ALLOWED)
def test_imports_run_one_way(folder):
    names = {name for path in (PACKAGE / folder).rglob("*.py") for name in imported(path)}
    ours = {name.split(".")[1] for name in names if name.startswith("rowcast.")}
    assert ours <= {folder, *ALLOWED[folder]}
