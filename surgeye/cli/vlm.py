"""`surgeye vlm`: the comparison model's data, tuning and benchmark."""

import json
from pathlib import Path
from typing import Annotated

import typer

from surgeye.cli.options import Json, progress_bar

app = typer.Typer(help="Tune a vision-language model to compare SurgEye with.", no_args_is_help=True)

Data = Annotated[Path, typer.Option(help="A folder of datasets.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same file.")]


@app.command()
def data(
    data: Data,
    out: Annotated[Path, typer.Option(help="A new folder for train.jsonl and its images.")],
    datasets: Annotated[str, typer.Option(help="Comma-separated. Default: all.")] = "",
    frames: Annotated[int | None, typer.Option(min=1, help="The most frames from each dataset. Default: all.")] = None,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Turn the training operations' labels into conversations."""
    from bench.vlm.data.build import build_conversations
    from perception.datasets import DataFolder

    names = [name.strip() for name in datasets.split(",") if name.strip()]
    with progress_bar("Writing") as progress:
        made = build_conversations(DataFolder(data), out, datasets=names, frames=frames, seed=seed, progress=progress)
    said = (
        f"Wrote {made.conversations:,} conversations about {made.frames.total():,} frames of {', '.join(made.frames)}."
    )
    typer.echo(json.dumps(vars(made)) if as_json else said)


@app.command()
def tune(
    recipe: Annotated[str, typer.Argument(help="qwen2.5-vl-7b, smolvlm or a TOML file.")],
    data: Annotated[Path, typer.Option(help="The folder that `surgeye vlm data` wrote.")],
    out: Annotated[Path, typer.Option(help="A new folder for the checkpoint, or a stopped run's.")],
    mode: Annotated[str | None, typer.Option(help="full, freeze or lora. Default: the recipe's.")] = None,
    model: Annotated[str | None, typer.Option(help="Another base model: a Hugging Face name or a folder.")] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="Default: the recipe's.")] = None,
    as_json: Json = False,
) -> None:
    """Instruction-tune a vision-language model on those conversations."""
    from bench.vlm.tuning.recipe import read_recipe

    settings = read_recipe(recipe, model=model, mode=mode, steps=steps)
    from bench.vlm.tuning import run

    card = run.tune(settings, data, out)
    said = f"Tuned {card.trained_parameters:,} parameters for {card.steps} steps, to a loss of {card.loss:.2f}."
    typer.echo(card.model_dump_json() if as_json else f"{said} Use it with --vlm-model {out}.")


@app.command()
def questions(
    data: Data,
    out: Annotated[Path, typer.Option(help="The question file, for `surgeye bench run`.")],
    frames: Annotated[int, typer.Option(min=1, help="Frames for each task.")] = 1000,
    protocol: Annotated[str | None, typer.Option(help="mcq or ov. Default: both.")] = None,
    split: Annotated[str, typer.Option(help="train, val or test.")] = "test",
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Build SurgVLM-Bench's questions."""
    from bench.vlm.arena.build import write_questions
    from bench.vlm.arena.tasks import PROTOCOLS
    from perception.datasets import DataFolder

    protocols = [protocol.lower()] if protocol else PROTOCOLS
    used = write_questions(DataFolder(data), out, frames=frames, split=split, seed=seed, protocols=protocols)
    said = "\n".join(
        f"{task}: {dataset or 'missing, as no dataset has frames for it'}" for task, dataset in used.items()
    )
    typer.echo(json.dumps(used) if as_json else said)


@app.command()
def report(
    runs: Annotated[Path, typer.Argument(help="The folder that `surgeye bench run` wrote to.")], as_json: Json = False
) -> None:
    """Show SurgVLM-Bench's table for every system that ran. With --json, every metric."""
    from bench.vlm.arena.table import leaderboard, markdown

    rows = leaderboard(runs)
    typer.echo(json.dumps(rows) if as_json else markdown(rows))
