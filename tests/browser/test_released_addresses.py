"""Every page, section and part that version 1 put in an address still leads to what it showed."""

import pytest
from playwright.sync_api import expect

RELEASED = {
    "": "Salience weight",
    "store": "Signals",
    "choose": "What breaks first",
    "choose?part=costs": "Worst losses at",
    "choose?part=terms": "Margin above the minimum",
    "choose?part=unsavable&set=tiers.long_term=1": "No cap can save",
    "choose?section=Cost": "Worst losses at",
    "choose?section=Exam": "Build the exam",
    "choose?section=Exam&part=Random+draw": "Random draw",
    "choose?section=Time": "Assumptions",
    "choose?section=Defend": "Put it into effect",
    "audit": "What was forgotten?",
    "audit?part=2026-03-01": "As of 1 Mar 2026",
    "audit?section=Changes": "export",
    "audit?section=Ledger": "ledger",
    "compaction": "Round by round",
    "compaction?section=Which+end": "Drop the weakest",
    "compaction?section=Summary": "Download the summary",
    "compaction?section=Lineage": "no summaries",
    "compaction?section=Summariser": "Open a saved result",
    "policies": "policies",
    "policies?section=Lifespans": "One half-life for all",
    "policies?section=Time": "Reset the date",
    "policies?section=Time&store=support-fleet&as_of=2026-01-02": "On 2 Jan 2026",
    "policies?section=What+if": "Pin it",
    "policies?section=What+if&store=support-fleet": "Pin it",
    "policies?section=Recall": "The slice: what reaches the prompt",
}


@pytest.mark.parametrize(("address", "words"), RELEASED.items())
def test_a_released_address_shows_its_content_and_back_leaves_it(server, tab, address, words):
    tab.open(f"{server}/{address}{'&' if '?' in address else '?'}cap=7")
    expect(tab.page.get_by_text(words).filter(visible=True).first).to_be_visible()
    assert "cap=7" in tab.page.url
    expect(tab.page.locator(".wf-error")).to_have_count(0)
    tab.page.go_back()
    assert tab.page.url == "about:blank"


def test_time_does_not_come_along_to_policies_where_a_refresh_would_lead_back(server, tab):
    tab.open(f"{server}/choose?section=Time").go_to("Policies")
    assert "/policies" in tab.open(tab.page.url).page.url
