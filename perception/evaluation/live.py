"""A pass over a recording as a live feed of it would have been read."""

from typing import Self

from perception.evaluation.passes import VideoPass
from perception.evidence import Finding
from perception.stage import TimedOutput
from perception.temporal.causal import interpret_causally


class LivePass(VideoPass):
    """The same per-frame outputs, through the causal stage."""

    @classmethod
    def of(cls, video: VideoPass) -> Self:
        return cls(video.manifest, video.samples, video.frames, video.outputs)

    def _interpret(self, task: str) -> list[Finding]:
        timed = zip(self._spans, self.outputs, strict=True)
        outputs = (TimedOutput(*span, output.tasks.get(task)) for span, output in timed)
        return interpret_causally(self.manifest, task, outputs).findings
