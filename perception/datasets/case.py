"""One video's labels as a case that can be asked about."""

from dataclasses import dataclass
from pathlib import Path

from perception.datasets.dataset import Dataset
from perception.datasets.formats import open_dataset
from perception.datasets.plain import Given
from perception.errors import InputError
from perception.evidence import Evidence


@dataclass(frozen=True, slots=True)
class LabelledCase:
    name: str
    procedure: str | None
    duration: float
    """Until the last label ends. Footage may run on after that."""
    evidence: Evidence
    footage: Path | None = None
    notes: tuple[str, ...] = ()
    """What was skipped or assumed in reading it."""


def read_case(
    format: str,
    root: Path | str,
    video: str | None = None,
    *,
    fps: float | None = None,
    footage: Path | None = None,
) -> LabelledCase:
    """Read a video's labels. `video` is taken as people type it, and can be left out if there is only one."""
    dataset = open_dataset(format, Path(root).expanduser(), Given(fps=fps, footage=footage))
    return case_of(dataset, dataset.resolve(video))


def case_of(dataset: Dataset, video: str) -> LabelledCase:
    evidence = dataset.evidence(video)
    if not evidence.coverage:
        raise InputError(f"{dataset.root} has no labels for {video}.")
    duration = max(span.end for span in evidence.coverage)
    return LabelledCase(video, dataset.procedure, duration, evidence, dataset.footage(video), tuple(dataset.notes))
