"""No message that can reach the app names a command-line flag or a command."""

import ast
import re
from pathlib import Path

import pytest

from recsys.errors import IN_APP, RecsysError, for_app
from recsys.movies.config import MovieConfig
from recsys.movies.task import MOVIES
from recsys.ui.labels import with_labels

ROOT = Path(__file__).resolve().parents[1]
NEVER_IN_THE_APP = ("recsys/cli/", "recsys/server/", "recsys/ui/launch.py", "recsys/errors.py")
LEAK = re.compile(r"(?<![\w-])--[a-z][a-z-]*(?![a-z-]*:)|`recsys |: recsys ")  # "--name:" is CSS


def texts(node):
    """Every string under a node but the docstrings, with X for whatever is filled in."""
    if isinstance(node, ast.JoinedStr):
        yield "".join(part.value if isinstance(part, ast.Constant) else "X" for part in node.values)
    elif isinstance(node, ast.Constant):
        yield str(node.value)
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        for child in ast.iter_child_nodes(node):
            yield from texts(child)


def leaks(source):
    shown = (re.sub(r"`pip [^`]*`", "", for_app(text)) for text in texts(ast.parse(source)))
    return [text for text in shown if LEAK.search(text)]


def test_no_message_leaks_a_flag_into_the_app():
    """To mend a failure, see the docstring of recsys/errors.py."""
    paths = [path for folder in ("recsys", "features") for path in (ROOT / folder).rglob("*.py")]
    names = [path.relative_to(ROOT).as_posix() for path in paths]
    names = [name for name in names if not name.startswith(NEVER_IN_THE_APP)]
    found = [f"{name}: {text}" for name in names for text in leaks((ROOT / name).read_text("utf-8"))]
    assert not found, "\n".join(found)


def test_a_new_flag_would_be_caught():
    assert leaks('fail(f"{name} is odd. " "Try --brand-new.")') == ["X is odd. Try --brand-new."]
    assert leaks('fail("Run `recsys brand-new`.")')


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Choose another name (--name), or replace it (--replace).", "Choose another name, or replace it."),
        ("Add it (`recsys data add a (1).zip`).", "Add it."),
        ("Name it with --categorical or --ignore.", "Name it with “Read as categories” or “Leave out”."),
        ("To train on it, use `recsys data add`.", "To train on it, use the Datasets page."),
        ("Cannot read my--label.csv (line 3).", "Cannot read my--label.csv (line 3)."),
    ],
)
def test_the_app_names_its_own_controls(message, shown):
    assert for_app(message) == shown


@pytest.mark.parametrize(
    ("settings", "shown"),
    [
        ({"layers": ["64", "wide"]}, "Layers = 'wide': each value must be a whole number."),
        ({"layers": []}, "Layers = []: it must list at least 1."),
        ({"layers": 3}, "Layers = 3: it must be a list."),
        ({"learning_rate": 0}, "Learning rate = 0: it must be above 0."),
        ({"batch_size": 5000}, "Batch size = 5000: it must be at most 1,024."),
        ({"seed": 2**31}, "Seed = 2147483648: it must be below 2,147,483,648."),
        ({"l1": float("nan")}, "L1 strength = nan: it must be a finite number."),
        ({"split": "x"}, "Split = 'x': it must be 'latest' or 'time'."),
    ],
)
def test_a_bad_setting_is_told_in_the_apps_words(settings, shown):
    with pytest.raises(RecsysError) as raised:
        MovieConfig.of(**settings)
    assert with_labels(str(raised.value)) == f"Cannot use {shown}"


def test_a_feature_set_is_called_by_its_label():
    assert with_labels("So the feature set taste is off.") == "So the feature set “Taste embeddings” is off."


def test_the_controls_that_messages_name_exist():
    app = "".join(path.read_text("utf-8") for path in (ROOT / "recsys/ui").rglob("*.py"))
    drawn_from_the_table = {f"--{name.replace('_', '-')}" for name in MOVIES.reading_flags}
    names = [name for flag, name in IN_APP.items() if flag not in drawn_from_the_table]
    assert drawn_from_the_table <= set(IN_APP)
    controls = [label for name in names for label in re.findall("“(.*?)”", name)]
    assert [label for label in controls if f'"{label}"' not in app] == []
