"""The benchmark runner's memory over a long run: `python -m scripts.runner_memory QUESTIONS [COUNT]`.

The questions are repeated under new ids and put to `text-only` with a scripted model, so no weights are needed.
"""

import json
import resource
import sys
import time
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from agent.engines.base import Reply
from bench.runner import run
from bench.systems.ablations import TextOnly


class AlwaysYes:
    name = "scripted"

    def complete(self, prompt, schema):
        return Reply(text='{"answer": "yes"}')


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main(source, count):
    rows = [row for row in map(json.loads, source.read_text(encoding="utf-8").splitlines()) if row["footage"]]
    with TemporaryDirectory() as folder:
        for size in (count // 10, count):
            questions = Path(folder, f"{size}.jsonl")
            with questions.open("w", encoding="utf-8") as file:
                file.writelines(
                    json.dumps(row | {"id": str(n)}) + "\n" for n, row in enumerate(islice(cycle(rows), size))
                )
            started = time.process_time()
            scores = run(questions, TextOnly(AlwaysYes()), Path(folder, str(size)), name="scripted", concurrency=8)
            asked = sum(score.n for score in (scores.dimensions | scores.sets).values())
            print(f"{asked} questions: peak {peak_megabytes():.0f} MB, {time.process_time() - started:.0f} s of CPU")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 63_000)
