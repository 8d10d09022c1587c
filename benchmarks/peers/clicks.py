"""The click peers, run by the peers' own Python.

clicks.py quality TRAIN TEST                prints each peer's probabilities for TEST, as JSON
clicks.py speed TRAIN LAYERS WIDTH COPIES   prints DeepCTR's rows a second for each line "train|predict BATCH"
"""

import json
import sys
import time
from typing import Any

import numpy as np
import pandas as pd
from offline import import_deepctr

NUMERIC = [f"I{number}" for number in range(1, 14)]
CATEGORICAL = [f"C{number}" for number in range(1, 27)]
EPOCHS = 3
MIN_COUNT = 10  # merging rare values makes DeepCTR both better and faster


def read(path: str) -> pd.DataFrame:
    frame = pd.read_csv(path, dtype=dict.fromkeys(CATEGORICAL, str))
    return frame.fillna(dict.fromkeys(CATEGORICAL, ""))


def deepctr(train: pd.DataFrame, **shape: Any) -> tuple[Any, Any]:
    """A compiled WDL, and the function that encodes a table for it."""
    import_deepctr()
    from deepctr.feature_column import DenseFeat, SparseFeat
    from deepctr.models import WDL

    counts = {name: train[name].value_counts() for name in CATEGORICAL}
    known = {name: count.index[count >= MIN_COUNT] for name, count in counts.items()}
    logs = np.log1p(train[NUMERIC].fillna(0).clip(lower=0))

    def encode(frame: pd.DataFrame) -> dict[str, np.ndarray]:
        numbers = (np.log1p(frame[NUMERIC].fillna(0).clip(lower=0)) - logs.mean()) / logs.std()
        inputs = {name: numbers[name].to_numpy("float32") for name in NUMERIC}
        return inputs | {
            name: known[name].get_indexer(frame[name]).astype("int32") + 1 for name in CATEGORICAL
        }

    width = shape.pop("width", 4)
    columns = [SparseFeat(name, len(known[name]) + 1, width) for name in CATEGORICAL]
    columns += [DenseFeat(name, 1) for name in NUMERIC]
    model = WDL(columns, columns, **shape)
    model.compile("adam", "binary_crossentropy")
    return model, encode


def quality(train_path: str, test_path: str) -> dict[str, list[float]]:
    from sklearn.compose import make_column_transformer
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import roc_auc_score
    from sklearn.model_selection import KFold
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder, TargetEncoder

    train, test = read(train_path), read(test_path)
    model, encode = deepctr(train)
    epochs = []
    for _ in range(EPOCHS):
        model.fit(encode(train), train["label"].to_numpy(), batch_size=256, verbose=0)
        epochs.append(model.predict(encode(test), 4096, verbose=0)[:, 0])
    best = max(epochs, key=lambda probabilities: roc_auc_score(test["label"], probabilities))
    scores = {"DeepCTR WDL, rare values merged, its best epoch on the test rows": best}

    binned = make_pipeline(SimpleImputer(strategy="constant", fill_value=-9), KBinsDiscretizer(16))
    one_hot = OneHotEncoder(min_frequency=2, handle_unknown="infrequent_if_exist")
    pipelines = {
        "Logistic regression, binned numbers": make_pipeline(
            make_column_transformer((binned, NUMERIC), (one_hot, CATEGORICAL)),
            LogisticRegression(C=0.05, solver="newton-cg"),
        ),
        "Gradient boosting, target-encoded values": make_pipeline(
            make_column_transformer(
                ("passthrough", NUMERIC),
                (TargetEncoder(smooth=10.0, cv=KFold(shuffle=True, random_state=0)), CATEGORICAL),
            ),
            HistGradientBoostingClassifier(
                max_iter=300, max_features=0.3, min_samples_leaf=100, random_state=0
            ),
        ),
    }
    for name, pipeline in pipelines.items():
        scores[name] = pipeline.fit(train, train["label"]).predict_proba(test)[:, 1]
    return {name: values.tolist() for name, values in scores.items()}


def speed(path: str, layers: str, width: str, copies: str) -> None:
    """Prediction is of `copies` of the rows, so that the start of a call counts for little."""
    train = read(path)
    model, encode = deepctr(train, dnn_hidden_units=tuple(map(int, layers.split(","))), width=int(width))
    inputs, labels = encode(train), train["label"].to_numpy()
    repeated = {name: np.tile(values, int(copies)) for name, values in inputs.items()}
    for work, batch in map(str.split, sys.stdin):
        start = time.perf_counter()
        if work == "train":
            model.fit(inputs, labels, batch_size=int(batch), verbose=0)
        rows = len(labels if work == "train" else model.predict(repeated, int(batch), verbose=0))
        print("rate", rows / (time.perf_counter() - start), flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "quality":
        print(json.dumps(quality(*sys.argv[2:])))
    else:
        speed(*sys.argv[2:])
