"""What half-lives do to a store: by type, and with one half-life for all."""

import numpy as np
import polars as pl

from whyforget.model.notebook import Shown
from whyforget.model.policy import Policy
from whyforget.model.record import DEFAULT_TYPE, WHEN_ABSENT
from whyforget.model.text import count, is_one_of, quote
from whyforget.policy.files import changed
from whyforget.policy.plan import Plan, moves
from whyforget.policy.ranking import Ranking, score

MOST_POINTS = 300
SAMPLED_POINTS = 80
"""Of a larger scope. More would hide the curves."""
_A_YEAR = 365.0


def has_lifespans(ranking: Ranking) -> bool:
    return "half-lives" in ranking.scorer.traits


def _types(plan: Plan) -> pl.DataFrame:
    """The policy's types, then the store's others, commonest first, with figures for their live memories.

    `days` is null for a type that never decays (`never`) and for one that the policy lacks (not `listed`).
    """
    lives = plan.ranking.policy.half_life_days
    listed = pl.DataFrame(
        [(name, None if days == "never" else float(days), days == "never") for name, days in lives.items()],
        schema={"type": pl.String, "days": pl.Float64, "never": pl.Boolean},
        orient="row",
    ).with_row_index("place")
    salience, status = pl.col("salience"), pl.col("status")
    held = (
        plan.memories["type", "status", "salience", "rank"]
        .drop_nulls("rank")
        .group_by(pl.col("type").str.to_lowercase())
        .agg(
            *((status == name).sum().alias(name) for name in ("kept", "evicted", "faded")),
            memories=pl.len(),
            lowest=salience.min(),
            median=salience.median(),
            highest=salience.max(),
        )
    )
    return (
        listed.join(held, on="type", how="full", coalesce=True)
        .with_columns(
            pl.col("memories", "kept", "evicted", "faded").fill_null(0),
            pl.col("never").fill_null(False),
            listed=pl.col("place").is_not_null(),
        )
        .sort("place", "memories", "type", descending=[False, True, False], nulls_last=True)
        .drop("place")
    )


def curves(ranking: Ranking, ages: list[float]) -> pl.DataFrame:
    """`strength` by `type` and `age_days`, as the policy scores a memory with no signals and no uses."""
    policy, schema = ranking.policy, ranking.memories.schema
    grid = pl.DataFrame({"type": list(policy.half_life_days)}).join(
        pl.DataFrame({"age_days": ages}, schema={"age_days": pl.Float64}),
        how="cross",
        maintain_order="left_right",
    )
    plain = {**WHEN_ABSENT, "access_count": 0, "derived_from": None, "retired": None}
    probes = (
        ranking.memories.head(1)
        .with_columns(pl.lit(value, schema[name]).alias(name) for name, value in plain.items())
        .drop(grid.columns)
        .join(grid, how="cross", maintain_order="left_right")
        .with_columns(pinned=is_one_of(pl.col("type"), policy.protect.types))
    )
    return score(ranking.scorer.prepare(probes, policy), policy).select("type", "age_days", "strength")


def points(plan: Plan) -> pl.DataFrame:
    """One scope's dated live memories; of too many, a sample that is evenly spaced through the ranking."""
    shown = plan.memories["content", "type", "age_days", "rank", "strength", "status"]
    shown = shown.drop_nulls(["age_days", "rank"]).sort("rank")
    if shown.height <= MOST_POINTS:
        return shown
    return shown[np.arange(SAMPLED_POINTS) * (shown.height - 1) // (SAMPLED_POINTS - 1)]


class Lifespans(Shown):
    """What has faded, or is evicted. Under one half-life for all, also what `lingers` and what `vanishes`."""

    def __init__(self, plan: Plan, shared: Plan | None = None) -> None:
        """`shared` is the same plan under `with_one_half_life`, to set beside it."""
        self.plan, self.types = shared or plan, _types(plan)
        usual = plan.ranking.policy.half_life_days[DEFAULT_TYPE]
        self.usual_days = _A_YEAR if usual == "never" else float(usual)
        """The half-life of an untyped memory, or a year if that never decays."""
        self.lingers = self.vanishes = pl.DataFrame()
        self.sentence, self.detail = self._set_beside(plan, shared) if shared else self._summary(plan)

    def _summary(self, plan: Plan) -> tuple[str, str]:
        """Who has faded under the policy's own lifespans or, with fading off, who is evicted."""
        status, one, many = "evicted", "is", "are"
        detail = "Fading is off, so a half-life only decides what the cap evicts first."
        if plan.ranking.fades:
            status, one, many = "faded", "has", "have"
            evicted = count(plan.counts["evicted"], "memory")
            detail = f"The cap evicts {evicted}. A faded memory stays in the store."
        if not plan.ranking.live_count:
            return "No memory is live on this date. Choose a later one.", detail
        live = count(plan.ranking.live_count, "live memory")
        if not (lost := plan.counts[status]):
            return f"With these lifespans, nothing {one} {status} among {live}.", detail
        kind, most = self.types.sort(status, descending=True, maintain_order=True)["type", status].row(0)
        gone = f"{lost:,} of {live} {one if lost == 1 else many} {status}"
        return f"With these lifespans, {gone}, {most:,} of type {quote(kind, 24)}.", detail

    def _set_beside(self, plan: Plan, shared: Plan) -> tuple[str, str]:
        moved = moves(plan, shared)
        before = plan.memories.select("row", "type", "age_days", own="half_life_days", was="status")
        # Those whose own half-life is furthest from the shared one come first.
        self.lingers, self.vanishes = (
            rows.join(before, on="row").sort(
                "own", "age_days", "row", descending=[longest, not longest, False], nulls_last=True
            )
            for rows, longest in ((moved.came_in, False), (moved.went_out, True))
        )
        sides = ((self.lingers, "lingers", "linger"), (self.vanishes, "vanishes", "vanish"))
        outcome = "; ".join(_named(*side) for side in sides if side[0].height)
        days = float(shared.ranking.policy.half_life_days[DEFAULT_TYPE])
        length = f"{days:,g} {'day' if days == 1 else 'days'}"
        return (
            f"With one half-life of {length} for all, {outcome or 'the same memories are retrievable'}.",
            "To linger is to become retrievable; to vanish is to stop being so. All stay in the store.",
        )

    @property
    def chart_note(self) -> str:
        note = "A line is a memory with no signals and no uses; "
        note += "signals, uses and pins move a memory off its line."
        live = self.plan.ranking.memories["rank", "age_days"].drop_nulls("rank")
        if undated := live["age_days"].null_count():
            note += f" Not drawn, having no date: {undated:,}."
        if live.height - undated > MOST_POINTS:
            note += f" Drawn: {SAMPLED_POINTS} of {live.height - undated:,}, spread evenly by rank."
        return note

    def _table(self) -> pl.DataFrame:
        return self.types


def _named(rows: pl.DataFrame, one: str, many: str) -> str:
    first = quote(rows["content"][0], 48)
    return f"{first} {one}" if rows.height == 1 else f"{first} and {rows.height - 1:,} more {many}"


def with_one_half_life(policy: Policy, days: float) -> Policy:
    shared = {"half_life_days": dict.fromkeys(policy.half_life_days, days)}
    return changed(policy, shared, "One half-life for all")
