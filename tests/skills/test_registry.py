"""Operators describe themselves, and another package can add one."""

import os
import subprocess
import sys
from pathlib import Path

from memory_store.sample import SAMPLE_ID, add_sample_case
from skills.provider import StoredEvidence
from skills.reference import table
from skills.registry import operators
from tests.cases import run

ROOT = Path(__file__).parents[2]

PLUGIN = '''
from skills import Number, Scope, Signal, UnavailableError, operator

@operator("the episodes a minute of {what}{scope}", example="rate(hook)", asked="How often a minute is the hook in?")
def rate(what: Signal, scope: Scope) -> Number:
    """How often it appears."""
    if what.unknown:
        raise UnavailableError("Part of that time is unknown.")
    return Number.exactly(60 * len(what.present) / scope.window.present.duration, what)
'''

ASK = """
import sys
from pathlib import Path
from agent.engines.embedded import script
from agent.engines.embedded.grammar import grammar
from skills.lexicon import Lexicon
from skills.reference import table
from tests.cases import add_case, open_store, run

outcome = run(add_case(open_store(Path(sys.argv[1]))), "rate(clipper, during=clipping_cutting) > 1")
print(outcome.text, len(outcome.citations), "How often it appears." in table())
assert "rate(" in grammar(None) and "hook in?\\nA: number: rate( hook)" in script.additions(Lexicon({}))
"""


def ask_with(plugin, folder):
    (folder / "my_skills.py").write_text(plugin)
    info = folder / "my_skills-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: my-skills\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[surgeye.operators]\nmine = my_skills\n")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(folder), str(ROOT)])}
    return subprocess.run([sys.executable, "-c", ASK, folder], env=environment, capture_output=True, text=True)


def test_an_operator_from_another_package_is_found(tmp_path):
    result = ask_with(PLUGIN, tmp_path)
    said = "Yes, the episodes a minute of the clipper during clipping and cutting (1.2) was more than 1."
    assert result.stdout == f"{said} 3 True\n", result.stderr
    assert result.returncode == 0, result.stderr


def test_an_operator_takes_only_the_languages_types(tmp_path):
    result = ask_with(PLUGIN.replace("what: Signal", "what: float"), tmp_path)
    assert "`rate` uses <class 'float'>, which is no type of the query language" in result.stderr


def test_another_package_cannot_take_a_name_that_exists(tmp_path):
    result = ask_with(PLUGIN.replace("def rate", "def duration"), tmp_path)
    assert "my_skills defines the operator `duration`, which exists already" in result.stderr


def test_every_example_runs_and_uses_its_operator(store):
    add_sample_case(store)
    for name, signatures in operators().items():
        assert any(signature.description for signature in signatures), name
        for example in {signature.example for signature in signatures}:
            outcome = run(StoredEvidence(store, SAMPLE_ID), example)
            assert outcome.status != "unclear", example
            assert ("[" if name == "list" else name) in outcome.query


def test_the_docs_list_every_operator_as_it_describes_itself():
    docs = (ROOT / "docs" / "queries.md").read_text(encoding="utf-8")
    assert table() in docs, "run `python -m skills.reference` and paste its table"
