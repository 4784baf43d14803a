"""`surgeye live`, its sources, and the routes that it talks to."""

import json
import socket
import threading
from itertools import islice

import av
import httpx2
import pytest
from typer.testing import CliRunner

from perception.errors import BackendError, InputError
from surgeye.api.app import create_app
from surgeye.cli import app
from surgeye.jobs.worker import Worker
from surgeye.live import capture, feeds, outbox
from surgeye.live.sending import Sending
from surgeye.live.source import Source
from tests.feeds import Sender, following, pieces_of
from tests.processes import serving_in_thread
from tests.servers import wait_for
from tests.stand_ins import scene
from tests.videos import write_video


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("clip") / "clip.ts", 8, 5, draw=scene(grasper=[(2, 5)]))


def test_the_command_sends_a_file_to_a_server_whose_worker_follows_it(make_service, clip):
    service = make_service(api_keys="key")
    with serving_in_thread(create_app(service)) as url, Worker(service):
        command = ["live", str(clip), "--server", url, "--speed", "100", "--json"]
        assert "needs a key" in str(CliRunner().invoke(app, command).exception)
        result = CliRunner().invoke(app, [*command, "--api-keys", "key"])
    case = json.loads(result.stdout)
    assert (case["name"], case["status"], case["duration"]) == ("clip.ts", "ready", 8)
    assert f"{url}/cases/{case['id']}" in result.stderr
    assert service.query(case["id"], "duration(grasper)").value == 3


def test_without_a_server_the_command_follows_the_feed_itself(service, clip, monkeypatch):
    monkeypatch.setattr("surgeye.cli.live._local", lambda settings: service)
    result = CliRunner().invoke(app, ["live", str(clip), "--speed", "100", "--json"])
    assert service.query(json.loads(result.stdout)["id"], "duration(grasper)").value == 3


def test_a_stream_that_drops_is_joined_again_after_a_gap(service, clip, monkeypatch):
    monkeypatch.setattr(capture, "_RETRY_SECONDS", 0.3)

    def serve_twice(listener):
        with listener:
            for _ in range(2):
                with listener.accept()[0] as connection:
                    connection.sendall(clip.read_bytes())

    listener = socket.create_server(("127.0.0.1", 0))
    source = Source(f"tcp://127.0.0.1:{listener.getsockname()[1]}")
    threading.Thread(target=serve_twice, args=[listener], daemon=True).start()
    sending = Sending(source, service.live)

    def stop_after_two_takes(case):
        def stop():
            wait_for(lambda: len(service.store.feeds.takes(case.id)) == 2, 120)
            wait_for(lambda: sum(part.size for part in service.store.feeds.parts(case.id)) >= whole, 120)
            sending.stopping.set()

        threading.Thread(target=stop, daemon=True).start()

    whole = 2 * sum(len(content) for content, _ in pieces_of(clip))
    case = sending.run(stop_after_two_takes)
    with following(service, case.id):
        wait_for(lambda: service.case(case.id).status == "ready", 120)
    [(start, end)] = service.store.feeds.gaps(case.id)
    assert (start, service.case(case.id).duration) == (8, pytest.approx(end + 8, abs=0.001))
    assert len(service.timeline(case.id).lane("detection", "grasper").present) == 2


def test_footage_is_held_while_the_server_is_away(service, clip, monkeypatch):
    monkeypatch.setattr(outbox, "_RETRY_SECONDS", 0)
    add, attempts = service.live.add, []

    def unreliable(*part):
        attempts.append(part)
        if len(attempts) % 3:  # The second failure is a reply that was lost.
            if len(attempts) % 3 == 2:
                add(*part)
            raise BackendError("down")
        add(*part)

    monkeypatch.setattr(service.live, "add", unreliable)
    case = Sending(Source(str(clip)), service.live, speed=1e6).run()
    stored = (service.store.media.local_path(part.key).read_bytes() for part in service.store.feeds.parts(case.id))
    assert b"".join(stored) == b"".join(content for content, _ in pieces_of(clip))


@pytest.mark.parametrize("kind", ["device", "mjpeg"])
def test_what_cannot_be_copied_is_encoded(service, tmp_path, kind):
    if kind == "device":
        sending = Sending(
            Source("testsrc=size=161x121:rate=5:duration=2", "lavfi"), service.live, patience=0, speed=1e6
        )
    else:
        path = write_video(tmp_path / "a.avi", 2, 5, codec="mjpeg", pix_fmt="yuvj420p")
        sending = Sending(Source(str(path)), service.live, speed=1e6)
    case = sending.run()
    with following(service, case.id):
        wait_for(lambda: service.case(case.id).status == "ready", 120)
    case = service.case(case.id)
    with av.open(service.store.media.local_path(case.parts[0])) as file:
        assert (len(list(file.decode())), case.duration, case.width) == (10, pytest.approx(2, abs=0.2), 160)


def test_a_source_that_gives_nothing_leaves_no_case_and_shows_no_password(service, tmp_path, monkeypatch):
    monkeypatch.setattr(capture, "FIRST_CONTACT_SECONDS", 0)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        source = Source(f"rtsp://user:secret@127.0.0.1:{unused.getsockname()[1]}/secret?key=secret")
        with pytest.raises(InputError, match=r"Cannot read rtsp://127\.0\.0\.1:\d+: Connection refused") as refusal:
            Sending(source, service.live).run()
    assert "secret" not in f"{refusal.value} {source!r}"
    for address, cause in ((tmp_path / "none.mp4", "no such file"), ("gopher://127.0.0.1", "must begin with")):
        with pytest.raises(InputError, match=cause):
            Source(str(address)).check()
    assert not service.cases()


def test_the_routes_refuse_what_would_spoil_a_feed(client, service, monkeypatch):
    assert client.post("/v1/live", json={"source": "rtsp://127.0.0.1/a"}).status_code == 422
    case = client.post("/v1/live", json={"name": "Theatre 2"}).json()
    assert (case["status"], client.get("/v1/live").json()) == ("live", [case])
    path = f"/v1/cases/{case['id']}"

    def put(number, content=b"1234", **params):
        return client.put(f"{path}/live/parts/{number}", content=content, params=params)

    assert [put(0).status_code, put(0).status_code, put(1, start=9).status_code] == [204] * 3
    assert "is number 2" in put(3).text
    assert "is number 2" in put(1, b"another").text
    assert "must start after" in put(2, start=9).text
    assert put(2, b"").status_code == put(2, start="nan").status_code == 422
    assert put(2, bytes(feeds.MAX_PART_BYTES + 1)).status_code == 413
    assert "until its feed has ended" in client.post(f"{path}/retry").text
    monkeypatch.setattr(feeds, "MAX_FEEDS", 1)
    assert client.post("/v1/live", json={}).status_code == 429
    monkeypatch.setattr(service.live, "_max_bytes", 10)
    assert put(2).status_code == 413
    assert (client.get(f"{path}/live").json()["feed"], put(2).status_code) == ("ended", 422)
    assert client.delete(path).is_success
    assert not service.store.media.folders()


def test_a_watch_is_streamed_as_an_event(service, clip):
    sender = Sender(service)
    with serving_in_thread(create_app(service)) as url, following(service, sender.id):
        client = httpx2.Client(base_url=f"{url}/v1/cases/{sender.id}", trust_env=False, timeout=120)
        wait_for(lambda: service.store.sources.of(sender.id))
        for query, cause in (("duration(grasper)", "yes or no"), ("seen(zebra)", "zebra"), ("seen(", "")):
            refusal = client.post("/watches", json={"query": query})
            assert (refusal.status_code, cause in refusal.text) == (422, True)
        watch = client.post("/watches", json={"query": "duration(video) > '3 s'"}).json()
        with client.stream("GET", "/live/events") as events:
            sender.send(pieces_of(clip))
            lines = islice(events.iter_lines(), 360)  # Two minutes of states.
            next(line for line in lines if line == "event: watch")
            assert json.loads(next(lines).removeprefix("data: "))["id"] == watch["id"]
            assert client.get("/live/picture").content.startswith(b"\xff\xd8")
            client.post("/cancel")
            assert json.loads([*filter(None, lines)][-1].removeprefix("data: "))["case"]["status"] == "ready"
