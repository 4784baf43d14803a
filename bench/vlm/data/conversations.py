"""Stage 4: facts as single-turn and multi-turn conversations that vary in wording and in how much they say."""

import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import groupby
from random import Random

from bench.vlm.data import prompts
from bench.vlm.data.facts import Fact, facts
from bench.vlm.data.glossary import explain
from bench.vlm.data.scene import Scene

MAX_TURNS = 4
_STYLES = {"bare": 2, "sentence": 1, "explained": 2, "choice": 2}
"""How often each is drawn. A fact whose answer is not one term has no `choice`."""


@dataclass(frozen=True, slots=True)
class Turn:
    topic: str
    question: str
    answer: str
    explained: bool = False


@cache
def templates() -> dict[str, dict[str, list[str]]]:
    return tomllib.loads(files("bench.vlm.data").joinpath("templates.toml").read_text(encoding="utf-8"))


def fill(template: str, fact: Fact) -> str:
    return template.format(**fact.slots, answer=fact.answer, Answer=fact.answer[0].upper() + fact.answer[1:])


def options_for(fact: Fact, most: int, random: Random) -> list[str]:
    """The answer among wrong terms, shuffled."""
    others = [choice for choice in fact.choices if choice != fact.answer]
    options = [fact.answer, *random.sample(others, min(most - 1, len(others)))]
    return random.sample(options, len(options))


def conversations(scene: Scene, random: Random) -> Iterator[Sequence[Turn]]:
    """One single turn for each topic, and one dialogue that climbs from perception to reasoning."""
    known = facts(scene)
    for _, same in groupby(sorted(known, key=lambda fact: fact.topic), lambda fact: fact.topic):
        yield [_turn(random.choice(list(same)), scene, random)]
    if len(known) > 1:
        drawn = sorted(random.sample(range(len(known)), min(len(known), MAX_TURNS)))
        yield [_turn(known[index], scene, random) for index in drawn]


def _turn(fact: Fact, scene: Scene, random: Random) -> Turn:
    styles = {style: weight for style, weight in _STYLES.items() if style != "choice" or len(fact.choices) > 1}
    [style] = random.choices(list(styles), list(styles.values()))
    wordings = templates()[fact.topic]
    question = fill(random.choice(wordings["questions"]), fact) + prompts.form(fact.topic, scene.size)
    if style == "choice":
        options = options_for(fact, random.choice((4, 8)), random)
        answer = prompts.lettered(options)[options.index(fact.answer)]
        return Turn(fact.topic, question + prompts.choose(options), answer)
    if style == "bare":
        return Turn(fact.topic, f"{question} {prompts.BRIEFLY}", fact.answer)
    explanations = explain(fact.about)[:2] if style == "explained" else []
    answer = " ".join([fill(random.choice(wordings["answers"]), fact), *explanations])
    return Turn(fact.topic, question, answer, bool(explanations))
