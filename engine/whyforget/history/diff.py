"""What the source system added, changed and removed between two exports. Nothing here is simulated."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from whyforget.claims.judge import Judge, offer
from whyforget.claims.verdicts import Verdict, tally
from whyforget.history.exports import DELETED, Export, gone_between
from whyforget.history.fields import changed_fields
from whyforget.history.rewording import rules_first, with_verdicts
from whyforget.model.errors import Notice, Progress
from whyforget.model.notebook import Shown
from whyforget.model.policy import Policy
from whyforget.model.record import IDENTITY, TIME
from whyforget.model.safety import is_safety_fact
from whyforget.model.store import Store
from whyforget.model.text import count, join_and
from whyforget.model.times import DAY_LAYOUT
from whyforget.policy.ranking import rank
from whyforget.read.identity import another_person
from whyforget.read.inference import infer_signals
from whyforget.read.registry import holds_history
from whyforget.read.systems.listing import CUT_SHORT

_TITLES: dict[Verdict, str] = {
    "lost": "Gone",
    "altered": "Altered: a later memory says otherwise",
    "partly": "Partly still stored",
    "unsure": "Unsure: may be stored in other words",
    "kept": "Still stored, in other words",
}


@dataclass(frozen=True, eq=False, repr=False)
class Diff(Shown):
    """What was added, changed and removed, most important first: `scope`, `id`, `content`, `salience`."""

    old: Export
    new: Export
    added: pl.DataFrame
    changed: pl.DataFrame
    """Also `was` (the earlier text), `reworded`, `fields`, `cause`, `recorded_by` and `reworded_at`."""
    gone: pl.DataFrame
    """`content` is the last text. Also `cause`, `recorded_by`, `deleted_at`, `last_seen`, `missing_by`,
    `is_rule`, and a `verdict` with its `evidence` from the same user's later memories. Losses come first.
    """
    notices: tuple[Notice, ...]
    judge: str

    _json_fields = ("added", "changed", "gone", "judge", "verdicts")

    @cached_property
    def verdicts(self) -> dict[Verdict, int]:
        """How many of `gone` have each."""
        return dict.fromkeys(_TITLES, 0) | tally(self.gone["verdict"])

    @property
    def losses(self) -> int:
        """Those of `gone` that are known not to be wholly said any more."""
        return self.gone.height - self.verdicts["kept"] - self.verdicts["unsure"]

    @property
    def offer(self) -> str:
        return offer(self.verdicts["unsure"]) if self.judge == "words" else ""

    def _json(self) -> dict[str, Any]:
        dates = {"old": self.old.date.json_fields(), "new": self.new.date.json_fields()}
        return super()._json() | {"problems": self.notices} | dates

    def _headline(self) -> str:
        return self.headline

    def _table(self) -> pl.DataFrame:
        return self.gone

    @property
    def headline(self) -> str:
        if not (self.added.height or self.changed.height or self.gone.height):
            return "Nothing changed between these exports."
        kept, unsure = self.verdicts["kept"], self.verdicts["unsure"]
        gone = f"{count(self.losses, 'memory is', 'memories are')} gone"
        if self.gone.height and self.new.present.is_empty():
            return f"The store was emptied: {gone}."
        if unsure and not self.losses:
            gone, unsure = f"{count(unsure, 'memory is', 'memories are')} gone or reworded", 0
        others = [f"{count(unsure, 'more is', 'more are')} gone or reworded"] * bool(unsure)
        others += [f"{count(kept, 'is', 'are')} still stored, in other words"] * bool(kept)
        said = f"{gone}, {self.changed.height:,} changed and {self.added.height:,} added."
        return f"{said} {join_and(others)}." if others else said

    @property
    def detail(self) -> str:
        recorded = self.gone.filter(cause="recorded").height
        old, new = self.old.when, self.new.when
        sentences = [f"Both exports are of {old}." if old == new else f"From {old} to {new}."]
        if recorded:
            sentences.append(f"The source's history records {count(recorded, 'deletion')}.")
        if unknown := self.gone.filter(~pl.col("verdict").is_in(["kept", "unsure"]), cause="unknown").height:
            sentences.append(f"{count(unknown, 'memory')} vanished, and nothing says why.")
        return " ".join(sentences)

    def lists(self) -> dict[str, pl.DataFrame]:
        """The lists that are not empty, in words, by title."""

        def on(column: str) -> pl.Expr:
            return pl.col(column).dt.strftime(f" on {DAY_LAYOUT}").fill_null("")

        recorded = pl.col("cause") == "recorded"
        ends = "the two exports" if self.old.when == self.new.when else f"{self.old.when} and {self.new.when}"
        vanished = f"unknown: went between {ends}"
        deleted = pl.format("recorded by the source: deleted{}", on("deleted_at"))
        overwritten = pl.format("recorded by the source: overwritten{}", on("reworded_at"))
        cause = pl.when(recorded).then(deleted).otherwise(pl.lit(vanished)).alias("cause")
        lists = {
            title: self.gone.filter(verdict=verdict).select(
                pl.col("content").alias("last text"),
                *([] if verdict == "lost" else [pl.col("evidence").alias("later text")]),
                *([] if verdict == "kept" else [cause]),
                *IDENTITY,
            )
            for verdict, title in _TITLES.items()
        } | {
            "Reworded": self.changed.filter("reworded").select(
                "was",
                pl.col("content").alias("now"),
                pl.when(recorded).then(overwritten).otherwise("cause").alias("cause"),
                *IDENTITY,
            ),
            "Changed in other fields": self.changed.filter(~pl.col("reworded")).select(
                "content", pl.col("fields").list.join(", "), *IDENTITY
            ),
            "Added": self.added.select("content", *IDENTITY),
        }
        return {f"{title} ({rows.height:,})": rows for title, rows in lists.items() if rows.height}


def diff(
    old: Export,
    new: Export,
    scope: str | None,
    erased: Collection[str],
    judge: Judge,
    progress: Progress | None = None,
) -> Diff:
    """`erased` are the users of whom a memory was erased, which no snapshot shows any more."""
    before, after = (export.present.with_row_index("row") for export in (old, new))
    if scope is not None:
        before, after = before.filter(scope=scope), after.filter(scope=scope)
    history = new.store if new.history is None else new.history
    recorded = history.records if holds_history(history) else history.records.clear()
    added = after.join(before, on=IDENTITY, how="anti").select(*IDENTITY, "content")
    gone = _gone(gone_between(before, after), recorded, old, new)
    changed = _with_causes(changed_fields(before, after, old.own.format, new.own.format), recorded)
    importance = _importance(new.store)
    gone = rules_first(_most_important_first(gone, _importance(old.store)))
    gone = with_verdicts(gone, after, judge, progress)
    notices = _notices(old, new, bool(erased) if scope is None else scope in erased)
    # Losing the newest memory also makes an export look older, but it cannot then have gained one.
    first, second = old.own.latest, new.own.latest
    if added.height and first and second and first > second and new.estimated and old.could_precede(new):
        message = "These look the wrong way round: the first has the newest memory. Name the earlier first."
        notices += (Notice("wrong-order", message),)
    if unasked := int(gone["unasked"].sum()):
        message = f"Only the most important were judged, so {unasked:,} more count as unsure."
        notices += (Notice("not-judged", f"{message} Name a user with `scope` to judge more of theirs."),)
    place = pl.col("verdict").replace_strict({"kept": 2, "unsure": 1}, default=0)
    added, changed = (_most_important_first(rows, importance) for rows in (added, changed))
    gone = gone.drop("unasked").sort(place, maintain_order=True)
    return Diff(old, new, added, changed, gone, notices, judge.name)


def _cause(recorded: pl.Expr) -> dict[str, pl.Expr]:
    return {
        "cause": pl.when(recorded).then(pl.lit("recorded")).otherwise(pl.lit("unknown")),
        "recorded_by": pl.when(recorded).then(pl.lit("source")),
    }


def _gone(gone: pl.DataFrame, history: pl.DataFrame, old: Export, new: Export) -> pl.DataFrame:
    deleted = history.filter(DELETED).unique("id", keep="last").select("id", at="deleted_at", last="content")
    return gone.join(deleted, on="id", how="left").select(
        *IDENTITY,
        content=pl.coalesce("last", "content"),
        **_cause(pl.col("last").is_not_null() | ~pl.col("vanished")),
        deleted_at=pl.coalesce("at", "deleted_at"),
        last_seen=pl.lit(old.taken_at, TIME),
        missing_by=pl.lit(new.taken_at, TIME),
    )


def _with_causes(changed: pl.DataFrame, history: pl.DataFrame) -> pl.DataFrame:
    overwrites = (
        history.filter(pl.col("rewordings").list.len() > 0)
        .select("id", "rewordings")
        .explode("rewordings")
        .unnest("rewordings")
        .select("id", was="content", reworded_at="replaced_at", reworded=True, overwritten=True)
        .unique(["id", "was"], keep="last")
    )
    changed = changed.join(overwrites, on=["id", "was", "reworded"], how="left")
    return changed.with_columns(**_cause(pl.col("overwritten"))).drop("overwritten")


def _importance(store: Store) -> pl.DataFrame:
    """By the default policy's salience, which does not depend on a cap or on age."""
    if not store:  # erasure has emptied it
        return store.records.select(*IDENTITY, "pinned", "importance", salience=pl.lit(0.0))
    signals = infer_signals(store) if store.inferred is None else store
    return rank(signals, Policy()).memories.select(*IDENTITY, "pinned", "salience", "importance")


def _most_important_first(rows: pl.DataFrame, importance: pl.DataFrame) -> pl.DataFrame:
    order = ["pinned", "safety", "salience", "importance"]
    # A rewording that drops an allergy matters as much as one that adds it.
    texts = [name for name in ("content", "was") if name in rows.columns]
    return (
        rows.join(importance, on=IDENTITY, how="left")
        .with_columns(safety=pl.any_horizontal(is_safety_fact(name) for name in texts))
        .sort(*order, *IDENTITY, descending=[True] * len(order) + [False, False], nulls_last=True)
        .drop("pinned", "safety", "importance")
    )


def _notices(old: Export, new: Export, has_erasures: bool) -> tuple[Notice, ...]:
    doubts = (
        (new, "The later export may be cut short, so a memory listed as gone may still be stored."),
        (old, "The earlier export may be cut short, so a memory listed as added may not be new."),
    )
    notices = [
        Notice(CUT_SHORT, f"{doubt} {notice.message}")
        for export, doubt in doubts
        for notice in export.own.notices
        if notice.kind == CUT_SHORT
    ]
    notices += filter(None, [another_person(old.store, new.store)])
    if not old.could_precede(new):
        dates = f"the first export is of {old.when}, the second of {new.when}"
        message = f"These look the wrong way round: {dates}. What is listed as added may be what was lost."
        notices.append(Notice("wrong-order", message))
    if any(export.estimated and export.taken_at for export in (old, new)):
        message = "An estimated date is the newest time in the files; the export was taken then or later."
        notices.append(Notice("estimated-date", message))
    if has_erasures:
        message = "Erased memories are left out, so one may also have come, changed or gone."
        notices.append(Notice("erased", f"{message} The ledger lists them."))
    return tuple(notices)
