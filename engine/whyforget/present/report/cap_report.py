"""The report that defends a cap."""

from pathlib import PurePath
from typing import Any

import polars as pl

from whyforget.caps.benefit import Benefit
from whyforget.caps.capacity import Capacity
from whyforget.caps.decision import Decision
from whyforget.caps.forecast import Forecast
from whyforget.caps.gate import Check
from whyforget.caps.grading import passes_at, why_it_fails
from whyforget.model.policy import policy_toml
from whyforget.model.secrets import without_secrets
from whyforget.model.text import count, with_cap_units
from whyforget.policy.demand import kept_at
from whyforget.policy.plan import Plan
from whyforget.policy.ranking import Ranking
from whyforget.present.charts.caps import capacity_curves, misses_by_week, served_curve, sweep_curve
from whyforget.present.redactor import PLAIN, Redactor
from whyforget.present.report import MOST_ROWS
from whyforget.present.report.command import Inputs, report_command, without_words
from whyforget.present.report.document import Table, render
from whyforget.present.report.exports import DEMOTED, strongest_forgotten, why_demoted


def cap_report(
    plan: Plan,
    decision: Decision | None,
    forecast: Forecast,
    inputs: Inputs,
    benefit: Benefit,
    *,
    gate: Check | None,
    redact: bool,
    ledger_head: str | None,
) -> bytes:
    """With neither an exam nor a log, it reports capacity alone."""
    ranking, policy = plan.ranking, plan.ranking.policy
    grading, backtest, room = decision and decision.grading, gate and gate.backtest, Capacity(ranking)
    main = sweep_curve(decision, plan.cap, 320) if decision else capacity_curves(room, plan.cap, 300)
    redactor = Redactor(ranking.store, grading.exam if grading else None) if redact else PLAIN
    shown_policy = without_words(policy) if redact else policy
    notices = [*plan.notices, *(grading.notices if grading else ()), *(backtest.notices if backtest else ())]
    messages = list(dict.fromkeys(map(redactor.notice, notices)))
    tables = _forgotten(plan) | ({} if decision is None else _questions(decision, plan.cap))
    charts = {"main": main}
    if backtest:
        charts |= {"served": served_curve(backtest, 300), "weeks": misses_by_week(backtest, 220)}
        missed = {"User": "scope", "Question": "question", "Memory": "content", "Status": "status"}
        missed["Needed cap"] = "needs_cap"
        tables["misses"] = backtest.misses.select(Day=pl.col("time").dt.date(), **missed)
        tables["users"] = backtest.by_user().select(User="scope", Searches="searches", Missed="missed")
    provenance = {
        "As of": _as_of(ranking),
        "Store fingerprint": ranking.store.fingerprint,
        "Exam fingerprint": grading.exam.fingerprint if grading else "no exam",
        "Policy fingerprint": policy.fingerprint,
        "Ledger head hash": ledger_head,
    }
    chosen = backtest.decision if backtest else decision
    return render(
        "cap_report.html",
        charts,
        plan=plan,
        decision=decision,
        backtest=backtest,
        gate=gate,
        capacity=room,
        benefit=benefit,
        forecast=forecast,
        redacted=redact,
        said=redactor.sentence,
        answer=chosen.answer if chosen else room.headline,
        subject=_subject(ranking, redact),
        tables={name: _listing(name, rows, plan, redactor) for name, rows in tables.items()},
        notices=messages[:MOST_ROWS],
        notices_omitted=len(messages[MOST_ROWS:]),
        policy=without_secrets(policy_toml(shown_policy)),
        policy_is_partial=shown_policy != policy,
        provenance=provenance,
        command=without_secrets(report_command(plan, inputs, benefit.pricing, redact)),
    )


def _listing(name: str, table: pl.DataFrame, plan: Plan, redactor: Redactor) -> Table:
    """A table that is named after a status holds only the strongest of those memories."""
    total, table = plan.counts.get(name, table.height), with_cap_units(table, plan.ranking.policy.unit)
    table = table.drop("User") if len(plan.ranking.as_of_by_scope) == 1 else table
    return Table.of(redactor.table(table.head(MOST_ROWS), own=["reason", "because"]), total)


def _forgotten(plan: Plan) -> dict[str, pl.DataFrame]:
    listed = strongest_forgotten(plan).select(
        "status", User="scope", Id="id", Memory="content", Tier="tier", Why=why_demoted(plan)
    )
    return {status: listed.filter(status=status).drop("status") for status in DEMOTED}


def _questions(decision: Decision, cap: int) -> dict[str, pl.DataFrame]:
    text = pl.when(pl.col("text") != "").then("text").otherwise("id")
    named: dict[str, Any] = {"User": "scope", "Question": text, "Critical": "critical"}
    breaks = {
        "Needs cap": pl.col("needs_cap"),
        "Passes": passes_at(cap),
        "Breaks on losing": pl.col("memory"),
    }
    leaking = decision.grading.failures(cap).filter(kept_at(cap))
    leaks = [why_it_fails(question, cap) for question in leaking.head(MOST_ROWS).to_dicts()]
    because = pl.Series(leaks, dtype=pl.String).extend_constant(None, leaking.height - len(leaks))
    return {
        "breaking": decision.breaking_points().select(**named, **breaks),
        "unsavable": decision.unsavable().select(**named, Reason="reason", Because="because", Mend="mend"),
        "forbidden": leaking.select(**named, Because=because),
    }


def _subject(ranking: Ranking, redact: bool) -> str:
    scopes = count(len(ranking.as_of_by_scope), "user")
    parts = [] if redact else [PurePath(ranking.store.name).name or ranking.store.name]
    if ranking.scope is not None and len(ranking.store.scopes) > 1:
        scopes = f"1 of {len(ranking.store.scopes):,} users" + ("" if redact else f" ({ranking.scope})")
    held = sum(ranking.store.scopes[scope] for scope in ranking.as_of_by_scope)
    parts += [count(held, "memory"), scopes, f"policy {ranking.policy.name}"]
    return " · ".join([*parts, f"as of {_as_of(ranking)}"])


def _as_of(ranking: Ranking) -> str:
    if ranking.as_of is None:
        return "no date (the store has no times)"
    moment = f"{ranking.as_of:%Y-%m-%d %H:%M} UTC"
    several = len(set(ranking.as_of_by_scope.values())) > 1
    return f"each user's latest date, up to {moment}" if several else moment
