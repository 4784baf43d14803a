"""Each task's metrics, as the paper's appendix defines them, from 0 to 1. None as a prediction is a miss."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from types import SimpleNamespace

import numpy as np
from sklearn.metrics import jaccard_score, precision_score, recall_score

from bench.vlm.reading import words
from perception.evaluation.metrics import triplet_ap

Metrics = dict[str, float | None]
Triplets = set[tuple[str, ...]]

_THRESHOLDS = [step / 20 for step in range(10, 20)]
_NO_SYNONYMS = SimpleNamespace(synsets=lambda word: [])
"""Stands where METEOR would take WordNet, which is a separate download."""


def iou(a: Sequence[float], b: Sequence[float] | None) -> float:
    if b is None:
        return 0.0
    both = max(0.0, min(a[2], b[2]) - max(a[0], b[0])) * max(0.0, min(a[3], b[3]) - max(a[1], b[1]))
    either = sum((box[2] - box[0]) * (box[3] - box[1]) for box in (a, b)) - both
    return both / either if either else 0.0


def localisation(rows: Sequence[tuple[str, Sequence[float], Sequence[float] | None]]) -> Metrics:
    """From each question's instrument, true box and predicted box."""
    overlaps: dict[str, list[float | None]] = defaultdict(list)
    for instrument, true, found in rows:
        overlaps[instrument].append(None if found is None else iou(true, found))

    def ap(values: list[float | None], threshold: float) -> float:
        # Text gives no confidence, so the curve is one point and its area is precision times recall.
        given = [value for value in values if value is not None]
        hits = sum(value >= threshold for value in given)
        return hits / len(given) * hits / len(values) if hits else 0.0

    maps = {threshold: fmean(ap(values, threshold) for values in overlaps.values()) for threshold in _THRESHOLDS}
    miou = fmean(value or 0.0 for values in overlaps.values() for value in values)
    return {"miou": miou, "map50": maps[0.5], "map75": maps[0.75], "coco_ap": fmean(maps.values())}


def classification(rows: Sequence[tuple[str, str | None]]) -> Metrics:
    """Recall, precision and Jaccard are means over the classes that occur."""
    truth, found = [true for true, _ in rows], [said or "" for _, said in rows]
    scorers = {"recall": recall_score, "precision": precision_score, "jaccard": jaccard_score}
    scores: Metrics = {"accuracy": accuracy(rows)}
    for name, scorer in scorers.items():
        scores[name] = float(scorer(truth, found, labels=sorted(set(truth)), average="macro", zero_division=0))
    return scores


def accuracy(rows: Sequence[tuple[object, object]]) -> float:
    return fmean(true == found for true, found in rows)


def wording(rows: Sequence[tuple[str, str]]) -> Metrics:
    """How close each reply is to its reference sentence."""
    from nltk.translate.bleu_score import SmoothingFunction, corpus_bleu
    from nltk.translate.meteor_score import single_meteor_score

    pairs = [(words(reference), words(reply)) for reference, reply in rows]
    references, replies = [[reference] for reference, _ in pairs], [reply for _, reply in pairs]
    return {
        "bleu4": float(corpus_bleu(references, replies, smoothing_function=SmoothingFunction().method1)),
        "meteor": fmean(single_meteor_score(*pair, wordnet=_NO_SYNONYMS) for pair in pairs),
        "rouge1": fmean(sum(min(r.count(w), said.count(w)) for w in set(r)) / len(r) for r, said in pairs),
    }


def triplets(rows: Sequence[tuple[str, Triplets, Triplets | None]]) -> Metrics:
    """From each frame's video, true triplets and predicted ones. A frame is right if it has exactly the true set."""
    names = sorted({triplet for _, true, found in rows for triplet in true | (found or set())})
    videos: dict[str, list[list[list[bool]]]] = defaultdict(list)
    for video, true, found in rows:
        videos[video].append([[name in side for name in names] for side in (true, found or set())])
    flags = [tuple(np.array(frames, int).swapaxes(0, 1)) for frames in videos.values()]
    scores: Metrics = {}
    for part, letters in {"instrument": "i", "verb": "v", "target": "t", "triplet": "ivt"}.items():
        place = slice("ivt".index(letters), "ivt".index(letters) + len(letters))
        sets = [({t[place] for t in true}, found and {t[place] for t in found}) for _, true, found in rows]
        scores[f"{part}_accuracy"] = accuracy(sets)
        scorable = any(true for _, true, _ in rows)
        scores[f"{part}_map"] = triplet_ap(flags, list(map(",".join, names)), letters).value if scorable else None  # type: ignore[arg-type]
    return scores


def safety(rows: Sequence[tuple[str, str, str | None]]) -> Metrics:
    """From each question's criterion, true answer and reply. Balanced accuracy needs a criterion both met and not."""
    by_criterion: dict[str, list[tuple[str, str | None]]] = defaultdict(list)
    for criterion, true, found in rows:
        by_criterion[criterion].append((true, found))
    plain = {criterion: accuracy(pairs) for criterion, pairs in by_criterion.items()}
    balanced = {
        criterion: classification(pairs)["recall"] if len({true for true, _ in pairs}) == 2 else None
        for criterion, pairs in by_criterion.items()
    }
    known = [value for value in balanced.values() if value is not None]
    return {
        "accuracy": fmean(plain.values()),
        "balanced_accuracy": fmean(known) if len(known) == len(balanced) else None,
        **{f"accuracy: {criterion}": value for criterion, value in plain.items()},
        **{f"balanced_accuracy: {criterion}": value for criterion, value in balanced.items()},
    }
