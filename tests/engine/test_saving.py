"""Saving a policy and an exam with a store."""

import pytest

from whyforget import Exam, Policy, Workspace, store_from_records

SECRET = "Maya is allergic to peanuts"
EXAM = Exam.model_validate({"question": [{"id": "q", "needs": "b", "text": f"Is it so that {SECRET}?"}]})


@pytest.fixture
def space(tmp_path):
    space = Workspace(tmp_path / "saving.db")
    store = store_from_records([{"id": "a", "content": SECRET}, {"id": "b", "content": "Likes tea"}])
    space.import_store(store, "live", actor="ann")
    return space


def test_a_saved_policy_and_exam_come_back_and_are_written_once(space):
    policy = Policy(name="lru", cap=7, compared=8)
    assert space.save("live", policy=policy, exam=EXAM, actor="ann") == 2
    assert space.save("live", policy=policy, exam=EXAM, actor="ann") is None
    assert space.saved_policy("live") == policy
    assert space.load("live").exam.questions == EXAM.questions
    assert space.log("live")["kind"].to_list() == ["import", "save"]
    assert space.verify().ok


def test_an_exam_can_be_emptied_and_the_policy_stands(space):
    assert space.save("live", exam=Exam(), actor="ann") is None
    space.save("live", policy=Policy(cap=7), exam=EXAM, actor="ann")
    assert space.save("live", exam=Exam(), actor="ann") == 3
    assert space.load("live").exam is None
    assert space.saved_policy("live").cap == 7


def test_saving_brings_no_erased_wording_back(space):
    space.erase("live", "a", actor="ann", reason="asked")
    policy = Policy.model_validate({"protect": {"contains": [SECRET]}})
    space.save("live", policy=policy, exam=EXAM, actor="ann")
    assert "peanuts" not in space.load("live").exam.model_dump_json()
    assert "peanuts" not in space.saved_policy("live").model_dump_json()
