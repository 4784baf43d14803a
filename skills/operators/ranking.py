"""Choosing among labels by time, order, size or place. A winner is named only if its bounds set it apart."""

from collections.abc import Callable
from dataclasses import replace

from perception.spans import EPSILON
from skills.errors import NeverError, TooCloseError, UnavailableError, UnknownError
from skills.geometry import DECIDING
from skills.lexicon import Term
from skills.operators.bounds import final, initial, number_of_episodes, total
from skills.operators.labels import which
from skills.operators.picture import area, from_centre, from_left, from_top, mean
from skills.phrasing import counted
from skills.registry import operator
from skills.scope import Scope
from skills.types import Label, Labels, Moment, Names, Quantity, Series, Signal

_Figure = Callable[[Term, Signal, Scope], Quantity]


def _ranking(name: str, words: str, description: str, figure: _Figure, *, descending: bool, example: str) -> None:
    def choose(labels: Labels, scope: Scope, *, rank: int = 1) -> Label:
        found = which(labels, scope)
        if not found.terms:
            raise UnknownError if found.maybe else NeverError
        # A label that was named and never appears has no time or area, which ranks, but has no start or place.
        has_zero = figure is _area or (figure in (_time, _episodes) and not scope.is_moment)
        sure = tuple(dict.fromkeys(labels.terms)) if labels.are_named and has_zero else found.terms
        signals = {term: scope.signal(term) for term in (*sure, *found.maybe)}
        if not 1 <= rank <= len(signals):
            raise UnavailableError(f"There is no rank {rank}, as the evidence shows {counted(len(sure), labels.noun)}.")
        figures = {term: figure(term, signal, scope) for term, signal in signals.items()}
        order = sorted(figures, key=lambda term: round(figures[term].value, 6), reverse=descending)
        chosen = order[rank - 1]
        best = [term for term in order if term == chosen or _ties(figures[term], figures[chosen])]
        ahead = order[: order.index(best[0])]
        rivals = [term for term in order if term not in best and _overlap(figures[term], figures[chosen])]
        if not set(ahead + best) <= set(sure) or (rivals and not set(rivals) & set(sure)):
            raise UnknownError
        if rivals:
            close = tuple(term for term in order if term in sure and term in best + rivals)
            raise TooCloseError(Label(close, labels.noun, figures={term.name: figures[term] for term in close}))
        quoted = {term.name: figures[term] for term in order[: len(ahead) + len(best) + 2] if term in sure}
        return Label(tuple(best), labels.noun, figures=quoted, shown=tuple(signals[term] for term in best))

    choose.__doc__ = description
    reads = "the {labels.noun}{s} " + words.replace("_", "{rank.place}") + "{labels.among}{scope}"
    operator(reads, name=name, denies="{labels.none} was seen{scope}", example=example)(choose)


def _ties(a: Quantity, b: Quantity) -> bool:
    return max(a.high, b.high) - min(a.low, b.low) <= EPSILON


def _overlap(a: Quantity, b: Quantity) -> bool:
    return a.low <= b.high + EPSILON and b.low <= a.high + EPSILON


def _time(term: Term, signal: Signal, scope: Scope) -> Quantity:
    return total(signal)


def _episodes(term: Term, signal: Signal, scope: Scope) -> Quantity:
    return number_of_episodes(signal)


def _moment(measure: Callable[[Signal], Moment]) -> _Figure:
    def figure(term: Term, signal: Signal, scope: Scope) -> Quantity:
        if signal.present:
            return measure(signal)
        return Moment(measure(Signal.exactly(signal.possible)).value, signal.possible.start, signal.possible.end)

    return figure


def _average(series: Callable[[Names, Scope], Series]) -> _Figure:
    def figure(term: Term, signal: Signal, scope: Scope) -> Quantity:
        found = series(Label((term,)), scope)
        pieces = (
            each._replace(low=_towards(each.value, each.low), high=_towards(each.value, each.high))
            for each in found.pieces
        )
        return mean(replace(found, pieces=tuple(pieces)))

    return figure


def _towards(value: float, bound: float) -> float:
    return value + DECIDING * (bound - value)


_area = _average(area)
_LONGEST = "The one with the most time. `rank=2` gives the runner-up, here and in the rankings below."
# In the words, "_" is where "second" goes for `rank=2`.
for _name, _words, _description, _figure, _descending, _example in (
    ("longest", "with the _most time", _LONGEST, _time, True, "phases, during=hook"),
    ("shortest", "with the _least time", "The one with the least time.", _time, False, "phases, rank=2"),
    ("earliest", "that appeared _earliest", "The one that appears first.", _moment(initial), False, "instruments"),
    ("latest", "seen _latest", "The one that is seen last.", _moment(final), True, "phases"),
    ("most_often", "with the _most episodes", "The one with the most episodes.", _episodes, True, "instruments"),
    ("largest", "with the _largest area", "The one with the largest mask.", _area, True, "anatomy, at=now"),
    ("smallest", "with the _smallest area", "The one with the smallest mask.", _area, False, "[liver, fat]"),
    ("leftmost", "_furthest left", "The one furthest left.", _average(from_left), False, "instruments, at=now"),
    ("rightmost", "_furthest right", "The one furthest right.", _average(from_left), True, "instruments, at=now"),
    ("topmost", "_highest up", "The highest in the picture.", _average(from_top), False, "instruments, at=now"),
    ("bottommost", "_lowest down", "The lowest in the picture.", _average(from_top), True, "instruments, at=now"),
    ("centremost", "_nearest the centre", "The most central one.", _average(from_centre), False, "instruments, at=now"),
):
    _ranking(_name, _words, _description, _figure, descending=_descending, example=f"{_name}({_example})")
