import pytest

from builders import memory, store_of
from whyforget import drift, rank
from whyforget.present.charts.compaction import loop_curves


@pytest.mark.parametrize(("keep", "claims"), [(0.7, [90, 63, 44]), (0.001, [90, 1, 1]), (1, [90, 90, 90])])
def test_rounds_use_exact_arithmetic_and_keep_at_least_one(keep, claims):
    result = drift(rank(store_of(*(memory(f"m{n}") for n in range(90)))), keep=keep, rounds=2)
    assert (result.naive.claims, result.naive.idempotent) == (claims, claims[1] == claims[2])
    assert (result.rederived.claims, result.rederived.idempotent) == ([90, claims[1], claims[1]], True)


@pytest.mark.parametrize(("drop", "survivors"), [("tail", ["c", "b"]), ("head", ["a", "d"])])
def test_claims_go_by_creation_then_position(drop, survivors):
    store = store_of(memory("d"), memory("a", 1, position=9), memory("b", 1), memory("c", 2))
    assert drift(rank(store), keep=0.5, rounds=1, drop=drop).naive.survivors == survivors


@pytest.mark.parametrize(
    ("rounds", "labelled"),
    [(0, [0]), (4, [0, 1, 2, 3, 4]), (7, [0, 2, 4, 7]), (12, [0, 3, 6, 9, 12]), (20, [0, 4, 8, 12, 16, 20])],
)
def test_the_chart_labels_few_enough_rounds_to_read_and_always_the_last(rounds, labelled):
    naive = list(range(100, 99 - rounds, -1))
    figure = loop_curves(naive, [100] * (rounds + 1))
    assert list(figure.layout.xaxis.tickvals) == labelled
    assert [text for text in figure.data[1].text if text] == [f"{100 - at}%" for at in labelled]
    assert len(figure.data[1].y) == rounds + 1
