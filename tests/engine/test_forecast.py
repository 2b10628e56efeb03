import random
from datetime import timedelta

import pytest

from builders import FADING, POLICY_NAMES, TODAY, days_ago, exam_of, jsonl, memory, store_of
from seams.caps import forecast_at_intervals
from whyforget import InputError, Study


def studied(records, cap, exam=None, days=0, **settings):
    as_of = TODAY + timedelta(days=days)
    return Study.open(store_of(*records), policy=FADING, changes=settings, cap=cap, exam=exam, as_of=as_of)


def foreseen(records, cap, exam=None, **settings):
    return studied(records, cap, exam, **settings).forecast()


def test_a_nearly_full_store_binds_the_day_after_it_fills(cli, tmp_path):
    path = tmp_path / "store.jsonl"
    path.write_text(jsonl(memory(f"m{age}", age, content=f"{age:020}") for age in range(100)))
    said = cli("forecast", path, "--cap", 2200, "--unit", "characters", "--json").json
    assert (said["binds_in_days"], said["scopes"][0]["per_day"]) == (11, 20)
    assert "91% used" in said["sentences"][0]
    assert "binds in 11 days" in said["sentences"][0]


def test_an_important_fact_fades_on_day_128():
    records = [memory("secret", explicit=True)]
    settings = {"half_life_days.semantic": 90, "tiers.long_term": 0.3}
    found = foreseen(records, 5, exam_of({"id": "secret", "needs": "secret"}), **settings)
    assert (found.first_failure.days, found.first_failure.cause) == (128, "faded")
    assert found.needed["fades_in_days"].to_list() == [128]
    assert "secret" not in " ".join(found.sentences + found.assumptions)
    assert studied(records, 5, **settings).why("secret").fade_sentence == "Fades on 5 Nov 2026 unless used."


def test_other_questions_may_fail_down_to_the_target():
    records = [memory(f"m{n}", expires_at=days_ago(-5 * n)) for n in range(1, 11)]
    exam = exam_of(*({"id": f"q{n}", "needs": f"m{n}", "critical": False} for n in range(1, 11)))
    failure = foreseen(records, 20, exam).first_failure
    assert (failure.days, failure.question_id, failure.cause) == (10, "q2", "expired")


@pytest.mark.parametrize("target", ["90", "-1", "nan"])
def test_a_target_that_is_not_a_share_is_refused(target):
    with pytest.raises(InputError, match=f"{target} is out of range"):
        studied([memory("m1")], 5).replace(target=float(target)).forecast()


def test_a_large_count_of_fading_memories_has_its_comma():
    records = [memory(f"m{n}") for n in range(1000)]
    exam = exam_of({"id": "any", "needs": [[record["id"] for record in records]]})
    assert "Of 1,000 needed memories, 1,000 will fade" in foreseen(records, 1000, exam).sentences[2]


# informative scores a newcomer by its neighbours, which a forecast cannot know.
@pytest.mark.slow
@pytest.mark.parametrize(("seed", "name"), list(enumerate(sorted(set(POLICY_NAMES) - {"informative"}))))
def test_the_exam_really_fails_on_the_day_and_not_before(name, seed, monkeypatch):
    if seed % 2:
        forecast_at_intervals(monkeypatch)
    draw = random.Random(seed)
    old = [memory(f"o{n}", draw.randint(31, 90), access_count=draw.randint(0, 1)) for n in range(8)]
    old += [memory("needed", 40, expires_at=days_ago(-200))]
    exam, cap = exam_of({"id": "q", "needs": "needed"}), draw.randint(20, 40)

    def grown(days):
        return old + [memory(f"n{age}", age) for age in range(27, -days - 1, -3)]

    days = foreseen(grown(0), cap, exam, name=name).first_failure.days
    for ahead, failures in ((days - 1, 0), (days, 1)):
        assert studied(grown(ahead), cap, exam, ahead, name=name).check().failures.height == failures


def test_each_scope_grows_at_its_own_rate():
    records = [memory(f"m{n}", n * gap, scope=f"u{gap}") for gap in (1, 2) for n in range(5)]
    found = foreseen([*records, memory("idle", 60, scope="idle")], 8)
    assert found.scopes.select("scope", "binds_in_days").rows() == [("u1", 4), ("u2", 8), ("idle", None)]


@pytest.mark.slow
@pytest.mark.parametrize("cap", [7, 48])
def test_the_cap_binds_for_the_users_whose_memories_it_evicts(cap):
    study = Study.open("sample:support-fleet", cap=cap).replace(exam=None)
    bound = study.forecast().scopes.filter(binds_in_days=0)["scope"]
    assert set(bound) == set(study.memories().filter(status="evicted")["scope"])
    assert len(bound) == study.capacity().at(cap).users_affected


@pytest.mark.parametrize(("pinned", "cap", "used"), [(False, 2, "100% used"), (True, 1, "200% used")])
def test_a_cap_that_is_full_or_holds_only_pins_does_not_bind(pinned, cap, used):
    found = foreseen([memory(id, 60, pinned=pinned) for id in "ab"], cap)
    assert found.binds_in_days is None
    assert found.sentences[0].startswith(used)


def test_it_says_when_it_cannot_forecast():
    exam = exam_of({"id": "q", "needs": "b"})
    undated = Study.open(store_of({"id": "b", "content": "Undated"}), exam=exam).forecast()
    assert undated.exam == "no dates"
    assert "no creation dates" in undated.sentences[0]
    assert "no recent growth" in foreseen([memory("a", 60)], 5).sentences[0]
    full = foreseen([memory("a"), memory("b", 60)], 1, exam)
    assert (full.binds_in_days, full.exam) == (0, "fails today")
    assert foreseen([memory("b", type="rule")], 5, exam).exam == "holds"
