"""What the tables say of a model is checked against how that model scores."""

import copy
import dataclasses

import numpy as np
import pandas as pd
import pytest

from recsys.datasets.movies.generated import MAIN_GENRES
from recsys.errors import NotFoundError
from recsys.movies import taste_map
from recsys.movies.run import MovieRun

PAIRS, GENRES = "liked_movie_x_movie", "liked_genre_x_genre"


def with_weights(run, **tables):
    arrays = copy.copy(run.arrays)
    arrays["weights"] = arrays["weights"] | tables
    return MovieRun(run.record, arrays)


def scores(run, liked):
    """On the sitting, where taste fit does not depend on the order."""
    listed = run.recommend(ratings={liked: 5}, n=len(run.movies), horizon="sitting")
    return listed.set_index("movieId")["score"].sort_index()


def main_genres(movies):
    return movies["genres"].map(lambda text: next(each for each in text.split("|") if each in MAIN_GENRES))


def test_a_listed_rule_moves_that_movies_score_by_its_weight(movie_run):
    table = np.zeros_like(movie_run.arrays["weights"][PAIRS])
    blank = with_weights(movie_run, **{PAIRS: table.copy(), "latest_movie_x_movie": table.copy()})
    table[3, 5], table[7, 3], table[1, 2] = 0.5, -0.75, 0.25
    table[4, 4] = 2  # A movie is never its own candidate, so this is no rule.
    planted = with_weights(blank, **{PAIRS: table})
    rules = planted.learned_rules()
    assert rules["weight"].tolist() == [-0.75, 0.5, 0.25]
    for rule in rules.itertuples():
        moved = scores(planted, rule.liked_movieId) - scores(blank, rule.liked_movieId)
        assert moved[moved.abs() > 1e-4].to_dict() == pytest.approx({rule.movieId: rule.weight}, abs=1e-4)
    assert planted.learned_rules(rules["liked_movieId"][1])["weight"].tolist() == [-0.75, 0.5]
    row = planted.sparsity().set_index("set").loc["liked_movies"]
    assert (row["weights"], row["nonzero"], row["zero_share"]) == (table.size, 4, 1 - 4 / table.size)
    assert blank.learned_rules().empty


def test_counted_boosts_are_the_gaps_between_the_explained_parts(movie_run):
    run = with_weights(movie_run, **{PAIRS: np.zeros_like(movie_run.arrays["weights"][PAIRS])})
    movie = run.movies.nlargest(1, "rating_count")["movieId"].item()
    found = run.counted_rules(movie, 8)
    explained = run.recommend(ratings={movie: 5}, n=len(run.movies), explain=True).set_index("movieId")[
        "parts"
    ]
    counting = ["ease", "expected_stars", "liked_movies", "recent_movies"]
    # Expected stars also hold each movie's own mean, which no like moves and so no boost includes.
    for name in ("ease", "liked_movies", "recent_movies"):
        parts = [explained[each][name] for each in found["movieId"]]
        assert np.diff(found[name]) == pytest.approx(np.diff(parts), abs=1e-4)
    assert list(found.columns) == ["movieId", "title", "year", "genres", *counting, "boost"]
    assert len(found) == 8
    assert movie not in found["movieId"].tolist()
    assert found["boost"].to_numpy() == pytest.approx(found[counting].sum(axis=1))
    assert found["boost"].is_monotonic_decreasing


def test_counted_rules_find_that_sittings_keep_to_a_genre(movie_run):
    known = movie_run.movies.nlargest(20, "rating_count")
    same = [
        (main_genres(movie_run.counted_rules(movie, 5)) == genre).mean()
        for movie, genre in zip(known["movieId"], main_genres(known), strict=True)
    ]
    assert np.mean(same) > 0.4  # one in six by chance


def test_a_cell_of_the_genre_table_raises_its_column_for_likes_of_its_row(movie_run):
    table = np.zeros_like(movie_run.arrays["weights"][GENRES])
    blank = with_weights(movie_run, **{GENRES: table.copy()})
    labels = list(blank.genre_table().columns)
    table[labels.index("Horror"), labels.index("Comedy")] = 1
    planted, movies = with_weights(movie_run, **{GENRES: table}), movie_run.movies.set_index("movieId")
    assert planted.genre_table().stack().idxmax() == ("Horror", "Comedy")
    horror = movies.index[movies["genres"] == "Horror"][0]
    moved = scores(planted, horror) - scores(blank, horror)
    assert set(moved.index[moved > 1e-4]) == set(movies.index[movies["genres"].str.contains("Comedy")])
    decades = {f"{int(year) // 10}0s" for year in movies["year"].dropna()}
    assert set(planted.genre_table("era").index) == decades


def test_the_diagram_counts_every_weight_and_follows_the_toggles(movie_run):
    whole, preview = movie_run.diagram(), movie_run.diagram(off=["taste"])
    weights = movie_run.arrays["weights"]
    assert sum(whole.weights.values()) == sum(each.size for each in weights.values())
    assert whole.inputs("deep") == len(weights["deep/0/kernel"])
    [taste] = [block for block in preview.blocks if block.state == "off"]
    assert (taste.name, preview.inputs("deep")) == ("taste", whole.inputs("deep") - taste.inputs)


def test_a_run_without_the_crosses_has_nothing_to_show_of_them(movie_run):
    config, details = movie_run.record.config, movie_run.record.details
    inputs = [name for name in details.inputs if name.split("/")[0] in config["deep"]]
    record = dataclasses.replace(
        movie_run.record, config=config | {"wide": []}, details=dataclasses.replace(details, inputs=inputs)
    )
    run = MovieRun(record, movie_run.arrays)
    tables = run.learned_rules(1), run.genre_table(), run.sparsity()
    assert all(table.empty for table in tables)
    assert {block.state for block in run.diagram().blocks if block.side == "wide"} == {"absent"}


@pytest.mark.parametrize("table", [MovieRun.learned_rules, MovieRun.counted_rules])
def test_an_unknown_movie_is_named(movie_run, table):
    with pytest.raises(NotFoundError, match="no movie 'nope'"):
        table(movie_run, "nope")


def test_the_map_keeps_the_planted_genres_together(movie_run):
    points = movie_run.movie_map().points
    places, genres = points[["x", "y"]].to_numpy(), main_genres(points).to_numpy()
    nearest = np.argsort(np.linalg.norm(places[:, None] - places, axis=2), axis=1)[:, 1:6]
    assert (genres[nearest] == genres[:, None]).mean() > 0.7


def test_only_the_best_known_are_laid_out_and_others_are_put_among_their_kind(movie_run, monkeypatch):
    monkeypatch.setattr(taste_map, "LANDMARKS", 120)
    found = movie_run.movie_map()
    points = found.points
    others = movie_run.movies[~movie_run.movies["movieId"].isin(points["movieId"])]
    assert len(points) == 120
    assert others["rating_count"].max() <= points["rating_count"].min()
    assert found.locate(points["movieId"]).equals(points)
    placed = found.locate(others["movieId"])
    gaps = placed[["x", "y"]].to_numpy()[:, None] - points[["x", "y"]].to_numpy()
    beside = main_genres(points).to_numpy()[np.linalg.norm(gaps, axis=2).argmin(axis=1)]
    assert (beside == main_genres(placed)).mean() > 0.7


def test_names_on_the_map_keep_clear_of_one_another():
    points = pd.DataFrame({"x": [0, 1, 10, 0, 9], "y": [0, 0.5, 0, 10, 1]})
    assert taste_map.points_to_label(points).index.tolist() == [0, 2, 3]
    assert taste_map.points_to_label(points[:0]).empty


def test_the_learned_map_holds_the_movies_that_have_an_embedding(movie_run):
    found = movie_run.movie_map("learned")
    assert set(found.points["movieId"].astype(str)) == set(movie_run.ranker.catalogue.fields["movie"].labels)
    assert found.locate(movie_run.movies.nsmallest(3, "rating_count")["movieId"]).empty


@pytest.mark.parametrize("count", [0, 1, 2, 3, 7, 40])
@pytest.mark.parametrize("spread", [0, 1])
def test_few_or_identical_vectors_still_get_places(count, spread):
    places = taste_map.tsne(1 + spread * np.random.default_rng(0).normal(size=(count, 4)))
    assert places.shape == (count, 2)
    assert np.isfinite(places).all()
