import pytest
from fastapi.testclient import TestClient

from surgeye.api.app import create_app
from tests.bench.vlm.stand_ins import VisionServer

QUESTION = "Was there a grasper?"


@pytest.fixture
def server():
    with VisionServer(lambda prompt: "Probably.", most_images=3) as server:
        yield server


@pytest.fixture
def connect(make_service, operation):
    def connect(**settings):
        service = make_service(**settings)
        case = service.analyse(service.add_case(operation).id)
        client = TestClient(create_app(service), base_url="http://127.0.0.1")
        return client, lambda **more: client.post("/v1/chat", json={"case_id": case.id, "question": QUESTION, **more})

    return connect


def test_the_comparison_comes_only_when_asked_for_and_sees_nothing_after_now(connect, server):
    client, ask = connect(vlm_url=server.url, vlm_frames=3)
    assert client.get("/v1/comparison").json() == {"model": "listed"}
    assert "comparison" not in ask().json()
    assert not server.prompts
    answer = ask(compare=True, at=40).json()
    assert answer["value"] is True
    assert answer["comparison"] == {
        "model": "really-served",
        "answer": "Probably.",
        "error": None,
        "backed_by_evidence": False,
    }
    assert server.prompts[0].endswith(f"(10 s):[image]At 00:30 (30 s):[image]At 00:40 (40 s):[image]{QUESTION}")


def test_a_file_that_comes_with_the_question_is_compared_too(connect, server, operation):
    client, _ = connect(vlm_url=server.url, vlm_frames=2)
    form = {"question": QUESTION, "compare": "true"}
    answer = client.post("/v1/chat", data=form, files={"file": operation.read_bytes()}).json()
    assert answer["comparison"]["answer"] == "Probably."


def test_a_failing_comparison_leaves_the_answer_whole(connect, server, tmp_path):
    failures = {
        "At most 3 image": {"vlm_url": server.url},
        "No comparison model": {},
        "no checkpoint": {"vlm_model": str(tmp_path / "lost")},
    }
    for cause, settings in failures.items():
        client, ask = connect(**settings)
        answer = ask(compare=True).json()
        assert (answer["status"], answer["value"], answer["comparison"]["answer"]) == ("answered", True, None)
        assert cause in answer["comparison"]["error"]
    assert client.get("/v1/comparison").json() == {"model": None}
