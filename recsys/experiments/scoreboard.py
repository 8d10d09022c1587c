"""Runs scored on one new file. Unlike a comparison, it needs no common training data.

Every run is scored on the same rows, none of which any of them has learned from, so each can be paired with
the first.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from recsys.experiments.compare import PHRASES, Difference, Verdict
from recsys.runs.record import Metrics


@dataclass(frozen=True, eq=False)
class Scoreboard:
    """`metrics` holds each run's figures by its name, and `differences` each later run's less the first's.

    The verdicts rest on `metric`. `paired` says what was paired, such as "600 users", and `method` what was
    scored. `notices` say what was left out, and why.
    """

    metrics: Mapping[str, Metrics]
    differences: Mapping[str, Mapping[str, Difference]]
    metric: str
    paired: str
    method: str
    notices: tuple[str, ...] = ()

    @property
    def verdicts(self) -> dict[str, Verdict]:
        """Each later run against the first."""
        return {name: gaps[self.metric].verdict for name, gaps in self.differences.items()}

    @property
    def summary(self) -> str:
        """What was scored, and then each verdict with its grounds, a line to each."""
        first = next(iter(self.metrics))
        verdicts = [
            f"Run {name!r} is {PHRASES[verdict]} {first!r}: "
            f"{self.differences[name][self.metric].describe(self.metric, self.paired)}."
            for name, verdict in self.verdicts.items()
        ]
        return "\n".join([self.method, *verdicts])

    @property
    def table(self) -> pd.DataFrame:
        """run, metric, value, low and high, for all that `as_dict` holds."""
        return pd.DataFrame(
            {"run": name, "metric": metric} | estimate
            for name, figures in self.as_dict().items()
            for metric, estimate in figures.items()
        )

    def as_dict(self) -> dict[str, Metrics]:
        """`metrics`, where a later run also has "M difference" for each metric M that is paired."""
        return {
            name: figures
            | {
                f"{metric} difference": {"value": gap.value, "low": gap.low, "high": gap.high}
                for metric, gap in self.differences.get(name, {}).items()
            }
            for name, figures in self.metrics.items()
        }
