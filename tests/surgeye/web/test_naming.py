import pytest
from playwright.sync_api import expect

from tests.stand_ins import RecognisingPerceiver


@pytest.fixture
def perceiver():
    return RecognisingPerceiver(-2.0)


def test_the_page_says_why_labels_are_missing_and_takes_a_name(visit, service, operation):
    case = service.analyse(service.add_case(operation).id)
    page = visit(service, f"/cases/{case.id}")
    notice, lanes = page.locator(".withheld"), page.locator(".timeline .names")
    expect(notice).to_contain_text("other than cholecystectomy")
    expect(lanes).not_to_contain_text("Grasper")

    notice.get_by_role("button", name="Name the procedure").click()
    page.get_by_label("Procedure", exact=True).fill("cholecystecomy")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Yes, cholecystectomy").click()
    expect(notice).to_be_hidden()
    assert service.case(case.id).status == "queued"
    service.analyse(case.id)
    expect(lanes).to_contain_text("Grasper")
    expect(page.locator(".about-case")).to_contain_text("Cholecystectomy")
