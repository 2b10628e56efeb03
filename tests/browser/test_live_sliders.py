"""After a live slider has moved, the rest of the page agrees with it."""

import re

from playwright.sync_api import expect

from builders import jsonl, memory
from driving import serving


def test_the_bar_says_that_a_weight_was_edited_and_that_it_was_reset(tab, server):
    tab.open(server).slider("Weight of use").press("ArrowRight")
    expect(tab.part("policy")).to_contain_text("(edited)")
    tab.settle().press("Reset")
    expect(tab.part("policy")).not_to_contain_text("(edited)")


def test_a_new_unit_converts_the_cap_that_the_slider_last_set(tab, server):
    def in_tokens():
        tab.press("Policy: default").page.get_by_text("tokens", exact=True).click()
        expect(tab.page).to_have_url(re.compile("unit=tokens"))
        return tab.settle().page.url

    tab.open(server).drag("Cap", 5)
    tab.release()
    dragged = in_tokens()
    tab.open(f"{server}/?cap=5")
    assert in_tokens() == dragged


def test_an_erasure_elsewhere_takes_effect_with_the_next_move(tab, cli, tmp_path):
    workspace, path = ("--workspace", tmp_path / "workspace.db"), tmp_path / "store.jsonl"
    path.write_text(jsonl([memory("a"), memory("b", content="The locker code is 4711")]))
    assert cli("import", path, "--name", "bot", *workspace).code == 0
    with serving(*workspace) as address:
        tab.open(address).upload("Store files", path)
        expect(tab.part("map")).to_contain_text("locker")
        assert cli("erase", "bot", "b", "--reason", "Asked to", "--yes", *workspace).code == 0
        tab.slider("Cap").press("ArrowLeft")
        expect(tab.page.get_by_text("A memory was erased")).to_be_visible()
        tab.settle()  # the notice moves the map, whose old copy stays until the run ends
        expect(tab.part("map")).not_to_contain_text("locker")
