"""Finds the labels that a name in a query stands for, and never settles for the nearest one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from perception.evidence import DETECTION, EVENT, PHASE, SEGMENTATION, TRIPLET
from perception.vocabulary import phrases, spelled_out
from skills.phrasing import listed, names, spoken
from skills.words import respelled, stem, words

STEP = "step"
_AUTHORITY = (DETECTION, PHASE, STEP, EVENT, SEGMENTATION)
CVS, CRITICAL_VIEW = "cvs", "critical_view"
CRITERIA = ("two_structures", "hepatocystic_triangle_cleared", "cystic_plate_exposed")
_NOUNS = {DETECTION: "instrument", SEGMENTATION: "structure", TRIPLET: "action", CVS: "critical-view finding"}


def noun(task: str) -> str:
    """What one label of the task is called."""
    return _NOUNS.get(task, spoken(task))


@dataclass(frozen=True)
class Term:
    """Something to ask about. It is present wherever any of its labels is; with none, the case does not know it."""

    name: str
    task: str = ""
    labels: tuple[str, ...] = ()
    is_kind: bool = False
    """It stands for a whole task, as "instruments" does."""
    needs_all: bool = False
    """It is present only where all of its labels are, as the critical view is."""

    @property
    def parts(self) -> list["Term"]:
        return [Term(label, self.task, (label,)) for label in self.labels]


@dataclass(frozen=True)
class Match:
    terms: tuple[Term, ...] = ()
    exact: bool = False
    """The words were the very ones of a name, not just their stems."""
    partial: bool = False
    """The phrase is only a part of each term's name."""

    @property
    def is_kind(self) -> bool:
        return bool(self.terms and self.terms[0].is_kind)

    @property
    def is_known(self) -> bool:
        return bool(self.terms and self.terms[0].labels)


class _Entry:
    def __init__(self, term: Term, spellings: Sequence[str]) -> None:
        self.term = term
        self.words = [frozenset(words(spelling)) for spelling in spellings]
        self.stems = [frozenset(map(stem, spelling)) for spelling in self.words]
        self.all_stems = frozenset().union(*self.stems)

    def fit(self, said: frozenset[str], stems: frozenset[str]) -> int | None:
        """How closely the phrase names this, from 0, or None if it does not."""
        fits = (
            said == self.words[0],
            said in self.words,
            stems == self.stems[0],
            stems in self.stems,
            stems <= self.all_stems and any(len(name) > 1 and name <= stems for name in self.stems),
        )
        return fits.index(True) if any(fits) else None


class Lexicon:
    """A case's labels, and the concepts that the shared vocabulary has but the case lacks."""

    def __init__(self, labels: Mapping[str, Sequence[str]]) -> None:
        self.labels = labels
        self.tasks = sorted(labels, key=lambda task: _AUTHORITY.index(task) if task in _AUTHORITY else 99)
        """Where several tasks have a label of one name, the first of these is meant."""
        synonyms, kinds = phrases("synonyms"), phrases("kinds")
        terms = [Term(name, task, (name,)) for task in labels if task != TRIPLET for name in labels[task]]
        for group, members in phrases("groups").items():
            terms.append(Term(group, SEGMENTATION, tuple(m for m in members if m in labels.get(SEGMENTATION, ()))))
        if set(CRITERIA) <= set(labels.get(CVS, ())) and all(term.name != CRITICAL_VIEW for term in terms):
            terms.append(Term(CRITICAL_VIEW, CVS, CRITERIA, needs_all=True))
        parts = {part for triplet in labels.get(TRIPLET, ()) for part in triplet.split(",")}
        terms += map(Term, sorted({*synonyms, *parts, *phrases("verbs")} - {term.name for term in terms}))
        spellings = synonyms | phrases("verbs")
        self._entries = [_Entry(term, [term.name, *spellings.get(term.name, [])]) for term in terms]
        self._kinds = {
            frozenset(map(stem, words(name))): task
            for task in [*kinds, *labels]
            for name in [task, *kinds.get(task, [])]
        }
        self._words = {word for entry in self._entries for name in entry.words for word in name}
        self._words |= {word for task, others in kinds.items() for word in words(" ".join([task, *others]))}
        self._stems = set(map(stem, self._words)) | {part for kind in self._kinds for part in kind}

    def spelled(self, word: str) -> str:
        word = spelled_out(word)
        return word if stem(word) in self._stems else respelled(word, self._words)

    def kind(self, task: str) -> Term:
        # People say "step" and "phase" for whichever of the two a procedure is divided into.
        if task in (PHASE, STEP) and task not in self.labels:
            task = next((other for other in (PHASE, STEP) if other in self.labels), task)
        if task == TRIPLET and task not in self.labels and "action" in self.labels:
            task = "action"  # Some datasets label actions without triplets.
        labels = tuple(self.labels.get(task, ()))
        if task == SEGMENTATION:  # Anatomy is the masks that are not of instruments.
            tools = {"instrument", "grasper", "hook", *self.labels.get(DETECTION, ())}
            labels = tuple(label for label in labels if label not in tools)
        return Term(noun(task), task, labels, is_kind=True)

    def match(self, phrase: str, prefer: Sequence[str] = ()) -> Match:
        """What the phrase could name. Among equals, the tasks in `prefer` win."""
        said = [self.spelled(word) for word in words(phrase)]
        if task := self._kinds.get(frozenset(map(stem, said))):
            # A source without boxes may still have a mask that is called `instrument`.
            mask = task == DETECTION and task not in self.labels and "instrument" in self.labels.get(SEGMENTATION, ())
            return Match((Term("instrument", SEGMENTATION, ("instrument",)) if mask else self.kind(task),), exact=True)
        if not said:
            return Match()
        found = self._whole(said, self._entries, prefer)
        part = self._part(said, self._entries, enough=0.5)
        # "The dissection" is part of a phase's name, rather than the verb with the same stem.
        if found.is_known or found.exact or (found.terms and not (part.terms and said[-1].endswith("ion"))):
            return found
        # "The clipping phase" is a phase, even where there is an event of that name.
        for hint in (said[-1], said[0]):
            if task := self._kinds.get(frozenset([stem(hint)])):
                rest = [word for word in said if word != hint]
                tasks = (PHASE, STEP) if task in (PHASE, STEP) else (task,)
                entries = [entry for entry in self._entries if entry.term.task in tasks]
                found = self._whole(rest, entries, [task])
                own = [entry for entry in entries if entry.term.task == self.kind(task).task]
                return found if found.terms else self._part(rest, own, enough=0)
        return part

    def lacking(self, missing: Sequence[Term]) -> str:
        """Why nothing can be said about terms that have no labels here."""
        known = names(f"{noun(task)}s" for task in self.labels) or "nothing"
        return (
            f"The evidence has no {lacks(missing)}, so I can neither confirm it nor rule it out. "
            f"This case records a fixed list of {known}."
        )

    def _whole(self, said: Sequence[str], entries: Sequence[_Entry], prefer: Sequence[str]) -> Match:
        key = frozenset(said), frozenset(map(stem, said))
        order = [*prefer, *_AUTHORITY]
        ranked = [
            (
                (not term.labels, term.task not in prefer, fit, order.index(term.task) if term.task in order else 99),
                term,
            )
            for entry in entries
            if (fit := entry.fit(*key)) is not None and (term := entry.term)
        ]
        # A concept that the case lacks, named word for word, beats a label that only shares its stem.
        if any(rank[2] < 2 for rank, _ in ranked):
            ranked = [(rank, term) for rank, term in ranked if rank[2] < 2]
        best = min((rank for rank, _ in ranked), default=None)
        return Match(tuple(term for rank, term in ranked if rank == best), exact=best is not None and best[2] < 2)

    @staticmethod
    def _part(said: Sequence[str], entries: Sequence[_Entry], enough: float) -> Match:
        """Labels whose name holds the phrase. One counts as named if it is alone and `enough` of it was said."""
        stems = frozenset(map(stem, said))
        found = [entry for entry in entries if entry.term.labels and stems and stems <= entry.stems[0]]
        named = len(found) == 1 and len(stems) > enough * len(found[0].stems[0])
        return Match(tuple(entry.term for entry in found), partial=not named)


def lacks(missing: Sequence[Term]) -> str:
    """What follows "The evidence has no"."""
    kinds = [f"{term.name}s" for term in missing if term.is_kind]
    quoted = [f"\u201c{spoken(term.name)[:80]}\u201d" for term in missing if not term.is_kind]
    return listed([*kinds, f"label for {listed(quoted, 'or')}"] if quoted else kinds, "and no")


def lexicon_for(labels: Mapping[str, Sequence[str]]) -> Lexicon:
    return _cached(tuple((task, tuple(found)) for task, found in labels.items()))


@lru_cache(maxsize=32)
def _cached(labels: tuple[tuple[str, tuple[str, ...]], ...]) -> Lexicon:
    return Lexicon(dict(labels))
