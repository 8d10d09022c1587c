import numpy as np
import pandas as pd
import pytest


def shop_table(rows, seed=0, shops="abcdef"):
    """A user's own table. Clicks follow the price, and a cross of shop and device."""
    rng = np.random.default_rng(seed)
    shop, device = rng.integers(len(shops), size=rows), rng.integers(4, size=rows)
    level = rng.normal(size=rows)
    logits = -1 - level + np.where((shop + device) % 2, 1.5, -1.5)
    return pd.DataFrame(
        {
            "view_id": seed * 10**6 + np.arange(rows),
            "price": np.where(rng.random(rows) < 0.05, np.nan, np.exp(3 + level).round(2)),
            "shop": np.array(list(shops))[shop],
            "device": np.array(["phone", "tablet", "tv", ""])[device],
            "Ad ID": rng.integers(100, 130, size=rows),
            "clicked": (rng.random(rows) < 1 / (1 + np.exp(-logits))).astype(int),
        }
    )


@pytest.fixture(scope="session")
def shops():
    return shop_table


@pytest.fixture(scope="session")
def shop_run():
    """Trained on `shop_table(4000)`, and not saved."""
    from recsys.clicks.training import train_criteo

    return train_criteo(shop_table(4000), label="clicked", save=False)


@pytest.fixture
def once(monkeypatch):
    """Train as on a large table, with one fit, and without the baselines."""
    monkeypatch.setattr("recsys.clicks.fitting.MAX_REFITTED", 0)
    monkeypatch.setattr("recsys.clicks.fitting.BASELINES", {})
    monkeypatch.setattr("recsys.clicks.splits.ENOUGH", 0)
