"""Choosing among labels by time, order, size or place. A winner is named only if its bounds set it apart."""

from collections.abc import Callable

from skills.errors import NeverError, UnavailableError, UnknownError
from skills.lexicon import Term
from skills.operators.bounds import final, initial, number_of_episodes, total
from skills.operators.labels import which
from skills.operators.picture import area, from_centre, from_left, from_top, mean
from skills.registry import operator
from skills.scope import Scope
from skills.types import INSTANT, Label, Labels, Moment, Names, Quantity, Series, Signal

_Figure = Callable[[Term, Signal, Scope], Quantity]


def _ranking(name: str, words: str, description: str, figure: _Figure, *, descending: bool, example: str) -> None:
    def choose(labels: Labels, scope: Scope, *, rank: int = 1) -> Label:
        found = which(labels, scope)
        if not found.terms:
            raise UnknownError if found.maybe else NeverError
        # Among a few that were named, one that never appears has the least time.
        is_chosen = len(labels.terms) < len(scope.view.lexicon.kind(labels.terms[0].task).labels)
        sure = labels.terms if is_chosen and figure is _time else found.terms
        signals = {term: scope.signal(term) for term in (*sure, *found.maybe)}
        if not 1 <= rank <= len(signals):
            raise UnavailableError(f"The evidence shows only {len(signals)} of them.")
        figures = {term: figure(term, signal, scope) for term, signal in signals.items()}
        order = sorted(figures, key=lambda term: round(figures[term].value, 3), reverse=descending)
        best = [term for term in order if _ties(figures[term], figures[order[rank - 1]])] or [order[rank - 1]]
        winner, ahead = figures[best[0]], order[: order.index(best[0])]
        is_apart = all(
            f.low > winner.high + INSTANT or f.high < winner.low - INSTANT for t, f in figures.items() if t not in best
        )
        if not is_apart or not set(ahead + best) <= set(sure):
            raise UnknownError
        quoted = {term.name: figures[term] for term in order[: len(ahead) + len(best) + 2] if term in sure}
        return Label(tuple(best), labels.noun, figures=quoted, shown=tuple(signals[term] for term in best))

    choose.__doc__ = description
    reads = f"the {{labels.noun}} {words}{{rank.place}}{{labels.among}}{{scope}}"
    operator(reads, name=name, denies="{labels.none} was seen{scope}", example=example)(choose)


def _ties(a: Quantity, b: Quantity) -> bool:
    return max(a.high, b.high) - min(a.low, b.low) <= 2 * INSTANT


def _time(term: Term, signal: Signal, scope: Scope) -> Quantity:
    return total(signal)


def _episodes(term: Term, signal: Signal, scope: Scope) -> Quantity:
    return number_of_episodes(scope.view, signal)


def _moment(measure: Callable[[Signal], Moment]) -> _Figure:
    def figure(term: Term, signal: Signal, scope: Scope) -> Quantity:
        if signal.present:
            return measure(signal)
        return Moment(measure(Signal.exactly(signal.possible)).value, signal.possible.start, signal.possible.end)

    return figure


def _average(series: Callable[[Names, Scope], Series]) -> _Figure:
    return lambda term, signal, scope: mean(series(Label((term,)), scope))


_LONGEST = "The one with the most time. `rank=2` gives the runner-up, here and in the rankings below."
for _name, _words, _description, _figure, _descending, _example in (
    ("longest", "with the most time", _LONGEST, _time, True, "phases, during=hook"),
    ("shortest", "with the least time", "The one with the least time.", _time, False, "phases, rank=2"),
    ("earliest", "that came first", "The one that appears first.", _moment(initial), False, "instruments"),
    ("latest", "that came last", "The one that is seen last.", _moment(final), True, "phases"),
    ("most_often", "with the most episodes", "The one with the most episodes.", _episodes, True, "instruments"),
    ("largest", "with the most area", "The one with the largest mask.", _average(area), True, "anatomy, at=now"),
    ("smallest", "with the least area", "The one with the smallest mask.", _average(area), False, "[liver, fat]"),
    ("leftmost", "furthest left", "The one furthest left.", _average(from_left), False, "instruments, at=now"),
    ("rightmost", "furthest right", "The one furthest right.", _average(from_left), True, "instruments, at=now"),
    ("topmost", "highest up", "The highest in the picture.", _average(from_top), False, "instruments, at=now"),
    ("bottommost", "lowest down", "The lowest in the picture.", _average(from_top), True, "instruments, at=now"),
    ("centremost", "nearest the centre", "The most central one.", _average(from_centre), False, "instruments, at=now"),
):
    _ranking(_name, _words, _description, _figure, descending=_descending, example=f"{_name}({_example})")
