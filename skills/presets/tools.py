"""The SurgEye paper's nine tools, and `measure`. Each only writes a query."""

from typing import Literal

from perception.evidence import DETECTION, EVENT, SEGMENTATION, TRIPLET
from skills.actions import INSTRUMENT, VERB, parse_action
from skills.constants import kind
from skills.errors import QueryError
from skills.lexicon import Lexicon
from skills.presets.arguments import EITHER, Nothing, Parts, Selection, Window, call
from skills.tree import quote

_MEASURES = {
    "duration": "duration({})",
    "first": "start({})",
    "last": "end({})",
    "episodes": "episodes({})",
    "share": "percent({})",
    "exists": "seen({})",
    "longest_stretch": "duration(longest_episode({}))",
    "mean_stretch": "mean_episode({})",
    "first_end": "end(episode({}, n=1))",
    "last_start": "start(episode({}, n=-1))",
}


class _Actions(Selection):
    what: Literal["actions", "verbs", "targets", "tools_that"]


class _Stage(Selection):
    what: Literal["phase", "step"]


class _History(Selection):
    what: Literal["phases", "steps"]


class _Measure(Selection):
    what: Literal[tuple(_MEASURES)]  # type: ignore[valid-type]


def instruments(lexicon: Lexicon, given: Selection) -> str:
    """List the instruments that are in view."""
    parts = parse_action(lexicon, given.of) or {}
    if TRIPLET in lexicon.labels and VERB in parts and INSTRUMENT not in parts and not given.of[0].endswith("ion"):
        # The instrument that clips is not every one in view meanwhile.
        return actions(lexicon, _Actions(what="tools_that", **given.model_dump()))
    return _listing("which", lexicon, given, DETECTION)


def anatomy(lexicon: Lexicon, given: Selection) -> str:
    """List the anatomical structures that are in view."""
    return _listing("which", lexicon, given, SEGMENTATION)


def actions(lexicon: Lexicon, given: _Actions) -> str:
    """List what instruments do: whole `actions`, or only their `verbs`, `targets` or the `tools_that` do them.
    `of` narrows them by any part, such as ['hook'] or ['clip', 'cystic_duct'].
    """
    parts = parse_action(lexicon, given.of) or {}
    if not parts and (given.what == "actions" or TRIPLET not in lexicon.labels):
        return _listing("which", lexicon, given, TRIPLET)
    if given.what == "tools_that" and not given.of:
        return _listing("which", lexicon, given, DETECTION)
    scope = Parts(lexicon, given.model_copy(update={"of": []}) if parts else given).scope(with_conditions=True)
    operator = {"actions": "actions_of", "verbs": "verb_of", "targets": "target_of", "tools_that": "tool_of"}
    return call(operator[given.what], *map(quote, parts.values()), *scope)


def events(lexicon: Lexicon, given: Selection) -> str:
    """List the key events that occur."""
    return _listing("which", lexicon, given, EVENT)


def stage(lexicon: Lexicon, given: _Stage) -> str:
    """Name the `phase` or `step` at a moment (now, by default), or the one in which most of a selection falls."""
    if given.model_dump(exclude_defaults=True).keys() == {"what"}:
        given = given.model_copy(update={"at": "now"})
    is_moment = "at" in Parts(lexicon, given, as_moment=True).limits
    return _listing("identify" if is_moment else "longest", lexicon, given, given.what, as_moment=True)


def current_state(lexicon: Lexicon, given: Window) -> str:
    """Describe everything that is going on at a moment (now, by default) or in a window."""
    return call("describe", *(Parts(lexicon, given).scope() or ["at=now"]))


def recent_context(lexicon: Lexicon, given: Nothing) -> str:
    """Describe what has just happened: the minute that leads up to now."""
    return 'describe(during=last("1 min"))'


def global_events(lexicon: Lexicon, given: Nothing) -> str:
    """Give every key event of the case, with how often and when it occurred."""
    return "describe(events)"


def phase_history(lexicon: Lexicon, given: _History) -> str:
    """List the `phases` or `steps` in order, with their start times; with `of`, those in which the labels occur."""
    task = given.what.removesuffix("s")
    if given.without and not given.of and not lexicon.match(given.without).is_kind:
        # The phases in which a label never appears, rather than those with a moment's pause.
        parts = Parts(lexicon, given.model_copy(update={"of": [given.without], "without": None}))
        return call("missing", call("which", given.what, *parts.scope()), *parts.scope(with_conditions=True))
    return _listing("which" if given.of or "at" in Parts(lexicon, given).limits else "sequence", lexicon, given, task)


def measure(lexicon: Lexicon, given: _Measure) -> str:
    """Measure when labels are present together: total `duration`, `first` start, `last` end, number of `episodes`,
    `share` of the time, whether it `exists` at all, its `longest_stretch` or `mean_stretch`, the end of its first
    episode (`first_end`) or the start of its last (`last_start`). With no label, the recording itself.
    """
    if not given.of and given.during and not given.without:
        given = given.model_copy(update={"of": [given.during], "during": given.during if given.at else None})
    parts = Parts(lexicon, given)
    if not parts.signal and given.what in ("exists", "episodes"):
        raise QueryError(f"`{given.what}` needs a label in `of`.")
    if given.what == "share" and "at" in parts.limits:  # An instant has no share of time, so it is the picture's.
        return call("area", parts.signal, *parts.scope())
    return _MEASURES[given.what].format(", ".join([parts.signal or "video", *parts.scope()]))


def _listing(operator: str, lexicon: Lexicon, given: Selection, task: str, *, as_moment: bool = False) -> str:
    every, names = kind(lexicon, task), Parts(lexicon, Window())
    labels, task = every.text, lexicon.kind(task).task
    if given.without and names.label(given.without) == labels:
        operator, given = "missing", given.model_copy(update={"without": None})
    for phrase in given.of:
        options = EITHER.split(phrase)
        if {names.task(option) for option in options} != {task}:
            continue
        if len(options) == 1:  # What is in view with the hook is not the hook.
            labels = call("others", *(names.label(other) for other in given.of if names.task(other) == task))
        else:  # In "hook or scissors", the alternatives narrow the list, and are no condition.
            labels = f"[{', '.join(map(names.label, options))}]"
            given = given.model_copy(update={"of": [other for other in given.of if other != phrase]})
    return call(operator, labels, *Parts(lexicon, given, as_moment=as_moment).scope(with_conditions=True))
