"""What holds after any sequence of edits, undos and imports, by one reviewer or several at once."""

import csv
import io
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import pairwise
from threading import Barrier
from zipfile import ZipFile

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from memory_store.corrections import Corrections
from memory_store.statements import SLIVER
from perception.errors import InputError
from perception.spans import Spans, clock
from surgeye.exports import FORMATS
from surgeye.exports.lanes import name, task_views
from tests.cases import add_case, evidence_of

ACTION = "hook,dissect,gallbladder"
LANES = {
    "phase": {"alpha": [(0, 10)], "beta": [(10, 20.2)], "gamma": [(22, 30)], "delta": [(30, 40)]},
    "detection": {"hook": [(5, 15), (25, 35)], "scissors": [(16, 18)]},
    "triplet": {ACTION: [(5, 15)]},
}
UNSURE = [("phase", "beta", 20.2, 22, 0.4), ("phase", "gamma", 20.2, 22, 0.6), ("detection", "scissors", 30, 33)]
LABELS = [(task, label) for task in LANES for label in LANES[task]] + [("phase", "own"), ("event", "smoke")]

times = st.integers(0, 40) | st.integers(0, 400).map(lambda tenths: tenths / 10)
spans = st.tuples(times, times).map(sorted)
labels = st.sampled_from(LABELS)
picks = st.integers(0, 99)


def episodes(timeline):
    return [(each.task, each.label, each.start, each.end) for each in timeline.intervals()]


def bands(timeline):
    return {key: timeline.lane(*key).bands for key in LABELS}


def at_once(*tasks):
    """The outcomes of those that were not refused."""
    barrier = Barrier(len(tasks))

    def attempt(task):
        barrier.wait()
        with suppress(InputError):
            return task()

    with ThreadPoolExecutor(len(tasks)) as threads:
        return [outcome for outcome in threads.map(attempt, tasks) if outcome]


class Moving(RuleBasedStateMachine):
    """Boundaries are moved, and any correction is undone."""

    def __init__(self, service):
        super().__init__()
        self.service, self.case = service, add_case(service.store, LANES, 40, kind="pack", unsure=UNSURE).case_id
        self.corrections = Corrections(service.store, self.case)

    @property
    def timeline(self):
        return self.service.timeline(self.case)

    def pick(self, number, task=None):
        found = [each for each in episodes(self.timeline) if task in (None, each[0])] or [("phase", "alpha", 0, 1)]
        return found[number % len(found)]

    def edit(self, make, *arguments):
        """It is refused and changes nothing, or is one correction that one undo takes back."""
        before = bands(self.timeline)
        try:
            made = make(*arguments)
        except InputError:
            assert bands(self.timeline) == before
            return
        after = bands(self.timeline)
        self.corrections.undo(made.id)
        assert bands(self.timeline) == before
        make(*arguments)
        assert bands(self.timeline) == after

    @rule(number=picks, to=times)
    def move(self, number, to):
        self.edit(self.corrections.move_boundary, self.pick(number, "phase")[2] or 10, to or 1)

    @rule(number=picks, one=times, other=times)
    def move_twice_at_once(self, number, one, other):
        at = self.pick(number, "phase")[2] or 10
        at_once(*(lambda to=to: self.corrections.move_boundary(at, to or 1) for to in (one, other)))

    @precondition(lambda self: self.timeline.sources[0].kind == "correction")
    @rule(number=picks)
    def undo(self, number):
        made = self.corrections.list()
        self.corrections.undo(made[number % len(made)].id)

    @invariant()
    def one_phase_at_a_time_and_no_sliver(self):
        phases = [each for each in episodes(self.timeline) if each[0] == "phase"]
        assert all(one[3] <= other[2] for one, other in pairwise(phases))
        tracks = [phases, *([e for e in episodes(self.timeline) if e[:2] == key] for key in LABELS if key[1] != ACTION)]
        for track in tracks:
            edges = sorted({time for each in track for time in each[2:]})
            assert all(later - earlier > SLIVER - 1e-3 for earlier, later in pairwise(edges)), track


class OnlyMoving(Moving):
    @invariant()
    def no_phase_comes_twice_or_out_of_order(self):
        order = [label for task, label, *_ in episodes(self.timeline) if task == "phase"]
        assert order == [label for label in LANES["phase"] if label in order]


class Editing(Moving):
    @rule(kind=st.sampled_from(["add", "merge", "reject", "confirm", "review"]), key=labels, span=spans)
    def state(self, kind, key, span):
        self.edit(getattr(self.corrections, kind), *key, *span)

    @rule(number=picks, span=spans)
    def resize(self, number, span):
        self.edit(self.corrections.resize, *self.pick(number), span)

    @rule(number=picks, start=times, to=labels)
    def split(self, number, start, to):
        task, label, _, end = self.pick(number, to[0])
        self.edit(self.corrections.relabel, task, label, start, end, to[1])

    @rule(span=spans)
    def review(self, span):
        before = episodes(self.timeline)
        self.edit(self.corrections.review, None, None, *span)
        assert episodes(self.timeline) == before

    @rule(one=labels, other=labels, first=spans, second=spans)
    def add_at_once(self, one, other, first, second):
        at_once(lambda: self.corrections.add(*one, *first), lambda: self.corrections.add(*other, *second))

    @precondition(lambda self: len(self.timeline.sources) == 1)
    @rule()
    def import_a_phase(self):
        layer = evidence_of({"phase": {"theirs": [(7, 27)]}}, [(7, 27)])
        self.service.store.sources.add(self.case, "import", "theirs", layer)

    def export(self, format):
        FORMATS[format].write(self.service, self.case, file := io.BytesIO())
        return file.getvalue()

    def teardown(self):
        """The timeline, the page's lanes, answers and every export agree on each episode."""
        expected = episodes(self.timeline)
        views = [(task.task, lane) for task in task_views(self.timeline) for lane in task.lanes]
        assert {(task, lane.label, *run[:2]) for task, lane in views for run in lane.episodes} == set(expected)
        assert [
            (r["task"], r["label"], float(r["start"]), float(r["end"])) for r in rows(self.export("csv"))
        ] == expected
        assert [(*each.values(),)[:4] for each in json.loads(self.export("json"))["intervals"]] == expected
        if phases := [each for each in expected if each[0] == "phase"]:
            cues = [cue.split("\n")[1:] for cue in self.export("vtt").decode().strip().split("\n\n")[1:-1]]
            chapters = [(title, float(t[6:12]), float(t[23:])) for t, title in cues if not title.startswith("Unsure")]
            assert chapters == [(name(label), start, end) for _, label, start, end in phases]
        report = self.export("report").decode()
        for task, label in {each[:2] for each in expected}:
            own = [each for each in expected if each[:2] == (task, label)]
            assert f'aria-label="{clock(own[0][2])} to {clock(own[0][3])}' in report.split(f"<td>{name(label)}")[1]
            query = f"seen(action({label}))" if task == "triplet" else f"seen({label})"
            cited = self.service.evaluate(self.case, query, None).citations
            assert [(each.task, each.label, each.start, each.end) for each in cited] == own
        if self.timeline.sources[0].kind == "correction":
            for row in rows(ZipFile(io.BytesIO(self.export("corrections"))).read(f"{self.case}.csv")):
                taught, lane = (
                    Spans.of(float(row["start"]), float(row["end"])),
                    self.timeline.lane(row["task"], row["label"]),
                )
                assert not taught - (lane.present if row["present"] == "1" else lane.seen - lane.present)


def rows(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


@pytest.mark.parametrize("machine", [OnlyMoving, Editing])
def test_any_sequence(service, machine):
    run_state_machine_as_test(lambda: machine(service), settings=settings(max_examples=6, stateful_step_count=15))


def test_of_many_moves_of_one_boundary_at_once_one_is_made(any_service):
    corrections = Corrections(any_service.store, add_case(any_service.store, LANES, 40).case_id)
    made = at_once(*(lambda to=to: corrections.move_boundary(10, to) for to in (2, 4, 6, 8, 12, 14, 16, 18)))
    assert len(made) == 1 and corrections.list() == made
