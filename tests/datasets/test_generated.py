import pandas as pd
import pytest

from recsys.datasets.movies.generated import MAIN_GENRES, generate_movielens, write_movielens
from recsys.datasets.movies.load import load_movielens
from recsys.errors import RecsysError


@pytest.fixture(scope="module")
def rows():
    data = generate_movielens()
    joined = data.ratings.astype({"movieId": "str"}).merge(data.movies).sort_values(["userId", "timestamp"])
    return joined.assign(genre=joined["genres"].str.extract(f"({'|'.join(MAIN_GENRES)})")[0])


@pytest.mark.parametrize("shape", [(150, 300, 8000), (20, 30, 480), (1, 2, 1), (400, 200_000, 9000)])
def test_the_shape_is_exact_and_no_pair_repeats(shape):
    data = generate_movielens(*shape)
    assert (data.ratings["userId"].nunique(), len(data.movies), len(data.ratings)) == shape
    assert not data.ratings.duplicated(["userId", "movieId"]).any()
    assert data.movies["title"].is_unique


def test_an_impossible_shape_is_refused():
    with pytest.raises(RecsysError, match="2 to 16 ratings"):
        generate_movielens(2, 10, 17)


def test_the_seed_decides_the_data():
    first, again, other = (generate_movielens(seed=seed).fingerprint for seed in (1, 1, 2))
    assert first == again != other


def test_written_data_loads_unchanged_and_stays_labelled(movie_data, tmp_path):
    loaded = load_movielens(write_movielens(movie_data, tmp_path))
    for table in ("ratings", "movies", "tags"):
        pd.testing.assert_frame_equal(getattr(loaded, table), getattr(movie_data, table))
    assert (loaded.fingerprint, loaded.generated, loaded.notices) == (
        movie_data.fingerprint,
        True,
        movie_data.notices,
    )


def test_users_watch_what_they_like_and_dislike_a_genre(rows):
    by_genre = rows.groupby(["userId", "genre"])["rating"].agg(["size", "mean"])
    most_watched = by_genre.loc[by_genre.groupby("userId")["size"].idxmax(), "mean"]
    assert most_watched.mean() > 4
    assert by_genre.groupby("userId")["mean"].min().mean() < 2


def test_sittings_keep_to_a_genre_and_sequels_follow(rows):
    following = rows.groupby("userId")[["genre", "movieId", "timestamp"]].shift(-1).dropna()
    rows = rows.loc[following.index]
    same, soon = following["genre"] == rows["genre"], following["timestamp"] - rows["timestamp"] < 3600
    assert same[soon].mean() > same[~soon].mean() + 0.15
    step = following["movieId"].astype(int) - rows["movieId"].astype(int)
    assert (step == 1).sum() > 5 * (step == -1).sum()


def test_nothing_is_rated_before_its_year(rows):
    assert (pd.to_datetime(rows["timestamp"], unit="s").dt.year >= rows["year"]).all()
