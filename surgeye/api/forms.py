"""Multipart forms as streams. FastAPI's own parsing would first copy each file to the temporary folder."""

import io
from collections import deque
from collections.abc import Callable, Iterator
from typing import IO, Any, TypeVar

import anyio.from_thread
from fastapi import Request
from pydantic import BaseModel, ValidationError
from python_multipart import MultipartParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header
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
    boundary = parse_options_header(request.headers.get("content-type"))[1].get(b"boundary")
    if not is_form(request) or not boundary:
        raise InputError("Send multipart/form-data, with the footage in a field named `file`.")
    chunks = body(request, limit)
    form, fields, files = _Form(chunks, boundary), {}, 0
    for count, options in enumerate(form.parts()):
        name = options.get(b"name", b"").decode(errors="replace")
        if name == "file":
            on_file(options.get(b"filename", b"").decode(errors="replace"), form)
            files += 1
        elif len(value := form.read(_MAX_FIELD + 1)) > _MAX_FIELD or count - files >= _MAX_FIELDS:
            raise TooLargeError(f"The field {name[:40]!r} is too large. Footage goes in a field named `file`.")
        elif value:  # Browsers send a blank input as an empty field.
            fields[name] = value.decode(errors="replace")
    deque(chunks, maxlen=0)  # A client's leaving is noticed only after the last of the body.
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


class _Form(io.BytesIO):
    """Turns the parser's callbacks inside out. As a file, it is the part that `parts` gave last."""

    def __init__(self, chunks: Iterator[bytes], boundary: bytes) -> None:
        self._chunks, self._ended, self._header = chunks, False, b""
        self._events: deque[bytes | dict[bytes, bytes] | None] = deque()
        """A part's options, then its data, then None."""
        self._options: dict[bytes, bytes] = {}
        try:
            self._parser = MultipartParser(
                boundary,
                {
                    "on_header_field": self._on_header,
                    "on_header_value": self._on_header,
                    "on_header_end": self._on_header_end,
                    "on_headers_finished": self._on_headers_finished,
                    "on_part_data": lambda data, start, end: self._events.append(bytes(data[start:end])),
                    "on_part_end": lambda: self._events.append(None),
                    "on_end": lambda: setattr(self, "_ended", True),
                },
            )
        except FormParserError:
            raise InputError("The form's boundary is malformed.") from None

    def parts(self) -> Iterator[dict[bytes, bytes]]:
        while self._fill():
            if isinstance(event := self._events.popleft(), dict):
                yield event

    def read(self, size: Any = -1) -> bytes:
        """Up to the end of the part, or at least `size` bytes."""
        pieces, length = [], 0
        while (size < 0 or length < size) and self._fill() and isinstance(piece := self._events[0], bytes):
            self._events.popleft()
            pieces.append(piece)
            length += len(piece)
        return b"".join(pieces)

    def _fill(self) -> bool:
        while not self._events and not self._ended:
            chunk = next(self._chunks, None)
            if chunk is None:
                raise InputError("The upload is truncated: the form ends in the middle.")
            try:
                self._parser.write(chunk)
            except FormParserError:
                raise InputError("The multipart form is malformed.") from None
        return bool(self._events)

    def _on_header(self, data: bytes, start: int, end: int) -> None:
        self._header += data[start:end]

    def _on_header_end(self) -> None:
        name = b"content-disposition"
        if self._header.lower().startswith(name):
            self._options = parse_options_header(self._header[len(name) :])[1]
        self._header = b""

    def _on_headers_finished(self) -> None:
        self._events.append(self._options)
        self._options = {}
