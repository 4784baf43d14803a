import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest
from playwright.sync_api import expect

from agent.engines.base import Candidate, Readiness, Reply
from memory_store.sample import add_sample_case
from memory_store.traces import Trace
from perception import masks
from skills.provider import StoredEvidence
from surgeye.jobs.worker import Worker
from tests.engines import ScriptedEngine
from tests.labelled import add_labelled
from tests.servers import free_port
from tests.stand_ins import UnreadyEngine
from tests.videos import write_video

START = "When does clipping cutting start?"
VAGUE = "How much hook was there?"
SCRIPT = {
    START: "start(clipping_cutting)",
    "How long was the hook used?": "duration(hook)",
    "How long was the grasper used?": "duration(grasper)",
    "Was there any bleeding?": "seen(bleeding)",
    "Which phase is this?": "phase_at(now)",
    VAGUE: {"duration(hook)": 0.55, "episodes(hook)": 0.45},
}


@pytest.fixture
def scripted(make_service):
    return lambda engine=None, **settings: make_service(engine or ScriptedEngine(SCRIPT), **settings)


@contextmanager
def working(service):
    """DBOS will not start in a thread with an event loop, which Playwright keeps in this one."""
    with ThreadPoolExecutor(1) as thread:
        worker = thread.submit(Worker(service).__enter__).result()
        try:
            yield
        finally:
            thread.submit(worker.__exit__).result()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def ask(page, question):
    page.get_by_label("Question").fill(question)
    page.keyboard.press("Enter")
    reply = page.locator(".turn").last.locator(".reply:not(.pending)").first
    reply.wait_for()
    return reply


def downloaded(page, name):
    with page.expect_download() as download:
        button(page, name).click()
    return download.value.path().read_bytes()


def on_timeline(page, share, row=0):
    """The point at a share of the timeline's width, level with one of its rows."""
    lanes, label = page.locator("canvas.lanes").bounding_box(), page.locator(".names > *").nth(row).bounding_box()
    return lanes["x"] + share * lanes["width"], label["y"] + label["height"] / 2


@pytest.mark.parametrize("key", [None, "secret"])
def test_upload_ask_follow_correct_trace_and_export(visit, scripted, operation, key):
    service = scripted(api_keys=key)
    page = visit(service, "/signin" if key else "/")
    if key:
        page.get_by_label("API key").fill(key)
        page.keyboard.press("Enter")
    with working(service):
        page.locator("input[type=file]").set_input_files(operation)
        page.locator(".case .ribbon").wait_for(timeout=240_000)  # The first analysis imports torch.
    page.get_by_role("link", name="operation.mp4").click()

    reply = ask(page, START)
    expect(reply).to_contain_text("started at 00:50")
    expect(reply.locator(".query")).to_have_text("start(clipping_cutting)")
    reply.locator(".citation").click()
    page.wait_for_function("() => Math.abs(document.querySelector('video')?.currentTime - 50) < 0.1")
    expect(page.locator(".corner.top")).to_have_text("Clipping and cutting", use_inner_text=True)

    page.mouse.move(*on_timeline(page, 0.5))
    page.mouse.down()
    page.mouse.move(*on_timeline(page, 0.6), steps=2)
    page.mouse.up()
    expect(page.locator(".toast")).to_contain_text("moved from 00:50 to 01:00")
    expect(ask(page, START)).to_contain_text(re.compile("started at 01:00.*correction"))

    button(page, "Export").click()
    assert b'"correction:' in downloaded(page, "CSV")
    button(page, "Cut").click()
    expect(page.locator("dialog")).to_contain_text("not certified de-identification")
    assert downloaded(page, "Download clip")[4:8] == b"ftyp"

    page.get_by_role("link", name="Trace", exact=True).last.click()
    expect(page.locator(".step h2")).to_have_text(["Model call", "Query"])
    expect(page.locator(".step-query")).to_contain_text("From memory")
    assert json.loads(downloaded(page, "JSON"))["answer"]["value"] == 60

    page.go_back()
    expect(page.locator(".turn")).to_have_count(2)
    page.get_by_role("button", name="Corrections").click()
    page.locator("dialog").get_by_role("button", name="Undo").click()
    page.get_by_text("No corrections").wait_for()
    page.keyboard.press("Escape")
    expect(ask(page, START)).to_contain_text("started at 00:50")


def test_a_reading_is_chosen_with_a_click_and_keeps_its_questions_now(visit, scripted):
    service = scripted(ScriptedEngine(SCRIPT, {"duration(hook)": -9.0, "episodes(hook)": -9.4}))
    page = visit(service, f"/cases/{add_labelled(service.store).id}?t=25")
    page.get_by_label("Use the playhead").check()
    reply = ask(page, VAGUE)
    expect(reply.locator(".text")).to_have_text("Which of these do you mean?")
    expect(reply.locator(".live")).to_contain_text("The best fit is duration(hook)")
    readings = reply.locator(".choice").all_inner_texts()
    page.get_by_label("Use the playhead").uncheck()
    reply.locator(".choice").first.click()
    expect(page.locator(".turn").last).to_contain_text(re.compile(r"now = 00:25.*15 s.*duration\(hook\)"))

    page.reload()
    page.locator(".choice").last.click()
    expect(page.locator(".reply .query")).to_have_text(["duration(hook)", "episodes(hook)"])
    traces = service.store.traces.list()[::-1]
    assert [trace.question for trace in traces] == [VAGUE, *readings]
    assert {(trace.conversation_id, trace.at) for trace in traces} == {(traces[0].conversation_id, 25)}
    assert len(service.engine.requests) == 1

    page.get_by_role("link", name="Trace", exact=True).first.click()
    expect(page.locator(".step-query header .note")).to_contain_text(["55% likely", "45% likely"])
    expect(page.locator(".step-read_back .part").last).to_contain_text("episodes(hook)1.5 times less likely")


def test_the_models_set_up_shows_as_progress_and_a_question_waits_for_it(visit, scripted):
    service = scripted(engine := UnreadyEngine(SCRIPT))
    page = visit(service, f"/cases/{add_labelled(service.store).id}")
    status = page.locator(".model-status")
    expect(status).to_contain_text("Downloading the model 40%")
    engine.readiness = Readiness("failed", "<b>The disk</b> is full.", 0)
    expect(status.get_by_role("alert")).to_have_text("<b>The disk</b> is full.")
    reply = ask(page, START)
    expect(reply).to_contain_text("is full.")

    engine.readiness = Readiness("preparing", "Converting the model", 0.75)
    button(page, "Try again").click()
    expect(page.locator(".reply.pending")).to_contain_text("Waiting for the language model")
    expect(status.locator("progress")).to_have_js_property("value", 0.75)
    engine.readiness = Readiness()
    expect(page.locator(".turn").last).to_contain_text("started at 00:20")
    expect(status).to_be_hidden()


def test_a_trace_of_the_previous_release_opens_whole(visit, scripted):
    service = scripted()
    case = add_labelled(service.store)
    times, result = {"start": 0.1, "seconds": 0.2}, {"text": "It took 30 s.", "caveats": ["Not validated."]}
    steps = [
        {"type": "verify", **times, "passed": False, "reason": "The plan drops the hook."},
        {"type": "skill", **times, "skill": "measure", "arguments": {"of": ["hook"]}, "result": result, "error": None},
    ]
    answer = {"answer": "It took 30 s.", "status": "answered", "value": 30, "citations": []}
    names = {"id": "old", "case_id": case.id, "conversation_id": "earlier", "question": "How long?"}
    service.store.traces.add(Trace(**names, status="answered", answer=answer, seconds=1, steps=steps))
    page = visit(service, f"/cases/{case.id}")
    page.get_by_role("link", name="Trace", exact=True).click()
    expect(page.locator(".step h2")).to_have_text(["Verify", "Skill"])
    for text in ("false", "The plan drops the hook.", "measure", '"hook"', "Not validated."):
        expect(page.locator(".steps")).to_contain_text(text)
    page.go_back()
    expect(ask(page, START)).to_contain_text("started at 00:20")


def test_real_footage_that_browsers_cannot_play_gets_a_copy(visit, scripted, data):
    page = visit(scripted())
    page.locator("input[type=file]").set_input_files(data / "videos" / "hysterectomy-smoke.avi")
    page.get_by_role("link", name="hysterectomy-smoke.avi").click()
    page.locator("video").wait_for()
    button(page, "Play").click()
    page.wait_for_function("() => document.querySelector('video').currentTime > 0.3")


def test_uploads_can_fail_be_joined_cancelled_found_and_deleted(visit, scripted, tmp_path):
    service = scripted()
    page = visit(service, expected=[422])
    page.locator("input[type=file]").set_input_files({"name": "notes.mp4", "mimeType": "video/mp4", "buffer": b"text"})
    expect(page.get_by_role("alert")).to_contain_text("Cannot read notes.mp4")
    button(page, "Dismiss").click()
    page.locator("input[type=file]").set_input_files([write_video(tmp_path / f"part{n}.mp4", 1) for n in (10, 9)])
    button(page, "One recording").click()
    expect(page.locator(".case")).to_contain_text(re.compile("part9.mp4.*2 s.*Queued"))
    button(page, "Cancel").click()
    button(page, "Resume").wait_for()
    page.get_by_label("Search cases").fill("hernia")
    page.get_by_text("No case matches").wait_for()
    page.get_by_label("Search cases").fill("PART9")
    button(page, "Delete part9.mp4").click()
    button(page, "Delete").click()
    page.get_by_text("No cases yet").wait_for()
    assert service.cases() == []


def test_the_first_visit_offers_the_sample_and_steps_stream_in(visit, scripted, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(StoredEvidence, "ensure", lambda *arguments: release.wait(60) and "memory")
    service = scripted()
    add_sample_case(service.store)
    page = visit(service)
    page.locator(".sample .suggestion").first.click()
    expect(page.locator(".reply.pending")).to_contain_text("Asked the language model")
    release.set()
    page.get_by_role("link", name="Trace", exact=True).wait_for()


def test_keys_overlays_now_and_outcomes(visit, scripted):
    service = scripted()
    page = visit(service, f"/cases/{add_labelled(service.store).id}?t=0")
    overlay = page.locator("canvas.overlay")
    expect(overlay).to_have_attribute("aria-label", "No overlays")
    page.keyboard.press("]")
    expect(page.locator(".chosen")).to_have_text("Clipping and cutting")
    expect(overlay).to_have_attribute("aria-label", "Liver, Hook")
    opaque = "(c, [x, y]) => c.getContext('2d').getImageData(x * c.width, y * c.height, 1, 1).data[3] > 0"
    assert [overlay.evaluate(opaque, at) for at in ([0.6, 0.35], [0.1, 0.4], [0.4, 0.4])] == [True, True, False]
    page.keyboard.press("m")
    expect(overlay).to_have_attribute("aria-label", "Hook")

    page.get_by_label("Use the playhead").check()
    expect(ask(page, "Which phase is this?")).to_contain_text("clipping and cutting", ignore_case=True)
    expect(ask(page, "Was there any bleeding?").locator(".badge")).to_have_text("Evidence unavailable")
    page.get_by_label("Start", exact=True).fill("0:15")
    button(page, "Save").click()
    expect(page.locator(".toast")).to_contain_text("moved from 00:20 to 00:15")

    for share, text in [(0.35, "Nothing there"), (0.45, "Unusable frames"), (0.95, "Not analysed")]:
        page.mouse.move(*on_timeline(page, share, row=2))
        expect(page.locator(".tip")).to_contain_text(text)
    page.mouse.click(*on_timeline(page, 0.75, row=2))
    button(page, "Reject").click()
    expect(page.locator(".toast")).to_contain_text("Rejected hook from 01:10 to 01:20")
    button(page, "Zoom in").click()
    page.mouse.click(*on_timeline(page, 0.01))
    expect(page.locator(".clock .now")).to_have_text(re.compile("00:3[78]"))

    page.get_by_role("link", name="Traces").click()
    page.get_by_role("link", name="Unavailable").click()
    expect(page.locator(".trace-row .title")).to_have_text(["Was there any bleeding?"])


def test_markup_shows_as_text_in_every_view(visit, scripted):
    markup = "<img src=x class=injected>"
    engine = ScriptedEngine({})
    rivals = [Candidate(f"{name}({markup!r})", 0.5) for name in ("start", "seen", "nonesuch")]
    engine.reply = lambda request: Reply(rivals, prompt=markup, raw=markup)
    service = scripted(engine)
    page = visit(service, f"/cases/{add_labelled(service.store, markup, tool=markup).id}")
    expect(ask(page, markup).locator(".badge")).to_have_text("Unclear")
    page.locator(".choice").first.click()
    page.locator(".reply .query").wait_for()
    for link in (None, "Trace", "Traces", "Compare", "Cases"):
        if link:
            page.get_by_role("link", name=link, exact=True).first.click()
            expect(page).to_have_title(f"{link} · SurgEye")
        expect(page.locator("main")).to_contain_text(markup)
        assert page.locator(".injected").count() == 0


def test_cases_are_set_against_the_median_of_the_ticked_ones(visit, service):
    for boundary in (10, 20, 50):
        add_labelled(service.store, f"case{boundary}", boundary=boundary)
    page = visit(service, "/compare")
    expect(page.locator("tr", has_text="case50").locator("td").first).to_have_text("00:50+00:30")
    page.get_by_label("Count case10").uncheck()
    expect(page.locator(".median td").first).to_have_text("00:35")


def test_a_dead_model_server_is_explained_and_so_is_a_missing_case(visit, make_service):
    service = make_service(llm_url=f"http://127.0.0.1:{free_port()}/v1", llm_model="any")
    page = visit(service, f"/cases/{add_labelled(service.store).id}", expected=[404])
    expect(ask(page, START)).to_contain_text(re.compile("cannot be reached.*Try again"))
    page.goto("/cases/gone")
    page.get_by_text("There is no case 'gone'").wait_for()


def test_the_comparison_models_answer_is_marked_as_unbacked(visit, scripted, chat, operation):
    service = scripted(vlm_url=chat.url, vlm_model="scripted")
    page = visit(service, f"/cases/{service.add_case(operation).id}")
    page.get_by_label("Compare with scripted").check()
    expect(ask(page, START)).to_contain_text("00:50")
    expect(page.locator(".reply.comparison")).to_contain_text("Not backed by evidence")


def test_the_page_decodes_and_outlines_masks_as_pycocotools_does(visit, service):
    draw = np.random.default_rng(0)
    blocks = [np.kron(draw.random((5, 7)) < share, np.ones((9, 6), bool)) for share in (0, 0.2, 0.5, 0.8, 1)]
    script = """async (mask) => {
        const [{ decodeMask }, { outline }] = await Promise.all(["shapes", "outline"].map((name) => import(`/static/review/${name}.js`)));
        const [pen, { path }] = [new OffscreenCanvas(1, 1).getContext("2d"), outline(mask)];
        const inside = Array.from({ length: 35 }, (_, i) => pen.isPointInPath(path, (i % 7 + 0.5) / 7, (Math.floor(i / 7) + 0.5) / 5, "evenodd"));
        return [[...decodeMask(mask)], inside];
    }"""  # noqa: E501
    page = visit(service)
    for mask in blocks:
        pixels, inside = page.evaluate(script, masks.encode(mask))
        assert pixels == mask.T.ravel().tolist() and inside == mask[::9, ::6].ravel().tolist()
