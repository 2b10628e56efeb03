"""A store's user column names the user in its log and its exam too."""

import json

import pytest

from builders import jsonl
from whyforget import ReadOptions, Study

COLUMNS = pytest.mark.parametrize(
    ("column", "mapped"), [("customer_id", False), ("Client", True), ("name", True)]
)


@pytest.fixture
def store(tmp_path, column):
    """Both users have an m1, and only Ana has an m2."""
    path = tmp_path / "store.csv"
    path.write_text(
        f"{column},id,content,created_at\n"
        "ana,m1,Ana drinks green tea,2026-01-01\n"
        "ana,m2,Ana rides a red bike,2026-01-01\n"
        "ben,m1,Ben plays the oboe,2026-01-01\n"
    )
    return path


def options(column, mapped):
    return ReadOptions(map={"scope": column} if mapped else {})


def written(path, rows):
    lines = [",".join(rows[0]), *(",".join(row.values()) for row in rows)]
    path.write_text("\n".join(lines) if path.suffix == ".csv" else jsonl(rows))
    return path


@COLUMNS
@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_a_use_goes_to_the_user_that_the_log_names(store, column, mapped, suffix):
    log = written(
        store.with_name(f"log.{suffix}"), [{"time": "2026-02-01", column: "ben", "memory_ids": "m1"}]
    )
    study = Study.open(store, log=log, options=options(column, mapped))
    assert study.store.events.select("scope", "id").rows() == [("ben", "m1")]


@COLUMNS
def test_a_message_is_searched_for_among_its_own_users_memories(store, column, mapped):
    chat = {
        column: "ben",
        "time": "2026-02-01",
        "messages": [{"role": "user", "content": "Who plays the oboe?"}],
    }
    log = store.with_name("chat.jsonl")
    log.write_text(jsonl([chat, chat]))
    study = Study.open(store, log=log, options=options(column, mapped))
    assert study.store.searches.select("scope", "id").rows() == [("ben", "m1")] * 2


@pytest.mark.slow
@COLUMNS
@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_a_question_is_graded_against_its_own_user_alone(cli, store, column, mapped, suffix):
    rows = [
        {column: "ana", "question": "Bike?", "needs": "m2"},
        {column: "ben", "question": "Oboe?", "needs": "m1"},
    ]
    exam = written(store.with_name(f"exam.{suffix}"), rows)
    study = Study.open(store, exam=exam, options=options(column, mapped))
    assert [question.scope for question in study.exam.questions] == ["ana", "ben"]
    flags = ["--map", f"scope={column}"] if mapped else []
    assert cli("check", store, "--exam", exam, "--scope", "ben", "--cap", 1, *flags).code == 0


@pytest.mark.slow
@COLUMNS
def test_erasing_a_user_takes_their_lines_from_the_log(cli, store, column, mapped, tmp_path):
    rows = [{"time": "2026-02-01", column: user, "memory_ids": "m1"} for user in ("ana", "ben")]
    log = written(tmp_path / "log.jsonl", rows)
    where = ["--workspace", tmp_path / "workspace.db"]
    flags = ["--map", f"scope={column}"] if mapped else []
    assert cli("import", store, "--name", "shop", "--log", log, *flags, *where).code == 0
    assert cli("erase", "shop", "--scope", "ben", "--all", "--reason", "Asked", "--yes", *where).code == 0
    assert [json.loads(line) for line in log.read_text().splitlines()] == rows[:1]


@pytest.mark.parametrize("column", ["user"])
def test_beside_a_list_of_memories_an_id_numbers_the_search(store):
    rows = [{"id": "m1", "time": "2026-02-01", "user": "ana", "retrieved_ids": "m2"}]
    study = Study.open(store, log=written(store.with_name("log.csv"), rows))
    assert study.store.events["id"].to_list() == ["m2"]
