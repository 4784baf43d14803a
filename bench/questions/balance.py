"""Draws facts so that a question's text says nothing about its answer.

Facts come out in groups that share one wording and one list of options, with each option right exactly once. Whoever
sees only the text gives a whole group one answer, and so earns chance.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from random import Random

from bench.questions.fact import Fact, kinds

_MAX_OPTIONS = 4
_ATTEMPTS = 8
_BAND = 1.6
"""Measures this many times apart count as different answers."""


class Pool:
    """The facts of one kind from one dataset: at most `keep`, picked at random, for each subject and answer."""

    def __init__(self, keep: int, random: Random) -> None:
        self._keep, self._random = keep, random
        self._facts: dict[Hashable, dict[Hashable, list[Fact]]] = defaultdict(lambda: defaultdict(list))
        self._offered: Counter[Hashable] = Counter()

    def add(self, fact: Fact) -> None:
        window, answer = fact.scene.window, fact.answer
        span: object = window and window[1] - window[0]
        if kinds()[fact.kind].is_measured and isinstance(answer, int | float):
            span, answer = bool(window), math.floor(math.log(answer, _BAND))
        subject = (*fact.about.values(), span)
        kept = self._facts[subject][answer]
        self._offered[subject, answer] += 1
        if len(kept) < self._keep:
            kept.append(fact)
        elif (place := self._random.randrange(self._offered[subject, answer])) < self._keep:
            kept[place] = fact

    def groups(self) -> Iterator[list[Fact]]:
        """A group for each subject in turn, until none can be made. No fact is used twice."""
        subjects = list(self._facts.values())
        for facts in (facts for by_answer in subjects for facts in by_answer.values()):
            self._random.shuffle(facts)
        while subjects:
            self._random.shuffle(subjects)
            left = []
            for by_answer in subjects:
                if group := self._group(by_answer):
                    left.append(by_answer)
                    yield group
            subjects = left

    def _group(self, by_answer: dict[Hashable, list[Fact]]) -> list[Fact] | None:
        answers = [answer for answer, facts in by_answer.items() if facts]
        if not answers:
            return None
        # A measure is too fine to guess, so it may stand alone, as a whole operation's must.
        fewest = 1 if answers == [None] or kinds()[by_answer[answers[0]][0].kind].is_measured else 2
        for size in range(min(_MAX_OPTIONS, len(answers)), fewest - 1, -1):
            for _ in range(_ATTEMPTS):
                chosen = self._random.sample(answers, size)
                places = [_only_right(by_answer[answer], chosen) for answer in chosen]
                if -1 not in places:
                    return [by_answer[answer].pop(place) for answer, place in zip(chosen, places, strict=True)]
        return None


def _only_right(facts: list[Fact], options: list[Hashable]) -> int:
    """The place of a fact for which every other option is false, or -1."""
    for place, fact in enumerate(facts):
        if fact.false is None or all(option == fact.answer or option in fact.false for option in options):
            return place
    return -1
