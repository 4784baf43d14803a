import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from perception import masks
from perception.content import find_content


def scope(width=640, height=480, radius=300, bars=0, black=0):
    """A round view of tissue that the frame cuts at the top and bottom."""
    image = np.full((height, width + 2 * bars, 3), black, np.uint8)
    return cv2.circle(image, (width // 2 + bars, height // 2), radius, (160, 80, 70), -1)


def pixels(image):
    return find_content(image).pixels(*image.shape[:2])


@pytest.mark.parametrize("black", [0, 16])
@pytest.mark.parametrize("bars", [0, 200])
def test_the_crop_is_the_view_whatever_the_margins(bars, black):
    assert pixels(scope(bars=bars, black=black)) == pytest.approx((bars + 20, 0, bars + 620, 480), abs=8)


def test_a_caption_in_the_margin_is_not_content():
    image = scope(bars=200)
    cv2.putText(image, "REC 12:04", (10, 40), cv2.FONT_HERSHEY_SIMPLEX, 1, (255, 255, 255), 2)
    assert pixels(image) == pixels(scope(bars=200))


def test_darkness_does_not_shrink_the_crop():
    rows, columns = np.ogrid[:480, :1040]
    glow = np.exp(-((rows - 200) ** 2 + (columns - 560) ** 2) / 60**2 / 2)
    left, top, right, bottom = pixels((scope(bars=200) * glow[..., None]).astype(np.uint8))
    assert (top, bottom) == (0, 480)
    assert left <= 228
    assert right >= 812


def test_the_view_leaves_out_the_corners_of_a_round_picture():
    assert find_content(scope(radius=230)).view(200, 200).mean() == pytest.approx(np.pi / 4, abs=0.02)
    assert find_content(scope(radius=500)).view(200, 200).mean() > 0.98


@given(arrays(np.uint8, st.tuples(st.integers(1, 40), st.integers(1, 40), st.just(3))))
def test_any_picture_has_a_crop(image):
    content = find_content(image)
    x1, y1, x2, y2 = content.box
    assert 0 <= x1 < x2 <= 1
    assert 0 <= y1 < y2 <= 1
    assert content.crop(image, (28, 42)).shape == (28, 42, 3)
    assert content.to_frame((0, 0, 1, 1)) == pytest.approx(content.box)


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=20)))
def test_masks_survive_encoding(mask):
    assert np.array_equal(masks.decode(masks.encode(mask)), mask)


def test_a_resized_mask_stays_in_place():
    mask = np.zeros((20, 40), bool)
    mask[5:10, 10:30] = True
    larger = masks.resize(masks.encode(mask), 60, 80)
    assert larger["size"] == [60, 80]
    assert masks.bounding_box(larger) == masks.bounding_box(masks.encode(mask)) == (0.25, 0.25, 0.75, 0.5)
