"""Scores a pathway on held-out frames, through the decoding that inference uses."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from perception import masks
from perception.content import find_content
from perception.datasets import Sample
from perception.evaluation import metrics
from perception.evaluation.metrics import Overlap, Score
from perception.manifest import Pathway
from perception.network.backbone import autocast
from perception.network.decoder import Placement
from perception.network.pathway import PathwayNetwork
from perception.stage import TaskOutput
from perception.training.examples import flags
from perception.training.trunk import Feed

_BATCH = 8


@torch.no_grad()
def predict(network: PathwayNetwork, feed: Feed, samples: Sequence[Sample]) -> list[TaskOutput]:
    network.eval()
    decoder, outputs = network.decoder, []
    for first in range(0, len(samples), _BATCH):
        batch = samples[first : first + _BATCH]
        shots = [feed.trunk.camera.shoot(sample, 0, feed.needs_pixels) for sample in batch]
        with autocast(feed.trunk.device):
            raw = network(*feed(shots))
        images = [sample.load_image() for sample in batch] if decoder.pathway.decoder in ("masks", "boxes") else []
        outputs += decoder.read(raw, [Placement(find_content(image), *image.shape[:2]) for image in images])
    return outputs


def score(pathway: Pathway, samples: Sequence[Sample], outputs: Sequence[TaskOutput]) -> dict[str, tuple[Score, int]]:
    """Measures that need no threshold, each with the number of frames that it rests on."""
    names = pathway.names
    if pathway.decoder == "masks":
        by_dataset = overlaps(samples, outputs).items()
        return {f"Dice, {name}": (metrics.dice(frames, names), len(frames)) for name, frames in by_dataset}
    truth, scores = known_flags(pathway, samples), np.array([output.scores[: len(names)] for output in outputs])
    if pathway.decoder == "phases":
        true, found = ([names[index] for index in each.argmax(axis=1)] for each in (truth, scores))
        return {"frame F1": (metrics.phase_f1(true, found), len(samples))}
    measures = {"label AP": (metrics.average_precision([(truth, scores)], names), len(samples))}
    drawn = [(each.boxes, found.boxes) for each, found in zip(samples, outputs, strict=True) if each.boxes is not None]
    if pathway.decoder == "boxes" and drawn:
        ap50 = metrics.ap50([true for true, _ in drawn], [found for _, found in drawn], names)
        measures["AP50"] = ap50, len(drawn)
    return measures


def known_flags(pathway: Pathway, samples: Sequence[Sample]) -> NDArray[np.float32]:
    """Frames x labels, with -1 for unknown as the metrics have it."""
    return np.nan_to_num(flags(samples, pathway.task, pathway.names), nan=-1)


def overlaps(samples: Sequence[Sample], outputs: Sequence[TaskOutput]) -> dict[str, list[Overlap]]:
    """Each frame's pixel counts, by dataset."""
    by_dataset = defaultdict(list)
    for sample, output in zip(samples, outputs, strict=True):
        by_dataset[sample.dataset].append(overlap(sample, output))
    return by_dataset


def overlap(sample: Sample, output: TaskOutput) -> Overlap:
    assert sample.mask is not None
    truth = sample.mask.load()
    found = {region.label: masks.decode(masks.resize(region.mask, *truth.shape)) for region in output.masks}
    return metrics.overlap(truth, sample.mask.classes, found)
