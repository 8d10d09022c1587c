"""Whether a run's own measurements show that something went wrong with it.

Each test sets the run beside a guess that needs no learning, given the run's own 95% intervals. A run
that is merely worse than another run, or than a baseline that learns, passes them all.
"""

import math
from collections.abc import Mapping

Figures = Mapping[str, Mapping[str, float]]

CHANCE_AUC = 0.5
# Three standard errors, in margins of a 95% interval. At one margin, 1 in 40 shuffled tables would pass.
THREE_SIGMA = 3 / 1.96
LIST_LENGTH = 10
NDCG, RECALL, POPULARITY = f"ndcg@{LIST_LENGTH}", f"recall@{LIST_LENGTH}", "popularity"
DIVERGED = "It diverged"


class SuspectRunWarning(UserWarning):
    """A run was saved that diverged, learned nothing or could not be measured."""


def unmeasured(metrics: Figures) -> str:
    """Why a run with missing figures is suspect, or ""."""
    missing = [name for name, of in metrics.items() if of["value"] is None or not math.isfinite(of["value"])]
    if not missing:
        return ""
    hint = "No held-out rating is a like: check the ratings' scale." if NDCG in missing else "Check the data."
    return f"It could not be measured: there is no figure for {', '.join(missing)}. {hint}"


def of_clicks(metrics: Figures, click_rate: float) -> str:
    """Why a click run is suspect, or "". Always guessing `click_rate` has its entropy as log loss."""
    auc, loss = metrics["auc"], metrics["log_loss"]
    constant = -sum(share * math.log(share) for share in (click_rate, 1 - click_rate))
    losses = f"its log loss is {_shown(loss)}, and a constant guess gets {constant:.3f}"
    if loss["low"] > constant:
        return f"{DIVERGED}: {losses}. Lower the learning rate."
    if auc["value"] - CHANCE_AUC <= THREE_SIGMA * (auc["value"] - auc["low"]):
        found = f"its AUC of {_shown(auc)} is within three standard errors of chance, {CHANCE_AUC}"
    elif loss["value"] >= constant:
        found = losses
    else:
        return ""
    return f"It shows no sign of learning: {found}. Check the label column, or add rows."


def of_movies(metrics: Figures, baselines: Mapping[str, Figures], movies: int, split: str | None) -> str:
    """Why a movie run is suspect, or "". `movies` is the size of the catalogue."""
    chance = min(LIST_LENGTH / movies, 1.0)
    if not metrics[RECALL]["low"] > chance:
        return (
            f"It shows no sign of learning: its recall is {_shown(metrics[RECALL])}, and random lists get "
            f"{chance:.3f}. Lower the learning rate, or add feature sets or ratings."
        )
    # If a baseline beats popularity, the ratings hold tastes and this model is merely weak. A split by time
    # measures mostly newcomers, for whom popularity is hard to beat on any data.
    popular = baselines[POPULARITY][NDCG]["value"]
    if split != "time" and not any(each[NDCG]["low"] > popular for each in (metrics, *baselines.values())):
        return (
            f"It shows no sign of learning tastes: its NDCG is {_shown(metrics[NDCG])}, the most rated "
            f"movies get {popular:.3f}, and no baseline beats them either. Check the user and movie "
            "columns, or add ratings."
        )
    return ""


def _shown(figure: Mapping[str, float]) -> str:
    return f"{figure['value']:.3f} ({figure['low']:.3f} to {figure['high']:.3f})"
