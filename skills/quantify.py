"""Questions that one sighting does not settle: always, every, only and again."""

from dataclasses import replace
from typing import Literal

from skills.caveats import require_coverage
from skills.inventory import take_inventory
from skills.lexicon import Term
from skills.measure import measured
from skills.observation import MAX_CITATIONS, Observation, UnavailableError, UnclearError
from skills.phrasing import listed, names, when
from skills.query import Scope, resolve, scoped
from skills.selection import Selection, title
from skills.skill import Gives, Labels, skill
from skills.view import CaseView


@skill(Gives.YES_NO)
def quantify(
    view: CaseView, what: Literal["always", "every", "only", "recurs"], of: Labels, scope: Scope
) -> Observation:
    """Tell whether labels are `always` present, whether `every` one of them (or of a kind) appears at some time,
    whether they are the `only` ones of their kind, or whether a label `recurs` after its first episode.
    """
    base = scoped(view, scope)
    if not base.present:
        require_coverage(base)
        raise UnavailableError(f"The recording has no time{base.where} to look at.")
    if what in ("always", "recurs"):
        found = base.having(resolve(view, of))
        return _always(found) if what == "always" else _recurs(found)
    terms = [term for phrase in of for term in resolve(view, [phrase])]
    terms = [term for term in terms if not term.is_kind] or terms  # "The only instrument" names the kind as well.
    return _every(base, terms) if what == "every" else _only(base, terms)


def _always(found: Selection) -> Observation:
    result = measured("exists" if found.is_moment else "share", found)
    if found.is_moment:
        return result
    if not found.absent:
        require_coverage(found)
    gaps = f" It was absent {when(found.absent)}." if found.absent and found.present else ""
    return _verdict(not found.absent, replace(result, text=result.text + gaps))


def _recurs(found: Selection) -> Observation:
    result = measured("episodes", found)
    # A span that nobody saw between two sightings is no sign of a break.
    holds = bool(found.present and found.absent.within(found.present.start, found.present.end))
    unbroken = " No break between them was seen." if len(found.present) > 1 and not holds else ""
    return _verdict(holds, replace(result, text=result.text + unbroken))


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


def _only(base: Selection, terms: list[Term]) -> Observation:
    if terms[0].is_kind or len({term.task for term in terms}) > 1:
        raise UnclearError("Which one, or which few of one kind, do you mean?")
    inventory = take_inventory(base, base.view.lexicon.kind(terms[0].task))
    holds = bool(inventory.found) and set(inventory.found) <= {label for term in terms for label in term.labels}
    if holds:
        require_coverage(inventory.selection)
    text = f"{inventory.kind.name}s seen{inventory.where}: {names(inventory.found) or 'none'}"
    return _verdict(holds, inventory.observation(text, holds))


def _verdict(holds: bool, result: Observation) -> Observation:
    return replace(result, text=f"{'Yes' if holds else 'No'}. {result.text}", value=holds, unit=None)
