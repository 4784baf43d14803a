"""`surgeye speed`."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from surgeye.cli.options import LANGUAGE, Json, with_settings

if TYPE_CHECKING:
    from bench.speed.report import Measure
    from bench.speed.vision import VisionTimer
    from surgeye.settings import Settings

app = typer.Typer()


@app.command()
@with_settings(*LANGUAGE)
def speed(
    settings: "Settings",
    pack: Annotated[str | None, typer.Option(help="A pack's folder, or `paper` for that layout untrained.")] = None,
    branch_at: Annotated[int | None, typer.Option(min=0, help="Try another branching block, untrained.")] = None,
    device: Annotated[str | None, typer.Option(help="cpu or cuda. Default: a GPU if there is one.")] = None,
    frames: Annotated[int | None, typer.Option(min=2, max=1024, help="Default: 16, or 256 on a GPU.")] = None,
    answers: Annotated[bool, typer.Option(help="Also time the language model.")] = True,
    as_json: Json = False,
) -> None:
    """Measure how fast perception and answers are on this machine."""
    from bench.speed.report import Report
    from bench.speed.vision import VisionTimer, hardware, load_model

    model = load_model(pack or settings.pack, device or settings.device, branch_at)
    report = Report(pack=model.manifest.name, hardware=hardware(model.device), measures=[])
    typer.echo(f"{report.pack} on {report.hardware}", err=as_json)
    with TemporaryDirectory() as scratch:
        timer = VisionTimer(model, frames or (16 if model.device.type == "cpu" else 256), Path(scratch))
        for measure in _measures(timer, settings.with_store(Path(scratch)) if answers else None):
            report.measures.append(measure)
            typer.echo(f"{measure.what:<62}{measure.value:>9g} {measure.unit}", err=as_json)
    if as_json:
        typer.echo(report.model_dump_json(indent=2))


def _measures(timer: "VisionTimer", settings: "Settings | None") -> Iterator["Measure"]:
    from bench.speed.answers import measure_answers
    from bench.speed.report import peak_memory
    from memory_store.sample import SAMPLE_ID, add_sample_case
    from surgeye.service import Service

    yield from timer.pack()
    yield peak_memory("perception_memory", "Peak memory, perception")
    if settings:
        with Service(settings) as service:
            add_sample_case(service.store)
            yield from measure_answers(lambda text: service.store.traces.get(service.ask(SAMPLE_ID, text).trace_id))
        yield peak_memory("memory", "Peak memory, with the language model")
    yield from timer.baselines()
