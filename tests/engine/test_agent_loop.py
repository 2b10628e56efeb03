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

    with example["opened"](tmp_path / "memories.db") as store:
        items = store.search(("memories",))
    [hidden] = [item for item in items if "whyforget" in item.value]
    assert (len(items), hidden.value["text"]) == (5, "My bicycle is locked at the station")
    searches = [json.loads(line) for line in (tmp_path / "searches.jsonl").read_text().splitlines()]
    assert [search["hidden_ids"] for search in searches] == [[]] * 10 + [[hidden.key]]
