"""Which of a case's labels a name from a reviewer or a label file stands for."""

from collections.abc import Sequence

from memory_store.timeline import Timeline
from perception.errors import InputError
from perception.evidence import DETECTION, EVENT, PHASE, SEGMENTATION, TRIPLET
from perception.vocabulary import canonical, phrases, snake_case, title

MAX_NAME = 80
COMMON_TASKS = (PHASE, DETECTION, EVENT, TRIPLET, SEGMENTATION)
"""A reviewer can add to these even in a case that has no source for them."""


def label_for(timeline: Timeline, task: str, name: str) -> str:
    """The case's own label for it, as `hook` is for "L-hook", or else a new one."""
    known = [*timeline.labels.get(task, ()), *timeline.withheld.get(task, ())]
    if name in known:
        return name
    if task != TRIPLET:  # A case that waits for its analysis has no labels yet, and will get the vocabulary's.
        return _meant(canonical(name.replace(",", " ")), known if timeline.labels else [*phrases("synonyms")])
    parts = [label.split(",") for label in known]
    options = [[each[place] for each in parts if len(each) == 3] for place in range(3)]
    options[0] += timeline.labels.get(DETECTION, ())
    names = canonical(name).split(",")
    return ",".join(map(_meant, names, options)) if len(names) == 3 else ",".join(names)


def typed_label(timeline: Timeline, task: str, name: str) -> str:
    """`label_for`, for a name that may not be one."""
    if task not in (tasks := dict.fromkeys([*timeline.labels, *COMMON_TASKS, "step"])):
        raise InputError(f"There is no task {task[:80]!r}. This case can have: {', '.join(tasks)}.")
    if name in timeline.labels.get(task, ()):
        return name
    if len(name) > MAX_NAME or not (label := label_for(timeline, task, name)):
        raise InputError(f"A label needs a letter or a digit, and can have at most {MAX_NAME} characters.")
    if task == TRIPLET and [*map(bool, label.split(","))] != [True] * 3:
        raise InputError("An action is an instrument, a verb and a target, such as: hook, dissect, gallbladder.")
    return label


def words(label: str) -> str:
    return " ".join(title(part) for part in label.split(","))


def _meant(name: str, known: Sequence[str]) -> str:
    """A synonym of a label that the case lacks stays as it is, since a burn says more than an injury.

    One that only shortens that label, as "bleed" does, becomes it, so that either word finds it in a question.
    """
    if name in known:
        return name
    synonyms = phrases("synonyms") | phrases("verbs")
    letters = name.replace("_", "")
    fits = [
        label
        for label in dict.fromkeys([*known, *synonyms])
        if any(snake_case(each).replace("_", "") == letters for each in (title(label), *synonyms.get(label, ())))
    ]
    own = [label for label in fits if label in known]
    found = own or [label for label in fits if label.startswith(name) and "_" not in label]
    return found[0] if len(found) == 1 else name
