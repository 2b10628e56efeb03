import pytest
from playwright.sync_api import expect

from builders import jsonl, memory


@pytest.mark.parametrize("page", ["", "/store"])
def test_one_button_switches_a_store_with_only_age_to_informative(tab, server, tmp_path, page):
    path = tmp_path / "plain.jsonl"
    path.write_text(jsonl([memory(f"m{n}", n, content=f"Ana owns tree {n}") for n in range(30)]))
    tab.open(server + page)
    expect(tab.part("suggestion")).to_have_count(0)
    tab.upload("Store files", path)
    tab.press("Looks right")
    expect(tab.page.get_by_role("button", name="Use informative")).to_be_in_viewport(ratio=1)
    tab.press("Use informative")
    expect(tab.part("policy").first).to_contain_text("Policy: informative")
    expect(tab.part("suggestion")).to_have_count(0)


def test_one_button_applies_both_of_claude_codes_limits(tab, server, tmp_path):
    path = tmp_path / "MEMORY.md"
    path.write_text("# Notes\n\n" + "".join(f"- Ana owns tree {n}\n" for n in range(210)))
    tab.open(server)
    tab.upload("Store files", path)
    expect(tab.part("suggestion")).to_contain_text("leaves out 12 memories")
    tab.press("Use claude-code")
    expect(tab.part("policy").first).to_contain_text("Policy: claude-code")
    expect(tab.part("suggestion")).to_have_count(0)
    expect(tab.page.get_by_text("200 lines").first).to_be_visible()
