from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from memory_store.corrections import Corrections
from perception.errors import InputError
from skills.lexicon import CRITERIA
from surgeye import cli
from surgeye.exports.operative_note import NoteTemplates, draft_note
from surgeye.exports.operative_note.syntax import parse
from tests.cases import OPERATION, add_case
from tests.labelled import add_labelled, add_unsure


def worded(note):
    return ["".join(map(str, sentence.pieces)) for sentence in note.sentences]


def test_slots_state_what_the_evidence_decides_and_leave_the_rest_blank(service):
    case = service.store.cases.update(add_unsure(service.store).id, metadata={"first_assistant": "{duration(hook)}"})
    expected = {
        "It took {duration(video)}, with {episodes(clipper)} clips.": "It took 1 min 40 s, with 0 clips.",
        "{duration(episode(hook, 1))} of {duration(hook)}": "21 s (±1 s) of [____ not known: 20 s to 27 s]",
        "{seen(hook) ? A hook, at {start(hook)}. | No hook.}": "A hook, at 00:10.",
        "A clipper was {clipper ? seen | not seen}.": "A clipper was not seen.",
        "{seen(clipper) ? Clips.}": None,
        "{seen(scissors) ? Cut. | Not cut.}": "[____ not known: whether the scissors were in view]",
        "Cut {start(scissors)}, clipped {start(clipper)}.": "Cut [____ not known], clipped [____ not seen].",
        "{duration(stapler)} {lens.fog} {advice()}": "[____ not known] [____ not known] [____ not known]",
        "{which(instruments, before=\u201c0:40\u201d)}": "hook [____ not ruled out: scissors]",
        "{which([clipper])}, {seen(hook)}, {phase_at('0:05')}": "none, yes, preparation",
        "[Procedure] | [First assistant] | [Drain]": "cholecystectomy | {duration(hook)} | [____ Drain]",
        "\\{x\\} \\[y] 1\\2": "{x} [y] 1\\2",
    }
    note = draft_note(service, case.id, text="\r\n\r\n".join(expected))
    assert worded(note) == list(filter(None, expected.values()))
    assert [sentence.reference for sentence in note.sentences] == [*range(1, 11), None] and note.blanks == 9
    cut = note.sentences[4].evidence[0]
    assert (cut.query, cut.status) == ("seen(scissors)", "unavailable") and all(each.unsure for each in cut.citations)
    assert "A hook, at 00:10. [3]\n" in note.text and "Cites: hook 00:10 to 00:30 (pack:doubting)" in note.text

    Corrections(service.store, case.id).confirm("detection", "scissors", 70, 80)
    [sentence] = draft_note(service, case.id, text="{seen(scissors) ? Cut.}").sentences
    assert sentence.pieces[0].text == "Cut." and sentence.evidence[0].citations[0].source.startswith("correction:")


@pytest.mark.parametrize(
    ("criteria", "said"),
    [([(250, 290)], "were seen together"), ([(350, 360)], "were not seen together"), (None, "[____ not known")],
)
def test_the_default_template_reports_the_critical_view_as_an_observation(service, criteria, said):
    lanes = OPERATION | ({"cvs": dict.fromkeys(CRITERIA, criteria)} if criteria else {})
    note = draft_note(service, add_case(service.store, lanes).case_id)
    observed, judged = (line for line in worded(note) if "critical view" in line.lower())
    assert note.template == "cholecystectomy" and said in observed and judged.endswith("[____ critical view]")
    assert "Clipping of the cystic duct was first seen at 05:10." in worded(note)
    assert "Procedure: [____ procedure]" in worded(note), "it is only assumed"
    assert all(sentence.evidence for sentence in note.sentences if any(p.kind == "value" for p in sentence.pieces))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Fine.\n\n{duraton(hook)}", "Line 3 .* no operator `duraton`"),
        ("{duration(hook) ? a | b}", "not a yes-or-no query"),
        ("{duration(hook)", "not closed"),
        ("{hook ? a | b | c}", "not closed"),
        ("a } b", "closes no slot"),
        ("[surgeon", "not closed"),
        ("{__import__('os').getcwd()}", "nothing like Python's"),
        ("{{ 7 * 7 }}", "not closed"),
        ("{% for x in y %}", "not one expression"),
        ("PK\x03\x04", "plain text"),
        (" \n", "empty"),
        pytest.param("{hook ? " * 2000, "nested at most 4", id="deep"),
        pytest.param("{hook}" * 201, "200 queries", id="many"),
        pytest.param("a" * 20_001, "20,000", id="long"),
    ],
)
def test_a_mistake_in_a_template_is_named(text, cause):
    with pytest.raises(InputError, match=cause):
        parse(text)


@given(st.lists(st.sampled_from([*"{}[]?|\\\"'#\n ", "hook", "seen(hook)"]), max_size=14).map("".join))
def test_any_text_is_a_template_or_an_input_error(text):
    with suppress(InputError):
        assert parse(text)


def test_a_task_of_ones_own_can_be_named_before_there_is_a_case():
    assert parse("{longest(lens)} {duration(lens.fog)} {measure(what='duration', of=['hook'])}")


def test_templates_are_kept_and_chosen_by_procedure(service, client):
    case = add_labelled(service.store, "<b>case")
    note, own = f"/v1/cases/{case.id}/operative-note", "/v1/note-templates/Cholecystectomy"
    original = client.get(own).json()
    assert client.put(own, json={"text": "<script>{start(hook)}"}).json()["origin"] == "edited"
    assert client.put(own, json={"text": "{oops("}).status_code == 422
    page = client.get(note, params={"format": "html"}).text
    assert "&lt;script&gt;<b>00:10</b>" in page and "<script>" not in page and "<b>case" not in page
    assert "<script>00:10 [1]" in client.get(note, params={"format": "text"}).text
    assert client.post(note, json={"text": "[a] [b]"}).json()["blanks"] == 2
    assert client.delete(own).status_code == 204 and client.get(own).json() == original
    assert client.delete(own).status_code == 422
    assert client.get(note, params={"template": "none"}).status_code == 404
    assert client.put("/v1/note-templates/%3Cb%3E", json={"text": "a"}).status_code == 422

    service.name_procedure(case.id, "hysterectomy")
    assert client.get(note).json()["template"] == "general"
    client.put("/v1/note-templates/Laparoscopic hysterectomy", json={"text": "Mine."})
    assert client.get(note).json()["template"] == "laparoscopic hysterectomy"


def test_the_commands(service, tmp_path):
    def run(*arguments):
        result = CliRunner().invoke(cli.app, [*map(str, arguments), "--home", str(service.settings.home)])
        assert result.exit_code == 0, result.exception
        return result.stdout

    case, file = add_labelled(service.store).id, tmp_path / "mine.txt"
    file.write_text("Häkchen ab {start(hook)}.\r\n", encoding="utf-16")
    run("note-template", "Mine", "--from", file)
    assert "mine  (own)" in run("note-template") and run("note-template", "mine") == "Häkchen ab {start(hook)}.\n"
    drafted = run("operative-note", case, "--template", "mine")
    assert "Häkchen ab 00:10. [1]" in drafted and run("operative-note", case, "--from", file) == drafted
    run("note-template", "mine", "--delete")
    assert [template.name for template in NoteTemplates(service.store).list()] == ["cholecystectomy", "general"]
