"""What a pass keeps visible although the plan forgets it."""

import polars as pl

from whyforget.analysis.conflicts import conflicting
from whyforget.analysis.safety import is_safety_fact
from whyforget.analysis.wording import worded
from whyforget.exam.evidence import FORBIDDEN, find_evidence
from whyforget.model.exam import Exam
from whyforget.model.exam_edits import scopes_of
from whyforget.model.passes import HELD
from whyforget.policy.plan import Plan

_ROW = pl.col("row")


def holds(plan: Plan, exam: Exam | None) -> pl.DataFrame:
    """The evicted and faded memories that stay visible, each with its `row` and the first `reason`."""
    live = plan.memories.filter(pl.col("retired").is_null())
    lost = live.filter(pl.col("status") != "kept").sort("scope", "rank")
    live = live.filter(pl.col("scope").is_in(lost["scope"].unique().implode()))
    visible, reasons = set(live.filter(status="kept")["row"]), dict[int, str]()

    def hold(rows: pl.Series, reason: str) -> bool:
        new = set(rows) - visible
        visible.update(new)
        reasons.update(dict.fromkeys(new, reason))
        return bool(new)

    def is_visible(column: pl.Expr = _ROW) -> pl.Expr:
        return column.is_in(pl.Series(list(visible), dtype=live["row"].dtype).implode())

    if not lost.is_empty():
        hold(lost.filter(is_safety_fact())["row"], "safety")
        if exam is not None:
            needs = _critical_needs(plan, exam).join(live.select("row", "rank"), "row").sort("rank")
            unmet = needs.filter(~is_visible().any().over("question", "group"))
            hold(unmet.unique(["question", "group"], keep="first")["row"], "critical")
        pairs = _corrections(live)

        def hold_corrections() -> None:
            # A correction that is held may itself have been corrected.
            while hold(pairs.filter(is_visible(pl.col("older")))["newer"], "correction"):
                pass

        hold_corrections()
        namespaces = live.select("row", "scope", "rank", namespace=_namespace()).sort("rank")
        emptied = namespaces.filter(~is_visible().any().over("scope", "namespace"))
        hold(emptied.unique(["scope", "namespace"], keep="first")["row"], "last")
        hold_corrections()
    held = lost.filter(is_visible())
    return held.with_columns(reason=pl.Series([reasons[row] for row in held["row"]], dtype=pl.String)).select(
        "row", *HELD
    )


def _critical_needs(plan: Plan, exam: Exam) -> pl.DataFrame:
    """A question that could be about any of several users holds what it needs for each of them."""
    store = plan.ranking.store
    questions = [
        question.model_copy(update={"scope": scope})
        for question, placed in zip(exam.questions, scopes_of(exam, store), strict=True)
        if question.critical
        for scope in (store.scopes if placed is None else [placed])
    ]
    evidence = find_evidence(plan.ranking, exam.model_copy(update={"questions": tuple(questions)}))
    return evidence.links.filter(pl.col("group") != FORBIDDEN)


def _corrections(live: pl.DataFrame) -> pl.DataFrame:
    """The rows of the `newer` and the `older` of two memories that conflict, or may."""
    words = worded(live)
    pairs = conflicting(words)
    return pl.DataFrame({"newer": words["row"][pairs["n"]], "older": words["row"][pairs["n_other"]]})


def _namespace() -> pl.Expr:
    """Null for a user's own; nested ones that were grouped under that user keep theirs in the metadata."""
    return pl.col("metadata").str.json_path_match("$.namespace")
