import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from fastapi.testclient import TestClient

from perception.errors import BackendError, BusyError
from perception.local import LocalPerceiver
from perception.manifest import RECOGNISER
from perception.media import Recording
from perception.remote import RemotePerceiver
from surgeye.api.app import create_app
from surgeye.api.perception_server import create_perception_app
from surgeye.batching import BatchingPerceiver
from surgeye.settings import Settings
from tests.processes import serving_in_thread
from tests.servers import wait_for
from tests.stand_ins import MANIFEST, scene

GRASPER, EMPTY = map(scene(grasper=[(0, 1)]), (0, 1))


@pytest.fixture
def url(perceiver, own_settings):
    with serving_in_thread(create_perception_app(Settings(api_keys="key"), perceiver)) as url:
        yield url


def test_the_starter_pack_gives_the_same_results_over_http(data, own_settings):
    local = LocalPerceiver()
    images = [picture.image for picture in Recording.open([data / "videos/video47-near-1132s.mp4"]).pictures(end=2)]
    images.append(np.zeros((99, 77, 3), np.uint8))
    with serving_in_thread(create_perception_app(Settings(), local)) as url:
        remote = RemotePerceiver(url)
        assert remote.manifest.identity == local.manifest.identity
        outputs = remote.perceive(images, tasks := [*local.manifest.tasks, RECOGNISER])
    assert outputs == local.perceive(images, tasks)
    assert [bool(output.tasks) for output in outputs] == [True, True, False]


def test_faults_on_the_server_keep_their_meaning(url, perceiver):
    with pytest.raises(BackendError, match="SURGEYE_PERCEPTION_API_KEY"):
        RemotePerceiver(url, "wrong").perceive([EMPTY], ["event"])
    remote = RemotePerceiver(url, "key")
    assert len(remote.perceive([EMPTY] * 40, ["event"])) == 40
    assert remote.send("POST", "/v1/frames", params={"size": "2x2"}, content=b"short").status_code == 422
    perceiver.manifest = MANIFEST.model_copy(update={"name": "next"})
    with pytest.raises(BackendError, match="changed its pack"):
        remote.perceive([EMPTY], ["event"])
    assert remote.manifest.name == "next"
    perceiver.before = lambda images, tasks: 1 / 0
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        remote.perceive([EMPTY], ["event"])


def test_a_connection_that_the_server_drops_is_tried_once_more():
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as pool:
        reply = pool.submit(RemotePerceiver(f"http://127.0.0.1:{listener.getsockname()[1]}").send, "GET", "/v1/pack")
        listener.settimeout(60)
        for answer in (b"", b"HTTP/1.1 204 No Content\r\n\r\n"):
            with listener.accept()[0] as connection:
                connection.recv(4096)
                connection.sendall(answer)
        assert reply.result().status_code == 204


def test_the_api_forwards_clips(url, make_service, client, operation):
    forwarding = TestClient(create_app(make_service(perception_url=url, perception_api_key="key")), "http://localhost")
    for content, status in ((operation.read_bytes(), 200), (b"notes", 422)):
        there, here = (c.post("/v1/perception/event", files={"file": ("a.mp4", content)}) for c in (forwarding, client))
        assert (there.status_code, there.json()) == (status, here.json())


def test_waiting_requests_share_a_batch_and_the_queue_is_bounded(perceiver):
    batches, release = [], threading.Event()

    def hold(images, tasks):
        batches.append(len(images))
        release.wait(60)
        if any(image.shape[0] == 1 for image in images):
            raise MemoryError

    perceiver.before = hold
    model = BatchingPerceiver(perceiver, max_waiting=5)
    with ThreadPoolExecutor(8) as pool:
        pool.submit(model.perceive, [EMPTY], ["event"])
        wait_for(lambda: batches)
        good = [pool.submit(model.perceive, [image], ["detection"]) for image in (GRASPER, EMPTY, GRASPER)]
        bystander, bad = (pool.submit(model.perceive, [image], ["event"]) for image in (EMPTY, EMPTY[:1]))
        wait_for(lambda: model.waiting == 5)
        with pytest.raises(BusyError):
            model.perceive([EMPTY], ["event"])
        release.set()
    assert [len(request.result()[0].tasks["detection"].boxes) for request in good] == [1, 0, 1]
    assert bystander.result() and isinstance(bad.exception(), MemoryError)
    assert sorted(batches) == [1, 1, 1, 2, 3]
