"""Ask questions about surgical video and get answers that cite their evidence."""

from importlib.metadata import PackageNotFoundError, version
from typing import TYPE_CHECKING

from perception.errors import SurgEyeError

if TYPE_CHECKING:
    from surgeye.notebook import Answer, Interval, Operation, SurgEye

__all__ = ["Answer", "Interval", "Operation", "SurgEye", "SurgEyeError"]

try:
    __version__ = version("surgeye")
except PackageNotFoundError:  # A checkout that was never installed.
    __version__ = "unreleased"


def __getattr__(name: str) -> object:
    """The Python API is imported on first use, so that `surgeye --help` stays quick."""
    if name not in __all__:
        raise AttributeError(f"module 'surgeye' has no attribute {name!r}")
    from surgeye import notebook

    return getattr(notebook, name)
