"""The exam judged on what reaches the top K of recall, not only on what is retrievable."""

import polars as pl

from whyforget.exam.evidence import FORBIDDEN
from whyforget.exam.grading import Grading
from whyforget.policy.plan import cut
from whyforget.recall.search import DEFAULT_LIMIT, Searcher


def recall_exam(
    grading: Grading,
    cap: int | None = None,
    *,
    weight: float = 0.0,
    limit: int = DEFAULT_LIMIT,
    archive: bool = False,
) -> pl.DataFrame:
    """The graded questions, with `recalled`: whether all its needs are among its first `limit` hits."""
    found = [pl.DataFrame(schema={"question": pl.Int64, "row": pl.UInt32})]
    for (scope,), questions in grading.questions.group_by("scope"):
        if scope not in grading.ranking.store.scopes:
            continue
        plan = cut(grading.ranking.within(str(scope)), cap)
        searcher = Searcher(plan.ranking)
        # A must-keep rule has no question of its own, so it asks for its memory in the memory's words.
        asked = pl.when(pl.col("rule").is_null()).then("text").otherwise("memory")
        for number, text in questions.select("question", asked).iter_rows():
            hits = searcher.recall(plan, text, weight=weight, limit=limit, archive=archive)
            found.append(hits.select(question=pl.lit(number, pl.Int64), row="row"))
    needs = grading.evidence.links.filter(pl.col("group") != FORBIDDEN)
    met = needs.join(pl.concat(found), on=["question", "row"], how="semi")
    unmet = needs.join(met, on=["question", "group"], how="anti")["question"]
    return grading.questions.with_columns(recalled=~pl.col("question").is_in(unmet.implode()))
