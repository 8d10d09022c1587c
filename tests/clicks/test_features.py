import io
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from features.clicks.deep import rates
from features.clicks.scaling import fit_scaling, scaled
from features.clicks.sets import FOLDS, Rows, Training
from features.clicks.vocabulary import Cells, Tally, Vocabulary
from features.clicks.wide import bins, crosses
from recsys.datasets.clicks.spool import RowFile


def cells(numbers, words):
    return Cells(np.array(numbers, np.float32)[:, None], (pa.array(list(words)).dictionary_encode(),))


def training_on(given, labels=None, vocabulary=None, **options):
    vocabulary = (vocabulary or Vocabulary.of_numbers(("x",), ("word",), given.numbers)).with_values(
        [given], min_count=2
    )
    labels = np.zeros(len(given), np.int8) if labels is None else np.array(labels, np.int8)
    rows = Rows(
        vocabulary.encode(given), given.numbers, labels, (np.arange(len(given)) % FOLDS).astype(np.int8)
    )
    return replace(Training(vocabulary, rows, lambda: [rows], "standard", 4, 1, ((0, 1),)), **options)


def test_rare_and_unseen_values_share_a_slot_and_missing_has_its_own():
    vocabulary = training_on(cells([1] * 5, ["a", "a", "", "", "rare"])).vocabulary
    encoded = vocabulary.encode(cells([1] * 4, ["a", "", "rare", "new"]))[:, 1]
    assert [vocabulary.describe(slot, slot) for slot in encoded] == [
        "word = a", "word is missing", "word is rare or new", "word is rare or new",
    ]  # fmt: skip
    again = Vocabulary.from_arrays(vocabulary.as_arrays())
    assert again.encode(cells([1] * 4, ["a", "", "rare", "new"]))[:, 1].tolist() == encoded.tolist()


@pytest.mark.parametrize(
    ("numbers", "sizes"),
    [(range(1000), [250] * 4), ([0] * 990 + [1] * 10, [990, 10]), ([np.nan, 7, 7], [1, 2])],
)
def test_bins_are_of_like_size_and_keep_a_rare_flag_apart(numbers, sizes):
    training = training_on(cells(list(numbers), "a" * len(numbers)))
    rows = bins.compute(np, bins.fit(training, {}), training.sample)
    assert np.unique(rows, return_counts=True)[1].tolist() == sizes


def test_the_tutorials_scaling():
    training = training_on(cells([np.nan, -3, -1, 0, np.e - 1], "aaaaa"), scaling="log")
    assert scaled(np, fit_scaling(training, {}), training.sample)[:, 0] == pytest.approx([0, -1, -1, 0, 1])


def test_a_click_rate_is_the_smoothed_log_odds_against_the_whole_table():
    training = training_on(cells([0] * 20, "a" * 10 + "b" * 10), [1] * 9 + [0] * 10 + [1])
    served = rates.compute(np, rates.fit(training, {}), replace(training.sample, folds=None))
    # At a rate of a half the prior is 6 rows: 3 with a click and 3 without.
    assert served[[0, 10], 0] == pytest.approx(1.5 * np.log([(9 + 3) / (1 + 3), (1 + 3) / (9 + 3)]))


def test_a_value_of_few_rows_or_none_has_no_outlying_frequency():
    training = training_on(cells([0] * 2002, ["a", "b"] * 1000 + ["", ""]))
    probe = cells([0] * 3, ["a", "", "new"])
    served = rates.compute(
        np, rates.fit(training, {}), Rows(training.vocabulary.encode(probe), probe.numbers)
    )
    assert served[:, 1] == pytest.approx([0, -3, 0], abs=0.02)


def test_a_rows_own_fold_is_not_in_its_click_rate():
    given, labels = cells([0] * 20, "a" * 10 + "b" * 10), np.tile([1, 0], 10)
    swapped = labels.copy()
    swapped[[0, 15]] = labels[[15, 0]]  # both are in fold 0
    before, after = (
        rates.compute(np, rates.fit(training, {}), training.sample)
        for training in (training_on(given, labels), training_on(given, swapped))
    )
    assert (before != after).any(axis=1).tolist() == [row % FOLDS != 0 for row in range(20)]


def test_newer_data_adds_slots_and_pairs_without_moving_the_old():
    old = training_on(cells([0, 0, 0, 9, 9, 9], "mmmmmm"))
    new = training_on(cells([0, 0, 0, 9], "aaam"), vocabulary=old.vocabulary)
    old_pairs = crosses.fit(old, {})
    new_pairs = crosses.fit(new, old_pairs)
    probe = cells([0, 9, 0, 9], "mmaa")
    assert crosses.compute(np, old_pairs, Rows(old.vocabulary.encode(probe), probe.numbers)).T.tolist() == [
        [1, 2, 0, 0]
    ]
    assert crosses.compute(np, new_pairs, Rows(new.vocabulary.encode(probe), probe.numbers)).T.tolist() == [
        [1, 2, 3, 0]
    ]
    weights = np.array([[9.0], [0.0], [-2.0], [1.0]])
    assert crosses.strongest(new.vocabulary, new_pairs, weights, 5) == [
        ("x < 9", "word = a", 1.0), ("x >= 9", "word = m", -2.0),
    ]  # fmt: skip


def test_a_tally_stays_bounded_and_finds_the_frequent_values():
    tally = Tally(10, pa.int64())
    for start in range(100, 10_000, 50):
        tally.add(np.array([1, 2, *range(start, start + 50)]), np.array([3, 2, *[1] * 50]))
        assert sum(map(len, tally.pieces)) <= 40
    values, counts = tally.frequent(2)
    assert (values.to_pylist(), counts.tolist()) == ([1, 2], [3 * 198, 2 * 198])


def test_workers_share_an_epoch_of_a_sorted_file_and_get_mixed_batches():
    file, numbers = RowFile(io.BytesIO(), numeric=0, columns=1), np.arange(4096)
    file.block_rows = 512
    file.append(numbers[:, None], np.empty((4096, 0)), numbers < 2048, numbers % FOLDS)
    shares = [list(file.shuffled(np.random.default_rng(0), 128, 16, rank, 2)) for rank in (0, 1)]
    blocks = [block for share in shares for block in share]
    assert sorted(np.concatenate([block.ids[:, 0] for block in blocks])) == numbers.tolist()
    assert all(len(block.labels) <= 512 and 0.3 < block.labels[:128].mean() < 0.7 for block in blocks)
