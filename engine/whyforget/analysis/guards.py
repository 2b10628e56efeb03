"""Reasons to stop before a pass hides anything. They judge what it changes, so a forced pass is settled."""

from collections.abc import Iterator

import polars as pl

from whyforget.analysis.safety import is_safety_fact
from whyforget.exam.evidence import FORBIDDEN, find_evidence
from whyforget.exam.grading import question_name
from whyforget.formats.identity import unrelated
from whyforget.model.errors import Notice
from whyforget.model.exam import Exam
from whyforget.model.store import Store
from whyforget.model.text import count, join_and, quote
from whyforget.policy.plan import Plan

MOST_GOING = 0.5
"""Of the visible memories, in one pass."""
LEAST_LEFT = 0.5
"""Of the memories that the store had last time."""


def pass_guards(plan: Plan, memories: pl.DataFrame, exam: Exam | None) -> Iterator[Notice]:
    """`memories` is the plan's, with whether each `was_hidden` and `is_hidden` after the pass."""
    going = memories.filter("is_hidden", ~pl.col("was_hidden"), pl.col("retired").is_null())
    if exam is not None:
        evidence = find_evidence(plan.ranking, exam)
        before, after = (_failing(evidence.links, memories, hidden) for hidden in ("was_hidden", "is_hidden"))
        broken = evidence.questions.filter("critical", pl.col("question").is_in(after - before))
        if broken.height:
            example = question_name(broken.row(0, named=True))
            yield Notice(
                "critical", f"{count(broken.height, 'critical question')} would fail, such as {example}."
            )
    if (vital := going.filter(is_safety_fact())).height:
        example = quote(vital["content"][0])
        yield Notice("safety", f"{count(vital.height, 'safety fact')} would be hidden, such as {example}.")
    visible = memories.filter(~pl.col("was_hidden"), pl.col("retired").is_null()).height
    if going.height > MOST_GOING * visible:
        yield Notice(
            "too-many", f"{going.height:,} of the {visible:,} visible memories would go in one pass."
        )


def name_guards(name: str, synced_as: list[str]) -> Iterator[Notice]:
    """A mistyped name has no policy, pins or uses, so its pass would undo the real one's."""
    if synced_as and name not in synced_as:
        yield Notice(
            "another-name",
            f"This store is synced as {join_and(synced_as)}. A pass as {name} would ignore the policy, pins"
            " and uses saved there.",
        )


def store_guards(last: Store, now: Store | None) -> Iterator[Notice]:
    """`now` is None for a store that is empty."""
    had, has = _held(last), _held(now) if now else 0
    if has < LEAST_LEFT * had:
        yield Notice("shrunk", f"The store has {count(has, 'memory')}, and had {had:,} last time.")
    elif now and (why := unrelated(last, now)):
        yield Notice("another-store", f"This looks like another store than the one that was saved. {why}")


def _held(store: Store) -> int:
    """A source's history also lists what it has deleted."""
    return store.records.filter(
        pl.col("deleted_at").is_null(), pl.col("retired_as").ne_missing("deleted")
    ).height


def _failing(links: pl.DataFrame, memories: pl.DataFrame, hidden: str) -> set[int]:
    visible = memories.filter(~pl.col(hidden), pl.col("retired").is_null())["row"].implode()
    groups = links.group_by("question", "group").agg(found=pl.col("row").is_in(visible).any())
    return set(groups.filter(pl.col("found") == (pl.col("group") == FORBIDDEN))["question"])
