"""A tie between a question's words and the shape of a plan."""

from dataclasses import dataclass

from agent.verify.cues import cue


@dataclass(frozen=True)
class Rule:
    plan: str
    cues: tuple[str, ...]
    """The question must have every one."""
    about: str

    def is_cued(self, text: str) -> bool:
        return all(cue(each).search(text) for each in self.cues)
