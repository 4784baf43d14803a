"""What was read from a dataset, in words, so that a misreading is plain to see."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from perception.datasets.dataset import Dataset
from perception.evidence import DETECTION, SEGMENTATION
from perception.spans import Span, clock

_OPERATIONS_SHOWN = 200


def summarise(
    dataset: Dataset,
    videos: Sequence[str] | None = None,
    split_of: Callable[[str], str] | None = None,
    *,
    masks: bool = False,
) -> list[str]:
    """Lines on its operations, labels and notes. With `masks`, each mask is opened to count what it shows."""
    videos = dataset.videos() if videos is None else videos
    lines = [f"{dataset.name}: {counted(len(videos), 'operation')}"]
    spans: dict[str, dict[str, list[Span]]] = defaultdict(lambda: defaultdict(list))
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for number, video in enumerate(videos):
        episodes, samples = dataset.episodes(video), dataset.samples(video)
        for task, labels in episodes.labels.items():
            for label in labels:
                spans[task].setdefault(label.name, [])
        for finding in episodes.findings:
            spans[finding.task][finding.label].append((finding.start, finding.end))
        for sample in samples:
            for box in sample.boxes or ():
                counts[DETECTION, box.label]["box"] += 1
            for task, flags in sample.labels.items() if sample.time is None else ():
                for name, present in flags.items():
                    spans[task].setdefault(name, [])
                    counts[task, name]["picture"] += present
            shown = np.flatnonzero(np.bincount(sample.mask.load().ravel())) if masks and sample.mask else ()
            for index, name in enumerate(sample.mask.classes[1:] if sample.mask else (), 1):
                spans[SEGMENTATION].setdefault(name, [])
                counts[SEGMENTATION, name]["mask" if masks else ""] += index in shown
        covered = [time for span in episodes.coverage for time in (span.start, span.end)]
        covered += [
            time for each in samples if each.mask and each.time is not None for time in (each.time, int(each.time) + 1)
        ]
        pictures, footage = sum(sample.image is not None for sample in samples), dataset.footage(video)
        facts = (
            split_of and split_of(dataset.operation(video)),
            f"{clock(min(covered))} to {clock(max(covered))}" if covered else "no times",
            pictures and counted(pictures, "picture"),
            footage.name if footage else not any(sample.has_pixels for sample in samples) and "labels only",
        )
        if number < _OPERATIONS_SHOWN:
            lines.append(f"  {video}: {', '.join(str(fact) for fact in facts if fact)}")
    if len(videos) > _OPERATIONS_SHOWN:
        lines.append(f"  and {len(videos) - _OPERATIONS_SHOWN} more")
    for task, by_label in spans.items():
        lines.append(f"  Task {task}")
        for name, found in sorted(by_label.items()):
            facts_of = ", ".join(_label_facts(found, counts[task, name], len(videos) == 1))
            lines.append(f"    {name}{'' if '' in counts[task, name] else ': ' + (facts_of or 'never present')}")
    return [*lines, *(f"  Note: {note}" for note in dataset.notes)]


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 'es' if noun.endswith('x') else 's'}"


def _label_facts(spans: list[Span], counts: Counter[str], one_video: bool) -> Iterator[str]:
    if spans:
        yield f"{clock(sum(end - start for start, end in spans))} in {counted(len(spans), 'span')}"
        if one_video:
            yield f"from {clock(min(spans)[0])} to {clock(max(spans)[1])}"
    yield from (counted(number, noun) for noun, number in counts.items() if number)
