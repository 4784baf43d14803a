import logging
import os
import sys

import numpy as np
import pytest
from fastapi.testclient import TestClient

from perception import hub
from perception.speech.sound import MAX_BYTES, RATE, read_sound
from perception.speech.times import with_colons
from surgeye.api.app import create_app
from surgeye.api.perception_server import create_perception_app
from surgeye.settings import Settings
from surgeye.voice import vocabulary
from tests.processes import serving_in_thread
from tests.sounds import QUESTION, wav

TIMES = np.arange(3 * RATE) / RATE
HISS = np.random.default_rng(0).normal(0, 0.2, len(TIMES))
NOISES = {
    "nothing": TIMES[:0],
    "silence": 0 * TIMES,
    "suction": HISS,
    "hum": 0.3 * np.sin(2 * np.pi * 50 * TIMES),
    "monitor": 0.4 * np.sin(2 * np.pi * 880 * TIMES) * (TIMES % 0.8 < 0.15),
    "clatter": 3 * HISS * (TIMES % 0.4 < 0.02),
}


@pytest.fixture
def api(make_service, perceiver):
    """An API that leaves speech to its perception server, as in the Compose deployment."""
    server = create_perception_app(Settings(api_keys="key", speech_model="openai/whisper-tiny"), perceiver)
    with serving_in_thread(server) as url:
        app = create_app(make_service(perception_url=url, perception_api_key="key", jobs=0))
        with TestClient(app, base_url="http://127.0.0.1") as client:
            yield client


def test_whisper_hears_a_question_and_nothing_is_kept(api, caplog):
    def hear(recording):
        return api.post("/v1/speech?case_id=sample", content=recording).json()

    heard = hear(QUESTION.read_bytes())
    assert "in view at 12" in heard["text"] and heard["sure"]  # The smallest model mishears the rest.
    assert api.get("/v1/speech").json()["state"] == "ready"

    opened = []
    note = opened.append
    sys.addaudithook(lambda event, arguments: event == "open" and note(arguments))
    caplog.set_level(logging.DEBUG, "surgeye")
    late_and_noisy = np.concatenate([0 * TIMES, read_sound(QUESTION.read_bytes())])
    late_and_noisy += np.resize(HISS, len(late_and_noisy)) / 20
    assert "12" in hear(wav(late_and_noisy))["text"]
    backwards = hear(wav(read_sound(QUESTION.read_bytes())[::-1]))
    assert not backwards.get("sure"), backwards
    note = bool  # An audit hook cannot be removed.
    assert not [
        path for path, _, flags in opened if flags & (os.O_WRONLY | os.O_RDWR) and "__pycache__" not in str(path)
    ]
    assert "in view" not in repr([vars(record) for record in caplog.records])
    assert api.get("/v1/traces").json() == []


def test_noise_and_bad_recordings_are_refused_before_a_model_is_fetched(api, operation):
    def refusal(recording, case="sample"):
        reply = api.post("/v1/speech", params={"case_id": case}, content=recording)
        return f"{reply.status_code} {reply.json()['detail']}"

    for name, noise in NOISES.items():
        assert refusal(wav(noise)) == "422 No speech was heard.", name
    playlist = f"ffconcat version 1.0\nfile {QUESTION}\n".encode()
    for content in (b"", b"words", QUESTION.read_bytes()[:40], playlist, operation.read_bytes()):
        assert refusal(content).startswith("422 No sound can be read")
    assert refusal(wav(np.zeros(31 * 8000), 8000)) == "413 The recording is longer than the limit of 30 seconds."
    assert refusal(bytes(MAX_BYTES + 1)) == "413 The recording is larger than the limit of 12 MB."
    assert refusal(QUESTION.read_bytes(), "missing").startswith("404")
    assert api.get("/v1/speech").json() == {"name": "openai/whisper-tiny", "state": "idle", "progress": 0}


def test_a_download_shows_its_progress_and_is_tried_again_after_a_failure(client, monkeypatch):
    seen = []

    def download(source, patterns, report):
        report(0.25)
        seen.append(client.app.state.transcriber.model.model_dump())
        raise OSError("The network is down")

    monkeypatch.setattr(hub, "download", download)
    for _ in range(2):
        reply = client.post("/v1/speech", content=QUESTION.read_bytes())
        assert reply.status_code == 503 and "The network is down. Check the network and SURGEYE_SPEECH" in reply.text
    assert seen == [{"name": "openai/whisper-small", "state": "downloading", "progress": 0.25}] * 2
    assert client.get("/v1/speech").json()["state"] == "idle"
    assert len(hub.locate(seen[0]["name"])[1]) == 40


def test_any_rate_and_any_channels_read_alike():
    times = np.arange(48_000) / 48_000
    tone = 0.5 * np.sin(2 * np.pi * 440 * times)
    sound = read_sound(wav(np.stack([tone, tone], axis=1), 48_000))
    assert sound.dtype == np.float32 and sound[100:-100] == pytest.approx(tone[::3][100:-100], abs=0.01)


def test_the_prompt_has_each_of_the_cases_words_once():
    labels = {"triplet": ["hook,dissect,cystic_duct", "hook,null_verb,null_target"], "detection": ["hook"]}
    assert vocabulary("cholecystectomy", labels | {"phase": ["clipping_cutting"]}).split(". ")[1:] == [
        "Instruments: hook",
        "Phases: clipping and cutting",
        "Actions: dissect, cystic duct.",
    ]


def test_times_get_their_colon_and_amounts_do_not():
    assert with_colons("At 8.15, or between 12.30 and 105.00?") == "At 8:15, or between 12:30 and 105:00?"
    for text in ("at 0.25 mg", "by 2.50 minutes", "to 12.55%", "at 8.75", "at 1.255", "from 1.10.2027", "is 1.25"):
        assert with_colons(text) == text
