"""AutoLaparo's workflow task: phases of laparoscopic hysterectomies at 1 fps."""

from pathlib import Path

from perception.datasets.dataset import Dataset, flags_of
from perception.datasets.label_files import find, find_footage
from perception.datasets.row import Row
from perception.datasets.sample import Flags, Sample
from perception.datasets.table import Table
from perception.evidence import PHASE

PHASES = (
    "preparation",
    "dividing_ligament_and_peritoneum",
    "dividing_uterine_vessels_and_ligament",
    "transecting_the_vagina",
    "specimen_removal",
    "suturing",
    "washing",
)


class AutoLaparo(Dataset):
    """Frames and phases are both numbered from 1."""

    format = "autolaparo"
    markers = ("labels/label_*.txt", "*/labels/label_*.txt")
    procedure = "hysterectomy"

    def _files(self) -> dict[str, Path]:
        return {path.stem.partition("_")[2]: path for marker in self.markers for path in find(self.root, marker)}

    def videos(self) -> list[str]:
        return list(self._files())

    def footage(self, video: str) -> Path | None:
        return find_footage(video, self._files()[video].parents[1] / "videos")

    def samples(self, video: str) -> list[Sample]:
        rows = Table(self._files()[video], ["frame", "phase"], header=False).index("frame", _phase, first=1)
        footage = self.footage(video)
        return [self._sample(video, time=at - 1.0, labels={PHASE: rows[at]}, footage=footage) for at in sorted(rows)]


def _phase(row: Row) -> Flags:
    return flags_of(PHASES, [row.choice("phase", PHASES, first=1)])
