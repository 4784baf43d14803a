import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest

from perception.datasets import IGNORE, DataFolder, open_dataset, read_case
from perception.errors import InputError
from tests.perception.datasets import tools
from tests.perception.datasets.tools import HEIGHT, WIDTH, coco, cvat_task, cvat_xml, studio_result, studio_task


def pixels(box, size=(WIDTH, HEIGHT)):
    return tuple(np.round(np.multiply(box.box, size * 2), 6))


def episodes(case):
    return [(each.task, each.label, each.start, each.end) for each in case.evidence.findings]


@pytest.mark.parametrize("tool", tools.EXPORTS)
def test_a_dataset_comes_back_from_each_tool_with_its_operations_times_and_shapes(tool, folder):
    root = folder(tools.EXPORTS[tool]() | {"dataset.toml": f"fps = {tools.FPS}"})
    rows, columns = np.mgrid[:HEIGHT, :WIDTH] + 0.5
    liver = (columns > 20) & (rows > 2) & ((columns - 20) / 18 + (rows - 2) / 16 < 1)

    dataset = open_dataset(None, root)
    samples = [sample for video in dataset.videos() for sample in dataset.samples(video)]

    assert [(each.video, each.time) for each in samples] == [
        (video, frame / tools.FPS) for video, frame in tools.SCENES
    ]
    assert len({sample.image for sample in samples} - {None}) == len(samples)
    for sample, scene in zip(samples, tools.SCENES.values(), strict=True):
        assert [(box.label, pixels(box)) for box in sample.boxes] == ([("hook", scene["hook"])] if scene else [])
        assert (sample.labels, sample.mask.classes) == ({"detection": {"hook": bool(scene)}}, ("background", "liver"))
        assert (sample.mask.load() != liver * bool(scene)).sum() <= 3


def test_a_label_with_boxes_and_outlines_is_detected_and_a_box_says_nothing_of_the_mask(folder):
    box, outline = {"bbox": [0, 0, 10, 10], "segmentation": []}, {"segmentation": [[20, 2, 38, 2, 20, 18]]}
    names = ["op1_0.jpg", "op1_1.jpg", "op1_2.jpg"]
    document = coco(names, [[box], [box, outline], [outline, {"bbox": [20, 2, 18, 16]}]], ["clip"])

    boxed, both, twice = open_dataset("coco", folder({"all.json": document})).samples("op1")

    assert (len(boxed.boxes), boxed.mask) == (1, None)
    assert [pixels(each) for each in both.boxes] == [(0, 0, 10, 10), (20, 2, 38, 18)]
    assert (both.mask.load()[5, 5], both.mask.load()[5, 22]) == (IGNORE, 1)
    assert (len(twice.boxes), IGNORE in twice.mask.load()) == (1, False)


def test_turned_boxes_become_their_bounds(folder):
    image = '<image id="0" name="op1_1.jpg" width="40" height="20">{}</image>'
    turned = studio_result("rectanglelabels", x=50, y=10, width=30, height=20, rotation=90, rectanglelabels=["hook"])
    files = {
        "a.json": coco(["op1_0.jpg"], [[{"bbox": [12, 6, 12, 4], "attributes": {"rotation": 90}}]]),
        "b.xml": cvat_xml("", image.format('<box label="hook" xtl="12" ytl="6" xbr="24" ybr="10" rotation="270"/>')),
        "c.json": [studio_task("op1_2.jpg", turned)],
    }

    samples = open_dataset("plain", folder(files)).samples("op1")

    assert [pixels(sample.boxes[0]) for sample in samples] == [(16, 2, 20, 14)] * 3


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
@pytest.mark.parametrize("upright", [True, False])
def test_labels_lie_on_a_rotated_picture_whichever_way_it_was_labelled(folder, tmp_path, orientation, upright):
    stored, exif = np.zeros((HEIGHT, WIDTH, 3), np.uint8), PIL.Image.Exif()
    stored[2:8, 4:16], exif[0x112] = 255, orientation
    PIL.Image.fromarray(stored).save(tmp_path / "op1_0.png", exif=exif)
    shown = (
        PIL.ImageOps.exif_transpose(PIL.Image.open(tmp_path / "op1_0.png")) if upright else PIL.Image.fromarray(stored)
    )
    x1, y1, x2, y2 = shown.getbbox()
    shape = {"bbox": [x1, y1, x2 - x1, y2 - y1], "segmentation": [[x1, y1, x2, y1, x2, y2, x1, y2]]}

    [sample] = open_dataset("coco", folder({"a.json": coco(["op1_0.png"], [[shape]], size=shown.size)})).samples("op1")

    image = sample.load_image()
    assert image.shape == (WIDTH, HEIGHT, 3)
    assert pixels(sample.boxes[0], (HEIGHT, WIDTH)) == PIL.Image.fromarray(image).getbbox()
    assert ((sample.mask.load() == 1) == (image[..., 0] > 0)).all()


def test_cvat_s_masks_ellipses_and_tags_are_read_and_its_lines_are_named(folder):
    shapes = (
        '<mask label="blood" rle="1, 3, 2" left="4" top="1" width="3" height="2"/>'
        '<ellipse label="liver" cx="20" cy="10" rx="8" ry="4"/><polyline label="thread" points="0,0;5,5"/>'
        '<tag label="Phase"><attribute name="name">Suturing</attribute></tag><tag label="Smoke"/>'
    )
    body = f'<image id="0" name="op1_0.jpg" width="40" height="20">{shapes}</image>'
    dataset = open_dataset("cvat", folder({"annotations.xml": cvat_xml(cvat_task("batch", "annotation"), body)}))

    [sample] = dataset.samples("op1")

    assert np.argwhere(sample.mask.load() == 1).tolist() == [[1, 5], [1, 6], [2, 4]]
    assert (sample.mask.load() == 2).sum() == pytest.approx(np.pi * 32, rel=0.05)
    assert sample.labels == {"event": {"smoke": True}, "phase": {"suturing": True}}
    assert "polyline of thread" in " ".join(dataset.notes)


def test_a_cvat_track_moves_between_keyframes_and_needs_a_rate(folder):
    box = '<box frame="{}" outside="{}" xtl="{}" ytl="0" xbr="30" ybr="10"/>'
    track = f'<track id="0" label="hook">{box.format(2, 0, 0)}{box.format(6, 1, 8)}</track>'
    root = folder({"annotations.xml": cvat_xml(cvat_task("op1", size=10), track)})

    case = read_case("cvat", root, fps=2)

    assert (episodes(case), case.duration) == ([("detection", "hook", 1, 3)], 5)
    assert [shape.box[0] * WIDTH for shape in case.evidence.shapes] == pytest.approx([0, 2, 4, 6])
    with pytest.raises(InputError, match=r"counts frames, and op1 has no footage.*fps"):
        read_case("cvat", root)


def test_frames_between_single_labelled_frames_of_a_video_stay_unknown(folder):
    box = '<box frame="{}" outside="{}" xtl="0" ytl="0" xbr="30" ybr="10"/>'
    tracks = "".join(f'<track label="hook">{box.format(n, 0)}{box.format(n + 1, 1)}</track>' for n in (0, 50))

    case = read_case("cvat", folder({"annotations.xml": cvat_xml(cvat_task("op1", size=99), tracks)}), fps=25)

    assert [(each.start, each.end) for each in case.evidence.coverage] == [(0, 1), (2, 3)]


def test_label_studio_s_video_counts_frames_from_1_at_its_own_rate(folder):
    keys = [{"frame": 25, "enabled": True, "x": 0}, {"frame": 48, "enabled": False, "x": 46}]
    sequence = [key | {"y": 0, "width": 10, "height": 10} for key in keys]
    results = [
        studio_result("videorectangle", framesCount=96, duration=4.0, sequence=sequence, labels=["Hook"]),
        studio_result("timelinelabels", "phase", ranges=[{"start": 1, "end": 48}], timelinelabels=["Access"]),
        studio_result("labels", "event", start=2.5, end=3.0, labels=["Smoke"]),
    ]

    case = read_case("label-studio", folder({"a.json": [studio_task("/data/upload/1/0b6f2a9c-op1.mp4", *results)]}))

    assert case.name == "op1"
    assert episodes(case) == [("phase", "access", 0, 2), ("detection", "hook", 1, 2), ("event", "smoke", 2.5, 3)]
    assert [shape.box[0] for shape in case.evidence.shapes[:2]] == pytest.approx([0, 0.02])


def test_label_studio_s_brushes_and_choices_are_read_and_unfinished_tasks_are_not(folder):
    runs = "".join(f"111{4 * count - 1:016b}{value:08b}" for count, value in ((45, 0), (5, 255), (750, 0)))
    bits = f"{4 * WIDTH * HEIGHT:032b}00111{0x237F:016b}{runs}".ljust(144, "0")
    brush = studio_result("brushlabels", rle=list(int(bits, 2).to_bytes(18)), brushlabels=["Blood"])
    choices = studio_result("choices", "phase", choices=["Access"]), studio_result("choices", "smoke", choices=["No"])
    tasks = [studio_task("/data/local-files/?d=op1%5C3.jpg", brush, *choices), studio_task("op1/4.jpg")]
    tasks[1]["annotations"][0]["was_cancelled"] = True
    dataset = open_dataset("plain", folder({"a.json": tasks}))

    [sample] = dataset.samples("op1")

    assert np.argwhere(sample.mask.load()).tolist() == [[1, column] for column in range(5, 10)]
    assert (sample.time, sample.labels) == (3, {"event": {"smoke": False}, "phase": {"access": True}})
    assert "nobody finished, with any predictions: 4.jpg" in " ".join(dataset.notes)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"op1_0.txt": "0 .5 .5 .1 .1\n7 .5 .5 .1 .1", "classes.txt": "hook"},
            "op1_0.txt, line 2: class 7 is not listed",
        ),
        ({"op1_0.txt": "0 20.0 10.0 8.0 4.0", "obj.names": "hook"}, "and not pixels"),
        ({"op1_0.txt": "0 .5 .5 .1 .1"}, "no data.yaml, obj.names or classes.txt"),
        ({"a.xml": "<annotation><object><name>hook</name></object></annotation>"}, "object 1: 'size/width' is missing"),
        ({"a.xml": "<annotations>"}, "a.xml, line 1: not valid XML"),
        ({"a.xml": cvat_xml(cvat_task("a", size=10**9), '<track label="a"/>')}, "limit of 3000000"),
    ],
)
def test_a_broken_export_is_refused_with_its_cause(folder, files, message):
    with pytest.raises(InputError, match=message):
        read_case("plain", folder(files))


def test_masks_of_0_and_255_show_their_one_class(folder):
    mask = np.zeros((8, 8))
    mask[:2, :3] = 255
    root = folder({"masks/op1/0.png": mask, "classes.txt": "1 hook"})
    assert [(each.label, round(each.area, 3)) for each in read_case("masks", root).evidence.shapes] == [("hook", 0.094)]

    folder({"classes.txt": "1 hook\n2 liver"})
    with pytest.raises(InputError, match="only 0 and 255"):
        read_case("masks", root)

    folder({"classes.txt": "1 hook", "masks/op1/1.png": mask > 0})
    assert [each.start for each in read_case("masks", root).evidence.shapes] == [1]


def test_pascal_voc_s_coloured_masks_are_read(folder):
    mask = np.zeros((4, 4, 3))
    mask[0], mask[1] = (128, 0, 0), (224, 224, 192)
    files = {
        "SegmentationClass/op1_0.png": mask,
        "labelmap.txt": "# label:color_rgb\nbackground:0,0,0::\nliver:128,0,0::",
    }
    root = folder(files | {"JPEGImages/op1_0.jpg": mask})

    [sample] = DataFolder(root).samples(root.name)

    assert (sample.mask.classes, sample.mask.load()[:, 0].tolist()) == (("background", "liver"), [1, IGNORE, 0, 0])


_EVENTS = [
    ("Access", "Phase", 0, 59.999),
    ("Smoke", "", 12.5, None),
    ("Hook", "", 20, 30),
    ("Closure", "Phase", 60, 90),
]


def _boris_rows(offset):
    marks = [(start, name, group, "POINT" if end is None else "START") for name, group, start, end in _EVENTS]
    marks += [(end, name, group, "STOP") for name, group, _, end in _EVENTS if end]
    return [(time + offset, *rest) for time, *rest in sorted(marks)]


_BORIS = {
    "events": "Observation id,Source,Time offset (s),Behavior,Behavioral category,Behavior type,Time,Media file name\n"
    + "".join(f"first,player #1:E:/op1.mp4,5,{b},{c},{s},{t:.3f},E:/op1.mp4\n" for t, b, c, s in _boris_rows(5)),
    "version 7": "Observation id\top1\n\nTime offset (s)\t0.0\n\nTime\tSubject\tBehavior\tBehavioral category\tStatus\n"
    + "".join(f"{t:.3f}\t\t{b}\t{c}\t{s}\n" for t, b, c, s in _boris_rows(0)),
    "aggregated": "Observation id,Start time,Behavior,Behavioral category,Behavior type,Start (s),Stop (s)\n"
    + "".join(f"op1,09:00,{b},{c},{'STATE' if e else 'POINT'},{s},{e or s}\n" for b, c, s, e in _EVENTS),
}


@pytest.mark.parametrize("layout", _BORIS)
@pytest.mark.parametrize("separator", ",;")
def test_each_of_boris_s_tables_gives_the_same_episodes(write, layout, separator):
    case = read_case("boris", write("export.csv", _BORIS[layout].replace(",", separator)))

    assert case.name == "op1"
    assert episodes(case) == [
        ("phase", "access", 0, 60),
        ("event", "smoke", 12, 13),
        ("detection", "hook", 20, 30),
        ("phase", "closure", 60, 90),
    ]


def test_a_boris_state_that_never_stops_is_refused(write):
    with pytest.raises(InputError, match="line 2: smoke starts and never stops"):
        read_case("plain", write("a.csv", "Time,Behavior,Status\n1,Smoke,START"))
