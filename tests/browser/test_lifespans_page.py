from playwright.sync_api import expect


def test_editing_lifespans_and_comparing_with_one_for_all(tab, server):
    tab.open(f"{server}/policies?store=priya&policy=recency&section=Lifespans")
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
    tab.choose("Type", "outage")
    tab.page.get_by_role("button", name="Add", exact=True).click()
    tab.page.wait_for_url("**/*outage*")
