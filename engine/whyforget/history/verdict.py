"""The one rule for what became of a memory: the source's record, else the ledger's, else a simulation."""

import math
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING, Literal

import polars as pl

from whyforget.history import evidence
from whyforget.history.case import Case, Simulation
from whyforget.history.complaint import Complaint, Period
from whyforget.history.evidence import LOSSES, Fact, ended_by, facts_about
from whyforget.history.search import outright, pool_of, says_enough, search
from whyforget.model.record import MARKS, Identity
from whyforget.model.text import cap_label, quote
from whyforget.model.times import day
from whyforget.policy.explain import Explanation
from whyforget.policy.plan import LIVE_STATUSES
from whyforget.policy.ranking import matching
from whyforget.policy.scorer import Row

if TYPE_CHECKING:
    from whyforget.history.meaning import Meaning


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
    entries = evidence.entries(case, memory["scope"], memory["id"])
    entries = [entry for entry in entries if window is None or entry["when"] <= window.end]
    decision = next(reversed(evidence.decisions(entries)), None)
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
        mark=evidence.mark_of(entries),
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
        f"Since that decision: {entry['kind']}. {evidence.signature(entry)}"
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
    explanation = evidence.as_recorded(tried, decision)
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
    notes = (evidence.signature(loss.entry),) if loss.entry else ()
    return replace(found, explanation=explanation, record=record, notes=notes)


MOST_JUDGED = 20
Match = Literal["sure", "weak", "none"]


@dataclass(frozen=True)
class Found:
    complaint: Complaint
    candidates: list[Row]
    """Best first."""
    verdict: Verdict | None = None
    """Only a sure match has one."""
    equally_good: int = 0
    """How many candidates have all the words, where that is why the match is weak."""
    by_meaning: bool = False
    """Meaning was searched as well as words."""

    @property
    def match(self) -> Match:
        return "sure" if self.verdict else "weak" if self.candidates else "none"

    @property
    def found_by(self) -> str | None:
        """Which search found the first candidate."""
        return search_of(self.candidates[0]) if self.candidates else None


def search_of(candidate: Row) -> Literal["words", "meaning"]:
    return "meaning" if candidate.get("found") == 0 else "words"


def as_typed(simulation: Simulation, complaint: Complaint) -> Found | None:
    """The memories with that very id, text or words. Of one user's, a live one wins over retired ones."""
    typed = Complaint(complaint.scope, complaint.text, None, complaint.text)
    if found := _erased(simulation.case, typed):
        return found
    rows = outright(matching(pool_of(simulation.case, typed.scope), typed.text))
    rows = rows.filter(~pl.col("unowned") | (typed.scope in (None, "")))
    if rows.is_empty():
        return None
    meant = rows
    if rows.height > 1 and rows["scope"].n_unique() == 1 and (plan := simulation.plan(rows["scope"][0])):
        meant = rows.join(plan.ranking.live("id"), on="id", how="semi")
    verdict = judge(simulation, typed, meant.row(0, named=True)) if meant.height == 1 else None
    return Found(typed, rows.head(MOST_JUDGED).to_dicts(), verdict, rows.height)


def inquire(
    simulation: Simulation,
    complaint: Complaint,
    meant: Identity | None = None,
    meaning: "Meaning | None" = None,
) -> Found:
    """What the words settle stands. `meaning` adds candidates, and ranks them where the words say little."""
    if meant is None and (found := _erased(simulation.case, complaint)):
        return found
    if meant is None and evidence.remains(simulation.case, complaint):
        return Found(complaint, [])
    rows = search(simulation.case, complaint)
    found = _by_words(simulation, complaint, rows, meant)
    if meaning is None:
        return found
    rows = meaning.blend(complaint, rows)
    settled = found.candidates[: 1 if found.verdict else found.equally_good]
    known = set(map(_identity, settled))
    rest = [row for row in rows.head(MOST_JUDGED).to_dicts() if _identity(row) not in known]
    found = replace(found, candidates=[*settled, *rest], by_meaning=True)
    memory = next((row for row in rest if _identity(row) == meant), None)
    if memory is None and rest and not settled and meaning.stands_out(rows):
        memory = rest[0]
    if memory is None:
        return found
    asked = complaint.about(memory["matched"])
    if (
        search_of(memory) == "meaning"
    ):  # an overwrite is judged by words, and the complaint's are in no wording
        kept = (memory["content"] or "").split()
        dropped = " ".join(word for word in memory["matched"].split() if word not in kept)
        asked = replace(asked, words=dropped or memory["matched"])
    others = [row for row in found.candidates if row is not memory]
    return Found(asked, [memory, *others], judge(simulation, asked, memory), by_meaning=True)


def _identity(memory: Row) -> Identity:
    return memory["scope"], memory["id"]


def _by_words(
    simulation: Simulation, complaint: Complaint, rows: pl.DataFrame, meant: Identity | None
) -> Found:
    """Of memories that match equally, a lost one is meant. `meant` settles it."""
    if rows.is_empty():
        return Found(complaint, [])
    candidates, best = rows.head(MOST_JUDGED).to_dicts(), rows.row(0, named=True)

    def about(memory: Row) -> Found:
        asked = complaint.about(memory["matched"])
        others = [row for row in candidates if row is not memory]
        return Found(asked, [memory, *others], judge(simulation, asked, memory))

    if chosen := [row for row in candidates if _identity(row) == meant]:
        return about(chosen[0])
    tied = rows.filter(found=best["found"], unowned=best["unowned"])
    if tied.height > MOST_JUDGED or not says_enough(best):
        return Found(complaint, candidates, equally_good=tied.height * says_enough(best))
    answers = [about(row) for row in candidates[: tied.height]]
    answers.sort(key=_likelihood, reverse=True)
    rivals = [each for each in answers if _likelihood(each) == _likelihood(answers[0])]
    ordered = [each.candidates[0] for each in answers] + candidates[tied.height :]
    if len(rivals) > 1 or tied["scope"].n_unique() > 1:  # whose complaint it is is never guessed
        return Found(complaint, ordered, equally_good=tied.height)
    return replace(answers[0], candidates=ordered)


def _likelihood(found: Found) -> tuple[bool, bool, bool, float]:
    """Lost, and not merely for a newer fact; stored by the dates asked about; then the closest wording."""
    assert found.verdict is not None
    status = found.verdict.explanation.status
    lost = found.verdict.is_lost and status != "superseded"
    return lost, status != "future", status != "superseded", found.verdict.memory["fit"]


def _erased(case: Case, complaint: Complaint) -> Found | None:
    """An erased memory can be named only by its id."""
    if case.ledger is None:
        return None
    erasures = case.ledger(scope=complaint.scope, kinds=("erase",))
    for id in dict.fromkeys([complaint.text, complaint.words]):
        entries = erasures.filter(id=id)
        if entries.height and id not in pool_of(case, complaint.scope)["id"]:
            verdict = erased(entries.row(-1, named=True))
            return Found(complaint, [verdict.memory], verdict)
    return None
