"""The slips of someone who follows the README on files of their own."""

from pathlib import Path

import pytest

from builders import jsonl, memory
from live_sql import LangGraphSqlite
from mem0_files import write_files


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_mistyped_user_of_a_saved_store_is_refused_but_an_erased_one_is_answered(cli):
    Path("s.jsonl").write_text(
        jsonl([memory("a", scope="ana", content="Owns a kayak"), memory("b", scope="ben")])
    )
    cli("import", "s.jsonl", "--name", "bot")
    run = cli("ask", "bot", "kayak", "--scope", "Ana")
    assert (run.code, "Perhaps you meant 'ana'" in run.err) == (2, True)
    cli("erase", "bot", "--scope", "ana", "--all", "--reason", "Request 1", "--yes")
    assert "erased" in cli("ask", "bot", "kayak", "--scope", "ana").out


def test_a_first_days_log_does_not_advise_a_cap_of_one(cli):
    Path("s.jsonl").write_text(jsonl([memory(f"m{n}", created_at="2026-03-01T09:00") for n in range(6)]))
    Path("log.jsonl").write_text(
        jsonl([{"time": "2026-03-01T10:00", "memory_ids": [f"m{n}"]} for n in (1, 2)])
    )
    found = cli("sweep", "s.jsonl", "--log", "log.jsonl", "--json").json
    assert (found["cap"], "No cap would have hidden any hit" in found["sentence"]) == (6, True)
    assert "served.\nThat is 2 of 2 searches." in cli("backtest", "s.jsonl", "--log", "log.jsonl").out


def test_exports_the_wrong_way_round_are_said_first(cli, tmp_path):
    old, new, _ = write_files(tmp_path)
    assert cli("diff", new, old).out.startswith("Note: These look the wrong way round")
    assert "wrong way" not in cli("diff", old, new).out


def test_sync_and_restore_take_the_saved_name_as_status_does(cli):
    live = LangGraphSqlite("store.db", [("ana", f"m{n}", f"Ana owns tree {n}") for n in range(6)])
    assert "--name: it is missing" in cli("sync", "store.db", "--cap", "5", "--yes").err
    cli("sync", "store.db", "--name", "bot", "--cap", "5", "--yes")
    assert (cli("sync", "bot", "--cap", "4", "--yes").code, len(live.marked())) == (0, 2)
    run = cli("restore", "bot", "--yes")
    assert (run.code, len(live.marked()), "hidden" in run.out) == (0, 0, False)


def test_a_memory_file_or_a_transcript_is_pointed_to_its_own_check(cli):
    Path("MEMORY.md").write_text("- Never push to main\n- Uses pnpm\n")
    assert "--policy claude-code or --policy openclaw" in cli("check", "MEMORY.md").err
    assert "This is a simulation" in cli("drift", "MEMORY.md").out
    said = {"role": "user", "content": "Never push to main."}
    line = {"type": "user", "uuid": "u1", "parentUuid": None, "sessionId": "s", "message": said}
    Path("session.jsonl").write_text(jsonl([line]))
    assert "run: whyforget drift session.jsonl" in cli("check", "session.jsonl").err
