import pytest

from live_sql import LangGraphSqlite

pytestmark = pytest.mark.slow

TEXTS = ["was born in Leeds", "plays the oboe", "has a red bike", "likes tea", "runs", "sings"]


def test_a_cap_with_room_hides_an_old_memory_only_while_fading_is_on(cli, tmp_path):
    live = LangGraphSqlite(tmp_path / "store.db", [("ana", f"m{n}", text) for n, text in enumerate(TEXTS)])
    live.sql("update store set created_at = '2026-05-01 10:00:00'")
    live.sql("update store set created_at = datetime(created_at, '-240 days') where key = 'm0'")
    live.sql("update store set updated_at = created_at")

    def hidden_after(*options):
        run = cli("sync", live.name, "--name", "bot", "--yes", *options)
        assert run.code == 0, run.err
        return live.marked()

    assert hidden_after("--cap", 1000) == set()
    assert hidden_after("--fade") == {"m0"}
    assert hidden_after("--cap", 999) == {"m0"}
    assert hidden_after("--no-fade") == set()
