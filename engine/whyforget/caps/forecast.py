"""When the cap will bind, when needed memories will fade, and when the exam will first fail."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

import polars as pl

from whyforget.caps.future import WINDOW_DAYS, Future, arrivals_a_day, horizon_for
from whyforget.caps.grading import FORBIDDEN, Evidence, Grading, question_name
from whyforget.caps.sweep import check_target, sweep, tolerated
from whyforget.model.notebook import Shown
from whyforget.model.state import days_since
from whyforget.model.text import amount, cap_label, count, percent, quote
from whyforget.model.times import day
from whyforget.policy.demand import evicted_at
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


def ahead_of(plan: Plan, evidence: Evidence | None, horizon: int | None = None) -> Ahead:
    """Give the `horizon` where the plan is of some users only, since it depends on the growth of all."""
    memories = plan.ranking.memories
    future = Future(plan.ranking, horizon or horizon_for(arrivals_a_day(plan.ranking)))
    filling = future.filling()
    binding = filling.filter(evicted_at(plan.cap)).group_by("scope").agg(since=pl.col("day").min())
    scopes = (
        memories.group_by("scope")
        .agg(pl.col("as_of").first(), used=pl.col("filled").max().fill_null(0))
        .join(future.growth, on="scope", how="left")
        .join(binding.rename({"since": "binds_in_days"}), on="scope", how="left")
    )
    asked, rows = (evidence.questions, evidence.links) if evidence else (memories.clear(), memories.clear())
    future.stays = future.stays.join(asked, on="scope", how="semi")  # only these scopes need ranking
    return Ahead(
        horizon=future.horizon,
        scopes=scopes,
        filling=filling if scopes.height == 1 else filling.clear(),
        dated=memories["created_at"].is_not_null().any(),
        ends=future.memories.select("row", "fades", "retires").join(rows, on="row", how="semi"),
        rivals=future.stays.height,
        kept=partial(future.kept, rows.select("row"), plan.cap, binding),
    )


ROWS_AT_ONCE = 250_000
_AT_INTERVALS = (
    "The store is large, so the exam is tried on days 1, 2, 4, 8 and so on, then narrowed to the "
    "day. A failure that mends itself between two tries is missed."
)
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
    cause: str
    """One of `CAUSES`."""
    sentence: str


def _first_failure(ahead: Ahead, grading: Grading, target: float) -> tuple[Failure | None, bool]:
    """Also whether every day was tried. A large store is tried at intervals, then narrowed to the day."""
    # A must-keep rule asks only for live memories, so one that retires is no loss.
    links = (
        grading.evidence.links.join(grading.questions.select("question", "critical", "rule"), on="question")
        .join(ahead.ends, on="row", how="left")
        .with_columns(excused=pl.when(pl.col("rule").is_not_null()).then("retires"))
    )
    spare = tolerated(grading, target)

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
    ends = {"deleted": "deleted_at", "superseded": "invalid_at", "expired": "expires_at"}
    causes = ["forbidden"] if link["group"] == FORBIDDEN else []
    causes += [cause for cause, end in ends.items() if memory[end] and memory[end] <= at]
    causes.append("faded" if link["fades"] is not None and link["fades"] <= days else "evicted")
    sentence = f"First to fail is {question_name(question)}: {quote(memory['content'])} {CAUSES[causes[0]]}."
    scope, id, text, critical = (question[name] for name in ("scope", "id", "text", "critical"))
    return Failure(days, at, scope, id, text, critical, memory["id"], memory["content"], causes[0], sentence)


class Forecast(Shown):
    """Its `sentences` are about the cap, the exam and, with an exam and fading on, the needed memories.

    Neither they nor the `assumptions` hold memory text, question text or scope names.
    """

    first_failure: Failure | None = None

    def __init__(
        self, plan: Plan, grading: Grading | None, target: float, ahead: Ahead | None = None
    ) -> None:
        """For the scopes that the plan covers. The cap binds once it evicts a memory."""
        check_target(target)
        ranking, ahead = plan.ranking, ahead or ahead_of(plan, grading.evidence if grading else None)
        self.as_of, self.cap, self.unit = ranking.as_of, plan.cap, ranking.policy.unit
        self.horizon_days, self._within = ahead.horizon, f"within {count(ahead.horizon, 'day')}"
        self.own_dates = len(set(ranking.as_of_by_scope.values()) - {None}) > 1
        """The scopes start from different dates, of which `as_of` is the newest."""
        share, binds_at = pl.col("used") / plan.cap, pl.col("as_of") + pl.duration(days="binds_in_days")
        scopes = ahead.scopes.select(
            "scope", "used", "per_day", "binds_in_days", share=share, binds_at=binds_at
        )
        self.scopes = scopes.sort("binds_in_days", -pl.col("used"), "scope", nulls_last=True)
        self.binds_in_days: int | None = min(scopes["binds_in_days"].drop_nulls(), default=None)
        """For the scope where it binds soonest: 0 if it does now, None if not within the horizon."""
        self.timeline = _timeline(scopes, ahead.filling, ranking.as_of, ahead.horizon)
        self.needed = _needed(plan, grading, ahead)
        every_day = True
        if grading is None:
            self.exam = "no exam"
        elif not sweep(grading, target=target).meets(plan.cap):
            self.exam = "fails today"
        elif ranking.as_of is None:
            self.exam = "no dates"
        else:
            self.first_failure, every_day = _first_failure(ahead, grading, target)
            self.exam = "will fail" if self.first_failure else "holds"
        fading = [self._of_fading()] if ranking.fades and self.needed.height else []
        self.sentences = (self._of_cap(ahead.dated), self._of_exam(), *fading)
        self.headline = self.sentences[1 if grading else 0]
        """A failing exam outranks the store's growth."""
        self.assumptions: tuple[str, ...] = (
            "No memory is used or confirmed again, and the policy and the cap stay as they are.",
            f"Each user's memory grows at its own rate over the {WINDOW_DAYS} days up to the as-of date, "
            "or since its first memory if that is later. Less than a day of history gives no rate.",
            "New memories are like the recent ones in size, type and signals, arrive evenly, and answer no "
            "question of the exam.",
            "The cap binds once it evicts a memory. "
            f"Memories that {'fade or ' * ranking.fades}expire make room.",
            f"The forecast looks {count(ahead.horizon, 'day')} ahead. It is a simulation, not a record.",
        )
        if self.exam in ("will fail", "holds"):
            fails = f"a critical question does, or under {percent(target)} of the others pass"
            self.assumptions += (f"The exam fails when {fails}.",)
        if not every_day:
            self.assumptions += (_AT_INTERVALS,)

    def _of_cap(self, dated: bool) -> str:
        scopes, undated = self.scopes, "The store has no creation dates, so growth cannot be forecast."
        later, bound = scopes.filter(pl.col("binds_in_days") > 0), scopes.filter(binds_in_days=0).height
        soonest = "" if later.is_empty() else _in(*later["binds_in_days", "binds_at"].row(0))
        if scopes.height > 1:
            now = f"The cap binds for {bound:,} of {count(scopes.height, 'user')} today"
            if bound == scopes.height:
                return f"{now}."
            more = f"{later.height:,} more {self._within}: the next {soonest}"
            if not soonest:
                more = f"no more {self._within}"
            return f"{now}, and for {more}." if dated else f"{now}. {undated}"
        held, per_day, share = scopes["used", "per_day", "share"].row(0)
        if bound:
            cap = cap_label(self.cap, self.unit)
            return f"The cap already binds: {amount(held, self.unit)} against {cap}."
        share = share if share >= 1 else min(share, 0.99)
        used = f"{share:.0%} used ({held:,} of {amount(self.cap, self.unit)})"
        if not dated:
            return f"{used}. {undated}"
        if not per_day:
            return f"{used}. There is no recent growth to go by, so the cap is not forecast to bind."
        rate = f"{per_day:,.2f}".rstrip("0").rstrip(".")
        binds = f"binds {soonest}" if soonest else f"does not bind {self._within}"
        return f"{used}. Growing by {rate} a day, the cap {binds}."

    def _of_exam(self) -> str:
        cap = cap_label(self.cap, self.unit)
        if failure := self.first_failure:
            memory = f"a {'forbidden' if failure.cause == 'forbidden' else 'needed'} memory"
            effect = CAUSES[failure.cause] + ", and too few questions pass" * (not failure.critical)
            return f"At {cap} the exam first fails {_in(failure.days, failure.at)}: {memory} {effect}."
        undated = "The store has no dates, so its failure cannot be forecast."
        return {
            "no exam": "With no exam, there is no forecast of when a needed memory is lost.",
            "fails today": f"The exam already fails at {cap}.",
            "no dates": f"The exam passes at {cap}. {undated}",
            "holds": f"At {cap} the exam is not forecast to fail {self._within}.",
        }[self.exam]

    def _of_fading(self) -> str:
        faded = self.needed.filter(status="faded").height
        ahead = self.needed.filter(pl.col("status") != "faded").drop_nulls("fades_at")
        opening = f"Of {count(self.needed.height, 'needed memory')}, "
        opening += f"{faded:,} faded already and " * bool(faded)
        if ahead.is_empty():
            return f"{opening}{'no more are' if faded else 'none is'} forecast to fade."
        soon = ahead.filter(pl.col("fades_in_days") <= self.horizon_days).height
        when = _in(*ahead["fades_in_days", "fades_at"].row(0))
        return f"{opening}{f'{soon:,}' if soon else 'none'} will fade {self._within}. The next fades {when}."

    _json_fields = (
        *("as_of", "own_dates", "cap", "unit", "horizon_days", "sentences", "assumptions"),
        *("scopes", "timeline", "needed", "exam", "first_failure", "binds_in_days"),
    )

    def _headline(self) -> str:
        return " ".join(self.sentences)

    def _table(self) -> pl.DataFrame:
        return self.scopes


def _timeline(scopes: pl.DataFrame, filling: pl.DataFrame, as_of: datetime | None, last: int) -> pl.DataFrame:
    """`day`, `at` and `value`: what one scope would hold uncapped, or for how many the cap has bound."""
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
    """The exam's evidence, what fades soonest first. `fade_day` is its age by then, and null for never."""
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
