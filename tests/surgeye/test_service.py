import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import perception.errors
import surgeye
from perception.errors import BackendError, InputError, NotFoundError, TooLargeError
from perception.remote import RemotePerceiver
from perception.spans import Spans
from surgeye.analysis import ModelError
from surgeye.models import make_perceiver
from surgeye.settings import Settings
from tests.servers import free_port
from tests.stand_ins import MANIFEST, YELLOW, scene, shows
from tests.videos import PATIENT, damage, write_dicom, write_video


def stored_files(service):
    return [path for path in (service.settings.home / "media").rglob("*") if path.is_file()]


def episodes(service, case, label):
    return [(i.start, i.end) for i in service.timeline(case.id).intervals() if i.label == label]


def test_a_second_question_about_a_file_runs_no_perception(any_service, perceiver, operation):
    first = any_service.ask_about(operation, "Was there a grasper?")
    assert (first.value, [(c.start, c.end) for c in first.citations]) == (True, [(20, 30)])
    assert perceiver.frames == {"detection": 100}
    second = any_service.ask_about(operation, "Was there a hook?")
    assert (second.status, second.value, second.case_id) == ("answered", False, first.case_id)
    assert perceiver.frames == {"detection": 100}


def test_questions_and_a_job_add_up_to_one_pass(make_service, perceiver, operation, tmp_path):
    service, fresh = make_service(), make_service(home=tmp_path / "fresh")
    case = service.add_case(operation)
    assert service.ask(case.id, "Was there a grasper at 0:25?").value is True
    assert service.ask(case.id, "Was there any bleeding at 0:40?").value is False
    assert 0 < perceiver.frames["detection"] < 30 and "phase" not in perceiver.frames
    assert service.analyse(case.id).status == "ready"
    assert perceiver.frames == dict.fromkeys(MANIFEST.tasks, 100)
    other = fresh.analyse(fresh.add_case(operation).id)
    assert service.timeline(case.id).intervals() == fresh.timeline(other.id).intervals()


def test_a_missing_hardware_decoder_is_named_and_the_case_survives(make_service, operation):
    service = make_service(hwaccel="nonesuch")
    case = service.add_case(operation)
    with pytest.raises(BackendError, match="hardware decoder 'nonesuch'"):
        service.ask(case.id, "Was there a grasper?")
    assert make_service().ask(case.id, "Was there a grasper?").value is True


def test_simultaneous_requests_share_one_case_and_one_analysis(any_service, perceiver, operation):
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda _: any_service.ask_about(operation, "Was there any bleeding?"), range(6)))
    assert {(answer.value, answer.case_id) for answer in answers} == {(True, any_service.cases()[0].id)}
    assert perceiver.frames == {"event": 100}
    assert len(stored_files(any_service)) == 1


def test_a_renamed_copy_is_its_own_case_but_is_not_analysed_again(any_service, perceiver, operation, tmp_path):
    first = any_service.analyse(any_service.add_case(operation).id)
    (tmp_path / "copy.mp4").write_bytes(operation.read_bytes())
    copy = any_service.analyse(any_service.add_case(tmp_path / "copy.mp4", "Lap Chole").id)
    assert (copy.name, copy.procedure) == ("copy.mp4", "cholecystectomy")
    assert perceiver.frames == dict.fromkeys(MANIFEST.tasks, 100)
    expected = any_service.timeline(first.id).intervals()
    any_service.delete(first.id)
    assert any_service.timeline(copy.id).intervals() == expected


def test_a_failed_model_is_never_a_no_and_a_retry_fills_the_gap(service, perceiver, operation):
    def out_of_memory(images, tasks):
        if "event" in tasks and any(shows(image, YELLOW) for image in images):
            raise MemoryError("no room")

    perceiver.before = out_of_memory
    case = service.add_case(operation)
    with pytest.raises(ModelError, match="event model failed"):
        service.analyse(case.id)
    timeline = service.timeline(case.id)
    assert timeline.spans("event", "failed") == Spans.of(64, 80)
    assert timeline.spans("detection", "seen") == Spans.of(0, 100)
    answer = service.ask(case.id, "Was there any bleeding?")
    assert (answer.status, answer.value) == ("unavailable", None)

    perceiver.before = None
    service.analyse(case.id)
    assert episodes(service, case, "bleeding") == [(70, 80)]
    assert {span.state for span in service.timeline(case.id).coverage()} == {"seen"}
    assert perceiver.frames == dict.fromkeys(MANIFEST.tasks, 100)


def test_a_model_that_always_fails_is_not_tried_on_every_chunk(service, perceiver, operation):
    attempts = []
    perceiver.before = lambda images, tasks: attempts.append(tasks) or 1 / 0
    assert service.ask_about(operation, "Was there any bleeding?").status == "unavailable"
    assert len(attempts) == 3


@pytest.mark.parametrize("fault", ["damaged", "black"])
def test_an_unusable_span_is_unavailable_and_shifts_nothing(service, tmp_path, fault):
    draw = scene(grasper=[(3, 6), (8, 10)], black=[(4, 5)] * (fault == "black"))
    path = write_video(tmp_path / "clip.mp4", 10, draw=draw)
    case = service.add_case(damage(path, 4, 5) if fault == "damaged" else path)
    assert service.ask(case.id, "Was there a grasper at 0:04?").status == "unavailable"
    assert episodes(service, case, "grasper") == [(3, 4), (5, 6), (8, 10)]


def test_a_track_runs_across_parts_and_the_next_video_starts_afresh(service, tmp_path):
    def tracks(case):
        lane = service.timeline(service.analyse(case.id).id).lane("detection", "grasper")
        return [(shape.start, shape.track) for shape in service.store.shapes(lane, lane.present)]

    first = write_video(tmp_path / "a.mp4", 10, draw=scene(grasper=[(8, 10)]))
    second = write_video(tmp_path / "b.mp4", 10, draw=scene(grasper=[(0, 3)]))
    case = service.add_case([first, second])
    assert case.duration == 20
    assert tracks(case) == [(time, 1) for time in range(8, 13)]
    assert tracks(service.add_case(second)) == [(time, 1) for time in range(3)]


def test_a_patients_name_reaches_no_prompt_answer_or_trace(service, chat, tmp_path, caplog):
    caplog.set_level("DEBUG")
    clip = write_video(tmp_path / "a.mp4", 2, draw=scene(grasper=[(0, 2)]))
    answer = service.ask_about(write_dicom(tmp_path / "IM1", video=clip), "Was there a grasper?")
    assert answer.value is True
    assert PATIENT not in repr((chat.requests, service.store.traces.get(answer.trace_id), service.cases(), caplog.text))


def test_a_new_pack_analyses_again_and_the_newest_is_cited(service, perceiver, operation):
    old = service.ask_about(operation, "Was there any bleeding?")
    perceiver.manifest = MANIFEST.model_copy(update={"name": "better"})
    new = service.ask(old.case_id, "Was there any bleeding?")
    assert [answer.citations[0].source.split("@")[0] for answer in (old, new)] == ["pack:paint", "pack:better"]


def test_deleting_a_case_leaves_nothing(any_service, operation):
    answer = any_service.ask_about(operation, "Was there a grasper?")
    any_service.delete(answer.case_id)
    with any_service.store.database.read() as connection:
        for table in ("cases", "sources", "outputs", "findings", "coverage", "shapes", "conversations", "traces"):
            assert connection.exec_driver_sql(f"SELECT count(*) FROM {table}").scalar() == 0
    assert stored_files(any_service) == []
    assert not any(
        b"Was there" in path.read_bytes() for path in any_service.settings.home.glob("*.db*") if path.is_file()
    )
    with pytest.raises(NotFoundError):
        any_service.ask(answer.case_id, "Was there a grasper?")


def test_refusals_leave_no_case(make_service, operation, tmp_path):
    (tmp_path / "notes.mp4").write_text("notes")
    service = make_service()
    with pytest.raises(InputError, match="not a video"):
        service.add_case([operation, tmp_path / "notes.mp4"])
    with pytest.raises(InputError, match="question is empty"):
        service.ask_about(operation, " ")
    with pytest.raises(TooLargeError, match="SURGEYE_MAX_UPLOAD"):
        make_service(max_upload=1000).add_case(operation)
    with pytest.raises(BackendError, match=r"perception server .* unreachable"):
        make_service(perception_url=f"http://127.0.0.1:{free_port()}").ask_about(operation, "Was there a hook?")
    assert service.cases() == stored_files(service) == []


def test_users_catch_one_error_under_either_name(tmp_path, own_settings):
    assert surgeye.SurgEyeError is perception.errors.SurgEyeError
    with surgeye.SurgEye(home=tmp_path) as eye, pytest.raises(surgeye.SurgEyeError):
        eye.case("sample").query("duration(")


def test_an_installation_without_torch_must_be_told_its_role(own_settings, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    url = f"http://127.0.0.1:{free_port()}"
    with pytest.raises(InputError, match="SURGEYE_JOBS=0"):
        make_perceiver(Settings(perception_url=url))
    assert isinstance(make_perceiver(Settings(perception_url=url, jobs=0)), RemotePerceiver)


def test_the_sweep_spares_an_upload_in_progress(service, operation):
    with service.receive() as upload, operation.open("rb") as file:
        upload.add("a.mp4", file)
        sweeper = threading.Thread(target=service.store.uploads.sweep)
        sweeper.start()
        sweeper.join()
        assert upload.finish().duration == 100


def test_settings_come_from_variables_and_name_what_is_wrong(own_settings, monkeypatch):
    monkeypatch.setenv("SURGEYE_API_KEYS", " one, two,")
    monkeypatch.setenv("SURGEYE_MAX_UPLOAD", "2GB")
    monkeypatch.setenv("SURGEYE_PACK", "")
    settings = Settings(api_keys=None)
    assert (settings.api_keys, settings.max_upload, settings.pack) == (["one", "two"], 2 * 10**9, None)
    assert "one" not in repr(settings).replace("None", "")
    with pytest.raises(InputError, match=r"SURGEYE_LLM_URL.*http://"):
        Settings(llm_url="localhost:8000")
    for wrong in (0, -1, "nan", "soon"):
        with pytest.raises(InputError, match="SURGEYE_QUESTION_TIMEOUT"):
            Settings(question_timeout=wrong)
