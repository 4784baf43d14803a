import re

import pytest

from surgeye.api.perception_server import create_perception_app
from surgeye.doctor import diagnose
from tests.engines import ScriptedEngine
from tests.processes import serving_in_thread
from tests.servers import free_port

QUESTION = "How long was the hook in view?"


def verdicts(service):
    return {check.part: check for check in diagnose(service)}


def test_a_sound_installation_passes_and_keeps_no_probe(service):
    assert {check.status for check in verdicts(service).values()} <= {"ok", "warning"}
    assert list((service.settings.home / "media").iterdir()) == []


def test_the_model_is_asked_a_real_question_that_leaves_nothing_behind(service, chat):
    check = verdicts(service)["language model"]
    assert check.status == "ok" and re.search(r"scripted answered .* in [\d.]+ s.*`duration\(hook\)`", check.detail)
    assert chat.requests[0]["messages"][-1]["content"] == QUESTION
    assert service.cases() == service.store.traces.list() == []


@pytest.mark.parametrize(("query", "told"), [("start(hook)", "`start(hook)`"), (None, "no single query")])
def test_a_model_that_misreads_is_a_warning(service, chat, query, told):
    chat.script[QUESTION] = query
    check = verdicts(service)["language model"]
    assert (check.status, told in check.detail) == ("warning", True)


def test_the_embedded_model_is_asked_only_once_it_has_been_fetched(make_service):
    engine = ScriptedEngine({QUESTION: "duration(hook)"})
    service, engine.is_set_up = make_service(engine, llm_url=None), False
    assert "not been fetched" in verdicts(service)["language model"].detail and not engine.requests
    engine.is_set_up = True
    assert verdicts(service)["language model"].status == "ok"


def test_each_part_that_is_down_says_what_to_fix(make_service):
    nowhere = f"127.0.0.1:{free_port()}"
    checks = verdicts(
        make_service(
            database_url=f"postgresql://someone:hidden@{nowhere}/db",
            perception_url=f"http://{nowhere}",
            llm_model="missing",
            vlm_url=f"http://{nowhere}/v1",
            api_keys="short",
            hwaccel="nonesuch",
        )
    )
    for part, setting in {"database": "DATABASE", "perception": "PERCEPTION", "comparison model": "VLM"}.items():
        assert (checks[part].status, f"SURGEYE_{setting}_URL" in checks[part].fix) == ("failed", True)
    assert "It has: scripted" in checks["language model"].detail
    assert "unset SURGEYE_HWACCEL" in checks["hardware decoder"].fix
    assert checks["access"].status == "warning"
    assert "hidden" not in repr(checks)


def test_a_server_that_relies_on_workers_needs_one(make_service):
    assert verdicts(make_service(jobs=0))["jobs"].status == "failed"


def test_the_device_is_named_also_on_another_machine(service, make_service, perceiver):
    assert "runs on easel" in verdicts(service)["perception"].detail
    with serving_in_thread(create_perception_app(service.settings, perceiver)) as url:
        assert "runs on easel" in verdicts(make_service(perception_url=url))["perception"].detail
