import pytest

from builders import memory, store_of
from whyforget import drift, rank


@pytest.mark.parametrize(("keep", "claims"), [(0.7, [90, 63, 44]), (0.001, [90, 1, 1]), (1, [90, 90, 90])])
def test_rounds_use_exact_arithmetic_and_keep_at_least_one(keep, claims):
    result = drift(rank(store_of(*(memory(f"m{n}") for n in range(90)))), keep=keep, rounds=2)
    assert (result.naive.claims, result.naive.idempotent) == (claims, claims[1] == claims[2])
    assert (result.rederived.claims, result.rederived.idempotent) == ([90, claims[1], claims[1]], True)


@pytest.mark.parametrize(("drop", "survivors"), [("tail", ["c", "b"]), ("head", ["a", "d"])])
def test_claims_go_by_creation_then_position(drop, survivors):
    store = store_of(memory("d"), memory("a", 1, position=9), memory("b", 1), memory("c", 2))
    assert drift(rank(store), keep=0.5, rounds=1, drop=drop).naive.survivors == survivors
