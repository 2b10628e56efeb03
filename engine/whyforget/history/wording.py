"""A verdict in words: since when, why, and what would bring it back. Evidence leads; a simulation follows."""

from dataclasses import dataclass, replace
from itertools import pairwise

import polars as pl

from whyforget.history import evidence
from whyforget.history.case import Case
from whyforget.history.complaint import Complaint
from whyforget.history.evidence import LOSSES, Fact, ended_by
from whyforget.history.verdict import Found, Verdict
from whyforget.model.enforcement import HOLD_REASONS
from whyforget.model.policy import Policy
from whyforget.model.text import cap_label, count, quote
from whyforget.model.times import day
from whyforget.policy.explain import say_remedies
from whyforget.policy.plan import LIVE_STATUSES
from whyforget.policy.scorer import Row
from whyforget.read.identity import another_person
from whyforget.read.systems.listing import CUT_SHORT


@dataclass(frozen=True)
class Wording:
    headline: str
    why: str
    remedy: str = ""
    cautions: tuple[str, ...] = ()
    simulation: str = ""
    related: tuple[tuple[str, str], ...] = ()
    """Such as ("Derives from", its source's text)."""


def word(case: Case, found: Found, policy: Policy) -> Wording:
    verdict, complaint = found.verdict, found.complaint
    if verdict is None:
        if not found.candidates and (remains := evidence.remains(case, complaint)):
            return Wording(
                "Its text is no longer held.", remains, "The ledger's log lists every entry about it."
            )
        said = _unsure(found) if found.candidates else _not_found(case, found)
        return replace(said, why=f"{said.why} {evidence.caution(case)}".strip())
    memory, loss = verdict.memory, verdict.loss
    if loss and loss.kind == "erased":
        return Wording(
            verdict.explanation.sentence, "Its text was destroyed on request, and nothing can bring it back."
        )
    if verdict.explanation.status == "future":
        later = f", after {complaint.period}" if complaint.period else ""
        why = "The source dates its creation later than the dates asked about."
        return Wording(f"Not stored until {day(memory['created_at'])}{later}.", why)
    said = (
        _stored(case, complaint, verdict, policy) if loss is None else _lost(case, complaint, verdict, loss)
    )
    first = case.exports[0].taken_at
    if complaint.period and first and complaint.period.start < first and (lost := evidence.caution(case)):
        said = replace(said, cautions=(*said.cautions, lost))
    if memory["unowned"]:
        caution = "The history names no user for this memory: it may be somebody else's."
        return replace(said, cautions=(caution, *said.cautions))
    return replace(said, simulation=_simulation(verdict, policy), related=_related(case, memory))


def searched(found: Found) -> str:
    """Which searches ran, and which of them found the first candidate."""
    if not found.by_meaning:
        return "Only words were searched."
    return "Words and meaning were searched" + (f"; found by {found.found_by}." if found.found_by else ".")


def _not_found(case: Case, found: Found) -> Wording:
    complaint = found.complaint
    whose = "" if complaint.scope is None else " of this user"
    why = f"No memory{whose} has {quote(complaint.words)} or a near match, in any status or wording."
    tried = (
        "Nothing is close in meaning either"
        if found.by_meaning
        else "Only words were searched, so try others"
    )
    remedy = f"{tried}. It may also have come and gone between exports"
    erased = case.ledger(scope=complaint.scope, kinds=("erase",)).drop_nulls("id") if case.ledger else ()
    if len(erased):
        why += (
            f" {count(len(erased), 'memory was', 'memories were')} erased, and only an id finds such a one."
        )
    return Wording(
        f"Not found in these files, which {case.coverage}.", why, f"{remedy}, or never been stored."
    )


def _unsure(found: Found) -> Wording:
    why = "These memories share too few of its words to say that one of them is meant."
    if found.by_meaning:
        why = f"The closest is {quote(found.candidates[0]['matched'], 120)}, but it may not be meant."
    if found.equally_good:
        why = f"{count(found.equally_good, 'memory')} match equally well."
    if len({row["scope"] for row in found.candidates if not row["unowned"]}) > 1:
        why += " They belong to different users."
    return Wording("No sure match, so no verdict.", why, "Choose the one that is meant, or try other words.")


def _lost(case: Case, complaint: Complaint, verdict: Verdict, loss: Fact) -> Wording:
    headline = f"{loss.kind.capitalize()} {loss.when}"
    if verdict.memory["unowned"]:
        headline = f"A matching memory that names no user was {loss.kind} {loss.when}"
    elif loss.kind == "overwritten":
        headline += f": the new wording drops {quote(complaint.words, 40)}"
    elif loss.kind == "vanished" and _skipped_some(case, loss):
        headline = f"Gone or unreadable {loss.when}: records that could not be read were left out then"
    elif loss.kind == "vanished":
        headline += "; nothing says why"
    else:
        headline += ", by a decision recorded here" if loss.entry else ", by the source's own record"
        if loss.entry and verdict.mark:
            state = {"hidden": "and enforced", "restored": "but restored", "unmarked": "but unmarked"}
            state["held"] = "but held visible"
            when = f"{'by' if verdict.mark['found'] else 'on'} {day(verdict.mark['at'])}"
            headline += f", {state[verdict.mark['kind']]} {when}"

    remedy = "To bring it back, add the text again in the source. No cap or policy restores it."
    if undone := ended_by(loss, verdict.facts):
        remedy = f"It {f'was then {undone.kind}' if undone.kind in LOSSES else 'came back'} {undone.when}."
    elif loss.entry and verdict.mark and verdict.mark["kind"] == "held":
        remedy = f"The agent can find it. Passes hold it because {HOLD_REASONS[verdict.mark['value']]}."
    elif loss.entry and verdict.mark and verdict.mark["kind"] != "hidden":
        remedy = "The agent can find it. The next sync decides afresh, and keeps it if it is pinned."
    elif loss.kind in LIVE_STATUSES:
        remedy = say_remedies(
            verdict.explanation.remedies, "bring it back", verdict.explanation.remedies_under
        )
        remedy = remedy or "Apply the policy again to decide afresh."
    elif loss.entry:
        remedy = f"To bring it back, undo ledger entry {loss.entry['seq']:,}."

    cautions, period = [], complaint.period
    if period and (loss.at is None or loss.at > period.end or loss.estimated):
        cautions.append(f"These files cannot show whether that was before the end of {period}.")
    if loss.kind == "vanished":
        cautions += _export_doubts(case, verdict.memory["scope"], loss)
    return Wording(f"{headline}.", loss.detail, remedy, tuple(cautions))


def _skipped_some(case: Case, loss: Fact) -> bool:
    later = next(export for export in reversed(case.exports) if export.taken_at == loss.at)
    return any(notice.kind == "skipped-row" for notice in later.store.notices)


def _export_doubts(case: Case, scope: str, loss: Fact) -> list[str]:
    """About a memory that an export lacks."""
    older, later = next(
        pair for pair in reversed(list(pairwise(case.exports))) if pair[1].taken_at == loss.at
    )
    doubts = [notice.message] if (notice := another_person(older.store, later.store)) else []
    if scope not in later.present["scope"]:
        doubts.append("The later export holds nothing of this user, so it may not cover them.")
    elif any(each.kind == CUT_SHORT for each in (later.listed or later.store).notices):
        doubts.append(
            "The later export may be cut short, so the memory may still be stored. Export it in full."
        )
    if later.estimated:
        doubts.append(
            "The later export's date is estimated from its newest memory, so it may have gone later."
        )
    return doubts


def _stored(case: Case, complaint: Complaint, verdict: Verdict, policy: Policy) -> Wording:
    memory, period = verdict.memory, complaint.period
    born, seen, export = memory["created_at"], memory["deleted_at"] or memory["last_seen"], memory["export"]
    last = day(memory["deleted_at"]) if memory["deleted_at"] else case.exports[export].when
    if seen is None:
        span = "Stored when the export was made"
    elif period is None or born is None:
        span = f"Still stored on {last}"
    elif seen.date() < period.end.date():
        span = f"Stored until {last}, where the exports end"
    elif born.date() > period.start.date():
        span = f"Stored from {day(born)} to the end of {period}"
    else:
        span = f"Stored throughout {period}"

    happened = [fact for fact in verdict.facts if fact.at and case.latest and fact.at <= case.latest]
    why = "Nothing records a loss" + (f" in {period}." if period else ".")
    if period and seen and seen < period.start:
        why = f"These files say nothing of {period}."
    if losses := [fact for fact in happened if fact.kind in LOSSES]:
        why += f" At another time, {losses[-1].when}, it was {losses[-1].kind}."
    if verdict.is_lost:
        evicts = verdict.explanation.status == "evicted"
        loses = f"{cap_label(policy.cap, policy.unit)} would evict it" if evicts else "it would have faded"
        return Wording(f"{span}, but {loses}.", why, verdict.explanation.remedy_sentence)
    uses = [fact for fact in verdict.facts if fact.kind == "used" and fact.at]
    uses = [use for use in uses if period is None or (use.at and period.start <= use.at <= period.end)]
    used = (
        f"a use is recorded {uses[-1].when}" if uses else "these files cannot show whether it was retrieved"
    )
    return Wording(
        f"{span}; {used}.", why, "Look in the agent's retrieval log for whether it reached the prompt."
    )


def _simulation(verdict: Verdict, policy: Policy) -> str:
    if (found := verdict.simulated) is None or found.status not in LIVE_STATUSES:
        return ""
    when = f", as of {day(verdict.simulated_on)}" if verdict.simulated_on else ""
    when = ", in the last export that has it" if verdict.memory["vanished"] else when
    return f"Policy {policy.name} at {cap_label(policy.cap, policy.unit)}{when}. {found.sentence}"


def _related(case: Case, memory: Row) -> tuple[tuple[str, str], ...]:
    entries = evidence.entries(case, memory["scope"], memory["id"])
    successors = [
        memory["superseded_by"],
        *(each["value"] for each in entries if each["kind"] == "supersede"),
    ]
    links = [("Superseded by", id) for id in successors if id]
    links += [("Derives from", id) for id in memory["derived_from"] or []]
    known = case.memories.filter(pl.col("id").is_in([id for _, id in links]), scope=memory["scope"])
    texts = dict(known.select("id", "content").iter_rows())
    return tuple(
        (link, quote(texts[id], 120) if id in texts else f"{quote(id)} (not among this user's memories)")
        for link, id in dict.fromkeys(links)
    )
