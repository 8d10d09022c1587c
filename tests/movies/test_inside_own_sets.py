"""A run's views of itself cover feature sets that a user adds as files, with no `credit` and other fields."""

import copy
import sys

import numpy as np
import pytest

from features import deep, wide
from features.discovery import declared_in
from recsys.errors import RecsysError
from recsys.movies.run import MovieRun
from recsys.movies.training import train_movielens

WIDE_SET = """
import numpy as np

from features.profiles import profile_bag
from features.histories import ALL, LIKES
from features.sets import Cross, FeatureSet, Statistic


def fit(log, catalogue, scale):
    rated = np.zeros((len(log.starts) - 1, len(catalogue)), np.float32)
    rated[np.repeat(np.arange(len(rated)), np.diff(log.starts)), log.movies] = 1
    return {"together": rated.T @ rated * scale}


TOGETHER = Statistic("own_together", fit)


def compute(context):
    histories = context.histories
    counts = (context[TOGETHER]["together"][histories.movies] * histories.present[..., None]).max(axis=1)
    yield "log together", np.log(2 + context.pick(counts))
    yield "ratings", histories.present.any(axis=1, keepdims=True) * 0.0


SET = FeatureSet(
    name="audience", side="wide", label="Audience", description="Who rated both.", default=False,
    compute=compute, needs=(TOGETHER,),
    crosses=(
        Cross("era_x_movie", "era", "movie", profile_bag("era", LIKES)),
        Cross("any_genre_x_genre", "genre", "genre", profile_bag("genre", ALL)),
    ),
)
"""
DEEP_SET = """
from features.profiles import profile_bag
from features.histories import LIKES
from features.sets import Cross, FeatureSet

SET = FeatureSet(
    name="affinity", side="deep", label="Affinity", description="Genres with movies.", default=False,
    crosses=(Cross("genre_to_movie", "genre", "movie", profile_bag("genre", LIKES)),),
)
"""


@pytest.fixture(scope="module")
def run(movie_folder, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RECSYS_HOME", str(tmp_path_factory.mktemp("own-sets")))
        for package, name, source in ((wide, "audience", WIDE_SET), (deep, "affinity", DEEP_SET)):
            folder = tmp_path_factory.mktemp(name)
            (folder / f"{name}.py").write_text(source)
            patch.setattr(package, "__path__", [*package.__path__, str(folder)])
        declared_in.cache_clear()
        sets = {"wide": ["audience", "liked_genres", "movie_bias"], "deep": ["affinity"]}
        train_movielens(movie_folder, name="own", epochs=1, points=8, **sets)
        yield MovieRun.load("own")
    del sys.modules["features.wide.audience"], sys.modules["features.deep.affinity"]
    declared_in.cache_clear()


def planted(run, **cells):
    """The run with its own wide crosses at zero, but for a {(row, column): weight} of some of them."""
    arrays = copy.copy(run.arrays)
    arrays["weights"] = dict(arrays["weights"])
    for name in ("era_x_movie", "any_genre_x_genre"):
        table = arrays["weights"][name] = np.zeros_like(arrays["weights"][name])
        for cell, weight in cells.get(name, {}).items():
            table[cell] = weight
    return MovieRun(run.record, arrays)


def test_a_counted_column_gives_rules_that_match_the_explained_parts(run):
    run, movie = planted(run), run.movies.nlargest(1, "rating_count")["movieId"].item()
    found = run.counted_rules(movie, len(run.movies)).set_index("movieId")
    assert list(found.columns[-3:]) == ["genres", "audience", "boost"]
    listed = run.recommend(ratings={movie: 5}, n=len(run.movies), explain=True).set_index("movieId")
    parts = listed["parts"].str.get("audience")
    # Some movie shares no rater with this one, so the lowest part is that of a count of zero.
    assert 100 < len(found) < len(listed)
    assert found["boost"].to_numpy() == pytest.approx((parts - parts.min())[found.index], abs=1e-4)
    assert run.counted_rules(movie, 5, feature_set="audience").equals(run.counted_rules(movie, 5))
    assert run.counted_rules(movie, feature_set="movie_bias").empty


def test_crosses_of_any_fields_give_rules_tables_and_sparsity(run):
    fields = run.ranker.catalogue.fields
    movie = run.movies.nlargest(1, "rating_count").iloc[0]
    era, token = (fields[name].token[movie.name] for name in ("era", "movie"))
    decade, (first, second) = f"{int(movie['year']) // 10}0s", fields["genre"].labels[:2]
    run = planted(run, era_x_movie={(era, token): 0.5}, any_genre_x_genre={(0, 1): -0.75})

    shown = ["liked_movieId", "liked_title", "movieId", "title", "weight"]
    rules = [[None, first, None, second, -0.75], [None, decade, movie["movieId"], movie["title"], 0.5]]
    assert run.learned_rules(feature_set="audience")[shown].to_numpy().tolist() == rules
    assert run.learned_rules(movie["movieId"])[shown].to_numpy().tolist() == rules[1:]
    assert run.learned_rules(run.movies["movieId"][fields["era"].token != era].iloc[0]).empty

    assert run.crosses().query("set == 'audience'")["cross"].tolist() == ["era_x_movie", "any_genre_x_genre"]
    assert run.cross_table("era_x_movie").stack().idxmax() == (decade, movie["title"])
    assert run.cross_table("any_genre_x_genre").loc[first, second] == -0.75
    assert run.genre_table().equals(run.cross_table("liked_genre_x_genre"))
    sparse = run.sparsity().set_index("cross").loc["any_genre_x_genre"]
    assert (sparse["set"], sparse["weights"], sparse["nonzero"]) == ("audience", len(run.genres) ** 2, 1)


def test_the_diagram_holds_the_sets_and_all_their_weights(run):
    diagram = run.diagram(off=["affinity"])
    blocks = {block.name: (block.state, block.inputs) for block in diagram.blocks}
    assert (blocks["audience"], blocks["affinity"], blocks["taste"]) == (("on", 4), ("off", 1), ("absent", 0))
    assert sum(diagram.weights.values()) == sum(each.size for each in run.arrays["weights"].values())


def test_an_embedding_of_two_different_fields_has_a_map(run):
    assert run.map_kinds() == ["taste", "genre_to_movie"]
    points = run.movie_map("genre_to_movie").points
    places, genres = points[["x", "y"]].to_numpy(), points["genres"].to_numpy()
    nearest = np.argsort(np.linalg.norm(places[:, None] - places, axis=2), axis=1)[:, 1]
    assert len(points) == len(run.movies)
    assert (genres[nearest] == genres).mean() > 0.5


@pytest.mark.parametrize(
    ("ask", "words"),
    [
        (lambda run: run.learned_rules(feature_set="affinity"), "affinity is a deep set"),
        (lambda run: run.counted_rules(1, feature_set="taste"), "no feature set in this run called 'taste'"),
        (lambda run: run.cross_table("genre_to_movie"), "no wide cross in this run called 'genre_to_movie'"),
        (lambda run: run.movie_map("learned"), "no kind of map called 'learned'"),
        (lambda run: run.diagram(off=["nope"]), "no feature set in this run called 'nope'"),
    ],
)
def test_what_the_run_lacks_is_named(run, ask, words):
    with pytest.raises(RecsysError, match=words):
        ask(run)
