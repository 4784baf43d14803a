import json
import shutil

import pytest

from bench import runner
from bench.jsonl import read_lines
from bench.questions.question import Posed, Question
from bench.systems.base import Response
from bench.vlm.arena.build import write_questions
from bench.vlm.arena.contestant import Contestant
from bench.vlm.arena.suite import grade
from bench.vlm.arena.table import leaderboard, markdown
from bench.vlm.data.facts import write_box, write_triplets
from bench.vlm.models import open_model
from bench.vlm.system import VlmSystem
from perception.datasets import DataFolder
from perception.errors import BackendError, InputError
from tests.bench.vlm.stand_ins import VisionServer
from tests.stand_ins import PaintPerceiver
from tests.videos import write_video


def read(path):
    return [question for _, question in read_lines(path, Question)]


def run(questions, url, root, out):
    system = VlmSystem(open_model(url, "asked-for"), root, frames=4)
    return runner.run(questions, system, out, name=out.name, data=root)


@pytest.fixture
def questions(painted, tmp_path):
    write_questions(DataFolder(painted), tmp_path / "questions.jsonl", frames=5)
    return tmp_path / "questions.jsonl"


def test_the_papers_own_datasets_give_their_questions(questions):
    asked = {question.id: question for question in read(questions)}
    assert {question.video for question in asked.values()} == {"instrument_dataset_2", "seq_2", "video_02"}
    box = asked["localisation-instrument_dataset_2-0-0"]  # Not about the needle drivers, of which there are two.
    assert (box.question, box.answer) == ("Give the bounding box of the prograsp forceps.", [0.25, 0.25, 0.5, 0.5])
    assert asked["vqa-seq_2-0-0 ov"].proof["reference"] == "it is located at left-top"
    assert len(asked["action-video_02-0-0 mcq"].options) == 8
    assert asked["action-video_02-1-0 ov"].answer == "none of the defined actions"


@pytest.mark.parametrize(
    ("reply", "right"),
    [
        ("The surgeon is Tying a knot.", True),
        ("Knotting the thread", False),
        ("Cutting the suture or tying a knot", False),
    ],
)
def test_open_vocabulary_needs_the_exact_keyword_and_no_rival_before_it(questions, reply, right):
    [question] = [question for question in read(questions) if question.id == "action-video_02-0-0 ov"]
    assert grade(question, Response(value=reply)) is right


def test_missing_tasks_are_named_and_give_no_arena_score(questions, painted, tmp_path):
    with VisionServer(lambda prompt: "[20, 15, 40, 30]" if "box" in prompt else "left-top, tying a knot") as server:
        scores = run(questions, server.url, painted, tmp_path / "out/vlm")
    assert scores.models == ["really-served"]
    for protocol in scores.metrics.values():
        assert protocol["arena"] is None
        assert protocol["missing"] == dict.fromkeys(["phase", "triplet", "cvs"], "no data")
    line = "| vlm | really-served | ov | 100.0 | 100.0 | missing | 50.0 | missing | missing | 0 of 4 | none |"
    assert line in markdown(leaderboard(tmp_path / "out"))


def test_true_answers_to_all_six_tasks_score_600(data, painted, tmp_path):
    root = shutil.copytree(painted, tmp_path / "data")
    for name in ("cholect50", "endoscapes"):
        (root / name).symlink_to(data / name)
    with (root / "splits.csv").open("a") as splits:
        splits.write("\ncholec80,video73,test\nendoscapes,170,test")
    path = tmp_path / "questions.jsonl"
    assert all(write_questions(DataFolder(root), path, frames=3).values())

    def true_reply(question):
        if question.type == "localisation":
            return write_box(question.answer, (80, 60))
        return write_triplets(question.answer) if question.type == "triplet" else question.answer

    in_order = iter(sorted(read(path), key=lambda question: question.sample))
    with VisionServer(lambda prompt: true_reply(next(in_order))) as server:
        scores = run(path, server.url, root, tmp_path / "vlm")
    assert [protocol["arena"] for protocol in scores.metrics.values()] == [600, 600]
    assert scores.metrics["ov"]["tasks"]["phase"]["substitute"] is True


def test_a_server_that_is_down_then_unreadable_gives_counted_failures_and_the_run_resumes(questions, painted, tmp_path):
    with VisionServer() as server:
        pass
    down = run(questions, server.url, painted, tmp_path / "vlm")
    assert down.failed == 7
    assert all("cannot be reached" in cause for cause in down.failures.values())

    with VisionServer(lambda prompt: "" if "Where" in prompt else "I cannot help.", port=server.server_port) as server:
        causes = list(run(questions, server.url, painted, tmp_path / "vlm").failures.values())
        assert [sum(part in cause for cause in causes) for part in ("no box", "empty reply", "no option")] == [1, 2, 2]
        server.script, server.prompts = lambda prompt: "A. [1, 2, 3, 4]", []
        assert run(questions, server.url, painted, tmp_path / "vlm").failed == 0
        assert len(server.prompts) == 5


def test_runs_on_different_questions_share_no_table(questions, painted, tmp_path):
    with VisionServer() as server:
        run(questions, server.url, painted, tmp_path / "out/one")
        questions.write_text(questions.read_text().splitlines()[0])
        run(questions, server.url, painted, tmp_path / "out/other")
    with pytest.raises(InputError, match="different questions"):
        leaderboard(tmp_path / "out")


def test_a_video_is_shown_as_frames_with_their_times(tmp_path):
    write_video(tmp_path / "case.mp4", 40, 1)
    posed = Posed(id="1", dataset="d", video="v", media="case.mp4", question="How long?", type="seconds")
    with VisionServer(lambda prompt: "About 1:05.", most_images=2) as server:
        system = VlmSystem(open_model(server.url, None), tmp_path, frames=2)
        assert system.describe()["model"] == "listed"
        assert system.ask(posed).value == 65
        system.ask(posed.model_copy(update={"window": (20, 40)}))
        system.ask(posed.model_copy(update={"at": 40}))
        with pytest.raises(BackendError, match=r"At most 2 image.*SURGEYE_VLM_FRAMES"):
            VlmSystem(open_model(server.url, None), tmp_path, frames=3).ask(posed)
    assert "At 00:10 (10 s):[image]At 00:30 (30 s):[image]How long?" in server.prompts[0]
    assert "At 00:25 (25 s):[image]At 00:35 (35 s):[image]" in server.prompts[1]
    assert "\nAt 00:39 (39 s):[image]How long?" in server.prompts[2]


class Says:
    """Stands in for the agent."""

    reads_labels = False

    def __init__(self, value):
        self.value = value

    def describe(self):
        return {"model": "scripted"}

    def ask(self, posed):
        assert posed.options is None
        return Response(value=self.value, text=json.dumps(self.value))


@pytest.mark.parametrize(
    ("task", "value", "options", "expected"),
    [
        ("phase", "clipping_cutting", ["preparation", "clipping and cutting"], "clipping and cutting"),
        ("vqa", ["grasp", "retract"], ["cutting", "retracting"], "retracting"),
        ("vqa", ["grasp"], ["cutting", "retracting"], None),
        ("vqa", "top_left", None, "top left"),
    ],
)
def test_surgeyes_value_is_put_in_the_benchmarks_terms(painted, task, value, options, expected):
    posed = Posed(id="1", suite="surgvlm", dataset="d", video="v", question="What?", type=task, options=options)
    assert Contestant(Says(value), PaintPerceiver(), painted).ask(posed).value == expected


def test_surgeye_gives_its_detected_box_and_sits_out_a_task_without_labels(questions, painted, tmp_path):
    questions.write_text(questions.read_text().replace("prograsp forceps", "grasper"))
    system = Contestant(Says("top_left"), PaintPerceiver(), painted)
    scores = runner.run(questions, system, tmp_path / "surgeye", name="surgeye").metrics["ov"]
    assert scores["tasks"]["localisation"]["miou"] == 100
    assert scores["missing"]["action"] == "the system has no labels for it"
