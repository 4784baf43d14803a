"""A signal as the subject and state of a sentence, and how these combine under `&`, `|` and `~`."""

import re
from dataclasses import dataclass, replace

from skills.phrasing import listed

IN_VIEW, UNDER_WAY = "in view", "under way"

_PLURAL = re.compile(r"-?\d+ or more .*|the (\w+ )?(scissors|forceps)")


@dataclass(frozen=True)
class Clause:
    """Such as "the hook was in view". Its properties are the other forms that a sentence may need."""

    subject: str
    state: str
    names: tuple[str, ...] = ()
    """The things that it is about, if it says no more than that one of them is present."""
    nobody: str | None = None
    """The subject of its denial, if that differs: "some instrument" is denied by "no instrument"."""
    took: str | None = None
    """The verb for its length, if it is one period that starts, lasts and ends."""
    is_time: bool = False
    """It is time that other things happen in, as a phase is."""
    setting: str | None = None
    is_plural: bool = False

    @classmethod
    def of(cls, name: str, state: str) -> "Clause":
        return cls(name, state, (name,), is_plural=bool(_PLURAL.fullmatch(name)))

    @classmethod
    def of_period(cls, name: str, took: str = "lasted", setting: str | None = None) -> "Clause":
        return cls(name, UNDER_WAY, (name,), took=took, is_time=True, setting=setting)

    @classmethod
    def of_any(cls, noun: str, state: str, *, is_time: bool) -> "Clause":
        return cls(f"some {noun}", state, (f"any {noun}",), f"no {noun}", is_time=is_time)

    def __str__(self) -> str:
        return f"{self.was} {self.state}"

    @property
    def was(self) -> str:
        return f"{self.subject} {'were' if self.is_plural else 'was'}"

    def denial(self, *, at_moment: bool) -> str:
        if self.nobody:
            return f"{self.nobody} was {'' if at_moment else 'ever '}{self.state}"
        if self.took and not at_moment:
            return f"{self.subject} never occurred"
        return f"{self.was} {'not' if at_moment else 'never'} {self.state}"

    @property
    def name(self) -> str:
        return listed(self.names, "or") or f"the time in which {self}"

    @property
    def during(self) -> str:
        return self.setting or (f"during {self.name}" if self.is_time and self.names else f"while {self}")

    @property
    def whole(self) -> str:
        return self.name if self.took else f"the time that {self}"

    @property
    def time(self) -> str:
        return f"the length of {self.name}" if self.took else f"the time for which {self}"

    @property
    def start(self) -> str:
        return self._edge("start", "first")

    @property
    def end(self) -> str:
        return self._edge("end", "last")

    def having(self, state: str) -> "Clause":
        """The same subject in a narrower state."""
        return Clause(self.subject, state, nobody=self.nobody, is_plural=self.is_plural)

    def __and__(self, other: "Clause") -> "Clause":
        if self.is_time and not other.is_time:
            return other & self
        if self.state == other.state == IN_VIEW and len(self.names) == len(other.names) == 1:
            return Clause(f"{self.subject} and {other.subject}", "in view together", is_plural=True)
        both = self.having(f"{self.state} {other.during}")
        return replace(both, is_time=True, setting=f"{self.during} and {other.during}") if self.is_time else both

    def __or__(self, other: "Clause") -> "Clause":
        if self.state != other.state or not (self.names and other.names):
            return _condition(f"{self}, or {other}")
        names = self.names + other.names
        nobody = f"neither {names[0]} nor {names[1]}" if len(names) == 2 else f"none of {listed(names)}"
        is_time = self.is_time and other.is_time
        return Clause(f"at least one of {listed(names)}", self.state, names, nobody, is_time=is_time)

    def __invert__(self) -> "Clause":
        if not self.names:
            return replace(_condition(str(self)), state="unmet")
        if self.is_time:
            return Clause("the operation", f"outside {self.name}", is_time=True, setting=f"outside {self.name}")
        if self.nobody:
            return Clause(
                "the picture", f"free of {listed(self.names)}", setting=f"while {self.nobody} was {self.state}"
            )
        return self.having("out of view" if self.state == IN_VIEW else f"not {self.state}")

    def _edge(self, edge: str, which: str) -> str:
        if self.took:
            return f"the {edge} of {self.name}"
        if self.names and self.state == IN_VIEW:
            return f"the {which} sighting of {self.name}"
        return f"the {which} moment at which {self}"


def _condition(text: str) -> Clause:
    """Brackets keep the meaning exact where English has no short way to say it."""
    return Clause(f"the condition ({text})", "met")
