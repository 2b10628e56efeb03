"""What became of one memory: the source's record, else the ledger's, else a simulation."""

import json
import math
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import zip_longest
from typing import Literal

import polars as pl

from whyforget.history.case import Audit, Case
from whyforget.history.complaint import Complaint, Period, word_match
from whyforget.model.enforcement import HOLD_REASONS
from whyforget.model.record import MARKS, TIME
from whyforget.model.text import cap_label, quote
from whyforget.model.times import day
from whyforget.policy.explain import Explanation, Term
from whyforget.policy.plan import LIVE_STATUSES, cut
from whyforget.policy.ranking import rank
from whyforget.policy.registry import SCORERS
from whyforget.policy.scorer import Row

WHEN = pl.coalesce("effective_at", "at")


def entries(case: Case, scope: str, id: str) -> list[Row]:
    """A memory's ledger entries that were not undone, oldest first, each with `when` it took effect."""
    found = case.entries(user=scope, id=id).filter(~pl.col("undone"))
    # A decision that was dated ahead by mistake ends with the next one.
    is_decision = pl.col("kind").is_in([*LIVE_STATUSES, "retired"])
    when = pl.when(is_decision).then(WHEN.cum_min(reverse=True).over(is_decision)).otherwise(WHEN)
    return found.with_columns(when=when).to_dicts()


def decisions(ledger: list[Row]) -> list[Row]:
    return [entry for entry in ledger if entry["kind"] in (*LIVE_STATUSES, "retired")]


def signature(entry: Row, *, reasons: bool = True) -> str:
    given = entry["reason"] if reasons else ""
    reason = f" Reason given: {quote(given, len(given))}." if given else ""
    return f"Ledger entry {entry['seq']:,}, by {quote(entry['actor'])} on {day(entry['at'])}.{reason}"


def grounds(decision: Row) -> str:
    """The reason for a ledger's decision, in the figures recorded at the time."""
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


def _as_recorded(simulated: Explanation, decision: Row) -> Explanation:
    """The decision's own figures. Only the remedies are still worked out."""
    status, lost = decision["kind"], decision["strength"] - decision["salience"]
    terms = [term for term in json.loads(decision["terms"] or "[]") if term["signal"] != "decay"]
    faded_tier = simulated.tier if simulated.status == "faded" else None
    as_of = f" as of {day(decision['effective_at'])}" if decision["effective_at"] else ""
    return replace(
        simulated,
        status=status,
        tier={"kept": "long_term", "evicted": "working"}.get(status, faded_tier),
        cause="recorded",
        recorded_by="whyforget",
        rank=decision["rank"],
        salience=decision["salience"],
        strength=decision["strength"],
        terms=tuple(Term(term["signal"], term["value"], term["label"], "recorded") for term in terms),
        decay=Term("decay", lost, "age", "recorded") if lost else None,
        line=None,
        tie_break=None,
        fade_sentence=None,
        sentence=f"{status.capitalize()}{as_of}. {grounds(decision)} {signature(decision)}",
        remedies=() if status == "kept" else simulated.remedies,
    )


def _mark_of(ledger: list[Row]) -> Row | None:
    """The last entry about its mark in the live store. A later decision ends a hold."""
    last = next((entry for entry in reversed(ledger) if entry["kind"] in MARKS), None)
    is_over = last and last["kind"] == "held" and any(each["seq"] > last["seq"] for each in decisions(ledger))
    return None if is_over else last


LOSSES = ("deleted", "superseded", "expired", "overwritten", "vanished", "evicted", "faded", "erased")


def befell(loss: str) -> str:
    """One of `LOSSES` as a verb: "vanished", "was deleted"."""
    return loss if loss in ("vanished", "faded", "expired") else f"was {loss}"


_ACTS = {"use": "used", "confirm": "confirmed", "pin": "pinned", "unpin": "unpinned", "retype": "retyped"}

_MARKED = {
    "hidden": "It was marked in the live store.",
    "restored": "Its mark was removed.",
    "unmarked": "Something other than whyforget had removed its mark.",
}


@dataclass(frozen=True)
class Fact:
    kind: str
    at: datetime | None
    detail: str
    recorded_by: Literal["source", "whyforget"] | None = "source"
    """None for what only shows as a difference between two exports."""
    after: datetime | None = None
    """Where the date is not known: it happened between this and `at`."""
    entry: Row | None = None
    estimated: bool = False
    """`at` is an export's estimated date, so it may have happened later."""
    restores: bool = False
    """A rewording whose new text has the words asked about."""

    @property
    def dates(self) -> str:
        """Such as "3 May 2026", or "between 2 May 2026 and 3 May 2026"."""
        if self.recorded_by is not None:
            return day(self.at) if self.at else "an unknown date"
        if self.after is None or self.at is None:
            return "between two exports"
        if self.after.date() == self.at.date():
            return f"between the two exports, on or after {day(self.at)}{' (estimated)' * self.estimated}"
        return f"between {day(self.after)} and {day(self.at)}{' (estimated)' * self.estimated}"

    @property
    def when(self) -> str:
        return f"on {self.dates}" if self.recorded_by else self.dates

    def signed(self, reasons: bool = True) -> str:
        """Who wrote it in the ledger, and when; empty for a fact from elsewhere."""
        return signature(self.entry, reasons=reasons) if self.entry else ""


def _facts_about(case: Case, memory: Row, words: str) -> list[Fact]:
    """`memory` is a row of `case.memories`. A rewording that dropped some of `words` is `overwritten`."""
    facts = _from_source(case, memory) + _rewordings(case, memory, words)
    facts += _absences(case, memory) + _from_ledger(case, memory)
    return sorted(facts, key=lambda fact: fact.at or datetime.max.replace(tzinfo=UTC))


def _by_successor(case: Case, scope: str, id: str | None) -> str:
    found = case.memories.filter(pl.col("id") == pl.lit(id, pl.String), scope=scope)
    return "" if found.is_empty() else f" by {quote(found['content'][0], 120)}"


def _from_source(case: Case, memory: Row) -> list[Fact]:
    scope, undated, facts = memory["scope"], memory["retired_as"], []
    if memory["created_at"]:
        facts.append(Fact("stored", memory["created_at"], "The source dates its creation."))
    reworded = case.wordings.filter(scope=scope, id=memory["id"])["replaced_at"]
    if memory["confirmed_at"] and memory["confirmed_at"] not in reworded.to_list():
        facts.append(Fact("confirmed", memory["confirmed_at"], "The source confirmed or updated it."))
    if memory["last_used_at"]:
        facts.append(Fact("used", memory["last_used_at"], "The last use that the source records."))
    if memory["deleted"]:
        facts.append(Fact("deleted", memory["deleted_at"], "The source records the deletion, but no reason."))
    at = memory["invalid_at"]
    if successor := memory["superseded_by"]:
        at = at or next(iter(case.memories.filter(scope=scope, id=successor)["created_at"]), None)
    if at or successor or undated == "superseded":
        by = _by_successor(case, scope, successor)
        facts.append(Fact("superseded", at, f"The source marks it as superseded{by}."))
    if memory["expires_at"] or undated == "expired":
        facts.append(Fact("expired", memory["expires_at"], "The source gave it an expiry."))
    return facts


def _absences(case: Case, memory: Row) -> list[Fact]:
    def between_exports(kind: str, detail: str, later: int) -> Fact:
        before, after = case.exports[later - 1 : later + 1]
        estimated = after.estimated and kind == "vanished"
        return Fact(kind, after.taken_at, detail, None, before.taken_at, estimated=estimated)

    listed = case.versions.filter(scope=memory["scope"], id=memory["id"], deleted=False).to_dicts()
    facts = []
    for version, following in zip_longest(listed, listed[1:]):
        # A deletion that the source records explains the last absence.
        if version["vanished"] and (following or not memory["deleted"]):
            detail = "It is in one export and not in the next, and no deletion is recorded."
            facts.append(between_exports("vanished", detail, version["export"] + 1))
        if facts and following and following["first_export"] > version["export"] + 1:
            detail = "An export lists it again."
            facts.append(between_exports("reappeared", detail, following["first_export"]))
    return facts


def _rewordings(case: Case, memory: Row, words: str) -> list[Fact]:
    earlier = case.wordings.filter(scope=memory["scope"], id=memory["id"]).to_dicts()
    if not earlier:
        return []
    texts = [*(wording["content"] for wording in earlier), memory["content"]]
    found = word_match(pl.Series(texts), words)["found"].to_list()
    estimates = {export.taken_at for export in case.exports if export.estimated}
    return [
        Fact(
            "overwritten" if found[number] == max(found) > found[number + 1] else "reworded",
            wording["replaced_at"],
            " became ".join(quote(text, 160) for text in texts[number : number + 2]) + ".",
            "source" if wording["recorded"] else None,
            wording["last_seen"],
            estimated=wording["replaced_at"] in estimates and not wording["recorded"],
            restores=found[number + 1] == max(found),
        )
        for number, wording in enumerate(earlier)
    ]


def _from_ledger(case: Case, memory: Row) -> list[Fact]:
    facts = []
    for entry in entries(case, memory["scope"], memory["id"]):
        kind, detail = entry["kind"], ""
        if kind in LIVE_STATUSES:
            detail = grounds(entry)
        elif kind == "supersede":
            by = _by_successor(case, memory["scope"], entry["value"])
            kind, detail = "superseded", f"It was marked as superseded{by}."
        elif kind == "held":
            detail = f"The pass kept it visible, because {HOLD_REASONS[entry['value']]}."
        elif kind in _MARKED:
            earlier = " It was found so then, and may have been so earlier." if entry["found"] else ""
            detail = _MARKED[kind] + earlier
        elif kind in _ACTS:
            kind, detail = _ACTS[kind], f"Now {entry['value']}." if kind == "retype" else ""
        else:
            continue
        facts.append(Fact(kind, entry["when"], detail, "whyforget", entry=entry))
    return facts


def ended_by(loss: Fact, facts: list[Fact]) -> Fact | None:
    """The later fact that undid a loss: another decision, or a rewording that put the words back."""
    later = facts[facts.index(loss) + 1 :]
    if loss.kind == "overwritten":
        return next((fact for fact in later if fact.restores), None)
    endings = {"evicted": LIVE_STATUSES, "faded": LIVE_STATUSES, "vanished": ("reappeared",)}
    return next((fact for fact in later if fact.kind in endings.get(loss.kind, ())), None)


_RECORD = ("seq", "at", "actor", "effective_at", "cap", "unit", "policy", "policy_version")
_NO_PLACE: Row = {"remedies": ()} | dict.fromkeys(("rank", "tier", "line", "tie_break", "fade_sentence"))


@dataclass(frozen=True)
class Fate:
    memory: Row
    explanation: Explanation
    """Its `status`, `cause` and `recorded_by` say what became of the memory."""
    facts: list[Fact]
    simulated: Explanation | None = None
    """What the policy in view does, or did just before a loss that no policy caused."""
    simulated_on: datetime | None = None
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

    @property
    def is_marked(self) -> bool:
        """By the ledger, it is hidden in the live store."""
        return self.mark is not None and self.mark["kind"] == "hidden"

    @property
    def is_enforced(self) -> bool:
        lost_here = self.explanation.status in ("evicted", "faded", "superseded")
        return lost_here and self.explanation.recorded_by == "whyforget" and self.is_marked


def fate_of(audit: Audit, complaint: Complaint, memory: Row) -> Fate:
    case, period, date = audit.case, complaint.period, audit.date(memory["scope"])
    window = period or (Period(date, date) if date and audit.chosen_date else None)
    ledger = entries(case, memory["scope"], memory["id"])
    ledger = [entry for entry in ledger if window is None or entry["when"] <= window.end]
    decision = next(reversed(decisions(ledger)), None)
    facts = _facts_about(case, memory, complaint.words)
    known = max(filter(None, [date, decision["effective_at"] if decision else None]), default=None)
    loss = _loss_in(window, facts, known)

    at = period.end if period and date and period.end < date else None
    simulated = audit.explain(memory, at)
    found = Fate(memory, simulated, facts, simulated, simulated_on=at or date, mark=_mark_of(ledger))
    if simulated.status == "future":
        return replace(found, explanation=replace(simulated, cause="recorded", recorded_by="source"))
    if loss is not None and loss.kind not in LIVE_STATUSES:
        return _retired(audit, replace(found, loss=loss), loss, decision)
    decision = loss.entry if loss else decision
    if decision is None or decision["kind"] == "retired":
        silent = ("The ledger holds no decision on this memory, so this is a simulation.",)
        return replace(found, notes=silent if case.ledger else ())

    notes = [
        f"Since that decision: {entry['kind']}. {signature(entry)}"
        for entry in ledger
        if entry["seq"] > decision["seq"] and entry["kind"] not in (*MARKS, "restore")
    ][-3:]
    if simulated.status != decision["kind"]:
        policy = audit.policy
        setting = f"policy {policy.name} at {cap_label(policy.cap, policy.unit)}"
        notes.append(f"Simulated by {setting}: {simulated.status}.")
    applied = audit.applied
    tried = audit.explain(memory, known if known != date else None, applied)
    then = (decision["policy"], decision["cap"], decision["unit"])
    if applied != audit.policy or then != (applied.name, applied.cap, applied.unit):
        under = f"the policy now saved, {applied.name} at {cap_label(applied.cap, applied.unit)}"
        tried = replace(tried, remedies_under=under)
    explanation = _as_recorded(tried, decision)
    return replace(found, explanation=explanation, loss=loss, record=_record(decision), notes=tuple(notes))


def erased(entry: Row) -> Fate:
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
    return Fate(memory, explanation, [loss], loss=loss, record=_record(entry))


def _record(entry: Row) -> Row:
    return {key: entry[key] for key in _RECORD}


def _loss_in(window: Period | None, facts: list[Fact], known: datetime | None) -> Fact | None:
    """The first loss in force at some time in the window; with no window, the first still in force."""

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


def _retired(audit: Audit, found: Fate, loss: Fact, decision: Row | None) -> Fate:
    """A loss that no cap or policy caused."""
    explanation, record = found.explanation, {}
    if loss.kind in ("vanished", "overwritten"):
        sentence = f"{loss.kind.capitalize()} {loss.when}. {loss.detail} The figures are simulated."
        explanation = replace(explanation, status=loss.kind, sentence=sentence, **_NO_PLACE)
        record = {"last_seen": loss.after, "missing_by": loss.at}
    elif loss.at and (loss.entry or explanation.status != loss.kind):
        explanation = audit.explain(found.memory, loss.at)
    if loss.entry:
        record = _record(loss.entry)
    elif decision and decision["kind"] == "retired" and loss.recorded_by:
        record = _record(decision)
    by = loss.recorded_by
    explanation = replace(explanation, cause="recorded" if by else "unknown", recorded_by=by)
    notes = (signature(loss.entry),) if loss.entry else ()
    return replace(found, explanation=explanation, record=record, notes=notes)


STEPS = 12
_COURSE = pl.Schema({"at": TIME, "strength": pl.Float64(), "tier": pl.String(), "status": pl.String()})


def course(audit: Audit, fate: Fate) -> pl.DataFrame:
    """Simulated strength, tier and status at even steps up to the date in view, while it is live."""
    memory, end = fate.memory, audit.date(fate.memory["scope"])
    dates = [fact.at for fact in fate.facts if fact.at and end and fact.at <= end]
    if fate.simulated is None or memory["unowned"] or end is None or not dates:
        return pl.DataFrame(schema=_COURSE)
    start, store = min(dates), audit.case.store_of(memory["scope"])
    moments = {start + (end - start) * step / STEPS for step in range(STEPS + 1)} | set(dates[-STEPS:])
    points = pl.concat(
        cut(rank(store, audit.policy, as_of=at))
        .memories.filter(id=memory["id"])
        .select(pl.col("as_of").alias("at"), "strength", "tier", "status")
        for at in sorted(moments)
    )
    return points.filter(pl.col("status").is_in(LIVE_STATUSES))
