import io
import json
from zipfile import ZipFile

import numpy as np
import pytest
from pycocotools.coco import COCO

from perception import masks
from perception.datasets import open_dataset
from perception.errors import InputError
from perception.evidence import Coverage, Evidence, Finding, Label, Shape
from surgeye.exports import FORMATS
from tests.labelled import add_labelled

RING = np.zeros((120, 160), bool)
RING[20:100, 30:130], RING[40:60, 50:90], RING[110:, :3] = True, False, True
BOX = (0.25, 0.25, 0.5, 0.75)


@pytest.fixture
def case(service, operation):
    """A hook that has a box at 20 s, and a box and a mask with a hole at 21 s."""
    case = service.add_case(operation, "cholecystectomy")
    rle = masks.encode(RING)
    evidence = Evidence(
        {"detection": [Label("hook")], "segmentation": [Label("hook")]},
        [Coverage("detection", 20, 22), Coverage("segmentation", 21, 22)],
        [Finding("detection", "hook", 20, 22), Finding("segmentation", "hook", 21, 22)],
        [Shape("detection", "hook", time, time + 1, BOX) for time in (20, 21)]
        + [Shape("segmentation", "hook", 21, 22, masks.bounding_box(rle), mask=rle, area=0.4)],
    )
    service.store.sources.add(case.id, "import", "labels", evidence)
    return case


def export(service, case, format):
    FORMATS[format].write(service, case.id, file := io.BytesIO())
    return file


def hook_samples(folder, case):
    samples = [each for each in open_dataset("plain", folder).samples(case.id) if each.time in (20, 21)]
    assert [[box.box for box in each.boxes if box.label == "hook"] for each in samples] == [[BOX], [BOX]]
    assert samples[0].mask is None or "hook" not in samples[0].mask.classes
    assert ((samples[1].mask.load() == samples[1].mask.classes.index("hook")) == RING).all()
    return samples


def test_names_are_unique_every_annotation_is_a_mask_and_the_file_reads_back(service, case, tmp_path):
    (folder := tmp_path / "out").mkdir()
    (folder / "case.json").write_bytes(export(service, case, "coco").getvalue())
    coco = COCO(folder / "case.json")

    assert [category["name"] for category in coco.cats.values()] == ["hook"]
    assert [coco.annToMask(each).sum() for each in coco.anns.values()] == [each["area"] for each in coco.anns.values()]
    hook_samples(folder, case)


def test_pictures_and_polygons_survive_a_tool_that_keeps_only_names_and_shapes(service, case, tmp_path):
    ZipFile(export(service, case, "coco-pictures")).extractall(folder := tmp_path / "out")
    path = folder / "annotations" / "instances_default.json"
    document = json.loads(path.read_text())
    for image in document["images"]:
        del image["time"]
    path.write_text(json.dumps(document))

    assert all(isinstance(each["segmentation"], list) for each in document["annotations"])
    assert len(list((folder / "images" / "default").iterdir())) == len(document["images"])
    for sample in hook_samples(folder, case):
        [shown] = service.recording(case.id).pictures(1, sample.time, sample.time + 1)
        assert np.abs(sample.load_image().astype(int) - shown.image).mean() < 4


def test_pictures_need_footage(service):
    with pytest.raises(InputError, match="no footage"):
        export(service, add_labelled(service.store), "coco-pictures")
