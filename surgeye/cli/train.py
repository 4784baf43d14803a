"""`surgeye train`."""

import logging
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def train(
    recipe: Annotated[str, typer.Argument(help="starter, paper, bleeding, critical-view, or a TOML file.")],
    data: Annotated[Path, typer.Option(help="A folder of datasets.")],
    out: Annotated[Path, typer.Option(help="The pack's folder.")],
    only: Annotated[str, typer.Option(help="Only these parts of the recipe, such as detection,gate.")] = "",
    work: Annotated[Path | None, typer.Option(help="For checkpoints, plots and caches. Default: OUT.work.")] = None,
    workers: Annotated[int, typer.Option(min=0, help="Processes that load pictures. A GPU needs several.")] = 0,
    keep_weights: Annotated[bool, typer.Option("--keep-weights", help="Only calibrate the pack in OUT.")] = False,
) -> None:
    """Train a pack, one task at a time. The same command resumes a run that was stopped."""
    from perception.training.recipe import load_recipe

    plan, out = load_recipe(recipe), out.resolve()

    from tqdm.contrib.logging import logging_redirect_tqdm

    from perception.network.device import choose_device
    from perception.training import run
    from surgeye.settings import Settings

    if device := Settings().device:
        choose_device(device)  # A GPU that does not work must stop the run, and not leave it to the CPU for days.

    parts = [name.strip().lower() for name in only.split(",") if name.strip()]
    log = logging.getLogger("perception.training")
    log.setLevel(logging.INFO)
    log.handlers, log.propagate = [logging.StreamHandler()], False
    with logging_redirect_tqdm([log]):
        work = work or out.with_name(f"{out.name}.work")
        run.train(plan, data, out, work=work, only=parts, workers=workers, keep_weights=keep_weights)
