import io
from fractions import Fraction

import av
import numpy as np
import pytest
from fastapi.testclient import TestClient
from PIL import Image

from surgeye.api.app import create_app
from tests.servers import wait_for
from tests.stand_ins import scene
from tests.videos import clock, read_clock, write_dicom, write_video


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


def test_a_clip_blanks_frames_that_the_gate_rejects_and_the_second_before(service, client, perceiver, tmp_path):
    """The room is dim but not black, and comes into view between two samples."""

    def draw(time):
        return np.full((120, 160, 3), 12, np.uint8) if 4.5 <= time < 7 else clock(time)

    case = service.add_case(write_video(tmp_path / "a.mp4", 10, draw=draw))
    clip = client.get(f"/v1/cases/{case.id}/clip", params={"start": 2.5, "end": 9}).content
    for time, image in frames(clip).items():
        if 4 < time + 2.5 < 7:
            assert image.max() < 4, time
        else:
            assert read_clock(image) == pytest.approx(time + 2.5, abs=0.2)
    assert seconds(clip) == pytest.approx(6.5, abs=0.01)


def test_a_clip_blanks_what_could_not_be_analysed(service, client, perceiver, operation):
    perceiver.before = lambda images, tasks: 1 / 0
    clip = client.get(f"/v1/cases/{service.add_case(operation).id}/clip", params={"start": 0, "end": 3}).content
    assert max(image.max() for image in frames(clip).values()) < 4


def test_a_clip_has_no_sound_or_metadata(service, client, tmp_path):
    def add_sound_and_a_name(stream):
        stream.container.metadata["title"] = stream.metadata["handler_name"] = "Madeup Patient"
        sound = stream.container.add_stream("aac", rate=8000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.float32), "fltp", "mono")
        frame.sample_rate, frame.pts, frame.time_base = 8000, 0, Fraction(1, 8000)
        stream.container.mux([*sound.encode(frame), *sound.encode(None)])

    path = write_video(tmp_path / "Madeup Patient.mp4", 2, prepare=add_sound_and_a_name)
    assert b"Madeup" in path.read_bytes()
    reply = client.get(f"/v1/cases/{service.add_case(path).id}/clip", params={"start": 0, "end": 60})
    assert b"Madeup" not in reply.content and "Madeup" not in str(reply.headers)
    with av.open(io.BytesIO(reply.content)) as clip:
        assert [stream.type for stream in clip.streams] == ["video"]


def test_overlays_are_drawn_only_if_wanted(service, client, tmp_path):
    case = service.add_case(write_video(tmp_path / "a.mp4", 6, 2, draw=scene(grasper=[(0, 6)], size=(320, 240))))
    plain, drawn = (
        frames(client.get(f"/v1/cases/{case.id}/clip?start=2&end=3&overlays={wanted}").content)[0].astype(int)
        for wanted in ("false", "true")
    )
    changed = np.abs(plain - drawn).max(axis=2) > 40
    assert changed[100, 79:83].any(), "the box's left side"
    assert not changed[:50].any()


@pytest.mark.parametrize("query", ["start=5&end=5", "start=100&end=110", "start=-1&end=2", "start=nan&end=2"])
def test_a_clip_outside_the_recording_is_refused(service, client, operation, query):
    assert client.get(f"/v1/cases/{service.add_case(operation).id}/clip?{query}").status_code == 422


@pytest.mark.parametrize(
    "make",
    [
        lambda path: [write_video(path / "a.avi", 4, codec="mpeg4", options={"qmax": "3"})],
        lambda path: [write_video(path / "a.mp4", 4, offset=10)],
        lambda path: [write_video(path / "a.mkv", times=[0, 0.1, 0.2, 2, 3.9])],
        lambda path: [write_dicom(path / "a.dcm", video=write_video(path / "a.mp4", 4))],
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
