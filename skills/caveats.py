"""How far a result can be trusted: whether enough was seen, and what to say beside it."""

from collections.abc import Sequence

from perception.evidence import DETECTION, PHASE, TRIPLET, CoverageState, Interval
from perception.spans import Spans, clock
from skills.observation import UnavailableError
from skills.phrasing import listed, names, spoken, when
from skills.selection import Selection

MOSTLY = 0.5
"""A total or a "no" needs more than this share of its span to be covered."""

WEAK_SCORE = 0.6

SHORT_RECORDING = 300.0
"""A pack tells phases largely by their order, of which fewer seconds than this show too little."""

_REASONS: dict[CoverageState, str] = {
    "unusable": "the surgical field was not visible or the frames were unreadable",
    "failed": "analysis failed, so the span was not analysed",
}


def covered(found: Selection) -> float:
    return 1 - found.unknown.duration / found.scope.duration if found.scope else 1.0


def require_coverage(found: Selection, *, total: bool = False) -> None:
    """Refuse to conclude anything from silence. While a job runs, a `total` may count the part that is ready."""
    share = covered(found)
    if total and share > 0 and found.view.served == "partial":
        return
    if share > MOSTLY and not _blind(found, "failed"):
        return
    extent = f"only {share:.0%} of that span is covered" if share > 0.005 else "there is no evidence for it"
    raise UnavailableError(f"I cannot tell{found.where}: {extent}, because {_reasons(found)}.")


def caveats(found: Selection, citations: Sequence[Interval] = ()) -> list[str]:
    said = []
    if found.view.served == "partial":
        said.append("Analysis is still running, so this covers only the part that is ready.")
    if (share := covered(found)) < 0.995:
        said.append(f"The evidence covers {share:.0%} of this span; elsewhere {_reasons(found)}.")
    lanes = [lane for term in found.all_terms for lane in found.view.lanes(term)]
    verdicts = [verdict for lane in lanes for verdict in lane.verdicts if verdict.seen & found.scope]
    if any(lane.corrected & found.scope for lane in lanes):
        said.append("This uses a reviewer's correction.")
    cited = {interval.label for interval in citations}
    # A list of what was found needs no warning about labels that are not on it.
    asked = [v for v in verdicts if v.label.name in cited or not any(term.is_kind for term in found.terms)]
    if unproven := sorted({verdict.label.name for verdict in asked if not verdict.label.validated}):
        said.append(f"Recognition of {names(unproven[:3])} has not been validated on a held-out operation.")
    assumed = {v.source.procedure for v in verdicts if v.label.procedures and v.source.kind == "pack"} - {None}
    if assumed and found.view.timeline.procedure is None:
        said.append(f"The case names no procedure, so {spoken(str(min(assumed, key=str)))} is assumed.")
    timeline = found.view.timeline
    if timeline.duration < SHORT_RECORDING and any(i.task == PHASE and i.source in _packs(found) for i in citations):
        said.append("The phase of a picture or a short clip is judged by its look alone, and is often wrong.")
    shown = {(interval.task, interval.label) for interval in citations}
    if weak := sorted(label for task, label in shown if _best_score(found, task, label, citations) < WEAK_SCORE):
        said.append(f"The model's confidence in {names(weak[:3])} is low, so check the footage.")
    if action := next((interval for interval in citations if _lacks_its_instrument(found, interval)), None):
        instrument = spoken(action.label.partition(",")[0])
        said.append(f"The detector saw no {instrument} at {clock(action.start)}, so doubt the action there.")
    return said


def _lacks_its_instrument(found: Selection, cited: Interval) -> bool:
    """A pack finds actions and instruments separately, so the one is a check on the other."""
    if cited.task != TRIPLET or cited.source not in _packs(found):
        return False
    lane = found.view.timeline.lane(DETECTION, cited.label.partition(",")[0])
    span = Spans.of(cited.start, cited.end)
    return bool(span & lane.seen) and not span & lane.present


def _packs(found: Selection) -> set[str]:
    return {source.title for source in found.view.timeline.sources if source.kind == "pack"}


def _best_score(found: Selection, task: str, label: str, citations: Sequence[Interval]) -> float:
    cited = Spans((i.start, i.end) for i in citations if (i.task, i.label) == (task, label))
    if not cited:
        return 1.0
    start, end = cited.start, cited.end
    findings = (f for verdict in found.view.timeline.lane(task, label).verdicts for f in verdict.findings)
    return max(
        (f.score for f in findings if f.start < end and start < f.end and cited.within(f.start, f.end)), default=1
    )


def _blind(found: Selection, state: CoverageState) -> Spans:
    tasks = {term.task for term in found.all_terms} if found.unknown else set()
    return Spans(run for task in tasks for run in found.view.timeline.spans(task, state)) & found.unknown


def _reasons(found: Selection) -> str:
    reasons, rest = [], found.unknown
    for state, reason in _REASONS.items():
        if spans := _blind(found, state) & rest:
            reasons.append(reason if found.is_moment else f"{reason} ({when(spans)})")
            rest -= spans
    if rest and (not reasons or rest.duration > 1):
        running = found.view.served == "partial"
        reasons.append("it has not been analysed yet" if running else "it was not analysed or labelled")
    return listed(reasons)
