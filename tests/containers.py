"""Runs the services of compose.yaml under bubblewrap, as near to their containers as can be without Docker.

A service gets its image's user, variables, folder and entry point, as docker/Dockerfile states them. It can write only
to those of its volumes that the image gives to its user, and to a /tmp that ends with it. Programs come from this
machine, and in place of a network each service has loopback addresses of its own, under its name.
"""

import json
import os
import re
import secrets
import shlex
import socket
import subprocess
import sys
import tomllib
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from importlib.metadata import packages_distributions
from pathlib import Path

import psutil

from tests.processes import ROOT
from tests.servers import bubblewrap, program, wait_for

HOSTS = ["api", "api-cpu", "worker", "perception", "llm", "postgres", "storage"]
_POSTGRES_DATA = "/var/lib/postgresql/data"
_POSTGRES_ENTRY = """
if [ ! -s "$PGDATA/PG_VERSION" ]; then
    echo "$POSTGRES_PASSWORD" >/tmp/password
    chmod 700 "$PGDATA"
    initdb --no-sync --encoding UTF8 --username "$POSTGRES_USER" --pwfile /tmp/password
    echo "host all all all scram-sha-256" >>"$PGDATA/pg_hba.conf"
    echo "CREATE DATABASE $POSTGRES_USER" | postgres --single -F postgres
fi
exec "$@" -h "$(getent hosts postgres | cut -d ' ' -f 1)" -k /tmp
"""


@dataclass
class Image:
    user: str = "root"
    users: dict[str, int] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    folder: str = "/"
    entry_point: list[str] = field(default_factory=list)
    given: list[str] = field(default_factory=list)
    """Folders that belong to the user. A volume anywhere else is root's."""
    files: dict[str, str] = field(default_factory=dict)
    programs: list[str] = field(default_factory=list)


def read_image(name):
    """A stage of the Dockerfile, or what matters here of a public image."""
    if name.startswith("python:"):
        return Image()
    if name.startswith("chrislusf/seaweedfs:"):
        filer = '[leveldb2]\nenabled = true\ndir = "/data/filerldb2"\n'
        return Image(folder="/data", files={"/etc/seaweedfs/filer.toml": filer}, programs=["weed", "wget"])
    if name.startswith("postgres:"):
        return Image(
            users={"postgres": 999},
            variables={"PGDATA": _POSTGRES_DATA},
            entry_point=["sh", "-ec", _POSTGRES_ENTRY, "entry"],
            given=[_POSTGRES_DATA],
            programs=["initdb"],
        )
    text = (ROOT / "docker/Dockerfile").read_text().replace("\\\n", " ")
    base, steps = re.search(rf"^FROM (\S+) AS {name}$(.*?)(?=^FROM|\Z)", text, re.M | re.S).groups()
    image = read_image(base)
    for step, rest in re.findall(r"^([A-Z]+) (.*)", steps, re.M):
        if step == "ENV":
            image.variables |= dict(pair.split("=", 1) for pair in shlex.split(rest))
        elif step == "USER":
            image.user = rest.partition(":")[0]
        elif step == "WORKDIR":
            image.folder = rest
        elif step == "ENTRYPOINT":
            image.entry_point = json.loads(rest)
        elif step == "RUN":
            image.users |= {user: int(uid) for uid, user in re.findall(r"--uid (\d+) --create-home (\w+)", rest)}
            image.given += " ".join(re.findall(r"(?:install -d -o|chown) \S+ ([^&]+)", rest)).split()
    if name == "api":
        hide = f"import sys; sys.modules |= dict.fromkeys({_missing_from_the_api_image()})"
        image.files["/src/sitecustomize.py"] = hide
    return image


def _missing_from_the_api_image():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())

    def names(requirements):
        return {re.split(r"[^\w-]", requirement)[0].lower().replace("_", "-") for requirement in requirements}

    left_out = names(project["project"]["dependencies"]) - names(project["dependency-groups"]["api"])
    modules = [module for module, owners in packages_distributions().items() if names(owners) <= left_out]
    assert "torch" in modules
    return modules


class Deployment(ExitStack):
    """Its containers end with it. Their volumes are folders, and last."""

    def __init__(self, services, folder):
        super().__init__()
        self.services, self.folder, self._network = services, folder, f"127.{1 + secrets.randbelow(254)}"
        self._bubblewrap = bubblewrap()

    def address(self, name, last=1):
        """The address that others reach. The next one stands for the service's own 127.0.0.1."""
        return f"{self._network}.{HOSTS.index(name if name in HOSTS else name.removesuffix('-cpu'))}.{last}"

    def volume(self, name):
        (path := self.folder / "volumes" / name).mkdir(parents=True, exist_ok=True)
        return path

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def start(self, name):
        places = {"0.0.0.0": self.address(name), "127.0.0.1": self.address(name, 2)}
        command = [re.sub("|".join(places), lambda found: places[found[0]], w) for w in self.services[name]["command"]]
        with (self.folder / f"{name}.log").open("ab") as log:
            process = self.enter_context(subprocess.Popen(self._sandbox(name, command), stdout=log, stderr=log))
        self.callback(process.kill)
        return process

    def await_health(self, name, process):
        """By the service's own health check, which is tried once its port is open."""
        check = [word.replace("127.0.0.1", self.address(name)) for word in self.services[name]["healthcheck"]["test"]]
        port = int(next(iter(re.findall(r":(\d+)/", " ".join(check))), 5432))

        def healthy():
            assert process.poll() is None, self.log(name)[-3000:]
            with suppress(ConnectionError), socket.create_connection((self.address(name), port)):
                sandbox = self._sandbox(name, check[1:], entry_point=False)
                return subprocess.run(sandbox, capture_output=True).returncode == 0

        wait_for(healthy, 240, f"{name} to be healthy")

    def stop(self, process):
        """`docker compose down` for one service. Gives its exit status."""
        _init, service, *_ = psutil.Process(process.pid).children(recursive=True)
        service.terminate()
        return process.wait(60)

    def run(self, name, *command, user=None, mounts=None):
        """`docker compose run --user USER -v FOLDER:PLACE NAME COMMAND`."""
        sandbox = self._sandbox(name, command, user=user, mounts=mounts)
        return subprocess.run(sandbox, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=240)

    def _sandbox(self, name, command, *, entry_point=True, user=None, mounts=None):
        service = self.services[name]
        image = read_image(service.get("image") or service["build"]["target"])
        user = str(user or service.get("user") or image.user)
        uid, home = image.users.get(user) or int(user), f"/home/{user}" if user in image.users else "/"
        options = [self._bubblewrap, "--unshare-pid", "--unshare-ipc", "--die-with-parent", "--clearenv"]
        options += ["--proc", "/proc", "--dev", "/dev"]
        for place in ("/tmp", "/dev/shm"):
            options += ["--perms", "1777", "--tmpfs", place]

        python, programs = Path(sys.prefix).resolve(), [Path(program(each)).resolve() for each in image.programs]
        system = ["/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", "/etc/ld.so.cache", "/etc/ssl", "/sys"]
        for path in [*system, sys.base_prefix, python, *(each.parents[1] for each in programs)]:
            options += _mount("--ro-bind-try", path, path)
        for path in re.findall(r"^!(.*)", (ROOT / "docker/Dockerfile.dockerignore").read_text(), re.M):
            options += _mount("--ro-bind", ROOT / path, f"/src/{path}")
        files = image.files | {
            "/etc/hosts": "127.0.0.1 localhost\n" + "".join(f"{self.address(host)} {host}\n" for host in HOSTS),
            "/etc/nsswitch.conf": "hosts: files\n",
            "/etc/passwd": "".join(f"{each}:x:{n}:{n}::/home/{each}:/bin/sh\n" for each, n in image.users.items()),
        }
        for place, text in files.items():
            (path := self.folder / "files" / name / place[1:]).parent.mkdir(parents=True, exist_ok=True)
            if not path.exists():
                path.write_text(text)
            options += _mount("--ro-bind", path, place)

        options += ["--dir", image.folder, "--chdir", image.folder]
        volumes = {self.volume(each["source"]): each["target"] for each in service.get("volumes", [])}
        for path, place in (volumes | (mounts or {})).items():
            writable = place in image.given or path not in volumes
            options += _mount("--bind" if writable else "--ro-bind", path, place)
            if writable and os.geteuid() == 0 and path.stat().st_uid == 0:
                subprocess.run(["chown", "-R", f"{uid}:{uid}", path], check=True)
        options += ["--remount-ro", "/"]

        path = os.pathsep.join([str(python / "bin"), *(str(each.parent) for each in programs), "/usr/bin", "/bin"])
        here = {"HOME": home, "PATH": path, "PYTHONPATH": "/src", "OMP_NUM_THREADS": "1", "HF_HUB_OFFLINE": "1"}
        for variable, value in (here | image.variables | service["environment"]).items():
            options += ["--setenv", variable, value]

        if os.geteuid() == 0:  # A real change of user, so that the modes of files count too.
            options += ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups", "--bounding-set=-all"]
        else:
            options += ["--unshare-user", "--uid", uid, "--gid", uid]
        return [*map(str, options), *image.entry_point * entry_point, *command]


def _mount(how, path, place):
    """The folders that bubblewrap makes on the way by itself are private."""
    return ["--dir", Path(place).parent, how, path, place]
