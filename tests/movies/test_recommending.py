import numpy as np
import pandas as pd
import pytest

from recsys.datasets.ids import Ids
from recsys.datasets.movies.generated import generate_movielens
from recsys.errors import NotFoundError, RecsysError
from recsys.movies import candidates, folding, model
from recsys.movies.explain import shapley
from recsys.movies.model import MovieModel
from recsys.movies.people import whole_histories
from recsys.movies.training import train_movielens


def famous(run, genre, count=5):
    movies = run.movies[run.movies["genres"].str.contains(genre)]
    return movies.nlargest(count, "rating_count")["movieId"].tolist()


def share(listed, genre):
    return listed["genres"].str.contains(genre).mean()


@pytest.mark.parametrize("n", [1, 10, 5000])
def test_any_n_gives_the_best_unrated_movies(movie_run, n):
    listed, rated = movie_run.recommend(1, n), movie_run.history(1)["movieId"]
    assert listed["rank"].tolist() == list(range(1, min(n, 300 - len(rated)) + 1))
    assert listed["score"].is_monotonic_decreasing and listed["movieId"].is_unique
    assert not listed["movieId"].isin(rated).any()
    assert listed["predicted_rating"].between(0.5, 5).all()


def test_all_users_get_the_lists_that_each_would(movie_run):
    everyone = movie_run.recommend_all(3)
    assert everyone["userId"].unique().tolist() == movie_run.users.tolist()
    pd.testing.assert_frame_equal(
        everyone[everyone["userId"] == 7].reset_index(drop=True), movie_run.recommend("7", 3)
    )


def test_a_list_is_the_callers_own_to_change(movie_run):
    listed = movie_run.recommend(1, explain=True)
    before = listed.copy()
    listed.loc[0, ["title", "source", "score"]] = ["Mine", "mine", 0.0]
    listed.columns.name = "mine"
    pd.testing.assert_frame_equal(movie_run.recommend(1, explain=True), before)


@pytest.mark.parametrize(
    ("arguments", "field"),
    [
        ({"user": 9999}, "user"),
        ({}, "user"),
        ({"user": 1, "n": 0}, "n"),
        ({"user": 1, "horizon": "tonight"}, "horizon"),
        ({"user": 1, "n": 2.5}, "n"),
        ({"user": 1, "genres": ["Polka"]}, "genres"),
        ({"user": 1, "years": (2000, 1990)}, "years"),
        ({"user": 1, "niche": float("nan")}, "niche"),
        ({"user": 1, "years": 1999}, "years"),
        ({"user": 1, "years": (1999, None)}, "years"),
        ({"user": 1, "variety": "high"}, "variety"),
        ({"user": 1, "off": ["nothing"]}, "off"),
        ({"user": 1, "off": None}, "off"),
        ({"user": 1, "exclude_genres": ["Polka"]}, "exclude_genres"),
        ({"user": 1, "among": 7}, "among"),
        ({"user": 1, "exclude": pd.DataFrame({"film": [7]})}, "exclude"),
        ({"user": 1, "min_stars": 8}, "min_stars"),
        ({"user": 1, "min_stars": float("nan")}, "min_stars"),
        ({"ratings": {1: 9}}, "ratings"),
        ({"ratings": {1: "good"}}, "ratings"),
        ({"ratings": {9999: 4}}, "ratings"),
    ],
)
def test_a_mistake_names_its_argument(movie_run, arguments, field):
    with pytest.raises(RecsysError) as caught:
        movie_run.recommend(**arguments)
    assert caught.value.field == field


@pytest.mark.parametrize("people", ["12", {1: 5, 2: 4}])
def test_one_id_or_one_persons_ratings_are_not_read_as_a_group_of_users(movie_run, people):
    with pytest.raises(RecsysError, match="in a list"):
        movie_run.recommend_together(people)


def test_a_groups_users_and_names_may_be_arrays(movie_run):
    users, names = np.array([1, 2]), np.array(["Ann", "Bo"])
    pd.testing.assert_frame_equal(
        movie_run.recommend_together(users, names=names, explain=True),
        movie_run.recommend_together([1, 2], names=["Ann", "Bo"], explain=True),
    )


def test_ids_may_be_numbers_or_text_but_are_never_guessed():
    ids = Ids(np.array(["007", "08", "8x", "009", "09"]), "movie")
    assert [ids.row(given, "movie") for given in ("007", 7, np.int64(8), 8.0, " 8x", "09")] == [
        0,
        0,
        1,
        1,
        2,
        4,
    ]
    assert ids.values.tolist() == ["007", "08", "8x", "009", "09"]
    with pytest.raises(NotFoundError):
        ids.row(9, "movie")


@pytest.mark.parametrize("genre", ["Horror", "Comedy", "Sci-Fi"])
def test_five_stars_bring_a_genre_and_one_star_keeps_it_away(movie_run, genre):
    five = famous(movie_run, genre)
    assert share(movie_run.recommend(ratings=dict.fromkeys(five, 5)), genre) >= 0.8
    assert share(movie_run.recommend(ratings=dict.fromkeys(five, 1)), genre) <= 0.1


def test_a_shuffle_or_a_bulk_import_gives_the_same_list(movie_run):
    ratings = pd.DataFrame({"movieId": range(1, 41), "rating": [5, 4, 3, 1] * 10})
    typed = movie_run.recommend(ratings=dict(ratings.to_numpy()))
    for shuffled in (ratings[::-1], ratings.sample(frac=1, random_state=0).assign(timestamp=1.7e9)):
        pd.testing.assert_frame_equal(movie_run.recommend(ratings=shuffled), typed, check_exact=True)
    assert not movie_run.recommend(ratings=ratings.assign(timestamp=range(40))).equals(typed)


def test_dates_give_only_an_order_however_late_or_written(movie_run):
    ratings = pd.DataFrame({"movieId": [1, 2, 9], "rating": [5, 4, 5]})
    expected = movie_run.recommend(ratings=ratings.assign(timestamp=[3, 1, 2]))
    dates = ["2081-01-01", "2001-01-01", "2002-01-01 09:30"]
    for times in (dates, pd.to_datetime(dates, format="ISO8601"), [3.5e9, 1e9, 1.1e9]):
        pd.testing.assert_frame_equal(movie_run.recommend(ratings=ratings.assign(timestamp=times)), expected)
    with pytest.raises(RecsysError, match="Give each timestamp as"):
        movie_run.recommend(ratings=ratings.assign(timestamp="01/02/2024"))


def test_a_seen_movie_is_left_out_and_changes_nothing_else(movie_run):
    listed = movie_run.recommend(ratings={1: 5}, horizon="sitting")["movieId"].tolist()
    assert listed[0] not in movie_run.recommend(ratings={1: 5, listed[0]: None}, n=300)["movieId"].tolist()
    assert (
        movie_run.recommend(ratings={1: 5, listed[0]: None}, n=9, horizon="sitting")["movieId"].tolist()
        == listed[1:]
    )


def test_an_empty_history_gets_popular_movies_labelled_as_such(movie_run):
    listed = movie_run.recommend(ratings={}, explain=True)
    likes = np.bincount(movie_run.log.movies[movie_run.log.stars >= 4])
    assert listed["movieId"][0] == movie_run.movies["movieId"][likes.argmax()]
    assert set(listed["source"]) == {"popular"} and listed["reasons"][0][0].startswith("Popular")


def test_filters_come_before_the_cut(movie_run):
    listed = movie_run.recommend(1, 5, genres=["horror"], years=(1980, 2010))
    everything = movie_run.recommend(1, 300)
    wanted = everything[everything["genres"].str.contains("Horror") & everything["year"].between(1980, 2010)]
    assert listed["movieId"].tolist() == wanted["movieId"][:5].tolist() and len(listed) == 5
    assert movie_run.recommend(1, years=(1000, 1001), explain=True, variety=1).empty


def test_the_sliders_do_what_they_say(movie_run):
    counts = movie_run.movies.set_index("movieId")["rating_count"]
    plain, niche, varied = (movie_run.recommend_all(**each) for each in ({}, {"niche": 1}, {"variety": 1}))
    assert counts[niche["movieId"]].mean() < 0.7 * counts[plain["movieId"]].mean()
    assert len(varied.drop_duplicates(["userId", "genres"])) > len(
        plain.drop_duplicates(["userId", "genres"])
    )


@pytest.mark.parametrize("options", [{}, {"niche": 0.5, "variety": 0.5}, {"off": ["taste", "liked_genres"]}])
def test_the_parts_add_up_to_the_score(movie_run, options):
    listed = movie_run.recommend(2, explain=True, **options)
    parts = pd.DataFrame(listed["parts"].tolist())
    assert parts.sum(axis=1).to_numpy() == pytest.approx(listed["score"].to_numpy(), abs=1e-4)
    assert not parts[options.get("off", [])].any(axis=None)
    assert parts["baseline"].nunique() <= 3


def test_switching_a_wide_set_off_takes_away_exactly_its_part(movie_run):
    on = movie_run.recommend(2, explain=True, horizon="sitting").set_index("movieId")
    off = movie_run.recommend(2, 300, off=["recent_movies"], horizon="sitting").set_index("movieId")["score"][
        on.index
    ]
    assert (on["score"] - off).tolist() == pytest.approx([p["recent_movies"] for p in on["parts"]], abs=1e-4)


def test_shapley_values_of_a_game_worked_out_by_hand():
    # Player 0 is worth 1 alone, and players 1 and 2 are worth 6 only together.
    assert shapley(3)[1] @ [0, 1, 0, 1, 0, 1, 6, 7.0] == pytest.approx([1, 3, 3])


@pytest.mark.parametrize("players", [2, 8, 9, 30])
def test_any_number_of_players_share_a_pair_evenly_and_keep_what_they_earn_alone(players):
    members, shares = shapley(players)
    alone = np.arange(players)
    worth = 5 + members @ alone + 6 * (members[:, 0] & members[:, -1])
    assert worth[0] == 5
    assert shares @ worth == pytest.approx(alone + 3 * np.isin(alone, [0, players - 1]))


def test_switching_a_set_off_moves_the_stars(movie_run):
    on, off = (
        movie_run.recommend(2, 300, off=each).set_index("movieId") for each in ([], ["expected_stars"])
    )
    assert (on["predicted_rating"] - off["predicted_rating"]).abs().mean() > 0.05


def test_stars_follow_the_history(movie_run):
    horror, comedy = famous(movie_run, "Horror", 9), famous(movie_run, "Comedy", 9)
    for high, low in ((horror, comedy), (comedy, horror)):
        ratings = dict.fromkeys(high[:6], 5) | dict.fromkeys(low[:6], 1)
        assert (
            movie_run.predict_rating(ratings, high[6:]).mean()
            > movie_run.predict_rating(ratings, low[6:]).mean() + 0.5
        )


def test_similar_movies_share_the_genre(movie_run):
    movie = famous(movie_run, "Horror", 1)[0]
    similar = movie_run.similar(movie)
    assert share(similar, "Horror") >= 0.8 and movie not in similar["movieId"].to_numpy()


@pytest.mark.parametrize("options", [{}, {"variety": 0.7}, {"genres": ["Horror", "Drama"]}])
def test_every_list_is_the_start_of_one_ranking(movie_run, options):
    dislikes = dict.fromkeys(famous(movie_run, "Comedy", 3), 1)
    for who in ({"user": 1}, {"user": 2}, {"ratings": dislikes}):
        whole = movie_run.recommend(n=300, **who, **options)
        for n in (1, 10, 25, 100):
            pd.testing.assert_frame_equal(movie_run.recommend(n=n, **who, **options), whole[:n])


@pytest.mark.parametrize(
    "options", [{}, {"today": True, "variety": 0.5}, {"genres": ["Horror"], "explain": True}]
)
def test_lists_made_in_blocks_are_those_made_one_at_a_time(movie_run, options):
    everyone = movie_run.recommend_all(3, **options).drop(columns="parts", errors="ignore")
    for user in movie_run.users[[0, 5, 33, -1]]:
        own = everyone[everyone["userId"] == user].reset_index(drop=True)
        pd.testing.assert_frame_equal(own, movie_run.recommend(user, 3, **options)[own.columns], atol=1e-4)


@pytest.mark.parametrize("movies", [slice(None), slice(20, 90), np.array([[7], [3], [7]])])
def test_folded_scores_are_the_networks(movie_run, movies, monkeypatch):
    monkeypatch.setattr(model, "CHUNK", 200)
    monkeypatch.setattr(folding, "PIECE", 30)
    fitted = movie_run.ranker.model
    context = movie_run.ranker.context(whole_histories(movie_run.log, np.arange(3))).on(movies)
    plain = movie_run.ranker.context(context.histories).on(context.candidates)
    logits = fitted.network.logits(np, fitted.weights, fitted.inputs(plain))
    assert fitted.predict(context, "visit").scores.ravel() == pytest.approx(logits[:, 1], abs=1e-4)


def test_a_large_catalogue_is_shortlisted_and_its_unrated_movies_are_scored_by_content(monkeypatch):
    monkeypatch.setattr(candidates, "SCORED_WHOLE", 2000)
    run = train_movielens(generate_movielens(users=120, movies=2500, ratings=6000, seed=2), points=12)
    assert run.record.details.shortlist < 1250
    short, long = run.recommend_all(), run.recommend_all(60)
    pd.testing.assert_frame_equal(long.query("rank <= 10").reset_index(drop=True), short)
    assert (long.groupby("userId")["score"].diff().dropna() <= 0).all()
    for name, size in {"BEST": 150, "OTHERS": 150, "OWN_SIZE": 400, "VARIED_SIZE": 600}.items():
        monkeypatch.setattr(candidates, name, size)
    scored, predict = [], MovieModel.predict
    monkeypatch.setattr(
        MovieModel, "predict", lambda m, c, *rest: scored.append(c.candidates.size) or predict(m, c, *rest)
    )

    def other_kinds():
        fan = dict.fromkeys(famous(run, "Comedy", 3), 5)
        asked = [
            {"niche": 1},
            {"variety": 0.5},
            {"min_stars": 3.5},
            {"exclude_genres": ["Drama"]},
            {"off": ["taste"]},
        ]
        lists = [run.recommend(user, **each) for user, each in enumerate(asked, 1)]
        lists += [run.recommend(ratings=fan), run.recommend_together([1, fan])]
        return {(kind, movie) for kind, each in enumerate(lists) for movie in each["movieId"]}

    retrieved = other_kinds()
    assert max(scored) < 1250
    monkeypatch.setattr(candidates, "SCORED_WHOLE", 2500)
    assert len(retrieved & (exact := other_kinds())) >= 0.95 * len(exact) > 50
    assert len(run.recommend_all().merge(short, on=["userId", "movieId"])) >= 0.95 * len(short)
    assert len(run.recommend(1, genres=["Horror"], years=(1970, 1999))) == 10

    listed = run.recommend(ratings=dict.fromkeys(famous(run, "Horror"), 5), n=2500)
    unrated = listed[listed["movieId"].isin(run.movies.query("rating_count == 0")["movieId"])]
    assert share(unrated[:10], "Horror") >= 0.8
