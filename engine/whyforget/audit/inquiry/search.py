"""Which memories a question may be about."""

import polars as pl

from whyforget.audit.inquiry.case import Case
from whyforget.audit.inquiry.matching import fit
from whyforget.audit.inquiry.question import Complaint
from whyforget.model.record import IDENTITY


def search(case: Case, question: Complaint) -> pl.DataFrame:
    """Rows of `case.memories`, best first, with `fit` and `matched`, the wording that fits best.

    It covers the user's memories in any status and wording, and deletions that name no user.
    """
    pool = case.memories.filter((pl.col("scope") == question.scope) | (pl.col("unowned") & pl.col("deleted")))
    earlier = case.wordings.join(pool, on=IDENTITY, how="semi", maintain_order="left")
    texts = pl.concat(frame.select(*IDENTITY, matched="content") for frame in (earlier, pool))
    texts = texts.hstack(fit(texts["matched"], question.words))
    by_id = texts.filter(pl.col("id").is_in([question.words, question.text]))
    texts = texts.filter(pl.col("found") > 0) if by_id.is_empty() else by_id
    best = texts.sort("found", "fit", maintain_order=True).unique(IDENTITY, keep="last", maintain_order=True)
    found = pool.join(best, on=IDENTITY, maintain_order="left")
    return found.sort("unowned", "found", "fit", descending=[False, True, True], maintain_order=True)
