"""Of stereo footage one eye is shown, and no ordinary recording is taken for stereo."""

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from perception.media import Recording
from tests.videos import clock, stereo, tissue, write_dicom, write_video


def distance(a, b):
    return np.abs(a.astype(int) - b).mean()


def flagged(mode):
    return lambda stream: stream.metadata.update(stereo_mode=mode)


KINDS = {
    "side-by-side.mp4": {"draw": stereo(tissue, np.hstack)},
    "top-bottom.ts": {"draw": stereo(tissue, np.vstack)},
    "squeezed-side-by-side.avi": {"draw": stereo(tissue, np.hstack, squeezed=True)},
    "squeezed-top-bottom.mkv": {"draw": stereo(tissue, np.vstack, squeezed=True)},
    "flagged.mkv": {"draw": stereo(tissue, np.hstack), "prepare": flagged("left_right")},
    "squeezed-flagged.mkv": {"draw": stereo(tissue, np.vstack, squeezed=True), "prepare": flagged("top_bottom")},
}


@pytest.mark.parametrize("name", KINDS)
def test_the_first_eye_is_the_picture(tmp_path, name):
    recording = Recording.open([write_video(tmp_path / name, 2, 4, **KINDS[name])])
    assert (recording.width, recording.height, recording.is_stereo) == (240, 160, True)
    assert all(distance(picture.image, tissue(picture.start)) < 5 for picture in recording.pictures())


@pytest.mark.parametrize(
    ("opening", "keyframes"),
    [(np.zeros((160, 480, 3), np.uint8), "99"), (tissue(0, (480, 160)), "4")],
    ids=["black", "2D"],
)
def test_an_opening_that_is_not_stereo_does_not_hide_it(tmp_path, opening, keyframes):
    pair = stereo(tissue, np.hstack)
    path = write_video(
        tmp_path / "a.mp4", 5, 4, draw=lambda t: pair(t) if t >= 1 else opening, options={"g": keyframes}
    )
    assert Recording.open([path]).is_stereo


@pytest.mark.parametrize(
    ("name", "options"),
    [("a.mkv", {"prepare": flagged("left_right")}), ("a.mp4", {"options": {"x264-params": "frame-packing=3"}})],
)
def test_the_flag_decides_where_the_pictures_show_too_little(tmp_path, name, options):
    recording = Recording.open([write_video(tmp_path / name, 1, 2, draw=stereo(clock, np.hstack), **options)])
    assert distance(next(recording.pictures()).image, clock(0)) < 3


def test_snapshots_and_dicom_frames_are_read_alike(tmp_path):
    Image.fromarray(pair := stereo(tissue, np.hstack)(0)).save(tmp_path / "a.png")
    for path in (tmp_path / "a.png", write_dicom(tmp_path / "a.dcm", frames=np.stack([pair] * 2))):
        assert np.array_equal(next(Recording.open([path]).pictures()).image, tissue(0))


def scope(time):
    return tissue(time, (480, 160)) * cv2.circle(np.zeros((160, 480, 1), np.uint8), (240, 80), 100, 1, -1)


ORDINARY = {
    "wide": lambda time: tissue(time, (480, 160)),
    "round view": scope,
    "two cameras": lambda time: np.hstack([tissue(time), tissue(time)[::-1]]),
    "mirrored": lambda time: np.hstack([tissue(time), tissue(time)[:, ::-1]]),
    "colour bars": lambda time: np.broadcast_to(np.tile(tissue(0)[:1], (1, 2, 1)), (160, 480, 3)).copy(),
    "a drape's weave": lambda time: np.tile(tissue(0)[:40, :40], (4, 12, 1)),
}


@pytest.mark.parametrize("draw", ORDINARY.values(), ids=list(ORDINARY))
def test_an_ordinary_recording_stays_whole(tmp_path, draw):
    assert not Recording.open([write_video(tmp_path / "a.mp4", 2, 2, draw=draw)]).is_stereo


def test_a_flag_that_a_converter_left_behind_is_not_believed(tmp_path):
    path = write_video(tmp_path / "a.mkv", 2, 2, draw=tissue, prepare=flagged("left_right"))
    assert not Recording.open([path]).is_stereo


def test_real_footage_is_stereo_only_beside_its_shifted_copy(data, tmp_path):
    with av.open(str(data / "videos/video47-near-1132s.mp4")) as file:
        frame = next(file.decode(video=0)).to_ndarray(format="rgb24")
    Image.fromarray(stereo(lambda _: frame, np.hstack)(0)).save(tmp_path / "a.jpg")
    assert Recording.open([tmp_path / "a.jpg"]).width == frame.shape[1]
    assert not any(Recording.open([path]).is_stereo for path in (data / "videos").glob("*.mp4"))
