"""Tries each configured part, and says what to fix."""

import io
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import httpx2
import numpy as np

from memory_store.audit import lacking_footage, stray_footage
from memory_store.sample import SAMPLE_ID
from memory_store.sqlite import DamagedError
from perception.errors import BackendError, InputError, SurgEyeError
from perception.media.hardware import hardware_decoder
from surgeye.integrity import check_job_file
from surgeye.service import Service

_LOW_DISK = 10 * 10**9
_SHORT_KEY = 16
_QUESTION, _QUERY = "How long was the hook in view?", "duration(hook)"


@dataclass(frozen=True)
class Check:
    part: str
    status: Literal["ok", "warning", "failed"]
    detail: str
    fix: str | None = None


class _Advice(Exception):
    """It works, but deserves attention. The arguments are the detail and the fix."""


def diagnose(service: Service) -> Iterator[Check]:
    settings = service.settings
    remote = "Start `surgeye serve-perception`, and check SURGEYE_PERCEPTION_URL."
    local = "Check SURGEYE_PACK and SURGEYE_DEVICE, and that the backbone can be downloaded or is cached."
    database = _run("database", _database, service, "Check SURGEYE_DATABASE_URL or SURGEYE_HOME, and start the server.")
    yield database
    if database.status != "failed":
        fix = "Check SURGEYE_STORAGE_URL, the AWS_* variables and the bucket."
        yield (storage := _run("storage", _storage, service, fix))
        if storage.status != "failed":
            yield _run("footage", _footage, service, fix)
        yield _run("jobs", _jobs, service, "Start `surgeye worker`.")
    yield _run("perception", _perception, service, remote if settings.perception_url else local)
    if settings.hwaccel:
        yield _run("hardware decoder", _hardware_decoder, service, "Install its driver, or unset SURGEYE_HWACCEL.")
    embedded = "Check SURGEYE_EMBEDDED_MODEL and SURGEYE_CACHE, or set SURGEYE_LLM_URL."
    yield _run("language model", _language_model, service, _fix_server("LLM") if settings.llm_url else embedded)
    if settings.vlm_url:
        yield _run("comparison model", _comparison_model, service, _fix_server("VLM"))
    yield _run("access", _access, service, "")


def _run(part: str, check: Callable[[Service], str], service: Service, fix: str) -> Check:
    try:
        return Check(part, "ok", check(service))
    except _Advice as advice:
        return Check(part, "warning", *advice.args)
    except DamagedError as error:
        return Check(part, "failed", f"{error.path} is damaged.", error.way_out)
    except Exception as error:
        return Check(part, "failed", str(error) if isinstance(error, SurgEyeError) else repr(error), fix)


def _database(service: Service) -> str:
    service.store.database.check(thorough=True)
    url = service.store.database.engine.url
    cases = sum(service.store.cases.counts().values())
    return f"{url.set(query={}).render_as_string()} is sound and up to date. Cases: {cases}."


def _storage(service: Service) -> str:
    media = service.store.media
    with service.store.uploads.begin() as folder:
        media.put(f"{folder}/probe", io.BytesIO(b"probe"))
        with media.open(f"{folder}/probe") as file:
            if file.read() != b"probe":
                raise BackendError("A file came back changed.")
        path = media.local_path(folder)
        if path and (free := shutil.disk_usage(path).free) < _LOW_DISK:
            raise _Advice(f"Only {free / 10**9:.1f} GB is free.", "Free some space, or move SURGEYE_STORAGE_URL.")
    return f"{service.settings.storage} can be written and read."


def _footage(service: Service) -> str:
    if lacking := lacking_footage(service.store):
        raise _Advice(
            f"These cases have lost theirs: {', '.join(lacking)}.",
            "Upload the same files again, or run `surgeye restore BACKUP`.",
        )
    if stray := stray_footage(service.store):
        raise _Advice(
            f"These folders of {service.settings.storage} belong to no case: {', '.join(stray)}.",
            "Check that this is the storage's own database. If so, upload their files to keep them, and delete them.",
        )
    return "None is missing."


def _jobs(service: Service) -> str:
    check_job_file(service.settings)
    counts, workers = service.jobs.counts(), len(service.jobs.roster.alive())
    detail = f"Workers: {workers}. Cases waiting or being analysed: {counts['queued'] + counts['analyzing']}."
    if not workers and not service.settings.analyses:
        raise BackendError(f"{detail} This installation analyses nothing by itself.")
    if not workers and counts["queued"] + counts["analyzing"]:
        raise _Advice(detail, "Start `surgeye serve` or `surgeye worker`.")
    return detail


def _hardware_decoder(service: Service) -> str:
    hardware_decoder(service.settings.hwaccel)
    return f"{service.settings.hwaccel} starts."


def _perception(service: Service) -> str:
    manifest = service.perceiver.manifest
    service.perceiver.perceive(
        [np.random.default_rng(0).integers(256, size=(224, 224, 3), dtype=np.uint8)], manifest.tasks
    )
    return f"{manifest.identity} runs on {service.perceiver.device_name}, with {', '.join(manifest.tasks)}."


def _language_model(service: Service) -> str:
    settings, engine = service.settings, service.engine
    if settings.llm_url:
        _served_model(settings.llm_url, settings.llm_model, settings.llm_api_key)
    elif not getattr(engine, "is_set_up", True):  # A check must not start a download of gigabytes.
        raise _Advice(
            "The embedded model has not been fetched yet.", "Start `surgeye serve` once, with internet access."
        )
    with TemporaryDirectory() as folder, Service(settings.with_store(Path(folder)), engine=engine) as scratch:
        expected, answer = scratch.query(SAMPLE_ID, _QUERY), scratch.ask(SAMPLE_ID, _QUESTION)
        seconds = scratch.store.traces.get(answer.trace_id).seconds
    took = f"{seconds:.1f} s" if settings.llm_url else f"{seconds:.1f} s, loading included"
    wrote = f"the query `{answer.query}`" if answer.query else "no single query"
    if (answer.status, answer.value, answer.unit) != (expected.status, expected.value, expected.unit):
        raise _Advice(
            f'{engine.name} misread "{_QUESTION}" in {took}, with {wrote} in place of `{_QUERY}`. '
            f"The answer was {answer.status}: {' '.join(answer.answer.split())}",
            f'Run `surgeye ask sample "{_QUESTION}"` and read its trace. Try a stronger model'
            + (", and check that the server has tool calling switched on." if settings.llm_url else "."),
        )
    return f'{engine.name} answered "{_QUESTION}" in {took}, with {wrote}.'


def _comparison_model(service: Service) -> str:
    return _served_model(str(service.settings.vlm_url), service.settings.vlm_model, service.settings.vlm_api_key)


def _served_model(url: str, model: str | None, key: str | None) -> str:
    where = httpx2.URL(url).netloc.decode()
    try:
        reply = httpx2.get(f"{url}/models", headers={"Authorization": f"Bearer {key or 'none'}"}, timeout=10)
    except httpx2.TransportError as error:
        raise BackendError(f"The server at {where} is unreachable: {error}") from error
    if not reply.is_success:
        raise BackendError(f"The server at {where} answered {reply.status_code} when asked for its models.")
    served = [item["id"] for item in reply.json()["data"]]
    if not served or (model and model not in served):
        raise InputError(f"The server at {where} has no model {model!r}. It has: {', '.join(served)}.")
    return f"{where} serves {model or served[0]}."


def _fix_server(prefix: str) -> str:
    return f"Start the server, and check SURGEYE_{prefix}_URL (usually ending in /v1), its key and the model's name."


def _access(service: Service) -> str:
    keys = service.settings.api_keys
    if any(len(key) < _SHORT_KEY for key in keys):
        raise _Advice("A key is short enough to guess.", "Make keys with `openssl rand -hex 24`.")
    return "Every request needs a key." if keys else "No keys are set, so servers listen on loopback only."
