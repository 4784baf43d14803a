"""An evaluation's figures, as `surgeye evaluate --json` prints them. Scores are percentages."""

from pydantic import BaseModel

from perception.manifest import Record


class Result(BaseModel):
    dataset: str
    task: str
    metric: str
    protocol: str
    value: float
    frames: int
    per_class: dict[str, float] = {}
    per_video: dict[str, float] = {}
    unscored: list[str] = []
    """Classes without a positive example here."""
    unknown: list[str] = []
    """Scored classes that the pack does not offer for this procedure. They count as missed."""
    contaminated: bool = False
    """Whether the pack was trained on any of the operations."""
    note: str = ""


class Reliability(BaseModel):
    task: str
    bins: list[tuple[float, float, int]]
    """For each tenth of the probabilities: their mean, how often the label was there, and how many there were."""
    risk: list[tuple[float, float]]
    """Stating the likeliest first: the share of what is there that is found, and of the statements that are false."""
    labels: dict[str, Record]
    """Here the shares are fractions, as in a manifest."""


class Evaluation(BaseModel):
    pack: str
    split: str
    results: list[Result]
    reliability: list[Reliability] = []
    overlap: dict[str, list[str]] = {}
    """By operation, the videos of the split that the pack was trained on."""
    overlap_included: bool = False

    @property
    def warning(self) -> str | None:
        if not self.overlap:
            return None
        named = "; ".join(f"{operation} (as {', '.join(videos)})" for operation, videos in self.overlap.items())
        outcome = "Scores marked * include them." if self.overlap_included else "They were left out."
        return f"The pack was trained on these {self.split} operations: {named}. {outcome}"
