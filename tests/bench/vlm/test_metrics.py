import pytest

from bench.vlm.arena import metrics
from bench.vlm.arena.tasks import arena_score


def row(miou, vqa, phase, action, triplet, cvs):
    return {
        "localisation": {"miou": miou},
        "vqa": {"accuracy": vqa},
        "phase": {"accuracy": phase},
        "action": {"accuracy": action},
        "triplet": {"triplet_accuracy": triplet},
        "cvs": {"accuracy": cvs},
    }


@pytest.mark.parametrize(
    ("tables_3_and_4", "table_2"),
    [
        pytest.param((59.40, 63.46, 76.40, 42.90, 13.10, 76.60), 331.86, id="SurgVLM-72B OV"),
        pytest.param((48.40, 59.72, 71.20, 40.10, 12.98, 74.51), 306.91, id="SurgVLM-32B"),
        pytest.param((34.00, 59.67, 70.30, 45.80, 4.15, 76.86), 290.78, id="SurgVLM-7B"),
        pytest.param((19.90, 47.05, 38.89, 24.40, 1.85, 59.61), 191.70, id="Gemini 2.0 Flash"),
        pytest.param((10.60, 36.82, 30.45, 31.10, 0.35, 65.88), 175.20, id="Qwen2.5-VL-7B"),
        pytest.param((7.70, 38.31, 36.43, 28.10, 1.50, 6.67), 118.71, id="GPT-4o"),
    ],
)
def test_the_arena_score_gives_the_papers_leaderboard(tables_3_and_4, table_2):
    assert arena_score(row(*tables_3_and_4)) == table_2


@pytest.mark.parametrize("task", row(*range(6)))
def test_five_tasks_have_no_arena_score(task):
    assert arena_score({name: scores for name, scores in row(*range(6)).items() if name != task}) is None


def test_one_constant_answer_scores_as_llava_does_on_the_papers_eight_actions():
    rows = [("a", "a")] * 51 + [("bcdefgh"[n % 7], "a") for n in range(949)]
    expected = {"accuracy": 0.0510, "recall": 0.1250, "precision": 0.0064, "jaccard": 0.0064}
    assert metrics.classification(rows) == pytest.approx(expected, abs=1e-4)


def test_localisation_counts_a_missing_box_as_a_miss():
    box = (0, 0, 0.5, 1)
    scores = metrics.localisation([("hook", box, box), ("hook", box, None), ("grasper", box, (0, 0, 0.31, 1))])
    assert scores == pytest.approx({"miou": 1.62 / 3, "map50": 0.75, "map75": 0.25, "coco_ap": 0.4})


def test_triplet_parts_are_scored_apart():
    true, near = ("hook", "dissecting", "liver"), ("hook", "dissecting", "fat")
    scores = metrics.triplets([("v", {true}, {true}), ("v", {true}, {near}), ("v", set(), set()), ("v", set(), None)])
    assert (scores["instrument_accuracy"], scores["target_accuracy"], scores["triplet_accuracy"]) == (0.75, 0.5, 0.5)
    assert (scores["instrument_map"], scores["triplet_map"]) == (1, 0.75)


def test_always_no_is_accurate_but_not_balanced():
    scores = metrics.safety([("plate", "no", "no")] * 3 + [("plate", "yes", "no")])
    assert (scores["accuracy"], scores["balanced_accuracy"]) == (0.75, 0.5)
    assert metrics.safety([("plate", "no", "no")])["balanced_accuracy"] is None


def test_wording():
    sentence = "The hook is at the top left."
    assert metrics.wording([(sentence, sentence)]) == pytest.approx({"bleu4": 1, "meteor": 1, "rouge1": 1}, abs=0.01)
    assert metrics.wording([(sentence, "top left")])["rouge1"] == 2 / 7
    assert metrics.wording([(sentence, "")]) == {"bleu4": 0, "meteor": 0, "rouge1": 0}
