"""Answering for a cap, in the ledger."""

from dataclasses import replace
from typing import Any, Self

from whyforget.api.choosing import Choosing
from whyforget.api.memo import remembered
from whyforget.api.recording import Recording
from whyforget.audit.location import local_actor
from whyforget.model.errors import InputError
from whyforget.model.sign_off import SignOff
from whyforget.sources.saved import Saved


class Signing(Choosing, Recording):
    @remembered
    def sign_off_terms(self) -> SignOff:
        """What `sign_off` would record: the gate's verdict for every user, with no what-ifs."""
        return self._to_sign()._terms()

    def sign_off(self, *, reason: str = "", actor: str | None = None) -> int:
        """Record the cap with its verdict, and save the policy and the exam. Gives the entry's number.

        A cap that fails the gate needs a `reason`.
        """
        saved, judged, who = self._record(), self._to_sign(), actor or local_actor()
        if (terms := judged._terms()) != self.sign_off_terms():
            problem = "the store or its exam has changed since, so nothing was recorded"
            raise InputError(saved.name, problem, "Open it again, and look at the new figures")
        if terms.needs_reason and not reason.strip():
            problem = f"{terms.sentence[0].lower()}{terms.sentence[1:-1]}, so nothing was recorded"
            raise InputError(
                saved.name, problem, f"{terms.detail} Give a `reason` to sign it off all the same"
            )
        if terms.snapshot is None:
            terms = replace(terms, snapshot=judged.catch_up(actor=who))
        return saved.workspace.record_sign_off(
            saved.name, terms, judged.exam, actor=who, reason=reason.strip()
        )

    def _record(self) -> Saved:
        if self.saved is None:
            raise InputError(
                self.store.name, "only a store in the workspace is signed off", "Import it first"
            )
        return self.saved

    def _to_sign(self) -> Self:
        """A saved store is judged as its newest snapshot now stands, and a live one as it was read."""
        study, newest = self, replace(self._record(), snapshot=None)
        if isinstance(self.source, Saved) and newest.version() != self.version:
            study = self.reading(newest)
        return study.replace(scope=None, what_ifs=())

    def _terms(self) -> SignOff:
        result: dict[str, Any] = {"verdict": "no exam"}
        try:
            gate = self.check() if self.can_check else None
        except InputError as error:
            gate, result = None, {"verdict": "not graded", "detail": str(error)}
        if gate is not None:
            trials = {"the exam": gate.by_exam, "the backtest": gate.by_log}
            result = {
                "verdict": "passes" if gate.passed else "fails",
                "judged_by": tuple(name for name, one in trials.items() if one and one.passed == gate.passed),
                "questions": 0 if gate.grading is None else gate.grading.questions.height,
                "failing": gate.failures.height,
                "searches": 0 if gate.backtest is None else gate.backtest.searches,
                "served": gate.served,
                "detail": gate.grounds,
            }
        saved = self._record()
        if (skipped := self._skipped_log()) and result["verdict"] in ("passes", "no exam"):
            result |= {"verdict": "not graded", "judged_by": ("the backtest",), "detail": skipped}
        return SignOff(
            policy=self.policy,
            snapshot=saved.workspace.snapshots(saved.name)[-1].number if saved is self.source else None,
            users=len(self.store.scopes),
            as_of=self.as_of,
            infer=self.options.infer,
            target=self.target,
            **result,
        )

    def _skipped_log(self) -> str | None:
        """Without this, a cap that fails the backtest could be signed while the log is being rotated."""
        if self._record().enforcement().setup.uses_only:
            return None
        return next((each.message for each in self.store.notices if each.kind == "log-skipped"), None)
