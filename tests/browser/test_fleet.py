import polars as pl
from playwright.sync_api import expect

from driving import serving
from one_user import LARGE_VARIABLE


def test_from_the_fleet_to_one_user_and_back(tab, server):
    tab.open(f"{server}/?store=support-fleet&cap=20")
    expect(tab.answer).to_contain_text("At 20,")
    expect(tab.part("verdict")).to_contain_text("binds for 50 of 50 users")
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


def test_a_forecast_stays_with_its_user_and_a_change_of_unit_keeps_the_cap_at_one_users_size(tab, server):
    tab.open(f"{server}/?store=support-fleet&cap=20&scope=greta")
    expect(tab.answer).not_to_contain_text("Forecast")
    tab.slider("Date").press("End")
    expect(tab.answer).to_contain_text("Forecast for")
    tab.settle().press("← Every user")
    expect(tab.answer).not_to_contain_text("Forecast")
    assert "as_of" not in tab.page.url

    expect(tab.part("verdict")).to_contain_text("of 50 users")
    tab.settle().page.get_by_role("button", name="Policy: default").click()
    tab.page.get_by_text("tokens", exact=True).click()
    expect(tab.answer).to_contain_text("estimated tokens")
    # Twenty short sentences, and not the sum over fifty users.
    assert 200 < int(tab.settle().slider("Cap").input_value()) < 500


def test_from_the_summary_to_a_user_and_back(tab, tmp_path):
    rows = {"scope": ["ana", "ben", "ben"], "content": ["Ana runs", "Ben swims", "Ben likes tea"]}
    pl.DataFrame(rows).write_parquet(store := tmp_path / "fleet.parquet")
    with serving(store, "--cap", 1, environment={LARGE_VARIABLE: "2"}) as address:
        tab.open(address)
        expect(tab.answer).to_contain_text("3 memories of 2 users")
        tab.page.get_by_test_id("stDataFrame").click(position={"x": 30, "y": 52})
        expect(tab.answer).to_contain_text("Ben")
        assert "scope=ben" in tab.settle().page.url
        tab.page.go_back()
        expect(tab.answer).to_contain_text("3 memories of 2 users")
