import re

from playwright.sync_api import expect


def test_the_tour_is_walked_by_keyboard(at):
    tab = at("/store?store=coding-agent&cap=7")
    earlier, keyboard = tab.page.url, tab.page.keyboard

    def arrive(step):
        expect(tab.page).to_have_url(re.compile(f"tour={step}"))
        tab.settle()

    tab.page.get_by_role("button", name="Tour").press("Enter")
    arrive(1)
    tab.page.get_by_role("button", name="Next").press("Enter")
    arrive(2)
    expect(tab.slider("Cap")).to_have_value("16")
    keyboard.press("Enter")
    arrive(3)
    for part in (tab.part("tour"), tab.part("why"), tab.page.locator(".cut")):
        expect(part).to_be_in_viewport(ratio=1)
    for _ in range(2):
        keyboard.press("PageDown")
    arrive(5)
    expect(tab.answer).to_contain_text("recall the wrong memory first: “Weekly report")
    tab.slider("Salience weight").press("PageDown")  # which a slider would otherwise take
    arrive(6)
    tab.page.get_by_role("button", name="End", exact=True).press("Enter")
    expect(tab.page).to_have_url(earlier)


def test_the_last_step_stays_in_view_at_a_press_too_many(at):
    tab = at("/?tour=9")
    tab.page.keyboard.press("PageDown")
    expect(tab.settle().part("tour")).to_be_in_viewport(ratio=1)


def test_the_mask_outlasts_the_tour_and_back(at):
    tab = at("/?cap=16")
    tab.part("mask").get_by_text("Mask").click()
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
    expect(tab.part("why")).to_contain_text("Text ")
    assert "Priya" not in tab.page.locator("body").inner_text()


def test_a_click_on_the_transcripts_step_shows_the_evidence(at):
    tab = at("/?tour=7")
    row = tab.page.locator(".wf-rounds details").first
    expect(row.get_by_text("Compactions 2 to 4: lost")).to_be_hidden()
    row.get_by_role("img", name="lost").first.click()
    expect(row.get_by_text("Compactions 2 to 4: lost")).to_be_in_viewport()
    expect(tab.part("transcript-curves")).to_be_in_viewport(ratio=1)


def test_quick_presses_each_turn_a_step_even_across_pages(at):
    tab = at("/?tour=3")
    for key, step in (("PageDown", 6), ("PageUp", 3)):
        for _ in range(3):
            tab.page.keyboard.press(key)
        expect(tab.settle().part("tour")).to_contain_text(f"Tour {step} of")
