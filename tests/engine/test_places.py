import random

import polars as pl
import pytest

from builders import POLICY_NAMES, memory, store_of
from whyforget import Policy, Study, cut, explain, rank


def tangled_store(seed, scopes=3):
    """Many ties, and some of every standing."""
    draw = random.Random(seed)
    return store_of(
        *(
            memory(
                f"m{draw.random()}",
                scope=f"user-{number % scopes}",
                content="word " * draw.randint(1, 9),
                created_at=draw.choice([None, "2026-01-01", "2026-06-01", "2020-01-01"]),
                type=draw.choice(["semantic", "Procedural", "procedural", "odd"]),
                access_count=draw.randint(0, 2),
                pinned=draw.random() < 0.1,
                deleted_at="2026-06-01" if draw.random() < 0.15 else None,
            )
            for number in range(4 * scopes + 40)
        )
    )


@pytest.mark.parametrize("name", ["default", "lfu", "ttl"])
@pytest.mark.parametrize("scopes", [1, 70])
def test_places_are_those_of_one_plain_sort(name, scopes):
    memories = rank(tangled_store(scopes, scopes), Policy(name=name, unit="tokens")).memories
    ordered = memories.filter(pl.col("retired").is_null()).sort(
        ["scope", "pinned", "faded", "sort_key", "clock", "id"],
        descending=[False, True, False, True, True, False],
        nulls_last=True,
    )
    expected = ordered.select(
        rank=pl.int_range(1, pl.len() + 1).over("scope"),
        filled=pl.when(~pl.col("faded")).then(pl.col("size").cum_sum().over("scope")),
    )
    assert ordered["rank", "filled"].rows() == expected.rows()
    assert set(memories.drop_nulls("retired")["rank", "filled", "needs_cap"].rows()) == {(None, None, None)}


def ranks_afresh(study):
    return study.ranking.memories.equals(rank(study.store, study.policy).memories)


@pytest.mark.parametrize("name", POLICY_NAMES)
def test_the_work_that_studies_share_serves_other_weights_lifespans_and_tiers(name):
    first = Study.open(tangled_store(0), policy=name)
    assert first.ranking
    changes = {"salience.use": -0.2, "half_life_days.odd": 3, "tiers.long_term": 0.3, "options.head_start": 4}
    assert ranks_afresh(first.replace(changes=changes))


@pytest.mark.parametrize("change", [{"unit": "tokens"}, {"protect.types": ["odd"]}, {"options.seed": 1}])
def test_other_settings_do_not_share_it(change):
    first = Study.open(tangled_store(0), policy="random")
    before, second = first.ranking.memories, first.replace(changes=change)
    assert ranks_afresh(second)
    assert not second.ranking.memories.equals(before)


def test_an_explanation_has_the_status_that_the_plan_gives():
    plan = cut(rank(tangled_store(1)), 4)
    assert plan.counts == {"faded": 0} | dict(plan.memories["status"].value_counts().rows())
    for scope, id, *place in plan.memories.unique("status")["scope", "id", "status", "tier", "rank"].rows():
        why = explain(plan, id, scope)
        assert [why.status, why.tier, why.rank] == place


def test_a_weight_times_nothing_is_never_minus_zero():
    terms = explain(cut(rank(store_of(memory("a")))), "a").terms
    assert {str(term.value) for term in terms} == {"0.5", "0.0"}


@pytest.mark.parametrize(("unlike", "is_only_age"), [(2, True), (3, False)])
def test_only_age_takes_nine_in_ten_alike(unlike, is_only_age):
    odd = range(1, 2 * unlike, 2)
    store = store_of(*(memory(f"m{number}", number, explicit=number in odd) for number in range(20)))
    assert ("only-age" in [each.kind for each in Study.open(store).health().findings]) == is_only_age
