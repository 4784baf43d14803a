"""Pascal VOC: an XML file for each picture, as LabelImg, CVAT, Label Studio and Roboflow write it."""

import math
from pathlib import Path
from xml.etree.ElementTree import Element

from perception.datasets.label_files import entry, xml_numbers
from perception.datasets.plain.files import LabelFolder
from perception.datasets.plain.paths import folded, is_generic
from perception.datasets.plain.readers.drawings import Canvas, Drawing, finish, polygons, rectangle
from perception.datasets.plain.statements import Size, Still, stated_path


def read(folder: LabelFolder, files: list[tuple[Path, Element]]) -> list[Still]:
    canvases = []
    for path, root in files:
        with entry(path, "annotation"):
            name = stated_path(root.findtext("filename") or path.stem)
            if folded(path.stem) in folder.picture_names and folded(name.stem) != folded(path.stem):
                name = stated_path(path.stem)  # Both files were renamed after the labelling.
            hint = root.findtext("folder", "").strip()
            canvas = Canvas(Still(file=path, where="annotation", name=name, hint="" if is_generic(hint) else hint))
        for number, item in enumerate(root.iterfind("object"), 1):
            with entry(path, f"object {number}"):
                width, height = xml_numbers(root, "size/width", "size/height")
                canvas.still.size = width, height
                canvas.drawings.append(_drawing(folder, item, canvas.still.size))
        canvases.append(canvas)
    return finish(folder, canvases)


def _drawing(folder: LabelFolder, item: Element, size: Size) -> Drawing:
    label = folder.label(item.findtext("name", ""))
    attributes = {each.findtext("name"): each.findtext("value") for each in item.iterfind("attributes/attribute")}
    degrees = float(attributes.pop("rotation", None) or 0)
    folder.notes.add("Skipped the attributes {}.", *sorted(map(str, attributes.keys() - {"track_id", "keyframe"})))
    folder.notes.add("Skipped the parts {}.", *(part.findtext("name") for part in item.iterfind("part")))
    if points := [float(each.text or "") for each in item.iterfind("polygon//*") if each.tag[0] in "xy"]:
        return polygons(label, [points], size)
    if (turned := item.find("robndbox")) is not None:
        x, y, across, down, angle = xml_numbers(turned, "cx", "cy", "w", "h", "angle")
        return rectangle(label, (x - across / 2, y - down / 2, x + across / 2, y + down / 2), size, math.degrees(angle))
    corners = xml_numbers(item, *(f"bndbox/{corner}" for corner in ("xmin", "ymin", "xmax", "ymax")))
    return rectangle(label, corners, size, degrees)
