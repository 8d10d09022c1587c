import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import log_loss, roc_auc_score

from recsys.clicks.evaluation import Scored
from recsys.clicks.splits import TEST, VALIDATION, StratifiedPlaces, plan_splits

ROWS = st.lists(st.tuples(st.integers(0, 1), st.sampled_from([0.1, 0.25, 0.5, 0.9])), max_size=30)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(ROWS)
def test_auc_log_loss_and_roc_agree_with_scikit_learn_with_ties(rows):
    labels, probabilities = np.array([(0, 0.5), (1, 0.5), *rows]).T
    scored = Scored(labels, probabilities)
    auc, roc = roc_auc_score(labels, probabilities), scored.roc()
    assert scored.measure()[:2] == pytest.approx([auc, log_loss(labels, probabilities)])
    assert np.trapezoid(roc["true_positive_rate"], roc["false_positive_rate"]) == pytest.approx(auc)


def test_calibration_by_hand():
    scored = Scored([0, 0, 0, 1, 1, 1, 1, 1], [0.5] * 4 + [0.9] * 4)
    assert scored.measure()[2:] == pytest.approx([5.6 / 5, (0.25 + 0.1) / 2])
    assert scored.calibration().to_numpy().tolist() == [[0.5, 0.25, 4], [0.9, 1.0, 4]]


def test_an_interval_is_as_wide_as_the_spread_between_samples():
    rng = np.random.default_rng(0)
    samples = [Scored(rng.random(500) < p, p) for p in rng.random((200, 500))]
    spreads = np.std([sample.measure()[:2] for sample in samples], axis=0)
    metrics = samples[0].metrics()
    widths = [metrics[name]["high"] - metrics[name]["low"] for name in ("auc", "log_loss")]
    assert widths == pytest.approx(2 * 1.96 * spreads, rel=0.25)


@pytest.mark.parametrize("classes", [(5, 5), (151, 49), (9735, 6)])
def test_small_data_is_cross_validated_with_both_classes_in_every_part(classes):
    labels = np.repeat([0, 1], classes)
    places = StratifiedPlaces(classes)
    line = np.concatenate([places.next(piece) for piece in np.array_split(labels, 3)])
    folds = [split.parts(line) for split in plan_splits(classes)]
    assert (np.sum([parts == TEST for parts in folds], axis=0) == 1).all()
    for parts in folds:
        assert all(set(labels[parts == part]) == {0, 1} for part in range(3))
        assert abs(labels[parts == TEST].sum() - classes[1] / 5) < 1


def test_what_is_held_out_of_a_large_table_does_not_grow_with_it():
    for rows in (10**6, 45 * 10**6):
        [split] = plan_splits((rows * 3 // 4, rows // 4))
        assert split.test * rows == pytest.approx(50_000)
    assert split.parts(np.array([split.test, np.nan])).tolist() == [VALIDATION, 0]
