import re

import pytest

from builders import jsonl, memory


def test_a_store_opens_on_what_is_wrong_with_it(visit, tmp_path):
    path = tmp_path / "copies.jsonl"
    copies = [memory(f"c{n}", content=text) for n, text in enumerate(["Ana likes tea", "ana likes tea!"])]
    path.write_text(jsonl([*copies, memory("r", 400, content="Always answer in French")]))
    page = visit("/store").upload("Store files", path)
    assert "to look at" in page.headline
    assert "ana likes tea" in page.text.lower()
    assert "% inferred" in page.chart("coverage")
    assert "% inferred" not in page.set("infer", False).chart("coverage")


@pytest.mark.parametrize("unit", ["tokens", "lines"])
def test_another_unit_keeps_the_same_memories(visit, unit):
    page = visit("/?cap=16").choose("Count the cap in", unit)
    assert re.search(rf"At \d+ (estimated )?{unit}, the diet question breaks", page.headline)
    assert "2 evicted" in page.text
