"""What the exam knows about each memory."""

import polars as pl

from whyforget.exam.evidence import FORBIDDEN
from whyforget.exam.grading import Grading
from whyforget.policy.ranking import Ranking

LABELS = ("needed", "replaced", "untested")


def label_memories(ranking: Ranking, grading: Grading | None) -> pl.Series:
    """One of `LABELS` for each row of `ranking.memories`.

    A superseded memory is replaced, unless a question has nothing better to rest on.
    """
    evidence = relied_on = pl.lit(False)
    if grading is not None:
        links = grading.evidence.links.filter(pl.col("group") != FORBIDDEN)
        evidence = pl.col("row").is_in(links["row"].drop_nulls().implode())
        relied_on = pl.col("row").is_in(grading.needs["row"].drop_nulls().implode())
    label = (
        pl.when((pl.col("retired") == "superseded") & ~relied_on)
        .then(pl.lit("replaced"))
        .when(evidence)
        .then(pl.lit("needed"))
        .otherwise(pl.lit("untested"))
    )
    return ranking.memories.select(label=label).to_series()


def label_counts(labels: pl.Series) -> dict[str, int]:
    return dict.fromkeys(LABELS, 0) | dict(labels.value_counts().iter_rows())
