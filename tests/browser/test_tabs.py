import re

from playwright.sync_api import expect

from driving import Tab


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


def test_five_tabs_keep_their_own_settings(browser, server):
    settings = {
        5: "weight=0.5",
        8: "policy=recency",
        11: "set=salience.use%3D0.3",
        14: "policy=lru",
        16: "weight=2.0",
    }
    # One context, so that the tabs share cookies and storage as a person's do.
    with browser.new_context(viewport={"width": 1280, "height": 720}) as context:
        tabs = {
            cap: Tab(context.new_page()).open(f"{server}/?store=priya&cap={cap}&{rest}")
            for cap, rest in settings.items()
        }
        before = {cap: shown(tab) for cap, tab in tabs.items()}
        assert [seen[1] for seen in before.values()] == ["5", "8", "11", "14", "16"]
        assert [seen[2] for seen in before.values()] == ["0.5", "0", "0", "0", "2"]
        assert "recency" in before[8][3]
        assert "edited" in before[11][3]

        # All five move at once, four of them to a cap that another has just left.
        for moved in (dict(zip(tabs, (8, 11, 14, 16, 3), strict=True)), {cap: cap for cap in tabs}):
            for cap, tab in tabs.items():
                type_cap(tab, moved[cap])
            for cap, tab in tabs.items():
                settle_at(tab, moved[cap])
                expect(tab.answer).to_contain_text(f"At a cap of {moved[cap]} memories,")

        assert {cap: shown(tab) for cap, tab in tabs.items()} == before
        assert [tab.script_errors for tab in tabs.values()] == [[]] * 5
