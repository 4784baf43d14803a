import io
import json

import av
import numpy as np
import pytest
from typer.testing import CliRunner

from perception.errors import InputError, NotFoundError
from surgeye import SurgEye, cli
from surgeye.exports.reel import ReelOptions, cards, plan_reel, write_reel
from surgeye.exports.reel.cards import BAND
from surgeye.exports.reel.cut import CLOSING_SECONDS, OPENING_SECONDS
from tests.cases import evidence_of
from tests.labelled import add_labelled
from tests.stand_ins import BLUE, scene, shows
from tests.videos import add_sound_and_a_name, write_video


@pytest.fixture
def add(service, tmp_path):
    """A case of 12 s at 2 frames a second."""

    def add(name, draw=None, **painted):
        path = write_video(tmp_path / name, 12, 2, draw=draw or scene(**painted), prepare=add_sound_and_a_name)
        return service.add_case(path).id

    return add


@pytest.fixture
def written(monkeypatch):
    """Every text that is drawn."""
    texts, draw = [], cards.cv2.putText
    monkeypatch.setattr(cards.cv2, "putText", lambda image, text, *rest: texts.append(text) or draw(image, text, *rest))
    return texts


def fields(content):
    """By time, the picture above the caption."""
    with av.open(io.BytesIO(content)) as video:
        assert [stream.type for stream in video.streams] == ["video"]
        pictures = {round(frame.time, 2): frame.to_ndarray(format="rgb24")[: -BAND - 8] for frame in video.decode()}
        return pictures, video.duration / av.time_base


def test_a_reel_shows_the_moment_of_each_case_and_names_those_that_it_leaves_out(service, client, add, written):
    early, wide = add("Madeup Patient.mp4", grasper=[(1, 12)]), add("b.mp4", grasper=[(7, 12)], size=(240, 100))
    never, labels = add("c.mp4"), add_labelled(service.store).id
    options = {"query": "grasper", "case_ids": [wide, never, early, labels, wide], "before": 2, "after": 1}
    plan = client.post("/v1/reel/plan", json=options).json()
    assert [(part["number"], part["start"], part["end"]) for part in plan["parts"]] == [(1, 5, 8), (3, 0, 2)]
    assert [(entry["name"], entry["reason"]) for entry in plan["left_out"]] == [
        ("c.mp4", "It has no such moment."),
        ("labelled.mp4", "It has no footage."),
    ]
    reply = client.post("/v1/reel", json=options)
    assert reply.headers["Surgeye-Left-Out"] == f"{never},{labels}"
    pictures, seconds = fields(reply.content)
    assert seconds == pytest.approx(OPENING_SECONDS + 5 + CLOSING_SECONDS)
    assert [time - OPENING_SECONDS for time, picture in pictures.items() if shows(picture, BLUE)] == [2, 2.5, 4, 4.5]
    assert {"Case 1", "Case 3", "The moment: 00:07", f"It has no footage. Its id is {labels}."} <= set(written)
    assert "Madeup" not in f"{written}{reply.headers}" and b"Madeup" not in reply.content


def test_a_reel_blanks_what_a_clip_blanks(client, add, written):
    painted = scene(grasper=[(2, 4)])
    case = add("a.mp4", lambda time: np.full((120, 160, 3), 14, np.uint8) if 4.5 <= time < 7 else painted(time))
    options = {"query": "start(grasper)", "case_ids": [case], "before": 0, "after": 6, "overlays": True}
    pictures, _ = fields(client.post("/v1/reel", json=options).content)
    blanked = [time - OPENING_SECONDS + 2 for time, picture in pictures.items() if picture.max() < 5]
    assert blanked == [4.5, 5, 5.5, 6, 6.5] and any(text.startswith("Blanked") for text in written)


def test_a_part_covers_the_moments_bounds_and_an_unsure_case_gets_its_places_to_look(service, add):
    bounded, unsure = add("a.mp4"), add("b.mp4", grasper=[(1, 2)])
    for case, found in ((bounded, [(8, 10)]), (unsure, [])):
        evidence = evidence_of({"own": {"knot": found}}, [(0, 12)], unsure=[("own", "knot", 4, 8, 0.3)])
        service.store.sources.add(case, "pack", "knots", evidence)
    reel = plan_reel(service, ReelOptions(query="start(knot)", case_ids=[bounded, unsure], before=1, after=1))
    [part], [entry] = reel.parts, reel.left_out
    assert (part.moment, part.bounds, part.start, part.end) == (8, (4, 8), 3, 9)
    assert entry.reason == "Its evidence cannot tell when." and [(c.start, c.end) for c in entry.citations] == [(4, 8)]


def test_nothing_is_delivered_of_a_case_that_is_deleted_after_its_part(service, add, monkeypatch):
    case = add("a.mp4")
    reel = plan_reel(service, ReelOptions(query='"0:03"', case_ids=[case], before=0, after=1))
    monkeypatch.setattr(cards, "closing", lambda left_out: service.delete(case) or [])
    with pytest.raises(NotFoundError):
        write_reel(service, reel, io.BytesIO())


def test_bad_requests_name_their_cause(client, add):
    options = {"query": "start(grasper)", "case_ids": [add("a.mp4")]}
    for change, status, cause in [
        ({}, 422, "a.mp4: It has no such moment."),
        ({"query": '"5:00"'}, 422, "not within its footage"),
        ({"query": "duration(grasper)"}, 422, "needs a moment"),
        ({"query": "strat(grasper)"}, 422, "no operator `strat`"),
        ({"before": 0, "after": 0}, 422, "at least a second"),
        ({"after": 301}, 422, "after"),
        ({"caption": ["surgon"]}, 422, "'surgon'"),
        ({"case_ids": ["a"] * 101}, 422, "at most 100"),
        ({"case_ids": ["gone"]}, 404, "gone"),
    ]:
        reply = client.post("/v1/reel", json=options | change)
        assert reply.status_code == status and cause in reply.json()["detail"]


def test_the_command_and_the_python_api(service, perceiver, add, written, tmp_path, monkeypatch):
    monkeypatch.setattr("surgeye.service.make_perceiver", lambda settings: perceiver)
    case, labels, home = add("a.mp4", grasper=[(3, 5)]), add_labelled(service.store).id, str(service.settings.home)
    service.store.cases.update(case, metadata={"surgeon": "Müller " * 60})
    arguments = ["reel", "start(grasper)", "all", "--before", "0", "--after", "1", "--home", home]
    shown = CliRunner().invoke(cli.app, [*arguments, "--caption", "Surgeon", "--out", str(tmp_path / "reel.mp4")])
    assert "a.mp4  00:03 to 00:04" in shown.stdout and "labelled.mp4  left out. It has no footage." in shown.stdout
    assert any(text.startswith("Case 1 · Surgeon: Müller") and text.endswith("...") for text in written)
    assert fields((tmp_path / "reel.mp4").read_bytes())[1] == OPENING_SECONDS + 1 + CLOSING_SECONDS
    planned = json.loads(CliRunner().invoke(cli.app, [*arguments, "--plan", "--json"]).stdout)
    with SurgEye(home=home) as eye:
        reel = eye.plan_reel("start(grasper)", [eye.case(case), labels], before=0, after=1)
        assert reel.model_dump(mode="json") == planned
        with pytest.raises(InputError, match="before"):
            eye.reel("start(grasper)", [case], tmp_path, before=-1)
