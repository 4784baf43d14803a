"""A small labelled dataset, and questions written by hand."""

import json

from tests.stand_ins import scene
from tests.videos import write_video

EPISODES = [
    ("phase", "preparation", 0, 200),
    ("phase", "clipping_cutting", 200, 450),
    ("phase", "gallbladder_packaging", 450, 600),
    ("detection", "grasper", 50, 120),
    ("detection", "grasper", 300, 400),
    ("detection", "hook", 100, 260),
    ("event", "bleeding", 230, 280),
]


def made_up_data(folder):
    """Three alike operations of 600 s. Only `monday` has footage, and in that the hook cannot be made out."""
    (folder / "clinic").mkdir()
    (folder / "videos").mkdir()
    rows = [",".join(map(str, (day, *row))) for day in ("sunday", "monday", "tuesday") for row in EPISODES]
    (folder / "clinic" / "labels.csv").write_text("\n".join(["video,task,label,start,end", *rows]))
    splits = "source,video,split\nclinic,sunday,train\nclinic,monday,test\nclinic,tuesday,test\n"
    (folder / "splits.csv").write_text(splits)
    draw = scene(grasper=[(50, 120), (300, 400)], bleeding=[(230, 280)], clipping_from=200)
    write_video(folder / "videos" / "monday-whole.mp4", times=[*range(0, 600, 10), 599], draw=draw)
    write_video(folder / "videos" / "tuesday-excerpt.mp4", 2, 2, draw=draw)
    return folder


def question(id_, text="Is the hook there?", answer=True, **fields):
    scene = {"dataset": "clinic", "video": "monday", "footage": True, "media": "videos/monday-whole.mp4"}
    return {"id": str(id_), "dimension": "BER", "set": "main", **scene, "question": text, "answer": answer, **fields}


def write_questions(path, questions):
    path.write_text("".join(json.dumps(row) + "\n" for row in questions))
    return path
