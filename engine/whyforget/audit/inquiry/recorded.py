"""What the ledger says about one memory."""

import json
from dataclasses import replace

import polars as pl

from whyforget.audit.inquiry.case import Case
from whyforget.model.marks import MARKS
from whyforget.model.passes import HOLD_REASONS
from whyforget.model.text import cap_label, quote
from whyforget.model.times import day
from whyforget.policy.explain import Explanation, Term
from whyforget.policy.plan import LIVE_STATUSES
from whyforget.policy.registry import SCORERS
from whyforget.policy.scorer import Row

WHEN = pl.coalesce("effective_at", "at")


def entries(case: Case, scope: str, id: str) -> list[Row]:
    """Those that stand, in the order written, each with `when` it took effect."""
    if case.ledger is None:
        return []
    found = case.ledger(scope=scope, id=id).filter(~pl.col("undone"))
    # A decision that was dated ahead by mistake ends with the next one.
    is_decision = pl.col("kind").is_in([*LIVE_STATUSES, "retired"])
    when = pl.when(is_decision).then(WHEN.cum_min(reverse=True).over(is_decision)).otherwise(WHEN)
    return found.with_columns(when=when).to_dicts()


def decisions(standing: list[Row]) -> list[Row]:
    return [entry for entry in standing if entry["kind"] in (*LIVE_STATUSES, "retired")]


def signature(entry: Row, *, reasons: bool = True) -> str:
    reason = (
        f" Reason given: {quote(entry['reason'], len(entry['reason']))}."
        if reasons and entry["reason"]
        else ""
    )
    return f"Ledger entry {entry['seq']:,}, by {quote(entry['actor'])} on {day(entry['at'])}.{reason}"


def grounds(decision: Row) -> str:
    """Why, in the figures recorded at the time."""
    strength, policy = f"{decision['strength']:.3f}", f"Under policy {decision['policy']}"
    if decision["kind"] == "faded":
        if (scorer := SCORERS.get(decision["policy"])) is None:
            return f"{policy}, which is no longer installed, it had faded with strength {strength}."
        if "time-to-live" in scorer.traits:
            return f"{policy} its time to live had run out."
        return f"{policy} its strength, {strength}, was under the floor."
    cap = cap_label(decision["cap"], decision["unit"])
    if decision["kind"] == "kept" and decision["rank"] > decision["cap"] and decision["unit"] == "memories":
        return f"{policy} it ranked {decision['rank']:,}, past {cap}, but was pinned or protected."
    side = "within" if decision["kind"] == "kept" else "past"
    if decision["unit"] != "memories":  # a rank is no measure of such a cap
        side = "and was kept under" if decision["kind"] == "kept" else "and did not fit"
    return f"{policy}, with strength {strength}, it ranked {decision['rank']:,}, {side} {cap}."


def terms(decision: Row) -> tuple[Term, ...]:
    return tuple(
        Term(term["signal"], term["value"], term["label"], "recorded")
        for term in json.loads(decision["terms"] or "[]")
        if term["signal"] != "decay"
    )


def as_recorded(simulated: Explanation, decision: Row) -> Explanation:
    """The decision's own figures. Only the remedies are still worked out."""
    status, lost = decision["kind"], decision["strength"] - decision["salience"]
    as_of = f" as of {day(decision['effective_at'])}" if decision["effective_at"] else ""
    return replace(
        simulated,
        status=status,
        tier={"kept": "long_term", "evicted": "working"}.get(
            status, simulated.tier if simulated.status == "faded" else None
        ),
        cause="recorded",
        recorded_by="whyforget",
        rank=decision["rank"],
        salience=decision["salience"],
        strength=decision["strength"],
        terms=terms(decision),
        decay=Term("decay", lost, "age", "recorded") if lost else None,
        line=None,
        tie_break=None,
        fade_sentence=None,
        sentence=f"{status.capitalize()}{as_of}. {grounds(decision)} {signature(decision)}",
        remedies=() if status == "kept" else simulated.remedies,
    )


def mark_of(standing: list[Row]) -> Row | None:
    """The last word on its mark in the live store."""
    last = next((entry for entry in reversed(standing) if entry["kind"] in MARKS), None)
    is_over = (
        last and last["kind"] == "held" and any(each["seq"] > last["seq"] for each in decisions(standing))
    )
    return None if is_over else last


def mark_clause(mark: Row) -> str:
    """A mark that a later run only found has no exact date."""
    when = f"{'by' if mark['found'] else 'on'} {day(mark['at'])}"
    return {
        "hidden": f"hidden in the live store {when}",
        "restored": f"restored in the live store {when}",
        "held": f"held visible since {day(mark['at'])}, because {HOLD_REASONS.get(mark['value'])}",
        "unmarked": f"something other than whyforget had removed its mark {when}",
    }[mark["kind"]]


def is_enforced(found: Explanation, mark: Row | None) -> bool:
    is_ours = found.recorded_by == "whyforget" and found.status in ("evicted", "faded", "superseded")
    return is_ours and mark is not None and mark["kind"] == "hidden"


def cause_label(found: Explanation, mark: Row | None = None) -> str:
    if found.recorded_by == "whyforget":
        if found.status == "erased":
            return "Cause: recorded by whyforget."
        if mark is None:
            return "Cause: recorded by whyforget, and not known to have been enforced."
        if is_enforced(found, mark):
            return f"Cause: recorded by whyforget, and enforced: {mark_clause(mark)}."
        if mark["kind"] == "held":
            return f"Cause: recorded by whyforget, and not enforced: {mark_clause(mark)}."
        if found.status != "kept":
            return f"Cause: recorded by whyforget, and no longer enforced: {mark_clause(mark)}."
        waits = " It stays hidden until the next sync." * (mark["kind"] == "hidden")
        return f"Cause: recorded by whyforget; {mark_clause(mark)}.{waits}"
    return {
        "recorded": "Cause: recorded by the source.",
        "simulated": f"Cause: simulated. This policy would {'keep' if found.status == 'kept' else 'do'} it.",
        "unknown": "Cause: unknown. Nothing in these files says why.",
    }[found.cause]
