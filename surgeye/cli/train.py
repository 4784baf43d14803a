"""`surgeye train`."""

import logging
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from perception.errors import InputError
from surgeye.cli.data import show

if TYPE_CHECKING:
    from perception.training.recipe import Recipe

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
    _show_data(plan, data)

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


def _show_data(recipe: "Recipe", data: Path) -> None:
    """All that is read from the user's own datasets. A public one has a line, as its contents are known."""
    from perception.datasets import DataFolder
    from perception.datasets.summary import counted, summarise

    folder, pathways = DataFolder(data, recipe.seed), recipe.pathways.values()
    wanted = [name for part in (*pathways, recipe.gate, recipe.recogniser) if part for name in part.data]
    used = {}
    for name in (*wanted, *(name for pathway in pathways for name in pathway.calibrate_on), *recipe.labels_from):
        with suppress(InputError):  # Training says whether it can do without.
            used[folder[name].name] = folder[name]
    for name, dataset in used.items():
        if dataset.format == "plain":
            show(summarise(dataset, split_of=folder.split_of), err=True)
        else:
            splits = Counter(folder.split_of(dataset.operation(video)) for video in dataset.videos())
            parts = ", ".join(f"{count} {split}" for split, count in splits.most_common())
            show([f"{name}: {counted(splits.total(), 'operation')} ({parts})"], err=True)
    folder.notes.add("Skipped, as the recipe does not name them: {}.", *(n for n in folder.names if n not in used))
    show((f"Note: {note}" for note in folder.notes), err=True)
