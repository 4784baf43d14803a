"""A reviewer's edits. Each reads a timeline, and gives the statement that makes the edit or says why it cannot."""

from collections import defaultdict
from dataclasses import replace

from memory_store.boundaries import checked_span
from memory_store.lanes import Lane
from memory_store.naming import typed_label, words
from memory_store.statements import SLIVER, Key, Statement, snapped
from memory_store.store import Store
from memory_store.timeline import STAGES, Timeline
from perception.agreement import grounds_of
from perception.errors import InputError
from perception.evidence import DETECTION, SEGMENTATION, TRIPLET
from perception.spans import Span, Spans, clock

_PLURALS = {DETECTION: "instruments", SEGMENTATION: "structures", TRIPLET: "actions"}


def add(timeline: Timeline, task: str, label: str, span: Span) -> Statement:
    """A label is present throughout a span. That says nothing about other times."""
    label = typed_label(timeline, task, label)
    spans = Spans([checked_span(timeline, *_snapped(timeline, task, [label], span))])
    return Statement(timeline, f"Added {words(label)} {_during(spans)}").present(task, label, spans)


def merge(timeline: Timeline, task: str, label: str, span: Span) -> Statement:
    """A span that holds an episode of the label becomes one episode of it."""
    spans = Spans([checked_span(timeline, *_snapped(timeline, task, [label], span))])
    present = timeline.lane(task, label).present & spans
    if not present or present == spans:
        raise InputError(f"There is nothing to merge with {label[:80]!r} {_during(spans)}.")
    return Statement(timeline, f"Merged {words(label)} {_during(spans)}").present(task, label, spans)


def reject(timeline: Timeline, task: str, label: str, span: Span) -> Statement:
    """A label is absent wherever it was found, or is unsure, in a span."""
    found = _found(timeline.lane(task, label), _snapped(timeline, task, [label], span), "reject")
    return Statement(timeline, f"Rejected {words(label)} {_during(found)}").absent(task, label, found)


def confirm(timeline: Timeline, task: str, label: str, span: Span) -> Statement:
    """A label is present wherever it is unsure in a span."""
    if not (found := timeline.lane(task, label).unsure & Spans([_snapped(timeline, task, [label], span)])):
        raise InputError(f"Nothing is unsure about {label[:80]!r} from {clock(span[0])} to {clock(span[1])}.")
    return Statement(timeline, f"Confirmed {words(label)} {_during(found)}").present(task, label, found)


def relabel(timeline: Timeline, store: Store, task: str, label: str, span: Span, to: str) -> Statement:
    """What was found in a span, or is unsure there, is another label, which takes over its boxes or masks."""
    if (to := typed_label(timeline, task, to)) == label:
        raise InputError(f"It is labelled {words(label)} already.")
    old, new = timeline.lane(task, label), timeline.lane(task, to)
    found = _found(old, _snapped(timeline, task, [label, to], span), "relabel")
    shapes = [
        *store.shapes(old, found, masks=True),
        *store.shapes(old, found & old.unsure, masks=True, unsure=True),
        *store.shapes(new, found, masks=True),
    ]
    spread = max(verdict.label.spread for verdict in (*old.verdicts, *new.verdicts))
    statement = Statement(timeline, f"Relabelled {words(label)} as {words(to)} {_during(found)}")
    statement.outline(task, to, (replace(shape, label=to) for shape in shapes), spread)
    return statement.absent(task, label, found).present(task, to, found)


def review(timeline: Timeline, task: str | None, label: str | None, span: Span) -> Statement:
    """In a span, labels are present as the timeline shows them, and absent in the rest of it.

    Time that a correction decides is left to that one, so that it can still be undone.
    """
    whole = Spans([checked_span(timeline, *snapped(timeline, [], *span))])
    if label is None:
        lanes = [lane for each in timeline.labels if task in (None, each) for lane in timeline.lanes(each)]
    elif task is None:
        raise InputError("Give the task of that label too.")
    else:
        lanes = [timeline.lane(task, typed_label(timeline, task, label))]
    what = words(lanes[0].label) if label else _PLURALS.get(task, f"{words(task)} labels") if task else "everything"
    statement, needed = Statement(timeline, f"Reviewed {what} {_during(whole)}"), _needed(timeline)
    for lane in lanes:
        spans = Spans([_snapped(timeline, lane.task, [lane.label], span)]) - lane.reviewed
        if lane.task in STAGES and label is None:  # Time without a phase is not known to have none.
            spans &= lane.present
        statement.exactly(lane.task, lane.label, spans - (needed[lane.task, lane.label] - lane.present), lane.present)
    if not statement:
        raise InputError(f"There is nothing left to review {_during(whole)}.")
    return statement


def _needed(timeline: Timeline) -> dict[Key, Spans]:
    """Where ruling a label out would take with it something that is present, as an action's absence takes its event."""
    needed: dict[Key, Spans] = defaultdict(Spans)
    for lane in (lane for task in timeline.labels for lane in timeline.lanes(task) if lane.present):
        grounds = grounds_of(lane.task, lane.label, timeline.labels)
        unsupported = lane.present - Spans(run for ground in grounds for run in timeline.lane(*ground).present)
        for key in {*grounds, *(below for ground in grounds for below in grounds_of(*ground, timeline.labels))}:
            needed[key] |= unsupported
    return needed


def _snapped(timeline: Timeline, task: str, labels: list[str], span: Span) -> Span:
    """A span as short as a sliver must be one that the timeline has, as a model's single sample can be."""
    lanes = timeline.lanes(task) if task in STAGES else [timeline.lane(task, label) for label in labels]
    start, end = snapped(timeline, lanes, *span)
    edges = (time for lane in lanes for run in (*lane.present, *lane.unsure) for time in run)
    is_short = end - start < SLIVER and not (start < end and {start, end} <= set(edges))
    return checked_span(timeline, start, end) if is_short else (start, end)


def _found(lane: Lane, span: Span, verb: str) -> Spans:
    if not (found := (lane.present | lane.unsure) & Spans([span])):
        during = f"from {clock(span[0])} to {clock(span[1])}"
        raise InputError(f"There is no finding of {lane.label[:80]!r} {during} to {verb}.")
    return found


def _during(spans: Spans) -> str:
    return f"from {clock(spans.start)} to {clock(spans.end)}"
