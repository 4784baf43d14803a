"""Makes the docs' picture: the sample case, which holds no footage, with answers from the configured language model.

Run `python -m scripts.screenshot` with `chromium` on PATH. Other `SURGEYE_*` variables, such as the language
model's, apply as usual.
"""

import shutil
import socket
import tempfile
import threading
from pathlib import Path

import uvicorn
from playwright.sync_api import sync_playwright

from surgeye.api.app import create_app
from surgeye.service import Service
from surgeye.settings import Settings

QUESTIONS = ("When does clipping start?", "How long was the hook used?", "Was there any bleeding?")


def capture(service: Service, picture: Path) -> None:
    conversation = None
    for question in QUESTIONS:
        conversation = service.ask("sample", question, conversation_id=conversation).conversation_id
    server = uvicorn.Server(uvicorn.Config(create_app(service), log_level="warning"))
    with socket.create_server(("127.0.0.1", 0)) as address, sync_playwright() as playwright:
        thread = threading.Thread(target=server.run, args=([address],), daemon=True)
        thread.start()
        with playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser:
            page = browser.new_page(viewport={"width": 1440, "height": 940}, device_scale_factor=1.5)
            page.goto(f"http://127.0.0.1:{address.getsockname()[1]}/cases/sample", wait_until="networkidle")
            page.get_by_role("button", name="Events").click()  # Folded, they leave room for the actions.
            page.screenshot(path=picture, animations="disabled")
        server.should_exit = True
        thread.join()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        settings = Settings(home=home, database_url=f"sqlite:///{home}/surgeye.db", storage_url=home, api_keys=[])
        with Service(settings) as service:
            capture(service, Path(__file__).parents[1] / "docs" / "images" / "review.png")
