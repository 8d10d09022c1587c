"""Comparisons, on small made-up evaluations whose figures can be worked out on paper."""

import dataclasses
import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score

from recsys.clicks.task import ClickRecord, TableSummary
from recsys.errors import NotFoundError, RecsysError
from recsys.experiments.compare import compare
from recsys.movies.evaluation import Evaluation
from recsys.movies.experiments import paired_t
from recsys.movies.run import MovieRun
from recsys.movies.task import MovieDetails, MovieRecord, RatingsSummary
from recsys.runs import store
from recsys.runs.run import open_run
from recsys.text import to_json

FILLERS = np.arange(3, 13)
COUNTS = np.array([90, 45, 9, 45, *[9] * 9])  # three bands of 90 ratings each


def made_up(name, ranks, *, liked=None, ids=None, data=None, **config):
    """User u likes one held-out movie, `liked[u]` or else 0. Their list has it at `ranks[u]`, unless 0."""
    users = np.arange(len(ranks))
    liked = np.zeros(len(ranks), int) if liked is None else np.array(liked)
    lists = np.tile(FILLERS, (len(ranks), 1))
    for user, rank in enumerate(ranks):
        if rank:
            lists[user, rank - 1] = liked[user]
    arrays = {"users": users, "lengths": 10 + users, "lists/model": lists, "counts": COUNTS}
    arrays |= {"held/users": users, "held/movies": liked, "held/stars": np.full(len(users), 5.0)}
    arrays |= {"cuts": 0 * users, "held/cuts": 0 * users}
    ids = 100 + np.arange(len(COUNTS)) if ids is None else ids
    evaluation = Evaluation(arrays | {"population": np.array(99)}, users + 1, ids)
    record = MovieRecord(
        config={"wide": ["w"], "deep": ["d"], "split": "latest", "layers": [64, 32]} | config,
        data=RatingsSummary(**{"name": "toy", "fingerprint": "f", "ratings": 1000} | (data or {})),
        metrics=evaluation.summary() | {"rmse": {"value": None}},
        details=MovieDetails(measured_on="the last ten"),
        name=name,
    )
    movies = pd.DataFrame({"movieId": ids, "title": [f"T{i}" for i in ids], "year": 2000, "genres": ""})
    evaluations = {"sitting": evaluation}
    return SimpleNamespace(
        name=name, record=record, evaluations=evaluations, movies=movies, user_id=int, has_stars=True
    )


def on_both(name, visit, sitting, leading="visit"):
    """A made-up run with these ranks on each horizon."""
    runs = {"visit": made_up(name, visit), "sitting": made_up(name, sitting)}
    evaluations = {horizon: each.evaluations["sitting"] for horizon, each in runs.items()}
    run = runs.pop(leading)
    others = {key: dataclasses.asdict(each.record.measurements["sitting"]) for key, each in runs.items()}
    details = dataclasses.replace(run.record.details, horizon=leading, others=others)
    run.record, run.evaluations = dataclasses.replace(run.record, details=details), evaluations
    return run


def made_up_clicks(name, labels, probabilities, rows=None, **data):
    facts = {"name": "t.csv", "fingerprint": "f", "rows": 9000, "clicks": 99, "label": "y", "columns": {}}
    record = ClickRecord(
        config={"wide": [], "deep": []},
        data=TableSummary(**facts | data),
        metrics={"auc": {"value": 0.5}},
        name=name,
    )
    rows = np.arange(len(labels)) if rows is None else rows
    held_out = pd.DataFrame({"row": rows, "label": labels, "probability": probabilities})
    return SimpleNamespace(name=name, record=record, held_out=held_out)


def test_the_interval_is_that_of_a_paired_t_test():
    a, b = made_up("a", [0] * 10 + [3] * 10), made_up("b", [1] * 12 + [0] * 2 + [3] * 6)
    expected = stats.ttest_rel([1] * 12 + [0] * 2 + [0.5] * 6, [0] * 10 + [0.5] * 10).confidence_interval()
    comparison = compare(a, b)
    assert dataclasses.astuple(comparison.headline) == pytest.approx((0.25, 0.75, *expected))
    assert (comparison.verdict, compare(b, a).verdict) == ("better", "worse")
    assert comparison.summary.startswith("Run 'b' is better than 'a': NDCG@10 is 0.7500 against 0.2500")
    assert comparison.as_dict()["winner"] == compare(b, a).as_dict()["winner"] == "b"


@pytest.mark.parametrize(
    ("leading", "verdict", "words"),
    [
        (
            "visit",
            "better",
            "12 users on the next visit). NDCG@10, same sitting: 0.5000 against 1.0000, worse.",
        ),
        (
            "sitting",
            "worse",
            "20 users on the same sitting). NDCG@10, next visit: 1.0000 against 0.0000, better.",
        ),
    ],
)
def test_the_verdict_names_its_horizon_and_the_other_stands_beside_it(leading, verdict, words):
    comparison = compare(on_both("a", [0] * 12, [1] * 20, leading), on_both("b", [1] * 12, [3] * 20, leading))
    assert (comparison.verdict, comparison.as_dict()["horizon"]) == (verdict, leading)
    assert comparison.summary.endswith(words)


def test_a_run_with_only_the_sitting_is_compared_on_that():
    comparison = compare(made_up("old", [1] * 20), on_both("new", [1] * 12, [3] * 20))
    assert (comparison.horizon, comparison.headline.b, comparison.beside) == ("sitting", 0.5, ("rmse",))
    apart = compare(made_up("old", [1] * 20, split="time"), on_both("new", [1] * 12, [3] * 20))
    assert (apart.verdict, apart.headline.b) == ("not comparable", 0.5)


def test_pairing_finds_a_gain_that_the_runs_own_intervals_hide():
    a, b = made_up("a", [1, 0, 10] * 10), made_up("b", [1, 0, 7] * 10)
    assert b.record.metrics["ndcg@10"]["low"] < a.record.metrics["ndcg@10"]["value"]
    assert compare(a, b).verdict == "better"


@pytest.mark.parametrize("other", [[1, 0] * 10, [0, 1] * 9 + [1, 1]])
def test_no_difference_and_a_slight_one_are_not_distinguishable(other):
    comparison = compare(made_up("a", [1, 0] * 10), made_up("b", other))
    assert (comparison.verdict, comparison.as_dict()["winner"]) == ("not distinguishable", None)


@pytest.mark.parametrize("users", [0, 1, 9])
def test_a_handful_of_users_gives_no_verdict(users):
    comparison = compare(made_up("a", [0] * users), made_up("b", [1] * users))
    assert comparison.verdict == "not distinguishable"
    assert f"needs 10 measured users, and there are {users}" in comparison.summary
    assert json.loads(to_json(comparison.as_dict()))["low"] is None


def test_one_in_twenty_equal_models_are_told_apart():
    rng = np.random.default_rng(0)
    ease = rng.random((600, 1, 80))
    scores = (rng.random((600, 2, 80)) < 0.4 * ease) * 1.0
    verdicts = [paired_t(pd.Series(a), pd.Series(b)).verdict for a, b in scores]
    assert 0.03 < np.mean(np.array(verdicts) != "not distinguishable") < 0.07


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 10), st.integers(0, 10)), min_size=10, max_size=30))
def test_groups_add_up_and_swapping_mirrors(ranks):
    a, b = (made_up(name, each) for name, each in zip("ab", zip(*ranks, strict=True), strict=True))
    there, back = compare(a, b), compare(b, a)
    groups = there.by_history_length
    assert groups["users"].sum() == len(ranks)
    assert np.average(groups["difference"], weights=groups["users"]) == pytest.approx(there.headline.value)
    assert there.headline.low == pytest.approx(-back.headline.high)


def test_a_gain_for_short_histories_shows_in_their_group():
    table = compare(made_up("a", [0] * 40), made_up("b", [1] * 10 + [0] * 30)).by_history_length
    assert table["group"].tolist() == [f"{low} to {low + 9} ratings" for low in (10, 20, 30, 40)]
    assert table["difference"].tolist() == [1, 0, 0, 0]


def test_a_gain_on_little_known_movies_shows_in_their_band():
    liked = [2] * 10 + [1] * 10 + [0] * 10
    a, b = made_up("a", [0] * 20 + [1] * 10, liked=liked), made_up("b", [5] * 10 + [0] * 20, liked=liked)
    table = compare(a, b).by_popularity
    assert table["group"].tolist() == [
        "Little known (9 ratings)",
        "Known (45 ratings)",
        "Widely seen (90 ratings)",
    ]
    assert table["difference"].tolist() == [1, 0, -1]
    assert table["share_of_lists_a"].tolist() == pytest.approx([27 / 30, 2 / 30, 1 / 30])


def test_only_the_settings_that_differ_are_listed():
    a, b = made_up("a", [1]), made_up("b", [1], wide=["w", "v"], deep=[], layers=[8])
    assert sorted(compare(a, b).settings.to_numpy().tolist()) == [
        ["deep set d", "on", "off"],
        ["layers", "64, 32", "8"],
        ["wide set v", "off", "on"],
    ]


def test_one_users_lists_mark_hits_and_what_both_hold():
    comparison = compare(made_up("a", [0, 0]), made_up("b", [0, 2]))
    first, second = comparison.lists(2)
    assert second["title"].tolist()[:3] == ["T103", "T100", "T105"]
    assert (first["hit"].sum(), second.loc[second["hit"], "rank"].tolist()) == (0, [2])
    assert first.loc[~first["shared"], "title"].tolist() == ["T104"]
    with pytest.raises(NotFoundError, match="User 3 was not measured"):
        comparison.lists(3)


def test_catalogues_may_spell_their_ids_differently():
    text = np.array([*map(str, range(100, 112)), "x1"], object)
    comparison = compare(made_up("a", [0] * 12), made_up("b", [1] * 12, ids=text))
    assert comparison.verdict == "better"
    assert comparison.by_popularity["difference"].iloc[-1] == 1
    assert comparison.lists(1)[0]["shared"].sum() == 8


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"data": {"fingerprint": "g", "name": "other", "ratings": 2000}}, "other (2,000 ratings) and toy"),
        ({"split": "time"}, "different splits, 'time' and 'latest'"),
        ({"liked": [1] * 12}, "held out different ratings"),
    ],
)
def test_runs_that_were_not_measured_alike_get_no_verdict(change, cause):
    comparison = compare(made_up("a", [0] * 12), made_up("b", [1] * 12, **change))
    assert comparison.verdict == "not comparable"
    assert cause in comparison.summary
    answer = json.loads(to_json(comparison.as_dict()))
    assert (answer["a"], answer["b"], answer["difference"], answer["winner"]) == (0, 1, None, None)
    assert answer["by_popularity"] == answer["by_history_length"] == []
    with pytest.raises(RecsysError, match="measured alike"):
        comparison.lists(1)


def test_runs_of_different_tasks_are_refused():
    with pytest.raises(RecsysError, match="Choose runs of one task"):
        compare(made_up("a", [1]), made_up_clicks("b", [0, 1], [0.1, 0.9]))


@pytest.fixture
def clicks():
    rng = np.random.default_rng(0)
    truth = rng.normal(size=2000)
    blurred = truth + rng.normal(0, 0.6, 2000)
    good, poor = 1 / (1 + np.exp(-truth)), 1 / (1 + np.exp(-blurred))
    return (rng.random(2000) < good).astype(int), good, poor


def test_click_runs_are_paired_over_the_rows_that_both_held_out(clicks):
    labels, good, poor = clicks
    fewer = made_up_clicks("good", labels[500:], good[500:], rows=np.arange(500, 2000))
    comparison = compare(made_up_clicks("poor", labels, poor), fewer)
    gap = roc_auc_score(labels[500:], good[500:]) - roc_auc_score(labels[500:], poor[500:])
    assert (comparison.verdict, comparison.size) == ("better", 1500)
    assert comparison.headline.value == pytest.approx(gap)
    assert comparison.differences["log_loss"].high < 0
    assert "1,500 held-out rows" in comparison.summary


def test_leaving_a_column_out_of_a_click_table_keeps_runs_comparable(clicks):
    labels, good, poor = clicks
    a, fewer_columns = made_up_clicks("a", labels, good), {"fingerprint": "g", "columns": {"C1": "ignored"}}
    assert compare(a, made_up_clicks("b", labels, poor, **fewer_columns)).verdict == "worse"
    assert compare(a, made_up_clicks("b", labels[::-1], poor, **fewer_columns)).verdict == "not comparable"
    assert compare(a, made_up_clicks("b", labels, poor, fingerprint="g")).verdict == "not comparable"


def test_a_trained_runs_saved_lists_reproduce_its_metrics(movie_run):
    comparison = compare(movie_run, movie_run)
    for name in ("ndcg@10", "recall@10", "hit@10"):
        assert comparison.differences[name].a == pytest.approx(movie_run.metrics[name]["value"])
    assert comparison.size == movie_run.record.details.measured_users


def test_a_run_from_before_a_set_was_edited_can_still_be_compared(workspace, movie_run):
    record, arrays = store.read_run("base")
    details = dataclasses.replace(record.details, inputs=[*record.details.inputs, "taste/since removed"])
    store.save_run(dataclasses.replace(record, details=details), arrays, name="old")
    with pytest.raises(RecsysError, match="has changed"):
        MovieRun.load("old")
    comparison = compare(open_run("old"), open_run("base"))
    assert comparison.settings.to_numpy().tolist() == [["input taste/since removed", "on", "off"]]
    assert comparison.metrics.equals(compare(movie_run, movie_run).metrics)
