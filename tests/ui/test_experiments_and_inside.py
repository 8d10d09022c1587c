"""The Experiments and Inside the model pages in a real browser."""

import dataclasses
import re
import shutil

import pandas as pd
import pytest
from browsing import choose, downloaded, enter, press
from playwright.sync_api import expect

import recsys
from recsys.experiments.ablation import saved_ablation
from recsys.experiments.study import saved_tuning
from recsys.movies.table import pack_texts
from recsys.personal.index import TitleIndex
from recsys.runs import store

AWKWARD = "M*A*S*H <b>bold</b> [link](x) $1$ _too_"


@pytest.fixture(scope="module")
def three_runs(tabs, trained_home, movie_run, tmp_path_factory):
    """Beside "base": "small", with two sets, and the active "planted", with an awkward title and one rule."""
    home = shutil.copytree(trained_home, tmp_path_factory.mktemp("three") / "home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RECSYS_HOME", str(home))
        record, arrays = store.read_run("base")
        titles = movie_run.movies["title"].copy()
        titles[best_known := movie_run.movies["rating_count"].idxmax()] = AWKWARD
        token = movie_run.ranker.catalogue.fields["movie"].token[best_known]
        arrays["movies"]["title"] = pack_texts(titles)
        arrays["weights"]["liked_movie_x_movie"][token, token - 1] = 7
        store.save_run(record, arrays, name="planted")
        sets = {"wide": ["movie_bias"], "deep": ["movie_stats"]}
        recsys.train_movielens(data_of="base", name="small", activate=False, epochs=1, points=4, **sets)
    return home


@pytest.fixture
def app(serve, three_runs, home):
    return serve(shutil.copytree(three_runs, home, dirs_exist_ok=True))


def charted(page, name, texts):
    """Wait until the chart's first rows, as a screen reader has them, hold these texts in order."""
    rows = page.get_by_label(name, exact=True).locator("[role=listitem]")
    assert len(texts)
    for place, text in enumerate(texts):
        expect(rows.nth(place)).to_have_attribute("aria-label", re.compile(re.escape(text)))


def test_runs_stand_beside_baselines_and_can_be_activated_renamed_and_deleted(visit, app, movie_run):
    store.save_run(*store.read_run("small"), name="spare", activate=False)
    (app.home / "runs" / "cut short.npz").write_bytes(b"PK")
    page = visit(app, "experiments")
    rows = page.get_by_role("table").get_by_role("row")
    for name, figures in ({"base": movie_run.metrics} | movie_run.baselines).items():
        pattern = "{value:.4f} {low:.3f} to {high:.3f}".format(**figures["ndcg@10"])
        expect(rows.filter(has_text=re.compile(f"^{name} (?!with)"))).to_contain_text(pattern)
    download = downloaded(page, "Download CSV")
    assert set(pd.read_csv(download.path())["name"]) > {"base", "spare", *movie_run.baselines}

    expect(page.get_by_text("Run 'cut short' is damaged")).to_be_visible()
    press(page, "Delete cut short")
    press(page, "Delete for good")
    expect(page.get_by_text("is damaged")).to_have_count(0)

    choose(page, "Run", "spare")
    press(page, "Activate")
    expect(rows.filter(has_text="active")).to_contain_text("spare")
    press(page, "Rename")
    for name, answer in (("base", "A run named 'base' exists"), ("_kept_ one", "is now called '_kept_ one'")):
        page.get_by_role("textbox", name="New name").fill(name)
        press(page, "Save name")
        expect(page.get_by_text(answer)).to_be_visible()
    expect(rows.filter(has_text="active")).to_contain_text("_kept_ one")
    press(page, "Delete")
    expect(page.get_by_text("Delete _kept_ one? This cannot be undone.")).to_be_visible()
    press(page, "Delete for good")
    expect(rows.filter(has_text="active")).to_contain_text("planted")
    expect(page.get_by_role("button", name="Delete for good")).to_have_count(0)
    assert {record.name for record in store.list_runs()} == {"base", "planted", "small"}


def test_comparing_gives_the_commands_verdict_and_shows_where_it_comes_from(visit, app):
    record, arrays = store.read_run("small")
    other = dataclasses.replace(record, config=record.config | {"split": "time"})
    store.save_run(other, arrays, name="by time", activate=False)
    page, expected = visit(app, "experiments?view=Compare"), recsys.compare("planted", "small")
    expect(page.get_by_test_id("stMain")).to_contain_text("different splits")
    choose(page, "B, judged against it", "small")
    expect(page.get_by_text("A and B are the same run")).to_be_visible()
    choose(page, "A, the base", "planted")
    assert expected.verdict == "worse"
    for words in expected.summary.split("@"):  # the page puts an invisible joiner there
        expect(page.get_by_role("alert")).to_contain_text(words)
    expect(page.get_by_role("table", name="Settings that differ")).to_contain_text("Taste embeddings (deep)")
    charted(page, "By history length", expected.by_history_length["group"].tolist())
    charted(page, "By movie popularity", expected.by_popularity["group"].tolist())

    press(page, "Best for A")
    user = (expected.by_user["b"] - expected.by_user["a"]).idxmin()
    for letter, listed in zip("AB", expected.lists(user), strict=True):
        shown = page.get_by_role("table", name=f"List {letter}").locator("tbody tr")
        expect(shown).to_contain_text([f"({year:.0f})" for year in listed["year"]])
        expect(shown.filter(has_text="hit ·")).to_have_count(int(listed["hit"].sum()))


def test_a_search_is_cancelled_resumed_and_its_winner_activated(visit, app):
    page = visit(app, "experiments?view=Tune")
    choose(page, "Run to start from", "small")
    expect(page.get_by_text("Each trial is one training")).to_be_visible()
    page.get_by_role("spinbutton", name="Trials").fill("900")  # so many that it cannot end first
    press(page, "Start the search")
    expect(page.get_by_text(re.compile(r"Trial ([2-9]|\d\d+) of 900"))).to_be_visible()
    press(page, "Cancel")
    expect(page.get_by_text("cancelled, and any finished trials are kept")).to_be_visible()
    made = saved_tuning(store.read_record("small")).trials
    expect(page.get_by_text(f"The search has made {len(made)} of 900 trials")).to_be_visible()

    page.get_by_role("spinbutton", name="Trials").fill(str(len(made) + 1))
    press(page, "Resume the search")
    expect(page.get_by_text("The search is finished")).to_be_visible()
    tuning = saved_tuning(store.read_record("small"))
    assert tuning.trials[:-1] == made and store.active_run("movielens") == "planted"
    expect(page.get_by_test_id("stMain")).to_contain_text(f"{tuning.test.b:.4f}")
    best = page.get_by_role("table", name="Trials").get_by_role("row").filter(has_text="best")
    expect(best).to_contain_text(f"{tuning.best.value:.4f}")
    press(page, f"Activate {tuning.name}")
    expect(page.get_by_role("button", name="Activate")).to_have_count(0)
    assert store.active_run("movielens") == tuning.name


def test_an_ablation_can_be_cancelled_and_when_finished_is_charted_for_everyone(visit, app, serve):
    page = visit(app, "experiments?view=Ablation")
    choose(page, "Run to take apart", "small")
    expect(page.get_by_text("It takes 2 trainings")).to_be_visible()
    press(page, "Run the ablation")
    app.suspend_trainer()
    press(page, "Cancel")
    expect(page.get_by_text("cancelled, and nothing has changed")).to_be_visible()
    assert not (app.home / "ablations").exists()
    press(page, "Run the ablation")
    expect(page.get_by_text("The ablation of 'small' is finished")).to_be_visible()
    assert (store.active_run("movielens"), len(store.list_runs())) == ("planted", 3)
    saved = saved_ablation(store.read_record("small")).table.set_index("variant")["ndcg@10"]
    sides = saved[["wide only", "deep only"]].sort_values()
    charted(page, "One side alone", [f"{name.capitalize()} · NDCG@10 {v:.4f}" for name, v in sides.items()])
    for title in ("NDCG@10, same sitting", "RMSE"):
        charted(page, f"{title}: one side alone", [name.capitalize() for name in sides.index])

    visitor = visit(serve(app.home, read_only=True), "experiments")
    expect(visitor.get_by_text("Wide sets")).to_be_visible()
    expect(visitor.get_by_role("button", name=re.compile("Activate|Rename|Delete"))).to_have_count(0)
    visitor.get_by_role("tab", name="Ablation").click()
    choose(visitor, "Run to take apart", "small")
    charted(visitor, "Without one deep set", ["Movie statistics"])
    expect(visitor.get_by_role("button", name=re.compile("Run it again|Run the|Dismiss"))).to_have_count(0)


def test_the_diagram_follows_the_toggles_and_the_weights_are_shown(visit, app):
    page, run = visit(app, "inside"), recsys.load_run("planted")
    network = page.get_by_role("group", name="The network")
    expect(network).to_contain_text(f"Joined {run.diagram().inputs('deep')} inputs")
    page.get_by_test_id("stSidebar").get_by_text("Taste embeddings").click()
    expect(network).to_contain_text("Taste embeddings off")
    expect(network).to_contain_text(f"Joined {run.diagram(['taste']).inputs('deep')} inputs")
    in_use = [f"{row.nonzero:,} of {row.weights:,}" for row in run.sparsity().itertuples()]
    charted(page, "Share of weights in use", in_use)

    page.get_by_role("tab", name="Crosses").click()
    choose(page, "Cross", "Liked genre × genre")
    cells = page.get_by_label("Heat map of learned weights").locator("g.mark-rect.role-mark path")
    expect(cells).to_have_count(run.genre_table().size)
    choose(page, "Cross", "Era × genre")
    expect(cells).to_have_count(run.genre_table("era").size)


def test_rules_and_similar_movies_are_found_by_title_and_on_the_map(visit, app):
    page, run = visit(app, "inside?view=Rules"), recsys.load_run("planted")
    label = TitleIndex(run.movies).label
    charted(page, "Learned rules", [AWKWARD])
    charted(page, "Learned rules", ["+7.000"])
    expect(page.get_by_text(f"What a like of {AWKWARD}")).to_be_visible()

    movie = run.movies.nlargest(40, "rating_count")["movieId"].iloc[-1]
    enter(page, "Find a movie", "zzzzqqqq")
    expect(page.get_by_text("No title is close to 'zzzzqqqq'")).to_be_visible()
    enter(page, "Find a movie", label(movie))
    raised = run.counted_rules(movie)["movieId"]
    charted(page, "Counted rules", list(map(label, raised)))

    page.get_by_role("tab", name="Similar movies").click()
    charted(page, "Similar movies", list(map(label, run.similar(movie)["movieId"])))
    dots = (
        page.get_by_label("Map of movie embeddings").locator("g.mark-symbol.role-mark").first.locator("path")
    )
    expect(dots).to_have_count(len(run.movies))
    dots.nth(1).dispatch_event("click")  # the chosen movie is drawn first, then the most similar
    nearest = run.similar(movie)["movieId"][0]
    charted(page, "Similar movies", list(map(label, run.similar(nearest)["movieId"])))
    choose(page, "Embeddings", "Learned")
    expect(dots).to_have_count(len(run.ranker.catalogue.fields["movie"].labels))
