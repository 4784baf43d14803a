"""How often a pack's recogniser accepts its own procedure, and refuses the others."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from perception.evaluation.passes import VideoPass
from perception.evaluation.results import Result
from perception.manifest import RecogniserSpec
from perception.procedure import Verdict
from perception.procedure_names import same_procedure
from perception.recognition import recognise_outputs
from perception.stage import FrameOutput

PROCEDURE = "procedure"
"""Named like a task, it asks for these figures."""
CLIP_SECONDS = 30.0

_Pieces = Callable[[VideoPass], list[Sequence[FrameOutput]]]


def recognition_results(
    spec: RecogniserSpec, dataset: str, passes: Sequence[VideoPass], contaminated: bool
) -> Iterator[Result]:
    if (procedure := passes[0].frames[0].procedure) is None:
        return
    is_own = same_procedure(procedure, spec.procedure)

    def share(verdicts: Sequence[Verdict]) -> float:
        return round(100 * sum((verdict == "recognised") == is_own for verdict in verdicts) / len(verdicts), 2)

    cuts: dict[str, _Pieces] = {"operations": lambda video: [video.outputs], "30 s clips": _clips, "stills": _stills}
    for noun, cut in cuts.items():
        by_video = {video.video: found for video in passes if (found := _verdicts(spec, cut(video)))}
        if verdicts := [verdict for each in by_video.values() for verdict in each]:
            counts = Counter(verdicts)
            yield Result(
                dataset=dataset,
                task=PROCEDURE,
                metric=f"{noun} {'recognised' if is_own else 'refused'}",
                protocol="each judged alone",
                value=share(verdicts),
                frames=sum(len(video.frames) for video in passes if video.video in by_video),
                per_video={video: share(each) for video, each in by_video.items()},
                contaminated=contaminated,
                note=f"{counts['recognised']} recognised, {counts['unsure']} unsure, {counts['other']} other",
            )


def misjudged(passes: Sequence[VideoPass]) -> list[tuple[VideoPass, int]]:
    """The frames that get the wrong verdict as stills."""
    spec, procedure = passes[0].manifest.recogniser, passes[0].frames[0].procedure
    assert spec and procedure
    return [
        (video, index)
        for video in passes
        for index, output in enumerate(video.outputs)
        for verdict in _verdicts(spec, [[output]])
        if (verdict == "recognised") != same_procedure(procedure, spec.procedure)
    ]


def _verdicts(spec: RecogniserSpec, pieces: Sequence[Sequence[FrameOutput]]) -> list[Verdict]:
    """A piece without a usable frame has no labels whatever its procedure, and is left out."""
    return [recognise_outputs(spec, piece).verdict for piece in pieces if any(not output.unusable for output in piece)]


def _clips(video: VideoPass) -> list[Sequence[FrameOutput]]:
    clips: dict[float, list[FrameOutput]] = defaultdict(list)
    for frame, output in zip(video.frames, video.outputs, strict=True) if video.step else ():
        clips[(frame.time or 0.0) // CLIP_SECONDS].append(output)
    return [*clips.values()]


def _stills(video: VideoPass) -> list[Sequence[FrameOutput]]:
    return [[output] for output in video.outputs]
