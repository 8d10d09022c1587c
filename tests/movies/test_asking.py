"""What a list can be asked for: some movies only, by id or title, and for a user who brings fresh ratings."""

import numpy as np
import pandas as pd
import pytest

from features.log import RatingLog
from recsys.errors import NotFoundError, RecsysError
from recsys.movies.run import MovieRun
from recsys.movies.table import pack_texts

TITLES = {
    1: "Persona (1966)",
    2: "Emma (1996)",
    3: "Emma (2009)",
    4: "300 (2007)",
    5: "Matrix, The (1999)",
    6: "Amelie (Fabuleux destin d'Amélie Poulain, Le) (2001)",
    7: "2046 (2004)",
}
SEQUEL = "Matrix 2: Again, The (2017)"


@pytest.fixture(scope="module")
def run(movie_run):
    """The shared run, whose first movies have other titles."""
    movies = movie_run.movies.set_index("movieId")
    titles = TITLES | {movies.index[movies["genres"] == movies["genres"][5]][-1]: SEQUEL}
    movies.loc[list(titles), "title"] = list(titles.values())
    movies.loc[list(titles), "year"] = [float(title[-5:-1]) for title in titles.values()]
    renamed = {"title": pack_texts(movies["title"]), "year": movies["year"].to_numpy(float)}
    return MovieRun(movie_run.record, movie_run.arrays | {"movies": movie_run.arrays["movies"] | renamed})


def ids(listed):
    return listed["movieId"].tolist()


def test_a_watchlist_is_ranked_with_scores_parts_and_reasons(run):
    everything = run.recommend(1, 300, horizon="sitting")
    wanted = everything[5::20]
    listed = run.recommend(1, 300, among=ids(wanted)[::-1], horizon="sitting", explain=True)
    assert ids(listed) == ids(wanted) and listed["reasons"].map(len).all()
    assert listed["score"].tolist() == pytest.approx(wanted["score"].tolist(), abs=1e-5)
    assert [sum(each.values()) for each in listed["parts"]] == pytest.approx(
        listed["score"].tolist(), abs=1e-4
    )
    assert run.recommend(1, among=[], explain=True).empty


@pytest.mark.parametrize("who", [{"user": 1}, {"ratings": {10: 5, 11: 4.5, 12: 1}}, {"ratings": {}}])
def test_each_filter_keeps_exactly_what_fits_in_one_ranking(run, who):
    everything = run.recommend(n=300, **who)
    stars = float(everything["predicted_rating"].median())
    for options, fits in [
        ({"among": everything[::3]}, everything.index % 3 == 0),
        ({"exclude": everything["movieId"][:9]}, everything.index >= 9),
        ({"min_stars": stars}, everything["predicted_rating"].astype(float) >= stars),
        ({"exclude_genres": ["drama", "Comedy"]}, ~everything["genres"].str.contains("Drama|Comedy")),
    ]:
        whole = run.recommend(n=300, **who, **options)
        assert set(ids(whole)) == set(ids(everything[fits])) and 10 < len(whole) < len(everything)
        pd.testing.assert_frame_equal(run.recommend(**who, **options), whole[:10])


def test_min_stars_holds_for_everyone_in_a_group_and_may_leave_nothing(run):
    listed = run.recommend_together([1, 2], 300, min_stars=3.5)
    assert len(listed) and all(run.predict_rating(user, ids(listed)).min() >= 3.5 - 1e-5 for user in (1, 2))
    assert run.recommend(ratings=dict.fromkeys(range(1, 30), 1), min_stars=5, variety=1, explain=True).empty


@pytest.mark.parametrize(
    ("title", "movie"),
    [("persona", 1), ("Emma (2009)", 3), ("300", 300), ("300 (2007)", 4), ("the matrix", 5), ("Amélie", 6)],
)
def test_a_title_serves_wherever_an_id_does(run, title, movie):
    for call in (
        run.similar,
        run.counted_rules,
        run.learned_rules,
        lambda each: run.recommend(ratings={each: 5}),
        lambda each: run.recommend(ratings={}, among=[each]),
        lambda each: run.recommend(ratings={}, n=300, exclude=[each]),
    ):
        pd.testing.assert_frame_equal(call(title), call(movie))
    assert run.predict_rating({title: 1}, title) == run.predict_rating({movie: 1}, [movie])


@pytest.mark.parametrize(
    ("title", "error", "message"),
    [
        ("Emma", RecsysError, r"Emma \(1996\), id 2; Emma \(2009\), id 3"),
        ("2046", NotFoundError, r"add the year: 2046 \(2004\)"),
        ("Matrix 1999", NotFoundError, r"The Matrix \(1999\), id 5"),
        ("", NotFoundError, "no movie"),
    ],
)
def test_a_doubtful_title_gets_its_candidates(run, title, error, message):
    with pytest.raises(error, match=message):
        run.similar(title)


def test_a_barely_rated_movie_is_likened_by_what_else_is_known_and_says_so(run):
    def with_count(count):
        movies = run.arrays["movies"] | {"rating_count": np.where(np.arange(300) == 4, count, 50)}
        return MovieRun(run.record, run.arrays | {"movies": movies}).similar("The Matrix", 299)

    unrated, barely, solid = map(with_count, (0, 2, 20))
    likeness = run.ranker.likeness
    assert solid["similarity"].tolist() == pytest.approx(sorted(np.delete(likeness @ likeness[4], 4))[::-1])
    assert solid.attrs["basis"].startswith("By who watches") and solid.attrs["movie"] == "The Matrix (1999)"
    assert "only 2 ratings" in barely.attrs["basis"] and "who rated it" in barely.attrs["basis"]
    assert unrated.attrs["basis"].startswith("Nobody has rated it, so this goes by its genres")
    assert unrated["title"][0] == barely["title"][0] == SEQUEL and barely["similarity"].max() <= 1
    twins = unrated[1:][unrated["genres"][1:] == run.movies["genres"][4]]
    assert len(twins) > 1 and (twins["year"] - 1999).abs().is_monotonic_increasing


def test_a_file_of_titles_is_a_list(run, tmp_path):
    (path := tmp_path / "films.txt").write_text("Persona\nThe Matrix (1999)\nEmma\nDune (2021)\n")
    with pytest.warns(UserWarning, match="Emma .which may be|catalogue: Dune .2021.") as caught:
        assert set(ids(run.recommend(ratings={}, among=path))) == {1, 5}
        kept = ids(run.recommend(ratings={}, n=300, exclude=str(path)))
    assert set(range(1, 301)) - set(kept) == {1, 2, 3, 5}
    assert len(caught) == 4


def test_movies_that_cannot_be_used_are_named_and_the_rest_are_used(run):
    notices = []
    listed = run.recommend(
        ratings={"Persona": 5, 2046: 1, "Emma": 1},
        among=[1, 2, 3, 5, 6, "Dune (2021)"],
        exclude=["Amelie", 9999],
        notify=notices.append,
    )
    pd.testing.assert_frame_equal(listed, run.recommend(ratings={1: 5}, among=[5]))
    assert [(each["field"], each["movie"], each["reason"]) for each in listed.attrs["left_out"]] == [
        ("ratings", "2046", "unknown"),
        ("ratings", "Emma", "ambiguous"),
        ("among", "Dune (2021)", "unknown"),
        ("among", "Persona (1966)", "seen"),
        ("among", "Emma (1996)", "seen"),
        ("among", "Emma (2009)", "seen"),
        ("exclude", "9999", "unknown"),
    ]
    assert len(notices) == 5 and "Emma (which may be Emma (1996), id 2 or Emma (2009), id 3)" in notices[1]
    for call in (
        lambda ratings: run.recommend(ratings=ratings),
        lambda ratings: run.recommend_together([1, ratings]),
        lambda ratings: run.predict_rating(ratings, [2]),
    ):
        with pytest.warns(UserWarning, match="30 movies of the ratings.*: 1000; .*; 1019; and 10 more"):
            call({1: 5} | dict.fromkeys(range(1000, 1030), 4))


@pytest.mark.parametrize("horizon", ["visit", "sitting"])
def test_fresh_ratings_are_the_latest_of_a_users_history(run, horizon):
    log, again, new = run.log, int(run.history(1)["movieId"].iloc[-1]), ids(run.recommend(1))[0]
    rows = np.r_[1 : log.starts[1], 0, 0, log.starts[1] : len(log.movies)]  # the first again, and one more
    movies, stars, times = log.movies[rows], log.stars[rows], log.times[rows]
    fresh = slice(log.starts[1] - 1, log.starts[1] + 1)
    movies[fresh], stars[fresh], times[fresh] = [again - 1, new - 1], [0.5, 5], log.times.max() + 1
    later = RatingLog(log.starts + (log.starts > 0), movies, stars, times)
    expected = MovieRun(run.record, run.arrays | {"ratings": later.arrays()}).recommend(
        1, horizon=horizon, today=True
    )
    listed = run.recommend(1, ratings={again: 0.5, new: 5}, horizon=horizon)
    pd.testing.assert_frame_equal(listed, expected, atol=1e-4)
    assert run.recommend(1, ratings={again: 0.5, new: 5}, explain=True)["reasons"].map(len).all()


def test_a_user_with_no_fresh_stars_keeps_their_list(run):
    usual = run.recommend(1, horizon="sitting")
    pd.testing.assert_frame_equal(run.recommend(1, ratings={}, horizon="sitting"), usual)
    assert ids(run.recommend(1, 9, ratings={ids(usual)[0]: None}, horizon="sitting")) == ids(usual)[1:]


@pytest.mark.parametrize(("ratings", "usable"), [(None, {}), ({9999: 5}, {}), ({1: 5}, {1: 5})])
def test_an_unknown_user_may_be_taken_for_someone_new(run, ratings, usable):
    with pytest.raises(NotFoundError):
        run.recommend("nobody", ratings=ratings)
    notices = []
    listed = run.recommend("nobody", ratings=ratings, popular_if_unknown=True, notify=notices.append)
    pd.testing.assert_frame_equal(listed, run.recommend(ratings=usable))
    assert "no user 'nobody'" in notices[0]
    pd.testing.assert_frame_equal(run.recommend(1, popular_if_unknown=True), run.recommend(1))
