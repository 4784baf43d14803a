"""Whether the model's likeliest queries agree well enough to answer. The figures come from development questions."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import exp

from skills.outcome import Choice, Outcome

AGREEMENT = 0.7
"""The share of the queries' probability that an answer needs."""

BELIEF = 0.02
"""The least probability that it needs in all. Below that, the model wanted something that the language lacks."""

_BEYOND_DOUBT = 0.9
_READ_BACK_WEIGHT = 0.6
_READ_BACK_LIMIT = 6.0
_MAX_RIVALS = 3
_WORTH_OFFERING = 0.05
_MAX_CHOICES = 4


@dataclass(frozen=True)
class Reading:
    outcome: Outcome
    probability: float


def merged(readings: Sequence[Reading]) -> list[Reading]:
    """One for each distinct answer, under its likeliest query, the likeliest answer first."""
    groups: dict[Hashable, Reading] = {}
    for reading in sorted(readings, key=lambda reading: -reading.probability):
        known = groups.get(key := _answer_of(reading.outcome), Reading(reading.outcome, 0))
        groups[key] = replace(known, probability=known.probability + reading.probability)
    return sorted(groups.values(), key=lambda reading: -reading.probability)


def rivals(readings: Sequence[Reading]) -> list[str]:
    """The queries to read back, if several answers are in doubt.

    Refusals are left out: they can quote the question, which makes it likely whether they are right or not.
    """
    total = sum(reading.probability for reading in readings)
    queries = [r.outcome.query for r in readings if r.outcome.status == "answered" and r.outcome.query]
    return queries[:_MAX_RIVALS] if len(queries) > 1 and readings[0].probability < _BEYOND_DOUBT * total else []


def reweighed(readings: Sequence[Reading], likelihoods: Mapping[str, float]) -> list[Reading]:
    """Shares the rivals' probability out anew. A query that drops a part of the question makes it unlikely."""
    best = max(likelihoods.values())
    factors = {q: exp(_READ_BACK_WEIGHT * max(value - best, -_READ_BACK_LIMIT)) for q, value in likelihoods.items()}
    weights = {r.outcome.query: r.probability * factors[q] for r in readings if (q := r.outcome.query or "") in factors}
    scale = sum(r.probability for r in readings if r.outcome.query in weights) / sum(weights.values())
    shares = {query: scale * weight for query, weight in weights.items()}
    return merged([replace(r, probability=shares.get(r.outcome.query, r.probability)) for r in readings])


def decide(readings: Sequence[Reading]) -> Outcome:
    """From merged readings, the answer that most of the probability gives, or else a question back."""
    best, total = readings[0], sum(reading.probability for reading in readings)
    if best.outcome.status != "answered" or best.probability >= max(AGREEMENT * total, BELIEF):
        return best.outcome
    return ask_about([reading.outcome for reading in readings if reading.probability >= _WORTH_OFFERING * total])


def ask_about(outcomes: Sequence[Outcome]) -> Outcome:
    choices = (choice for o in outcomes for choice in ([Choice(o.reading, o.query)] if o.query else o.choices))
    return Outcome.asking(list(dict.fromkeys(choices))[:_MAX_CHOICES])


def _answer_of(outcome: Outcome) -> Hashable:
    values = outcome.value if isinstance(outcome.value, list) else [outcome.value]
    key = outcome.status, outcome.unit, isinstance(outcome.value, bool), frozenset(values)
    if not isinstance(outcome.value, list):
        return key
    # A table of each case or group has the same names in it, whatever was measured.
    rows = [str(group.value) for group in outcome.groups or ()]
    rows = rows or [str(row.value) for row in outcome.table or () if row.status == "answered"]
    return key, tuple(rows) if len(rows) == len(values) and len(rows) > 1 else ()
