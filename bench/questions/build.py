"""From a folder of datasets to a file of questions."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from random import Random

from bench.questions.balance import Pool
from bench.questions.fact import Fact, kinds
from bench.questions.moments import facts_of_moment
from bench.questions.question import DIMENSIONS, Question
from bench.questions.scenes import Video
from bench.questions.stretches import facts_of_stretch
from bench.questions.unknowable import unknowable_facts
from bench.questions.wording import worded
from perception.datasets import DataFolder
from perception.datasets.splits import parse_split
from perception.errors import InputError

_EXTRA_SETS = ("unavailable", "compose")


def build(
    data: Path,
    out: Path,
    split: str = "test",
    seed: int = 0,
    size: int = 1200,
    progress: Callable[[float], None] = lambda done: None,
) -> dict[str, dict[str, int]]:
    """Write about `size` questions a dimension, or as many as the labels allow. Returns how many there are."""
    # The folder keeps its own seed for splits: another seed here must not move an operation from training to test.
    folder, split, random = DataFolder(data), parse_split(split), Random(seed)
    pools: dict[str, dict[tuple[object, ...], Pool]] = defaultdict(dict)
    for fact in _facts(folder, split, size, random, progress):
        kind, scene = kinds()[fact.kind], fact.scene
        part = pools[kind.dimension if kind.set == "main" else kind.set]
        if (key := (scene.dataset, fact.kind, scene.media is None, scene.frame is None)) not in part:
            part[key] = Pool(max(8, size // 8), random)
        part[key].add(fact)
    quotas = dict.fromkeys(DIMENSIONS, size) | dict.fromkeys(_EXTRA_SETS, max(1, size // 4))
    parts = {name: _draw(pools[name].values(), quota, random) for name, quota in quotas.items()}
    questions = [question for part in parts.values() for question in part]
    if not questions:
        raise InputError(f"{data} has no labels in the {split} split to make questions from.")
    _write(questions, out, split, seed)
    return {name: {"n": len(part), "footage": sum(q.footage for q in part)} for name, part in parts.items()}


def _facts(
    folder: DataFolder, split: str, size: int, random: Random, progress: Callable[[float], None]
) -> Iterator[Fact]:
    videos = [(dataset, name) for dataset in folder.names for name in folder.videos(dataset, split)]
    per_dataset = Counter(dataset for dataset, _ in videos)
    for done, (dataset, name) in enumerate(videos, 1):
        video = Video(folder.root, folder[dataset], name)
        share = max(20, size // per_dataset[dataset])
        moments = list(video.moments(share, random))
        for scene, sample in moments:
            yield from facts_of_moment(scene, sample)
        for stretch in video.stretches(share, random):
            yield from facts_of_stretch(stretch)
        yield from unknowable_facts(video, [scene for scene, _ in moments], random)
        progress(done / len(videos))


def _draw(pools: Iterable[Pool], quota: int, random: Random) -> list[Question]:
    """A group from each pool in turn, so that a large dataset does not crowd out a small one."""
    turns = deque(pool.groups() for pool in pools)
    random.shuffle(turns)
    questions: list[Question] = []
    while turns and len(questions) < quota:
        if group := next(groups := turns.popleft(), None):
            questions += worded(group, random)
            turns.append(groups)
    return questions


def _write(questions: list[Question], out: Path, split: str, seed: int) -> None:
    Random(seed).shuffle(questions)
    questions.sort(key=lambda question: question.sample)
    out.parent.mkdir(parents=True, exist_ok=True)
    with out.open("w", encoding="utf-8") as file:
        for number, question in enumerate(questions, 1):
            stamped = question.model_copy(update={"id": f"{split}-{seed}-{number:05}", "split": split, "seed": seed})
            file.write(stamped.model_dump_json() + "\n")
