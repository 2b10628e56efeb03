"""What is known to have happened to one memory, in order. Nothing here is simulated."""

import json
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import pairwise
from typing import Literal

import polars as pl

from whyforget.history.case import Case
from whyforget.history.complaint import Complaint
from whyforget.history.exports import DELETED
from whyforget.history.search import fit, pool_of
from whyforget.model.enforcement import HOLD_REASONS
from whyforget.model.previews import Pruned
from whyforget.model.record import MARKS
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


LOSSES = ("deleted", "superseded", "expired", "overwritten", "vanished", "evicted", "faded", "erased")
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
    def when(self) -> str:
        if self.recorded_by is not None or self.after is None or self.at is None:
            unknown = "between two exports" if self.recorded_by is None else "on an unknown date"
            return f"on {day(self.at)}" if self.at and self.recorded_by else unknown
        if self.after.date() == self.at.date():
            return f"between the two exports, on or after {day(self.at)}{' (estimated)' * self.estimated}"
        return f"between {day(self.after)} and {day(self.at)}{' (estimated)' * self.estimated}"


def facts_about(case: Case, memory: Row, words: str) -> list[Fact]:
    """`memory` is a row of `case.memories`. A rewording that dropped some of `words` is `overwritten`."""
    facts = [
        *_from_source(case, memory),
        *_rewordings(case, memory, words),
        *_absences(case, memory),
        *_from_ledger(case, memory),
    ]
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
    versions = case.versions.filter(scope=memory["scope"], id=memory["id"])
    each = versions.select(
        DELETED.alias("deleted"), export=pl.int_ranges("first_export", pl.col("export") + 1)
    )
    each = each.explode("export")
    listed, seen, facts = set(each["export"]), set(each.filter(~pl.col("deleted"))["export"]), []
    for number, (older, later) in enumerate(pairwise(case.exports)):
        if number in seen and number + 1 not in listed:
            detail = "It is in one export and not in the next, and no deletion is recorded."
            if not (memory["deleted"] and number == max(seen)):
                facts.append(
                    Fact("vanished", later.taken_at, detail, None, older.taken_at, None, later.estimated)
                )
        elif facts and number not in seen and number + 1 in seen:
            facts.append(
                Fact("reappeared", later.taken_at, "An export lists it again.", None, older.taken_at)
            )
    return facts


def _rewordings(case: Case, memory: Row, words: str) -> list[Fact]:
    earlier = case.wordings.filter(scope=memory["scope"], id=memory["id"]).to_dicts()
    if not earlier:
        return []
    texts = [*(wording["content"] for wording in earlier), memory["content"]]
    found = fit(pl.Series(texts), words)["found"].to_list()
    return [
        Fact(
            "overwritten" if found[number] == max(found) > found[number + 1] else "reworded",
            wording["replaced_at"],
            " became ".join(quote(text, 160) for text in texts[number : number + 2]) + ".",
            "source" if wording["recorded"] else None,
            wording["last_seen"],
            estimated=any(each.estimated and each.taken_at == wording["replaced_at"] for each in case.exports)
            and not wording["recorded"],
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
            detail = _MARKED[kind] + " It was found so then, and may have been so earlier." * bool(
                entry["found"]
            )
        elif kind in _ACTS:
            kind, detail = _ACTS[kind], f"Now {entry['value']}." if kind == "retype" else ""
        else:
            continue
        facts.append(Fact(kind, entry["when"], detail, "whyforget", entry=entry))
    return facts


def ended_by(loss: Fact, facts: list[Fact]) -> Fact | None:
    """The later fact that undid a loss: another decision, or a rewording that put the words back."""
    later = facts[facts.index(loss) + 1 :]
    if loss.kind in ("evicted", "faded"):
        return next((fact for fact in later if fact.kind in LIVE_STATUSES), None)
    if loss.kind == "vanished":
        return next((fact for fact in later if fact.kind == "reappeared"), None)
    if loss.kind == "overwritten":
        return next((fact for fact in later if fact.restores), None)
    return None


def facts_table(facts: list[Fact], *, reasons: bool) -> pl.DataFrame:
    rows = [
        (
            fact.when.removeprefix("on "),
            fact.kind,
            fact.recorded_by or "nobody",
            f"{fact.detail} {signature(fact.entry, reasons=reasons) if fact.entry else ''}".strip(),
        )
        for fact in facts
    ]
    return pl.DataFrame(
        rows, schema=dict.fromkeys(["When", "What", "Recorded by", "Detail"], pl.String), orient="row"
    )


def last_pruning(case: Case) -> Pruned | None:
    if case.ledger is None or (entries := case.ledger(scope=None, kinds=("prune",))).is_empty():
        return None
    return Pruned(*entries.select("seq", "at", "actor").row(-1))


def caution(case: Case) -> str:
    """Empty if nothing was pruned."""
    act = last_pruning(case)
    return f"Earlier snapshots were {act}, and what only they held is unknown." if act else ""


def remains(case: Case, complaint: Complaint) -> str:
    """What the ledger has on the id that was typed, if only pruned snapshots held it. Otherwise empty."""
    if case.ledger is None or not (act := last_pruning(case)):
        return ""
    entries = case.ledger(scope=complaint.scope, id=complaint.text)
    if entries.is_empty() or complaint.text in pool_of(case, complaint.scope)["id"]:
        return ""
    said = f"No snapshot that stands holds {quote(complaint.text)}: earlier ones were {act}."
    decided = decisions(entries.filter(~pl.col("undone")).to_dicts())
    if decided and entries["scope"].n_unique() == 1:  # whose memory is meant is never guessed
        last = decided[-1]
        when = day(last["effective_at"] or last["at"])
        said += f" The last decision on it, entry {last['seq']:,}, was {last['kind']} as of {when}."
    return said
