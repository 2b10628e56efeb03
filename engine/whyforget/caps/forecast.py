"""When the cap will bind, when needed memories will fade, and when the exam will first fail."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from math import floor
from typing import Literal

import polars as pl

from whyforget.caps.future import WINDOW_DAYS, Future, arrivals_a_day, future_of, horizon_for
from whyforget.caps.grading import FORBIDDEN, Evidence, Grading, question_name
from whyforget.caps.sweep import TARGET, check_target, exact, sweep
from whyforget.model.notebook import Shown
from whyforget.model.state import days_since
from whyforget.model.text import Unit, amount, cap_label, count, quote
from whyforget.model.times import day
from whyforget.policy.plan import Plan, fade_days, fades_at


@dataclass(frozen=True, eq=False, kw_only=True)
class Ahead:
    """What a forecast needs of the days ahead. A cluster gathers it from its parts."""

    horizon: int
    scopes: pl.DataFrame
    """Each `scope`'s `as_of` date, what it has `used`, its growth `per_day`, and `binds_in_days`."""
    filling: pl.DataFrame
    """As `Future.filling`, if there is only one scope."""
    dated: bool
    """Some memory has a creation date."""
    ends: pl.DataFrame
    """The day on which each live `row` of the evidence `fades` and `retires`."""
    rivals: int
    """How many memories, old and new, the examined scopes will have held."""
    kept: Callable[[list[int]], pl.DataFrame]
    """From some days to each `day` and `row` on which evidence is kept."""


@dataclass(frozen=True, eq=False)
class _Contest:
    """`Ahead.kept` for one process: the evidence that the cap keeps on some days."""

    future: Future
    cap: int
    crowded: pl.DataFrame
    evidence: pl.DataFrame

    def __call__(self, days: list[int]) -> pl.DataFrame:
        return self.future.kept(days, self.cap, self.crowded).join(self.evidence, on="row", how="semi")


def ahead_of(plan: Plan, evidence: Evidence | None, horizon: int | None = None) -> Ahead:
    """Give the `horizon` where the plan is of some users only, since it depends on the growth of all."""
    memories = plan.ranking.memories
    future = future_of(plan.ranking, horizon or horizon_for(arrivals_a_day(plan.ranking)))
    binding = future.binding(plan.cap)
    scopes = (
        memories.group_by("scope")
        .agg(pl.col("as_of").first(), used=pl.col("filled").max().fill_null(0))
        .join(future.growth.drop("window"), on="scope", how="left")
        .join(binding.rename({"since": "binds_in_days"}), on="scope", how="left")
    )
    asked, rows = (evidence.questions, evidence.links) if evidence else (memories.clear(), memories.clear())
    examined = replace(future, stays=future.stays.join(asked, on="scope", how="semi"))
    return Ahead(
        horizon=future.horizon,
        scopes=scopes,
        filling=replace(future, stays=future.stays if scopes.height == 1 else future.stays.clear()).filling(),
        dated=memories["created_at"].is_not_null().any(),
        ends=future.memories.select("row", "fades", "retires").join(rows, on="row", how="semi"),
        rivals=examined.stays.height,
        kept=_Contest(examined, plan.cap, binding, rows.select("row")),
    )


ROWS_AT_ONCE = 250_000
Cause = Literal["faded", "expired", "superseded", "deleted", "evicted", "forbidden"]
CAUSES = {
    "faded": "fades",
    "expired": "expires",
    "superseded": "is superseded",
    "deleted": "is deleted",
    "evicted": "is evicted",
    "forbidden": "becomes retrievable",
}


@dataclass(frozen=True)
class Failure:
    """The question that tips the exam over. Its fields hold users' text."""

    days: int
    at: datetime
    scope: str
    question_id: str
    question: str
    critical: bool
    memory_id: str
    memory: str
    cause: Cause
    sentence: str


def first_failure(ahead: Ahead, grading: Grading, target: float) -> tuple[Failure | None, bool]:
    """Also whether every day was tried. A large store is tried at intervals, then narrowed to the day."""
    # A must-keep rule asks only for live memories, so one that retires is no loss.
    links = (
        grading.evidence.links.join(grading.questions.select("question", "critical", "rule"), on="question")
        .join(ahead.ends, on="row", how="left")
        .with_columns(excused=pl.when(pl.col("rule").is_not_null()).then("retires"))
    )
    spare = floor(grading.questions.filter(~pl.col("critical")).height * (1 - exact(target)))

    def broken(days: list[int]) -> pl.DataFrame:
        """The links of the unmet needs and the broken forbids, on each day."""
        kept = ahead.kept(days).with_columns(kept=True)
        held = links.join(pl.DataFrame({"day": days}), how="cross").join(kept, on=["day", "row"], how="left")
        held = held.with_columns((pl.col("kept") | (pl.col("day") >= pl.col("excused"))).fill_null(False))
        unmet = ~pl.col("kept").any().over("day", "question", "group")
        return held.filter(pl.when(pl.col("group") == FORBIDDEN).then("kept").otherwise(unmet))

    def earliest(days: list[int]) -> int | None:
        fails = pl.col("critical").any() | (pl.col("question").n_unique() > spare)
        verdicts = broken(days).group_by("day").agg(fails=fails).filter("fails")
        return min(verdicts["day"], default=None)

    batch = max(1, ROWS_AT_ONCE // max(1, ahead.rivals, links.height))
    every_day = batch * 4 >= ahead.horizon
    days = list(range(1, ahead.horizon + 1))
    if not every_day:
        days = sorted({min(2**power, ahead.horizon) for power in range(ahead.horizon.bit_length() + 1)})
    batch = min(batch, 92)
    tries = (earliest(days[start : start + batch]) for start in range(0, len(days), batch))
    failing = next(filter(None, tries), None)
    if failing is None:
        return None, every_day
    passing = max((day for day in days if day < failing), default=0)
    while failing - passing > 1:
        middle = (passing + failing) // 2
        passing, failing = (passing, middle) if earliest([middle]) else (middle, failing)
    lost = broken([failing]).join(broken([passing]), on="question", how="anti")
    return _failure(lost, ahead.kept([passing]), grading, failing), every_day


def _failure(lost: pl.DataFrame, before: pl.DataFrame, grading: Grading, days: int) -> Failure:
    """Of the links that broke on the day, the one that had held until then, critical questions first."""
    held = pl.col("row").is_in(before["row"].implode()) | (pl.col("group") == FORBIDDEN)
    link = lost.filter(held).sort(~pl.col("critical"), "question", "row").row(0, named=True)
    question = grading.questions.filter(question=link["question"]).row(0, named=True)
    memory = grading.ranking.memories.filter(row=link["row"]).row(0, named=True)
    at = memory["as_of"] + timedelta(days=days)
    ends: dict[Cause, str] = {"deleted": "deleted_at", "superseded": "invalid_at", "expired": "expires_at"}
    causes: list[Cause] = ["forbidden"] if link["group"] == FORBIDDEN else []
    causes += [cause for cause, end in ends.items() if memory[end] and memory[end] <= at]
    causes.append("faded" if link["fades"] is not None and link["fades"] <= days else "evicted")
    sentence = f"First to fail is {question_name(question)}: {quote(memory['content'])} {CAUSES[causes[0]]}."
    scope, id, text, critical = (question[name] for name in ("scope", "id", "text", "critical"))
    return Failure(days, at, scope, id, text, critical, memory["id"], memory["content"], causes[0], sentence)


ExamOutlook = Literal["no exam", "fails today", "no dates", "will fail", "holds"]


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Forecast(Shown):
    """`sentences` and `assumptions` hold no memory text, question text or scope names."""

    as_of: datetime | None
    own_dates: bool
    """The scopes start from different dates, of which `as_of` is the newest."""
    cap: int
    unit: Unit
    horizon_days: int
    sentences: tuple[str, ...]
    """About the cap, then the exam, then (with an exam, and fading on) the needed memories."""
    assumptions: tuple[str, ...]
    scopes: pl.DataFrame
    """Soonest first: `scope`, `used`, `share` of the cap, `per_day`, `binds_in_days` (0: now), `binds_at`."""
    timeline: pl.DataFrame
    """`day`, `at` and `value`: what one scope would hold uncapped, or for how many the cap has bound."""
    needed: pl.DataFrame
    """Soonest first: `scope`, `id`, `content`, `question`, `critical`, `status`, `fade_day` (of its age),
    `fades_at` and `fades_in_days`. The last three are null for a memory that never fades."""
    exam: ExamOutlook
    first_failure: Failure | None

    @property
    def binds_in_days(self) -> int | None:
        """For the scope where it binds soonest; None if not within the horizon."""
        return min(self.scopes["binds_in_days"].drop_nulls(), default=None)

    def _headline(self) -> str:
        return " ".join(self.sentences)

    def _table(self) -> pl.DataFrame:
        return self.scopes


def forecast(plan: Plan, grading: Grading | None = None, *, target: float = TARGET) -> Forecast:
    """Look ahead for the scopes that the plan covers. The cap binds once it evicts a memory."""
    check_target(target)
    return forecast_from(ahead_of(plan, grading.evidence if grading else None), plan, grading, target)


def forecast_from(ahead: Ahead, plan: Plan, grading: Grading | None, target: float) -> Forecast:
    ranking = plan.ranking
    scopes = _scopes(plan, ahead)
    needed = _needed(plan, grading, ahead)
    failure, every_day = None, True
    outlook: ExamOutlook
    if grading is None or grading.questions.is_empty():
        outlook = "no exam"
    elif not sweep(grading, target=target).meets(plan.cap):
        outlook = "fails today"
    elif ranking.as_of is None:
        outlook = "no dates"
    else:
        failure, every_day = first_failure(ahead, grading, target)
        outlook = "will fail" if failure else "holds"
    sentences = [
        _cap_sentence(plan, scopes, ahead.horizon, dated=ahead.dated),
        _exam_sentence(outlook, failure, plan, ahead.horizon),
    ]
    if ranking.fades and not needed.is_empty():
        sentences.append(_fade_sentence(needed, ahead.horizon))
    return Forecast(
        as_of=ranking.as_of,
        own_dates=len(set(ranking.as_of_by_scope.values()) - {None}) > 1,
        cap=plan.cap,
        unit=ranking.policy.unit,
        horizon_days=ahead.horizon,
        sentences=tuple(sentences),
        assumptions=_assumptions(ahead, outlook, target, every_day=every_day, fades=ranking.fades),
        scopes=scopes,
        timeline=_timeline(scopes, ahead.filling, ranking.as_of, ahead.horizon),
        needed=needed,
        exam=outlook,
        first_failure=failure,
    )


def _scopes(plan: Plan, ahead: Ahead) -> pl.DataFrame:
    return ahead.scopes.select(
        "scope",
        "used",
        "per_day",
        "binds_in_days",
        share=pl.col("used") / plan.cap,
        binds_at=pl.col("as_of") + pl.duration(days="binds_in_days"),
    ).sort("binds_in_days", -pl.col("used"), "scope", nulls_last=True)


def _timeline(scopes: pl.DataFrame, filling: pl.DataFrame, as_of: datetime | None, last: int) -> pl.DataFrame:
    steps = filling.select("day", value="used")
    if scopes.height > 1:
        bound = scopes.group_by(day="binds_in_days").len().drop_nulls().sort("day")
        steps = bound.select("day", value=pl.col("len").cum_sum().cast(pl.Int64))
    days = pl.DataFrame({"day": range(last + 1 if as_of else 0)}, schema={"day": pl.Int64})
    return days.join(steps, on="day", how="left", maintain_order="left").select(
        "day",
        pl.col("value").forward_fill().fill_null(0),
        at=pl.lit(as_of, scopes["binds_at"].dtype) + pl.duration(days="day"),
    )


def _needed(plan: Plan, grading: Grading | None, ahead: Ahead) -> pl.DataFrame:
    asked = pl.DataFrame(schema={"row": pl.UInt32, "question": pl.String, "critical": pl.Boolean})
    if grading is not None:
        asked = (
            grading.evidence.links.filter(pl.col("group") != FORBIDDEN)
            .join(grading.questions, on="question")
            .sort(~pl.col("critical"), "question")
            .unique("row", keep="first")
            .select("row", "critical", question=pl.when(pl.col("text") != "").then("text").otherwise("id"))
        )
    to_come = pl.when(~pl.col("faded")).then(pl.col("as_of") + pl.duration(days="fades"))
    return (
        plan.memories.with_columns(fade_days(plan.ranking), fades_at(plan.ranking))
        .join(asked, on="row")
        .join(ahead.ends.select("row", "fades"), on="row")
        .with_columns(fades_at=pl.coalesce(to_come, "fades_at"))
        .with_columns(fades_in_days=(-days_since(pl.col("fades_at"))).ceil().cast(pl.Int64))
        .sort("fades_at", "row", nulls_last=True)
        .select("scope", "id", "content", "question", "critical", "status", "fade_day", "^fades_.*$")
    )


def _in(days: int, at: datetime) -> str:
    return f"in {count(days, 'day')}, on {day(at)}"


def _cap_sentence(plan: Plan, scopes: pl.DataFrame, horizon: int, *, dated: bool) -> str:
    unit, within = plan.ranking.policy.unit, f"within {count(horizon, 'day')}"
    later = scopes.filter(pl.col("binds_in_days") > 0)
    soonest = "" if later.is_empty() else _in(*later.select("binds_in_days", "binds_at").row(0))
    bound = scopes.filter(binds_in_days=0).height
    if scopes.height > 1:
        now = f"The cap binds for {bound:,} of {count(scopes.height, 'user')} today"
        if bound == scopes.height:
            return f"{now}."
        if not dated:
            return f"{now}. The store has no creation dates, so growth cannot be forecast."
        if not soonest:
            return f"{now}, and for no more {within}."
        return f"{now}, and for {later.height:,} more {within}: the next {soonest}."
    scope = scopes.row(0, named=True)
    if bound:
        return f"The cap already binds: {amount(scope['used'], unit)} against {cap_label(plan.cap, unit)}."
    share = scope["share"] if scope["share"] >= 1 else min(scope["share"], 0.99)
    used = f"{share:.0%} used ({scope['used']:,} of {amount(plan.cap, unit)})"
    if not dated:
        return f"{used}. The store has no creation dates, so growth cannot be forecast."
    if not scope["per_day"]:
        return f"{used}. There is no recent growth to go by, so the cap is not forecast to bind."
    rate = f"{scope['per_day']:,.2f}".rstrip("0").rstrip(".")
    binds = f"binds {soonest}" if soonest else f"does not bind {within}"
    return f"{used}. Growing by {rate} a day, the cap {binds}."


def _exam_sentence(outlook: ExamOutlook, failure: Failure | None, plan: Plan, horizon: int) -> str:
    cap = cap_label(plan.cap, plan.ranking.policy.unit)
    if failure is not None:
        memory = f"a {'forbidden' if failure.cause == 'forbidden' else 'needed'} memory"
        effect = "" if failure.critical else ", and too few questions pass"
        when = _in(failure.days, failure.at)
        return f"At {cap} the exam first fails {when}: {memory} {CAUSES[failure.cause]}{effect}."
    return {
        "no exam": "With no exam, there is no forecast of when a needed memory is lost.",
        "fails today": f"The exam already fails at {cap}.",
        "no dates": f"The exam passes at {cap}. The store has no dates, so its failure cannot be forecast.",
        "holds": f"At {cap} the exam is not forecast to fail within {count(horizon, 'day')}.",
    }[outlook]


def _fade_sentence(needed: pl.DataFrame, horizon: int) -> str:
    faded = needed.filter(status="faded").height
    ahead = needed.filter(pl.col("status") != "faded", pl.col("fades_at").is_not_null())
    opening = f"Of {count(needed.height, 'needed memory')}, " + (
        f"{faded:,} faded already and " if faded else ""
    )
    if ahead.is_empty():
        return f"{opening}{'no more are' if faded else 'none is'} forecast to fade."
    soon = ahead.filter(pl.col("fades_in_days") <= horizon).height
    when = _in(*ahead.select("fades_in_days", "fades_at").row(0))
    how_many = f"{soon:,}" if soon else "none"
    return f"{opening}{how_many} will fade within {count(horizon, 'day')}. The next fades {when}."


def _assumptions(
    ahead: Ahead, outlook: ExamOutlook, target: float, *, every_day: bool, fades: bool
) -> tuple[str, ...]:
    assumptions = [
        "No memory is used or confirmed again, and the policy and the cap stay as they are.",
        f"Each user's memory grows at its own rate over the {WINDOW_DAYS} days up to the as-of date, "
        "or since its "
        "first memory if that is later. Less than a day of history gives no rate.",
        "New memories are like the recent ones in size, type and signals, arrive evenly, and answer no "
        "question of the exam.",
        f"The cap binds once it evicts a memory. Memories that {'fade or ' * fades}expire make room.",
        f"The forecast looks {count(ahead.horizon, 'day')} ahead. It is a simulation, not a record.",
    ]
    if outlook in ("will fail", "holds"):
        assumptions.append(
            f"The exam fails when a critical question does, or under {target * 100:g}% of the others pass."
        )
    if not every_day:
        assumptions.append(
            "The store is large, so the exam is tried on days 1, 2, 4, 8 and so on, then narrowed to the "
            "day. A failure that mends itself between two tries is missed."
        )
    return tuple(assumptions)
