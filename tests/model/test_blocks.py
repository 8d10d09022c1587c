import math
import sys

import numpy as np
import pytest

import features.deep
import recsys
from features.discovery import declared_in
from recsys.errors import RecsysError
from recsys.model import blocks
from recsys.model.backend import keras, tf
from recsys.model.blocks.cross_table import CrossTable
from recsys.model.blocks.embedding import Embedding
from recsys.model.blocks.lookup import Lookup
from recsys.model.losses import MASKED, bpr
from recsys.model.network import Network
from recsys.movies import inside

QUICK = {"points": 3, "epochs": 1, "wide": "liked_genres", "deep": "attended,movie_stats"}
BLOCK = """
from recsys.model.blocks import Table, Weight, small_normal


class Attention(Table):
    outputs = 2

    def weights(self):
        by_token = (None, f"{self.name}/tokens")
        return {
            self.name: Weight((self.rows, self.width), small_normal, (f"{self.name}/rows",)),
            f"{self.name}/queries": Weight((self.width, self.tokens), small_normal, by_token),
        }

    def forward(self, xp, weights, batch, rows):
        queries = self.embedded(xp, weights, batch, xp.transpose(weights[f"{self.name}/queries"]))
        match = queries @ xp.transpose(rows, (0, 2, 1))
        attention = xp.exp(match) * batch[f"{self.name}/weights"][:, None]
        total = xp.sum(attention, axis=2)
        return xp.reshape(xp.stack([xp.sum(attention * match, axis=2) / (total + 1), total], axis=2), (-1, 2))


BLOCK = Attention
"""
SET = """
from features.profiles import liked_movie_bag
from features.sets import Cross, FeatureSet

CROSS = Cross("attention", "movie", "movie", liked_movie_bag, sparse=True, block="toy_attention")
SET = FeatureSet("attended", "deep", "Attention", "Attention over the history.", crosses=(CROSS,))
"""


@pytest.fixture
def toy_files(tmp_path, monkeypatch):
    for package, name, source in ((blocks, "toy_attention", BLOCK), (features.deep, "attended", SET)):
        (tmp_path / name).mkdir()
        (tmp_path / name / f"{name}.py").write_text(source)
        monkeypatch.setattr(package, "__path__", [*package.__path__, str(tmp_path / name)])
    declared_in.cache_clear()
    yield
    declared_in.cache_clear()
    for module in ("recsys.model.blocks.toy_attention", "features.deep.attended"):
        sys.modules.pop(module, None)


def test_a_new_block_is_one_file_and_trains_loads_explains_and_exports(toy_files, movie_data, tmp_path):
    trained = recsys.train_movielens(movie_data, name="toy", **QUICK)
    run = recsys.load_run("toy")
    user, weights = run.users[0], run.ranker.model.weights
    listed = run.recommend(user, explain=True)
    assert listed["score"].tolist() == trained.recommend(user)["score"].tolist()
    assert [sum(parts.values()) for parts in listed["parts"]] == pytest.approx(listed["score"], abs=1e-4)
    assert any(parts["attended"] for parts in listed["parts"])
    assert run.recommend(user, off=["attended"])["score"].tolist() != listed["score"].tolist()
    assert set(inside.crosses(run.ranker)["cross"]) == {"liked_genre_x_genre"}

    recsys.export("toy", tmp_path / "model")
    exported = tf.saved_model.load(str(tmp_path / "model"))
    scores = exported.signatures["serving_default"](**run.feature_arrays(user, listed["movieId"]))["score"]
    assert scores.numpy() == pytest.approx(listed["score"], abs=1e-4)

    # Another seed would start far from these weights, and training must move them.
    warm = recsys.train_movielens(movie_data, warm_start="toy", seed=1).ranker.model.weights
    for name in ("attention", "attention/queries"):
        assert 0 < np.abs(warm[name] - weights[name]).mean() < 0.01


def test_an_unknown_block_is_named_with_the_choices():
    with pytest.raises(RecsysError, match=r"no block 'mlp'.*cross_table, embedding, .*lookup"):
        blocks.table_named("mlp")


@pytest.mark.parametrize("xp", [np, keras.ops], ids=["numpy", "keras"])
def test_heads_share_the_hidden_layers_and_a_table_feeds_those_it_is_told_to(xp):
    network = Network(1, 1, (Lookup("value", "wide", 2, 1, feeds=(0, 2)),), (1,), heads=3)
    weights = {"wide/kernel": [[1, 2, 3]], "wide/bias": [0, 0, 0.5], "value": [[10], [20]]}
    weights |= {
        "deep/0/kernel": [[2]],
        "deep/0/bias": [0],
        "deep/1/kernel": [[100, 200, 300]],
        "deep/1/bias": [0] * 3,
    }
    weights = {name: np.array(values, np.float32) for name, values in weights.items()}
    fresh = network.initial_weights(np.random.default_rng(0))
    assert {name: w.shape for name, w in fresh.items()} == {name: w.shape for name, w in weights.items()}
    batch = {
        "wide": np.float32([[1], [2]]),
        "deep": np.float32([[1], [-1]]),
        "value/ids": np.int32([[0], [1]]),
    }
    assert np.array(network.logits(xp, weights, batch)).tolist() == [[211, 402, 613.5], [22, 4, 26.5]]

    bare = Network(0, 0, network.tables, (), heads=3)
    assert np.array(bare.logits(xp, weights, batch)).tolist() == [[10, 0, 10.5], [20, 0, 20.5]]


def test_a_warm_start_matches_by_name_and_otherwise_by_position():
    table, old = CrossTable("x", "wide", 3, 1, tokens=2), {"x": np.float32([[1, 2], [3, 4]])}
    weights = {"x": np.zeros((3, 2))}
    table.warm_start(weights, {"x/rows": "bca", "x/tokens": "qr"}, old, {"x/rows": "ab", "x/tokens": "pq"})
    assert weights["x"].tolist() == [[4, 0], [0, 0], [2, 0]]
    table.warm_start(weights, {}, old, {})
    assert weights["x"].tolist() == [[1, 2], [3, 4], [2, 0]]


def test_a_network_is_stored_with_its_blocks():
    network = Network(
        1, 2, (Lookup("a", "wide", 3, 1, feeds=(1,)), Embedding("b", "deep", 3, 4)), (8,), heads=2
    )
    assert Network.from_dict(network.as_dict()) == network


def test_bpr_weighs_each_pair_by_how_rarely_its_negative_is_drawn():
    logits = np.log(np.float32([[2], [2], [6], [99]] * 2))
    corrections = np.float32([[0, math.log(3), 0, MASKED], [0, MASKED, MASKED, MASKED]])
    batch = {"label_weights": np.float32([[0.5], [1]]), "logq_correction": corrections}
    expected = -0.5 * (3 / 4 * math.log(2 / 4) + 1 / 4 * math.log(2 / 8))
    assert float(bpr(keras.ops, logits, batch)) == pytest.approx(expected)


def test_the_loss_is_a_setting(movie_data, movie_run):
    run = recsys.train_movielens(movie_data, loss="bpr", points=10, save=False)
    assert run.metrics["ndcg@10"]["low"] > run.baselines["popularity"]["ndcg@10"]["high"]
    assert run.record.details.curve[0]["train_loss"] < movie_run.record.details.curve[0]["train_loss"] / 2
    with pytest.raises(RecsysError, match=r"loss = 'hinge'.*'softmax' or 'bpr'"):
        recsys.train_movielens(movie_data, loss="hinge")
