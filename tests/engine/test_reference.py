"""Random stores against a plain-Python statement of the model."""

import math
import random
from fractions import Fraction

import pytest

from builders import POLICY_NAMES, TODAY, days_ago, exam_of, memory, store_of
from whyforget import Event, Policy, cut, explain, grade, rank, sweep

pytestmark = pytest.mark.slow

HALF_LIVES = {"status": 7, "episodic": 180, "semantic": 720, "procedural": 1800, "rule": math.inf}


def random_case(seed):
    rng = random.Random(seed)
    ages, records = {}, []
    for id in rng.sample("abcdefghijklmnop", 14):
        ages[id] = rng.choice([None, 0, 0, 30, 180, 720, -3])
        records.append(
            memory(
                id,
                created_at=None if ages[id] is None else days_ago(ages[id]),
                content="x" * rng.randint(1, 14),
                type=rng.choice(list(HALF_LIVES)),
                access_count=rng.choice([0, 0, 1, 6]),
                derived_from=rng.choices("xy", k=rng.choice([0, 0, 2])),
                authority=rng.choice([1, 1, 1, 0.2]),
                deleted_at=rng.choice([None] * 12 + [days_ago(0)]),
                **{flag: rng.random() < 0.12 for flag in ("explicit", "activity", "pinned")},
            )
        )
    policy = Policy(unit=rng.choice(["memories", "tokens"]), cap=rng.randint(1, 9))
    return rng, records, ages, policy.with_fading(seed % 3 < 2)


def strength(record, age):
    total = 0.5 + 0.3 * record["explicit"] + 0.1 * len(set(record["derived_from"]))
    total += 0.05 * record["access_count"] + 0.15 * (record["type"] == "procedural")
    total -= 0.25 * record["activity"] + 0.2 * (record["authority"] < 0.5)
    halvings = max(0, (age or 0) / HALF_LIVES[record["type"]] - record["access_count"])
    return round(min(1, max(0, total)) * (1 if record["pinned"] else 0.5**halvings), 9)


def reference(records, ages, policy, cap):
    """Each id's rank and status."""
    result, live, filled = {}, [], 0
    for record in records:
        id, age = record["id"], ages[record["id"]]
        if (age or 0) < 0 or record["deleted_at"]:
            result[id] = (None, "future" if (age or 0) < 0 else "deleted")
        else:
            size = 1 if policy.unit == "memories" else math.ceil(len(record["content"]) / 4)
            live.append(
                (not record["pinned"], -strength(record, age), math.inf if age is None else age, id, size)
            )
    for place, (unpinned, weakness, _, id, size) in enumerate(sorted(live), start=1):
        faded = unpinned and -weakness < policy.tiers.long_term
        filled += 0 if faded else size
        result[id] = (place, "faded" if faded else "evicted" if unpinned and filled > cap else "kept")
    return result


@pytest.mark.parametrize("seed", range(24))
def test_ranks_statuses_and_caps_match_the_reference(seed):
    rng, records, ages, policy = random_case(seed)
    ranking = rank(store_of(*records), policy, as_of=TODAY)
    plans = {cap: reference(records, ages, policy, cap) for cap in range(1, 120)}
    for cap in (1, policy.cap, 100):
        rows = cut(ranking, cap).memories.select("id", "rank", "status").iter_rows()
        assert {id: (place, status) for id, place, status in rows} == plans[cap]
    kept = {cap: {id for id in plan if plan[id][1] == "kept"} for cap, plan in plans.items()}
    questions = [
        {
            "id": f"q{number}",
            "needs": [rng.sample(list(ages), 3) for _ in range(rng.randint(1, 2))],
            "forbids": rng.sample(list(ages), int(rng.random() < 0.4)),
            "critical": number == 0,
        }
        for number in range(5)
    ]

    def reaches(question, cap):
        return all(kept[cap] & set(group) for group in question["needs"])

    def meets(cap):
        passed = [reaches(asked, cap) and not kept[cap] & set(asked["forbids"]) for asked in questions]
        return passed[0] and sum(passed[1:]) >= 2

    swept = sweep(grade(ranking, exam_of(*questions)), target=0.5, margin=0.6)
    needs = [next((cap for cap in kept if reaches(asked, cap)), None) for asked in questions]
    assert swept.grading.questions["needs_cap"].to_list() == needs
    minimum = next(filter(meets, kept), None)
    recommended = minimum and max(filter(meets, range(1, math.ceil(minimum * Fraction(8, 5)) + 1)))
    assert (swept.minimum_cap, swept.recommended_cap) == (minimum, recommended)


@pytest.mark.parametrize(
    ("name", "seed"),
    [
        (name, seed)
        for name in POLICY_NAMES
        for seed in range({"default": 4, "generative-agents": 2}.get(name, 1))
    ],
)
def test_terms_sum_to_salience_and_each_remedy_is_just_enough(name, seed):
    draw, records, ages, policy = random_case(seed)
    policy = Policy(**dict(policy) | {"name": name, "options": {"variant": "paper" if seed % 2 else "code"}})
    records = [record | {"importance": draw.choice([None, 0.2, 0.5, 0.9])} for record in records]
    store = store_of(*records)
    plan = cut(rank(store, policy, as_of=TODAY))

    def saved(id, events=(), cap=None):
        after = cut(rank(store, policy, as_of=TODAY, events=events), cap)
        return after.memories.filter(id=id)["status"].item() == "kept"

    for id in list(ages)[: None if name in ("default", "generative-agents") else 7]:
        why = explain(plan, id)
        assert sum(term.value for term in why.terms) == pytest.approx(why.salience, abs=1e-9)
        assert bool(why.remedies) == (why.status in ("evicted", "faded"))
        for remedy in why.remedies:
            events = [Event("", id, remedy.kind)] * (remedy.value or 1)
            if remedy.kind == "cap":
                assert (saved(id, cap=remedy.value), saved(id, cap=remedy.value - 1)) == (True, False)
            else:
                assert saved(id, events)
                assert remedy.kind != "use" or not saved(id, events[1:])
