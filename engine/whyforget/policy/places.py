"""The order within each scope, and the place and budget that it gives each memory."""

import numpy as np
import polars as pl

# Best first. Each key comes with whether it sorts descending.
_TIE_BREAK = {"clock": True, "id": False}
ORDER = {"pinned": True, "faded": False, "sort_key": True, **_TIE_BREAK}


def best_first(memories: pl.DataFrame, *leading: str) -> pl.DataFrame:
    descending = [False] * len(leading) + list(ORDER.values())
    return memories.sort(*leading, *ORDER, descending=descending, nulls_last=True, maintain_order=True)


class Placer:
    """Sorts one state frame by `ORDER`, last key first. The tie-break is sorted once, for every policy."""

    def __init__(self, state: pl.DataFrame) -> None:
        tied = pl.arg_sort_by(list(_TIE_BREAK), descending=list(_TIE_BREAK.values()), nulls_last=True)
        order = state.select(tied).to_series().to_numpy()
        self._live = order[state["retired"].is_null().to_numpy()[order]]
        scopes = state["scope"].unique()
        self._scopes = state["scope"].cast(pl.Enum(scopes)).to_physical().to_numpy()
        # The narrowest type, since NumPy sorts 16 bits or fewer by counting.
        self._band_type = np.min_scalar_type(4 * len(scopes))

    def _best_first(self, scored: pl.DataFrame) -> np.ndarray:
        by_score = pl.arg_sort_by("sort_key", descending=True, nulls_last=True, maintain_order=True)
        scores = scored[["sort_key"]][self._live]
        order = self._live[scores.select(by_score).to_series().to_numpy()]
        bands = self._scopes.astype(self._band_type) * 4
        bands[~scored["pinned"].to_numpy()] += 2
        bands += scored["faded"].to_numpy()
        ordered: np.ndarray = order[np.argsort(bands[order], kind="stable")]
        return ordered

    def with_places(self, scored: pl.DataFrame) -> pl.DataFrame:
        """Adds `rank`, `filled` and `needs_cap` to the state, once it is scored."""
        order = self._best_first(scored)
        counts = np.bincount(self._scopes[order])
        firsts = np.cumsum(counts) - counts
        sizes = np.concatenate([[0], np.cumsum(scored["size"].to_numpy()[order])])
        rank, filled = np.zeros((2, scored.height), np.int64)
        rank[order] = np.arange(1, len(order) + 1) - np.repeat(firsts, counts)
        filled[order] = sizes[1:] - np.repeat(sizes[firsts], counts)
        live = pl.col("retired").is_null()
        budget = pl.when(live & ~pl.col("faded")).then(pl.Series(filled))
        return scored.with_columns(
            rank=pl.when(live).then(pl.Series(rank)),
            filled=budget,
            needs_cap=pl.when(live & pl.col("pinned")).then(1).otherwise(budget.clip(lower_bound=1)),
        )
