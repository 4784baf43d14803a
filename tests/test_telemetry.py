import os
import subprocess
import sys

import pytest

from tests.processes import ROOT


@pytest.mark.parametrize(
    "start",
    [
        "import surgeye.cli",
        "import perception.local",
        "import huggingface_hub.constants, surgeye",
    ],
)
def test_hugging_face_telemetry_is_off_by_every_way_in(start):
    code = f"{start}; from huggingface_hub import constants; print(constants.HF_HUB_DISABLE_TELEMETRY)"
    variables = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name and "TRACK" not in name}
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, env=variables, text=True) == "True\n"
