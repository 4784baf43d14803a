"""compose.yaml as Compose reads it, and its SurgEye services as processes, from the same commands and variables."""

import json
import os
import re
import subprocess
import tomllib
from contextlib import ExitStack
from importlib.metadata import packages_distributions

import httpx2
import pytest

from perception.media import Recording
from tests.processes import ROOT, Process
from tests.servers import free_port, program, wait_for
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


def missing_from_the_api_image():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())

    def names(requirements):
        return {re.split(r"[^\w-]", requirement)[0].lower().replace("_", "-") for requirement in requirements}

    left_out = names(project["project"]["dependencies"]) - names(project["dependency-groups"]["api"])
    return [module for module, owners in packages_distributions().items() if names(owners) <= left_out]


def test_the_topology_analyses_a_real_clip_and_answers(services, data, tmp_path, postgres_url, s3, s3_url, chat):
    declared, ports = services(), {name: free_port() for name in ("api", "worker", "perception")}
    here = s3 | {
        "SURGEYE_DATABASE_URL": postgres_url,
        "SURGEYE_STORAGE_URL": s3_url,
        "SURGEYE_PERCEPTION_URL": f"http://127.0.0.1:{ports['perception']}",
        "SURGEYE_LLM_URL": chat.url,
    }
    without = missing_from_the_api_image()
    assert "torch" in without

    def process(name):
        command = [{"0.0.0.0": "127.0.0.1", "8000": ports[name]}.get(word, word) for word in declared[name]["command"]]
        variables = {key: here.get(key, value) for key, value in declared[name]["environment"].items()}
        variables["SURGEYE_HOME"] = tmp_path / "unused"
        return Process(command, ports[name], variables, tmp_path / f"{name}.log", without=without * (name == "api"))

    seconds = [picture.image for picture in Recording.open([data / "videos/video47-near-1132s.mp4"]).pictures(end=4)]
    clip = {"file": write_video(tmp_path / "clip.mp4", 4, 1, draw=lambda time: seconds[int(time)]).read_bytes()}
    with ExitStack() as stack:
        api, *_ = [each.ready() for each in [stack.enter_context(process(name)) for name in ports]]
        key = {"Authorization": f"Bearer {declared['api']['environment']['SURGEYE_API_KEYS']}"}
        client = stack.enter_context(httpx2.Client(base_url=api.url, headers=key, timeout=240, trust_env=False))

        answer = client.post("/v1/chat", files=clip, data={"question": "Was there a hook at 0:02?"}).json()
        assert answer.get("value") is True, answer
        case = f"/v1/cases/{answer['case_id']}"
        wait_for(lambda: client.get(case).json()["status"] in ("ready", "failed"), 240)
        assert client.get(case).json()["error"] is None
        assert {"detection", "phase"} <= {span["task"] for span in client.get(f"{case}/timeline").json()["intervals"]}
        frames = client.post("/v1/perception/detection", files=clip, data={"fps": 0.5}).json()["frames"]
        assert [frame["time"] for frame in frames] == [0, 2]
        assert "surgeye_workers 1.0" in client.get("/metrics").text
        assert client.delete(case).is_success

        api.popen.terminate()
        assert api.popen.wait(60) == 0
    assert not (tmp_path / "unused").exists()
