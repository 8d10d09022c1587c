"""`run.to_keras()`: the run's own scores and weights, in a model that Keras can summarise and train."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

import recsys


def size_of(network):
    return sum(block.size for block in network.blocks)


def test_a_movie_model_scores_a_batch_of_people_as_their_lists_do(movie_run):
    model = movie_run.to_keras()
    lists = [movie_run.recommend(1, n=7), movie_run.recommend(ratings={1: 5.0}, n=7)]
    each = [
        movie_run.keras_inputs(who, own["movieId"]) for who, own in zip((1, {1: 5.0}), lists, strict=True)
    ]
    batch = {name: np.concatenate([own[name] for own in each]) for name in each[0]}
    outputs = model.predict(batch, verbose=0)
    assert outputs["score"] == pytest.approx(np.stack([own["score"] for own in lists]), abs=1e-4)
    assert outputs["predicted_rating"][0] == pytest.approx(lists[0]["predicted_rating"].to_numpy(), abs=1e-4)

    network, lines = movie_run.ranker.model.network, []
    model.summary(print_fn=lambda text, **_: lines.append(text))
    assert model.count_params() == size_of(network)
    assert all(name in "".join(lines) for name in ("wide_liked_genre_x_genre ", "(CrossTable)", "relu_1"))
    relu = [layer.units for layer in model.layers if layer.name.startswith("relu")]
    assert relu == list(movie_run.config.layers)

    model.compile("adam", {"visit_logit": "mse"})
    losses = model.fit(batch, {"visit_logit": outputs["visit_logit"] + 1}, epochs=2, verbose=0).history[
        "loss"
    ]
    assert losses[1] < losses[0] == pytest.approx(1, abs=1e-3)
    assert movie_run.recommend(1, n=7).equals(lists[0])


def test_the_textbook_model_hands_its_embeddings_to_the_relu_layers(movie_data):
    directors = pd.DataFrame({"Directed by": [f"d{row % 140}" for row in range(len(movie_data.movies))]})
    data = dataclasses.replace(movie_data, movie_fields=directors)
    run = recsys.train_movielens(data, preset="paper", epochs=1, points=2, save=False)
    listed, model = run.recommend(1), run.to_keras()
    scores = model(run.keras_inputs(1, listed["movieId"]))["score"].numpy()[0]
    assert scores == pytest.approx(listed["score"].to_numpy(), abs=1e-4)
    assert {"HistoryEmbedding", "CandidateEmbedding"} <= {type(layer).__name__ for layer in model.layers}


def test_a_run_of_format_1_has_its_one_score(old_run):
    listed = old_run.recommend(old_run.users[0])
    outputs = old_run.to_keras()(old_run.keras_inputs(old_run.users[0], listed["movieId"]))
    assert outputs["score"].numpy()[0] == pytest.approx(listed["score"].to_numpy(), abs=1e-4)


def test_a_click_model_imputes_as_the_run_does_and_can_be_trained(click_run, click_file):
    rows = pd.read_csv(click_file, dtype=str).head(64)
    rows.loc[::3, rows.columns[14:]] = "never seen"
    model, inputs = click_run.to_keras(), click_run.keras_inputs(rows)
    expected = click_run.predict(rows, notify=lambda notice: None)
    assert model.predict(inputs, verbose=0)[:, 0] == pytest.approx(expected, abs=1e-5)
    assert model.count_params() == size_of(click_run.model.network)

    before = model.get_weights()
    model.compile("adam", "binary_crossentropy")
    model.fit(inputs, rows["label"].astype(int).to_numpy(), verbose=0)
    assert all((old != new).any() for old, new in zip(before, model.get_weights(), strict=True))


@pytest.mark.parametrize("off", ["wide", "deep"])
def test_one_side_alone(off, monkeypatch):
    monkeypatch.setattr("recsys.clicks.splits.ENOUGH", 10)
    rows = pd.DataFrame({"shop": list("abc") * 100, "label": [0, 1, 1, 0, 1, 0] * 50})
    run = recsys.train_criteo(rows, epochs=1, save=False, **{off: "none"})
    assert run.to_keras()(run.keras_inputs(rows)).numpy()[:, 0] == pytest.approx(run.predict(rows), abs=1e-5)
