"""A made-up case with blood and duct masks, imported from files."""

import numpy as np
import pytest
from PIL import Image

from agent.agent import Agent
from memory_store.imports import import_labels
from perception.datasets import read_case
from perception.evidence import Shape
from skills.provider import StoredEvidence
from tests.cases import add_case, run
from tests.engines import ScriptedEngine

LEADING = "Is there bleeding near critical anatomy in the current phase?"
ENGINE = ScriptedEngine({LEADING: 'near("bleeding", "critical anatomy", during="current phase")'})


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


def test_bleeding_near_critical_anatomy_both_ways(store, bloody):
    later, earlier = (Agent(ENGINE, store).ask(LEADING, bloody, at=at) for at in (9, 4))
    assert (later.value, earlier.value) == (True, False)
    assert {(c.label, c.start) for c in later.citations} >= {("blood", 7), ("cystic_duct", 7)}
    assert "critical anatomy means cystic duct" in later.answer


@pytest.mark.parametrize(
    ("masks", "named", "unnamed"), [("cystic_duct", "bleeding", "critical"), ("blood", "critical anatomy", "bleeding")]
)
def test_the_missing_part_is_named(store, masks, named, unnamed):
    case = add_case(store, {"segmentation": {masks: [(0, 600)]}, "phase": {"preparation": [(0, 600)]}})
    answer = Agent(ENGINE, store).ask(LEADING, case)
    assert answer.status == "unavailable"
    assert named in answer.answer
    assert unnamed not in answer.answer


def test_areas_and_positions_of_masks(bloody):
    assert run(bloody, 'area("duct", at="3 s")').value == 2
    assert run(bloody, 'area("blood")').value == 1.2
    assert run(bloody, 'area("blood", at="6 s")').value == 0
    assert run(bloody, 'largest("structure")').value == "cystic_duct"
    assert run(bloody, 'smallest("blood or duct", at="6 s")').value == "blood"
    assert run(bloody, 'position("blood")').value == "top_right"
    assert run(bloody, 'on_left("blood", at="7 s")').value is True


def test_boxes_are_counted_and_placed(store):
    boxes = [("grasper", (0, 0, 0.2, 0.2)), ("grasper", (0.7, 0.7, 0.9, 0.9)), ("hook", (0.22, 0, 0.4, 0.2))]
    shapes = [Shape("detection", label, 0, 4, box) for label, box in boxes]
    case = add_case(store, {"detection": {"grasper": [(0, 4)], "hook": [(0, 4)]}}, 4, shapes=shapes)
    assert run(case, 'count("instruments", at="2 s")').value == 3
    assert run(case, 'count_different("instruments", at="2 s")').value == 2
    assert run(case, 'leftmost("instrument", at="2 s")').value == "hook"
    assert run(case, 'rightmost("instrument")').value == "grasper"
    assert run(case, 'topmost("instrument")').value == "hook"
    assert run(case, 'bottommost("instrument")').value == "grasper"
    assert run(case, 'centremost("instrument")').value == "hook"
    assert (run(case, 'on_top("hook")').value, run(case, 'on_bottom("hook")').value) == (True, False)
    assert run(case, 'on_bottom("hook", "grasper")').text == "No, the hook lay above the grasper on average."
    assert run(case, 'count("graspers", at="2 s")').value == 2
    assert run(case, 'near("hook", "grasper", at="2 s")').value is True
    assert run(case, 'area("hook")').status == "unavailable"


def test_a_single_picture_is_one_moment(store):
    shapes = [Shape("detection", "grasper", 0, 1, (left, 0, left + 0.2, 0.2)) for left in (0, 0.5)]
    shapes.append(Shape("segmentation", "liver", 0, 1, (0, 0, 1, 1), area=0.25))
    lanes = {"detection": {"grasper": [(0, 1)]}, "segmentation": {"liver": [(0, 1)]}}
    case = add_case(store, lanes, 1, shapes=shapes)
    assert run(case, 'share("liver")').value == 25
    assert run(case, 'count("instruments")').value == 2
    assert run(case, 'exists("grasper", at="this picture")').text == "Yes, the grasper was in view."
