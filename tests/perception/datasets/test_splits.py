from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from perception.datasets import DataFolder
from perception.datasets.splits import split_by_seed
from perception.errors import InputError


@pytest.fixture
def cholec(write, tmp_path):
    """Ten operations, each under three datasets' names."""
    for number in range(67, 77):
        write(f"cholec80/phase_annotations/video{number}-phase.txt", "Frame\tPhase\n0\tPreparation")
        write(f"CholecT50/labels/VID{number}.json", "{}")
        write(f"m2cai16-tool-locations/Annotations/v{number - 66:02d}_000025.xml", "")
    return tmp_path


def test_an_operation_has_one_split_under_every_name(cholec):
    folder = DataFolder(cholec, seed=3)

    for split, count in {"train": 7, "val": 1, "test": 2}.items():
        operations = [[folder[name].operation(video) for video in folder.videos(name, split)] for name in folder.names]
        assert operations[0] == operations[1] == operations[2]
        assert len(operations[0]) == count


def test_a_splits_file_may_use_any_dataset_s_names_and_governs_a_subfolder(cholec, write):
    write("splits.csv", "Dataset;Video;Split\nm2cai16;v01;Testing\nCholecT50;VID68;test\ncholec80;69;TEST")

    assert {"video67", "video68", "video69"} <= set(DataFolder(cholec).videos("cholec80", "test"))
    assert DataFolder(cholec / "cholec80").videos("cholec80", "test") == DataFolder(cholec).videos("cholec80", "test")


def test_a_splits_file_cannot_put_an_operation_on_two_sides(cholec, write):
    write("splits.csv", "source,video,split\ncholec80,video70,train\nm2cai16-tool-locations,v04,test")

    with pytest.raises(InputError, match="line 3: cholec80/video70 is in both train and test"):
        DataFolder(cholec)


def test_a_patient_that_endoscapes_shares_follows_cholec80(cholec, write):
    write("endoscapes/cvs.csv", "video,frame,C1,C2,C3\n7,25,0,0,1\n8,25,0,0,1\n33,25,0,0,1")
    write("splits.csv", "source,video,split\ncholec80,video72,test")
    folder = DataFolder(cholec)

    assert (folder.split_of("endoscapes/7"), folder.split_of("endoscapes/8")) == ("test", "train")
    assert folder.split_of("endoscapes/33") == folder.split_of("cholec80/video110")


def test_a_folder_without_datasets_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no dataset"):
        DataFolder(tmp_path)


@given(st.lists(st.text(max_size=4), unique=True, min_size=3, max_size=60), st.integers(0, 99))
def test_seeded_splits_fill_all_three_whatever_the_order(operations, seed):
    splits = split_by_seed(operations, seed)
    counts = Counter(splits.values())

    assert splits == split_by_seed(reversed(operations), seed)
    assert len(counts) == 3
    assert abs(counts["test"] - 0.2 * len(operations)) <= 0.5


@pytest.mark.parametrize("inside", [".", "mine"])
def test_rows_that_match_no_operation_are_each_named(write, tmp_path, inside):
    write("mine/labels.csv", "video,phase,start,end\nop1,a,0,9\nop2,a,0,9")
    write("splits.csv", "source,video,split\nmnie,op1,test\nMine,OP2.mp4,val\nmine,op22,test")

    with pytest.raises(InputError, match=r"matches line 2 \(mnie, op1\); line 4 \(mine, op22\)\."):
        DataFolder(tmp_path / inside)


def test_a_public_dataset_s_rows_must_match_unless_it_is_not_there(cholec, write):
    write("splits.csv", "source,video,split\nendoscapes,200,test")
    assert "not here: endoscapes" in " ".join(DataFolder(cholec).notes)

    write("splits.csv", "source,video,split\ncholec80,video7,test")
    with pytest.raises(InputError, match=r"line 2 \(cholec80, video7\)"):
        DataFolder(cholec)


def test_one_dataset_s_splits_need_no_source(write, tmp_path):
    write("labels.csv", "video,phase,start,end\nop1,a,0,9\nop2,a,0,9")
    write("splits.csv", "video,split\nop2,test")

    assert DataFolder(tmp_path).videos(tmp_path.name, "test") == ["op2"]
