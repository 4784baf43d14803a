import errno
import json
import logging
import os

import pytest
from fastapi.testclient import TestClient
from PIL import Image

from surgeye.api.app import create_app
from surgeye.api.common import Slots
from surgeye.api.rest import chat as chat_routes
from surgeye.logs import Formatter
from tests.servers import free_port
from tests.stand_ins import scene
from tests.videos import write_video


def connect(service):
    return TestClient(create_app(service), base_url="http://127.0.0.1")


def upload(client, *paths, route="/v1/cases", **fields):
    return client.post(route, files=[("file", (path.name, path.read_bytes())) for path in paths], data=fields)


def holds_nothing(service):
    return not service.cases() and not any((service.settings.home / "media").rglob("*"))


def test_now_is_a_number_in_json_and_text_in_a_form(client, operation):
    question = {"question": "Was there any bleeding?"}
    answer = client.post("/v1/chat", data=question | {"at": "99"}, files={"file": operation.read_bytes()}).json()
    assert answer["status"] == "answered"
    assert client.post("/v1/chat", json=question | {"case_id": answer["case_id"], "at": False}).status_code == 422


def test_a_case_from_upload_to_deletion(client, operation):
    case = upload(client, operation, operation, procedure="Lap chole").json()
    expected = {"name": "operation.mp4", "procedure": "cholecystectomy", "status": "queued", "duration": 200}
    assert case.items() >= (expected | {"progress": 0, "error": None}).items()
    assert client.get("/v1/cases").json() == [case] == [client.get(f"/v1/cases/{case['id']}").json()]

    answer = client.post(
        "/v1/chat", json={"case_id": case["id"], "question": "Was there any bleeding?", "at": 99}
    ).json()
    assert (answer["status"], answer["value"]) == ("answered", True)
    assert answer["citations"][0] in client.get(f"/v1/cases/{case['id']}/timeline").json()["intervals"]
    trace = client.get(f"/v1/traces/{answer['trace_id']}").json()
    assert [step["served"] for step in trace["steps"] if "served" in step] == ["perception"]
    assert [item["id"] for item in client.get("/v1/traces", params={"status": "answered"}).json()] == [trace["id"]]

    assert client.post(f"/v1/cases/{case['id']}/cancel").json()["status"] == "failed"
    assert client.post(f"/v1/cases/{case['id']}/retry").json()["status"] == "queued"
    assert client.delete(f"/v1/cases/{case['id']}").status_code == 200
    for path in (f"/v1/cases/{case['id']}", f"/v1/cases/{case['id']}/timeline", f"/v1/traces/{trace['id']}"):
        assert client.get(path).status_code == 404


def test_a_question_can_bring_its_own_file(client, operation):
    answer = upload(client, operation, route="/v1/chat", question="When was there first a grasper?", at="").json()
    assert (answer["value"], answer["unit"]) == (20, "seconds")
    assert [case["id"] for case in client.get("/v1/cases").json()] == [answer["case_id"]]


@pytest.mark.parametrize(
    ("name", "shown"),
    [("../../up.mp4", "up.mp4"), ("C:\\scans\\手術 <b>;1.MP4", "手術 <b>;1.MP4"), ("x" * 999, "x" * 255)],
)
def test_a_file_name_is_only_ever_text(client, service, operation, name, shown):
    case = client.post("/v1/cases", files={"file": (name, operation.read_bytes())}).json()
    assert case["name"] == shown
    assert [path.name for path in (service.settings.home / "media" / case["id"]).iterdir()] == ["part-0"]


def test_a_file_name_in_another_encoding_is_no_reason_to_refuse(client, operation):
    head = b'--b\r\nContent-Disposition: form-data; name=file; filename="op\xe9ration.mp4"\r\n\r\n'
    content = head + operation.read_bytes() + b"\r\n--b--\r\n"
    response = client.post("/v1/cases", content=content, headers={"Content-Type": "multipart/form-data; boundary=b"})
    assert response.json()["name"] == "op\N{REPLACEMENT CHARACTER}ration.mp4"


@pytest.mark.parametrize("route", ["/v1/cases", "/v1/chat", "/v1/perception/event"])
def test_bad_uploads_name_their_cause_and_leave_nothing(client, service, operation, route):
    def refusal(**request):
        response = client.post(route, **request)
        assert response.status_code == 422
        return response.json()["detail"]

    data, video = {"question": "Was there a hook?"}, operation.read_bytes()
    for content, cause in ((b"", "empty"), (b"notes", "not a video"), (video[: len(video) // 2], "truncated")):
        assert cause in refusal(files={"file": ("a.mp4", content)}, data=data)
    assert "`file`" in refusal(files={"video": ("a.mp4", b"x")}, data=data)
    unfinished = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.mp4"\r\n\r\n' + video
    form = {"Content-Type": "multipart/form-data; boundary=b"}
    assert "truncated" in refusal(content=unfinished, headers=form)
    assert "malformed" in refusal(content=b"--b\r\nnot a header\r\n\r\n", headers=form)
    assert holds_nothing(service)


def test_limits_are_refused_with_their_own_status(make_service, operation, monkeypatch):
    service = make_service(max_upload=1000)
    small = connect(service)
    assert upload(small, operation).status_code == 413
    chunks = iter([b'--b\r\nContent-Disposition: form-data; name="file"\r\n\r\n', bytes(5000)])
    assert (
        small.post("/v1/cases", content=chunks, headers={"Content-Type": "multipart/form-data; boundary=b"}).status_code
        == 413
    )
    client = connect(make_service(max_queued=1))
    assert upload(client, operation, route="/v1/chat", question="?" * 4001).status_code == 422
    assert client.post("/v1/chat", json={"case_id": "a", "question": "?" * 2**21}).status_code == 413
    assert holds_nothing(service)

    assert upload(client, operation).status_code == 200
    assert upload(client, operation, operation).status_code == 429
    monkeypatch.setattr(chat_routes, "QUESTIONS", Slots(0, "questions"))
    busy = client.post("/v1/chat", json={"case_id": "a", "question": "Why?"})
    assert (busy.status_code, busy.headers["Retry-After"]) == (429, "5")


def test_a_full_disk_is_a_507_and_loses_nothing(client, service, operation, monkeypatch):
    kept = upload(client, operation).json()

    def no_space(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", no_space)
    response = upload(client, operation, operation)
    assert (response.status_code, "disk is full" in response.json()["detail"]) == (507, True)
    assert client.get("/v1/cases").json() == [kept]
    assert [path.name for path in (service.settings.home / "media").iterdir()] == [kept["id"]]


def test_a_language_model_that_is_down_is_a_503(make_service, operation):
    service = make_service(llm_url=f"http://127.0.0.1:{free_port()}/v1", llm_model="any")
    response = upload(connect(service), operation, route="/v1/chat", question="Was there a hook?")
    assert (response.status_code, "language model server" in response.json()["detail"]) == (503, True)
    assert holds_nothing(service)


def test_a_database_that_is_down_is_a_503_until_it_is_back(make_service, postgres, postgres_url, operation):
    client = connect(make_service(database_url=postgres_url))
    case = upload(client, operation).json()
    postgres.stop()
    try:
        for response in (client.get("/healthz"), client.get("/v1/cases"), upload(client, operation)):
            assert (response.status_code, "database is unavailable" in response.json()["detail"]) == (503, True)
        assert "surgeye_database_up 0" in client.get("/metrics").text
    finally:
        postgres.start()
    assert client.get("/v1/cases").json() == [case]


def test_perception_takes_an_image_or_a_clip_and_keeps_nothing(client, service, tmp_path):
    draw = scene(grasper=[(0, 1)], black=[(2, 3)])
    Image.fromarray(draw(0)).save(tmp_path / "still.png")
    (frame,) = upload(client, tmp_path / "still.png", route="/v1/perception/detection").json()["frames"]
    assert (frame["source"], frame["width"], frame["event"]) == ("still.png", 160, None)
    assert frame["detection"] == [{"label": "grasper", "score": 0.9, "box": [0.25, 0.25, 0.5, 0.5], "track": 1}]
    clip = write_video(tmp_path / "clip.mp4", 3, draw=draw)
    frames = upload(client, clip, route="/v1/perception/event").json()["frames"]
    assert [(frame["status"], frame["event"]) for frame in frames] == [("ok", []), ("ok", []), ("unusable", None)]
    assert upload(client, clip, route="/v1/perception/juggling").status_code == 404
    assert upload(client, clip, clip, route="/v1/perception/event").status_code == 422
    assert holds_nothing(service)


def test_logs_and_metrics_hold_nothing_that_a_user_sent(client, service, operation, caplog, monkeypatch):
    caplog.set_level(logging.DEBUG, "surgeye")
    case = client.post("/v1/cases", files={"file": ("Madeup.mp4", operation.read_bytes())}).json()
    client.get("/v1/cases/Madeup?q=Madeup")
    monkeypatch.setattr(service.engine, "reply", lambda request: int(request.question))
    crash = client.post("/v1/chat", json={"case_id": case["id"], "question": "Madeup?"})
    assert (crash.status_code, "ValueError" in crash.text) == (500, True)
    lines = [json.loads(Formatter().format(record)) for record in caplog.records]
    assert {"event": "request", "route": "/v1/cases/{case_id}", "status": 404}.items() <= lines[1].items()
    metrics = client.get("/metrics").text
    assert 'surgeye_cases{status="queued"} 1.0' in metrics
    assert 'surgeye_requests_total{method="POST",route="/v1/chat",status="500"}' in metrics
    assert "Madeup" not in str(lines) + metrics + crash.text
