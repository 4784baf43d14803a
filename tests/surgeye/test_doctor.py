from surgeye.doctor import diagnose
from tests.servers import free_port


def verdicts(service):
    return {check.part: check for check in diagnose(service)}


def test_a_sound_installation_passes_and_keeps_no_probe(service):
    assert {check.status for check in verdicts(service).values()} <= {"ok", "warning"}
    assert list((service.settings.home / "media").iterdir()) == []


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
