"""Accuracy, with its uncertainty."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from math import sqrt

from pydantic import BaseModel, JsonValue

from bench.questions.question import DIMENSIONS
from bench.suites import Suite
from bench.systems.base import Result

_FAILURES_LISTED = 20
_Z = 1.96


class Score(BaseModel):
    """In percent of the `n` questions."""

    accuracy: float
    n: int
    low: float
    high: float
    """Wilson's 95% interval."""
    wrong_but_answered: float
    abstained: float
    failed: float


class Scores(BaseModel):
    system: str
    models: list[str] = []
    """Those that answered, where the system reports them."""
    dimensions: dict[str, Score]
    """Of the set `main`."""
    average: float | None
    """The mean of the dimensions' accuracies."""
    sets: dict[str, Score]
    """The sets that are scored apart."""
    metrics: dict[str, JsonValue]
    failed: int
    failures: dict[str, str]
    """The causes of the first failures, by question. results.jsonl has all of them."""
    contaminated: list[str] = []
    """Operations that were asked about although the system was trained on them."""


class Tally:
    def __init__(self, results: Iterable[Result] = ()) -> None:
        self._counts: Counter[str] = Counter()
        for result in results:
            self.add(result)

    def add(self, result: Result) -> None:
        status = result.response.status
        self._counts.update(
            n=1,
            right=int(result.right),
            wrong_but_answered=int(status == "answered" and not result.right),
            abstained=int(status in ("unavailable", "unclear")),
            failed=int(status == "failed"),
        )

    def score(self) -> Score:
        n = self._counts["n"]
        share = self._counts["right"] / n
        centre, scale = share + _Z**2 / (2 * n), 1 + _Z**2 / n
        reach = _Z * sqrt(share * (1 - share) / n + _Z**2 / (4 * n**2))
        shares = {name: self._counts[name] / n for name in ("wrong_but_answered", "abstained", "failed")}
        shares |= {"accuracy": share, "low": max(0.0, centre - reach) / scale, "high": (centre + reach) / scale}
        return Score(n=n, **{name: round(100 * value, 2) for name, value in shares.items()})


def score(system: str, results: Callable[[], Iterable[Result]], suite: Suite) -> Scores:
    """`results` is read twice, so that it need not be held in memory."""
    dimensions: dict[str, Tally] = defaultdict(Tally)
    sets: dict[str, Tally] = defaultdict(Tally)
    failed, failures, models = 0, {}, set()
    for result in results():
        question = result.question
        models.add(result.response.model)
        (dimensions[question.dimension] if question.set == "main" else sets[question.set]).add(result)
        if result.response.status == "failed" and (failed := failed + 1) <= _FAILURES_LISTED:
            failures[question.id] = result.response.text
    scores = {name: dimensions[name].score() for name in in_order(dimensions)}
    return Scores(
        system=system,
        models=sorted(filter(None, models)),
        dimensions=scores,
        average=average(scores.values()),
        sets={name: sets[name].score() for name in sorted(sets)},
        metrics=suite.metrics(results()),
        failed=failed,
        failures=failures,
    )


def average(scores: Iterable[Score]) -> float | None:
    accuracies = [score.accuracy for score in scores]
    return round(sum(accuracies) / len(accuracies), 2) if accuracies else None


def in_order(names: Iterable[str]) -> list[str]:
    """The paper's dimensions in its order, then any others."""
    return sorted(names, key=lambda name: (DIMENSIONS.index(name) if name in DIMENSIONS else len(DIMENSIONS), name))
