"""The system's own Firefox, driven through geckodriver with the few W3C WebDriver commands that one test needs.

Playwright drives only its own build of Firefox. Selenium brings trio, which every process that the tests start would
then import with its HTTP client.
"""

import os
import subprocess
from contextlib import contextmanager, suppress

import httpx2

from tests.servers import free_port, program, wait_for

ENTER = "\ue007"
_ELEMENT = "element-6066-11e4-a52e-4f735466cecf"
# geckodriver turns off updates and most reports. With no names resolved, nothing else can leave the machine either.
_QUIET = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.push.connection.enabled": False,
    "toolkit.telemetry.enabled": False,
    "toolkit.telemetry.unified": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "app.normandy.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "browser.region.network.url": "",
    "dom.ipc.processPrelaunch.enabled": False,
}


class Tab:
    def __init__(self, http):
        self._http = http

    def send(self, command, **arguments):
        reply = self._http.post(command, json=arguments)
        assert reply.is_success, reply.json()["value"]["message"]
        return reply.json()["value"]

    def run(self, script, *arguments):
        return self.send("execute/sync", script=script, args=arguments)

    def until(self, expression, *arguments):
        return wait_for(lambda: self.run(f"return {expression}", *arguments), 240, f"{expression} {arguments}")

    def find(self, selector, text=""):
        """Waits for the last visible element that holds `text`."""
        search = "findLast((each) => each.checkVisibility() && each.textContent.includes(arguments[1]))"
        return self.until(f"[...document.querySelectorAll(arguments[0])].{search}", selector, text)

    def click(self, selector, text=""):
        self.send(f"element/{self.find(selector, text)[_ELEMENT]}/click")

    def type(self, selector, keys):
        """For a file input, `keys` is the path to choose."""
        element = self.until("document.querySelector(arguments[0])", selector)
        self.send(f"element/{element[_ELEMENT]}/value", text=str(keys))

    def drag(self, start, end):
        first, last = ({"type": "pointerMove", "x": round(x), "y": round(y)} for x, y in (start, end))
        steps = [first, {"type": "pointerDown", "button": 0}, last, {"type": "pointerUp", "button": 0}]
        self.send("actions", actions=[{"type": "pointer", "id": "mouse", "actions": steps}])


@contextmanager
def firefox(downloads):
    port, saving = free_port(), {"browser.download.folderList": 2, "browser.download.dir": str(downloads)}
    options = {"binary": program("firefox"), "args": ["-headless"], "prefs": _QUIET | saving}
    command = [program("geckodriver"), f"--port={port}", f"--websocket-port={free_port()}", "--log=error"]
    http = httpx2.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=240)

    def answers():
        with suppress(httpx2.TransportError):
            return http.get("status")

    variables = os.environ | {"MOZ_REMOTE_SETTINGS_DEVTOOLS": "1"}  # Or a release build ignores its settings server.
    with subprocess.Popen(command, env=variables) as driver, http:
        try:
            wait_for(answers, what="geckodriver")
            tab = Tab(http)
            session = tab.send("session", capabilities={"alwaysMatch": {"moz:firefoxOptions": options}})
            http.base_url = url = f"{http.base_url}/session/{session['sessionId']}"
            try:
                yield tab
            finally:
                http.delete(url)  # This ends Firefox.
        finally:
            driver.kill()
