import pytest

from bench.vlm import reading

OPTIONS = ["gallbladder", "gallbladder dissection", "hook"]
PARTS = [["grasper", "clip applier"], ["retracting", "clipping"], ["gallbladder", "cystic duct"]]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("B", "gallbladder dissection"),
        ("**C.** hook", "hook"),
        ("(A)", "gallbladder"),
        ("Looking closely, the answer is C.", "hook"),
        ("Answer: B\nBecause of the hook.", "gallbladder dissection"),
        ("A hook is in view", "hook"),
        ("It is Gallbladder Dissection, with a hook", "gallbladder dissection"),
        ("A. hook", None),
        ("F.", None),
        ("The hooks are unhooked", None),
        ("", None),
    ],
)
def test_option(text, expected):
    assert reading.option(text, OPTIONS) == expected


@pytest.mark.parametrize(
    "text",
    [
        "[20, 10, 100, 50]",
        "As [x1, y1, x2, y2] in this 200 x 100 image: [20, 10, 100, 50].",
        '```json\n[{"bbox_2d": [20, 10, 100, 50], "label": "hook"}]```',
        "(20,10),(100,50)",
        "x1=20, y1=10, x2=100, y2=50",
        "[0.1, 0.1, 0.5, 0.5]",
        "[100, 50, 20, 10]",
    ],
)
def test_a_box_in_any_usual_notation(text):
    assert reading.box(text, (200, 100)) == pytest.approx((0.1, 0.1, 0.5, 0.5))


def test_either_spelling_of_centre():
    assert reading.first_term("In the center.", ["top", "centre"]) == "centre"


def test_three_numbers_are_no_box():
    assert reading.box("[1, 2, 3]", (200, 100)) is None


def test_triplets_in_brackets_or_prose():
    expected = {("grasper", "retracting", "gallbladder"), ("clip applier", "clipping", "cystic duct")}
    assert (
        reading.triplets("(grasper, retracting, gallbladder), (clip applier, clipping, cystic duct)", PARTS) == expected
    )
    prose = (
        "A grasper is retracting the gallbladder as the clip applier is clipping the cystic duct. A grasper is blunt."
    )
    assert reading.triplets(prose, PARTS) == expected
    assert reading.triplets("A grasper holds the gallbladder", PARTS) == {("grasper", "", "gallbladder")}


@pytest.mark.parametrize("text", ["652", "About 10:52.", "0:10:52", "10 min and 52 s", "652 seconds (10 min 52 s)"])
def test_seconds(text):
    assert reading.seconds(text) == 652


@pytest.mark.parametrize(("text", "expected"), [("12.5%", 12.5), ("Two tools", 2), ("1,733", 1733), ("Many", None)])
def test_number(text, expected):
    assert reading.number(text) == expected
