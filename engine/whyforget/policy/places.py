"""The order within each scope, and the place and budget that it gives each memory."""

import numpy as np
import polars as pl

from whyforget.policy.scorer import DECIMALS

# Best first. Each key comes with whether it sorts descending.
_TIE_BREAK = {"clock": True, "id": False}
ORDER = {"pinned": True, "faded": False, "sort_key": True, **_TIE_BREAK}


def best_first(memories: pl.DataFrame, *leading: str) -> pl.DataFrame:
    descending = [False] * len(leading) + list(ORDER.values())
    return memories.sort(*leading, *ORDER, descending=descending, nulls_last=True, maintain_order=True)


def _by_tie_break(keys: pl.DataFrame) -> np.ndarray:
    """By clock, and then by both keys only where clocks are equal, since that sort is many times slower."""
    order = keys["clock"].arg_sort(descending=_TIE_BREAK["clock"], nulls_last=True)
    clocks = keys["clock"].gather(order)
    tied = (clocks.eq_missing(clocks.shift(1)) | clocks.eq_missing(clocks.shift(-1))).arg_true()
    rivals = keys[order.gather(tied)].with_columns(index=order.gather(tied))
    settled = rivals.sort(*_TIE_BREAK, descending=list(_TIE_BREAK.values()), nulls_last=True)
    return order.scatter(tied, settled["index"]).to_numpy()


def _highest_first(scores: pl.Series) -> np.ndarray:
    """A stable sort. NumPy sorts plain integers fastest, so where it can, each score carries its index."""
    if not scores.is_empty() and not scores.has_nulls():
        values = scores.to_numpy()
        units = np.rint(values * 10.0**DECIMALS)
        if np.abs(units).max() < 2**31 and np.array_equal(units / 10.0**DECIMALS, values):
            packed = (-units).astype(np.int64) << 32 | np.arange(len(values))
            packed.sort()
            indices: np.ndarray = packed & 0xFFFFFFFF
            return indices
    by_score = pl.arg_sort_by(scores.name, descending=True, nulls_last=True, maintain_order=True)
    return scores.to_frame().select(by_score).to_series().to_numpy()


def _numbered(scopes: pl.Series) -> np.ndarray:
    if (scopes == scopes.first()).all():
        return np.zeros(len(scopes), np.uint8)
    return scopes.cast(pl.Enum(scopes.unique())).to_physical().to_numpy()


class Placer:
    """Sorts one state frame by `ORDER`, last key first. The tie-break is sorted once, for every policy."""

    def __init__(self, state: pl.DataFrame) -> None:
        is_live = state["retired"].is_null()
        self._live = is_live.arg_true().to_numpy()[_by_tie_break(state[list(_TIE_BREAK)].filter(is_live))]
        self._scopes = _numbered(state["scope"])
        # The narrowest type, since NumPy sorts 16 bits or fewer by counting.
        self._band_type = np.min_scalar_type(4 * (int(self._scopes.max(initial=0)) + 1))

    def _best_first(self, scored: pl.DataFrame) -> np.ndarray:
        order = self._live[_highest_first(scored["sort_key"].gather(pl.Series(self._live)))]
        bands = self._scopes.astype(self._band_type) * 4
        bands[~scored["pinned"].to_numpy()] += 2
        bands += scored["faded"].to_numpy()
        ordered: np.ndarray = order[np.argsort(bands[order], kind="stable")]
        return ordered

    def with_places(self, scored: pl.DataFrame) -> pl.DataFrame:
        """Adds `rank`, `filled` and `needs_cap` to the state, once it is scored."""
        order = self._best_first(scored)
        counts = np.bincount(self._scopes[order])

        def running_total(amounts: np.ndarray) -> pl.Series:
            """It starts again in each scope, and goes back into file order."""
            totals = np.cumsum(amounts, out=amounts)
            if len(counts) > 1:
                totals -= np.repeat(np.concatenate([[0], totals])[np.cumsum(counts) - counts], counts)
            in_file_order = np.zeros(scored.height, np.int64)
            in_file_order[order] = totals
            return pl.Series(in_file_order)

        rank = running_total(np.ones(len(order), np.int64))
        filled = running_total(scored["size"].to_numpy()[order])
        live = pl.col("retired").is_null()
        budget = pl.when(live & ~pl.col("faded")).then(filled)
        return scored.with_columns(
            rank=pl.when(live).then(rank),
            filled=budget,
            needs_cap=pl.when(live & pl.col("pinned")).then(1).otherwise(budget.clip(lower_bound=1)),
        )
