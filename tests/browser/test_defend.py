import tomllib
from pathlib import Path

import pytest
from playwright.sync_api import expect


@pytest.mark.parametrize("held_ms", [0, 700])
def test_a_cap_typed_without_enter_is_the_one_downloaded(tab, server, held_ms):
    tab.open(f"{server}/choose?section=Defend")
    tab.part("current-cap").locator("input").fill("12")
    tab.page.get_by_role("button", name="Download…").click(delay=held_ms)
    expect(tab.settle().page.get_by_role("dialog")).to_contain_text("These are for a cap of 12 memories")
    files = []
    for label in ("Download the policy", "Download the report"):
        with tab.page.expect_download() as download:
            tab.press(label)
        files.append(Path(download.value.path()).read_text())
    assert tomllib.loads(files[0])["cap"] == 12
    assert "This report examines a cap of 12 memories" in files[1]
