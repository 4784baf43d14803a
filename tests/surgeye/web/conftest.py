import os
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from surgeye.api.app import create_app
from tests.processes import serving_in_thread

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    """Playwright keeps an event loop running in this thread, so it must be gone before other tests start."""
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Serves a service and opens a page of it. A console error or a request to anywhere else fails the test."""
    problems = []
    with ExitStack() as stack:

        def open_page(service, path="/", *, expected=(), **options):
            url = stack.enter_context(serving_in_thread(create_app(service)))
            page = stack.enter_context(browser.new_context(base_url=url, **options)).new_page()

            def logged(message):
                if message.type == "error" and not any(f"status of {status}" in message.text for status in expected):
                    problems.append(message.text)

            page.set_default_timeout(60_000)
            page.on("console", logged)
            page.on("pageerror", problems.append)
            page.on("request", lambda sent: sent.url.startswith((url, "blob:", "data:")) or problems.append(sent.url))
            page.goto(path)
            return page

        yield open_page
    assert not problems
