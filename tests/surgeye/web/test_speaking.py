"""The page records from Chromium's fake microphone, and a stand-in says which words were in the recording."""

import threading

import pytest
from playwright.sync_api import expect, sync_playwright

from perception.errors import InputError
from perception.speech.sound import read_sound
from perception.speech.transcriber import SpeechModel, Transcript
from surgeye.api import app
from tests.engines import ScriptedEngine
from tests.servers import program

QUESTION = "How long was the hook used?"
WATCH_MICROPHONE = """
    const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
    window.streams = [];
    navigator.mediaDevices.getUserMedia = async (wanted) => streams[streams.push(await open(wanted)) - 1];
"""


class Ears:
    def __init__(self):
        self.model, self.heard, self.is_loaded = SpeechModel(name="ears"), [], threading.Event()
        self.text, self.sure = QUESTION, True

    def transcribe(self, recording, prompt):
        self.heard.append((len(read_sound(recording)), prompt))
        assert self.is_loaded.wait(60)
        if not self.text:
            raise InputError("No speech was heard.")
        return Transcript(text=self.text, sure=self.sure)


@pytest.fixture(scope="module")
def browser():
    flags = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=flags)
        with browser:
            yield browser


def test_questions_and_notes_are_spoken(visit, make_service, monkeypatch):
    ears, service = Ears(), make_service(ScriptedEngine({QUESTION: "duration(hook)"}))
    monkeypatch.setattr(app, "make_transcriber", lambda settings: ears)
    page = visit(service, "/cases/sample?t=600", expected=[422])
    page.get_by_label("Question").wait_for()
    page.evaluate(f"() => {{ {WATCH_MICROPHONE} }}")
    page.clock.install()
    status = page.locator(".voice-status:visible")

    def speak_for(seconds):
        expect(status).to_contain_text("Listening")
        page.clock.fast_forward(1000 * seconds)

    def hold(key, seconds=1, meanwhile=None):
        page.keyboard.down(key)
        speak_for(seconds)
        meanwhile and page.keyboard.press(meanwhile)
        page.keyboard.up(key)

    ears.model = SpeechModel(name="ears", state="downloading", progress=0.4)
    hold("v")
    expect(status).to_contain_text("Downloading the speech model, once 40%")
    ears.model = SpeechModel(name="ears", state="ready")
    ears.is_loaded.set()
    expect(page.locator(".turn .reply.answered")).to_contain_text("hook")
    expect(page.locator(".turn .question")).to_have_text(QUESTION)
    assert ears.heard[0][0] > 0 and "Calot triangle dissection" in ears.heard[0][1]

    ears.text = "<b>Adhesions</b> here."
    hold("d", meanwhile="ArrowRight")
    expect(page.locator(".remarks li")).to_contain_text(ears.text)
    assert [(note.time, note.text) for note in service.store.notes.list("sample")] == [(600, ears.text)]

    hold("d", meanwhile="Escape")
    expect(page.locator(".notes .voice-status")).to_be_empty()
    assert len(ears.heard) == 2

    page.keyboard.down("d")
    speak_for(30)
    expect(status).to_contain_text("The recording was cut off")
    page.keyboard.down("d")  # The key repeats, and must not type into the field.
    page.keyboard.up("d")
    expect(page.get_by_label("Note", exact=True)).to_have_value(ears.text)

    ears.text = ""
    page.get_by_role("tab", name="Chat").click()
    page.get_by_label("Hold to ask").hover()
    page.mouse.down()
    speak_for(1)
    page.mouse.up()
    expect(status).to_have_text("No speech was heard.")

    ears.text, ears.sure = "How long was the book used?", False
    page.get_by_label("Hold to ask").press("Enter")
    speak_for(1)
    page.keyboard.press("Enter")
    expect(status).to_contain_text("hard to hear")
    expect(page.get_by_label("Question")).to_have_value(ears.text)

    assert len(service.store.traces.list("sample")) == len(service.store.notes.list("sample")) == 1
    assert page.evaluate("streams.map((stream) => stream.active)") == [False] * 6
