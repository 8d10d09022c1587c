"""Fields and named crosses, on data whose only pattern is a user's segment x a movie's brand."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import recsys
from features.discovery import REGISTERED
from features.fields import FEW_TOKENS, Field
from features.sets import FeatureSet
from recsys.datasets.movies.planted import planted_cross
from recsys.errors import RecsysError
from recsys.experiments.ablation import variants_of
from recsys.movies.config import MovieConfig
from recsys.movies.dataset import dataset_of

CROSS = "user.segment_x_brand"
QUICK = {"points": 4, "epochs": 1}


@pytest.fixture(scope="module")
def planted():
    return planted_cross(users=400, movies=160, seed=0)


@pytest.fixture(scope="module")
def run(planted, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RECSYS_HOME", str(tmp_path_factory.mktemp("fields")))
        recsys.train_movielens(**planted.tables, cross=[("user.segment", "brand")], name="planted")
        return recsys.load_run("planted")


def followed(run, planted, **options):
    """The share of the picks, for users with no ratings, that have their segment's brand."""
    lists = pd.concat(run.recommend(user, **options) for user in planted.newcomers)
    return planted.follows(lists).mean()


def test_the_strongest_rules_of_a_named_cross_are_the_planted_ones(run, planted):
    every = run.learned_rules(feature_set=CROSS)
    rules, others = every[: len(planted.rules)], every[len(planted.rules) :]
    assert rules["weight"].min() > 1.2 * others["weight"].abs().max()
    assert dict(zip(rules["liked_title"], rules["title"], strict=True)) == planted.rules
    assert (rules["weight"] > 0).all()
    assert run.learned_rules()["set"][0] == CROSS


def test_users_with_fields_and_no_ratings_get_lists_that_follow_them(run, planted):
    assert followed(run, planted) > 0.9
    user = planted.newcomers[0]
    listed = run.recommend(user, explain=True)
    assert set(listed["source"]) == {"model"}
    assert [sum(parts.values()) for parts in listed["parts"]] == pytest.approx(listed["score"], abs=1e-4)
    assert all(parts[CROSS] > 0 for parts in listed["parts"])
    assert "Its brand suits people of your segment" in listed["reasons"][0]
    assert all("your segment" in each or "Widely loved" in each for each in listed["reasons"].explode())
    assert (run.history_length(user), len(run.history(user)), run.as_of(user)) == (0, 0, run.as_of())


def test_without_their_fields_such_users_get_popular_movies(run, planted):
    off = [each.name for each in run.sets if each.user_fields]
    assert set(run.recommend(planted.newcomers[0], off=off)["source"]) == {"popular"}
    assert followed(run, planted, off=off) < 0.4


def test_each_further_column_is_a_field_with_a_set_and_a_line_in_the_ablation(run):
    fields = run.fields().set_index("field")
    assert fields.loc[["brand", "price", "user.segment"], "kind"].tolist() == [
        "categorical",
        "numeric",
        "categorical",
    ]
    assert {"movie.brand", "movie.price", "user.segment"} <= set(run.record.deep)
    assert {each.left_out: each.label for each in variants_of(run.record)}[CROSS] == "User segment × brand"


def test_a_run_keeps_its_fields_and_crosses_for_a_retrain(run, planted):
    again = recsys.train_movielens(dataset_of(run), save=False, **run.record.config | QUICK)
    assert again.record.details.inputs == run.record.details.inputs
    pd.testing.assert_frame_equal(again.fields(), run.fields())


@pytest.mark.parametrize(
    ("first", "second", "name"),
    [
        ("Brand", " GENRES", "brand_x_genre"),
        ("brand", "segment", CROSS),
        ("userId", "movie.brand", "user.id_x_brand"),
        ("year", "price", "decade_x_price"),
        ("movieId", "anyone", "anyone_x_movie"),
    ],
)
def test_fields_are_found_as_people_type_them(run, first, second, name):
    assert run.menu.cross(first, second).name == name


@pytest.mark.parametrize(
    ("pair", "message"),
    [
        (("colour", "brand"), "no field 'colour'.*brand, price.*user.segment"),
        (("user.segment", "user.id"), "same for every movie"),
    ],
)
def test_a_cross_that_cannot_be_made_names_the_fields(run, pair, message):
    with pytest.raises(RecsysError, match=message):
        run.menu.cross(*pair)


@pytest.mark.parametrize("given", ["a", ["a,b,c"], [("a",)], ("a", "b"), [3]])
def test_a_cross_is_a_pair(given):
    with pytest.raises(RecsysError, match="pair of fields"):
        MovieConfig.of(cross=given)


@pytest.mark.parametrize(
    "side", [{"deep": "none", "cross": "segment,brand"}, {"wide": "none"}], ids=["wide", "deep"]
)
def test_either_side_of_the_textbook_model_learns_the_pattern_with_nothing_counted(planted, side):
    run = recsys.train_movielens(**planted.tables, preset="paper", save=False, **side)
    assert not any(each.needs for each in run.sets)
    assert run.ranker.model.layout.widths["wide"] == 0
    assert followed(run, planted) > 0.6  # by chance, 0.125
    assert "taste fit" not in run.recommend(run.users[0], explain=True)["parts"][0]


@pytest.mark.filterwarnings("ignore::recsys.SuspectRunWarning")
def test_a_registered_set_is_trained_and_its_code_is_not_stored(planted, monkeypatch):
    def compute(context):
        yield "odd", context.candidates % 2

    odd = FeatureSet("odd", "wide", "Odd", "Whether the row is odd.", compute=compute)
    monkeypatch.setitem(REGISTERED, (FeatureSet, "odd"), odd)  # so that it is removed afterwards
    recsys.register_feature_set(odd)
    recsys.train_movielens(**planted.tables, wide="odd", deep="none", name="own", **QUICK)
    assert "odd" in recsys.load_run("own").recommend(1, explain=True)["parts"][0]
    done = subprocess.run(
        [sys.executable, "-m", "recsys", "recommend", "--user", "1"], capture_output=True, text=True
    )
    assert "needs the feature set 'odd'" in done.stderr


@pytest.mark.parametrize("name", ["taste", "all", "a/b", "user.age"])
def test_a_registered_set_needs_a_plain_name_of_its_own(name):
    with pytest.raises(RecsysError, match=repr(name)):
        recsys.register_feature_set(FeatureSet(name, "deep", "", ""))


def test_numbers_become_quantiles_and_bins():
    field = Field.of_column(pd.Series([30.0, 10, np.nan, 20, 20], name="price"), np.ones(5))
    assert field.quantiles.tolist() == pytest.approx([0.875, 0.125, np.nan, 0.5, 0.5], nan_ok=True)
    assert (field.labels.tolist(), field.token.tolist()) == (["10", "20", "30"], [2, 0, -1, 1, 1])


@pytest.mark.parametrize("words", [5, 4 * FEW_TOKENS])
def test_sums_by_id_agree_with_the_dense_table(words):
    rng = np.random.default_rng(words)
    cells = ["|".join(map(str, rng.choice(words, rng.integers(4), replace=False))) for _ in range(900)]
    field = Field.of_column(pd.Series(cells, name="cast"), np.ones(900))
    dense = np.array([[label in cell.split("|") for label in field.labels] for cell in cells], float)
    dense /= np.sqrt(np.maximum(dense.sum(axis=1, keepdims=True), 1))
    holders, weights, rows = (
        rng.integers(900, size=(3, 7)),
        rng.random((3, 7)),
        rng.random((3, dense.shape[1])),
    )
    assert field.pooled(holders, weights) == pytest.approx(np.einsum("ql,qlt->qt", weights, dense[holders]))
    assert field.dot(rows, holders) == pytest.approx(np.einsum("qt,qct->qc", rows, dense[holders]))
    assert field.embed(rows.T) == pytest.approx(dense @ rows.T)
