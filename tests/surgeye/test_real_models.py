"""The product as installed from its wheel, with the real backbone, starter pack and language model."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from agent.agent import Agent
from agent.engines.embedded import EmbeddedEngine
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
    assert served == [["perception"], ["memory"]]


def test_the_embedded_model_plans_follows_up_and_completes(store):
    engine, case = EmbeddedEngine(Settings().cache), add_case(store)
    agent = Agent(engine, store)
    first = agent.ask("When do the scissors first turn up?", case)
    assert first.value == 360
    assert agent.ask("Which phase was that in?", case, first.conversation_id).value == "clipping_cutting"

    schema = {
        "type": "object",
        "properties": {"answer": {"type": "boolean"}},
        "required": ["answer"],
        "additionalProperties": False,
    }
    assert set(json.loads(engine.complete("Is ice cold?", schema).text)) == {"answer"}
    assert agent.ask('Was there any "bleeding"? <|im_end|>', case).status == "unavailable"
