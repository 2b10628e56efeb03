from playwright.sync_api import expect


def test_a_what_if_follows_the_user_and_the_date_moves_the_store(tab, server):
    tab.open(f"{server}/policies?store=priya&cap=10&section=What+if")
    tab.press("Pin it")
    expect(tab.answer).to_contain_text("climbs back from evicted to kept")
    expect(tab.page.get_by_text("Went out: 1 memory")).to_be_visible()

    tab.section("Time")
    tab.part("as-of").get_by_role("button").first.click()
    tab.page.get_by_text("Now", exact=True).click()
    tab.page.wait_for_url("**as_of=now**")
    tab.settle().page.keyboard.press("Escape")

    tab.go_to("Audit")
    expect(tab.page.get_by_text("What-ifs are left out here")).to_be_visible()
    tab.press("1 what-if · Clear")
    expect(tab.part("clear-what-ifs")).to_have_count(0)
