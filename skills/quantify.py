"""Questions that one sighting does not settle: always, never, every, only, other and again."""

from dataclasses import replace
from typing import Literal

from skills.actions import as_action
from skills.caveats import require_coverage
from skills.inventory import take_inventory
from skills.lexicon import Term
from skills.measure import measured
from skills.observation import MAX_CITATIONS, Observation, UnavailableError, UnclearError
from skills.phrasing import listed, names, sentence, when
from skills.query import Scope, resolve, scoped
from skills.selection import Selection, title
from skills.skill import Gives, Labels, skill
from skills.view import CaseView

Quantifier = Literal["always", "recurs", "every", "never", "only", "any_other", "others"]


@skill(Gives.YES_NO, others=Gives.LABELS)
def quantify(view: CaseView, what: Quantifier, of: Labels, scope: Scope) -> Observation:
    """Tell whether labels are `always` present, whether one `recurs`, whether `every` one of them (or of a kind)
    appears or they `never` do, and whether they are the `only` ones of their kind or there is `any_other`; or list
    the `others`.
    """
    base = scoped(view, scope)
    if not base.present:
        require_coverage(base)
        raise UnavailableError(f"The recording has no time{base.where} to look at.")
    if what in ("always", "recurs"):
        found = base.having(resolve(view, of))
        return _always(found) if what == "always" else _recurs(found)
    if what == "never" and (action := as_action(view.lexicon, of)):
        return _never(base, [action])
    terms = [term for phrase in of for term in resolve(view, [phrase])]
    terms = [term for term in terms if not term.is_kind] or terms  # "The only instrument" names the kind as well.
    if not terms:
        raise UnclearError("What should I look for?")
    if what == "every":
        return _every(base, terms)
    return _never(base, terms) if what == "never" else _others(what, base, terms)


def _always(found: Selection) -> Observation:
    if found.is_moment:
        return measured("exists", found)
    result = measured("share", found)
    if not found.absent:
        require_coverage(found)
    gaps = f" It was absent {when(found.absent)}." if found.absent and found.present else ""
    return replace(result, text=result.text + gaps).as_verdict(not found.absent)


def _recurs(found: Selection) -> Observation:
    result = measured("episodes", found)
    # A span that nobody saw between two sightings is no sign of a break.
    holds = bool(found.present and found.absent.within(found.present.start, found.present.end))
    unbroken = " No break between them was seen." if len(found.present) > 1 and not holds else ""
    return replace(result, text=result.text + unbroken).as_verdict(holds)


def _every(base: Selection, terms: list[Term]) -> Observation:
    if terms[0].is_kind:
        terms = [Term(label, terms[0].task, (label,)) for label in terms[0].labels]
    results = {title(term): measured("exists", base.having([term])) for term in terms}
    missing = [name for name, result in results.items() if not result.value]
    text = (
        f"No, never seen{base.where}: {listed(missing)}."
        if missing
        else f"Yes, each was seen{base.where}: {listed(list(results))}."
    )
    citations = [citation for result in results.values() for citation in result.citations[:1]]
    caveats = dict.fromkeys(caveat for result in results.values() for caveat in result.caveats)
    return Observation(text, not missing, citations=citations[:MAX_CITATIONS], caveats=list(caveats)[:4])


def _never(base: Selection, terms: list[Term]) -> Observation:
    if terms[0].is_kind:  # "Was any phase skipped?"
        every = _every(base, terms)
        return replace(every, text=_without_verdict(every)).as_verdict(not every.value)
    results = [measured("exists", base.having([term])) for term in terms]
    seen = next((result for result in results if result.value), None)
    text = " ".join(map(_without_verdict, [seen] if seen else results))
    return replace(seen or results[0], text=text).as_verdict(not seen)


def _others(what: Quantifier, base: Selection, terms: list[Term]) -> Observation:
    if terms[0].is_kind or len({term.task for term in terms}) > 1:
        raise UnclearError("Which one, or which few of one kind, do you mean?")
    inventory = take_inventory(base, base.view.lexicon.kind(terms[0].task))
    others = [label for label in inventory.found if not any(label in term.labels for term in terms)]
    if not others:
        require_coverage(inventory.selection)
    if what == "only":
        text = f"{inventory.kind.name}s seen{inventory.where}: {names(inventory.found) or 'none'}"
        alone = bool(inventory.found) and not others
        return inventory.observation(text, alone).as_verdict(alone)
    besides = listed([title(term) for term in terms])
    text = f"{inventory.kind.name}s other than {besides}{inventory.where}: {names(others) or 'none'}"
    result = inventory.observation(text, others, cite=others)
    return result if what == "others" else result.as_verdict(bool(others))


@skill(Gives.YES_NO)
def same(view: CaseView, of: Labels) -> Observation:
    """Tell whether a label is the one that an earlier result names, such as a `rank`: ['hook', '$1']."""
    results = [result for phrase in of if (result := view.result(phrase))]
    named = [phrase for phrase in of if not view.result(phrase)]
    if len(results) != 1 or len(named) != 1 or not isinstance(results[0].value, str | list):
        raise UnclearError("Which label should I check, and against what?")
    labels = [results[0].value] if isinstance(results[0].value, str) else results[0].value
    # "Clipping" is the phase beside a phase, and the event beside an event.
    tasks = [task for task, known in view.lexicon.labels.items() if set(labels) & set(known)]
    (term,) = resolve(view, named, tasks)
    return results[0].as_verdict(bool(set(labels) & set(term.labels)))


def _without_verdict(result: Observation) -> str:
    return sentence(result.text.partition(", ")[2].rstrip("."))
