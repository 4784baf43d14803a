"""A made-up dataset in the plain layouts, and a recipe that trains all four decoders on it in seconds."""

import json

import numpy as np
import PIL.Image
import pytest

RECIPE = """
name = "toy"
licence = "CC0-1.0"
procedure = "appendectomy"
labels_from = ["toy"]
backbone = { model = "test_vit", size = [64, 64], branch_at = 4, weights = "WEIGHTS" }
gate = { data.toy = {}, patterns = 8 }

[pathways.detection]
task = "detection"
decoder = "boxes"
data.toy = { views = 2 }
width = 32
steps = 6
decoder_steps = 2
batch = 4
learning_rate = 3e-3
validations = 2

[pathways.segmentation]
task = "segmentation"
decoder = "masks"
any_procedure = ["instrument"]
data.toy = {}
width = 16
steps = 4
batch = 4
learning_rate = 3e-3
validations = 1

[pathways.phase]
task = "phase"
decoder = "phases"
data.toy = { views = 2 }
auxiliary = "detection"
start_from = "detection"
width = 32
steps = 4
batch = 4
learning_rate = 3e-3
patches = 0.5
validations = 1

[pathways.event]
task = "event"
decoder = "labels"
labels = ["clipping"]
data.toy = { views = 2 }
expect_from = ["detection"]
width = 32
steps = 4
batch = 4
learning_rate = 3e-3
validations = 1
"""


@pytest.fixture(scope="session")
def toy_data(tmp_path_factory):
    root, random = tmp_path_factory.mktemp("data"), np.random.default_rng(0)
    toy, images, boxes, rows = root / "toy", [], [], ["image,phase,event:clipping,event:smoke"]
    for video in ("a", "b", "c"):
        for second in range(12):
            image, mask = random.normal((150, 70, 60), 20, (60, 80, 3)), np.zeros((60, 80), np.uint8)
            name, clipping = f"{video}/{second}.png", second >= 6
            images.append({"id": len(images), "file_name": name, "width": 80, "height": 60})
            if clipping:
                left = int(random.integers(10, 45))
                image[15:45, left : left + 25], mask[15:45, left : left + 25] = 230, 1
                boxes.append({"image_id": images[-1]["id"], "category_id": 1, "bbox": [left, 15, 25, 30]})
            for folder, array in (("images", image.clip(0, 255).astype(np.uint8)), ("masks", mask)):
                (toy / folder / video).mkdir(parents=True, exist_ok=True)
                PIL.Image.fromarray(array).save(toy / folder / name)
            event = "" if video == "b" else int(clipping)
            rows.append(f"{name},{'late' if clipping else 'early'},{event},{second % 2}")
    coco = {"images": images, "annotations": boxes, "categories": [{"id": 1, "name": "clipper"}]}
    (toy / "boxes.json").write_text(json.dumps(coco))
    (toy / "frames.csv").write_text("\n".join(rows))
    (toy / "classes.txt").write_text("0 background\n1 instrument\n")
    (toy / "dataset.toml").write_text('procedure = "appendectomy"')
    (root / "splits.csv").write_text("source,video,split\ntoy,a,train\ntoy,b,train\ntoy,c,val\n")
    return root


@pytest.fixture(scope="session")
def toy_recipe(tmp_path_factory):
    from safetensors.torch import save_file

    from perception.manifest import BackboneSpec
    from perception.network.backbone import Backbone

    folder = tmp_path_factory.mktemp("recipe")
    backbone = Backbone(BackboneSpec(model="test_vit", weights=None, size=(64, 64), branch_at=4))
    save_file(backbone.vit.state_dict(), folder / "backbone.safetensors")
    (folder / "toy.toml").write_text(RECIPE.replace("WEIGHTS", (folder / "backbone.safetensors").as_posix()))
    return folder / "toy.toml"
