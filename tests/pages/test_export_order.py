from datetime import date
from pathlib import Path

from whyforget import Workspace

EXPORTS = Path(__file__).parents[1] / "exports"
FEBRUARY, APRIL = (EXPORTS / "only-a-loss" / f"{month}.json" for month in ("february", "april"))


def test_an_order_in_doubt_is_asked_about_and_can_be_changed(visit):
    page = visit("/audit?section=Changes").upload("Store files", APRIL, FEBRUARY).section("Changes")
    assert "Is this the right order?" in page.part("export-order")
    assert page.headline.startswith("A safety fact is gone")
    assert page.press("This one is older").headline.endswith("1 added.")
    assert not page.press("The order is right").part("export-order")
    page.press("Change the order or the dates").set("export-date-0", date(2026, 4, 30))
    page.set("export-date-1", date(2026, 2, 28))
    assert page.headline.startswith("A safety fact is gone")
    assert "From 28 Feb 2026 to 30 Apr 2026." in page.text


def test_served_exports_can_be_reordered_too(serve, visit):
    serve(FEBRUARY, "--with", APRIL)
    page = visit("/audit").section("Changes")
    assert page.press("This one is older").headline.endswith("1 added.")


def test_saving_asks_about_the_order_and_about_a_stranger(visit):
    def save(path):
        page.upload("Store files", path).unfold("Save to the workspace")
        return page.submit("Save", Name="bot")

    page = visit()
    save(APRIL)
    assert "may be older" in save(FEBRUARY).part("question-first")
    page.press("It is older")
    assert [each.number for each in Workspace().snapshots("bot")] == [2, 1]
    assert "there already, as snapshot 1" in save(APRIL).text
    assert "another store" in save(EXPORTS / "newest-lost" / "2026-02-28.json").part("question-first")
    page.press("Cancel")
    assert len(Workspace().snapshots("bot")) == 2
