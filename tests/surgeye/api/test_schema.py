import subprocess
import sys
from pathlib import Path

from surgeye.api.app import create_app
from tests.processes import serving_in_thread


def test_schemathesis_finds_no_difference_between_the_schema_and_the_api(make_service, operation, tmp_path):
    service = make_service(api_keys="key")
    answer = service.ask_about(operation, "Was there any bleeding?")
    # No schema can say that the bytes of `file` must be footage, so a 422 for a well-formed request is right.
    # So is a 429, once it has begun as many live feeds as there may be.
    (tmp_path / "schemathesis.toml").write_text(f"""
        [checks.positive_data_acceptance]
        expected-statuses = ["2xx", 404, 422, 429]
        [[operations]]
        include-method = "GET"
        parameters = {{ "path.case_id" = "{answer.case_id}", "path.trace_id" = "{answer.trace_id}" }}
    """)
    with serving_in_thread(create_app(service)) as url:
        options = "--checks all --phases examples,coverage,fuzzing --max-examples 8 --seed 1 --no-color".split()
        command = [Path(sys.executable).with_name("schemathesis"), "run", f"{url}/openapi.json", *options]
        run = subprocess.run(
            [*command, "-H", "Authorization: Bearer key"], cwd=tmp_path, capture_output=True, text=True
        )
    assert run.returncode == 0, run.stdout[-8000:] + run.stderr[-2000:]
