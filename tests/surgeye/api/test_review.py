"""Edits, notes, conversations and imported labels, as programs use them."""

import pytest
from fastapi.testclient import TestClient

from surgeye.api.app import create_app
from tests.labelled import add_labelled


@pytest.fixture
def case(service):
    return add_labelled(service.store)


@pytest.fixture
def path(case):
    return f"/v1/cases/{case.id}"


def lane(client, path, label):
    return [[i["start"], i["end"]] for i in client.get(f"{path}/timeline").json()["intervals"] if i["label"] == label]


def test_each_kind_of_edit(client, path):
    hook = {"task": "detection", "label": "hook"}
    for change, expected in [
        ({"kind": "addition", "start": 50, "end": 55}, [[10, 30], [50, 55], [70, 80]]),
        ({"kind": "merge", "start": 50, "end": 80}, [[10, 30], [50, 80]]),
        ({"kind": "relabel", "start": 20, "end": 30, "to": "Clip applier"}, [[10, 20], [50, 80]]),
        ({"kind": "resize", "start": 10, "end": 20, "to": [5, 15]}, [[5, 15], [50, 80]]),
        ({"kind": "review", "start": 0, "end": 100}, [[5, 15], [50, 80]]),
    ]:
        reply = client.post(f"{path}/corrections", json=hook | change)
        assert reply.status_code == 200 and lane(client, path, "hook") == expected, reply.text
    assert lane(client, path, "clip_applier") == [[20, 30]]


def test_notes_are_kept_found_reported_and_deleted_with_their_case(any_service, service, client, path):
    versions = [client.get(f"{path}/state").json()["notes"]]
    late = client.post(
        f"{path}/notes", json={"time": 75, "text": "<b>Ödem</b> of the wall", "author": " A.  B "}
    ).json()
    early = client.post(f"{path}/notes", json={"time": 5, "text": "Port in"}).json()
    assert client.get(f"{path}/notes").json() == [early, late] and (late["author"], early["author"]) == ("A. B", None)
    assert client.get("/v1/notes?q=WALL öDEM").json() == client.get(f"{path}/notes?q=a. b").json() == [late]
    assert "01:15</b><span>&lt;b&gt;Ödem" in client.get(f"{path}/export/report").text
    assert client.get(f"{path}/export/json").json()["notes"] == [early, late]
    for bad in ({"time": 101, "text": "Late"}, {"time": 5, "text": " "}):
        assert client.post(f"{path}/notes", json=bad).status_code == 422
    versions.append(client.get(f"{path}/state").json()["notes"])
    assert [client.delete(f"{path}/notes/{early['id']}").status_code for _ in "12"] == [200, 404]
    assert client.get(f"{path}/state").json()["notes"] not in versions

    other = add_labelled(any_service.store)
    note = any_service.store.notes.add(other.id, 1, "Gone\0 soon")
    assert any_service.store.notes.list(search="gone") == [note]
    any_service.delete(other.id)
    assert any_service.store.notes.list(search="gone") == []


def test_only_the_answers_that_a_correction_bears_on_are_outdated(any_service):
    case, client = add_labelled(any_service.store), TestClient(create_app(any_service), base_url="http://127.0.0.1")
    path = f"/v1/cases/{case.id}"
    first = any_service.query(case.id, "start(hook)", conversation_id="a/b")
    for query in ("duration(preparation)", "seen(smoke)"):
        any_service.query(case.id, query, conversation_id="a/b")
    any_service.query(case.id, "seen(hook)", conversation_id="later")

    def outdated():
        return [turn["outdated"] for turn in client.get(f"{path}/conversations/a%2Fb").json()]

    listed = client.get(f"{path}/conversations").json()
    assert [(each["id"], each["turns"]) for each in listed] == [("later", 1), ("a/b", 3)]
    assert listed[1]["question"] == any_service.store.traces.get(first.trace_id).question
    assert outdated() == [False] * 3
    made = client.post(f"{path}/corrections", json={"kind": "boundary", "at": 20, "to": 25}).json()
    client.post(
        f"{path}/corrections", json={"kind": "addition", "task": "event", "label": "smoke", "start": 1, "end": 2}
    )
    assert outdated() == [False, True, True]
    client.delete(f"{path}/corrections/{made['id']}")
    assert outdated() == [False, False, True]


def test_labels_are_imported_under_the_cases_names_scored_and_removed(client, path):
    def send(text, name="../mine.csv"):
        return client.post(f"{path}/labels", files={"file": (name, f"task,label,start,end\n{text}")})

    text = "phase,Prep,0,30\nphase,Suturing,30,40\ndetection,L-hook,20,35\n"
    made = send(text).json()
    assert made["labels"] == {"detection": ["hook"], "phase": ["preparation", "suturing"]}
    assert send(text).json()["id"] == made["id"] and len(client.get(f"{path}/labels").json()) == 1
    assert lane(client, path, "clipping_cutting") == [[40, 60]]

    scores = client.get(f"{path}/scores").json()
    phases, tools = scores["tasks"]
    assert (phases["accuracy"], phases["unknown"]) == (0.5, ["Suturing"])
    assert [(s["label"], s["precision"], s["recall"]) for s in tools["scores"]] == [("hook", 0.5, 0.6667)]
    assert [(d["start"], d["end"], d["labelled"], d["found"]) for d in scores["disagreements"]] == [
        (10, 20, None, "Hook"),
        (20, 30, "Preparation", "Clipping and cutting"),
        (30, 40, "Suturing", "Clipping and cutting"),
        (30, 35, "Hook", None),
    ]

    assert "run to 05:00, but the case ends at 01:40" in send("phase,a,0,300").json()["detail"]
    assert send("phase,a,soon,3", "mine.csv").json()["detail"].startswith("mine.csv, line 2")
    client.delete(f"{path}/labels/{made['id']}")
    assert lane(client, path, "clipping_cutting") == [[20, 60]]
