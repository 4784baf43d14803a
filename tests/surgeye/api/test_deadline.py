"""A question ends at its deadline or when its client leaves. Both sides are real sockets."""

import logging
import socket
import threading
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

import httpx2
import pytest

from perception.spans import Spans
from surgeye.api.app import create_app
from surgeye.api.common import QUESTIONS
from tests.labelled import add_labelled
from tests.processes import serving_in_thread
from tests.servers import wait_for
from tests.stand_ins import YELLOW, TricklingServer, UnreadyEngine, shows

QUESTION = "Was there any bleeding?"
QUESTION_ROUTES = ["chat", "stream", "openai", "openai stream"]


def request_for(route, case_id):
    asked = {"case_id": case_id, "question": QUESTION}
    completion = {"model": case_id, "messages": [{"role": "user", "content": QUESTION}]}
    query = {"case_id": case_id, "query": "seen(bleeding)"}
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "query", "arguments": query}}
    path, body = {
        "chat": ("/v1/chat", asked),
        "stream": ("/v1/chat/stream", asked),
        "openai": ("/v1/chat/completions", completion),
        "openai stream": ("/v1/chat/completions", completion | {"stream": True}),
        "query": ("/v1/query", query),
        "mcp": ("/mcp", call),
    }[route]
    return {"url": path, "json": body, "headers": {"Accept": "application/json, text/event-stream"}}


@contextmanager
def asking(service, url, **request):
    """Sends a request, and hangs up at the end of the block."""
    with serving_in_thread(create_app(service)) as base:
        sent = httpx2.Request("POST", base + url, **request)
        head = "".join(f"{name}: {value}\r\n" for name, value in sent.headers.items())
        with socket.create_connection(("127.0.0.1", urlsplit(base).port)) as connection:
            connection.sendall(f"POST {url} HTTP/1.1\r\n{head}\r\n".encode() + sent.read())
            yield connection


@pytest.fixture
def slots(monkeypatch, caplog):
    """Tells whether the only slot is free. A client's leaving must not be logged as an error."""
    monkeypatch.setattr(QUESTIONS, "_free", free := threading.BoundedSemaphore(1))
    yield lambda: free._value == 1
    assert not [record for record in caplog.get_records("call") if record.levelno >= logging.WARNING]


@pytest.fixture
def model():
    with TricklingServer() as server:
        yield server


@pytest.mark.parametrize("route", QUESTION_ROUTES)
@pytest.mark.parametrize("name", ["any", None])
def test_a_server_that_trickles_for_ever_meets_the_deadline(make_service, model, route, name):
    service = make_service(llm_url=model.url, llm_model=name, question_timeout=2)
    with serving_in_thread(create_app(service)) as url, httpx2.Client(base_url=url, timeout=30) as client:
        reply = client.post(**request_for(route, add_labelled(service.store).id))
    assert "503" in reply.text if "stream" in route else reply.status_code == 503
    assert "timed out after 2 s" in reply.text and model.hung_up.wait(5)
    assert [trace.status for trace in service.store.traces.list()] == ["failed"]


@pytest.mark.parametrize("route", QUESTION_ROUTES)
def test_a_client_that_leaves_closes_the_call_to_the_model(make_service, model, slots, route):
    service = make_service(llm_url=model.url, llm_model="any")
    with asking(service, **request_for(route, add_labelled(service.store).id)) as connection:
        assert model.asked.wait(30) and not model.hung_up.wait(0.3) and not slots()
        connection.close()
        assert model.hung_up.wait(3)
        wait_for(slots, 3)
    assert "client left" in service.store.traces.list()[0].answer["answer"]


def test_a_client_that_leaves_does_not_wait_for_the_models_set_up(make_service, slots):
    service = make_service(UnreadyEngine({}))
    with asking(service, **request_for("stream", add_labelled(service.store).id)) as connection:
        wait_for(lambda: not slots())
        connection.close()
        wait_for(slots, 3)


@pytest.mark.parametrize("route", [*QUESTION_ROUTES, "query", "mcp"])
def test_a_client_that_leaves_stops_its_analysis_and_what_was_found_is_kept(
    service, perceiver, operation, slots, route
):
    reached, left = threading.Event(), threading.Event()

    def stall(images, tasks):
        if any(shows(image, YELLOW) for image in images):  # The chunk from 64 s to 80 s.
            reached.set()
            left.wait(30)
            time.sleep(0.3)

    perceiver.before, case = stall, service.add_case(operation)
    with asking(service, **request_for(route, case.id)) as connection:
        assert reached.wait(30)
        connection.close()
        left.set()
        wait_for(slots, 10)
    timeline = service.timeline(case.id)
    assert (timeline.spans("event", "seen"), timeline.spans("event", "failed")) == (Spans.of(0, 80), Spans())
    assert service.query(case.id, "duration(bleeding)").value == 10 and perceiver.frames == {"event": 100}


def test_a_client_that_leaves_stops_waiting_for_anothers_analysis(service, operation, slots):
    case = service.add_case(operation)
    with service.store.locks.hold(f"analysis:{case.id}"), asking(service, **request_for("query", case.id)) as client:
        wait_for(lambda: not slots())
        time.sleep(0.5)
        client.close()
        wait_for(slots, 3)


def test_analysis_does_not_count_towards_the_deadline(make_service, perceiver, operation):
    service = make_service(question_timeout=1)
    perceiver.before = lambda images, tasks: time.sleep(0.25)
    case = service.add_case(operation)
    assert service.query(case.id, "seen(bleeding)").value is True
    assert service.evaluate(case.id, "start(clipping_cutting) > start(preparation)", None).value is True


def test_a_case_that_came_with_an_abandoned_question_is_kept_and_queued(
    make_service, model, operation, slots, monkeypatch
):
    service, started = make_service(llm_url=model.url, llm_model="any"), []
    monkeypatch.setattr(service.jobs, "start", started.append)
    form = {"data": {"question": QUESTION}, "files": {"file": operation.read_bytes()}}
    with asking(service, "/v1/chat", **form) as connection:
        assert model.asked.wait(30)
        connection.close()
        assert model.hung_up.wait(3)
        wait_for(slots, 3)
    assert [(case.id, case.status) for case in service.cases()] == [(case_id, "queued") for case_id in started] != []
