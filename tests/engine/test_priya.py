"""The figures that the priya sample is constructed to show."""

import pytest

from whyforget import Event, Policy, Searcher, cut, drift, explain, grade, load_store, rank

MEAT, FISH, GLUTEN, EMPLOYER, PROCEDURE = "m03", "m10", "m24", "m35", "m07"
DIET = {MEAT, FISH, GLUTEN}
PRIYA = load_store("priya")


@pytest.mark.parametrize(
    ("cap", "kept", "diet", "failures"),
    [
        (20, 18, DIET, []),
        (16, 16, {FISH, GLUTEN}, ["diet"]),
        (12, 12, {GLUTEN}, ["diet"]),
        (10, 10, {GLUTEN}, ["diet"]),
        (8, 8, {GLUTEN}, ["employer", "diet"]),
    ],
)
def test_caps(cap, kept, diet, failures):
    plan = cut(rank(PRIYA), cap)
    retrievable = set(plan.memories.filter(status="kept")["id"])
    assert (plan.memories.height, plan.ranking.live().height, len(retrievable)) == (37, 26, kept)
    assert retrievable & DIET == diet
    assert grade(plan.ranking, PRIYA.exam).failures(cap)["id"].to_list() == failures


def test_only_one_retrievable_memory_each_mentions_meat_and_fish():
    plan = cut(rank(PRIYA))
    kept = plan.memories.filter(status="kept")
    assert kept.filter(kept["content"].str.contains("(?i)meat|fish"))["id"].to_list() == [MEAT, FISH]
    assert round(explain(plan, MEAT).strength, 3) == 0.413


def test_protecting_the_diet_evicts_the_employer_instead():
    ranking = rank(PRIYA, Policy(protect={"topics": ["diet"]}))
    assert grade(ranking, PRIYA.exam).failures(10)["id"].to_list() == ["employer"]


@pytest.mark.parametrize("used", [[], [*DIET, EMPLOYER]])
def test_the_salience_weight_promotes_the_procedure_over_the_employer(used):
    plan = cut(rank(PRIYA, events=[Event("priya", id, "use") for id in used]))
    assert plan.memories.top_k(1, by="salience").select("id", "salience").row(0) == (PROCEDURE, 0.95)
    searcher = Searcher(plan.ranking)
    low, high = (searcher.recall(plan, "Where does Priya work?", weight=w, limit=20)["id"] for w in (0, 2))
    assert (low[0], high[0]) == (EMPLOYER, PROCEDURE)


def test_compaction():
    result = drift(rank(PRIYA), drop="head")
    assert result.naive.claims == [26, 18, 12, 8, 5]
    assert result.rederived.claims == [26, 18, 18, 18, 18]
    for loop in (result.naive, result.rederived):
        assert {EMPLOYER, MEAT, FISH} & set(loop.survivors) == {EMPLOYER}
