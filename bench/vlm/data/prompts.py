"""The parts of a prompt that tuning and the benchmark share: the procedure, the options and the answer's form."""

from collections.abc import Sequence
from string import ascii_uppercase

from bench.vlm.data.glossary import term

BRIEFLY = "Answer briefly."
MAX_OPTIONS = len(ascii_uppercase)


def context(procedure: str | None) -> str:
    """The paper tells the model the type of surgery, as a surgeon would know it."""
    return f"Procedure: {term(procedure)}.\n" if procedure else ""


def form(topic: str, size: tuple[int, int]) -> str:
    """How to write an answer that is not a term."""
    if topic == "instrument_box":
        return f" Write [x1, y1, x2, y2] in pixels of this {size[0]} x {size[1]} image."
    return " Write each as (instrument, verb, target)." if topic == "triplets" else ""


def lettered(options: Sequence[str]) -> list[str]:
    return [f"{letter}. {option}" for letter, option in zip(ascii_uppercase, options, strict=False)]


def choose(options: Sequence[str]) -> str:
    return "\n".join(["", *lettered(options), "Answer with the letter and its option."])
