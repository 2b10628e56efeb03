"""The searches that really missed a memory, as the log's `hidden_ids` record them."""

from dataclasses import dataclass
from datetime import datetime

import polars as pl

from whyforget.model.events import SEARCH
from whyforget.model.notebook import Shown
from whyforget.model.record import IDENTITY
from whyforget.model.store import Store
from whyforget.model.text import count


@dataclass(frozen=True, eq=False, repr=False)
class RealMisses(Shown):
    """Recorded, not simulated: they are the same under any policy or cap that is tried here."""

    searches: int
    misses: pl.DataFrame
    """For each search that was kept from a hit that counts, the best such hit. The latest is last."""

    @property
    def sentence(self) -> str:
        searches = count(self.searches, "logged search", "logged searches")
        if self.misses.is_empty():
            return f"Recorded: no memory was kept from the agent in {searches}."
        return f"Recorded: {self.misses.height:,} of {searches} really missed a hidden memory."

    def _headline(self) -> str:
        return self.sentence

    def _table(self) -> pl.DataFrame:
        return self.misses


def real_misses_of(store: Store, scope: str | None = None, until: datetime | None = None) -> RealMisses:
    hits = (SEARCH.to_frame() if store.searches is None else store.searches).filter(
        ~pl.col("estimated"),
        pl.lit(True) if scope is None else pl.col("scope") == scope,
        pl.lit(True) if until is None else pl.col("at") <= until,
    )
    misses = (
        hits.filter("hidden")
        .unique("search", keep="first", maintain_order=True)
        .join(store.records.select(*IDENTITY, "content"), IDENTITY, "left", maintain_order="left")
        .select(pl.col("at").alias("time"), "scope", "question", "id", "content")
    )
    return RealMisses(hits["search"].n_unique(), misses)
