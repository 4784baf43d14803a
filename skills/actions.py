"""Action triplets, named by any of their parts: "hook", "dissect", "grasper retracting the liver"."""

from collections.abc import Sequence

from perception.evidence import DETECTION, TRIPLET
from perception.vocabulary import phrases
from skills.lexicon import Lexicon, Term
from skills.observation import UnavailableError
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
    return None if rest or not parts else parts


def action_term(lexicon: Lexicon, parts: dict[int, str]) -> Term:
    name = " ".join(spoken(parts[place]) for place in sorted(parts))
    if TRIPLET not in lexicon.labels:
        raise UnavailableError(f"The evidence has no actions, so I cannot tell about \u201c{name}\u201d.")
    labels = [label for label in lexicon.labels[TRIPLET] if parts.items() <= dict(enumerate(label.split(","))).items()]
    if not labels:
        raise UnavailableError(lexicon.lacking([name]))
    return Term(name, TRIPLET, tuple(labels))


def as_action(lexicon: Lexicon, said: Sequence[str]) -> Term | None:
    """The action that the phrases describe together, unless they read better as separate labels."""
    parts = parse_action(lexicon, said)
    if parts is None or VERB not in parts:
        return None
    matches = [lexicon.match(phrase) for phrase in said]
    named = all(match.is_known and not match.partial for match in matches)
    has_actions = TRIPLET in lexicon.labels
    if len(said) == 1:
        is_noun = said[0].lower().endswith("ion")  # "The dissection" is a phase, or a question about which one.
        is_label = (named or is_noun) and INSTRUMENT not in parts and bool(matches[0].terms)
        is_label |= named and matches[0].exact  # A "suction irrigation cannula" is not doing anything.
    else:
        has_noun = any(word.endswith("ion") for phrase in said for word in words(phrase))
        is_label = named and (has_noun or (not has_actions and all(match.exact for match in matches)))
    return None if is_label else action_term(lexicon, parts)


def _spellings(lexicon: Lexicon) -> list[tuple[tuple[str, ...], int, str]]:
    """Every way to say a part, the longest first."""
    triplets = [label.split(",") for label in lexicon.labels.get(TRIPLET, ())]
    known = {(place, part) for triplet in triplets for place, part in enumerate(triplet)}
    known |= {(VERB, verb) for verb in phrases("verbs")}
    known |= {(INSTRUMENT, label) for label in lexicon.labels.get(DETECTION, ()) if (TARGET, label) not in known}
    if not triplets:  # Enough to see that a question is about an action, and to say that there are none.
        known |= {(TARGET, part) for part in ("gallbladder", "liver", "cystic_duct", "cystic_artery")}
    others = phrases("synonyms") | phrases("verbs")
    found = [
        (tuple(map(stem, words(spelling))), place, part)
        for place, part in known
        for spelling in [part, *others.get(part, [])]
    ]
    return sorted(found, key=lambda entry: (-len(entry[0]), entry[1] != VERB, entry))
