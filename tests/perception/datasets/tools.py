"""One small dataset, written as each annotation tool exports it."""

import json
from xml.sax.saxutils import quoteattr

import numpy as np

WIDTH, HEIGHT, FPS = 40, 20, 5
LIVER = [(20, 2), (38, 2), (20, 18)]
SCENES = {
    (video, frame): {"hook": (2 + frame + shift, 4, 12 + frame + shift, 10), "liver": LIVER} if frame < 2 else {}
    for video, shift in (("op1", 0), ("op2", 3))
    for frame in range(3)
}
"""A box and a polygon on each operation's first two frames, and nothing on its third."""
PICTURE = np.full((HEIGHT, WIDTH, 3), 120)


def coco(names, annotations, categories=("hook",), size=(WIDTH, HEIGHT), **fields):
    """`annotations` are those of each image."""
    return {
        "images": [
            {"id": n, "file_name": name, "width": size[0], "height": size[1], **fields} for n, name in enumerate(names)
        ],
        "categories": [{"id": n, "name": name} for n, name in enumerate(categories, 1)],
        "annotations": [{"image_id": n, "category_id": 1, **each} for n, own in enumerate(annotations) for each in own],
    }


def _coco_shapes(scene):
    if not scene:
        return []
    x1, y1, x2, y2 = scene["hook"]
    outline = {"category_id": 2, "bbox": [20, 2, 18, 16], "segmentation": [np.ravel(LIVER).tolist()]}
    return [{"bbox": [x1, y1, x2 - x1, y2 - y1], "segmentation": []}, outline]


def roboflow():
    files = {}
    for subset, frames in (("train", (0, 2)), ("valid", (1,))):
        keys = [key for key in SCENES if key[1] in frames]
        names = [f"{video}_{frame}_jpg.rf.{'9d1c' * 7}{frame}{video[-1]}77.jpg" for video, frame in keys]
        document = coco(names, [_coco_shapes(SCENES[key]) for key in keys], ("hook", "liver"))
        document["categories"] = [{"id": 0, "name": "tools", "supercategory": "none"}] + [
            each | {"supercategory": "tools"} for each in document["categories"]
        ]
        files |= {f"{subset}/_annotations.coco.json": document} | {f"{subset}/{name}": PICTURE for name in names}
    return files


def cvat_coco():
    files = {}
    for video in ("op1", "op2"):
        names = [f"frame_{frame:06d}.PNG" for frame in range(3)]
        shapes = [_coco_shapes(SCENES[video, frame]) for frame in range(3)]
        files[f"annotations/instances_{video}.json"] = coco(names, shapes, ("hook", "liver"))
        files |= {f"images/{video}/{name.lower()}": PICTURE for name in names}
    return files


def _attributes(**values):
    return " ".join(f"{name}={quoteattr(str(value))}" for name, value in values.items())


def _cvat_shape(label, shape, /, **more):
    if label == "hook":
        return f"<box {_attributes(**dict(zip(('xtl', 'ytl', 'xbr', 'ybr'), shape, strict=True)), **more)}/>"
    return f"<polygon {_attributes(points=';'.join(f'{x},{y}' for x, y in shape), **more)}/>"


def cvat_task(name, mode="interpolation", number=1, size=3, more=""):
    return (
        f"<task><id>{number}</id><name>{name}</name><size>{size}</size><mode>{mode}</mode><start_frame>0</start_frame>"
        f"<stop_frame>{size - 1}</stop_frame><original_size><width>{WIDTH}</width><height>{HEIGHT}</height>"
        f"</original_size>{more}</task>"
    )


def cvat_xml(meta, body):
    return f'<?xml version="1.0" encoding="utf-8"?>\n<annotations><meta>{meta}</meta>{body}</annotations>'


def cvat_images():
    files = {}
    for video in ("op1", "op2"):
        body = ""
        for frame in range(3):
            name = f"frame_{frame:06d}.png"
            shapes = "".join(_cvat_shape(label, shape, label=label) for label, shape in SCENES[video, frame].items())
            body += f"<image {_attributes(id=frame, name=name, width=WIDTH, height=HEIGHT)}>{shapes}</image>"
            files[f"task_{video}_export/images/{name}"] = PICTURE
        files[f"task_{video}_export/annotations.xml"] = cvat_xml(cvat_task(video, "annotation"), body)
    return files


def cvat_video():
    """A project, whose second task's frames are numbered on from the first's."""
    tasks, body, files = "", "", {}
    for number, video in enumerate(("op1", "op2")):
        tasks += cvat_task(f"Task {number}", number=number, more=f"<source>{video}.mp4</source><subset>Train</subset>")
        for label in ("hook", "liver"):
            shapes = [
                _cvat_shape(label, SCENES[video, min(frame, 1)][label], frame=3 * number + frame, outside=frame // 2)
                for frame in range(3)
            ]
            body += f"<track {_attributes(id=label, label=label, task_id=number)}>{''.join(shapes)}</track>"
        files |= {f"images/Train/frame_{3 * number + frame:06d}.png": PICTURE for frame in range(3)}
    return files | {"annotations.xml": cvat_xml(f"<project><tasks>{tasks}</tasks></project>", body)}


def yolo():
    files = {"data.yaml": "train: images/train\nnames:\n  0: hook\n  1: liver\n"}
    for (video, frame), scene in SCENES.items():
        lines, subset = "", "val" if frame == 1 else "train"
        if scene:
            x1, y1, x2, y2 = np.divide(scene["hook"], (WIDTH, HEIGHT) * 2)
            points = " ".join(map(str, np.divide(LIVER, (WIDTH, HEIGHT)).ravel()))
            lines = f"0 {(x1 + x2) / 2} {(y1 + y2) / 2} {x2 - x1} {y2 - y1}\r\n1 {points}\r\n"
        files |= {f"labels/{subset}/{video}_{frame}.txt": lines, f"images/{subset}/{video}_{frame}.jpg": PICTURE}
    return files


def voc():
    files = {}
    for (video, frame), scene in SCENES.items():
        objects = ""
        if scene:
            box = "".join(
                f"<{k}>{v}</{k}>" for k, v in zip(("xmin", "ymin", "xmax", "ymax"), scene["hook"], strict=True)
            )
            points = "".join(f"<x{n}>{x}</x{n}><y{n}>{y}</y{n}>" for n, (x, y) in enumerate(LIVER, 1))
            objects = f"<object><name>hook</name><bndbox>{box}</bndbox></object>"
            objects += f"<object><name>liver</name><polygon>{points}</polygon></object>"
        size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
        text = f"<annotation><folder>VOC</folder><filename>{frame}.jpg</filename>{size}{objects}</annotation>"
        files |= {f"Annotations/{video}/{frame}.xml": text, f"JPEGImages/{video}/{frame}.jpg": PICTURE}
    return files


def studio_result(kind, name="label", **value):
    size = {"original_width": WIDTH, "original_height": HEIGHT}
    return {"from_name": name, "to_name": "image", "type": kind, "value": value, **size}


def studio_task(address, *results):
    return {"id": 1, "data": {"image": address}, "annotations": [{"result": list(results), "was_cancelled": False}]}


def label_studio(minimal=False):
    tasks, files = [], {}
    for number, ((video, frame), scene) in enumerate(SCENES.items(), 1):
        results = []
        if scene:
            x1, y1, x2, y2 = (100 * np.divide(scene["hook"], (WIDTH, HEIGHT) * 2)).tolist()
            points = (100 * np.divide(LIVER, (WIDTH, HEIGHT))).tolist()
            results = [
                studio_result("rectanglelabels", x=x1, y=y1, width=x2 - x1, height=y2 - y1, rectanglelabels=["Hook"]),
                studio_result("polygonlabels", points=points, polygonlabels=["Liver"]),
            ]
        address = f"/data/upload/7/{number}f9c1a7b-{video}_{frame}.jpg"
        size = {"original_width": WIDTH, "original_height": HEIGHT}
        brief = {"image": address, "annotation_id": number, "label": [each["value"] | size for each in results]}
        tasks.append(brief if minimal else studio_task(address, *results))
        files[f"originals/{video}_{frame}.jpg"] = PICTURE
    return files | {"project-7-at-2026-01-31.json": json.dumps(tasks)}


EXPORTS = {
    "roboflow": roboflow,
    "cvat-coco": cvat_coco,
    "cvat-images": cvat_images,
    "cvat-video": cvat_video,
    "yolo": yolo,
    "voc": voc,
    "label-studio": label_studio,
    "label-studio-min": lambda: label_studio(minimal=True),
}
