"""From some words to the memory meant, and how sure that is. `why` and `ask` both come through here."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

import polars as pl

from whyforget.audit.inquiry import pruned
from whyforget.audit.inquiry.case import Case
from whyforget.audit.inquiry.complaint import Complaint
from whyforget.audit.inquiry.search import outright, pool_of, says_enough, search
from whyforget.audit.inquiry.simulation import Simulation
from whyforget.audit.inquiry.verdict import Verdict, erased, judge
from whyforget.model.record import Identity
from whyforget.policy.lookup import matching
from whyforget.policy.scorer import Row

if TYPE_CHECKING:  # it imports NumPy, which is slow to import
    from whyforget.audit.inquiry.meaning import Meaning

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
    if meant is None and pruned.remains(simulation.case, complaint):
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
