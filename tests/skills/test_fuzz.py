"""Any text gives a QueryError or an outcome, and an outcome's query gives that outcome again."""

import json
import re
from dataclasses import asdict, replace
from random import Random

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from skills.check import MAX_DEPTH, MAX_LENGTH
from skills.errors import QueryError
from skills.presets import PRESETS, written
from skills.query import run_query
from skills.view import CaseView
from tests.cases import open_store, run
from tests.skills.random_queries import SIGNATURES, query_with
from tests.skills.worlds import random_world

TOKEN = re.compile(r'"[^"]*"|\w+|\S')
EXAMPLES = [signature.example for signature in SIGNATURES]
ODD = r""""" "{x}" "\0" "\ud800" 1e999 -0.0 0 999999999 None True * ** . , lambda that r1 é phase dissection tools"""
TOKENS = sorted({token for example in EXAMPLES for token in TOKEN.findall(example)} | set(ODD.split()))
PHRASES = ["hook", "liver", "instrument", "calot", "dissection", "retract", "hook or fat", "current step", "drain", " "]
TIMES = ["0:05", "now", "last 3 s", "second time", "second half", "2 s ago", "after 4 s", "at the end", "calot", "9:00"]

seeds = st.integers(0, 2**32)


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = open_store(tmp_path_factory.mktemp("store"))
    yield store
    store.close()


@pytest.fixture(scope="module")
def case(store):
    return random_world(Random(3), gaps=True).stored(store)


def assert_repeatable(case, text, at=None):
    outcome = run(case, text, at)
    json.dumps(asdict(outcome), allow_nan=False)
    assert (outcome.value is not None) == (outcome.status == "answered"), text
    if outcome.query is not None:
        again = run(case, outcome.query, at)
        # The presets that list labels give a list even of one.
        assert outcome in (again, replace(again, value=[again.value])), text
    for choice in outcome.choices:
        assert run(case, choice.query, at).reading == choice.reading, text
    return outcome


def assert_refused_or_repeatable(case, text):
    try:
        assert_repeatable(case, text)
    except QueryError as error:
        assert 0 < len(str(error)) < 1000


@settings(max_examples=200)
@given(st.text() | st.lists(st.sampled_from(TOKENS)).map(" ".join) | st.text().map(lambda name: f"seen({name!r})"))
def test_random_text(case, text):
    assert_refused_or_repeatable(case, text)


@settings(max_examples=15, phases=[Phase.generate])
@given(seeds)
def test_mutated_examples(case, seed):
    rng = Random(seed)
    for example in EXAMPLES:
        tokens = TOKEN.findall(example)
        place = rng.randrange(len(tokens))
        tokens[place : place + rng.randint(0, 1)] = rng.choice([[], [rng.choice(TOKENS)], [rng.choice(EXAMPLES)]])
        assert_refused_or_repeatable(case, " ".join(tokens).replace("= =", "=="))


@settings(max_examples=15, phases=[Phase.generate])
@given(seeds)
def test_random_preset_calls(case, seed):
    rng = Random(seed)
    for name, preset in [*PRESETS.items()] * 4:
        options = {"of": [rng.sample(PHRASES, rng.randint(1, 2))], "without": PHRASES, "during": PHRASES}
        fields = preset.arguments.model_fields
        arguments = {key: rng.choice(options.get(key, TIMES)) for key in fields if rng.random() < 0.3}
        if "what" in fields:
            arguments["what"] = rng.choice(fields["what"].annotation.__args__)
        assert_refused_or_repeatable(case, written(name, arguments))


@settings(max_examples=8, phases=[Phase.generate])
@given(seeds)
def test_well_typed_trees_are_never_refused(store, seed):
    rng = Random(seed)
    world = random_world(rng, gaps=rng.random() < 0.7)
    case = world.stored(store)
    for signature in SIGNATURES:
        outcome = assert_repeatable(case, query_with(rng, signature, rng.randint(0, 3)), world.at)
        assert not re.search(r"[{}_]|  | [,.]|\(\)", f"{outcome.text} {outcome.reading}"), outcome


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("hook | " * MAX_LENGTH + "hook", "characters"),
        (f'measure(what="duration", of=["{"a" * MAX_LENGTH}"])', "characters"),
        ("~" * (MAX_DEPTH + 1) + "hook", "nested"),
        ("~" * MAX_DEPTH + "hook", "nested"),  # With the `seen` that it stands for.
        ("hook|" * 300 + "hook", "nested"),
        (" and ".join(["seen(hook)"] * 100), "nested"),
        ("(" * 900 + "hook" + ")" * 900, "not one expression"),
        ("-" * 1900 + "1", "nothing like|not one expression"),
    ],
    ids=lambda text: text[:12],
)
def test_limits_refuse_before_any_evidence_is_read(case, text, limit):
    view = CaseView(case, check=lambda: pytest.fail("the query was evaluated"))
    with pytest.raises(QueryError, match=limit):
        run_query(view, text)


@pytest.mark.parametrize(
    "earlier", [{"r1": "r1"}, {f"r{n}": f"r{n + 1} + r{n + 1}" for n in range(1, 11)} | {"r11": "duration(hook)"}]
)
def test_earlier_results_cannot_outgrow_the_limits(case, earlier):
    with pytest.raises(QueryError, match=r"nested|characters"):
        run_query(CaseView(case), "r1", earlier)


def test_the_deepest_query_has_a_short_answer(case):
    """Neither checking each signature nor wording each form of an argument may double the work at each level."""
    amount = "difference(" * (MAX_DEPTH - 1) + "duration(hook)" + ', "1 s")' * (MAX_DEPTH - 1)
    signal = "seen(" + "longest_episode(" * (MAX_DEPTH - 1) + "hook" + ")" * MAX_DEPTH
    labels = "others(" * (MAX_DEPTH - 1) + "hook" + ")" * (MAX_DEPTH - 1)
    for query in (amount, signal, labels):
        assert len(assert_repeatable(case, query).text) < 5000
