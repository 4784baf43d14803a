import os

import pytest
from fastapi.testclient import TestClient

from surgeye.api.app import create_app
from surgeye.service import Service
from surgeye.settings import Settings
from tests.stand_ins import PaintPerceiver, ScriptedChat, scene
from tests.videos import write_video


@pytest.fixture
def own_settings(monkeypatch):
    """No variable of the developer's leads a test to a real database or server."""
    for name in [name for name in os.environ if name.startswith("SURGEYE_") and not name.startswith("SURGEYE_TEST")]:
        monkeypatch.delenv(name)


@pytest.fixture
def chat():
    with ScriptedChat() as server:
        yield server


@pytest.fixture
def perceiver():
    return PaintPerceiver()


@pytest.fixture
def make_service(tmp_path, chat, perceiver, own_settings):
    """Services on one home, with the stand-in models unless the settings name a perception server."""
    services = []

    def make(engine=None, **settings):
        settings = Settings(**{"home": tmp_path / "home", "llm_url": chat.url, **settings})
        services.append(Service(settings, perceiver=None if settings.perception_url else perceiver, engine=engine))
        return services[-1]

    yield make
    for service in services:
        service.close()


@pytest.fixture
def service(make_service):
    return make_service()


@pytest.fixture(params=["sqlite", "postgresql"])
def any_service(request, make_service):
    return make_service(database_url=None if request.param == "sqlite" else request.getfixturevalue("postgres_url"))


@pytest.fixture
def client(service):
    with TestClient(create_app(service), base_url="http://127.0.0.1") as client:
        yield client


@pytest.fixture(scope="session")
def operation(tmp_path_factory):
    """100 s: a grasper from 20 s to 30 s, bleeding from 70 s to 80 s, and the second phase from 50 s."""
    draw = scene(grasper=[(20, 30)], bleeding=[(70, 80)], clipping_from=50)
    return write_video(tmp_path_factory.mktemp("operation") / "operation.mp4", 100, 2, draw=draw)
