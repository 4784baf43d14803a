"""The examples in CONTRIBUTING.md."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def section(title):
    return (ROOT / "CONTRIBUTING.md").read_text(encoding="utf-8").partition(f"## {title}\n")[2].partition("\n## ")[0]


def new_file(title):
    """The path and the content of the file that a section adds."""
    return re.search(r"Put [^`]* in\s`(.+?)`.*?```\w+\n(.*?)```", section(title), re.DOTALL).groups()
