"""Tasks that agree: an action needs its instrument, an event its action, and a mask of an instrument its detection.

The critical view needs a phase in which it is made: its criteria are learnt on no frame of any other.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from perception.evidence import CVS, DETECTION, EVENT, PHASE, SEGMENTATION, TRIPLET, Finding, Label
from perception.spans import Spans

EVENT_OF_VERB = {
    "clip": "clipping",
    "cut": "cutting",
    "coagulate": "coagulation",
    "aspirate": "suction_irrigation",
    "irrigate": "suction_irrigation",
}

_RESTS_ON = {TRIPLET: DETECTION, SEGMENTATION: DETECTION, EVENT: TRIPLET, CVS: PHASE}
_PHASES_OF_THE_VIEW = ("calot_triangle_dissection", "clipping_cutting")

Known = Mapping[str, Sequence[str]]
"""The names of the labels that there is evidence on, by task."""


@dataclass(frozen=True)
class Bands:
    """Where a label is present and where it is unsure. It is absent in the rest of the time that was `looked` at."""

    looked: Spans
    present: Spans
    unsure: Spans

    @classmethod
    def of(cls, label: Label, findings: Sequence[Finding], looked: Spans) -> "Bands":
        found = Spans((finding.start, finding.end) for finding in findings)
        present = Spans((each.start, each.end) for each in findings if label.validated and not each.unsure)
        return cls(looked | found, present, found - present)

    @property
    def absent(self) -> Spans:
        return self.looked - self.present - self.unsure

    def within(self, spans: Spans) -> "Bands":
        return Bands(self.looked & spans, self.present & spans, self.unsure & spans)

    def without(self, spans: Spans) -> "Bands":
        return Bands(self.looked, self.present - spans, self.unsure - spans)


def agreed(task: str, label: str, own: Bands, known: Known, bands_of: Callable[[str, str], Bands]) -> Bands:
    """A model's bands for a label: absent where all its grounds are, and no surer than its instrument.

    An action that is unsure can still bear a sure event, since a cut can be plain when its target is not.
    """
    if not (grounds := grounds_of(task, label, known)):
        return own
    sure = Spans()
    for ground in grounds:
        instrument = Spans(run for below in grounds_of(*ground, known) for run in bands_of(*below).present)
        sure |= bands_of(*ground).present | bands_of(*ground).unsure & instrument
    supported = Bands(own.looked, own.present & sure, own.unsure | own.present - sure)
    return supported.without(ruled_out([bands_of(*ground) for ground in grounds]))


def ruled_out(grounds: Sequence[Bands]) -> Spans:
    """Where all of them are absent."""
    absent = grounds[0].absent if grounds else Spans()
    for ground in grounds[1:]:
        absent &= ground.absent
    return absent


def grounds_of(task: str, label: str, known: Known) -> list[tuple[str, str]]:
    """The known labels, as (task, label), of which one must be present for this one to be."""
    other = _RESTS_ON.get(task, "")
    if task == CVS:
        return [(other, name) for name in known.get(other, ()) if name in _PHASES_OF_THE_VIEW]
    if task == EVENT:
        return [(other, name) for name in known.get(other, ()) if _event_of(name) == label]
    return [(other, name) for name in known.get(other, ()) if name == label.partition(",")[0]]


def tasks_under(labels: Iterable[tuple[str, str]], known: Known) -> set[str]:
    """The tasks of these labels, and of all that they rest on."""
    return {each for task, label in labels for each in (task, *tasks_under(grounds_of(task, label, known), known))}


def _event_of(triplet: str) -> str | None:
    return EVENT_OF_VERB.get(triplet.partition(",")[2].partition(",")[0])
