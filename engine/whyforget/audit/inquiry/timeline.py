"""One memory through time, and its user's store on any date."""

from datetime import datetime

import polars as pl

from whyforget.audit.inquiry.answer import Answer
from whyforget.audit.inquiry.case import Case
from whyforget.audit.inquiry.recorded import WHEN
from whyforget.model.policy import Policy
from whyforget.model.record import TIME
from whyforget.policy.plan import LIVE_STATUSES, cut
from whyforget.policy.ranking import rank

STEPS = 12
_COURSE = pl.Schema({"at": TIME, "strength": pl.Float64(), "tier": pl.String(), "status": pl.String()})


def course(case: Case, answer: Answer, policy: Policy) -> pl.DataFrame:
    """Simulated strength, tier and status at even steps and at its last events, while it is live."""
    memory, end = answer.memory, case.latest
    dates = [fact.at for fact in answer.facts if fact.at and end and fact.at <= end]
    if memory is None or answer.unowned or end is None or not dates:
        return pl.DataFrame(schema=_COURSE)
    start, store = min(dates), case.store_of(memory["scope"])
    moments = {start + (end - start) * step / STEPS for step in range(STEPS + 1)} | set(dates[-STEPS:])
    points = pl.concat(
        cut(rank(store, policy, as_of=at))
        .memories.filter(id=memory["id"])
        .select(pl.col("as_of").alias("at"), "strength", "tier", "status")
        for at in sorted(moments)
    )
    return points.filter(pl.col("status").is_in(LIVE_STATUSES))


def store_on(case: Case, scope: str, at: datetime | None, policy: Policy) -> pl.DataFrame:
    """The user's memories in that date's wording, each with its status and the cause of that status."""
    store = case.store_of(scope)
    memories = cut(rank(store, policy, as_of=at)).memories.filter(pl.col("status") != "future")
    memories = memories.join(case.memories.filter(scope=scope).select("id", "vanished"), on="id")
    decided = pl.DataFrame(schema={"id": pl.String, "decided": pl.String})
    if case.ledger is not None:
        standing = case.ledger.filter(~pl.col("undone"), pl.col("kind").is_in(LIVE_STATUSES), scope=scope)
        standing = standing if at is None else standing.filter(WHEN.le(at))
        decided = standing.unique("id", keep="last").select("id", decided="kind")
    status = pl.col("status")
    gone, live = pl.col("vanished") & (status == "deleted"), status.is_in(LIVE_STATUSES)
    marked = store.events.filter(kind="supersede", scope=scope)["id"].implode()
    here = (live & pl.col("decided").is_not_null()) | ((status == "superseded") & pl.col("id").is_in(marked))
    return (
        memories.join(decided, on="id", how="left")
        .sort("rank", "row", nulls_last=True)
        .select(
            status=pl.when(gone)
            .then(pl.lit("vanished"))
            .when(live)
            .then(pl.coalesce("decided", status))
            .otherwise(status),
            cause=pl.when(gone)
            .then(pl.lit("unknown"))
            .when(here)
            .then(pl.lit("recorded by whyforget"))
            .when(live)
            .then(pl.lit("simulated"))
            .otherwise(pl.lit("recorded by the source")),
            content="content",
            id="id",
        )
    )
