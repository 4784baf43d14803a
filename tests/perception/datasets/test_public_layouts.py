"""Each dataset as its owners publish it, rebuilt in miniature from the documented layout."""

import numpy as np
import pytest

from perception.datasets import DataFolder, read_case
from perception.datasets.formats import open_dataset, recognise
from perception.errors import InputError
from tests.videos import read_clock, write_video

PICTURE = np.full((4, 4, 3), 120)
TOOLS = "Frame\tGrasper\tBipolar\tHook\tScissors\tClipper\tIrrigator\tSpecimenBag\n"


def write_cholec80(write, phase_frames, tool_frames):
    phases = "".join(f"{n}\t{'Preparation' if n < 50 else 'CalotTriangleDissection'}\n" for n in phase_frames)
    write("phase_annotations/video01-phase.txt", "Frame\tPhase\n" + phases)
    write("tool_annotations/video01-tool.txt", TOOLS + "".join(f"{n}\t0\t0\t1\t0\t0\t0\t0\n" for n in tool_frames))


def grey(value):
    return np.repeat(np.array(value)[..., None], 3, axis=2)


def names(mask):
    return [mask.classes[index] if index != 255 else None for index in mask.load().ravel()]


def episodes(case, task):
    return [(each.label, each.start, each.end) for each in case.evidence.findings if each.task == task]


@pytest.mark.parametrize("last_frame", [99, 100])
def test_cholec80_joins_25_fps_phases_to_1_fps_tools_by_frame(write, tmp_path, last_frame):
    write_cholec80(write, range(last_frame + 1), range(0, 100, 25))

    samples = recognise(tmp_path).samples("video01")

    phases = ["preparation"] * 2 + ["calot_triangle_dissection"] * 2
    assert [(s.time, *s.present("phase"), *s.present("detection")) for s in samples] == [
        (time, phase, "hook") for time, phase in enumerate(phases)
    ]


def test_cholec80_reports_a_missing_label_and_leaves_its_second_uncovered(write, tmp_path, caplog):
    write_cholec80(write, [0, 25, 75], range(0, 100, 25))

    case = read_case("cholec80", tmp_path, "1")

    assert "no phase label for 1 s, from frame 50" in caplog.text
    assert [(c.start, c.end) for c in case.evidence.coverage if c.task == "phase"] == [(0, 2), (3, 4)]


def test_cholec80_takes_pictures_from_its_videos(write, tmp_path):
    write_cholec80(write, range(100), range(0, 100, 25))
    (tmp_path / "videos").mkdir()
    write_video(tmp_path / "videos/video01.mp4", seconds=4)

    assert read_clock(DataFolder(tmp_path).samples("cholec80")[2].load_image()) == pytest.approx(2, abs=0.3)
    assert read_case("cholec80", tmp_path).footage == tmp_path / "videos/video01.mp4"


@pytest.mark.parametrize(("row", "message"), [("25\tLunch", "phase is 'Lunch'"), ("0\tClippingCutting", "frame 0 was")])
def test_cholec80_refuses_a_wrong_row(write, tmp_path, row, message):
    write("phase_annotations/video01-phase.txt", f"Frame\tPhase\n0\tPreparation\n{row}\n")

    with pytest.raises(InputError, match=f"video01-phase.txt, line 3: {message}"):
        read_case("cholec80", tmp_path)


def test_cholect50_never_indexes_with_minus_one(write, tmp_path):
    categories = {"triplet": {"0": "clipper,clip,cystic_duct", "1": "irrigator,aspirate,fluid"}}
    boxless = [0, 4, 1.0, *[-1] * 4, 4, 2, 1.0, *[-1] * 4, 2]
    write("labels/VID01.json", {"categories": categories, "annotations": {"10": [boxless], "9": [[-1] * 15]}})

    empty, clipping = recognise(tmp_path).samples("VID01")

    assert (empty.present("triplet"), empty.present("detection"), "phase" in empty.labels) == ([], [], False)
    assert (clipping.present("event"), clipping.present("phase")) == (["clipping"], ["clipping_cutting"])
    assert clipping.boxes is None
    assert "specimen_bag" not in clipping.labels["detection"]


@pytest.mark.parametrize(
    ("format", "name", "text", "message"),
    [
        ("cholect50", "labels/VID01.json", '{\n"annotations": {,}}', "line 2: not valid JSON"),
        ("cholect50", "labels/VID01.json", '{"categories":{"triplet":{}},"annotations":{"7":[[1]]}}', "frame 7: exp"),
        ("m2cai16", "Annotations/v01_000025.xml", "<annotation>\n<object>\n</annotation>", "line 3: not valid XML"),
        ("multibypass140", "labels/bern/labels_by70/BBP01.mp4.json", '{"phases":[{}]}', r"phases\[0\]: 'label_name'"),
        ("pitvis", "steps_csv/steps_01.csv", "int_time,int_step\n0,1\n5,99", "line 3: int_step is 99"),
        ("endoscapes", "cvs.csv", "video,frame,C1,C2,C3\n1,25,0,0,3", "line 2: C1 to C3"),
    ],
)
def test_malformed_files_are_named_with_the_place(write, tmp_path, format, name, text, message):
    write(name, text)

    with pytest.raises(InputError, match=f"{name}, {message}"):
        read_case(format, tmp_path)


def test_endoscapes_ignores_uncertain_pixels_and_refuses_unknown_values(write, tmp_path):
    images = [{"id": n, "file_name": f"7_{50 * n}.jpg", "ds": [0.667, 0.333, 1]} for n in (1, 2)]
    write("train/annotation_ds_coco.json", {"images": images, "categories": []})
    write("train/7_50.jpg", PICTURE)
    write("semseg/7_50.png", grey([[0, 5, 6, 255]]))
    write("semseg/7_100.png", grey([[9]]))

    good, bad = recognise(tmp_path).samples("7")

    assert (good.time, good.image.name, good.present("cvs")) == (
        2,
        "7_50.jpg",
        ["two_structures", "cystic_plate_exposed"],
    )
    assert names(good.mask) == ["background", "gallbladder", "instrument", None]
    with pytest.raises(InputError, match=r"7_100\.png holds the value 9"):
        bad.mask.load()


def test_robustmis_merges_instances_and_takes_a_missing_mask_as_empty(write, tmp_path):
    write("Training/Rectal resection/2/1500/raw.png", PICTURE)
    write("Training/Rectal resection/2/1500/instrument_instances.png", np.array([[0, 1, 2]]))
    write("Testing/Stage_1/Rectal resection/2/3000/raw.png", PICTURE)

    first, second = recognise(tmp_path).samples("rektum2")

    assert names(first.mask) == ["background", "instrument", "instrument"]
    assert set(names(second.mask)) == {"background"}


def test_gynsurg_reads_the_label_from_the_folder_and_the_picture_from_the_clip_s_middle(tmp_path):
    for label in ("Bleeding", "Non_bleeding"):
        folder = tmp_path / "GynSurg_Action_3sec/GynSurg_bleeding_dataset" / label
        folder.mkdir(parents=True)
        write_video(folder / "case_42_0001.mp4", seconds=3)

    samples = recognise(tmp_path).samples("case42")

    assert [sample.present("event") for sample in samples] == [["bleeding"], []]
    assert read_clock(samples[0].load_image()) == pytest.approx(1, abs=0.3)
    with pytest.raises(InputError, match="gives no times"):
        read_case("gynsurg", tmp_path)


def test_pitvis_reads_a_row_a_second(write, tmp_path):
    rows = "1,0,-1,-1,-2\n1,1,1,0,-2\n1,2,1,3,16\n1,3,2,16,-2\n"
    write("annotations_01.csv", "int_video,int_time,int_step,int_instrument1,int_instrument2\n" + rows)

    case = read_case("pitvis", tmp_path, "video01")

    assert episodes(case, "step") == [("nasal_corridor_creation", 1, 3), ("anterior_sphenoidotomy", 3, 4)]
    assert episodes(case, "detection") == [("cup_forceps", 2, 3), ("suction", 2, 4)]
    assert episodes(case, "event") == [("out_of_body", 0, 1)]


def test_endovis2017_merges_parts_into_instrument_types(write, tmp_path):
    write("train/instrument_dataset_1/left_frames/frame000.png", PICTURE)
    for folder, parts in {"Left_Prograsp_Forceps": [10, 30, 0, 0], "Maryland_Bipolar_Forceps": [0, 0, 20, 0]}.items():
        write(f"train/instrument_dataset_1/ground_truth/{folder}_labels/frame000.png", np.array([parts]))

    [sample] = recognise(tmp_path).samples("instrument_dataset_1")

    assert names(sample.mask) == ["prograsp_forceps", "prograsp_forceps", "bipolar_forceps", "background"]


def test_endovis2018_decodes_colours(write, tmp_path):
    classes = [("background-tissue", [0, 0, 0]), ("covered-kidney", [24, 55, 125])]
    write("labels.json", [{"classid": n, "name": name, "color": rgb} for n, (name, rgb) in enumerate(classes)])
    write("seq_1/left_frames/frame000.png", PICTURE)
    write("seq_1/labels/frame000.png", np.array([[[24, 55, 125], [0, 0, 0]]]))

    assert names(recognise(tmp_path).samples("seq_1")[0].mask) == ["covered_kidney", "background"]


def test_autolaparo_counts_frames_and_phases_from_one(write, tmp_path):
    write("labels/label_01.txt", "Frame\tPhase\n0001\t1\n0002\t1\n0003\t7\n")

    assert episodes(read_case("autolaparo", tmp_path, "1"), "phase") == [("preparation", 0, 2), ("washing", 2, 3)]


def test_sar_rarp50_keeps_gestures_at_10_hz_and_an_operation_s_parts_together(write, tmp_path):
    for part in ("video_11_1", "video_11_2"):
        write(f"train1/{part}/action_discrete.txt", "".join(f"{n:09d},{5 * (n >= 30)}\n" for n in range(0, 120, 6)))
    write("train1/video_11_1/segmentation/000000060.png", grey([[0, 5]]))

    case, dataset = read_case("sar-rarp50", tmp_path, "11_1"), open_dataset("SAR_RARP50", tmp_path)

    assert episodes(case, "gesture") == [("other", 0, 0.5), ("tying_knot", 0.5, 2)]
    assert episodes(case, "segmentation") == [("thread", 1, 2)]
    assert dataset.operation("video_11_1") == dataset.operation("video_11_2")
