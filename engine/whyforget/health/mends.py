"""What would put a finding right, as events: a what-if first, and a ledger entry once a person says so."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from whyforget.caps.exam_edits import scopes_of
from whyforget.caps.grading import Grading
from whyforget.caps.sweep import sweep
from whyforget.health.findings import Finding
from whyforget.model.exam import Exam, Question, Reference
from whyforget.model.record import Event, Identity
from whyforget.model.store import Store
from whyforget.model.text import Unit, amount, cap_label, count, join_and
from whyforget.policy.plan import Plan, moves

_SUPERSEDING = {
    "conflict": "Supersede the older",
    "duplicate": "Keep one copy",
    "near-duplicate": "Keep the fuller one",
}
_PINNING = ("safety", "important", "fading-rule")
SHORT_LIVED = "status"


@dataclass(frozen=True)
class Mend:
    label: str
    events: tuple[Event, ...]
    keeps_the_fact: bool = False
    """What it supersedes lives on in the successor, which can then answer the same questions."""


def mend_of(finding: Finding, plan: Plan) -> Mend | None:
    """None where the mend is no event: an erasure, or a change to the source or the policy."""
    if not finding.rows:
        return None
    memories = list(zip(plan.ranking.store.records["scope"][list(finding.rows)], finding.ids, strict=True))
    if finding.kind in _SUPERSEDING:
        events = (Event(scope, id, "supersede", value=finding.ids[0]) for scope, id in memories[1:])
        return Mend(_SUPERSEDING[finding.kind], tuple(events), keeps_the_fact=finding.kind != "conflict")
    if finding.kind in _PINNING and not plan.ranking.cuts_a_file:
        label = {1: "Pin it", 2: "Pin both"}.get(len(memories), f"Pin all {len(memories):,}")
        return Mend(label, tuple(Event(*memory, "pin") for memory in memories))
    if finding.kind == "stale-date" and "half-lives" in plan.ranking.scorer.traits:
        return Mend("Retype it", tuple(Event(*memory, "retype", value=SHORT_LIVED) for memory in memories))
    return None


def sure_mends(findings: Iterable[Finding], plan: Plan) -> list[Mend]:
    """The mends of the sure findings, less any event that names a memory which an earlier one superseded."""
    gone: set[Identity] = set()
    fitting = []
    for mend in filter(None, (mend_of(finding, plan) for finding in findings if finding.sure)):
        events = [
            each for each in mend.events if not gone & {(each.scope, each.id), (each.scope, each.value)}
        ]
        gone |= {(each.scope, each.id) for each in events if each.kind == "supersede"}
        fitting += [Mend(mend.label, tuple(events), mend.keeps_the_fact)] if events else []
    return fitting


def exam_after(exam: Exam, mends: Sequence[Mend], store: Store, scope: str | None) -> Exam:
    """A question that names a copy also names the one that stays, so an undo breaks nothing either."""
    keepers = {
        (each.scope, each.id): each.value for mend in mends if mend.keeps_the_fact for each in mend.events
    }

    def widened(group: Sequence[Reference], whose: str | None) -> tuple[Reference, ...]:
        options = list(group)
        for option in options:  # it grows, since a keeper may itself give way
            keeper = keepers.get((whose or "", option.strip())) if isinstance(option, str) else None
            options += [keeper] if keeper and keeper not in options else []
        return tuple(options)

    def question(each: Question, whose: str | None) -> Question:
        needs = tuple(widened(group, whose) for group in each.needs)
        # A forbidden fact is still said by the copy that stays, unless the question tells the two apart.
        needed = [option for group in needs for option in group]
        forbids = tuple(
            one for one in widened(each.forbids, whose) if one in each.forbids or one not in needed
        )
        if (needs, forbids) == (each.needs, each.forbids):
            return each
        # Another user may have the new ids too, so the question now says whose it is.
        return each.model_copy(update={"needs": needs, "forbids": forbids, "scope": whose or each.scope})

    questions = tuple(map(question, exam.questions, scopes_of(exam, store, scope)))
    return (
        exam if questions == exam.questions else Exam(questions=questions, rules=exam.rules, name=exam.name)
    )


def room_taken(size: int, unit: Unit) -> str:
    """Such as "2 slots" or "80 bytes"."""
    return count(size, "slot") if unit == "memories" else amount(size, unit)


def effect_sentence(
    subject: str, before: Plan, after: Plan, graded: tuple[Grading, Grading] | None, target: float
) -> str:
    """What some mends, the `subject`, do to the room taken and to the minimum cap. It quotes nothing."""
    unit = before.ranking.policy.unit
    was, now = (int(plan.memories.drop_nulls("filled")["size"].sum()) for plan in (before, after))
    room = (
        f"frees {room_taken(was - now, unit)}" if was >= now else f"takes {room_taken(now - was, unit)} more"
    )
    back = moves(before, after).came_in.height
    returns = [f"brings back {count(back, 'memory')} at {cap_label(before.cap, unit)}"] if back else []
    said = f"{subject} {join_and([room, *returns])}."
    if graded is None:
        return said
    old, new = (sweep(grading, target=target).minimum_cap for grading in graded)
    if new is None:
        return f"{said} No cap {'passes the exam either way' if old is None else 'would then pass the exam'}."
    if old is None:
        return f"{said} {cap_label(new, unit).capitalize()} would then pass the exam, which none does now."
    change = "stays at" if old == new else f"{'falls' if new < old else 'rises'} from {old:,} to"
    return f"{said} The minimum cap {change} {amount(new, unit)}."
