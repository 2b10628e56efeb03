"""What stops a whole pass, what a pass holds visible, and the lock that lets one run at a time."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

import polars as pl
from filelock import FileLock, Timeout

from whyforget.caps.exam_edits import scopes_of
from whyforget.caps.grading import FORBIDDEN, find_evidence
from whyforget.health.conflicts import conflicting
from whyforget.health.terms import worded
from whyforget.model.enforcement import HELD
from whyforget.model.errors import BusyError, Notice
from whyforget.model.exam import Exam
from whyforget.model.safety import is_safety_fact
from whyforget.model.store import Store
from whyforget.model.text import count, join_and
from whyforget.policy.plan import Plan
from whyforget.read.identity import unrelated
from whyforget.recall.vectors import cache_path

if TYPE_CHECKING:
    from whyforget.workspace.workspace import Workspace


MOST_GOING = 0.5
"""Of the visible memories, in one pass."""
LEAST_LEFT = 0.5
"""Of the memories that the store had last time."""


def pass_guards(memories: pl.DataFrame) -> Iterator[Notice]:
    """`memories` is the plan's, with whether each `was_hidden` and `is_hidden` after the pass."""
    visible = memories.filter(~pl.col("was_hidden"), pl.col("retired").is_null())
    if (going := visible.filter("is_hidden").height) > MOST_GOING * visible.height:
        yield Notice(
            "too-many", f"{going:,} of the {visible.height:,} visible memories would go in one pass."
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


@contextmanager
def alone(place: str, workspace: "Workspace", name: str) -> Iterator[None]:
    """Hold both the live store and its name in the workspace."""
    busy = BusyError(name, "another sync or restore of this store is running", "Let it finish, and try again")
    (folder := cache_path().with_name("locks")).mkdir(parents=True, exist_ok=True)
    saved = f"{os.path.realpath(workspace.place) if workspace.database.file else workspace.place} {name}"
    with ExitStack() as held:
        for key in (place, saved):
            try:
                held.enter_context(FileLock(folder / hashlib.sha256(os.fsencode(key)).hexdigest(), timeout=0))
            except Timeout:
                raise busy from None
        if not held.enter_context(workspace.database.claiming(name)):
            raise busy
        yield
