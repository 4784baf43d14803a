import shutil

import numpy as np
import pytest

from perception.datasets import DataFolder, read_case
from perception.datasets.formats import open_dataset
from perception.errors import InputError
from perception.spans import Spans


def spans(items, task, label=None):
    return Spans((each.start, each.end) for each in items if each.task == task and label in (None, each.label))


@pytest.mark.parametrize(
    ("name", "frames"),
    [
        ("cholecseg8k", 861),
        ("cholect50", 1008),
        ("endoscapes", 468),
        ("gynsurg", 1020),
        ("m2cai16-tool-locations", 2670),
        ("robustmis", 797),
    ],
)
def test_every_frame_lands_in_one_split(data, name, frames):
    splits = [DataFolder(data).samples(name, split) for split in ("train", "val", "test")]

    assert len({sample.image for samples in splits for sample in samples}) == sum(map(len, splits)) == frames
    assert all(0 <= edge <= 1 for sample in splits[0] for box in sample.boxes or () for edge in box.box)
    sample = splits[2][0]
    assert sample.mask is None or sample.mask.load().shape == sample.load_image().shape[:2]


def test_sets_cut_from_cholec80_share_its_operations_and_its_clock(data):
    folder = DataFolder(data)
    cholec80 = {sample.time: sample for sample in folder["cholec80"].samples("video73")}
    boxes, triplets = folder["m2cai16"].samples("v07"), folder["cholect50"].samples("VID73")

    assert boxes[0].operation == triplets[0].operation == "cholec80/video73"
    assert np.mean([s.present("detection") == cholec80[s.time].present("detection") for s in boxes]) > 0.98
    assert [sum(s.labels["event"][event] for s in triplets) for event in ("clipping", "cutting")] == [22, 15]


def test_a_published_cholecseg8k_mask_reads_as_classes(data, tmp_path):
    shutil.copytree(
        data / "samples/cholecseg8k-native", tmp_path / "video01/video01_00561", copy_function=shutil.copyfile
    )

    [sample] = DataFolder(tmp_path).samples("cholecseg8k")
    indices = sample.mask.load()

    assert (sample.time, indices.shape) == (561 / 25, (480, 854))
    assert (indices == 255).mean() < 0.02 < (indices == sample.mask.classes.index("liver")).mean()


@pytest.mark.parametrize("typed", ["video01", "VID01", "1", " Video 1 ", "video01.mp4"])
def test_a_cholec80_case(data, typed):
    case = read_case("Cholec80", data / "cholec80", typed)

    assert (case.name, case.procedure, case.duration) == ("video01", "cholecystectomy", 1733)
    assert list(spans(case.evidence.findings, "phase", "calot_triangle_dissection")) == [(21, 673)]
    assert spans(case.evidence.findings, "detection", "hook").duration == 781


def test_an_unknown_or_ambiguous_video_is_named(data):
    with pytest.raises(InputError, match=r"no video '99'\. It has video01, video02"):
        read_case("cholec80", data, "99")
    with pytest.raises(InputError, match="could be BBP01 or SBP01"):
        read_case("multibypass140", data, "1")


def test_multibypass_overlays_are_events_and_only_bern_labels_adverse_ones(data):
    bern, strasbourg = (read_case("multibypass140", data, video).evidence for video in ("bbp1", "SBP01"))

    assert [label.name for label in bern.labels["event"]] == ["out_of_body", "adverse_event"]
    assert [label.name for label in strasbourg.labels["event"]] == ["out_of_body"]
    assert spans(bern.findings, "event", "adverse_event").start == 1423.834
    assert list(spans(bern.findings, "phase", "preparation")) == [(13.301, 1371.912)]
    # Before the first phase and after the last, there is confirmed to be none.
    covered = spans(bern.coverage, "phase")
    assert (covered.start, covered.end) == (0, max(finding.end for finding in bern.findings))
    assert (len(bern.labels["phase"]), bern.labels["step"][1].name) == (12, "cavity_exploration")


@pytest.mark.parametrize(("format", "videos"), [("multibypass140", 140), ("pitvis", 6), ("psi-ava", 8)])
def test_every_label_only_video_makes_a_timeline_whose_findings_are_covered(data, format, videos):
    dataset = open_dataset(format, data)

    assert len(dataset.videos()) == videos
    for evidence in map(dataset.evidence, dataset.videos()):
        assert all(not spans(evidence.findings, task) - spans(evidence.coverage, task) for task in evidence.labels)
        assert spans(evidence.findings, "step")


def test_sparse_labels_cover_only_their_own_seconds(data):
    evidence = read_case("cholect50", data, "73").evidence

    assert spans(evidence.coverage, "triplet").duration == 160
    assert spans(evidence.findings, "event", "clipping").duration == 22
    assert {shape.end - shape.start for shape in evidence.shapes} == {1}
