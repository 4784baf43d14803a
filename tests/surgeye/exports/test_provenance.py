import tomllib
from importlib.metadata import version
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

from memory_store.corrections import Corrections
from perception.evidence import Evidence
from surgeye import cli
from surgeye.exports.provenance import provenance, provenance_by_case
from tests.labelled import add_labelled
from tests.stand_ins import MANIFEST, scene
from tests.videos import write_video

ROOT, VERSION = Path(__file__).parents[3], version("surgeye")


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
