"""An ablation's result, kept as a small file in `ablations/` under the id of the run that it is about.

The id survives a rename and changes when a run is replaced, so a result is never shown for another model.
"""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from recsys.experiments.compare import HEADLINE, METRIC_LABELS, UNIT
from recsys.files import explained, replacing
from recsys.runs import store
from recsys.runs.archive import RunRecord
from recsys.text import to_json
from recsys.workspace import home

FIGURES = ["value", "difference", "low", "high"]
COLUMNS = ["variant", "label", "side", "left_out", "wide", "deep", *FIGURES, "verdict"]


@dataclass(frozen=True, eq=False)
class Ablation:
    """`variants` has COLUMNS, and the whole model first.

    `wide` and `deep` are the sets that a variant kept. `difference`, its interval and the verdict are the
    variant's against the whole model, paired over `size` users or rows: "worse" means that what was taken
    out helps.
    """

    record: RunRecord
    variants: pd.DataFrame
    size: int
    seconds: float
    notices: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.record.name

    @property
    def metric(self) -> str:
        return HEADLINE[self.record.task]

    @property
    def table(self) -> pd.DataFrame:
        """variant, the metric, difference, low, high and verdict."""
        return self.variants[["variant", *FIGURES, "verdict"]].rename(columns={"value": self.metric})

    @property
    def summary(self) -> str:
        """What the table says, as plain text."""
        verdicts = self.variants["verdict"].value_counts()
        counts = ", ".join(
            f"{verdicts.get(verdict, 0)} {verdict}" for verdict in ("worse", "better", "not distinguishable")
        )
        return " ".join(
            [
                f"{len(self.variants) - 1} variants of run {self.name!r} against the whole model, by "
                f"{METRIC_LABELS[self.metric]} paired over {self.size:,} {UNIT[self.record.task]}: {counts}.",
                *self.notices,
            ]
        )

    def as_dict(self) -> dict[str, Any]:
        return {
            "run": self.name,
            "metric": self.metric,
            "summary": self.summary,
            "paired": self.size,
            "seconds": self.seconds,
            "notices": list(self.notices),
            "variants": self.variants.to_dict("records"),
        }


def save_ablation(ablation: Ablation) -> None:
    """Keep a result, whole or not at all, and drop those of deleted runs and killed writers."""
    path = _path(ablation.record)
    with explained(f"save the ablation in {path.parent}"):
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.parent / ".lock"):
            with replacing(path) as file:
                file.write(to_json(ablation.as_dict()).encode())
            for other in set(path.parent.glob("*.json*")) - set(map(_path, store.list_runs())):
                other.unlink()


def saved_ablation(record: RunRecord) -> Ablation | None:
    """A run's last finished ablation. None if it has none, or if the file is damaged."""
    try:
        saved = json.loads(_path(record).read_bytes())
        variants = pd.DataFrame(saved["variants"])[COLUMNS].astype(dict.fromkeys(FIGURES, float))
        return Ablation(
            record, variants, int(saved["paired"]), float(saved["seconds"]), tuple(saved["notices"])
        )
    except (OSError, ValueError, LookupError, TypeError):
        return None


def _path(record: RunRecord) -> Path:
    # A run's file may come from someone else, so its id is not trusted to be a file name.
    return home() / "ablations" / f"{hashlib.sha256(record.id.encode()).hexdigest()[:16]}.json"
