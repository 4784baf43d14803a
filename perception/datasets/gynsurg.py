"""GynSurg's bleeding set: short gynaecological clips, each bleeding or not."""

import re
from collections import defaultdict
from functools import cached_property

from perception.datasets.dataset import Dataset, flags_of
from perception.datasets.label_files import find, natural_order
from perception.datasets.sample import Sample
from perception.datasets.table import Table
from perception.errors import InputError
from perception.evidence import EVENT


class GynSurg(Dataset):
    """Reads the published folders of clips, or frames listed in `labels.csv`."""

    format = "gynsurg"
    markers = ("GynSurg_bleeding_dataset", "*/GynSurg_bleeding_dataset")
    procedure = "gynaecological_laparoscopy"

    @cached_property
    def _samples(self) -> dict[str, list[Sample]]:
        samples: dict[str, list[Sample]] = defaultdict(list)

        def add(name: str, bleeding: bool, **pixels: object) -> None:
            case = re.search(r"\d+", name)
            if case is None:
                raise InputError(f"{self.root}: {name!r} has no case number.")
            video, labels = f"case{int(case[0])}", {EVENT: flags_of(["bleeding"], ["bleeding"] if bleeding else [])}
            samples[video].append(self._sample(video, labels=labels, **pixels))

        for path in find(self.root, "labels.csv"):
            for row in Table(path, ["image", "video", "bleeding"]):
                add(row.text("video"), row.flag("bleeding"), image=self.root / row.text("image").replace("\\", "/"))
        for marker in self.markers:
            for clip in find(self.root, f"{marker}/*/case_*.mp4"):
                add(clip.name, not clip.parent.name.lower().startswith("non"), footage=clip)
        return samples

    def videos(self) -> list[str]:
        return sorted(self._samples, key=natural_order)

    def samples(self, video: str) -> list[Sample]:
        return self._samples[video]
