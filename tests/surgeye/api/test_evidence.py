from tests.labelled import add_labelled


def test_lanes_tell_the_kinds_of_gap_apart(service, client):
    lanes = client.get(f"/v1/cases/{add_labelled(service.store).id}/lanes").json()
    _, instruments, _ = lanes["tasks"]
    assert (instruments["unusable"], instruments["unanalysed"], instruments["failed"]) == ([[40, 50]], [[90, 100]], [])
    assert [lane["episodes"] for lane in instruments["lanes"]] == [[[10, 30, 0.9], [70, 80, 0.7]], []]
    assert lanes["suggestions"][:2] == ["How long was the hook used?", "When does gallbladder dissection start?"]


def test_shapes_come_a_window_at_a_time(service, client):
    path = f"/v1/cases/{add_labelled(service.store).id}/shapes"
    shapes = client.get(path, params={"start": 19.5, "end": 21}).json()
    assert [(shape["start"], shape["label"]) for shape in shapes] == [(19, "hook"), (20, "liver"), (20, "hook")]
    assert client.get(path, params={"start": 0, "end": 1000}).status_code == 422


def test_the_next_answer_uses_a_correction_and_says_so_until_it_is_undone(service, client):
    case = add_labelled(service.store)
    path = f"/v1/cases/{case.id}/corrections"

    def ask():
        answer = service.ask(case.id, "When was there first a hook?")
        return answer.value, "correction" in answer.answer

    made = client.post(path, json={"kind": "rejection", "task": "detection", "label": "hook", "start": 10, "end": 30})
    assert ask() == (70, True) and client.get(path).json() == [made.json()]
    client.delete(f"{path}/{made.json()['id']}")
    assert ask() == (10, False)


def test_the_cohort_follows_corrections(service, client):
    case = add_labelled(service.store)

    def first_phase():
        return client.get("/v1/cohort").json()[0]["phases"]["lanes"][0]["episodes"][0][:2]

    assert first_phase() == [0, 20]
    client.post(f"/v1/cases/{case.id}/corrections", json={"kind": "boundary", "at": 20, "to": 26})
    assert first_phase() == [0, 26]
