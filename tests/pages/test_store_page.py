import re

import pytest

from builders import jsonl, memory


def test_a_store_opens_on_what_is_wrong_with_it(visit, tmp_path):
    path = tmp_path / "copies.jsonl"
    copies = [memory(f"c{n}", content=text) for n, text in enumerate(["Ana likes tea", "ana likes tea!"])]
    path.write_text(jsonl([*copies, memory("r", 400, content="Always answer in French")]))
    page = visit("/store").upload("Store files", path)
    assert re.fullmatch(r"This store has \d things? to look at.+\.", page.headline)
    assert "ana likes tea" in page.text.lower()
    assert "the wording suggests" in page.text
    assert "the wording suggests" not in page.set("infer", False).text


@pytest.mark.parametrize("unit", ["tokens", "lines"])
def test_another_unit_keeps_the_same_memories(visit, unit):
    page = visit("/?cap=16").choose("Count the cap in", unit)
    assert re.search(rf"At \d+ (estimated )?{unit}, the diet question breaks", page.headline)
    assert "2 evicted" in page.text


@pytest.mark.parametrize("policy", ["default", "claude-code"])
def test_a_rule_past_a_memory_files_limit_is_a_finding(serve, visit, tmp_path, policy):
    notes = [f"- Module {n} builds widget {n * 37}" for n in range(205)]
    (path := tmp_path / "MEMORY.md").write_text("\n".join([*notes, "- Never push to main."]))
    serve(path, "--policy", policy)
    page = visit("/store")
    assert "rules that are not loaded" in page.headline.lower()
    assert "does not load the rule “Never push to main" in page.text
