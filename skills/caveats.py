"""What to say beside a result: why some of the time is unknown, and what else it rests on."""

from collections.abc import Sequence

from memory_store.lanes import Lane
from perception.evidence import PHASE, CoverageState
from perception.spans import Spans
from perception.vocabulary import phrases
from skills.figures import title
from skills.lexicon import Term
from skills.phrasing import listed, names, spoken, when
from skills.view import CaseView

_NAMED = 3
_REASONS: dict[CoverageState, str] = {
    "unusable": "the surgical field was not visible or the frames were unreadable",
    "failed": "analysis failed, so the span was not analysed",
}


def gaps(view: CaseView) -> str:
    """Why some of the time that a query looked at is unknown, or nothing if none is."""
    share, unknown = _covered(view)
    extent = f"only {min(share, 0.99):.0%} of that span is covered" if share > 0.005 else "there is no evidence for it"
    unusable = Spans(run for term in view.used for run in view.timeline.spans(term.task, "unusable"))
    # Beside a model's doubt, a glimpse out of the body is not the reason.
    is_aside = (view.unsure() or view.has_rough_outlines) and share > 0.5 and not unknown - unusable
    reasons = [f"{extent}, because {_reasons(view, unknown)}"] if unknown and not is_aside else []
    lanes = {(lane.task, lane.label): (lane, window) for term, window in view.used.items() for lane in view.lanes(term)}
    if unsure := [(lane, spans) for lane, window in lanes.values() if (spans := lane.unsure & window)]:
        reasons.append(_doubts(view, unsure))
    elif unproven := [lane for lane, window in lanes.values() if (lane.looked & window) - lane.seen]:
        reasons.append(f"the model is not known to find {_named(unproven, 'or')}, so it cannot rule that out")
    if view.has_rough_outlines:
        reasons.append("the model's outlines are not exact enough")
    if spans := view.without_outline:
        times = f" ({when(spans)})" if spans.duration >= 1 else ""
        reasons.append(f"with no boxes or masks{times}, the evidence does not say where it was")
    return "; ".join(reasons)


def caveats(view: CaseView, rules_out: bool) -> list[str]:
    """An answer that `rules_out` something also says what it could not see."""
    said = [f"Here {spoken(t.name)} means {names(t.labels)}." for t in view.used if t.name in phrases("groups")]
    if view.served == "partial":
        said.append("Analysis is still running, so this covers only the part that is ready.")
    share, unknown = _covered(view)
    if rules_out and share < 0.995:
        said.append(f"The evidence covers {share:.0%} of this span; elsewhere {_reasons(view, unknown)}.")
    return [*said, *_on_sources(view)]


def _on_sources(view: CaseView) -> list[str]:
    said = []
    lanes = [(lane, window) for term, window in view.used.items() for lane in view.lanes(term)]
    verdicts = [verdict for lane, window in lanes for verdict in lane.verdicts if verdict.seen & window]
    if any(lane.corrected & window for lane, window in lanes):
        said.append("This uses a reviewer's correction.")
    procedure = view.timeline.procedure
    if procedure.basis == "assumed" and procedure.name and any(verdict.label.procedures for verdict in verdicts):
        said.append(f"The case names no procedure, so {spoken(procedure.name)} is assumed.")
    return said


def _doubts(view: CaseView, unsure: list[tuple[Lane, Spans]]) -> str:
    unsure = sorted(unsure, key=lambda each: -each[0].best_score(each[1]))
    lanes, spans = [lane for lane, _ in unsure], Spans(run for _, own in unsure for run in own)
    times = f" ({when(spans)})" if spans.duration >= 1 and spans != view.whole else ""
    if len(lanes) > 1 and all(lane.task == PHASE and own & unsure[0][1] for lane, own in unsure):
        return f"the model is unsure whether it was {_named(lanes, 'or')}{times}"
    if not any(verdict.label.validated for lane in lanes for verdict in lane.verdicts if verdict.unsure):
        return f"the model may have seen {_named(lanes, 'or')}{times}, but is too often wrong about that"
    return f"the model is unsure of {_named(lanes, 'and')}{times}"


def _named(lanes: Sequence[Lane], last: str) -> str:
    return listed([title(Term(lane.label, lane.task)) for lane in lanes], last, limit=_NAMED)


def _covered(view: CaseView) -> tuple[float, Spans]:
    """The share of the time looked at that has evidence on every label, and the rest of it."""
    looked = Spans(run for window in view.used.values() for run in window)
    unknown = Spans(
        run for term, window in view.used.items() for lane in view.lanes(term) for run in window - lane.looked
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
        reasons.append(_why_unanalysed(view, rest))
    return listed(reasons)


def _why_unanalysed(view: CaseView, spans: Spans) -> str:
    if view.served == "partial":
        return "it has not been analysed yet"
    if gaps := view.store.feeds.gaps(view.provider.case_id) & spans:
        return "the feed was interrupted" + f" ({when(gaps)})" * (gaps.duration >= 1)
    status = view.store.cases.get(view.provider.case_id).status
    if status == "live":
        return "the feed was interrupted, or its analysis has skipped that for now"
    return "its analysis was cancelled or broke off" if status == "failed" else "it was not analysed or labelled"
