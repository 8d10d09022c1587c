"""A movie run as a TensorFlow SavedModel that scores one person's candidates from their feature arrays."""

from pathlib import Path

from features.columns import MOVIE, SCORE, STARS
from features.layout import SIDES
from features.statistics.stars import EXPECTED_STARS
from recsys.model.backend import keras, tf
from recsys.model.blocks import Tensor
from recsys.model.saved import write_saved_model
from recsys.movies.model import standardise, stars_of
from recsys.movies.run import RERANKING, MovieRun
from recsys.movies.task import VISIT


def export_movies(run: MovieRun, folder: Path) -> None:
    """Write the model, whose inputs are those of `run.feature_arrays`, and `inputs.json` to describe them."""
    model, module = run.ranker.model, tf.Module()
    module.weights = {name: tf.Variable(values) for name, values in model.weights.items()}
    specs = {}
    for name, values in run.feature_arrays({}, run.movies[MOVIE][:1]).items():
        by_candidate = name in (*SIDES, RERANKING) or name.endswith("_codes")
        specs[name] = tf.TensorSpec(
            (None, *values.shape[1:]) if by_candidate else values.shape, values.dtype, name
        )

    def score(inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        batch = {"/".join(name.rsplit("_", 1)): values[None] for name, values in inputs.items()}
        logits = model.network.logits(keras.ops, dict(module.weights), standardise(batch, model.scaling))
        if RERANKING not in inputs:
            return {SCORE: logits[:, 0]}
        heads = {f"{horizon}_logit": logits[:, model.head(horizon)] for horizon in model.horizons}
        stars = keras.ops.clip(
            stars_of(logits), *run.ranker.statistics[EXPECTED_STARS.name]["range"].tolist()
        )
        return heads | {SCORE: logits[:, model.head(VISIT)] + inputs[RERANKING], STARS: stars}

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
