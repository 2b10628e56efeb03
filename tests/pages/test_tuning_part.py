import json

from builders import jsonl

TUNE = "Tune the policy on this log"


def test_one_button_tunes_and_one_takes_the_winner(visit, serve, tmp_path):
    notes = [{"id": f"m{n}", "content": f"Note {n}", "created_at": f"2026-03-0{n}"} for n in range(1, 6)]
    log = [
        {"time": f"2026-03-0{n}T09:00:00Z", "question": "What?", "memory_ids": ["m1"]} for n in range(1, 6)
    ]
    (tmp_path / "store.jsonl").write_text(jsonl(notes))
    (tmp_path / "log.jsonl").write_text("\n".join(map(json.dumps, log)))
    serve(tmp_path / "store.jsonl", "--log", tmp_path / "log.jsonl", "--policy", "recency", "--cap", 2)
    page = visit("/choose?section=Backtest").press(TUNE)
    assert "Better service at the same cap, with adaptive." in page.text
    page.press("Use adaptive at a cap of 2 memories")
    assert "every search would have been served" in page.text
    assert "Better service" not in page.text
    assert "Nothing beats" in page.press(TUNE).text
