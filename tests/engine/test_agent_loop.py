import json
import runpy
from datetime import timedelta
from pathlib import Path

from langgraph.store.memory import InMemoryStore

from builders import TODAY

Memory = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "agent_loop.py"))["Memory"]


def test_the_example_forgets_as_the_dashboard_does_on_a_real_langgraph_store(cli, tmp_path):
    policy = tmp_path / "policy.toml"
    policy.write_text("cap = 2\n[recall]\nslice = 1\n")
    memory = Memory(InMemoryStore(), "ana", str(policy))
    days = [TODAY + timedelta(days=day) for day in range(9)]

    def retrievable():
        return {record["content"] for record in memory.records() if record["tier"] == "long_term"}

    for day, fact in enumerate(["Ana cycles to town", "Ana has a cat", "Ana plays chess"]):
        assert memory.turn("hello", [fact], days[day]) == []
    assert retrievable() == {"Ana has a cat", "Ana plays chess"}
    assert memory.turn("Does Ana cycle?", [], days[3], confident=True) == []
    assert memory.turn("Any cats?", ["ana cycles to town!"], days[4]) == ["Ana has a cat"]
    assert retrievable() == {"Ana has a cat", "Ana cycles to town"}
    assert [record["access_count"] for record in memory.records()] == [0, 1, 0]

    export = tmp_path / "export.json"
    export.write_text(json.dumps(memory.records()))
    shown = cli("plan", export, "--policy", policy, "--json").json["memories"]
    assert [row["tier"] for row in shown] == [record["tier"] for record in memory.records()]
