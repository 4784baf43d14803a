"""Action triplets, named by any of their parts: "hook", "dissect", "grasper retracting the liver"."""

from collections.abc import Sequence

from perception.evidence import DETECTION, TRIPLET
from perception.vocabulary import phrases
from skills.lexicon import Lexicon, Term
from skills.phrasing import spoken
from skills.words import stem, words

INSTRUMENT, VERB, TARGET = range(3)


def parse_action(lexicon: Lexicon, said: Sequence[str]) -> dict[int, str] | None:
    """The parts that these phrases name, by their place in a triplet. None if a word is left over."""
    rest = [stem(lexicon.spelled(word)) for phrase in said for word in words(phrase)]
    parts: dict[int, str] = {}
    for stems, place, part in _spellings(lexicon):
        if place not in parts and all(word in rest for word in stems):
            parts[place] = part
            for word in stems:
                rest.remove(word)
    return None if rest or not parts else dict(sorted(parts.items()))


def action_term(lexicon: Lexicon, parts: dict[int, str]) -> Term:
    """The case's triplets that have all of these parts."""
    name = " ".join(spoken(parts[place]) for place in sorted(parts))
    triplets = lexicon.labels.get(TRIPLET, ())
    labels = [label for label in triplets if parts.items() <= dict(enumerate(label.split(","))).items()]
    return Term(name, TRIPLET, tuple(labels))


def as_action(lexicon: Lexicon, name: str) -> Term | None:
    """The action that a name such as `dissect` or "hook dissecting" describes."""
    parts = parse_action(lexicon, [name])
    return action_term(lexicon, parts) if parts and VERB in parts and TRIPLET in lexicon.labels else None


def _spellings(lexicon: Lexicon) -> list[tuple[tuple[str, ...], int, str]]:
    """Every way to say a part, the longest first."""
    triplets = [label.split(",") for label in lexicon.labels.get(TRIPLET, ())]
    known = {(place, part) for triplet in triplets for place, part in enumerate(triplet)}
    known |= {(VERB, verb) for verb in phrases("verbs")}
    known |= {(INSTRUMENT, label) for label in lexicon.labels.get(DETECTION, ()) if (TARGET, label) not in known}
    if not triplets:  # Enough to tell "retract the gallbladder" from the phase, and to say that there are no actions.
        known |= {(TARGET, part) for part in ("gallbladder", "liver", "cystic_duct", "cystic_artery")}
    others = phrases("synonyms") | phrases("verbs")
    found = [
        (tuple(map(stem, words(spelling))), place, part)
        for place, part in known
        for spelling in [part, *others.get(part, [])]
    ]
    return sorted(found, key=lambda entry: (-len(entry[0]), entry[1] != VERB, entry))
