"""What a task provides for tuning, the settings that may vary, and how Optuna chooses the next trial."""

import random
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from recsys.config import DeclaredSet, RunConfig
from recsys.errors import RecsysError
from recsys.experiments.compare import Comparison, compare
from recsys.progress import Reporter
from recsys.runs.record import SIDES
from recsys.runs.run import Run

Settings = dict[str, Any]  # fields of a task's config, as JSON

RATES, SIZES = (0.25, 0.5, 1, 2, 4), (0.5, 1, 2)
# The multiples of its starting value that each setting may take. None of them changes a feature.
MULTIPLES = {
    "learning_rate": RATES,
    "wide_rate": RATES,
    "l1": RATES,
    "epochs": (0.5, 1, 1.5, 2),
    "batch_size": SIZES,
    "layers": SIZES,
    "embedding_width": SIZES,
}
ONLY_FOR = {"wide_rate": "wide", "l1": "wide", "layers": "deep", "embedding_width": "deep"}
MOVES = 2  # settings and sets in which a trial may differ from the best so far
PROPOSALS = 100  # in a row that are no use, after which the space counts as exhausted


class Validation(NamedTuple):
    """A trial's figure, where more is better, and a phrase that says what it is and what it was taken on."""

    value: float
    method: str


class Search(ABC):
    """One dataset, split and counted once, on which settings can be tried.

    `start` holds every setting of the first trial, and `sets` the feature sets that may be switched.
    `source` is the data's name, and `fingerprint` changes with anything in it that a trial reads.
    """

    start: Settings
    sets: Sequence[DeclaredSet]
    source: str
    fingerprint: str
    notices: Sequence[str] = ()

    @abstractmethod
    def validate(self, settings: Settings, report: Reporter) -> Validation:
        """Train and measure a model without reading the test split."""

    @abstractmethod
    def train(self, settings: Settings, report: Reporter, **saving: Any) -> Run:
        """An ordinary run. `saving` are the training function's `name`, `replace`, `activate` and `save`."""

    def compare(self, a: Any, b: Any) -> Comparison:
        """Two runs from `train`, on rows that no trial has seen."""
        return compare(a, b)


@dataclass(frozen=True)
class Space:
    """The settings that differ between trials. To Optuna each is a step on its ladder, or a set's switch."""

    start: Settings
    ladders: Mapping[str, Sequence[Any]]
    sets: Sequence[DeclaredSet]

    @classmethod
    def of(cls, search: Search, config: type[RunConfig], fixed: Collection[str]) -> "Space":
        """All that may vary but the `fixed` settings and sides, and the settings of a side that stays off."""
        start, sets = search.start, [each for each in search.sets if each.side not in fixed]
        absent = {side for side in SIDES if side in fixed and start[side] == ["none"]}
        names = [name for name in MULTIPLES if name not in fixed and ONLY_FOR.get(name) not in absent]
        return cls(start, {name: _ladder(name, start[name], config) for name in names}, sets)

    def changes(self, settings: Settings) -> dict[str, Any]:
        """How some settings differ from the start. A set is under "SIDE set NAME", as "on" or "off"."""
        changed = {name: settings[name] for name in self.ladders if settings[name] != self.start[name]}
        return changed | {
            _switch(each): "on" if _is_on(each, settings) else "off"
            for each in self.sets
            if _is_on(each, settings) != _is_on(each, self.start)
        }

    def propose(self, tried: Sequence[tuple[Settings, float]]) -> Settings | None:
        """New settings, by a tree-structured Parzen estimator (Bergstra et al., 2011). None if none is left.

        A few of its proposed moves are made from the best trial: with many at once, a bad one hides the good.
        The result depends only on the trials and the seed, so a resumed search goes on as it would have.
        """
        import optuna

        distributions: dict[str, Any] = {
            name: optuna.distributions.IntDistribution(0, len(ladder) - 1)
            for name, ladder in self.ladders.items()
        }
        switch = optuna.distributions.CategoricalDistribution((False, True))
        distributions |= dict.fromkeys(map(_switch, self.sets), switch)
        seed = self.start["seed"] + len(tried)
        # There is no random start: half the sets would be off, and a small budget would go on poor models.
        sampler = optuna.samplers.TPESampler(n_startup_trials=1, multivariate=True, seed=seed)
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        optuna.logging.set_verbosity(verbosity)
        known = [self._steps(settings) for settings, _ in tried]
        study.add_trials(
            optuna.trial.create_trial(params=steps, distributions=distributions, value=value)
            for steps, (_, value) in zip(known, tried, strict=True)
        )
        best, rng = study.best_params, random.Random(seed)
        for _ in range(PROPOSALS):
            moves = [move for move in study.ask(distributions).params.items() if move not in best.items()]
            steps = best | dict(rng.sample(moves, min(len(moves), MOVES)))
            settings = self._settings(steps)
            if steps not in known and any(settings[side] != ["none"] for side in SIDES):
                return settings
        return None

    def _steps(self, settings: Settings) -> dict[str, int]:
        steps = {name: ladder.index(settings[name]) for name, ladder in self.ladders.items()}
        return steps | {_switch(each): _is_on(each, settings) for each in self.sets}

    def _settings(self, steps: Mapping[str, int]) -> Settings:
        settings = self.start | {name: ladder[steps[name]] for name, ladder in self.ladders.items()}
        for side in SIDES:
            own = {each.name: steps[_switch(each)] for each in self.sets if each.side == side}
            kept = [name for name in self.start[side] if name not in (*own, "none")]
            settings[side] = [*kept, *(name for name, on in own.items() if on)] or ["none"]
        return settings


def set_settings(sets: Collection[DeclaredSet]) -> Settings:
    """The settings `wide` and `deep` that choose exactly these sets."""
    return {side: [each.name for each in sets if each.side == side] or ["none"] for side in SIDES}


def _ladder(name: str, start: Any, config: type[RunConfig]) -> list[Any]:
    """The distinct multiples of a setting that the config allows, in order."""
    ladder = []
    for multiple in MULTIPLES[name]:
        if (value := start if multiple == 1 else _times(start, multiple)) not in ladder:
            with suppress(RecsysError):
                config.of(**{name: value})
                ladder.append(value)
    return ladder


def _times(value: Any, multiple: float) -> Any:
    if isinstance(value, Iterable):
        return [_times(each, multiple) for each in value]
    return round(value * multiple) if isinstance(value, int) else float(f"{value * multiple:.3g}")


def _switch(each: DeclaredSet) -> str:
    return f"{each.side} set {each.name}"


def _is_on(each: DeclaredSet, settings: Settings) -> bool:
    return each.name in settings[each.side]
