"""Starts and stops the three kinds of process: the API, a worker and the perception server."""

import errno
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import cast

import uvicorn
from fastapi import FastAPI
from rich.console import Console

from perception.errors import InputError
from perception.stage import Perceiver
from surgeye.api.access import is_loopback
from surgeye.api.base import base_app
from surgeye.integrity import check_job_file
from surgeye.jobs.worker import Worker
from surgeye.logs import configure_logs
from surgeye.service import Service
from surgeye.settings import Settings
from surgeye.warm_up import BackgroundWarmUp, check_pack, warm_up

_console = Console(stderr=True, highlight=False)


def serve(service: Service, host: str, port: int) -> None:
    """Both kinds of model are fetched and loaded in the background, so the page opens at once."""
    from surgeye.api.app import create_app

    settings, warming = service.settings, None
    with _bind(settings, host, port) as address, service:
        check_job_file(service.settings)
        configure_logs()
        service.offer_sample()
        perceiver, engine, server = service.perceiver, service.engine, _server(create_app(service))
        if not settings.perception_url:
            check_pack(settings.pack)
            warming = BackgroundWarmUp(perceiver, lambda: setattr(server, "should_exit", True))
        engine.prepare()
        with Worker(service, warming.passed if warming else None) if settings.analyses else nullcontext():
            _run(server, address)
        if warming and warming.fault:
            raise warming.fault


def work(service: Service, host: str, port: int | None) -> None:
    """With a port, it also serves /healthz and /metrics."""
    if not service.settings.analyses:
        raise InputError("A worker needs SURGEYE_JOBS of at least 1.")
    perceiver = service.perceiver
    with _bind(service.settings, host, port) if port is not None else nullcontext() as address, service:
        check_job_file(service.settings)
        configure_logs()
        if not service.settings.perception_url:
            _load(perceiver)
        with Worker(service) as worker:
            if address:
                _run(_server(base_app(service, "SurgEye worker")), address)
            else:
                print(f"SurgEye worker {worker.id} is waiting for cases", flush=True)
                with _until_stopped() as stopped:
                    stopped.wait()


def serve_perception(settings: Settings, model: Perceiver, host: str, port: int) -> None:
    from surgeye.api.perception_server import create_perception_app

    with _bind(settings, host, port) as address:
        configure_logs()
        _load(model)
        _run(_server(create_perception_app(settings, model)), address)


def _load(perceiver: Perceiver) -> None:
    _console.print(f"Loading the pack {perceiver.manifest.identity}.", markup=False)
    warm_up(perceiver)


def _bind(settings: Settings, host: str, port: int) -> socket.socket:
    """Take the port before the models load, so that a clash is reported at once. Nothing listens on it yet."""
    if not is_loopback(host) and not settings.api_keys:
        raise InputError(f"Serving on {host or 'every address'} lets other machines in. Set SURGEYE_API_KEYS first.")
    address = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    address.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        address.bind((host, port))
    except OSError as error:
        address.close()
        advice = " Choose another with --port." if error.errno == errno.EADDRINUSE else ""
        raise InputError(f"Cannot listen on {host}:{port}: {error.strerror}.{advice}") from error
    return address


def _server(app: FastAPI) -> uvicorn.Server:
    config = uvicorn.Config(app, log_config=None, access_log=False, timeout_keep_alive=75, timeout_graceful_shutdown=10)
    return uvicorn.Server(config)


def _run(server: uvicorn.Server, address: socket.socket) -> None:
    (host, port), title = address.getsockname()[:2], cast(FastAPI, server.config.app).title
    address.listen(server.config.backlog)
    print(f"{title} is serving on http://{f'[{host}]' if ':' in host else host}:{port}", flush=True)
    with _until_stopped():  # uvicorn passes the signal on, which would otherwise end the process on the spot.
        server.run([address])


@contextmanager
def _until_stopped() -> Iterator[threading.Event]:
    stopped = threading.Event()
    before = {number: signal.signal(number, lambda *_: stopped.set()) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stopped
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
