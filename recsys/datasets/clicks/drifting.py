"""Generated click logs whose clicks follow other things as the days pass."""

from typing import Literal

import numpy as np
import pandas as pd

Drift = Literal["none", "gradual", "sudden", "new adverts", "click rate"]

START = pd.Timestamp("2024-03-01")
ADVERTS, SITES = 200, 12
ADVERT_EFFECT, SITE_EFFECT, BID_EFFECT = 2.0, 0.6, 0.4
BASE_LOGIT = -1.5
MEMORY_DAYS = 12  # in gradual drift, an advert's appeal keeps 1/e of itself over this time
CAMPAIGN_DAYS = 6  # how long each of the new adverts runs
CHANGE_AT = 0.6  # of the days, in sudden drift
DAILY_FALL = 0.05  # of the log-odds, in a drifting click rate


def drifting_clicks(drift: Drift, rows: int, days: int, seed: int = 0) -> pd.DataFrame:
    """Rows in order of `timestamp`, with `advert`, `site`, `bid` and `label`."""
    rng = np.random.default_rng(seed)
    when = np.sort(rng.uniform(0, days, rows))
    day, advert, site = when.astype(int), rng.integers(ADVERTS, size=rows), rng.integers(SITES, size=rows)
    appeal = rng.normal(size=(days + 1, ADVERTS))  # by period, whose meaning depends on the drift
    period = np.zeros(rows, int)
    if drift == "gradual":
        kept, period = np.exp(-1 / MEMORY_DAYS), day
        for today in range(1, days):
            appeal[today] = kept * appeal[today - 1] + np.sqrt(1 - kept**2) * appeal[today]
    elif drift == "sudden":
        period = (when > CHANGE_AT * days).astype(int)
    elif drift == "new adverts":
        period = ((when + CAMPAIGN_DAYS * advert / ADVERTS) // CAMPAIGN_DAYS).astype(int)
    bid = rng.normal(size=rows)
    logits = BASE_LOGIT + ADVERT_EFFECT * appeal[period, advert] + BID_EFFECT * bid
    logits += SITE_EFFECT * rng.normal(size=SITES)[site] - DAILY_FALL * (when - days / 2) * (
        drift == "click rate"
    )
    return pd.DataFrame(
        {
            "timestamp": START + pd.to_timedelta((when * 86_400).astype(int), "s"),
            "advert": np.char.add("a", (advert + ADVERTS * period * (drift == "new adverts")).astype(str)),
            "site": np.char.add("s", site.astype(str)),
            "bid": np.exp(bid).round(2),
            "label": (rng.random(rows) < 1 / (1 + np.exp(-logits))).astype(int),
        }
    )
