"""`why` for a workspace store: the ledger first, and a simulation only where it is silent."""

from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

import polars as pl

from whyforget.analysis.exports import snapshot_export
from whyforget.audit.inquiry import recorded
from whyforget.audit.inquiry.answer import inquire
from whyforget.audit.inquiry.case import Case
from whyforget.audit.inquiry.question import Complaint
from whyforget.audit.workspace import Workspace
from whyforget.formats.inference import infer_signals
from whyforget.model.text import cap_label
from whyforget.policy.explain import Explanation, explain
from whyforget.policy.lookup import find_memory, matching
from whyforget.policy.plan import LIVE_STATUSES, Plan, cut
from whyforget.policy.ranking import rank
from whyforget.policy.registry import SCORERS
from whyforget.policy.scorer import Row

_RECORD = ("seq", "at", "actor", "effective_at", "cap", "unit", "policy", "policy_version")


class Recorded(NamedTuple):
    explanation: Explanation
    record: Row
    """What the ledger or the snapshots add: who, when, and under which cap and policy."""
    notes: tuple[str, ...] = ()


def why_recorded(
    workspace: Workspace,
    name: str,
    plan: Plan,
    words: str,
    *,
    snapshot: int | None = None,
    dated: bool = False,
) -> Recorded:
    """`plan` is the simulation. If `dated`, or for one snapshot, later decisions are ignored."""
    missing = matching(plan.memories, words).is_empty()
    if missing and snapshot is None and (vanished := _vanished(workspace, name, plan, words)):
        return vanished
    scope, id = find_memory(plan, words)
    until = plan.ranking.as_of_by_scope[scope] if dated or snapshot is not None else None
    standing = recorded.entries(workspace.log(name, scope=scope, id=id), scope, id)
    standing = [entry for entry in standing if until is None or entry["when"] <= until]
    simulated = explain(plan, id, scope)
    if simulated.recorded_by == "source":
        return Recorded(simulated, {})
    if marks := [entry for entry in standing if entry["kind"] == "supersede"]:
        marked = explain(_replanned(plan, scope, marks[-1]["when"]), id, scope)
        return Recorded(marked, {key: marks[-1][key] for key in _RECORD}, (recorded.signature(marks[-1]),))
    decided = recorded.decisions(standing)
    if not decided or simulated.status == "future":
        return Recorded(
            simulated, {}, ("The ledger holds no decision on this memory, so this is a simulation.",)
        )
    decision = decided[-1]
    record = {key: decision[key] for key in _RECORD}
    if decision["kind"] == "retired":
        then = explain(_replanned(plan, scope, decision["effective_at"]), id, scope)
        return Recorded(then, record if then.cause == "recorded" else {})
    # Remedies are tried under the policy last applied, whichever is being simulated.
    saved = workspace.saved_policy(name)
    applied = saved if saved and saved.name in SCORERS else plan.ranking.policy
    at = until or max(filter(None, [decision["effective_at"], plan.ranking.as_of]), default=None)
    tried = explain(cut(rank(plan.ranking.store, applied, as_of=at, scope=scope)), id, scope)
    notes = [
        f"Since that decision: {entry['kind']}. {recorded.signature(entry)}"
        for entry in standing
        if entry["seq"] > decision["seq"]
    ][-3:]
    if simulated.status != decision["kind"]:
        policy = plan.ranking.policy
        notes.append(
            f"Simulated by policy {policy.name} at {cap_label(plan.cap, policy.unit)}: {simulated.status}."
        )
    return Recorded(recorded.as_recorded(tried, decision), record, tuple(notes))


def _replanned(plan: Plan, scope: str, at: datetime | None) -> Plan:
    return cut(rank(plan.ranking.store, plan.ranking.policy, as_of=at, scope=scope), plan.cap)


def _vanished(workspace: Workspace, name: str, plan: Plan, words: str) -> Recorded | None:
    """A memory that only an earlier snapshot has, with the figures of the last one that did."""
    exports = [
        snapshot_export(workspace.load(name, each.number), each.taken_at)
        for each in workspace.snapshots(name)
    ]
    case, scope = Case(exports), plan.ranking.scope
    gone = case.memories.filter(pl.col("export") < len(exports) - 1)
    found = matching(gone if scope is None else gone.filter(scope=scope), words)
    if found.is_empty():
        return None
    last = exports[found.select(pl.col("export").max()).item()]
    then = cut(rank(infer_signals(last.store), plan.ranking.policy, scope=scope), plan.cap)
    scope, id = find_memory(then, words)
    before = explain(then, id, scope)
    answer = inquire(case, Complaint(scope, id))[0]
    if before.status not in LIVE_STATUSES or answer.outcome != "vanished" or answer.loss is None:
        return Recorded(before, {}, ("The newest snapshot no longer lists it.",))
    explanation = replace(
        before,
        status="vanished",
        cause="unknown",
        sentence=f"{answer.headline} {answer.remedy} The figures are simulated from its last snapshot.",
        remedies=(),
        rank=None,
        tier=None,
        line=None,
        tie_break=None,
        fade_sentence=None,
    )
    return Recorded(
        explanation, {"last_seen": answer.loss.after, "missing_by": answer.loss.at}, answer.cautions
    )
