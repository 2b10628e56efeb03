"""A seeded random order: the baseline that a policy must beat.

strength = a hash of (seed, scope, id), spread evenly over 0–1. The hash is built on the SplitMix64
mixer (Steele, Lea and Flood, 2014), because Polars' own may change between versions and machines.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from whyforget.model.errors import Notice
from whyforget.model.policy import Policy
from whyforget.policy.scorer import Row, Scorer, Wording
from whyforget.policy.scorers import inputs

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
    words_read = ()

    def prepare(self, state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        keys = state.select(key=pl.format("{}:{}{}", pl.col("scope").str.len_bytes(), "scope", "id"))
        draws = [_draws(part["key"], policy.options.seed) for part in keys.iter_slices(_ROWS_AT_ONCE)]
        return state.with_columns(draw=pl.concat([pl.Series(dtype=pl.Float64), *draws], rechunk=True))

    def score(self, state: pl.DataFrame, policy: Policy) -> pl.DataFrame:
        return inputs.scored(state, {"chance": pl.col("draw")}, pl.col("draw"))

    def word(self, row: Row, policy: Policy) -> dict[str, Wording]:
        return {"chance": Wording(f"random draw, seed {policy.options.seed}")}

    def notices(self, live: pl.DataFrame, policy: Policy) -> list[Notice]:
        message = (
            f"This is one random order, from seed {policy.options.seed}; options.seed gives another. "
            "A forecast reuses recent memories' draws for those to come, so its dates are only a guide."
        )
        return [Notice("variant", message)]


SCORER = Random("random", "A seeded random order, as a baseline. Nothing fades.")
