"""Details, questions across cases, the cohort table and learning curves, over HTTP and from Python."""

import csv
import io

import pytest
from fastapi.testclient import TestClient
from openpyxl import load_workbook
from typer.testing import CliRunner

from memory_store.backup import make_backup, restore_backup
from surgeye import SurgEye
from surgeye.api.app import create_app
from surgeye.api.mcp.endpoint import McpEndpoint
from surgeye.cli import app
from tests.cases import open_store
from tests.engines import ScriptedEngine
from tests.labelled import add_surgeons

QUESTION = "Where was preparation over 25 s?"
PREPARATION = {"measure": "duration(preparation)"}


@pytest.fixture
def service(make_service):
    return make_service(ScriptedEngine({QUESTION: 'cases(duration(preparation) > "25 s")'}))


@pytest.fixture
def ids(service):
    return add_surgeons(service.store)


def test_details_are_set_merged_and_removed(any_service):
    case = add_surgeons(any_service.store)["a"]
    with TestClient(create_app(any_service), base_url="http://127.0.0.1") as client:
        change = {"name": "renamed", "metadata": {"SURGEON": None, "date": "3 March 2024", "grade": 2}}
        changed = client.patch(f"/v1/cases/{case}", json=change).json()
        assert (changed["name"], changed["metadata"]) == ("renamed", {"date": "2024-03-03", "grade": 2})
        bad = [{"name": " "}, {"metadata": {"x": True}}, {"metadata": {"date": "3/4/2024"}}, {"metadata": {"-": 1}}]
        for refused in [*bad, {"name": "other", "procedure": "cholesistectomy"}]:
            assert client.patch(f"/v1/cases/{case}", json=refused).status_code == 422
        assert client.get(f"/v1/cases/{case}").json() == changed
        answer = client.post("/v1/query", json={"case_id": "all", "query": "cases(case.grade == 2)"}).json()
        assert answer["value"] == ["renamed"]


def test_an_uploads_other_fields_become_details(client, operation):
    def upload(**fields):
        return client.post("/v1/cases", data=fields, files={"file": operation.read_bytes()})

    assert upload(date="3/4/2024").status_code == 422
    assert client.get("/v1/cases").json() == []
    case = upload(name="Monday", surgeon="Fellow", grade="3", metadata='{"code": "007"}').json()
    assert (case["name"], case["metadata"]) == ("Monday", {"surgeon": "Fellow", "grade": 3, "code": "007"})


def test_the_list_filters_sorts_and_pages(client, service, ids):
    reply = client.get("/v1/cases", params={"where": "surgeon=fellow", "sort": "-date", "limit": 2, "offset": 1})
    assert ([case["name"] for case in reply.json()], reply.headers["X-Total-Count"]) == (["a", "b"], "3")
    page = McpEndpoint(service)._run("list_cases", {"limit": 3}, None)
    assert (len(page["cases"]), page["total"], page["next_offset"]) == (3, 4, 3)
    assert McpEndpoint(service)._run("list_cases", {"offset": 3}, None)["next_offset"] is None


def test_a_question_about_all_cases_has_a_table_and_goes_with_any_of_them(client, service, ids, tmp_path):
    answer = client.post("/v1/chat", json={"case_id": "all", "question": QUESTION}).json()
    assert (answer["value"], len(answer["table"])) == (["a", "b", "d"], 4)
    assert [cited["case_id"] for cited in answer["citations"]] == [ids[name] for name in "abd"]
    assert service.engine.requests[0].details["surgeon"] == ["Fellow", "Resident"]
    assert client.post("/v1/chat", json={"case_id": "all", "question": QUESTION, "at": 5}).status_code == 422
    assert (len(client.get("/v1/cases").json()), client.delete("/v1/cases/all").status_code) == (4, 404)

    copy = open_store(tmp_path / "copy")
    restore_backup(copy, tmp_path / "backup", make_backup(service.store, tmp_path / "backup"))
    assert (copy.traces.get(answer["trace_id"]).question, len(copy.cases.list())) == (QUESTION, 4)
    copy.close()
    client.delete(f"/v1/cases/{ids['a']}")
    assert client.get(f"/v1/traces/{answer['trace_id']}").status_code == 404


def test_the_table_downloads_with_text_as_text_and_blanks_explained(client, ids):
    client.patch(f"/v1/cases/{ids['b']}", json={"name": "=1+1"})
    asked = {"measure": ["duration(preparation)", "start(scissors)"], "where": 'case.surgeon == "Fellow"'}
    rows = list(csv.DictReader(io.StringIO(client.get("/v1/cohort/table.csv", params=asked).text.lstrip("\ufeff"))))
    assert [(row["case"], row["date"], row["Preparation (s)"]) for row in rows] == [
        ("'=1+1", "2024-01-10", "50"),
        ("a", "2024-02-10", "30"),
        ("c", "2024-03-10", "10"),
    ]
    assert rows[0]["First sighting of the scissors (s)"] == "" and "leaves it open" in rows[0]["notes"]
    page = load_workbook(io.BytesIO(client.get("/v1/cohort/table.xlsx", params=asked).content)).active
    assert (page["A2"].value, page["A2"].data_type, page["F2"].is_date, page["G2"].value) == ("=1+1", "s", True, 50)
    for wrong in ("duration(drain)", "count_cases()", "summary()", "duration(dissection"):
        assert client.get("/v1/cohort/table", params={"measure": wrong}).status_code == 422


def test_curves_number_each_surgeons_cases_by_date(client, ids):
    found = client.get("/v1/cohort/curves", params=PREPARATION).json()
    points = {c["name"]: [(p["name"], p["number"], p["cusum"]) for p in c["points"]] for c in found["curves"]}
    assert points == {"Fellow": [("b", 1, 17.5), ("a", 2, 15), ("c", 3, -7.5)], "Resident": [("d", 1, 7.5)]}
    assert (found["quartiles"], found["mean"]) == ([25, 35, 42.5], 32.5)
    client.patch(f"/v1/cases/{ids['b']}", json={"metadata": {"date": None}})
    found = client.get("/v1/cohort/curves", params=PREPARATION | {"toggled": ids["d"]}).json()
    assert {each["name"]: each["note"] for each in found["unplotted"]} == {
        "b": "It has no date.",
        "d": "It is not ticked.",
    }


def test_from_python_and_the_terminal(service, ids, tmp_path):
    def surgeye(*arguments):
        return (
            CliRunner()
            .invoke(app, [*map(str, arguments), "--home", str(service.settings.home)], catch_exceptions=False)
            .stdout
        )

    assert "grade: 4" in surgeye("details", ids["d"], "grade=4")
    assert "d  00:00 to 00:40  preparation" in surgeye(
        "query", "all", "highest(duration(preparation), where=case.grade > 3)"
    )
    surgeye("curves", "duration(preparation)", "--out", tmp_path / "curves.xlsx")
    assert load_workbook(tmp_path / "curves.xlsx").active.max_row == 5
    assert len(surgeye("table").splitlines()) == 5
    with SurgEye(home=service.settings.home) as eye:
        eye.case(ids["a"]).describe(surgeon="Resident")
        frame = eye.table("duration(preparation)")
        assert frame.groupby("surgeon")["Preparation (s)"].median().to_dict() == {"Fellow": 30, "Resident": 35}
        assert eye.query('count_cases(case.surgeon == "Resident")').value == 2
        assert list(eye.curves("duration(preparation)")["case_number"]) == [1, 2, 1, 2]
