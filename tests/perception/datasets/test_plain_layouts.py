import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from perception import masks
from perception.datasets import DataFolder, read_case
from perception.datasets.formats import open_dataset
from perception.errors import InputError
from perception.evidence import Coverage, Finding
from tests.videos import read_clock, write_video


def test_intervals_list_every_episode_but_a_gap_between_phases_is_unknown(write):
    rows = "Phase,Preparation,0:10,1:00\nphase,Suturing,90,120\nTools,Hook,20,30\ntool,hook,30,35\n"

    case = read_case("intervals", write("monday.csv", "Task,Label,Start,End\n" + rows))

    assert (case.name, case.duration) == ("monday", 120)
    assert Finding("detection", "hook", 20, 35) in case.evidence.findings
    assert case.evidence.coverage == [
        Coverage("detection", 10, 120),
        Coverage("phase", 10, 60),
        Coverage("phase", 90, 120),
    ]


def test_corrections_cover_only_what_they_state_and_can_be_trained_on(write, tmp_path):
    rows = "video07,detection,hook,0,2,1\nvideo07,detection,grasper,1,3,0\n"
    write("intervals.csv", "video,task,label,start,end,present\n" + rows)
    write("dataset.toml", 'source = "cholec80"\nprocedure = "Lap chole"')
    write_video(tmp_path / "video07.mp4", seconds=4)

    samples = DataFolder(tmp_path).samples(tmp_path.name)

    assert [s.labels["detection"] for s in samples] == [
        {"hook": True},
        {"hook": True, "grasper": False},
        {"grasper": False},
    ]
    assert (samples[0].operation, samples[0].procedure) == ("cholec80/video07", "cholecystectomy")
    assert read_clock(samples[2].load_image()) == pytest.approx(2, abs=0.3)


@pytest.mark.parametrize(("times", "message"), [("9,3", "end after it starts"), ("0,1700000000", "limit of 7 days")])
def test_impossible_intervals_are_refused(write, times, message):
    with pytest.raises(InputError, match=f"a.csv, line 2: .*{message}"):
        read_case("csv", write("a.csv", f"task,label,start,end\nevent,smoke,{times}"))


def test_frame_columns_are_flags_or_lists_and_an_empty_cell_states_nothing(write, tmp_path):
    header = "image,Phase,Tools,Clipper,bleeding,cvs:Two structures,notes\n"
    write("labels.csv", header + 'a/50.png,Preparation,"hook, grasper",0,yes,1,fine\na\\75.png,Suturing,none,1,,0,\n')
    write("images/a/50.png", np.zeros((2, 2, 3)))
    write("dataset.toml", "fps = 25")

    first, second = open_dataset("frames", tmp_path).samples("a")

    assert (first.time, first.has_pixels, second.time, second.has_pixels) == (2, True, 3, False)
    assert first.labels == {
        "phase": {"preparation": True, "suturing": False},
        "detection": {"grasper": True, "hook": True, "clipper": False},
        "event": {"bleeding": True},
        "cvs": {"two_structures": True},
    }
    assert (second.present("detection"), "event" in second.labels) == (["clipper"], False)


def test_masks_and_intervals_make_one_case_with_areas_of_the_endoscope_s_view(write, tmp_path):
    picture, mask = np.zeros((100, 200, 3)), np.zeros((100, 200))
    picture[:, 50:150], mask[:50, 50:100], mask[50:, 50:60] = (170, 80, 70), 1, 2
    write("images/12.png", picture), write("masks/12.png", mask)
    write("classes.txt", "1 Blood\n2 cystic duct\n3 liver")
    write("phases.csv", "task,label,start,end\nphase,clipping and cutting,0,60")

    evidence = read_case("plain", tmp_path).evidence
    blood, duct = evidence.shapes

    assert evidence.coverage == [Coverage("segmentation", 12, 13), Coverage("phase", 0, 60)]
    assert [label.name for label in evidence.labels["segmentation"]] == ["blood", "cystic_duct", "liver"]
    assert (blood.box, duct.label) == ((0.25, 0, 0.5, 0.5), "cystic_duct")
    assert blood.area == pytest.approx(0.25, abs=0.01)
    assert (masks.decode(blood.mask) == (mask == 1)).all()


def test_frames_within_one_second_share_it(write, tmp_path):
    write("frames.csv", "time,smoke\n4.2,0\n4.6,1\n7.5,1")

    assert [(each.start, each.end) for each in read_case("frames", tmp_path).evidence.findings] == [(4.6, 5), (7, 8)]


def test_coco_outlines_become_masks_and_boxes_become_detections(write, tmp_path):
    small = masks.encode(np.pad(np.ones((2, 2), bool), ((1, 7), (1, 17))))
    annotations = [
        {"image_id": 1, "category_id": 2, "segmentation": small},
        {"image_id": 1, "category_id": 1, "segmentation": [[0, 0, 10, 0, 10, 10, 0, 10]]},
        {"image_id": 1, "category_id": 3, "bbox": [10, 5, 30, 5]},
    ]
    images = [{"id": n, "file_name": f"op3_frame_{n}.jpg", "width": 20, "height": 10} for n in (1, 2)]
    categories = [{"id": n, "name": name} for n, name in enumerate(["Liver", "Blood", "Hook"], 1)]
    write("annotations/all.json", {"images": images, "categories": categories, "annotations": annotations})

    case = read_case("coco", tmp_path, "3")

    assert {shape.label: shape.area for shape in case.evidence.shapes} == {"hook": None, "liver": 0.48, "blood": 0.02}
    assert case.evidence.shapes[0].box == (0.5, 0.5, 1, 1)
    assert case.evidence.coverage == [Coverage("detection", 1, 3), Coverage("segmentation", 1, 3)]


def test_a_coco_annotation_of_no_listed_image_is_refused(write):
    document = {"images": [], "categories": [], "annotations": [{"image_id": 5, "category_id": 1}]}

    with pytest.raises(InputError, match=r"a.json, annotations\[0\]: image_id 5 is not listed"):
        read_case("coco", write("a.json", document))


@given(
    st.dictionaries(st.integers(0, 30), st.tuples(st.sampled_from("01"), st.sampled_from(["0", "1", ""])), min_size=1)
)
def test_a_timeline_says_exactly_what_the_rows_say(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "rows.csv"
    path.write_text("time,smoke,bleeding\n" + "".join(f"{time},{a},{b}\n" for time, (a, b) in rows.items()))
    evidence = read_case("frames", path).evidence

    def stated(label, time):
        known = any(each.name == label for each in evidence.labels["event"])
        covered = known and any(c.start <= time < c.end and c.label in (None, label) for c in evidence.coverage)
        found = any(each.start <= time < each.end and each.label == label for each in evidence.findings)
        return "1" if found else "0" if covered else ""

    assert all((stated("smoke", time), stated("bleeding", time)) == rows.get(time, ("", "")) for time in range(32))
