"""The app's words for settings and feature sets, which commands and stored runs know by code names."""

import re
from collections.abc import Collection, Sequence

from recsys.config import DeclaredSet
from recsys.movies.task import MOVIES
from recsys.runs.record import RunRecord
from recsys.task import TaskName, get_task

SETTING_LABELS = {"l1": "L1 strength", "ease_movies": "Movies for EASE"}
SETTING_IN_MESSAGE = re.compile(r"(?<=Cannot use )\w+(?= = )")
SET_IN_MESSAGE = re.compile(r"(?<=[Tt]he feature set )\w+(?:, \w+)*(?= (?:is|has|needs) )")


def setting_label(name: str) -> str:
    """Such as "Learning rate"."""
    return SETTING_LABELS.get(name, name.replace("_", " ").capitalize())


def set_label(task: TaskName, name: str, *records: RunRecord) -> str:
    """A feature set's label. That of a field or a cross is known only to the `records` that have it."""
    labels = {each.name: each.label for each in get_task(task).feature_sets()}
    for record in records:
        labels = record.details.labels | labels
    return labels.get(name) or re.sub("[._]", " ", name.replace("_x_", " × ")).capitalize()


def left_out(sets: Sequence[DeclaredSet], off: Collection[str]) -> list[str]:
    """The labels of the sets that are off, with "the deep side" for all of a side's."""
    left = {each.side for each in sets if each.name not in off}
    gone = dict.fromkeys(f"the {each.side} side" for each in sets if each.side not in left)
    return [*gone, *(each.label for each in sets if each.name in off and each.side in left)]


def compared_label(task: TaskName, setting: str, *records: RunRecord) -> str:
    """The label of a setting, or of "SIDE set NAME" as comparisons and trials call a set."""
    side, is_set, name = setting.partition(" set ")
    return f"{set_label(task, name, *records)} ({side})" if is_set else setting_label(setting)


def with_labels(message: str) -> str:
    """A message with labels for the setting and the movie feature sets that it names."""

    def sets(found: re.Match[str]) -> str:
        return ", ".join(f"“{set_label(MOVIES.name, name)}”" for name in found[0].split(", "))

    return SET_IN_MESSAGE.sub(sets, SETTING_IN_MESSAGE.sub(lambda found: setting_label(found[0]), message))
