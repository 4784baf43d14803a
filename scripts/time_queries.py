"""Times queries on cases of 10 minutes, 5 hours and 10 hours: `python -m scripts.time_queries`."""

import random
import tempfile
import time
from collections.abc import Iterator
from statistics import median

import numpy as np

from memory_store.cases import Case
from memory_store.store import Store
from perception import masks
from perception.evidence import Coverage, Evidence, Finding, Label, Shape
from perception.spans import Spans
from skills.provider import StoredEvidence
from skills.query import run_query
from skills.view import CaseView

LANES = {
    "detection": ["grasper", "bipolar", "hook", "scissors", "clipper", "irrigator", "specimen_bag"],
    "segmentation": ["liver", "gallbladder"],
    "event": ["clipping", "coagulation"],
    "triplet": ["hook,dissect,gallbladder", "grasper,retract,gallbladder", "grasper,retract,liver"],
}
PHASES = ["preparation", "calot_triangle_dissection", "clipping_cutting", "gallbladder_dissection"]
DURATIONS = {"10 min": 600, "5 h": 18_000, "10 h": 36_000}
"""The last two show whether time grows faster than the recording does."""
QUERIES = [
    "duration(grasper & hook, during=calot)",
    "episodes(hook)",
    "duration(episode(hook, -1))",
    "duration(longest_episode(gaps(hook)))",
    "percent(hook, of=~grasper)",
    "duration(at_least(3, instruments))",
    'which(instruments, at="5:00")',
    "which(instruments)",
    "actions_of()",
    "most_often(instruments)",
    "sequence(instruments)",
    "next_phase(calot)",
    "global_events()",
    "current_state()",
    "summary()",
    "area(liver)",
    "in_frame(instruments)",
    "position(hook)",
    "leftmost([hook, liver])",
    "seen(near(hook, liver))",
]


def episodes(duration: int, rng: random.Random) -> Iterator[tuple[int, int]]:
    """On for 20 s and off for 40 s, on average."""
    start = 0
    while (start := start + rng.randint(1, 79)) < duration:
        end = min(start + rng.randint(1, 39), duration)
        yield start, end
        start = end


def make_case(store: Store, duration: int) -> StoredEvidence:
    rng, step = random.Random(0), duration / len(PHASES)
    lanes = LANES | {"phase": PHASES}
    evidence = Evidence({task: [*map(Label, names)] for task, names in lanes.items()})
    unusable = Spans((start, start + 3) for start in range(100, duration, 200))
    seen = Spans.of(0, duration) - unusable
    evidence.coverage = [Coverage(task, *span) for task in lanes for span in seen]
    evidence.coverage += [Coverage(task, *span, "unusable") for task in lanes for span in unusable]
    evidence.findings = [Finding("phase", name, n * step, (n + 1) * step) for n, name in enumerate(PHASES)]
    evidence.findings += [
        Finding(t, name, *span) for t in LANES for name in LANES[t] for span in Spans(episodes(duration, rng)) & seen
    ]
    mask = masks.encode(np.tri(126, 224, dtype=bool))
    for found in evidence.findings:
        if found.label in ("hook", "liver"):
            outline = {"mask": mask, "area": 0.3} if found.label == "liver" else {}
            seconds = range(int(found.start), int(found.end))
            evidence.shapes += [
                Shape(found.task, found.label, t, t + 1, (0.2, 0.2, 0.5, 0.5), **outline) for t in seconds
            ]
    return StoredEvidence(store, store.add_case(Case(name="case", duration=duration), "import", "made-up", evidence).id)


def timed(case: StoredEvidence, query: str) -> tuple[float, int]:
    """Milliseconds, and the words in the answer."""
    started = time.perf_counter()
    outcome = run_query(CaseView(case), query)
    return 1000 * (time.perf_counter() - started), len(outcome.text.split())


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        store = Store(f"sqlite:///{folder}/surgeye.db", folder)
        cases = [make_case(store, duration) for duration in DURATIONS.values()]
        timed(cases[0], QUERIES[0])  # Loads the operators.
        print(
            f"The first query on the longest case, which reads it from SQLite: {timed(cases[-1], QUERIES[0])[0]:.0f} ms"
        )
        print(f"It has {len(store.timeline(cases[-1].case_id).intervals()):,} episodes.")
        print(f"{'':40}" + "".join(f"{name:>17}" for name in DURATIONS))
        for query in QUERIES:
            runs = [[timed(case, query) for _ in range(5)] for case in cases]
            print(f"{query:40}" + "".join(f"{median(ms for ms, _ in run):8.1f} ms {run[0][1]:3} w" for run in runs))
        store.close()


if __name__ == "__main__":
    main()
