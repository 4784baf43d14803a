import json
from statistics import fmean

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from perception.datasets import DataFolder, LabelledBox
from perception.datasets.cholec80 import PHASES
from perception.evaluation import metrics
from perception.stage import Candidate


def test_phase_scores_match_the_reference_values(data):
    folder, videos = DataFolder(data), {}
    for path in sorted((data / "predictions/cholec80").glob("*.txt")):
        sequence = folder.sequence("cholec80", path.name.partition("-")[0], "phase")
        predicted = dict(np.loadtxt(path, int).tolist())
        assert sequence.labels == PHASES
        videos[path.name] = sequence.flags.argmax(1).tolist(), [predicted[round(25 * time)] for time in sequence.times]

    assert (len(videos), sum(len(truth) for truth, _ in videos.values())) == (38, 94_305)
    assert fmean(metrics.phase_accuracy(*pair) for pair in videos.values()) == pytest.approx(0.868889, abs=1e-6)
    assert fmean(metrics.phase_f1(*pair).value for pair in videos.values()) == pytest.approx(0.817069, abs=1e-6)
    assert metrics.phase_f1(*videos["video41-phase.txt"]).value == pytest.approx(0.809699, abs=1e-6)


def test_triplet_ap_matches_ivtmetrics(data):
    folder = DataFolder(data)
    paths = sorted((data / "predictions/cholect45").glob("*.npz"))
    sequences = [folder.sequence("cholect45", path.stem, "triplet") for path in paths]
    videos = [(sequence.flags, np.load(path)["scores"]) for sequence, path in zip(sequences, paths, strict=True)]
    scores = {part: metrics.triplet_ap(videos, sequences[0].labels, part) for part in ("ivt", "i", "v", "t")}

    expected = {"ivt": 0.137168, "i": 0.706612, "v": 0.452617, "t": 0.289993}
    assert {part: score.value for part, score in scores.items()} == pytest.approx(expected, abs=1e-6)
    assert len(scores["ivt"].per_class) == 68


def test_ap50_matches_the_coco_tools_run_on_another_system_s_files(data):
    truth = COCO(str(data / "psi-ava/coco_anns/val_coco_anns_v3_35s.json"))
    published = json.loads((data / "predictions/psi-ava/val_coco_preds_v3_35s.json").read_text())["annotations"]
    found = [item for item in published if item["score"]]
    reference = COCOeval(truth, truth.loadRes(found), "bbox")
    reference.evaluate(), reference.accumulate(), reference.summarize()

    def frames(items):
        boxes = {image: [] for image in sorted(truth.imgs)}
        for item in items:
            x, y, w, h = np.divide(item["bbox"], (1280, 800) * 2)
            boxes[item["image_id"]].append(Candidate(str(item["category_id"]), item.get("score"), (x, y, x + w, y + h)))
        return list(boxes.values())

    score = metrics.ap50(frames(truth.anns.values()), frames(found), list("1234567"))
    assert score.value == pytest.approx(reference.stats[1], abs=1e-9)


def test_ap50_ranks_a_false_box_above_a_true_one():
    box, elsewhere = (0.1, 0.1, 0.4, 0.4), (0.6, 0.6, 0.9, 0.9)
    truth = [[LabelledBox("hook", box)], [LabelledBox("grasper", box)]]
    predicted = [[Candidate("hook", 0.5, box)], [Candidate("hook", 0.9, elsewhere)]]

    score = metrics.ap50(truth, predicted, ["hook", "grasper", "clipper"])

    assert score.per_class == pytest.approx({"hook": 0.5, "grasper": 0})
    assert score.unscored == ("clipper",)
    assert metrics.ap50(truth, [[], []], ["hook"]).value == 0


@pytest.mark.parametrize(("switch", "strict", "relaxed"), [(25, 55, 60), (35, 55, 60), (15, 45, 55), (45, 45, 55)])
def test_relaxed_boundaries_forgive_ten_seconds_on_the_side_where_the_switch_is(switch, strict, relaxed):
    truth, predicted = ["a"] * 30 + ["b"] * 30, ["a"] * switch + ["b"] * (60 - switch)

    assert metrics.phase_accuracy(truth, predicted) == pytest.approx(strict / 60)
    assert metrics.phase_accuracy(truth, metrics.relax(truth, predicted, range(60))) == pytest.approx(relaxed / 60)


def test_relaxed_boundaries_count_in_seconds_and_forgive_no_third_phase():
    truth, times = list("aaaabbbb"), range(0, 32, 4)

    assert metrics.relax(truth, list("abbbbbbb"), times) == list("abaabbbb")
    assert metrics.relax(truth, list("aaacbbbb"), times) == list("aaacbbbb")


def test_classes_without_positives_are_unscored_and_leave_the_mean_alone():
    flags, scores = [[1, 0, 0], [0, 0, 0], [1, 0, 0]], [[0.9, 0.5, 0.5], [0.1, 0.5, 0.5], [0.8, 0.5, 0.5]]

    for score in (
        metrics.average_precision([(flags, scores)], "abc"),
        metrics.label_f1(flags, np.array(scores) > 0.4, "abc"),
    ):
        assert (score.value, score.unscored) == (1, ("b", "c"))


def test_unknown_flags_are_not_scored():
    assert metrics.label_f1([[1], [-1], [0], [1]], [[1], [1], [0], [0]], ["hook"]).value == pytest.approx(2 / 3)


def test_ignored_pixels_count_for_nothing():
    truth = np.array([1] * 8 + [0] * 4 + [255] * 4, np.uint8).reshape(4, 4)
    classes = ["background", "gallbladder"]

    score = metrics.dice([metrics.overlap(truth, classes, {"gallbladder": truth > 0})], ["gallbladder"])

    assert score.per_class == {"gallbladder": 1}
    with pytest.raises(ValueError, match="holds 9"):
        metrics.overlap(np.full((4, 4), 9, np.uint8), classes, {})


def test_dice_pools_pixels_so_a_false_mask_in_an_empty_frame_costs():
    full, classes = np.ones((2, 2), np.uint8), ["background", "liver"]
    frames = [metrics.overlap(truth, classes, {"liver": full > 0}) for truth in (full, full * 0)]

    assert metrics.dice(frames, ["liver"]).value == pytest.approx(2 / 3)


def test_first_appearance_also_judges_instruments_that_never_appear():
    truth = {"hook": 100, "clipper": 500, "scissors": 600, "bipolar": None, "irrigator": None}
    score = metrics.first_appearance(truth, {"hook": 130, "clipper": 469, "irrigator": 7})

    assert score.per_class == {"hook": 1, "clipper": 0, "scissors": 0, "bipolar": 1, "irrigator": 0}
