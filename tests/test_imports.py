"""Imports run one way, as the diagram in docs/architecture.md shows them."""

import ast
import os
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from tests.processes import ROOT, environment

PACKAGE = ROOT / "src/rowcast"

# What each part may import, besides itself. `app` is the files that lie directly in that folder.
ALLOWED = {
    "api": {"workflows", "app.formats", "models"},
    "app.cli": {"workflows", "app.server", "app", "models"},
    "app.main": {"app.http", "app", "models"},
    "workflows": {"training", "models"},
    "app.server": {"app.http", "app.engine", "app.formats", "app", "models"},
    "app.http": {"app.engine", "app.formats", "app", "models"},
    "app.engine": {"app.formats", "app", "models"},
    "app.formats": {"models"},
    "app": {"models"},
    "training": {"models"},
    "models": set(),
}
# The only parts that may import these libraries.
CONFINED = {
    "fastapi": {"app.http", "app.server"},
    "starlette": {"app.http"},
    "uvicorn": {"app.server"},
    "httptools": {"app.server"},
    "typer": {"app.cli"},
    "narwhals": {"api"},
    "sklearn": {"training"},
    "onnx": {"training"},
    "onnxruntime": {"models"},
    "pandas": set(),
    "pyarrow": set(),
    "pickle": set(),
    # Under these names, our folders would be loaded a second time.
    "app": set(),
    "models": set(),
    "training": set(),
}


def modules():
    for folder, _, files in os.walk(PACKAGE, followlinks=True):
        for file in files:
            path = Path(folder, file)
            if path.suffix == ".py" and path != PACKAGE / "__init__.py":
                yield ".".join(path.relative_to(PACKAGE).with_suffix("").parts), path


def part_of(module):
    return max((part for part in ALLOWED if f"{module}.".startswith(f"{part}.")), key=len)


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


IMPORTS = [(module, name) for module, path in modules() for name in imported(path)]


def test_imports_run_one_way():
    TopologicalSorter(ALLOWED).prepare()  # It raises on a cycle.
    found = {part: set() for part in ALLOWED}
    for module, name in IMPORTS:
        if name.startswith("rowcast."):
            found[part_of(module)] |= {part_of(name.removeprefix("rowcast."))} - {part_of(module)}
    assert found == ALLOWED


@pytest.mark.parametrize("library", CONFINED)
def test_who_may_import(library):
    assert {part_of(module) for module, name in IMPORTS if name.partition(".")[0] == library} == CONFINED[library]


def test_the_diagram_shows_every_folder_and_no_other():
    diagram = (ROOT / "docs/architecture.md").read_text("utf-8").split("```")[1]
    folders = {name for module, _ in modules() for name in module.split(".")[:-1]}
    assert set(re.findall(r"(\w+)/", diagram)) == folders | {"src", "rowcast", "page"}


def test_the_app_of_a_checkout_loads_no_module_twice(store):
    script = """
import collections, os, sys
import app.main
files = (getattr(module, "__file__", None) for name, module in sys.modules.items() if name != "__mp_main__")
uses = collections.Counter(os.path.realpath(file) for file in files if file)
print([file for file, count in uses.items() if count > 1 and file.startswith(os.getcwd()) and ".venv" not in file])
"""
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, cwd=ROOT, env=environment(store=store), capture_output=True, text=True, check=True)
    assert done.stdout == "[]\n"
