import re

from playwright.sync_api import expect


def shown(tab):
    return (
        tab.answer.inner_text(),
        tab.slider("Cap").input_value(),
        tab.slider("Salience weight").input_value(),
        tab.part("policy").get_by_role("button").first.inner_text(),
        tab.part("why").locator(".wf-body").first.inner_text(),
    )


def type_cap(tab, cap):
    box = tab.page.get_by_role("spinbutton", name="Typed value")
    box.fill(str(cap))
    box.press("Enter")


def test_tabs_of_one_window_keep_their_own_settings(at, tab, server):
    tabs = {5: at("/?cap=5&policy=recency&weight=0.5"), 8: tab.open(f"{server}/?cap=8&set=salience.use=0.3")}
    before = {cap: shown(tab) for cap, tab in tabs.items()}
    assert [seen[1:3] for seen in before.values()] == [("5", "0.5"), ("8", "0")]
    assert ("recency" in before[5][3], "edited" in before[8][3]) == (True, True)

    # Both move at once, each to the cap that the other has just left.
    for moved in ({5: 8, 8: 5}, {5: 5, 8: 8}):
        for cap, tab in tabs.items():
            type_cap(tab, moved[cap])
        for cap, tab in tabs.items():
            expect(tab.page).to_have_url(re.compile(rf"cap={moved[cap]}\b"))
            expect(tab.settle().answer).to_contain_text(f"At {moved[cap]},")

    assert {cap: shown(tab) for cap, tab in tabs.items()} == before
