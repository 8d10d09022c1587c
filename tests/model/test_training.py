import math

import keras
import numpy as np
import pytest

from recsys.errors import RecsysError
from recsys.model.blocks.cross_embedding import CrossEmbedding
from recsys.model.blocks.cross_table import CrossTable
from recsys.model.blocks.embedding import Embedding
from recsys.model.blocks.lookup import Lookup
from recsys.model.checkpoints import Checkpoint
from recsys.model.cluster import Cluster, find_cluster
from recsys.model.loop import Schedule, fit
from recsys.model.losses import logistic, sampled_softmax
from recsys.model.network import Network
from recsys.model.optimisers import Adagrad, Adam, Ftrl
from recsys.model.trainer import Recipe, Trainer
from recsys.progress import silent

CLICKS = Network(
    1, 2, (Lookup("value", "wide", 6, 1, 2), Embedding("embedding", "deep", 6, 3, 2)), (8,), (0.2,)
)
RECIPE = Recipe(logistic, Ftrl(0.3, 0.0, 0.0), Adam(0.01))


def trainer_of(network, recipe=RECIPE):
    return Trainer(network, network.initial_weights(np.random.default_rng(0)), recipe, seed=0)


def clicks(seed, flipped=False):
    rng = np.random.default_rng(seed)
    ids = rng.integers(6, size=(32, 2), dtype=np.int32)
    dense = rng.normal(size=(32, 3)).astype(np.float32)
    labels = ((ids.sum(axis=1) > 5) != flipped).astype(np.float32)
    return {
        "labels": labels,
        "wide": dense[:, :1],
        "deep": dense[:, 1:],
        "value/ids": ids,
        "embedding/ids": ids,
    }


def epoch_of(epoch):
    return [clicks(10 * epoch + step) for step in range(5)]


def test_numpy_scores_as_tensorflow_does_with_every_kind_of_table():
    rng = np.random.default_rng(1)
    tables = (
        CrossTable("pairs", "wide", 5, 4, 3, tokens=4),
        CrossEmbedding("taste", "deep", 5, 2, 3, tokens=4),
    )
    network = Network(2, 3, tables, (6, 4))
    weights = network.initial_weights(rng) | {
        f"{t.name}/field": rng.random((4, 7), np.float32) for t in tables
    }
    batch = {"wide": rng.random((8, 5, 2), np.float32), "deep": rng.random((8, 5, 3), np.float32)}
    for name in ("pairs", "taste"):
        batch[f"{name}/ids"] = rng.integers(5, size=(8, 3), dtype=np.int32)
        batch[f"{name}/weights"] = rng.random((8, 3), np.float32)
        batch[f"{name}/codes"] = rng.integers(7, size=(8, 5), dtype=np.int32)
    batch |= {"label_weights": np.ones((8, 2), np.float32), "logq_correction": np.zeros((8, 5), np.float32)}
    trainer = Trainer(network, weights, Recipe(sampled_softmax, RECIPE.wide, RECIPE.deep), seed=0)
    losses = [trainer.step(batch) for _ in range(20)]
    assert losses[-1] < losses[0]
    np.testing.assert_allclose(network.logits(np, trainer.weights(), batch), trainer.logits(batch), atol=1e-5)


def test_the_ranking_loss_is_a_weighted_softmax_of_each_target_against_the_negatives():
    logits = np.log(np.array([2, 1, 3, 5, 99], np.float32))
    batch = {
        "label_weights": np.array([[1, 0.5]], np.float32),
        "logq_correction": np.array([[0, 0, 0, 0, -1e9]], np.float32),
    }
    assert float(sampled_softmax(keras.ops, logits[:, None], batch)) == pytest.approx(
        -math.log(2 / 10) - 0.5 * math.log(1 / 9)
    )


def test_a_repeated_row_gets_one_update_with_its_summed_gradient():
    network = Network(0, 0, (Lookup("value", "wide", 2, 1),), ())
    trainer = trainer_of(network, Recipe(logistic, Adagrad(1.0), Adagrad(1.0)))
    loss = trainer.step({"labels": np.ones(4, np.float32), "value/ids": np.zeros((4, 1), np.int32)})
    assert loss == pytest.approx(4 * math.log(2))
    assert trainer.weights()["value"][:, 0] == pytest.approx([2 / math.sqrt(4.1), 0])


def test_stacked_batches_train_exactly_as_single_ones_do(monkeypatch):
    batches = [clicks(step) for step in range(42)] + [{name: v[:7] for name, v in clicks(42).items()}]
    arguments = (lambda epoch: batches, lambda: [clicks(99)], Schedule(2, len(batches), None), silent)
    stacking, single = trainer_of(CLICKS), trainer_of(CLICKS)
    stacking.step = single.step_through = None
    stacked = fit(stacking, *arguments)
    monkeypatch.setattr("recsys.model.loop.STACKED_BYTES", 0)
    apart = fit(single, *arguments)
    assert stacked.curve == apart.curve and stacking.steps == 86
    np.testing.assert_equal(stacked.weights, apart.weights)


def test_dropout_zeroes_its_share_of_the_units_and_keeps_their_mean():
    masks = [
        trainer_of(CLICKS)._dropout(step)(np.ones((201, 499), np.float32), 0.3).numpy() for step in (1.0, 2.0)
    ]
    assert np.unique(masks) == pytest.approx([0, 1 / 0.7])
    assert np.mean(masks[0] == 0) == pytest.approx(0.3, abs=0.005)
    assert np.mean((masks[0] == 0) & (masks[1] == 0)) == pytest.approx(0.09, abs=0.005)


def test_training_stops_early_and_keeps_the_best_epoch():
    trainer, opposite = trainer_of(CLICKS), clicks(0, flipped=True)
    fitted = fit(trainer, epoch_of, lambda: [opposite], Schedule(epochs=20, steps=5, patience=2), silent)
    assert (fitted.best_epoch, len(fitted.curve)) == (1, 3)
    logits = CLICKS.logits(np, fitted.weights, opposite)[:, 0]
    kept = np.mean(np.logaddexp(0, logits) - opposite["labels"] * logits)
    assert kept == pytest.approx(fitted.curve[0]["validation_loss"], abs=1e-5)

    fitted = fit(trainer, epoch_of, lambda: [opposite], Schedule(20, 5, patience=None, last=4), silent)
    assert (fitted.best_epoch, len(fitted.curve)) == (4, 4)


def test_without_validation_there_is_no_validation_loss_and_the_last_epoch_is_kept():
    fitted = fit(trainer_of(CLICKS), epoch_of, list, Schedule(epochs=3, steps=5), silent)
    assert fitted.best_epoch == 3 and all(math.isnan(epoch["validation_loss"]) for epoch in fitted.curve)


def test_a_loss_that_is_not_finite_is_diagnosed():
    broken = clicks(0) | {"wide": np.full((32, 1), np.inf, np.float32)}
    with pytest.raises(RecsysError, match=r"epoch 1 .* the input 'wide'"):
        fit(trainer_of(CLICKS), lambda epoch: [broken], list, Schedule(2, 1), silent)
    reckless = trainer_of(CLICKS, Recipe(logistic, RECIPE.wide, Adam(1e30)))
    with pytest.raises(RecsysError, match="Lower the learning rate"):
        fit(reckless, epoch_of, list, Schedule(2, 5), silent)


def test_a_training_that_resumes_ends_exactly_where_an_unbroken_one_does(tmp_path):
    checkpoint = Checkpoint(tmp_path / "state.npz", Cluster())
    arguments = (epoch_of, lambda: [clicks(0)], Schedule(3, 5))

    def interrupt(progress):
        if progress.fraction > 0.5:
            raise KeyboardInterrupt

    whole = fit(trainer_of(CLICKS), *arguments, silent)
    with pytest.raises(KeyboardInterrupt):
        fit(trainer_of(CLICKS), *arguments, interrupt, checkpoint)
    resumed = fit(trainer_of(CLICKS), *arguments, silent, checkpoint)
    assert (resumed.resumed_at, resumed.curve) == (8, whole.curve)
    np.testing.assert_equal(resumed.weights, whole.weights)

    checkpoint.path.write_bytes(checkpoint.path.read_bytes()[:500])
    assert checkpoint.load() is None


@pytest.mark.parametrize(
    "config",
    [
        "{not json",
        '{"cluster": {"worker": []}}',
        '{"cluster": {"worker": [], "ps": []}, "task": {"type": "worker", "index": 0}}',
        '{"cluster": {"worker": []}, "task": {"type": "worker", "index": 3}}',
    ],
)
def test_a_wrong_tf_config_gets_an_example(monkeypatch, config):
    monkeypatch.setenv("TF_CONFIG", config)
    with pytest.raises(RecsysError, match=r"Cannot use TF_CONFIG.*should look like"):
        find_cluster.__wrapped__()
