"""`surgeye serve`, `worker`, `serve-perception` and `doctor`."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from surgeye.cli.options import COMPARISON, LANGUAGE, PERCEPTION, STORE, Json, with_settings

if TYPE_CHECKING:
    from surgeye.settings import Settings

app = typer.Typer()

Host = Annotated[str, typer.Option(help="Anything but loopback needs SURGEYE_API_KEYS.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]


@app.command()
@with_settings(*STORE, *PERCEPTION, *LANGUAGE, "api_keys")
def serve(settings: "Settings", host: Host = "127.0.0.1", port: Port = 8000) -> None:
    """Serve the web page and the API, and analyse what is uploaded."""
    from surgeye import serving
    from surgeye.service import Service

    serving.serve(Service(settings), host, port)


@app.command()
@with_settings(*STORE, *PERCEPTION, "api_keys")
def worker(
    settings: "Settings",
    host: Host = "127.0.0.1",
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="Serve /healthz and /metrics here.")] = None,
) -> None:
    """Analyse queued cases. Any number of workers can share a database and its storage."""
    from surgeye import serving
    from surgeye.service import Service

    serving.work(Service(settings), host, port)


@app.command()
@with_settings("pack", "api_keys")
def serve_perception(settings: "Settings", host: Host = "127.0.0.1", port: Port = 8001) -> None:
    """Serve the vision models to workers and other programs, from one backbone."""
    from surgeye import serving
    from surgeye.models import make_perceiver

    model = make_perceiver(settings.model_copy(update={"perception_url": None}))
    serving.serve_perception(settings, model, host, port)


@app.command()
@with_settings(*STORE, *PERCEPTION, *LANGUAGE, *COMPARISON, "api_keys")
def doctor(settings: "Settings", as_json: Json = False) -> None:
    """Try every configured part, and say what to fix. Exits with 1 if one failed."""
    from surgeye.doctor import diagnose
    from surgeye.service import Service

    checks = []
    with Service(settings) as service:
        for check in diagnose(service):
            checks.append(check)
            if not as_json:
                colour = {"ok": "green", "warning": "yellow", "failed": "red"}[check.status]
                typer.echo(f"{typer.style(check.status.ljust(8), colour)}{check.part}: {check.detail}")
                typer.echo(f"{'':8}Fix: {check.fix}\n" if check.fix else "", nl=False)
    if as_json:
        typer.echo(json.dumps([asdict(check) for check in checks]))
    raise typer.Exit(int(any(check.status == "failed" for check in checks)))
