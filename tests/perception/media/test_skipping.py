"""Frames that no sample needs are not decoded, and the samples are those of decoding everything."""

import av
import numpy as np
import pytest

from perception.media import Recording, decoding
from perception.media.sampling import sample
from tests.videos import clock, write_video

GRAIN = np.random.default_rng(0).integers(0, 14, (64, 96, 3), np.uint8)


def grainy(time):
    return clock(4 * time, (96, 64)) + np.roll(GRAIN, round(50 * time), axis=1)


def x264(params, **options):
    return {"options": {"x264-params": f"b-adapt=0:{params}", **options}}


def x265(params):
    quiet = "log-level=none:pools=none:frame-threads=1:scenecut=0"
    return {"codec": "libx265", "options": {"x265-params": f"{quiet}:{params}", "preset": "ultrafast"}}


# Each with the largest share of its frames that one sample a second may decode.
KINDS = {
    "long.mp4": (x264("keyint=250"), 0.45),
    "aligned.mp4": (x264("keyint=25:bframes=0"), 0.05),
    "short.mkv": (x264("keyint=12:bframes=0"), 0.2),
    "open.mp4": (x264("keyint=13:open-gop=1"), 0.3),
    "open.ts": (x264("keyint=13:open-gop=1"), 0.3),
    "refreshing.mp4": (x264("keyint=12:intra-refresh=1:bframes=0"), 0.8),
    "interlaced.ts": (x264("keyint=12", flags="+ildct+ilme"), 0.3),
    "plain.avi": (x264("keyint=12:bframes=0"), 0.2),
    "reordered.avi": (x264("keyint=12"), 1),
    "uneven.mkv": ({**x264("keyint=9"), "times": [n / 25 for n in range(100) if n % 37 < 9 or n > 80]}, 0.5),
    "trimmed.mp4": ({**x264("keyint=30"), "offset": -0.4}, 0.7),
    "hevc.mp4": (x265("keyint=250"), 0.5),
    "open-hevc.ts": (x265("keyint=13"), 0.35),
    "layered-hevc.mp4": (x265("keyint=30:bframes=3:temporal-layers=3"), 0.8),
    "mpeg2.ts": ({"codec": "mpeg2video", "options": {"bf": "2", "g": "12"}}, 0.25),
    "mpeg4.mp4": ({"codec": "mpeg4", "options": {"bf": "2", "g": "12"}}, 0.35),
    "vp9.webm": ({"codec": "libvpx-vp9", "options": {"deadline": "realtime", "g": "12"}}, 0.2),
    "mjpeg.avi": ({"codec": "mjpeg", "pix_fmt": "yuvj420p"}, 0.05),
}


def assert_same(found, expected):
    assert [(each.start, each.end) for each in found] == [(each.start, each.end) for each in expected]
    assert all(a.image is not None and np.array_equal(a.image, b.image) for a, b in zip(found, expected, strict=True))


@pytest.mark.parametrize("name", KINDS)
def test_samples_cost_a_share_of_the_frames_and_are_the_same(tmp_path, monkeypatch, name):
    options, share = KINDS[name]
    recording = Recording.open([write_video(tmp_path / name, 3.92, 25, draw=grainy, **options)] * 2)
    everything, end = list(recording.shots()), recording.duration
    for fps in (0.3, 1, 2.7, 15):
        assert_same(list(recording.pictures(fps)), list(sample(everything, fps, 0, end, end)))

    items, frames = [], decoding._frames
    monkeypatch.setattr(decoding, "_frames", lambda *given: (items.append(each) or each for each in frames(*given)))
    list(recording.pictures(end=3))
    assert sum(isinstance(item, av.VideoFrame) for item in items) <= share * len(everything) / 2 + 1


@pytest.mark.parametrize("intact, fill", [(6, b"\0"), (20, b"\0"), (20, b"\xff")], ids=["header", "blank", "garbled"])
def test_a_sample_that_builds_on_a_later_damaged_frame_is_unusable(tmp_path, intact, fill):
    path = write_video(tmp_path / "a.mp4", 3, 25, draw=grainy, **x264("keyint=50"))
    with av.open(str(path)) as file:  # Frame 25 is predicted from 24 and 28.
        hit = next(packet for packet in file.demux() if packet.pts * packet.time_base * 25 == 28)
    content = bytearray(path.read_bytes())
    content[hit.pos + intact : hit.pos + hit.size] = fill * (hit.size - intact)
    path.write_bytes(content)
    assert [picture.start for picture in Recording.open([path]).pictures() if picture.image is None] == [1]
