"""The one renderer. It decides whether a value can be stated, and words it from the query."""

import re
from dataclasses import replace
from math import isinf
from statistics import median
from typing import Any

from perception.evidence import EVENT
from perception.spans import Spans, clock
from skills.caveats import caveats, gaps
from skills.citations import candidates, cite, landmarks
from skills.errors import NeverError, TooCloseError, UnavailableError, UnknownError
from skills.evaluate import Evaluation
from skills.figures import Aside, entry, extent, shown, title, with_figures, with_margin
from skills.outcome import Outcome
from skills.phrases import Wording
from skills.phrasing import counted, listed, number, sentence, when
from skills.registry import SCOPE
from skills.tree import Call, Node
from skills.types import (
    Count,
    Duration,
    Label,
    Labels,
    Measured,
    Moment,
    Names,
    Overview,
    Place,
    Quantity,
    Signal,
    Standing,
    Truth,
)

_MAX_NAMES = 200
_CONNECTIVES = ("not", "and", "or")
_SIGHTINGS = ("start", "end")
"""A first or last sighting is a fact, however much around it was not looked at."""


def reading(query: Node) -> str:
    """What a query asks for."""
    return sentence(Wording().name(query))


def render(evaluation: Evaluation) -> Outcome:
    outcome = _Renderer(evaluation).outcome()
    return replace(
        outcome, query=str(evaluation.query), reading=reading(evaluation.query), served=evaluation.view.served
    )


class _Renderer:
    def __init__(self, evaluation: Evaluation) -> None:
        self._evaluation, self._query, self._view = evaluation, evaluation.query, evaluation.view
        until = self._view.now if self._view.is_cut else None
        self._words = Wording(evaluation.values, until=until, is_still=self._view.is_still)

    def outcome(self) -> Outcome:
        try:
            value = self._evaluation.run()
        except TooCloseError as error:
            return self._unknown(
                f" It is too close to call between {with_figures(error.rivals.figures, error.rivals)}."
            )
        except UnknownError:
            return self._unknown()
        except NeverError:
            return self._never()
        except UnavailableError as error:
            return Outcome(str(error), "unavailable")
        match value:
            case Truth(None) | Names(terms=(), maybe=(_, *_)):
                return self._unknown(value=value)
            case Labels(terms=terms) if self._lacks_a_likely_one(value):
                return self._unknown(f" It is sure of {listed([entry(term.name, value) for term in terms])}.")
            case Truth(holds):
                return self._cited(
                    Outcome(f"{'Yes' if holds else 'No'}, {self._facts(self._query)}.", value=holds), value
                )
            case Quantity():
                return self._quantity(value)
            case Names():
                return self._cited(self._names(value), value)
            case Overview():
                return self._cited(self._overview(value), value)
            case Standing():
                return self._cited(self._standing(value), value)
            case Place():
                return self._cited(Outcome(sentence(self._statement(self._query, value)), value=value.value), value)
        raise TypeError(f"{self._query} gave a {type(value).__name__}, which is not its declared type.")

    def _quantity(self, value: Quantity) -> Outcome:
        bounds = None if isinf(value.high) else (number(value.low), number(value.high))
        span = f"from {extent(value)}" if bounds else extent(value)
        if not (value.is_tight or self._is_sighting(value) or self._is_total_so_far(value)):
            return replace(self._unknown(f" It could be {span}.", value), bounds=bounds)
        text = sentence(self._statement(self._query, value))
        if extent(value) != shown(value) and not with_margin(value):
            text += f" It could be {span}."
        return self._cited(Outcome(text, value=number(value.value), unit=value.unit, bounds=bounds), value)

    def _is_sighting(self, value: Quantity) -> bool:
        is_asked = isinstance(self._query, Call) and self._query.operator.name in _SIGHTINGS
        return is_asked and not any(spans.within(value.low, value.high) for spans in self._view.unsure().values())

    def _is_total_so_far(self, value: Quantity) -> bool:
        return self._view.served == "partial" and value.low > 0 and replace(value, high=value.value).is_tight

    def _lacks_a_likely_one(self, value: Labels) -> bool:
        """Whether the list, as it stands, is likelier wrong than right."""
        unsure = self._view.unsure()
        doubtful = [term for term in value.maybe if term in unsure]
        is_likely = (any(lane.leaning & unsure[term] for lane in self._view.lanes(term)) for term in doubtful)
        return any(likely != value.are_absent for likely in is_likely)

    def _names(self, value: Names) -> Outcome:
        found = [term.name for term in value.terms]
        text = self._statement(self._query, value)
        if isinstance(value, Label) and value.figures:
            text += _ranks(value)
        if value.maybe:
            doubtful = listed([entry(term.name, value) for term in value.maybe], "or", limit=5)
            text += f". The evidence leaves open whether {doubtful} should be added"
        if len(found) > _MAX_NAMES:
            text += f". The value has only the first {_MAX_NAMES}"
        is_single = isinstance(value, Label) and len(found) == 1
        return Outcome(sentence(text), value=found[0] if is_single else found[:_MAX_NAMES])

    def _overview(self, value: Overview) -> Outcome:
        assert isinstance(self._query, Call)
        template = self._query.operator.says or self._query.operator.reads
        lines = [sentence(self._words.fill(template, self._query, value=extent(value.length)))]
        for part in value.parts:
            doubtful = [entry(term.name, part) for term in part.maybe if term in self._view.unsure()]
            perhaps = f", and perhaps {listed(doubtful, 'or', limit=5)}" * bool(doubtful)
            lines.append(sentence(f"{part.noun}{'s' * (len(part.terms) != 1)}: {_inventory(part) or 'none'}{perhaps}"))
        if value.missing:
            lines.append(f"The evidence leaves {listed([f'the {noun}s' for noun in value.missing])} open.")
        return Outcome(" ".join(lines), value=list(dict.fromkeys(t.name for part in value.parts for t in part.terms)))

    def _standing(self, value: Standing) -> Outcome:
        assert isinstance(self._query, Call)
        own, others = value.own, value.others
        middle, least, most = (shown(own, figure(others)) for figure in (median, min, max))
        text = (
            f"{sentence(self._statement(self._query.children[0], own))} In {counted(len(others), 'other case')}"
            f"{', cut at the same time,' * self._view.is_cut} the median is {middle} (from {least} to {most}), "
            f"and this case is above {sum(other < own.value for other in others)} of them."
        )
        return Outcome(text, value=number(own.value), unit=own.unit, bounds=(number(own.low), number(own.high)))

    def _facts(self, node: Node) -> str:
        """The findings that a truth rests on, each stated as it turned out."""
        assert isinstance(node, Call)
        if node.operator.name not in _CONNECTIVES:
            return self._statement(node, self._evaluation.values[node])
        decided = (child for child in node.children if self._evaluation.values[child].value is not None)
        return ", and ".join(map(self._facts, decided))

    def _statement(self, node: Node, value: Any) -> str:
        if not isinstance(node, Call):
            return shown(value)
        operator = node.operator
        was = "were" if self._words.is_several(node) else "was"
        if isinstance(value, Truth):
            template = operator.claim(bool(value.value))
        elif operator.denies and _is_nothing(value):
            template = operator.denies
        elif operator.says_of_period and self._is_of_period(node, value):
            template = self._so_far(node, value) or operator.says_of_period
        else:
            template = operator.says or f"{operator.reads} {was} {{value}}"
        absent = [title(term) for signal in value.shown if not signal.possible for term in signal.terms]
        margin = with_margin(value) if isinstance(value, Quantity) else None
        text = self._words.fill(
            value.says or template,
            node,
            value="" if isinstance(value, Truth) else f"{margin}," if margin else shown(value) or "none",
            when=Aside(self._times(value)),
            absent=listed(absent, "or"),
        )
        return re.sub(r",(?= \(|$)", "", text) if margin else text

    def _is_of_period(self, call: Call, value: Any) -> bool:
        """A phase "started" only where it really did, and not where a gap or a window first shows it."""
        is_windowed = isinstance(value, Moment) and bool(call.arguments.keys() & SCOPE.keys())
        is_tight = not isinstance(value, Quantity) or value.is_tight
        return bool(self._words.clause(call.children[0]).took) and is_tight and not is_windowed

    def _so_far(self, call: Call, value: Any) -> str | None:
        """A phase that is still running has lasted so long, and may take longer."""
        is_running = isinstance(value, Duration) and any(s.terms and self._view.now in s.likely for s in value.shown)
        if not (self._view.is_cut and is_running):
            return None
        return "{what} has lasted {value} so far{when}" + "{scope}" * bool(call.arguments.keys() & SCOPE.keys())

    def _times(self, value: Measured) -> str:
        """When it was so, unless that is a single moment or the whole recording."""
        signal = value.shown[0] if len(value.shown) == 1 else None
        present = signal and (signal.likely if isinstance(value, Quantity) else signal.present)
        return when(present) if present and present.duration >= 1 and present != self._view.whole else ""

    def _never(self) -> Outcome:
        """Something that the query needs is confirmed not to exist, which may itself be the answer."""
        call = self._evaluation.stopped_at
        assert call is not None
        lacking = self._empty_scope(call) or self._lacking(call)
        if call is self._query and call.type in (Moment, Label):
            return self._cited(Outcome(sentence(lacking), value=False if call.type is Moment else []), Measured())
        return Outcome(sentence(f"{lacking}, so I cannot tell {self._asked()}"), "unavailable")

    def _lacking(self, call: Call) -> str:
        needed = [p.name for p in call.operator.parameters if p.type in (Signal, Names) and p.name in call.arguments]
        fallback = f"{{{needed[-1]}.never}}{{scope}}" if needed else "there is nothing to measure"
        return self._words.fill(call.operator.denies or fallback, call)

    def _empty_scope(self, call: Node) -> str:
        """Why a call had no time to look at, or nothing if it had."""
        scope = self._evaluation.scopes.get(call)
        if not isinstance(call, Call) or scope is None or scope.window.possible:
            return ""
        if call.arguments.keys() & SCOPE.keys() == {"during"}:
            until = f" up to {clock(self._view.now)}" * self._view.is_cut
            return self._words.clause(call.arguments["during"][0]).denial(at_moment=False) + until
        return self._words.fill("the recording has no time{scope}", call)

    def _unknown(self, more: str = "", value: Measured | None = None) -> Outcome:
        """It cites what is unsure, as places to look, or else what is known of a figure."""
        reason = gaps(self._view) or "the evidence does not decide it"
        outcome = Outcome(f"I cannot tell {self._asked()}: {reason}.{more}", "unavailable")
        signals = value.shown if value and not isinstance(value, Count) else ()  # A count shows only what it counted.
        unsure = Spans(run for signal in signals for run in signal.unsure)
        within = Spans.of(value.low, value.high) if isinstance(value, Moment) else unsure or self._view.whole
        places, left_out = candidates(self._view, within)
        if not places:
            return self._cited(outcome, value) if isinstance(value, Quantity) else outcome
        extent = f"the likeliest {len(places)} of {len(places) + left_out} places" if left_out else "the places"
        return replace(outcome, text=f"{outcome.text} The citations are {extent} to look.", citations=places)

    def _asked(self) -> str:
        return self._words.name(self._query)

    def _cited(self, outcome: Outcome, value: Measured) -> Outcome:
        scopes = self._evaluation.scopes
        citations, left_out = cite(self._view, value.shown, [scope.window for scope in scopes.values()])
        notes = [sentence(why) for why in map(self._empty_scope, scopes) if why and sentence(why) != outcome.text]
        # Bounds say what gaps mean for a figure, and a sighting is not in doubt.
        rules_out = not isinstance(value, Quantity) or value.high == 0
        rules_out &= not (isinstance(value, Truth) and any(signal.present for signal in value.shown))
        notes += caveats(self._view, rules_out) if outcome.status == "answered" else []
        if left_out:
            notes.append(f"{counted(left_out, 'further citation')} {'are' if left_out > 1 else 'is'} left out.")
        text = " ".join([outcome.text, *dict.fromkeys(notes)])
        return replace(outcome, text=text, citations=citations or landmarks(self._view, value.shown, scopes.values()))


def _is_nothing(value: Measured) -> bool:
    if isinstance(value, Quantity):
        return value.high == 0 and not any(signal.possible for signal in value.shown)
    return isinstance(value, Names) and not value.terms


def _ranks(value: Label) -> str:
    """The winner's figure, and those on either side of it."""
    order = list(value.figures)
    first = order.index(value.terms[0].name)
    sides = {"behind": order[:first], "ahead of": order[first + len(value.terms) :]}
    rest = [
        f"{side} {with_figures({n: value.figures[n] for n in names}, value)}" for side, names in sides.items() if names
    ]
    own = f" ({'tied at ' * (len(value.terms) > 1)}{extent(value.figures[order[first]])})"
    return f"{own}, {' and '.join(rest)}" if rest else own


def _inventory(part: Labels) -> str:
    entries = []
    for term, signal in zip(part.terms, part.shown, strict=True):
        figure = part.figures.get(term.name)
        detail = "" if figure is None else shown(figure) if figure.is_tight else extent(figure)
        episodes = f" in {counted(len(signal.present), 'episode')}: {when(signal.present)}" * (term.task == EVENT)
        entries.append(entry(term.name, part) + f" ({detail}{episodes})" * bool(detail))
    return listed(entries, limit=12)
