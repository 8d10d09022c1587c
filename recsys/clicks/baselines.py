"""scikit-learn's logistic regression and gradient boosting, on the rows and encodings that the model gets."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from threadpoolctl import ThreadpoolController

from features.clicks.deep import rates
from features.clicks.sets import Rows, Training
from recsys.clicks.evaluation import Scored

Predictor = Callable[[Rows], np.ndarray]

STRENGTHS = (0.01, 0.05, 0.25, 1.25)  # the values of scikit-learn's C that validation chooses from
FEATURES_PER_SPLIT = 20
MAX_TREES, TREES_WITHOUT_GAIN = 300, 5
LEAF_L2 = 10.0
LEAF_DIVISOR, LEAF_ROWS = 1000, (10, 100)  # a leaf holds at least rows / divisor, within these bounds


def logistic_regression(training: Training, validation: Rows) -> Predictor:
    """Logistic regression on one-hot values and binned numbers. Validation chooses its regularisation."""
    bins = training.vocabulary.bins(training.bins)
    used = np.zeros(len(bins), bool)
    used[bins[training.sample.ids]] = True
    column = (np.cumsum(used) * used)[bins].astype(np.int32)  # 0 for what the sample does not hold

    def one_hot(rows: Rows) -> sparse.csr_array:
        places = column[rows.ids]
        starts = np.arange(0, places.size + 1, places.shape[1], dtype=np.int32)
        ones = rows.counted().ravel().astype(float)
        return sparse.csr_array((ones, places.ravel(), starts), (len(places), used.sum() + 1))

    inputs, checks = one_hot(training.sample), one_hot(validation)
    best_loss, best = np.inf, None
    for strength in STRENGTHS:
        model = LogisticRegression(C=strength, solver="newton-cg").fit(inputs, training.sample.labels)
        loss = Scored(validation.labels, model.predict_proba(checks)[:, 1]).losses.mean()
        if loss >= best_loss:
            break
        best_loss, best = loss, model
    assert best is not None
    return lambda rows: best.predict_proba(one_hot(rows))[:, 1]


def gradient_boosting(training: Training, validation: Rows) -> Predictor:
    """Boosted trees on the numbers and on out-of-fold click rates and counts, stopped on validation.

    It keeps to one thread. Several wait for each other at every node, which is slow if a core is busy.
    """
    sample, openmp = training.sample, ThreadpoolController().select(user_api="openmp")
    counted = rates.fit(replace(training, blocks=lambda: [sample]), {})
    never_given = np.isnan(sample.numbers).all(axis=0)

    def table(rows: Rows) -> np.ndarray:
        values = [rates.compute(np, counted, rows)] if training.vocabulary.categorical else []
        return np.hstack([np.where(never_given, 0, rows.numbers), *values])

    inputs = table(sample)
    model = HistGradientBoostingClassifier(
        max_iter=MAX_TREES,
        max_features=min(1.0, FEATURES_PER_SPLIT / inputs.shape[1]),
        min_samples_leaf=int(np.clip(len(inputs) // LEAF_DIVISOR, *LEAF_ROWS)),
        l2_regularization=LEAF_L2,
        early_stopping=True,
        n_iter_no_change=TREES_WITHOUT_GAIN,
        random_state=0,
    )
    with openmp.limit(limits=1):
        model.fit(inputs, sample.labels, X_val=table(validation), y_val=validation.labels)

    def predict(rows: Rows) -> np.ndarray:
        with openmp.limit(limits=1):
            return model.predict_proba(table(rows))[:, 1]

    return predict


BASELINES = {"logistic regression": logistic_regression, "gradient boosting": gradient_boosting}
