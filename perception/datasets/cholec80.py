"""Cholec80, and the two sets of frames cut from it: CholecSeg8k and m2cai16-tool-locations."""

import logging
from functools import cached_property
from itertools import groupby
from pathlib import Path

from perception.datasets.dataset import Dataset, flags_of
from perception.datasets.geometry import BACKGROUND, Palette, fractional_box
from perception.datasets.label_files import (
    entry,
    existing,
    find,
    find_footage,
    find_images,
    last_number,
    read_xml,
    xml_numbers,
)
from perception.datasets.row import Row
from perception.datasets.sample import Flags, LabelledBox, Sample
from perception.datasets.table import Table
from perception.evidence import DETECTION, PHASE
from perception.vocabulary import canonical

log = logging.getLogger(__name__)

FPS = 25
INSTRUMENTS = ("grasper", "bipolar", "hook", "scissors", "clipper", "irrigator", "specimen_bag")
PHASES = (
    "preparation",
    "calot_triangle_dissection",
    "clipping_cutting",
    "gallbladder_dissection",
    "gallbladder_packaging",
    "cleaning_coagulation",
    "gallbladder_retraction",
)


class CutFromCholec80(Dataset):
    """Datasets that share Cholec80's operations, whatever they call them."""

    procedure = "cholecystectomy"
    source = "cholec80"
    number_offset = 0

    def operation(self, video: str) -> str:
        return f"{self.source}/video{last_number(Path(video)) + self.number_offset:02d}"


class Cholec80(CutFromCholec80):
    format = "cholec80"
    markers = ("phase_annotations/*-phase.txt", "tool_annotations/*-tool.txt")

    def videos(self) -> list[str]:
        return sorted({path.stem.rpartition("-")[0] for marker in self.markers for path in find(self.root, marker)})

    def footage(self, video: str) -> Path | None:
        return find_footage(video, self.root / "videos")

    def may_have_pixels(self, video: str) -> bool:
        return (self.root / "frames" / video).is_dir() or self.footage(video) is not None

    def samples(self, video: str) -> list[Sample]:
        """A sample a second. Phases may be given for every frame; they join the tools by frame number."""
        phases, tools = self._phases(video), self._tools(video)
        if phases and tools:
            if max(phases) == max(tools) + FPS:
                del phases[max(phases)]  # As published, the phases run on for a last frame that starts no whole second.
            for kind, labelled, other in (("phase", phases, tools), ("tool", tools, phases)):
                if missing := sorted(other.keys() - labelled.keys()):
                    log.warning("%s has no %s label for %d s, from frame %d on.", video, kind, len(missing), missing[0])
        images = {FPS * (last_number(path) - 1): path for path in find_images(self.root / "frames" / video)}
        operation, footage = self.operation(video), self.footage(video)
        return [
            Sample(
                self.name,
                video,
                operation,
                frame / FPS,
                images.get(frame),
                {
                    task: by_frame[frame]
                    for task, by_frame in ((PHASE, phases), (DETECTION, tools))
                    if frame in by_frame
                },
                procedure=self.procedure,
                footage=footage,
            )
            for frame in sorted(phases.keys() | tools.keys())
        ]

    def _phases(self, video: str) -> dict[int, Flags]:
        files = find(self.root, f"phase_annotations/{video}-phase.txt")
        return Table(files[0], ["frame", "phase"]).index("frame", _phase, every=FPS) if files else {}

    def _tools(self, video: str) -> dict[int, Flags]:
        files = find(self.root, f"tool_annotations/{video}-tool.txt")
        if not files:
            return {}
        table = Table(files[0], ["frame", *INSTRUMENTS], aliases={"specimenbag": "specimen_bag"})
        return table.index("frame", lambda row: flags_of(INSTRUMENTS, filter(row.flag, INSTRUMENTS)), every=FPS)


def _phase(row: Row) -> Flags:
    return flags_of(PHASES, [row.choice("phase", PHASES)])


class CholecSeg8k(CutFromCholec80):
    format = "cholecseg8k"
    markers = ("video*/video*/*_watershed_mask.png",)
    palette = Palette(
        {
            50: BACKGROUND,
            11: "abdominal_wall",
            21: "liver",
            13: "gastrointestinal_tract",
            12: "fat",
            31: "grasper",
            23: "connective_tissue",
            24: "blood",
            25: "cystic_duct",
            32: "hook",
            22: "gallbladder",
            33: "hepatic_vein",
            5: "liver_ligament",
        },
        strict=False,  # The watershed leaves stray values along its borders.
    )

    def videos(self) -> list[str]:
        return [path.name for path in find(self.root, "video*") if path.is_dir() and path.name[5:].isdecimal()]

    def samples(self, video: str) -> list[Sample]:
        return [
            self._sample(
                video,
                time=last_number(image) / FPS,
                image=image,
                mask=self.palette.mask(image.with_name(f"{image.stem}_watershed_mask.png")),
            )
            for image in sorted(find_images(self.root / video, "*/frame_*_endo.*"), key=last_number)
        ]


class M2caiToolLocations(CutFromCholec80):
    format = "m2cai16-tool-locations"
    aliases = ("m2cai", "m2cai16")
    markers = ("Annotations/v[0-9][0-9]_*.xml",)
    number_offset = 66

    @cached_property
    def _files(self) -> dict[str, list[Path]]:
        paths = [path for path in find(self.root, self.markers[0]) if not path.stem.endswith("_flip")]
        return {video: list(group) for video, group in groupby(paths, lambda path: path.stem.partition("_")[0])}

    def videos(self) -> list[str]:
        return list(self._files)

    def samples(self, video: str) -> list[Sample]:
        samples = []
        for path in self._files[video]:
            boxes, image = _voc_boxes(path), self.root / "JPEGImages" / f"{path.stem}.jpg"
            labels = {DETECTION: flags_of(INSTRUMENTS, (box.label for box in boxes))}
            time = last_number(path) / FPS
            samples.append(self._sample(video, time=time, image=existing(image), labels=labels, boxes=boxes))
        return samples


def _voc_boxes(path: Path) -> tuple[LabelledBox, ...]:
    annotation = read_xml(path)
    boxes = []
    for number, item in enumerate(annotation.iterfind("object"), 1):
        with entry(path, f"object {number}"):
            size = xml_numbers(annotation, "size/width", "size/height")
            corners = xml_numbers(item, *(f"bndbox/{corner}" for corner in ("xmin", "ymin", "xmax", "ymax")))
            label = canonical(item.findtext("name", ""))
            if label not in INSTRUMENTS:
                raise KeyError(item.findtext("name", "name"))
            boxes.append(LabelledBox(label, fractional_box(*corners, *size)))
    return tuple(boxes)
