"""Where things are in the picture, how large, and how close to each other."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from math import ceil
from statistics import fmean
from typing import Literal

from perception.evidence import DETECTION, SEGMENTATION, Shape
from perception.spans import Span, Spans, clock
from perception.vocabulary import phrases
from skills import geometry
from skills.caveats import caveats, require_coverage
from skills.lexicon import Term
from skills.observation import Observation, UnavailableError, UnclearError
from skills.phrasing import names, number, sentence, spoken
from skills.query import Scope, resolve, scoped
from skills.selection import Selection, title
from skills.skill import Gives, Labels, skill
from skills.view import INSTANT, CaseView

Relation = Literal["area", "position", "on_left", "on_right", "on_top", "on_bottom", "near"]

_SIDES = (("left", "right"), ("top", "bottom"))
"""By axis, from 0 to 1."""
_BESIDE = {"left": "to the left of", "right": "to the right of", "top": "above", "bottom": "below"}
_POSITION_SAMPLES = 24
_CHUNK_SECONDS = 120


@skill(Gives.YES_NO, area=Gives.PERCENT, position=Gives.PLACE)
def spatial(view: CaseView, what: Relation, of: Labels, scope: Scope) -> Observation:
    """Give one label's `area` as a share of the picture or its `position`, tell whether it is `on_left`, `on_right`,
    `on_top` or `on_bottom` (of a second label, if given), or tell whether two labels come `near` each other.
    """
    terms = resolve(view, of, (SEGMENTATION, DETECTION) if what == "area" else (DETECTION, SEGMENTATION))
    if len(terms) not in {"near": [2], "area": [1], "position": [1]}.get(what, [1, 2]):
        raise UnclearError("Which two things do you mean?" if what == "near" else "Which one thing do you mean?")
    if what == "area" and terms[0].is_kind and "instrument" in view.lexicon.labels.get(SEGMENTATION, ()):
        terms = [Term("instrument", SEGMENTATION, ("instrument",))] if terms[0].task == DETECTION else terms
    needed = (SEGMENTATION,) if what == "area" else (SEGMENTATION, DETECTION)
    if shapeless := [term.name for term in terms if term.task not in needed or (what == "area" and term.is_kind)]:
        raise UnavailableError(f"The evidence has no {'mask' if what == 'area' else 'outline'} for {names(shapeless)}.")
    found = scoped(view, scope).having(terms)
    if not found.present:
        require_coverage(found)
        text = f"{found.subject} not {found.state}"
        result = Observation(sentence(text), 0, "percent") if what == "area" else Observation(f"No, {text}.", False)
    else:
        result = _area(found) if what == "area" else _near(found) if what == "near" else _position(found, what)
    citations = result.citations or found.cite()
    notes = [f"Here {spoken(t.name)} means {names(t.labels)}." for t in terms if t.name in phrases("groups")]
    return replace(result, citations=citations, caveats=notes + caveats(found, citations))


def centres(found: Selection, term: Term) -> list[tuple[float, float]]:
    """Where a label is, at moments spread over a selection."""
    if points := [geometry.centre(shape) for shape in _shapes(found, term, _spread(found))]:
        return points
    raise _no_outline(found)


def _area(found: Selection) -> Observation:
    require_coverage(found, total=True)
    term = found.terms[0]
    total = sum(found.view.store.area_seconds(lane, found.present) for lane in found.view.lanes(term))
    if not total:
        raise UnavailableError(f"The evidence has no mask for {title(term)}{found.where}.")
    percent = 100 * total / (found.scope - found.unknown).duration
    average = "" if found.is_moment else " on average"
    text = f"{title(term)} filled {percent:.1f}% of the endoscope's view{average}{found.where}"
    return Observation(sentence(text), number(percent), "percent")


def _position(found: Selection, what: str) -> Observation:
    term = found.terms[0]
    if len(found.terms) > 1:
        return _beside(found, what.removeprefix("on_"))
    points = centres(found, term)
    usually = "" if found.is_moment else " most often"
    places = Counter(map(geometry.place, points))
    if what == "position":
        place = places.most_common(1)[0][0]
        others = f", and another at the {names(set(places) - {place})}" if found.is_moment and len(places) > 1 else ""
        return Observation(
            sentence(f"{found.subject}{usually} at the {spoken(place)} of the picture{found.where}{others}"), place
        )
    side = what.removeprefix("on_")
    axis = side in _SIDES[1]
    on_side = [_SIDES[axis][bool(point[axis] >= 0.5)] == side for point in points]
    holds = any(on_side) if found.is_moment else 2 * sum(on_side) > len(on_side)
    actual = side if holds else next(other for other in _SIDES[axis] if other != side)
    text = f"{found.subject}{usually} in the {actual} half of the picture{found.where}"
    return Observation(f"{'Yes' if holds else 'No'}, {text}.", holds)


def _beside(found: Selection, side: str) -> Observation:
    """Compares the two labels' mean positions."""
    axis = side in _SIDES[1]
    offsets = [fmean(point[axis] for point in centres(found, term)) for term in found.terms]
    actual = _SIDES[axis][offsets[0] >= offsets[1]]
    first, second = map(title, found.terms)
    text = f"{first} lay {_BESIDE[actual]} {second}{' on average' * (not found.is_moment)}{found.where}"
    return Observation(f"{'Yes' if actual == side else 'No'}, {text}.", actual == side)


def _near(found: Selection) -> Observation:
    first, second = found.terms
    checked: list[Span] = []
    for chunk in _chunks(found.present):
        others: dict[int, list[Shape]] = defaultdict(list)
        for shape in _shapes(found, second, chunk):
            for second_of_time in range(int(shape.start), ceil(shape.end)):
                others[second_of_time].append(shape)
        for a in _shapes(found, first, chunk):
            for b in (b for time in range(int(a.start), ceil(a.end)) for b in others.get(time, ())):
                both = chunk & Spans.of(max(a.start, b.start), min(a.end, b.end))
                if both and geometry.are_near(a, b):
                    time = "" if found.is_moment else f", first at {clock(both.start)}"
                    text = f"Yes, {title(first)} came near {title(second)}{found.where}{time} ({geometry.NEAR_MEANS})."
                    return Observation(text, True, citations=found.cite(within=both))
                checked += both
    if not checked:
        raise _no_outline(found)
    require_coverage(replace(found, present=Spans(checked)))
    return Observation(f"No, {found.subject} {found.state}, but not near each other ({geometry.NEAR_MEANS}).", False)


def _no_outline(found: Selection) -> UnavailableError:
    return UnavailableError(sentence(f"{found.subject} {found.state}, but the evidence does not say where"))


def _shapes(found: Selection, term: Term, within: Spans) -> list[Shape]:
    shapes = [shape for lane in found.view.lanes(term) for shape in found.view.store.shapes(lane, within, masks=True)]
    return sorted(shapes, key=lambda shape: (shape.start, -shape.score))


def _spread(found: Selection) -> Spans:
    """A fixed number of moments, evenly spaced over the time that the label is present."""
    step = found.present.duration / _POSITION_SAMPLES
    moments, offset = [], step / 2
    for start, end in found.present:
        while offset < end - start:
            moments.append((start + offset, min(start + offset + INSTANT, end)))
            offset += step
        offset -= end - start
    return Spans(moments)


def _chunks(spans: Spans) -> Iterator[Spans]:
    """A search stops at its first hit, so it reads masks a little at a time."""
    for start in range(int(spans.start), ceil(spans.end), _CHUNK_SECONDS):
        if chunk := Spans(spans.within(start, start + _CHUNK_SECONDS)):
            yield chunk
