"""A feed, from its first part to the finished case."""

import threading

import pytest

from memory_store.feeds import folder
from perception.errors import BusyError
from perception.spans import Spans
from surgeye.live import follower, sampler, takes
from surgeye.live.watching import pin
from tests.feeds import Sender, following, pieces_of
from tests.servers import wait_for
from tests.stand_ins import RecognisingPerceiver, scene
from tests.videos import add_sound_and_a_name, write_video

SCENE = scene(grasper=[(4, 9), (14, 40)], bleeding=[(16, 19)], clipping_from=12)
ONE_KEYFRAME = {"g": "1000"}
LAG = 2
"""Seconds of footage that the muxer, the decoder and the sampling hold back, at two frames a second."""


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    for module in (follower, sampler, takes):
        monkeypatch.setattr(module, "_POLL_SECONDS", 0.01)


@pytest.fixture(scope="module")
def pieces(tmp_path_factory):
    """Of 24 s. After the first, each is about half a second."""
    return pieces_of(write_video(tmp_path_factory.mktemp("feed") / "feed.mp4", 24, 2, draw=SCENE, options={"bf": "0"}))


def evidence(service, case_id):
    timeline, [source] = service.timeline(case_id), service.store.sources.of(case_id)
    boxes = service.store.shapes(timeline.lane("detection", "grasper"), Spans.of(0, timeline.duration))
    outputs = [service.store.outputs.load(source, task) for task in source.labels]
    return timeline.duration, timeline.intervals(), timeline.intervals(unsure=True), timeline.coverage(), boxes, outputs


def covered(service, case_id):
    return service.timeline(case_id).spans("detection", "seen")


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("reordered.mp4", {"options": ONE_KEYFRAME, "prepare": add_sound_and_a_name}),
        ("ntsc.mkv", {"fps": 7.5 / 1.001}),
        ("late.ts", {"offset": 900}),
        ("old.avi", {"codec": "mpeg4"}),
    ],
)
def test_the_finished_case_equals_an_upload(service, perceiver, tmp_path, name, options):
    path = write_video(tmp_path / name, 20, **{"fps": 5, "draw": SCENE, **options})
    sender = Sender(service)
    with following(service, sender.id):
        sender.send(pieces_of(path))
        wait_for(lambda: covered(service, sender.id).duration >= 18, 120)
        assert sender.case.status == "live"
    case = sender.finish()
    assert (case.status, case.width, len(case.parts)) == ("ready", 160, 1)
    assert perceiver.frames["detection"] <= 21, "what was analysed live is not analysed again"
    assert b"Madeup" not in service.store.media.local_path(case.parts[0]).read_bytes()
    assert not service.store.media.exists(folder(case.id))
    uploaded = service.analyse(service.add_case(path).id)
    assert case.duration == pytest.approx(uploaded.duration, abs=0.002)
    if name != "ntsc.mkv":  # Matroska rounds the last frame's length.
        assert evidence(service, case.id) == evidence(service, uploaded.id)
    assert [each[:-1] for each in evidence(service, case.id)[-1]] == [
        e[:-1] for e in evidence(service, uploaded.id)[-1]
    ]


def test_no_live_answer_changes_with_later_footage(service, pieces, tmp_path):
    other = scene(grasper=[(4, 9)], black=[(15, 18)])
    ending = pieces_of(
        write_video(tmp_path / "b.mp4", 24, 2, draw=lambda t: (SCENE if t < 15 else other)(t), options={"bf": "0"})
    )
    queries = [
        *("describe()", "summary()", "phase_at(now)", "sequence(phases)", "duration(phase_at(now))", "end(grasper)"),
        *("episodes(grasper)", "never(bleeding)", "position(grasper, at=now)", "path_length(grasper)"),
    ]

    def answers(sender):
        return [service.evaluate(sender.id, query, at) for query in queries for at in (8.5, 12.5, 14.5)]

    found = []
    for footage in (pieces, ending):
        sender = Sender(service)
        with following(service, sender.id):
            sender.send(footage[:12])
            for count, piece in enumerate(footage[12:], 13):
                sender.send([piece])
                sender.reaches(count / 2 - LAG)
                if count == 38:
                    sender.reaches(15)
                    wait_for(lambda: covered(service, sender.id).start == 0 and len(covered(service, sender.id)) == 1)  # noqa: B023
                    early = answers(sender)
            assert answers(sender) == early
        found.append(service.evaluate(sender.id, "duration(grasper)", None).value)
    assert found[0] > found[1], "the two feeds did end differently"


def test_what_is_running_has_lasted_so_far_and_has_not_ended(any_service, pieces):
    sender = Sender(any_service)
    with pytest.raises(BusyError, match="analysed yet"):
        any_service.query(sender.id, "seen(grasper)")
    with following(any_service, sender.id):
        sender.send(pieces)
        sender.reaches(22)
        wait_for(lambda: covered(any_service, sender.id) == Spans.of(0, sender.case.duration), 120)
    assert "so far" in any_service.query(sender.id, "duration(phase_at(now))").answer
    assert "not yet known" in any_service.query(sender.id, "end(grasper)").answer
    state = any_service.live.state(sender.id)
    assert [(each.label, each.so_far) for each in state.now if each.task == "detection"] == [
        ("grasper", state.case.duration - 9)
    ]
    assert sender.finish().status == "ready"
    assert any_service.query(sender.id, "end(grasper)").value == 24


def test_a_gap_keeps_its_time_and_rules_nothing_out(service, pieces):
    sender = Sender(service)
    questions = ['phase_at("0:26")', 'seen(grasper, at="0:26")', "seen(hook)"]
    with following(service, sender.id):
        sender.send(pieces)
        sender.reaches(20)
        sender.send(pieces, start=28.3)
        sender.reaches(48)
        assert [service.query(sender.id, each).status for each in questions] == ["unavailable"] * 3
    case = sender.finish()
    assert (case.status, case.duration) == ("ready", pytest.approx(52.3))
    for answer in (service.query(case.id, each) for each in questions):
        assert answer.status == "unavailable"
        assert "the feed was interrupted" in answer.answer
    assert service.query(case.id, 'start(bleeding, after="0:30")').value == 45
    assert not service.analysis(case.id).lacks(service.analysis(case.id).needs())


def test_a_slow_machine_stays_current_and_fills_in_afterwards(service, perceiver, pieces, monkeypatch):
    monkeypatch.setattr(sampler, "BACKLOG", 6)
    permits = threading.Semaphore(0)
    perceiver.before = lambda images, tasks: permits.acquire(timeout=120)
    sender = Sender(service)
    with following(service, sender.id):
        sender.send(pieces)
        while sender.case.duration < 22:
            before = perceiver.frames["detection"]
            permits.release()
            wait_for(lambda: perceiver.frames["detection"] > before)  # noqa: B023
        assert covered(service, sender.id).duration < 20, "it jumped to the newest footage"
        permits.release(1000)
        wait_for(lambda: not Spans.of(17, 22) - covered(service, sender.id), 120)
    assert covered(service, sender.finish().id) == Spans.of(0, 24)


def test_after_a_kill_of_both_sides_all_that_was_received_is_there(make_service, pieces, monkeypatch):
    sender = Sender(make_service())
    with following(sender.service, sender.id):
        sender.send(pieces[:20])
        sender.reaches(6)
    sender.send(pieces[20:])
    sender.service = make_service()
    monkeypatch.setattr(takes, "_LATE_SECONDS", 0)
    with following(sender.service, sender.id):
        sender.reaches(22)
        monkeypatch.setattr(follower, "SILENCE_SECONDS", 0)
        wait_for(lambda: sender.case.status != "live", 120)
    assert (sender.case.status, covered(sender.service, sender.id)) == ("ready", Spans.of(0, 24))


def test_a_late_decoder_skips_to_the_newest_keyframe(service, perceiver, pieces, monkeypatch):
    monkeypatch.setattr(takes, "_LATE_SECONDS", 0)
    sender = Sender(service)
    for piece in pieces[:40]:
        sender.send([piece])
    sender.send(pieces[40:])
    with following(service, sender.id):
        sender.reaches(22)
    assert covered(service, sender.id).start > 15


def test_much_that_was_skipped_is_left_to_a_job(service, operation):
    sender = Sender(service)
    sender.send(pieces_of(operation))
    assert sender.finish().status == "queued"
    assert service.analyse(sender.id).status == "ready"
    assert service.query(sender.id, "start(bleeding)").value == 70


def test_footage_that_cannot_be_read_is_reported_and_loses_no_other_take(service, pieces):
    sender, nothing = Sender(service), Sender(service)
    with following(service, sender.id):
        sender.send([(b"#EXTM3U\nfeed.ts\n" * 100, None)])
        sender.send(pieces, start=5)
        sender.reaches(20)
    assert sender.finish().duration == 29
    nothing.send([(b"junk", None)])
    assert "without any footage" in nothing.finish().error


def test_a_watch_is_marked_each_time_that_it_turns_true(service, pieces, monkeypatch):
    monkeypatch.setattr("surgeye.live.watching._REST", -1)
    sender = Sender(service)
    with following(service, sender.id):
        wait_for(lambda: service.store.sources.of(sender.id))
        watch = pin(service.store, sender.id, "seen(grasper, at=now)")
        sender.send(pieces[:12])
        for count, piece in enumerate(pieces[12:], 13):
            sender.send([piece])
            sender.reaches(count / 2 - LAG)
        wait_for(lambda: len(service.store.watches.list(sender.id)[0].marks) == 2, 120)
    [watched] = service.store.watches.list(sender.id)
    assert (watched.id, watched.value, watched.marks) == (watch.id, True, [4, 14])
    sender.finish()
    assert [(note.time, note.author) for note in service.store.notes.list(sender.id)] == [(4, "Watch"), (14, "Watch")]


@pytest.mark.parametrize("perceiver", [RecognisingPerceiver(lambda is_green: -5 if is_green else 1)])
def test_the_procedure_is_recognised_on_the_way_and_judged_again_in_the_end(service, pieces):
    sender = Sender(service)
    with following(service, sender.id):
        sender.send(pieces[:12])
        sender.reaches(2)
        assert "detection" not in service.timeline(sender.id).labels
        sender.send(pieces[12:24])
        wait_for(lambda: "detection" in service.timeline(sender.id).labels, 120)
        sender.send(pieces[24:])
    assert sender.finish().recognition.verdict == "other"
