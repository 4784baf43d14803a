"""Standard terms for labels (stage 1) and their explanations (stage 3), from glossary.toml."""

import tomllib
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import Any, Literal


@cache
def _glossary() -> dict[str, Any]:
    return tomllib.loads(files("bench.vlm.data").joinpath("glossary.toml").read_text(encoding="utf-8"))


def term(label: str, kind: str = "label") -> str:
    """The standard term. A catch-all label is spelled out as none of its `kind`, such as `phase`."""
    if label in _glossary()["undefined"]:
        return f"none of the defined {kind}s"
    return _glossary()["terms"].get(label) or label.replace("_", " ")


def is_among(group: Literal["instruments", "tissues"], label: str) -> bool:
    return label in _glossary()[group]


def explain(terms: Iterable[str]) -> list[str]:
    """A model-written sentence for each term that has one."""
    explanations = _glossary()["explanations"]
    return [explanations[name] for name in dict.fromkeys(terms) if name in explanations]
