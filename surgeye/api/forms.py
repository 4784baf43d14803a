"""Multipart forms as streams. FastAPI's own parsing would first copy each file to the temporary folder."""

import io
from collections.abc import Callable, Iterator
from itertools import takewhile
from typing import IO, Any, TypeVar

import anyio.from_thread
from fastapi import Request
from multipart import MultipartError, MultipartSegment, PushMultipartParser, parse_options_header
from pydantic import BaseModel, ValidationError
from starlette.requests import ClientDisconnect

from perception.errors import InputError, TooLargeError
from surgeye.api.errors import describe
from surgeye.intake import check_bytes

UNLIMITED = 2**62
"""As a route's `max_body_size`, leaves the limit to `body`."""
_MAX_FIELD = 2**16
_MAX_FIELDS = 64
_STALL_SECONDS = 300

Model = TypeVar("Model", bound=BaseModel)


def body(request: Request, limit: int) -> Iterator[bytes]:
    """The request's bytes as they arrive, for a route that runs in a thread."""
    check_bytes(int(request.headers.get("content-length", 0)), limit)
    stream, size = request.stream(), 0

    async def pull() -> bytes:
        try:
            with anyio.fail_after(_STALL_SECONDS):
                return await anext(stream, b"")
        except (ClientDisconnect, TimeoutError):
            raise InputError("The upload was interrupted.") from None

    while chunk := anyio.from_thread.run(pull):
        size += len(chunk)
        check_bytes(size, limit)
        yield chunk


def is_form(request: Request) -> bool:
    return request.headers.get("content-type", "").lower().startswith("multipart/form-data")


def read_form(request: Request, model: type[Model], on_file: Callable[[str, IO[bytes]], None], limit: int) -> Model:
    """Hands each `file` to `on_file` with its name, and returns the other fields."""
    boundary = parse_options_header(request.headers.get("content-type", ""))[1].get("boundary")
    if not is_form(request) or not boundary:
        raise InputError("Send multipart/form-data, with the footage in a field named `file`.")
    events, fields, files = _parse(body(request, limit), boundary), {}, 0
    for count, headers in enumerate(event for event in events if isinstance(event, MultipartSegment)):
        name, part = _text(headers.name), _Part(events)
        if name == "file":
            on_file(_text(headers.filename), part)
            files += 1
        elif len(value := part.read(_MAX_FIELD + 1)) > _MAX_FIELD or count - files >= _MAX_FIELDS:
            raise TooLargeError(f"The field {name[:40]!r} is too large. Footage goes in a field named `file`.")
        elif value:  # Browsers send a blank input as an empty field.
            fields[name] = value.decode(errors="replace")
    if not files:
        raise InputError("The form has no field named `file`.")
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise InputError(describe(error.errors())) from None


def form_schema(model: type[BaseModel], *, parts: bool) -> dict[str, Any]:
    """The OpenAPI content of a form that `read_form` reads."""
    schema = model.model_json_schema()
    file = {"type": "string", "format": "binary", "contentMediaType": "application/octet-stream"}
    schema["properties"]["file"] = {"type": "array", "items": file, "minItems": 1} if parts else file
    schema["required"] = ["file", *schema.get("required", [])]
    return {"multipart/form-data": {"schema": schema}}


def _parse(chunks: Iterator[bytes], boundary: str) -> Iterator[MultipartSegment | bytes | None]:
    """For each part its headers, then its data, then None."""
    try:
        parser = PushMultipartParser(boundary, header_charset="latin-1")
        for chunk in chunks:  # To the very end: a client's leaving is noticed only after the last of the body.
            yield from parser.parse(chunk)
    except MultipartError:
        raise InputError("The multipart form is malformed.") from None
    try:
        parser.close()
    except MultipartError:
        raise InputError("The upload is truncated: the form ends in the middle.") from None


def _text(header: str | None) -> str:
    """A file's name that is not UTF-8 is no reason to refuse its footage."""
    return (header or "").encode("latin-1").decode(errors="replace")


class _Part(io.BytesIO):
    """The data that comes next in `events`, as a file."""

    def __init__(self, events: Iterator[Any]) -> None:
        self._pieces = takewhile(lambda event: event is not None, events)

    def read(self, size: Any = -1) -> bytes:
        """Up to the end of the part, or at least `size` bytes."""
        data = bytearray()
        while not 0 <= size <= len(data) and (piece := next(self._pieces, None)) is not None:
            data += piece
        return bytes(data)
