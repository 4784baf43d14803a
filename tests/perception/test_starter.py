"""The pack that ships, through the real backbone."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import PIL.Image
import pytest
from typer.testing import CliRunner

from perception import masks
from perception.errors import InputError
from perception.frames import Frame, perceive_recording
from perception.local import LocalPerceiver
from perception.manifest import MANIFEST, RECOGNISER, STARTER, Manifest, load_manifest
from perception.media import Recording
from surgeye.cli import app
from tests.videos import write_video

TASKS = ["detection", "segmentation", "phase", "triplet", "event", "cvs"]


@pytest.fixture(scope="module")
def perceiver():
    return LocalPerceiver()


@pytest.fixture(scope="module")
def clip(data):
    return data / "videos" / "video47-near-1132s.mp4"


@pytest.fixture(scope="module")
def picture(clip):
    return next(Recording.open([clip]).pictures(start=10)).image


def frames_of(path, perceiver, **options):
    return list(perceive_recording(Recording.open([path]), perceiver, source=path.name, **options))


def still(image, tmp_path, perceiver, **options):
    PIL.Image.fromarray(image).save(tmp_path / "still.png")
    [frame] = frames_of(tmp_path / "still.png", perceiver, **options)
    return frame


def test_the_pack_is_small_complete_and_free_to_ship():
    manifest = load_manifest()
    assert sum(path.stat().st_size for path in STARTER.iterdir()) <= 25_000_000
    assert sorted(manifest.tasks) == sorted(TASKS)
    assert {"gynsurg", "pitvis"}.isdisjoint(name for each in manifest.pathways.values() for name in each.datasets)
    assert Manifest.model_validate_json(manifest.model_dump_json()).identity == manifest.identity


def test_it_was_trained_on_the_train_split_only(data):
    from perception.datasets import DataFolder

    folder = DataFolder(data)
    assert {folder.split_of(operation) for operation in load_manifest().training_operations} == {"train"}


@pytest.fixture(scope="module")
def frames(clip, perceiver):
    return frames_of(clip, perceiver, fps=0.25)


def test_a_clip_from_the_middle_of_an_operation_is_given_no_wrong_phase(frames):
    assert {frame.phase.label for frame in frames if frame.phase} <= {"gallbladder_dissection"}
    for frame in frames:
        assert frame.phase or "gallbladder_dissection" in {each.label for each in frame.unsure.phase}


def test_a_clip_shows_its_instruments_and_no_others(frames):
    assert [frame.time for frame in frames] == list(range(0, 32, 4))
    instruments = {each.label for frame in frames for each in frame.detection}
    assert "hook" in instruments
    assert instruments.isdisjoint({"scissors", "clipper"})
    assert {tuple(each.mask["size"]) for each in frames[0].segmentation} == {(frames[0].height, frames[0].width)}


def test_black_bars_change_only_the_coordinates(picture, perceiver, tmp_path):
    tight = still(picture, tmp_path, perceiver)
    padded = still(np.pad(picture, ((0, 0), (200, 200), (0, 0))), tmp_path, perceiver)
    before, after = (next(each.box for each in frame.detection if each.label == "hook") for frame in (tight, padded))
    assert np.array(after[::2]) * padded.width - 200 == pytest.approx(np.array(before[::2]) * tight.width, abs=15)
    largest = [max(frame.segmentation, key=lambda each: each.area) for frame in (tight, padded)]
    assert largest[0].area == pytest.approx(largest[1].area, abs=0.03)
    assert not any(masks.decode(each.mask)[:, :200].any() for each in padded.segmentation)


def test_another_procedure_keeps_only_the_labels_that_hold_for_any(picture, perceiver, tmp_path):
    frame = still(picture, tmp_path, perceiver, procedure="Hysterectomy")
    assert (frame.phase, frame.triplet, frame.event, frame.detection) == (None, None, None, None)
    assert [each.label for each in frame.segmentation] == ["instrument"]


def test_a_cholecystectomy_is_recognised_and_a_hysterectomy_is_not(frames, picture, perceiver, data, tmp_path):
    assert frames[0].procedure == still(picture, tmp_path, perceiver).procedure == "cholecystectomy"
    other = frames_of(data / "videos" / "hysterectomy-smoke.avi", perceiver, fps=0.1)
    assert {(frame.procedure, frame.phase, frame.detection) for frame in other} == {(None, None, None)}
    assert {each.label for frame in other for each in frame.segmentation or []} == {"instrument"}


def test_a_pack_like_the_starter_borrows_its_recogniser(picture, perceiver, tmp_path):
    pack = shutil.copytree(STARTER, tmp_path / "pack", ignore=shutil.ignore_patterns(f"{RECOGNISER}.*"))
    without = load_manifest().model_copy(update={RECOGNISER: None})
    (pack / MANIFEST).write_text(without.model_dump_json())
    assert LocalPerceiver(pack).manifest.identity == without.identity
    assert LocalPerceiver(pack).perceive([picture], [RECOGNISER]) == perceiver.perceive([picture], [RECOGNISER])
    (pack / MANIFEST).write_text(without.model_copy(update={"procedure": "appendectomy"}).model_dump_json())
    assert LocalPerceiver(pack).manifest.recogniser is None


def test_what_is_not_surgery_is_unusable(perceiver):
    from sklearn.datasets import load_sample_images

    bars = np.array(
        [[(191, 191, 191), (191, 191, 0), (0, 191, 191), (0, 191, 0), (191, 0, 191), (191, 0, 0)]], np.uint8
    )
    page = np.full((480, 854, 3), 245, np.uint8)
    for line in range(30, 480, 28):
        cv2.putText(page, "Theatre 4: list for Tuesday morning", (20, line), cv2.FONT_HERSHEY_PLAIN, 1.6, (20, 20, 20))
    blanks = [np.full((480, 854, 3), colour, np.uint8) for colour in (0, 255, (150, 60, 50))]
    images = [*blanks, bars.repeat(480, axis=0).repeat(142, axis=1), page, *load_sample_images().images]
    outputs = perceiver.perceive(images, ["event"])
    assert [(bool(output.unusable), output.tasks) for output in outputs] == [(True, {})] * len(images)


def test_black_frames_have_no_findings_and_shift_no_times(picture, perceiver, tmp_path):
    path = write_video(tmp_path / "gap.mp4", 3, 1, draw=lambda time: picture * np.uint8(time != 1))
    frames = frames_of(path, perceiver, tasks=["detection"])
    assert [(frame.time, frame.status) for frame in frames] == [(0, "ok"), (1, "unusable"), (2, "ok")]
    assert [frame.detection is None for frame in frames] == [False, True, False]


def test_a_frames_output_depends_on_no_other_frame_task_or_thread(picture, perceiver):
    [_, together] = perceiver.perceive([picture[::-1].copy(), picture], TASKS)
    with ThreadPoolExecutor(len(TASKS)) as pool:
        alone = pool.map(lambda task: perceiver.perceive([picture], [task])[0].tasks[task], TASKS)
    for task, output in zip(TASKS, alone, strict=True):
        assert output.scores == pytest.approx(together.tasks[task].scores, abs=0.02)


def test_a_processor_without_bf16_agrees(picture, perceiver, monkeypatch):
    [usual] = perceiver.perceive([picture], TASKS)
    monkeypatch.setattr("perception.network.backbone.has_fast_bf16", lambda device: False)
    monkeypatch.setattr("perception.network.model.has_fast_bf16", lambda device: False)
    [exact] = LocalPerceiver().perceive([picture], TASKS)
    for task in TASKS:
        assert exact.tasks[task].scores == pytest.approx(usual.tasks[task].scores, abs=0.05)


def test_an_unknown_task_or_device_is_explained(picture, perceiver):
    with pytest.raises(InputError, match="no task 'smoke'"):
        perceiver.perceive([picture], ["smoke"])
    with pytest.raises(InputError, match="device 'cuda:99'"):
        LocalPerceiver(device="cuda:99").perceive([picture], ["event"])


def test_the_command_prints_a_frame_per_line(picture, tmp_path):
    PIL.Image.fromarray(picture).save(path := tmp_path / "still.jpg")
    result = CliRunner().invoke(
        app, ["perceive", str(path), str(path), "--tasks", "Detection", "--min-score", "0.02", "--json"]
    )
    first, second = (Frame(**json.loads(line)) for line in result.stdout.splitlines())
    assert first == second
    assert first.segmentation is None
    assert {each.track is None for each in first.detection} == {True, False}
