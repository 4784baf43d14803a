"""`/v1/query` and `/v1/model`, neither of which may depend on a language model that works."""

import json

import httpx2
import pytest
from fastapi.testclient import TestClient

from agent.engines.base import Readiness
from surgeye.api.app import create_app
from tests.labelled import add_labelled
from tests.processes import serving_in_thread
from tests.stand_ins import TricklingServer, UnreadyEngine


def connect(service):
    return TestClient(create_app(service), base_url="http://127.0.0.1")


def query(client, case_id, text, **more):
    return client.post("/v1/query", json={"case_id": case_id, "query": text, **more})


def test_a_query_analyses_what_it_needs_and_builds_no_language_model(client, service, perceiver, operation):
    case = service.add_case(operation)
    answer = query(client, case.id, "duration(bleeding)").json()
    expected = {"status": "answered", "value": 10, "unit": "seconds", "bounds": [10, 10], "choices": []}
    assert answer.items() >= (expected | {"query": "duration(bleeding)"}).items()
    assert query(client, case.id, "seen(bleeding)", at=60).json()["value"] is False
    assert query(client, case.id, "2 * that", conversation_id=answer["conversation_id"]).json()["value"] == 20
    steps = client.get(f"/v1/traces/{answer['trace_id']}").json()["steps"]
    assert [(step["type"], step["served"]) for step in steps] == [("query", "perception")]
    assert perceiver.frames == {"event": 100} and "engine" not in vars(service)


def test_an_answers_query_and_its_choices_can_be_sent_back(client, chat):
    asked = client.post("/v1/chat", json={"case_id": "sample", "question": "When was there first a hook?"}).json()
    again = query(client, "sample", asked["query"]).json()
    assert (again["answer"], again["citations"]) == (asked["answer"], asked["citations"])
    unclear = query(client, "sample", "duration(dissection)").json()
    assert (unclear["status"], unclear["query"]) == ("unclear", None)
    assert [query(client, "sample", each["query"]).json()["status"] for each in unclear["choices"]] == ["answered"] * 2


@pytest.mark.parametrize(
    ("wrong", "status"),
    [
        ({"query": "start(hook) + start(hook)"}, 422),
        ({"query": "How long was the hook used?"}, 422),
        ({"query": ""}, 422),
        ({"query": "seen(hook\0)"}, 422),
        ({"query": 'seen("\ud800")'}, 422),
        ({"query": "hook | " * 1000 + "hook"}, 422),
        ({"at": False}, 422),
        ({"at": -1}, 422),
        ({"conversation_id": "a\nb"}, 422),
        ({"case_id": "none"}, 404),
    ],
)
def test_a_bad_query_is_refused_and_leaves_no_trace(client, service, wrong, status):
    body = {"case_id": add_labelled(service.store).id, "query": "duration(hook)"} | wrong
    response = client.post("/v1/query", content=json.dumps(body), headers={"Content-Type": "application/json"})
    assert (response.status_code, bool(response.json()["detail"])) == (status, True)
    assert service.store.traces.list() == []


@pytest.mark.parametrize("text", [r'unavailable("a\x00b")', r'seen("a\x00b")', r'unavailable("\ud800")'])
def test_no_escape_in_a_query_upsets_the_database(any_service, text):
    assert query(connect(any_service), add_labelled(any_service.store).id, text).status_code in (200, 422)


def test_while_the_model_is_set_up_queries_work_and_a_question_says_that_it_waits(make_service):
    engine = UnreadyEngine({"Hook?": "seen(hook)"})
    service = make_service(engine, llm_url=None, question_timeout=5)
    case, events = add_labelled(service.store).id, []
    with serving_in_thread(create_app(service)) as url, httpx2.Client(base_url=url, timeout=60) as client:
        waiting = {"state": "preparing", "detail": "Downloading the model", "progress": 0.4}
        assert client.get("/v1/model").json() == {"name": "scripted"} | waiting
        with client.stream("POST", "/v1/chat/stream", json={"case_id": case, "question": "Hook?"}) as reply:
            for line in filter(None, reply.iter_lines()):
                events.append(line.partition(": ")[2])
                if len(events) == 2:
                    assert query(client, case, "start(hook)").json()["value"] == 10
                    engine.readiness = Readiness()
        assert client.get("/v1/model").json()["state"] == "ready"
    assert (events[0], json.loads(events[1])) == ("model", waiting)
    assert (events[-2], json.loads(events[-1])["value"]) == ("answer", True)


@pytest.mark.parametrize("name", [None, "qwen"])
def test_a_model_server_is_not_asked_for_its_name(make_service, name):
    with TricklingServer() as server:
        model = connect(make_service(llm_url=server.url, llm_model=name)).get("/v1/model").json()
        assert (model["name"], model["state"], server.asked.is_set()) == (name, "ready", False)
