"""One memory through time, and all that a user has lost."""

import polars as pl

from whyforget.history.case import Simulation
from whyforget.history.evidence import WHEN
from whyforget.history.verdict import Verdict
from whyforget.model.record import TIME
from whyforget.model.safety import is_safety_fact
from whyforget.policy.plan import LIVE_STATUSES, cut
from whyforget.policy.ranking import rank

STEPS = 12
_COURSE = pl.Schema({"at": TIME, "strength": pl.Float64(), "tier": pl.String(), "status": pl.String()})
_WORST_FIRST = ("vanished", "deleted", "overwritten", "evicted", "faded", "expired", "erased", "superseded")
_HERE, _SOURCE = pl.lit("recorded by whyforget"), pl.lit("recorded by the source")


def course(simulation: Simulation, verdict: Verdict) -> pl.DataFrame:
    """Simulated strength, tier and status at even steps up to the date in view, while it is live."""
    memory, end = verdict.memory, simulation.date(verdict.memory["scope"])
    dates = [fact.at for fact in verdict.facts if fact.at and end and fact.at <= end]
    if verdict.simulated is None or memory["unowned"] or end is None or not dates:
        return pl.DataFrame(schema=_COURSE)
    start, store = min(dates), simulation.case.store_of(memory["scope"])
    moments = {start + (end - start) * step / STEPS for step in range(STEPS + 1)} | set(dates[-STEPS:])
    points = pl.concat(
        cut(rank(store, simulation.policy, as_of=at))
        .memories.filter(id=memory["id"])
        .select(pl.col("as_of").alias("at"), "strength", "tier", "status")
        for at in sorted(moments)
    )
    return points.filter(pl.col("status").is_in(LIVE_STATUSES))


def standing(simulation: Simulation, scope: str) -> pl.DataFrame:
    """A user's memories with `status` and `cause`: lost safety facts, then other losses, then the kept."""
    case, plan = simulation.case, simulation.plan(scope)

    def by_then(when: pl.Expr) -> pl.Expr:
        return (when <= pl.lit(simulation.chosen_date, TIME)).fill_null(True)

    ledger = (
        case.ledger(scope=scope).filter(~pl.col("undone"), by_then(WHEN), scope=scope)
        if case.ledger
        else None
    )
    now = pl.DataFrame(schema=dict.fromkeys(("status", "cause", "content", "id"), pl.String))
    if plan is not None:
        status = pl.col("status")
        now = plan.memories.filter(status != "future").sort("rank", nulls_last=True)
        cause = pl.when(status.is_in(LIVE_STATUSES)).then(pl.lit("simulated")).otherwise(_SOURCE)
        now = now.select("status", cause.alias("cause"), "content", "id")
    gone = case.memories.filter("vanished", scope=scope)
    now = now.join(gone, on="id", how="anti", maintain_order="left")
    reworded = case.wordings.filter(by_then(pl.coalesce("last_seen", "replaced_at")), scope=scope)
    parts = [
        now if ledger is None else _with_decisions(now, ledger),
        gone.filter(by_then(pl.col("last_seen"))).select(
            status=pl.lit("vanished"), cause=pl.lit("unknown"), content="content", id="id"
        ),
        reworded.select(
            status=pl.lit("overwritten"),
            cause=pl.when("recorded").then(_SOURCE).otherwise(pl.lit("unknown")),
            content="content",
            id="id",
        ),
    ]
    if ledger is not None:
        erased = ledger.filter(kind="erase")
        parts.append(erased.select(status=pl.lit("erased"), cause=_HERE, content=pl.lit(""), id="id"))
    rows = pl.concat(parts).with_columns(safety=is_safety_fact())
    order = pl.col("status").replace_strict(_WORST_FIRST, range(len(_WORST_FIRST)), default=None)
    harmful = pl.col("safety") & ~pl.col("status").is_in(["kept", "superseded"])
    return rows.sort(~harmful, order, nulls_last=True, maintain_order=True)


def _with_decisions(now: pl.DataFrame, ledger: pl.DataFrame) -> pl.DataFrame:
    decided = ledger.filter(pl.col("kind").is_in(LIVE_STATUSES)).unique("id", keep="last")
    marked = pl.col("id").is_in(ledger.filter(kind="supersede")["id"].implode())
    stands = pl.col("status").is_in(LIVE_STATUSES) & pl.col("kind").is_not_null()
    return now.join(decided.select("id", "kind"), on="id", how="left", maintain_order="left").select(
        status=pl.when(stands).then("kind").otherwise("status"),
        cause=pl.when(stands | (marked & (pl.col("status") == "superseded"))).then(_HERE).otherwise("cause"),
        content="content",
        id="id",
    )
