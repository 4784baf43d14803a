"""Each decoder's loss. A target that is NaN is unknown, and teaches nothing."""

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace

import torch
from torch import Tensor
from torch.nn import functional as F
from torchvision.ops import box_convert

from perception.network.boxes import BoxDecoder
from perception.network.decoder import Decoder, Raw
from perception.training.batches import Batch
from perception.yolo import v8DetectionLoss

Loss = Callable[[Raw, Batch], Tensor]


def loss_for(decoder: Decoder) -> Loss:
    if isinstance(decoder, BoxDecoder):
        gains = SimpleNamespace(box=5.0, cls=1.0, dfl=1.0)
        model = SimpleNamespace(model=[decoder.detect], args=gains, parameters=decoder.parameters)
        return partial(_boxes, decoder, v8DetectionLoss(model))
    return {"masks": _masks, "labels": _labels, "phases": _phases}[decoder.pathway.decoder]


def _known_bce(logits: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
    targets = targets.to(logits.device)
    known = ~targets.isnan()
    return F.binary_cross_entropy_with_logits(logits, targets.nan_to_num(), reduction="none") * known, known


def _flags(logits: Tensor, targets: Tensor) -> Tensor:
    """Summed over the labels, of which few are ever present, and averaged over the frames."""
    return _known_bce(logits, targets)[0].sum() / len(logits)


def _auxiliary(raw: Raw, batch: Batch) -> Tensor | float:
    return _flags(raw["presence"], batch.auxiliary) if "presence" in raw else 0.0


def _labels(raw: Raw, batch: Batch) -> Tensor:
    return _flags(raw["labels"], batch.targets) + _auxiliary(raw, batch)


def _phases(raw: Raw, batch: Batch) -> Tensor:
    targets = batch.targets.to(raw["labels"].device).nan_to_num()
    named = targets.sum(dim=1) > 0  # A rejected phase does not say which one it was.
    losses = F.cross_entropy(raw["labels"], targets, label_smoothing=0.05, reduction="none")
    return (losses * named).mean() + _auxiliary(raw, batch)


def _masks(raw: Raw, batch: Batch) -> Tensor:
    """Cross-entropy, and a Dice loss that gives a small structure the weight of a large one."""
    assert batch.masks is not None
    logits, pixels = raw["masks"], (0, 2, 3)
    entropy, known = _known_bce(logits, batch.masks)
    truth, chances = batch.masks.to(logits.device).nan_to_num(), logits.sigmoid() * known
    shown = truth.sum(pixels) > 0
    dice = (2 * (chances * truth).sum(pixels) + 1) / ((chances + truth).sum(pixels) + 1)
    return 3 * entropy.sum() / known.sum().clamp(min=1) + ((1 - dice) * shown).sum() / shown.sum().clamp(min=1)


def _boxes(decoder: BoxDecoder, criterion: v8DetectionLoss, raw: Raw, batch: Batch) -> Tensor:
    loss = _flags(raw["presence"], batch.targets) + 0.5 * _flags(raw["best_box"], batch.targets)
    drawn = {index: rows for index, rows in enumerate(batch.boxes) if rows is not None}
    if not drawn:
        return loss
    rows = torch.cat(list(drawn.values()))
    truth = {
        "batch_idx": torch.cat([torch.full((len(each),), float(frame)) for frame, each in enumerate(drawn.values())]),
        "cls": rows[:, 0],
        "bboxes": box_convert(rows[:, 1:], "xyxy", "cxcywh"),
    }
    predictions = decoder.predictions({key: value[list(drawn)] for key, value in raw.items()})
    return loss + criterion(predictions, truth)[0].sum() / len(batch.boxes)
