"""The loop with a model behind the OpenAI protocol, and the ways in which such servers go wrong."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from agent.deadline import AbandonedError, Deadline
from agent.engines.remote import RemoteEngine
from agent.graph import MAX_STEPS
from agent.inquiry import Inquiry
from perception.errors import BackendError
from tests.cases import OPERATION, add_case
from tests.servers import free_port

QUESTION = "How long was the hook used?"


def query(text, final=True):
    return "query", {"query": text, "final": final}


HOOK = query("duration(hook)")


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
    engine = RemoteEngine(server.url, "model")

    def ask(*script, question=QUESTION, case=None, conversation=None, deadline=None):
        server.script = script
        server.requests.clear()
        return Inquiry(case or add_case(store), conversation, deadline=deadline).ask(engine, question)

    return ask


def told(server):
    return server.requests[-1]["messages"][-1]["content"]


def test_one_final_query_is_the_answer(ask, server):
    answer = ask(calls(HOOK))
    assert (answer.value, answer.unit, answer.query, len(answer.citations)) == (400, "seconds", "duration(hook)", 2)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "prose", ["Yes, the hook was never used.", "Yes, and the patient can be discharged.", "Sí, durante 9 minutos."]
)
def test_the_models_prose_decides_nothing(ask, prose):
    answer = ask(calls(query("seen(hook)")) | {"content": prose})
    assert (answer.status, answer.value) == ("answered", True)
    assert answer.answer.startswith("Yes, the hook was in view")
    assert prose not in answer.model_dump_json()

    alone = ask({"content": prose})
    assert (alone.status, alone.value) == ("unclear", None)
    assert prose not in alone.model_dump_json()


def test_a_model_can_look_first_and_build_on_its_results(ask, server):
    both = calls(query("duration(hook)"), query("duration(grasper)"))
    answer = ask(both, calls(query("r2 - r1")))
    assert (answer.value, answer.query) == (10, "duration(grasper) - duration(hook)")
    assert told(server).startswith("r2 (answered): The grasper was in view")


def test_a_later_result_that_is_unavailable_leaves_a_good_one_standing(ask):
    steps = calls(query("duration(hook)", False)), calls(query("seen(bleeding)", False))
    assert ask(*steps, calls(query("r1"))).value == 400

    unnamed = ask(*steps, {"content": "It was 6 min 40 s."})
    assert unnamed.status == "unclear"
    assert "duration(hook)" in [choice.query for choice in unnamed.choices]


@pytest.mark.parametrize(
    ("mistake", "hint"),
    [
        (calls(query("duration(hook) > percent(hook)")), "cannot take Duration and Percent"),
        (calls(query("__import__('os')")), "no operator"),
        (calls(("query", '{"query": ')), "not JSON"),
        (calls(("query", {"query": ["hook"]})), "not JSON"),
        ({"content": "About seven minutes."}, "Call `query`"),
        ({"content": None}, "Call `query`"),
    ],
)
def test_a_mistake_is_explained_to_the_model(ask, server, mistake, hint):
    assert ask(mistake, calls(HOOK)).value == 400
    assert hint in told(server)


@pytest.mark.parametrize(
    "reply",
    [
        {"content": '<tool_call>{"name": "query", "arguments": {"query": "duration(hook)"}}</tool_call>'},
        {"content": "<think>Or the grasper?</think>`duration(hook)`"},
        calls(("measure", {"what": "duration", "of": ["hook"], "during": None})),
        calls(("duration", {"what": "hook"})),
    ],
)
def test_a_query_is_found_however_the_server_passes_it_on(ask, reply):
    assert ask(reply).query == "duration(hook)"


def test_a_model_that_never_finishes_is_stopped(ask, server):
    def wander(request):
        return calls(query(f'seen(hook, at="{len(server.requests)} s")', False))

    assert ask(wander).status == "unclear"
    assert len(server.requests) == MAX_STEPS
    assert ask(calls(query("duration(hook)", False))).status == "unclear"
    assert len(server.requests) < MAX_STEPS


def test_a_follow_up_sees_the_earlier_query(ask, server, store):
    case = add_case(store)
    first = ask(calls(query("start(scissors)")), case=case)
    second = ask(calls(query("phase_at(that)")), case=case, conversation=first.conversation_id)
    assert (second.value, second.query) == ("clipping_cutting", "phase_at(start(scissors))")
    assert "start(scissors)" in json.dumps(server.requests[0]["messages"][1:])


def test_only_what_the_server_takes_is_sent(ask, server):
    def reasoning_model(request):
        refused = request.keys() & {"max_tokens", "temperature", "top_p"}
        return (400, f"Unsupported parameter: {refused}") if refused else calls(HOOK)

    assert ask(reasoning_model).value == 400
    assert ask(reasoning_model).value == 400
    assert [request.keys() for request in server.requests] == [{"model", "messages", "tools"}]


def test_a_request_is_small_however_many_labels_there_are(ask, server, store):
    """Ollama cuts a prompt off at 4,096 tokens without a word. A token is over three characters of this text."""
    many = {f"step_with_a_long_name_{number}": [] for number in range(500)}
    ask(calls(HOOK), case=add_case(store, OPERATION | {"step": many}))
    (request,) = server.requests
    assert sum(len(message["content"]) for message in request["messages"]) + len(str(request["tools"])) < 11_000
    assert "hook" in request["messages"][0]["content"].rpartition("labels:")[2]


def test_an_overflowing_context_is_tried_again_with_less(ask, server):
    assert ask((400, "This model's maximum context length is 2048 tokens."), calls(HOOK)).value == 400
    first, second = (len(json.dumps(request)) for request in server.requests)
    assert second < 0.9 * first


def test_a_failing_server_is_named_and_the_trace_kept(ask, server, store):
    assert ask((500, "busy"), calls(HOOK)).value == 400
    with pytest.raises(BackendError, match="out of memory"):
        ask((500, "out of memory"))
    assert store.traces.list(status="failed")[0].question == QUESTION

    with pytest.raises(BackendError, match="cannot be reached") as failure:
        Inquiry(add_case(store)).ask(RemoteEngine(f"http://me:secret@127.0.0.1:{free_port()}/v1"), QUESTION)
    assert "secret" not in str(failure.value)


def test_one_deadline_covers_all_of_a_questions_calls(ask):
    def slow(request):
        time.sleep(0.3)
        return calls(query(f'seen(hook, at="{len(request["messages"])} s")', False))

    with pytest.raises(BackendError, match="timed out"):
        ask(slow, deadline=Deadline(1))


def test_a_question_stops_when_its_client_leaves(ask, server):
    left, released = threading.Event(), threading.Event()

    def hang(request):
        left.set()
        released.wait()
        return calls(HOOK)

    with pytest.raises(AbandonedError):
        ask(hang, deadline=Deadline(abandoned=left))
    released.set()


def test_the_model_alone_completes_a_prompt(server):
    server.script = [{"content": '<think>Hm.</think>{"answer": 3}'}]
    assert RemoteEngine(server.url, "model").complete("How many?", {"type": "object"}).text == '{"answer": 3}'
    assert server.requests[0]["response_format"]["type"] == "json_schema"
