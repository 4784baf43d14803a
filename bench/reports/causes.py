"""Puts each miss down to perception or to reasoning."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

from bench.runs import RunFolder
from bench.systems.base import Result
from perception.errors import InputError

Cause = Literal["perception", "reasoning", "failure", "unattributed"]


class Run:
    def __init__(self, folder: RunFolder) -> None:
        self.folder, self.settings = folder, folder.settings()
        self.name = self.settings.system
        self.verdicts: dict[str, bool | None] = {}
        """By question, whether the answer was right; None after a failure."""
        self.asked: dict[str, set[str]] = {}
        """The questions' ids, by set."""
        for result in folder.results():
            self.verdicts[result.question.id] = None if result.response.status == "failed" else result.right
            self.asked.setdefault(result.question.set, set()).add(result.question.id)


def open_runs(paths: Sequence[Path]) -> list[Run]:
    """Each path is a run's folder, or holds some."""
    folders: dict[Path, RunFolder] = {}
    for path in paths:
        found = [folder for folder in map(RunFolder, [path, *sorted(path.glob("*"))]) if folder.exists]
        if not found:
            raise InputError(f"{path} holds no benchmark run.")
        folders |= {folder.path.resolve(): folder for folder in found}
    runs = [run for run in map(Run, folders.values()) if run.verdicts]
    if not runs:
        raise InputError("No run has an answer yet.")
    for run in runs[1:]:
        if run.settings.questions != runs[0].settings.questions:
            raise InputError(f"{runs[0].folder.path} and {run.folder.path} were run on different question files.")
    if len({run.name for run in runs}) < len(runs):
        for run in runs:
            run.name = f"{run.folder.path.resolve().parent.name}/{run.name}"
    return sorted(runs, key=lambda run: sum(map(bool, run.verdicts.values())) / len(run.verdicts))


def misses(run: Run, runs: Sequence[Run]) -> Iterator[tuple[Result, Cause]]:
    return ((result, cause_of(result, run, runs)) for result in run.folder.results() if not result.right)


def cause_of(miss: Result, run: Run, runs: Sequence[Run]) -> Cause:
    """Perception is to blame if the agent is right on true labels, and is not right on the pack's findings."""
    if miss.response.status == "failed":
        return "failure"
    if run.settings.reads_labels:
        return "reasoning"
    pack, question = run.settings.setup.get("pack"), miss.question.id
    on_labels = {other.verdicts.get(question) for other in runs if other.settings.reads_labels} - {None}
    if pack is None or not on_labels:
        return "unattributed"
    # A system that is made to guess is no witness: it can be right whatever the findings say.
    agents = (other for other in runs if other.settings.setup.get("agent") and other.settings.setup.get("pack") == pack)
    on_findings = any(other.verdicts.get(question) for other in agents)
    return "perception" if any(on_labels) and not on_findings else "reasoning"
