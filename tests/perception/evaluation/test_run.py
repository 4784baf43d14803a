"""A stand-in perceiver reads the answer from each picture's colour, so every score can be worked out by hand."""

import json

import numpy as np
import PIL.Image
import pytest
from typer.testing import CliRunner

from perception import masks
from perception.datasets import DataFolder
from perception.errors import InputError
from perception.evaluation.report import render_report
from perception.evaluation.run import evaluate
from perception.manifest import Manifest
from perception.stage import Candidate, FrameOutput, Region, TaskOutput
from surgeye.cli.evaluate import app
from tests.videos import write_video

RED, GREEN, BLACK = (200, 0, 0), (0, 200, 0), (0, 0, 0)
LEFT_HALF = np.tile(np.arange(8) < 4, (8, 1))


class SeesRed:
    """Finds every label in a red picture, in its left half; nothing in a green one; and cannot use a black one."""

    def __init__(self, operations=(), procedures=(), smoothing=0.0):
        def pathway(task, decoder, name):
            labels = [{"name": name, "procedures": procedures, "threshold": 0.4}]
            fields = {"rank": 1, "width": 1, "operations": operations, "smoothing": smoothing}
            return {"task": task, "decoder": decoder, "labels": labels, **fields}

        self.manifest = Manifest(
            name="red",
            licence="none",
            procedure=None,
            backbone={"model": "none", "weights": None, "size": (8, 8), "branch_at": 0},
            pathways={
                "masks": pathway("segmentation", "masks", "liver"),
                "boxes": pathway("detection", "boxes", "hook"),
                "events": pathway("event", "labels", "smoke"),
                "phases": pathway("phase", "labels", "preparation"),
            },
        )

    def perceive(self, images, tasks):
        box = (0, 0, 0.5, 1)
        found = TaskOutput(
            [0.9], [Candidate("hook", 0.9, box)], [Region("liver", 0.9, box, 0.5, masks.encode(LEFT_HALF))]
        )
        return [
            FrameOutput(tasks=dict.fromkeys(tasks, found if image[0, 0, 0] > 100 else TaskOutput([0.1])))
            if image.max() > 50
            else FrameOutput(unusable="blank")
            for image in images
        ]


@pytest.fixture
def folder(tmp_path):
    """Writes files, then opens the folder with `held_out` as the test split."""

    def folder(files, held_out):
        for name, content in {
            **files,
            "splits.csv": "source,video,split\n" + "\n".join(f"{v},test" for v in held_out),
        }.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, str):
                (tmp_path / name).write_text(content)
            else:
                pixels = np.full((8, 8, 3), content) if isinstance(content, tuple) else content
                PIL.Image.fromarray(pixels.astype(np.uint8)).save(tmp_path / name)
        return DataFolder(tmp_path)

    return folder


@pytest.fixture
def stills(folder):
    pictures = {"a/1": RED, "a/2": GREEN, "b/1": RED, "b/2": BLACK}
    files = {f"mine/images/{name}.png": colour for name, colour in pictures.items()}
    files |= {f"mine/masks/{name}.png": LEFT_HALF * (name != "a/2") for name in pictures}
    files["mine/classes.txt"] = "1 liver\n2 fat"
    files["mine/labels.csv"] = "image,smoke,bleeding\na/1.png,1,1\na/2.png,0,0\nb/1.png,1,0\nb/2.png,1,0"
    return folder(files, ["mine,a", "mine,b"])


@pytest.fixture
def operation(folder):
    """160 labelled seconds with a picture every fourth. The hook comes at 42 s, and is first pictured at 44 s."""
    tools = "Frame,Grasper,Bipolar,Hook,Scissors,Clipper,Irrigator,SpecimenBag\n"
    phases = "".join(f"{25 * t},{'Preparation' if t >= 42 else 'ClippingCutting'}\n" for t in range(160))
    files = {f"cholec80/frames/video05/video05_{t + 1}.png": RED if t >= 42 else GREEN for t in range(0, 160, 4)}
    files["cholec80/tool_annotations/video05-tool.txt"] = tools + "".join(
        f"{25 * t},0,0,{int(t >= 42)},0,0,0,0\n" for t in range(160)
    )
    return folder(files | {"cholec80/phase_annotations/video05-phase.txt": "Frame,Phase\n" + phases}, ["cholec80,5"])


def by_metric(outcome):
    return {result.metric: result for result in outcome.evaluation.results}


def test_unusable_frames_and_labels_that_the_pack_lacks_count_as_missed(stills):
    results = by_metric(evaluate(SeesRed(), stills))

    assert (results["Dice"].value, results["Dice"].unscored) == (80, ["fat"])
    assert results["Dice"].per_video == {"a": 100, "b": 66.67}
    assert (results["F1"].per_class, results["F1"].unknown) == ({"smoke": 80, "bleeding": 0}, ["bleeding"])
    assert results["in-body frames kept"].value == 75


def test_stills_are_not_smoothed_into_each_other(stills):
    assert by_metric(evaluate(SeesRed(smoothing=30), stills, tasks=["event"]))["F1"].per_class["smoke"] == 80


def test_a_recording_is_scored_at_every_labelled_second(operation):
    results = by_metric(evaluate(SeesRed(), operation))

    assert results["presence F1"].value == pytest.approx(100 * 2 * 116 / (116 + 118), abs=0.01)
    assert results["presence F1 at frames"].value == 100
    assert results["first appearance"].note == "7 of 7"
    assert results["macro F1"].note == "loses clipping_cutting"
    assert results["accuracy"].value == 100 * 116 / 160
    assert results["in-body frames kept"].frames == 29


def test_labels_for_another_procedure_are_not_scored(operation):
    assert list(by_metric(evaluate(SeesRed(procedures=["hysterectomy"]), operation))) == ["in-body frames kept"]


def test_labels_beside_a_video_file_are_scored_on_its_frames(folder, tmp_path):
    (tmp_path / "mine").mkdir()
    write_video(
        tmp_path / "mine/op.mp4", 4, draw=lambda time: np.full((16, 16, 3), RED if time < 3 else GREEN, np.uint8)
    )
    data = folder({"mine/intervals.csv": "video,task,label,start,end,present\nop,event,smoke,1,4,1"}, ["mine,op"])

    assert by_metric(evaluate(SeesRed(), data))["F1"].value == 80


def test_a_training_operation_under_another_dataset_s_name_is_named_and_left_out(folder):
    corners = "<xmin>0</xmin><ymin>0</ymin><xmax>4</xmax><ymax>8</ymax>"
    size = "<size><width>8</width><height>8</height></size>"
    files = {}
    for video, colour in {"v06": RED, "v07": GREEN}.items():
        files[f"m2cai16/Annotations/{video}_25.xml"] = (
            f"<a>{size}<object><name>Hook</name><bndbox>{corners}</bndbox></object></a>"
        )
        files[f"m2cai16/JPEGImages/{video}_25.jpg"] = colour
    data, perceiver = folder(files, ["cholect50,VID72", "cholec80,video73"]), SeesRed(["cholec80/video72"])

    clean, mixed = evaluate(perceiver, data), evaluate(perceiver, data, include_trained=True)

    assert clean.evaluation.overlap == {"cholec80/video72": ["m2cai16-tool-locations/v06"]}
    assert (by_metric(clean)["AP50"].per_video, by_metric(clean)["AP50"].contaminated) == ({"v07": 0}, False)
    assert (by_metric(mixed)["AP50"].per_video, by_metric(mixed)["AP50"].contaminated) == ({"v06": 100, "v07": 0}, True)
    assert "hook 0.90" in render_report(mixed)
    with pytest.raises(InputError, match="trained on every test operation"):
        evaluate(SeesRed(["cholec80/video72", "cholec80/video73"]), data)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"tasks": ["gaze"]}, "no task 'gaze'"),
        ({"split": "most"}, "not train, val or test"),
        ({"split": "val"}, "no val"),
    ],
)
def test_wrong_requests_are_refused(stills, arguments, message):
    with pytest.raises(InputError, match=message):
        evaluate(SeesRed(), stills, **arguments)


def test_the_report_draws_ribbons(operation):
    page = render_report(evaluate(SeesRed(), operation))

    assert 'title="preparation 00:44 to 02:40"' in page
    assert 'title="preparation 00:42 to 02:40"' in page


def test_the_command_prints_a_table_or_json_and_keeps_names_as_text(folder, tmp_path, monkeypatch):
    monkeypatch.setattr("surgeye.models.make_perceiver", lambda settings: SeesRed())
    folder({"mine/labels.csv": "image,video,smoke\n1.png,<b>[/red],1", "mine/1.png": RED}, ["mine,<b>[/red]"])
    arguments = ["--data", str(tmp_path), "--tasks", "Event"]

    table = CliRunner().invoke(app, [*arguments, "--details", "--report", str(tmp_path / "report.html")])
    document = CliRunner().invoke(app, [*arguments, "--json"])

    assert "<b>[/red]" in table.stdout
    assert "&lt;b&gt;[/red]" in (tmp_path / "report.html").read_text()
    assert [(each["metric"], each["value"]) for each in json.loads(document.stdout)["results"]] == [("F1", 100)]


def test_a_folder_without_splits_is_scored_whole(stills):
    (stills.root / "splits.csv").unlink()

    outcome = evaluate(SeesRed(), DataFolder(stills.root / "mine"))

    assert (outcome.evaluation.split, by_metric(outcome)["Dice"].per_video) == ("all", {"a": 100, "b": 66.67})
