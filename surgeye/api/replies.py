"""Replies whose body is a file."""

import re
import tempfile
from collections.abc import Callable, Iterator
from typing import IO, Any

from fastapi.responses import FileResponse, Response, StreamingResponse

from memory_store.media import Media

_CHUNK = 2**18


def binary(*media_types: str) -> dict[str, Any]:
    """Route options that describe such a reply."""
    return {"response_class": Response, "responses": {200: {"content": {kind: {} for kind in media_types}}}}


def download(write: Callable[[IO[bytes]], None], name: str, media_type: str, *, inline: bool = False) -> Response:
    """The file is finished before the reply starts, so that a failure is an error and never a short file."""
    file = tempfile.TemporaryFile()  # noqa: SIM115
    try:
        write(file)
    except BaseException:
        file.close()
        raise
    size = file.seek(0, 2)
    disposition = f'{"inline" if inline else "attachment"}; filename="{name}"'
    headers = {"Content-Disposition": disposition, "Content-Length": str(size)}
    return StreamingResponse(_chunks(file, 0, size), headers=headers, media_type=media_type)


def stored(media: Media, key: str, media_type: str, wanted: str | None) -> Response:
    """Stored media, or the part of it that a Range header names. Players ask for one range at a time."""
    if path := media.local_path(key):
        return FileResponse(path, media_type=media_type)
    size = media.size(key)
    start, end, headers = 0, size, {"Accept-Ranges": "bytes"}
    if asked := re.fullmatch(r"bytes=(?=.*\d)(\d{0,18})-(\d{0,18})", wanted or ""):
        first, last = asked.groups()
        start = int(first) if first else max(0, size - int(last))
        end = min(size, int(last) + 1) if first and last else size
        if start >= end:
            return Response(status_code=416, headers={"Content-Range": f"bytes */{size}"})
        headers["Content-Range"] = f"bytes {start}-{end - 1}/{size}"
    headers["Content-Length"] = str(end - start)
    return StreamingResponse(_chunks(media.open(key), start, end), 206 if asked else 200, headers, media_type)


def _chunks(file: IO[bytes], start: int, end: int) -> Iterator[bytes]:
    with file:
        file.seek(start)
        while chunk := file.read(min(_CHUNK, end - file.tell())):
            yield chunk
