import re

from playwright.sync_api import expect

from builders import jsonl, memory


def test_the_tour_is_walked_by_keyboard_and_gives_the_view_back(new_tab, writable, cli, tmp_path):
    (own := tmp_path / "own.jsonl").write_text(jsonl([memory("a"), memory("b"), memory("c")]))
    assert cli("import", own, "--name", "priya", "--workspace", writable.workspace).code == 0
    tab = new_tab().open(f"{writable.address}/store?store=priya&cap=2&mask=True")
    earlier, keyboard = tab.page.url, tab.page.keyboard
    expect(tab.page.get_by_role("status").first).to_contain_text("3 memories")

    def arrive(step, verdict):
        expect(tab.page).to_have_url(re.compile(f"tour={step}"))
        expect(tab.answer).to_contain_text(verdict)
        tab.settle()

    tab.page.get_by_role("button", name="Tour").press("Enter")
    arrive(1, "A cap of 20 memories does not bind")
    tab.page.get_by_role("button", name="Next").press("Enter")
    arrive(2, "the diet question breaks")
    expect(tab.slider("Cap")).to_have_value("16")
    keyboard.press("Enter")
    arrive(3, "“Priya does not eat meat”")
    expect(tab.part("why")).to_contain_text("a cap of 17 memories")
    for part in (tab.part("tour"), tab.part("why"), tab.page.locator(".cut")):
        expect(part).to_be_in_viewport(ratio=1)
    keyboard.press("PageDown")
    arrive(4, "the employer question breaks")
    copied = new_tab().open(tab.page.url)
    expect(copied.part("tour")).to_contain_text("Tour 4 of 9")
    expect(copied.answer).to_have_text(tab.answer.inner_text())
    copied.press("End")
    expect(
        copied.page.get_by_role("switch", name="Mask").or_(copied.page.get_by_role("checkbox", name="Mask"))
    ).to_be_checked()
    keyboard.press("PageDown")
    arrive(5, "recall the wrong memory first: “Weekly report")
    tab.slider("Salience weight").press("PageDown")
    arrive(6, "holds 5 of 26 claims")
    keyboard.press("PageDown")
    arrive(7, "was lost in the second compaction")
    keyboard.press("PageDown")
    arrive(8, "searches")
    expect(tab.part("tour")).to_contain_text("support-fleet")
    keyboard.press("PageDown")
    arrive(9, "a cap of 16 memories would evict it")
    keyboard.press("PageDown")
    expect(tab.settle().part("tour")).to_be_in_viewport(ratio=1)
    keyboard.press("PageUp")
    arrive(8, "searches")

    tab.page.get_by_role("button", name="End", exact=True).press("Enter")
    expect(tab.page).to_have_url(earlier)
    expect(tab.page.get_by_role("status").first).to_contain_text("3 memories")


def test_end_after_a_refresh_gives_the_former_view_back(tab, server):
    earlier = tab.open(f"{server}/policies?store=coding-agent&cap=7&section=Lifespans").page.url
    tab.press("Tour").press("Next")
    expect(tab.page).to_have_url(re.compile("tour=2"))
    tab.open(tab.page.url).press("End")
    expect(tab.page).to_have_url(earlier)


def test_the_mask_outlasts_the_tour_then_back_and_a_refresh(tab, server):
    tab.open(f"{server}/?cap=16").part("mask").get_by_text("Mask").click()
    tab.settle().page.locator(".marks .mark").nth(3).click()
    explained = tab.settle().part("why").inner_text()
    assert "Text " in explained
    figure = tab.page.get_by_role("figure", name="Memory map")
    expect(figure.locator(".cut")).to_contain_text("Text ")
    assert "Priya" not in figure.inner_html()
    tab.press("Tour").press("End")
    expect(tab.part("why")).to_have_text(explained, use_inner_text=True)
    for _ in range(4):  # to the entry from before Mask was on
        tab.page.go_back()
        tab.settle()
        expect(tab.page).to_have_url(re.compile("mask(_after_tour)?=True"))
    expect(tab.open(tab.page.url).part("why")).to_contain_text("Text ")
    assert "Priya" not in tab.page.locator("body").inner_text()


def test_a_click_on_the_transcripts_step_shows_the_evidence(tab, server):
    row = tab.open(f"{server}/?tour=7").page.locator(".wf-rounds details").first
    expect(row.get_by_text("Compactions 2 to 4: lost")).to_be_hidden()
    row.get_by_role("img", name="lost").first.click()
    expect(row.get_by_text("Compactions 2 to 4: lost")).to_be_in_viewport()
    expect(tab.part("transcript-curves")).to_be_in_viewport(ratio=1)


def test_quick_presses_each_turn_a_step_even_across_pages(tab, server):
    tab.open(f"{server}/?tour=3")
    for key, step in (("PageDown", 6), ("PageUp", 3)):
        for _ in range(3):
            tab.page.keyboard.press(key)
        expect(tab.settle().part("tour")).to_contain_text(f"Tour {step} of")
