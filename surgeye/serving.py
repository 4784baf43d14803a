"""Starts and stops the three kinds of process: the API, a worker and the perception server."""

import errno
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import uvicorn
from fastapi import FastAPI
from rich.console import Console

from perception.errors import InputError
from perception.stage import Perceiver
from surgeye.api.access import is_loopback
from surgeye.api.base import base_app
from surgeye.logs import configure_logs
from surgeye.models import has_torch
from surgeye.service import Service
from surgeye.settings import Settings
from surgeye.worker import Worker

_console = Console(stderr=True, highlight=False)


def serve(service: Service, host: str, port: int) -> None:
    from surgeye.api.app import create_app

    settings = service.settings
    with _bind(settings, host, port) as address, service:
        configure_logs()
        service.offer_sample()
        _warm_up_perception(service)
        if load := getattr(service.engine, "warm_up", None):
            _console.print("Loading the language model.")
            load()
        app = create_app(service)
        with Worker(service) if settings.jobs and has_torch() else nullcontext():
            _run(app, address)


def work(service: Service, host: str, port: int | None) -> None:
    """With a port, it also serves /healthz and /metrics."""
    if not (service.settings.jobs and has_torch()):
        raise InputError("A worker needs SURGEYE_JOBS of at least 1, and the full installation with torch.")
    with _bind(service.settings, host, port) if port is not None else nullcontext() as address, service:
        configure_logs()
        _warm_up_perception(service)
        with Worker(service) as worker:
            if address:
                _run(base_app(service, "SurgEye worker"), address)
            else:
                print(f"SurgEye worker {worker.id} is waiting for cases", flush=True)
                with _until_stopped() as stopped:
                    stopped.wait()


def serve_perception(settings: Settings, model: Perceiver, host: str, port: int) -> None:
    from surgeye.api.perception_server import create_perception_app

    with _bind(settings, host, port) as address:
        configure_logs()
        warm_up(model)
        _run(create_perception_app(settings, model), address)


def warm_up(perceiver: Perceiver) -> None:
    """Fetch and load the weights now, so that a bad pack stops the start and not the first case."""
    _console.print(f"Loading the pack {perceiver.manifest.identity}.", markup=False)
    perceiver.perceive([], perceiver.manifest.tasks)


def _warm_up_perception(service: Service) -> None:
    if not service.settings.perception_url:
        warm_up(service.perceiver)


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


def _run(app: FastAPI, address: socket.socket) -> None:
    host, port = address.getsockname()[:2]
    config = uvicorn.Config(app, log_config=None, access_log=False, timeout_keep_alive=75, timeout_graceful_shutdown=10)
    address.listen(config.backlog)
    print(f"{app.title} is serving on http://{f'[{host}]' if ':' in host else host}:{port}", flush=True)
    with _until_stopped():  # uvicorn passes the signal on, which would otherwise end the process on the spot.
        uvicorn.Server(config).run([address])


@contextmanager
def _until_stopped() -> Iterator[threading.Event]:
    stopped = threading.Event()
    before = {number: signal.signal(number, lambda *_: stopped.set()) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield stopped
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
