from hypothesis import given
from hypothesis import strategies as st

from perception.spans import Spans
from perception.vocabulary import canonical

seconds = st.sets(st.integers(0, 30))


def spans(chosen):
    return Spans((second, second + 1) for second in chosen)


@given(seconds, seconds)
def test_spans_behave_as_sets_of_seconds(a, b):
    assert spans(a) & spans(b) == spans(a & b)
    assert spans(a) | spans(b) == spans(a | b)
    assert spans(a) - spans(b) == spans(a - b)
    assert list(spans(a).touching(spans(b), 0.1)) == [(x, y) for x, y in spans(a) if b & set(range(x - 1, y + 1))]
    assert spans(a).duration == len(a)
    assert {second for second in range(32) if second in spans(a)} == a
    assert len(spans(a)) == sum(second - 1 not in a for second in a)


def test_rounding_does_not_split_a_run():
    assert len(Spans([(0, 0.1 + 0.2), (0.3, 1), (1.0000000001, 2)])) == 1


def test_spellings_of_a_label_agree():
    spellings = ["CalotTriangleDissection", "carlot-triangle-dissection", "CALOTTRIANGLEDISSECTION"]
    assert {canonical(text) for text in spellings} == {"calot_triangle_dissection"}
    assert canonical("Hook, Dissect, Cystic Duct") == "hook,dissect,cystic_duct"
