"""The classic orders that a policy must beat: by age, by last use, by number of uses, and by lot."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whyforget.model.errors import Notice
from whyforget.model.policy import Policy
from whyforget.model.text import count
from whyforget.policy.scorer import IDLE_DAYS, LAST_ACCESS, Row, Scorer, TermLabel
from whyforget.policy.scorers import inputs

HALVED_AT_DAYS = 30


class Recency(Scorer):
    """The newest memories stay. Use counts for nothing, and nothing fades.

    strength = 1 ÷ (1 + age ÷ 30 days), which only shows the order: the clock itself decides it.
    """

    reads = ("age_days", "clock")
    words_read = ("age_days",)

    def score(self, state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        newness = 1 / (1 + pl.col("age_days").clip(lower_bound=0) / HALVED_AT_DAYS)
        return inputs.scored(state, {"recency": newness}, pl.col("clock").dt.epoch("us"))

    def word(self, row: Row, policy: Policy) -> dict[str, TermLabel]:
        if row["age_days"] is None:
            return {"recency": TermLabel("no date, so oldest", "absent")}
        return {"recency": TermLabel(f"{count(max(0, round(row['age_days'])), 'day')} old")}


RECENCY = Recency("recency", "The newest memories stay. Nothing fades.")


class LeastRecent(Scorer):
    """Least recently used, the classic cache rule: the memory idle for longest goes first.

    strength = 1 ÷ (1 + idle ÷ 30 days), which only shows the order: the last access itself decides it.
    """

    reads = ("as_of", "clock", "last_used_at")
    words_read = inputs.IDLE_WORDS

    def score(self, state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        freshness = 1 / (1 + IDLE_DAYS / HALVED_AT_DAYS)
        return inputs.scored(state, {"recency": freshness}, LAST_ACCESS.dt.epoch("us"))

    def word(self, row: Row, policy: Policy) -> dict[str, TermLabel]:
        return {"recency": inputs.idle_label(row)}

    def notices(self, live: pl.DataFrame, policy: Policy) -> list[Notice]:
        return inputs.access_notices(live)


LRU = LeastRecent("lru", "The least recently used memories go first. Nothing fades.")


class LeastFrequent(Scorer):
    """Least frequently used, the classic cache rule: the memory with the fewest uses goes first.

    strength = uses ÷ (uses + 1), which only shows the order: the count itself decides it.
    """

    reads = ("access_count",)
    words_read = ("access_count", "access_count_origin")

    def score(self, state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        uses = pl.col("access_count")
        return inputs.scored(state, {"use": uses / (uses + 1)}, uses)

    def word(self, row: Row, policy: Policy) -> dict[str, TermLabel]:
        if row["access_count_origin"] == "absent":
            return {"use": TermLabel("use", "absent")}
        uses = row["access_count"]
        return {"use": inputs.use_label(row, f"used {count(uses, 'time')}" if uses else "never used")}

    def notices(self, live: pl.DataFrame, policy: Policy) -> list[Notice]:
        return inputs.use_notices(live, "such a memory ranks as unused, the oldest going first")


LFU = LeastFrequent(
    "lfu", "The least often used memories go first, and the oldest among equals. Nothing fades."
)


_ROWS_AT_ONCE = 20_000


def _mixed(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    values = values + np.uint64(0x9E3779B97F4A7C15)
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))


def _draws(keys: pl.Series, seed: int) -> pl.Series:
    """Each byte is mixed with its offset and the seed; a key's draw is the mixed sum."""
    lengths = keys.str.len_bytes().cast(pl.Int64).to_numpy()
    starts = lengths.cumsum() - lengths
    octets = np.frombuffer(keys.str.join("").item().encode(), dtype=np.uint8)
    placed = (np.arange(octets.size) - starts.repeat(lengths)) * 256 + octets
    salt = _mixed(np.array([seed], dtype=np.uint64))
    sums = np.add.reduceat(_mixed(placed.astype(np.uint64) ^ salt), starts)
    return pl.Series((_mixed(sums) >> np.uint64(11)) / 2**53)


class Random(Scorer):
    """A seeded random order: the baseline that a policy must beat.

    strength = a hash of (seed, scope, id), spread evenly over 0–1. The hash is built on the SplitMix64
    mixer (Steele, Lea and Flood, 2014), because Polars' own may change between versions and machines.
    """

    words_read = ()

    def prepare(self, state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        keys = state.select(key=pl.format("{}:{}{}", pl.col("scope").str.len_bytes(), "scope", "id"))
        draws = [_draws(part["key"], policy.options.seed) for part in keys.iter_slices(_ROWS_AT_ONCE)]
        return state.with_columns(draw=pl.concat([pl.Series(dtype=pl.Float64), *draws], rechunk=True))

    def score(self, state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        return inputs.scored(state, {"chance": pl.col("draw")}, pl.col("draw"))

    def word(self, row: Row, policy: Policy) -> dict[str, TermLabel]:
        return {"chance": TermLabel(f"random draw, seed {policy.options.seed}")}

    def notices(self, live: pl.DataFrame, policy: Policy) -> list[Notice]:
        message = (
            f"This is one random order, from seed {policy.options.seed}; options.seed gives another. "
            "A forecast reuses recent memories' draws for those to come, so its dates are only a guide."
        )
        return [Notice("variant", message)]


RANDOM = Random("random", "A seeded random order, as a baseline. Nothing fades.")
