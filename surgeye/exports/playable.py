"""Footage for the browser: the recording itself where that plays in step with the evidence, and otherwise a copy."""

import logging
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from typing import Literal

from pydantic import BaseModel

from memory_store.cases import Case
from memory_store.media import Media
from perception.errors import BusyError, InputError, NotFoundError, SurgEyeError
from perception.media import Recording
from perception.media.container import open_container
from perception.stage import Image
from surgeye.exports.video import write_video
from surgeye.exports.watch import Watch
from surgeye.service import Service

log = logging.getLogger(__name__)
_CODECS = {("mov", "h264"): "mp4", ("matroska", "vp8"): "webm", ("matroska", "vp9"): "webm"}


class Playback(BaseModel):
    """`needed` means that a browser cannot play the recording, and that no copy is being made yet."""

    state: Literal["original", "copy", "needed", "copying", "failed"]
    progress: float | None = None
    error: str | None = None


def browser_format(media: Media, case: Case) -> str | None:
    """`mp4` or `webm` if browsers show the stored file as the models saw it, with the same clock."""
    if len(case.parts) != 1:
        return None
    try:
        with open_container(partial(media.open, case.parts[0])) as container:
            stream, codec = container.stream, container.stream.codec_context
            kind = _CODECS.get((container.format, codec.name))
            if not kind or codec.pix_fmt not in ("yuv420p", "yuvj420p") or len(container.file.streams.video) > 1:
                return None
            frame = next(container.file.decode(stream), None)
            if not frame or frame.interlaced_frame or abs(frame.time or 0) >= 0.1:
                return None
        return None if _is_stereo(media, case.parts[0]) else kind
    except (InputError, ValueError):  # DICOM, a still image, or damage in the first frames.
        return None


@lru_cache(256)  # A player asks with every range that it fetches.
def _is_stereo(media: Media, key: str) -> bool:
    return Recording.open([partial(media.open, key)]).is_stereo


def copy_key(case_id: str) -> str:
    return f"{case_id}/playable.mp4"


class Copies:
    """Makes playable copies in the background. They are stored beside the footage, and deleted with it."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._pool = ThreadPoolExecutor(2, "playable")
        self._closed, self._lock = threading.Event(), threading.Lock()
        self._states: dict[str, Playback] = {}

    def close(self) -> None:
        self._closed.set()
        self._pool.shutdown(cancel_futures=True)

    def state(self, case: Case) -> Playback:
        store = self._service.store
        if state := self._states.get(case.id):
            return state
        if store.locks.is_held(copy_key(case.id)):  # By another server.
            return Playback(state="copying")
        if store.media.exists(copy_key(case.id)):
            return Playback(state="copy")
        return Playback(state="original" if browser_format(store.media, case) else "needed")

    def start(self, case: Case) -> Playback:
        with self._lock:
            if self.state(case).state not in ("copy", "copying"):
                self._states[case.id] = Playback(state="copying", progress=0)
                self._pool.submit(self._make, case)
        return self.state(case)

    def _make(self, case: Case) -> None:
        try:
            with self._service.store.locks.hold(copy_key(case.id)):
                if not self._service.store.media.exists(copy_key(case.id)):
                    self._copy(case)
        except NotFoundError:  # Deleted meanwhile, perhaps just as the copy was stored.
            self._service.store.media.delete_case(case.id)
        except Exception as error:
            log.warning("playable copy failed", exc_info=not self._closed.is_set(), extra={"case_id": case.id})
            reason = str(error) if isinstance(error, SurgEyeError | OSError) else "The server's log says why."
            self._states[case.id] = Playback(state="failed", error=reason)
            return
        del self._states[case.id]

    def _copy(self, case: Case) -> None:
        watch, recording = Watch(self._service, case.id), self._service.recording(case.id)

        def unchanged(time: float, image: Image) -> Image:
            if self._closed.is_set():
                raise BusyError("The server is stopping.")
            watch.check()
            self._states[case.id] = Playback(state="copying", progress=time / case.duration)
            return image

        with tempfile.TemporaryFile() as file:
            write_video(recording, file, 0.0, recording.duration, unchanged)
            file.seek(0)
            self._service.store.media.put(copy_key(case.id), file)
        watch.confirm()
