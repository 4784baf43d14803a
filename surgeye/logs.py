"""Logs as one JSON object a line, on stderr. They hold ids, never file names, questions or footage."""

import logging
import traceback
from typing import Any

from pythonjsonlogger.json import JsonFormatter

from perception.errors import BackendError


class Formatter(JsonFormatter):
    def __init__(self) -> None:
        names = {"levelname": "level", "name": "logger", "message": "event"}
        super().__init__("%(levelname)s %(name)s %(message)s", rename_fields=names, timestamp=True)

    def formatException(self, exc_info: Any) -> str:
        """Where it happened and of what type. An exception's text can quote what a user sent, so it is left out."""
        kind, error, trace = exc_info
        text = "".join(traceback.format_tb(trace)) + getattr(kind, "__name__", "")
        return f"{text}: {error}" if isinstance(error, BackendError) else text


def configure_logs() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(Formatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("surgeye").setLevel(logging.INFO)
    logging.getLogger("dbos").handlers = [handler]
    logging.getLogger("dbos").propagate = False
    # These quote the headers and form fields that they find fault with.
    for name in ("pydicom", "python_multipart"):
        logging.getLogger(name).disabled = True
        logging.getLogger(name).propagate = False
        logging.getLogger(name).addHandler(logging.NullHandler())
