"""The measures of the surgical-skills literature, and the landmark that the critical view is checked against."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from math import ceil, hypot, inf
from statistics import median

from perception.evidence import DETECTION, EVENT, SEGMENTATION, Shape
from perception.spans import EPSILON, Spans
from skills import geometry
from skills.errors import UnavailableError, UnknownError
from skills.lexicon import Term
from skills.operators.bounds import initial, require_time, total
from skills.operators.labels import every
from skills.phrasing import length, names
from skills.registry import operator
from skills.scope import Period
from skills.types import Count, Duration, Moment, Names, Number, Signal
from skills.view import CaseView

_HOLDER = "grasper"
_WIDESCREEN = 9 / 16
_MOVED = (
    "{what} moved {value} picture widths{scope}. That is measured at one frame every STEP, so it misses quicker "
    "movements, includes the camera's, and compares only with cases that were sampled alike"
)


@operator(
    "the idle time{scope}",
    says="the field was in view with no instrument for {value}{scope}",
    example="idle_time(during=calot)",
)
def idle_time(view: CaseView, scope: Period) -> Duration:
    """The time in which the surgical field is in view and no instrument is."""
    require_time(view)
    instruments = view.any_of(every(view, DETECTION), scope.needed)
    outside = view.timeline.spans(DETECTION, "unusable")
    if label := _label(view, "out_of_body"):
        outside |= view.signal(label, scope.needed).present
    return total(scope.cut(Signal.exactly(view.whole - outside) - instruments))


@operator("the number of changes of instrument apart from the grasper{scope}", example="instrument_changes()")
def instrument_changes(view: CaseView, scope: Period) -> Count:
    """How often one instrument is swapped for another. The grasper, which only holds, is left out."""
    require_time(view)
    terms = [term for term in every(view, DETECTION).terms if term.name != _HOLDER]
    view.require(terms, scope.needed)
    signals = [scope.signal(term) for term in terms]
    alone = [signal - Signal.any(other for other in signals if other is not signal) for signal in signals]
    low, likely, high = (
        _changes([getattr(each, part) for each in alone]) for part in ("present", "likely", "possible")
    )
    return Count(min(max(likely, low), high), low, high, shown=tuple(signals))


@operator(
    "the time out of the body{scope}",
    says="the camera was out of the body, or showed no surgical field, for {value}{when}{scope}",
    example="time_out_of_body()",
)
def time_out_of_body(view: CaseView, scope: Period) -> Duration:
    """The time in which the picture shows no surgical field, as when the camera is out of the body."""
    require_time(view)
    if label := _label(view, "out_of_body"):
        return total(scope.signal(label))
    # Any task but the phase, which runs on through such frames, tells where they are.
    pack = next((source for source in view.timeline.sources if source.kind == "pack"), None)
    task = next((task for task in (DETECTION, SEGMENTATION) if pack and task in pack.labels), None)
    if pack is None or task is None:
        raise UnavailableError("This case has only labels, and they do not say when the camera was out of the body.")
    view.analyse([task], scope.needed)
    outside = view.timeline.spans(task, "unusable") & view.whole
    return total(scope.cut(Signal(outside, outside | view.whole - view.store.sources.interpreted(pack, task))))


@operator(
    "the path length of {what} in picture widths{scope}", denies="{what.never}{scope}", example="path_length(hook)"
)
def path_length(view: CaseView, what: Names, scope: Period) -> Number:
    """How far an instrument's box moves from sample to sample, in picture widths."""
    require_time(view)
    if wrong := [term.name for term in what.terms if term.task != DETECTION]:
        raise UnavailableError(f"The evidence has no boxes for {names(wrong)} to follow.")
    if what.maybe:
        raise UnknownError
    case = view.store.cases.get(view.provider.case_id)
    height = case.height / case.width if case.width and case.height else _WIDESCREEN
    signals = [scope.signal(term) for term in what.candidates]
    path, high, samples = 0.0, 0.0, []
    for term, signal in zip(what.candidates, signals, strict=True):
        boxes = view.store.shapes(view.lanes(term)[0], signal.present)
        boxed = Spans((box.start, box.end) for box in boxes) & signal.present
        view.without_outline |= signal.present - boxed
        steps = list(_steps(boxes, height))
        if signal.possible and not steps:
            raise UnknownError
        # Where it may have been in view without a box, it may have moved as fast as it did elsewhere.
        path, high = path + sum(steps), high + sum(steps) * signal.possible.duration / (boxed.duration or inf)
        samples += [box.end - box.start for box in boxes]
    says = _MOVED.replace("STEP", length(median(samples))) if samples else None
    return Number(path, path, high, shown=tuple(signals), says=says)


@operator("the first clip", example="seen(critical_view, before=first_clip)", is_bare=True)
def first_clip(view: CaseView) -> Moment:
    """The first clipping event. Where none is sure, a moment within the clipper's first appearance."""
    event, clipper = (_label(view, name, task) for name, task in (("clipping", EVENT), ("clipper", DETECTION)))
    clipping = view.signal(event, view.whole) if event else None
    if clipper is None:
        if clipping is None:
            raise UnavailableError(view.lexicon.lacking([Term("clipper")]))
        return initial(clipping)
    seen = initial(view.signal(clipper, view.whole))
    leaves = seen.shown[0].present.end
    if clipping and clipping.present:
        clip = initial(clipping)
        # A model that finds no clip at an earlier appearance may have missed it.
        return clip if clip.high <= leaves else Moment(clip.value, seen.low, clip.high, shown=seen.shown + clip.shown)
    return Moment(seen.value, seen.low, leaves, shown=seen.shown)


def _label(view: CaseView, name: str, task: str | None = None) -> Term | None:
    tasks = [task] if task else view.lexicon.tasks
    return next((Term(name, each, (name,)) for each in tasks if name in view.lexicon.labels.get(each, ())), None)


def _changes(alone: Sequence[Spans]) -> int:
    """The most times that the instrument can differ from the one before, if each may be alone in its own time.

    Where several may be, they can take turns each second.
    """
    edges = sorted({round(time, 5) for spans in alone for run in spans for time in run})
    changes, last = -1, None
    for start, end in pairwise(edges):
        here = [index for index, spans in enumerate(alone) if (start + end) / 2 in spans]
        if len(here) > 1:
            changes, last = changes + ceil(end - start - EPSILON), None
        elif here and here[0] != last:
            changes, last = changes + 1, here[0]
    return max(changes, 0)


def _steps(boxes: Sequence[Shape], height: float) -> Iterator[float]:
    """Between neighbouring samples. Of two graspers, each goes on as its own track, or else as the nearer."""
    samples = [list(sample) for _, sample in groupby(boxes, key=lambda box: box.start)]
    for before, after in pairwise(samples):
        if after[0].start - before[0].end > EPSILON:
            continue
        pairs = [
            (a.track != b.track, _distance(a, b, height), i, j)
            for i, a in enumerate(before)
            for j, b in enumerate(after)
        ]
        while pairs:
            _, distance, first, second = min(pairs)
            pairs = [pair for pair in pairs if pair[2] != first and pair[3] != second]
            yield distance


def _distance(a: Shape, b: Shape, height: float) -> float:
    (x1, y1), (x2, y2) = geometry.centre(a), geometry.centre(b)
    return hypot(x2 - x1, (y2 - y1) * height)
