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


@pytest.fixture
def project(tmp_path):
    for package in ("surgeye", "bench", "agent", "skills", "memory_store", "perception"):
        shutil.copytree(ROOT / package, tmp_path / package)
    return tmp_path


def add(project, title):
    path, content = new_file(title)
    assert not (project / path).exists()
    (project / path).write_text(content)


def run(project, *arguments):
    variables = {name: value for name, value in os.environ.items() if not name.startswith("SURGEYE_")}
    variables |= {"PYTHONPATH": str(project), "SURGEYE_HOME": str(project / "home")}
    done = subprocess.run(
        [sys.executable, "-m", *arguments], cwd=project, env=variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_an_operator_is_one_file_and_one_row_of_the_docs(project):
    add(project, "Add an operator")
    (project / "monday.csv").write_text("task,label,start,end\ntool,hook,0,10\ntool,hook,20,30\n")
    case = json.loads(run(project, "surgeye", "import", "--format", "intervals", "monday.csv", "--json"))
    assert json.loads(run(project, "surgeye", "query", case["id"], "rate(hook)", "--json"))["value"] == 4
    (row,) = set(run(project, "skills.reference").splitlines()) - set(table().splitlines())
    assert "How often it appears." in row


def test_a_dataset_is_one_file_and_one_line(project):
    add(project, "Add a dataset")
    line, path = re.search(r"The one line is `(.+?)` .*? of `(.+?)`", section("Add a dataset")).groups()
    (project / path).write_text((project / path).read_text().replace("_PUBLIC = (\n", f"_PUBLIC = (\n    {line}\n"))
    (project / "data" / "fog").mkdir(parents=True)
    (project / "data" / "fog" / "monday.csv").write_text("second,fogged\n0,0\n1,1\n2,1\n3,0\n")
    case = json.loads(run(project, "surgeye", "import", "--format", "foglog", "data", "--video", "monday", "--json"))
    assert json.loads(run(project, "surgeye", "query", case["id"], "duration(fog)", "--json"))["value"] == 2
