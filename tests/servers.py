"""A pytest plugin that starts real PostgreSQL and S3 servers on loopback. `.ci/servers` installs their programs."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest

TOOLS = Path(os.environ.get("SURGEYE_TEST_TOOLS") or Path(__file__).parents[1] / ".venv" / "tools") / "bin"
S3_KEY, S3_SECRET, BUCKET = "test-key", "test-secret", "footage"
WEED_OPTIONS = [
    "-master.volumeSizeLimitMB=256",
    "-master.telemetry=false",
    "-master.peers=none",
    "-volume.max=50",
    "-s3.port.iceberg=0",
    "-s3.ip.bind=127.0.0.1",
]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=90, what="the condition"):
    """Polls until `condition` gives something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(0.05)
    return result


def program(name):
    """CI may not skip the tests that need a program."""
    folders = [TOOLS, *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)]
    found = shutil.which(name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"]]))
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed: run .ci/servers")
    return found


def bubblewrap():
    """Some systems forbid the namespaces that it needs."""
    trial = subprocess.run(
        [program("bwrap"), "--bind", "/", "/", "--unshare-pid", "true"], capture_output=True, text=True
    )
    if trial.returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"bubblewrap does not work here: {trial.stderr}")
    return program("bwrap")


class Postgres:
    """A cluster of its own, which a test may stop and start."""

    def __init__(self):
        self.port = free_port()
        self._programs = program("initdb"), program("postgres")
        # Not under pytest's folder, which only its owner may enter: PostgreSQL refuses to run as root.
        self._folder = Path(tempfile.mkdtemp(prefix="surgeye-postgres-"))
        self._user = {}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            os.chown(self._folder, nobody.pw_uid, nobody.pw_gid)
            self._user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    def __enter__(self):
        options = ["-D", "data", "-U", "surgeye", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync"]
        subprocess.run([self._programs[0], *options], cwd=self._folder, check=True, capture_output=True, **self._user)
        self.start()
        return self

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self._folder)

    def start(self):
        options = ["-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F", "-N", "300"]
        self._process = subprocess.Popen(
            [self._programs[1], *options], cwd=self._folder, stderr=subprocess.DEVNULL, **self._user
        )
        wait_for(self._answers, what="PostgreSQL")

    def stop(self):
        self._process.send_signal(signal.SIGINT)
        self._process.wait()

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, name):
        return f"postgresql://surgeye@127.0.0.1:{self.port}/{name}"

    def _answers(self):
        try:
            psycopg.connect(self._url("postgres")).close()
        except psycopg.OperationalError:
            return False
        return True


@contextmanager
def s3_server():
    """SeaweedFS with one bucket. Gives the variables that lead a client to it, and to nothing else."""
    import botocore.config
    import botocore.exceptions
    import botocore.session

    weed = program("weed")
    services = ("master", "volume", "filer", "s3")
    ports = {f"{service}.port{kind}": free_port() for service in services for kind in ("", ".grpc")}
    variables = {
        "AWS_ACCESS_KEY_ID": S3_KEY,
        "AWS_SECRET_ACCESS_KEY": S3_SECRET,
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    client = botocore.session.Session().create_client(
        "s3",
        region_name="us-east-1",
        endpoint_url=variables["AWS_ENDPOINT_URL"],
        aws_access_key_id=S3_KEY,
        aws_secret_access_key=S3_SECRET,
        config=botocore.config.Config(retries={"total_max_attempts": 1}, proxies={}),
    )

    def stores():
        try:
            if not client.list_buckets()["Buckets"]:
                client.create_bucket(Bucket=BUCKET)
            return client.put_object(Bucket=BUCKET, Key="ready", Body=os.urandom(2**20))
        except (botocore.exceptions.BotoCoreError, botocore.exceptions.ClientError):
            return False

    with tempfile.TemporaryDirectory(prefix="surgeye-s3-") as folder:
        command = [
            weed,
            "-logtostderr",
            "server",
            "-s3",
            f"-dir={folder}",
            "-ip=127.0.0.1",
            "-ip.bind=127.0.0.1",
            *WEED_OPTIONS,
        ]
        command += [f"-{name}={port}" for name, port in ports.items()]
        command += [f"-{service}.localSocket={folder}/{service}.sock" for service in ("filer", "s3")]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(command, cwd=folder, env=os.environ | variables, **quiet) as process:
            try:
                wait_for(stores, what="the S3 server")
                yield variables
            finally:
                process.kill()


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    """An empty database."""
    return postgres.new_database()


@pytest.fixture(scope="session")
def s3():
    with s3_server() as variables, pytest.MonkeyPatch.context() as patch:
        for name, value in variables.items():
            patch.setenv(name, value)
        yield variables


@pytest.fixture
def s3_url(s3):
    """An empty prefix in a bucket. The environment holds the endpoint and the keys."""
    return f"s3://{BUCKET}/{uuid.uuid4().hex}"
