"""The graph with a model behind the OpenAI protocol, and the ways in which such servers go wrong."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from agent.inquiry import Agent
from agent.engines.remote import RemoteEngine
from agent.graph import MAX_STEPS
from perception.errors import BackendError
from tests.cases import add_case
from tests.servers import free_port

QUESTION = "How long was the hook used?"
HOOK = ("measure", {"what": "duration", "of": ["hook"], "during": None})
GOOD = {"content": "The hook was used for 6 min 40 s."}


def calls(*wanted):
    encoded = [(name, text if isinstance(text, str) else json.dumps(text)) for name, text in wanted]
    return {
        "content": None,
        "tool_calls": [
            {"id": "x", "type": "function", "function": {"name": name, "arguments": text}} for name, text in encoded
        ],
    }


class Server(ThreadingHTTPServer):
    """Gives the scripted replies in turn, and the last from then on. One is a message, an error or a function."""

    script = ()

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        reply = self.server.script[min(len(self.server.requests), len(self.server.script)) - 1]
        reply = reply(request) if callable(reply) else reply
        if isinstance(reply, tuple):
            status, body = reply[0], {"error": {"message": reply[1]}}
        else:
            status, body = 200, {"choices": [{"finish_reason": "stop", "message": {"role": "assistant", **reply}}]}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Retry-After-Ms", "1")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server():
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def ask(server, store):
    def ask(*script, question=QUESTION, case=None, **options):
        server.script = script
        server.requests.clear()
        answer = Agent(RemoteEngine(server.url, "model", **options), store).ask(question, case or add_case(store))
        return answer, store.traces.get(answer.trace_id).steps

    return ask


def skill_calls(steps):
    return sum("result" in step for step in steps)


def test_the_model_words_the_answer_and_the_skill_gives_its_value(ask, server):
    answer, _ = ask(calls(HOOK), {"content": f"<think>Maybe 9 min?</think>{GOOD['content']}"})
    assert (answer.value, answer.unit, len(answer.citations)) == (400, "seconds", 2)
    assert answer.answer.startswith(GOOD["content"])
    assert "Measured: The hook was in view" in answer.answer
    assert all(tool["function"]["strict"] for tool in server.requests[0]["tools"])


def test_parallel_calls_feed_a_later_one(ask):
    answer, _ = ask(
        calls(*[("measure", {"what": "first", "of": [label]}) for label in ("clipper", "scissors")]),
        calls(("compare", {"what": "difference", "a": "$1", "b": "$2"})),
        {"content": "The scissors came 55 seconds after the clipper, at 6:00."},
        question="How long from clipper to scissors?",
    )
    assert answer.value == 55


@pytest.mark.parametrize("ending", ["</tool_call>", ""])
def test_a_call_left_in_the_text_is_run_once(ask, ending):
    answer, steps = ask({"content": f"<tool_call>{json.dumps({'name': HOOK[0], 'arguments': HOOK[1]})}{ending}"}, GOOD)
    assert (answer.value, skill_calls(steps)) == (400, 1)


@pytest.mark.parametrize(
    "broken",
    [
        calls(("measure", '{"what": ')),
        calls(("measure", "[1]")),
        calls(("measure", {"what": "colour"})),
        calls(("delete_case", {})),
        {"content": "<tool_call>{oops"},
        {"content": None},
        {"content": "About 7 minutes."},
    ],
)
def test_a_broken_reply_is_retried_and_never_becomes_the_answer(ask, server, broken):
    assert ask(broken, calls(HOOK), GOOD)[0].value == 400
    answer, _ = ask(broken)
    assert (answer.status, answer.value) == ("unclear", None)
    assert "tool_call" not in answer.answer
    assert len(server.requests) <= MAX_STEPS


@pytest.mark.parametrize(
    "text",
    [
        "The hook was used for 9 min 10 s.",
        "The hook was used for 6 min 40 s, from 02:22.",
        "The hook was used for 6 min 40 s, and caused bleeding.",
        "The hook was used a lot.",
    ],
)
def test_the_verifier_holds_the_text_to_the_results(ask, text):
    assert ask(calls(HOOK), {"content": text})[0].status == "unclear"
    assert ask(calls(HOOK), {"content": text}, GOOD)[0].value == 400


def test_unavailable_cannot_be_turned_into_no_or_another_label(ask):
    for label in ("bleeding", "bipolar"):
        looked = calls(("measure", {"what": "exists", "of": [label]}))
        answer, _ = ask(looked, {"content": "No, there was none."}, question="Was there any bleeding?")
        assert (answer.status, answer.value) == ("unavailable", None)
        assert not answer.answer.startswith("No")


def test_a_loop_ends_with_a_turn_free_of_tools(ask, server):
    answer, steps = ask(lambda request: calls(HOOK) if "tools" in request else GOOD)
    assert (answer.value, skill_calls(steps), len(server.requests)) == (400, 1, 3)
    assert "repeated itself" in next(step for step in steps if step["type"] == "limit")["reason"]


def test_ever_new_calls_meet_the_step_limit(ask, server):
    answer, steps = ask(lambda request: calls(("instruments", {"at": str(len(request["messages"]))})))
    assert (answer.status, len(server.requests)) == ("unclear", MAX_STEPS)
    assert any("step limit" in step.get("reason", "") for step in steps)


def test_thousands_of_findings_fit_a_small_context(ask, server, store):
    case = add_case(store, {"detection": {"hook": [(t, t + 1) for t in range(0, 14400, 2)]}}, 14400)
    every = calls(("measure", {"what": "episodes", "of": ["hook"]}))
    answer, _ = ask(every, {"content": "There are 7200."}, question="List every use of the hook.", case=case)
    assert answer.value == 7200
    assert "7197 more" in answer.answer
    assert len(json.dumps(server.requests[-1])) < 3 * (8192 - server.requests[-1]["max_tokens"])


def test_an_overflow_is_retried_with_less(ask, server):
    assert ask((400, "This model's maximum context length is 4096 tokens."), calls(HOOK), GOOD)[0].value == 400
    assert len(json.dumps(server.requests[1])) < len(json.dumps(server.requests[0]))


def test_questions_do_not_see_each_other(ask, server, store):
    case = add_case(store)
    ask(calls(HOOK), GOOD, case=case)
    alone = list(server.requests)
    ask(calls(HOOK), GOOD, case=case, question="The hook took 400 s, did it not?")
    ask(calls(HOOK), GOOD, case=case)
    assert server.requests == alone


def test_a_passing_fault_is_retried_and_a_lasting_one_is_named(ask, store):
    assert ask((503, "starting"), calls(HOOK), GOOD)[0].value == 400
    with pytest.raises(BackendError, match="out of memory"):
        ask((500, "out of memory"))
    with pytest.raises(BackendError, match="timed out"):
        ask(lambda request: time.sleep(0.2) or GOOD, timeout=0.05)
    assert len(store.traces.list(status="failed")) == 2


def test_an_unreachable_server_is_named_without_its_password(store):
    engine = RemoteEngine(f"http://user:secret@127.0.0.1:{free_port()}/v1")
    with pytest.raises(BackendError, match=r"at http://127\.0\.0\.1:\d+/v1/ cannot be reached"):
        Agent(engine, store).ask(QUESTION, add_case(store))
