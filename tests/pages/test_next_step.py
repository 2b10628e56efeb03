import json

import pytest
from langgraph.store.sqlite import SqliteStore

from builders import jsonl

NOTES = [{"id": id, "content": f"Likes {id}", "created_at": "2026-01-01"} for id in ("tea", "cats", "rain")]


@pytest.fixture
def files(tmp_path):
    search = {"time": "2026-01-05T09:00:00Z", "question": "Drink?", "memory_ids": ["tea"]}
    texts = {
        "mine.jsonl": jsonl(NOTES),
        "exam.json": json.dumps({"question": [{"id": "q", "needs": ["tea"]}]}),
        "log.jsonl": jsonl([search]),
    }
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def test_the_next_step_follows_what_the_user_has_brought(visit, files):
    page = visit("/store")
    assert not page.part("next-step")  # a sample is nobody's own
    assert "Start an exam" in page.upload("Store files", files / "mine.jsonl").part("next-step")
    assert "See the cap" in page.upload("Exam file", files / "exam.json").part("next-step")
    assert "See the backtest" in page.upload("Log", files / "log.jsonl").part("next-step")
    page.press("See the backtest")
    assert page.address.startswith("/choose")
    assert page.control("section").value == "Backtest"
    assert not page.part("next-step")


def test_once_dismissed_it_stays_only_on_store(serve, visit, files):
    serve(files / "mine.jsonl")
    page = visit()
    assert "Start an exam" in page.part("next-step")
    assert not page.press("Dismiss").part("next-step")
    assert "Start an exam" in page.go_to("store").part("next-step")


def test_a_live_store_is_put_into_effect_only_on_some_evidence(serve, visit, files):
    with SqliteStore.from_conn_string(str(files / "live.db")) as store:
        store.setup()
        store.put(("ana",), "tea", {"content": "Likes tea"})
    serve(files / "live.db")
    page = visit("/store")
    assert "Start an exam" in page.part("next-step")
    assert "Go to Defend" in page.upload("Exam file", files / "exam.json").part("next-step")
