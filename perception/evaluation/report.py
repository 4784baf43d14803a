"""A self-contained HTML page of an evaluation."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import jinja2
import numpy as np

from perception import masks
from perception.evaluation import metrics, pictures
from perception.evaluation.measures import is_phased, labelled
from perception.evaluation.passes import VideoPass
from perception.evaluation.recognition import PROCEDURE, misjudged
from perception.evaluation.reliability import plot
from perception.evaluation.run import USABLE, Outcome, in_body
from perception.evidence import DETECTION, SEGMENTATION, Box
from perception.spans import Spans, clock

RANKS = {"worst": 0.0, "lower quartile": 0.25, "median": 0.5, "best": 1.0}
"""Frames are picked by rank, so that the report shows failures as readily as successes."""


@dataclass(frozen=True, slots=True)
class View:
    image: str
    labels: Sequence[str] = ()
    boxes: Sequence[tuple[str, str, Box]] = ()
    """Label, caption and box."""


@dataclass(frozen=True, slots=True)
class Example:
    caption: str
    truth: View
    predicted: View | None = None


@dataclass(frozen=True, slots=True)
class Ribbon:
    video: str
    ticks: list[str]
    rows: list[tuple[str, list[pictures.Band], list[pictures.Band]]]
    """Name, prediction and truth."""


@dataclass(frozen=True, slots=True)
class Section:
    dataset: str
    task: str
    legend: dict[str, str] = field(default_factory=dict)
    examples: list[Example] = field(default_factory=list)
    ribbons: list[Ribbon] = field(default_factory=list)


def render_report(outcome: Outcome) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    keys = dict.fromkeys((result.dataset, result.task) for result in outcome.evaluation.results)
    sections = [
        _rejected(outcome, dataset) if task == USABLE else _section(dataset, task, outcome.passes[dataset])
        for dataset, task in keys
    ]
    curves = outcome.evaluation.reliability and b64encode(plot(outcome.evaluation.reliability)).decode()
    template = environment.get_template("report.html")
    return template.render(evaluation=outcome.evaluation, sections=sections, curves=curves)


def _section(dataset: str, task: str, passes: list[VideoPass]) -> Section:
    if task == PROCEDURE:
        return Section(dataset, task, examples=_stills(misjudged(passes), "Misjudged, "))
    frames = [frame for video in passes for frame in video.frames]
    labels = labelled(frames)[task]
    drawn = task == SEGMENTATION or (task == DETECTION and any(frame.boxes is not None for frame in frames))
    if not drawn and all(video.step for video in passes):
        legend = pictures.colours(labels)
        return Section(
            dataset, task, legend, ribbons=[each for video in passes for each in _ribbon(video, task, legend)]
        )
    legend = pictures.colours(labels) if drawn else {}
    ranked = sorted(
        ((agreement, video, index) for video in passes for index, agreement in _agreements(video, task, labels)),
        key=lambda entry: entry[0],
    )
    picks = {round(rank * (len(ranked) - 1)): name for name, rank in RANKS.items()} if ranked else {}
    examples = [_example(name, *ranked[position][1:], task, labels, legend) for position, name in picks.items()]
    return Section(dataset, task, legend, examples)


def _agreements(video: VideoPass, task: str, labels: list[str]) -> Iterator[tuple[int, float]]:
    """Each frame's Dice between truth and prediction: of its pixels, or of its labels, times its boxes' AP."""
    if task == SEGMENTATION:
        scores = ((index, metrics.dice([counts], labels)) for index, counts in video.overlaps.items())
        yield from ((index, score.value) for index, score in scores if score.per_class)
        return
    flags, found = video.flags(task, labels), video.present(task, labels)
    for index, (true, predicted) in enumerate(zip(flags > 0, found & (flags >= 0), strict=True)):
        if total := true.sum() + predicted.sum():
            agreement = 2 * (true & predicted).sum() / total
            if task == DETECTION and (boxes := video.frames[index].boxes):
                agreement *= metrics.ap50([boxes], [video.boxes(index)], labels).value
            yield index, agreement


def _example(rank: str, video: VideoPass, index: int, task: str, labels: list[str], legend: dict[str, str]) -> Example:
    frame, caption = video.frames[index], f"{rank}: {_describe(video, index)}"
    image = pictures.thumbnail(frame.load_image())
    if frame.mask is not None and task == SEGMENTATION:
        indices = frame.mask.load()
        true = [(legend[name], indices == value) for value, name in enumerate(frame.mask.classes) if value]
        found = [(legend[each.label], masks.decode(each.mask)) for each in video.regions(index) if each.label in legend]
        return Example(caption, *(View(pictures.data_url(pictures.tinted(image, side))) for side in (true, found)))
    url, present = pictures.data_url(image), np.array(labels)[video.present(task, labels)[index]].tolist()
    if frame.boxes is not None and task == DETECTION:
        true_boxes = [(each.label, each.label, each.box) for each in frame.boxes]
        shown = [(each.label, f"{each.label} {each.score:.2f}", each.box) for each in video.kept_boxes(index)]
        return Example(
            caption, View(url, boxes=true_boxes), View(url, boxes=[box for box in shown if box[0] in legend])
        )
    return Example(caption, View(url, frame.present(task) or ["none"]), View(url, present or ["none"]))


def _describe(video: VideoPass, index: int) -> str:
    frame, reason = video.frames[index], video.outputs[index].unusable
    moment = "" if frame.time is None else f" at {clock(frame.time)}"
    return f"{frame.video}{moment}" + (f", found unusable ({reason})" if reason else "")


def _ribbon(video: VideoPass, task: str, legend: dict[str, str]) -> Iterator[Ribbon]:
    times, flags, _ = video.timeline(task, list(legend))
    if len(times) < 2:
        return
    step = float(np.median(np.diff(times)))
    start, end = float(times[0]), float(times[-1]) + step
    truth = {label: Spans((t, t + step) for t in times[on > 0]) for label, on in zip(legend, flags.T, strict=True)}
    found = video.episodes(task)
    shown = [label for label in legend if truth[label] or found.get(label)]
    groups = {task: shown} if is_phased(video, task) else {label: [label] for label in shown}

    def bands(episodes: dict[str, Spans], labels: list[str]) -> list[pictures.Band]:
        return pictures.bands(episodes, {label: legend[label] for label in labels}, start, end)

    rows = [(name, bands(found, labels), bands(truth, labels)) for name, labels in groups.items()]
    yield Ribbon(video.video, [clock(tick) for tick in np.linspace(start, end, 7)], rows)


def _rejected(outcome: Outcome, dataset: str) -> Section:
    videos = [video for passes in outcome.passes.values() for video in passes]
    frames = [(video, index) for video in videos for index in in_body(video) if video.outputs[index].unusable]
    return Section(dataset, USABLE, examples=_stills(frames))


def _stills(frames: Sequence[tuple[VideoPass, int]], lead: str = "") -> list[Example]:
    return [
        Example(
            f"{lead}{video.frames[index].dataset}: {_describe(video, index)}",
            View(pictures.data_url(pictures.thumbnail(video.frames[index].load_image()))),
        )
        for video, index in frames[:: max(1, -(-len(frames) // 8))]
        if video.outputs[index].unusable != "damaged"
    ]
