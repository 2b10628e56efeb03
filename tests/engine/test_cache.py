import weakref
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import polars as pl
import pytest

from whyforget.api.loading import read_sample
from whyforget.policy.plan import cut
from whyforget.policy.ranking import rank
from whyforget_dashboard.state.cache import MOST_ENTRIES, Cache, weigh


def block(kilobytes=100):
    return np.zeros(kilobytes * 1000, dtype=np.uint8)


def is_held(cache, key):
    return cache.get(key, lambda: None) is not None


def test_what_exceeds_the_budget_is_freed_least_recently_used_first():
    cache = Cache(450_000)
    made = {key: weakref.ref(cache.get(key, block)) for key in "abcd"}
    cache.get("a", block)
    cache.get("e", block)
    assert [key for key, value in made.items() if value() is None] == ["b"]


def test_a_shared_frame_counts_once():
    cache, frame = Cache(450_000), pl.DataFrame({"n": block()})
    for key in "abcdefgh":
        cache.get(key, lambda: {"frame": frame})
    assert is_held(cache, "a")


def test_a_result_weighs_all_that_it_keeps_alive():
    ranking = rank(read_sample("priya"))
    parts = weigh(cut(ranking))
    assert parts[id(ranking.memories)] == ranking.memories.estimated_size()
    assert parts[id(ranking.store.records)] == ranking.store.records.estimated_size()


def test_a_result_larger_than_the_budget_stays_but_not_many_of_them():
    cache = Cache(1000)
    made = [weakref.ref(cache.get(key, block)) for key in "abcde"]
    assert [value() is not None for value in made] == [False, False, True, True, True]


def test_small_results_are_bounded_in_number():
    cache = Cache(10**9)
    for number in range(MOST_ENTRIES + 1):
        cache.get(str(number), lambda: 1)
    assert is_held(cache, "1")
    assert not is_held(cache, "0")


def test_a_failure_is_not_remembered():
    cache = Cache(1000)
    with pytest.raises(ZeroDivisionError):
        cache.get("a", lambda: 1 / 0)
    assert cache.get("a", lambda: 2) == 2


def test_tabs_that_ask_at_once_share_one_result():
    cache, together = Cache(10**9), Barrier(5)

    def ask(_):
        together.wait()
        return cache.get("a", lambda: np.sort(np.arange(500_000)[::-1]))

    with ThreadPoolExecutor(5) as pool:
        results = list(pool.map(ask, range(5)))
    assert all(result is results[0] for result in results)


def test_a_shared_frame_weighs_until_its_last_holder_goes():
    cache, frame = Cache(450_000), pl.DataFrame({"n": block()})
    cache.get("first", lambda: {"frame": frame})
    made = {key: weakref.ref(cache.get(key, block)) for key in "abc"}
    cache.get("second", lambda: {"frame": frame})
    cache.get("d", block)
    assert [key for key, value in made.items() if value() is None] == ["a"]


def test_a_result_dropped_while_it_is_computed_takes_no_room():
    cache = Cache(450_000)
    dropped = cache.get("dropped", lambda: cache.clear() or block())
    made = [weakref.ref(cache.get(key, block)) for key in "abcd"]
    assert len(dropped) == 100_000
    assert all(value() is not None for value in made)
