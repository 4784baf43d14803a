"""Whether a pack's probabilities come true, and how its errors fall as it says less."""

import io
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from perception.evaluation.passes import VideoPass
from perception.evaluation.results import Reliability
from perception.manifest import Record

_BINS = 10
_POINTS = np.arange(1, 51) / 50


def records(truth: NDArray, present: NDArray[np.bool_], unsure: NDArray[np.bool_]) -> list[Record]:
    """One for each label. The arguments are frames x labels, and the truth is -1 where it is unknown."""

    def share(flags: NDArray[np.bool_]) -> float | None:
        return round(float(flags.mean()), 3) if flags.size else None

    return [
        Record(
            frames=int((true > 0).sum()),
            precision=share(true[said & (true >= 0)] > 0),
            recall=share(said[true > 0]),
            missed=share(~(said | doubted)[true > 0]),
            unsure=share(doubted[true >= 0]),
        )
        for true, said, doubted in zip(truth.T, present.T, unsure.T, strict=True)
    ]


def reliability(task: str, passes: Iterable[VideoPass]) -> Iterator[Reliability]:
    """One for each of the task's pathways, over all frames that have its labels."""
    parts = defaultdict(list)
    for video in passes:
        for pathway, truth, reading in video.readings(task):
            stated = [label.validated for label in pathway.labels]
            bands = reading.present & stated, reading.unsure | reading.present & ~np.array(stated)
            parts[tuple(pathway.names)].append((truth, reading.series.scores, *bands))
    for names, videos in parts.items():
        truth, chances, present, unsure = map(np.concatenate, zip(*videos, strict=True))
        if (known := truth >= 0).any():
            labels = dict(zip(names, records(truth, present, unsure), strict=True))
            yield curves(task, truth[known] > 0, chances[known], labels)


def curves(task: str, true: NDArray[np.bool_], chances: NDArray, labels: dict[str, Record]) -> Reliability:
    bins = np.minimum((chances * _BINS).astype(int), _BINS - 1)
    rows = [(chances[own].mean(), true[own].mean(), own.sum()) for n in np.unique(bins) if (own := bins == n).any()]
    # Most labels are plainly absent from most frames, which would hide the errors among what is stated.
    found = true[np.argsort(-chances, kind="stable")].cumsum()
    stated = np.searchsorted(found, np.ceil(_POINTS * found[-1])) + 1
    risks = zip(_POINTS, 1 - found[stated - 1] / stated, strict=True) if found[-1] else ()
    return Reliability(
        task=task,
        bins=[(round(100 * said, 1), round(100 * there, 1), count) for said, there, count in rows],
        risk=[(round(100 * share, 1), round(100 * risk, 1)) for share, risk in risks],
        labels=labels,
    )


def plot(tasks: Sequence[Reliability]) -> bytes:
    """A PNG with a column for each task."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(2.6 * len(tasks) + 0.4, 5.2), layout="constrained")
    grid = figure.subplots(2, len(tasks), sharey="row", squeeze=False)
    for each, (top, bottom) in zip(tasks, grid.T, strict=True):
        said, found, counts = np.array(each.bins).T
        top.plot([0, 100], [0, 100], color="0.75", linewidth=1)
        top.plot(said, found, linewidth=1)
        top.scatter(said, found, s=12 * np.log10(counts + 1) ** 1.5, zorder=3)
        top.set(title=each.task, xlabel="Stated probability (%)", xlim=(-4, 104), ylim=(-4, 104))
        bottom.plot(*np.reshape(each.risk, (-1, 2)).T)
        bottom.set(xlabel="Coverage: found (%)", xlim=(0, 100))
    grid[0, 0].set_ylabel("Really present (%)")
    grid[1, 0].set(ylabel="Risk: false (%)", ylim=(0, None))
    figure.savefig(picture := io.BytesIO(), format="png", dpi=100)
    return picture.getvalue()
