"""The feature sets that come from fields: a deep set for each field, and a wide set for any pair of them."""

import dataclasses
from dataclasses import dataclass
from functools import partial

import numpy as np

from features.catalogue import ALWAYS, SPELLINGS, USER_ID, Catalogue
from features.fields import USER_PREFIX
from features.histories import LIKES, RECENT, VIEW_NAMES
from features.log import NEUTRAL
from features.profiles import PRIOR_RATINGS, SMALLEST_SHARE, constant_bag, usual_stars
from features.sets import Bag, Columns, Context, Cross, FeatureSet

CROSSED = "_x_"  # joins two fields' names into the name of their cross
TOKENS_IN_A_BAG = 16  # of a large field: those that weigh most among the likes
MATCHED = ("genre", "era", "movie")  # the fields whose embeddings a user's field is dotted with
MIDDLE = 0.5  # the quantile that stands in for a missing number
# A field's few tokens are each seen often, so they can learn faster than the tables of movies. A cross must
# also outrun the deep side, or that takes a share of each pattern and blurs its rules.
CROSS_RATE, EMBEDDING_RATE = 15.0, 10.0


@dataclass(frozen=True)
class Offer:
    """A field as people choose it. `key` is its name in the catalogue."""

    catalogue: Catalogue = dataclasses.field(compare=False, repr=False)
    key: str

    @property
    def name(self) -> str:
        """Such as "decade", "director" or "user.age"."""
        return SPELLINGS.get(self.key, self.key)

    @property
    def of_user(self) -> bool:
        return self.key.startswith(USER_PREFIX)

    @property
    def of_history_only(self) -> bool:
        """Whether it is the same for every candidate, and so can only be the first field of a cross."""
        return self.of_user or self.key == ALWAYS

    @property
    def set_name(self) -> str:
        """The name of its deep set, such as "movie.director" or "user.age"."""
        return self.key if self.of_user else f"movie.{'id' if self.key == 'movie' else self.name}"

    @property
    def title(self) -> str:
        """Its name in a sentence, such as "director" or "age"."""
        return self.catalogue.fields[self.key].title or self.name.removeprefix(USER_PREFIX)

    @property
    def further(self) -> bool:
        """Whether it is a further column, and not a field that every dataset has."""
        return bool(self.catalogue.fields[self.key].title)

    def crossed_with(self, other: str, name: str, block: str = "", rate: float = 1.0) -> Cross:
        """A table over this field, of the user or of the liked movies, and a field of the candidate."""
        bag = (
            constant_bag
            if self.key == ALWAYS
            else partial(user_bag if self.of_user else liked_bag, key=self.key)
        )
        sparse = not self.catalogue.fields[self.key].small
        return Cross(name.replace(".", "__"), self.key, other, bag, sparse, block, rate)


def cross_name(first: Offer, candidate: Offer) -> str:
    return f"{first.name}{CROSSED}{candidate.name}"


def cross_set(first: Offer, candidate: Offer) -> FeatureSet:
    """A weight for each pair of a token of the user, or of their likes, and a token of the candidate."""
    name, ours, theirs = cross_name(first, candidate), first.title, candidate.title
    subject = "It" if candidate.key == "movie" else f"Its {theirs}"
    if first.key == ALWAYS:
        label, about, reason = "Anyone", f"each {theirs}, whoever asks", "does well with most people"
    elif first.of_user:
        label, about = f"User {ours}", f"each pair of the user's {ours} and the candidate's {theirs}"
        reason = "goes with what you like" if first.key == USER_ID else f"suits people of your {ours}"
    else:
        label, about = f"Liked {ours}", f"each pair of a liked {ours} and the candidate's {theirs}"
        reason = f"goes with the {'' if first.key == 'movie' else f'{ours} of '}movies that you like"
    rate = 1.0 if first.key == USER_ID else CROSS_RATE  # Any faster, and it learns each user by heart.
    return FeatureSet(
        name=name,
        side="wide",
        label=f"{label} × {theirs}",
        description=f"Learns a weight for {about}.",
        reason=f"{subject} {reason}",
        crosses=(first.crossed_with(candidate.key, f"cross_{name}", rate=rate),),
    )


def field_set(offer: Offer, textbook: bool) -> FeatureSet:
    """A field's embedding or quantile as inputs of the ReLU layers, and how well it suits the other side.

    The `textbook` model leaves the latter out. Otherwise the fields that every dataset has are off by
    default, as the declared sets already read them.
    """
    catalogue, key, name = offer.catalogue, offer.key, offer.set_name
    rate, crosses = 1.0 if textbook else EMBEDDING_RATE, []
    if numeric := catalogue.fields[key].kind == "numeric":
        compute = partial(number_columns, key=key, compared=not (textbook or offer.of_user))
    else:
        compute = partial(match_columns, key=key, compared=not (textbook or offer.of_user))
        crosses.append(offer.crossed_with(ALWAYS, f"{name}_history", "history_embedding", rate))
        if not offer.of_user:
            table = f"{name}_candidate".replace(".", "__")
            crosses.append(Cross(table, ALWAYS, key, constant_bag, False, "candidate_embedding", rate))
    if offer.of_user and not textbook:
        crosses += [offer.crossed_with(each, f"{name}_dot_{each}", rate=rate) for each in MATCHED]
    title = "id" if key == "movie" else offer.title
    whose = (
        f"the user's {title}" if offer.of_user else f"the {title} of the candidate and of the liked movies"
    )
    reason = f"It suits people of your {title}" if offer.of_user else f"Its {title} suits you"
    return FeatureSet(
        name=name,
        side="deep",
        label=f"{'User' if offer.of_user else 'Movie'} {'embedding' if title == 'id' else title}",
        description=f"Gives the network {whose}, as {'a number' if numeric else 'a learned embedding'}.",
        reason="" if title == "id" else reason,
        compute=compute,
        crosses=tuple(crosses),
        reads=(key,),
        default=textbook or offer.further,
    )


def user_bag(context: Context, key: str) -> Bag:
    """The tokens that each history's user holds."""
    field, users = context.catalogue.fields[key], context.histories.users
    if field.small:
        return Bag(field.matrix[field.codes[users]])
    ids, weights = field.tokens_of(users)
    return Bag(weights, ids)


def liked_bag(context: Context, key: str) -> Bag:
    """The tokens of each history's likes, the later ones weighing more. The bag has unit length."""
    weights, ids = context.once(_profile, key, LIKES), None
    if not context.catalogue.fields[key].small:
        ids = np.argsort(-weights, axis=1, kind="stable")[:, :TOKENS_IN_A_BAG].astype(np.int32)
        weights = np.take_along_axis(weights, ids, axis=1)
    return Bag(weights / (np.linalg.norm(weights, axis=1, keepdims=True) + np.float32(1e-9)), ids)


def _profile(context: Context, key: str, view: int) -> np.ndarray:
    """[Q, tokens]: each token's share of one view."""
    return context.catalogue.fields[key].pooled(context.histories.movies, context.histories.weights[:, view])


def _stars_by_token(context: Context, key: str) -> np.ndarray:
    """[Q, tokens]: how far above their usual stars someone rates the movies that hold each token."""
    field, histories = context.catalogue.fields[key], context.histories
    surprise = (histories.stars - NEUTRAL - context.once(usual_stars)) * histories.present
    counts = field.pooled(histories.movies, histories.present)
    return field.pooled(histories.movies, surprise) / (counts + PRIOR_RATINGS)


def match_columns(context: Context, key: str, compared: bool) -> Columns:
    """How much of the history holds the candidate's tokens, and how it rated them."""
    if not compared:
        return
    field = context.catalogue.fields[key]
    for view in (RECENT, LIKES):
        share = field.dot(context.once(_profile, key, view), context.candidates)
        yield f"share of {VIEW_NAMES[view]}", np.log(SMALLEST_SHARE + share)
    yield "stars", field.dot(context.once(_stars_by_token, key), context.candidates)


def number_columns(context: Context, key: str, compared: bool) -> Columns:
    """The user's or the candidate's quantile, and how far the candidate's lies from that of the likes."""
    quantiles, histories = context.catalogue.fields[key].quantiles, context.histories
    if not len(quantiles):
        quantiles = np.full(1, np.nan)  # The blank catalogue, on which the columns' names are found.
    own = quantiles[histories.users[:, None] if key.startswith(USER_PREFIX) else context.candidates]
    yield "quantile", np.nan_to_num(own, nan=MIDDLE)
    yield "missing", np.isnan(own)
    if compared:
        liked = histories.weights[:, LIKES] * np.nan_to_num(quantiles[histories.movies] - MIDDLE)
        usual = MIDDLE + liked.sum(axis=1, keepdims=True)
        yield "of likes", usual
        yield "from likes", np.nan_to_num(np.abs(own - usual))
