from surgeye.api.app import create_app
from surgeye.jobs.worker import Worker
from tests.engines import ScriptedEngine
from tests.processes import serving_in_thread
from tests.servers import wait_for
from tests.surgeye.web.firefox import ENTER, firefox

START = "When does clipping cutting start?"
NOTE_ERRORS = """window.errors = [];
window.onerror = (message) => errors.push(message);
window.onunhandledrejection = (event) => errors.push(String(event.reason));"""
BOX = "return document.querySelector(arguments[0]).getBoundingClientRect().toJSON()"


def test_sign_in_upload_ask_follow_correct_export_trace_and_sign_out(make_service, operation, tmp_path):
    service = make_service(ScriptedEngine({START: "start(clipping_cutting)"}), api_keys="secret")
    with serving_in_thread(create_app(service)) as url, firefox(tmp_path) as tab:
        tab.send("url", url=url)
        tab.type("#key", f"secret{ENTER}")
        tab.find(".dropzone")
        tab.run(NOTE_ERRORS)
        with Worker(service):
            tab.type(".dropzone input[type=file]", operation)
            tab.find(".case .ribbon")
        tab.click("a.title", "operation.mp4")

        tab.type("[aria-label=Question]", START + ENTER)
        tab.find(".reply", "started at 00:50")
        tab.click(".citation")
        tab.until("Math.abs(document.querySelector('video')?.currentTime - 50) < 0.1")
        tab.click("button[aria-label=Play]")
        tab.until("document.querySelector('video').currentTime > 50.3")

        lanes, phases = tab.run(BOX, "canvas.lanes"), tab.run(BOX, ".names > *")
        tab.drag(*((lanes["x"] + share * lanes["width"], phases["y"] + phases["height"] / 2) for share in (0.5, 0.6)))
        tab.find(".toast", "01:00")
        tab.type("[aria-label=Question]", START + ENTER)
        tab.find(".reply", "started at 01:00")

        tab.click("button", "Export")
        tab.click("dialog button", "CSV")
        wait_for(lambda: any(b"correction" in file.read_bytes() for file in tmp_path.glob("*.csv")), what="the CSV")
        tab.click("dialog [aria-label=Close]")
        tab.click(".trace-link")
        tab.find(".step-query", "From memory")
        assert tab.run("return errors") == []
        tab.click("#signout button")
        tab.find("#key")
