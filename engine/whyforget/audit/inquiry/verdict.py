"""The one rule for what became of a memory: the source's record, else the ledger's, else a simulation."""

import math
from dataclasses import dataclass, field, replace
from datetime import datetime

from whyforget.audit.inquiry import recorded
from whyforget.audit.inquiry.complaint import Complaint, Period
from whyforget.audit.inquiry.evidence import LOSSES, Fact, ended_by, facts_about
from whyforget.audit.inquiry.simulation import Simulation
from whyforget.model.marks import MARKS
from whyforget.model.text import cap_label, quote
from whyforget.model.times import day
from whyforget.policy.explain import Explanation
from whyforget.policy.plan import LIVE_STATUSES
from whyforget.policy.scorer import Row

_RECORD = ("seq", "at", "actor", "effective_at", "cap", "unit", "policy", "policy_version")
_NO_PLACE: Row = {"remedies": ()} | dict.fromkeys(("rank", "tier", "line", "tie_break", "fade_sentence"))


@dataclass(frozen=True, kw_only=True)
class Verdict:
    memory: Row
    explanation: Explanation
    """Its `status`, `cause` and `recorded_by` are the verdict."""
    simulated: Explanation | None = None
    """What the policy in view does, or did just before a loss that no policy caused."""
    simulated_on: datetime | None = None
    facts: list[Fact] = field(default_factory=list)
    loss: Fact | None = None
    """None where nothing but a simulation loses it."""
    record: Row = field(default_factory=dict)
    """What the ledger or the exports add: who, when, and under which cap and policy."""
    notes: tuple[str, ...] = ()
    mark: Row | None = None
    """The ledger's last entry about its mark in the live store."""

    @property
    def is_lost(self) -> bool:
        return self.explanation.status not in ("kept", "future")


def judge(simulation: Simulation, complaint: Complaint, memory: Row) -> Verdict:
    case, period, date = simulation.case, complaint.period, simulation.date(memory["scope"])
    window = period or (Period(date, date) if date and simulation.chosen_date else None)
    entries = recorded.entries(case, memory["scope"], memory["id"])
    entries = [entry for entry in entries if window is None or entry["when"] <= window.end]
    decision = next(reversed(recorded.decisions(entries)), None)
    facts = facts_about(case, memory, complaint.words)
    known = max(filter(None, [date, decision["effective_at"] if decision else None]), default=None)
    loss = _loss_in(window, facts, known)

    at = period.end if period and date and period.end < date else None
    simulated = simulation.explain(memory, at)
    found = Verdict(
        memory=memory,
        explanation=simulated,
        simulated=simulated,
        simulated_on=at or date,
        facts=facts,
        mark=recorded.mark_of(entries),
    )
    if simulated.status == "future":
        return replace(found, explanation=replace(simulated, cause="recorded", recorded_by="source"))
    if loss is not None and loss.kind not in LIVE_STATUSES:
        return _retired(simulation, replace(found, loss=loss), loss, decision)
    decision = loss.entry if loss else decision
    if decision is None or decision["kind"] == "retired":
        silent = ("The ledger holds no decision on this memory, so this is a simulation.",)
        return replace(found, notes=silent if case.ledger else ())

    notes = [
        f"Since that decision: {entry['kind']}. {recorded.signature(entry)}"
        for entry in entries
        if entry["seq"] > decision["seq"] and entry["kind"] not in (*MARKS, "restore")
    ][-3:]
    if simulated.status != decision["kind"]:
        policy = simulation.policy
        setting = f"policy {policy.name} at {cap_label(policy.cap, policy.unit)}"
        notes.append(f"Simulated by {setting}: {simulated.status}.")
    applied = simulation.applied
    tried = simulation.explain(memory, known if known != date else None, applied)
    then = (decision["policy"], decision["cap"], decision["unit"])
    if applied != simulation.policy or then != (applied.name, applied.cap, applied.unit):
        under = f"the policy now saved, {applied.name} at {cap_label(applied.cap, applied.unit)}"
        tried = replace(tried, remedies_under=under)
    explanation = recorded.as_recorded(tried, decision)
    return replace(found, explanation=explanation, loss=loss, record=_record(decision), notes=tuple(notes))


def erased(entry: Row) -> Verdict:
    """From the ledger's entry, which is all that is left."""
    erasure = f"Erased on {day(entry['at'])} by {quote(entry['actor'])}, as ledger entry {entry['seq']:,}."
    loss = Fact("erased", entry["at"], "", "whyforget", entry=entry)
    explanation = Explanation(
        **{"scope": entry["scope"], "id": entry["id"], "content": "", "sentence": erasure, **_NO_PLACE},
        status="erased",
        cause="recorded",
        recorded_by="whyforget",
        salience=math.nan,
        strength=math.nan,
        terms=(),
        decay=None,
    )
    memory = {"scope": entry["scope"], "id": entry["id"], "matched": "", "unowned": False}
    return Verdict(memory=memory, explanation=explanation, facts=[loss], loss=loss, record=_record(entry))


def _record(entry: Row) -> Row:
    return {key: entry[key] for key in _RECORD}


def _loss_in(window: Period | None, facts: list[Fact], known: datetime | None) -> Fact | None:
    """The first loss that held at some time in the window; with none, that still holds."""

    def holds(loss: Fact) -> bool:
        # A source may date a loss ahead, as it does an expiry. Anything else is known because it happened.
        end = window.end if window else known if loss.recorded_by == "source" else None
        began = loss.after or loss.at
        if began and end and began > end:
            return False
        undone = ended_by(loss, facts)
        return undone is None or bool(window and undone.at and undone.at > window.start)

    losses = [fact for fact in facts if fact.kind in LOSSES and holds(fact)]
    # What the source did is known to have happened; a decision here is not.
    return min(losses, key=lambda loss: loss.recorded_by == "whyforget", default=None)


def _retired(simulation: Simulation, found: Verdict, loss: Fact, decision: Row | None) -> Verdict:
    """A loss that no cap or policy caused."""
    explanation, record = found.explanation, {}
    if loss.kind in ("vanished", "overwritten"):
        sentence = f"{loss.kind.capitalize()} {loss.when}. {loss.detail} The figures are simulated."
        explanation = replace(explanation, status=loss.kind, sentence=sentence, **_NO_PLACE)
        record = {"last_seen": loss.after, "missing_by": loss.at}
    elif loss.at and (loss.entry or explanation.status != loss.kind):
        explanation = simulation.explain(found.memory, loss.at)
    if loss.entry:
        record = _record(loss.entry)
    elif decision and decision["kind"] == "retired" and loss.recorded_by:
        record = _record(decision)
    explanation = replace(
        explanation, cause="recorded" if loss.recorded_by else "unknown", recorded_by=loss.recorded_by
    )
    notes = (recorded.signature(loss.entry),) if loss.entry else ()
    return replace(found, explanation=explanation, record=record, notes=notes)
