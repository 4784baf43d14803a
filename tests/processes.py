"""SurgEye's servers on loopback, in a thread or as processes that can be killed."""

import os
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import httpx2
import uvicorn

from tests.servers import wait_for

ROOT = Path(__file__).parents[1]
_http = httpx2.Client(trust_env=False, headers={"Connection": "close"})


@contextmanager
def serving_in_thread(app, port=0):
    with socket.socket(proto=socket.IPPROTO_TCP) as address:
        address.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        address.bind(("127.0.0.1", port))
        address.listen()
        server = uvicorn.Server(uvicorn.Config(app, log_config=None))
        thread = threading.Thread(target=server.run, args=([address],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{address.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


class Process:
    """`python -m MODULE ARGUMENTS`, with no SurgEye or AWS variables but the given ones."""

    def __init__(self, arguments, port, variables, log, module="surgeye"):
        self.url, self.log = f"http://127.0.0.1:{port}", log
        self.command = [sys.executable, "-m", module, *map(str, arguments)]
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("SURGEYE_", "AWS_"))}
        self.variables = inherited | {"OMP_NUM_THREADS": "1"} | {name: str(v) for name, v in variables.items()}

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.kill()

    def start(self):
        with self.log.open("ab") as log:
            self.popen = subprocess.Popen(self.command, cwd=ROOT, env=self.variables, stdout=log, stderr=log)
        return self

    def kill(self):
        self.popen.kill()
        self.popen.wait()

    def is_running(self):
        return self.popen.poll() is None

    def ready(self):
        def healthy():
            assert self.is_running(), self.log.read_text()
            try:
                return _http.get(f"{self.url}/healthz").is_success
            except httpx2.TransportError:
                return False

        try:
            wait_for(healthy, 240)
        except TimeoutError:
            raise TimeoutError(f"no answer, after:\n{self.log.read_text()[-2000:]}") from None
        return self
