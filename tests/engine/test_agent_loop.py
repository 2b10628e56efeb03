import json
import runpy
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[2] / "examples" / "agent_loop.py"


def test_the_example_hides_the_unused_memory_and_answers_for_it(tmp_path, capsys):
    example = runpy.run_path(str(EXAMPLE))
    example["main"](tmp_path)
    week, answer = capsys.readouterr().out.split("Complaint:")
    assert "Where is my bicycle locked?\n  Agent: I don't know." in week
    assert "recorded by whyforget, and enforced" in answer

    alarm, mended = answer.split("the cap is raised")
    assert ["not holding" in part for part in (week, alarm, mended)] == [False, True, False]
    assert ["is holding" in part for part in (week, alarm, mended)] == [True, False, True]
    assert "I don't know" not in mended
    with example["opened"](tmp_path / "memories.db") as store:
        assert ["whyforget" in item.value for item in store.search(("memories",))] == [False] * 6
    searches = [json.loads(line) for line in (tmp_path / "searches.jsonl").read_text().splitlines()]
    assert [len(search["hidden_ids"]) for search in searches[:11]] == [0] * 10 + [1]
