import io
import socket
import wave
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from perception.errors import BackendError, InputError, TooLargeError
from perception.media import Recording
from tests.videos import clock, damage, read_clock, write_video

FAST_START = {"container_options": {"movflags": "faststart"}}


def cut(path, share):
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    return path


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_damage_is_unusable_and_the_rest_keeps_its_time(tmp_path, name):
    pictures = list(Recording.open([damage(write_video(tmp_path / name, 10), 4, 5)]).pictures())
    assert [picture.start for picture in pictures] == list(range(10))
    assert {4} <= {picture.start for picture in pictures if picture.image is None} <= {4, 5}
    assert all(abs(read_clock(p.image) - p.start) < 0.15 for p in pictures if p.image is not None)


def test_frames_that_build_on_damage_are_unusable_too(tmp_path):
    path = damage(write_video(tmp_path / "a.mp4", 9, options={"g": "30", "bf": "0"}), 3.5, 3.6)
    assert [picture.start for picture in Recording.open([path]).pictures() if picture.image is None] == [4, 5]


def test_a_damaged_beginning_does_not_shift_later_times(tmp_path):
    pictures = list(Recording.open([damage(write_video(tmp_path / "a.mp4", 4), 0, 1)]).pictures())
    assert pictures[0].image is None
    assert [read_clock(picture.image) for picture in pictures[1:]] == pytest.approx([1, 2, 3], abs=0.15)


def test_a_dropout_in_a_broadcast_stream_is_not_a_frozen_picture(tmp_path):
    times = [index / 10 for index in range(100) if not 20 <= index < 70]
    pictures = Recording.open([write_video(tmp_path / "a.ts", times=times)]).pictures()
    assert [picture.start for picture in pictures if picture.image is None] == [2, 3, 4, 5, 6]


@pytest.mark.parametrize(("name", "options"), [("a.mp4", {}), ("fast.mp4", FAST_START), ("a.mkv", {}), ("a.avi", {})])
def test_a_truncated_video_is_refused(tmp_path, name, options):
    with pytest.raises(InputError, match=f"{name}.*truncated"):
        Recording.open([cut(write_video(tmp_path / name, 20, **options), 0.6)])


def test_a_short_missing_end_is_unusable(tmp_path):
    recording = Recording.open([cut(write_video(tmp_path / "a.mp4", 60, **FAST_START), 0.96)])
    seen = [picture.image is not None for picture in recording.pictures()]
    assert recording.duration == pytest.approx(60)
    assert all(seen[:50]) and not seen[-1]


def test_what_a_crashed_recorder_wrote_is_kept(tmp_path):
    path = write_video(tmp_path / "a.mkv", 20, container_options={"live": "1"})
    assert 5 < Recording.open([cut(path, 0.6)]).duration < 15


def silence():
    with wave.open(content := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(16000))
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "cause"),
    [(b"", "empty"), (b"Operation notes\n" * 500, "not a video"), (b"%PDF-1.7\n", "not a video"), (silence(), "video")],
    ids=["empty", "text", "pdf", "sound"],
)
def test_other_files_are_refused_by_name_and_cause(tmp_path, content, cause):
    (tmp_path / "second.mp4").write_bytes(content)
    with pytest.raises(InputError, match=rf"second\.mp4.*{cause}"):
        Recording.open([write_video(tmp_path / "first.mp4", 1), tmp_path / "second.mp4"])


def test_a_missing_file_or_a_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="no such file"):
        Recording.open([tmp_path / "gone.mp4"])
    with pytest.raises(InputError, match="folder"):
        Recording.open([tmp_path])


def test_a_truncated_or_huge_image_is_refused(tmp_path):
    Image.fromarray(clock(0)).save(tmp_path / "a.png")
    with pytest.raises(InputError, match="truncated"):
        Recording.open([cut(tmp_path / "a.png", 0.6)])
    Image.new("1", (9000, 10)).save(tmp_path / "a.png")
    with pytest.raises(TooLargeError, match="8192"):
        Recording.open([tmp_path / "a.png"])


@pytest.mark.parametrize(
    "script",
    [
        "ffconcat version 1.0\nfile other.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.ts\n#EXT-X-ENDLIST\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nhttp://127.0.0.1:{port}/other.ts\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_leads_nowhere(tmp_path, monkeypatch, script):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "other.ts", 1)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        (tmp_path / "list.m3u8").write_text(script.format(port=listener.getsockname()[1]))
        with pytest.raises(InputError, match="not a video"):
            Recording.open([tmp_path / "list.m3u8"])
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_storage_fault_is_not_taken_for_damage(tmp_path):
    content, down = write_video(tmp_path / "a.y4m", 5, codec="rawvideo").read_bytes(), False

    class Flaky(io.BytesIO):
        def read(self, size=-1):
            if down:
                raise BackendError("storage is down")
            return super().read(size)

    pictures = Recording.open([lambda: Flaky(content)]).pictures()
    next(pictures)
    down = True
    with pytest.raises(BackendError):
        assert all(picture.image is not None for picture in pictures)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    for name in ("a.png", "a.jpg"):
        Image.fromarray(clock(0)).save(folder / name)
    for name in ("a.mp4", "a.mkv", "a.ts", "a.avi"):
        write_video(folder / name, 3)
    return [path.read_bytes() for path in sorted(folder.iterdir())]


@settings(max_examples=150)
@given(kind=st.integers(0, 5), where=st.floats(0, 1), noise=st.binary(min_size=1, max_size=200))
def test_any_damage_gives_a_message_or_an_unbroken_timeline(samples, kind, where, noise):
    content = bytearray(samples[kind])
    position = int(where * len(content))
    content[position : position + len(noise)] = noise
    with suppress(InputError):
        recording = Recording.open([lambda: io.BytesIO(content)])
        pictures = list(recording.pictures(end=30))
        assert [picture.start for picture in pictures] == [0, *(picture.end for picture in pictures[:-1])]
        assert pictures[-1].end >= min(30, recording.duration)
