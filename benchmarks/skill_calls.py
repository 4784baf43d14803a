"""Times skill calls on a 10-minute and a 10-hour case: `python -m benchmarks.skill_calls`."""

import random
import tempfile
import time
from collections.abc import Iterator
from statistics import median

import numpy as np

from agent.notation import parse
from memory_store.cases import Case
from memory_store.store import Store
from perception import masks
from perception.evidence import Coverage, Evidence, Finding, Label, Shape
from skills.bank import BANK
from skills.provider import StoredEvidence
from skills.view import CaseView

LANES = {
    "detection": ["grasper", "bipolar", "hook", "scissors", "clipper", "irrigator", "specimen_bag"],
    "segmentation": ["liver", "gallbladder"],
    "event": ["clipping", "coagulation"],
    "triplet": ["hook,dissect,gallbladder", "grasper,retract,gallbladder", "grasper,retract,liver"],
}
PHASES = ["preparation", "calot_triangle_dissection", "clipping_cutting", "gallbladder_dissection"]
PLANS = [
    'duration("grasper", "hook", during="calot")',
    'episodes("hook")',
    'instruments(at="5:00")',
    "instruments()",
    "actions()",
    'longest("instrument")',
    "phases()",
    "global_events()",
    "current_state()",
    "summary()",
    'area("liver")',
    'position("hook")',
    'near("hook", "liver")',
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
    evidence.coverage = [Coverage(task, 0, duration) for task in lanes]
    evidence.findings = [Finding("phase", name, n * step, (n + 1) * step) for n, name in enumerate(PHASES)]
    evidence.findings += [
        Finding(t, name, *span) for t in LANES for name in LANES[t] for span in episodes(duration, rng)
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


def timed(case: StoredEvidence, plan: str) -> tuple[float, int]:
    """Milliseconds, and the words in the observation."""
    (call,) = parse(f"plan: {plan}")
    started = time.perf_counter()
    observation = BANK[call.skill](CaseView(case), call.arguments)
    return 1000 * (time.perf_counter() - started), len(observation.statement.split())


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        store = Store(f"sqlite:///{folder}/surgeye.db", folder)
        short, long = make_case(store, 600), make_case(store, 36_000)
        print(f"The first call on the long case, which reads it from SQLite: {timed(long, PLANS[0])[0]:.0f} ms")
        print(f"{'':46}{'10 min':>16}{'10 h':>16}")
        for plan in PLANS:
            runs = [[timed(case, plan) for _ in range(5)] for case in (short, long)]
            print(f"{plan:46}" + "".join(f"{median(ms for ms, _ in run):6.1f} ms {run[0][1]:3} w " for run in runs))


if __name__ == "__main__":
    main()
