import json

import pytest

from whyforget import InputError, Study

MEMORIES = [
    ("ana", "tea", "Ana drinks jasmine tea", "2026-01-01T10:00:00Z"),
    ("ana", "bike", "Ana rides a red bike", "2026-01-02T10:00:00Z"),
    ("ana", "cat", "Ana adopted a cat called Miso", "2026-02-01T09:59:00Z"),
    ("bo", "boat", "Bo sails a red boat", "2026-01-01T10:00:00Z"),
]
CHAT = [
    ("ana", "user", "Is Miso a cat?", "2026-01-20T10:00:00Z"),
    ("ana", "user", "I adopted a cat called Miso", "2026-02-01T10:00:00Z"),
    ("ana", "assistant", "You drink jasmine tea", "2026-02-01T10:01:00Z"),
    ("ana", "user", "Which tea do I drink?", "2026-02-02T10:00:00Z"),
    ("ana", "user", "Thanks!", "2026-02-02T10:01:00Z"),
    ("bo", "user", "Where is my red bike?", "2026-02-03T10:00:00Z"),
    ("ana", "user", "Feed the cat Miso", "2026-02-04T10:00:00Z"),
]
TURNS = [dict(zip(("user", "role", "content", "time"), row, strict=True)) for row in CHAT]


def write(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.fixture
def store(tmp_path):
    rows = [dict(zip(("scope", "id", "content", "created_at"), row, strict=True)) for row in MEMORIES]
    return write(tmp_path / "store.jsonl", rows)


@pytest.fixture
def chat(tmp_path):
    return write(tmp_path / "chat.jsonl", TURNS)


def notices(study):
    return {notice.kind: notice.message for notice in study.notices}


@pytest.mark.parametrize(
    "rows",
    [
        TURNS,
        [turn | {"id": number} for number, turn in enumerate(TURNS)],
        [{"messages": TURNS}],
        [
            {"user_id": user, "created_at": at, "messages": [{"role": role, "content": [{"text": text}]}]}
            for user, role, text, at in CHAT
        ],
        [{"scope": user, "question": text, "time": at} for user, role, text, at in CHAT if role == "user"],
    ],
)
def test_a_message_hits_only_its_users_earlier_memories(store, tmp_path, rows):
    study = Study.open(store, log=write(tmp_path / "log.jsonl", rows))
    assert study.store.searches["id"].to_list() == ["tea", "boat", "cat"]
    assert "3 of 6 messages. Left out 3 with no good hit" in notices(study)["estimated-log"]
    assert "(estimated)" in study.backtest().sentence
    use = next(term for term in study.replace(scope="ana").why("tea").terms if term.signal == "use")
    assert (use.value, use.origin) == (0.05, "inferred")
    assert "estimated" in use.evidence


def test_an_undated_memory_never_matches_a_statement(tmp_path):
    store = write(tmp_path / "s.jsonl", [{"id": "cat", "content": "Has a cat called Miso"}])
    assert Study.open(store, log=write(tmp_path / "a.jsonl", TURNS[:2])).store.searches.height == 1
    with pytest.raises(InputError, match="good hit"):
        Study.open(store, log=write(tmp_path / "b.jsonl", TURNS[1:2]))


def test_estimated_uses_are_not_saved_or_converted(cli, store, chat, tmp_path):
    place = tmp_path / "w.db"
    assert cli("import", store, "--log", chat, "--name", "s", "--workspace", place).code == 0
    assert Study.open("s", workspace=place).store.events.is_empty()
    assert cli("convert", store, "--log", chat, "-o", tmp_path / "out.jsonl").code == 0
    assert "last_used_at" not in (tmp_path / "out.jsonl").read_text()


@pytest.mark.slow
def test_grading_on_the_searches_that_fed_the_uses_is_warned_of(cli, store, tmp_path):
    search = {"time": "2026-02-05", "scope": "ana", "question": "Drink?", "memory_ids": ["tea", "cat"]}
    log, exam = write(tmp_path / "log.jsonl", [search]), tmp_path / "exam.toml"
    cli("exam", log, "--top", "1", "-o", exam)
    assert Study.open(store, exam=exam).exam.questions[0].ids == ["tea"]
    for command in ("sweep", "check", "compare"):
        found = cli(command, store, "--exam", exam, "--log", log, "--json").json
        assert "leak" in [problem["kind"] for problem in found["problems"]]
    assert b"flatters" in Study.open(store, exam=exam, log=log).report()
    assert "leak" not in notices(Study.open(store, exam=exam, log=log, as_of="2026-02-03"))
    assert "leak" not in notices(Study.open("sample:support-fleet"))


@pytest.mark.parametrize(("named", "id"), [({"memory_ids": ["tea"]}, "log-1"), ({}, "estimated-1")])
def test_a_log_without_times_makes_an_exam(store, tmp_path, named, id):
    study = Study.open(
        store, log=write(tmp_path / "l.jsonl", [{"user": "ana", "query": "Which tea?", **named}])
    )
    assert [(question.id, question.ids) for question in study.exam.questions] == [(id, ["tea"])]
    assert "no uses and no backtest" in notices(study)["log-without-times"]
    assert ("estimated-questions" in notices(study)) == (not named)
    assert not study.has_traffic
