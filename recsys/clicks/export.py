"""A click run as a Keras model, and as a SavedModel that takes raw rows. Both run the feature sets."""

import re
from functools import partial
from pathlib import Path

from features.clicks.sets import Rows, Tensor
from features.clicks.support import IMPUTATIONS
from recsys.clicks import graph_cells
from recsys.clicks.run import PROBABILITY, ClickRun
from recsys.clicks.scoring import ClickModel
from recsys.datasets.clicks.cells import LARGEST
from recsys.datasets.clicks.columns import Columns
from recsys.model.backend import keras, tf
from recsys.model.blocks import Batch
from recsys.model.keras_model import Step, WideDeep, logit_layers
from recsys.model.saved import write_saved_model


def clicks_in_keras(model: ClickModel) -> keras.Model:
    """It takes the arrays of `run.keras_inputs`, and gives probabilities [rows, 1]."""
    ops, support, vocabulary = keras.ops, model.encoder.support, model.encoder.vocabulary

    def impute(_: Batch, given: Batch) -> tuple[dict[str, Tensor], Tensor]:
        """The rows to score, with copies for those that need imputing, and the given row behind each."""
        rows = support.bounded(ops, Rows(**given))
        lacks = support.lacks(ops, rows)
        whole, lacking = tf.where(~lacks)[:, 0], tf.where(lacks)[:, 0]
        filled = support.filled(
            ops, Rows(**{name: tf.gather(getattr(rows, name), lacking) for name in given})
        )
        scored = {
            name: tf.concat(
                [tf.gather(getattr(rows, name), whole), tf.cast(getattr(filled, name), each.dtype)], 0
            )
            for name, each in given.items()
        }
        return scored, tf.concat([whole, tf.repeat(lacking, IMPUTATIONS)], 0)

    def average(_: Batch, given: list[Tensor]) -> Tensor:
        logits, owners = given
        return tf.math.unsorted_segment_mean(
            tf.sigmoid(logits), owners, tf.reduce_max(tf.pad(owners + 1, [[0, 1]]))
        )

    inputs = {
        "ids": keras.Input([len(vocabulary.fields)], dtype="int32", name="ids"),
        "numbers": keras.Input([len(vocabulary.numeric)], name="numbers"),
    }
    rows, owners = Step("imputed", impute)(inputs)
    batch = Step("feature_sets", lambda _, given: model.encoder.inputs(Rows(**given), ops))(rows)
    logits = logit_layers(model.network, model.weights, batch)
    return WideDeep(inputs, Step(PROBABILITY, average)([logits, owners]), name="wide_and_deep")


def export_clicks(run: ClickRun, folder: Path) -> None:
    """Write the model, and `inputs.json`, which names each column's input.

    serving_default  an input [rows] for each column: float32 with NaN for missing, or else text with ""
    text             one input, "rows" [rows, columns], with every cell as text in the order of inputs.json
    """
    module, inputs = _Module(run.model, run.reading), _input_names(list(run.columns))
    specs = [
        tf.TensorSpec([None], tf.float32 if kind == "numeric" else tf.string, name)
        for name, kind in zip(inputs, run.columns.values(), strict=True)
    ]
    cells = tf.TensorSpec([None, len(specs)], tf.string, "rows")
    signatures = {
        "serving_default": tf.function(lambda *columns: module.score(columns), specs, autograph=False),
        "text": tf.function(module.score_text, [cells], autograph=False),
    }
    described = [
        {"column": column, "input": name, "kind": kind}
        for (column, kind), name in zip(run.columns.items(), inputs, strict=True)
    ]
    write_saved_model(module, signatures, described, folder)


def _input_names(columns: list[str]) -> list[str]:
    """The columns' own names, unless one cannot name a tensor. TensorFlow ignores their case."""
    names = [re.sub(r"[^A-Za-z0-9_]", "_", column) for column in columns]
    folded = [name.lower() for name in names]
    return [
        name if name[:1].isalpha() and folded.count(name.lower()) == 1 else f"column_{place}_{name}"
        for place, name in enumerate(names)
    ]


class _Module(tf.Module):
    def __init__(self, model: ClickModel, columns: Columns) -> None:
        super().__init__()
        layers = clicks_in_keras(model)
        self.model, self.weights = model, [each.value for each in layers.weights]
        self.probabilities = layers.__call__
        self.tables = [graph_cells.hash_table(lookup) for lookup in model.encoder.vocabulary.lookups]
        self.columns = columns

    def score(self, columns: tuple[Tensor, ...]) -> dict[str, Tensor]:
        """The counterpart of `Vocabulary.encode`, then the Keras model."""
        edges = self.model.encoder.vocabulary.edges
        numbers = [
            tf.where(tf.math.is_nan(column), column, tf.clip_by_value(column, -LARGEST, LARGEST))
            for column in columns[: len(edges)]
        ]
        ids = [
            missing + tf.where(tf.math.is_nan(column), 0, tf.searchsorted(starts, column, "right"))
            for column, (missing, starts) in zip(numbers, edges, strict=True)
        ]
        ids = [own[:, None] for own in ids]
        vocabulary, reading = self.model.encoder.vocabulary, self.columns
        texts, dates = (
            columns[len(edges) : len(edges) + len(reading.texts)],
            columns[len(columns) - len(reading.dates) :],
        )
        for cells, form in zip(dates, reading.dates.values(), strict=True):
            texts = (*texts, *graph_cells.parts_of(cells, form))
        spelled = tf.unstack(graph_cells.respelled(tf.stack(texts))) if texts else []
        for place, name in enumerate(vocabulary.categorical):
            find = partial(graph_cells.find, vocabulary.lookups[place], self.tables[place])
            if name in reading.lists:
                ids.append(
                    graph_cells.item_ids(texts[place], reading.lists[name], vocabulary.lists[name], find)
                )
            else:
                ids.append(find(spelled[place])[:, None])
        table = tf.stack(numbers, axis=1) if numbers else tf.zeros([tf.shape(ids[0])[0], 0])
        return {PROBABILITY: self.probabilities({"ids": tf.concat(ids, axis=1), "numbers": table})[:, 0]}

    def score_text(self, rows: Tensor) -> dict[str, Tensor]:
        numeric = len(self.model.encoder.vocabulary.numeric)
        numbers = tf.cast(graph_cells.numbers_of(graph_cells.respelled(rows[:, :numeric])), tf.float32)
        return self.score((*tf.unstack(numbers, axis=1), *tf.unstack(rows[:, numeric:], axis=1)))
