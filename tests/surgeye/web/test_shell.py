"""What surrounds every view: sessions, uploads, cancelling, outages and addresses."""

import re
import threading
from contextlib import ExitStack
from urllib.parse import urlsplit

import fsspec
import httpx2
import pytest
from playwright.sync_api import expect

from memory_store.corrections import Corrections
from memory_store.ownership import case_tables
from memory_store.tables import markers
from surgeye import intake
from surgeye.api.app import create_app
from surgeye.exports.playable import copy_key
from tests.labelled import add_labelled
from tests.processes import serving_in_thread
from tests.servers import wait_for
from tests.stand_ins import scene
from tests.surgeye.web.proxy import tls_proxy
from tests.videos import write_video

BLEEDING = "Was there any bleeding?"


class Hold:
    """Keeps a thread of the server waiting until the test lets it go."""

    def __init__(self):
        self.reached, self.released = threading.Event(), threading.Event()

    def __call__(self, *arguments):
        self.reached.set()
        assert self.released.wait(60)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def choose(page, file):
    page.locator("input[type=file]").first.set_input_files(file)


def send(page, question):
    page.get_by_label("Question").fill(question)
    page.keyboard.press("Enter")


def sign_in(page, key="secret"):
    page.get_by_label("API key").fill(key)
    page.keyboard.press("Enter")


def test_behind_tls_a_link_survives_signing_in_and_signing_out_ends_every_tab_on_every_server(
    visit, make_service, postgres_url, operation, tmp_path
):
    services = [make_service(api_keys="secret", database_url=postgres_url) for _ in range(2)]
    case = add_labelled(services[0].store)
    with ExitStack() as stack:
        servers = [stack.enter_context(serving_in_thread(create_app(service))) for service in services]
        url = stack.enter_context(tls_proxy(tmp_path, servers))
        page = visit(url, f"/cases/{case.id}?t=42&ask=Was+there+a+hook%3F", expected=[401], ignore_https_errors=True)
        stack.callback(page.context.close)
        sign_in(page, "wrong")
        page.get_by_text("That key is not valid.").wait_for()
        sign_in(page)
        expect(page.locator(".clock .now")).to_have_text("00:42")
        expect(page.locator(".turn")).to_contain_text(re.compile(r"Was there a hook\?.*Yes"))
        (cookie,) = page.context.cookies()
        assert cookie["secure"] and cookie["httpOnly"]

        def statuses():
            headers = {"Cookie": f"{cookie['name']}={cookie['value']}"}
            return [httpx2.get(f"{each}/v1/cases", headers=headers, trust_env=False).status_code for each in servers]

        other = page.context.new_page()
        other.add_init_script("setTimeout = () => {}")  # It must be told, and not find out by polling.
        other.goto("/")
        choose(other, operation)
        other.get_by_role("link", name="operation.mp4", exact=True).wait_for()
        assert statuses() == [200, 200]
        button(page, "Sign out").click()
        for tab in (page, other):
            expect(tab).to_have_title("Sign in · SurgEye")
        assert statuses() == [401, 401]
        page.go_back()
        expect(page).to_have_title("Sign in · SurgEye")


def test_the_header_fits_a_phone_and_every_address_gives_a_page(visit, make_service):
    page = visit(make_service(api_keys="secret"), "/cases", expected=[401, 404])
    sign_in(page)
    page.get_by_text("No cases yet").wait_for()
    button(page, "Sign out").wait_for()
    for width in (360, 390, 740):
        page.set_viewport_size({"width": width, "height": 700})
        for control in page.locator(".masthead :is(a, button)").all():
            expect(control).to_be_in_viewport(ratio=0.99)
        assert page.evaluate("document.documentElement.scrollWidth") == width
    for mistyped in ("/case/x", "/traces/x/y"):
        assert page.goto(mistyped).status == 404
        expect(page.locator("main")).to_contain_text("There is no page at this address.")
        assert page.request.get(mistyped).json() == {"detail": "Not Found"}
    page.get_by_role("link", name="Back to cases").click()
    page.get_by_text("No cases yet").wait_for()
    assert page.goto("/v1/case").json() == {"detail": "Not Found"}


@pytest.mark.parametrize("then", ["stays", "closes the tab"])
def test_an_upload_that_is_cancelled_while_it_is_checked_leaves_nothing(visit, service, operation, monkeypatch, then):
    hold, finish, finished = Hold(), intake.Intake.finish, threading.Event()

    def slowly(upload, procedure, abandoned):
        hold()
        try:
            assert then == "stays" or abandoned.wait(60)
            return finish(upload, procedure, abandoned)
        finally:
            finished.set()

    monkeypatch.setattr(intake.Intake, "finish", slowly)
    page = visit(service)
    choose(page, operation)
    page.get_by_text("Checking the file").wait_for()
    assert hold.reached.wait(60)
    button(page, "Cancel").click()
    page.get_by_text("No cases yet").wait_for()
    if then != "stays":
        page.close()
    hold.released.set()
    assert finished.wait(60)
    wait_for(lambda: not service.cases() and not service.store.media.folders(), what="the upload to go")


def test_a_recording_that_is_already_here_links_to_its_case(visit, service, operation):
    case, page = service.add_case(operation), visit(service)
    renamed = {"name": "copy.mp4", "mimeType": "video/mp4", "buffer": operation.read_bytes()}
    for file, note, count in ((operation, "Not stored again", 1), (renamed, "Stored as another case", 2)):
        choose(page, file)
        row = page.locator(".uploads li", has_text=note)
        expect(row).to_contain_text("already here")
        expect(row.get_by_role("link")).to_have_attribute("href", f"/cases/{case.id}")
        assert len(service.cases()) == count
    row.get_by_role("link").click()
    expect(page).to_have_title("operation.mp4 · SurgEye")


def test_a_question_can_be_stopped_and_a_cancelled_case_stays_cancelled(visit, service, perceiver, operation):
    case, perceiver.before = service.add_case(operation), (hold := Hold())
    page = visit(service, f"/cases/{case.id}")
    send(page, BLEEDING)
    assert hold.reached.wait(60)
    with page.expect_event("requestfailed", lambda request: request.url.endswith("/v1/chat/stream")):
        button(page, "Stop").click()
    expect(page.locator(".turn")).to_contain_text("You stopped this question.")
    page.request.get("/healthz")  # The server has seen the connection close by the time that it answers this.
    hold.released.set()
    wait_for(lambda: [trace.status for trace in service.store.traces.list()] == ["failed"])
    assert perceiver.frames == {"event": 16}

    sent = []
    page.on("request", lambda request: sent.append(request.url.rpartition("/")[2]))
    for path in ("/", f"/cases/{case.id}"):
        service.enqueue(case.id)
        page.goto(path)
        button(page, "Cancel").click()
        button(page, "Resume").hover()
        page.mouse.down(click_count=2)  # The second half of a double-click.
        page.mouse.up(click_count=2)
    send(page, BLEEDING)
    expect(page.locator(".turn").last).to_contain_text("Evidence unavailable")
    assert (service.case(case.id).error, perceiver.frames) == ("Cancelled.", {"event": 16})
    assert (sent.count("cancel"), sent.count("retry")) == (2, 0)


def test_a_stopped_server_and_a_lost_upload_give_notices_on_any_view(visit, make_service, operation):
    service, held = make_service(jobs=0), []
    with ExitStack() as running:
        url = running.enter_context(serving_in_thread(create_app(service)))
        page = visit(url, expected=["ERR_CONNECTION", "ERR_EMPTY_RESPONSE"])
        page.get_by_text("No cases yet").wait_for()
        page.route(
            "**/v1/cases", lambda route: held.append(route) if route.request.method == "POST" else route.continue_()
        )
        with page.expect_request(lambda request: request.method == "POST"):
            choose(page, operation)
        page.get_by_role("link", name="Traces").click()
        expect(page).to_have_title("Traces · SurgEye")
    held.pop().continue_()
    notices = page.locator("#notices")
    expect(notices).to_contain_text("“operation.mp4” was not stored.")
    expect(notices).to_contain_text("may be out of date")

    with serving_in_thread(create_app(service), urlsplit(url).port):
        page.unroute("**/v1/cases")
        page.get_by_role("link", name="Show uploads").click()
        button(page, "Try again").click()
        expect(notices).to_have_text("No worker is running, so cases are not being analysed.")
        assert [case.name for case in service.cases()] == ["operation.mp4"]
        page.close()


def test_a_clip_says_what_was_cut_off_and_what_was_blanked(visit, service, tmp_path):
    case = service.add_case(write_video(tmp_path / "a.mp4", 10, 2, draw=scene(black=[(5, 7)])))
    page = visit(service, f"/cases/{case.id}")
    button(page, "Export").click()
    button(page, "Cut").click()
    page.get_by_label("From", exact=True).fill("0:02")
    page.get_by_label("To", exact=True).fill("1:00")
    with page.expect_download() as download:
        button(page, "Download clip").click()
    assert download.value.suggested_filename.endswith("-2s-10s.mp4")
    notes = ["ends at 00:10, so the clip stops there and lasts 8 s", "black for 3 s, from 00:04 to 00:07"]
    expect(page.locator(".told p")).to_contain_text(notes)
    page.get_by_label("To", exact=True).fill("0:04")
    button(page, "Download clip").click()
    expect(page.locator("dialog")).to_have_count(0)


def test_deleting_a_case_empties_postgresql_and_object_storage_of_it(
    visit, make_service, postgres_url, s3_url, tmp_path
):
    service = make_service(database_url=postgres_url, storage_url=s3_url)
    store, draw = service.store, scene(grasper=[(0, 2)], clipping_from=3)

    def contents():
        with store.database.read() as connection:
            rows = {
                table.name: set(map(str, connection.execute(table.select()))) for table in (*case_tables(), markers)
            }
        return rows, fsspec.filesystem("s3", skip_instance_cache=True).find(s3_url)

    service.analyse(service.add_case(write_video(tmp_path / "kept.mp4", 2, 2)).id)
    before = contents()
    case = service.analyse(service.add_case(write_video(tmp_path / "gone.avi", 6, 2, draw=draw, codec="mpeg4")).id)
    Corrections(store, case.id).reject("detection", "grasper", 0, 1)
    page = visit(service, f"/cases/{case.id}?ask=Was+there+a+grasper%3F")
    page.locator("video").wait_for()
    page.locator(".reply.answered").wait_for()
    assert store.media.exists(copy_key(case.id))
    page.get_by_role("link", name="Cases", exact=True).click()
    button(page, "Delete gone.avi").click()
    button(page, "Delete").click()
    expect(page.get_by_role("link", name="gone.avi")).to_have_count(0)
    expect(page.locator("dialog")).to_have_count(0)
    assert contents() == before and len(before[1]) == 1
