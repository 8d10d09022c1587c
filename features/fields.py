"""Fields: what is known of each movie or each user, such as a genre, a director or an age, as tokens."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from features.columns import GENRE_SEPARATOR

USER_PREFIX = "user."  # starts the name of every field of the users
FEW_TOKENS = 64  # a field with no more is handled as dense vectors, and a larger one by ids
MAX_TOKENS = 1000  # of a further column; those whose holders have the most ratings are kept
MAX_HELD = 12  # tokens of a large field that one movie or user keeps, the commonest first
MIN_HOLDERS = (
    2  # in a large field, a value that only one movie or user has would be their id under another name
)
BINS = 8  # the tokens of a numeric field, each with about as many holders


@dataclass(frozen=True)
class Field:
    """An attribute of movies or of users, with its vocabulary. Those who hold the same share a code.

    A numeric field's tokens are its bins. A field of the users has one more holder, last, who holds nothing,
    so that user -1 is someone who is not in the dataset.
    """

    labels: np.ndarray  # [tokens] text
    codes: np.ndarray  # [holders] int32
    held: np.ndarray  # [codes, K] int32: each code's tokens, then -1
    quantiles: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))  # [holders] if numeric
    title: str = ""  # the name of the column that it was made from, if it is a further one

    @classmethod
    def of(cls, labels: np.ndarray, holders: np.ndarray, tokens: np.ndarray, count: int) -> "Field":
        """From distinct pairs of a token and one of `count` holders. No labels give one unheld token."""
        order = np.lexsort((tokens, holders))
        holders, sizes = holders[order], np.bincount(holders, minlength=count)
        held = np.full((count, max(sizes.max(), 1)), -1, np.int32)
        held[holders, np.arange(len(holders)) - (np.cumsum(sizes) - sizes)[holders]] = tokens[order]
        _, first, codes = np.unique(held.view(f"V{held[0].nbytes}")[:, 0], True, True)
        return cls(np.asarray(labels if len(labels) else [""], str), codes.astype(np.int32), held[first])

    @classmethod
    def of_ids(cls, ids: np.ndarray, known: np.ndarray) -> "Field":
        """A token of their own for the holders `known`, in that order."""
        return cls.of(ids[known], known, np.arange(len(known)), len(ids))

    @classmethod
    def of_words(cls, words: pd.Series, ratings: np.ndarray, limit: int, min_holders: int = 1) -> "Field":
        """`words` is indexed by holder, and `ratings` [holders] counts each one's training ratings."""
        pairs = words[words != ""].rename("word").rename_axis("holder").reset_index().drop_duplicates()
        pairs["weight"] = np.log(2 + ratings[pairs["holder"].to_numpy(int)])
        support = pairs.groupby("word")["weight"].agg(["sum", "size"])
        shared = support["size"] >= (min_holders if len(support) > FEW_TOKENS else 1)
        support = support.loc[shared, "sum"].nlargest(limit).sort_index()
        pairs = pairs.assign(token=support.index.get_indexer(pairs["word"])).query("token >= 0")
        if len(support) > FEW_TOKENS:
            commonest = np.argsort(-support.to_numpy()[pairs["token"]], kind="stable")
            pairs = pairs.iloc[commonest].groupby("holder").head(MAX_HELD)
        holders, tokens = (pairs[name].to_numpy(int) for name in ("holder", "token"))
        return cls.of(support.index.to_numpy(str), holders, tokens, len(ratings))

    @classmethod
    def of_numbers(cls, numbers: pd.Series) -> "Field":
        """Each number becomes its quantile (Cheng et al., 2016, section 4.1). NaN holds no token."""
        quantiles = (numbers.rank() - 0.5) / numbers.count()
        known = np.flatnonzero(numbers.notna())
        tokens = np.unique((quantiles.iloc[known] * BINS).astype(int), return_inverse=True)[1]
        ranges = numbers.iloc[known].groupby(tokens).agg(["min", "max"]).to_numpy()
        labels = [" to ".join(dict.fromkeys(f"{end:.10g}" for end in ends)) for ends in ranges]
        binned = cls.of(np.array(labels), known, tokens, len(numbers))
        return replace(binned, quantiles=quantiles.to_numpy(np.float32))

    @classmethod
    def of_column(cls, column: pd.Series, ratings: np.ndarray) -> "Field":
        """A further column of a table: floats, or text such as "A", "A|B" and "". Its index is the holder."""
        if pd.api.types.is_float_dtype(column):
            made = cls.of_numbers(column)
        else:
            made = cls.of_words(words_of(column), ratings, MAX_TOKENS, MIN_HOLDERS)
        return replace(made, title=str(column.name))

    @property
    def kind(self) -> str:
        return (
            "numeric" if len(self.quantiles) else "many-valued" if self.held.shape[1] > 1 else "categorical"
        )

    @property
    def small(self) -> bool:
        return len(self.labels) <= FEW_TOKENS

    @property
    def varies(self) -> bool:
        """Whether it tells any two holders apart."""
        return len(self.held) > 1

    @cached_property
    def weights(self) -> np.ndarray:
        """[codes, K]: how much each token of `held` counts. Rows have unit length, or are zero."""
        present = self.held >= 0
        return (present / np.sqrt(np.maximum(present.sum(axis=1, keepdims=True), 1))).astype(np.float32)

    @cached_property
    def matrix(self) -> np.ndarray:
        """[codes, tokens]: `weights` spread out. Only a small field can afford this, and the three below."""
        matrix = np.zeros((len(self.held), len(self.labels) + 1), np.float32)  # the last takes the padding
        np.put_along_axis(matrix, self.held, self.weights, axis=1)
        return np.ascontiguousarray(matrix[:, :-1])

    @cached_property
    def vectors(self) -> np.ndarray:
        """[holders, tokens]"""
        return self.matrix[self.codes]

    @cached_property
    def holds(self) -> np.ndarray:
        """[holders, tokens]: 1 or 0."""
        return np.sign(self.vectors)

    @cached_property
    def shares(self) -> np.ndarray:
        """[tokens]: the share of the holders that hold each token."""
        return self.holds.mean(axis=0)

    @cached_property
    def token(self) -> np.ndarray:
        """[holders]: each one's first token, or -1."""
        return self.held[self.codes, 0]

    def tokens_of(self, holders: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Their tokens and those tokens' weights, [..., K] each. The padding is token 0 with no weight."""
        codes = self.codes.take(holders)
        return np.maximum(self.held, 0).take(codes, axis=0), self.weights.take(codes, axis=0)

    def pooled(self, holders: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """[Q, tokens]: the weighted sum of the tokens of each row of `holders` [Q, L]."""
        (tokens, own), size = self.tokens_of(holders), len(self.labels)
        cells = tokens + np.arange(len(holders))[:, None, None] * size
        sums = np.bincount(cells.ravel(), (own * weights[..., None]).ravel(), len(holders) * size)
        return sums.reshape(-1, size).astype(np.float32)

    def dot(self, rows: np.ndarray, holders: np.ndarray) -> np.ndarray:
        """[Q, C]: each of `rows` [Q, tokens] dotted with the tokens of its `holders` [Q, C]."""
        tokens, own = self.tokens_of(holders)
        found = rows.take(tokens + np.arange(len(rows))[:, None, None] * rows.shape[1])
        return np.einsum("qck,qck->qc", found, own)

    def embed(self, vectors: np.ndarray) -> np.ndarray:
        """[holders, D]: the weighted sum of the `vectors` [tokens, D] of each one's tokens."""
        return np.einsum("ck,ckd->cd", self.weights, vectors[self.held])[self.codes]

    def arrays(self) -> dict[str, np.ndarray]:
        names = ("labels", "codes", "held", "quantiles", "title")
        return {name: np.asarray(getattr(self, name)) for name in names}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> "Field":
        """The inverse of `arrays`. Format 1 stored `matrix` in the place of `held`."""
        labels, codes = arrays["labels"], arrays["codes"]
        if (matrix := arrays.get("matrix")) is None:
            return cls(labels, codes, arrays["held"], arrays["quantiles"], str(arrays["title"]))
        rows, tokens = np.nonzero(matrix)
        by_code = cls.of(labels, rows, tokens, len(matrix))
        return cls(labels, codes, by_code.held[by_code.codes])


def words_of(cells: pd.Series) -> pd.Series:
    """A row for each word of cells such as "A|B", indexed by the cell's position."""
    return cells.reset_index(drop=True).fillna("").str.split(GENRE_SEPARATOR).explode()


def plain_name(title: str) -> str:
    """A column's name in lower-case ASCII words joined by "_", as flags, weights and exports can hold it."""
    letters = unicodedata.normalize("NFKD", title.casefold()).encode("ascii", "ignore").decode()
    return "_".join(re.findall("[a-z0-9]+", letters))
