"""`surgeye serve` on a first start, as a real process."""

import shutil

import httpx2
import pytest

from perception.manifest import STARTER
from tests.processes import Process
from tests.servers import free_port, wait_for
from tests.stand_ins import TricklingServer


@pytest.fixture
def serve(tmp_path, chat):
    """With an empty cache of models, and a hub on this machine."""

    def serve(hub=None, **variables):
        port = free_port()
        variables |= {"SURGEYE_HOME": tmp_path / "home", "SURGEYE_LLM_URL": chat.url}
        variables |= {"HF_HUB_CACHE": tmp_path / "hub", "HF_ENDPOINT": hub or f"http://127.0.0.1:{free_port()}"}
        variables |= {"HF_HUB_OFFLINE": int(not hub)}
        return Process(["serve", "--port", port], port, variables, tmp_path / "serve.log")

    return serve


def works(server):
    with httpx2.Client(base_url=server.url, trust_env=False, timeout=60) as client:
        answer = client.post("/v1/chat", json={"case_id": "sample", "question": "Was there a hook?"}).json()
        return answer["value"] is True and client.get("/").is_success


def test_the_page_opens_while_the_backbone_downloads_and_the_server_still_stops(serve):
    with TricklingServer() as hub, serve(hub.url) as server:
        assert hub.asked.wait(240)
        assert works(server.ready())
        server.popen.terminate()
        assert server.popen.wait(60) == 0


def test_a_backbone_that_cannot_be_fetched_leaves_the_rest_working(serve):
    with serve() as server:
        wait_for(lambda: "Cannot get the backbone" in server.log.read_text(), 240)
        assert works(server.ready())


def test_a_damaged_pack_stops_the_start_before_the_page_opens(serve, tmp_path):
    pack = shutil.copytree(STARTER, tmp_path / "pack")
    max(pack.glob("*.safetensors")).write_bytes(b"damaged")
    with serve(SURGEYE_PACK=pack) as server:
        assert server.popen.wait(240) == 2
    assert "is damaged" in server.log.read_text() and "is serving" not in server.log.read_text()


def test_a_fault_that_only_loading_shows_stops_the_server_too(serve):
    with serve(SURGEYE_DEVICE="nonesuch") as server:
        assert server.popen.wait(240) == 2
    assert "Cannot use the device" in server.log.read_text()
