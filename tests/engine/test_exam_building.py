import json
from collections import Counter

import pytest

from builders import FADING, exam_of, jsonl, memory, store_of
from whyforget import Exam, InputError, Policy, Study, grade, load_exam, rank
from whyforget.caps import exam_edits, labelling
from whyforget.caps.exam_edits import missing_starters, typed_rule
from whyforget.caps.labelling import label_memories
from whyforget.caps.verdict import rule_reach
from whyforget.model.reading import Upload
from whyforget.sources.opening import exam_from_log


def test_old_rules_are_needed_replaced_or_untested():
    ranking = rank(store_of(memory("a"), memory("b", 9, superseded_by="a"), memory("c")))
    grading = grade(ranking, exam_of({"id": "q", "needs": "a"}))
    assert label_memories(ranking, grading).to_list() == ["needed", "replaced", "untested"]
    assert label_memories(ranking, None).to_list() == ["untested", "replaced", "untested"]
    assert label_memories(ranking, grade(ranking, exam_of({"id": "q", "needs": "b"})))[1] == "needed"


def test_a_rule_counts_users_who_lose_one_and_the_faded_apart():
    ages = {"ana": 5, "bo": 5, "cy": 2000}
    allergies = [memory("a", age, scope=user, content="Nut allergy") for user, age in ages.items()]
    ranking = rank(store_of(*allergies, *(memory("b", scope=user) for user in ages)), FADING)
    reach = rule_reach(ranking, typed_rule("", "allerg, "))
    assert "3 memories for 3 users; a cap of 1 memory loses one for 2 users." in reach.sentence(1)
    assert "loses none. Apart from that, 1 has faded for 1 user" in reach.sentence(2)


def test_a_starter_is_offered_once_though_a_question_has_its_name():
    exam = exam_of({"id": "diet", "needs": "a"})
    added = exam_edits.with_rules(exam, missing_starters(exam))
    assert [rule.id for rule in added.rules] == ["allergy", "medication", "diet-2"]
    assert missing_starters(added) == []


def test_the_draw_is_uniform_over_live_memories_whatever_the_policy():
    store = store_of(*(memory(f"m{n}", 900 - n * 300) for n in range(4)), memory("x", superseded_by="m0"))
    ranking = rank(store)
    assert labelling.draw_order(ranking).equals(labelling.draw_order(rank(store, Policy(name="file-order"))))
    firsts = Counter(labelling.draw_order(ranking, seed)["id"][0] for seed in range(400))
    assert set(firsts) == {"m0", "m1", "m2", "m3"}
    assert all(70 < times < 130 for times in firsts.values())


def test_a_marked_memory_is_not_drawn_again():
    order = labelling.draw_order(rank(store_of(memory("a"), memory("b"), memory("c"))))
    exam = exam_edits.with_drawn(Exam(), ("", "a"), "Fact a")
    assert not exam.questions[0].critical
    assert labelling.still_to_mark(order, exam, [("", "b")])["id"].to_list() == ["c"]


def test_a_mark_replaces_the_last_one():
    kept = exam_edits.with_mark(Exam(), ("", "a"), "Fact", exam_edits.MUST_KEEP)
    before = kept.fingerprint
    gone = exam_edits.with_mark(kept, ("", "a"), "Fact", exam_edits.MUST_FORGET)
    assert [(q.needs, q.forbids, q.critical) for q in gone.questions] == [((), ("a",), True)]
    assert gone.fingerprint != before
    assert exam_edits.with_mark(gone, ("", "a"), "Fact", None).questions == ()


def test_merging_renames_a_clash_and_adds_nothing_twice():
    other = exam_of({"id": "q", "needs": "b"})
    both = exam_edits.merged(exam_of({"id": "q", "needs": "a"}), other)
    assert [question.id for question in exam_edits.merged(both, other).questions] == ["q", "q-2"]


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
def test_a_log_is_read_however_it_is_laid_out(log):
    (question,) = exam_from_log(Upload("log", log.encode()))[0].questions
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
    assert exam_edits.scopes_of(exam, store, "ana") == ["ana", "ana"]
    assert exam_edits.scopes_of(exam, store) == [None, "bo"]
