"""What several commands share: the settings' flags, `--json` and a progress bar."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Annotated, Any

import typer

Json = Annotated[bool, typer.Option("--json", help="Print only JSON on stdout.")]
Procedure = Annotated[str | None, typer.Option(help="What the footage shows. Default: it is recognised.")]

_FLAGS = {
    "home": "The folder for all local state.",
    "database_url": "sqlite:///FILE or postgresql://HOST/NAME.",
    "storage_url": "A folder or s3://BUCKET/PREFIX for footage.",
    "pack": "The folder of a trained pack. Default: the starter.",
    "perception_url": "A perception server. Default: in this process.",
    "llm_url": "An OpenAI-compatible server, such as http://HOST:8000/v1. Default: the embedded model.",
    "llm_model": "The model to ask that server for.",
    "llm_api_key": "That server's key.",
    "vlm_url": "An OpenAI-compatible vision server for the comparison model.",
    "vlm_model": "The comparison model's name, or a local checkpoint.",
    "api_keys": "Comma-separated bearer keys.",
}
STORE = ("home", "database_url", "storage_url")
PERCEPTION = ("pack", "perception_url")
LANGUAGE = ("llm_url", "llm_model", "llm_api_key")
COMPARISON = ("vlm_url", "vlm_model")

Command = Callable[..., None]


def with_settings(*names: str) -> Callable[[Command], Command]:
    """Give a command these flags, and hand it the resulting `Settings` as its first argument."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**arguments: Any) -> None:
            from surgeye.settings import Settings

            command(Settings(**{name: arguments.pop(name) for name in names}), **arguments)

        own = list(inspect.signature(command).parameters.values())[1:]
        flags = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=_flag(name))
            for name in names
        ]
        run.__signature__ = inspect.Signature([*own, *flags])  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *flags)}
        return run

    return decorate


def _flag(name: str) -> Any:
    return Annotated[str | None, typer.Option(help=f"{_FLAGS[name]} Also SURGEYE_{name.upper()}.")]


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[float], None]]:
    """Gives a function that takes the fraction done. The bar, on stderr, appears only once that is called."""
    from tqdm import tqdm

    bars: list[tqdm] = []

    def update(done: float) -> None:
        if not bars or bars[-1].disable:
            bars.append(tqdm(desc=description, total=100, bar_format="{l_bar}{bar}| {elapsed}<{remaining}"))
        bars[-1].update(100 * min(done, 1) - bars[-1].n)
        if done >= 1:
            bars[-1].close()

    try:
        yield update
    finally:
        for bar in bars:
            bar.close()
