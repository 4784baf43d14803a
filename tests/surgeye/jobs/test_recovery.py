"""Real processes, ended with SIGKILL. scripts/faults.py does the same many times over, at random moments."""

import socket
import threading
from contextlib import ExitStack

import httpx2
import pytest

from surgeye.api.perception_server import create_perception_app
from surgeye.settings import Settings
from tests.processes import Process, serving_in_thread
from tests.servers import free_port, wait_for
from tests.stand_ins import MANIFEST, YELLOW, shows


@pytest.fixture
def stalled(perceiver, own_settings):
    """A perception server that holds back the chunk from 64 s on. Gives its URL and two events."""
    reached, released = threading.Event(), threading.Event()

    def stall(images, tasks):
        if any(shows(image, YELLOW) for image in images):
            reached.set()
            released.wait(240)

    perceiver.before = stall
    # Without boxes, the processes need not import torch for the tracker.
    perceiver.manifest = MANIFEST.model_copy(update={"pathways": {t: MANIFEST.pathways[t] for t in ("event", "phase")}})
    with serving_in_thread(create_perception_app(Settings(), perceiver)) as url:
        yield url, reached, released
        released.set()


def assert_finishes_like_an_uninterrupted_run(service, reference, perceiver, operation):
    (case,) = (case for case in service.cases() if case.parts)
    wait_for(lambda: service.case(case.id).status == "ready", 240)
    assert perceiver.frames["event"] == 100 + 16  # Only the chunk that was under way is computed twice.
    expected = reference.timeline(reference.analyse(reference.add_case(operation).id).id)
    found = service.timeline(case.id)
    assert (found.intervals(), found.coverage()) == (expected.intervals(), expected.coverage())


def test_a_killed_server_finishes_the_case_and_drops_the_half_upload(
    stalled, make_service, perceiver, operation, tmp_path
):
    (url, reached, released), port, service = stalled, free_port(), make_service()
    variables = {
        "SURGEYE_HOME": service.settings.home,
        "SURGEYE_PERCEPTION_URL": url,
        "SURGEYE_LLM_URL": service.settings.llm_url,
    }
    media = service.settings.home / "media"
    with Process(["serve", "--port", port], port, variables, tmp_path / "serve.log") as server:
        server.ready()
        case = httpx2.post(f"{server.url}/v1/cases", files={"file": operation.read_bytes()}, trust_env=False).json()
        with socket.create_connection(("127.0.0.1", port)) as half:
            half.sendall(
                b"POST /v1/cases HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999999\r\n"
                b"Content-Type: multipart/form-data; boundary=b\r\n\r\n"
                b'--b\r\nContent-Disposition: form-data; name="file"\r\n\r\n' + bytes(2**24)
            )
            wait_for(lambda: len(list(media.iterdir())) == 2 and reached.is_set())
            server.kill()
        released.set()
        server.start().ready()
        assert_finishes_like_an_uninterrupted_run(service, make_service(home=tmp_path / "other"), perceiver, operation)
    assert [folder.name for folder in media.iterdir()] == [case["id"]]


def test_a_surviving_worker_adopts_the_job(
    stalled, make_service, perceiver, operation, tmp_path, postgres_url, s3, s3_url
):
    url, reached, released = stalled
    service = make_service(database_url=postgres_url, storage_url=s3_url)
    variables = s3 | {
        "SURGEYE_DATABASE_URL": postgres_url,
        "SURGEYE_STORAGE_URL": s3_url,
        "SURGEYE_PERCEPTION_URL": url,
    }
    service.add_case(operation)
    with ExitStack() as stack:

        def worker():
            port = free_port()
            return stack.enter_context(
                Process(["worker", "--port", port], port, variables, tmp_path / f"{port}.log")
            ).ready()

        doomed = worker()
        assert reached.wait(240)
        worker()
        doomed.kill()
        released.set()
        assert_finishes_like_an_uninterrupted_run(service, make_service(home=tmp_path / "other"), perceiver, operation)
