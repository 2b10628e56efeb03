"""The answer: since when, why, and what would bring it back. Evidence leads; a simulation follows."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Literal

import polars as pl

from whyforget.audit.inquiry import recorded
from whyforget.audit.inquiry.case import Case
from whyforget.audit.inquiry.evidence import LOSSES, Fact, ended_by, facts_about
from whyforget.audit.inquiry.question import Complaint, Period
from whyforget.audit.inquiry.search import search
from whyforget.formats.systems.paging import CUT_SHORT
from whyforget.model.policy import Policy
from whyforget.model.text import cap_label, join_and, quote
from whyforget.model.times import day
from whyforget.policy.explain import Explanation, explain
from whyforget.policy.plan import LIVE_STATUSES, cut
from whyforget.policy.ranking import rank
from whyforget.policy.scorer import Row

MOST_MATCHES = 20
_NOT_SHOWN = "these files cannot show whether it was retrieved"


@dataclass(frozen=True, kw_only=True)
class Answer:
    question: Complaint
    outcome: str
    """One of `LOSSES`, or `stored`, `not yet stored` or `not found`."""
    headline: str
    why: str
    remedy: str = ""
    cause: Literal["recorded", "simulated", "unknown"] = "unknown"
    recorded_by: Literal["source", "whyforget"] | None = None
    memory: Row | None = None
    """A row of `search`."""
    facts: list[Fact] = field(default_factory=list)
    loss: Fact | None = None
    cautions: tuple[str, ...] = ()
    simulation: str = ""
    related: tuple[tuple[str, str], ...] = ()
    """Such as ("Derives from", its source's text)."""

    @property
    def cause_label(self) -> str:
        if self.cause == "simulated":
            return "Cause: simulated. Nothing records a loss, but the policy would cause one."
        return recorded.cause_label(self.cause, self.recorded_by)

    @property
    def unowned(self) -> bool:
        return bool(self.memory and self.memory["unowned"])


def inquire(case: Case, question: Complaint) -> list[Answer]:
    """From evidence alone, for the best matches. Among equally good ones, a loss comes first."""
    answers = [_answer(case, question, row) for row in search(case, question).head(MOST_MATCHES).to_dicts()]
    if not answers:
        why = f"No memory of this user has {quote(question.words)} or a near match, in any status or wording."
        remedy = "Try other words. It may never have been stored, or have come and gone between exports."
        headline = f"Not found in these files, which {case.coverage}."
        return [Answer(question=question, outcome="not found", headline=headline, why=why, remedy=remedy)]

    def order(answer: Answer) -> tuple[object, ...]:
        memory = answer.memory or {}
        return -memory["found"], answer.unowned, answer.loss is None, answer.outcome != "stored"

    return sorted(answers, key=order)


def _answer(case: Case, question: Complaint, memory: Row) -> Answer:
    facts, period = facts_about(case, memory, question.words), question.period
    found = Answer(
        question=question,
        outcome="stored",
        headline="",
        why="",
        memory=memory,
        facts=facts,
        related=_related(case, memory),
    )
    if memory["unowned"]:
        found = replace(
            found, cautions=("The history names no user for this memory: it may be somebody else's.",)
        )
    if period and memory["created_at"] and memory["created_at"] > period.end:
        headline = f"Not stored until {day(memory['created_at'])}, after {period}."
        why = "The source dates its creation later than the dates asked about."
        return replace(
            found,
            outcome="not yet stored",
            headline=headline,
            why=why,
            cause="recorded",
            recorded_by="source",
        )
    loss = _loss_in(period, facts, case.latest)
    return _stored(case, found, memory) if loss is None else _lost(case, found, memory, loss)


def _loss_in(period: Period | None, facts: list[Fact], latest: datetime | None) -> Fact | None:
    """The first loss that held at some time in the period; with no period, that still holds."""
    end = period.end if period else latest

    def holds(loss: Fact) -> bool:
        began = loss.after or loss.at
        if began and end and began > end:
            return False
        undone = ended_by(loss, facts)
        return undone is None or bool(period and undone.at and undone.at > period.start)

    losses = [fact for fact in facts if fact.kind in LOSSES and holds(fact)]
    # What the source did is known to have happened; a decision here is not.
    return min(losses, key=lambda loss: loss.recorded_by == "whyforget", default=None)


def _lost(case: Case, found: Answer, memory: Row, loss: Fact) -> Answer:
    headline = f"{loss.kind.capitalize()} {loss.when}"
    if loss.kind == "overwritten":
        headline += f": the new wording drops {quote(found.question.words, 40)}"
    elif loss.kind == "vanished":
        headline += "; nothing says why"
    elif loss.recorded_by == "source":
        headline += ", by the source's own record"
    else:
        headline += ", by a decision recorded here"
    if found.unowned:
        headline = f"A matching memory that names no user was {loss.kind} {loss.when}"
    remedy = "To bring it back, add the text again in the source. No cap or policy restores it."
    if loss.recorded_by == "whyforget" and loss.entry:
        remedy = (
            f"To bring it back, undo ledger entry {loss.entry['seq']:,}." if loss.kind == "superseded" else ""
        )
    if undone := ended_by(loss, found.facts):
        back = undone.kind not in LOSSES
        remedy = f"It {'came back' if back else f'was then {undone.kind}'} {undone.when}."
    cautions, period = list(found.cautions), found.question.period
    if period and (loss.at is None or loss.at > period.end):
        cautions.append(f"These files cannot show whether that was before the end of {period}.")
    if loss.kind == "vanished":
        cautions += _export_doubts(case, memory["scope"], loss)
    return replace(
        found,
        outcome=loss.kind,
        headline=f"{headline}.",
        why=loss.detail,
        remedy=remedy,
        cause="recorded" if loss.recorded_by else "unknown",
        recorded_by=loss.recorded_by,
        loss=loss,
        cautions=tuple(cautions),
    )


def _export_doubts(case: Case, scope: str, loss: Fact) -> list[str]:
    """About a memory that an export lacks."""
    later = next(export for export in reversed(case.exports) if export.taken_at == loss.at)
    doubts = []
    if scope not in later.present["scope"]:
        doubts.append("The later export holds nothing of this user, so it may not cover them.")
    elif any(notice.kind == CUT_SHORT for notice in (later.listed or later.store).notices):
        doubts.append(
            "The later export may be cut short, so the memory may still be stored. Export it in full."
        )
    if later.estimated:
        doubts.append("An export's date is the newest time in its files, so the memory may have gone later.")
    return doubts


def _stored(case: Case, found: Answer, memory: Row) -> Answer:
    period, born = found.question.period, memory["created_at"]
    seen = memory["deleted_at"] or memory["last_seen"]
    if period is None or born is None or seen is None:
        span = f"Still stored on {day(seen)}" if seen else "Stored when the export was made"
    elif seen.date() < period.end.date():
        span = f"Stored until {day(seen)}, where the exports end"
    elif born.date() > period.start.date():
        span = f"Stored from {day(born)} to the end of {period}"
    else:
        span = f"Stored throughout {period}"
    uses = [
        fact
        for fact in found.facts
        if fact.kind == "used" and fact.at and (period is None or period.start <= fact.at <= period.end)
    ]
    retrieved = f"a use is recorded {uses[-1].when}" if uses else _NOT_SHOWN
    why = "Nothing records a loss" + (f" in {period}." if period else ".")
    losses = [
        fact
        for fact in found.facts
        if fact.kind in LOSSES and fact.at and case.latest and fact.at <= case.latest
    ]
    if losses:
        why += f" At another time, {losses[-1].when}, it was {losses[-1].kind}."
    remedy = "Look in the agent's retrieval log for whether it reached the prompt."
    return replace(found, headline=f"{span}; {retrieved}.", why=why, remedy=remedy)


def _related(case: Case, memory: Row) -> tuple[tuple[str, str], ...]:
    successors = [memory["superseded_by"]] + [
        entry["value"]
        for entry in recorded.entries(case.ledger, memory["scope"], memory["id"])
        if entry["kind"] == "supersede"
    ]
    links = [("Superseded by", id) for id in successors if id]
    links += [("Derives from", id) for id in memory["derived_from"] or []]
    known = case.memories.filter(pl.col("id").is_in([id for _, id in links]), scope=memory["scope"])
    texts = dict(known.select("id", "content").iter_rows())
    return tuple(
        (
            link,
            quote(texts[id], 120) if id in texts else f"{quote(id)} (not among this user's memories)",
        )
        for link, id in dict.fromkeys(links)
    )


def with_simulation(case: Case, answer: Answer, policy: Policy, applied: Policy | None = None) -> Answer:
    """Add what `policy` would have done. Remedies for a recorded decision are tried under `applied`."""
    if answer.memory is None or answer.unowned or answer.outcome == "not yet stored":
        return answer
    memory, period, loss = answer.memory, answer.question.period, answer.loss
    latest = case.latest_for(answer.question.scope)
    at = min(filter(None, [period.end if period else None, latest]), default=None)
    if loss and loss.kind in LIVE_STATUSES and not answer.remedy:
        tried = _explained(case, memory, applied or policy, latest)
        texts = join_and([remedy.text for remedy in tried.remedies], "or")
        remedy = f"What would bring it back: {texts}." if texts else ""
        again = "Applying the policy again would keep it." if tried.status == "kept" else ""
        answer = replace(answer, remedy=remedy or again or f"It has since been {tried.status}.")
    elif loss:
        at = loss.after or (loss.at and loss.at - timedelta(seconds=1)) or at
    found = _explained(case, memory, policy, at)
    if found.status not in LIVE_STATUSES:
        return answer
    setting = f"Policy {policy.name} at {cap_label(policy.cap, policy.unit)}" + (
        f", as of {day(at)}" if at else ""
    )
    simulation = f"{setting}. {found.sentence} {found.remedy_sentence}".strip()
    explains = loss is None and found.status != "kept"
    return replace(answer, simulation=simulation, cause="simulated" if explains else answer.cause)


def _explained(case: Case, memory: Row, policy: Policy, at: datetime | None) -> Explanation:
    return explain(cut(rank(case.store_of(memory["scope"]), policy, as_of=at)), memory["id"], memory["scope"])
