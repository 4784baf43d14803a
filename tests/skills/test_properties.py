"""Every operator against a count of seconds: exact without gaps, and never contradicted however gaps are filled."""

import re
from collections import Counter
from contextlib import suppress
from random import Random

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from skills.check import check
from skills.errors import NeverError, UnavailableError
from skills.evaluate import Evaluation
from skills.registry import operators
from skills.tree import Call
from skills.types import Names, Overview, Place, Quantity, Series, Signal, Standing, Truth
from skills.view import CaseView
from tests.cases import open_store
from tests.skills.random_queries import COUNTABLE, ESTIMATES, query_with
from tests.skills.twins import TWINS, Counting, Fractional, Ordered, OutOfRange, Undefined
from tests.skills.worlds import random_world

WORLDS = {False: 30, True: 70}
"""Without gaps and with them. Each gets a query for every signature."""
FILLINGS = 6
OTHER = random_world(Random(0), gaps=False)
CLOSE = 0.02


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = open_store(tmp_path_factory.mktemp("store"))
    OTHER.stored(store)
    yield store
    store.close()


def test_every_operator_has_a_twin():
    assert TWINS.keys() == operators().keys() - ESTIMATES


@pytest.mark.parametrize("gaps", WORLDS, ids=["without_gaps", "with_gaps"])
def test_operators_agree_with_a_count_of_seconds(store, gaps):
    compared = Counter()

    # A smaller seed is no simpler a world, so there is nothing to shrink.
    @settings(max_examples=WORLDS[gaps], phases=[Phase.generate])
    @given(st.integers(0, 2**32))
    def holds(seed):
        rng = Random(seed)
        world = random_world(rng, gaps=gaps)
        fillings = [world, *(world.filled(rng) for _ in range(FILLINGS * gaps))]
        case = world.stored(store)
        try:
            view = CaseView(case, world.at)
            for signature in COUNTABLE:
                query = query_with(rng, signature, rng.choice([0, 0, 1, 2]))
                compared.update(compare(view, query, fillings, exact=not gaps))
        finally:
            store.delete_case(case.case_id)

    holds()
    assert TWINS.keys() - compared.keys() == {"unavailable", "advice", "other_cases"}, (
        "some operators never gave a value"
    )


def compare(view, query, fillings, *, exact):
    """Holds each part of a query to each filling, and gives the operators whose values were compared."""
    evaluation, error = Evaluation(view, check(query, view.lexicon)), None
    try:
        evaluation.run()
    except UnavailableError as raised:
        error = raised
    for world in fillings:
        twin = Counting(world, OTHER)
        for node, value in evaluation.values.items():
            if isinstance(node, Call):
                with suppress(Fractional, *[] if exact else [OutOfRange]):
                    assert agrees(value, twin.value(node), exact), f"{node} in {query} gave {value} for {world}"
                    yield node.operator.name
        # What still goes on at "now" has no end yet, though a count of seconds finds one.
        is_early = world.at is not None and re.search("not yet known|No other analysed case", str(error))
        if isinstance(error, NeverError) or (exact and error and not is_early):
            with suppress(Undefined, Fractional):
                assert twin.value(evaluation.stopped_at) == {}, f"{query} gave {error!r} for {world}"


def agrees(value, true, exact):
    match value:
        case Truth():
            return value.value == true or (value.value is None and not exact)
        case Quantity():
            is_exact = value.high - value.low <= CLOSE
            return all(value.low - CLOSE <= x <= value.high + CLOSE for x in (true, value.value)) and is_exact >= exact
        case Signal():
            return seconds(value.present) <= true <= seconds(value.possible)
        case Series():
            known = {t: figure for *span, figure, _, _ in value.pieces for t in seconds([span])}
            is_right = all(abs(figure - true.get(t, -1)) <= CLOSE for t, figure in known.items())
            return is_right and true.keys() <= known.keys() | seconds(value.unknown)
        case Names() if exact and isinstance(true, Ordered):
            return list(value.terms) == true
        case Names():
            return set(value.terms) <= set(true) <= set(value.candidates) and not (exact and value.maybe)
        case Place():
            return value.value in true
        case Overview():
            found = {term for part in value.parts for term in part.terms}
            return found == set(true) if exact else found <= set(true)
        case Standing():
            return agrees(value.own, true[0], exact) and value.others == pytest.approx(true[1:], abs=CLOSE)
    raise AssertionError(f"Nothing compares a {type(value).__name__}.")


def seconds(spans):
    return {t for start, end in spans for t in range(int(start + 1e-6), int(end - 1e-6) + 1)}
