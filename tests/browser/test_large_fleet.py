import polars as pl
from playwright.sync_api import expect

from driving import serving
from whyforget.cluster.one_user import LARGE_VARIABLE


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
