import pytest

from builders import FADING, days_ago, exam_of, memory, store_of
from whyforget import Cue, Policy, Searcher, Study, cut, fetch, load_policy, rank

SOFT = {"recall.pool": 12, "recall.slice": 4, "recall.cued_slice": 8, "recall.age_penalty": 0.15}
STORE = store_of(
    memory("old", 130, content="train", topic="travel"),
    memory("used", 130, content="train pass", last_used_at=days_ago(5), metadata={"by": ["Ana", "Bo"]}),
    memory("new", 0, content="train seat", topic="travel"),
    memory("faded", 900, content="train museum"),
    memory("allergy", 2000, content="No peanuts", topic="health"),
)


def recalled(question="train", changes=None, **options):
    plan = cut(rank(STORE, load_policy(FADING, changes)))
    return Searcher(plan.ranking).recall(plan, question, **options)["id"].to_list()


def test_the_age_penalty_demotes_only_what_is_untouched():
    assert recalled() == ["old", "used", "new"]
    assert recalled(changes=SOFT) == ["used", "new", "old"]


def test_the_pool_is_fetched_before_the_penalty_and_the_slice_cut_after():
    assert recalled(changes=SOFT | {"recall.slice": 1}) == ["used"]
    assert recalled(changes=SOFT | {"recall.slice": 1, "recall.pool": 1}) == ["old"]


def test_a_cue_filters_and_widens_the_slice():
    narrow = SOFT | {"recall.slice": 1}
    assert recalled(changes=narrow, cue=Cue(["Travel"])) == ["new", "old"]
    assert recalled(cue=Cue(metadata={"by": "bo"})) == ["used"]
    assert recalled(cue=Cue(metadata={"by": "cy"})) == []


def test_an_always_fetched_topic_never_fades_and_takes_no_place_in_the_slice():
    assert recalled(changes={"recall.always_topics": ["health"]}, limit=1) == ["old", "allergy"]


def test_a_faded_memory_still_answers_the_archive_and_its_id():
    assert recalled("museum") == []
    assert recalled(changes=SOFT, archive=True) == ["old", "used", "new", "faded"]
    assert fetch(cut(rank(STORE, FADING)), "faded")["status"].to_list() == ["faded"]


def test_each_miss_has_its_reason():
    missed = Study.open(STORE, policy=FADING, changes=SOFT | {"recall.slice": 1}).recall("train").missed
    assert missed.select("id", "because").rows() == [
        ("new", "1 scored higher"),
        ("old", "age penalty: untouched for 130 days"),
        ("faded", "faded: the archive still has it"),
    ]


def test_retrievable_evidence_can_still_miss_the_top():
    exam = exam_of(
        {"id": "q", "text": "train", "needs": ["new"]}, {"id": "f", "text": "train", "forbids": ["old"]}
    )
    _, asked = Study.open(STORE, policy=Policy(recall={"slice": 1}), exam=exam).recall_exam()
    assert asked.select("retrievable", "recalled", "recalls_forbidden").rows() == [
        (True, False, False),
        (False, True, True),
    ]


@pytest.mark.slow
@pytest.mark.parametrize("options", [["Who ran a 10 km race?"], ["race", "--archive"], ["--id", "m14"]])
def test_a_faded_memory_is_shown_as_faded_and_never_as_deleted(cli, options):
    printed = cli("recall", "priya", *options).out
    assert "faded" in printed
    assert "deleted" not in printed
