"""What the exam knows about each memory, and which to ask about next."""

from collections.abc import Collection

import polars as pl

from whyforget.caps.exam_edits import DRAWN
from whyforget.caps.grading import FORBIDDEN, Grading
from whyforget.model.exam import Exam
from whyforget.model.record import IDENTITY, Identity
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


def draw_order(ranking: Ranking, seed: int = 0) -> pl.DataFrame:
    """Every live memory in a uniformly random order, with nothing that tells how it is ranked."""
    # In file order: a shuffle of the ranking's order would change with the policy.
    live = ranking.memories.select("scope", "id", "content", "retired").filter(pl.col("retired").is_null())
    return live.drop("retired").sample(fraction=1, shuffle=True, seed=seed)


def still_to_mark(order: pl.DataFrame, exam: Exam, not_needed: Collection[Identity]) -> pl.DataFrame:
    """Hand-picked memories stay in the draw: leaving them out would bias it."""
    needed = [(q.scope, q.id.removeprefix(DRAWN)) for q in exam.questions if q.id.startswith(DRAWN)]
    marked = pl.DataFrame([*needed, *not_needed], dict.fromkeys(("scope", "id"), pl.String), orient="row")
    return order.join(marked, on=IDENTITY, how="anti", maintain_order="left")
