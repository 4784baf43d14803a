import pytest

from skills.constants import named
from skills.errors import AmbiguousError
from skills.lexicon import Lexicon
from tests.cases import add_case, run

LEXICON = Lexicon(
    {
        "phase": [
            "calot_triangle_dissection",
            "clipping_cutting",
            "gallbladder_dissection",
            "gallbladder_packaging",
            "gallbladder_retraction",
        ],
        "detection": ["clipper", "hook", "irrigator", "scissors", "specimen_bag"],
        "segmentation": ["hook", "liver"],
        "event": ["clipping"],
        "step": ["dural_sealant_placement"],
    }
)


@pytest.mark.parametrize(
    ("phrase", "task", "label"),
    [
        ("Hook", "detection", "hook"),
        ("clip applier", "detection", "clipper"),
        ("scisors", "detection", "scissors"),
        ("irigator", "detection", "irrigator"),
        ("the bag", "detection", "specimen_bag"),
        ("bagging", "phase", "gallbladder_packaging"),
        ("dissecting Calot's triangle", "phase", "calot_triangle_dissection"),
        ("dissection of the gallbladder", "phase", "gallbladder_dissection"),
        ("clipping", "event", "clipping"),
        ("clipping phase", "phase", "clipping_cutting"),
        ("placing the dural sealant", "step", "dural_sealant_placement"),
    ],
)
def test_synonyms_endings_and_typos(phrase, task, label):
    (term,) = named(LEXICON, phrase).value.terms
    assert (term.task, term.labels) == (task, (label,))


@pytest.mark.parametrize(
    "phrase", ["bleeding", "gallbladder", "retractor", "stapler", "liver injury", "book", "lever", "clot", ""]
)
def test_a_missing_concept_is_never_the_nearest_label(phrase):
    (term,) = named(LEXICON, phrase).value.terms
    assert not term.labels


@pytest.mark.parametrize(("tool", "action"), [("coagulator", "coagulation"), ("insufflator", "insufflation")])
def test_a_tool_is_not_its_action(tool, action):
    (term,) = named(Lexicon({"event": [action]}), tool).value.terms
    assert not term.labels


def test_an_ambiguous_phrase_is_asked_about():
    with pytest.raises(AmbiguousError) as raised:
        named(LEXICON, "dissection")
    assert raised.value.options == ["calot_triangle_dissection", "gallbladder_dissection"]


def test_the_recording_and_now_may_be_quoted_like_labels(store):
    case = add_case(store)
    assert run(case, "duration('video')").value == 600
    assert run(case, "seen('hook', at='now')", at=100).value is True


def test_a_sign_is_part_of_a_name():
    lexicon = Lexicon({"event": ["stone_over_5_mm", "stone_under_5_mm"]})
    found = [lexicon.match(name).terms[0].name for name in ("stone >5 mm", "stone <5 mm")]
    assert found == ["stone_over_5_mm", "stone_under_5_mm"]
