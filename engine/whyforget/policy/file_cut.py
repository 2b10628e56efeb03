"""Sentences about a memory file that an agent cuts short: the limit, a memory's place, and what to do."""

import polars as pl

from whyforget.model.record import in_file
from whyforget.model.text import quote
from whyforget.policy.demand import evicted_at
from whyforget.policy.ranking import Ranking
from whyforget.policy.scorer import Row
from whyforget.policy.scorers.file_order import LOADED_AT_START, PLACE, FileOrder


def limit_at(ranking: Ranking, cap: int) -> str:
    """Such as "the limit of 200 lines": the one that binds, or else the one that is nearest."""
    scorer, live = ranking.scorer, ranking.memories.select("needs_cap", "rank", "metadata").drop_nulls("rank")
    assert isinstance(scorer, FileOrder)
    live = live.sort("needs_cap", "rank")
    nearest = pl.concat([live.filter(evicted_at(cap)), live.tail(1)]).head(1)
    return f"the limit of {scorer.limit(nearest, ranking.policy, cap)}"


def placed(memories: pl.DataFrame) -> pl.DataFrame:
    return memories.with_columns(**PLACE, index=in_file("index"))


def place_of(row: Row) -> str:
    """Of a row of `placed`."""
    return f"line {row['line']:,} of {quote(row['file'], 60)}"


def sentence(ranking: Ranking, cap: int, row: Row) -> str:
    """Why a live memory is loaded or not."""
    if row["status"] == "kept":
        return f"Kept: {place_of(row)} is not cut at {limit_at(ranking, cap)}."
    lost = f"loses its line in {quote(row['index'], 60)} to" if row["index"] else "is cut by"
    return f"Evicted: {place_of(row)} {lost} {limit_at(ranking, cap)}. It is still in the file."


def moving(row: Row) -> str:
    return "moving its index line up" if row["index"] else "moving it up"


def fitting(ranking: Ranking, cap: int, row: Row) -> str:
    """A command names only a file that the agent itself named, since any other name may be private."""
    file, policy, own = row["index"] or row["file"], ranking.policy, ranking.scorer.own_cap
    command = f"whyforget export {file if file in LOADED_AT_START else 'FILE'} --policy {policy.name}"
    if own and own != (cap, policy.unit):
        command += f" --cap {cap}" + f" --unit {policy.unit}" * (own[1] != policy.unit)
    return f"fitting the file ({command} -o OUT.md)"
