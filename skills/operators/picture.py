"""Where things are in the picture, how large, how many, and how close to each other."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from math import ceil, dist, inf
from statistics import fmean

from perception.evidence import DETECTION, SEGMENTATION, Shape
from perception.spans import EPSILON, Span, Spans
from skills import geometry
from skills.errors import NeverError, UnavailableError, UnknownError
from skills.lexicon import Term
from skills.operators.bounds import require_a_sighting
from skills.phrasing import names
from skills.registry import operator
from skills.scope import Scope
from skills.types import INSTANT, Area, Count, Names, Percent, Piece, Place, Series, Signal
from skills.view import CaseView

_POSITION_SAMPLES = 24
_CHUNK_SECONDS = 120
_TOO_FAINT_TO_DRAW = 5.0  # percent
_ABSENT = "{what.never}{scope}"

_Piece = tuple[float, float, list[Shape]]


@operator("the share of the picture filled by {what}{scope}", example='area(liver, at="5:00")')
def area(what: Names, scope: Scope) -> Series:
    """The share of the endoscope's picture that a mask fills."""
    if not scope.window.possible:
        raise NeverError
    terms = _masks(scope.view, what)
    signal, pieces = _outlines(terms, scope)
    found = [Piece(start, end, *geometry.area(shapes)) for start, end, shapes in pieces]
    found += [Piece(start, end, 0, 0, 0) for start, end in scope.window.present - signal.possible]
    found += _unsure_areas(terms, scope)
    return Series(tuple(found), signal.possible - _spans(found) | scope.window.unknown, signal, Area)


@operator("the distance of {what} from the left edge{scope}", denies=_ABSENT, example='from_left(hook, at=now) < "50%"')
def from_left(what: Names, scope: Scope) -> Series:
    """How far across the picture it is: under 50% is the left half."""
    return _coordinate(what, scope, lambda x, y: x)


@operator("the distance of {what} from the top{scope}", denies=_ABSENT, example="from_top(hook) < from_top(grasper)")
def from_top(what: Names, scope: Scope) -> Series:
    """How far down it is."""
    return _coordinate(what, scope, lambda x, y: y)


@operator("the distance of {what} from the centre{scope}", denies=_ABSENT, example="from_centre(hook)")
def from_centre(what: Names, scope: Scope) -> Series:
    """How far from the centre it is."""
    return _coordinate(what, scope, lambda x, y: dist((x, y), (0.5, 0.5)))


@operator("the {over_time:average }{series.bare}", example="mean(area(liver))")
def mean(series: Series) -> Percent:
    """Its average over time. A series stands for its mean wherever a percentage is needed."""
    known, unknown = sum(piece.end - piece.start for piece in series.pieces), series.unknown.duration
    if not known:
        raise UnknownError
    value, low, high = (sum((piece.end - piece.start) * piece[n] for piece in series.pieces) for n in (2, 3, 4))
    whole = known + unknown
    return series.kind(value / known, low / whole, (high + 100 * unknown) / whole, shown=(series.source,))


@operator("the {over_time:highest }{series.bare}", example="peak(area(blood))")
def peak(series: Series) -> Percent:
    """Its highest value."""
    if not series.pieces:
        raise UnknownError
    start, end, value, *_ = max(series.pieces, key=lambda piece: piece.value)
    low, high = max(piece.low for piece in series.pieces), max(piece.high for piece in series.pieces)
    shown = series.source.within(Signal.exactly(Spans.of(start, end)))
    return series.kind(value, low, max(high, 100) if series.unknown - series.source.blind else high, shown=(shown,))


@operator("{series} above {level}", example='duration(above(area(blood), "10%"))')
def above(series: Series, level: Percent) -> Signal:
    """Wherever it is higher than a level."""
    present = _spans([piece for piece in series.pieces if piece.low > level.high + EPSILON])
    likely = _spans([piece for piece in series.pieces if piece.value > level.value + EPSILON])
    possible = _spans([piece for piece in series.pieces if piece.high > level.low + EPSILON])
    unsure = (possible - present) & _spans([piece for piece in series.pieces if piece.low < piece.high])
    terms, blind = series.source.terms, series.source.blind & series.unknown
    return Signal(present, possible | series.unknown, terms, blind=blind, unsure=unsure, leaning=unsure & likely)


@operator(
    "the {over_time:commonest }place of {what} in the picture{scope}",
    says="{what.was} {over_time:most often }at the {value} of the picture{scope}",
    denies=_ABSENT,
    example="position(hook, at=now)",
)
def position(what: Names, scope: Scope) -> Place:
    """Its cell in a three-by-three grid, such as `top_left`. Over time, the commonest one."""
    terms = _outlined(what)
    signal = Signal.any(map(scope.signal, terms))
    require_a_sighting(signal)
    sample = signal.present if signal.present.duration <= _POSITION_SAMPLES else _spread(signal.present)
    _, pieces = _outlines(terms, scope, sample)
    if scope.is_moment and any(geometry.straddles(shape) for *_, shapes in pieces for shape in shapes):
        raise UnknownError
    times: defaultdict[str, float] = defaultdict(float)
    for start, end, shapes in pieces:
        for place in dict.fromkeys(geometry.place(geometry.centre(shape)) for shape in shapes):
            times[place] += (end - start) * signal.present.duration / sample.duration
    most, runner_up, *_ = [*sorted(times.values(), reverse=True), 0, 0]
    unseen = Spans(run for term in terms for run in scope.signal(term).unseen)
    if not times or most - runner_up < unseen.duration - EPSILON:
        raise UnknownError
    return Place(max(times, key=times.__getitem__), shown=(signal,))


@operator(
    "the {over_time:highest }number of {what.counted} in one frame{scope}", example='in_frame(instruments, at="18:48")'
)
def in_frame(what: Names, scope: Scope) -> Count:
    """How many there are in one frame, where two graspers are two. Over time, the most at once."""
    if wrong := [term.name for term in what.terms if term.task != DETECTION]:
        raise UnavailableError(f"The evidence has no boxes for {names(wrong)} to count.")
    sure: list[tuple[float, float, int]] = []
    possible, shown, terms = [], [], _certain(what)
    for term in terms:
        signal, pieces = _outlines([term], scope, or_flags=len(terms) > 1)
        # A label file without boxes flags each kind of instrument once.
        sure += [(start, end, len(shapes)) for start, end, shapes in pieces]
        sure += [(start, end, 1) for start, end in signal.present - _spans(pieces)]
        doubtful = _pieces(_shapes(scope.view, [term], signal.possible, unsure=True), signal.possible)
        possible += [(start, end, len(shapes)) for start, end, shapes in doubtful]
        possible += [(start, end, 1) for start, end in signal.unknown - _spans(doubtful)]
        scope.view.has_rough_outlines |= bool(_spans(doubtful) & signal.present)
        shown.append(signal)
    most, time = _deepest(sure)
    at_most = tuple(signal.within(Signal.exactly(Spans.of(time, time + INSTANT))) for signal in shown)
    # Nothing limits how many of one kind a frame that nobody looked at may hold.
    high = inf if any(signal.unseen - signal.unsure for signal in shown) else _deepest(sure + possible)[0]
    return Count(most, most, high, shown=at_most)


@operator("{a} near {b}", example="seen(near(blood, critical_anatomy), during=phase_at(now))", is_pointwise=True)
def near(view: CaseView, needed: Spans, a: Names, b: Names) -> Signal:
    """Wherever two things come within 5% of the picture's size of each other."""
    first, second = _outlined(a), _outlined(b)
    terms = tuple(dict.fromkeys([*first, *second]))
    together = view.any_of(a, needed) & view.any_of(b, needed)
    sides = [{(term.task, label) for term in side for label in term.labels} for side in (first, second)]
    close: list[Span] = []
    checked: list[Span] = []
    for chunk in _chunks(together.present & needed):
        view.check()
        for start, end, shapes in _pieces(_shapes(view, terms, chunk, masks=True), chunk):
            one, other = ([shape for shape in shapes if (shape.task, shape.label) in side] for side in sides)
            checked += [(start, end)] if one and other else []
            close += [(start, end)] if any(x is not y and geometry.are_near(x, y) for x in one for y in other) else []
    view.without_outline |= (together.present & needed) - Spans(checked)
    signals = [view.signal(term, needed) for term in terms]
    apart = Spans(checked) - Spans(close) - Spans(run for signal in signals for run in signal.unknown)
    return Signal.made_from([*signals, together], Spans(close), together.possible - apart)


def _coordinate(what: Names, scope: Scope, measure: Callable[[float, float], float]) -> Series:
    terms = _outlined(what)
    present = Signal.any(map(scope.signal, terms)).present
    # A mask's centroid takes long to find, so over a long time the centre of its box stands in for it.
    signal, pieces = _outlines(terms, scope, present if present.duration <= _POSITION_SAMPLES else None)
    if not signal.possible:
        raise NeverError
    found = []
    for start, end, shapes in pieces:
        value = 100 * fmean(measure(*geometry.centre(shape)) for shape in shapes)
        margin = 100 * fmean(map(geometry.centre_margin, shapes))
        found.append(Piece(start, end, value, max(value - margin, 0), value + margin))
    return Series(tuple(found), signal.possible - _spans(pieces), signal)


def _unsure_areas(terms: Sequence[Term], scope: Scope) -> list[Piece]:
    """Where a mask is unsure, it is anything from nothing to what the model drew."""
    signals = [scope.signal(term) for term in terms]
    unsure = Spans(run for signal in signals for run in signal.unsure)
    unsure -= Spans(run for signal in signals for run in signal.unknown - signal.unsure)
    if not unsure:
        return []
    sure, doubtful = (_shapes(scope.view, terms, unsure, unsure=flag) for flag in (False, True))
    pieces, found = _pieces([*sure, *doubtful], unsure), []
    certain = {id(shape) for shape in sure}
    for start, end, shapes in pieces:
        value, _, high = geometry.area(shapes)
        _, low, _ = geometry.area([shape for shape in shapes if id(shape) in certain])
        found.append(Piece(start, end, value, low, high))
    return found + [Piece(start, end, 0, 0, _TOO_FAINT_TO_DRAW) for start, end in unsure - _spans(pieces)]


def _masks(view: CaseView, what: Names) -> list[Term]:
    """The same things among the masks, where a hook is not its box."""
    masks = view.lexicon.labels.get(SEGMENTATION, ())
    names_all = {term.name for term in what.terms} == set(view.lexicon.labels.get(DETECTION, ()))
    if len(what.terms) > 1 and names_all and "instrument" in masks:
        return [Term("instrument", SEGMENTATION, ("instrument",))]
    if lacking := [term.name for term in what.terms if not set(term.labels) <= set(masks)]:
        raise UnavailableError(f"The evidence has no mask for {names(lacking)}.")
    return list(dict.fromkeys(replace(term, task=SEGMENTATION) for term in _certain(what)))


def _outlined(what: Names) -> Sequence[Term]:
    if lacking := [term.name for term in what.terms if term.task not in (DETECTION, SEGMENTATION)]:
        raise UnavailableError(f"The evidence has no outline for {names(lacking)}.")
    return _certain(what)


def _certain(what: Names) -> Sequence[Term]:
    if what.maybe:
        raise UnknownError
    return what.candidates


def _outlines(
    terms: Sequence[Term], scope: Scope, sample: Spans | None = None, *, or_flags: bool = False
) -> tuple[Signal, list[_Piece]]:
    """The shapes, wherever all of the terms are known. Masks are read only for a `sample` of the time."""
    if scope.blur and scope.blur.duration > 1:
        raise UnknownError
    signals = [scope.signal(term) for term in terms]
    signal = Signal.any(signals)
    known = (sample or signal.present) - Spans(run for each in signals for run in each.unknown)
    pieces = _pieces(_shapes(scope.view, terms, known, masks=bool(sample)), known)
    if not or_flags:
        scope.view.without_outline |= known - _spans(pieces)
        if known and not pieces:
            raise UnknownError
    return signal, pieces


def _shapes(
    view: CaseView, terms: Sequence[Term], within: Spans, *, masks: bool = False, unsure: bool = False
) -> list[Shape]:
    lanes = {(lane.task, lane.label): lane for term in terms for lane in view.lanes(term)}.values()
    shapes = [shape for lane in lanes for shape in view.store.shapes(lane, within, masks=masks, unsure=unsure)]
    view.has_rough_outlines |= any(shape.margin for shape in shapes)
    return sorted(shapes, key=lambda shape: (shape.start, -shape.score))


def _pieces(shapes: Sequence[Shape], within: Spans) -> list[_Piece]:
    """Time, cut wherever a shape comes or goes, with the shapes in each piece."""
    starting = defaultdict(list)
    for shape in shapes:
        starting[shape.start].append(shape)
    times = sorted({time for shape in shapes for time in (shape.start, shape.end)})
    pieces: list[_Piece] = []
    current: list[Shape] = []
    for time, following in pairwise(times):
        current = [shape for shape in [*current, *starting.get(time, ())] if shape.end > time + INSTANT / 2]
        pieces += [(start, end, current) for start, end in within.within(time, following) if current]
    return pieces


def _spans(pieces: Sequence[_Piece | Piece]) -> Spans:
    return Spans(piece[:2] for piece in pieces)


def _deepest(layers: Sequence[tuple[float, float, int]]) -> tuple[int, float]:
    """The highest sum of the layers, and when it is first reached."""
    steps: Counter[float] = Counter()
    for start, end, height in layers:
        steps.update({round(start, 5): height})
        steps.subtract({round(end, 5): height})
    most, at, depth = 0, 0.0, 0
    for time in sorted(steps):
        if (depth := depth + steps[time]) > most:
            most, at = depth, time
    return most, at


def _spread(present: Spans) -> Spans:
    """A fixed number of moments, evenly spaced over this time, as decoding every mask would take long."""
    step = present.duration / _POSITION_SAMPLES
    moments, offset = [], step / 2
    for start, end in present:
        while offset < end - start:
            moments.append((start + offset, min(start + offset + INSTANT, end)))
            offset += step
        offset -= end - start
    return Spans(moments)


def _chunks(spans: Spans) -> Iterator[Spans]:
    """Masks are large, so they are read a little at a time."""
    for start in range(int(spans.start), ceil(spans.end), _CHUNK_SECONDS) if spans else ():
        if chunk := Spans(spans.within(start, start + _CHUNK_SECONDS)):
            yield chunk
