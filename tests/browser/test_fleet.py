from playwright.sync_api import expect


def test_from_the_fleet_to_one_user_and_back(tab, server):
    tab.open(f"{server}/?store=support-fleet&cap=20")
    expect(tab.answer).to_contain_text("A cap of 20 memories binds for 50 of 50 users")
    tab.drag("Cap", int(tab.slider("Cap").get_attribute("max")))
    expect(tab.answer).to_contain_text("binds for none of 50 users")
    tab.release()

    search = tab.page.get_by_role("textbox", name="Find a user")
    search.fill("GRET")
    search.press("Enter")
    tab.settle()
    tab.page.get_by_test_id("stDataFrame").click(position={"x": 30, "y": 52})
    expect(tab.answer).to_contain_text("does not bind")
    tab.settle()
    assert "scope=greta" in tab.page.url

    tab.choose("User", "Every user")
    expect(tab.answer).to_contain_text("binds for none of 50 users")
    assert "scope=" not in tab.page.url


def test_a_change_of_unit_keeps_the_cap_at_one_users_size(tab, server):
    tab.open(f"{server}/?store=support-fleet&cap=20&scope=greta")
    tab.page.get_by_role("button", name="← Every user").click()
    expect(tab.answer).to_contain_text("of 50 users")
    tab.settle().page.get_by_role("button", name="Policy: default").click()
    tab.page.get_by_text("tokens", exact=True).click()
    expect(tab.answer).to_contain_text("estimated tokens binds")
    # Twenty short sentences, and not the sum over fifty users.
    assert 200 < int(tab.settle().slider("Cap").input_value()) < 500
