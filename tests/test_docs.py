"""Runs the examples in the README and docs/, each page in order in a workspace of generated data.

Python blocks run as they are, and so do the `recsys` lines of sh blocks. `<!-- not run -->` on the line above
a block leaves it out. The page's folder holds the files that the examples name: see `reader`.
"""

import json
import re
import shlex
import shutil
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import pytest

from recsys.cli import main

ROOT = Path(__file__).resolve().parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("data/README.md")])
BLOCK = re.compile(
    r"(?P<skip><!-- not run -->\n)?```(?P<language>\w*)\n(?P<code>.*?)^```", re.DOTALL | re.MULTILINE
)
LINK = re.compile(r"\]\((?!https?:|#)([^)#\s]+)")


def examples(page):
    """A page's Python blocks as text, and its commands as lists of words."""
    for block in BLOCK.finditer(page.read_text(encoding="utf-8")):
        if block["language"] == "python" and not block["skip"]:
            yield block["code"]
        elif block["language"] == "sh" and not block["skip"]:
            lines = block["code"].replace("\\\n", " ").splitlines()
            yield from (shlex.split(line, comments=True)[1:] for line in lines if line.startswith("recsys "))


def page_name(page):
    return str(page.relative_to(ROOT))


@pytest.fixture
def reader(workspace, click_workspace, movie_data, movie_folder, click_file, tmp_path, monkeypatch):
    """Active runs "base" and "clicks", generated data in place of MovieLens Small, and a few files."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(movie_folder, workspace / "datasets" / "ml-latest-small")
    shutil.copytree(movie_folder, "my-ratings")
    shutil.copy(click_file, "clicks.csv")
    titles = movie_data.movies["title"].head(8).str.extract(r"(?P<Name>.*) \((?P<Year>\d{4})\)")
    titles.assign(Rating=[5, 4.5, 4, 5, 1, 2, 4, 3]).to_csv("ratings.csv", index=False)
    movie_data.movies[["title"]].tail(12).to_csv("watchlist.csv", index=False)


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=page_name)
def test_a_pages_examples_run(page, reader):
    names = {}
    for example in examples(page):
        if isinstance(example, str):
            exec(compile(example, page_name(page), "exec"), names)
            continue
        assert example[0] not in ("app", "serve"), "This never ends: mark its block as not run"
        words, target = (example[:-2], example[-1]) if ">" in example else (example, None)
        with redirect_stdout(StringIO()) as output:
            assert main(words) == 0, f"recsys {shlex.join(example)}"
        if target:
            Path(target).write_text(output.getvalue(), encoding="utf-8")


def test_the_notebook_runs_to_its_plots_and_its_verdict(reader, monkeypatch):
    from matplotlib import pyplot

    bars, names = [], {}
    pyplot.switch_backend("agg")
    monkeypatch.setattr(pyplot, "show", lambda: (bars.append(len(pyplot.gca().patches)), pyplot.close()))
    notebook = json.loads((ROOT / "examples" / "what_a_feature_buys.ipynb").read_bytes())
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert bars == [12, 5]
    assert names["verdict"].verdict in ("better", "worse", "not distinguishable")


@pytest.mark.parametrize("page", PAGES, ids=page_name)
def test_a_pages_links_lead_to_files(page):
    links = LINK.findall(BLOCK.sub("", page.read_text(encoding="utf-8")))
    assert [link for link in links if not (page.parent / link).exists()] == []
