import csv
import io
import json
import tomllib
from importlib.metadata import version
from pathlib import Path
from typing import get_args
from zipfile import ZipFile

import av
import pytest
import yaml
from fastapi.testclient import TestClient
from openpyxl import load_workbook
from typer.testing import CliRunner

from memory_store.corrections import Corrections
from perception.evidence import Evidence
from surgeye import cli
from surgeye.api.app import create_app
from surgeye.api.review.operative_notes import NoteFormat
from surgeye.exports import FORMATS
from surgeye.exports.provenance import provenance, provenance_by_case
from tests.cases import OPERATION, add_case, evidence_of
from tests.labelled import add_labelled
from tests.stand_ins import MANIFEST, scene
from tests.videos import write_video

ROOT, VERSION = Path(__file__).parents[3], version("surgeye")
LAST_PHASES = {"gallbladder_packaging": [(600, 800)], "gallbladder_retraction": [(800, 1000)]}
WHOLE = OPERATION | {"phase": OPERATION["phase"] | LAST_PHASES}


@pytest.fixture
def analysed(make_service, tmp_path):
    """A service that samples twice a second, and a corrected case of it."""
    service, draw = make_service(fps=2), scene(grasper=[(1, 3)], clipping_from=4)
    case = service.analyse(service.add_case(write_video(tmp_path / "a.mp4", 8, 2, draw=draw)).id)
    Corrections(service.store, case.id).reject("detection", "grasper", 1, 2)
    return service, case


def test_the_command_and_the_citation_give_the_version():
    assert CliRunner().invoke(cli.app, ["--version"]).stdout == f"surgeye {VERSION}\n"
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == project["version"]


def test_provenance_gives_the_rate_of_the_analysis_and_not_that_of_the_settings(analysed, service):
    case, other = analysed[1], add_labelled(service.store)
    service.store.sources.add(other.id, "import", "cholec80@1234", Evidence())
    own = f"SurgEye {VERSION}; pack {MANIFEST.identity} at 2 fps"
    assert str(provenance(service.store, case.id)) == own
    together = provenance(service.store, case.id, other.id, add_labelled(service.store).id)
    assert str(together) == f"{own}; pack known at 1 fps; imported labels cholec80@1234"
    assert provenance_by_case(service.store, [case.id, other.id])[other.id].model_dump() == {
        "surgeye": VERSION,
        "packs": [{"name": "known", "fps": 1}],
        "imports": ["cholec80@1234"],
    }


def test_every_export_of_a_case_has_its_provenance(analysed):
    service, case = analysed
    client = TestClient(create_app(service), base_url="http://127.0.0.1")
    made, path = provenance(service.store, case.id), f"/v1/cases/{case.id}"
    doubt = evidence_of({"own": {"knot": []}}, [(0, 8)], unsure=[("own", "knot", 1, 2)])
    service.store.sources.add(case.id, "import", "knots", doubt)
    made.imports.append("knots")
    files = {name: client.get(f"{path}/export/{name}").content for name in FORMATS}
    files |= {
        f"note as {form}": client.get(f"{path}/operative-note?format={form}").content for form in get_args(NoteFormat)
    }
    archive = ZipFile(io.BytesIO(files.pop("corrections")))
    pictured = ZipFile(io.BytesIO(files.pop("coco-pictures"))).read("annotations/instances_default.json")
    objects = {
        "coco-pictures": json.loads(pictured)["info"]["provenance"],
        "json": json.loads(files.pop("json"))["provenance"],
        "coco": json.loads(files.pop("coco"))["info"]["provenance"],
        "note": json.loads(files.pop("note as json"))["provenance"],
        "corrections": json.loads(archive.read(f"{case.id}.provenance.json")),
    }
    assert objects == dict.fromkeys(objects, made.model_dump())
    assert [name for name, content in files.items() if str(made).encode() not in content] == []
    reel = client.post("/v1/reel", json={"query": '"0:01"', "case_ids": [case.id], "before": 0, "after": 1})
    for video in (
        client.get(f"{path}/clip?start=0&end=1").content,
        reel.content,
        archive.read(f"videos/{case.id}.mp4"),
    ):
        with av.open(io.BytesIO(video)) as opened:
            assert opened.metadata["encoder"] == str(made)


@pytest.mark.parametrize("command", [["table", "duration(hook)"], ["curves"]])
def test_every_table_of_cases_has_its_provenance(service, tmp_path, command):
    case = add_case(service.store, WHOLE, 1000, procedure="cholecystectomy").case_id
    service.describe(case, details={"surgeon": "A", "date": "2026-01-05"})
    for name in ("cases.csv", "cases.xlsx"):
        arguments = [*command, "--home", str(service.settings.home), "--out", str(tmp_path / name)]
        assert CliRunner().invoke(cli.app, arguments).exit_code == 0
    from_csv = csv.reader((tmp_path / "cases.csv").read_text("utf-8-sig").splitlines())
    for rows in (from_csv, load_workbook(tmp_path / "cases.xlsx").active.values):
        assert [row[-1] for row in rows] == ["provenance", f"SurgEye {VERSION}; no pack; imported labels labels"]
