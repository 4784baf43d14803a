"""The perceiver and the language engine that the settings name. Neither loads weights before it is used."""

import threading
from collections.abc import Callable
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from perception.errors import InputError
from perception.local import LocalPerceiver
from perception.stage import Perceiver
from surgeye.settings import Settings

if TYPE_CHECKING:
    from agent.engines import Engine

T = TypeVar("T")


class lazy(Generic[T]):
    """A cached property that is built once, however many threads ask for it at the same time."""

    def __init__(self, build: Callable[[Any], T]) -> None:
        self._build, self._lock = build, threading.Lock()
        self.__doc__ = build.__doc__

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None:
            return self  # type: ignore[return-value]
        with self._lock:
            if self._build.__name__ not in vars(instance):
                vars(instance)[self._build.__name__] = self._build(instance)
        return vars(instance)[self._build.__name__]


def make_perceiver(settings: Settings) -> Perceiver:
    if (settings.analyses or not settings.perception_url) and find_spec("torch") is None:
        raise InputError(
            "This installation has no torch, so it can only serve the API. "
            "Set SURGEYE_JOBS=0 and SURGEYE_PERCEPTION_URL, and run `surgeye worker` from a full installation."
        )
    if settings.perception_url:
        from perception.remote import RemotePerceiver

        return RemotePerceiver(settings.perception_url, perception_key(settings))
    return LocalPerceiver(settings.pack, settings.device)


def perception_key(settings: Settings) -> str | None:
    return settings.perception_api_key or next(iter(settings.api_keys), None)


def make_engine(settings: Settings) -> "Engine":
    if settings.llm_url:
        from agent.engines.remote import RemoteEngine

        return RemoteEngine(
            settings.llm_url, settings.llm_model, settings.llm_api_key, timeout=settings.question_timeout
        )
    if find_spec("cyllama") is None:  # As in the slim API image, and on Linux on Arm.
        raise InputError("This installation has no embedded language model. Set SURGEYE_LLM_URL.")
    from agent.engines.embedded import EmbeddedEngine

    return EmbeddedEngine(settings.cache, settings.embedded_model)
