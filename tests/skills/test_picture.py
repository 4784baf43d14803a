"""A made-up case with blood and duct masks, imported from files."""

import numpy as np
import pytest
from PIL import Image

from memory_store.imports import import_labels
from perception.datasets import read_case
from perception.evidence import Shape
from skills.provider import StoredEvidence
from tests.cases import add_case, run

LEADING = 'seen(near(bleeding, "critical anatomy"), during=phase_at(now))'


@pytest.fixture
def bloody(store, tmp_path):
    """The duct is always at the left. Blood is far from it for 5 s, beside it at 7 s, and otherwise absent."""
    folder = tmp_path / "case"
    (folder / "masks").mkdir(parents=True)
    (folder / "classes.txt").write_text("0 background\n1 blood\n2 cystic_duct\n")
    (folder / "phases.csv").write_text("task,label,start,end\nphase,preparation,0,5\nphase,clipping_cutting,5,10\n")
    for second in range(10):
        mask = np.zeros((100, 100), np.uint8)
        mask[40:60, 10:20] = 2
        if second < 5:
            mask[:10, 80:] = 1
        if second == 7:
            mask[40:60, 22:32] = 1
        Image.fromarray(mask).save(folder / "masks" / f"{second}.png")
    return StoredEvidence(store, import_labels(store, "plain", read_case("plain", folder)).id)


def test_bleeding_near_critical_anatomy_both_ways(bloody):
    later, earlier = (run(bloody, LEADING, at) for at in (9, 4))
    assert (later.value, earlier.value) == (True, False)
    assert {(c.label, c.start) for c in later.citations} >= {("blood", 7), ("cystic_duct", 7)}
    assert "critical anatomy means cystic duct" in later.text


@pytest.mark.parametrize(
    ("masks", "named", "unnamed"), [("cystic_duct", "bleeding", "critical"), ("blood", "critical anatomy", "bleeding")]
)
def test_the_missing_part_is_named(store, masks, named, unnamed):
    case = add_case(store, {"segmentation": {masks: [(0, 600)]}, "phase": {"preparation": [(0, 600)]}})
    outcome = run(case, LEADING)
    assert outcome.status == "unavailable"
    assert named in outcome.text
    assert unnamed not in outcome.text


@pytest.mark.parametrize(
    ("query", "value"),
    [
        ('area(duct, at="3 s")', 2),
        ('measure(what="share", of=["duct"], at="3 s")', 2),
        ("area(blood)", 1.2),
        ('area(blood, at="6 s")', 0),
        ("largest(anatomy)", "cystic_duct"),
        ('smallest([blood, duct], at="6 s")', "blood"),
        ("position(blood)", "top_right"),
        ('from_left(blood, at="7 s") < "50%"', True),
    ],
)
def test_areas_and_positions_of_masks(bloody, query, value):
    assert run(bloody, query).value == value


def boxes(store, duration=4, **options):
    """Two graspers and a hook, which is 2% of the picture from one of them."""
    found = [("grasper", (0, 0, 0.2, 0.2)), ("grasper", (0.7, 0.7, 0.9, 0.9)), ("hook", (0.22, 0, 0.4, 0.2))]
    shapes = [Shape("detection", label, 0, 4, box) for label, box in found]
    return add_case(store, {"detection": {"grasper": [(0, 4)], "hook": [(0, 4)]}}, duration, shapes=shapes, **options)


def test_boxes_are_counted_and_placed(store):
    case = boxes(store)
    expected = {
        'in_frame(instruments, at="2 s")': 3,
        'in_frame(graspers, at="2 s")': 2,
        'count(instruments, at="2 s")': 2,
        'leftmost(instruments, at="2 s")': "hook",
        "rightmost(instruments)": "grasper",
        "topmost(instruments)": "hook",
        "bottommost(instruments)": "grasper",
        "centremost(instruments)": "hook",
        'from_top(hook) < "50%"': True,
        'seen(near(hook, grasper), at="2 s")': True,
        "seen(near(instruments, hook))": True,
        "seen(near(grasper, grasper))": False,
        "area(hook)": None,
    }
    assert {query: run(case, query).value for query in expected} == expected
    assert run(case, "from_top(hook) > from_top(grasper)").text == (
        "No, the average distance of the hook from the top (10%) was not more than "
        "the average distance of the grasper from the top (45%)."
    )
    assert run(case, 'in_frame(instruments, at="2 s")').text == "The number of instruments in one frame at 00:02 was 3."


def test_frames_that_nobody_saw_may_hold_any_number_anywhere(store):
    case = boxes(store, 10, seen=[(0, 4)])
    most = run(case, "in_frame(instruments)")
    assert (most.status, most.bounds) == ("unavailable", None)
    assert most.text.endswith("It could be 3 or more.")
    assert run(case, "in_frame(instruments) >= 3").value is True
    assert run(case, "position(hook)").status == "unavailable"


def test_a_long_time_is_placed_from_a_sample(store):
    shapes = [Shape("detection", "hook", t, t + 1, (0, 0, 0.2, 0.2) if t < 40 else (0.8, 0, 1, 0.2)) for t in range(99)]
    case = add_case(store, {"detection": {"hook": [(0, 99)]}}, shapes=shapes)
    assert run(case, "position(hook)").text == "The hook was most often at the top right of the picture."


def test_the_mask_of_all_instruments_does_not_stand_for_some(store):
    lanes = {
        "detection": {name: [(0, 4)] for name in ("hook", "grasper", "clipper")},
        "segmentation": {"instrument": [(0, 4)]},
    }
    case = add_case(store, lanes, 4, shapes=[Shape("segmentation", "instrument", 0, 4, (0, 0, 1, 1), area=0.25)])
    assert run(case, "area(instruments)").value == 25
    assert run(case, "area([hook, grasper])").status == "unavailable"


def test_a_single_picture_is_one_moment(store):
    shapes = [Shape("detection", "grasper", 0, 1, (left, 0, left + 0.2, 0.2)) for left in (0, 0.5)]
    shapes.append(Shape("segmentation", "liver", 0, 1, (0, 0, 1, 1), area=0.25))
    lanes = {"detection": {"grasper": [(0, 1)]}, "segmentation": {"liver": [(0, 1)]}}
    case = add_case(store, lanes, 1, shapes=shapes)
    assert run(case, "area(liver)").value == 25
    assert run(case, "in_frame(instruments)").value == 2
    assert (
        run(case, 'measure(what="exists", of=["grasper"], at="this picture")').text == "Yes, the grasper was in view."
    )
    assert "single picture" in run(case, "duration(grasper)").text
