"""Action triplets: which instrument does what to which target."""

from collections import defaultdict
from collections.abc import Callable

from perception.evidence import TRIPLET
from skills.actions import INSTRUMENT, TARGET, VERB, action_term, parse_action
from skills.errors import UnavailableError
from skills.lexicon import Term
from skills.operators.labels import identify, which
from skills.registry import Function, operator
from skills.scope import Scope
from skills.types import Label, Labels, Word
from skills.view import CaseView

_MATCHING = "actions{parts.involved}{scope}"


@operator("the action \u201c{parts.joined}\u201d", example="start(action(clip, cystic_duct))")
def action(view: CaseView, *parts: Word) -> Label:
    """What an instrument does, named by any of its instrument, verb and target."""
    lexicon, name = view.lexicon, " ".join(parts)
    actions = lexicon.kind(TRIPLET)
    found = lexicon.match(name, [actions.task])
    if found.is_known and not found.partial and found.terms[0].task == actions.task != TRIPLET:
        return Label(found.terms[:1], actions.name)
    parsed = parse_action(lexicon, parts) if parts else {}
    if not (term := Term(name) if parsed is None else action_term(lexicon, parsed)).labels:
        raise UnavailableError(lexicon.lacking([term if actions.labels else actions]))
    return Label((term,), actions.name)


@operator(
    f"the {_MATCHING}",
    says=f"{_MATCHING}: {{value}}",
    denies=f"there were no {_MATCHING}",
    example="actions_of(hook)",
)
def actions_of(*parts: Word, scope: Scope) -> Labels:
    """List the whole actions that have these parts."""
    return which(_grouped(scope.view, parts, "action", lambda label: label), scope)


def _asks_for(noun: str, example: str) -> Callable[[Function], Function]:
    return operator(f"the {noun}{{s}} in {_MATCHING}", denies=f"there was no {noun} in {_MATCHING}", example=example)


@_asks_for("instrument", "tool_of(clip, cystic_duct)")
def tool_of(*parts: Word, scope: Scope) -> Label:
    """The instrument that does something, or acts on a target."""
    return _part(parts, "instrument", INSTRUMENT, scope)


@_asks_for("verb", "verb_of(hook, at=now)")
def verb_of(*parts: Word, scope: Scope) -> Label:
    """What an instrument is doing."""
    return _part(parts, "verb", VERB, scope)


@_asks_for("target", "target_of(clipper, clip)")
def target_of(*parts: Word, scope: Scope) -> Label:
    """What an instrument is acting on."""
    return _part(parts, "target", TARGET, scope)


def _part(parts: tuple[Word, ...], noun: str, index: int, scope: Scope) -> Label:
    """The question takes the action for granted, so a model that found none has more likely missed it."""
    options = _grouped(scope.view, parts, noun, lambda label: label.split(",")[index])
    found = identify(options, scope)
    verdicts = (verdict for term in options.terms for lane in scope.view.lanes(term) for verdict in lane.verdicts)
    if not found.candidates and any(each.source.kind == "pack" and each.seen & scope.needed for each in verdicts):
        raise UnavailableError(f"The model found no such action there, so I cannot tell its {noun}.")
    return found


def _grouped(view: CaseView, parts: tuple[Word, ...], noun: str, key: Callable[[str], str]) -> Labels:
    (triplets,) = action(view, *parts).terms
    if triplets.task != TRIPLET or any(label.count(",") != TARGET for label in triplets.labels):
        raise UnavailableError("The evidence does not say which instrument does what to which target.")
    groups = defaultdict(list)
    for label in triplets.labels:
        groups[key(label)].append(label)
    terms = (Term(name, TRIPLET, tuple(labels)) for name, labels in groups.items() if not name.startswith("null_"))
    return Labels(tuple(terms), noun)
