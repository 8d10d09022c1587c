"""Imports point one way, and the heavy libraries stay where they belong."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent

# A module may import from its own part and from any part on an earlier line.
LAYERS = [
    "features",
    "errors progress workspace text threads",
    "process",
    "config files",
    "click_config",
    "datasets model",
    "evaluation ranking personal",
    "runs",
    "training",
    "api",
    "__init__",
    "server ui",
    "cli",
    "__main__",
]
LEVEL = {part: level for level, line in enumerate(LAYERS) for part in line.split()}
# Parts of one layer that build on each other, in this direction only.
SIDEWAYS = {("evaluation", "ranking")}
LIBRARIES = {
    "streamlit": {"ui"},
    "fastapi": {"server"},
    "tensorflow": {"model", "training", "runs"},
    "keras": {"model", "training", "runs"},
}
SOURCES = sorted(path for package in ("features", "recsys") for path in (ROOT / package).rglob("*.py"))


def part_of(module):
    package, *rest = module.split(".")
    if package == "recsys":
        return rest[0] if rest and rest[0] in LEVEL else "__init__"
    return package


def imports(source):
    """The modules that code imports as it runs, also inside functions or by a "module:name" string."""
    nodes = [ast.parse(source)]
    while nodes:
        match node := nodes.pop():
            case ast.If(test=ast.Name(id="TYPE_CHECKING")):
                continue
            case ast.Import(names=names):
                yield from (name.name for name in names)
            case ast.ImportFrom(module=module, names=names, level=0):
                yield from (f"{module}.{name.name}" for name in names)
            case ast.Constant(value=str(text)) if re.fullmatch(r"(recsys|features)\.[\w.]+:\w+", text):
                yield text.partition(":")[0]
        nodes.extend(ast.iter_child_nodes(node))


def offences(part, source):
    def allowed(target):
        if target in LEVEL:
            return target == part or LEVEL[target] < LEVEL[part] or (part, target) in SIDEWAYS
        return part in LIBRARIES.get(target, {part})

    return sorted(module for module in imports(source) if not allowed(part_of(module)))


def test_the_check_sees_every_form_of_import():
    source = "import streamlit, numpy, recsys.errors\ndef f():\n from recsys import cli\nx = 'recsys.ui.a:b'"
    assert offences("runs", source) == ["recsys.cli", "recsys.ui.a", "streamlit"]


def test_imports_point_one_way():
    found = {}
    for path in SOURCES:
        package, first, *_ = path.relative_to(ROOT).with_suffix("").parts
        part = first if package == "recsys" else package
        assert part in LEVEL, f"Give {part} its place in LAYERS"
        if wrong := offences(part, path.read_text(encoding="utf-8")):
            found[str(path.relative_to(ROOT))] = wrong
    assert found == {}


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [
        ("--help", {"numpy", "pandas", "pydantic"}),
        ("runs", {"numpy", "pandas"}),
        ("recommend --user 1 --explain", {"tensorflow", "keras", "sklearn", "streamlit", "requests"}),
    ],
)
def test_a_command_loads_only_what_it_needs(words, unwanted, workspace):
    command = [sys.executable, "-X", "importtime", "-m", "recsys", *words.split()]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}
    assert "recsys" in loaded
    assert not loaded & unwanted
