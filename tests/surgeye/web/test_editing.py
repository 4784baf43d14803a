"""Editing the timeline, notes, conversations and imported labels, in the page."""

import csv
import io
import re
import threading
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from memory_store.cases import Case
from memory_store.corrections import Corrections
from perception import masks
from perception.evidence import Shape
from skills.provider import StoredEvidence
from tests.cases import evidence_of
from tests.engines import ScriptedEngine
from tests.labelled import LIVER, PHASES
from tests.surgeye.web.test_page import ask, button, downloaded

START, HOOK = "When does clipping start?", "When was the hook in view?"
ACTIONS = ("hook,dissect,gallbladder", "hook,coagulate,liver")
LANES = {
    "phase": dict(zip(PHASES, ([(0, 20)], [(20, 60)], [(60, 100)]), strict=True)),
    "detection": {"hook": [(10, 30), (70, 80)], "scissors": []},
    "triplet": {action: [(10, 30)] for action in ACTIONS},
    "segmentation": {"hook": [(10, 30)]},
}
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}


@pytest.fixture
def service(make_service):
    return make_service(ScriptedEngine({START: "start(clipping_cutting)", HOOK: "seen(hook)"}))


@pytest.fixture
def case(service):
    box = (0.1, 0.2, 0.3, 0.6)
    shapes = [
        Shape("detection", "hook", 20, 21, box),
        Shape("segmentation", "hook", 20, 21, box, mask=masks.encode(LIVER)),
    ]
    shapes.append(Shape("detection", "hook", 70, 71, box))
    case = Case(name="case.mp4", procedure="cholecystectomy", duration=100, status="ready", progress=1)
    return service.store.add_case(case, "pack", "known", evidence_of(LANES, [(0, 100)], shapes=shapes)).id


@pytest.fixture
def runs(service, case):
    return lambda label, task="phase": list(service.timeline(case).lane(task, label).present)


@pytest.fixture
def corrections(service, case):
    return Corrections(service.store, case)


def point(page, second, row="Phases"):
    """On a timeline that shows the whole case."""
    name = page.locator(".names > *", has_text=re.compile(f"^{row}$")).first.bounding_box()
    lanes = page.locator("canvas.lanes").bounding_box()
    return lanes["x"] + second / 100 * lanes["width"], name["y"] + name["height"] / 2


def drag(page, start, end, row="Phases"):
    page.mouse.move(*point(page, start, row))
    page.mouse.down()
    page.mouse.move(*point(page, end, row), steps=2)
    page.mouse.up()


def told(page, text):
    expect(page.locator("#toasts")).to_contain_text(text)


def submit(page, name, **fields):
    """Fills in the open dialog, and waits until it is saved."""
    box = page.locator("dialog")
    for label, text in fields.items():
        box.get_by_label(label.replace("_", " "), exact=True).fill(text)
    button(box, name).click()
    expect(box).to_have_count(0)


def test_dragging_twice_and_undoing_the_first_leaves_one_boundary_and_one_row(visit, service, case, runs):
    page = visit(service, f"/cases/{case}")
    for start, end in [(20, 30), (30, 40)]:
        drag(page, start, end)
        told(page, f"moved from 00:{start} to 00:{end}")
    page.get_by_role("button", name="Corrections").click()
    page.locator("dialog li", has_text="Replaced by a later correction").get_by_role("button").click()
    expect(page.locator("dialog li")).to_have_count(1)
    assert [runs(label) for label in PHASES] == [[(0, 40)], [(40, 60)], [(60, 100)]]

    page.keyboard.press("Escape")
    button(page, "Export").click()
    rows = csv.DictReader(io.StringIO(downloaded(page, "CSV").decode("utf-8-sig")))
    assert [row["label"] for row in rows if row["task"] == "phase"] == [*PHASES]
    page.goto(f"/v1/cases/{case}/export/report")
    expect(page.locator("td", has_text="†")).to_have_text(["Preparation †", "Clipping and cutting †"])


def test_typed_times_are_saved_together_or_not_at_all(visit, service, case, runs, corrections):
    page = visit(service, f"/cases/{case}", expected=[422])
    page.mouse.click(*point(page, 40))

    def save(start, end):
        page.get_by_label("Start", exact=True).fill(start)
        page.get_by_label("End", exact=True).fill(end)
        button(page, "Save").click()

    save("0:15", "9:00")
    told(page, "The recording ends at 01:40")
    save("5.3", "1:10")
    told(page, "Is 5.3 in minutes or in seconds?")
    assert corrections.list() == []
    save("0.15", "1.10")
    told(page, "Moved clipping and cutting")
    assert runs(PHASES[1]) == [(15, 70)]
    button(page, "Undo").click()
    expect(page.get_by_label("Start", exact=True)).to_have_value("00:20")
    assert runs(PHASES[1]) == [(20, 60)]


def test_a_rejected_hook_takes_its_mask_and_actions_and_a_rejected_phase_can_be_filled(visit, service, case, runs):
    page = visit(service, f"/cases/{case}")
    page.mouse.click(*point(page, 20.5, "Hook"))
    expect(page.locator("canvas.overlay")).to_have_attribute("aria-label", "Hook")
    expect(page.locator(".corner.bottom .chip")).to_have_count(2)
    button(page, "Reject").click()
    expect(page.locator("canvas.overlay")).to_have_attribute("aria-label", "No overlays")
    expect(page.locator(".corner.bottom .chip")).to_have_count(0)
    export = f"/v1/cases/{case}/export"
    assert [row for row in page.request.get(f"{export}/csv").text().splitlines() if "hook" in row][1:] == []
    assert len(page.request.get(f"{export}/coco").json()["annotations"]) == 1

    page.mouse.click(*point(page, 40))
    button(page, "Reject").click()
    expect(page.locator(".chosen")).to_have_text("No phase")
    page.keyboard.press("Escape")
    page.mouse.click(*point(page, 50))
    button(page, "Choose a phase").click()
    submit(page, "Add", Label="Adhesiolysis")
    expect(page.locator(".chosen")).to_have_text("Adhesiolysis")
    assert runs("adhesiolysis") == [(20, 60)]


def test_episodes_are_added_split_merged_relabelled_resized_and_reviewed(visit, service, case, runs):
    page = visit(service, f"/cases/{case}")
    page.mouse.click(*point(page, 20.2, "Hook"))
    button(page, "Split").click()
    submit(page, "Split", Back_at="0:25")
    assert runs("hook", "detection") == [(10, 20), (25, 30), (70, 80)]
    button(page, "Merge").click()
    submit(page, "Merge with next")
    drag(page, 30, 35, "Hook")
    expect(page.get_by_label("End", exact=True)).to_have_value("00:35")
    button(page, "Relabel").click()
    submit(page, "Relabel", Label="scis")
    expect(page.locator(".chosen")).to_have_text("Scissors")
    assert (runs("hook", "detection"), runs("scissors", "detection")) == ([(70, 80)], [(10, 35)])

    page.mouse.click(*point(page, 80))
    page.keyboard.press("s")
    submit(page, "Split", Label="Packing up")
    assert (runs(PHASES[2]), runs("packing_up")) == ([(60, 80)], [(80, 100)])

    button(page, "Add episode").click()
    submit(page, "Add", Label="bleed", From="0:40", To="0:45")
    expect(page.locator(".chosen")).to_have_text("Bleeding")
    assert service.query(case, "duration(bleeding)").status == "unavailable"
    page.keyboard.down("Shift")
    drag(page, 0.1, 99.9, "Bleeding")
    page.keyboard.up("Shift")
    button(page, "Mark this reviewed").click()
    submit(page, "Mark as reviewed")
    assert service.query(case, "duration(bleeding)").value == 5


def test_the_page_follows_another_reviewer_and_marks_the_answers_that_changed(visit, service, case, runs, corrections):
    page = visit(service, f"/cases/{case}")
    for question in (HOOK, START):
        ask(page, question)
    corrections.move_boundary(20, 30)
    service.store.notes.add(case, 30, "Clips go on", "Ada")
    told(page, "Corrected elsewhere: Start of clipping and cutting moved from 00:20 to 00:30")
    expect(page.get_by_role("button", name="Note at 00:30")).to_be_visible()
    drag(page, 30, 35)
    told(page, "moved from 00:30 to 00:35")
    button(page, "Answer again").click()
    expect(page.locator(".turn").last).to_contain_text("started at 00:35")
    page.reload()
    expect(page.locator(".turn", has=page.locator(".outdated:visible"))).to_contain_text(["started at 00:20"])
    assert len(service.engine.requests) == 2
    page.get_by_role("link", name="Trace", exact=True).nth(1).click()
    expect(page.locator(".page .outdated")).to_contain_text("The evidence has changed since.")


def test_the_playhead_now_the_conversation_and_a_pending_question_are_kept(visit, service, case, monkeypatch):
    other = service.query(case, "duration(hook)")
    page = visit(service, f"/cases/{case}?t=75")
    button(page, "New").click()
    page.get_by_label("Use the playhead").check()
    ask(page, HOOK).locator(".citation").first.click()
    expect(page.locator(".now-row")).to_contain_text("“Now” stays at 01:15")

    release = threading.Event()
    monkeypatch.setattr(StoredEvidence, "ensure", lambda *arguments: release.wait(60) and "memory")
    monkeypatch.setattr("surgeye.api.review.conversations.is_outdated", lambda *arguments: False)
    page.get_by_label("Question").fill(START)
    page.keyboard.press("Enter")
    expect(page.locator(".reply.pending")).to_contain_text("Asked the language model")
    page.get_by_label("Question").fill("Half a questi")
    page.reload()
    expect(page.locator(".turn:has(.pending) .question")).to_have_text(f"{START}now = 01:15")
    release.set()
    expect(page.locator(".turn").last).to_contain_text("started at 00:20")

    page.get_by_role("link", name="Traces").click()
    page.get_by_role("link", name=START).first.wait_for()
    page.go_back()
    expect(page.locator(".clock .now")).to_have_text("00:10")
    expect(page.locator(".now-row")).to_contain_text("“Now” stays at 01:15")
    expect(page.get_by_label("Question")).to_have_value("Half a questi")
    expect(page.locator(".reply.pending")).to_have_count(0)

    button(page, "Conversations").click()
    page.locator("dialog a").last.click()
    expect(page.locator(".reply .query")).to_have_text(["duration(hook)"])
    button(page, "New").click()
    page.goto(f"/traces/{other.trace_id}")
    page.get_by_role("link", name="Open conversation").click()
    expect(page.locator(".reply .query")).to_have_text(["duration(hook)"])
    assert parse_qs(urlsplit(page.url).query)["conversation"] == [other.conversation_id]


def test_notes_are_written_and_found_and_imported_labels_are_set_against_the_model(visit, service, case):
    page = visit(service, f"/cases/{case}?t=25")
    for text in ("<b>Short</b> duct", "Smoke"):
        button(page, "Add note").click()
        page.get_by_label("Your name").fill("Ada")
        page.get_by_label("Note", exact=True).fill(text)
        page.keyboard.press("Enter")
        expect(page.get_by_label("Note", exact=True)).to_have_value("")
        page.mouse.click(*point(page, 50))
    page.get_by_label("Search notes").fill("DUCT ada")
    page.locator(".remarks .citation").click()
    expect(page.locator(".remark")).to_have_text("<b>Short</b> duct")
    expect(page.locator(".pin")).to_have_count(2)

    page.get_by_role("tab", name="Labels").click()
    button(page, "Import labels").click()
    content = b"task;label;start;end\nphase;preparation;0:00;0:30\ntool;L-hook;0:20;0:35\n"
    page.get_by_label("Label file").set_input_files({"name": "mine.csv", "mimeType": "text/csv", "buffer": content})
    button(page, "Import").click()
    expect(page.locator(".names small")).to_have_text(["Labels", "Model"] * 2)
    page.reload()
    expect(page.locator(".scores tbody tr").last).to_have_text("Hook50%67%57%")
    page.get_by_role("button", name="Hook: the model misses it").click()
    expect(page.locator(".clock .now")).to_have_text("00:30")


def test_on_a_phone_fingers_never_edit_and_everything_is_readable(visit, service, case, corrections):
    page = visit(service, f"/cases/{case}", **PHONE)
    page.locator("canvas.lanes").wait_for()
    box, screen = page.locator("canvas.lanes").bounding_box(), page.context.new_cdp_session(page)

    def touch(*paths):
        """Each finger's way over the ribbon, in hundredths of its width."""
        for kind, step in [("touchStart", 0), ("touchMove", 1), ("touchMove", 2)]:
            shares = [(start + (end - start) * step / 2) / 100 for start, end in paths]
            points = [{"x": box["x"] + s * box["width"], "y": box["y"] + 34, "id": n} for n, s in enumerate(shares)]
            screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    touch((20, 10), (60, 90))  # From both boundaries: it now shows 15 s to 65 s.
    touch((10, 30))  # From the first boundary again: 5 s to 55 s.
    touch((51, 51))
    expect(page.locator(".clock .now")).to_have_text("00:30")
    expect(page.locator(".chosen")).to_have_text("Clipping and cutting")
    assert corrections.list() == []

    def cut_off(selector):
        script = "all => all.filter(e => e.scrollWidth > e.clientWidth + 1 || e.getBoundingClientRect().right > 360.5)"
        return page.eval_on_selector_all(selector, f"{script}.map(e => e.textContent)")

    expect(page.locator(".names")).to_contain_text("Hook: dissect gallbladder")
    assert cut_off("html, .names span, .review button, .chosen b") == []
    page.goto(f"/v1/cases/{case}/export/report")
    assert cut_off("html, td, th") == []
