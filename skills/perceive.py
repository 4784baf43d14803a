"""The five perception skills: what each task sees at a moment, in a window or beside other labels."""

from dataclasses import replace
from typing import Literal

from perception.evidence import DETECTION, EVENT, SEGMENTATION, TRIPLET
from skills.actions import INSTRUMENT, TARGET, VERB, action_term, parse_action
from skills.inventory import never_seen, take_inventory
from skills.lexicon import Term
from skills.observation import Observation, UnavailableError
from skills.phrasing import length, listed, names, spoken
from skills.query import EITHER, Query, among, resolve, scoped, select
from skills.skill import Gives, skill
from skills.view import CaseView


@skill(Gives.LABELS)
def instruments(view: CaseView, query: Query) -> Observation:
    """List the instruments that are in view."""
    parts = parse_action(view.lexicon, query.of) or {}
    acts = not query.of[0].endswith("ion") if VERB in parts else parts and not view.lexicon.match(query.of[0]).is_known
    if TRIPLET in view.lexicon.labels and acts and INSTRUMENT not in parts:
        return _actions(view, "tools_that", query)  # The instrument that clips is not every one in view meanwhile.
    return _listing(view, query, view.lexicon.kind(DETECTION))


@skill(Gives.LABELS)
def anatomy(view: CaseView, query: Query) -> Observation:
    """List the anatomical structures that are in view."""
    return _listing(view, query, anatomy_kind(view))


def anatomy_kind(view: CaseView) -> Term:
    """The masks that are not of instruments."""
    masks = view.lexicon.kind(SEGMENTATION)
    tools = {"instrument", *view.lexicon.kind(DETECTION).labels, "grasper", "hook"}
    return replace(masks, labels=tuple(label for label in masks.labels if label not in tools))


@skill(Gives.LABELS)
def events(view: CaseView, query: Query) -> Observation:
    """List the key events that occur."""
    return _listing(view, query, view.lexicon.kind(EVENT))


@skill(Gives.LABEL)
def stage(view: CaseView, what: Literal["phase", "step"], query: Query) -> Observation:
    """Name the `phase` or `step` at a moment (now, by default), or the one in which most of a selection falls."""
    query, kind = among(view, query, view.lexicon.kind(what))
    if not query.model_dump(exclude_defaults=True):
        query = Query(at="now")
    base = scoped(view, query, moment=True).having(resolve(view, query.of))
    inventory = take_inventory(base, kind)
    if not inventory.found:
        raise UnavailableError(f"The evidence shows no {kind.name}{inventory.where}.")
    main, *others = sorted(inventory.found, key=lambda label: -inventory.found[label].duration)
    text = f"the {kind.name}{inventory.where} was {'mostly ' * bool(others)}{spoken(main)}"
    if others:
        text += f" ({length(inventory.found[main].duration)}), and also {names(others)}"
    return inventory.observation(text, main)


@skill(Gives.LABELS)
def actions(view: CaseView, what: Literal["actions", "verbs", "targets", "tools_that"], query: Query) -> Observation:
    """List what instruments do: whole `actions`, or only their `verbs`, `targets` or the `tools_that` do them.
    `of` narrows them by any part, such as ['hook'] or ['clip', 'cystic_duct'].
    """
    if what == "tools_that" and not query.of:
        return _listing(view, query, view.lexicon.kind(DETECTION))
    return _actions(view, what, query)


def _actions(view: CaseView, what: str, query: Query) -> Observation:
    kind = view.lexicon.kind(TRIPLET)
    if not kind.labels and "action" in view.lexicon.labels:  # Some datasets label actions without triplets.
        return _listing(view, query, view.lexicon.kind("action"))
    # The alternatives in "grasping or retracting?" are answered by the list itself.
    said = [phrase for phrase in query.of if not view.lexicon.match(phrase).is_kind and not EITHER.search(phrase)]
    if parts := parse_action(view.lexicon, said):
        kind = replace(kind, labels=action_term(view.lexicon, parts).labels)
    query = query.model_copy(update={"of": [] if parts else said})
    inventory = take_inventory(select(view, query), kind)
    triplets = sorted(inventory.found, key=lambda label: -inventory.found[label].duration)
    value = triplets
    if what != "actions":
        place = {"tools_that": INSTRUMENT, "verbs": VERB, "targets": TARGET}[what]
        value = [part for part in dict.fromkeys(t.split(",")[place] for t in triplets) if not part.startswith("null_")]
    about = f" involving {names(parts.values())}" if parts else ""
    shown = listed([f"\u201c{spoken(triplet)}\u201d" for triplet in triplets], limit=6) or "none"
    lead = f"the {what.removesuffix('_that')} were {names(value)}, in these " if value and what != "actions" else ""
    return inventory.observation(f"{lead}actions{about}{inventory.where}: {shown}", value)


def _listing(view: CaseView, query: Query, kind: Term) -> Observation:
    query, kind = among(view, query, kind)
    if never := never_seen(view, query, kind):
        return never
    inventory = take_inventory(select(view, query), kind)
    labels = list(inventory.found)
    text = f"{kind.name}s{inventory.where}: {names(labels)}" if labels else f"no {kind.name} was seen{inventory.where}"
    return inventory.observation(text, labels)
