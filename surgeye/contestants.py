"""The benchmark's systems, wired to the product.

A run never opens the user's own store, where a case may carry imported labels or corrections. The oracle's labels and
the pack's findings are kept in two stores under the run's folder, so only the oracle can read labels.
"""

import threading
from collections.abc import Callable, Collection
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path

from pydantic import JsonValue

from bench.questions.question import Posed
from bench.systems.ablations import Serialized, TextOnly
from bench.systems.base import Response, System
from bench.systems.serializing import finding_lines
from bench.vlm.arena.contestant import Contestant
from bench.vlm.models import open_model
from bench.vlm.system import VlmSystem
from memory_store.imports import import_labels
from perception.datasets import DataFolder, LabelledCase, Sample
from perception.datasets.as_evidence import evidence_from_samples
from perception.errors import InputError
from surgeye.service import Service
from surgeye.settings import Settings


@dataclass
class Setup:
    """What a system is made from. Whatever it opens goes on `resources`."""

    settings: Settings
    data: Path
    out: Path
    budget: int = 300
    resources: ExitStack = field(default_factory=ExitStack)
    make_service: Callable[[Settings], Service] = Service

    def service(self, store: str) -> Service:
        return self.resources.enter_context(self.make_service(self.settings.with_store(self.out / "stores" / store)))


class AgentSystem:
    """The agent, in a new conversation for each question."""

    def __init__(self, service: Service, case_for: Callable[[Posed], str], *, reads_labels: bool) -> None:
        self.service, self.case_for, self.reads_labels = service, case_for, reads_labels

    def describe(self) -> dict[str, JsonValue]:
        setup: dict[str, JsonValue] = {"model": self.service.engine.name, "agent": True}
        return setup if self.reads_labels else setup | {"pack": _pack(self.service)}

    @property
    def training_operations(self) -> Collection[str]:
        return () if self.reads_labels else self.service.perceiver.manifest.training_operations

    def ask(self, posed: Posed) -> Response:
        answer = self.service.ask(self.case_for(posed), posed.question, at=posed.at, wait=True)
        steps = self.service.store.traces.get(answer.trace_id).steps
        return Response(
            status=answer.status,
            value=answer.model_dump()["value"],
            text=answer.answer,
            prompt_tokens=sum(step.get("prompt_tokens", 0) for step in steps),
            output_tokens=sum(step.get("output_tokens", 0) for step in steps),
            trace=steps,
        )


class _FootageCases:
    def __init__(self, service: Service, data: Path) -> None:
        self._lock = threading.Lock()
        self._case = lru_cache(64)(lambda media, procedure: service.add_case(data / media, procedure).id)

    def __call__(self, posed: Posed) -> str:
        with self._lock:
            return self._case(posed.media, posed.procedure)


class _LabelCases:
    def __init__(self, service: Service, data: Path) -> None:
        self._service, self._folder, self._lock = service, DataFolder(data), threading.Lock()
        self._case, self._samples = lru_cache(64)(self._import), lru_cache(2)(self._read)

    def __call__(self, posed: Posed) -> str:
        with self._lock:
            return self._case(posed.dataset, posed.video, posed.frame)

    def _read(self, dataset: str, video: str) -> list[Sample]:
        return self._folder[dataset].samples(video)

    def _import(self, name: str, video: str, frame: int | None) -> str:
        dataset = self._folder[name]
        video = dataset.resolve(video)
        if frame is None:
            evidence = dataset.evidence(video)
        else:
            evidence = evidence_from_samples([replace(self._samples(name, video)[frame], time=0)])
        duration = max(span.end for span in evidence.coverage)
        return import_labels(self._service.store, name, LabelledCase(video, dataset.procedure, duration, evidence)).id


def surgeye_system(setup: Setup) -> AgentSystem:
    service = setup.service("pack")
    return AgentSystem(service, _FootageCases(service, setup.data), reads_labels=False)


def _surgeye(setup: Setup) -> System:
    agent = surgeye_system(setup)
    return Contestant(agent, agent.service.perceiver, setup.data)


def _vlm(setup: Setup) -> System:
    settings = setup.settings
    model = open_model(settings.vlm_url, settings.vlm_model, settings.vlm_api_key, settings.vlm_max_tokens)
    return VlmSystem(model, setup.data, settings.vlm_frames)


def _oracle(setup: Setup) -> System:
    service = setup.service("labels")
    return AgentSystem(service, _LabelCases(service, setup.data), reads_labels=True)


def _text_only(setup: Setup) -> System:
    return TextOnly(setup.service("pack").engine)


def _serialized(setup: Setup) -> System:
    service = setup.service("pack")
    case_for = _FootageCases(service, setup.data)
    lines = lru_cache(2)(lambda case_id: finding_lines(service.store, service.analyse(case_id).id))

    def findings(posed: Posed) -> list[str]:
        return lines(case_for(posed))[: None if posed.at is None else int(posed.at) + 1]

    return Serialized(
        service.engine, findings, _pack(service), setup.budget, service.perceiver.manifest.training_operations
    )


def _pack(service: Service) -> str:
    return f"{service.perceiver.manifest.identity} at {service.settings.fps:g} fps"


SYSTEMS: dict[str, Callable[[Setup], System]] = {
    "surgeye": _surgeye,
    "oracle": _oracle,
    "serialized": _serialized,
    "text-only": _text_only,
    "vlm": _vlm,
}


def make_system(name: str, setup: Setup) -> System:
    if name not in SYSTEMS:
        raise InputError(f"There is no system {name!r}. There are {', '.join(SYSTEMS)}.")
    return SYSTEMS[name](setup)
