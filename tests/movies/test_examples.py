from dataclasses import replace

import numpy as np
import pytest

from features.histories import Histories
from features.layout import Layout
from features.log import DAY, RatingLog
from recsys.movies import examples, reuse
from recsys.movies.config import MovieConfig
from recsys.movies.reuse import SharedBuilder


def build(run, log, points, layout=None, builder=examples.build):
    layout = layout or run.ranker.model.layout
    return builder(log, run.ranker.catalogue, layout, points, MovieConfig(), lambda done: None)(
        np.arange(len(points))
    )


def one_example(log, user, known):
    return examples.Examples(np.array([user]), log.starts[[user]] + known, np.array([True]), np.array([0.5]))


def test_later_ratings_change_no_feature_of_an_earlier_example(movie_run):
    log = movie_run.log
    user = int(log.lengths.argmax())
    point = one_example(log, user, 12)
    movies, stars, times = log.movies.copy(), log.stars.copy(), log.times.copy()
    rows = np.arange(point.ends[0], log.starts[user + 1])
    stars[rows], times[rows] = 5.5 - stars[rows], times[rows] + 10**9
    movies[rows[examples.TARGETS :]] = movies[rows[examples.TARGETS :]][::-1]
    before = build(movie_run, log, point)
    after = build(movie_run, replace(log, movies=movies, stars=stars, times=times), point)
    # The next visit's targets are now other movies. Every other candidate is described as it was.
    same = np.r_[: examples.TARGETS, 2 * examples.TARGETS : before["deep"].shape[1]]
    for name in before.keys() - {"label_weights", "logq_correction", "stars", "star_weights"}:
        columns = same if name in ("wide", "deep") or name.endswith("/codes") else slice(None)
        assert np.array_equal(before[name][:, columns], after[name][:, columns]), name

    stars[rows[0] - 1] = 5.5 - round(stars[rows[0] - 1])
    assert not np.array_equal(build(movie_run, replace(log, stars=stars), point)["deep"], before["deep"])


def test_an_example_is_not_counted_into_its_own_features(movie_run):
    log, layout = movie_run.log, movie_run.ranker.model.layout
    alone = log.of_users(np.arange(log.user_count) == 3)
    wide = build(movie_run, alone, one_example(alone, 3, 5))["wide"]
    counted = [
        name.startswith(("recent_movies", "liked_movies", "movie_bias", "ease"))
        for name in layout.columns("wide")
    ]
    assert not wide[..., counted].any()
    assert build(movie_run, log, one_example(log, 3, 5))["wide"][..., counted].any()


def choose(log, typical):
    wanted = examples.wanted_examples(log, typical, firsts=False)
    return examples.choose_examples(log, wanted, np.random.default_rng(0))


def two_users():
    """Both like forty movies. The first comes back, two days later, for the last twenty."""
    times = np.r_[np.arange(20), np.arange(20) + 2 * DAY, np.arange(40)]
    return RatingLog(np.array([0, 40, 80]), np.tile(np.arange(40), 2), np.full(80, 5.0), times)


def test_the_next_visit_starts_at_the_return_and_a_sitting_only_stands_in_for_it():
    log = two_users()
    returner, stayer = (examples.targets_of(log, one_example(log, user, 3)) for user in (0, 1))
    assert returner.rows[0].tolist() == [*range(3, 13), 20, 22, 24, 25, 27, 29, 31, 33, 36, 38]
    assert returner.label_weights[0].tolist() == [[1] * 10 + [0] * 10, [0] * 10 + [1] * 10]
    assert stayer.rows[0, 10] == 40 + 3 + 13  # a third of their 40 ratings further on
    assert stayer.label_weights[0, 1, 10:] == pytest.approx([0.1] * 10)


def test_short_histories_with_no_return_still_teach_the_next_visit():
    log = replace(two_users(), starts=np.arange(0, 81, 8), times=np.zeros(80, int))
    chosen = choose(log, 4)
    assert examples.targets_of(log, chosen).label_weights[:, 1].any(axis=1).mean() > 0.5


def test_a_return_is_an_example_and_a_change_of_user_is_no_return():
    log = two_users()
    assert log.returns.tolist() == [20]
    assert replace(log, times=log.times + np.repeat([0, 9 * DAY], 40)).returns.tolist() == [20]
    assert 20 in choose(log, 4).ends


def test_what_is_rated_within_a_horizon_is_no_negative_for_it(movie_run):
    log = replace(two_users(), stars=np.full(80, 3.0))
    point, ranker = one_example(log, 0, 3), movie_run.ranker
    context = ranker.context(Histories.before(log, point.users, point.ends))
    candidates, correction = examples._with_negatives(
        log, point, context, examples.targets_of(log, point), 3000
    )
    negatives, counts = candidates[0, 20:], correction[0, :, 20:] > examples.MASKED
    drawn = set(negatives)
    assert not drawn & {0, 1, 2}
    assert drawn - set(negatives[counts[0]]) == drawn & set(range(3, 13)) != set()
    assert drawn - set(negatives[counts[1]]) == drawn & {*range(3, 30), 31, 33, 36, 38}


def test_negatives_are_drawn_as_often_as_their_chances_say():
    chances = np.random.default_rng(0).random(70).astype(np.float32) * (np.arange(70) % 3 > 0)
    drawn, totals = examples._draw(np.tile(chances, (500, 1)), 10, (np.arange(500) + 0.5) / 500)
    assert np.bincount(drawn.ravel(), minlength=70) / 5000 == pytest.approx(chances / chances.sum(), abs=3e-4)
    assert totals == pytest.approx(chances.sum())


def test_heavy_raters_give_more_points_but_not_in_proportion(movie_run):
    log = movie_run.log
    points = choose(log, 8)
    assert (log.starts[points.users] < points.ends).all() and (
        points.ends < log.starts[points.users + 1]
    ).all()
    given, heavy = np.bincount(points.users, minlength=log.user_count), log.lengths > np.median(log.lengths)
    assert (
        1
        < given[heavy].mean() / given[~heavy].mean()
        < log.lengths[heavy].mean() / log.lengths[~heavy].mean()
    )


def test_a_shared_builder_gives_what_counting_afresh_would(movie_run):
    whole, point = movie_run.ranker.model.layout, one_example(movie_run.log, 3, 5)
    part = Layout(whole.sets[1::2])
    shared = build(movie_run, movie_run.log, point, part, SharedBuilder(whole).inputs)
    fresh = build(movie_run, movie_run.log, point, part)
    assert shared.keys() == fresh.keys()
    assert all(np.array_equal(shared[name], fresh[name]) for name in fresh)


def test_a_shared_builder_counts_afresh_for_other_examples(movie_run):
    builder, log = SharedBuilder(movie_run.ranker.model.layout).inputs, movie_run.log
    first = build(movie_run, log, one_example(log, 3, 5), builder=builder)
    for changed, point in (
        (log, one_example(log, 3, 6)),
        (replace(log, stars=5.5 - log.stars), one_example(log, 3, 5)),
    ):
        shared = build(movie_run, changed, point, builder=builder)
        assert np.array_equal(shared["deep"], build(movie_run, changed, point)["deep"])
        assert not np.array_equal(shared["deep"], first["deep"])


def test_a_retrain_uses_what_its_worker_counted_ahead(workspace, monkeypatch):
    monkeypatch.setattr(reuse, "_ready", {})
    settings = {"data_of": "base", "deep": "taste", "epochs": 1, "save": False}
    fresh = reuse.retrain(**settings).recommend(1)
    reuse.prepare()
    monkeypatch.delattr(examples, "build")
    assert reuse.retrain(**settings).recommend(1).equals(fresh)
