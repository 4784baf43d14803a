"""Several systems' scores on the same questions, side by side."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.runs import RunFolder
from bench.vlm.arena import suite
from bench.vlm.arena.tasks import PROTOCOLS, SUITE, TASKS
from perception.errors import InputError


def leaderboard(folder: Path) -> list[dict[str, Any]]:
    """A row for each run in the folder and each protocol."""
    runs = [RunFolder(path.parent) for path in sorted([*folder.glob("run.json"), *folder.glob("*/run.json")])]
    runs = [run for run in runs if run.settings().suite == SUITE]
    if not runs:
        raise InputError(f"{folder} holds no run of SurgVLM-Bench.")
    if len({(run.settings().questions, frozenset(r.question.id for r in run.results())) for run in runs}) > 1:
        raise InputError(f"The runs in {folder} answered different questions. Finish them, or move one away.")
    return sorted((row for run in runs for row in _rows(run)), key=lambda row: PROTOCOLS.index(row["protocol"]))


def markdown(rows: list[dict[str, Any]]) -> str:
    header = ["System", "Model", "Protocol", *(f"{name} ({task.headline})" for name, task in TASKS.items())]
    lines = [[*header, "Failed", "Arena"], ["---"] * (len(header) + 2)]
    for row in rows:
        tasks = row["tasks"]
        cells = [f"{tasks[name][task.headline]:.1f}" if name in tasks else "missing" for name, task in TASKS.items()]
        failed = f"{sum(task['failed'] for task in tasks.values())} of {sum(task['n'] for task in tasks.values())}"
        arena = "none" if row["arena"] is None else f"{row['arena']:.2f}"
        lines.append([row["system"], ", ".join(row["models"]), row["protocol"], *cells, failed, arena])
    notes = {
        f"{name}: {task['n']} questions from {task['dataset']}{', a substitute' * task['substitute']}.": None
        for row in rows
        for name, task in row["tasks"].items()
    }
    seen = {
        f"{row['system']} is contaminated: it was trained on {', '.join(row['contaminated'])}."
        for row in rows
        if row["contaminated"]
    }
    table = ["| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines]
    return "\n".join([*table, "", *notes, *sorted(seen), "An arena score needs all six tasks."])


def _rows(run: RunFolder) -> Iterator[dict[str, Any]]:
    settings = run.settings()
    named = [str(settings.setup[part]) for part in ("model", "pack") if settings.setup.get(part)]
    ran = sorted({result.response.model for result in run.results() if result.response.model})
    scores: dict[str, Any] = suite.metrics(run.results())
    for protocol, of_protocol in scores.items():
        yield {
            "system": run.path.name,
            "models": ran or named,
            "protocol": protocol,
            "contaminated": settings.contaminated,
            **of_protocol,
        }
