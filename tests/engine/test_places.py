import random

import polars as pl
import pytest

from builders import POLICY_NAMES, memory, store_of
from whyforget import Policy, cut, explain, load_policy, rank
from whyforget.health.ranking import ranking_basis
from whyforget.policy.ranking import best_first, line_up
from whyforget.present.charts.waterfall import bars, waterfall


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


@pytest.mark.parametrize("name", POLICY_NAMES)
@pytest.mark.parametrize("scopes", [1, 3, 70])
def test_places_are_those_of_one_plain_sort(name, scopes):
    memories = rank(tangled_store(scopes, scopes), Policy(name=name, unit="tokens")).memories
    ordered = best_first(memories.filter(pl.col("retired").is_null()), "scope")
    expected = ordered.select(
        rank=pl.int_range(1, pl.len() + 1).over("scope"),
        filled=pl.when(~pl.col("faded")).then(pl.col("size").cum_sum().over("scope")),
    )
    assert ordered["rank", "filled"].rows() == expected.rows()
    assert set(memories.drop_nulls("retired")["rank", "filled", "needs_cap"].rows()) == {(None, None, None)}


@pytest.mark.parametrize("name", POLICY_NAMES)
def test_a_lineup_serves_other_weights_lifespans_and_tiers(name):
    store, first = tangled_store(0), Policy(name=name)
    second = load_policy(
        Policy(name=name), {"salience.use": -0.2, "half_life_days.odd": 3, "tiers.long_term": 0.3}
    )
    assert first.lineup_fingerprint == second.lineup_fingerprint
    lineup, same_weights = (
        line_up(store, first, None, None, ()),
        load_policy(second, {"half_life_days.odd": 9}),
    )
    for policy in (first, second, same_weights, first):
        assert lineup.rank(policy).memories.equals(rank(store, policy).memories)


def test_a_status_does_not_depend_on_which_rows_are_asked_for():
    plan = cut(rank(tangled_store(1)), 4)
    for status, expected in plan.memories.partition_by("status", as_dict=True).items():
        assert plan.with_status(plan.ranking.memories[expected["row"]]).equals(expected)
        assert plan.counts[status[0]] == expected.height
    assert len(plan.counts) == 4


@pytest.mark.parametrize("change", [{"unit": "tokens"}, {"protect.types": ["odd"]}, {"options.seed": 1}])
def test_other_settings_need_a_new_lineup(change):
    assert load_policy("default", change).lineup_fingerprint != Policy().lineup_fingerprint


def test_a_weight_times_nothing_is_never_minus_zero():
    terms = explain(cut(rank(store_of(memory("a")))), "a").terms
    assert {str(term.value) for term in terms} == {"0.5", "0.0"}


@pytest.mark.parametrize(("unlike", "kind"), [(2, "only-age"), (3, None)])
def test_only_age_takes_nine_in_ten_alike(unlike, kind):
    odd = range(1, 2 * unlike, 2)
    records = [memory(f"m{number}", number, explicit=number in odd) for number in range(20)]
    notice = ranking_basis(rank(store_of(*records)))
    assert (notice and notice.kind) == kind


def test_the_waterfall_steps_from_base_to_strength():
    store = store_of(memory("a", 720, explicit=True), memory("b"))
    drawn = bars(explain(cut(rank(store), 1), "a"))
    assert [(bar.figure, round(bar.start, 9), round(bar.end, 9)) for bar in drawn] == [
        ("+0.500", 0, 0.5),
        ("+0.300", 0.5, 0.8),
        ("−0.400", 0.8, 0.4),
        ("0.400", 0, 0.4),
    ]


def test_the_waterfall_never_shows_a_tiny_strength_as_zero():
    store = store_of(memory("a", 140, type="status"), memory("b"))
    assert ">4.8e-07<" in waterfall(explain(cut(rank(store)), "a"))
