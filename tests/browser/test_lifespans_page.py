from playwright.sync_api import expect


def test_editing_lifespans_and_comparing_with_one_for_all(at):
    tab = at("/policies?store=priya&policy=recency&section=Lifespans")
    expect(tab.answer).to_contain_text("has no half-lives")
    tab.press("Use the default policy")
    expect(tab.answer).to_contain_text("8 of 26 live memories have faded")

    tab.page.get_by_text("One half-life for all", exact=True).click()
    expect(tab.answer).to_contain_text("has a cold")
    tab.settle().page.get_by_text("Ebbinghaus's savings", exact=True).click()
    expect(tab.page.get_by_text("not the chance of recall")).to_be_visible()
    tab.settle()

    tab.page.get_by_text("One half-life for all", exact=True).click()
    table = tab.settle().page.get_by_test_id("stDataFrame").first
    table.click(position={"x": table.bounding_box()["width"] - 45, "y": 52}, delay=100)
    expect(tab.answer).to_contain_text("7 of 26")

    tab.settle().press("Add a type")
    expect(tab.page.get_by_role("button", name="Add", exact=True)).to_be_in_viewport(ratio=1)
    tab.page.get_by_role("textbox", name="Type").press_sequentially("outage")  # and no Enter
    tab.page.get_by_role("button", name="Add", exact=True).click()
    tab.page.wait_for_url("**/*outage*")


def test_unticking_never_gives_back_the_half_life(at):
    tab = at("/policies?store=priya&section=Lifespans")
    tab.press("Add a type").page.get_by_role("textbox", name="Type").press_sequentially("working")
    tab.page.get_by_role("button", name="Add", exact=True).dblclick()
    tab.page.wait_for_url("**/*working*")
    tab.settle().press("Add a type")
    expect(tab.page.locator(".wf-error")).to_have_count(0)
    before, table = tab.page.url, tab.page.get_by_test_id("stDataFrame").first
    for row in (1, 2):  # working, edited to 30 days, and episodic, at its usual 180
        for is_never in (True, False):
            table.click(position={"x": table.bounding_box()["width"] - 45, "y": 52 + 35 * row}, delay=100)
            tab.page.wait_for_url(lambda url, is_never=is_never: ("never" in url) == is_never)
            tab.settle()
        assert tab.page.url == before


def test_a_cap_typed_without_enter_survives_switch(at):
    tab = at("/policies?store=support-fleet")
    tab.page.get_by_role("spinbutton", name="Cap").fill("66")
    tab.press("Switch to informative")
    expect(tab.answer).to_contain_text("At a cap of 66 memories, no policy beats informative")
