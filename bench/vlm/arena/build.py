"""SurgVLM-Bench's questions, from the labels of one split."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from random import Random
from typing import Any

from bench.questions.question import Question
from bench.vlm.arena.tasks import CVS, LOCALISATION, MCQ, PROTOCOLS, SUITE, TASKS, TRIPLET, VQA
from bench.vlm.data.conversations import fill, options_for, templates
from bench.vlm.data.facts import Fact, facts
from bench.vlm.data.prompts import MAX_OPTIONS
from bench.vlm.data.scene import Scene, clean
from bench.vlm.frames import load_frame
from perception.datasets import DataFolder, Sample
from perception.errors import InputError

_VQA_OPTIONS = 4
_PARTS = {"actor": "Instruments", "verb": "Verbs", "target": "Targets"}


def write_questions(
    data: DataFolder,
    out: Path,
    *,
    frames: int,
    split: str = "test",
    seed: int = 0,
    protocols: Sequence[str] = PROTOCOLS,
) -> dict[str, str | None]:
    """Ask about `frames` random frames for each task. Gives each task's dataset, or None where it is missing."""
    if unknown := set(protocols) - set(PROTOCOLS):
        raise InputError(f"There is no protocol {min(unknown)!r}. There are {' and '.join(PROTOCOLS)}.")
    used: dict[str, str | None] = dict.fromkeys(TASKS)
    questions: list[Question] = []
    sources = [(task, name) for task in TASKS for name in TASKS[task].datasets if name in data.names]
    for task, name in sources:
        if used[task]:
            continue
        for index, sample, scene, asked in islice(_draw(data, name, split, task, Random(f"{seed} {task}")), frames):
            used[task] = name
            shared = _about(data, sample, index) | {"split": split, "seed": seed}
            for number, fact in enumerate(asked):
                key = f"{task}-{sample.video}-{index}-{number}"
                questions += _questions(task, key, fact, scene, shared, protocols, Random(f"{seed} {key}"))
    if not questions:
        raise InputError(f"The {split} split of {data.root} has frames for none of the six tasks.")
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text("".join(question.model_dump_json(exclude_none=True) + "\n" for question in questions), "utf-8")
    return used


def _draw(
    data: DataFolder, name: str, split: str, task: str, random: Random
) -> Iterator[tuple[int, Sample, Scene, list[Fact]]]:
    """Frames that have something to ask, in random order, each with its place among its video's samples."""
    videos = [video for video in data.videos(name, split) if data[name].may_have_pixels(video)]
    samples = [pair for video in videos for pair in enumerate(data[name].samples(video)) if pair[1].has_pixels]
    for index, sample in random.sample(samples, len(samples)):
        scene = clean(sample, load_frame(sample).size)
        known = [fact for fact in facts(scene) if fact.topic in TASKS[task].wordings]
        if whole := [fact for fact in known if fact.topic == "given" or task == CVS]:
            yield index, sample, scene, whole
        elif known:
            topic = random.choice(sorted({fact.topic for fact in known}))
            yield index, sample, scene, [random.choice([fact for fact in known if fact.topic == topic])]


def _about(data: DataFolder, sample: Sample, index: int) -> dict[str, Any]:
    media = sample.image or sample.footage
    assert media is not None
    return {
        "dataset": sample.dataset,
        "video": sample.video,
        "operation": sample.operation,
        "procedure": sample.procedure,
        "media": media.relative_to(data.root).as_posix(),
        **({"frame": index} if sample.image else {"at": sample.time}),
    }


def _questions(
    task: str, key: str, fact: Fact, scene: Scene, shared: dict[str, Any], protocols: Sequence[str], random: Random
) -> Iterator[Question]:
    answer: Any = fact.answer
    proof: dict[str, Any] = {"choices": fact.choices or [fact.answer]}
    options = options_for(fact, _VQA_OPTIONS if task == VQA else MAX_OPTIONS, random)
    if task == LOCALISATION:
        proof = {"instrument": fact.slots["instrument"]}
        answer = next(list(item.box) for item in scene.boxes if item.label == proof["instrument"])
    elif task == TRIPLET:
        answer, proof = [list(t) for t in scene.triplets or ()], {"parts": [scene.known[part] for part in _PARTS]}
        options = [f"{title}: {', '.join(scene.known[part])}." for part, title in _PARTS.items()]
    elif task == CVS:
        proof["criterion"] = fact.slots["criterion"]
    elif task == VQA:
        proof["reference"] = fill(templates()[fact.topic]["answers"][0], fact)
    # A box has no options, so it is asked once and counts under both protocols.
    for protocol in [""] if task == LOCALISATION else protocols:
        yield Question(
            id=f"{key} {protocol}".strip(),
            suite=SUITE,
            dimension=f"{task} {protocol}".strip(),
            set="main",
            footage=True,
            type=task,
            task=task,
            kind=fact.topic,
            question=fill(TASKS[task].wordings[fact.topic], fact),
            options=options if protocol == MCQ else None,
            answer=answer,
            proof=proof,
            **shared,
        )
