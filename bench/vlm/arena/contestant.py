"""SurgEye as a contestant. It reads no options and writes no boxes, so its answers are put in the benchmark's form."""

from pathlib import Path

from pydantic import JsonValue

from bench.questions.question import Posed
from bench.systems.base import Response, System
from bench.vlm import reading
from bench.vlm.arena import tasks
from bench.vlm.data.facts import YES_NO, write_triplets
from bench.vlm.data.glossary import term
from bench.vlm.data.scene import triplet_terms
from perception.datasets.endoscapes import CVS
from perception.datasets.sar_rarp50 import GESTURE
from perception.evidence import DETECTION, PHASE, TRIPLET
from perception.frames import perceive_recording
from perception.media import Recording
from perception.stage import Perceiver

_NEEDS = {
    tasks.LOCALISATION: DETECTION,
    tasks.PHASE: PHASE,
    tasks.ACTION: GESTURE,
    tasks.TRIPLET: TRIPLET,
    tasks.CVS: CVS,
}
"""The task of a pack without which SurgEye cannot take part in one of the benchmark's."""


class Contestant:
    """Passes questions of other suites to `agent` untouched."""

    def __init__(self, agent: System, perceiver: Perceiver, data: Path) -> None:
        self._agent, self._perceiver, self._data = agent, perceiver, data
        self.reads_labels = agent.reads_labels
        self.training_operations = perceiver.manifest.training_operations

    def describe(self) -> dict[str, JsonValue]:
        return self._agent.describe()

    def ask(self, posed: Posed) -> Response:
        if posed.suite != tasks.SUITE:
            return self._agent.ask(posed)
        if (needed := _NEEDS.get(posed.type)) and needed not in self._perceiver.manifest.labels:
            return Response(status="unavailable", value=tasks.UNTAUGHT, text=f"The pack has no {needed} labels.")
        if posed.type == tasks.LOCALISATION:
            return self._locate(posed)
        response = self._agent.ask(posed.model_copy(update={"options": None}))
        if response.status != "answered":
            return response
        said: str | None = _in_terms(response.value)
        if said and posed.options and posed.type != tasks.TRIPLET:
            said = reading.first_term(said, posed.options)
        return response.model_copy(update={"value": said})

    def _locate(self, posed: Posed) -> Response:
        """The best box that `surgeye perceive` gives for the instrument in the question."""
        labels = {term(label.name): label.name for label in self._perceiver.manifest.labels[DETECTION]}
        if not (name := reading.first_term(posed.question, labels)):
            return Response(status="unavailable", text="The pack does not know this instrument.")
        recording = Recording.open([self._data / str(posed.media)])
        frames = perceive_recording(
            recording, self._perceiver, source=posed.id, tasks=[DETECTION], procedure=posed.procedure
        )
        boxes = [found for frame in frames for found in frame.detection or () if found.label == labels[name]]
        if not boxes:
            return Response(status="unavailable", text=f"No {name} was detected.")
        best = max(boxes, key=lambda found: found.score)
        return Response(value=list(best.box), text=f"The {name} was detected with a score of {best.score:.2f}.")


def _in_terms(value: JsonValue) -> str:
    if isinstance(value, bool):
        return YES_NO[not value]
    labels = [str(label) for label in (value if isinstance(value, list) else [value])]
    if all(label.count(",") == 2 for label in labels):
        return write_triplets(map(triplet_terms, labels))
    return ", ".join(term(label, "action") for label in labels)
