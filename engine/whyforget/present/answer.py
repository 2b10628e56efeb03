"""Answers to a complaint, in words: since when, why, and what would bring the memory back."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import polars as pl

from whyforget.claims.verdicts import Judged
from whyforget.history.ask import Inquiry, search_of
from whyforget.history.case import Case
from whyforget.history.complaint import Complaint
from whyforget.history.dossier import STATES
from whyforget.history.fate import LOSSES, Fact, Fate, befell, course, ended_by, entries
from whyforget.model.enforcement import HOLD_REASONS
from whyforget.model.errors import InputError
from whyforget.model.notebook import Shown
from whyforget.model.policy import Policy
from whyforget.model.text import cap_label, count, join_and, quote
from whyforget.model.times import day
from whyforget.policy.explain import Explanation, say_remedies
from whyforget.policy.plan import LIVE_STATUSES
from whyforget.policy.scorer import Row
from whyforget.read.identity import another_person
from whyforget.read.systems.listing import CUT_SHORT
from whyforget.read.writing import write_file

MOST_CANDIDATES = 5
_UNEXPLAINED = "It is marked as hidden in the live store, and this workspace has no record of why."
_WAITING = "An earlier pass hid it. The cap now keeps it, but no sync has cleared its mark yet."


@dataclass(frozen=True, kw_only=True, repr=False)
class Why(Explanation):
    """An explanation, with what the ledger and the exports add to it."""

    record: dict[str, Any] = field(default_factory=dict)
    """Who decided, when, and under which cap and policy."""
    notes: tuple[str, ...] = ()
    cause_label: str = ""
    enforced: bool = False
    """The ledger's decision stands, and its mark was written to the live store."""
    enforced_at: datetime | None = None
    mark: str | None = None
    """The last that is known of its mark: `hidden`, `restored`, or `unmarked` by something else."""

    def _json(self) -> dict[str, Any]:
        own = {name: part for name, part in vars(self).items() if name not in ("record", "cause_label")}
        return own | self.record


@dataclass(frozen=True, eq=False, repr=False)
class Answer(Shown):
    """The answer to a complaint. Unless `match` is `sure` it has only `candidates`: no `id` or `status`."""

    inquiry: Inquiry
    head: str | None = None
    """Of the ledger."""
    search_notes: tuple[str, ...] = ()
    """Why meaning was not searched though asked for, or which model would suit the memories better."""

    _json_fields = ("match", "id", "status", "cause", "sentence", "found_by", "searched", "search_notes")

    @cached_property
    def reply(self) -> "Reply":
        said, fate = _reply(self.inquiry), self.inquiry.fate
        if fate is None or fate.loss or not self._is_hidden(fate):
            return said
        why, remedy = _UNEXPLAINED, "Name the workspace of the sync that hid it, or restore it."
        if fate.is_marked:
            why, remedy = _WAITING, "Run a sync, or restore it."
        return replace(said, headline="Hidden in the live store.", why=why, remedy=remedy)

    def _is_hidden(self, fate: Fate) -> bool:
        return (fate.memory["scope"], fate.memory["id"]) in self.inquiry.audit.hidden

    @cached_property
    def why(self) -> Why | None:
        if (fate := self.inquiry.fate) is None:
            return None
        mark, is_hidden = fate.mark, self._is_hidden(fate)
        unexplained = (_UNEXPLAINED,) if is_hidden and not fate.is_marked else ()
        return Why(
            **vars(fate.explanation),
            record=fate.record,
            notes=(*fate.notes, *self.reply.cautions, *unexplained),
            cause_label=_cause_label(fate),
            enforced=fate.is_enforced,
            enforced_at=mark["at"] if mark and fate.is_enforced else None,
            mark=mark["kind"] if mark else "hidden" if is_hidden else None,
        )

    def strictly(self, store: str) -> Why:
        """The sure match. Anything less is bad input, and the error says how to name the memory."""
        found, words = self.inquiry, self.inquiry.complaint.text
        if self.why:
            return self.why
        if found.remains:
            raise InputError(store, found.remains, "See `log` for the rest")
        if not found.candidates:
            mend = f"{found.audit.case.pruning_caution} Try fewer words, or see `plan` for ids"
            raise InputError(store, f"no memory has the id or the words {words!r}", mend.strip())
        several = len({row["scope"] for row in found.candidates}) > 1
        listed = "; ".join(
            f"{row['id']}{(' of user ' + row['scope']) * several} {quote(row['matched'], 50)}"
            for row in found.candidates[:8]
        )
        fits = f"fits {count(found.equally_good, 'memory')}" if found.equally_good else "fits only in part"
        mend = "Give one of these ids" + (", with `scope`" if several else "")
        raise InputError(store, f"{words!r} {fits}: {listed}", mend)

    @property
    def verdict(self) -> str | None:
        """Whether the user's later memories still say one that vanished or was deleted."""
        return self.inquiry.judged.verdict if self.inquiry.judged else None

    @property
    def match(self) -> str:
        return "sure" if self.inquiry.fate else "weak" if self.inquiry.candidates else "none"

    @property
    def found_by(self) -> str | None:
        """`words` or `meaning`: the search that found the first candidate."""
        return search_of(self.inquiry.candidates[0]) if self.inquiry.candidates else None

    @property
    def searched(self) -> tuple[str, ...]:
        return ("words", "meaning") if self.inquiry.by_meaning else ("words",)

    @property
    def search_sentence(self) -> str:
        if not self.inquiry.by_meaning:
            return "Only words were searched."
        return "Words and meaning were searched" + (f"; found by {self.found_by}." if self.found_by else ".")

    @property
    def id(self) -> str | None:
        return self.why.id if self.why else None

    @property
    def status(self) -> str | None:
        return self.why.status if self.why else None

    @property
    def cause(self) -> str:
        return self.why.cause if self.why else "unknown"

    @property
    def sentence(self) -> str:
        return self.reply.headline

    @property
    def candidates(self) -> list[dict[str, Any]]:
        """Best first, each with `scope`, `id` and the `content` that matched; if hybrid, `found_by` too."""
        best = self.inquiry.candidates[:MOST_CANDIDATES]
        return [
            {"scope": row["scope"], "id": row["id"], "content": row["matched"]}
            | ({"found_by": search_of(row)} if self.inquiry.by_meaning else {})
            for row in best
        ]

    @property
    def is_unowned(self) -> bool:
        """The memory names no user, so it may be somebody else's."""
        return bool(self.inquiry.fate and self.inquiry.fate.memory["unowned"])

    @cached_property
    def course(self) -> pl.DataFrame:
        return course(self.inquiry.audit, self.inquiry.fate) if self.inquiry.fate else pl.DataFrame()

    def events(self, *, reasons: bool = True) -> pl.DataFrame:
        """What is known to have happened to the memory, oldest first."""
        rows = [
            (
                fact.dates,
                fact.kind,
                fact.recorded_by or "nobody",
                f"{fact.detail} {fact.signed(reasons=reasons)}".strip(),
            )
            for fact in (self.inquiry.fate.facts if self.inquiry.fate else [])
        ]
        return pl.DataFrame(
            rows, dict.fromkeys(["When", "What", "Recorded by", "Detail"], pl.String), orient="row"
        )

    def dossier(
        self, path: str | Path | None = None, *, reasons: bool = False, unowned_text: bool = False
    ) -> bytes:
        """One HTML page to hand to the user who asked, written to `path` if given.

        The ledger's `reasons` may quote other people, and so may the text of a memory that names no user.
        """
        from whyforget.present.report.dossier import dossier  # Plotly is slow to import

        page, case = dossier(self, reasons, unowned_text), self.inquiry.audit.case
        if path is not None:
            write_file(path, page, [] if case.ledger else [export.store.name for export in case.exports])
        return page

    def _json(self) -> dict[str, Any]:
        why, reply = self.why, self.reply
        judged = self.inquiry.judged
        return super()._json() | {
            "verdict": self.verdict,
            "evidence": judged and judged.evidence,
            "scope": why and why.scope,
            "recorded_by": why and why.recorded_by,
            "enforced": bool(why and why.enforced),
            "enforced_at": why and why.enforced_at,
            "cautions": reply.cautions,
            "why": reply.why,
            "remedy": reply.remedy,
            "candidates": self.candidates,
        }

    def _headline(self) -> str:
        return self.sentence

    def _table(self) -> pl.DataFrame:
        return self.events() if self.why else pl.DataFrame(self.candidates)


@dataclass(frozen=True, eq=False, repr=False)
class Dossier(Shown):
    """All that is held of one user, and no other user's text."""

    user: str
    memories: pl.DataFrame
    """Each with its `state`: `held`, `hidden`, `lost` or `erased`."""
    questions: pl.DataFrame
    basis: str
    head: str | None

    @property
    def counts(self) -> dict[str, int]:
        return {state: self.memories.filter(state=state).height for state in STATES}

    @property
    def sentence(self) -> str:
        counts = join_and([f"{number:,} {state}" for state, number in self.counts.items() if number])
        whose = f"User {self.user}" if self.user else "This user"
        return f"{whose} has {count(self.memories.height, 'memory')}: {counts}."

    def html(self) -> bytes:
        """One page to hand to that user."""
        from whyforget.present.report.dossier import user_dossier  # Plotly is slow to import

        return user_dossier(self)

    def _json(self) -> dict[str, Any]:
        return {
            "scope": self.user,
            "sentence": self.sentence,
            **self.counts,
            "memories": self._table().to_dicts(),
        }

    def _headline(self) -> str:
        return self.sentence

    def _table(self) -> pl.DataFrame:
        return self.memories.select("state", "id", "content", "status", "cause")


@dataclass(frozen=True)
class Reply:
    headline: str
    why: str
    remedy: str = ""
    cautions: tuple[str, ...] = ()
    simulation: str = ""
    related: tuple[tuple[str, str], ...] = ()
    """Such as ("Derives from", its source's text)."""


def _reply(found: Inquiry) -> Reply:
    """Evidence leads, and a simulation follows."""
    case, policy, fate, complaint = found.audit.case, found.audit.policy, found.fate, found.complaint
    if found.remains:
        return Reply(
            "Its text is no longer held.", f"{found.remains}.", "The ledger's log lists every entry about it."
        )
    if fate is None:
        said = _unsure(found) if found.candidates else _not_found(case, found)
        return replace(said, why=f"{said.why} {case.pruning_caution}".strip())
    memory, loss = fate.memory, fate.loss
    if loss and loss.kind == "erased":
        return Reply(
            fate.explanation.sentence, "Its text was destroyed on request, and nothing can bring it back."
        )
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


def _cause_label(fate: Fate) -> str:
    found, mark = fate.explanation, fate.mark
    if found.recorded_by != "whyforget":
        act = "keep" if found.status == "kept" else "do"
        return {
            "recorded": "Cause: recorded by the source.",
            "simulated": f"Cause: simulated. This policy would {act} it.",
            "unknown": "Cause: unknown. Nothing in these files says why.",
        }[found.cause]
    if found.status == "erased":
        return "Cause: recorded by whyforget."
    if mark is None:
        return "Cause: recorded by whyforget, and not known to have been enforced."
    clause = {
        "hidden": f"hidden in the live store {_marked_when(mark)}",
        "restored": f"restored in the live store {_marked_when(mark)}",
        "held": f"held visible since {day(mark['at'])}, because {HOLD_REASONS.get(mark['value'])}",
        "unmarked": f"something other than whyforget had removed its mark {_marked_when(mark)}",
    }[mark["kind"]]
    if fate.is_enforced:
        return f"Cause: recorded by whyforget, and enforced: {clause}."
    if mark["kind"] == "held":
        return f"Cause: recorded by whyforget, and not enforced: {clause}."
    if found.status != "kept":
        return f"Cause: recorded by whyforget, and no longer enforced: {clause}."
    return (
        f"Cause: recorded by whyforget; {clause}." + " It stays hidden until the next sync." * fate.is_marked
    )


def _marked_when(mark: Row) -> str:
    """A mark that a later run only found has no exact date."""
    return f"{'by' if mark['found'] else 'on'} {day(mark['at'])}"


def _not_found(case: Case, found: Inquiry) -> Reply:
    complaint = found.complaint
    whose = "" if complaint.scope is None else " of this user"
    why = f"No memory{whose} has {quote(complaint.words)} or a near match, in any status or wording."
    tried = (
        "Nothing is close in meaning either"
        if found.by_meaning
        else "Only words were searched, so try others"
    )
    remedy = f"{tried}. It may also have come and gone between exports"
    erased = case.ledger(user=complaint.scope, kinds=("erase",)).drop_nulls("id") if case.ledger else ()
    if len(erased):
        why += (
            f" {count(len(erased), 'memory was', 'memories were')} erased, and only an id finds such a one."
        )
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
    elif loss.kind == "vanished" and _skipped_some(case, loss):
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
        remedy = (
            f"{f'Then it {befell(undone.kind)}' if undone.kind in LOSSES else 'It came back'} {undone.when}."
        )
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
        cautions += _export_doubts(case, fate.memory["scope"], loss)
    return Reply(f"{headline}.", loss.detail, remedy, tuple(cautions))


def _skipped_some(case: Case, loss: Fact) -> bool:
    later = next(export for export in reversed(case.exports) if export.taken_at == loss.at)
    return any(notice.kind == "skipped-row" for notice in later.store.notices)


def _export_doubts(case: Case, scope: str, loss: Fact) -> list[str]:
    """About a memory that an export lacks."""
    older, later = next(
        pair for pair in reversed(list(pairwise(case.exports))) if pair[1].taken_at == loss.at
    )
    doubts = [notice.message] if (notice := another_person(older.store, later.store)) else []
    if later.present.is_empty():
        doubts.append("The later export holds no memory at all: the store was emptied, or the export failed.")
    elif scope not in later.present["scope"]:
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
    uses = [fact for fact in fate.facts if fact.kind == "used" and fact.at]
    uses = [use for use in uses if period is None or (use.at and period.start <= use.at <= period.end)]
    used = (
        f"a use is recorded {uses[-1].when}" if uses else "these files cannot show whether it was retrieved"
    )
    return Reply(
        f"{span}; {used}.", why, "Look in the agent's retrieval log for whether it reached the prompt."
    )


def _simulation(fate: Fate, policy: Policy) -> str:
    if (found := fate.simulated) is None or found.status not in LIVE_STATUSES:
        return ""
    when = f", as of {day(fate.simulated_on)}" if fate.simulated_on else ""
    when = ", in the last export that has it" if fate.memory["vanished"] else when
    return f"Policy {policy.name} at {cap_label(policy.cap, policy.unit)}{when}. {found.sentence}"


def _related(case: Case, memory: Row) -> tuple[tuple[str, str], ...]:
    ledger = entries(case, memory["scope"], memory["id"])
    successors = [
        memory["superseded_by"],
        *(each["value"] for each in ledger if each["kind"] == "supersede"),
    ]
    links = [("Superseded by", id) for id in successors if id]
    links += [("Derives from", id) for id in memory["derived_from"] or []]
    known = case.memories.filter(pl.col("id").is_in([id for _, id in links]), scope=memory["scope"])
    texts = dict(known.select("id", "content").iter_rows())
    return tuple(
        (link, quote(texts[id], 120) if id in texts else f"{quote(id)} (not among this user's memories)")
        for link, id in dict.fromkeys(links)
    )
