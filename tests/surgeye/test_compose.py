"""compose.yaml as Compose reads it, and its services in stand-ins for their containers."""

import json
import os
import re
import shutil
import subprocess

import httpx2
import numpy as np
import pytest

from memory_store.backup import check_backup
from perception.manifest import load_manifest
from perception.media import Recording
from perception.network.weights import fetch
from tests.containers import Deployment
from tests.processes import ROOT
from tests.servers import program, wait_for
from tests.sounds import wav
from tests.stand_ins import ScriptedChat
from tests.videos import write_video


def read_compose(env_file, *options):
    command = [program("docker-compose"), "--env-file", env_file, *options, "config", "--format", "json"]
    return subprocess.run(command, cwd=ROOT, env={"PATH": os.environ["PATH"]}, capture_output=True, text=True)


@pytest.fixture
def services(tmp_path):
    subprocess.run([ROOT / "docker/make-env", tmp_path / "env"], check=True, capture_output=True)
    return lambda *options: json.loads(read_compose(tmp_path / "env", *options).stdout)["services"]


def test_there_are_no_default_secrets():
    refused = read_compose(os.devnull)
    assert refused.returncode and "run docker/make-env" in refused.stderr


def test_each_profile_is_complete_and_only_the_api_is_published(services):
    gpu, cpu = services(), services("--profile", "cpu")
    assert set(gpu) == {"api", "worker", "perception", "llm", "postgres", "storage"}
    assert set(cpu) == {"api-cpu", "worker", "perception-cpu", "postgres", "storage"}
    assert "nvidia" not in json.dumps(cpu)
    stages = dict(
        re.findall(r"^FROM \S+ AS (\w+)$(.*?)(?=^FROM|\Z)", (ROOT / "docker/Dockerfile").read_text(), re.M | re.S)
    )
    for name, service in (gpu | cpu).items():
        user = service.get("user") or re.findall(r"^USER (\S+)", stages[service["build"]["target"]], re.M)[-1]
        assert user != "root" and service["healthcheck"]
        assert [port["host_ip"] for port in service.get("ports", [])] == ["127.0.0.1"] * name.startswith("api")


def test_the_comparison_model_is_served_only_under_its_profile(services, tmp_path):
    assert not services()["api"]["environment"]["SURGEYE_VLM_URL"]
    with (tmp_path / "env").open("a") as env:
        env.write("VLM_MODEL=/checkpoints/mine\nSURGEYE_VLM_FRAMES=3\n")
    declared = services("--profile", "gpu", "--profile", "vlm")
    api, (model, limit, *_) = declared["api"]["environment"], declared["vlm"]["command"]
    assert (api["SURGEYE_VLM_URL"], model) == ("http://vlm:8000/v1", "/checkpoints/mine")
    assert api["SURGEYE_VLM_API_KEY"] == declared["vlm"]["environment"]["VLLM_API_KEY"]
    assert json.loads(limit.partition("=")[2])["image"] == int(api["SURGEYE_VLM_FRAMES"])
    assert "ports" not in declared["vlm"]


@pytest.fixture
def deployment(services, tmp_path):
    with Deployment(services("--profile", "cpu") | services(), tmp_path) as deployment:
        yield deployment


def test_perception_without_the_gpu_that_it_reserved_stops_and_says_why(deployment):
    assert deployment.start("perception").wait(240) == 2
    assert re.fullmatch(r"Error: Cannot use the device 'cuda': .+", deployment.log("perception").splitlines()[-1])


def test_the_deployment_analyses_a_real_clip_answers_and_loses_nothing(deployment, data, tmp_path):
    backbone = fetch(load_manifest(None).backbone.weights).parents[2]  # What a first start downloads.
    shutil.copytree(backbone, deployment.volume("models") / "huggingface/hub" / backbone.name)
    running = {}

    def up(*names):
        running.update({name: deployment.start(name) for name in names})
        for name in names:
            deployment.await_health(name, running[name])

    def connect(name):
        key = {"Authorization": f"Bearer {deployment.services[name]['environment']['SURGEYE_API_KEYS']}"}
        url = f"http://{deployment.address(name)}:8000"
        return deployment.enter_context(httpx2.Client(base_url=url, headers=key, timeout=240, trust_env=False))

    deployment.enter_context(ScriptedChat(8000, deployment.address("llm")))
    up("postgres", "storage", "perception-cpu")
    up("api", "worker")
    assert '"device": "cpu"' in deployment.log("perception-cpu")

    seconds = [picture.image for picture in Recording.open([data / "videos/video47-near-1132s.mp4"]).pictures(end=4)]
    clip = write_video(tmp_path / "clip.mp4", 4, 1, draw=lambda time: seconds[int(time)]).read_bytes()
    clip += (17 * 2**20).to_bytes(4) + b"free".ljust(17 * 2**20 - 4)  # Like any real one, it goes to S3 in parts.
    client = connect("api")
    answer = client.post("/v1/chat", files={"file": clip}, data={"question": "Was there a hook at 0:02?"}).json()
    assert answer.get("value") is True, answer
    case = f"/v1/cases/{answer['case_id']}"
    wait_for(lambda: client.get(case).json()["status"] in ("ready", "failed"), 240)
    assert client.get(case).json()["error"] is None
    timeline = client.get(f"{case}/timeline").json()
    assert {"detection", "phase"} <= {span["task"] for span in timeline["intervals"] + timeline["unsure"]}
    frames = client.post("/v1/perception/detection", files={"file": clip}, data={"fps": 0.5}).json()["frames"]
    assert [frame["time"] for frame in frames] == [0, 2]
    assert client.get(f"{case}/clip?start=0&end=1").is_success
    assert client.post("/v1/speech", content=wav(np.zeros(16_000))).json() == {"detail": "No speech was heard."}
    assert "surgeye_workers 1.0" in client.get("/metrics").text

    (backups := tmp_path / "backups").mkdir()
    backup = deployment.run("worker", "backup", "/backups/monday", user=1000, mounts={backups: "/backups"})
    assert check_backup(backups / "monday").footage, backup.stdout

    assert [deployment.stop(running[name]) for name in ("api", "worker")] == [0, 0]
    for name in ("storage", "postgres"):
        running[name].kill()
        running[name].wait()
    up("postgres", "storage")
    up("api-cpu")
    client = connect("api-cpu")
    assert client.get(f"{case}/timeline").json() == timeline
    assert client.get(f"{case}/video").content == clip
    assert client.delete(case).is_success
    wait_for(lambda: client.get("/v1/model").json()["state"] == "failed", what="the download, which has no network")
    assert (deployment.volume("models") / "surgeye").is_dir()
