"""What a careless user does to a tab: Back, refresh, a double click, a server that restarts."""

import re
from urllib.parse import urlsplit

from playwright.sync_api import expect

from builders import jsonl, memory
from driving import free_port, serving


def drag_cap(tab, cap):
    tab.drag("Cap", cap)
    return tab.release()


def back(tab):
    tab.page.go_back()
    return tab.settle()


def forward(tab):
    tab.page.go_forward()
    return tab.settle()


def try_using(tab):
    return tab.adjust("What if").page.get_by_role("button", name="Use it").last


def own_store(tmp_path):
    (path := tmp_path / "mine.jsonl").write_text(jsonl([memory(name) for name in "abcde"]))
    return path


def test_a_closed_popover_does_not_bring_back_the_policy_or_the_date(at):
    tab = at("/?as_of=2026-01-01")
    tab.press("Policy:").choose("Policy", "lru")
    tab.page.get_by_test_id("stPopoverBody").get_by_text("tokens", exact=True).click()
    tab.settle().close_panels().press("As of")
    tab.page.get_by_text("Now", exact=True).click()
    tab.settle().close_panels().press("Reset").choose("Store", "support-fleet").choose("Store", "priya")
    assert urlsplit(drag_cap(tab, 16).page.url).query == "store=priya&cap=16"
    expect(tab.answer).to_contain_text("the diet question breaks")
    tab.press("Policy:").choose("Policy", "lru")
    assert "policy=lru" in tab.page.url, "the old value can still be chosen"


def test_back_and_forward_take_one_action_at_a_time(tab, server):
    def shown():
        return tab.page.url, tab.answer.inner_text()

    tab.open(server)
    trail = [shown()]
    for act in (
        lambda: drag_cap(tab, 16),
        lambda: tab.go_to("Choose a cap"),
        lambda: tab.section("Exam"),
        lambda: tab.go_to("Explore"),
        lambda: tab.choose("Store", "support-fleet"),
        lambda: tab.choose("User", "greta"),
    ):
        act()
        trail.append(shown())
    for move, stops in ((back, trail[-2:-5:-1]), (forward, trail[-3:]), (back, trail[-2::-1])):
        for address, headline in stops:
            expect(move(tab).answer).to_have_text(headline)
            assert tab.page.url == address
    expect(tab.slider("Cap")).to_have_value("20")
    tab.page.go_back()
    assert tab.page.url == "about:blank"


def test_back_walks_the_tour_and_leaves_it(at):
    tab = at("/?cap=7")
    tab.press("Tour")
    for _ in range(5):
        tab.press("Next")
    for step in (5, 4, 3, 2, 1):
        expect(back(tab).part("tour")).to_contain_text(f"Tour {step} of 9")
    expect(back(tab).answer).to_contain_text("At 7,")
    expect(tab.part("tour")).to_have_count(0)
    expect(forward(forward(tab)).slider("Cap")).to_have_value("16")


def test_an_upload_and_its_what_ifs_survive_back_and_a_double_click_tries_one(at, tmp_path):
    tab = at("/")
    drag_cap(tab.upload("Store files", own_store(tmp_path)), 2)
    try_using(tab).click()
    tried = tab.settle().page.url
    assert "what-ifs" in tried
    for _ in range(3):
        back(tab)
    expect(tab.answer).to_contain_text("A cap of 20 memories does not bind")
    assert "store=" not in tab.page.url
    for _ in range(3):
        forward(tab)
    assert tab.page.url == tried
    expect(tab.part("lost")).to_have_count(0)
    expect(tab.part("context")).to_contain_text(re.compile("what-if", re.I))

    button = try_using(tab)  # drawn anew since the first click, so a second would land on it
    button.hover()
    asked = tab.settle().reruns.asked
    tab.page.mouse.down(click_count=2)
    tab.page.mouse.up(click_count=2)
    assert tab.settle().reruns.asked == asked
    button.click()
    assert tab.settle().reruns.asked > asked


def test_a_tab_says_that_the_server_is_gone_and_recovers_when_it_is_back(tab, tmp_path):
    start = {"port": free_port(), "environment": {"WHYFORGET_WORKSPACE": str(tmp_path / "w.db")}}
    with serving(**start) as server:
        headline = drag_cap(tab.open(server), 16).answer.inner_text()
    expect(tab.page.get_by_text("The server is not answering")).to_be_visible()
    with serving(**start):
        tab.page.wait_for_event("load", timeout=90_000)
        expect(tab.answer).to_have_text(headline)
        expect(drag_cap(tab.settle(), 10).answer).to_contain_text("At 10,")
        expect(tab.part("why")).to_contain_text("cap of 10")
