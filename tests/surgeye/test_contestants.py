import json
from functools import partial

import pytest
from PIL import Image
from typer.testing import CliRunner

from agent.engines.base import Reply
from bench.runner import run
from bench.runs import RunFolder
from surgeye.cli import app
from surgeye.contestants import Setup, make_system
from surgeye.service import Service
from surgeye.settings import Settings
from tests.bench.made_up import made_up_data, question, write_questions
from tests.engines import ScriptedEngine
from tests.stand_ins import scene

SCRIPT = {
    "Is the hook in view right now?": "seen(hook, at=now)",
    "Is the grasper in view?": "seen(grasper)",
    "How long was the grasper in view?": "duration(grasper)",
}
HOOK, STILL, GRASPER = SCRIPT
QUESTIONS = [
    question("hook", HOOK, True, at=150),
    question("grasper", GRASPER, 170, dimension="PTR", type="seconds", tolerance=5),
    question("still", STILL, True, frame=60, media="still.png"),
]


class Engine(ScriptedEngine):
    def __init__(self, said="yes"):
        super().__init__(SCRIPT)
        self.said, self.prompts = said, []

    def complete(self, prompt, schema):
        self.prompts.append((prompt, schema["properties"]["answer"]))
        return Reply(text=json.dumps({"answer": self.said}) if self.said else "Sorry")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = made_up_data(tmp_path_factory.mktemp("data"))
    Image.fromarray(scene(grasper=[(0, 1)])(0)).save(folder / "still.png")
    return folder


@pytest.fixture
def go(folder, tmp_path, perceiver, own_settings):
    def go(name, engine, questions=QUESTIONS, out="out"):
        services = partial(Service, perceiver=perceiver, engine=engine)
        setup = Setup(Settings(home=tmp_path / "home"), folder, tmp_path / out, 100, make_service=services)
        with setup.resources:
            file = write_questions(tmp_path / f"{out}.jsonl", questions)
            run(file, make_system(name, setup), tmp_path / out / name, name=name, data=folder, concurrency=2)
        return {result.question.id: result for result in RunFolder(tmp_path / out / name).results()}

    return go


def verdicts(results):
    return {name: result.right for name, result in results.items()}


def test_only_the_oracle_reads_labels_and_a_sample_is_perceived_once(go, perceiver, tmp_path):
    assert verdicts(go("oracle", Engine())) == {"hook": True, "grasper": True, "still": True}
    assert not perceiver.frames
    assert verdicts(go("surgeye", Engine())) == {"hook": False, "grasper": True, "still": True}
    go("serialized", Engine())
    assert set(perceiver.frames.values()) == {61 + 1}
    assert not (tmp_path / "home").exists()


def test_no_question_learns_from_another(go):
    def requests(questions, out):
        go("oracle", engine := Engine(), questions, out)
        return {r.question: (r.history, r.exchanges, r.earlier) for r in engine.requests}

    together = requests(QUESTIONS, "forwards")
    assert together == requests(QUESTIONS[::-1], "backwards")
    assert together[GRASPER] == requests(QUESTIONS[1:2], "alone")[GRASPER] == ([], [], {})


def test_serialized_sees_findings_up_to_now_and_text_only_sees_none(go):
    asked = [question("now", "Is the grasper there?", at=60)]
    engine = Engine()
    assert go("serialized", engine, asked)["now"].right
    assert go("text-only", engine, asked)["now"].right
    (serialized, _), (text_only, _) = engine.prompts
    assert "1:00 detection: grasper at x=0.4 y=0.4; phase: preparation\nThe time now is 1:00.\nQuestion:" in serialized
    assert 2 < serialized.count("phase:") < 10
    assert "preparation" not in text_only


def test_an_ablation_may_decline_only_where_that_can_be_right(go):
    asked = [
        question("which", "Which?", "specimen_bag", dimension="MSR", options=["hook", "specimen_bag"]),
        question("unknown", "Any gauze?", None, set="unavailable", may_decline=True),
    ]
    engine = Engine("specimen bag")
    assert go("text-only", engine, asked)["which"].right
    assert [("gauze" in prompt) == ("anyOf" in schema) for prompt, schema in engine.prompts] == [True, True]
    assert {"enum": ["hook", "specimen bag"]} in [schema for _, schema in engine.prompts]
    assert go("text-only", Engine("unavailable"), asked, "declines")["unknown"].right
    assert "not the JSON" in go("text-only", Engine(None), asked, "garbles")["which"].response.text


def test_build_run_and_report_from_the_command_line(folder, tmp_path, chat, own_settings):
    def surgeye(*arguments):
        result = CliRunner().invoke(app, ["bench", *map(str, arguments), "--json"], catch_exceptions=False)
        return json.loads(result.stdout)

    file, out = tmp_path / "questions.jsonl", tmp_path / "out"
    assert surgeye("build", "--data", folder, "--out", file, "--size", 20)["BER"]["n"] == 20
    write_questions(file, [question(n, f"Was there a hook at 2:0{n}?") for n in range(4)])
    options = ("--data", folder, "--out", out, "--limit", 3, "--llm-url", chat.url)
    scores = surgeye("run", file, "--system", "oracle", *options)
    assert (scores["system"], scores["dimensions"]["BER"]["accuracy"], scores["failed"]) == ("oracle", 100, 0)
    assert surgeye("report", out)["systems"][0]["settings"]["setup"] == {"model": "scripted", "agent": True}
    assert "<svg" in (out / "report.html").read_text()
