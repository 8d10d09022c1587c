"""A movie run as a Keras model and as a SavedModel. Both score candidates from their feature arrays."""

from pathlib import Path

from features.columns import MOVIE, SCORE, STARS
from features.layout import SIDES
from features.statistics.stars import EXPECTED_STARS
from recsys.model.backend import keras, tf
from recsys.model.blocks import Batch, Tensor
from recsys.model.keras_model import Step, WideDeep, keras_name, logit_layers
from recsys.model.saved import write_saved_model
from recsys.movies.model import standardise, stars_of
from recsys.movies.run import MovieRun
from recsys.movies.run_arrays import RERANKING
from recsys.movies.task import VISIT


def movies_in_keras(run: MovieRun) -> keras.Model:
    """It takes the arrays of `run.keras_inputs`, and each of its outputs is [people, movies]."""
    model = run.ranker.model
    inputs = {
        name: keras.Input(spec.shape, dtype=spec.dtype.name, name=keras_name(name))
        for name, spec in _specs(run).items()
    }
    batch = {"/".join(name.rsplit("_", 1)): each for name, each in inputs.items()}
    columns = {side: batch[side] for side in SIDES}
    batch |= Step("standardised", lambda _, given: standardise(dict(given), model.scaling))(columns)

    def scores(_: Batch, given: Batch) -> dict[str, Tensor]:
        logits = keras.ops.reshape(
            given["logits"], (*keras.ops.shape(given["wide"])[:2], model.network.heads)
        )
        if RERANKING not in given:
            return {SCORE: logits[..., 0]}
        heads = {f"{horizon}_logit": logits[..., model.head(horizon)] for horizon in model.horizons}
        stars = keras.ops.clip(
            stars_of(logits), *run.ranker.statistics[EXPECTED_STARS.name]["range"].tolist()
        )
        heads[SCORE] = logits[..., model.head(VISIT)] + given[RERANKING]
        return heads | {STARS: stars} if run.has_stars else heads

    read = {name: inputs[name] for name in ("wide", RERANKING) if name in inputs}
    outputs = Step("scores", scores)(read | {"logits": logit_layers(model.network, model.weights, batch)})
    return WideDeep(inputs, outputs, name="wide_and_deep")


def export_movies(run: MovieRun, folder: Path) -> None:
    """Write the model, whose inputs are those of `run.feature_arrays`, and `inputs.json` to describe them."""
    model, layers, specs, module = run.ranker.model, movies_in_keras(run), _specs(run), tf.Module()
    module.weights = [each.value for each in layers.weights]

    def score(inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        outputs = layers({name: values[None] for name, values in inputs.items()})
        return {name: values[0] for name, values in outputs.items()}

    fields = run.ranker.catalogue.fields
    described = {
        "inputs": {
            name: {"shape": spec.shape.as_list(), "type": spec.dtype.name} for name, spec in specs.items()
        },
        "columns": {side: model.layout.columns(side) for side in SIDES},
        "tokens": {
            cross.name: fields[cross.history_field].labels.tolist() for _, cross in model.layout.crosses
        },
    }
    write_saved_model(
        module, {"serving_default": tf.function(score, [specs], autograph=False)}, described, folder
    )


def _specs(run: MovieRun) -> dict[str, tf.TensorSpec]:
    """The arrays of one person. An axis that grows with the number of movies has no fixed length."""
    one, two = (run.feature_arrays({}, [run.movies[MOVIE].iloc[0]] * count) for count in (1, 2))
    return {
        name: tf.TensorSpec(
            [a if a == b else None for a, b in zip(values.shape, two[name].shape, strict=True)],
            values.dtype,
            name,
        )
        for name, values in one.items()
    }
