"""What a correction says is true of a span: where labels are present, and where they are absent."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from memory_store.lanes import Lane
from memory_store.timeline import STAGES, Timeline
from perception.agreement import grounds_of
from perception.evidence import Coverage, Evidence, Finding, Label, Shape
from perception.spans import EPSILON, Spans

SLIVER = 0.5
"""No edit makes an episode, or a gap between two, that is shorter than this."""

Key = tuple[str, str]
"""A task and a label."""


class Statement:
    """It is built against one timeline. Where two of its parts disagree, the later one counts."""

    def __init__(self, timeline: Timeline, description: str) -> None:
        self._timeline, self.description = timeline, description
        self._stated: dict[Key, Spans] = defaultdict(Spans)
        self._present: dict[Key, Spans] = defaultdict(Spans)
        self._shapes: list[Shape] = []
        self._spreads: dict[Key, float] = {}

    def __bool__(self) -> bool:
        return bool(self._stated)

    def present(self, task: str, label: str, spans: Spans) -> "Statement":
        """So is the instrument that it needs, and a phase takes the place of any other."""
        for rival in [key for key in self._present if key[0] == task and task in STAGES]:
            self._present[rival] -= spans
        if len(grounds := grounds_of(task, label, self._timeline.labels)) == 1:
            self.present(*grounds[0], spans)
        return self.exactly(task, label, spans, spans)

    def absent(self, task: str, label: str, spans: Spans) -> "Statement":
        return self.exactly(task, label, spans, Spans())

    def exactly(self, task: str, label: str, spans: Spans, present: Spans) -> "Statement":
        """Within the spans, this one label is present at these times and at no others."""
        if spans:
            self._stated[task, label] |= spans
            self._present[task, label] = (self._present[task, label] - spans) | (present & spans)
        return self

    def restate(self, lanes: Sequence[Lane], moved: Spans) -> "Statement":
        """Repeat what earlier corrections made of the time that adjoins a move, so that the move stands by itself.

        Otherwise, undoing an earlier move of the same boundary would leave this one's time behind as an extra episode.
        """
        disputed = [_disputed(lane) for lane in lanes]
        around = Spans(run for run in Spans(run for spans in (moved, *disputed) for run in spans) if moved.within(*run))
        for lane, own in zip(lanes, disputed, strict=True):
            self.absent(lane.task, lane.label, (own & around & lane.seen) - lane.present)
            self.present(lane.task, lane.label, (lane.present & around) - moved)
        return self

    def outline(self, task: str, label: str, shapes: Iterable[Shape], spread: float) -> "Statement":
        """Give a label boxes or masks, with the `spread` of the model that drew them."""
        self._shapes += shapes
        self._spreads[task, label] = spread
        return self

    @property
    def evidence(self) -> Evidence:
        evidence = Evidence(shapes=self._shapes)
        for (task, label), spans in self._stated.items():
            evidence.labels.setdefault(task, []).append(Label(label, spread=self._spreads.get((task, label), 0.0)))
            evidence.coverage += [Coverage(task, *span, label=label) for span in spans]
            evidence.findings += [Finding(task, label, *span) for span in self._present[task, label]]
        return evidence


def snapped(timeline: Timeline, lanes: Iterable[Lane], *times: float) -> list[float]:
    """Each time, or the edge that it stands for: one whose clock shows that second, or one less than a sliver away.

    The edges that a correction hides count too, as an undo can bring them back.
    """
    edges = {0.0, timeline.duration}
    for lane in lanes:
        stated = (spans for v in lane.verdicts for spans in (v.stated.looked, v.stated.present, v.stated.unsure))
        edges.update(time for spans in (lane.present, lane.unsure, *stated) for run in spans for time in run)

    def snap(time: float) -> float:
        shown = [edge for edge in edges if int(edge + 0.01) == time]
        near = (edge for edge in edges if abs(edge - time) < SLIVER - EPSILON)
        return min(shown or near, key=lambda edge: abs(edge - time), default=time)

    return [snap(time) for time in times]


def _disputed(lane: Lane) -> Spans:
    """Where any correction, even one that a later one hides, differs from the models and imports."""
    beneath = (lane.uncorrected or lane).present
    said = [verdict.stated for verdict in lane.verdicts if verdict.source.kind == "correction"]
    return Spans(run for bands in said for run in (bands.present - beneath) | (bands.absent & beneath))
