"""No modules import each other in a circle, even inside functions or through `import_module`."""

import ast
import re
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
# The exception: a task's methods import its run class and trainer when called, so that listing runs loads no
# NumPy, and those import the task. Only what these two modules import at the top counts.
TASKS = ("recsys.movies.task", "recsys.clicks.task")


def imported(source, modules, in_functions):
    """Those of `modules` that some code imports as it runs. A name that it computes may be any that fits."""
    nodes, found = [ast.parse(source)], set()
    while nodes:
        match node := nodes.pop():
            case ast.If(test=ast.Name(id="TYPE_CHECKING")):
                continue
            case ast.FunctionDef() if not in_functions:
                continue
            case ast.Import(names=names):
                found |= {name.name for name in names}
            case ast.ImportFrom(module=module, names=names):
                found |= {full if (full := f"{module}.{name.name}") in modules else module for name in names}
            case ast.Call(func=ast.Name("import_module") | ast.Attribute(attr="import_module"), args=[name]):
                pieces = name.values if isinstance(name, ast.JoinedStr) else [name]
                if isinstance(pieces[0], ast.Constant):
                    fits = "".join(
                        re.escape(p.value) if isinstance(p, ast.Constant) else ".+" for p in pieces
                    )
                    found |= {module for module in modules if re.fullmatch(fits, module)}
        nodes.extend(ast.iter_child_nodes(node))
    return found & set(modules)


def circle(sources):
    """One circle among {module: source}, or [] if there is none."""
    graph = {name: imported(text, sources, name not in TASKS) for name, text in sources.items()}
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return []


@pytest.mark.parametrize(
    "back",
    ["def f():\n from p import a", "from p.a import x", "import_module('p.a')", "m.import_module(f'p.{x}')"],
)
def test_a_planted_circle_is_found(back):
    sources = {"p.a": "import q.b", "q.b": "from q.c import y", "q.c": ""}
    assert circle(sources) == []
    assert set(circle(sources | {"q.c": back})) == set(sources)


def test_the_product_has_no_circle():
    paths = [path for package in ("features", "recsys") for path in (ROOT / package).rglob("*.py")]
    sources = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path.read_text(
            "utf-8"
        )
        for path in paths
    }
    assert "recsys.ui.navigation" in sources
    assert circle(sources) == []
