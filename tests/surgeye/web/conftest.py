from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from surgeye.api.app import create_app
from tests.processes import serving_in_thread
from tests.servers import program

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    """Playwright keeps an event loop running in this thread, so it must be gone before other tests start."""
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program("chromium")) as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Opens a page of a service, or of a server that runs already.

    A request to anywhere else fails the test. So does a console error, unless its status or name is `expected`.
    """
    problems = []
    with ExitStack() as stack:

        def open_page(service, path="/", *, expected=(), **options):
            url = service if isinstance(service, str) else stack.enter_context(serving_in_thread(create_app(service)))
            excuses = [each if isinstance(each, str) else f"status of {each}" for each in expected]
            page = stack.enter_context(browser.new_context(base_url=url, **options)).new_page()

            def logged(message):
                if message.type == "error" and not any(excuse in message.text for excuse in excuses):
                    problems.append(message.text)

            page.set_default_timeout(60_000)
            page.on("console", logged)
            page.on("pageerror", problems.append)
            page.on("request", lambda sent: sent.url.startswith((url, "blob:", "data:")) or problems.append(sent.url))
            page.goto(path)
            return page

        yield open_page
    assert not problems
