"""The plan as a list of ids to demote, for the user to apply in their own system."""

import orjson
import polars as pl

from whyforget.formats.writing import table_csv
from whyforget.model.text import UNSEEN, cap_label, visible, visible_json
from whyforget.policy.plan import Plan


def why_demoted(plan: Plan) -> pl.Expr:
    """The reason for an evicted or faded memory. It quotes nothing from the store."""
    policy = plan.ranking.policy
    cap = pl.lit(cap_label(plan.cap, policy.unit))
    evicted = pl.format("Rank {} is past {}; cap {} would keep it.", "rank", cap, "needs_cap")
    floor = pl.lit(f"{plan.ranking.fading.floor or 0:g}")
    # Rounding to the nearest could show a strength that is on the floor.
    strength = ((pl.col("strength") * 1000).round(6).floor() / 1000).round(3).cast(pl.Decimal(9, 3))
    faded = pl.format("Strength {} is under the floor of {}; no cap brings it back.", strength, floor)
    if plan.ranking.fading.floor is None:
        faded = pl.lit(f"{plan.ranking.fading.reason.capitalize()}; no cap brings it back.")
    return pl.when(pl.col("status") == "evicted").then(evicted).otherwise(faded)


def demotions(plan: Plan) -> pl.DataFrame:
    """Evicted memories, then faded ones, each by scope and rank."""
    return (
        plan.memories.filter(pl.col("status").is_in(["evicted", "faded"]))
        .select(
            *("scope", "id", "status", "tier", "rank", "strength", "needs_cap"),
            cause=pl.lit("simulated"),
            reason=why_demoted(plan),
        )
        .sort("status", "scope", "rank")
    )


def plan_csv(plan: Plan) -> bytes:
    table = demotions(plan)
    for name in ("scope", "id"):
        odd = table[name].filter(table[name].str.contains(UNSEEN.pattern)).unique()
        table = table.with_columns(pl.col(name).replace({each: visible(each) for each in odd}))
    return table_csv(table)


def plan_json(plan: Plan) -> bytes:
    ranking = plan.ranking
    document = {
        "cause": "simulated",
        "store_fingerprint": ranking.store.fingerprint,
        "as_of": ranking.as_of,
        "policy": ranking.policy.name,
        "cap": plan.cap,
        "unit": ranking.policy.unit,
        "counts": plan.counts,
        "problems": plan.notices,
        "demote": orjson.Fragment(demotions(plan).write_json()),
    }
    return visible_json(orjson.dumps(document, option=orjson.OPT_UTC_Z | orjson.OPT_APPEND_NEWLINE))
