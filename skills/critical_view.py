"""An answer about the critical view of safety says what became of each criterion, and cites its clearest frame."""

from dataclasses import replace

from memory_store.lanes import Lane
from perception.evidence import Interval
from perception.spans import Spans, clock
from skills.citations import MAX_CITATIONS, candidates, cite
from skills.evaluate import Evaluation
from skills.lexicon import Term
from skills.outcome import Outcome
from skills.phrasing import listed, spoken
from skills.scope import Scope
from skills.tree import Constant, Node
from skills.types import Moment, Names, Signal
from skills.view import CaseView

_FOR_REVIEW = "This is an observation for review, and no judgement of the surgeon or of safety."


def itemised(evaluation: Evaluation, outcome: Outcome) -> Outcome:
    """Any other query's outcome stays as it is."""
    view = evaluation.view
    found = next(((term, scope) for call, scope in evaluation.scopes.items() if (term := _named_in(call))), None)
    if found is None:
        return outcome
    term, scope = found
    signals = {part: scope.signal(part) for part in term.parts}
    together = scope.signal(term).present
    frames = {
        part: _clearest(view, view.lanes(part)[0], together or signal.present)
        for part, signal in signals.items()
        if signal.present
    }
    groups = {
        "Criteria seen": [f"{spoken(part.name)} (best frame at {clock(at.start)})" for part, at in frames.items()],
        "Left open": [spoken(part.name) for part, signal in signals.items() if signal.possible and part not in frames],
        "Ruled out": [spoken(part.name) for part, signal in signals.items() if not signal.possible],
    }
    said = [f"{heading}: {listed(names)}." for heading, names in groups.items() if names]
    if len(frames) == len(signals) and not together:
        said.append("The three were not seen at the same time.")
    cited = [*frames.values(), *outcome.citations, *(_places(evaluation, scope) if outcome.value is None else ())]
    citations = list(dict.fromkeys(cited))[:MAX_CITATIONS]
    return replace(outcome, text=" ".join([outcome.text, *said, _FOR_REVIEW]), citations=citations)


def _named_in(call: Node) -> Term | None:
    names = (node.value for node in call.walk() if isinstance(node, Constant) and isinstance(node.value, Names))
    return next((term for each in names for term in each.terms if term.needs_all), None)


def _places(evaluation: Evaluation, scope: Scope) -> list[Interval]:
    """The moment that ends the window, such as the first clip, and whatever makes that moment unsure."""
    moments: list[Signal] = [
        s for value in evaluation.values.values() if isinstance(value, Moment) for s in value.shown
    ]
    return cite(scope.view, moments, [])[0] + candidates(scope.view, scope.window.unknown)[0]


def _clearest(view: CaseView, lane: Lane, within: Spans) -> Interval:
    """The frame that a model scored highest. Without frames' scores, the middle of the best episode."""
    best = max(
        lane.intervals(within), key=lambda run: (lane.best_score(Spans.of(run.start, run.end)), run.end - run.start)
    )
    start = max((best.start + best.end - 1) // 2, best.start)
    end = start + 1
    for source in (source for source in view.timeline.sources if source.title == best.source and source.kind == "pack"):
        names = [label.name for label in source.labels[lane.task]]
        scored = (
            (frame.output.scores[names.index(lane.label)], max(frame.start, best.start), frame.end)
            for frame in view.store.outputs.load(source, lane.task)
            if frame.output
            and len(frame.output.scores) == len(names)
            and best.start < frame.end
            and frame.start < best.end
        )
        _, start, end = max(scored, default=(0, start, end))
    return replace(best, start=round(start, 2), end=round(min(end, best.end), 2))
