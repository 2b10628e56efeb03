"""Signing off a cap: a ledger entry that says who approved it, and on what evidence."""

from dataclasses import replace
from typing import Any

from whyforget.enforcement.saving import catch_up, read_again
from whyforget.model.enforcement import SignOff
from whyforget.model.errors import InputError
from whyforget.model.policy import Policy
from whyforget.sources.saved import Saved
from whyforget.study import Study
from whyforget.workspace.location import local_actor
from whyforget.workspace.workspace import Workspace


def sign_off_terms(study: Study) -> SignOff:
    """What `sign_off` would record: the gate's verdict for every user, with no what-ifs."""
    return study.memo(("sign-off", study.key), lambda: _terms(_to_sign(study)))


def sign_off(study: Study, *, reason: str = "", actor: str | None = None) -> int:
    """Record the cap with its verdict, and save the policy and the exam. Gives the entry's number.

    A cap that fails the gate needs a `reason`.
    """
    saved, judged, who = _record(study), _to_sign(study), actor or local_actor()
    if (terms := _terms(judged)) != sign_off_terms(study):
        problem = "the store or its exam has changed since, so nothing was recorded"
        raise InputError(saved.name, problem, "Open it again, and look at the new figures")
    if terms.needs_reason and not reason.strip():
        problem = f"{terms.policy.cap_label} {terms.outcome}, so nothing was recorded"
        raise InputError(saved.name, problem, f"{terms.detail} Give a `reason` to sign it off all the same")
    if terms.snapshot is None:
        terms = replace(terms, snapshot=catch_up(judged, actor=who))
    return saved.workspace.record_sign_off(saved.name, terms, judged.exam, actor=who, reason=reason.strip())


def _record(study: Study) -> Saved:
    if study.saved is None:
        raise InputError(study.store.name, "only a store in the workspace is signed off", "Import it first")
    return study.saved


def _to_sign(study: Study) -> Study:
    """A saved store is judged as its newest snapshot now stands, and a live one as it was read."""
    newest = replace(_record(study), snapshot=None)
    if isinstance(study.source, Saved) and newest.version() != study.version:
        study = read_again(study, newest)
    return study.replace(scope=None, what_ifs=())


def _terms(study: Study) -> SignOff:
    result: dict[str, Any] = {"verdict": "no exam"}
    try:
        gate = study.check() if study.can_check else None
    except InputError as error:
        gate, result = None, {"verdict": "not graded", "detail": str(error)}
    if gate is not None:
        trials = {"the exam": gate.by_exam, "the backtest": gate.by_log, "the real searches": gate.by_record}
        result = {
            "verdict": "passes" if gate.passed else "fails",
            "judged_by": tuple(name for name, one in trials.items() if one and one.passed == gate.passed),
            "questions": 0 if gate.grading is None else gate.grading.questions.height,
            "failing": gate.failures.height,
            "searches": int(gate.backtest.decision.outlook.judged(gate.cap).sum()) if gate.backtest else 0,
            "served": gate.served,
            "detail": gate.grounds,
        }
    saved = _record(study)
    # Without this, a cap that fails the backtest could be signed while the log is being rotated.
    skipped = next((each.message for each in study.store.notices if each.kind == "log-skipped"), None)
    if skipped and result["verdict"] in ("passes", "no exam") and not saved.enforcement().setup.uses_only:
        result |= {"verdict": "not graded", "judged_by": ("the backtest",), "detail": skipped}
    return SignOff(
        policy=study.policy,
        snapshot=saved.workspace.snapshots(saved.name)[-1].number if saved is study.source else None,
        users=len(study.store.scopes),
        as_of=study.as_of,
        infer=study.options.infer,
        target=study.target,
        **result,
    )


def sign_off_saved(workspace: Workspace, name: str, policy: Policy, *, actor: str, reason: str) -> int:
    return sign_off(Study.open(Saved(workspace, name), policy=policy), actor=actor, reason=reason)
