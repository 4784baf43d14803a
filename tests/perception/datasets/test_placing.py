"""Which operation and moment a picture belongs to."""

from unicodedata import normalize

import pytest

from perception.datasets import DataFolder, open_dataset, read_case
from perception.errors import InputError
from tests.perception.datasets.tools import PICTURE, coco
from tests.videos import read_clock, write_video

BOX = [{"bbox": [1, 1, 5, 5]}]
HASH = "9d1c0b7e5a3f48c2b6e0d4a1f7c83512"


def placed(root):
    dataset = open_dataset("plain", root)
    return [(video, sample.time) for video in dataset.videos() for sample in dataset.samples(video)]


@pytest.mark.parametrize("kind", ["coco", "table"])
@pytest.mark.parametrize(
    "expected",
    [
        {"images/3f9c1a7b-op1_0.jpg": ("op1", 0), "images/12345678-op1_1.jpg": ("op1", 1)},
        {"upload\\7\\op1_1.jpg": ("op1", 1), "upload\\7\\op2_1.jpg": ("op2", 1)},
        {"C:\\Users\\me\\Desktop\\op1_4.jpg": ("op1", 4), "/mnt/x/op2/frame_4.jpg": ("op2", 4)},
        {f"op1_12_jpg.rf.{HASH}.jpg": ("op1", 12), f"op1_13_png_jpg.rf.{HASH}.jpg": ("op1", 13)},
        {f"op1_mp4-3_jpg.rf.{HASH}.jpg": ("op1", None)},
        {f"op1/{HASH}.jpg": ("op1", None), "op2_1700000000123.jpg": ("op2", None)},
        {"20240131-0001.jpg": ("20240131", 1), "20240201-0001.jpg": ("20240201", 1)},
        {"a1b2c3d4-1.jpg": ("a1b2c3d4", 1), "a1b2c3d4-2.jpg": ("a1b2c3d4", 2)},
        {"Lörch_1.jpg": ("Lörch", 1), normalize("NFD", "LÖRCH_2.JPG"): ("Lörch", 2)},
        {"a/op1/frame_1.jpg": ("a_op1", 1), "b/op1/frame_1.jpg": ("b_op1", 1)},
        {"train/frame_1.jpg": ("train", 1), "val/frame_1.jpg": ("val", 1)},
        {"train/op1_1.jpg": ("op1", 1), "val/op1_2.jpg": ("op1", 2)},
        {"batch1/op1_1.jpg": ("op1", 1), "batch2/op1_2.jpg": ("op1", 2), "batch2/op2_2.jpg": ("op2", 2)},
        {"op1/cam1_1.jpg": ("op1", 1), "op2/cam1_1.jpg": ("op2", 1)},
        {"video01/video01_00080/frame_80_endo.png": ("video01", 80)},
        {"op1_1500ms.jpg": ("op1", 1.5), "op1_2.5s.jpg": ("op1", 2.5), "op1_00-01-05.jpg": ("op1", 65)},
        {"op1.mp4_frame7.jpg": ("op1", 7), "op1_8 (1).jpg": ("op1", 8), "op1/000009.500.jpg": ("op1", 9.5)},
    ],
    ids=lambda expected: next(iter(expected))[:24],
)
def test_a_picture_s_name_places_it_the_same_in_any_label_file(folder, kind, expected):
    table = "image,smoke\n" + "".join(f"{name},{number % 2}\n" for number, name in enumerate(expected))
    files = {"labels.json": coco(expected, [BOX] * len(expected))} if kind == "coco" else {"labels.csv": table}

    assert placed(folder(files)) == list(expected.values())


def test_a_choice_between_folder_and_name_is_told_and_can_be_set(folder):
    root = folder({"labels.json": coco(["op1/cam1_1.jpg", "op2/cam1_2.jpg"], [BOX, BOX])})
    assert 'operations = "folder"' in " ".join(read_case("plain", root, "cam1").notes)

    folder({"dataset.toml": 'operations = "folder"'})
    assert placed(root) == [("op1", 1), ("op2", 2)]


def test_a_picture_of_another_operation_is_never_taken_for_a_missing_one(folder):
    files = {f"annotations/instances_{video}.json": coco(["frame_0.png"], [BOX]) for video in ("op1", "op2")}
    dataset = open_dataset("plain", folder(files | {"images/op1/frame_0.png": PICTURE}))

    assert [dataset.samples(video)[0].has_pixels for video in ("op1", "op2")] == [True, False]


def test_two_pictures_of_one_moment_train_but_do_not_make_one_timeline(folder):
    root = folder({"a.json": coco(["3f9c1a7b-frame_1.jpg", "b20e44d1-frame_1.jpg"], [BOX, []])})

    assert len(placed(root)) == 2
    with pytest.raises(InputError, match="both at 00:01, with different labels"):
        read_case("plain", root)


def test_frame_numbers_count_the_footage_s_frames(folder, tmp_path):
    files = {"annotations/instances_train.json": coco(["op1_50.jpg", "op1_62.jpg"], [BOX, BOX])}
    write_video(folder(files | {"images/train/op1_50.jpg": PICTURE}) / "OP1.mp4", seconds=4, fps=25)

    pictured, filmed = DataFolder(tmp_path).samples(tmp_path.name)

    assert (pictured.time, pictured.image.name, filmed.time, filmed.image) == (2, "op1_50.jpg", 2.48, None)
    assert read_clock(filmed.load_image()) == pytest.approx(2.48, abs=0.15)
    folder({"dataset.toml": "fps = 1"})
    with pytest.raises(InputError, match=r"OP1\.mp4 ends at 4 s.*fps"):
        placed(tmp_path)


@pytest.mark.parametrize("name", ["op1.mp4", "op1.mkv"])
def test_frames_of_a_varying_rate_keep_their_own_times(folder, name):
    root = folder({"op1.csv": "frame,smoke\n5,0\n12,1"})
    write_video(root / name, fps=10, times=[*(n / 10 for n in range(10)), 1, 2, 3, 4])

    assert placed(root) == [("op1", 0.5), ("op1", 3)]


def test_a_folder_of_exports_is_one_dataset_inside_a_data_folder(folder):
    files = {f"mine/{video}/annotations/instances_default.json": coco(["frame_0.png"], [BOX]) for video in "ab"}
    data = DataFolder(folder(files | {"other/labels.csv": "time,smoke\n0,1", "papers/readme.txt": "Hello"}))

    assert (data.names, data.videos("mine")) == (["mine", "other"], ["a", "b"])
    assert list(data.notes) == ["Skipped, as they are not datasets: papers."]
