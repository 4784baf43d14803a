"""A camera in the browser, from Start to the finished case."""

import threading

from playwright.sync_api import expect

from surgeye.jobs.worker import Worker

CAMERA = """
navigator.mediaDevices.getUserMedia = async () => {
  const canvas = Object.assign(document.createElement("canvas"), { width: 160, height: 120 });
  const pen = canvas.getContext("2d");
  setInterval(() => {
    Object.assign(pen, { fillStyle: "rgb(150 70 60)" }).fillRect(0, 0, 160, 120);
    Object.assign(pen, { fillStyle: "rgb(30 30 230)" }).fillRect(40, 30, 40, 30);
  }, 40);
  return canvas.captureStream();
};
"""


def test_a_camera_is_followed_watched_and_reviewed(service, chat, visit):
    chat.script["Is the grasper in view now?"] = "seen(grasper, at=now)"
    with Worker(service, loaded := threading.Event()):
        loaded.set()  # Only now, as DBOS cannot start in the thread of Playwright's event loop.
        page = visit(service, "/live", expected=[404])
        page.evaluate(f"() => {{ {CAMERA} }}")
        page.get_by_role("button", name="Camera").click()
        page.get_by_label("Name").fill("<b>Theatre 2</b>")
        page.get_by_role("button", name="Start").click()

        expect(page.locator(".case-bar h1")).to_have_text("<b>Theatre 2</b>")
        expect(page.locator(".box")).to_have_text("Grasper")
        expect(page.locator(".behind")).to_contain_text("behind")
        expect(page.locator(".phase")).to_contain_text("so far")
        expect(page.locator(".stage .chip").first).not_to_have_text("00:01")
        page.get_by_label("Watch for").fill("Is the grasper in view now?")
        page.get_by_label("Watch for").press("Enter")
        expect(page.locator(".watches li .badge")).to_have_text("Yes")
        expect(page.locator(".pin")).to_have_count(1)

        page.get_by_role("button", name="End feed").click()
        page.get_by_role("button", name="End it").click()
        expect(page.locator(".footage video")).to_be_visible()
        expect(page.locator(".pin")).to_have_count(1)
    [case] = [case for case in service.cases() if case.parts]
    assert service.query(case.id, 'always(grasper, after="0:01")').value is True
