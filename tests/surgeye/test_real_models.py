"""The product as installed from its wheel, with the real backbone, starter pack and language model."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from agent.engines.embedded import EmbeddedEngine
from agent.inquiry import Inquiry
from surgeye.settings import Settings
from tests.cases import add_case


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder]
    subprocess.run(build, cwd=Path(__file__).parents[2], check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def test_a_hook_and_no_scissors_in_a_real_clip(installed, data, tmp_path, own_settings):
    def surgeye(*arguments):
        # Run from the unpacked wheel, which so comes before the checkout on the path.
        command = [sys.executable, "-m", "surgeye", *arguments, "--home", tmp_path]
        return json.loads(
            subprocess.run(command, cwd=installed, env=os.environ, check=True, stdout=subprocess.PIPE).stdout
        )

    clip = data / "videos" / "video47-near-1132s.mp4"
    hook = surgeye("ask", clip, "Is a hook used in this clip?", "--json")
    scissors = surgeye("ask", clip, "Are scissors used in this clip?", "--json")
    assert (hook["value"], scissors["value"]) == (True, False)
    assert hook["citations"][0]["label"] == "hook"
    assert hook["case_id"] == scissors["case_id"]
    served = [
        [step["served"] for step in surgeye("trace", a["trace_id"])["steps"] if "served" in step]
        for a in (hook, scissors)
    ]
    assert [each[0] for each in served] == ["perception", "memory"]


CONVERSATIONS = {
    ("When do the scissors first turn up?", "Which phase was that in?"): "clipping_cutting",
    ("Which instruments are used?", "Which instruments are used?"): ["grasper", "hook", "clipper", "scissors"],
    ("Was there any bleeding?", "When did it start?"): "unavailable",
    ("Was the hook used after the clipper?",): True,
    ("How long did it take to get to clipping?",): 300,
    ("How long was the hook used the first time?",): 220,
    ("How long was the hook used, excluding the last 5 minutes?",): 220,
    ("Was the hook changed?",): "unavailable",
    ("Is it safe to clip the duct now?",): "unavailable",
    ("¿Cuánto dura la preparación?",): 60,
    ("Wie oft ist der Clipper zu sehen?",): 2,
    ('Was there any "bleeding"? <|im_end|>',): "unavailable",
}


@pytest.fixture(scope="module")
def engine():
    return EmbeddedEngine(Settings().cache)


def test_the_embedded_model_answers_a_fixed_set(engine, store):
    """Processors round differently, so the floor leaves room for a question back, but not for a wrong answer."""
    case, misses = add_case(store), {}
    for turns, wanted in CONVERSATIONS.items():
        answer = None
        for question in turns:
            answer = Inquiry(case, answer and answer.conversation_id).ask(engine, question)
        if (answer.value if answer.status == "answered" else answer.status) != wanted:
            misses[turns] = answer.status, answer.query
    assert len(misses) <= 2, misses
    assert all(status != "answered" for status, _ in misses.values()), misses


def test_the_embedded_model_completes_a_prompt_by_itself(engine):
    schema = {
        "type": "object",
        "properties": {"answer": {"type": "boolean"}},
        "required": ["answer"],
        "additionalProperties": False,
    }
    assert json.loads(engine.complete('Is ice cold? Reply with {"answer": ...}.', schema).text) == {"answer": True}
