"""The report as HTML that needs no server, script or outside file."""

import os
from collections.abc import Sequence
from itertools import islice
from math import ceil
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined

from bench.reports.causes import Run, misses
from bench.reports.comparison import Comparison

_MISSES_PER_PAGE = 500


def write_pages(comparison: Comparison, runs: Sequence[Run], page: Path) -> None:
    """`page` has the figures and the first misses. Further misses go on pages beside it."""
    templates = Environment(
        loader=PackageLoader("bench.reports"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    page.parent.mkdir(parents=True, exist_ok=True)
    lists = []
    for index, run in enumerate(runs, 1):
        total, remaining = sum(not right for right in run.verdicts.values()), misses(run, runs)
        listing = {
            "name": run.name,
            "total": total,
            "folder": quote(Path(os.path.relpath(run.folder.path, page.parent)).as_posix()),
            "misses": list(islice(remaining, _MISSES_PER_PAGE)),
            "more": [f"{page.stem}-{index}-{n}.html" for n in range(2, ceil(total / _MISSES_PER_PAGE) + 1)],
        }
        lists.append(listing)
        for number in range(2, ceil(total / _MISSES_PER_PAGE) + 1):
            further = listing | {"misses": islice(remaining, _MISSES_PER_PAGE)}
            html = templates.get_template("misses.html").render(listing=further, home=page.name)
            page.with_name(f"{page.stem}-{index}-{number}.html").write_text(html, encoding="utf-8")
    html = templates.get_template("report.html").render(
        systems=comparison.systems, guesses=comparison.constant_guess, lists=lists[::-1]
    )
    page.write_text(html, encoding="utf-8")
