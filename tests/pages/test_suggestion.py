import pytest

from builders import jsonl, memory


@pytest.mark.parametrize("address", ["/", "/store"])
def test_one_button_switches_a_store_with_only_age_to_informative(visit, tmp_path, address):
    path = tmp_path / "plain.jsonl"
    path.write_text(jsonl([memory(f"m{n}", n, content=f"Ana owns tree {n}") for n in range(30)]))
    page = visit(address)
    assert not page.part("suggestion")
    page.upload("Store files", path).press("Looks right").press("Use informative")
    assert "Policy: informative" in page.text
    assert not page.part("suggestion")


def test_one_button_applies_both_of_claude_codes_limits(visit, tmp_path):
    path = tmp_path / "MEMORY.md"
    path.write_text("# Notes\n\n" + "".join(f"- Ana owns tree {n}\n" for n in range(210)))
    page = visit().upload("Store files", path)
    assert "leaves out 12 memories" in page.part("suggestion")
    assert "Policy: claude-code" in page.press("Use claude-code").text
    assert not page.part("suggestion")
    assert "200 lines" in page.text
