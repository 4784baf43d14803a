"""The report as Markdown tables, which also read well in a terminal."""

from collections.abc import Sequence

from bench.reports.comparison import Comparison
from bench.scores import Score

_NONE = "-"


def markdown(comparison: Comparison) -> str:
    tables = [_accuracy(comparison, facet) for facet in ("dimension", "set") if facet in comparison.constant_guess]
    rows = [
        [
            system.name,
            *(f"{share:.1f}" for share in (score.wrong_but_answered, score.abstained, score.failed)),
            *(
                str(system.causes.get(cause, _NONE if "unattributed" in system.causes else 0))
                for cause in ("perception", "reasoning")
            ),
            f"{system.median_seconds:.2f}",
            f"{system.prompt_tokens:.0f} + {system.output_tokens:.0f}",
        ]
        for system in comparison.systems
        if (score := system.overall)
    ]
    header = ["System", "Wrong but answered %", "Abstained %", "Failed %", "Perception misses", "Reasoning misses"]
    warnings = [
        f"Contaminated: {system.name} was trained on {', '.join(system.settings.contaminated)}."
        for system in comparison.systems
        if system.settings.contaminated
    ]
    return "\n\n".join(warnings + tables + [table([*header, "Median s", "Tokens in + out"], rows)] * bool(rows))


def _accuracy(comparison: Comparison, facet: str) -> str:
    guesses, averaged = comparison.constant_guess[facet], facet == "dimension"
    systems = [system for system in comparison.systems if facet in system.scores]
    counts = {name: score.n for system in systems for name, score in system.scores[facet].items()}
    rows = [
        [
            system.name,
            *(cell(system.scores[facet].get(name)) for name in guesses),
            *[f"{system.average or 0:.1f}"] * averaged,
        ]
        for system in systems
    ]
    constant = ["best constant guess", *(f"{x:.1f}" for x in [*guesses.values(), sum(guesses.values()) / len(guesses)])]
    header = ["System", *(f"{name} (n = {counts[name]})" for name in guesses), *["Average"] * averaged]
    return table(header, [constant] * averaged + rows)


def cell(score: Score | None) -> str:
    return f"{score.accuracy:.1f} ({score.low:.0f} to {score.high:.0f})" if score else _NONE


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [header, ["-" * width for width in widths], *rows]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)
