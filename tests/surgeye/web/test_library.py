"""The list of cases and the Compare page."""

import re

from playwright.sync_api import expect

from memory_store.cases import Case
from tests.engines import ScriptedEngine
from tests.labelled import add_labelled, add_surgeons


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_search_finds_what_a_row_shows_and_survives_a_reload_and_back(visit, service):
    add_surgeons(service.store)
    stopped = service.store.cases.add(Case(name="stopped.mp4", duration=3725, width=8, height=8))
    service.store.cases.mark_failed(stopped.id, "Cancelled.")
    page = visit(service)
    titles, search = page.locator(".case .title"), page.get_by_label("Search cases")
    for words, names in [("Cancelled", ["stopped.mp4"]), ("2024-02-10 Fellow", ["a"]), ("no footage resident", ["d"])]:
        search.fill(words)
        expect(titles).to_have_text(names)
    page.reload()
    expect(titles).to_have_text(["d"])
    titles.click()
    page.get_by_label("Question").wait_for()
    page.go_back()
    expect(search).to_have_value("no footage resident")
    search.fill("")
    page.get_by_role("combobox", name="Surgeon").select_option("Fellow")
    page.get_by_label("Order").select_option("case.date")
    page.reload()
    expect(titles).to_have_text(["b", "a", "c"])


def test_details_are_edited_and_imported(visit, service):
    case = add_labelled(service.store, "video01.mp4")
    page = visit(service, expected=[422])
    button(page, "Details of video01.mp4").click()
    form = page.locator("dialog")
    form.get_by_label("Name", exact=True).fill("Monday")
    form.get_by_label("Difficulty").fill("3")
    button(page, "Save").click()
    expect(page.locator(".case")).to_contain_text(re.compile("Monday.*Difficulty 3"))

    button(page, "Import details").click()
    sheet = {"name": "log.csv", "mimeType": "text/csv", "buffer": b"Case;Date\nmonday;03/04/2024\nTuesday;"}
    page.get_by_label("Spreadsheet", exact=True).set_input_files(sheet)
    button(page, "Import").click()
    expect(form.get_by_role("alert")).to_contain_text("log.csv, line 2: date is '03/04/2024'")
    form.locator("select").select_option("Day first")
    button(page, "Import").click()
    expect(form).to_contain_text("no case is called Tuesday")
    assert service.case(case.id).metadata == {"difficulty": 3, "date": "2024-04-03"}


def test_ticks_columns_and_order_survive_a_reload_and_back(visit, service):
    add_surgeons(service.store)
    page = visit(service, "/compare", expected=[422])
    page.get_by_label("Count b in").uncheck()
    page.get_by_role("link", name="Table").click()
    page.get_by_label("Add a measure").select_option("own")
    page.get_by_label("Query").fill("duration(drain)")
    page.keyboard.press("Enter")
    expect(page.locator(".toast")).to_contain_text("no label for")
    page.get_by_label("Add a measure").select_option("Hook in view")
    button(page, "Remove Hook in view").wait_for()
    button(page, "Preparation").click()
    page.locator("tbody .title").first.click()
    page.get_by_label("Question").wait_for()
    for move in (page.go_back, page.reload):
        move()
        expect(page.locator("tbody .title")).to_have_text(["c", "a", "d", "b"])
        expect(page.get_by_label("Count b in")).not_to_be_checked()
        expect(page.locator(".median")).to_contain_text("Median of 3 cases00:30")
    with page.expect_download() as download:
        button(page, "CSV").click()
    assert re.search(rb'Hook in view.*\n"b",.*"no"', download.value.path().read_bytes())


def test_a_point_and_an_answers_case_open_at_their_moment(visit, make_service):
    service = make_service(ScriptedEngine({"Who was quickest?": "lowest(start(clipping_cutting))"}))
    ids = add_surgeons(service.store)
    page = visit(service, "/compare?view=curves")
    page.get_by_label("Measure", exact=True).select_option("Clipping and cutting")
    expect(page.locator(".curves")).to_contain_text("median, 00:25")
    button(page, "CUSUM").click()
    button(page, "Date").click()
    page.get_by_label("c: 00:50, Fellow, case 3").click()
    page.wait_for_url(re.compile(rf"/cases/{ids['c']}\?t=10"))
    page.go_back()
    expect(page.locator(".curves")).to_contain_text("the group's mean")

    page.get_by_role("link", name="Ask").click()
    page.get_by_label("Question").fill("Who was quickest?")
    page.keyboard.press("Enter")
    expect(page.locator(".reply > .found a")).to_have_attribute("href", f"/cases/{ids['c']}?t=10")
    page.reload()
    expect(page.locator(".reply")).to_contain_text("c (00:10)")
