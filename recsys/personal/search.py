"""Title search as someone types: any words of any of a movie's titles, the last unfinished, with typos."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
import pandas as pd

from recsys.personal.titles import FILLERS, LONGEST_TITLE, SEQUEL_NUMBERS, words

# What a word of the query earns for being in a title, for starting one of its words, and for each typo.
WHOLE_WORD, WORD_START, TYPO_COST = 1.0, 0.9, 0.2
# A word of at least this many letters may have one typo, or two.
ONE_TYPO_LENGTH, TWO_TYPOS_LENGTH = 4, 8
# A title is listed if the query's words earn this on average, or if the two are this alike as wholes.
LEAST_WORD_SCORE, LEAST_SIMILARITY = 0.6, 0.8
# Among those, the title that is nearly all of the query, and the better-known film, come first.
SIMILARITY_WEIGHT, SAME_TITLE_BONUS, POPULARITY_WEIGHT = 0.3, 0.15, 0.35
LONGEST_QUERY = 20  # words


class WordSearch:
    """An inverted index over every name of every movie. A movie's year counts as a word of its names."""

    def __init__(self, names: Sequence[list[str]], years: Sequence[int | None], counts: np.ndarray) -> None:
        self._row_of_name = np.repeat(np.arange(len(names)), [len(own) for own in names])
        name_words = [_content_words(name) for own in names for name in own]
        self._keys = ["".join(own) for own in name_words]
        for own, row in zip(name_words, self._row_of_name.tolist(), strict=True):
            if years[row] is not None:
                own.append(str(years[row]))
        self._name_of_token = np.repeat(np.arange(len(name_words)), [len(own) for own in name_words])
        tokens = pd.Series([word for own in name_words for word in own], dtype="str")
        self._word_of_token, vocabulary = pd.factorize(tokens, sort=True)
        self._vocabulary: list[str] = vocabulary.tolist()
        self._log_popularity = (np.log1p(counts) / np.log1p(counts.max(initial=1)))[self._row_of_name]

    def best_rows(self, text: str, n: int) -> np.ndarray:
        """The rows of up to `n` movies, best first; none for an empty query or one that nothing is near."""
        from rapidfuzz import process
        from rapidfuzz.distance import Indel

        query = _content_words(text[:LONGEST_TITLE])[:LONGEST_QUERY]
        if not query or not self._keys:
            return np.array([], dtype=int)
        by_word = np.mean([self._word_scores(word) for word in query], axis=0)
        # Comparing without spaces finds "WALL·E" from "walle" and "Spider-Man" from "spiderman".
        similarity = process.cdist(["".join(query)], self._keys, scorer=Indel.normalized_similarity)[0]
        found = np.flatnonzero((by_word >= LEAST_WORD_SCORE) | (similarity >= LEAST_SIMILARITY))
        score = (
            np.maximum(by_word, similarity**2)
            + SIMILARITY_WEIGHT * similarity
            + SAME_TITLE_BONUS * (similarity == 1)
            + POPULARITY_WEIGHT * self._log_popularity
        )
        ranked = found[np.argsort(-score[found], kind="stable")]
        return pd.unique(self._row_of_name[ranked])[: max(n, 0)]

    def _word_scores(self, word: str) -> np.ndarray:
        """For each name, what its best word earns against one word of the query."""
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        earned = np.zeros(len(self._vocabulary), dtype=np.float32)
        # A number that is one digit off is another year or another sequel, not a typo.
        if typos := 0 if word.isdigit() else (len(word) >= ONE_TYPO_LENGTH) + (len(word) >= TWO_TYPOS_LENGTH):
            distance = process.cdist([word], self._vocabulary, scorer=OSA.distance, score_cutoff=typos)[0]
            near = distance <= typos
            earned[near] = WHOLE_WORD - TYPO_COST * distance[near]
        first, end = bisect_left(self._vocabulary, word), bisect_left(self._vocabulary, word + "\U0010ffff")
        if not word.isdigit():
            earned[first:end] = WORD_START
        if first < end and self._vocabulary[first] == word:
            earned[first] = WHOLE_WORD

        by_token = earned[self._word_of_token]
        hits = np.flatnonzero(by_token)
        scores = np.zeros(len(self._keys), dtype=np.float32)
        np.maximum.at(scores, self._name_of_token[hits], by_token[hits])
        return scores


def _content_words(text: str) -> list[str]:
    every = [SEQUEL_NUMBERS.get(word, word) for word in words(text)]
    return [word for word in every if word not in FILLERS] or every
