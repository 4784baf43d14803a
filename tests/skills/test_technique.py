"""The measures of the skills literature."""

import pytest

from memory_store.imports import import_labels
from perception.datasets import read_case
from perception.evidence import Shape
from skills.provider import StoredEvidence
from tests.cases import add_case, run


def test_changes_of_instrument_in_a_real_operation(store, data):
    case = import_labels(store, "cholec80", read_case("cholec80", data / "cholec80", "video01"))
    assert run(StoredEvidence(store, case.id), "instrument_changes()").value == 14


def test_time_out_of_the_body_is_not_idle(store):
    lanes = {"detection": {"hook": [(0, 100), (300, 600)]}}
    case = add_case(store, lanes, kind="pack", seen=[(0, 150), (200, 600)], unusable=[(150, 200)])
    assert (run(case, "idle_time()").value, run(case, "time_out_of_body()").value) == (150, 50)
    assert run(add_case(store, lanes, kind="pack", seen=[(0, 100)]), "time_out_of_body()").status == "unavailable"
    assert run(add_case(store, lanes), "time_out_of_body()").status == "unavailable"


def test_a_path_follows_each_grasper_and_skips_its_breaks(store):
    def box(time, x):
        return Shape("detection", "grasper", time, time + 1, (x, 0.4, x + 0.1, 0.6))

    boxes = [box(0, 0), box(0, 0.8), box(1, 0.7), box(1, 0.2), box(5, 0.5), box(6, 0.6)]
    outcome = run(add_case(store, {"detection": {"grasper": [(0, 2), (5, 7)]}}, shapes=boxes), "path_length(grasper)")
    assert outcome.value == pytest.approx(0.4)
    assert "one frame every 1 s" in outcome.text
    assert run(add_case(store), "path_length(grasper)").status == "unavailable"


@pytest.mark.parametrize(
    ("clipping", "bounds"), [([], (300, 320)), ([(310, 312)], (310, 310)), ([(335, 337)], (300, 335))]
)
def test_the_first_clip_lies_in_the_clippers_first_appearance_unless_one_is_seen(store, clipping, bounds):
    case = add_case(store, {"detection": {"clipper": [(300, 320), (330, 340)]}, "event": {"clipping": clipping}})
    assert run(case, "first_clip").bounds == bounds
