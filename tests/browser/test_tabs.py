import re

from playwright.sync_api import expect


def shown(tab):
    return (
        tab.answer.inner_text(),
        tab.slider("Cap").input_value(),
        tab.slider("Salience weight").input_value(),
        tab.part("policy").get_by_role("button").first.inner_text(),
        tab.part("why").locator(".wf-body").first.inner_text(),
        sorted(tab.page.url.split("&")),
    )


def type_cap(tab, cap):
    box = tab.page.get_by_role("spinbutton", name="Typed value")
    box.fill(str(cap))
    box.press("Enter")


def settle_at(tab, cap):
    expect(tab.page).to_have_url(re.compile(rf"cap={cap}\b"))
    tab.settle()


def test_tabs_of_one_window_keep_their_own_settings(new_tab, server):
    settings = {5: "weight=0.5", 8: "policy=recency", 11: "set=salience.use%3D0.3"}
    tabs = {cap: new_tab().open(f"{server}/?store=priya&cap={cap}&{rest}") for cap, rest in settings.items()}
    before = {cap: shown(tab) for cap, tab in tabs.items()}
    assert [seen[1:3] for seen in before.values()] == [("5", "0.5"), ("8", "0"), ("11", "0")]
    assert "recency" in before[8][3]
    assert "edited" in before[11][3]

    # All move at once, two of them to a cap that another has just left.
    for moved in ({5: 8, 8: 11, 11: 3}, {cap: cap for cap in tabs}):
        for cap, tab in tabs.items():
            type_cap(tab, moved[cap])
        for cap, tab in tabs.items():
            settle_at(tab, moved[cap])
            expect(tab.answer).to_contain_text(f"At {moved[cap]},")

    assert {cap: shown(tab) for cap, tab in tabs.items()} == before
