"""CholecT45 and CholecT50: instrument, verb and target triplets at 1 fps. Key events come from the verbs."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from perception.agreement import EVENT_OF_VERB
from perception.datasets.cholec80 import PHASES, CutFromCholec80
from perception.datasets.dataset import flags_of
from perception.datasets.geometry import fractional_box
from perception.datasets.label_files import entry, find, find_images, last_number, malformed, read_json, read_text
from perception.datasets.sample import Flags, LabelledBox, Sample
from perception.datasets.table import Table
from perception.evidence import DETECTION, EVENT, PHASE, TRIPLET

EVENTS = tuple(dict.fromkeys(EVENT_OF_VERB.values()))
TRIPLET_INSTRUMENTS = ("grasper", "bipolar", "hook", "scissors", "clipper", "irrigator")
"""The specimen bag is a target here, not an instrument, so these sets say nothing of its presence."""

_TRIPLET, _INSTRUMENT, _BOX, _PHASE = 0, 1, slice(3, 7), 14
"""Positions in a CholecT50 vector, where -1 means absent."""


class CholecT45(CutFromCholec80):
    format = "cholect45"
    markers = ("triplet/VID*.txt",)

    @cached_property
    def triplets(self) -> tuple[str, ...]:
        path = self.root / "dict" / "triplet.txt"
        names: list[str] = []
        for line, text in enumerate(read_text(path).splitlines(), 1):
            if text.strip():
                number, _, name = text.partition(":")
                if number.strip() != str(len(names)) or name.count(",") != 2:
                    raise malformed(path, line, f"expected '{len(names)}:instrument,verb,target'.")
                names.append(_triplet_name(name))
        return tuple(names)

    def videos(self) -> list[str]:
        return [path.stem for path in find(self.root, self.markers[0])]

    def may_have_pixels(self, video: str) -> bool:
        return (self.root / "data" / video).is_dir()

    def samples(self, video: str) -> list[Sample]:
        [path, *_] = find(self.root, f"triplet/{video}.txt")
        table = Table(path, ["frame", *self.triplets], header=False)
        rows = table.index("frame", lambda row: _labels(self.triplets, filter(row.flag, self.triplets)))
        images = _images(self.root / "data" / video)
        return [self._sample(video, time=float(at), image=images.get(at), labels=rows[at]) for at in sorted(rows)]


class CholecT50(CutFromCholec80):
    format = "cholect50"
    markers = ("labels/VID*.json",)

    def videos(self) -> list[str]:
        return [path.stem for path in find(self.root, self.markers[0])]

    def samples(self, video: str) -> list[Sample]:
        [path, *_] = find(self.root, f"labels/{video}.json")
        document, images = read_json(path), _images(self.root / "videos" / video)
        with entry(path, "top level"):
            triplets = {int(key): _triplet_name(name) for key, name in document["categories"]["triplet"].items()}
            frames = {int(key): vectors for key, vectors in document["annotations"].items()}
        names = tuple(triplets[key] for key in sorted(triplets))
        instruments, phases = dict(enumerate(TRIPLET_INSTRUMENTS)), dict(enumerate(PHASES))
        samples = []
        for frame, vectors in sorted(frames.items()):
            with entry(path, f"frame {frame}"):
                if frame < 0 or any(len(vector) != 15 for vector in vectors):
                    raise ValueError("expected a frame number from 0 with vectors of 15 values")
                labels = _labels(names, (triplets[vector[_TRIPLET]] for vector in vectors if vector[_TRIPLET] != -1))
                if phase := [phases[vector[_PHASE]] for vector in vectors if vector[_PHASE] != -1]:
                    labels[PHASE] = flags_of(PHASES, phase[:1])
                boxes = _boxes([(instruments[v[_INSTRUMENT]], v[_BOX]) for v in vectors if v[_INSTRUMENT] != -1])
            samples.append(self._sample(video, time=float(frame), image=images.get(frame), labels=labels, boxes=boxes))
        return samples


def _triplet_name(text: str) -> str:
    return ",".join(part.strip().lower() for part in text.split(","))


def _images(folder: Path) -> dict[int, Path]:
    return {last_number(path): path for path in find_images(folder)}


def _labels(triplets: tuple[str, ...], present: Iterable[str]) -> dict[str, Flags]:
    shown = list(present)
    parts = [name.split(",") for name in shown]
    return {
        TRIPLET: flags_of(triplets, shown),
        DETECTION: flags_of(TRIPLET_INSTRUMENTS, (instrument for instrument, _, _ in parts)),
        EVENT: flags_of(EVENTS, (EVENT_OF_VERB[verb] for _, verb, _ in parts if verb in EVENT_OF_VERB)),
    }


def _boxes(instruments: Sequence[tuple[str, Sequence[float]]]) -> tuple[LabelledBox, ...] | None:
    """None unless every instrument has a box: most videos are published without any."""
    if not instruments or any(width < 0 for _, (_, _, width, _) in instruments):
        return None
    boxes = (LabelledBox(label, fractional_box(x, y, x + w, y + h)) for label, (x, y, w, h) in instruments)
    return tuple(dict.fromkeys(boxes))  # An instrument with two targets is listed twice.
