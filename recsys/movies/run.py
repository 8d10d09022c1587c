"""A saved MovieLens run, ready to recommend. It needs no dataset and no TensorFlow, and is thread-safe."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pandas as pd

from features.catalogue import Catalogue
from features.columns import RATING, TIME, USER
from features.layout import Layout
from features.log import RatingLog
from features.sets import Arrays, FeatureSet
from features.statistics.timeline import TIMELINE
from recsys.config import keywords, known_names, stored_sets
from recsys.datasets.ids import Ids
from recsys.errors import NotFoundError, Notify, RecsysError
from recsys.movies import inside, taste_map
from recsys.movies.candidates import CandidateGenerator
from recsys.movies.config import MovieConfig
from recsys.movies.evaluation import Evaluation
from recsys.movies.lists import Listed, Lister
from recsys.movies.lookup import Lookup, is_title, movie_row, number_hint
from recsys.movies.menu import Menu
from recsys.movies.model import MovieModel, field_weights, network_for
from recsys.movies.options import ListOptions, Options
from recsys.movies.people import Person, Ratings, dataset_user, newcomer, whole_histories, with_fresh_ratings
from recsys.movies.ranker import Ranker
from recsys.movies.reasons import Fans
from recsys.movies.run_arrays import EVALUATION, RETRIEVAL, STATISTIC, current_parts, exported_inputs
from recsys.movies.similar import SimilarMovies
from recsys.movies.table import MovieTable
from recsys.movies.task import MOVIES, VISIT, Horizon, MovieRecord
from recsys.process import in_blocks
from recsys.runs.run import Parts, Run
from recsys.threads import one_blas_thread

SETS_SINCE_FORMAT_1 = ("ease", "ease_trust", "expected_stars")


class MovieRun(Run):
    """A trained movie model, with its ratings and catalogue. `Options` describes the lists' keywords."""

    task = MOVIES
    record: MovieRecord

    def __init__(self, record: MovieRecord, arrays: Parts) -> None:
        super().__init__(record, current_parts(arrays))
        self.log = RatingLog(**arrays["ratings"])
        self._users, self._table = Ids(arrays["users"][USER], "user"), MovieTable(arrays["movies"])

    @cached_property
    def config(self) -> MovieConfig:
        return MovieConfig.of(**self.record.config)

    @cached_property
    def menu(self) -> Menu:
        """The fields of its data, and the feature sets that they offer."""
        return Menu.of(Catalogue.from_arrays(self.arrays["catalogue"]), self.config)

    @cached_property
    def ranker(self) -> Ranker:
        """The model, with the catalogue and the statistics that it scores from."""
        record, arrays, catalogue = self.record, self.arrays, self.menu.catalogue
        layout = Layout(stored_sets(self.menu.sets(record.wide), record.wide + record.deep, self.name))
        if changed := layout.changed_since(record.details.inputs):
            raise RecsysError(
                f"The feature set {changed} has changed since run {self.name!r} was "
                "trained. Undo that change, or train again.",
                "run",
            )
        weights = arrays["weights"] | field_weights(layout, catalogue)
        network = network_for(layout, catalogue, self.config, heads=len(weights["wide/bias"]))
        generators = {
            name: CandidateGenerator.from_arrays(each) for name, each in self._parts(RETRIEVAL).items()
        }
        model = MovieModel(layout, network, weights, arrays["scaling"])
        return Ranker(model, catalogue, self._parts(STATISTIC), self.menu.textbook, generators)

    @cached_property
    def _lister(self) -> Lister:
        return Lister(self.ranker, self._table, Fans(self.log, len(self.ranker.catalogue)), self.has_stars)

    @cached_property
    def _similar(self) -> SimilarMovies:
        return SimilarMovies(self.ranker, self._table)

    def _parts(self, kind: str) -> dict[Any, Arrays]:
        return {part.removeprefix(kind): each for part, each in self.arrays.items() if part.startswith(kind)}

    def check_model(self) -> None:
        _ = self.ranker

    def warm_up(self) -> None:
        self.recommend(self.users[0])

    @property
    def sets(self) -> tuple[FeatureSet, ...]:
        return self.ranker.model.layout.sets

    @property
    def sets_to_retrain(self) -> tuple[FeatureSet, ...]:
        """Its sets and, on the sides that it has, any that came with the next visit after it was trained."""
        own, sides = {each.name for each in self.sets}, {each.side for each in self.sets}
        newer = () if VISIT in self.horizons else SETS_SINCE_FORMAT_1
        return tuple(
            s for s in self.sets_on_offer() if s.name in own or (s.name in newer and s.side in sides)
        )

    def sets_on_offer(self, crosses: Iterable[str] = ()) -> tuple[FeatureSet, ...]:
        """Every set that a retrain on its data could have, with its own crosses and any others named."""
        sets = self.menu.sets([*self.record.wide, *crosses])
        return tuple(each for each in sets if not each.lacks(self.log))

    def fields(self) -> pd.DataFrame:
        """The fields that a cross can name: field, title, of, kind, values, examples and its deep set."""
        return self.menu.table()

    @property
    def has_stars(self) -> bool:
        """False for a run on implicit feedback, whose tables have no columns of ratings."""
        return not self.record.data.implicit

    @property
    def users(self) -> np.ndarray:
        return self._users.values

    @property
    def movies(self) -> pd.DataFrame:
        """movieId, title, year, genres, imdbId, tmdbId, rating_count and mean_rating."""
        return self._table.frame

    @property
    def genres(self) -> list[str]:
        return list(self._table.by_genre)

    @property
    def horizons(self) -> tuple[Horizon, ...]:
        """The horizons that it serves, the default first. A run of format 1 serves only the sitting."""
        return self.ranker.model.horizons

    def served(self, horizon: Horizon) -> tuple[Horizon, list[str]]:
        """The horizon that answers a request for this one, and a notice if they differ."""
        served = self.ranker.model.served(horizon)
        return served, [] if served == horizon else [self.record.horizon_notice]

    @cached_property
    def evaluations(self) -> dict[Horizon, Evaluation]:
        """The lists that it saved on each horizon when it was measured."""
        ids = self.users, self._table.ids.values
        return {name: Evaluation(self.arrays[EVALUATION + name], *ids) for name in self.record.measurements}

    @property
    def evaluation(self) -> Evaluation:
        """The saved lists behind `metrics`."""
        return self.evaluations[self.record.details.horizon]

    def has_user(self, user: object) -> bool:
        return self._users.find(user) is not None

    def count_titles(self, movies: Iterable[object]) -> int:
        """How many of these are no id of the catalogue, and would be looked up as titles."""
        return sum(is_title(each) and self._table.ids.find(each) is None for each in movies)

    def user_id(self, user: object) -> int | str:
        """A user's id as this run's tables spell it, or an error if there is no such user."""
        return self.users.item(self._users.row(user, "user"))

    def as_of(self, user: object = None) -> datetime | None:
        """The date of a user's last rating or, with none, the catalogue's last day. None without dates."""
        if not self.log.dated:
            return None
        last = self.ranker.statistics[TIMELINE.name]["span"][1] - 1
        if user is not None and self.history_length(user):
            last = min(last, self.log.times[self.log.rows(self._users.row(user, "user"))].max())
        return datetime.fromtimestamp(0, UTC) + pd.Timedelta(seconds=last)

    def history_length(self, user: object) -> int:
        """How many movies a user has rated."""
        row = self._users.row(user, "user")
        return int(self.log.starts[row + 1] - self.log.starts[row])

    def history(self, user: object) -> pd.DataFrame:
        """A user's ratings, latest first: movieId, title, year, genres, rating and timestamp."""
        rows = self.log.rows(self._users.row(user, "user"))
        columns = {RATING: self.log.stars[rows][::-1].astype(float), TIME: self.log.times[rows][::-1]}
        if not self.log.dated:
            columns[TIME] = np.full(len(columns[TIME]), np.nan)
        if not self.has_stars:
            del columns[RATING]
        return pd.DataFrame(self._table.describe(self.log.movies[rows][::-1]) | columns)

    @keywords(ListOptions, Options())
    def recommend(
        self,
        user: object = None,
        n: int = 10,
        *,
        ratings: Ratings | None = None,
        popular_if_unknown: bool = False,
        notify: Notify = warnings.warn,
        **options: Unpack[ListOptions],
    ) -> pd.DataFrame:
        """The top n for a user of the dataset, for someone new with these `ratings`, or for a user with both.

        With `popular_if_unknown`, an unknown user is someone new, who gets popular movies if none of their
        ratings can be used. `notify` is told of that, and of the movies that were named but left out, which
        are also in the table's `attrs["left_out"]`.
        """
        if user is None and ratings is None:
            raise RecsysError("Give a user, ratings or both.", "user")
        chosen, lookup = self._options(n, options), Lookup(self._table)
        if user is not None and popular_if_unknown and not self.has_user(user):
            notify(f"There is no user {str(user)!r} in this run's data, so this is a list for someone new.")
            user = None
        if user is None:
            person = self._newcomer({} if ratings is None else ratings, lookup, popular_if_unknown)
        else:
            person = dataset_user(self.log, self._users.row(user, "user"), chosen.today)
            if ratings is not None:
                person = with_fresh_ratings(self.log, person, newcomer(ratings, lookup, not self.has_stars))
        return self._list([person], chosen, lookup, notify)

    @keywords(ListOptions, Options())
    def recommend_all(
        self, n: int = 10, *, notify: Notify = warnings.warn, **options: Unpack[ListOptions]
    ) -> pd.DataFrame:
        """Every user's top n, in one table."""
        chosen, lookup = self._options(n, options), Lookup(self._table)
        allowed, lister = lookup.allowed(chosen, ()), self._lister

        def listed(users: range) -> list[Listed]:
            return lister.lists_for(whole_histories(self.log, np.array(users), chosen.today), allowed, chosen)

        with in_blocks(listed, len(self.users), self.ranker.at_once) as lists:
            return self._frame(list(lists), self.users, chosen, lookup, notify)

    @keywords(ListOptions, Options())
    def recommend_together(
        self,
        people: Sequence[object],
        n: int = 10,
        *,
        names: Sequence[str] | None = None,
        notify: Notify = warnings.warn,
        **options: Unpack[ListOptions],
    ) -> pd.DataFrame:
        """Movies that none of some users or sets of ratings has seen. Those that one would dislike come last.

        The score is their mean as of the last day, and the predicted rating is the lowest among them. The
        reasons call them by `names`, where "me" becomes "you", or else "user 7" and "person 2".
        """
        if isinstance(people, str | Mapping | pd.DataFrame) or len(people) < 2:
            raise RecsysError("Watching together takes two people or more, in a list.", "people")
        if names is not None and (isinstance(names, str) or len(names) != len(people)):
            raise RecsysError(f"Give one name for each of the {len(people)} people.", "names")
        group, lookup = [], Lookup(self._table)
        for place, person in enumerate(self._person(each, lookup, today=True) for each in people):
            usual = f"person {place + 1}" if person.user is None else f"user {self.users[person.user]}"
            name = str(names[place]) if names is not None and names[place] else usual
            group.append(replace(person, name="you" if name.casefold() == "me" else name))
        return self._list(group, self._options(n, options), lookup, notify)

    def predict_rating(self, who: object, movies: Iterable[object]) -> np.ndarray:
        """Stars for each movie, for a user id or for someone's ratings."""
        self._need_stars("Use a list's scores.", "run")
        context = self.ranker.context(self._warning_of_unknown(who).history).on(self._rows(movies)[None])
        return self.ranker.model.predict(context, VISIT).stars[0]

    def feature_arrays(self, who: object, movies: Iterable[object]) -> Arrays:
        """What the exported SavedModel takes, to score some movies for a user id or someone's ratings.

        "reranking" is each movie's score in that person's default list less the network's, or 0 if seen.
        """
        return exported_inputs(self.ranker, self._warning_of_unknown(who), self._rows(movies))

    def keras_inputs(self, who: object, movies: Iterable[object]) -> Arrays:
        """`feature_arrays` as a batch of one person, which is what the model of `to_keras` takes."""
        return {name: values[None] for name, values in self.feature_arrays(who, movies).items()}

    def similar(self, movie: object, n: int = 10) -> pd.DataFrame:
        """The movies most like one: movieId, title, year, genres, and a similarity of at most 1.

        `attrs["movie"]` names the movie that an id or title was taken for. `attrs["basis"]` says what the
        similarity rests on, which for a barely rated movie is mostly its genres, year, title and tags.
        `attrs["notices"]` says so if the id is also another movie's title.
        """
        similar = self._similar.to(movie_row(self._table, movie, "movie"), Options(n).n)
        similar.attrs["notices"] = list(filter(None, [number_hint(self._table, movie)]))
        return similar

    def learned_rules(self, movie: object = None, *, feature_set: str | None = None) -> pd.DataFrame:
        """The pairs that FTRL left a weight on, strongest first: all, or those that apply to `movie`.

        They come from `feature_set`, or else from the crosses of movies and, with no `movie`, of named
        fields. The columns are liked_movieId, liked_title, movieId, title, weight, set and cross. A side of
        a pair that is no movie, such as a genre, has None for its id and its name for a title.
        """
        return inside.learned_rules(self.ranker, self._table, movie, feature_set)

    def counted_rules(self, movie: object, n: int = 10, *, feature_set: str | None = None) -> pd.DataFrame:
        """The n movies that counted columns raise most for someone whose one rating is a like of `movie`.

        They are the columns of every wide set that has a statistic, or of `feature_set`. The table has
        movieId, title, year, genres, each set's part under its name, and the parts' sum as boost.
        """
        return inside.counted_rules(self.ranker, self._table, movie, n, feature_set)

    def crosses(self) -> pd.DataFrame:
        """The run's learned tables: cross, set, label, side, history_field and candidate_field."""
        return inside.crosses(self.ranker)

    def cross_table(self, cross: str) -> pd.DataFrame:
        """A wide cross's weights, with a row for each token of a history and a column for a candidate's."""
        return inside.cross_table(self.ranker, self._table, cross)

    def genre_table(self, liked: str = "genre") -> pd.DataFrame:
        """The `cross_table` of liked genres, or with "era" decades, by genre. Empty if there is none."""
        return inside.genre_table(self.ranker, self._table, liked)

    def sparsity(self) -> pd.DataFrame:
        """For each wide cross: set, label, weights, nonzero, zero_share and cross."""
        return inside.sparsity(self.ranker)

    def diagram(self, off: Iterable[str] = ()) -> inside.Diagram:
        """The network with the sets `off` switched off, and every set on offer in its place."""
        return inside.diagram(self.ranker, self.sets_on_offer(), off)

    def map_kinds(self) -> list[str]:
        """The embeddings that `movie_map` can draw: "taste", "learned", and other deep crosses by name."""
        return taste_map.map_kinds(self.ranker)

    def movie_map(self, kind: str = taste_map.TASTE) -> taste_map.MovieMap:
        """A 2-D map of the movies, by t-SNE of one of `map_kinds()`. It is the same on every call."""
        return taste_map.movie_map(self.ranker, self._table, kind)

    def _rows(self, movies: Any) -> np.ndarray:
        given = movies if pd.api.types.is_list_like(movies) else [movies]
        return np.array([movie_row(self._table, movie, "movies") for movie in given], int)

    def _person(self, who: object, lookup: Lookup, today: bool = False) -> Person:
        if isinstance(who, Mapping | pd.DataFrame):
            return self._newcomer(who, lookup)
        return dataset_user(self.log, self._users.row(who, "user"), today)

    def _warning_of_unknown(self, who: object) -> Person:
        person = self._person(who, lookup := Lookup(self._table))
        for notice in lookup.notices():
            warnings.warn(notice, stacklevel=3)
        return person

    def _newcomer(self, ratings: Ratings, lookup: Lookup, or_popular: bool = False) -> Person:
        before, person = len(lookup.left_out), newcomer(ratings, lookup, not self.has_stars)
        if 0 < len(ratings) == len(lookup.left_out) - before and not or_popular:
            raise NotFoundError(" ".join(["None of the ratings can be used.", *lookup.notices()]), "ratings")
        return person

    def _need_stars(self, remedy: str, field: str) -> None:
        if not self.has_stars:
            raise RecsysError(
                f"Run {self.name!r} learned from implicit feedback, so it predicts no stars. {remedy}", field
            )

    def _options(self, n: int, options: ListOptions) -> Options:
        if options.get("min_stars") is not None:
            self._need_stars("Leave out the fewest stars (--min-stars).", "min_stars")
        off = known_names(
            options.get("off", ()), [each.name for each in self.sets], "feature set in this run called", "off"
        )
        if len(set(off)) == len(self.sets):
            raise RecsysError("Every feature set is switched off. Leave at least one on.", "off")
        if options.get("horizon") == VISIT and self.record.horizon_notice:
            warnings.warn(self.record.horizon_notice, stacklevel=4)
        options["off"] = frozenset(off)
        return Options(n, **options)

    def _list(self, people: list[Person], options: Options, lookup: Lookup, notify: Notify) -> pd.DataFrame:
        """One list, for a person or a group."""
        allowed = lookup.allowed(options, [each.seen for each in people])
        with one_blas_thread():
            listed = self._lister.list_for(people, allowed, options)
        user = people[0].user if len(people) == 1 else None
        return self._frame([listed], [None if user is None else self.users[user]], options, lookup, notify)

    def _frame(
        self, lists: list[Listed], users: Iterable[object], options: Options, lookup: Lookup, notify: Notify
    ) -> pd.DataFrame:
        frame = self._lister.frame(lists, list(users), options.explain)
        if lookup.left_out:
            frame.attrs["left_out"] = [each._asdict() for each in lookup.left_out]
        for notice in lookup.notices():
            notify(notice)
        return frame
