import csv
import io
import json
import subprocess
import sys
from zipfile import ZipFile

import pytest
from pycocotools.coco import COCO
from typer.testing import CliRunner

from memory_store.corrections import Corrections
from perception.datasets import DataFolder
from perception.errors import InputError
from surgeye import SurgEye
from surgeye.cli import export as command
from tests.labelled import add_labelled


def export(client, case, format):
    reply = client.get(f"/v1/cases/{case.id}/export/{format}")
    assert reply.status_code == 200, reply.text
    return reply.content


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1+1", "\t=1+1"])
def test_a_formula_stays_text_in_the_csv(service, client, text):
    case = add_labelled(service.store, text, tool=text)
    rows = list(csv.DictReader(io.StringIO(export(client, case, "csv").decode("utf-8-sig"))))
    row = next(row for row in rows if row["task"] == "detection")
    assert (row["case"], row["label"], float(row["duration"])) == (f"'{text}", f"'{text}", 20)


def test_json_and_chapters_hold_the_corrected_timeline(service, client):
    case = add_labelled(service.store)
    Corrections(service.store, case.id).move_boundary(20, 25.5)
    content = json.loads(export(client, case, "json"))
    assert content.items() >= client.get(f"/v1/cases/{case.id}/timeline").json().items()
    assert len(content["corrections"]) == 1
    assert export(client, case, "vtt").decode().split("\n\n")[:3] == [
        "WEBVTT",
        "1\n00:00:00.000 --> 00:00:25.500\nPreparation",
        "2\n00:00:25.500 --> 00:01:00.000\nClipping and cutting",
    ]


def test_the_report_tells_absent_from_unknown_and_shows_markup_as_text(service, client):
    case = add_labelled(service.store, "<script>1</script>", tool="<b>hook")
    page = export(client, case, "report").decode()
    assert "<script>" not in page and "<b>hook" not in page and "&lt;b&gt;hook" in page
    for statement in ("covers 80%", "Unusable frames: 00:40 to 00:50", "labelled: 01:30 to 01:40", "out:</b> scissors"):
        assert statement in page
    assert "<td>20 s<td>00:00<td>00:20<td>1" in page and "<td><i>unsure</i><small>30 s\N{EN DASH}40 s" in page


def test_pycocotools_reads_the_boxes_and_masks(service, client, tmp_path):
    case = service.store.cases.update(add_labelled(service.store).id, width=400, height=200)
    (tmp_path / "coco.json").write_bytes(export(client, case, "coco"))
    coco = COCO(tmp_path / "coco.json")
    [liver] = coco.loadAnns(coco.getAnnIds(catIds=coco.getCatIds(["liver"])))
    mask = coco.annToMask(liver)
    assert mask.shape == (200, 400) and mask[100, 280] and not mask[100, 100] and mask.sum() == liver["area"]
    assert len(coco.imgs) == 20 and coco.imgs[liver["image_id"]]["time"] == 20
    assert (coco.anns[1]["bbox"], coco.anns[1]["track_id"]) == ([40, 40, 80, 80], 1)


@pytest.mark.parametrize("parts", [1, 2])
def test_training_reads_exported_corrections(service, client, operation, tmp_path, parts):
    case = service.analyse(service.add_case([operation] * parts, "cholecystectomy").id)
    assert "no corrections" in client.get(f"/v1/cases/{case.id}/export/corrections").json()["detail"]
    corrections = Corrections(service.store, case.id)
    corrections.move_boundary(50, 53)
    corrections.reject("detection", "grasper", 20, 22)
    corrections.add("event", "Bile leak", 90, 91)
    corrections.review("event", "bile_leak", 90, 92)
    ZipFile(io.BytesIO(export(client, case, "corrections"))).extractall(tmp_path / "data" / "corrections")
    samples = {sample.time: sample for sample in DataFolder(tmp_path / "data")["corrections"].samples(case.id)}
    assert set(samples) == {20, 21, 50, 51, 52, 90, 91}
    assert [samples[time].labels for time in (90, 91)] == [{"event": {"bile_leak": flag}} for flag in (True, False)]
    assert samples[20].labels == {"detection": {"grasper": False}}
    assert samples[52].labels == {"phase": {"preparation": True, "clipping_cutting": False}}
    assert samples[52].load_image().shape == (120, 160, 3) and samples[52].procedure == "cholecystectomy"


def test_the_command_writes_a_file_and_a_failure_leaves_it_alone(service, tmp_path):
    case, out = add_labelled(service.store), tmp_path / "out" / "case.csv"
    arguments = ["export", case.id, "--home", str(service.settings.home), "--out", str(out), "--format"]
    assert CliRunner().invoke(command.app, [*arguments, "CSV"]).stdout == f"{out}\n"
    assert isinstance(CliRunner().invoke(command.app, [*arguments, "corrections"]).exception, InputError)
    assert "preparation" in out.read_text() and list(out.parent.iterdir()) == [out]


def test_the_python_api(service, chat, tmp_path):
    with SurgEye(home=service.settings.home, llm_url=chat.url) as eye:
        case = eye.case(add_labelled(service.store).id)
        answer = case.ask("When was there first a hook?")
        follow_up = case.ask("Was there a hook?", at=5, after=answer)
        assert (answer.value, follow_up.value, follow_up.conversation_id) == (10, False, answer.conversation_id)
        assert answer.citations[0] in case.analyse().timeline() and eye.trace(answer).steps
        assert case.query(answer.query).value == 10 and case.query("seen(hook)", at=5).value is False
        assert case.query("not that", at=5, after=follow_up).value is True
        assert case.export("vtt", tmp_path) == tmp_path / f"surgeye-{case.id}.vtt"
        case.delete()
        assert eye.cases() == []


def test_importing_the_package_loads_nothing_heavy():
    subprocess.run([sys.executable, "-c", "import sys, surgeye; assert 'numpy' not in sys.modules"], check=True)
