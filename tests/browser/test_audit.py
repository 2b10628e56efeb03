import re

from playwright.sync_api import expect

from complaint import ALLERGY, CANARIES, write_files


def ask(tab, text):
    box = tab.page.get_by_role("textbox", name="What was forgotten?")
    box.fill(text)
    box.press("Enter")
    return tab.settle()


def test_it_forgot_my_allergy_in_march(at, new_tab, tmp_path):
    tab = at("/audit")
    tab.upload("Store files", *write_files(tmp_path))
    expect(tab.answer).to_contain_text(f"“{ALLERGY}” was overwritten")
    ask(tab, "it forgot my allergy in March")
    expect(tab.answer).to_contain_text("Overwritten on 14 Mar 2026")
    expect(tab.page.locator(".wf-answer")).to_contain_text("recorded by the source")
    expect(tab.part("memory-timeline")).to_contain_text("overwritten")
    assert "allergy" not in tab.page.url
    with tab.page.expect_download() as download:
        tab.page.get_by_role("button", name="Download the dossier").click()
    download.value.save_as(path := tmp_path / "dossier.html")
    assert not any(canary in path.read_text() for canary in CANARIES)

    paper = new_tab().page
    paper.goto(path.as_uri())
    expect(paper.locator("h1")).to_contain_text("Overwritten on 14 Mar 2026")
    expect(paper.locator("main")).to_contain_text(ALLERGY)
    assert len(re.findall(rb"/Type\s*/Page\b", paper.pdf(format="Letter"))) == 1
