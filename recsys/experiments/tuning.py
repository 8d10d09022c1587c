"""A search for better settings on a validation split. Only its winner is measured on the test split.

It is saved after each trial, under the data's name and the given settings, so the same call resumes it.
"""

import dataclasses
import math
import time
from pathlib import Path
from typing import Any

from recsys.errors import RecsysError
from recsys.experiments.compare import Comparison
from recsys.experiments.search import Search, Settings, Space
from recsys.experiments.study import Trial, Tuning, digest, read_study, saved_studies, study_file, write_study
from recsys.progress import Progress, Reporter, silent, within
from recsys.runs import store
from recsys.task import DEFAULT_TASK, MAX_TRIALS, TRIALS, TaskName, get_task
from recsys.text import counted

READING, FINAL = 0.05, 0.15  # shares of the progress bar


def tune(
    task: TaskName | None = None,
    data: Any = None,
    *,
    trials: int = TRIALS,
    start: str | None = None,
    restart: bool = False,
    name: str | None = None,
    replace: bool = False,
    activate: bool = True,
    report: Reporter = silent,
    **options: Any,
) -> Tuning:
    """Search settings and feature sets until there are `trials` trials, then train and save the winner.

    `data` and `options` are those of the task's training function, and a setting that is given is held fixed.
    The first trial has the defaults or, with `start`, that run's settings. That run also gives the default
    task and data, but never weights. The same call resumes a search, unless it has `restart`. The winner is
    activated unless it is worse on the test split.
    """
    if type(trials) is not int or not 1 <= trials <= MAX_TRIALS:
        raise RecsysError(f"Cannot make {trials!r} trials. Give from 1 to {MAX_TRIALS:,}.", "trials")
    chosen = get_task(task or (store.read_record(start).task if start else DEFAULT_TASK))
    base = chosen.run_class.load(start) if start else None
    config, start_id = chosen.config_class, base.record.id if base else ""
    options = {key: value for key, value in options.items() if value is not None}
    given = {key: options.pop(key) for key in list(options) if key in config.model_fields}
    checked = config.of(**given)
    of_data = [*chosen.table_flags, *chosen.reading_flags, *["data_of"] * chosen.runs_hold_data]
    if unknown := [key for key in options if key not in of_data]:
        choices = ", ".join([*of_data, *config.model_fields])
        raise RecsysError(f"tune() has no argument {unknown[0]!r}. Choose from: {choices}.", unknown[0])
    store.claim_name(name, chosen.name, replace)

    key = [chosen.name, start_id, {each: getattr(checked, each) for each in sorted(given)}]
    with (
        chosen.search(data, base, given, within(report, 0.0, READING), **options) as search,
        study_file([*key, search.source]) as path,
    ):
        space = Space.of(search, config, given)
        study = Tuning(
            chosen.headline,
            f"the settings of run {base.name!r}" if base else "the defaults",
            search.fingerprint,
            digest([space.start, space.ladders, [each.name for each in space.sets]]),
            start_id,
            trials,
            notices=list(search.notices),
        )
        study = _resumed(study, None if restart else read_study(path), search.source)
        study = _explored(study, search, space, path, within(report, READING, 1 - FINAL))
        saving = {"name": name, "replace": replace, "activate": False}
        study = _concluded(study, _test(search, study, saving, within(report, 1 - FINAL, 1.0)), path)
    if activate and study.verdict != "worse":
        store.offer(study.name)
    return study


def _resumed(study: Tuning, earlier: Tuning | None, source: str) -> Tuning:
    """A new search with an earlier one's trials. Figures from other data could not be ranked with its own."""
    if not earlier:
        return study
    made = counted(len(earlier.trials), "trial")
    if (earlier.fingerprint, earlier.space) == (study.fingerprint, study.space):
        notices = [*study.notices, f"The search was resumed after {made}."]
        kept: dict[str, Any] = {name: getattr(earlier, name) for name in ("method", "trials", "tested")}
        return dataclasses.replace(study, notices=notices, **kept)
    what = f"data of {source}" if earlier.fingerprint != study.fingerprint else "feature sets or defaults"
    if not earlier.test:
        raise RecsysError(
            f"Cannot resume the search: the {what} have changed since its {made}. "
            "Restore them, or start over (--restart).",
            "data",
        )
    notice = f"The {what} have changed since the last search, so this is a new one."
    return dataclasses.replace(study, notices=[*study.notices, notice])


def _explored(study: Tuning, search: Search, space: Space, path: Path, report: Reporter) -> Tuning:
    while (done := len(study.trials)) < (budget := study.budget):
        tried = [(trial.settings, trial.value or 0.0) for trial in study.trials]
        if not (settings := space.propose(tried) if tried else space.start):
            notice = "The search stopped early, as it found no untried settings near the best."
            return dataclasses.replace(study, notices=[*study.notices, notice])
        stage = f"Trial {done + 1} of {budget}" + (f", best so far {study.best.value:.4f}" if done else "")
        steps = _staged(within(report, done / budget, (done + 1) / budget), stage)
        study = _with_trial(study, search, settings, space.changes(settings), steps)
        write_study(path, study)
    return study


def _with_trial(
    study: Tuning, search: Search, settings: Settings, changes: dict[str, Any], report: Reporter
) -> Tuning:
    """Settings that fail, as by diverging, are a result too. Only the first trial must succeed."""
    started = time.perf_counter()
    try:
        value, method = search.validate(settings, report)
        if math.isnan(value):
            raise RecsysError("The validation split is too small to measure on. Tune on more data.", "data")
        trial = Trial(settings, changes, value, time.perf_counter() - started)
    except RecsysError as error:
        if not study.trials:
            raise
        trial, method = (
            Trial(settings, changes, None, time.perf_counter() - started, str(error)),
            study.method,
        )
    return dataclasses.replace(study, method=method, trials=(*study.trials, trial))


def _test(search: Search, study: Tuning, saving: dict[str, Any], report: Reporter) -> Comparison:
    """The winner, saved as a run, against the first trial's settings."""
    first = None
    if study.best.changes:
        steps = _staged(within(report, 0.0, 0.5), f"Training {study.first}")
        first = search.train(search.start, steps, save=False)
    steps = _staged(within(report, 0.5, 1.0), "Training the winner")
    winner = search.train(study.best.settings, steps, **saving)
    return search.compare(first or winner, winner)


def _concluded(study: Tuning, tested: Comparison, path: Path) -> Tuning:
    study = dataclasses.replace(
        study,
        tested=tuple(sorted({*study.tested, study.best_number})),
        name=tested.b.name,
        run_id=tested.b.record.id,
        test=tested.headline,
        paired=f"{tested.size:,} {tested.paired_over}{tested.on_horizon}",
    )
    write_study(path, study)
    looks = sum(len(each.tested) for each in saved_studies() if each.fingerprint == study.fingerprint)
    if looks > 1:
        study.notices.append(
            f"Searches have now measured {looks} winners on this test split. "
            "Choosing among them by that figure would flatter it."
        )
        write_study(path, study)
    return study


def _staged(report: Reporter, stage: str) -> Reporter:
    return lambda progress: report(Progress(stage, progress.fraction))
