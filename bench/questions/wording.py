"""Puts a group of facts into words."""

from collections.abc import Iterator, Sequence
from random import Random

from bench.questions.fact import Fact, kinds
from bench.questions.question import Question, Scene

_STILL = ("in this image", "in this frame", "in this picture")
_MOMENT = ("right now", "at the moment", "at this point")
_WHOLE = ("", " in this operation", " in the whole video")
_RECENT = (" in the last {minutes} minutes", " over the past {minutes} minutes", " in the previous {minutes} minutes")
_BETWEEN = (" between {start} and {end}", " from {start} to {end}", " in the stretch from {start} to {end}")

_WITHOUT_ARTICLE = {"instrument": "instruments", **{x: x for x in ("fat", "blood", "connective tissue", "fluid")}}
_EVENTS = {
    "out of body": "out-of-body footage",
    "suction irrigation": "suction or irrigation",
    "adverse event": "adverse events",
}


def worded(group: Sequence[Fact], random: Random) -> Iterator[Question]:
    """The group's questions, still to be given their ids."""
    kind = kinds()[group[0].kind]
    wording, style = random.choice(kind.wordings), random.randrange(3)
    has_options = kind.type == "label"
    options = random.sample([str(fact.answer) for fact in group], len(group)) if has_options else None
    for fact in group:
        text = wording.format(**_names(fact.about), **_setting(fact.scene, style), options=_either(options or [""]))
        yield Question(
            **fact.scene.model_dump(),
            id="unnumbered",
            question=text[0].upper() + text[1:],
            options=options,
            type=kind.type,
            may_decline=kind.set == "unavailable",
            dimension=kind.dimension,
            set=kind.set,
            footage=fact.scene.media is not None,
            answer=fact.answer,
            tolerance=kind.tolerance(fact.answer),
            task=kind.task,
            kind=fact.kind,
            proof=fact.proof,
        )


def _names(about: dict[str, str]) -> dict[str, str]:
    names = {place: label.replace("_", " ").replace("calot", "Calot") for place, label in about.items()}
    names |= {f"the_{place}": _WITHOUT_ARTICLE.get(name, f"the {name}") for place, name in names.items()}
    if "label" in names:
        names["event"] = _EVENTS.get(names["label"], names["label"])
    subject = names.get("the_label") or names.get("the_instrument", "")
    is_plural = subject.endswith("s") and not subject.endswith(("us", "is", "ss"))
    return names | ({"is": "are", "was": "were", "does": "do"} if is_plural else {x: x for x in ("is", "was", "does")})


def _setting(scene: Scene, style: int) -> dict[str, str]:
    if scene.window is None:
        return {"here": (_MOMENT if scene.frame is None else _STILL)[style], "when": _WHOLE[style]}
    start, end = map(int, scene.window)
    phrase = (_BETWEEN if scene.at is None else _RECENT)[style]
    return {"when": phrase.format(start=clock(start), end=clock(end), minutes=(end - start) // 60)}


def clock(time: float) -> str:
    minutes, seconds = divmod(int(time), 60)
    return f"{minutes}:{seconds:02}" if minutes < 60 else f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def _either(options: Sequence[str]) -> str:
    *first, last = (option.replace("_", " ") for option in options)
    return f"{', '.join(first)} or {last}"
