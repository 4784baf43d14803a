import io
import os
from functools import partial

import numpy as np
import pytest

from memory_store.media import Media
from perception.errors import BackendError, InputError
from perception.media import Recording
from tests.servers import free_port
from tests.videos import write_video


@pytest.fixture(params=["folder", "s3"])
def media(request, tmp_path):
    return Media(str(tmp_path / "media") if request.param == "folder" else request.getfixturevalue("s3_url"))


@pytest.mark.parametrize("size", [10, 17 * 2**20])
def test_a_file_comes_back_as_it_went_in(media, size):
    content = os.urandom(size)
    media.put("case/part", io.BytesIO(content))
    assert media.size("case/part") == size
    with media.open("case/part") as file:
        file.seek(size // 2)
        assert file.read() == content[size // 2 :]


@pytest.mark.parametrize("size", [10, 17 * 2**20])
def test_an_interrupted_upload_leaves_nothing(media, size):
    class Interrupted(io.BytesIO):
        def read(self, count):
            if data := super().read(count):
                return data
            raise InputError("interrupted")

    with pytest.raises(InputError, match="interrupted"):
        media.put("case/part", Interrupted(bytes(size)))
    assert not media.exists("case/part")


def test_deleting_a_case_spares_one_whose_id_begins_the_same(media):
    for key in ("ab/one", "ab/two", "abc/one"):
        media.put(key, io.BytesIO(b"x"))
    media.delete_case("ab")
    media.delete_case("ab")
    assert [media.exists(key) for key in ("ab/one", "ab/two", "abc/one")] == [False, False, True]


def test_stored_footage_decodes_like_the_file(media, tmp_path):
    path = write_video(tmp_path / "clip.mp4")
    with path.open("rb") as file:
        media.put("case/part", file)
    stored, original = Recording.open([partial(media.open, "case/part")]), Recording.open([path])
    for a, b in zip(stored.pictures(start=2), original.pictures(start=2), strict=True):
        assert np.array_equal(a.image, b.image)


def test_storage_that_is_down_is_named(s3_url, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    with pytest.raises(BackendError, match="Media storage is unavailable"):
        Media(s3_url).put("case/part", io.BytesIO(b"x"))
