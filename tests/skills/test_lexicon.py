import pytest

from skills.lexicon import Lexicon
from skills.observation import UnavailableError, UnclearError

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
    term = LEXICON.term(phrase)
    assert (term.task, term.labels) == (task, (label,))


@pytest.mark.parametrize(
    "phrase", ["bleeding", "gallbladder", "retractor", "stapler", "liver injury", "book", "lever", "clot", ""]
)
def test_a_missing_concept_is_never_the_nearest_label(phrase):
    with pytest.raises(UnavailableError):
        LEXICON.term(phrase)


def test_an_ambiguous_phrase_is_asked_about():
    with pytest.raises(UnclearError, match="Calot triangle dissection or gallbladder dissection"):
        LEXICON.term("dissection")
