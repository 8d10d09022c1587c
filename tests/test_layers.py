"""Imports point one way, each task keeps to its folder, and the heavy libraries stay where they belong."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

from recsys.task import TASKS

ROOT = Path(__file__).resolve().parent.parent

# A module may import from its own part and from any part on an earlier line.
LAYERS = [
    "features",
    "errors progress workspace text threads",
    "process",
    "config files task",
    "datasets model",
    "personal",
    "runs",
    "experiments",
    "movies clicks",
    "api",
    "__init__",
    "server ui",
    "cli",
    "__main__",
]
LEVEL = {part: level for level, line in enumerate(LAYERS) for part in line.split()}
# The only references that point the other way. Each is a "module:name" string, resolved when it is needed.
LATE = {
    "recsys/task.py": ["recsys.clicks.task", "recsys.movies.task"],
    "recsys/runs/jobs.py": ["recsys.experiments.ablation", "recsys.experiments.tuning"],
}
LIBRARIES = {
    "streamlit": {"ui"},
    "fastapi": {"server"},
    "tensorflow": {"model", "movies", "clicks"},
    "keras": {"model", "movies", "clicks"},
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
            return target == part or LEVEL[target] < LEVEL[part]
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
            found[path.relative_to(ROOT).as_posix()] = wrong
    assert found == LATE


@pytest.mark.parametrize(("task", "other"), [("movies", "clicks"), ("clicks", "movies")])
def test_a_task_loads_nothing_of_the_other(task, other):
    """Not through a shared module either. Exporting is left out, as it would load TensorFlow."""
    assert offences(task, f"import recsys.{other}.run") == [f"recsys.{other}.run"]
    names = {path.stem for path in (ROOT / "recsys" / task).glob("[!_]*.py")} - {"export"}
    code = f"import sys, {', '.join(f'recsys.{task}.{name}' for name in sorted(names))}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert f"recsys.{task}.run" in loaded
    assert [name for name in loaded if name.startswith(f"recsys.{other}")] == []


def task_branches(source):
    """The lines that compare with a task or its name, match on one, or use one as a table's key."""

    def is_task(node):
        match node:
            case ast.Constant(value=value):
                return value in TASKS
            case ast.Name(id=name) | ast.Attribute(value=ast.Name(id=name), attr="name"):
                return name in ("MOVIES", "CLICKS", "DEFAULT_TASK")
            case ast.Tuple(elts=items) | ast.List(elts=items) | ast.Set(elts=items):
                return any(map(is_task, items))
        return False

    def tested(node):
        match node:
            case ast.Compare():
                return [node.left, *node.comparators]
            case ast.MatchValue():
                return [node.value]
            case ast.Dict():
                return node.keys
        return []

    return sorted(node.lineno for node in ast.walk(ast.parse(source)) if any(map(is_task, tested(node))))


def test_the_check_sees_every_form_of_branch():
    lines = ["t == 'criteo'", "t in ('movielens',)", "{'criteo': 1}", "t != MOVIES.name", "load('criteo')"]
    assert task_branches("\n".join([*lines, "match t:\n case 'criteo': pass"])) == [1, 2, 3, 4, 7]


def test_only_the_table_of_tasks_branches_on_their_names():
    found = {path: task_branches(path.read_text(encoding="utf-8")) for path in SOURCES}
    counts = {path.relative_to(ROOT).as_posix(): len(lines) for path, lines in found.items() if lines}
    assert counts == {"recsys/task.py": 1}


@pytest.mark.parametrize(
    ("words", "unwanted"),
    [
        ("--help", {"numpy", "pandas", "pydantic"}),
        ("--version", {"numpy", "pandas", "pydantic"}),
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
