"""The app's words for settings and feature sets, which commands and stored runs know by code names."""

import re
from collections.abc import Collection, Sequence

from recsys.config import DeclaredSet
from recsys.movies.task import MOVIES
from recsys.task import TaskName, get_task

SETTING_LABELS = {"l1": "L1 strength"}
SETTING_IN_MESSAGE = re.compile(r"(?<=Cannot use )\w+(?= = )")
SET_IN_MESSAGE = re.compile(r"(?<=[Tt]he feature set )\w+(?:, \w+)*(?= (?:is|has|needs) )")


def setting_label(name: str) -> str:
    """Such as "Learning rate"."""
    return SETTING_LABELS.get(name, name.replace("_", " ").capitalize())


def set_label(task: TaskName, name: str) -> str:
    """A feature set's label. A set that was made from the data's fields is named after them."""
    spelled_out = re.sub("[._]", " ", name.replace("_x_", " × ")).capitalize()
    return next((each.label for each in get_task(task).feature_sets() if each.name == name), spelled_out)


def left_out(sets: Sequence[DeclaredSet], off: Collection[str]) -> list[str]:
    """The labels of the sets that are off, with "the deep side" for all of a side's."""
    left = {each.side for each in sets if each.name not in off}
    gone = dict.fromkeys(f"the {each.side} side" for each in sets if each.side not in left)
    return [*gone, *(each.label for each in sets if each.name in off and each.side in left)]


def compared_label(task: TaskName, setting: str) -> str:
    """The label of a row of `Comparison.settings`, which is a setting or "SIDE set NAME"."""
    side, is_set, name = setting.partition(" set ")
    return f"{set_label(task, name)} ({side})" if is_set else setting_label(setting)


def with_labels(message: str) -> str:
    """A message with labels for the setting and the movie feature sets that it names."""

    def sets(found: re.Match[str]) -> str:
        return ", ".join(f"“{set_label(MOVIES.name, name)}”" for name in found[0].split(", "))

    return SET_IN_MESSAGE.sub(sets, SETTING_IN_MESSAGE.sub(lambda found: setting_label(found[0]), message))
