"""Tasks that agree: an action needs its instrument, an event its action, and a mask of an instrument its detection."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from perception.evidence import DETECTION, EVENT, SEGMENTATION, TRIPLET, Finding, Label
from perception.spans import Spans

EVENT_OF_VERB = {
    "clip": "clipping",
    "cut": "cutting",
    "coagulate": "coagulation",
    "aspirate": "suction_irrigation",
    "irrigate": "suction_irrigation",
}

RESTS_ON = {TRIPLET: DETECTION, SEGMENTATION: DETECTION, EVENT: TRIPLET}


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

    def resting_on(self, grounds: Sequence["Bands"]) -> "Bands":
        """No surer than the surest of its grounds, and absent wherever they all are."""
        if not grounds:
            return self
        sure = Spans(run for ground in grounds for run in ground.present)
        return Bands(self.looked, self.present & sure, self.unsure | self.present - sure).without(ruled_out(grounds))

    def within(self, spans: Spans) -> "Bands":
        return Bands(self.looked & spans, self.present & spans, self.unsure & spans)

    def without(self, spans: Spans) -> "Bands":
        return Bands(self.looked, self.present - spans, self.unsure - spans)


def ruled_out(grounds: Sequence[Bands]) -> Spans:
    """Where all of them are absent."""
    absent = grounds[0].absent if grounds else Spans()
    for ground in grounds[1:]:
        absent &= ground.absent
    return absent


def grounds_of(task: str, label: str, known: Mapping[str, Sequence[str]]) -> list[tuple[str, str]]:
    """The known labels, as (task, label), of which one must be present for this one to be."""
    other = RESTS_ON.get(task, "")
    if task == EVENT:
        return [(other, name) for name in known.get(other, ()) if _event_of(name) == label]
    return [(other, name) for name in known.get(other, ()) if name == label.partition(",")[0]]


def with_grounds(tasks: Iterable[str], known: Mapping[str, Sequence[str]]) -> list[str]:
    """The tasks, each after those that its labels rest on."""
    found: list[str] = []
    for task in tasks:
        if any(grounds_of(task, label, known) for label in known.get(task, ())):
            found += with_grounds([RESTS_ON[task]], known)
        found.append(task)
    return list(dict.fromkeys(found))


def _event_of(triplet: str) -> str | None:
    return EVENT_OF_VERB.get(triplet.partition(",")[2].partition(",")[0])
