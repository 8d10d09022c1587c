"""Reasons to doubt a run's figures: a column that leaks the label, duplicates across the split, drift."""

from collections.abc import Mapping, Sequence

import numpy as np

from features.clicks.sets import Rows
from features.clicks.vocabulary import Vocabulary
from features.sets import Arrays
from recsys.clicks.run import PROBABILITY, ROW
from recsys.datasets.clicks.pieces import LABEL
from recsys.datasets.clicks.spool import Spool
from recsys.runs.record import Metrics

FEWEST = 10  # rows of the rarer class that any finding rests on
LEAKING_AUC = 0.97
COARSE_BINS = 8  # of a number, since a small table has too few rows in each of its narrow ranges
# A column also leaks if its values that are SURE of the rarer class cover this share and number of its rows.
SURE, SURE_SHARE, SURE_ROWS = 0.99, 0.3, 30

COPIED_SHARE = 0.02  # of the held-out rows of the rarer class
AGREEMENT = 0.8  # of those with an identical row must share its label, as rows alike by chance seldom do
DRIFT = 0.03  # in AUC


def leaks(vocabulary: Vocabulary, sample: Rows, sources: Mapping[str, str]) -> list[str]:
    """A sentence for each column that predicts the label alone. `sources` names those that were derived.

    Each value's rate of the rarer class is counted in one half of the training rows, and tried on the other.
    """
    rare = (sample.labels == (sample.labels.mean() < 0.5)).astype(np.int8)
    if rare.sum() < FEWEST:
        return []
    half, coarse, found = sample.folds % 2, vocabulary.bins(COARSE_BINS), {}
    for column, own in enumerate(vocabulary.names):
        name, ids = sources.get(own, own), sample.ids[:, vocabulary.fields == column]
        rates = _rates_in_other_half(ids, rare, half)
        guesses = [rates]
        if column < len(vocabulary.numeric):
            numbers = np.nan_to_num(sample.numbers[:, column], nan=-np.inf)
            guesses += [numbers, -numbers, _rates_in_other_half(coarse[ids], rare, half)]
        auc, sure = max(_auc(rare, guess) for guess in guesses), rare[rates >= SURE]
        if auc >= LEAKING_AUC:
            found[name] = f"alone it has an AUC of {auc:.3f}"
        elif sure.sum() >= max(SURE_ROWS, SURE_SHARE * rare.sum()) and sure.mean() >= SURE:
            kind = "clicks" if sample.labels.mean() < 0.5 else "rows without a click"
            found.setdefault(
                name, f"{sure.sum() / rare.sum():.0%} of the {kind} have values that no others have"
            )
    return [
        f"Column {name} gives away the label: {evidence}. If it is only known after the click, "
        "the figures are too good: name it with --ignore."
        for name, evidence in found.items()
    ]


def _rates_in_other_half(ids: np.ndarray, labels: np.ndarray, half: np.ndarray) -> np.ndarray:
    """For each row of `ids` [rows, fields], the highest mean label that one has in the other half.

    An id that the other half lacks gets the overall mean.
    """
    own, other = 2 * ids + half[:, None], 2 * ids + 1 - half[:, None]
    rows, ones = (
        np.bincount(own.ravel(), weights, other.max() + 1)[other]
        for weights in (None, labels.repeat(ids.shape[1]))
    )
    return np.where(rows > 0, ones / np.maximum(rows, 1), labels.mean()).max(axis=1)


def _auc(labels: np.ndarray, scores: np.ndarray) -> float:
    others, ones = np.sort(scores[labels == 0]), np.sort(scores[labels == 1])
    return float(
        np.mean(np.searchsorted(others, ones) + np.searchsorted(others, ones, "right")) / 2 / len(others)
    )


def copies(spool: Spool, folds: Sequence[Arrays], hashes: Sequence[np.ndarray]) -> list[str]:
    """A sentence if held-out rows are copies of rows outside their fold. `hashes` are of each fold's rows.

    In a table of few values most rows have twins by chance, with either label. Copies have the same one.
    """
    twins = np.concatenate([_twins(spool, fold[ROW], own) for fold, own in zip(folds, hashes, strict=True)])
    labels, scores = (np.concatenate([fold[key] for fold in folds]) for key in (LABEL, PROBABILITY))
    same, opposed = (twins[np.arange(len(labels)), own] > 0 for own in (labels, 1 - labels))
    copied, rare = same & ~opposed, labels == (labels.mean() < 0.5)
    different = len(np.unique(np.concatenate(hashes)[copied & rare]))
    needed = max(COPIED_SHARE * rare.sum(), AGREEMENT * ((same | opposed) & rare).sum())
    # A few combinations that each fill many rows are a rule of the table.
    if (copied & rare).sum() < needed or different < max(FEWEST, (copied & rare).sum() / FEWEST):
        return []
    rest = ""
    if np.bincount(labels[~copied], minlength=2).min() >= FEWEST:
        rest = f" On the others the AUC is {_auc(labels[~copied], scores[~copied]):.3f}."
    return [
        f"Duplicate rows cross the split: {copied.mean():.0%} of the held-out rows are copies of rows that "
        f"the model learned from, so the figures may be too good.{rest} Remove the duplicates."
    ]


def _twins(spool: Spool, tested: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """[tested rows, labels] how many rows outside `tested`, which is sorted, have each one's cells."""
    known, places = np.unique(hashes, return_inverse=True)
    counts = np.zeros((len(known), 2), np.int64)
    for rows, chunk in spool.numbered():
        found = np.searchsorted(known, chunk.hashes).clip(max=len(known) - 1)
        outside = tested.take(np.searchsorted(tested, rows), mode="clip") != rows
        twin = (known[found] == chunk.hashes) & outside
        np.add.at(counts, (found[twin], chunk.labels[twin]), 1)
    return counts[places]


def drift(earlier: Metrics, latest: Metrics) -> list[str]:
    """A sentence if the latest rows are clearly harder than the `earlier` ones that validated."""
    if not earlier:
        return []
    before, after = earlier["auc"], latest["auc"]
    if before["value"] - after["value"] < DRIFT or before["low"] < after["high"]:
        return []
    return [
        f"Clicks change over time in this table: the AUC is {before['value']:.3f} on earlier rows held out "
        f"at random, and {after['value']:.3f} on the latest. Expect the second, and retrain often."
    ]
