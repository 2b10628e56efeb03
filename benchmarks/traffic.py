"""How `tune` does on four kinds of invented traffic, and what a backtest costs."""

import json
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whyforget.caps.replay import replay
from whyforget.policy.ranking import rank
from whyforget.study import Study

START = datetime(2026, 1, 5, tzinfo=UTC)
CAP = 40
CLASSICS = ("recency", "lru", "lfu")
MEMORIES_EACH = 250
Numbers = NDArray[np.float64]
Interest = Callable[[float], Numbers]
"""On a day, how much each memory is wanted."""
Kind = Callable[[np.random.Generator, int, int], tuple[Numbers, Interest]]
"""From chance, a number of memories and one of days, to each memory's day of creation and the interest."""


def _zipf(chance: np.random.Generator, size: int) -> Numbers:
    return np.asarray(1 / (1 + chance.permutation(size)) ** 1.1)


def _favourites(chance: np.random.Generator, size: int, days: int) -> tuple[Numbers, Interest]:
    liking = _zipf(chance, size)
    return chance.uniform(-days / 9, days, size), lambda _: liking


def _news(chance: np.random.Generator, size: int, days: int) -> tuple[Numbers, Interest]:
    born, liking = chance.uniform(-days / 9, days, size), chance.lognormal(0, 0.8, size)
    return born, lambda day: liking * 0.5 ** (np.abs(day - born) / (days / 22))


def _junk(chance: np.random.Generator, size: int, days: int) -> tuple[Numbers, Interest]:
    real = size // 5
    born: Numbers = np.concatenate(
        [chance.uniform(-days / 9, days / 2, real), chance.integers(days, size=size - real) + 0.99]
    )
    liking = np.concatenate([_zipf(chance, real) ** 0.6, np.full(size - real, 1e-9)])
    return born, lambda _: liking


def _chat(chance: np.random.Generator, size: int, days: int) -> tuple[Numbers, Interest]:
    """Notes come in sessions. A search is on the subject of the day, or on any, and likes a broad note."""
    born = chance.choice(np.arange(-1, days, 3), size) + chance.uniform(0.4, 0.5, size)
    subject, breadth = chance.integers(12, size=size), chance.lognormal(0, 1.3, size)
    of_the_day = chance.integers(12, size=days)
    return (
        born,
        lambda day: breadth * (1 + 8 * (subject == of_the_day[int(day) // 3])) * (1 + 3 * (day - born < 3)),
    )


KINDS: dict[str, Kind] = {
    "favourites": _favourites,
    "what is new": _news,
    "nightly junk": _junk,
    "chat": _chat,
}


def invent(kind: str, memories: int, searches: int, days: int = 90, seed: int = 0) -> Study:
    """Every note is worded alike, so only its dates and uses tell of its worth."""
    chance, users = np.random.default_rng(seed), max(1, memories // MEMORIES_EACH)
    notes, log = [], []

    def at(day: float) -> str:
        return (START + timedelta(days=day)).isoformat()

    for scope in (f"user{number}" for number in range(users)):
        born, interest = KINDS[kind](chance, memories // users, days)
        notes += [
            {"id": f"m{n}", "scope": scope, "content": f"Note {n}", "created_at": at(day)}
            for n, day in enumerate(born)
        ]
        for day in chance.uniform(max(0, born.min()), days, searches // users):
            wanted = interest(day) * (born <= day)
            found = f"m{chance.choice(len(born), p=wanted / wanted.sum())}"
            log.append(
                {"time": at(day), "scope": scope, "question": f"About {found}?", "memory_ids": [found]}
            )
    with tempfile.TemporaryDirectory() as folder:
        store, searched = Path(folder, "store.jsonl"), Path(folder, "log.jsonl")
        store.write_text("\n".join(map(json.dumps, notes)))
        searched.write_text(
            "\n".join(json.dumps(each) for each in sorted(log, key=lambda each: str(each["time"])))
        )
        return Study.open(store, log=searched, cap=CAP)


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def tuned_against_classics(memories: int, searches: int, seed: int) -> pl.DataFrame:
    """For each kind, the shares of the later searches that are served, starting from the default policy."""
    rows = []
    for kind in KINDS:
        study, start = invent(kind, memories, searches, seed=seed), time.perf_counter()
        found = study.tune()
        seconds, later = time.perf_counter() - start, dict(found.tried["policy", "later"].rows())
        classics = {name: later[name] for name in CLASSICS}
        lead = found.served - max(classics.values())
        rows.append(
            {"traffic": kind, "default": found.baseline, **classics}
            | {"tuned": found.served, "lead": lead, "winner": found.policy.name, "seconds": round(seconds)}
        )
    return pl.DataFrame(rows)


def backtest_costs(memories: int, searches: int, seed: int) -> pl.DataFrame:
    """The whole `curve`, as a ratio to ranking the store once for each day with searches."""
    study = invent("favourites", memories, searches, seed=seed)
    traffic = study.traffic

    def costs(name: str) -> dict[str, object]:
        policy = study.replace(policy=name).policy
        nights = traffic.hits["night"].unique()
        rankings = _seconds(lambda: [rank(study.store, policy, as_of=night).live_count for night in nights])
        return {"policy": name, "curve": _seconds(lambda: replay(traffic, [policy])[0].curve()) / rankings}

    return pl.DataFrame([costs(name) for name in ("default", "lru", "adaptive")])
