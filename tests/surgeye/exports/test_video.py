import csv
import io
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from urllib.parse import urlsplit
from zipfile import ZipFile

import av
import numpy as np
import pytest
from fastapi.testclient import TestClient
from PIL import Image, ImageDraw

from memory_store.corrections import Corrections
from perception.evidence import Coverage, Evidence, Finding, Label
from perception.spans import Spans
from surgeye.api.app import create_app
from surgeye.exports.overlay import Overlay
from tests.labelled import add_labelled
from tests.processes import serving_in_thread
from tests.servers import wait_for
from tests.stand_ins import scene
from tests.videos import add_sound_and_a_name, clock, read_clock, write_dicom, write_video


def frames(content):
    with av.open(io.BytesIO(content)) as video:
        return {round(frame.time, 3): frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)}


def seconds(content):
    with av.open(io.BytesIO(content)) as video:
        return video.duration / av.time_base


def playable(client, case):
    path = f"/v1/cases/{case.id}"
    assert client.get(f"{path}/playback").json()["state"] == "needed"
    assert client.get(f"{path}/video").status_code == 404
    client.post(f"{path}/playback")
    wait_for(lambda: client.get(f"{path}/playback").json()["state"] != "copying")
    return client.get(f"{path}/video").content


def leaves_the_body(time):
    """The room is dim but not black, and comes into view between two samples."""
    return np.full((120, 160, 3), 12, np.uint8) if 4.5 <= time < 7 else clock(time)


def test_a_clip_blanks_frames_that_the_gate_rejects_and_the_second_before(service, client, perceiver, tmp_path):
    case = service.add_case(write_video(tmp_path / "a.mp4", 10, draw=leaves_the_body))
    clip = client.get(f"/v1/cases/{case.id}/clip", params={"start": 2.5, "end": 9}).content
    for time, image in frames(clip).items():
        if 4 < time + 2.5 < 7:
            assert image.max() < 4, time
        else:
            assert read_clock(image) == pytest.approx(time + 2.5, abs=0.2)
    assert seconds(clip) == pytest.approx(6.5, abs=0.01)


def test_a_clip_blanks_what_could_not_be_analysed(service, client, perceiver, operation):
    perceiver.before = lambda images, tasks: 1 / 0
    reply = client.get(f"/v1/cases/{service.add_case(operation).id}/clip", params={"start": 0, "end": 3})
    assert max(image.max() for image in frames(reply.content).values()) < 4
    (note,) = json.loads(reply.headers["Surgeye-Notes"])
    assert "from 00:00 to 00:03" in note and "could not be analysed" in note


def test_a_clip_has_no_sound_or_metadata(service, client, tmp_path):
    path = write_video(tmp_path / "Madeup Patient.mp4", 2, prepare=add_sound_and_a_name)
    assert b"Madeup" in path.read_bytes()
    reply = client.get(f"/v1/cases/{service.add_case(path).id}/clip", params={"start": 0, "end": 60})
    assert b"Madeup" not in reply.content and "Madeup" not in str(reply.headers)
    with av.open(io.BytesIO(reply.content)) as clip:
        assert [stream.type for stream in clip.streams] == ["video"]


def test_the_footage_of_corrections_is_a_clip_and_no_label_lies_on_a_blanked_frame(service, client, tmp_path):
    """A label file covers the whole case, and nothing has been analysed."""
    case = service.add_case(write_video(tmp_path / "a.mp4", 10, draw=leaves_the_body, prepare=add_sound_and_a_name))
    hook = Evidence(
        labels={"detection": [Label("hook")]},
        coverage=[Coverage("detection", 0, 10, "seen")],
        findings=[Finding("detection", "hook", 0, 10, 1.0)],
    )
    service.store.sources.add(case.id, "import", "labels", hook)
    Corrections(service.store, case.id).reject("detection", "hook", 2, 9)
    content = client.get(f"/v1/cases/{case.id}/export/corrections").content
    archive = ZipFile(io.BytesIO(content))
    video = archive.read(f"videos/{case.id}.mp4")
    assert all((image.max() < 4) == (4 < time < 7) for time, image in frames(video).items())
    assert b"Madeup" not in content and len(av.open(io.BytesIO(video)).streams) == 1
    rows = csv.DictReader(io.StringIO(archive.read(f"{case.id}.csv").decode("utf-8-sig")))
    assert [(float(row["start"]), float(row["end"])) for row in rows] == [(2, pytest.approx(4.01)), (7, 9)]


@pytest.fixture
def encoder(monkeypatch):
    """Goes on for as long as it may, and says when it began and ended."""
    state = SimpleNamespace(began=threading.Event(), ended=threading.Event(), allowed=True)

    def encode(recording, file, start, end, edit, made_by):
        state.began.set()
        try:
            while state.allowed and not state.ended.wait(0.01):
                edit(start, clock(0))
        finally:
            state.ended.set()

    monkeypatch.setattr("surgeye.exports.footage.write_video", encode)
    yield state
    state.allowed = False


@pytest.fixture(params=["clip?start=0&end=100", "export/corrections"])
def export(request, service, operation):
    """A case, and the path of an export of its pixels."""
    case = service.analyse(service.add_case(operation).id)
    Corrections(service.store, case.id).move_boundary(50, 53)
    return case, f"/v1/cases/{case.id}/{request.param}"


def test_encoding_stops_when_the_client_leaves(service, export, encoder):
    with serving_in_thread(create_app(service)) as url:
        with socket.create_connection(("127.0.0.1", urlsplit(url).port)) as connection:
            connection.sendall(f"GET {export[1]} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode())
            assert encoder.began.wait(60)
        stopped, encoder.allowed = encoder.ended.wait(60), False
    assert stopped


@pytest.mark.parametrize("at_the_last_frame", [False, True])
def test_nothing_is_delivered_of_a_case_that_was_deleted_meanwhile(service, client, export, encoder, at_the_last_frame):
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(client.get, export[1])
        assert encoder.began.wait(60)
        service.delete(export[0].id)
        stopped, encoder.allowed = at_the_last_frame or encoder.ended.wait(60), False
    assert stopped and reply.result().status_code == 404


def test_overlays_are_drawn_only_if_wanted(service, client, tmp_path):
    case = service.add_case(write_video(tmp_path / "a.mp4", 6, 2, draw=scene(grasper=[(0, 6)], size=(320, 240))))
    plain, drawn = (
        frames(client.get(f"/v1/cases/{case.id}/clip?start=2&end=3&overlays={wanted}").content)[0].astype(int)
        for wanted in ("false", "true")
    )
    changed = np.abs(plain - drawn).max(axis=2) > 40
    assert changed[100, 79:83].any(), "the box's left side"
    assert not changed[:50].any()


def test_overlays_name_events_and_their_legend_holds_what_the_clip_draws(service, monkeypatch):
    case, written = add_labelled(service.store), []
    bleeding = Evidence(
        {"event": [Label("bleeding")]}, [Coverage("event", 0, 100)], [Finding("event", "bleeding", 5, 9)]
    )
    service.store.sources.add(case.id, "import", "events", bleeding)
    monkeypatch.setattr(ImageDraw.ImageDraw, "text", lambda pen, at, text, *rest, **options: written.append(text))
    for end, legend in ((15, ["Hook"]), (25, ["Hook", "Liver"])):
        written.clear()
        Overlay(service.store, service.timeline(case.id), Spans.of(0, end)).draw(6, clock(0))
        assert written == [*legend, "Preparation", "Event: bleeding"]


@pytest.mark.parametrize("query", ["start=5&end=5", "start=100&end=110", "start=-1&end=2", "start=nan&end=2"])
def test_a_clip_outside_the_recording_is_refused(service, client, operation, query):
    assert client.get(f"/v1/cases/{service.add_case(operation).id}/clip?{query}").status_code == 422


@pytest.mark.parametrize(
    "make",
    [
        lambda path: [write_video(path / "a.avi", 4, codec="mpeg4", options={"qmax": "3"})],
        lambda path: [write_video(path / "a.mp4", 4, offset=10)],
        lambda path: [write_video(path / "a.mkv", times=[0, 0.1, 0.2, 2, 3.9])],
        lambda path: [write_dicom(path / "a.dcm", video=write_video(path / "a.ts", 4))],
        lambda path: [write_video(path / f"{n}.mp4", 2, draw=lambda t, n=n: clock(t + n)) for n in (0, 2)],
    ],
    ids=["avi", "late start", "variable rate", "dicom", "parts"],
)
def test_a_playable_copy_keeps_the_time_of_the_evidence(service, client, tmp_path, make):
    copy = playable(client, service.add_case(make(tmp_path)))
    assert seconds(copy) == pytest.approx(4, abs=0.05)
    for time, image in frames(copy).items():
        assert read_clock(image) == pytest.approx(time, abs=0.2)


def test_a_still_image_plays_too(service, client, tmp_path):
    Image.fromarray(clock(3, (161, 121))).save(tmp_path / "a.png")
    case = service.add_case(tmp_path / "a.png")
    picture = Image.open(io.BytesIO(client.get(f"/v1/cases/{case.id}/picture?at=7").content))
    for image in (np.asarray(picture), *frames(playable(client, case)).values()):
        assert read_clock(image) == pytest.approx(3, abs=0.2)


@pytest.mark.parametrize("storage", ["folder", "s3"])
def test_an_ordinary_mp4_is_served_as_it_is_in_ranges(make_service, operation, storage, request):
    service = make_service(storage_url=request.getfixturevalue("s3_url") if storage == "s3" else None)
    path, content = f"/v1/cases/{service.add_case(operation).id}", operation.read_bytes()
    with TestClient(create_app(service), base_url="http://127.0.0.1") as client:
        assert client.get(f"{path}/playback").json()["state"] == "original"
        assert client.get(f"{path}/video").content == content
        for wanted, part in {"10-19": content[10:20], "100-": content[100:], "-7": content[-7:]}.items():
            reply = client.get(f"{path}/video", headers={"Range": f"bytes={wanted}"})
            assert (reply.status_code, reply.content) == (206, part)
        assert client.get(f"{path}/video", headers={"Range": f"bytes={len(content)}-"}).status_code == 416
