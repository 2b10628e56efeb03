import json

from builders import jsonl, memory
from whyforget import Study


def test_a_log_chooses_the_cap_and_each_miss_has_its_why(serve, visit, tmp_path):
    notes = [
        memory(id, content=f"Secret {id}") | {"created_at": f"2026-01-0{n}"} for n, id in enumerate("abc", 1)
    ]
    (store := tmp_path / "store.jsonl").write_text(jsonl(notes))
    searches = (
        {"time": f"2026-01-1{day}", "question": "Secret?", "memory_ids": [id]}
        for day in range(5)
        for id in "bc"
    )
    (log := tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, searches)))
    serve(store, "--log", log, "--policy", "recency", "--cap", 1)
    page = visit("/choose")
    study = Study.open(store, log=log, policy="recency", cap=1)
    assert page.headline == study.benefit().headline != ""
    assert "2 memories, for now." in page.text
    assert "50% of searches" in page.text
    assert "The simulated misses" in page.text
    assert "it ranks 2" in page.choose("miss", "Miss 3, 12 Jan").text
    assert b"Secret" not in page.set("Mask", True).sent
    assert "The simulated misses" not in page.press("Use a cap of 2 memories").text
