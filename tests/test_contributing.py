"""CONTRIBUTING.md's operator and dataset, added to a copy of the project. Its task is in the tests of training."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from skills.reference import table
from tests.contributing import ROOT, new_file, section

USE = """
import json
from pathlib import Path
from skills.reference import table
from surgeye.importing import import_case
from surgeye.service import Service

with Service() as service:
    case = import_case(service, "foglog", Path("data"), "monday")
    print(json.dumps({q: service.query(case.id, q).value for q in ("duration(fog)", "rate(fog)")} | {"docs": table()}))
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    project = tmp_path_factory.mktemp("project")
    for package in ("surgeye", "bench", "agent", "skills", "memory_store", "perception"):
        shutil.copytree(ROOT / package, project / package)
    for path, content in map(new_file, ("Add an operator", "Add a dataset")):
        with (project / path).open("x") as file:
            file.write(content)
    line, path = re.search(r"The one line is `(.+?)` .*? of `(.+?)`", section("Add a dataset")).groups()
    (project / path).write_text((project / path).read_text().replace("_PUBLIC = (\n", f"_PUBLIC = (\n    {line}\n"))

    (project / "data" / "fog").mkdir(parents=True)
    rows = (f"{second},{int(second % 15 in (5, 6, 7))}" for second in range(30))
    (project / "data" / "fog" / "monday.csv").write_text("\n".join(["second,fogged", *rows]))
    variables = {name: value for name, value in os.environ.items() if not name.startswith("SURGEYE_")}
    variables |= {"PYTHONPATH": str(project), "SURGEYE_HOME": str(project / "home")}
    done = subprocess.run([sys.executable, "-c", USE], cwd=project, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_an_operator_is_one_file_and_one_row_of_the_docs(results):
    assert results["rate(fog)"] == 4
    (row,) = set(results["docs"].splitlines()) - set(table().splitlines())
    assert "How often it appears." in row


def test_a_dataset_is_one_file_and_one_line(results):
    assert results["duration(fog)"] == 6
