"""Puts a file's questions to one system."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, as_completed, wait
from contextlib import closing, contextmanager
from pathlib import Path
from typing import get_args

from filelock import FileLock, Timeout

from bench.agenda import Agenda
from bench.questions.question import Question, Set
from bench.runs import RunFolder, RunSettings
from bench.scores import Scores, score
from bench.suites import Suite, suite_named
from bench.systems.base import Response, Result, System
from perception.errors import InputError, SurgEyeError


def run(
    questions: Path,
    system: System,
    folder: Path,
    *,
    name: str,
    data: Path | None = None,
    limit: int | None = None,
    sets: Sequence[str] = (),
    concurrency: int = 1,
    progress: Callable[[float], None] = lambda done: None,
) -> Scores:
    """Ask whatever `folder` has no answer to yet, and score the chosen questions.

    By default a limit draws from `main` alone, and a run without one asks every set.
    """
    if unknown := set(sets) - set(get_args(Set)):
        raise InputError(f"There is no set {min(unknown)!r}. There are {', '.join(get_args(Set))}.")
    sets = list(sets or (get_args(Set) if limit is None else ["main"]))
    with closing(Agenda(questions)) as agenda:
        total = agenda.choose(limit, sets, footage_only=not system.reads_labels)
        if data:
            agenda.check_media(data)
        settings = RunSettings(
            system=name,
            setup=system.describe(),
            reads_labels=system.reads_labels,
            suite=agenda.suite,
            questions=agenda.digest,
            split=agenda.split,
            seed=agenda.seed,
            limit=limit,
            sets=sets,
            concurrency=concurrency,
            contaminated=agenda.operations_among(getattr(system, "training_operations", ())),
        )
        with _sole_use(folder):
            stored, suite = RunFolder(folder), suite_named(agenda.suite)
            stored.begin(settings)
            for result in stored.results():
                agenda.tick(result.question.id)
            done = total - agenda.count_open()
            progress(done / max(total, 1))  # The first answer may wait minutes for a whole operation's analysis.
            for line, result in _answers(agenda.open(), system, suite, concurrency):
                stored.add(line, result)
                progress((done := done + 1) / total)
            scores = score(name, lambda: (r for r in stored.results() if agenda.is_chosen(r.question.id)), suite)
            scores.contaminated = settings.contaminated
            (folder / "scores.json").write_text(scores.model_dump_json(indent=2), encoding="utf-8")
    return scores


@contextmanager
def _sole_use(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / "lock", timeout=0):
            yield
    except Timeout:
        raise InputError(f"Another run is writing to {folder}.") from None


def _answers(
    questions: Iterator[tuple[int, Question]], system: System, suite: Suite, concurrency: int
) -> Iterator[tuple[int, Result]]:
    """As they finish. Only `concurrency` questions are read ahead."""
    with ThreadPoolExecutor(concurrency) as pool:
        waiting: set[Future[tuple[int, Result]]] = set()
        for line, question in questions:
            waiting.add(pool.submit(_ask, line, question, system, suite))
            if len(waiting) == concurrency:
                finished, waiting = wait(waiting, return_when=FIRST_COMPLETED)
                yield from (future.result() for future in finished)
        yield from (future.result() for future in as_completed(waiting))


def _ask(line: int, question: Question, system: System, suite: Suite) -> tuple[int, Result]:
    started = time.perf_counter()
    try:
        response = system.ask(question.posed())
    except Exception as error:  # One question's crash must not end a run of days.
        cause = str(error) if isinstance(error, SurgEyeError) else f"{type(error).__name__}: {error}"
        response = Response(status="failed", text=cause)
    seconds = round(time.perf_counter() - started, 3)
    right = response.status != "failed" and suite.grade(question, response)
    return line, Result(question=question, response=response, right=right, seconds=seconds)
