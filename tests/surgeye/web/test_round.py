"""Settling what is unsure, in the page."""

import re

import pytest
from playwright.sync_api import expect

from memory_store.corrections import Corrections
from perception.evidence import Finding
from tests.engines import ScriptedEngine
from tests.labelled import PHASES, add_labelled, add_unsure, unsure_evidence


@pytest.fixture
def case(service):
    return add_unsure(service.store)


def press(page, key, then):
    """A key, and the name and start of the place that it leads to."""
    page.keyboard.press(key)
    expect(page.locator(".chosen")).to_have_text(then[0])
    expect(page.get_by_label("Start", exact=True)).to_have_value(then[1])


def corrections(service, case):
    return [each.description for each in reversed(Corrections(service.store, case.id).list())]


def test_one_key_settles_each_place_with_the_weightiest_first(visit, service, case):
    Corrections(service.store, case.id).reject("detection", "hook", 10, 11)
    page = visit(service, f"/cases/{case.id}")
    page.get_by_role("button", name="Review unsure").wait_for()
    page.keyboard.press("z")  # Not this visit's correction.
    press(page, "u", ("Clipping and cutting?", "00:20"))
    expect(page.locator(".chip.unsure")).to_have_text("Unsure: preparation or clipping and cutting")
    expect(page.locator(".left")).to_have_text("7 left")
    page.keyboard.press("ArrowRight")
    press(page, "h", ("Clipping and cutting?", "01:00"))
    press(page, "n", ("Gallbladder dissection?", "01:00"))
    press(page, "y", ("Scissors?", "01:10"))
    expect(page.locator("canvas.overlay")).to_have_attribute("aria-label", "Scissors?")
    press(page, "n", ("Hook?", "00:50"))
    expect(page.locator(".left")).to_have_text("3 left")  # The cut went with the scissors.
    press(page, "z", ("Scissors?", "01:10"))

    page.get_by_label("End", exact=True).fill("1:12")
    page.keyboard.press("Enter")
    press(page, "y", ("Scissors?", "01:12"))
    for then in [
        ("Hook?", "00:50"),
        ("Scissors?", "00:28"),
        ("Scissors: cut cystic duct?", "01:12"),
        ("Hook?", "00:30"),
    ]:
        press(page, "u", then)
    press(page, "p", ("Scissors: cut cystic duct?", "01:12"))
    assert corrections(service, case)[1:] == [
        "Start of clipping and cutting set to 00:25",
        "Rejected clipping and cutting from 01:00 to 01:02",
        "Confirmed gallbladder dissection from 01:00 to 01:02",
        "Confirmed scissors from 01:10 to 01:12",
    ]
    assert len(corrections(service, case)) == 5


def test_a_lanes_round_plays_each_place_once_and_a_hasty_key_does_nothing(visit, service, operation):
    case = service.add_case(operation)
    service.store.sources.add(case.id, "pack", "doubting", unsure_evidence())
    page = visit(service, f"/cases/{case.id}")
    page.locator("video").wait_for()
    page.get_by_role("button", name="2 unsure places of hook").click()
    page.evaluate(
        "() => [0, 1].map(() => document.body.dispatchEvent(new KeyboardEvent('keydown', {key: 'y', bubbles: true})))"
    )
    expect(page.locator(".left")).to_have_text("1 left")
    page.wait_for_function("(v) => v.paused && v.currentTime > 30.9", arg=page.locator("video").element_handle())
    expect(page.locator(".clock .now")).to_have_text("00:30")
    page.keyboard.press("n")
    expect(page.locator(".selection")).to_be_hidden()
    assert corrections(service, case) == ["Confirmed hook from 00:50 to 00:56", "Rejected hook from 00:30 to 00:31"]


def test_dragging_settles_a_boundary_unless_another_phase_may_lie_in_it(visit, service, case):
    crowded = unsure_evidence()
    crowded.findings.append(Finding("phase", PHASES[0], 60, 62, 0.2, unsure=True))
    service.store.sources.add(case.id, "pack", "newer", crowded)
    page = visit(service, f"/cases/{case.id}")
    page.get_by_text("Phases").wait_for()
    box = page.locator("canvas.lanes").bounding_box()
    page.mouse.move(box["x"] + 0.28 * box["width"], box["y"] + 16)
    expect(page.locator(".tip")).to_contain_text("Unsure")
    page.mouse.down()
    page.mouse.move(box["x"] + 0.15 * box["width"], box["y"] + 16, steps=2)
    page.mouse.up()
    expect(page.locator(".toast")).to_contain_text("set to 00:15")
    page.mouse.click(box["x"] + 0.4 * box["width"], box["y"] + 16)
    page.get_by_label("End", exact=True).fill("1:01")
    page.keyboard.press("Enter")
    expect(page.locator(".toast")).to_contain_text("Preparation may lie in between")


def test_an_answers_places_are_settled_where_they_stand_and_it_is_answered_again(visit, make_service):
    service = make_service(ScriptedEngine({"Were scissors used?": "seen(scissors)"}))
    page = visit(service, f"/cases/{add_unsure(service.store).id}?ask=Were scissors used?")
    places = page.locator(".turn").first.locator(".places .cited")
    expect(places).to_have_count(2)
    expect(page.get_by_role("button", name="Answer again")).to_be_hidden()
    places.first.get_by_role("button", name="Reject").click()
    expect(places.first).to_contain_text("absent")
    page.get_by_role("button", name="Step through", exact=True).click()
    expect(page.locator(".left")).to_have_text("1 left")
    page.keyboard.press("y")
    expect(places.last).to_contain_text("present")
    page.get_by_role("button", name="Answer again").click()
    expect(page.locator(".turn").last).to_contain_text(re.compile(r"Were scissors used\?Yes.*correction"))
    assert len(service.engine.requests) == 1
    page.get_by_role("link", name="Trace", exact=True).first.click()
    expect(page.locator(".page > .reply .citation.unsure")).to_have_count(2)


def test_a_figure_with_wide_bounds_is_not_stated_or_compared(visit, service, case):
    for boundary in (10, 16):
        add_labelled(service.store, f"case{boundary}", boundary=boundary)
    page = visit(service, "/compare")
    cells = page.locator("tr", has_text=case.name).locator("td")
    expect(cells.first).to_have_text("unsure00:20\N{EN DASH}00:30")
    expect(cells.nth(2)).to_contain_text("00:38\N{EN DASH}00:40")
    expect(page.locator(".median td").first).to_have_text("00:13of 2")
    expect(page.locator(".ribbon .unsure")).to_have_count(2)
