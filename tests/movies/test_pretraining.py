"""Attention and the cross of the latest movies: what they compute, what they learn, and when they are on."""

import numpy as np
import pandas as pd
import pytest

import recsys
from features.budget import LARGE
from features.layout import Layout
from recsys.model.blocks.attention import ATTENDED_GAIN, QUERIES, VIEWS, Attention
from recsys.movies import training_set
from recsys.movies.config import MovieConfig
from recsys.movies.pretraining import passes_of
from recsys.movies.reuse import SharedBuilder

MOVIES, USERS, LENGTH = 90, 120, 30
FOLLOWS = dict(zip(*(np.roll(np.random.default_rng(0).permutation(MOVIES), -k) for k in (0, 1)), strict=True))
SETTINGS = {"wide": "latest_movies", "deep": "attention", "points": 12, "epochs": 2, "passes": 30}
SETTINGS |= {"min_count": 5}


@pytest.fixture(scope="module")
def chains():
    """Everyone starts somewhere on one cycle of the movies, and follows it."""
    rows = []
    for user in range(USERS):
        movie = user % MOVIES
        for place in range(LENGTH):
            rows.append((user, movie, 1_000_000_000 + 60 * place))
            movie = FOLLOWS[movie]
    return recsys.load_movielens(pd.DataFrame(rows, columns=["userId", "movieId", "timestamp"]))


@pytest.fixture(scope="module")
def builder():
    return SharedBuilder(Layout(()))


@pytest.fixture(scope="module")
def run(chains, builder):
    return recsys.train_movielens(chains, builder=builder, save=False, **SETTINGS)


def test_attention_gives_what_its_formula_says_for_own_and_for_shared_candidates():
    rng, block = np.random.default_rng(0), Attention("a", "deep", 7, 4, tokens=7, dense=True)
    weights = {name: rng.normal(size=each.shape) / 2 for name, each in block.weights().items()}
    weights |= {"a/held": np.r_[0, :7][:, None], "a/shares": np.r_[0.0, np.ones(7)][:, None]}
    codes, vectors = np.array([3, 0, 7]), weights["a"]  # Code 0 holds no token.
    batch = {"a/ids": rng.integers(7, size=(2, 5)), "a/weights": rng.random((2, VIEWS, 5))}

    expected = np.zeros((2, len(codes), QUERIES))
    for example, (ids, shares) in enumerate(zip(*batch.values(), strict=True)):
        views = [sum(share * vectors[i] for share, i in zip(view, ids, strict=True)) for view in shares]
        attention = shares[-1] * np.exp(vectors[ids] @ (views[1] @ weights["a/query"]))
        x = np.concatenate([*views, ATTENDED_GAIN * attention / attention.sum() @ vectors[ids]])
        hidden = np.maximum(x @ weights["a/hidden"] + weights["a/hidden_bias"], 0)
        queries = (x @ weights["a/skip"] + hidden @ weights["a/output"]).reshape(QUERIES, -1)
        for place, code in enumerate(codes):
            expected[example, place] = (queries @ vectors[code - 1] + weights["a/bias"][code - 1]) * (
                code > 0
            )

    own = block.forward(np, weights, batch | {"a/codes": np.array([codes, codes])}, vectors)
    assert own.reshape(expected.shape) == pytest.approx(expected)
    shared = block.forward(np, weights, batch | {"a/codes": codes[None], "a/asked": np.eye(2)}, vectors)
    assert shared.reshape(2, -1) == pytest.approx(np.array([expected[0, :, 0], expected[1, :, 1]]))


def test_attention_finds_a_planted_order(run):
    lists = run.recommend_all(1, horizon="sitting", off=["latest_movies"])
    wanted = [FOLLOWS[run.history(user)["movieId"][0]] for user in lists["userId"]]
    assert (lists["movieId"] == wanted).mean() > 0.9


def test_the_cross_alone_finds_it_too_and_its_rules_say_so(chains):
    run = recsys.train_movielens(chains, save=False, **SETTINGS | {"deep": "none"})
    rules = run.learned_rules().head(MOVIES // 2)
    assert (rules["liked_movieId"].map(FOLLOWS) == rules["movieId"]).all()
    for horizon, counts in (("sitting", True), ("visit", False)):
        pick = run.recommend(1, 1, horizon=horizon, explain=True).iloc[0]
        assert sum(pick["parts"].values()) == pytest.approx(pick["score"], abs=1e-3)
        assert (pick["parts"]["latest_movies"] > 0.1) == counts


def test_ratings_with_no_order_give_one_list_whatever_their_order(run):
    ratings = dict.fromkeys(range(40), 5.0)
    shuffled = dict(reversed(ratings.items()))
    pd.testing.assert_frame_equal(run.recommend(ratings=ratings), run.recommend(ratings=shuffled))


def test_keras_and_the_map_read_the_block(run):
    listed = run.recommend(1, 5)
    scores = run.to_keras()(run.keras_inputs(1, listed["movieId"]))["score"]
    assert np.asarray(scores)[0] == pytest.approx(listed["score"], abs=1e-3)
    assert len(run.movie_map("attention").points) == MOVIES


def test_variants_share_one_pretraining_and_the_fit_leaves_it_alone(chains, builder, run, monkeypatch):
    monkeypatch.setattr(training_set, "pretrain", None)
    changes = {"wide": "movie_bias", "epochs": 1}
    other = recsys.train_movielens(chains, builder=builder, save=False, **SETTINGS | changes)
    assert np.array_equal(*(each.ranker.model.weights["attention"] for each in (run, other)))


def test_defaults_follow_the_size_of_the_data_and_what_is_given_stands(movie_run):
    def sets(ratings, **settings):
        return {each.name for each in movie_run.menu.choose(MovieConfig.of(**settings), ratings)}

    assert sets(LARGE) - sets(LARGE - 1) == {"attention", "latest_movies"}
    assert sets(LARGE, wide="ease", deep="taste") == {"ease", "taste"}
    sized = [({}, LARGE - 1), ({}, LARGE), ({"known_movies": 256}, LARGE), ({"preset": "paper"}, LARGE)]
    known = [MovieConfig.of(**settings).for_ratings(ratings).known_movies for settings, ratings in sized]
    assert known == [256, 4000, 256, 2000]


def test_passes_are_few_for_ratings_that_could_be_learned_by_heart_and_for_very_many():
    attention = Attention("attention", "deep", 3000, 64)
    passes = [passes_of(attention, ratings, MovieConfig.of()) for ratings in (10**5, 10**6, 32 * 10**6)]
    assert passes == pytest.approx([1, 8, 1])
