"""Queries across cases."""

from itertools import pairwise
from pathlib import Path

import pytest

from memory_store.corrections import Corrections
from memory_store.imports import import_labels
from memory_store.sample import SAMPLE_ID, add_sample_case
from perception.datasets import read_case
from skills.across.query import run_across
from skills.check import check
from skills.errors import QueryError
from skills.library import Library
from skills.provider import StoredEvidence
from skills.reference import table
from skills.registry import operators_across
from tests.cases import add_case, evidence_of, open_store, run

ROOT = Path(__file__).parents[2]
CALOT = "calot_triangle_dissection"


def add_operation(store, name, calot, *, start=60, bipolar=(), length=1000, details=None, **options):
    """Preparation until `start`, and then `calot` seconds of Calot's dissection."""
    edges = [0, start, start + calot, min(start + calot + 100, length), length]
    phases = dict(
        zip(["preparation", CALOT, "clipping_cutting", "gallbladder_dissection"], pairwise(edges), strict=True)
    )
    lanes = {"phase": {label: [span] * (span[0] < span[1]) for label, span in phases.items()}}
    if bipolar is not None:
        lanes["detection"] = {"bipolar": bipolar}
    case = add_case(store, lanes, length, **options)
    store.cases.describe({case.case_id: details or {}}, name)
    return case


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    store = open_store(tmp_path_factory.mktemp("library"))
    add_sample_case(store)
    fellow, resident = {"surgeon": "Senior Fellow", "grade": 4}, {"Surgeon": "Resident", "grade": "2"}
    add_operation(
        store,
        "a",
        100,
        bipolar=[(70, 80), (900, 910)],
        details=fellow | {"date": "2024-02-28", "tags": "acute, teaching"},
    )
    add_operation(store, "b", 200, start=0, details=fellow | {"date": "2024-03-01"})
    add_operation(store, "c", 600, start=100, bipolar=None, details=resident | {"date": "2023-12-31"})
    add_operation(store, "d", 300, kind="pack", unsure=[("detection", "bipolar", 90, 95)], details=resident)
    add_operation(store, "clip", 32, start=0, length=32, bipolar=[(5, 9)])
    yield Library(store)
    store.close()


@pytest.mark.parametrize(
    ("query", "value"),
    [
        ("cases(seen(bipolar, during=calot))", ["a", "clip"]),
        ("seen(bipolar)", ["a", "clip"]),
        ("cases(never(bipolar))", ["b"]),
        ('cases(duration(calot) < "4 min")', ["a", "b"]),
        ('cases(duration(video) < "1 min")', ["clip"]),
        ("cases(duration(calot) > median(duration(calot)))", ["c", "d"]),
        ("count_cases()", 5),
        ("median(duration(calot))", 250),
        ("median(duration(preparation))", 60),
        ("minimum(duration(preparation))", 60),
        ("average(duration(bipolar), where=case.grade > 3)", 10),
        ("total(duration(calot))", 1232),
        ("average(case.grade)", 3),
        ('median(duration(calot), where=case.name == "clip")', 32),
        ("lowest(duration(calot))", "a"),
        ("highest(duration(calot), n=2)", ["c", "d"]),
        ("highest(duration(calot), rank=2)", "d"),
        ("highest(duration(video))", ["a", "b", "c", "d"]),
        ("highest(median(duration(calot), by=case.surgeon))", "Resident"),
        ('cases(case.surgeon == "fellow")', ["a", "b"]),
        ('cases(case.date > "2024-02")', ["b"]),
        ('cases(case.date == "2024" and "teaching" in case.tags)', ["a"]),
        ('cases(case.tags != "acute")', ["b", "c", "d", "clip"]),
        ('count_cases(case.procedure == "lap chole")', 5),
        ("any_case(seen(bipolar))", True),
        ("every_case(seen(bipolar))", False),
        ('every_case(duration(video) > "10 s")', True),
        ("median(duration(calot), where=case.grade > 3) < median(duration(calot), where=case.grade <= 3)", True),
    ],
)
def test_values(library, query, value):
    outcome = run_across(library, query)
    assert outcome.value == value, outcome.text
    assert run_across(library, outcome.query) == outcome


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        (
            'cases(seen(bipolar, during=between("1:30", "2:00")), where=case.grade == 2)',
            "cannot tell in c and d. Left out for lack of that detail: clip.",
        ),
        ('every_case(never(bipolar), where=case.name != "a" and case.name != "clip")', "cannot tell in c and d"),
        ('cases(case.surgeon == "Registrar")', "No case has the surgeon \u201cRegistrar\u201d"),
        ("count_cases(by=case.hospital)", "No case has the detail \u201chospital\u201d"),
        ("cases(seen(drain))", "no label for \u201cdrain\u201d"),
        ('median(duration(preparation), where=case.name == "b")', "did not occur"),
    ],
)
def test_what_cannot_be_told_is_never_a_no_or_a_zero(library, query, reason):
    outcome = run_across(library, query)
    assert (outcome.status, reason in outcome.text) == ("unavailable", True), outcome.text


def test_cases_that_cannot_tell_are_listed_apart_and_widen_a_count(library):
    outcome = run_across(library, "count_cases(seen(bipolar))")
    assert (outcome.value, outcome.bounds) == (2, (2, 4))
    rows = [(row.name, row.status, row.value, row.at) for row in outcome.table]
    assert rows == [
        ("a", "answered", True, 70),
        ("b", "answered", False, None),
        ("c", "unavailable", None, None),
        ("d", "unavailable", None, 90),
        ("clip", "answered", True, 5),
    ]
    ids = {row.name: row.case_id for row in outcome.table}
    cited = [(each.case_id, each.start, each.end, each.source) for each in outcome.citations]
    assert cited == [(ids["a"], 70, 80, "import:labels"), (ids["clip"], 5, 9, "import:labels")]


def test_a_skipped_phase_and_a_clip_are_shown_as_such(library):
    outcome = run_across(library, "average(duration(preparation))")
    assert [row.status for row in outcome.table] == ["answered", "absent", "answered", "answered", "left_out"]
    assert "did not occur in b" in outcome.text and "no whole operation: clip" in outcome.text


def test_groups(library):
    outcome = run_across(library, "median(duration(calot), by=case.surgeon)")
    assert [(g.name, g.cases, g.value) for g in outcome.groups] == [("Resident", 2, 450), ("Senior Fellow", 2, 150)]
    assert [g.name for g in run_across(library, "count_cases(by=case.tags)").groups] == ["acute", "teaching"]


def test_a_user_can_add_a_clip_to_comparisons(store):
    add_operation(store, "a", 100), add_operation(store, "clip", 32, start=0, length=32, details={"whole": "yes"})
    assert run_across(Library(store), "median(duration(calot))").value == 66


def test_rivals_whose_bounds_overlap_have_no_winner(store):
    add_operation(store, "a", 100, bipolar=[(0, 50)])
    add_operation(store, "b", 100, bipolar=[(0, 10)], kind="pack", unsure=[("detection", "bipolar", 500, 600, 0.2)])
    assert "too close to call" in run_across(Library(store), "highest(duration(bipolar))").text
    assert run_across(Library(store), "maximum(duration(bipolar))").status == "unavailable"


def test_no_similar_label_stands_in_for_one_that_a_case_lacks(store):
    add_operation(store, "phases only", 100)
    add_case(store, {"event": {"clipping": [(5, 9)]}})
    assert [row.value for row in run_across(Library(store), "duration(clipping)").table] == [None, 4]


def test_answers_follow_every_change_of_the_evidence(store, monkeypatch):
    def total():
        return run_across(Library(store), "total(duration(bipolar))").value

    case = add_operation(store, "a", 100, bipolar=[(70, 80), (90, 95)], kind="pack")
    assert total() == 15
    corrections = Corrections(store, case.case_id)
    rejection = corrections.reject("detection", "bipolar", 70, 80)
    assert total() == 5
    corrections.undo(rejection.id)
    assert total() == 15
    pack = store.sources.of(case.case_id)[0]
    store.sources.replace(pack, "detection", evidence_of({"detection": {"bipolar": [(0, 7)]}}, [(0, 1000)]))
    assert total() == 7
    store.sources.add(case.case_id, "import", "labels", evidence_of({"detection": {"bipolar": [(0, 3)]}}, [(0, 1000)]))
    assert total() == 3
    monkeypatch.setattr(store.digests, "_timeline", None)  # What has not changed is not read again.
    assert total() == 3


@pytest.mark.parametrize(
    "query",
    ["duration(hook, during=calot)", "episodes(clipping)", "start(grasper)", "idle_time()", "time_out_of_body()"],
)
def test_a_digest_gives_what_the_case_itself_does(library, query):
    with_sample = Library(library.store, with_sample=True)
    member = next(each for each in with_sample.members if each.id == SAMPLE_ID)
    found = with_sample.cell(member, check(query, with_sample.lexicon)).result
    own = run(StoredEvidence(library.store, SAMPLE_ID), query)
    assert (found and (found.low, found.high)) == (own.bounds and pytest.approx(own.bounds, abs=0.01))


def test_inside_one_case_it_says_where_to_ask(store):
    for query in ("count_cases(seen(hook))", 'case.surgeon == "Fellow"'):
        outcome = run(add_case(store), query)
        assert (outcome.status, "surgeye ask all" in outcome.text) == ("unavailable", True)


def test_every_example_is_well_typed_worded_and_in_the_docs(library):
    for example in {each.example for group in operators_across().values() for each in group}:
        outcome = run_across(library, example)
        assert outcome.status != "unclear" and "{" not in outcome.text + outcome.reading, example
    with pytest.raises(QueryError):
        run_across(library, "total(start(bipolar))")
    assert table(across=True) in (ROOT / "docs" / "library.md").read_text(encoding="utf-8")


def test_real_operations(store, data):
    for number in (1, 2, 3, *range(5, 14)):
        import_labels(store, "cholec80", read_case("cholec80", data / "cholec80", f"video{number:02}"))
    library = Library(store)

    def numbers(query):
        return [int(name[-2:]) for name in run_across(library, query).value]

    assert numbers("cases(seen(bipolar, during=calot))") == [1, 3, 6, 9, 11]
    assert numbers('cases(duration(clipping_cutting) > "3 min")') == [1, 2, 5, 7, 9, 11]
    assert run_across(library, "count_cases(seen(bipolar))").value == 12
