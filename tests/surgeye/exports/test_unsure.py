"""No program or reader may take what is unsure for a finding, or for an absence."""

import csv
import io
import json
from zipfile import ZipFile

import numpy as np
import pytest

from memory_store.corrections import Corrections
from perception.datasets import DataFolder
from perception.errors import InputError
from surgeye import SurgEye
from surgeye.exports.overlay import Overlay
from tests.labelled import PHASES, add_unsure, unsure_evidence

CUT = "scissors,cut,cystic_duct"


@pytest.fixture
def case(service):
    return add_unsure(service.store)


@pytest.fixture
def export(client, case):
    def content(format, case=case):
        reply = client.get(f"/v1/cases/{case.id}/export/{format}")
        assert reply.status_code == 200, reply.text
        return reply.content

    return content


def rows(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def test_the_timeline_lists_unsure_spans_apart(service, client, case, export):
    timeline = client.get(f"/v1/cases/{case.id}/timeline").json()
    assert {(each["label"], each["unsure"]) for each in timeline["intervals"]} == {
        (label, False) for label in (*PHASES, "hook")
    }
    assert len(timeline["unsure"]) == 9 and all(each["unsure"] for each in timeline["unsure"])
    assert json.loads(export("json")).items() >= timeline.items()
    with SurgEye(home=service.settings.home) as eye:
        assert (len(eye.case(case.id).timeline()), len(eye.case(case.id).unsure())) == (4, 9)


def test_unsure_spans_have_their_own_csv_which_no_dataset_reads_as_labels(export, tmp_path):
    assert {row["label"] for row in rows(export("csv"))} == {*PHASES, "hook"}
    last = rows(export("unsure"))[-1]
    assert (last["candidate"], float(last["start"]), float(last["score"])) == (CUT, 72, 0.4)
    (tmp_path / "data" / "mine").mkdir(parents=True)
    (tmp_path / "data" / "mine" / "unsure.csv").write_bytes(export("unsure"))
    with pytest.raises(InputError, match="no column for label"):
        DataFolder(tmp_path / "data")["mine"].videos()


def test_an_unsure_boundary_is_a_chapter_of_its_own(export):
    cue = export("vtt").decode().split("\n\n")[2]
    assert cue == "2\n00:00:20.000 --> 00:00:30.000\nUnsure: preparation or clipping and cutting"


def test_coco_neither_annotates_nor_rules_out_what_is_unsure_until_it_is_confirmed(service, case, export, tmp_path):
    def read_back():
        (tmp_path / "data" / "mine").mkdir(parents=True, exist_ok=True)
        (tmp_path / "data" / "mine" / "coco.json").write_bytes(export("coco"))
        samples = DataFolder(tmp_path / "data")["mine"].samples(case.id)
        return {sample.time: sample.labels["detection"] for sample in samples}

    labels = read_back()
    assert set(labels) == set(range(10, 30))
    assert (labels[27]["scissors"], labels[28]) == (False, {"hook": True, "clipper": False})
    Corrections(service.store, case.id).confirm("detection", "scissors", 28, 29)
    assert read_back()[28]["scissors"] is True


def test_training_learns_only_what_a_reviewer_settled(service, operation, export, tmp_path):
    case = service.add_case(operation, "cholecystectomy")
    service.store.sources.add(case.id, "pack", "doubting", unsure_evidence())
    corrections = Corrections(service.store, case.id)
    corrections.confirm("triplet", CUT, 72, 73)
    corrections.reject("detection", "hook", 50, 51)
    corrections.reject("phase", PHASES[0], 28, 29)
    ZipFile(io.BytesIO(export("corrections", case))).extractall(tmp_path / "data" / "corrections")
    samples = DataFolder(tmp_path / "data")["corrections"].samples(case.id)
    assert {sample.time: sample.labels for sample in samples} == {
        28: {"phase": {PHASES[0]: False}},
        50: {"detection": {"hook": False}},
        72: {"detection": {"scissors": True}, "triplet": {CUT: True}},
    }
    assert all(sample.boxes is None for sample in samples), "an empty list of boxes would teach that there are none"


def test_the_report_states_only_the_figures_that_a_query_would(service, case, export):
    page = export("report").decode()
    assert service.query(case.id, "duration(hook)").status == "unavailable"
    assert "<td><i>unsure</i><small>20 s\N{EN DASH}27 s</small>" in page
    stated = service.query(case.id, "duration(gallbladder_dissection)")
    assert f"<td>{stated.value} s<small>38 s\N{EN DASH}40 s</small>" in page
    unsure, absent = (page.split(lead)[1].split("</p>")[0] for lead in ("nor ruled out:", "Absent:"))
    assert "scissors" in unsure and "clipper" not in unsure and absent == "</b> clipper."


def test_the_cohorts_durations_are_the_answers_to_queries(service, client, case):
    [entry] = client.get("/v1/cohort").json()
    assert entry["phases"]["rivals"] == [[20, 30, [*PHASES[:2]]], [60, 62, [*PHASES[1:]]]]
    for phase in PHASES:
        answer = service.query(case.id, f"duration({phase})")
        assert entry["durations"][phase] == {"value": answer.value, "bounds": [*answer.bounds]}
    assert entry["durations"][PHASES[0]] == {"value": None, "bounds": [20, 30]}


def test_a_clip_dashes_an_unsure_box(service, case):
    drawn = Overlay(service.store, service.timeline(case.id)).draw(28, np.zeros((200, 400, 3), np.uint8)).any(axis=2)
    hook, scissors = drawn[70:118, 39:43].any(axis=1), drawn[70:118, 239:243].any(axis=1)
    assert hook.all() and 0.3 < scissors.mean() < 0.7
