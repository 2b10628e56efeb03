"""What is known to have happened to one memory, in order. Nothing here is simulated."""

from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise
from typing import Literal

import polars as pl

from whyforget.analysis.exports import DELETED
from whyforget.audit.inquiry import recorded
from whyforget.audit.inquiry.case import Case
from whyforget.audit.inquiry.matching import fit
from whyforget.model.passes import HOLD_REASONS
from whyforget.model.text import quote
from whyforget.model.times import day
from whyforget.policy.plan import LIVE_STATUSES
from whyforget.policy.scorer import Row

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
    for entry in recorded.entries(case, memory["scope"], memory["id"]):
        kind, detail = entry["kind"], ""
        if kind in LIVE_STATUSES:
            detail = recorded.grounds(entry)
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
            f"{fact.detail} {recorded.signature(fact.entry, reasons=reasons) if fact.entry else ''}".strip(),
        )
        for fact in facts
    ]
    return pl.DataFrame(
        rows, schema=dict.fromkeys(["When", "What", "Recorded by", "Detail"], pl.String), orient="row"
    )
