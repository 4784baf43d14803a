from playwright.sync_api import expect

from tests.labelled import add_labelled
from tests.stand_ins import scene
from tests.videos import write_video


def test_a_reel_is_made_and_a_notes_template_edited(service, visit, tmp_path):
    filmed = service.add_case(write_video(tmp_path / "a.mp4", 6, 2, draw=scene(grasper=[(2, 4)])))
    labelled = add_labelled(service.store, "<b>labels")
    service.analyse(filmed.id)
    page = visit(service, f"/reel?cases={filmed.id},{labelled.id}", expected=[422])
    page.get_by_role("button", name="Grasper appears").click()
    expect(page.locator(".rows li").last).to_contain_text("<b>labelsCase 2 is left outIt has no footage.")
    page.get_by_role("button", name="Make the reel").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert b"pack paint@" in download.value.path().read_bytes()
    page.get_by_label("Seconds after").fill("1")
    page.keyboard.press("Enter")
    expect(page.locator(".rows li").first).to_contain_text("shows 00:00\N{EN DASH}00:03")
    expect(page.locator("video")).to_have_count(0)

    page.goto(f"/cases/{labelled.id}/operative-note")
    expect(page.locator("mark", has_text="blood loss")).to_be_visible()
    page.get_by_role("button", name="Edit template").click()
    text = page.get_by_label("Template, with one sentence")
    text.fill("{start(hook")
    expect(page.get_by_role("alert").filter(has_text="Line 1")).to_be_visible()
    text.fill("<i>Hook</i> at {start(hook)}.")
    page.get_by_label("Name").fill("Mine")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_label("Template", exact=True)).to_have_value("mine")
    expect(page.locator(".sentence > p")).to_contain_text(["<i>Hook</i> at 00:10."])
    page.get_by_role("button", name="Evidence 1").click()
    expect(page.locator(".grounds code")).to_have_text("start(hook)")
    page.locator(".grounds a").click()
    page.wait_for_url(f"**/cases/{labelled.id}?t=10*")
