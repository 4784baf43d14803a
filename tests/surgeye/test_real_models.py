"""The product as installed from its wheel, with the real backbone, starter pack and language model.

The model is shown only its most basic examples, as reading all of them takes a core ten minutes. The benchmarks
measure it with all of them.
"""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from agent.engines import prompt
from agent.engines.embedded import EmbeddedEngine, script, setup
from agent.inquiry import Inquiry
from surgeye.settings import Settings
from tests.cases import add_case

BASIC_EXAMPLES = 44


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder]
    subprocess.run(build, cwd=Path(__file__).parents[2], check=True, capture_output=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    examples = folder / "site" / "agent" / "engines" / "examples.txt"
    examples.write_bytes(b"\n\n".join(examples.read_bytes().split(b"\n\n")[-BASIC_EXAMPLES:]))
    return folder / "site"


@pytest.fixture(scope="module")
def cache():
    """It shares the weights with the usual cache, where another reading of the examples would displace the whole."""
    usual, own = (setup.folder_of(Settings().cache / each, setup.DEFAULT_MODEL) for each in ("", "tests"))
    setup.fetch(setup.DEFAULT_MODEL, usual, lambda step, done: None)
    own.mkdir(parents=True, exist_ok=True)
    for file in filter(Path.is_file, usual.iterdir()):
        if not (own / file.name).is_symlink():
            (own / file.name).symlink_to(file)
    return own.parent


def test_a_hook_and_no_scissors_in_a_real_clip(installed, cache, data, tmp_path, own_settings):
    environment = os.environ | {"SURGEYE_CACHE": str(cache)}

    def surgeye(*arguments):
        # Run from the unpacked wheel, which so comes before the checkout on the path.
        command = [sys.executable, "-m", "surgeye", *arguments, "--home", tmp_path]
        return json.loads(
            subprocess.run(command, cwd=installed, env=environment, check=True, stdout=subprocess.PIPE).stdout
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
    ("Was the hook used during the preparation?",): False,
    ("At what time does the clipping phase begin?",): 300,
    ("Did the hook break?",): "unavailable",
    ("Is it safe to clip the duct now?",): "unavailable",
    ("¿Cuánto dura la preparación?",): 60,
    ("Wie oft ist der Clipper zu sehen?",): 2,
    ('Was there any "bleeding"? <|im_end|>',): "unavailable",
}


@pytest.fixture(scope="module")
def engine(installed, cache):
    read_once = prompt.examples, script.examples, script.examples_backwards
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(prompt, "files", lambda package: installed / package.replace(".", "/"))
        for function in read_once:
            function.cache_clear()
        yield EmbeddedEngine(cache)
    for function in read_once:
        function.cache_clear()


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
