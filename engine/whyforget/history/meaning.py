"""The memories that a complaint may be about in other words, and whether one of them stands out."""

import polars as pl

from whyforget.history.case import Case
from whyforget.history.complaint import Complaint
from whyforget.history.search import pool_of
from whyforget.model.errors import Progress
from whyforget.model.record import IDENTITY
from whyforget.recall.hybrid import DEFAULT_MODEL, MeaningIndex

# Set on the tuning set of `python -m benchmarks ask`.
LEAST_LIKENESS = 0.2
SURE_LIKENESS = 0.42
SURE_LEAD = 0.2

WORDS_WORTH = 0.15
"""What having all of the complaint's words adds to likeness."""
REWORDING = 0.1
"""An earlier wording is meant only if it is this much closer than the present one."""


class Meaning:
    """Every wording that a user's memories have had, in any status."""

    def __init__(self, case: Case, scope: str | None, model: str, progress: Progress | None = None) -> None:
        self._pool, self._model = pool_of(case, scope), model
        earlier = case.wordings.select(*IDENTITY, "content").join(self._pool, on=IDENTITY, how="semi")
        wordings = pl.concat([self._pool.select(*IDENTITY, "content"), earlier]).unique(maintain_order=True)
        self._wordings = wordings.filter(pl.col("content") != "").rename({"content": "matched"})
        self._index = MeaningIndex(self._wordings["matched"], model, progress)

    def blend(self, complaint: Complaint, by_words: pl.DataFrame) -> pl.DataFrame:
        """As `search` gives them, with those that are close in meaning, and the `likeness` of each."""
        likeness = pl.Series(self._index.likeness(complaint.statement))
        rows = self._pool.join(self._wordings.with_columns(likeness=likeness), on=IDENTITY)
        closeness = pl.col("likeness") + REWORDING * pl.col("matched").eq_missing(pl.col("content"))
        rows = rows.sort(closeness, "matched").unique(IDENTITY, keep="last")
        worded = by_words.join(rows.select(*IDENTITY, "likeness"), on=IDENTITY, how="left")
        others = rows.filter(pl.col("likeness") >= LEAST_LIKENESS).join(by_words, on=IDENTITY, how="anti")
        both = pl.concat([worded, others.with_columns(found=0, fit=0.0)], how="diagonal_relaxed")
        share = pl.col("found") / max(1, len(complaint.words.split()))
        score = pl.col("likeness").fill_null(0) + WORDS_WORTH * share
        return both.sort(-score, *IDENTITY)

    def stands_out(self, rows: pl.DataFrame) -> bool:
        """Whether the first of `blend` is surely meant. Each model has its own scale, and one was measured.

        Sharing only some words marks a look-alike: an allergy to milk is close to an allergy to nuts.
        """
        if self._model != DEFAULT_MODEL or rows["found"][0] or rows["scope"].n_unique() > 1:
            return False
        best, *rest = rows["likeness"].fill_null(0)
        return bool(best >= SURE_LIKENESS and best - max([LEAST_LIKENESS, *rest]) >= SURE_LEAD)
