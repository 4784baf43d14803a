"""nginx on loopback, with a certificate of its own and the configuration that the deployment guide gives."""

import re
import socket
import subprocess
from contextlib import contextmanager
from urllib.parse import urlsplit

from tests.processes import ROOT
from tests.servers import free_port, program, wait_for

_AROUND = """
daemon off; master_process off; pid nginx.pid;
user root;  # It only names a group that exists: a single process stays the user that started it.
events {{}}
http {{
    access_log off;
    {temporary}
    upstream surgeye {{ {servers} }}
    {site}
}}
"""


@contextmanager
def tls_proxy(folder, urls):
    """Gives its address. The servers at `urls` take turns with its requests."""
    nginx, port = program("nginx"), free_port()
    certificate = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1"
    files = ["-keyout", "surgeye.key", "-out", "surgeye.crt"]
    subprocess.run([program("openssl"), *certificate.split(), *files], cwd=folder, check=True, capture_output=True)
    site = re.search(r"```nginx\n(.*?)```", (ROOT / "docs" / "deployment.md").read_text(), re.DOTALL)[1]
    for theirs, ours in {"443": f"127.0.0.1:{port}", "127.0.0.1:8000;": "surgeye;", "/etc/ssl": str(folder)}.items():
        site = site.replace(theirs, ours)
    temporary = " ".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    servers = " ".join(f"server {urlsplit(url).netloc};" for url in urls)
    (folder / "nginx.conf").write_text(_AROUND.format(temporary=temporary, servers=servers, site=site))

    with subprocess.Popen([nginx, "-p", folder, "-c", folder / "nginx.conf", "-e", "stderr"]) as process:

        def listens():
            assert process.poll() is None
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        try:
            wait_for(listens, what="nginx")
            yield f"https://127.0.0.1:{port}"
        finally:
            process.kill()
