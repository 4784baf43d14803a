"""SAR-RARP50: gestures at 10 Hz and masks at 1 Hz, from the suturing phase of robotic prostatectomies."""

import re
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from perception.datasets.as_evidence import Timeline
from perception.datasets.dataset import Dataset, flags_of
from perception.datasets.geometry import BACKGROUND, Palette
from perception.datasets.label_files import existing, find, find_images, last_number
from perception.datasets.sample import Flags, Sample
from perception.datasets.table import Table
from perception.evidence import Evidence

FPS, GESTURE_FRAMES = 60, 6
GESTURE = "gesture"
GESTURES = (
    "other",
    "picking_up_needle",
    "positioning_needle_tip",
    "pushing_needle_through_tissue",
    "pulling_needle_out_of_tissue",
    "tying_knot",
    "cutting_suture",
    "returning_needle",
)
CLASSES = (
    BACKGROUND,
    "tool_clasper",
    "tool_wrist",
    "tool_shaft",
    "suturing_needle",
    "thread",
    "suction_tool",
    "needle_holder",
    "clamps",
    "catheter",
)


class SarRarp50(Dataset):
    format = "sar-rarp50"
    markers = ("video_*/action_discrete.txt", "*/video_*/action_discrete.txt")
    procedure = "prostatectomy"
    palette = Palette(dict(enumerate(CLASSES)))

    @cached_property
    def _folders(self) -> dict[str, Path]:
        return {path.parent.name: path.parent for marker in self.markers for path in find(self.root, marker)}

    def videos(self) -> list[str]:
        return list(self._folders)

    def operation(self, video: str) -> str:
        """`video_11_1` and `video_11_2` are parts of one."""
        return super().operation(re.sub(r"(?<=\d)_\d+$", "", video))

    def footage(self, video: str) -> Path | None:
        return existing(self._folders[video] / "video_left.avi")

    def samples(self, video: str) -> list[Sample]:
        folder, gestures, footage = self._folders[video], self._gestures(video), self.footage(video)
        masks = {last_number(path): self.palette.mask(path) for path in find_images(folder / "segmentation")}
        return [
            self._sample(
                video,
                time=frame / FPS,
                image=existing(folder / "rgb" / f"{frame:09d}.png"),
                labels={GESTURE: gestures[frame]} if frame in gestures else {},
                mask=masks.get(frame),
                footage=footage if frame % FPS == 0 else None,
            )
            for frame in sorted({frame for frame in gestures if frame % FPS == 0} | masks.keys())
        ]

    def evidence(self, video: str) -> Evidence:
        timeline = Timeline()
        timeline.add_samples([replace(sample, labels={}) for sample in self.samples(video)])
        for frame, flags in self._gestures(video).items():
            timeline.state(GESTURE, flags, frame / FPS, (frame + GESTURE_FRAMES) / FPS)
        return timeline.evidence()

    def _gestures(self, video: str) -> dict[int, Flags]:
        table = Table(self._folders[video] / "action_discrete.txt", ["frame", GESTURE], header=False)
        return table.index("frame", lambda row: flags_of(GESTURES, [row.choice(GESTURE, GESTURES)]))
