"""The memories that stay visible although a plan forgets them, because hiding them would do harm."""

import polars as pl

from whyforget.caps.exam_edits import scopes_of
from whyforget.caps.grading import FORBIDDEN, find_evidence
from whyforget.health.conflicts import conflicting
from whyforget.health.terms import with_terms
from whyforget.model.enforcement import HELD
from whyforget.model.exam import Exam
from whyforget.model.safety import is_safety_fact
from whyforget.model.store import Store
from whyforget.policy.plan import Plan


def holds(plan: Plan, exam: Exam | None) -> pl.DataFrame:
    """The evicted and faded memories that are held, each with its `row` and the first `reason`."""
    is_lost = pl.col("status") != "kept"
    live = plan.memories.filter(pl.col("retired").is_null()).filter(is_lost.any().over("scope"))
    visible = live.filter(~is_lost).select("row", held_as=pl.lit(None, pl.String))

    def is_visible(column: str = "row") -> pl.Expr:
        return pl.col(column).is_in(visible["row"].implode())

    def hold(memories: pl.DataFrame, reason: str) -> int:
        new = memories.filter(~is_visible()).select("row", held_as=pl.lit(reason)).unique()
        visible.vstack(new, in_place=True)
        return new.height

    def hold_one_of_each(memories: pl.DataFrame, group: list[str], reason: str) -> None:
        """The best of each group that has none visible."""
        emptied = memories.filter(~is_visible().any().over(group))
        hold(emptied.sort("rank").unique(group, keep="first"), reason)

    def hold_corrections() -> None:
        while hold(corrections.filter(is_visible("older")), "correction"):
            pass  # one that is now held may itself have been corrected

    if live.height:
        words = with_terms(live)
        pairs = conflicting(words)
        corrections = pl.DataFrame({"row": words["row"][pairs["n"]], "older": words["row"][pairs["n_other"]]})
        hold(live.filter(is_lost).filter(is_safety_fact()), "safety")
        if exam is not None:
            critical = critical_part(exam, plan.ranking.store, plan.ranking.scope)
            links = find_evidence(plan.ranking, critical).links
            needs = links.filter(pl.col("group") != FORBIDDEN).join(live.select("row", "rank"), "row")
            hold_one_of_each(needs, ["question", "group"], "critical")
        hold_corrections()
        # Null for a user's own. Nested ones that were grouped under that user keep theirs in the metadata.
        namespace = pl.col("metadata").str.json_path_match("$.namespace")
        hold_one_of_each(live.select("row", "scope", "rank", space=namespace), ["scope", "space"], "last")
        hold_corrections()
    held = live.join(visible.drop_nulls(), "row").with_columns(reason="held_as")
    return held.sort("scope", "rank", "row").select("row", *HELD)


def critical_part(exam: Exam, store: Store, chosen: str | None = None) -> Exam:
    """Its rules and critical questions. One that could be about any of several users is asked of each."""
    questions = (
        question.model_copy(update={"scope": scope})
        for question, placed in zip(exam.questions, scopes_of(exam, store, chosen), strict=True)
        if question.critical
        for scope in (store.scopes if placed is None else [placed])
    )
    return exam.model_copy(update={"questions": tuple(questions)})
