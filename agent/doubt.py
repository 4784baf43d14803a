"""Whether the model's likeliest queries agree well enough to answer."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

from skills.outcome import Choice, Outcome

AGREEMENT = 0.7
"""The share of the queries' probability that an answer needs. It is set on development questions."""

_WORTH_OFFERING = 0.05
_MAX_CHOICES = 4


def decide(readings: Sequence[tuple[Outcome, float]]) -> Outcome:
    """The answer that most of the probability gives, or else a question back. The likeliest reading comes first."""
    groups: dict[Hashable, list[tuple[Outcome, float]]] = defaultdict(list)
    for outcome, probability in readings:
        groups[_answer_of(outcome)].append((outcome, probability))
    total = sum(probability for _, probability in readings)
    shares = [(group[0][0], sum(probability for _, probability in group) / total) for group in groups.values()]
    shares.sort(key=lambda entry: -entry[1])
    best, share = shares[0]
    if share >= AGREEMENT or best.status != "answered":
        return best
    return ask_about([outcome for outcome, share in shares if share >= _WORTH_OFFERING])


def ask_about(outcomes: Sequence[Outcome]) -> Outcome:
    choices = (choice for o in outcomes for choice in ([Choice(o.reading, o.query)] if o.query else o.choices))
    return Outcome.asking(list(dict.fromkeys(choices))[:_MAX_CHOICES])


def _answer_of(outcome: Outcome) -> Hashable:
    values = outcome.value if isinstance(outcome.value, list) else [outcome.value]
    return outcome.status, outcome.unit, isinstance(outcome.value, bool), frozenset(values)
