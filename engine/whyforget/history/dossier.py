"""All that one user has or had, and what became of each memory."""

from collections.abc import Iterable

import polars as pl

from whyforget.claims.judge import Judge
from whyforget.history.case import Audit
from whyforget.history.fate import WHEN
from whyforget.history.rewording import rules_first, with_verdicts
from whyforget.model.exam import Exam
from whyforget.model.record import MARKS, TIME
from whyforget.model.safety import is_safety_fact
from whyforget.model.store import Store
from whyforget.policy.plan import LIVE_STATUSES

_WORST_FIRST = ("vanished", "deleted", "overwritten", "evicted", "faded", "expired", "erased", "superseded")
_HERE, _SOURCE, _UNKNOWN = map(pl.lit, ("recorded by whyforget", "recorded by the source", "unknown"))
STATES = ("held", "hidden", "lost", "erased")


def fates(audit: Audit, scope: str, judge: Judge | None = None) -> pl.DataFrame:
    """A user's memories with `status` and `cause`: lost safety facts, then other losses, then the kept.

    With a `judge`, one that vanished and is still said by the others is `reworded`.
    """
    case, plan = audit.case, audit.plan(scope)

    def by_then(when: pl.Expr) -> pl.Expr:
        return (when <= pl.lit(audit.chosen_date, TIME)).fill_null(True)

    ledger = case.entries(user=scope).filter(~pl.col("undone"), by_then(WHEN), scope=scope)
    now = pl.DataFrame(schema=dict.fromkeys(("status", "cause", "content", "id"), pl.String))
    if plan is not None:
        status = pl.col("status")
        now = plan.memories.filter(status != "future").sort("rank", nulls_last=True)
        cause = pl.when(status.is_in(LIVE_STATUSES)).then(pl.lit("simulated")).otherwise(_SOURCE)
        now = now.select("status", cause.alias("cause"), "content", "id")
    gone = case.memories.filter("vanished", scope=scope)
    now = now.join(gone, on="id", how="anti", maintain_order="left")
    gone = rules_first(gone)
    later = case.memories.filter(~pl.col("vanished"), scope=scope)
    gone = with_verdicts(gone, later, judge) if judge else gone.with_columns(verdict=pl.lit("lost"))
    went = pl.when(verdict="kept").then(pl.lit("reworded")).otherwise(pl.lit("vanished"))
    reworded = case.wordings.filter(by_then(pl.coalesce("last_seen", "replaced_at")), scope=scope)
    noticed = pl.when("recorded").then(_SOURCE).otherwise(_UNKNOWN)
    parts = [
        _with_decisions(now, ledger),
        gone.filter(by_then(pl.col("last_seen"))).with_columns(status=went, cause=_UNKNOWN),
        reworded.with_columns(status=pl.lit("overwritten"), cause=noticed),
        ledger.filter(kind="erase").with_columns(status=pl.lit("erased"), cause=_HERE, content=pl.lit("")),
    ]
    rows = pl.concat(part.select(now.columns) for part in parts).with_columns(safety=is_safety_fact())
    order = pl.col("status").replace_strict(_WORST_FIRST, range(len(_WORST_FIRST)), default=None)
    harmful = pl.col("safety") & ~pl.col("status").is_in(["kept", "superseded", "reworded"])
    return rows.sort(~harmful, order, nulls_last=True, maintain_order=True)


def _with_decisions(now: pl.DataFrame, ledger: pl.DataFrame) -> pl.DataFrame:
    decided = ledger.filter(pl.col("kind").is_in(LIVE_STATUSES)).unique("id", keep="last")
    pinned, restored = (
        ledger.filter(pl.col("kind").is_in(kinds)).unique("id", keep="last").filter(kind=last)
        for last, kinds in (("pin", ["pin", "unpin"]), ("restored", [*MARKS, *LIVE_STATUSES]))
    )
    decided = decided.join(restored.join(pinned, "id", "semi"), "id", "anti")  # it is back, and stays
    marked = pl.col("id").is_in(ledger.filter(kind="supersede")["id"].implode())
    stands = pl.col("status").is_in(LIVE_STATUSES) & pl.col("kind").is_not_null()
    return now.join(decided.select("id", "kind"), on="id", how="left", maintain_order="left").with_columns(
        status=pl.when(stands).then("kind").otherwise("status"),
        cause=pl.when(stands | (marked & (pl.col("status") == "superseded"))).then(_HERE).otherwise("cause"),
    )


def holdings(audit: Audit, store: Store, user: str, withdrawn: Iterable[Store]) -> pl.DataFrame:
    """`fates`, and what only `withdrawn` snapshots hold, each with its `state` and the source's fields."""
    case, rows = audit.case, fates(audit, user).drop("safety")
    for snapshot in withdrawn:
        aside = snapshot.records.filter(scope=user).join(rows, "content", "anti", maintain_order="left")
        aside = aside.select("id", "content", status=pl.lit("withdrawn"), cause=_HERE)
        rows = pl.concat([rows, aside], how="diagonal")
    hidden = [id for scope, id in audit.hidden if scope == user]
    if store.live_marks is None:
        marks = case.entries(user=user, kinds=MARKS)
        hidden = marks.unique("id", keep="last").filter(kind="hidden")["id"].to_list()
    status = pl.col("status")
    state = (
        pl.when(status == "erased")
        .then(status)
        .when(~status.is_in([*LIVE_STATUSES, "superseded", "expired"]))
        .then(pl.lit("lost"))
        .when(pl.col("id").is_in(hidden))
        .then(pl.lit("hidden"))
        .otherwise(pl.lit("held"))
    )
    fields = case.memories.filter(scope=user).select("id", "created_at", "type", "topic", "metadata")
    rows = rows.join(fields, "id", "left", maintain_order="left").with_columns(state=state)
    return rows.sort(pl.col("state").cast(pl.Enum(STATES)), maintain_order=True)


def asked_by(user: str, store: Store, exam: Exam | None) -> pl.DataFrame:
    """The user's searches in the log, then their questions in the exam."""
    asked = [each.text for each in (exam.questions if exam else ()) if each.scope == user]
    questions = pl.DataFrame({"question": asked, "at": None}, {"question": pl.String, "at": TIME})
    if (searches := store.searches) is not None:
        searched = searches.filter(scope=user).unique("search", maintain_order=True)
        # A search whose hits are several users' was asked by none of them in particular.
        shared = searches.filter(pl.col("scope") != user)
        searched = searched.join(shared, "search", "anti", maintain_order="left")
        questions = pl.concat([searched.select("question", "at"), questions])
    return questions.filter(pl.col("question") != "")
