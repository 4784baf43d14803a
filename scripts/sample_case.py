"""Makes the bundled sample case from the starter pack's evidence: `python -m scripts.sample_case VIDEO`.

It keeps no pixel of the footage, and only coarse masks.
"""

import gzip
import sys
import tempfile
from dataclasses import replace

from pydantic import TypeAdapter

from memory_store.sample import SAMPLE_FILE, SampleCase
from perception import masks
from perception.evidence import Coverage, Evidence, Shape
from perception.spans import Spans
from surgeye.service import Service
from surgeye.settings import Settings

MASK_SIDE = 48


def coarse(shape: Shape) -> Shape:
    x1, y1, x2, y2 = (round(corner, 3) for corner in shape.box)
    mask = shape.mask and masks.resize(shape.mask, MASK_SIDE, MASK_SIDE)
    area = shape.area and round(shape.area, 4)
    return replace(shape, box=(x1, y1, x2, y2), score=round(shape.score, 3), mask=mask, area=area, margin=0.0)


def main(video: str) -> None:
    with tempfile.TemporaryDirectory() as home, Service(Settings(home=home)) as service:
        case = service.analyse(service.add_case(video).id)
        timeline = service.timeline(case.id)
        (source,) = timeline.sources
        lanes = [lane for task in timeline.labels for lane in timeline.lanes(task)]
        whole = Spans.of(0, case.duration)
        shapes = (
            shape
            for lane in lanes
            for unsure in (False, True)
            for shape in service.store.shapes(lane, whole, masks=True, unsure=unsure)
        )
        evidence = Evidence(
            source.labels,
            [Coverage(span.task, span.start, span.end, span.state) for span in timeline.coverage()],
            [replace(found, score=round(found.score, 3)) for lane in lanes for found in lane.verdicts[0].findings],
            [coarse(shape) for shape in shapes],
        )
    sample = SampleCase("Sample cholecystectomy", "cholecystectomy", case.duration, source.name, evidence)
    SAMPLE_FILE.write_bytes(gzip.compress(TypeAdapter(SampleCase).dump_json(sample, exclude_defaults=True), mtime=0))


if __name__ == "__main__":
    main(sys.argv[1])
