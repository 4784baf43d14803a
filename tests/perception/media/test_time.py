import gc
from itertools import pairwise

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from perception.errors import InputError, TooLargeError
from perception.media import Recording
from tests.videos import clock, damage, read_clock, write_video


def spans(pictures):
    return [(picture.start, picture.end) for picture in pictures]


@pytest.mark.parametrize("name", ["dim.mp4", "dim.mkv", "dim.ts"])
def test_a_variable_frame_rate_is_sampled_by_the_clock(tmp_path, name):
    times = [index / 30 for index in range(300)] + [10 + index / 5 for index in range(50)]
    pictures = list(Recording.open([write_video(tmp_path / name, fps=30, times=times)]).pictures())
    assert [picture.start for picture in pictures] == list(range(20))
    assert [read_clock(picture.image) for picture in pictures] == pytest.approx(range(20), abs=0.15)


def test_a_frame_that_is_shown_for_long_is_one_sample(tmp_path):
    recording = Recording.open([write_video(tmp_path / "slow.mp4", 12, 0.25)])
    assert spans(recording.pictures()) == [(0, 4), (4, 8), (8, 12)]
    assert spans(recording.pictures(start=5, end=6)) == [(4, 8)]


def test_sparse_sampling_covers_the_step(tmp_path):
    assert spans(Recording.open([write_video(tmp_path / "a.mp4", 5)]).pictures(0.5)) == [(0, 2), (2, 4), (4, 5)]


def test_an_edit_list_hides_the_frames_before_the_cut(tmp_path):
    recording = Recording.open([write_video(tmp_path / "trimmed.mp4", 5, offset=-0.5)])
    assert recording.duration == 4.5
    assert read_clock(next(recording.pictures()).image) == pytest.approx(0.5, abs=0.15)


def test_parts_make_one_timeline(tmp_path):
    first = write_video(tmp_path / "a.mp4", 2.5)
    second = write_video(tmp_path / "b.mkv", 2.5, draw=lambda time: clock(time + 2.5), offset=7)
    pictures = list(Recording.open([first, second]).pictures())
    assert spans(pictures) == list(pairwise(range(6)))
    assert [read_clock(picture.image) for picture in pictures] == pytest.approx(range(5), abs=0.15)


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    folder = tmp_path_factory.mktemp("awkward")
    stuttering = [0, 0.1, 0.2, 2.7, 2.8, 3.5, 3.6, 3.7, 6.0, 6.1]
    return Recording.open(
        [
            write_video(folder / "a.mp4", times=stuttering, options={"g": "3"}),
            damage(write_video(folder / "b.mp4", 4.3), 1.4, 2.2),
            write_video(folder / "c.avi", 3.3),
        ]
    )


@settings(max_examples=40)
@given(fps=st.sampled_from([0.3, 1, 2.5, 10]), start=st.floats(0, 14), length=st.floats(0.01, 5))
def test_a_window_gives_the_same_pictures_as_a_full_pass(awkward, fps, start, length):
    everything = list(awkward.pictures(fps))
    assert [end for _, end in spans(everything)] == [*(start for start, _ in spans(everything)[1:]), awkward.duration]
    expected = [picture for picture in everything if picture.end > start and picture.start < start + length]
    found = list(awkward.pictures(fps, start, start + length))
    assert spans(found) == spans(expected)
    assert all(np.array_equal(a.image, b.image) for a, b in zip(found, expected, strict=True))


def test_the_decoder_waits_for_its_reader(tmp_path):
    def alive():
        return sum(isinstance(item, av.VideoFrame) for item in gc.get_objects())

    pictures = Recording.open([write_video(tmp_path / "a.mp4", 30)]).pictures()
    gc.collect()
    gc.disable()  # Frames in a reference cycle would pile up between collections.
    try:
        before = alive()
        for _ in range(25):
            next(pictures)
        assert alive() - before < 10
    finally:
        gc.enable()


def test_a_recording_past_the_limit_is_refused(tmp_path):
    with pytest.raises(TooLargeError, match="limit is 24"):
        Recording.open([write_video(tmp_path / "long.mkv", fps=1, times=[0, 25 * 3600])])


@pytest.mark.parametrize("fps", [0, -1, float("nan"), float("inf")])
def test_a_senseless_rate_is_refused(awkward, fps):
    with pytest.raises(InputError, match="sampling rate"):
        next(awkward.pictures(fps))
