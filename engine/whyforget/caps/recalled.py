"""The exam judged on what reaches the top K of recall, not only on what is retrievable."""

import polars as pl

from whyforget.caps.grading import FORBIDDEN, Grading, passes_at
from whyforget.model.errors import Progress
from whyforget.model.text import count
from whyforget.policy.plan import cut
from whyforget.recall.search import Cue, Searcher


def recall_exam(
    grading: Grading,
    *,
    archive: bool = False,
    cue: Cue | None = None,
    model: str | None = None,
    progress: Progress | None = None,
) -> pl.DataFrame:
    """The graded questions, each with:

    `recalled` (all its needs are in its slice), `recalls_forbidden` (so is something that it forbids),
    `retrievable` (it passes the ordinary exam) and `used_archive` (it searched hidden memories too).
    """
    cap, settings = grading.ranking.policy.cap, grading.ranking.policy.recall
    found = [pl.DataFrame(schema={"question": pl.Int64, "row": pl.UInt32})]
    looked = []
    for (scope,), questions in grading.questions.group_by("scope", maintain_order=True):
        if scope not in grading.ranking.store.scopes:
            continue
        plan = cut(grading.ranking.within(str(scope)), cap)
        searcher = Searcher(plan.ranking, model=model, progress=progress)
        # A must-keep rule has no question of its own, so it asks for its memory in the memory's words.
        asked = pl.when(pl.col("rule").is_null()).then("text").otherwise("memory")
        for number, text in questions.select("question", asked).iter_rows():
            recall = searcher.search(plan, text, settings, cue, archive=archive)
            looked += [number] * recall.used_archive
            found.append(recall.slice.select(question=pl.lit(number, pl.Int64), row="row"))
    links = grading.evidence.links
    reached = links.join(pl.concat(found), on=["question", "row"], how="semi")
    unmet = links.filter(pl.col("group") != FORBIDDEN).join(reached, on=["question", "group"], how="anti")
    question = pl.col("question")
    return grading.questions.with_columns(
        recalled=~question.is_in(unmet["question"].implode()),
        recalls_forbidden=question.is_in(reached.filter(group=FORBIDDEN)["question"].implode()),
        retrievable=passes_at(cap),
        used_archive=question.is_in(looked),
    )


def recalled_sentence(asked: pl.DataFrame, width: int) -> str:
    sentence = (
        f"{asked['recalled'].sum():,} of {count(asked.height, 'question has its', 'questions have their')} "
        f"needs in the top {width:,}; "
        f"{asked['retrievable'].sum():,} pass when the evidence need only be retrievable."
    )
    if looked := asked["used_archive"].sum():
        sentence += f" {looked:,} looked in the archive."
    forbidden = asked["recalls_forbidden"].sum()
    return f"{sentence} A forbidden memory is recalled for {forbidden:,}." if forbidden else sentence
