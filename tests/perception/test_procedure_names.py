import pytest

from perception.errors import InputError
from perception.evidence import Label
from perception.procedure_names import read_procedure, typed_procedure


@pytest.mark.parametrize(
    "text",
    [
        "Lap. cholecystectomy",
        "robotic cholecystectomy",
        "Cholécystectomie",
        "Cholécystectomie par cœlioscopie",
        "LapChole",
        "Robot-assisted single-site CHOLECYSTECTOMY",
        "laparoskopische Cholezystektomie",
        "Colecistectomía laparoscópica",
        "Removal of the gall bladder",
        "胆嚢摘出術",
    ],
)
def test_the_approach_and_the_language_do_not_matter(text):
    assert typed_procedure(text) == "cholecystectomy"


@pytest.mark.parametrize(
    "text", ["cholecystecomy", "colecystectomy", "not a cholecystectomy", "cholecystectomy + hernia", "gallbladder"]
)
def test_a_name_that_only_resembles_one_is_asked_about(text):
    with pytest.raises(InputError, match="mean cholecystectomy"):
        typed_procedure(text)
    meant, other = map(typed_procedure, read_procedure(text).choices)
    assert meant == "cholecystectomy"
    assert not Label("hook", (meant,)).holds_for(other)
    assert typed_procedure(other) == other


@pytest.mark.parametrize(
    "text", ["Laparoscopic hysterectomy", "colectomy", "cystectomy", "cholecystostomy", "open cholecystectomy", "lap"]
)
def test_other_procedures_keep_their_names(text):
    assert typed_procedure(text) == text.lower().replace(" ", "_")
    assert not Label("hook", ("cholecystectomy",)).holds_for(text)


def test_a_blank_names_nothing():
    assert typed_procedure(" . ") is None


def test_names_that_were_stored_as_typed_find_their_labels():
    assert Label("hook", ("cholecystectomy",)).holds_for("robotic_cholecystectomy")
    assert Label("stump", ("laparoscopic_appendectomy",)).holds_for(typed_procedure("Lap. appendectomy"))
