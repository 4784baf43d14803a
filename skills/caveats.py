"""What to say beside a result: where the evidence has gaps, and how far its sources can be trusted."""

from collections.abc import Sequence

from perception.evidence import DETECTION, PHASE, TRIPLET, CoverageState, Interval
from perception.spans import Spans, clock
from perception.vocabulary import phrases
from skills.phrasing import listed, names, spoken, when
from skills.view import CaseView

WEAK_SCORE = 0.6

SHORT_RECORDING = 300.0
"""A pack tells phases largely by their order, of which fewer seconds than this show too little."""

_REASONS: dict[CoverageState, str] = {
    "unusable": "the surgical field was not visible or the frames were unreadable",
    "failed": "analysis failed, so the span was not analysed",
}


def gaps(view: CaseView) -> str:
    """Why some of the time that a query looked at is unknown, or nothing if none is."""
    share, unknown = _covered(view)
    extent = f"only {min(share, 0.99):.0%} of that span is covered" if share > 0.005 else "there is no evidence for it"
    reasons = [f"{extent}, because {_reasons(view, unknown)}"] if unknown else []
    if spans := view.without_outline:
        times = f" ({when(spans)})" if spans.duration >= 1 else ""
        reasons.append(f"with no boxes or masks{times}, the evidence does not say where it was")
    return "; ".join(reasons)


def caveats(view: CaseView, citations: Sequence[Interval]) -> list[str]:
    said = [f"Here {spoken(t.name)} means {names(t.labels)}." for t in view.used if t.name in phrases("groups")]
    if view.served == "partial":
        said.append("Analysis is still running, so this covers only the part that is ready.")
    share, unknown = _covered(view)
    if share < 0.995:
        said.append(f"The evidence covers {share:.0%} of this span; elsewhere {_reasons(view, unknown)}.")
    return [*said, *_on_sources(view, citations), *_on_findings(view, citations)]


def _on_sources(view: CaseView, citations: Sequence[Interval]) -> list[str]:
    said = []
    lanes = [(lane, window) for term, window in view.used.items() for lane in view.lanes(term)]
    verdicts = [verdict for lane, window in lanes for verdict in lane.verdicts if verdict.seen & window]
    if any(lane.corrected & window for lane, window in lanes):
        said.append("This uses a reviewer's correction.")
    cited = {interval.label for interval in citations}
    # A list of what was found needs no warning about labels that are not on it.
    asked = [verdict for verdict in verdicts if verdict.label.name in cited or len(view.used) <= 3]
    if unproven := sorted({verdict.label.name for verdict in asked if not verdict.label.validated}):
        said.append(f"Recognition of {names(unproven[:3])} has not been validated on a held-out operation.")
    procedure = view.timeline.procedure
    if procedure.basis == "assumed" and procedure.name and any(verdict.label.procedures for verdict in verdicts):
        said.append(f"The case names no procedure, so {spoken(procedure.name)} is assumed.")
    return said


def _on_findings(view: CaseView, citations: Sequence[Interval]) -> list[str]:
    said = []
    packs = {source.title for source in view.timeline.sources if source.kind == "pack"}
    found = [interval for interval in citations if interval.source in packs]
    if view.timeline.duration < SHORT_RECORDING and any(interval.task == PHASE for interval in found):
        said.append("The phase of a picture or a short clip is judged by its look alone, and is often wrong.")
    shown = {(interval.task, interval.label) for interval in citations}
    if weak := sorted(label for task, label in shown if _best_score(view, task, label, citations) < WEAK_SCORE):
        said.append(f"The model's confidence in {names(weak[:3])} is low, so check the footage.")
    if action := next((interval for interval in found if _lacks_its_instrument(view, interval)), None):
        instrument = spoken(action.label.partition(",")[0])
        said.append(f"The detector saw no {instrument} at {clock(action.start)}, so doubt the action there.")
    return said


def _lacks_its_instrument(view: CaseView, cited: Interval) -> bool:
    """A pack finds actions and instruments separately, so the one is a check on the other."""
    if cited.task != TRIPLET:
        return False
    lane = view.timeline.lane(DETECTION, cited.label.partition(",")[0])
    span = Spans.of(cited.start, cited.end)
    return bool(span & lane.seen) and not span & lane.present


def _best_score(view: CaseView, task: str, label: str, citations: Sequence[Interval]) -> float:
    cited = Spans((i.start, i.end) for i in citations if (i.task, i.label) == (task, label))
    if not cited:
        return 1.0
    start, end = cited.start, cited.end
    findings = (f for verdict in view.timeline.lane(task, label).verdicts for f in verdict.findings)
    return max(
        (f.score for f in findings if f.start < end and start < f.end and cited.within(f.start, f.end)), default=1
    )


def _covered(view: CaseView) -> tuple[float, Spans]:
    """The share of the time looked at on which every label is known, and the rest of it."""
    looked = Spans(run for window in view.used.values() for run in window)
    unknown = Spans(
        run for term, window in view.used.items() for lane in view.lanes(term) for run in window - lane.seen
    )
    return 1 - unknown.duration / looked.duration if looked else 1.0, unknown


def _reasons(view: CaseView, unknown: Spans) -> str:
    reasons, rest = [], unknown
    for state, reason in _REASONS.items():
        tasks = {term.task for term in view.used}
        if spans := Spans(run for task in tasks for run in view.timeline.spans(task, state)) & rest:
            reasons.append(f"{reason} ({when(spans)})" if spans.duration >= 1 else reason)
            rest -= spans
    if rest and (not reasons or rest.duration > 1):
        running = view.served == "partial"
        reasons.append("it has not been analysed yet" if running else "it was not analysed or labelled")
    return listed(reasons)
