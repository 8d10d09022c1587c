import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from features.layout import Layout, movie_sets
from recsys.datasets.movies.generated import generate_movielens
from recsys.errors import RecsysError
from recsys.movies.dataset import dataset_of
from recsys.movies.people import dataset_user
from recsys.movies.run import MovieRun
from recsys.movies.splits import rating_log, split
from recsys.movies.training import train_movielens
from recsys.runs import store

QUICK = {"points": 3, "epochs": 1}


@pytest.fixture(scope="module")
def tiny():
    return generate_movielens(users=40, movies=80, ratings=1000, seed=1)


def test_it_learns_the_planted_tastes(movie_run):
    assert movie_run.metrics["ndcg@10"]["low"] > movie_run.baselines["popularity"]["ndcg@10"]["high"]
    assert movie_run.metrics["rmse"]["high"] < movie_run.log.stars.std()


def test_l1_leaves_the_learned_crosses_sparse(movie_run):
    weights = movie_run.ranker.model.weights
    assert (weights["liked_movie_x_movie"] != 0).mean() < 1 / 3
    assert weights["liked_genre_x_genre"].any()


def test_a_seed_decides_the_lists_and_a_reloaded_run_gives_them_without_its_files(tmp_path, movie_folder):
    folder = shutil.copytree(movie_folder, tmp_path / "copy")
    first = train_movielens(folder, name="first", **QUICK).recommend_all()
    shutil.rmtree(folder)
    pd.testing.assert_frame_equal(MovieRun.load("first").recommend_all(), first, check_exact=True)
    pd.testing.assert_frame_equal(
        train_movielens(data_of="first", **QUICK).recommend_all(), first, check_exact=True
    )
    assert not train_movielens(data_of="first", seed=1, **QUICK).recommend_all().equals(first)


def test_served_scores_equal_the_trainers(movie_run):
    from recsys.model.losses import sampled_softmax
    from recsys.model.optimisers import Adam
    from recsys.model.trainer import Recipe, Trainer

    model, user = movie_run.ranker.model, movie_run.users[0]
    trainer = Trainer(model.network, model.weights, Recipe(sampled_softmax, Adam(0), Adam(0)), seed=0)
    for head, horizon in enumerate(["sitting", "visit"]):
        listed = movie_run.recommend(user, n=30, horizon=horizon, explain=True)
        rows = pd.Index(movie_run.movies["movieId"]).get_indexer(listed["movieId"])
        context = movie_run.ranker.context(dataset_user(movie_run.log, 0).history).on(rows[None])
        logits, fit = trainer.logits(model.inputs(context)), [parts["taste fit"] for parts in listed["parts"]]
        assert logits[:, head] + fit == pytest.approx(listed["score"].to_numpy(), abs=1e-4)
        assert (3.5 + 0.4 * logits[:, 2]).clip(0.5, 5) == pytest.approx(listed["predicted_rating"], abs=1e-4)


def test_held_out_ratings_reach_neither_the_weights_nor_the_measured_lists(tiny):
    log = rating_log(tiny.ratings)
    rows = np.concatenate([cuts.held_out[1] for cuts in split(log).cuts.values()])
    codes = [tiny.ratings[name].cat.codes for name in ("userId", "movieId")]
    hidden = pd.MultiIndex.from_arrays(codes).isin(list(zip(log.users[rows], log.movies[rows], strict=True)))
    flipped = tiny.ratings.assign(rating=tiny.ratings["rating"].mask(hidden, 5.5 - tiny.ratings["rating"]))
    tags = tiny.ratings.loc[hidden, ["userId", "movieId"]].astype(str).assign(tag="answer")
    changed = replace(tiny, ratings=flipped, tags=pd.concat([tiny.tags, tags], ignore_index=True))
    one, other = (train_movielens(data, **QUICK) for data in (tiny, changed))
    assert all(
        np.array_equal(w, other.ranker.model.weights[name]) for name, w in one.ranker.model.weights.items()
    )
    # What is held out at one cut is history at the user's later ones, so each user's earliest is compared.
    known = one.log.lengths - split(log).training.lengths
    for horizon, cuts in split(log).cuts.items():
        earliest = log.starts[cuts.users + 1] - cuts.ends == known[cuts.users]
        ours, theirs = (run.evaluations[horizon].arrays["lists/model"][earliest] for run in (one, other))
        assert len(ours) and np.array_equal(ours, theirs)
    assert not one.recommend_all().equals(other.recommend_all())


@pytest.mark.parametrize("only", movie_sets(), ids=lambda each: each.name)
def test_each_set_trains_and_explains_on_its_own(tiny, only):
    run = train_movielens(tiny, **{"wide": "none", "deep": "none", only.side: only.name}, **QUICK)
    listed = run.recommend(run.users[0], explain=True)
    assert [set(parts) for parts in listed["parts"]] == [{"baseline", only.name, "taste fit"}] * 10
    assert [sum(parts.values()) for parts in listed["parts"]] == pytest.approx(listed["score"], abs=1e-4)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"wide": "none", "deep": []}, "No feature sets"),
        ({"wide": "taste"}, "no wide feature set 'taste'.*liked_movies"),
        ({"epochs": 0}, "epochs = 0"),
        ({"epoch": 2}, "no argument 'epoch'. Did you mean 'epochs'"),
        ({"learning_rate": 1e30}, "Lower the learning rate"),
    ],
)
def test_bad_settings_are_named_and_save_nothing(tiny, settings, message):
    with pytest.raises(RecsysError, match=message):
        train_movielens(tiny, **settings)
    assert store.list_runs() == []


def test_without_dates_genres_or_tags_only_what_needs_them_is_off(tiny):
    movies = tiny.movies.assign(genres="", year=np.nan)
    bare = replace(tiny, ratings=tiny.ratings.drop(columns="timestamp"), movies=movies, tags=tiny.tags[:0])
    run = train_movielens(bare, wide="all", deep="all", **QUICK)
    assert {each.name for each in movie_sets()} - {each.name for each in run.sets} == {
        "trend",
        "latest_movies",
    }
    assert "trend is off" in run.record.data.notices[-1]
    assert run.as_of() is None
    assert np.isfinite(run.recommend_all()[["score", "predicted_rating"]]).all(axis=None)


def test_a_handful_of_ratings_trains_or_says_why_not(tmp_path):
    (tmp_path / "ratings.csv").write_text("userId,movieId,rating,timestamp\nann,a,5,1\nbob,b,4,2\n")
    with pytest.raises(RecsysError, match="too little to learn from"):
        train_movielens(tmp_path)
    with (tmp_path / "ratings.csv").open("a") as file:
        file.write("ann,c,5,3\nbob,a,5,4\n")
    run = train_movielens(tmp_path)
    assert run.recommend("ann")["movieId"].tolist() == ["b"]
    assert run.evaluation.lists().empty


def test_a_run_whose_feature_set_was_edited_since_is_refused(movie_run):
    details = replace(movie_run.record.details, inputs=[*movie_run.record.details.inputs, "trend/gone"])
    with pytest.raises(RecsysError, match="feature set trend has changed"):
        MovieRun(replace(movie_run.record, details=details), movie_run.arrays).check_model()


def test_a_run_whose_columns_were_reordered_since_is_refused(movie_run):
    inputs = list(movie_run.record.details.inputs)
    first = inputs.index("movie_stats/log count")
    inputs[first : first + 2] = inputs[first + 1], inputs[first]
    record = replace(movie_run.record, details=replace(movie_run.record.details, inputs=inputs))
    with pytest.raises(RecsysError, match="feature set movie_stats has changed"):
        MovieRun(record, movie_run.arrays).check_model()


def test_two_things_of_one_name_are_found():
    bias = next(each for each in movie_sets() if each.name == "movie_bias")
    twin = replace(bias, name="twin", crosses=())
    assert Layout(movie_sets()).clash() == Layout((bias, twin)).clash() == ""
    assert Layout((bias, replace(bias, name="twin"))).clash() == "Two crosses are called 'movie_bias'"
    assert Layout((twin,)).clash([replace(bias.needs[0])]) == "Two statistics are called 'popularity'"
    assert Layout((replace(twin, columns=("a", "a")),)).clash() == "Two columns are called 'twin/a'"


def test_one_rating_dated_far_ahead_does_not_move_the_last_day(tiny):
    times = tiny.ratings["timestamp"]
    last_of_a_user = times[tiny.ratings["userId"] == tiny.ratings["userId"][times.idxmin()]].idxmax()
    stray = tiny.ratings.assign(timestamp=times.mask(times.index == last_of_a_user, 3_503_000_000))
    clean, run = (train_movielens(data, **QUICK) for data in (tiny, replace(tiny, ratings=stray)))
    assert run.as_of() == clean.as_of()
    assert f"last day is {clean.as_of():%Y-%m-%d}" in run.record.data.notices[-1]
    lists = (each.recommend(ratings={1: 5, 2: 4})["movieId"] for each in (clean, run))
    assert len(set(next(lists)) & set(next(lists))) >= 9


def test_less_than_a_batch_of_validation_examples_is_still_validation(tiny):
    curve = train_movielens(tiny, points=3, epochs=2).record.details.curve
    assert all(0 < epoch["validation_loss"] != epoch["train_loss"] for epoch in curve)


def test_a_run_holds_its_data(movie_run, movie_data):
    copy = dataset_of(movie_run)
    pd.testing.assert_frame_equal(copy.ratings, movie_data.ratings)
    pd.testing.assert_frame_equal(copy.movies, movie_data.movies)
    pd.testing.assert_frame_equal(copy.tags, movie_data.tags)


def test_a_warm_start_keeps_what_was_learned_and_takes_in_new_movies(workspace, movie_run):
    newer = generate_movielens(users=170, movies=330, ratings=7500, seed=0)
    still = {"points": 3, "epochs": 1, "learning_rate": 1e-9, "wide_rate": 1e-9}
    warm, cold = train_movielens(newer, warm_start="base", **still), train_movielens(newer, **still)
    assert warm.metrics["ndcg@10"]["low"] > cold.metrics["ndcg@10"]["high"]
    assert 330 in warm.recommend(ratings={1: 5}, n=330)["movieId"].to_numpy()

    def by_movie(run):
        return pd.DataFrame(
            run.ranker.model.weights["movie_embedding"], run.ranker.catalogue.fields["movie"].labels
        )

    old, new = by_movie(movie_run).align(by_movie(warm), join="inner")
    assert len(old) and new.to_numpy() == pytest.approx(old.to_numpy(), abs=0.03)
    with pytest.raises(RecsysError, match="layers"):
        train_movielens(newer, warm_start="base", layers=[8])


def test_the_export_gives_our_scores_in_a_fresh_process(movie_run, tmp_path):
    from recsys.movies.export import export_movies

    export_movies(movie_run, tmp_path / "model")
    user = movie_run.users[4]
    lists = [movie_run.recommend(user, n=7), movie_run.recommend(ratings={}, n=7)]
    for name, who, listed in zip(("user", "nobody"), (user, {}), lists, strict=True):
        np.savez(tmp_path / f"{name}.npz", **movie_run.feature_arrays(who, listed["movieId"]))
    script = (
        "import numpy, tensorflow; model = tensorflow.saved_model.load('model')\n"
        "for name in 'user.npz', 'nobody.npz':"
        " print(*model.signatures['serving_default'](**numpy.load(name))['score'].numpy())"
    )
    printed = subprocess.check_output([sys.executable, "-I", "-c", script], cwd=tmp_path, text=True)
    assert list(map(float, printed.split())) == pytest.approx(pd.concat(lists)["score"].tolist(), abs=1e-4)
