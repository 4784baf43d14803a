"""A stereo recording is one eye's view wherever it is shown, so that findings lie on what they were found in."""

import io

import numpy as np
import pytest
from PIL import Image

from perception.evidence import DETECTION
from surgeye.exports.shapes import shapes_between
from tests.stand_ins import BLUE
from tests.surgeye.exports.test_video import frames, playable
from tests.videos import stereo, tissue, write_video

BOX = (0.5, 0.25, 0.75, 0.5)


def with_grasper(time):
    image = tissue(time)
    image[40:80, 120:180] = BLUE
    return image


def blue_box(image):
    rows, columns = np.nonzero(np.abs(image.astype(int) - BLUE).max(axis=2) < 60)
    return np.array([columns.min(), rows.min(), columns.max(), rows.max()]) / (image.shape[1::-1] * 2)


def test_findings_the_player_frames_and_clips_line_up(service, client, tmp_path):
    path = write_video(tmp_path / "a.mp4", 3, 2, draw=stereo(with_grasper, np.hstack, squeezed=True))
    case = service.analyse(service.add_case(path).id)
    assert (case.width, case.height) == (240, 160)
    shapes = [each for each in shapes_between(service.store, service.timeline(case.id), 0, 3) if each.task == DETECTION]
    shown = [
        np.asarray(Image.open(io.BytesIO(client.get(f"/v1/cases/{case.id}/picture").content))),
        frames(playable(client, case))[0],
        frames(client.get(f"/v1/cases/{case.id}/clip", params={"start": 0, "end": 1}).content)[0],
    ]
    for box in (shapes[0].box, *map(blue_box, shown)):
        assert box == pytest.approx(BOX, abs=0.025)
