"""Fills a template's slots from a case. A slot that the evidence does not decide stays a blank."""

import threading
from collections.abc import Iterator
from functools import cache
from math import ceil

from memory_store.cases import Case
from memory_store.details import date_of, key_of
from perception.errors import InputError
from perception.procedure import Procedure
from skills.figures import entry, extent, shown
from skills.outcome import Outcome
from skills.phrasing import length, listed, spoken
from skills.types import Duration, Moment, Names, Place, Quantity, Truth
from surgeye.exports.operative_note.note import Ground, OperativeNote, Piece, Sentence
from surgeye.exports.operative_note.shelf import NoteTemplates
from surgeye.exports.operative_note.syntax import Choice, Detail, Item, Value, parse
from surgeye.exports.provenance import provenance
from surgeye.exports.results import Results, query_type
from surgeye.service import Service


def draft_note(
    service: Service,
    case_id: str,
    template: str | None = None,
    *,
    text: str | None = None,
    abandoned: threading.Event | None = None,
) -> OperativeNote:
    """From the template of this name, from a template's `text`, or else from the one for the case's procedure."""
    case, templates = service.case(case_id), NoteTemplates(service.store)
    if template is not None and text is not None:
        raise InputError("Give either a template's name or its text.")
    name = None
    if template is not None:
        name, text = (chosen := templates.get(template)).name, chosen.text
    lines = None if text is None else parse(text)  # A mistake is reported before any footage is analysed.
    results = Results(service, case.id, abandoned)
    procedure = service.timeline(case.id).procedure  # Which has been recognised by now.
    if lines is None:
        name, lines = (chosen := templates.for_procedure(procedure.name)).name, parse(chosen.text)
    filler, sentences, references = _Filler(results, case, procedure), [], 0
    for line in lines:
        evidence: list[Ground] = []
        if pieces := _trimmed(list(filler.fill(line.items, evidence))):
            references += bool(evidence)
            reference = references if evidence else None
            sentences.append(
                Sentence(pieces=pieces, is_heading=line.is_heading, reference=reference, evidence=evidence)
            )
    return OperativeNote(
        case_id=case.id,
        case_name=case.name,
        template=name,
        sentences=sentences,
        provenance=provenance(service.store, case.id),
    )


class _Filler:
    def __init__(self, results: Results, case: Case, procedure: Procedure) -> None:
        self._result = cache(results.of)
        entered = "From the case's details."
        self._details = {key_of(key): (str(value), entered) for key, value in case.metadata.items()}
        if date := date_of(case.metadata):
            self._details.setdefault("date", (date, entered))
        if procedure.name and procedure.basis != "assumed":
            why = entered if procedure.basis == "named" else "A model recognised the procedure from the footage."
            self._details["procedure"] = spoken(procedure.name), why

    def fill(self, items: list[Item], evidence: list[Ground]) -> Iterator[Piece]:
        """Adds to `evidence` whatever the pieces rest on."""
        for item in items:
            match item:
                case str():
                    yield Piece(kind="wording", text=item)
                case Detail(name) if key_of(name) in self._details:
                    text, why = self._details[key_of(name)]
                    _add(evidence, Ground(answer=why))
                    yield Piece(kind="value", text=text)
                case Detail(name):
                    yield Piece(kind="blank", text=name)
                case Value(query):
                    yield from _worded(*self._answered(query, evidence))
                case Choice(query, yes, no):
                    outcome, truth = self._answered(query, evidence)
                    if isinstance(truth, Truth):
                        yield from _trimmed(list(self.fill(yes if truth.value else no, evidence)))
                    else:
                        asked = outcome.reading.removesuffix(".") or query
                        yield Piece(kind="blank", text=f"not known: {asked[:1].lower()}{asked[1:]}")

    def _answered(self, query: str, evidence: list[Ground]) -> tuple[Outcome, object]:
        outcome, value = self._result(query)
        query = outcome.query or query
        _add(evidence, Ground(answer=outcome.text, status=outcome.status, query=query, citations=outcome.citations))
        return outcome, value


def _worded(outcome: Outcome, value: object) -> Iterator[Piece]:
    if outcome.status != "answered":
        yield Piece(kind="blank", text=f"not known{_range(outcome)}")
    elif value is None and outcome.value in (False, []):  # The start of something that never appears, for one.
        yield Piece(kind="blank", text="not seen")
    else:
        yield Piece(kind="value", text=_stated(value) or outcome.text)
        if isinstance(value, Names) and value.maybe:
            doubtful = listed([entry(term.name, value) for term in value.maybe], "or", limit=5)
            yield from (Piece(kind="wording", text=" "), Piece(kind="blank", text=f"not ruled out: {doubtful}"))


def _range(outcome: Outcome) -> str:
    """What the evidence leaves possible for a figure that it does not decide."""
    if outcome.bounds and outcome.query and issubclass(kind := query_type(outcome.query), Quantity):
        return f": {extent(kind(outcome.bounds[0], *outcome.bounds))}"
    return ""


def _stated(value: object) -> str | None:
    """None for what takes a sentence to state, such as a summary."""
    match value:
        case Truth(holds):
            return "yes" if holds else "no"
        case Moment() | Duration() if value.is_tight and extent(value) != shown(value):
            return f"{shown(value)} (±{length(ceil(value.margin))})"
        case Quantity():
            return shown(value) + f" ({extent(value)})" * (extent(value) != shown(value))
        case Names() | Place():
            return str(shown(value)) or "none"
    return None


def _trimmed(pieces: list[Piece]) -> list[Piece]:
    """Without the spaces that set a choice's wordings off from its ? and |."""
    for side, strip in ((0, str.lstrip), (-1, str.rstrip)):
        while pieces and pieces[side].kind == "wording" and not pieces[side].text.strip():
            pieces.pop(side)
        if pieces and pieces[side].kind == "wording":
            pieces[side] = Piece(kind="wording", text=strip(pieces[side].text))
    return pieces


def _add(evidence: list[Ground], ground: Ground) -> None:
    if ground not in evidence:
        evidence.append(ground)
