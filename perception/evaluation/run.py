"""Run a pack over a split, and score it on everything that the datasets label."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from perception.datasets import DataFolder, Sample
from perception.datasets.splits import TEST, operation_key, parse_split
from perception.errors import InputError
from perception.evaluation.measures import labelled, measures
from perception.evaluation.passes import VideoPass, known_labels, run_video
from perception.evaluation.recognition import PROCEDURE, recognition_results
from perception.evaluation.reliability import reliability
from perception.evaluation.results import Evaluation, Result
from perception.evidence import DETECTION
from perception.manifest import RECOGNISER, Manifest
from perception.stage import Perceiver

ALL = "all"
"""Named like a split, it asks for every operation."""
USABLE = "usable"
"""Named like a task, it asks for the share of in-body frames that pass the pack's gate."""


@dataclass(frozen=True, slots=True)
class Outcome:
    evaluation: Evaluation
    passes: dict[str, list[VideoPass]]
    """By dataset, for the report."""


def evaluate(
    perceiver: Perceiver,
    data: DataFolder,
    split: str | None = None,
    *,
    tasks: Sequence[str] | None = None,
    datasets: Sequence[str] | None = None,
    include_trained: bool = False,
    progress: Callable[[float], None] = lambda done: None,
) -> Outcome:
    manifest = perceiver.manifest
    checks = [USABLE, *([PROCEDURE] if manifest.recogniser else [])]
    tasks = tasks or [*manifest.tasks, *checks]
    recogniser = manifest.recogniser if PROCEDURE in tasks else None
    for task in set(tasks) - set(checks):
        manifest.pathways_of(task)
    trained = {operation_key(operation) for operation in manifest.training_operations}
    names = list(dict.fromkeys(data[name].name for name in datasets or data.names))
    split = split or _default_split(data, names, trained)
    split = ALL if split.strip().lower() == ALL else parse_split(split)
    evaluation = Evaluation(pack=manifest.identity, split=split, results=[], overlap_included=include_trained)

    # All labels are read first, so that a malformed file stops the run before the slow part.
    plans = {}
    for name in names:
        videos = []
        for samples in _videos_with_pixels(data, name, split):
            if set(tasks).isdisjoint(checks) and not _scorable(manifest, samples, tasks):
                continue
            if seen := operation_key(samples[0].operation) in trained:
                evaluation.overlap.setdefault(samples[0].operation, []).append(f"{name}/{samples[0].video}")
            if include_trained or not seen:
                videos.append(samples)
        if videos:
            plans[name] = videos
    which = "" if split == ALL else f"{split} "
    if not plans and evaluation.overlap:
        raise InputError(f"The pack was trained on every {which}operation here. --include-trained scores them anyway.")
    if not plans:
        raise InputError(f"{data.root} has no {which}pictures with labels that the pack {manifest.name} knows.")

    total = sum(sample.has_pixels for videos in plans.values() for samples in videos for sample in samples)
    passes, done = {}, 0

    def advance(frames: int) -> None:
        nonlocal done
        done += frames
        progress(done / total)

    for name, videos in plans.items():
        shown = [sample for samples in videos for sample in samples if sample.has_pixels]
        scorable = _scorable(manifest, shown, tasks)
        to_run = [*scorable, *([RECOGNISER] if recogniser else [])]
        passes[name] = [run_video(perceiver, samples, to_run, advance) for samples in videos]
        contaminated = any(samples[0].operation in evaluation.overlap for samples in videos)
        for task, labels in scorable.items():
            evaluation.results += _results(name, task, labels, passes[name], contaminated)
        if recogniser:
            evaluation.results += recognition_results(recogniser, name, passes[name], contaminated)
    for task in manifest.tasks:
        evaluation.reliability += reliability(task, (video for videos in passes.values() for video in videos))
    if USABLE in tasks:
        evaluation.results += _usable(passes, contaminated=include_trained and bool(evaluation.overlap))
    return Outcome(evaluation, passes)


def _default_split(data: DataFolder, names: Sequence[str], trained: set[str]) -> str:
    """A folder that nobody has split, and that the pack never learnt from, is all test data."""
    operations = (operation_key(data[name].operation(video)) for name in names for video in data.videos(name))
    return TEST if data.splits_file or not trained.isdisjoint(operations) else ALL


def _videos_with_pixels(data: DataFolder, name: str, split: str) -> Iterator[list[Sample]]:
    for video in filter(data[name].may_have_pixels, data.videos(name, None if split == ALL else split)):
        samples = data[name].samples(video)
        if any(sample.has_pixels for sample in samples):
            yield samples


def _scorable(manifest: Manifest, samples: Sequence[Sample], tasks: Sequence[str]) -> dict[str, list[str]]:
    """The tasks for which the pack knows any of a dataset's labels. All of that task's labels are then scored."""
    return {
        task: labels
        for task, labels in labelled(samples).items()
        if task in tasks and set(labels) & set(known_labels(manifest, task, samples[0].procedure))
    }


def _results(
    dataset: str, task: str, labels: list[str], passes: list[VideoPass], contaminated: bool
) -> Iterator[Result]:
    unknown = set(labels) - set(passes[0].labels(task))
    for measure in measures(dataset, task, labels, passes):
        score = measure.score(passes)
        if not math.isnan(score.value):
            yield Result(
                dataset=dataset,
                task=task,
                metric=measure.metric,
                protocol=measure.protocol,
                value=round(100 * score.value, 2),
                frames=sum(task in labelled([frame]) for video in passes for frame in video.frames),
                per_class=_percentages(score.per_class),
                per_video=_percentages({video.video: measure.score([video]).value for video in passes}),
                unscored=list(score.unscored),
                unknown=[label for label in score.per_class if label in unknown],
                contaminated=contaminated,
                note=measure.note(passes) if measure.note else "",
            )


def in_body(video: VideoPass) -> list[int]:
    """The frames known to be inside: stills, which were picked for labelling, and a recording's with an instrument."""
    return [index for index, frame in enumerate(video.frames) if video.step is None or frame.present(DETECTION)]


def _usable(passes: Mapping[str, list[VideoPass]], contaminated: bool) -> Iterator[Result]:
    def share(videos: list[VideoPass]) -> float:
        kept = [video.outputs[index].unusable is None for video in videos for index in in_body(video)]
        return sum(kept) / len(kept) if kept else math.nan

    everything = [video for videos in passes.values() for video in videos]
    if frames := sum(len(in_body(video)) for video in everything):
        yield Result(
            dataset="all",
            task=USABLE,
            metric="in-body frames kept",
            protocol="frames pooled",
            value=round(100 * share(everything), 2),
            frames=frames,
            per_class=_percentages({name: share(videos) for name, videos in passes.items()}),
            per_video=_percentages({f"{name}/{each.video}": share([each]) for name in passes for each in passes[name]}),
            contaminated=contaminated,
        )


def _percentages(scores: Mapping[str, float]) -> dict[str, float]:
    return {name: round(100 * score, 2) for name, score in scores.items() if not math.isnan(score)}
