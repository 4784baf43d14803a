"""Turns a feed that has ended into an ordinary case. Each step can be repeated after a kill."""

import logging
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import pairwise
from typing import IO

import av

from memory_store.cases import Case
from memory_store.feeds import Part, folder
from memory_store.store import Store
from perception.errors import SurgEyeError
from perception.media import Recording
from perception.media.part import MAX_SECONDS
from perception.media.remux import rewrap, write_blank
from perception.spans import Spans
from perception.stage import Perceiver
from surgeye.analysis import Analysis
from surgeye.intake import open_recording, part_key
from surgeye.live.takes import whole_take
from surgeye.settings import Settings

_FEW_SAMPLES = 60
"""More than this, which were skipped, are left to a job, which shows its progress and can be cancelled."""
_NO_GAP = 1e-4  # seconds

log = logging.getLogger(__name__)


def finish(store: Store, perceiver: Perceiver, settings: Settings, case_id: str) -> None:
    """Afterwards the case is ready, or queued for what is left to analyse."""
    case = store.cases.get(case_id)
    if not case.parts and not (case := _seal(store, case)).parts:
        store.feeds.close(case_id, outcome="failed", error="The feed ended without any footage that could be read.")
        return
    store.media.delete_folder(folder(case_id))
    analysis = Analysis(store, perceiver, case, settings.fps, settings.hwaccel)
    analysis.interpret_again()
    needs, is_ready = analysis.needs(), False
    if analysis.unanalysed(needs).duration * settings.fps <= _FEW_SAMPLES:
        with suppress(SurgEyeError):  # A job tries again, and reports what goes wrong.
            is_ready = analysis.try_fill(needs)
    store.feeds.close(case_id, outcome="ready" if is_ready else None, progress=float(is_ready))
    store.digests.renew(case_id)


def _seal(store: Store, case: Case) -> Case:
    """Each take becomes a file of the recording, and a blank takes up the time between two."""
    keys: list[str] = []
    gaps, reached = [], 0.0
    for number, (start, longest, parts) in enumerate(_takes(store.feeds.parts(case.id))):
        blank, key = part_key(case.id, 2 * number), part_key(case.id, 2 * number + 1)
        try:
            take = _stored(store, key, partial(rewrap, whole_take(store.media, parts), longest=longest))
        except (ValueError, av.FFmpegError):  # The take's own faults. A full disk or an outage is raised as itself.
            log.warning("take left out", exc_info=True, extra={"case_id": case.id})
            continue
        if start - reached > _NO_GAP:
            _stored(store, blank, partial(write_blank, seconds=start - reached, width=take.width, height=take.height))
            keys.append(blank)
            gaps.append((reached, start))
        keys.append(key)
        reached = start + take.duration
    if not keys:
        return case
    recording = open_recording(store, keys)
    if recording.is_stereo:  # Until that was noticed, the models saw both eyes.
        for source in store.sources.of(case.id):
            if source.kind == "pack":
                store.sources.remove(source)
    footage = {"duration": recording.duration, "width": recording.width, "height": recording.height}
    return store.feeds.seal(case.id, Spans(gaps), parts=keys, **footage)


def _takes(parts: list[Part]) -> Iterator[tuple[float, float, list[Part]]]:
    """Each with its start, and the time until the next."""
    firsts = [(part.number, part.start) for part in parts if part.start is not None]
    for (first, start), (last, following) in pairwise([*firsts, (len(parts), MAX_SECONDS - 1)]):
        yield start, following - start + _NO_GAP, parts[first:last]


def _stored(store: Store, key: str, write: Callable[[IO[bytes]], None]) -> Recording:
    with tempfile.TemporaryFile() as file:
        write(file)
        file.seek(0)
        store.media.put(key, file)
    return open_recording(store, [key])
