"""The questions of a run. They wait in a temporary database on disk, so that memory does not grow with the file."""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from bench.jsonl import read_lines
from bench.questions.question import Question
from bench.suites import SUITES
from perception.datasets.splits import operation_key
from perception.errors import InputError


class Agenda:
    """Reads and checks the whole file when it is made."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._database = sqlite3.connect("")
        self._database.execute("PRAGMA cache_size = -1024")
        self._database.execute(
            "CREATE TABLE questions (id TEXT PRIMARY KEY, line, dataset, video, frame, media, part, dimension, footage,"
            " operation, lot, json, chosen DEFAULT 0, done DEFAULT 0)"
        )
        first = None
        for line, question in read_lines(path, Question):
            first = first or question
            self._add(line, question, first.suite)
        if first is None:
            raise InputError(f"{path} has no questions.")
        self.suite, self.split, self.seed = first.suite, first.split, first.seed
        with path.open("rb") as file:
            self.digest = hashlib.file_digest(file, "sha256").hexdigest()

    def choose(self, limit: int | None, sets: Sequence[str], footage_only: bool) -> int:
        """With a limit, that many for each dimension of `main` and for each other set, always with footage.

        The draw depends on the ids alone, so every system gets the same, and a larger limit includes a smaller one.
        """
        chosen = self._database.execute(
            f"""UPDATE questions SET chosen = 1 WHERE id IN (
                SELECT id FROM (
                    SELECT id, row_number() OVER (PARTITION BY iif(part = 'main', dimension, part) ORDER BY lot) AS n
                    FROM questions WHERE footage >= ? AND part IN ({", ".join("?" * len(sets))})
                ) WHERE n <= coalesce(?, n))""",
            (footage_only or limit is not None, *sets, limit),
        ).rowcount
        if not chosen:
            raise InputError(f"{self.path} has no questions with footage in {' or '.join(sets)}.")
        return chosen

    def check_media(self, data: Path) -> None:
        query = "SELECT media, min(line) FROM questions WHERE chosen AND media NOTNULL GROUP BY media"
        for media, line in self._database.execute(query):
            if not (data / media).is_file():
                raise InputError(f"{self.path}, line {line}: {data} has no file {media}.")

    def operations_among(self, others: Iterable[str]) -> list[str]:
        """The chosen questions' operations that are also in `others`, under whatever name."""
        keys = set(map(operation_key, others))
        query = "SELECT DISTINCT operation FROM questions WHERE chosen AND operation NOTNULL ORDER BY operation"
        return [operation for (operation,) in self._database.execute(query) if operation_key(operation) in keys]

    def tick(self, question_id: str) -> None:
        self._database.execute("UPDATE questions SET done = 1 WHERE id = ?", (question_id,))

    def is_chosen(self, question_id: str) -> bool:
        return bool(
            self._database.execute("SELECT 1 FROM questions WHERE id = ? AND chosen", (question_id,)).fetchone()
        )

    def count_open(self) -> int:
        return self._database.execute("SELECT count(*) FROM questions WHERE chosen AND NOT done").fetchone()[0]

    def open(self) -> Iterator[tuple[int, Question]]:
        """Sample by sample, with their line numbers."""
        query = "SELECT line, json FROM questions WHERE chosen AND NOT done ORDER BY dataset, video, frame, line"
        for line, text in self._database.execute(query):
            yield line, Question.model_validate_json(text)

    def close(self) -> None:
        self._database.close()

    def _add(self, line: int, question: Question, suite: str) -> None:
        if question.suite != suite or suite not in SUITES:
            problem = f"a file holds one suite, {' or '.join(SUITES)}"
            raise InputError(f"{self.path}, line {line}: suite: {problem}.")
        lot = hashlib.sha256(question.id.encode()).hexdigest()[:16]
        row = (question.id, line, *question.sample, question.media, question.set, question.dimension, question.footage)
        try:
            self._database.execute(
                "INSERT INTO questions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0, 0)",
                (*row, question.operation, lot, question.model_dump_json()),
            )
        except sqlite3.IntegrityError:
            raise InputError(f"{self.path}, line {line}: id: {question.id!r} is used twice.") from None
