"""Drawing memories at random, for someone to mark as needed or not."""

from collections.abc import Collection

import polars as pl

from whyforget.model.exam import Exam
from whyforget.model.exam_edits import DRAWN
from whyforget.model.record import IDENTITY, Identity
from whyforget.policy.ranking import Ranking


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
