"""Every view of the two pages, without a browser, on runs that have little to show."""

import dataclasses

import pyarrow as pa
import pytest
from streamlit.testing.v1 import AppTest

from recsys.experiments.leaderboard import leaderboards
from recsys.movies.training import train_movielens
from recsys.runs import store


def draw(task):
    from recsys.runs import store
    from recsys.ui import loading, state
    from recsys.ui.pages import experiments, inside
    from recsys.ui.sidebar import Model

    name, _, view = (task or "").partition("/")
    with state.viewing("a page"):
        if task is None:
            experiments.show()
        elif name in experiments.TASKS:
            experiments.VIEWS[view](store.list_runs(name))
        else:
            inside.VIEWS[view](Model(loading.movie_run(name), [], frozenset()))


def shown(task=None):
    """The page's messages, its charts' data and its HTML, as one text."""
    page = AppTest.from_function(draw, args=(task,), default_timeout=90).run()
    assert not page.exception
    texts = [each.value for kind in (page.info, page.warning, page.caption) for each in kind]
    for chart in page.get("vega_lite_chart"):
        texts += map(str, pa.ipc.open_stream(chart.proto.data.data).read_all().to_pylist())
    return " ".join([*texts, *(each.proto.body for each in page.get("html"))]).replace("\\", "")


def test_an_empty_workspace_says_how_to_get_a_run():
    assert "There are no runs yet" in shown()


def test_bare_ratings_of_a_few_users_show_what_there_is_and_say_what_is_missing(tmp_path):
    rows = [f"u{user},m{(user + turn) % 12},{3 + turn % 3}\n" for user in range(5) for turn in range(9)]
    (tmp_path / "ratings.csv").write_text("".join(["userId,movieId,rating\n", *rows]))
    train_movielens(tmp_path / "ratings.csv", name="bare", epochs=1)
    assert "Comparing takes two runs" in shown("movielens/Compare")
    store.save_run(*store.read_run("bare"), name="twin")
    for view, words in {
        "movielens/Runs": "the last third of each user's ratings",
        "movielens/Compare": "too few for an interval",
        "movielens/Ablation": "a verdict needs 10",
        "bare/Network": "no learned tables",
        "bare/Rules": "no learned pairs",
        "bare/Crosses": "No pair earned a weight",
        "bare/Similar movies": "The 12 most-rated movies",
    }.items():
        assert words in shown(view), view


def test_click_runs_have_the_same_views(click_workspace, click_run):
    store.save_run(*store.read_run("clicks"), name="twin")
    assert f"{click_run.metrics['auc']['value']:.4f}" in shown("criteo/Runs")
    assert "not distinguishable from 'clicks': AUC" in shown("criteo/Compare")
    assert "trainings" in shown("criteo/Ablation")


@pytest.mark.parametrize(("fingerprint", "split"), [("other", "latest"), (None, "time")])
def test_runs_measured_on_other_ratings_get_a_table_of_their_own(movie_run, fingerprint, split):
    base = movie_run.record
    data = dataclasses.replace(base.data, fingerprint=fingerprint or base.data.fingerprint)
    other = dataclasses.replace(base, name="other", data=data, config=base.config | {"split": split})
    groups = leaderboards([base, other, dataclasses.replace(base, name="twin")])
    assert [[record.name for record in group.records] for group in groups] == [["base", "twin"], ["other"]]
    assert set(groups[1].table["name"]) == {"other", *base.baselines}


def test_a_leaderboard_names_its_horizon_and_puts_the_other_second(movie_run, old_run):
    new, old = leaderboards([movie_run.record, old_run.record])
    assert new.labels[:3] == ["NDCG@10, next visit", "NDCG@10, same sitting", "Recall@10"]
    assert old.labels[:2] == ["NDCG@10, same sitting", "Recall@10"]
    expected = movie_run.record.measurements["sitting"].baselines["EASE"]["ndcg@10"]["value"]
    assert new.table.set_index("name").at["EASE", "sitting_ndcg@10"] == expected
