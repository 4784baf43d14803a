"""The embedded engine's parts, with a tiny model of random weights. test_real_models.py asks the real one."""

import re
import time

import numpy as np
import pytest
import torch
from llguidance import LLMatcher, LLTokenizer
from transformers import SmolLM3Config, SmolLM3ForCausalLM

from agent.engines import prompt
from agent.engines.base import Request, Turn
from agent.engines.embedded import EmbeddedEngine, lines, script, script_across, setup
from agent.engines.embedded.grammar import grammar
from agent.engines.embedded.runtime import Model, Runtime
from agent.engines.embedded.search import Drafts, likeliest
from perception.errors import BackendError, InputError
from skills.lexicon import Lexicon
from skills.types import Label, Moment
from tests.cases import OPERATION

BYTES = LLTokenizer("byte")
LEXICON = Lexicon({task: list(labels) for task, labels in OPERATION.items()})


def allows(rules, line):
    matcher = LLMatcher(BYTES, rules, log_level=0)
    return matcher.consume_tokens(list(f"{line}\n".encode())) and matcher.is_accepting()


def test_the_grammar_allows_every_worked_example():
    written = re.findall(r"(?m)^A:(.*)", script.examples())
    assert len(written) == sum(map(len, prompt.examples()))
    assert [line for line in written if not (allows(grammar(Moment), line) or allows(grammar(Label), line))] == []


def test_across_cases_the_grammar_allows_every_worked_example_and_nothing_about_one_case():
    request = Request("?", script._IN_EXAMPLES, details={})
    written = re.findall(r"(?m)^A:(.*)", script_across.examples())
    assert [
        line for line in written if not (allows(lines.rules(request), line) and lines.is_sound(request, line[1:]))
    ] == []
    assert not allows(lines.rules(request), " bool: seen( hook)")
    assert not allows(grammar(None), " number: count_cases()")


@pytest.mark.parametrize(
    "line",
    [
        " bool: duration( hook)",
        " bool: duration( hook) > percent( hook)",
        " time: start( hook) + end( hook)",
        " seconds: length( hook)",
        ' seconds: duration( hook, at= "5:00")',
    ],
)
def test_the_grammar_refuses_what_has_no_type(line):
    assert not allows(grammar(None), line)


def test_a_cases_own_tasks_and_unusual_names_can_be_written():
    rules = lines.rules(Request("?", Lexicon({"gesture": ["1st_knot", "größe"]})))
    assert allows(rules, " list: which( gesture)")
    assert allows(rules, ' bool: seen( "1st_knot")')


@pytest.mark.parametrize(
    ("line", "is_sound"),
    [
        ("seconds: duration( hook, during= calot)", True),
        ("seconds: duration( hook, during= calot, during= preparation)", False),
        ("percent: percent( calot & preparation)", False),
        ("number: episodes( phases)", False),
        ("name: phase_at( that)", False),
        ("list: missing( which( phases))", False),
    ],
)
def test_queries_that_cannot_be_meant_are_no_readings(line, is_sound):
    assert lines.is_sound(Request("?", LEXICON), line) == is_sound


def test_labels_are_listed_only_if_the_examples_lack_one():
    assert script.additions(Lexicon({"phase": ["preparation"], "detection": ["hook"]})) == ""
    assert "durotomy" in script.additions(Lexicon({"phase": ["preparation", "durotomy"]}))


def test_a_turn_without_a_query_is_still_context():
    history = [Turn("Any hook?", None, "Yes.")]
    assert script.conversation(Request("For how long?", LEXICON, history)) == "Q: Any hook? For how long?\nA:"


@pytest.mark.parametrize("drafts", [None, Drafts([tuple(b"hook\n")]), Drafts([tuple(b"hoax\n")])])
def test_the_search_gives_the_models_own_probabilities(drafts):
    texts = {b"hook\n": 0.4, b"hood\n": 0.1, b"bag\n": 0.2, b"bag!": 0.29, b"rare\n": 0.01}

    def score(tokens, n):
        rows = np.full((n, BYTES.vocab_size), 1e-9, np.float32)
        for row, end in zip(rows, range(len(tokens) - n + 1, len(tokens) + 1), strict=True):
            for text, probability in texts.items():
                if text.startswith(bytes(tokens[:end])) and end < len(text):
                    row[text[end]] += probability
        return np.log(rows)

    found = likeliest(BYTES, r"start: /[a-z]+\n/", score, drafts=drafts, accept=lambda text: text != "hood")
    assert found == pytest.approx({"hook": 0.4, "bag": 0.2}, abs=1e-3)


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    torch.manual_seed(0)
    sizes = {"hidden_size": 256, "intermediate_size": 256, "num_attention_heads": 4, "num_key_value_heads": 2}
    ids = dict.fromkeys(["pad_token_id", "bos_token_id", "eos_token_id"], 0)
    config = SmolLM3Config(vocab_size=256, num_hidden_layers=4, initializer_range=0.05, **sizes, **ids)
    original, checkpoint = SmolLM3ForCausalLM(config).eval(), tmp_path_factory.mktemp("checkpoint")
    original.to(torch.bfloat16).save_pretrained(checkpoint)
    folder, shares = tmp_path_factory.mktemp("cache") / "model", []
    setup.fetch(str(checkpoint), folder, lambda step, done: shares.append(done))
    assert shares == sorted(shares)
    assert shares[-1] == pytest.approx(1)
    return original.float(), Model(folder)


def test_the_converted_model_scores_as_the_original_does(tiny, tmp_path):
    original, model = tiny
    tokens = tuple(np.random.default_rng(0).integers(256, size=90).tolist())
    found = Runtime(model, tmp_path, 256).score(tokens, 80, lambda: None)
    wanted = original(torch.tensor([tokens])).logits[0, -80:].detach().numpy()
    assert np.corrcoef(np.ravel(found), wanted.ravel())[0, 1] > 0.95


def test_stored_pages_and_branches_change_no_score(tiny, tmp_path):
    rng, model = np.random.default_rng(0), tiny[1]
    first, *seconds = (tuple(rng.integers(256, size=size).tolist()) for size in (70, 20, 30))
    read = []
    for _ in range(2):
        runtime = Runtime(model, tmp_path / "kept", 512)
        read.append([])
        for step in range(30):
            pages = [first, *[seconds[step // 5 % 2]] * (step % 15 < 10)]
            runtime.hold(pages, read[-1].append)
            tokens = tuple(rng.integers(3, size=rng.integers(1, 7)).tolist())
            if step % 4 == 0:
                assert runtime.held <= runtime.begin(tokens) <= runtime.held + len(tokens)
            (found,) = runtime.score(tokens, 1, lambda: None)
            (afresh,) = Runtime(model, tmp_path, 256).score(sum(pages, ()) + tokens, 1, lambda: None)
            assert np.corrcoef(found, afresh)[0, 1] > 0.998
    assert [bool(reports) for reports in read] == [True, False]


def test_a_model_is_pinned_or_a_folder(tmp_path):
    with pytest.raises(InputError, match="REPOSITORY@REVISION"):
        EmbeddedEngine(tmp_path, "HuggingFaceTB/SmolLM3-3B")


def test_a_failed_set_up_names_its_cause_and_leaves_no_model(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "bert"}')
    engine = EmbeddedEngine(tmp_path / "cache", str(tmp_path))
    engine.prepare()
    while engine.readiness.state == "preparing":
        time.sleep(0.05)
    assert (engine.readiness.state, engine.is_set_up) == ("failed", False)
    with pytest.raises(BackendError, match="only SmolLM3 and Llama"):
        engine.reply(Request("Any hook?", LEXICON))
