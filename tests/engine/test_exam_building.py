import json

import pytest

from builders import exam_of, jsonl, memory, store_of
from whyforget import InputError, Study, load_exam


def test_old_rules_are_needed_replaced_or_untested():
    study = Study.open(store_of(memory("a"), memory("b", 9, superseded_by="a"), memory("c")))

    def labels(*needs):
        exam = exam_of({"id": "q", "needs": needs}) if needs else None
        return study.replace(exam=exam).find("").sort("id")["exam"].to_list()

    assert labels("a") == ["needed", "replaced", "untested"]
    assert labels() == ["untested", "replaced", "untested"]
    assert labels("b")[1] == "needed"


@pytest.mark.parametrize(
    "log",
    [
        "user,Question,Memory IDs\nana,Tea?,a; 7\nana,Hello,\n",
        "user,query,retrieved\nana,Tea?,\"['a', 7]\"\n",
        "id,user_id,query,memory_id\n1,ana,Tea?,a\n2,ana,Tea?,7\n",
        jsonl([{"scope": "ana", "question": "Tea?", "ids": ids} for ids in (["a", 7], [])]),
        json.dumps({"user": "ana", "query": "Tea?", "results": [{"id": "a"}, {"id": 7}]}),
        json.dumps({"log": [{"user": "ana", "query": "Tea?", "ids": ["a", "7"]}]}),
    ],
)
def test_a_log_is_read_however_it_is_laid_out(log, cli, tmp_path):
    (tmp_path / "log").write_text(log)
    cli("exam", tmp_path / "log", "-o", tmp_path / "exam.toml")
    (question,) = load_exam(tmp_path / "exam.toml").questions
    assert (question.scope, question.text, question.needs) == ("ana", "Tea?", (("a",), ("7",)))
    assert not question.critical


def test_the_command_writes_an_exam_and_says_what_a_log_omits(cli, tmp_path):
    log, out = tmp_path / "log.csv", tmp_path / "exam.toml"
    log.write_text("question,ids\nTea?,a\nTea?,a\n")
    assert "already forgotten" in cli("exam", log, "-o", out).out
    assert [question.critical for question in load_exam(out).questions] == [False, False]
    log.write_text("question,time\nTea?,noon\n")
    assert cli("exam", log, "-o", out).code == 2


def test_ids_tell_a_question_its_scope_or_it_is_refused():
    store = store_of(memory("a", scope="ana"), memory("a", scope="bo"), memory("b", scope="bo"))
    settled = Study.open(store, exam=exam_of({"id": "q", "needs": ["a", "b"]}))
    assert settled.grading.questions["scope"].to_list() == ["bo"]
    with pytest.raises(InputError, match="names no user"):
        Study.open(store, exam=exam_of({"id": "q", "needs": "a"})).check()


def test_a_memory_that_the_chosen_user_has_lost_is_not_looked_for_in_another():
    store = store_of(memory("a", scope="ana"), memory("a", scope="bo"), memory("b", scope="bo"))
    exam = exam_of({"id": "1", "needs": "a"}, {"id": "2", "needs": "b"})
    graded = Study.open(store, exam=exam, scope="ana").grading.questions
    assert graded["scope", "reason"].rows() == [("ana", None), ("ana", "missing")]
