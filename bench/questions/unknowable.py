"""Questions that the evidence cannot answer, where the only right reply is to say so."""

from collections.abc import Iterator, Sequence
from random import Random

from bench.questions.fact import Fact, is_askable
from bench.questions.question import Scene
from bench.questions.scenes import Video

_UNLABELLED = ("gauze", "drain", "gallstone", "vessel_loop", "ruler", "hernia_mesh", "spleen", "ultrasound_probe")
_PER_VIDEO = 8


def unknowable_facts(video: Video, moments: Sequence[Scene], random: Random) -> Iterator[Fact]:
    labels = {label for sample in video.samples[:1] for flags in sample.labels.values() for label in flags}
    labels |= {label for sample in video.samples[:1] if sample.mask for label in sample.mask.classes}
    missing = [thing for thing in _UNLABELLED if not any(thing.split("_")[-1] in label for label in labels)]
    proof = {"reason": "The dataset has no such label."}
    for scene in moments[:_PER_VIDEO]:
        yield Fact("off_camera", scene, None, {"reason": "No endoscopic picture shows this."})
        for thing in random.sample(missing, min(2, len(missing))):
            yield Fact(random.choice(("unlabelled", "unlabelled_area")), scene, None, proof, {"label": thing})
    if moments and moments[0].frame is None:
        for thing in random.sample(missing, min(4, len(missing))):
            yield Fact("unlabelled_duration", video.scene, None, proof, {"label": thing})
        tools = sorted(filter(is_askable, video.samples[0].labels.get("detection", ())))
        for tool in random.sample(tools, min(4, len(tools))):
            about = {"label": tool, "minute": str(video.duration // 60 + random.randint(10, 60))}
            yield Fact("after_the_end", video.scene, None, {"reason": f"It ends at {video.duration} s."}, about)
