"""The re-ranking step, the reasons, and watching together."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from features.catalogue import Field
from features.histories import Histories
from features.log import RatingLog
from features.sets import Context
from recsys.movies import ranker, taste_fit
from recsys.movies.reasons import Fans


def loved(run, genre, count=5):
    """The movies of a genre with the most likes."""
    likes = np.bincount(run.log.movies[run.log.stars >= 4], minlength=len(run.movies))
    movies = run.movies.assign(likes=likes)
    return movies[movies["genres"].str.contains(genre)].nlargest(count, "likes")["movieId"].tolist()


def counts_of(run, listed):
    return run.movies.set_index("movieId")["rating_count"][listed["movieId"]]


def titles_of(run):
    return run.movies.set_index("movieId")["title"].str[:-7]


def named(listed, start="Because you liked "):
    return [
        [
            title
            for reason in reasons
            if reason.startswith(start)
            for title in reason[len(start) :].split(" and ")
        ]
        for reasons in listed["reasons"]
    ]


def test_obscure_favourites_get_a_list_as_obscure_and_famous_ones_lose_nothing(movie_run, monkeypatch):
    movies = movie_run.movies
    obscure = dict.fromkeys(movies[movies["rating_count"].between(5, 9)]["movieId"][:6], 5)
    famous = dict.fromkeys(movies.nlargest(6, "rating_count")["movieId"], 5)
    fitted = [movie_run.recommend(ratings=each) for each in (obscure, famous)]
    monkeypatch.setattr(taste_fit, "FAME_STRENGTH", 0)
    plain = [movie_run.recommend(ratings=each) for each in (obscure, famous)]
    assert counts_of(movie_run, fitted[0]).mean() < 0.8 * counts_of(movie_run, plain[0]).mean()
    pd.testing.assert_frame_equal(fitted[1], plain[1])


def test_each_strand_of_a_mixed_taste_has_a_place(movie_run, monkeypatch):
    def served():
        rng, found = np.random.default_rng(0), []
        for _ in range(15):
            genres = rng.choice(movie_run.genres, 3, replace=False)
            listed = movie_run.recommend(
                ratings={m: 5 for genre in genres for m in loved(movie_run, genre, 2)}
            )
            assert listed["score"].is_monotonic_decreasing
            found += [listed["genres"].str.contains(genre).any() for genre in genres]
        return np.mean(found)

    assert served() == 1
    monkeypatch.setattr(taste_fit, "STRAND_STRENGTH", 0)
    assert served() < 1


def test_a_movie_with_two_ratings_starts_behind(movie_run):
    listed = movie_run.recommend(ratings={1: 3.5}, n=300, horizon="sitting", explain=True)
    fit = pd.Series([parts["taste fit"] for parts in listed["parts"]], counts_of(movie_run, listed))
    assert set(fit[fit.index <= 2]) == {-2.5} and set(fit[fit.index >= 4]) == {0}


def test_few_picks_are_predicted_well_below_the_persons_mean(movie_run):
    listed = movie_run.recommend_all()
    means = pd.Series(movie_run.log.stars).groupby(movie_run.users[movie_run.log.users]).mean()
    assert (listed["predicted_rating"] < listed["userId"].map(means) - 0.25).mean() <= 0.02


def test_fans_in_common_count_only_beyond_chance_and_appetite():
    # Four of forty like movies 0 and 1, and two like 2 and 3. Only three who like everything share 4 and 5.
    likes = [[0, 1]] * 4 + [[2, 3]] * 2 + [list(range(4, 60))] * 3 + [[6 + user] for user in range(31)]
    movies = np.concatenate(likes)
    log = RatingLog(np.cumsum([0, *map(len, likes)]), movies, np.full(len(movies), 5.0), 0 * movies)
    related = Fans(log, 60).association(np.array([0, 2, 4]), np.array([1, 3, 5])) > 0
    assert related.tolist() == [[True, False, False], [False] * 3, [False] * 3]


def test_a_named_film_was_liked_and_the_pick_scores_lower_without_it(movie_run):
    titles, cards = titles_of(movie_run), []
    for user in movie_run.users[:8]:
        ratings = movie_run.history(user)[["movieId", "rating"]]
        listed = movie_run.recommend(ratings=ratings, explain=True)
        cards += named(listed)
        for pick, parts, films in zip(listed["movieId"][:2], listed["parts"], named(listed), strict=False):
            for film in films:
                row = ratings["movieId"].map(titles) == film
                assert ratings["rating"][row].item() >= 4
                other = movie_run.recommend(ratings=ratings[~row], n=60, explain=True).set_index("movieId")[
                    "parts"
                ]
                if pick in other:
                    assert (
                        sum(other[pick].values()) - other[pick]["taste fit"]
                        < sum(parts.values()) - parts["taste fit"]
                    )
    assert np.mean([bool(films) for films in cards]) > 0.5


@pytest.mark.parametrize("only", ["wide", "deep"])
def test_either_side_alone_names_the_film_of_the_same_kind(movie_run, only):
    liked = {genre: loved(movie_run, genre, 1)[0] for genre in ("Horror", "Comedy")}
    off = [each.name for each in movie_run.sets if each.side != only]
    for genre, movie in liked.items():
        listed = movie_run.recommend(
            ratings=dict.fromkeys(liked.values(), 5), n=5, genres=[genre], off=off, explain=True
        )
        assert named(listed).count([titles_of(movie_run)[movie]]) >= 2


def test_with_no_like_no_film_is_named_and_every_pick_has_a_reason(movie_run):
    listed = movie_run.recommend(ratings=dict.fromkeys(loved(movie_run, "Horror"), 3.5), explain=True)
    assert not any(named(listed)) and all(listed["reasons"])


def test_together_nobody_has_seen_or_would_dislike_a_pick(movie_run):
    horror = loved(movie_run, "Horror", 6)
    fan = dict.fromkeys(horror[:5], 5)
    comedies = [
        movie for movie in loved(movie_run, "Comedy", 8) if movie not in loved(movie_run, "Horror", 300)
    ]
    foe = {horror[5]: 1} | dict.fromkeys(comedies, 5)
    listed = movie_run.recommend_together([fan, foe, 3], n=5, explain=True)
    assert set(listed["source"]) == {"model"} and not listed["genres"].str.contains("Horror").any()
    assert not listed["movieId"].isin([*fan, *foe, *movie_run.history(3)["movieId"]]).any()
    lowest = np.min([movie_run.predict_rating(who, listed["movieId"]) for who in (fan, foe, 3)], axis=0)
    assert listed["predicted_rating"].to_numpy() == pytest.approx(lowest, abs=1e-4) and lowest.min() >= 3
    assert [sum(parts.values()) for parts in listed["parts"]] == pytest.approx(listed["score"], abs=1e-4)


def test_together_says_who_liked_what_and_never_names_what_another_disliked(movie_run):
    horror, titles = loved(movie_run, "Horror", 6), titles_of(movie_run)

    def anns(bobs):
        people = [dict.fromkeys(horror[:3], 5), dict.fromkeys(horror[3:], 5) | bobs]
        listed = movie_run.recommend_together(people, names=["Ann", "Bob"], explain=True)
        assert set().union(*named(listed, "Because Bob liked ")) <= set(titles[horror[3:]])
        return set().union(*named(listed, "Because Ann liked "))

    film = next(movie for movie in horror[:3] if titles[movie] in anns({}))
    assert titles[film] not in anns({film: 1})


def test_a_genre_is_a_reason_only_with_the_right_count_of_likes(movie_run):
    genres = movie_run.movies.set_index("movieId")["genres"].str.split("|")
    likes = loved(movie_run, "Horror", 3) + loved(movie_run, "Comedy", 2)
    listed = movie_run.recommend(ratings=dict.fromkeys(likes, 5), n=100, explain=True)
    said = [
        (movie, found)
        for movie, reasons in zip(listed["movieId"], listed["reasons"], strict=True)
        for reason in reasons
        if (found := re.fullmatch(r"(.+), like (\d) of the 5 films you liked", reason))
    ]
    assert {"Horror", "Comedy"} <= {found[1] for _, found in said}
    for movie, found in said:
        assert found[1] in genres[movie] and int(found[2]) == sum(found[1] in genres[each] for each in likes)


def test_a_groups_reasons_give_a_shared_genre_and_each_members_stars(movie_run):
    horror = loved(movie_run, "Horror", 6)
    people = [dict.fromkeys(horror[:3], 5), dict.fromkeys(horror[3:], 4)]
    listed = movie_run.recommend_together(people, 100, names=["Ann", "Bob"], explain=True)
    shared = listed["reasons"].map(lambda reasons: "You both like Horror more than most people do" in reasons)
    assert shared.any() and listed["genres"][shared].str.contains("Horror").all()
    stars = np.array([movie_run.predict_rating(each, listed["movieId"]) for each in people]).T
    said = [
        (reason, own)
        for reasons, own in zip(listed["reasons"], stars, strict=True)
        for reason in reasons
        if reason.startswith("Predicted")
    ]
    assert said and all(text == f"Predicted stars: {a:.1f} for Ann, {b:.1f} for Bob" for text, (a, b) in said)


def test_a_format_among_the_genres_is_never_ruled_out(movie_run):
    catalogue = movie_run.ranker.catalogue
    held = np.nonzero(np.arange(len(catalogue))[:, None] % 3 != np.array([2, 1]))
    genre = Field.of(np.array(["Horror", "IMAX"]), *held, len(catalogue))
    history = Histories.of(np.array([0]), np.array([1.0]), np.array([np.nan]))
    context = Context(replace(catalogue, fields={"genre": genre}), {}, history)
    # Movie 0 was disliked and is both. Movie 1 is only horror, and movie 2 only IMAX.
    assert ranker._objections(context, np.array([1, 2]), np.array([2.5, 4])).tolist() == [1.5, 0]


def test_a_picky_member_gets_the_least_disliked_and_is_told(movie_run):
    picky = {loved(movie_run, genre, 1)[0]: 0.5 for genre in movie_run.genres}
    listed = movie_run.recommend_together([picky, 3], explain=True)
    assert len(listed) == 10 and set(listed["source"]) == {"least disliked"}
    assert all("least disliked" in reasons[0] for reasons in listed["reasons"])
