"""The one renderer. It decides whether a value can be stated, and words it from the query."""

from dataclasses import replace
from statistics import median
from typing import Any

from perception.evidence import EVENT
from skills.caveats import caveats, gaps
from skills.citations import cite
from skills.errors import NeverError, UnavailableError, UnknownError
from skills.evaluate import Evaluation
from skills.outcome import Outcome
from skills.phrases import Phrase, Wording, shown
from skills.phrasing import counted, length, listed, names, number, sentence, spoken, when
from skills.tree import Call, Node
from skills.types import INSTANT, Label, Labels, Measured, Moment, Names, Overview, Place, Quantity, Standing, Truth

_CONNECTIVES = ("not", "and", "or")
_SIGHTINGS = ("start", "end")
"""A first or last sighting is a fact, however much around it is unknown."""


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
        except UnknownError:
            return self._unknown()
        except NeverError:
            return self._never()
        except UnavailableError as error:
            return Outcome(str(error), "unavailable")
        match value:
            case Truth(None) | Names(terms=(), maybe=(_, *_)):
                return self._unknown()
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
        bounds = number(value.low), number(value.high)
        low, high = shown(value, value.low), shown(value, value.high)
        is_sighting = isinstance(self._query, Call) and self._query.operator.name in _SIGHTINGS
        so_far = self._view.served == "partial" and 0 < value.value == value.low
        if not (value.is_tight or is_sighting or so_far):
            return self._cited(replace(self._unknown(f" It is from {low} to {high}."), bounds=bounds), value)
        text = sentence(self._statement(self._query, value))
        if low != high:
            text += f" With the gaps in the evidence, it is from {low} to {high}."
        return self._cited(Outcome(text, value=number(value.value), unit=value.unit, bounds=bounds), value)

    def _names(self, value: Names) -> Outcome:
        found = [term.name for term in value.terms]
        text = self._statement(self._query, value)
        if isinstance(value, Label) and len(value.figures) > 1:
            figures = [f"{spoken(name)} ({shown(figure)})" for name, figure in value.figures.items()]
            text += f". In that order come {listed(figures)}"
        if value.maybe:
            text += f". The evidence leaves {names(term.name for term in value.maybe)} open"
        return Outcome(sentence(text), value=found[0] if isinstance(value, Label) and len(found) == 1 else found)

    def _overview(self, value: Overview) -> Outcome:
        assert isinstance(self._query, Call)
        lines = [f"{sentence(self._words.name(self._query))[:-1]}:"]
        if self._query.operator.name == "summary":
            covered = length(self._evaluation.scopes[self._query].window.present.duration)
            lines.append(f"It {'covers' if self._view.is_cut or self._query.arguments else 'runs for'} {covered}.")
        for part in value.parts:
            lines.append(sentence(f"{part.noun}{'s' * (len(part.terms) != 1)}: {_inventory(part) or 'none'}"))
        if value.missing:
            lines.append(f"There is no evidence there on {listed([f'{noun}s' for noun in value.missing])}.")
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
        times = f" ({when(value.shown[0].present)})" if _has_times(value) else ""
        if isinstance(value, Truth):
            says = operator.says or operator.reads.removeprefix("whether ")
            template = says if value.value else operator.denies or f"it is not so that {says}"
            return self._words.fill(template, node, when=times)
        is_nothing = not value.terms if isinstance(value, Names) else isinstance(value, Quantity) and value.high == 0
        if is_nothing and operator.denies and operator.returns is not Moment and operator.name != "percent":
            return self._words.fill(operator.denies, node)
        template = operator.says or f"{operator.reads} was {{value}}"
        if operator.says_of_period and value.is_tight and Phrase(self._words, node.children[:1]).is_period:
            template = operator.says_of_period
        return self._words.fill(template, node, value=shown(value) or "none", when=times)

    def _never(self) -> Outcome:
        call = self._evaluation.stopped_at
        assert call is not None
        template = call.operator.denies or f"the evidence never shows what is needed for {call.operator.reads}"
        text = sentence(self._words.fill(template, call, when=""))
        if call is self._query and call.type is Moment:
            return self._cited(Outcome(text, value=False), Measured())
        return Outcome(text if call is self._query else f"{text} So I cannot tell {self._asked()}.", "unavailable")

    def _unknown(self, more: str = "") -> Outcome:
        reason = gaps(self._view) or "the evidence does not decide it"
        return Outcome(f"I cannot tell {self._asked()}: {reason}.{more}", "unavailable")

    def _asked(self) -> str:
        return self._words.name(self._query)

    def _cited(self, outcome: Outcome, value: Measured) -> Outcome:
        settings = [scope.window for scope in self._evaluation.scopes.values()]
        citations, left_out = cite(self._view, value.shown, settings)
        notes = [
            sentence(f"there was no time of {self._words.name(call.arguments['during'][0])} to look at")
            for call, scope in self._evaluation.scopes.items()
            if isinstance(call, Call) and "during" in call.arguments and not scope.window.possible
        ]
        notes += caveats(self._view, citations) if outcome.status == "answered" else []
        notes += [f"Another {counted(left_out, 'citation')} {'are' if left_out > 1 else 'is'} left out."] * (
            left_out > 0
        )
        return replace(outcome, text=" ".join([outcome.text, *dict.fromkeys(notes)]), citations=citations)


def _has_times(value: Measured) -> bool:
    return len(value.shown) == 1 and value.shown[0].present.duration > 1 + INSTANT


def _inventory(part: Labels) -> str:
    entries = []
    for term, signal in zip(part.terms, part.shown, strict=True):
        detail = shown(part.figures[term.name]) if part.figures else ""
        episodes = f" in {counted(len(signal.present), 'episode')}: {when(signal.present)}" * (term.task == EVENT)
        entries.append(f"{spoken(term.name)} ({detail}{episodes})" if detail else spoken(term.name))
    return listed(entries, limit=12)
