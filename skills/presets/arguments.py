"""The arguments that presets share, and their translation into parts of a query."""

import re
from collections.abc import Sequence
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from perception.evidence import PHASE, TRIPLET
from skills.actions import INSTRUMENT, VERB, parse_action
from skills.constants import kind, spelling
from skills.errors import QueryError
from skills.lexicon import STEP, Lexicon
from skills.presets.times import read_time
from skills.tree import quote

Text = Annotated[str, StringConstraints(max_length=200)]

EITHER = re.compile(r"(?:,? or|,) (?:the |an? )?", re.IGNORECASE)
_CURRENT = re.compile(r"(?:the )?(?:current|present) (phase|stage|step)", re.IGNORECASE)


class Nothing(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Window(Nothing):
    during: Text | None = Field(None, description="Only while this label is present, or 'current phase'.")
    at: Text | None = Field(None, description="A moment or window: '12:30', 'last 2 minutes', '5:00 to 9:00'.")
    after: Text | None = Field(None, description="Only after this time, or after this label ends.")
    before: Text | None = Field(None, description="Only before this time, or before this label starts.")


class Selection(Window):
    of: list[Text] = Field([], max_length=8, description="Labels, or an action's parts, all present together.")
    without: Text | None = Field(None, description="Only while this label is absent.")


class Parts:
    """A selection as the text of a query's arguments."""

    def __init__(self, lexicon: Lexicon, given: Window, *, as_moment: bool = False) -> None:
        """With `as_moment`, "after 20 minutes" means "at 20:00"."""
        self._lexicon = lexicon
        given = given if isinstance(given, Selection) else Selection(**given.model_dump())
        periods = [self.label(given.during, (PHASE, STEP))] if given.during else []
        action = self.action(given.of)
        self.conditions: list[str] = [action] if action else [*map(self._either, given.of)]
        if len(self.conditions) + bool(given.without) > 1 and not periods:  # A phase is the others' setting.
            periods = [self.label(phrase) for phrase in given.of if not action and self.task(phrase) == PHASE][:1]
            self.conditions = [condition for condition in self.conditions if condition not in periods]
        if given.without:
            self.conditions.append(f"~{self._without(given.without, given.of)}")
        self.limits = {name: self._limit(text) for name in ("after", "before") if (text := getattr(given, name))}
        self.periods = periods
        if given.at:
            self._narrow(given.at, as_moment)

    @property
    def signal(self) -> str:
        return " & ".join(self.conditions)

    def scope(self, *, with_conditions: bool = False) -> list[str]:
        during = " & ".join([*self.periods, *(self.conditions if with_conditions else [])])
        return [f"{name}={text}" for name, text in ({"during": during} | self.limits).items() if text]

    def label(self, phrase: str, prefer: Sequence[str] = ()) -> str:
        if current := _CURRENT.fullmatch(phrase.strip()):
            return "identify(steps, at=now)" if current[1].lower() == "step" else "phase_at(now)"
        found = self._lexicon.match(phrase, prefer)
        if not found.is_known or found.partial or len(found.terms) > 1:
            return quote(phrase)
        return (
            kind(self._lexicon, found.terms[0].task).text if found.is_kind else spelling(self._lexicon, found.terms[0])
        )

    def task(self, phrase: str) -> str | None:
        """The task of the one label that a phrase names."""
        found = self._lexicon.match(phrase)
        return found.terms[0].task if found.is_known and not found.is_kind and not found.partial else None

    def action(self, said: Sequence[str]) -> str | None:
        """The action that the phrases describe together, unless they read better as separate labels."""
        parts = parse_action(self._lexicon, said)
        if parts is None or VERB not in parts:
            return None
        matches = [self._lexicon.match(phrase) for phrase in said]
        is_named = all(match.is_known and not match.partial for match in matches)
        has_noun = any(word.endswith("ion") for phrase in said for word in phrase.lower().split())
        if len(said) == 1:
            is_label = (
                bool(matches[0].terms) and (is_named or has_noun) and (INSTRUMENT not in parts or matches[0].exact)
            )
        else:
            is_label = is_named and (
                has_noun or (TRIPLET not in self._lexicon.labels and all(m.exact for m in matches))
            )
        return None if is_label else call("action", *map(quote, parts.values()))

    def _either(self, phrase: str) -> str:
        options = [self.label(option) for option in EITHER.split(phrase)]
        return f"({' | '.join(options)})" if len(options) > 1 else options[0]

    def _without(self, phrase: str, beside: Sequence[str]) -> str:
        """Beside a label of its own kind, "instrument" means any other."""
        found = self._lexicon.match(phrase)
        own = [self.label(other) for other in beside if found.is_kind and self.task(other) == found.terms[0].task]
        return call("others", *own) if own else self._either(phrase)

    def _limit(self, text: str) -> str:
        when = read_time(text)
        return (when and (when.moment or when.window)) or self.label(text, (PHASE, STEP))

    def _narrow(self, text: str, as_moment: bool) -> None:
        when = read_time(text, self.periods[0] if self.periods else "video")
        if when is None:
            raise QueryError(f"Which time is {text[:80]!r}? Try 12:30, 4m30s or 'the last two minutes'.")
        if when.episode and self.conditions:
            self.conditions = [call("episode", self.signal, str(when.episode), *self.scope())]
        elif when.episode and self.periods:
            self.periods = [call("episode", self.periods[0], str(when.episode))]
        elif when.moment and (as_moment or not when.window):
            self.limits["at"] = when.moment
        elif when.window:
            self.periods.append(when.window)
        else:
            raise QueryError(f"{text[:80]!r} needs a label in `of` or `during`.")


def call(name: str, *arguments: str) -> str:
    return f"{name}({', '.join(arguments)})"
