"""The packages depend on one another in one direction only."""

import ast

import pytest

from tests.processes import ROOT

PACKAGES = {"app", "models", "training"}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.partition(".")[0]


@pytest.mark.parametrize(
    ("package", "folders"), [("app", set()), ("training", {"app/commands/train"}), ("pickle", set())]
)
def test_who_may_import(package, folders):
    files = [path for other in PACKAGES - {package} for path in (ROOT / other).rglob("*.py")]
    assert {str(path.parent.relative_to(ROOT)) for path in files if package in imported(path)} == folders
