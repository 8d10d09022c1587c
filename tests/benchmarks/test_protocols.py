"""The benchmarks' cuts and scores, against figures worked out on paper."""

import numpy as np
import pandas as pd
import pytest

from benchmarks import cards, contest, people, protocols
from benchmarks.harness import SMALL, Bench
from benchmarks.profiles import Profiles
from features.log import DAY, RatingLog
from recsys.datasets.movies.load import load_movielens

PAIR = ["userId", "movieId"]


def log_of(*users):
    """Each user is a number of ratings, and the places at which they come back after a day."""
    times = np.concatenate([np.cumsum(np.isin(np.arange(size), breaks)) * DAY for size, breaks in users])
    starts = np.cumsum([0, *(size for size, _ in users)])
    return RatingLog(starts, np.arange(len(times)), np.full(len(times), 5.0), times)


@pytest.mark.parametrize("ids", [["1", "2", "3"], ["ann", "bo", "cy"]])
def test_the_rounds_cut_a_user_at_their_first_middle_and_last_usable_break(ids):
    log = log_of((60, [9, 10, 20, 30, 40, 50, 51]), (25, [12]), (30, [5]))
    known = np.array([protocols.visit_ends(log, pd.Index(ids), n) - log.starts[:-1] for n in range(3)])
    assert np.sort(known, axis=0).T.tolist() == [[10, 30, 50], [12, 12, 12], [30, 30, 30]]


def test_a_cut_holds_out_ten_ratings_and_drops_the_later_ones():
    log = log_of((20, []), (19, []))
    assert protocols.sitting_ends(log).tolist() == [10, 39]
    known, held = protocols.cut_at(log, np.array([3, 39]))
    assert known.lengths.tolist() == [3, 19] and held.movies.tolist() == list(range(3, 13))


def test_rounds_weigh_alike_and_a_repeated_user_does_not_narrow_the_interval():
    def rounds(*values):
        return protocols.over_rounds(
            pd.concat(dict(enumerate(map(pd.Series, values))), names=["cut", "userId"])
        )

    assert rounds([0.0, 0.0, 0.0], [1.0])["value"] == 0.5
    assert rounds(*[[0.0, 1.0]] * 3) == pytest.approx({"value": 0.5, "low": -0.48, "high": 1.48})


@pytest.mark.parametrize("horizon", ["visit", "sitting"])
def test_contestants_see_no_held_out_rating_and_cannot_list_rated_movies(tmp_path, horizon):
    cut = contest.rounds_of(Bench(tmp_path, tmp_path, {}, smoke=True), SMALL, horizon)[0]
    given = load_movielens(cut.folder)
    last_known = given.ratings.astype({"userId": "str"}).groupby("userId")["timestamp"].max()
    gaps = cut.all_held_out["timestamp"] - cut.all_held_out["userId"].map(last_known)
    assert gaps.min() >= (DAY if horizon == "visit" else 0)
    assert given.ratings[PAIR].astype("str").merge(cut.all_held_out).empty
    assert len(given.tags) and given.tags.merge(cut.all_held_out).empty

    oracle = cut.held_out.sort_values("rating", ascending=False)[PAIR]
    oracle["rank"] = oracle.groupby("userId").cumcount() + 1
    assert cut.score(oracle)["ndcg@10"].mean() == pytest.approx(1)
    with pytest.raises(RuntimeError, match="has rated"):
        cut.score(pd.concat([oracle, cut.seen.head(1).assign(rank=1)]))


def test_a_peer_runs_once_for_each_split(tmp_path, monkeypatch):
    def run_peer(bench, peer, folder, lists, users):
        lists.write_text(f"userId,movieId,rank\n{next(turns)},007,1\n")

    turns = iter("abc")
    monkeypatch.setattr(contest, "run_peer", run_peer)
    first, second, _ = contest.rounds_of(Bench(tmp_path, tmp_path, {}, smoke=True), SMALL, "visit")
    asked = [(first, "als"), (second, "als"), (first, "deepctr"), (first, "als")]
    assert [cut.peer_lists(peer)["userId"][0] for cut, peer in asked] == list("abca")


def test_an_export_is_scored_on_later_days_only():
    stars = np.r_[np.full(20, 5.0), np.full(10, 4.0), 2.5]
    ratings = pd.DataFrame({"movieId": range(31), "rating": stars, "timestamp": (np.arange(31) >= 20) * DAY})
    result = people.outcomes(lambda profile: np.array([30, 99, 20, 0, *range(50, 56)]), [ratings])
    assert result.to_numpy().tolist() == [pytest.approx([0.5 / 4.543559, 2, 1])]


def test_a_citation_is_read_as_whole_titles():
    liked = {"Harold and Maude", "Heat"}
    assert cards.names_only("Harold and Maude and Heat", liked) and cards.names_only("Heat", liked)
    assert not cards.names_only("Heat and Dust", liked) and not cards.names_only("Harold", liked)


def test_profiles_follow_their_rules():
    movies = pd.DataFrame({"movieId": range(120), "genres": ["A", "B", "A|B"] * 40, "mean_rating": 4.0})
    movies["rating_count"] = movies["movieId"]
    evens_then_odds = np.r_[0:120:2, 1:120:2]
    log = RatingLog(np.array([0, 60, 120]), evens_then_odds, np.full(120, 5.0), np.zeros(120, int))
    assert list(Profiles(movies.assign(genres=["A", ""] * 60), log).holds) == ["A"]
    profiles = Profiles(movies, log)
    near = list(profiles.near(5, 10, 40))
    assert len(near) == 5
    assert all(5 <= len(f) <= 8 and len(set(f % 2)) == 1 and f.min() >= 10 and f.max() <= 40 for f in near)
    genres, films = next(profiles.mixed(1, 2))
    assert movies["genres"][films].tolist() == np.repeat(genres, 2).tolist() and films.min() >= 30
