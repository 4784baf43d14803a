import logging

import numpy as np
import pytest

from perception.errors import InputError
from perception.media import Recording
from tests.videos import PATIENT, clock, read_clock, write_dicom, write_video


@pytest.mark.parametrize("fragments", [1, 5])
@pytest.mark.parametrize("name", ["a.mp4", "a.ts", "a.h264"])
def test_video_gives_the_frames_of_the_bare_clip(tmp_path, caplog, name, fragments):
    caplog.set_level(logging.DEBUG)
    clip = write_video(tmp_path / name, 2)
    wrapped = Recording.open([write_dicom(tmp_path / "IM0001", video=clip, fragments=fragments)])
    for a, b in zip(wrapped.pictures(5), Recording.open([clip]).pictures(5), strict=True):
        assert a.start == b.start and np.array_equal(a.image, b.image)
    assert PATIENT not in caplog.text


def test_a_run_of_frames_follows_its_frame_time(tmp_path):
    frames = np.stack([clock(index / 2) for index in range(6)])
    recording = Recording.open([write_dicom(tmp_path / "a.dcm", frames=frames, FrameTime=500)])
    assert recording.duration == 3
    assert [read_clock(picture.image) for picture in recording.pictures(start=1)] == pytest.approx([1, 2], abs=0.15)


def test_a_single_frame_is_a_still(tmp_path):
    (picture,) = Recording.open([write_dicom(tmp_path / "a.dcm", frames=clock(3))]).pictures()
    assert np.array_equal(picture.image, clock(3))


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_a_truncated_file_is_refused_without_naming_the_patient(tmp_path, share):
    video = write_dicom(tmp_path / "a.dcm", video=write_video(tmp_path / "a.mp4", 2))
    for path in (video, write_dicom(tmp_path / "b.dcm", frames=clock(3))):
        path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
        with pytest.raises(InputError, match="truncated") as refusal:
            Recording.open([path])
        assert PATIENT not in str(refusal.value)


def test_a_report_is_refused(tmp_path):
    with pytest.raises(InputError, match="without pictures"):
        Recording.open([write_dicom(tmp_path / "a.dcm")])
