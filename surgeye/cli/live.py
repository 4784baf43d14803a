"""`surgeye live`."""

import signal
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from perception.errors import BackendError, InputError, SurgEyeError
from surgeye.cli.options import PERCEPTION, STORE, Json, Procedure, progress_bar, with_settings

if TYPE_CHECKING:
    from memory_store.cases import Case
    from surgeye.live.sending import Sending
    from surgeye.live.state import LiveState
    from surgeye.service import Service
    from surgeye.settings import Settings

app = typer.Typer()

_POLL_SECONDS = 0.5


@app.command()
@with_settings(*STORE, *PERCEPTION, "api_keys")
def live(
    settings: "Settings",
    source: Annotated[str, typer.Argument(help="An RTSP, SRT or UDP URL, a capture device, or a file to play.")],
    server: Annotated[
        str | None, typer.Option(help="Send it to this SurgEye server. Default: the local store.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="The case's. Default: the file's, or the date and time.")] = None,
    procedure: Procedure = None,
    format_: Annotated[str | None, typer.Option("--format", help="A device's: v4l2, avfoundation or dshow.")] = None,
    option: Annotated[list[str] | None, typer.Option(help="NAME=VALUE for FFmpeg, as video_size=1280x720.")] = None,
    patience: Annotated[float, typer.Option(min=0, help="End once the source is lost for so many seconds.")] = 120,
    speed: Annotated[float, typer.Option(min=0.01, help="Play a file this many times as fast.")] = 1,
    resume: Annotated[str | None, typer.Option(metavar="CASE", help="Carry on with a case that is still live.")] = None,
    as_json: Json = False,
) -> None:
    """Follow an operation as it happens. Ctrl-C ends the feed, and keeps the case."""
    from surgeye.live.remote import RemoteReceiver
    from surgeye.live.sending import Sending
    from surgeye.live.source import Source

    opened = Source(source, format_, _options(option or []))
    opened.check()
    if opened.kind != "file" and speed != 1:
        raise InputError("Only a file has a --speed.")
    name = name or (Path(source).name if opened.kind == "file" else None)
    with ExitStack() as stack:
        service = None if server else stack.enter_context(_local(settings))
        destination = service.live if service else RemoteReceiver(server or "", next(iter(settings.api_keys), None))
        sending = Sending(opened, destination, name, procedure, resume, patience, speed)
        done = threading.Event()
        stack.callback(done.set)

        def on_begin(case: "Case") -> None:
            page = f", at {destination.url}/cases/{case.id}" if isinstance(destination, RemoteReceiver) else ""
            typer.echo(f"Case {case.id} is live{page}. Press Ctrl-C to end the feed.", err=True)
            threading.Thread(target=_report, args=[sending, case.id, done], name="report", daemon=True).start()
            if service:
                threading.Thread(target=_follow, args=[service, case.id, done], name="follower", daemon=True).start()

        _end_on_a_signal(sending, stack)
        case = _finished(sending, sending.run(on_begin).id, service)
    if case.status == "failed":
        raise SurgEyeError(f"Case {case.id} failed. {case.error}")
    typer.echo(case.model_dump_json() if as_json else f"Case {case.id} is ready.")


def _options(pairs: list[str]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise InputError("An --option looks like NAME=VALUE.")
    return dict(pair.split("=", 1) for pair in pairs)


def _local(settings: "Settings") -> "Service":
    from surgeye.service import Service
    from surgeye.warm_up import check_pack

    if not settings.perception_url:
        check_pack(settings.pack)
    return Service(settings)


def _end_on_a_signal(sending: "Sending", stack: ExitStack) -> None:
    """A second one has its usual effect."""

    def restore() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    def end(*_: object) -> None:
        restore()
        sending.stopping.set()

    before = {number: signal.signal(number, end) for number in (signal.SIGINT, signal.SIGTERM)}
    stack.callback(restore)


def _follow(service: "Service", case_id: str, done: threading.Event) -> None:
    """Unless a worker shares the store, which has the models loaded already."""
    from surgeye.live.follower import follow

    while not done.is_set():
        with suppress(BackendError):
            if not service.jobs.roster.alive():
                follow(service.store, service.perceiver, service.settings, case_id, done)
        done.wait(_POLL_SECONDS)


def _finished(sending: "Sending", case_id: str, service: "Service | None") -> "Case":
    typer.echo("The feed has ended. Finishing the case.", err=True)
    with progress_bar("Analysing") as progress:
        while True:
            with suppress(BackendError):
                case = sending.destination.state(case_id).case
                if case.status in ("ready", "failed"):
                    return case
                if case.status != "live":
                    progress(case.progress)
                if case.status != "live" and service and not service.jobs.roster.alive():
                    break
            time.sleep(_POLL_SECONDS)
        return service.analyse(case_id, progress)


def _report(sending: "Sending", case_id: str, done: threading.Event) -> None:
    """A line whenever something changes."""
    from perception.spans import clock

    said: set[str] = set()
    time_now = 0.0
    while not done.wait(2 * _POLL_SECONDS):
        news = [f"{sending.outbox.trouble} The footage is held until it is back."] if sending.outbox.trouble else []
        with suppress(SurgEyeError):
            state = sending.destination.state(case_id)
            news, time_now = news + _news(state), state.case.duration
        for line in (line for line in news if line not in said):
            typer.echo(f"{clock(time_now)}  {line}", err=True)
        said = set(news)


def _news(state: "LiveState") -> list[str]:
    from perception.evidence import PHASE
    from perception.spans import clock
    from perception.vocabulary import title

    news = [f"Phase: {title(each.label)}" for each in state.now if each.task == PHASE and not each.unsure]
    news += [f"Watch, at {clock(mark)}: {watch.reading}" for watch in state.watches for mark in watch.marks[-1:]]
    news += ["The feed is interrupted."] * (state.feed == "interrupted")
    return [*news, state.problem] if state.problem else news
