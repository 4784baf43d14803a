"""A pack's manifest: all that is known about a pack without loading its weights.

A pack is a folder with `manifest.json` and one `NAME.safetensors` for each pathway, for the gate, for the recogniser
and for the ranges of a quantised trunk.
"""

import hashlib
import json
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from perception.errors import InputError
from perception.evidence import Label

FORMAT = 2
MANIFEST = "manifest.json"
GATE, TRUNK = "gate", "trunk"
RECOGNISER = "recogniser"
"""A part of a pack, and also the task under which the per-frame stage gives its score."""
STARTER = Path(__file__).parent / "starter"

Name = Annotated[str, Field(pattern=r"^[a-z][a-z0-9_]*$")]
DecoderKind = Literal["masks", "boxes", "labels", "phases"]


class Spec(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class BackboneSpec(Spec):
    model: str
    """A timm architecture."""
    weights: str | None
    """A Hugging Face repository, or a safetensors file. None gives seeded random weights."""
    size: tuple[int, int]
    """The input's height and width."""
    branch_at: int = Field(ge=0)
    """The first block with adapters. The blocks below it run once for all tasks."""


class Limits(Spec):
    """Below `absent` a thing is absent, from `present` on it is present, and in between it is unsure."""

    absent: float
    present: float


class Record(Spec):
    """How a label's bands fared on labelled frames. A share of nothing is None."""

    frames: int
    """Those that show it."""
    precision: float | None
    recall: float | None
    missed: float | None
    """The share of its frames in which it was called absent."""
    unsure: float | None
    """The share of all frames."""


class LabelSpec(Spec):
    name: str
    procedures: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    """Labels of the pathways under its own, of which one must be there for it to be."""
    validated: bool = False
    rules_out: bool | None = None
    """Whether it may be called present, and absent."""
    threshold: float = 0.5
    """The smoothed score from which it is sighted; for a mask, the share of the view that it must cover."""
    confirm: float = 0.0
    """The score that an episode must reach somewhere, or be dropped as a false alarm."""
    offset: float = 0.0
    """Its own part of the log-odds."""
    further: Limits = Limits(absent=0.6, present=0.6)
    """For the score of a box beyond the first."""
    spread: float = 0.0
    record: Record | None = None
    """Cross-validated on the operations that it was calibrated on."""

    def as_evidence(self) -> Label:
        return Label(self.name, self.procedures, self.validated, self.rules_out, self.spread)


class PhaseModel(Spec):
    """A hidden Markov model of an operation that steps once a second. Each phase has several states."""

    phase: list[int]
    """The label index of each state."""
    start: list[float]
    transitions: list[tuple[int, int, float]]
    """From, to and probability."""
    instruments: list[list[float]]
    """For each state, the chance of each of the pathway's auxiliary labels."""
    appearance_weight: float
    instrument_weight: float
    """How much one second of each kind of evidence counts. Neighbouring frames are far from independent."""
    still_weights: tuple[float, float] = (1.0, 1.0)
    """How much each counts in a single picture."""
    endings: list[float] = []
    """For each state, the chance each second that the operation ends there."""
    bias: float = 0.0
    """By how much, in log-probability, a phase may look more or less like itself throughout a short clip."""


class Pathway(Spec):
    """One adapter and its decoder. A task has one pathway, and one more for labels that were added later."""

    task: Name
    decoder: DecoderKind
    labels: list[LabelSpec] = Field(min_length=1)
    auxiliary: list[tuple[str, str]] = []
    """Other tasks' labels, as (task, label), that the decoder learns as well, or reads from `rests_on`."""
    rests_on: tuple[Name, ...] = ()
    """Pathways whose scores it reads. It goes on from the first of them, and adapts only the last block."""
    rank: int = Field(ge=0)
    """0 for a pathway that has no adapter, and reads nothing but those scores."""
    width: int = Field(gt=0)
    smoothing: float = 0.0
    """The standard deviation, in seconds, of the window over which scores are averaged."""
    sure: float = 0.0
    """The score that one frame of a brief episode must reach."""
    bands: Limits | None = None
    """For a label's probability. None if the pathway is not calibrated."""
    slopes: tuple[float, float] = (1.0, 0.0)
    """From the log-odds of the smoothed and of the lasting score to those of the probability."""
    calibrated_on: list[str] = []
    phase_model: PhaseModel | None = None
    datasets: list[str] = []
    operations: list[str] = []
    """Every operation that it was trained on."""
    sha256: str = ""

    @property
    def names(self) -> list[str]:
        return [label.name for label in self.labels]

    @property
    def score_count(self) -> int:
        """The length of its part of `TaskOutput.scores`: one per label, then a phase's auxiliary labels."""
        return len(self.labels) + (len(self.auxiliary) if self.decoder == "phases" else 0)


class GateSpec(Spec):
    """The check that a frame shows the inside of a body."""

    max_novelty: float
    max_outside: float
    max_strangeness: float = 0.0
    """A novelty that is still allowed to a frame that is well short of `max_outside`."""
    operations: list[str] = []
    sha256: str = ""


class TrunkSpec(Spec):
    """The ranges with which the trunk runs in 8 bits, on processors that are faster so."""

    operations: list[str] = []
    sha256: str = ""


class RecogniserSpec(Spec):
    """The check that a recording shows the pack's procedure."""

    procedure: str
    accept: float
    reject: float
    """A mean score from `accept` up is the procedure, one below `reject` is another, and one between cannot tell."""
    accept_alone: float
    """The lower bar for a single frame, whose score no others steady."""
    operations: list[str] = []
    sha256: str = ""

    @property
    def identity(self) -> str:
        return hashlib.sha256(self.model_dump_json(exclude_defaults=True).encode()).hexdigest()[:12]


class Manifest(Spec):
    format: Literal[1, 2] = 1
    """Format 1 has no calibration."""
    name: str
    licence: str
    procedure: str | None
    """What the pack is for. Without a recogniser, a case that names no procedure is assumed to show it."""
    backbone: BackboneSpec
    trunk: TrunkSpec | None = None
    gate: GateSpec | None = None
    recogniser: RecogniserSpec | None = None
    pathways: dict[Name, Pathway] = {}

    @model_validator(mode="after")
    def _pathways_fit_together(self) -> Self:
        for task in self.tasks:
            pathways = self.pathways_of(task).values()
            if len(pathways) > 1 and {pathway.decoder for pathway in pathways} not in (
                {"labels"},
                {"masks"},
                {"boxes"},
            ):
                raise ValueError(f"the pathways of {task} must have the same decoder, and not `phases`")
            names = [name for pathway in pathways for name in pathway.names]
            if len(set(names)) < len(names):
                raise ValueError(f"{task} has the same label twice")
        for name, pathway in self.pathways.items():
            under = [self.pathways.get(each) for each in pathway.rests_on]
            if any(each is None or each.rests_on for each in under):
                raise ValueError(f"{name} can rest only on pathways of the pack that rest on none")
            if not (under or pathway.rank):
                raise ValueError(f"{name} needs a rank above 0, as it rests on no pathway")
            if under and pathway.auxiliary != [(each.task, label) for each in under if each for label in each.names]:
                raise ValueError(f"{name} was trained on other labels than those of the pathways that it rests on")
        return self

    @property
    def identity(self) -> str:
        """Changes whenever any weight, label or threshold does, but for the recogniser's, which change no finding."""
        # Leaving defaults out keeps a pack's identity when a later release adds a field.
        content = json.dumps(self.model_dump(mode="json", exclude={RECOGNISER}, exclude_defaults=True), sort_keys=True)
        return f"{self.name}@{hashlib.sha256(content.encode()).hexdigest()[:12]}"

    @property
    def tasks(self) -> list[str]:
        return list(dict.fromkeys(pathway.task for pathway in self.pathways.values()))

    @property
    def labels(self) -> dict[str, list[Label]]:
        labels: dict[str, list[Label]] = {}
        for pathway in self.pathways.values():
            known = labels.setdefault(pathway.task, [])
            known += [label.as_evidence() for label in pathway.labels]
        return labels

    @property
    def training_operations(self) -> frozenset[str]:
        return frozenset(operation for part in self.parts.values() for operation in part.operations)

    @property
    def parts(self) -> dict[str, Pathway | TrunkSpec | GateSpec | RecogniserSpec]:
        """Everything that has a weights file, by that file's name."""
        checks = {TRUNK: self.trunk, GATE: self.gate, RECOGNISER: self.recogniser}
        return {**self.pathways, **{name: check for name, check in checks.items() if check}}

    def pathways_of(self, task: str) -> dict[str, Pathway]:
        """A task's pathways, in the order in which their scores are joined."""
        pathways = {name: pathway for name, pathway in self.pathways.items() if pathway.task == task}
        if not pathways:
            raise InputError(f"The pack {self.name} has no task {task!r}. It has: {', '.join(self.tasks)}.")
        return pathways

    def needs_whole_case(self, task: str) -> bool:
        return any(pathway.task == task and pathway.decoder == "phases" for pathway in self.pathways.values())


def load_manifest(pack: Path | None = None) -> Manifest:
    """Read the manifest of a pack's folder, by default the starter's."""
    path = (pack or STARTER) / MANIFEST
    try:
        return Manifest.model_validate_json(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path.parent} is not a pack: cannot read {MANIFEST} ({error.strerror}).") from error
    except ValidationError as error:
        if any(problem["loc"] == ("format",) for problem in error.errors()):
            raise InputError(f"{path} is in no known pack format. A newer SurgEye may read it.") from error
        raise InputError(f"{path} is not a valid manifest: {describe(error)}") from error


def describe(error: ValidationError) -> str:
    """A validation error on one line, naming each wrong field."""
    return "; ".join(f"{'.'.join(map(str, item['loc']))}: {item['msg']}".lstrip(": ") for item in error.errors())
