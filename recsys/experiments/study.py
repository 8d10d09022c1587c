"""The trials and the outcome of a search for settings, and its file in the workspace's `tuning/`."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout

from recsys.errors import RecsysError
from recsys.experiments.compare import PHRASES, Difference, Verdict, as_text
from recsys.experiments.search import Settings
from recsys.files import explained, replacing
from recsys.runs import store
from recsys.runs.record import RunRecord
from recsys.task import metric_label
from recsys.text import counted, to_json
from recsys.workspace import home


@dataclass(frozen=True)
class Trial:
    """`changes` are from the first trial. `value` is the validation figure, or None after an `error`."""

    settings: Settings
    changes: dict[str, Any]
    value: float | None
    seconds: float
    error: str = ""

    def description(self, label: Callable[[str], str] = str) -> str:
        """Its changes, each setting under its `label`, and any error."""
        changes = "; ".join(f"{label(name)} {as_text(v)}" for name, v in self.changes.items()) or "none"
        return f"{changes}. {self.error}" if self.error else changes


@dataclass(frozen=True)
class Tuning:
    """A search for settings, finished or not. `first` names its first trial, such as "the defaults".

    Once it is finished, `name` is the winner's run, and `test` holds its `metric` (b) beside the first
    trial's (a), on the test split.
    """

    metric: str
    first: str
    fingerprint: str  # of the data
    space: str  # a digest of the first trial's settings and of all that may vary
    start_id: str = ""  # of the run that gave the first trial's settings, if any
    budget: int = 0
    method: str = ""  # what the trials' figures are
    trials: tuple[Trial, ...] = ()
    tested: tuple[int, ...] = ()  # the numbers of the trials that have been measured on the test split
    name: str = ""
    run_id: str = ""
    test: Difference | None = None
    paired: str = ""  # such as "600 users"
    notices: list[str] = field(default_factory=list)

    @property
    def best(self) -> Trial:
        """The trial with the highest validation figure. Of equals, the earliest."""
        return max((trial for trial in self.trials if trial.value is not None), key=lambda t: t.value or 0.0)

    @property
    def best_number(self) -> int:
        return self.trials.index(self.best) + 1

    @property
    def verdict(self) -> Verdict | None:
        """On the winner against the first trial, on the test split. None until the search has finished."""
        return self.test.verdict if self.test else None

    @property
    def table(self) -> pd.DataFrame:
        """trial (from 1), validation (NaN if it failed), and its changes as text."""
        return pd.DataFrame(
            {"trial": number, "validation": trial.value, "changes": trial.description()}
            for number, trial in enumerate(self.trials, 1)
        )

    @property
    def summary(self) -> str:
        """What won and how it did on the test split, as plain text."""
        if not self.test:
            return f"The search has made {len(self.trials)} of {counted(self.budget, 'trial')}."
        trials = counted(len(self.trials), "trial")
        if not self.best.changes:
            return (
                f"Nothing beat {self.first} in {trials}. Run {self.name!r} has them, and on the test split "
                f"its {metric_label(self.metric)} is {self.test.b:.4f}, over {self.paired}."
            )
        return (
            f"Trial {self.best_number} was the best of {trials}, and is saved as run {self.name!r}. On the "
            f"test split it is {PHRASES[self.test.verdict]} {self.first}: "
            f"{self.test.describe(self.metric, self.paired)}."
        )

    def as_dict(self) -> dict[str, Any]:
        return {
            "run": self.name,
            "verdict": self.verdict,
            "summary": self.summary,
            "metric": self.metric,
            "test": self.test and self.test.as_row(),
            "settings": self.best.settings,
            "changes": self.best.changes,
            "method": self.method,
            "trials": [asdict(trial) for trial in self.trials],
            "notices": self.notices,
        }


def digest(value: object) -> str:
    return hashlib.sha256(to_json(value).encode()).hexdigest()[:16]


@contextmanager
def study_file(key: object) -> Iterator[Path]:
    """The file of the search with that key, which no other search may write until the block ends."""
    path = home() / "tuning" / f"{digest(key)}.json"
    with ExitStack() as held:
        with explained(f"keep the search in {path.parent}"):
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                held.enter_context(FileLock(path.with_suffix(".lock"), blocking=False))
            except Timeout:
                raise RecsysError("This search is already running. Wait for it to end, or stop it.") from None
        yield path


def write_study(path: Path, study: Tuning) -> None:
    with explained(f"keep the search in {path.parent}"), replacing(path) as file:
        file.write(json.dumps(asdict(study)).encode())


def read_study(path: Path) -> Tuning | None:
    """None if there is no such file, or if it is damaged."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        saved = json.loads(path.read_bytes())
        saved["trials"] = tuple(Trial(**each) for each in saved["trials"])
        saved |= {"tested": tuple(saved["tested"]), "test": saved["test"] and Difference(**saved["test"])}
        return Tuning(**saved)
    return None


def saved_studies() -> list[Tuning]:
    """Every search in the workspace, the latest first."""
    paths = sorted((home() / "tuning").glob("*.json"), key=lambda path: -path.stat().st_mtime)
    return [study for study in map(read_study, paths) if study]


def saved_tuning(record: RunRecord) -> Tuning | None:
    """The latest search that started from a run, or that the run won, under the winner's present name."""
    study = next((each for each in saved_studies() if record.id in (each.start_id, each.run_id)), None)
    names = {each.id: each.name for each in store.list_runs()}
    return study and replace(study, name=names.get(study.run_id, study.name))
