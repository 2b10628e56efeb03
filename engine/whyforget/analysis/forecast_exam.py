"""The first day ahead on which an exam that passes today fails."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from math import floor
from typing import Literal

import polars as pl

from whyforget.analysis.forecast_ahead import Ahead
from whyforget.exam.certificate import exact
from whyforget.exam.evidence import FORBIDDEN
from whyforget.exam.grading import Grading, question_name
from whyforget.model.text import quote

ROWS_AT_ONCE = 250_000
Cause = Literal["faded", "expired", "superseded", "deleted", "evicted", "forbidden"]
CAUSES = {
    "faded": "fades",
    "expired": "expires",
    "superseded": "is superseded",
    "deleted": "is deleted",
    "evicted": "is evicted",
    "forbidden": "becomes retrievable",
}


@dataclass(frozen=True)
class Failure:
    """The question that tips the exam over. Its fields hold users' text."""

    days: int
    at: datetime
    scope: str
    question_id: str
    question: str
    critical: bool
    memory_id: str
    memory: str
    cause: Cause
    sentence: str


def first_failure(ahead: Ahead, grading: Grading, target: float) -> tuple[Failure | None, bool]:
    """Also whether every day was tried. A large store is tried at intervals, then narrowed to the day."""
    # A must-keep rule asks only for live memories, so one that retires is no loss.
    links = (
        grading.evidence.links.join(grading.questions.select("question", "critical", "rule"), on="question")
        .join(ahead.ends, on="row", how="left")
        .with_columns(excused=pl.when(pl.col("rule").is_not_null()).then("retires"))
    )
    spare = floor(grading.questions.filter(~pl.col("critical")).height * (1 - exact(target)))

    def broken(days: list[int]) -> pl.DataFrame:
        """The links of the unmet needs and the broken forbids, on each day."""
        kept = ahead.kept(days).with_columns(kept=True)
        held = links.join(pl.DataFrame({"day": days}), how="cross").join(kept, on=["day", "row"], how="left")
        held = held.with_columns((pl.col("kept") | (pl.col("day") >= pl.col("excused"))).fill_null(False))
        unmet = ~pl.col("kept").any().over("day", "question", "group")
        return held.filter(pl.when(pl.col("group") == FORBIDDEN).then("kept").otherwise(unmet))

    def earliest(days: list[int]) -> int | None:
        fails = pl.col("critical").any() | (pl.col("question").n_unique() > spare)
        verdicts = broken(days).group_by("day").agg(fails=fails).filter("fails")
        return min(verdicts["day"], default=None)

    batch = max(1, ROWS_AT_ONCE // max(1, ahead.rivals, links.height))
    every_day = batch * 4 >= ahead.horizon
    days = list(range(1, ahead.horizon + 1))
    if not every_day:
        days = sorted({min(2**power, ahead.horizon) for power in range(ahead.horizon.bit_length() + 1)})
    batch = min(batch, 92)
    tries = (earliest(days[start : start + batch]) for start in range(0, len(days), batch))
    failing = next(filter(None, tries), None)
    if failing is None:
        return None, every_day
    passing = max((day for day in days if day < failing), default=0)
    while failing - passing > 1:
        middle = (passing + failing) // 2
        passing, failing = (passing, middle) if earliest([middle]) else (middle, failing)
    lost = broken([failing]).join(broken([passing]), on="question", how="anti")
    return _failure(lost, ahead.kept([passing]), grading, failing), every_day


def _failure(lost: pl.DataFrame, before: pl.DataFrame, grading: Grading, days: int) -> Failure:
    """Of the links that broke on the day, the one that had held until then, critical questions first."""
    held = pl.col("row").is_in(before["row"].implode()) | (pl.col("group") == FORBIDDEN)
    link = lost.filter(held).sort(~pl.col("critical"), "question", "row").row(0, named=True)
    question = grading.questions.filter(question=link["question"]).row(0, named=True)
    memory = grading.ranking.memories.filter(row=link["row"]).row(0, named=True)
    at = memory["as_of"] + timedelta(days=days)
    ends: dict[Cause, str] = {"deleted": "deleted_at", "superseded": "invalid_at", "expired": "expires_at"}
    causes: list[Cause] = ["forbidden"] if link["group"] == FORBIDDEN else []
    causes += [cause for cause, end in ends.items() if memory[end] and memory[end] <= at]
    causes.append("faded" if link["fades"] is not None and link["fades"] <= days else "evicted")
    sentence = f"First to fail is {question_name(question)}: {quote(memory['content'])} {CAUSES[causes[0]]}."
    scope, id, text, critical = (question[name] for name in ("scope", "id", "text", "critical"))
    return Failure(days, at, scope, id, text, critical, memory["id"], memory["content"], causes[0], sentence)
