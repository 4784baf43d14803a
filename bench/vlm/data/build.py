"""From a folder of datasets to a folder that a trainer takes."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from bench.vlm.data.conversations import conversations
from bench.vlm.data.facts import facts
from bench.vlm.data.records import Record
from bench.vlm.data.scene import clean
from bench.vlm.frames import load_frame
from perception.datasets import DataFolder, Sample
from perception.errors import InputError

FILE = "train.jsonl"


@dataclass
class Summary:
    conversations: int = 0
    frames: Counter[str] = field(default_factory=Counter)
    """By dataset."""
    turns: Counter[str] = field(default_factory=Counter)
    """By topic."""


def build_conversations(
    data: DataFolder,
    out: Path,
    *,
    datasets: Sequence[str] = (),
    frames: int | None = None,
    seed: int = 0,
    progress: Callable[[float], None] = lambda done: None,
) -> Summary:
    """Write `train.jsonl` and its images, from at most `frames` frames of each dataset's training operations."""
    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out} is not empty. Name a new folder.")
    names = list(dict.fromkeys(data[name].name for name in datasets or data.names))
    summary = Summary()
    (out / "images").mkdir(parents=True)
    unfinished = out / f"{FILE}.part"
    with unfinished.open("w", encoding="utf-8") as file:
        for done, name in enumerate(names):
            random, samples = Random(f"{seed} {name}"), data.samples(name, "train")
            drawn = random.sample(samples, min(len(samples), frames or len(samples)))
            for index, sample in enumerate(drawn):
                records = list(_records(sample, out, f"images/{summary.frames.total():07}.jpg", random))
                file.writelines(record.model_dump_json(exclude_none=True) + "\n" for record in records)
                summary.conversations += len(records)
                summary.frames.update([name] if records else [])
                summary.turns.update(topic for record in records for topic in record.topics)
                progress((done + (index + 1) / len(drawn)) / len(names))
    if not summary.conversations:
        unfinished.unlink()
        (out / "images").rmdir()
        raise InputError(f"No training operation in {', '.join(names)} has frames with labels to ask about.")
    unfinished.replace(out / FILE)
    return summary


def _records(sample: Sample, out: Path, name: str, random: Random) -> Iterator[Record]:
    frame = load_frame(sample)
    scene = clean(sample, frame.size)
    if facts(scene):
        frame.save(out / name, quality=95)
    for turns in conversations(scene, random):
        yield Record.of(turns, sample, name)
