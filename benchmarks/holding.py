"""Whether the cap to set holds for the next two weeks, on stores that grow."""

import json
import tempfile
from collections.abc import Callable, Iterator
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.traffic import KINDS, START, Numbers
from whyforget.caps.outlook import SLACK, Outlook
from whyforget.study import Study

PAST, AHEAD, LATER_SEARCHES = 56, 14, 1000
DAYS = PAST + AHEAD
USERS = ((150, 0.5), (100, 0.3), (60, 0.2))
"""Each one's memories at the end, and share of the searches."""
GROWTH: dict[str, Callable[[Numbers], Numbers]] = {
    "slowing": lambda part: part**1.6,
    "steady": lambda part: part,
    "quickening": lambda part: part**0.6,
}
"""Moves each creation, given as the part of the period that had passed."""


def _invent(kind: str, growth: str, seed: int) -> Iterator[tuple[list[object], list[object]]]:
    chance = np.random.default_rng(seed)

    def at(day: float) -> str:
        return (START + timedelta(days=day)).isoformat()

    for user, (size, part) in enumerate(USERS):
        scope, (born, interest) = f"{seed} {user}", KINDS[kind](chance, size, DAYS)
        # In place, since the interest goes by these dates.
        born[born > 0] = DAYS * GROWTH[growth](born[born > 0] / DAYS)
        notes: list[object] = [
            {"id": f"m{n}", "scope": scope, "content": f"Note {n}", "created_at": at(day)}
            for n, day in enumerate(born)
        ]
        log: list[object] = []
        for day in chance.uniform(max(0, born.min()), DAYS, round(part * LATER_SEARCHES * DAYS / AHEAD)):
            wanted = (interest(day) * (born <= day)).cumsum()
            found = f"m{wanted.searchsorted(chance.random() * wanted[-1])}"
            log.append({"time": at(day), "scope": scope, "question": "?", "memory_ids": [found]})
        yield notes, log


def replayed(kind: str, growth: str, seeds: range) -> Iterator[Outlook]:
    """Each seed's whole period. Users are ranked apart, so one replay does for every seed."""
    users = [user for seed in seeds for user in _invent(kind, growth, seed)]
    with tempfile.TemporaryDirectory() as folder:
        store, log = Path(folder, "store.jsonl"), Path(folder, "log.jsonl")
        for path, lists in zip((store, log), zip(*users, strict=True), strict=True):
            path.write_text("\n".join(json.dumps(row) for rows in lists for row in rows))
        whole = Study.open(store, log=log).cap_by_traffic().outlook
    for seed in seeds:
        theirs = pl.col("scope").str.starts_with(f"{seed} ")
        yield Outlook(whole.searches.filter(theirs), whole.records.filter(theirs), whole.unit, whole.target)


def _trial(whole: Outlook) -> dict[str, float]:
    today = START + timedelta(days=PAST)
    searches = whole.searches.filter(pl.col("night") < today)
    known = Outlook(searches, whole.records.filter(pl.col("created_at") < today), whole.unit, whole.target)
    needs = whole.searches.filter(pl.col("night") >= today)["needs"].to_numpy()
    assert known.cap is not None
    smallest = np.quantile(needs, whole.target, method="inverted_cdf")
    served = float((needs <= known.cap).mean())
    return {"served": served, "held": served >= whole.target - SLACK, "above": known.cap / smallest - 1}


def holding(seeds: range) -> pl.DataFrame:
    """A row for each trial: the share `served`, and how far the cap is `above` the smallest that would do."""
    return pl.DataFrame(
        {"traffic": kind, "growth": growth, **_trial(whole)}
        for kind in KINDS
        for growth in GROWTH
        for whole in replayed(kind, growth, seeds)
    )
