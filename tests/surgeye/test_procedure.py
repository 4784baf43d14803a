"""Labels of a procedure wait until the footage is recognised or named, wherever they go."""

import io
import json

import PIL.Image
import pytest
from typer.testing import CliRunner

from perception.frames import perceive_recording
from perception.manifest import RECOGNISER
from perception.media import Recording
from skills.view import CaseView
from skills.withheld import lexicon_for_model
from surgeye.cli import app
from surgeye.exports import FORMATS
from surgeye.jobs.worker import Worker
from tests.stand_ins import RecognisingPerceiver, scene
from tests.videos import write_video

OTHER, UNSURE, OWN = -2.0, -0.5, 2.0


@pytest.fixture
def perceiver():
    return RecognisingPerceiver(OTHER)


def labels(service, case):
    return {interval.label for interval in service.timeline(case.id).intervals()}


def test_a_few_frames_recognise_a_recording_once(any_service, perceiver, operation):
    perceiver.score = OWN
    for _ in range(2):
        answer = any_service.query_about(operation, 'seen(grasper, at="0:25")')
        assert (answer.value, "assumed" in answer.answer) == (True, False)
    assert perceiver.frames[RECOGNISER] == 8 and perceiver.frames["detection"] < 30
    case = any_service.case(answer.case_id)
    assert (case.procedure, case.recognition.verdict) == (None, "recognised")


def test_the_verdict_comes_from_the_whole_recording(service, perceiver, operation):
    perceiver.score = lambda green: 3 * OWN if green else OTHER  # The first half alone would be refused.
    assert service.analyse(service.add_case(operation).id).recognition.verdict == "recognised"
    assert 8 < perceiver.frames[RECOGNISER] <= 32


@pytest.mark.parametrize(("score", "reason"), [(OTHER, "other than cholecystectomy"), (UNSURE, "not show clearly")])
def test_unrecognised_footage_keeps_only_labels_for_any_procedure(service, perceiver, operation, score, reason):
    perceiver.score = score
    case = service.analyse(service.add_case(operation).id)
    assert labels(service, case) == {"bleeding"}
    assert set(perceiver.frames) == {RECOGNISER, "event"}
    assert service.query(case.id, "seen(bleeding)").value is True
    for query in ("seen(hook)", "phase_at(now)", "count(instruments)", "instruments()", 'unavailable("the phase")'):
        answer = service.query(case.id, query)
        assert (answer.status, reason in answer.answer) == ("unavailable", True), query
    for name in ("report", "json"):
        FORMATS[name].write(service, case.id, file := io.BytesIO())
        assert reason.encode() in file.getvalue() and b"grasper" not in file.getvalue().lower()


def test_the_language_model_can_name_a_withheld_label(service, operation):
    answer = service.ask_about(operation, "Was there a grasper?")
    assert (answer.status, "other than cholecystectomy" in answer.answer) == ("unavailable", True)
    assert "clipping_cutting" in lexicon_for_model(CaseView(service.provider(answer.case_id))).labels["phase"]


def test_a_still_has_a_lower_bar(service, perceiver, tmp_path):
    perceiver.score = UNSURE
    PIL.Image.fromarray(scene(grasper=[(0, 1)])(0)).save(tmp_path / "still.png")
    assert service.query_about(tmp_path / "still.png", "seen(grasper)").value is True


def test_footage_without_a_usable_frame_says_so(service, tmp_path):
    dark = write_video(tmp_path / "dark.mp4", 3, 2, draw=scene(black=[(0, 3)]))
    assert "usable surgical field" in service.query_about(dark, "seen(grasper)").answer


def test_a_named_procedure_is_not_second_guessed(service, perceiver, operation):
    assert service.query_about(operation, "seen(grasper)", procedure="Lap. cholecystectomy").value is True
    perceiver.score = OWN
    assert "is named hysterectomy" in service.query_about(operation, "seen(grasper)", procedure="Hysterectomy").answer
    assert RECOGNISER not in perceiver.frames


def test_naming_and_unnaming_over_http(client, service, operation):
    case = service.analyse(service.add_case(operation).id)
    path = f"/v1/cases/{case.id}"
    assert "other than cholecystectomy" in client.get(f"{path}/timeline").json()["withheld"]
    asked = client.patch(path, json={"procedure": "cholecystecomy"})
    assert (asked.status_code, "mean cholecystectomy?" in asked.json()["detail"]) == (422, True)
    assert client.patch(path, json={}).json()["status"] == "ready"

    named = client.patch(path, json={"procedure": "Cholécystectomie"}).json()
    assert (named["procedure"], named["status"]) == ("cholecystectomy", "queued")
    assert service.add_case(operation, "lap chole").id == case.id
    service.analyse(case.id)
    assert "grasper" in labels(service, case) and client.get(f"{path}/timeline").json()["withheld"] is None

    assert client.patch(path, json={"procedure": None}).json()["procedure"] is None
    assert labels(service, case) == {"bleeding"}


def test_naming_during_the_analysis_changes_its_tasks_at_once(service, perceiver, operation):
    case = service.add_case(operation)
    service.analyse(case.id, lambda share: service.name_procedure(case.id, "cholecystectomy"))
    assert {"grasper", "bleeding", "preparation"} <= labels(service, case)
    assert perceiver.frames == {RECOGNISER: 8, "event": 100, "detection": 100, "phase": 100}


def test_a_worker_recognises_and_takes_a_questions_procedure(make_service, operation):
    api = make_service(jobs=0)
    case = api.add_case(operation)
    with Worker(make_service()):
        assert "other than" in api.query(case.id, "seen(grasper)").answer
        assert api.query(case.id, "seen(grasper)", procedure="cholecystectomy", wait=True).value is True


def test_only_the_procedure_command_rewrites_a_case(service, perceiver, operation, monkeypatch):
    def run(*arguments):
        result = CliRunner().invoke(app, [*arguments, "--json", "--home", str(service.settings.home)])
        return json.loads(result.stdout)

    monkeypatch.setattr("surgeye.service.make_perceiver", lambda settings: perceiver)
    case = service.add_case(operation)
    assert run("query", case.id, "seen(grasper)", "--procedure", "lap chole")["value"] is True
    assert (service.case(case.id).procedure, labels(service, case)) == (None, set())
    assert run("query", case.id, "seen(grasper)")["status"] == "unavailable"
    assert run("procedure", case.id, "lap chole")["procedure"] == "cholecystectomy"
    assert {"grasper", "preparation"} <= labels(service, case)


def test_a_case_from_a_pack_without_a_recogniser_stays_whole_until_a_verdict(service, perceiver, operation):
    manifest = perceiver.manifest
    perceiver.manifest = manifest.model_copy(update={RECOGNISER: None})
    case = service.analyse(service.add_case(operation).id)
    assert "cholecystectomy is assumed" in service.query(case.id, "seen(grasper)").answer
    perceiver.manifest = manifest
    assert "grasper" in labels(service, case)
    assert service.query(case.id, "seen(grasper)").status == "unavailable"
    assert labels(service, case) == {"bleeding"}
    assert perceiver.frames["event"] == 100


@pytest.mark.parametrize("seconds", [2, 20])
def test_frames_say_why_they_lack_labels(perceiver, tmp_path, seconds):
    recording = Recording.open([write_video(tmp_path / "clip.mp4", seconds, 1, draw=scene(grasper=[(0, seconds)]))])
    frame = next(perceive_recording(recording, perceiver, source=""))
    assert (frame.procedure, frame.detection, frame.phase, frame.event) == (None, None, None, [])
    assert "other than cholecystectomy" in frame.withheld
    perceiver.score = OWN
    frame = next(perceive_recording(recording, perceiver, source=""))
    assert (frame.procedure, frame.withheld, frame.detection[0].label) == ("cholecystectomy", None, "grasper")
