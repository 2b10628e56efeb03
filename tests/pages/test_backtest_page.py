import json

from builders import jsonl, memory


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
    assert "Set the cap to 2 memories, for now." in page.text
    assert page.headline.startswith("You may not need a cap: the one to set saves no prompt tokens")
    assert "50% of searches would have missed their best memory" in page.text
    assert "it ranks 2" in page.choose("miss", "Miss 3, 12 Jan").text
    assert b"Secret" not in page.set("Mask", True).sent
    assert "every search would have been served" in page.press("Use a cap of 2 memories").text
