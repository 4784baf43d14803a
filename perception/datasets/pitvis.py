"""PitVis 2023: steps and instruments of endoscopic pituitary surgery, a row a second."""

from pathlib import Path

from perception.datasets.as_evidence import Timeline
from perception.datasets.dataset import IntervalDataset, flags_of
from perception.datasets.label_files import find, find_footage, last_number
from perception.datasets.row import Row
from perception.datasets.sample import STEP, Flags
from perception.datasets.table import Table
from perception.evidence import DETECTION, EVENT, Evidence

# By id from 1. The published maps repeat ids and spell names in several ways, so they are not read.
STEPS = (
    "nasal_corridor_creation",
    "anterior_sphenoidotomy",
    "septum_displacement",
    "sphenoid_sinus_clearance",
    "sellotomy",
    "durotomy",
    "tumour_excision",
    "haemostasis",
    "synthetic_graft_placement",
    "fat_graft_placement",
    "gasket_seal_construct",
    "dural_sealant",
    "nasal_packing",
    "debris_clearance",
)
INSTRUMENTS = (
    "bipolar_forceps",
    "cottle",
    "cup_forceps",
    "dural_scissors",
    "freer_elevator",
    "haemostatic_foam",
    "irrigation_syringe",
    "kerrisons",
    "micro_doppler",
    "nasal_cutting_forceps",
    "pituitary_rongeurs",
    "retractable_knife",
    "ring_curette",
    "spatula_dissector",
    "stealth_pointer",
    "suction",
    "surgical_drill",
    "tissue_glue",
)
_OUTSIDE, _NO_SECOND = -1, -2
_HANDS = ("int_instrument1", "int_instrument2")


class PitVis(IntervalDataset):
    """Reads `annotations_NN.csv` as published, or `instruments_csv` with the changes of step in `steps_csv`."""

    format = "pitvis"
    aliases = ("pitvis2023",)
    markers = ("annotations_*.csv", "instruments_csv/instruments_*.csv", "steps_csv/steps_*.csv")
    procedure = "pituitary_surgery"

    @classmethod
    def recognises(cls, root: Path) -> bool:
        return bool(find(root, "map_steps.csv") or find(root, "steps_csv"))

    def videos(self) -> list[str]:
        return sorted({_video(path) for marker in self.markers for path in find(self.root, marker)})

    def footage(self, video: str) -> Path | None:
        return find_footage(video, self.root, self.root / "videos")

    def evidence(self, video: str) -> Evidence:
        both, instruments, steps = ([p for p in find(self.root, m) if _video(p) == video] for m in self.markers)
        timeline, end = Timeline(), 0
        for path in both or instruments:
            rows = Table(path, ["int_time", *_HANDS]).index("int_time", _instruments)
            for second, labels in rows.items():
                for task, flags in labels.items():
                    timeline.state(task, flags, second, second + 1)
            end = max(rows) + 1
        for path in both or steps:
            changes = Table(path, ["int_time", "int_step"]).index("int_time", _step)
            starts = sorted(changes)
            for start, following in zip(starts, [*starts[1:], max(end, starts[-1] + 1)], strict=True):
                timeline.state(STEP, changes[start], start, start + 1 if both else following)
        return timeline.evidence()


def _video(path: Path) -> str:
    return f"video_{last_number(path):02d}"


def _named(row: Row, column: str, names: tuple[str, ...]) -> list[str]:
    if not _NO_SECOND <= (number := row.integer(column)) <= len(names):
        raise row.error(f"{column} is {number}, but ids end at {len(names)}.")
    return [names[number - 1]] if number > 0 else []


def _instruments(row: Row) -> dict[str, Flags]:
    return {
        DETECTION: flags_of(INSTRUMENTS, (name for column in _HANDS for name in _named(row, column, INSTRUMENTS))),
        EVENT: {"out_of_body": row.integer(_HANDS[0]) == _OUTSIDE},
    }


def _step(row: Row) -> Flags:
    return flags_of(STEPS, _named(row, "int_step", STEPS))
