"""The reply to a complaint, in words: since when, why, and what would bring the memory back."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import polars as pl

from whyforget.claims.verdicts import Judged
from whyforget.history.ask import Inquiry
from whyforget.history.case import Case
from whyforget.history.complaint import Complaint
from whyforget.history.exports import Export
from whyforget.history.fate import LOSSES, Fact, Fate, befell, ended_by, entries
from whyforget.model.enforcement import HOLD_REASONS
from whyforget.model.policy import Policy
from whyforget.model.store import Store
from whyforget.model.text import cap_label, count, quote
from whyforget.model.times import day
from whyforget.policy.plan import LIVE_STATUSES
from whyforget.policy.remedies import say_remedies
from whyforget.policy.scorer import Row
from whyforget.read.identity import another_person
from whyforget.read.systems.listing import CUT_SHORT

UNEXPLAINED = "It is marked as hidden in the live store, and this workspace has no record of why."
_WAITING = "An earlier pass hid it. The cap now keeps it, but no sync has cleared its mark yet."


@dataclass(frozen=True)
class Reply:
    headline: str
    why: str
    remedy: str = ""
    cautions: tuple[str, ...] = ()
    simulation: str = ""
    related: tuple[tuple[str, str], ...] = ()
    """Such as ("Derives from", its source's text)."""


def reply_to(found: Inquiry) -> Reply:
    said, fate = _from_evidence(found), found.fate
    if fate is None or fate.loss or not found.is_hidden:
        return said
    why, remedy = UNEXPLAINED, "Name the workspace of the sync that hid it, or restore it."
    if fate.is_marked:
        why, remedy = _WAITING, "Run a sync, or restore it."
    return replace(said, headline="Hidden in the live store.", why=why, remedy=remedy)


def _from_evidence(found: Inquiry) -> Reply:
    """Evidence leads, and a simulation follows."""
    case, policy, fate, complaint = found.audit.case, found.audit.policy, found.fate, found.complaint
    if found.trace:
        remedy = "The ledger's log lists every entry about it."
        return Reply("Its text is no longer held.", f"{found.trace}.", remedy)
    if fate is None:
        said = _unsure(found) if found.candidates else _not_found(case, found)
        return replace(said, why=f"{said.why} {case.pruning_caution}".strip())
    memory, loss = fate.memory, fate.loss
    if loss and loss.kind == "erased":
        why = "Its text was destroyed on request, and nothing can bring it back."
        return Reply(fate.explanation.sentence, why)
    if fate.explanation.status == "future":
        later = f", after {complaint.period}" if complaint.period else ""
        why = "The source dates its creation later than the dates asked about."
        return Reply(f"Not stored until {day(memory['created_at'])}{later}.", why)
    said = _stored(case, complaint, fate, policy) if loss is None else _lost(case, complaint, fate, loss)
    said, first = _with_verdict(said, found.judged), case.exports[0].taken_at
    if complaint.period and first and complaint.period.start < first and (lost := case.pruning_caution):
        said = replace(said, cautions=(*said.cautions, lost))
    if memory["unowned"]:
        caution = "The history names no user for this memory: it may be somebody else's."
        return replace(said, cautions=(caution, *said.cautions))
    return replace(said, simulation=_simulation(fate, policy), related=_related(case, memory))


def _with_verdict(said: Reply, judged: Judged | None) -> Reply:
    if judged is None or judged.verdict == "lost":
        return said
    now = f": {quote(judged.evidence, 200)}" if judged.evidence else ""
    if judged.verdict == "kept":
        where = "as another memory" if judged.evidence == judged.text else "in other words"
        why = f"The earlier memory: {said.headline} {said.why}"
        return Reply(f"Still stored, {where}{now}.", why, "Nothing needs to be brought back.")
    later = {
        "partly": "Some of it is still stored",
        "altered": "A later memory says otherwise",
        "unsure": "It may still be stored in other words",
    }[judged.verdict]
    return replace(said, headline=f"{said.headline} {later}{now}.")


def cause_label(fate: Fate) -> str:
    found, mark = fate.explanation, fate.mark
    if found.recorded_by != "whyforget":
        act = "keep" if found.status == "kept" else "do"
        return {
            "recorded": "Cause: recorded by the source.",
            "simulated": f"Cause: simulated. This policy would {act} it.",
            "unknown": "Cause: unknown. Nothing in these files says why.",
        }[found.cause]
    cause = "Cause: recorded by whyforget"
    if mark is None:
        return f"{cause}." if found.status == "erased" else f"{cause}, and not known to have been enforced."
    clause = {
        "hidden": f"hidden in the live store {_marked_when(mark)}",
        "restored": f"restored in the live store {_marked_when(mark)}",
        "held": f"held visible since {day(mark['at'])}, because {HOLD_REASONS.get(mark['value'])}",
        "unmarked": f"something other than whyforget had removed its mark {_marked_when(mark)}",
    }[mark["kind"]]
    if found.status == "kept" and mark["kind"] != "held":
        return f"{cause}; {clause}." + " It stays hidden until the next sync." * fate.is_marked
    negation = "" if fate.is_enforced else "not " if mark["kind"] == "held" else "no longer "
    return f"{cause}, and {negation}enforced: {clause}."


def _marked_when(mark: Row) -> str:
    """A mark that a later run only found has no exact date."""
    return f"{'by' if mark['found'] else 'on'} {day(mark['at'])}"


def _not_found(case: Case, found: Inquiry) -> Reply:
    complaint = found.complaint
    whose = "" if complaint.scope is None else " of this user"
    why = f"No memory{whose} has {quote(complaint.words)} or a near match, in any status or wording."
    tried = "Only words were searched, so try others"
    if found.by_meaning:
        tried = "Nothing is close in meaning either"
    remedy = f"{tried}. It may also have come and gone between exports"
    if erased := case.entries(user=complaint.scope, kinds=("erase",))["id"].count():
        why += f" {count(erased, 'memory was', 'memories were')} erased, and only an id finds such a one."
    return Reply(f"Not found in these files, which {case.coverage}.", why, f"{remedy}, or never been stored.")


def _unsure(found: Inquiry) -> Reply:
    why = "These memories share too few of its words to say that one of them is meant."
    if found.by_meaning:
        why = f"The closest is {quote(found.candidates[0]['matched'], 120)}, but it may not be meant."
    if found.equally_good:
        why = f"{count(found.equally_good, 'memory')} match equally well."
    if len({row["scope"] for row in found.candidates if not row["unowned"]}) > 1:
        why += " They belong to different users."
    return Reply("No sure match, so no verdict.", why, "Choose the one that is meant, or try other words.")


def _lost(case: Case, complaint: Complaint, fate: Fate, loss: Fact) -> Reply:
    headline = f"{loss.kind.capitalize()} {loss.when}"
    if fate.memory["unowned"]:
        headline = f"A matching memory that names no user {befell(loss.kind)} {loss.when}"
    elif loss.kind == "overwritten":
        headline += f": the new wording drops {quote(complaint.words, 40)}"
    elif loss.kind == "vanished" and _has(_around(case, loss)[1].store, "skipped-row"):
        headline = f"Gone or unreadable {loss.when}: records that could not be read were left out then"
    elif loss.kind == "vanished":
        headline += "; nothing says why"
    else:
        headline += ", by a decision recorded here" if loss.entry else ", by the source's own record"
        if loss.entry and fate.mark:
            state = {"hidden": "and enforced", "restored": "but restored", "unmarked": "but unmarked"}
            state["held"] = "but held visible"
            headline += f", {state[fate.mark['kind']]} {_marked_when(fate.mark)}"

    remedy = "To bring it back, add the text again in the source. No cap or policy restores it."
    if undone := ended_by(loss, fate.facts):
        then = f"Then it {befell(undone.kind)}" if undone.kind in LOSSES else "It came back"
        remedy = f"{then} {undone.when}."
    elif loss.entry and fate.mark and fate.mark["kind"] == "held":
        remedy = f"The agent can find it. Passes hold it because {HOLD_REASONS[fate.mark['value']]}."
    elif loss.entry and fate.mark and fate.mark["kind"] != "hidden":
        remedy = "The agent can find it. The next sync decides afresh, and keeps it if it is pinned."
    elif loss.kind in LIVE_STATUSES:
        remedy = say_remedies(fate.explanation.remedies, "bring it back", fate.explanation.remedies_under)
        remedy = remedy or "Apply the policy again to decide afresh."
    elif loss.entry:
        remedy = f"To bring it back, undo ledger entry {loss.entry['seq']:,}."

    cautions, period = [], complaint.period
    if period and (loss.at is None or loss.at > period.end or loss.estimated):
        cautions.append(f"These files cannot show whether that was before the end of {period}.")
    if loss.kind == "vanished":
        cautions += _export_doubts(*_around(case, loss), fate.memory["scope"])
    return Reply(f"{headline}.", loss.detail, remedy, tuple(cautions))


def _around(case: Case, loss: Fact) -> tuple[Export, Export]:
    """The exports between which a memory vanished."""
    return next(pair for pair in reversed(list(pairwise(case.exports))) if pair[1].taken_at == loss.at)


def _has(store: Store, notice: str) -> bool:
    return any(each.kind == notice for each in store.notices)


def _export_doubts(older: Export, later: Export, scope: str) -> Iterator[str]:
    """About a memory that the later export lacks."""
    if notice := another_person(older.store, later.store):
        yield notice.message
    if later.present.is_empty():
        yield "The later export holds no memory at all: the store was emptied, or the export failed."
    elif scope not in later.present["scope"]:
        yield "The later export holds nothing of this user, so it may not cover them."
    elif _has(later.own, CUT_SHORT):
        yield "The later export may be cut short, so the memory may still be stored. Export it in full."
    if later.estimated:
        yield "The later export's date is estimated from its newest memory, so it may have gone later."


def _stored(case: Case, complaint: Complaint, fate: Fate, policy: Policy) -> Reply:
    memory, period = fate.memory, complaint.period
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

    happened = [fact for fact in fate.facts if fact.at and case.latest and fact.at <= case.latest]
    why = "Nothing records a loss" + (f" in {period}." if period else ".")
    if period and seen and seen < period.start:
        why = f"These files say nothing of {period}."
    if losses := [fact for fact in happened if fact.kind in LOSSES]:
        why += f" At another time, {losses[-1].when}, it {befell(losses[-1].kind)}."
    if fate.is_lost:
        evicts = fate.explanation.status == "evicted"
        loses = f"{cap_label(policy.cap, policy.unit)} would evict it" if evicts else "it would have faded"
        return Reply(f"{span}, but {loses}.", why, fate.explanation.remedy_sentence)
    uses = [(fact.at, fact.when) for fact in fate.facts if fact.kind == "used" and fact.at]
    when = [said for at, said in uses if period is None or period.start <= at <= period.end]
    used = f"a use is recorded {when[-1]}" if when else "these files cannot show whether it was retrieved"
    remedy = "Look in the agent's retrieval log for whether it reached the prompt."
    return Reply(f"{span}; {used}.", why, remedy)


def _simulation(fate: Fate, policy: Policy) -> str:
    if (found := fate.simulated) is None or found.status not in LIVE_STATUSES:
        return ""
    when = f", as of {day(fate.simulated_on)}" if fate.simulated_on else ""
    when = ", in the last export that has it" if fate.memory["vanished"] else when
    return f"Policy {policy.name} at {cap_label(policy.cap, policy.unit)}{when}. {found.sentence}"


def _related(case: Case, memory: Row) -> tuple[tuple[str, str], ...]:
    ledger = entries(case, memory["scope"], memory["id"])
    successors = [memory["superseded_by"], *(each["value"] for each in ledger if each["kind"] == "supersede")]
    links = [("Superseded by", id) for id in successors if id]
    links += [("Derives from", id) for id in memory["derived_from"] or []]
    known = case.memories.filter(pl.col("id").is_in([id for _, id in links]), scope=memory["scope"])
    texts = dict(known.select("id", "content").iter_rows())
    return tuple(
        (link, quote(texts[id], 120) if id in texts else f"{quote(id)} (not among this user's memories)")
        for link, id in dict.fromkeys(links)
    )
